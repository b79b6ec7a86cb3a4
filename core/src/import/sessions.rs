//! Imports a whole session: an exported zip, packed or not, or a session's own folder.

use std::path::{Path, PathBuf};

use super::exported::{self, Arrival};
use super::imported::Imported;
use super::left_out::LeftOut;
use super::session_paths::record_in;
use crate::export::{
    ExchangeError, NamedFiles, Progress, SUMMARY, SUMS, manifest_entry, open_zip, read_manifest, read_plain,
};
use crate::measuring::complete;
use crate::store::{JOURNAL, OWN_FILES, Stop, staging_folder, unpack};
use rgp_capture_model::file_name;
use rgp_capture_profile::formats::{FileKind, entries, identify};

/// Reads a session. A zip is unpacked under `scratch`.
pub(super) fn read(path: &Path, scratch: &Path, stop: &Stop, progress: Progress) -> Result<Imported, ExchangeError> {
    let mut unpacked = None;
    let (record, left_out, done) = match record_in(path) {
        Some(record) => (record, strays_in(path), 0.0),
        None => {
            // A newer or foreign zip is refused before anything of it is unpacked.
            read_manifest(path)?;
            let staging = unpacked.insert(staging_folder(scratch)?).path();
            let (record, left_out) = unpack_named(path, staging, stop, &mut |fraction| progress(fraction * 0.6))
                .map_err(|error| error.unless_stopped(stop))?;
            (record, left_out, 0.6)
        }
    };
    let Arrival { mut manifest, files } =
        exported::check(&record, stop, &mut |fraction| progress(done + fraction * (1.0 - done)))?;
    manifest.session = record.parent().unwrap_or(&record).display().to_string();
    complete(&mut manifest);

    Ok(Imported { manifest, left_out, runs: Default::default(), files, unpacked, is_session: true })
}

/// Unpacks the manifest, and then the files that it names. Gives its path, and the other entries.
fn unpack_named(
    zip: &Path,
    into: &Path,
    stop: &Stop,
    progress: Progress,
) -> Result<(PathBuf, Vec<LeftOut>), ExchangeError> {
    let broken = |error| ExchangeError::Archive { path: zip.to_owned(), error };
    let archive = open_zip(zip).map_err(broken)?;
    let record = manifest_entry(&archive).unwrap_or_default().replace('\\', "/");
    let (top, record_name) = record.split_at(record.len() - file_name(&record).len());
    let describes = |name: &str| [record_name, JOURNAL, SUMS].contains(&name);
    unpack(zip, into, &|entry| entry.strip_prefix(top).is_some_and(describes), stop, &mut |_| {}).map_err(broken)?;

    let named = NamedFiles::of(&read_plain(&into.join(&record))?);
    let is_named = |entry: &str| entry.strip_prefix(top).is_some_and(|name| named.has(name));
    unpack(zip, into, &is_named, stop, progress).map_err(broken)?;

    let is_ours = |name: &str| describes(name) || name == SUMMARY || OWN_FILES.contains(&name);
    let entries = archive.file_names().flatten().map(|entry| entry.replace('\\', "/"));
    let others = entries
        .filter(|entry| !(entry.ends_with('/') || is_named(entry) || entry.strip_prefix(top).is_some_and(is_ours)));
    let reason = "the zip's manifest does not name it";
    let left_out = others.map(|entry| LeftOut::new(zip.join(entry), reason)).collect();
    Ok((into.join(record), left_out))
}

/// Profiles that someone put into the session's folder. A session's own lie in its subfolders.
fn strays_in(folder: &Path) -> Vec<LeftOut> {
    let is_profile = |path: &PathBuf| {
        !matches!(identify(path), Ok(FileKind::Unknown | FileKind::Empty | FileKind::Unread(_)) | Err(_))
    };
    let reason = "the session's record does not name it; import it on its own";
    let files = entries(folder).unwrap_or_default().into_iter();
    let strays = files.filter(|path| !OWN_FILES.iter().any(|name| path.ends_with(name))).filter(is_profile);
    strays.map(|path| LeftOut::new(path, reason)).collect()
}
