//! Readers of what AMD's tools write. Each gives a profile.

pub mod agent_csv;
mod builder;
pub mod counter_csv;
mod delimited;
pub mod dispatch_file;
mod error;
pub mod hip_log;
mod input;
pub mod kernel_trace;
pub mod number;
mod parallel;
mod registers;
pub mod rows;
pub mod sha256;
pub mod table;
pub mod text;
pub mod trace;

#[cfg(test)]
pub(crate) mod mutation;

use std::path::Path;

pub use self::error::{Fault, ProfileError};
use crate::model::artifact::ArtifactKind;
use crate::model::profile::Profile;

/// Reads an attempt's artifact: the file of an `.rgp`, and the folder of any other kind.
pub fn read_profile(kind: ArtifactKind, path: &Path) -> Result<Profile, ProfileError> {
    match kind {
        ArtifactKind::Rows | ArtifactKind::ThreadTrace => rows::read_folder(path),
        ArtifactKind::Rgp => Err(Fault::Unsupported("figures are not read from a trace".to_owned()).at(path)),
    }
}
