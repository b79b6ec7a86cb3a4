//! Every session on this machine. The folders are the truth: there is no index to go stale.

mod entry;
mod query;
mod watch;

use std::collections::HashSet;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

pub use self::entry::{Entry, State};
pub use self::query::{Order, Query};
pub use self::watch::{Change, Watch};
use super::StoreError;
use super::home::Home;
use super::session::{folder_of, is_in_use, is_ours, read_session, redactor_of, replace_note};
use super::settings::Settings;
use crate::model::manifest::Manifest;
use crate::model::plan::Variables;

pub const MAX_NOTE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("a note holds at most {} KB. Keep a longer text in a file of its own", MAX_NOTE_BYTES >> 10)]
    NoteTooLong,
    #[error("cannot move {} to the trash: {error}. Nothing was deleted; remove the folder by hand", .path.display())]
    Trash { path: PathBuf, error: trash::Error },
}

/// Newest first.
pub fn list(home: &Home, settings: &Settings) -> Vec<Entry> {
    let mut entries = read_all(&folders(home, settings));
    entries.sort_by(|a, b| Order::Newest.compare(a, b));
    entries
}

/// The folders whose children may be sessions.
fn roots(home: &Home, settings: &Settings) -> [PathBuf; 2] {
    [home.sessions(), settings.output_folder(home)]
}

/// Each folder that may be a session, once, however its path is spelled. Names start with the
/// date, so the newest come first.
fn folders(home: &Home, settings: &Settings) -> Vec<PathBuf> {
    let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let (mut found, mut real_roots) = (Vec::new(), HashSet::new());
    for root in roots(home, settings) {
        if root.canonicalize().is_ok_and(|real| real_roots.insert(real)) {
            // An import unpacks into a hidden folder.
            let shown = children(&root).filter(|child| !child.file_name().as_encoded_bytes().starts_with(b"."));
            found.extend(shown.map(|child| child.path()));
        }
    }
    let mut seen = HashSet::new();
    let pointed = children(&home.pointers()).filter_map(|pointer| fs::read_to_string(pointer.path()).ok());
    found.extend(pointed.map(PathBuf::from).filter(|folder| {
        let is_under_a_root = |real: &Path| real.parent().is_some_and(|parent| real_roots.contains(parent));
        folder.canonicalize().is_ok_and(|real| !is_under_a_root(&real) && seen.insert(real))
    }));
    found.sort_by_cached_key(|folder| std::cmp::Reverse(folder.file_name().map(ToOwned::to_owned)));
    found
}

fn read_all(folders: &[PathBuf]) -> Vec<Entry> {
    const MOST_THREADS: usize = 8;
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    thread::scope(|scope| {
        let shares = folders.chunks(folders.len().div_ceil(threads).max(1));
        let readers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().filter_map(|folder| Entry::read(folder)).collect::<Vec<_>>()))
            .collect();
        readers
            .into_iter()
            .flat_map(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Replaces the session's note. It becomes part of the manifest, so secrets in it are masked.
pub fn set_note(session: &Path, note: &str, inherited: Variables) -> Result<Manifest, HistoryError> {
    if note.len() > MAX_NOTE_BYTES {
        return Err(HistoryError::NoteTooLong);
    }
    replace_note(session, &redactor_of(&folder_of(session), inherited)?.mask(note.trim()))?;
    Ok(read_session(session)?)
}

/// The session that `delete` would take, or why it would refuse.
pub fn deletable(home: &Home, path: &Path) -> Result<Entry, StoreError> {
    let mut folder = folder_of(path);
    // The trash would take the link alone.
    if folder.is_symlink() {
        folder = dunce::canonicalize(&folder).map_err(StoreError::reading(&folder))?;
    }
    let not_ours = || StoreError::NotASession { path: folder.clone() };
    let entry = Entry::read(&folder).ok_or_else(not_ours)?;
    // Other programs have files called session.json too, and their folders are not ours to delete.
    let is_ours = is_ours(&folder) || folder.parent() == Some(&home.sessions());
    match entry.state {
        _ if is_in_use(&folder) => Err(StoreError::InUse { path: folder }),
        State::Newer => read_session(&folder).map(|_| entry),
        State::Damaged if !is_ours => Err(not_ours()),
        _ => Ok(entry),
    }
}

/// Moves the session to the system's trash. Put back, it is listed again.
pub fn delete(home: &Home, session: &Path) -> Result<(), HistoryError> {
    let path = deletable(home, session)?.session;
    trash::delete(&path).map_err(|error| HistoryError::Trash { path, error })
}

#[cfg(test)]
mod tests;
