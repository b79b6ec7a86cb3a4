//! Saves the compiled modules that a trace holds.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{HandoffError, Trace};
use crate::formats::trace::{CodeObject, code_objects};
use crate::model::artifact::ArtifactKind;
use crate::model::kernel_name::bare_name;
use crate::model::words::slug;
use crate::store::StoreError;
use crate::store::files::write_atomically;

#[derive(Debug, Clone, Serialize)]
pub struct Saved {
    pub file: PathBuf,
    pub sha256: String,
    pub kernels: Vec<String>,
}

pub(super) fn read(trace: &Trace) -> Result<Vec<CodeObject>, HandoffError> {
    if trace.kind != ArtifactKind::Rgp {
        return Err(HandoffError::NotRgp);
    }
    let objects = code_objects(&trace.path).map_err(StoreError::reading(&trace.path))?;
    if objects.is_empty() { Err(HandoffError::NoCodeObjects(trace.path.clone())) } else { Ok(objects) }
}

/// Its first kernel and the start of its hash, so that a file of this name holds these very bytes.
pub(super) fn stem(object: &CodeObject) -> String {
    let kernel = object.kernels.first().map_or_else(String::new, |name| bare_name(name));
    format!("{}-{:.12}", slug(&kernel), object.sha256)
}

pub fn save(trace: &Trace, folder: &Path) -> Result<Vec<Saved>, HandoffError> {
    let objects = read(trace)?;
    fs::create_dir_all(folder).map_err(StoreError::writing(folder))?;
    let save_one = |object: CodeObject| {
        let file = folder.join(format!("{}.elf", stem(&object)));
        write_atomically(&file, &object.bytes)?;
        Ok(Saved { file, sha256: object.sha256, kernels: object.kernels })
    };
    objects.into_iter().map(save_one).collect()
}
