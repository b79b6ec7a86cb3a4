//! Makes a session of what was captured elsewhere. It never changes its source, and a refusal leaves nothing.
//!
//! The chosen paths are listed, each format's importer takes its files and reads them into runs, and the runs
//! are grouped into captures. Whatever no importer takes is named, with the reason.

mod attempts;
mod compute;
mod dispatches;
mod exported;
mod grouping;
mod importer;
mod listing;
mod pytorch;
mod rocprof;
mod save;
mod sessions;

mod thread_trace;
mod traces;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use tempfile::TempDir;

pub use self::dispatches::dispatch_list;
pub use self::importer::Found;
pub(crate) use self::importer::{IMPORTERS, ImportedRun, Importer, Original};
pub use self::listing::{Entry, Listing};
use crate::export::{ExchangeError, Progress, read_manifest};
pub use crate::store::Stop;
use rgp_capture_model::{Attempt, MAX_VARIANTS, Manifest, Profile};
use rgp_capture_profile::formats::{Fault, ProfileError, read_profile};

use crate::measuring::Profiles;
use crate::process::{absolute, has_extension};
use crate::report::{HandOff, Options, Report, ReportError};
use crate::store::{Home, file_in};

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

/// A file or folder that was chosen, or lay in a chosen folder, and was not taken.
#[derive(Debug, Clone, PartialEq)]
pub struct LeftOut {
    pub path: PathBuf,
    /// A clause, such as "it is empty".
    pub reason: String,
}

/// What some paths hold, read and measured, but in no session.
pub struct Imported {
    pub manifest: Manifest,
    pub left_out: Vec<LeftOut>,
    /// It was a session already, so its failed captures are no fault of the files.
    pub is_session: bool,
    /// By the place that their attempts name.
    runs: IndexMap<String, ImportedRun>,
    files: Vec<Incoming>,
    unpacked: Option<TempDir>,
}

/// A session that an import has made.
#[derive(Debug)]
pub struct NewSession {
    pub manifest: Manifest,
    /// Sentences on what was left out, or did not work and failed nothing.
    pub warnings: Vec<String>,
    /// Some run's own files are damaged, or their counters dead.
    pub has_bad_files: bool,
}

impl Imported {
    /// The profile of one of the manifest's attempts, if that has any launches to read.
    pub fn profile(&self, attempt: &Attempt) -> Result<Option<Cow<'_, Profile>>, ProfileError> {
        let place = attempt.artifact().map(|artifact| &artifact.path).or(attempt.rejected());
        if let Some(run) = place.and_then(|place| self.runs.get(place)) {
            return Ok(Some(Cow::Borrowed(&run.profile)).filter(|profile| !profile.dispatches.is_empty()));
        }
        let Some(artifact) = attempt.artifact().filter(|artifact| artifact.is_intact()) else { return Ok(None) };
        let path = file_in(Path::new(&self.manifest.session), &artifact.path);
        path.map(|path| read_profile(artifact.kind, &path).map(Cow::Owned)).transpose()
    }

    /// The report that a session of these files would have, with a note for whatever was left out.
    pub fn into_report(mut self, options: &Options) -> Result<(Manifest, Report), ReportError> {
        let mut profiles = Profiles::default();
        let mut viewers = Vec::new();
        for capture in &self.manifest.captures {
            for artifact in capture.attempts.iter().filter_map(Attempt::artifact) {
                let Some(run) = self.runs.swap_remove(&artifact.path) else { continue };
                if let Original::ViewerFolder = run.original {
                    viewers.push(HandOff::to_viewer(&capture.variant, &run.source));
                }
                profiles.insert(&artifact.path, run.profile);
            }
        }
        let mut report = Report::with_files(&self.manifest, &mut profiles, options)?;
        // What was unpacked is gone by the time that anyone could open it.
        report.hand_offs.retain(|_| self.unpacked.is_none());
        report.hand_offs.extend(viewers);
        report.notes.extend(self.left_out_sentences());
        Ok((self.manifest, report))
    }

    /// One sentence for each reason.
    pub(crate) fn left_out_sentences(&self) -> Vec<String> {
        sentences(&self.left_out)
    }
}

/// Reads the paths as [`import`] does, and makes no session.
pub fn read(paths: &[PathBuf], progress: Progress) -> Result<Imported, ExchangeError> {
    read_with(&IMPORTERS, paths, progress)
}

/// Reads with other importers than ours.
pub(crate) fn read_with(
    importers: &[&dyn Importer],
    paths: &[PathBuf],
    progress: Progress,
) -> Result<Imported, ExchangeError> {
    let paths: Vec<_> = paths.iter().map(|path| absolute(path)).collect();
    match whole_session(&paths)? {
        Some(path) => sessions::read(path, &std::env::temp_dir(), &Stop::default(), progress),
        None => read_runs(importers, &paths, &Stop::default(), progress),
    }
}

/// Makes one session under `parent`, of an exported session or of any profiles and folders of them.
pub fn import(
    paths: &[PathBuf],
    parent: &Path,
    home: &Home,
    stop: &Stop,
    progress: Progress,
) -> Result<NewSession, ExchangeError> {
    let paths: Vec<_> = paths.iter().map(|path| absolute(path)).collect();
    let mut reading = |fraction: f32| progress(fraction * 0.7);
    let _writing;
    let imported = match whole_session(&paths)? {
        Some(path) => {
            _writing = stop.start_writing()?;
            sessions::read(path, parent, stop, &mut reading)?
        }
        None => {
            let imported = read_runs(&IMPORTERS, &paths, stop, &mut reading)?;
            _writing = stop.start_writing()?;
            imported
        }
    };
    let mut warnings = imported.left_out_sentences();
    let attempts = || imported.manifest.captures.iter().flat_map(|capture| &capture.attempts);
    let has_bad_files = !imported.is_session && attempts().any(|attempt| attempt.failure().is_some());
    let manifest = save::save(imported, parent, stop, &mut |fraction| progress(0.7 + fraction * 0.3))?;
    if let Err(error) = home.remember(Path::new(&manifest.session)) {
        warnings.push(format!("The session is whole, but the history will not list it: {error}."));
    }
    Ok(NewSession { manifest, warnings, has_bad_files })
}

/// Whether it is an exported session or holds a profile, going by names and first bytes.
pub fn recognises(path: &Path) -> bool {
    let has_runs = |mut listing| IMPORTERS.iter().any(|importer| !importer.detect(&mut listing).is_empty());
    sessions::is_zipped_session(path)
        || sessions::record_in(path).is_some()
        || Listing::of(&[absolute(path)]).is_ok_and(has_runs)
}

/// A session has its own plan and record, so it cannot be joined with anything.
fn whole_session(paths: &[PathBuf]) -> Result<Option<&Path>, ExchangeError> {
    match (paths.iter().find(|path| sessions::is_session(path)), paths.len()) {
        (Some(session), 2..) => Err(ExchangeError::NotAlone(session.clone())),
        (session, _) => Ok(session.map(PathBuf::as_path)),
    }
}

fn read_runs(
    importers: &[&dyn Importer],
    paths: &[PathBuf],
    stop: &Stop,
    progress: Progress,
) -> Result<Imported, ExchangeError> {
    let mut listing = Listing::of(paths)?;
    let mut found = Vec::new();
    for importer in importers {
        found.extend(importer.detect(&mut listing).into_iter().map(|files| (importer, files)));
    }
    let mut left_out = listing.into_left_out();
    let root = root_of(paths);
    let mut runs = Vec::new();
    for (done, (importer, files)) in (1..).zip(&found) {
        stop.check()?;
        let read = match importer.runs(files) {
            Err(ProfileError { path, fault: Fault::Unsupported(reason) }) => {
                left_out.push(LeftOut { path, reason });
                continue;
            }
            read => read?,
        };
        for run in read {
            match run.profile.dispatches.is_empty() && !matches!(run.original, Original::Trace(_)) {
                true => left_out.push(LeftOut { path: run.source, reason: NO_ROWS.to_owned() }),
                false => {
                    let process = run.process.as_ref().map(|process| format!("/{process}")).unwrap_or_default();
                    runs.push((name_of(&files.stem, root) + &process, run));
                }
            }
        }
        progress(done as f32 / found.len() as f32);
    }

    let groups = grouping::group(runs, &name_of(root, root))?;
    let name = match (&*groups, paths) {
        ([], _) => return Err(nothing_in(paths, left_out)),
        _ if groups.len() > MAX_VARIANTS => return Err(ExchangeError::TooMany(MAX_VARIANTS, "runs")),
        ([only], [path]) if path.is_file() => only.name.clone(),
        _ => name_of(root, root),
    };
    let (mut manifest, runs) = attempts::manifest_of(name, groups);
    if let Some(first) = manifest.captures.iter_mut().flat_map(|capture| &mut capture.attempts).next() {
        first.notes.extend(sentences(&left_out));
    }
    Ok(Imported { manifest, left_out, is_session: false, runs, files: Vec::new(), unpacked: None })
}

const NO_ROWS: &str = "it has no rows of launches; profile again with --kernel-trace or --pmc";

/// The folder that holds all the paths.
fn root_of(paths: &[PathBuf]) -> &Path {
    let first = paths.first().map_or(Path::new(""), PathBuf::as_path);
    let holds_all = |folder: &&Path| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder));
    first.ancestors().find(holds_all).unwrap_or(Path::new(""))
}

/// The path from the root on, or its last part if it is not below the root.
fn name_of(path: &Path, root: &Path) -> String {
    let below = path.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty() && root.is_absolute());
    let name = below.map(Path::as_os_str).or(path.file_name()).unwrap_or("imported".as_ref());
    name.to_string_lossy().replace('\\', "/")
}

fn nothing_in(paths: &[PathBuf], left_out: Vec<LeftOut>) -> ExchangeError {
    let path = paths.first().cloned().unwrap_or_default();
    if path.is_file() && has_extension(&path, &["json", "ron"]) && read_manifest(&path).is_ok() {
        return ExchangeError::OnlyAManifest(path);
    }
    let formats =
        "Choose an exported zip, an .rgp trace, a PyTorch trace, or the output of rocprofv3 or ROCm Compute Profiler";
    let reason = match &*left_out {
        [only] if only.path == path && only.reason != listing::NO_PROFILE => only.reason.clone(),
        [only] if only.path == path => format!("{}. {formats}", only.reason),
        [] => format!("it is empty. {formats}"),
        all => format!("no profile is there. {} {formats}", sentences(all).join(" ")),
    };
    ExchangeError::Nothing { path, reason }
}

/// Each file goes by its path from the folder that holds them all, which gives away no home folder.
fn sentences(left_out: &[LeftOut]) -> Vec<String> {
    const MAX_NAMES: usize = 50;
    let root = left_out.first().and_then(|first| first.path.parent()).unwrap_or(Path::new(""));
    let root =
        root.ancestors().find(|root| left_out.iter().all(|left_out| left_out.path.starts_with(root))).unwrap_or(root);
    let mut by_reason = IndexMap::<&str, Vec<String>>::new();
    for LeftOut { path, reason } in left_out {
        by_reason.entry(reason).or_default().push(name_of(path, root));
    }
    let sentence = |(reason, mut names): (&str, Vec<String>)| {
        let reason = match reason.strip_prefix("it ").filter(|_| names.len() > 1) {
            Some(rest) => format!("each {rest}"),
            None => reason.to_owned(),
        };
        if names.len() > MAX_NAMES {
            let more = names.drain(MAX_NAMES..).count();
            names.push(format!("and {more} more"));
        }
        format!("Left out {}: {reason}.", names.join(", "))
    };
    by_reason.into_iter().map(sentence).collect()
}

#[cfg(test)]
mod tests;
