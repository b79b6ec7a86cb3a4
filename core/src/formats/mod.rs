//! Readers of what AMD's tools write. Each gives a profile.

mod builder;
pub mod compute;
mod delimited;
pub mod dispatch_file;
mod error;
pub mod file_kind;
pub mod hip_log;
mod host;
pub(crate) mod input;
mod json;
pub(crate) mod number;
mod parallel;
mod plausibility;
mod registers;
pub(crate) mod rocpd;
pub mod rows;
pub(crate) mod sha256;
mod symbols;
pub(crate) mod text;
pub(crate) mod thread_trace;
pub mod trace;

#[cfg(test)]
pub(crate) mod mutation;

use std::path::Path;

pub use self::error::Fault;
use self::error::InFile;
pub(crate) use self::error::ProfileError;
use crate::model::artifact::ArtifactKind;
use crate::model::profile::Profile;

/// Reads an attempt's artifact: the file of an `.rgp`, and the folder of any other kind.
pub fn read_profile(kind: ArtifactKind, path: &Path) -> Result<Profile, ProfileError> {
    match kind {
        ArtifactKind::Rows => rows::read_folder(path),
        ArtifactKind::ThreadTrace => thread_trace::read_folder(path),
        ArtifactKind::Rgp => input::open_file(path).and_then(|_| Ok(trace::read_profile(path)?)).in_file(path),
    }
}

/// Reads a Chrome trace that PyTorch's profiler exported.
pub fn read_pytorch_trace(file: &Path) -> Result<Profile, ProfileError> {
    let mut builder = builder::Builder::default();
    let stream = json::stream::Stream::new(input::open_text(file).in_file(file)?);
    json::pytorch::read(stream, &mut builder).and_then(|()| builder.finish()).in_file(file)
}
