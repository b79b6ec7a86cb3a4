//! A CSV file whose columns are found by name, as a tool wrote it or as a spreadsheet saved it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::number::{self, NumberFault};
use super::text;

/// The header must lie within this much of the start of the file.
pub const HEADER_SEARCH_BYTES: u64 = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("the file cannot be read: {0}")]
    Io(#[from] io::Error),

    #[error("no column is named {name}; use the CSV file that rocprofv3 wrote, with its header")]
    MissingColumn { name: String },

    #[error("two columns are named {name}; remove one")]
    RepeatedColumn { name: String },

    #[error(
        "line {line} has {found} fields, but the header has {expected}; the file was cut short or edited, so remove \
         that line or use the original"
    )]
    RaggedRow { line: u64, found: usize, expected: usize },

    #[error("line {line}: {column} is empty; remove that line or use the original file")]
    Empty { line: u64, column: String },

    #[error("line {line}: {column} is {value:?}, which {fault}")]
    BadNumber { line: u64, column: String, value: String, fault: NumberFault },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Column(usize);

pub struct Table<'a> {
    reader: csv::Reader<Box<dyn Read + 'a>>,
    header: Header,
    record: ByteRecord,
    records_read: u64,
}

struct Header {
    names: Vec<String>,
    delimiter: u8,
    /// The last byte of each line: LF, or CR in a file from an old Macintosh.
    terminator: u8,
    line: u64,
    /// Where the rows begin.
    end: usize,
}

/// `Kernel_Name`, `kernel name` and `KERNEL-NAME` are one column.
fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

impl Header {
    /// The first line that has `key` among several fields. Title rows come before it.
    fn find(head: &[u8], key: &str) -> Option<Self> {
        let terminator = if head.contains(&b'\n') { b'\n' } else { b'\r' };
        let mut end = 0;
        for (line, bytes) in (1..).zip(head.split_inclusive(|&byte| byte == terminator)) {
            end += bytes.len();
            let text = String::from_utf8_lossy(bytes);
            for delimiter in *b",;\t|" {
                if !text.split(char::from(delimiter)).any(|field| same_name(field, key)) {
                    continue;
                }
                let mut fields = ReaderBuilder::new().delimiter(delimiter).from_reader(bytes);
                let names = fields.byte_headers().ok()?.iter();
                let names: Vec<_> = names.map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect();
                if names.iter().filter(|name| !name.is_empty()).count() > 1 {
                    return Some(Self { names, delimiter, terminator, line, end });
                }
            }
        }
        None
    }
}

/// Whether decoded text from the start of a file holds a header with this column.
pub fn has_column(head: &[u8], name: &str) -> bool {
    Header::find(head, name).is_some()
}

impl<'a> Table<'a> {
    /// Opens the table whose header has the column `key`.
    pub fn open(path: &Path, key: &str) -> Result<Self, TableError> {
        Self::from_reader(File::open(path)?, key)
    }

    pub fn from_reader(source: impl Read + 'a, key: &str) -> Result<Self, TableError> {
        let mut text = text::reader(source);
        let mut head = Vec::new();
        text.by_ref().take(HEADER_SEARCH_BYTES).read_to_end(&mut head)?;
        let header = Header::find(&head, key).ok_or_else(|| TableError::MissingColumn { name: key.to_owned() })?;
        // With every row terminated alike, the reader's position gives exact line numbers.
        let rows = Cursor::new(head.split_off(header.end)).chain(text).chain(Cursor::new([header.terminator]));
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(header.delimiter)
            .terminator(Terminator::Any(header.terminator))
            .buffer_capacity(256 * 1024)
            .from_reader(Box::new(rows) as Box<dyn Read>);
        Ok(Self { reader, header, record: ByteRecord::new(), records_read: 0 })
    }

    /// The column of this name, in any letter case, if the table has one.
    pub fn column(&self, name: &str) -> Result<Option<Column>, TableError> {
        let names = self.header.names.iter().enumerate();
        let mut found = names.filter(|(_, other)| same_name(other, name));
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(|(position, _)| Column(position))),
            _ => Err(TableError::RepeatedColumn { name: name.to_owned() }),
        }
    }

    pub fn require(&self, name: &str) -> Result<Column, TableError> {
        self.column(name)?.ok_or_else(|| TableError::MissingColumn { name: name.to_owned() })
    }

    /// The next row that is not empty.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, TableError> {
        let blank = |field: &[u8]| field.trim_ascii().is_empty();
        loop {
            if !self.reader.read_byte_record(&mut self.record).map_err(io::Error::from)? {
                return Ok(None);
            }
            self.records_read += 1;
            if !self.record.iter().all(blank) {
                break;
            }
        }
        let lines_read = self.records_read.max(self.reader.position().line() - 1);
        let line = self.header.line + lines_read;
        let found = self.record.len();
        let names = &self.header.names;
        let expected = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        // Surplus fields mean that a separator inside a name has shifted the columns.
        if found < expected || (found > names.len() && !self.record.iter().skip(names.len()).all(blank)) {
            return Err(TableError::RaggedRow { line, found, expected });
        }
        Ok(Some(Row { header: &self.header, record: &self.record, line }))
    }
}

pub struct Row<'a> {
    header: &'a Header,
    record: &'a ByteRecord,
    line: u64,
}

impl<'a> Row<'a> {
    /// The row's line in the file, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The field without the spaces around it.
    pub fn bytes(&self, column: Column) -> &'a [u8] {
        self.record.get(column.0).unwrap_or_default().trim_ascii()
    }

    pub fn text(&self, column: Column) -> Cow<'a, str> {
        let bytes = self.bytes(column);
        // Checking first is several times faster than the lossy conversion.
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
    }

    /// Text that may not be empty.
    pub fn name(&self, column: Column) -> Result<Cow<'a, str>, TableError> {
        Some(self.text(column))
            .filter(|name| !name.is_empty())
            .ok_or_else(|| TableError::Empty { line: self.line, column: self.column_name(column) })
    }

    /// An exact whole number: an id, a size or a timestamp.
    pub fn integer<T: TryFrom<u64>>(&self, column: Column) -> Result<T, TableError> {
        number::integer(self.bytes(column))
            .and_then(|value| T::try_from(value).map_err(|_| NumberFault::TooLarge))
            .map_err(|fault| self.bad_number(column, fault))
    }

    /// A measurement, which may have a fraction or an exponent.
    pub fn number(&self, column: Column) -> Result<f64, TableError> {
        // Semicolons are the mark of a locale in which a point may group thousands.
        number::decimal(&self.text(column), self.header.delimiter == b';')
            .map_err(|fault| self.bad_number(column, fault))
    }

    /// The error for a field that has this fault, with its line and value.
    pub fn bad_number(&self, column: Column, fault: NumberFault) -> TableError {
        TableError::BadNumber {
            line: self.line,
            column: self.column_name(column),
            value: self.text(column).chars().take(60).collect(),
            fault,
        }
    }

    fn column_name(&self, column: Column) -> String {
        self.header.names.get(column.0).cloned().unwrap_or_default()
    }
}
