//! One row of a table, and its fields as text or numbers.

use std::borrow::Cow;

use simd_csv::ZeroCopyByteRecord;

use super::{Block, Column, Header};
use crate::formats::error::Fault;
use crate::formats::number;
use crate::formats::number::NumberFault;

pub(crate) struct Row<'a> {
    pub(super) header: &'a Header,
    pub(super) record: ZeroCopyByteRecord<'a>,
    pub(super) block: &'a Block,
    /// Where the row is in its block. Its line is counted only when a message needs it.
    pub offset: u32,
}

/// A set of columns, as runs of neighbours.
pub(crate) struct Spans(Vec<(usize, usize)>);

impl Spans {
    pub(crate) fn of(columns: impl IntoIterator<Item = Column>) -> Self {
        let mut positions: Vec<_> = columns.into_iter().map(|column| column.0).collect();
        positions.sort_unstable();
        Self(positions.chunk_by(|a, b| b - a <= 1).map(|run| (run[0], run[run.len() - 1])).collect())
    }
}

impl Row<'_> {
    pub(super) fn is_blank_from(&self, first: usize) -> bool {
        (first..self.record.len()).all(|position| self.bytes(Column(position)).is_empty())
    }

    pub(super) fn check_width(&self) -> Result<(), Fault> {
        let found = self.record.len();
        // Surplus fields mean that a separator inside a name has shifted the columns.
        if found < self.header.width || !self.is_blank_from(self.header.names.len()) {
            return Err(Fault::RaggedRow { line: self.line(), found, expected: self.header.width });
        }
        Ok(())
    }

    /// The row's line in the file, from 1.
    pub(crate) fn line(&self) -> u64 {
        self.block.line_at(self.offset)
    }

    /// Fills `key` with these columns as they are written, so that rows can be compared unparsed.
    #[inline]
    pub(crate) fn copy_raw(&self, spans: &Spans, key: &mut Vec<u8>) {
        key.clear();
        for &(first, last) in &spans.0 {
            key.extend_from_slice(self.raw(first, last));
            key.push(self.header.delimiter);
        }
    }

    /// The columns from `first` to `last` as they are written.
    #[inline]
    pub(super) fn raw(&self, first: usize, last: usize) -> &[u8] {
        let whole = self.record.as_slice();
        let start_of = |field: &[u8]| field.as_ptr().addr() - whole.as_ptr().addr();
        let ends = self.record.get(first).zip(self.record.get(last));
        ends.map_or(&[], |(first, last)| &whole[start_of(first)..start_of(last) + last.len()])
    }

    /// The field as it is written.
    pub(crate) fn raw_field(&self, column: Column) -> &[u8] {
        self.raw(column.0, column.0)
    }

    /// The whole row as it is written.
    pub(crate) fn raw_line(&self) -> &[u8] {
        self.record.as_slice()
    }

    /// The field without the spaces and quotes around it. Quotes inside it stay doubled.
    #[inline]
    pub(crate) fn bytes(&self, column: Column) -> &[u8] {
        match self.record.get(column.0).unwrap_or_default().trim_ascii() {
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            field => field,
        }
    }

    pub(crate) fn text(&self, column: Column) -> Cow<'_, str> {
        let text = String::from_utf8_lossy(self.bytes(column));
        if text.contains("\"\"") { text.replace("\"\"", "\"").into() } else { text }
    }

    /// Text that may not be empty.
    pub(crate) fn name(&self, column: Column) -> Result<Cow<'_, str>, Fault> {
        Some(self.text(column))
            .filter(|name| !name.is_empty())
            .ok_or_else(|| Fault::EmptyField { line: self.line(), column: self.header.names[column.0].clone() })
    }

    /// An exact whole number: an id, a size or a timestamp.
    #[inline]
    pub(crate) fn integer<T: TryFrom<u64>>(&self, column: Column) -> Result<T, Fault> {
        number::integer(self.bytes(column))
            .and_then(|value| T::try_from(value).map_err(|_| NumberFault::TooLarge))
            .map_err(|fault| self.bad_number(column, fault))
    }

    /// The whole number in a column that the table may lack.
    pub(crate) fn optional<T: TryFrom<u64>>(&self, column: Option<Column>) -> Result<Option<T>, Fault> {
        column.map(|column| self.integer(column)).transpose()
    }

    /// A measurement, which may have a fraction or an exponent. NaN stands for a derived counter
    /// whose divisor was zero.
    #[inline]
    pub(crate) fn number(&self, column: Column) -> Result<f64, Fault> {
        number::measurement(self.bytes(column), self.header.point_may_group())
            .map_err(|fault| self.bad_number(column, fault))
    }

    /// The error for a field that has this fault, with its line and value.
    #[cold]
    pub(crate) fn bad_number(&self, column: Column, fault: NumberFault) -> Fault {
        Fault::BadNumber {
            line: self.line(),
            column: self.header.names[column.0].clone(),
            value: self.text(column).chars().take(60).collect(),
            fault,
        }
    }
}
