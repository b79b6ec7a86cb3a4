//! A table's header: its line, its separator and its columns.

use crate::formats::error::Fault;

/// The header must start within this much of the start of the file.
const SEARCH_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Column(pub(super) usize);

#[derive(Debug)]
pub(crate) struct Header {
    pub(super) names: Vec<String>,
    /// How many fields a row needs: a spreadsheet may add nameless columns at the end.
    pub(super) width: usize,
    pub(super) delimiter: u8,
    /// The last byte of each line: LF, or CR in a file from an old Macintosh.
    pub(super) terminator: u8,
    pub(super) line: u64,
    /// Where the rows begin.
    pub(super) end: usize,
}

/// `Kernel_Name`, `kernel name` and `KERNEL-NAME` are one column.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

impl Header {
    /// The first line that has one of `keys` among several fields. Title rows come before it.
    pub(crate) fn find(head: &[u8], keys: &[&str]) -> Option<Self> {
        let terminator = if head.contains(&b'\n') { b'\n' } else { b'\r' };
        let mut end = 0;
        for (line, bytes) in (1..).zip(head.split_inclusive(|&byte| byte == terminator)) {
            if end > SEARCH_BYTES {
                break;
            }
            end += bytes.len();
            let text = String::from_utf8_lossy(bytes);
            for delimiter in *b",;\t|" {
                if !text.split(char::from(delimiter)).any(|field| keys.iter().any(|key| same_name(field, key))) {
                    continue;
                }
                let mut fields = simd_csv::ReaderBuilder::new().delimiter(delimiter).from_reader(bytes);
                let names = fields.byte_headers().ok()?.iter();
                let name = |name| String::from_utf8_lossy(name).trim().trim_matches('"').trim().to_owned();
                let names: Vec<_> = names.map(name).collect();
                if names.iter().filter(|name| !name.is_empty()).count() > 1 {
                    let width = names.iter().rposition(|name| !name.is_empty())? + 1;
                    return Some(Self { names, width, delimiter, terminator, line, end });
                }
            }
        }
        None
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = (Column, &str)> {
        let named = self.names.iter().enumerate().filter(|(_, name)| !name.is_empty());
        named.map(|(position, name)| (Column(position), name.as_str()))
    }

    /// Semicolons are the mark of a locale in which a point may group thousands.
    pub(crate) fn point_may_group(&self) -> bool {
        self.delimiter == b';'
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|other| same_name(other, name))
    }

    /// The column of this name, in any letter case, if the table has one.
    pub(crate) fn column(&self, name: &str) -> Result<Option<Column>, Fault> {
        let mut found = self.columns().filter(|(_, other)| same_name(other, name));
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(|(column, _)| column)),
            _ => Err(Fault::RepeatedColumn(name.to_owned())),
        }
    }

    /// The column that has the first of these names, which tools of different ages give it.
    pub(crate) fn any_of(&self, names: &[&str]) -> Result<Option<Column>, Fault> {
        names.iter().find_map(|name| self.column(name).transpose()).transpose()
    }

    pub(crate) fn require(&self, name: &str) -> Result<Column, Fault> {
        self.column(name)?.ok_or_else(|| Fault::MissingColumn(name.to_owned()))
    }
}
