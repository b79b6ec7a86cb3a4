//! Every session on this machine. The folders are the truth: there is no index to go stale.

mod clean_up;
mod entry;
mod labels;
mod query;
mod watch;

use std::collections::HashSet;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

pub use self::clean_up::{deletable, delete, drop_traces};
pub use self::entry::{Entry, State};
pub use self::labels::{Labels, MAX_NAME_CHARS, pin, rename};
pub use self::query::{Order, Query};
pub use self::watch::{Change, Watch};
use super::StoreError;
use super::home::Home;
use super::session::{folder_of, private_plan, read_session, redactor_of, replace_note};
use super::settings::Settings;
use rgp_capture_model::{Manifest, Variables};

pub(crate) const MAX_NOTE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the history has no earlier session of {name}")]
    NoEarlierRun { name: String },
    #[error("a note holds at most {} KB. Keep a longer text in a file of its own", MAX_NOTE_BYTES >> 10)]
    NoteTooLong,
    #[error("a name holds at most {MAX_NAME_CHARS} characters. Put the rest in the note")]
    NameTooLong,
    #[error("{} is pinned, so it stays. Unpin it first", .path.display())]
    Pinned { path: PathBuf },
    #[error("cannot move files of {} to the trash: {error}. Remove them by hand", .path.display())]
    Trash { path: PathBuf, error: trash::Error },
}

/// Newest first.
pub fn list(home: &Home, settings: &Settings) -> Vec<Entry> {
    let mut entries = filter_map_in_parallel(&folders(home, settings), |folder| Entry::read(folder));
    entries.sort_by(|a, b| Order::Newest.compare(a, b));
    entries
}

/// The readable sessions of the same plan, this one among them, newest first. Simulated ones never mix with real ones.
pub fn runs_like(home: &Home, settings: &Settings, session: &Manifest) -> Vec<Entry> {
    let mut entries = list(home, settings);
    entries.retain(|entry| {
        entry.problem.is_none() && entry.plan_name == session.name && entry.simulated == session.simulated
    });
    entries
}

/// The newest earlier session of the same plan that measured anything.
pub fn last_run(home: &Home, settings: &Settings, session: &Manifest) -> Result<Entry, HistoryError> {
    let is_earlier = |entry: &Entry| entry.created < session.created && (entry.captured > 0 || entry.figures_only);
    let earlier = runs_like(home, settings, session).into_iter().find(is_earlier);
    earlier.ok_or_else(|| HistoryError::NoEarlierRun { name: session.name.clone() })
}

/// The newest session that was run from this plan's file, by the window or in a terminal.
pub fn last_of_plan(home: &Home, settings: &Settings, plan: &Path) -> Option<PathBuf> {
    let known = settings.session_of(Some(plan));
    let real = plan.canonicalize().ok();
    let is_from_it = |folder: &Path| {
        let path = private_plan(folder).ok().flatten().and_then(|private| private.source.path);
        real.is_some() && path.and_then(|path| path.canonicalize().ok()) == real
    };
    let newest = folders(home, settings).into_iter().find(|folder| known == Some(folder) || is_from_it(folder));
    newest.or(known.map(Path::to_owned))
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
    let pointed =
        children(&home.pointers()).filter_map(|pointer| super::files::read_text(&pointer.path(), 64 << 10).ok());
    found.extend(pointed.map(PathBuf::from).filter(|folder| {
        let is_under_a_root = |real: &Path| real.parent().is_some_and(|parent| real_roots.contains(parent));
        folder.canonicalize().is_ok_and(|real| !is_under_a_root(&real) && seen.insert(real))
    }));
    found.sort_by_cached_key(|folder| std::cmp::Reverse(folder.file_name().map(ToOwned::to_owned)));
    found
}

/// Gives each entry its `folder_bytes`. That looks at every file, so a listing leaves it to those who show sizes.
pub fn with_folder_sizes(entries: &[&Entry]) -> Vec<Entry> {
    filter_map_in_parallel(entries, |entry| Some(Entry::clone(entry).with_folder_size()))
}

fn filter_map_in_parallel<T: Sync>(items: &[T], read: impl Fn(&T) -> Option<Entry> + Sync) -> Vec<Entry> {
    const MOST_THREADS: usize = 8;
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(1));
        let readers: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().filter_map(&read).collect::<Vec<_>>())).collect();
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

#[cfg(test)]
mod tests;
