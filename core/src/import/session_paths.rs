//! Tells whether a path is a whole session.

use std::path::{Path, PathBuf};

use crate::export::{MANIFEST_NAMES, SUMS, is_zip, manifest_entry, open_zip, read_manifest};
use crate::process::has_extension;
use crate::store::OWN_FILES;

/// The folder's record or manifest. Other programs' folders have a `manifest.json` too.
pub(super) fn record_in(folder: &Path) -> Option<PathBuf> {
    let mut records = MANIFEST_NAMES.iter().rev().map(|name| folder.join(name));
    records.find(|record| record.is_file() && (folder.join(SUMS).exists() || is_manifest(record)))
}

fn is_manifest(file: &Path) -> bool {
    OWN_FILES.iter().any(|name| file.ends_with(name)) || read_manifest(file).is_ok()
}

/// Whether it is a session's folder, or a zip that should hold one.
pub(super) fn is_session(path: &Path) -> bool {
    match path.is_file() {
        true => is_zip(path).unwrap_or(false) && !has_extension(path, &["xlsx", "ods"]),
        false => record_in(path).is_some(),
    }
}

pub(super) fn is_zipped_session(path: &Path) -> bool {
    path.is_file() && open_zip(path).is_ok_and(|zip| manifest_entry(&zip).is_some())
}
