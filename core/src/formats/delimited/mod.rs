//! A CSV file whose columns are found by name, as a tool wrote it or as a spreadsheet saved it.
//! It is read in blocks of whole rows, which can be parsed side by side.

mod header;
mod row;

use std::io::{self, Read};
use std::path::Path;

use memchr::{memchr_iter, memrchr_iter};
use simd_csv::ZeroCopyReaderBuilder;

pub(crate) use self::header::{Column, Header, same_name};
pub(crate) use self::row::{Row, Spans};
use super::error::Fault;
use super::input;

/// Also the limit on the length of a row.
const BLOCK_BYTES: usize = 1 << 20;

pub(crate) struct Table<'a> {
    pub header: Header,
    pub blocks: Blocks<'a>,
}

impl<'a> Table<'a> {
    /// Opens the table whose header has one of the columns `keys`.
    pub(crate) fn open(path: &Path, keys: &[&str]) -> Result<Self, Fault> {
        Self::from_text(input::open_text(path)?, keys)
    }

    pub(crate) fn from_text(mut text: Box<dyn Read + 'a>, keys: &[&str]) -> Result<Self, Fault> {
        let mut head = Vec::new();
        text.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut head)?;
        let header = Header::find(&head, keys).ok_or_else(|| Fault::MissingColumn(keys.join(" or ")))?;
        head.drain(..header.end);
        let blocks = Blocks { text, rest: head, line: header.line + 1, terminator: header.terminator, is_done: false };
        Ok(Self { header, blocks })
    }

    /// Visits each row that is not empty, on this thread.
    pub(crate) fn for_each_row(self, mut visit: impl FnMut(&Row) -> Result<(), Fault>) -> Result<(), Fault> {
        let Self { header, mut blocks } = self;
        blocks.try_for_each(|block| block?.for_each_row(&header, &mut visit))
    }
}

pub(crate) struct Blocks<'a> {
    text: Box<dyn Read + 'a>,
    /// Read, and in no block yet.
    rest: Vec<u8>,
    line: u64,
    terminator: u8,
    is_done: bool,
}

impl Iterator for Blocks<'_> {
    type Item = Result<Block, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.is_done).then(|| self.read())
    }
}

impl Blocks<'_> {
    fn read(&mut self) -> Result<Block, Fault> {
        let mut bytes = Vec::with_capacity(BLOCK_BYTES);
        bytes.append(&mut self.rest);
        self.text.by_ref().take((BLOCK_BYTES - bytes.len()) as u64).read_to_end(&mut bytes)?;
        self.is_done = bytes.len() < BLOCK_BYTES;
        if self.terminator == b'\r' {
            bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        if !self.is_done {
            let end = end_of_last_row(&bytes).ok_or_else(|| {
                let line = self.line;
                Fault::TooLarge(format!("line {line} is damaged or has an unclosed quote: it runs on for over 1 MB"))
            })?;
            self.rest.extend(bytes.drain(end..));
        }
        let block = Block { line: self.line, bytes };
        self.line += memchr_iter(b'\n', &block.bytes).count() as u64;
        Ok(block)
    }
}

/// Just past the last line end that is outside quotes.
fn end_of_last_row(bytes: &[u8]) -> Option<usize> {
    let mut quotes = memchr_iter(b'"', bytes).count();
    let mut counted_to = bytes.len();
    for line_end in memrchr_iter(b'\n', bytes) {
        quotes -= memchr_iter(b'"', &bytes[line_end..counted_to]).count();
        counted_to = line_end;
        if quotes.is_multiple_of(2) {
            return Some(line_end + 1);
        }
    }
    None
}

/// Whole rows, except that the file's last may be cut.
pub(crate) struct Block {
    bytes: Vec<u8>,
    line: u64,
}

impl Block {
    pub(crate) fn for_each_row(
        &self,
        header: &Header,
        mut visit: impl FnMut(&Row) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut reader = ZeroCopyReaderBuilder::with_capacity(32 * 1024)
            .has_headers(false)
            .flexible(true)
            .delimiter(header.delimiter)
            .from_reader(self.bytes.as_slice());
        loop {
            let offset = reader.position() as u32;
            let Some(record) = reader.read_byte_record().map_err(io::Error::other)? else { return Ok(()) };
            let row = Row { header, record, block: self, offset };
            if !row.is_blank_from(0) {
                row.check_width()?;
                visit(&row)?;
            }
        }
    }

    /// The line in the file, from 1, of the row with this [`Row::offset`].
    pub(crate) fn line_at(&self, offset: u32) -> u64 {
        let (before, after) = self.bytes.split_at((offset as usize).min(self.bytes.len()));
        let blank_lines = after.iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
        self.line + before.iter().chain(blank_lines).filter(|byte| **byte == b'\n').count() as u64
    }

    pub(crate) fn ends_a_line(&self) -> bool {
        self.bytes.last().is_none_or(|byte| *byte == b'\n')
    }

    /// Profilers end every line, but editors may drop the last line end. So a last value without one
    /// is trusted only if it is plainly whole: a timestamp as long as the value before it, or a value
    /// that earlier rows have too, and that starts none of their longer ones.
    pub(crate) fn check_end(&self, header: &Header) -> Result<(), Fault> {
        const TIMESTAMP_DIGITS: usize = 10;
        let is_delimiter = |byte: &u8| *byte == header.delimiter;
        let mut lines = self.bytes.rsplit(|byte| *byte == b'\n');
        let line = lines.next().unwrap_or_default();
        let mut fields = line.rsplit(is_delimiter);
        let value = fields.next().unwrap_or_default();
        let is_closed = || memchr_iter(b'"', line).count().is_multiple_of(2);
        if value.is_empty() || (is_closed() && matches!(value.last(), Some(b'"' | b'\r' | b' '))) {
            return Ok(());
        }
        let is_timestamp = value.len() >= TIMESTAMP_DIGITS
            && value.iter().all(u8::is_ascii_digit)
            && fields.next().is_some_and(|start| start.len() == value.len());
        let above = lines.filter_map(|line| line.trim_ascii_end().rsplit(is_delimiter).next());
        let mut alike = above.filter(|other| other.starts_with(value)).peekable();
        if is_timestamp || (alike.peek().is_some() && alike.all(|other| other == value)) {
            return Ok(());
        }
        Err(Fault::Unterminated {
            line: self.line_at((self.bytes.len() - line.len()) as u32),
            value: String::from_utf8_lossy(value).chars().take(60).collect(),
        })
    }
}
