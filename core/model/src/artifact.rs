//! The files that an attempt left, each with its hash.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::Mode;

/// Picks the reader, whatever tool the plan names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ArtifactKind {
    /// One `.rgp` file, which holds code objects and the host's name.
    Rgp,
    /// A folder of rows in rocprofv3's layout: dispatches, counters and GPUs.
    Rows,
    /// A folder with a decoded thread trace, for ROCprof Compute Viewer.
    ThreadTrace,
}

impl ArtifactKind {
    /// The kind of what a tool left at `path` in this mode.
    pub fn of(path: &str, mode: Mode) -> Self {
        match mode.traces_instructions() {
            _ if path.ends_with(".rgp") => Self::Rgp,
            true => Self::ThreadTrace,
            false => Self::Rows,
        }
    }
}

/// A verified output: one file, or a folder.
#[derive(Debug, Clone, PartialEq)]
pub struct Artifact {
    pub kind: ArtifactKind,
    /// Relative to the session, with `/`.
    pub path: String,
    /// The size of all its files together.
    pub size: Option<u64>,
    /// The hash of the file itself, or of a folder's main file.
    pub sha256: Option<String>,
    /// Empty in a record of the first release, which has only `size` and `sha256` to go by.
    pub files: Vec<FileDigest>,
    pub state: ArtifactState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDigest {
    /// Its path inside a folder, with `/`; empty when the output is this one file.
    pub file: String,
    pub size: u64,
    pub sha256: String,
    /// When the file system last saw it change. While that stays the same it is not hashed again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub changed: Option<Timestamp>,
}

/// How the files were found when the session was opened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ArtifactState {
    #[default]
    Intact,
    Missing,
    Altered,
}

impl Artifact {
    /// One whose size and hashes are not known yet.
    pub fn new(kind: ArtifactKind, path: impl Into<String>) -> Self {
        Self { kind, path: path.into(), size: None, sha256: None, files: Vec::new(), state: ArtifactState::Intact }
    }

    pub fn is_intact(&self) -> bool {
        self.state == ArtifactState::Intact
    }
}
