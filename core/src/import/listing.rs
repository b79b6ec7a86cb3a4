//! Lists the chosen paths, and tells what each file is. Importers then take their files out of the listing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::left_out::{LeftOut, Reason};
use super::session_paths::record_in;
use crate::export::ExchangeError;
use rgp_capture_profile::formats::rows::{run_ending, stem};
use rgp_capture_profile::formats::{Fault, FileKind, entries, identify, may_be_known, plain_name, thread_trace};

/// Enough for a folder of results, each with rocprofv3's `pmc_N/HOST`.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 20_000;

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub path: PathBuf,
    pub kind: FileKind,
    /// How many folders lie between it and the chosen path.
    pub depth: usize,
    /// False for a file that only lies beside a chosen one, and may describe its run.
    pub is_chosen: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Listing {
    entries: Vec<Entry>,
    left_out: Vec<LeftOut>,
    seen: HashSet<PathBuf>,
    named: HashSet<PathBuf>,
}

impl Listing {
    /// Lists the paths, which are absolute.
    pub(super) fn of(paths: &[PathBuf]) -> Result<Self, ExchangeError> {
        let mut listing = Self { named: paths.iter().cloned().collect(), ..Self::default() };
        for path in paths {
            path.metadata().map_err(|error| Fault::from(error).at(path))?;
            match path.is_dir() && !thread_trace::is_decoded(path) {
                true => listing.add_folder(path, 0)?,
                false => listing.add(path, 0, true)?,
            }
        }
        let alone: Vec<_> = listing.entries.iter().filter(|entry| paths.contains(&entry.path)).cloned().collect();
        let folders: indexmap::IndexSet<_> = alone.iter().filter_map(|entry| entry.path.parent()).collect();
        let stems: HashSet<_> = alone.iter().map(Entry::stem).collect();
        let has_thread_trace = alone.iter().any(|entry| entry.kind == FileKind::DecodedThreadTrace);
        for path in folders.into_iter().flat_map(|folder| entries(folder).unwrap_or_default()) {
            let name = plain_name(&path);
            let is_of_the_run =
                if has_thread_trace { run_ending(&name).is_some() } else { stems.contains(&stem(&path)) };
            if path.is_file() && (is_of_the_run || ["sysinfo.csv", "roofline.csv"].contains(&&*name)) {
                listing.add(&path, 0, false)?;
            }
        }
        Ok(listing)
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) -> Result<(), ExchangeError> {
        for path in entries(folder).map_err(|error| Fault::from(error).at(folder))? {
            let reason = match () {
                () if !path.is_dir() && may_be_known(&path) || thread_trace::is_decoded(&path) => {
                    self.add(&path, depth, true)?;
                    continue;
                }
                () if !path.is_dir() => {
                    self.push(Entry { path, kind: FileKind::Unknown, depth, is_chosen: true })?;
                    continue;
                }
                () if record_in(&path).is_some() => "it is a session, which is imported on its own",
                () if plain_name(&path).starts_with('.') => "it is a hidden folder",
                () if depth == MAX_DEPTH => "it is more than three folders down; import it on its own",
                () if path.read_dir().is_err() => "it cannot be read",
                () => {
                    self.note_seen(&path)?;
                    self.add_folder(&path, depth + 1)?;
                    continue;
                }
            };
            self.note_seen(&path)?;
            self.leave_out(path, reason);
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, depth: usize, is_chosen: bool) -> Result<(), ExchangeError> {
        match identify(path) {
            Ok(kind) => self.push(Entry { path: path.to_owned(), kind, depth, is_chosen }),
            Err(error) => {
                if self.note_seen(path)? && is_chosen {
                    self.leave_out(error.path, error.fault.to_string());
                }
                Ok(())
            }
        }
    }

    fn push(&mut self, entry: Entry) -> Result<(), ExchangeError> {
        if self.note_seen(&entry.path)? {
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Whether the path is new: chosen paths may overlap.
    fn note_seen(&mut self, path: &Path) -> Result<bool, ExchangeError> {
        match self.seen.len() < MAX_ENTRIES {
            true => Ok(self.seen.insert(path.to_owned())),
            false => Err(ExchangeError::TooMany(MAX_ENTRIES, "files and folders")),
        }
    }

    /// Whether this is one of the chosen paths itself, and does not only lie in one.
    pub(super) fn was_named(&self, path: &Path) -> bool {
        self.named.contains(path)
    }

    /// What no importer has taken yet.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Removes the entries that are wanted, and gives them in the order of their paths.
    pub(crate) fn take(&mut self, mut is_wanted: impl FnMut(&Entry) -> bool) -> Vec<Entry> {
        self.entries.extract_if(.., |entry| is_wanted(entry)).collect()
    }

    /// Records why a path is not taken. `reason` is a clause such as "it is empty".
    pub(crate) fn leave_out(&mut self, path: PathBuf, reason: impl Into<String>) {
        self.left_out.push(LeftOut::new(path, reason));
    }

    /// Everything that was chosen and that no importer took, each with the reason.
    pub(super) fn into_left_out(mut self) -> Vec<LeftOut> {
        let chosen = self.entries.into_iter().filter(|entry| entry.is_chosen);
        self.left_out.extend(chosen.map(|entry| LeftOut { reason: entry.why_untaken(), path: entry.path }));
        self.left_out
    }
}

impl Entry {
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The path without `_kernel_trace.csv` or its like, which the files of one process share.
    pub(crate) fn stem(&self) -> PathBuf {
        stem(&self.path)
    }

    fn why_untaken(&self) -> Reason {
        let has_a_runs_name = run_ending(&plain_name(&self.path)).is_some();
        let reason = match self.kind {
            FileKind::Empty => "it is empty",
            FileKind::Unread(what) if has_a_runs_name => &format!("it is named like rocprofv3's output, but is {what}"),
            FileKind::Unread(what) => &format!("it is {what}"),
            FileKind::Markers | FileKind::HipCalls | FileKind::Copies => {
                "it is a trace of ranges, calls or copies, and no file of launches of the same name was taken with it"
            }
            _ if has_a_runs_name && self.kind != FileKind::Agents => {
                "it is named like rocprofv3's output, but its header or content is not that; use the original file"
            }
            FileKind::Rgp => "it is a trace in a subfolder; import that folder too",
            FileKind::Agents | FileKind::ComputeSysinfo | FileKind::ComputeRoofline => {
                "it describes the machine, and no file of launches was taken with it"
            }
            FileKind::HipLog => "it is a HIP runtime log, which lists dispatches but has no times",
            _ => return Reason::NoProfile,
        };
        Reason::Known(reason.to_owned())
    }
}
