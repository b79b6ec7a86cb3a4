//! A session's folder: its record, its private plan, and a folder for each run.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::files::{StoreError, from_json, from_ron, read_text, to_ron, write_private};
use super::lock::open_lock;
use super::plan_file::{MAX_PLAN_BYTES, PlanFile};
use super::record::{JOURNAL, MAX_RECORD_BYTES, RECORD, RecordWriter, apply_journal};
use crate::formats::sha256;
use crate::model::manifest::{MANIFEST_FORMAT, Manifest};
use crate::model::plan::{PLAN_FORMAT, Variables};
use crate::model::words::slug;
use crate::process::paths::absolute;
use crate::secrets::Redactor;

pub(crate) const PRIVATE_PLAN: &str = "private-plan.ron";
const LOCK: &str = ".lock";
pub const OWN_FILES: [&str; 4] = [RECORD, JOURNAL, PRIVATE_PLAN, LOCK];

/// The plan with its secrets, readable by its owner alone and never exported.
#[derive(Debug, Serialize, Deserialize)]
pub struct PrivatePlan {
    format: u32,
    pub source: PlanFile,
    /// Of the plan's own file when it was last run, to tell whether that has been edited since.
    pub file_sha256: Option<String>,
}

impl PrivatePlan {
    /// The plan to go on with: its file, if that has been edited since. A remark says when it has.
    pub fn current(self) -> Result<(PlanFile, Option<String>), StoreError> {
        let is_changed = |path: &&PathBuf| sha256::of_file(path).is_ok_and(|now| Some(now) != self.file_sha256);
        let Some(path) = self.source.path.as_ref().filter(is_changed) else {
            return Ok((self.source, None));
        };
        let (current, shown) = (PlanFile::open(path)?, path.display().to_string());
        Ok(if current.plan.title() == self.source.plan.title() {
            (current, Some(format!("Using {shown} as edited since the last run.")))
        } else {
            let remark =
                format!("{shown} now holds another plan, so the session's own copy is used; --plan overrides that.");
            (self.source, Some(remark))
        })
    }
}

/// A session that this process alone may write, for as long as it is open.
#[derive(Debug)]
pub struct Session {
    pub folder: PathBuf,
    pub manifest: Manifest,
    runs: u32,
    // Declared first, so that it finishes while the lock is held.
    record: RecordWriter,
    _held: File,
}

impl Session {
    /// Makes a new folder under `parent`, named by the time and the session's name.
    pub fn create(parent: &Path, mut manifest: Manifest) -> Result<Self, StoreError> {
        let parent = absolute(parent);
        fs::create_dir_all(&parent).map_err(StoreError::writing(&parent))?;
        let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d-%H%M%S");
        let name = format!("{time}-{}", slug(&manifest.name));
        let folder =
            create_fresh(&parent, |number| if number == 1 { name.clone() } else { format!("{name}-{number}") })?;
        manifest.session = folder.display().to_string();
        let (_held, record) = (hold(&folder)?, RecordWriter::open(&folder, &manifest)?);
        let mut session = Self { folder, manifest, runs: 0, record, _held };
        session.save()?;
        Ok(session)
    }

    /// The same, and fills it. If that fails, nothing is left.
    pub fn create_whole(
        parent: &Path,
        manifest: Manifest,
        fill: impl FnOnce(&mut Self) -> Result<(), StoreError>,
    ) -> Result<Self, StoreError> {
        let mut session = Self::create(parent, manifest)?;
        if let Err(error) = fill(&mut session).and_then(|()| session.save()) {
            let folder = session.folder.clone();
            drop(session);
            let _ = fs::remove_dir_all(folder);
            return Err(error);
        }
        Ok(session)
    }

    /// `path` is the folder, or the record in it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        // Read first, so that a folder which is no session, or a newer one, is left untouched.
        let folder = PathBuf::from(read_session(path)?.session);
        let _held = hold(&folder)?;
        let names =
            fs::read_dir(&folder).map_err(StoreError::reading(&folder))?.flatten().map(|entry| entry.file_name());
        let runs = names.filter_map(|name| name.to_str()?.split('-').next()?.parse().ok()).max().unwrap_or(0);
        let manifest = read_session(&folder)?;
        Ok(Self { record: RecordWriter::open(&folder, &manifest)?, folder, manifest, runs, _held })
    }

    pub fn save(&mut self) -> Result<(), StoreError> {
        // A tool may have made the folder again for its own files, without the earlier ones.
        if !self.folder.join(LOCK).exists() {
            let error = io::Error::new(io::ErrorKind::NotFound, "the session's folder was removed");
            return Err(StoreError::Write { path: self.folder.join(RECORD), error });
        }
        self.manifest.refresh();
        self.record.save(&self.manifest)
    }

    /// A fresh folder for one run. Its number keeps apart names that differ only in case.
    pub fn new_run_folder(&mut self, variant: &str, kind: &str) -> Result<PathBuf, StoreError> {
        let earlier = self.runs;
        self.runs = earlier.saturating_add(1);
        create_fresh(&self.folder, |number| format!("{:03}-{}-{kind}", u64::from(earlier) + number, slug(variant)))
    }

    /// A path inside the session, as the record holds it.
    pub fn relative(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.folder).unwrap_or(path);
        inside.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    pub fn keep_plan(&self, source: &PlanFile) -> Result<(), StoreError> {
        let file_sha256 = source.path.as_ref().and_then(|path| sha256::of_file(path).ok());
        let private = PrivatePlan { format: PLAN_FORMAT, source: source.clone(), file_sha256 };
        let path = self.folder.join(PRIVATE_PLAN);
        write_private(&path, to_ron(&private).map_err(StoreError::writing(&path))?.as_bytes())
    }
}

/// `None` for an imported session, which has no plan of this machine's.
pub fn private_plan(folder: &Path) -> Result<Option<PrivatePlan>, StoreError> {
    let path = folder.join(PRIVATE_PLAN);
    match read_text(&path, 4 * MAX_PLAN_BYTES) {
        Err(error) if error.is_not_found() => Ok(None),
        text => from_ron(&path, &text?, PLAN_FORMAT).map(Some),
    }
}

/// Masks the session's secrets, and those of the `inherited` environment.
pub fn redactor_of(folder: &Path, inherited: Variables) -> Result<Redactor, StoreError> {
    let plan = private_plan(folder)?.map(|private| private.source.plan);
    Ok(Redactor::for_plan(&plan.unwrap_or_default(), inherited))
}

/// Whether we made this folder, whatever has become of its record.
pub fn is_ours(folder: &Path) -> bool {
    folder.join(PRIVATE_PLAN).exists() || (folder.join(LOCK).exists() && folder.join(RECORD).exists())
}

/// The session's folder, given itself or its record.
pub fn folder_of(path: &Path) -> PathBuf {
    let folder = absolute(
        path.parent()
            .filter(|_| path.ends_with(RECORD))
            .map_or(path, |parent| if parent == "" { Path::new(".") } else { parent }),
    );
    folder.components().collect()
}

/// The record as it stands on disk now, without taking the session. `path` is the folder or the record.
pub fn read_session(path: &Path) -> Result<Manifest, StoreError> {
    let folder = folder_of(path);
    let record = folder.join(RECORD);
    if !record.is_file() {
        return Err(StoreError::NotASession { path: folder });
    }
    let mut manifest: Manifest = from_json(&record, &read_text(&record, MAX_RECORD_BYTES)?, MANIFEST_FORMAT)?;
    apply_journal(&folder, &mut manifest.captures, &mut manifest.preparations)?;
    for attempt in manifest.captures.iter_mut().flat_map(|capture| &mut capture.attempts) {
        attempt.output_missing =
            attempt.output.as_ref().is_some_and(|output| !is_intact(&folder, output, attempt.size));
    }
    manifest.session = folder.display().to_string();
    manifest.refresh();
    Ok(manifest)
}

/// Whether an output is still there, at the size that was verified.
pub fn is_intact(folder: &Path, output: &str, size: Option<u64>) -> bool {
    let Some(path) = file_in(folder, output) else {
        return false;
    };
    match path.metadata() {
        // A tool's folder may gain files, such as a viewer's, but must lose none.
        Ok(found) if found.is_dir() => {
            files_of(&path).flat_map(fs::metadata).map(|file| file.len()).sum::<u64>() >= size.unwrap_or(1)
        }
        Ok(found) => size.is_none_or(|size| size == found.len()),
        Err(_) => false,
    }
}

/// An output itself, if it is a file; or else the files in it and in its folders.
pub fn files_of(output: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let inside = |path: PathBuf| -> Vec<PathBuf> {
        match fs::read_dir(&path) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![path],
        }
    };
    inside(output.to_owned()).into_iter().flat_map(inside).filter(|path| path.is_file())
}

/// A recorded path as a real one. `None` if it leads out of the session, as someone else's record might.
pub fn file_in(folder: &Path, recorded: &str) -> Option<PathBuf> {
    let parts = || Path::new(recorded).components();
    let stays_inside = parts().all(|part| matches!(part, Component::Normal(_))) && !recorded.is_empty();
    stays_inside.then(|| parts().fold(folder.to_owned(), |path, part| path.join(part)))
}

/// Whether a workbench has the session open, in which case an unfinished attempt is still running.
pub fn is_in_use(folder: &Path) -> bool {
    File::open(folder.join(LOCK)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn hold(folder: &Path) -> Result<File, StoreError> {
    let path = folder.join(LOCK);
    let file = open_lock(&path).map_err(StoreError::writing(&path))?;
    // `is_in_use` holds the lock for an instant, which is no reason to refuse.
    for _ in 0..20 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(StoreError::writing(&path)(error)),
        }
    }
    Err(StoreError::InUse { path: folder.to_owned() })
}

/// Creates the first of `name(1)`, `name(2)`… that does not exist, so that nothing is overwritten.
pub fn create_fresh(parent: &Path, name: impl Fn(u64) -> String) -> Result<PathBuf, StoreError> {
    let mut number = 1;
    loop {
        let folder = parent.join(name(number));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => {
                return created.map_err(StoreError::writing(&folder)).map(|()| folder.clone());
            }
        }
    }
}
