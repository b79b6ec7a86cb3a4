//! A table with one column of free text, in which quotes need not be doubled. rocprofv3 writes a range's text as it
//! is, so no CSV parser can tell where that ends. The other fields are counted off from both ends of the row instead.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use memchr::{memchr_iter, memrchr_iter};

use super::{BLOCK_BYTES, Column, Header, MAX_ROW_BYTES};
use crate::formats::error::Fault;
use crate::formats::number::NumberFault;
use crate::formats::{input, number};

pub(crate) struct LooseTable {
    pub header: Header,
    text_column: Column,
    lines: Box<dyn BufRead>,
}

pub(crate) struct LooseRow<'a> {
    header: &'a Header,
    bytes: &'a [u8],
    fields: &'a [Range<usize>],
    line: u64,
}

impl LooseTable {
    /// `text_column` names the column of free text.
    pub(crate) fn open(path: &Path, text_column: &str) -> Result<Self, Fault> {
        let mut text = input::open_text(path)?;
        let mut head = Vec::new();
        text.by_ref().take(MAX_ROW_BYTES as u64).read_to_end(&mut head)?;
        let header = Header::find(&head, &[text_column]).ok_or_else(|| Fault::MissingColumn(text_column.to_owned()))?;
        head.drain(..header.end);
        let lines = Box::new(BufReader::with_capacity(BLOCK_BYTES, io::Cursor::new(head).chain(text)));
        Ok(Self { text_column: header.require(text_column)?, header, lines })
    }

    /// Visits each row that is not empty. `last` is the last column of numbers, and follows the text.
    pub(crate) fn for_each_row(
        self,
        last: Column,
        mut visit: impl FnMut(&LooseRow) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Self { header, text_column, mut lines } = self;
        let mut bytes = Vec::new();
        let mut fields = Vec::new();
        let mut next_line = header.line + 1;
        loop {
            let line = next_line;
            bytes.clear();
            let ragged = |bytes: &[u8]| {
                let found = memchr_iter(header.delimiter, bytes).count() + 1;
                Fault::RaggedRow { line, found, expected: header.width }
            };
            // A text may hold line ends.
            let is_whole = loop {
                let start = bytes.len();
                if lines.by_ref().take((MAX_ROW_BYTES - start) as u64).read_until(header.terminator, &mut bytes)? == 0 {
                    return if start == 0 { Ok(()) } else { Err(ragged(&bytes)) };
                }
                next_line += 1;
                if bytes.len() >= MAX_ROW_BYTES {
                    return Err(Fault::TooLarge(format!("line {line} is damaged: it runs on for over 1 MB")));
                }
                if bytes.iter().all(|byte| byte.is_ascii_whitespace() || *byte == header.delimiter) {
                    break false;
                }
                if start > 0 && begins_a_row(&bytes[start..], header.delimiter, text_column) {
                    return Err(ragged(&bytes[..start]));
                }
                if split(&bytes, start, &header, text_column, &mut fields).is_some() {
                    break true;
                }
            };
            if is_whole {
                let row = LooseRow { header: &header, bytes: &bytes, fields: &fields, line };
                row.check_end(last)?;
                visit(&row)?;
            }
        }
    }
}

/// Whether the line has a word in capitals, as a domain is, just before the text's column.
fn begins_a_row(line: &[u8], delimiter: u8, text: Column) -> bool {
    let before = text.0.checked_sub(1).and_then(|column| line.split(|byte| *byte == delimiter).nth(column));
    let is_domain =
        |word: &[u8]| word.contains(&b'_') && word.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_');
    before.map(unquoted).is_some_and(is_domain)
}

/// Finds the fields, unless the text goes on. Those after the text are on the last line, which is at `last_line`.
fn split(row: &[u8], last_line: usize, header: &Header, text: Column, fields: &mut Vec<Range<usize>>) -> Option<()> {
    fields.clear();
    fields.resize(header.names.len(), 0..0);
    let (before, rest) = fields.split_at_mut(text.0);
    let (text, after) = rest.split_first_mut()?;
    let mut end = row.len();
    let mut separators = memrchr_iter(header.delimiter, &row[last_line..]);
    for field in after.iter_mut().rev() {
        let separator = last_line + separators.next()?;
        *field = separator + 1..end;
        end = separator;
    }
    let mut start = 0;
    let mut separators = memchr_iter(header.delimiter, &row[..end]);
    for field in before {
        *field = start..separators.next()?;
        start = field.end + 1;
    }
    *text = start..end;
    match row[start..end].trim_ascii() {
        [b'"', .., b'"'] => Some(()),
        [b'"', ..] => None,
        plain => (last_line == 0 && !plain.contains(&header.delimiter)).then_some(()),
    }
}

fn unquoted(field: &[u8]) -> &[u8] {
    match field.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        field => field,
    }
}

impl LooseRow<'_> {
    fn bytes(&self, column: Column) -> &[u8] {
        unquoted(&self.bytes[self.fields[column.0].clone()])
    }

    /// Quotes were doubled by the writer only if all of them are in pairs.
    pub(crate) fn text(&self, column: Column) -> Cow<'_, str> {
        let text = String::from_utf8_lossy(self.bytes(column));
        let is_doubled = text.contains('"') && text.split("\"\"").all(|between| !between.contains('"'));
        if is_doubled { text.replace("\"\"", "\"").into() } else { text }
    }

    pub(crate) fn integer(&self, column: Column) -> Result<u64, Fault> {
        number::integer(self.bytes(column)).map_err(|fault| self.bad_number(column, fault))
    }

    #[cold]
    fn bad_number(&self, column: Column, fault: NumberFault) -> Fault {
        let value = self.text(column).chars().take(60).collect();
        Fault::BadNumber { line: self.line, column: self.header.names[column.0].clone(), value, fault }
    }

    /// Without a line end, a last timestamp is whole only if it is as long as the one before it.
    fn check_end(&self, last: Column) -> Result<(), Fault> {
        let is_ended = self.bytes.last() == Some(&self.header.terminator) || last.0 + 1 < self.fields.len();
        match is_ended || self.bytes(last).len() >= self.bytes(Column(last.0.saturating_sub(1))).len() {
            true => Ok(()),
            false => Err(Fault::Unterminated { line: self.line, value: self.text(last).chars().take(60).collect() }),
        }
    }
}
