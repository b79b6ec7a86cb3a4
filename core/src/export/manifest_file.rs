//! Reads a manifest from wherever one is kept.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::ExchangeError;
use crate::measuring::load_session;
use crate::store::{
    ArchiveError, MANIFEST_FORMAT, MAX_RECORD_BYTES, RECORD, StoreError, StoredManifest, check_size, from_ron,
    open_regular, parse_json, parse_plan, read_record, read_text,
};
use rgp_capture_model::Manifest;
use rgp_capture_model::words::bytes;
use rgp_capture_profile::formats::text::decode;

pub(crate) const MANIFEST: &str = "manifest.json";
/// A session's folder zipped by hand has the second.
pub(crate) const MANIFEST_NAMES: [&str; 2] = [MANIFEST, RECORD];

/// `path` is exported JSON or RON, an exported zip, packed or not, or a session's folder.
pub fn read_manifest(path: &Path) -> Result<Manifest, ExchangeError> {
    if path.join(MANIFEST).is_file() && !path.join(RECORD).exists() {
        read_manifest(&path.join(MANIFEST))
    } else if path.is_dir() {
        Ok(load_session(path)?)
    } else if is_zip(path)? {
        let text = zipped_manifest(path).map_err(|error| ExchangeError::Archive { path: path.to_owned(), error })?;
        parse(path, &text.ok_or_else(|| ExchangeError::NoManifest(path.to_owned()))?)
    } else {
        read_plain(path)
    }
}

/// An exported manifest, or a session's record with its journal.
pub(crate) fn read_plain(path: &Path) -> Result<Manifest, ExchangeError> {
    match path.parent().filter(|_| path.ends_with(RECORD)) {
        Some(folder) => Ok(read_record(folder)?),
        None => parse(path, &read_text(path, MAX_RECORD_BYTES)?),
    }
}

fn parse(path: &Path, text: &str) -> Result<Manifest, ExchangeError> {
    if text.trim_start().starts_with('{') {
        return Ok(parse_json(path, text)?);
    }
    check_size(text, || ron::from_str(text).map_err(|error| error.to_string()))
        .map_err(|reason| StoreError::Malformed { path: path.to_owned(), reason })?;
    from_ron::<StoredManifest>(path, text, MANIFEST_FORMAT).map(Manifest::from).map_err(|error| match error {
        _ if parse_plan(path, text).is_ok() => ExchangeError::APlan(path.to_owned()),
        StoreError::Malformed { path, reason } => {
            let reason = format!("this is no manifest as an export in JSON or RON writes it ({reason})");
            StoreError::Malformed { path, reason }.into()
        }
        other => other.into(),
    })
}

/// Up to the first eight bytes.
pub(crate) fn magic(path: &Path) -> Result<Vec<u8>, StoreError> {
    let mut start = Vec::new();
    open_regular(path).and_then(|file| file.take(8).read_to_end(&mut start)).map_err(StoreError::reading(path))?;
    Ok(start)
}

pub(crate) fn is_zip(path: &Path) -> Result<bool, StoreError> {
    Ok(magic(path)?.starts_with(b"PK"))
}

/// The manifest's name among a zip's entries: at the top or, if it was packed again, one folder down.
pub(crate) fn manifest_entry<R: Read + io::Seek>(zip: &zip::ZipArchive<R>) -> Option<String> {
    let depth = |name: &str| name.matches(['/', '\\']).count();
    let is_manifest = |name: &str| MANIFEST_NAMES.contains(&rgp_capture_model::file_name(name)) && depth(name) <= 1;
    zip.file_names().flatten().filter(|name| is_manifest(name)).min_by_key(|name| depth(name)).map(String::from)
}

pub(crate) fn open_zip(path: &Path) -> Result<zip::ZipArchive<BufReader<File>>, ArchiveError> {
    Ok(zip::ZipArchive::new(BufReader::new(open_regular(path)?))?)
}

fn zipped_manifest(path: &Path) -> Result<Option<String>, ArchiveError> {
    let mut zip = open_zip(path)?;
    let Some(name) = manifest_entry(&zip) else {
        return Ok(None);
    };
    let entry = zip.by_name(&name)?;
    if entry.size() > MAX_RECORD_BYTES {
        return Err(io::Error::other(format!("its manifest is over the limit of {}", bytes(MAX_RECORD_BYTES))).into());
    }
    let mut bytes = Vec::new();
    entry.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)?;
    Ok(Some(decode(&bytes)))
}
