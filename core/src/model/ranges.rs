//! The stretches that a program marked, and where among them each launch was made.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RangeKind {
    /// The user's own: a ROCTx range, or a PyTorch annotation.
    Marked,
    /// A framework's operator, such as `aten::addmm`.
    Operator,
}

/// A stretch of one host thread. Its times are the host's, which the GPU runs behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    /// A position in [`Ranges::names`].
    pub name: u32,
    pub kind: RangeKind,
    /// As in its launches' shapes.
    pub process: u64,
    pub thread: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    /// The position of the range of the same thread that encloses it, which is always an earlier one.
    pub parent: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ranges {
    pub names: Vec<String>,
    /// By process, then by start.
    pub all: Vec<Range>,
}

/// Where on the host a launch or a copy was asked for. The GPU's own timestamps cannot tell that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    /// The position of the innermost range that was open on the launching thread.
    pub range: Option<u32>,
    /// The host's time of the call. Where the files give only its range, this is that range's start.
    pub issued_ns: Option<u64>,
}

impl Ranges {
    pub fn name_of(&self, range: &Range) -> &str {
        &self.names[range.name as usize]
    }
}
