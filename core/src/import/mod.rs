//! Makes a session of what was captured elsewhere. It never changes its source, and a refusal leaves nothing.

mod exported;
pub mod rocprof;
mod traces;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::export::manifest_file::{MANIFEST, MANIFEST_NAMES, is_zip, magic, manifest_entry, open_zip, read_manifest};
use crate::export::{ExchangeError, Progress};
use crate::formats::trace::begins_like_a_trace;
use crate::model::manifest::Manifest;
use crate::process::paths::{absolute, has_extension};
use crate::store::archive::unpack;
use crate::store::files::{copy_content, staging_folder};
use crate::store::home::Home;
use crate::store::session::{Session, file_in};
use crate::store::{StoreError, artifacts};

/// A session that has passed its checks, and the files that it needs.
pub(super) struct Arrival {
    pub manifest: Manifest,
    pub files: Vec<Incoming>,
}

pub(super) struct Incoming {
    pub from: PathBuf,
    /// Its place in the session.
    pub name: String,
}

/// `path` is an exported zip, packed or not, a session's folder, a trace, a folder of traces, or
/// rocprofv3's output. The session is made under `parent`.
pub fn import(path: &Path, parent: &Path, home: &Home, progress: Progress) -> Result<Manifest, ExchangeError> {
    let session = new_session(&absolute(path), parent, progress)?;
    home.remember(&session.folder)?;
    Ok(session.manifest)
}

/// Whether it is an exported session or holds traces, going by names and first bytes.
pub fn recognises(path: &Path) -> bool {
    if path.is_dir() {
        return path.join(MANIFEST).is_file() || traces::traces_in(path).map_or(true, |traces| !traces.is_empty());
    }
    has_extension(path, &["rgp"])
        || magic(path).is_ok_and(|start| begins_like_a_trace(&start))
        || open_zip(path).is_ok_and(|zip| manifest_entry(&zip).is_some())
}

fn new_session(path: &Path, parent: &Path, progress: Progress) -> Result<Session, ExchangeError> {
    let name = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().into_owned();
    let mut checking = |fraction: f32| progress(fraction * 0.7);
    let arrival = if path.is_dir() {
        let record = MANIFEST_NAMES.iter().rev().map(|name| path.join(name)).find(|record| record.is_file());
        match (record, traces::traces_in(path)?) {
            (_, traces) if !traces.is_empty() => traces::check(&name(path.file_name()), &traces, &mut checking)?,
            (Some(record), _) => exported::check(&record, &mut checking)?,
            (None, _) => return from_rocprof(path, parent),
        }
    } else if is_zip(path)? {
        return from_zip(path, parent, progress);
    } else if has_extension(path, &["rgp"]) || begins_like_a_trace(&magic(path)?) {
        traces::check(&name(path.file_stem()), &[path.to_owned()], &mut checking)?
    } else if has_extension(path, &["json", "ron"]) && read_manifest(path).is_ok() {
        return Err(ExchangeError::OnlyAManifest(path.to_owned()));
    } else {
        return from_rocprof(path, parent);
    };
    Ok(settle(arrival, parent, copy_content, &mut |fraction| progress(0.7 + fraction * 0.3))?)
}

fn from_rocprof(path: &Path, parent: &Path) -> Result<Session, ExchangeError> {
    if rocprof::recognises(path) {
        return Ok(rocprof::import(path, parent)?);
    }
    Err(ExchangeError::Nothing(path.to_owned()))
}

fn from_zip(path: &Path, parent: &Path, progress: Progress) -> Result<Session, ExchangeError> {
    let broken = |error| ExchangeError::Archive { path: path.to_owned(), error };
    // A newer or foreign zip is refused before gigabytes of it are unpacked.
    read_manifest(path)?;
    let record = manifest_entry(&open_zip(path).map_err(broken)?).unwrap_or_default().replace('\\', "/");
    // Beside the session, so that its files need only be renamed.
    let staging = staging_folder(parent)?;
    unpack(path, staging.path(), &mut |fraction| progress(fraction * 0.6)).map_err(broken)?;
    let arrival = exported::check(&staging.path().join(record), &mut |fraction| progress(0.6 + fraction * 0.4))?;
    Ok(settle(arrival, parent, |from, to| fs::rename(from, to), &mut |_| {})?)
}

fn settle(
    arrival: Arrival,
    parent: &Path,
    bring: impl Fn(&Path, &Path) -> io::Result<()>,
    progress: Progress,
) -> Result<Session, StoreError> {
    let Arrival { manifest, files } = arrival;
    Session::create_whole(parent, manifest, |session| {
        (1..).zip(&files).try_for_each(|(done, Incoming { from, name })| {
            let place = || {
                let to = file_in(&session.folder, name).ok_or(io::ErrorKind::InvalidFilename)?;
                fs::create_dir_all(to.parent().unwrap_or(&session.folder))?;
                bring(from, &to)
            };
            place().map_err(StoreError::writing(&session.folder.join(name)))?;
            progress(done as f32 / files.len() as f32);
            Ok::<_, StoreError>(())
        })?;
        // Notes when each copy was made, so that it is not hashed at every opening.
        let attempts = session.manifest.captures.iter_mut().flat_map(|capture| &mut capture.attempts);
        for artifact in attempts.filter_map(|attempt| attempt.artifact_mut()).filter(|it| it.is_intact()) {
            artifacts::check(&session.folder, artifact);
        }
        Ok(())
    })
}
