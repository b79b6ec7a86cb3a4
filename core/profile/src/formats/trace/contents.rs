//! What either container says about a trace, before its streams and code objects are read.

use std::io;

use super::asic::Asic;
use super::samples::SampleChunks;
use super::source::{Fields, Span};

/// The hash by which a load event names its code object.
pub(super) type ObjectHash = [u8; 16];

#[derive(Default)]
pub(super) struct Contents {
    pub simulated: bool,
    pub api: Option<&'static str>,
    pub gpu: Option<String>,
    pub driver: Option<String>,
    pub asic: Asic,
    pub counters: Option<bool>,
    /// Whether the driver recorded an error in their place.
    pub counters_failed: bool,
    pub samples: Option<SampleChunks>,
    /// A sentence for each part that the driver failed to save.
    pub driver_errors: Vec<String>,
    /// Why this sound container is no profile.
    pub not_a_profile: Option<String>,
    pub streams: Vec<Stream>,
    /// The legacy container stores no hashes.
    pub code_objects: Vec<(Span, Option<ObjectHash>)>,
    pub loads: Vec<Load>,
}

/// One shader engine's tokens.
pub(super) struct Stream {
    pub data: Span,
    /// False for a chunk version or a GPU generation that is new to us.
    pub decodable: bool,
    pub instructions_requested: Option<bool>,
    pub buffer_full: Option<bool>,
}

/// Whether tokens of this hardware version are those of gfx10 to gfx12. Zero does not say.
pub(super) fn is_known_hardware(version: Option<u32>) -> bool {
    matches!(version, Some(0 | 7..=12))
}

/// A code object was placed at this GPU address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Load {
    pub base: u64,
    pub hash: ObjectHash,
}

impl Load {
    pub(super) const RECORD_BYTES: usize = 40;

    /// Both containers use one record. Unloads are left out: they may follow the traced window.
    pub(super) fn parse(record: &[u8]) -> Option<Self> {
        let base = record.u64_at(8)? & super::tokens::ADDRESS_MASK;
        (record.u32_at(4)? == 0).then_some(Self { base, hash: record.array_at(16)? })
    }
}

pub(super) enum Unsound {
    /// The container is broken, for this reason.
    Damaged(String),
    Unreadable(io::Error),
}

impl From<io::Error> for Unsound {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

pub(super) fn damaged(reason: impl Into<String>) -> Unsound {
    Unsound::Damaged(reason.into())
}

pub(super) fn too_many_chunks() -> Unsound {
    damaged(format!("The file claims more than {} chunks, which no trace has.", super::limits::CHUNKS))
}
