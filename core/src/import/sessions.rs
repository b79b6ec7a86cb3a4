//! Imports a whole session: an exported zip, packed or not, or a session's own folder.

use std::path::{Path, PathBuf};

use super::{Arrival, Imported, LeftOut, exported};
use crate::export::manifest_file::{MANIFEST_NAMES, is_zip, manifest_entry, open_zip, read_manifest};
use crate::export::{ExchangeError, Progress, SUMS};
use crate::formats::file_kind::{FileKind, identify};
use crate::formats::input::entries;
use crate::process::paths::has_extension;
use crate::report::measure::complete;
use crate::store::archive::unpack;
use crate::store::files::staging_folder;
use crate::store::session::OWN_FILES;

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

/// A zip is unpacked under `scratch`.
pub(super) fn read(path: &Path, scratch: &Path, progress: Progress) -> Result<Imported, ExchangeError> {
    let mut unpacked = None;
    let (record, arrival) = match record_in(path) {
        Some(record) => (record.clone(), exported::check(&record, progress)?),
        None => {
            let broken = |error| ExchangeError::Archive { path: path.to_owned(), error };
            // A newer or foreign zip is refused before gigabytes of it are unpacked.
            read_manifest(path)?;
            let record = manifest_entry(&open_zip(path).map_err(broken)?).unwrap_or_default().replace('\\', "/");
            let staging = unpacked.insert(staging_folder(scratch)?).path();
            unpack(path, staging, &mut |fraction| progress(fraction * 0.6)).map_err(broken)?;
            let record = staging.join(record);
            (record.clone(), exported::check(&record, &mut |fraction| progress(0.6 + fraction * 0.4))?)
        }
    };
    let Arrival { mut manifest, files } = arrival;
    manifest.session = record.parent().unwrap_or(&record).display().to_string();
    complete(&mut manifest);
    let left_out = if unpacked.is_none() { strays_in(path) } else { Vec::new() };
    Ok(Imported { manifest, left_out, runs: Default::default(), files, unpacked, is_session: true })
}

/// Profiles that someone put into the session's folder. A session's own lie in its subfolders.
fn strays_in(folder: &Path) -> Vec<LeftOut> {
    let is_profile = |path: &PathBuf| !matches!(identify(path), Ok(FileKind::Unknown | FileKind::Unread(_)) | Err(_));
    let reason = "the session's record does not name it; import it on its own";
    let files = entries(folder).unwrap_or_default().into_iter();
    let strays = files.filter(|path| !OWN_FILES.iter().any(|name| path.ends_with(name))).filter(is_profile);
    strays.map(|path| LeftOut { path, reason: reason.to_owned() }).collect()
}
