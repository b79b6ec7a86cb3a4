//! Finds timestamps that a spreadsheet has rounded.

use crate::formats::delimited::{Column, Row};
use crate::formats::error::Fault;
use crate::formats::number::NumberFault;

/// A spreadsheet keeps 15 digits and writes zeros for the rest. One timestamp cannot show that,
/// but a file in which every one stops at exactly that digit does.
#[derive(Default)]
pub(in crate::formats) struct RoundingWatch {
    suspects: u32,
    is_cleared: bool,
    example: Option<Fault>,
}

impl RoundingWatch {
    /// Sound timestamps all end in zero this often once in a hundred million files.
    const PROOF: u32 = 8;

    #[inline]
    pub(in crate::formats) fn see(&mut self, row: &Row, column: Column, ns: u64) {
        if self.is_cleared {
            return;
        }
        let lost_digits = ns.checked_ilog10().unwrap_or(0).saturating_sub(14);
        let step = 10_u64.pow(lost_digits);
        self.is_cleared = lost_digits == 0 || !ns.is_multiple_of(step);
        self.suspects = self.suspects.saturating_add(1);
        if !self.is_cleared && self.example.is_none() && !ns.is_multiple_of(step * 10) {
            self.example = Some(row.bad_number(column, NumberFault::Rounded));
        }
    }

    pub(super) fn is_cleared(&self) -> bool {
        self.is_cleared
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.suspects = self.suspects.saturating_add(later.suspects);
        self.is_cleared |= later.is_cleared;
        self.example = self.example.take().or(later.example);
    }

    pub(in crate::formats) fn check(self) -> Result<(), Fault> {
        let is_proven = !self.is_cleared && self.suspects >= Self::PROOF;
        self.example.filter(|_| is_proven).map_or(Ok(()), Err)
    }
}
