//! The plan in the form, and the copy on disk that keeps its unsaved edits between starts.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use egui::Context;
use rgp_capture_core::model::plan::{PLAN_FORMAT, Plan, Selector, Transport};
use rgp_capture_core::store::StoreError;
use rgp_capture_core::store::files::{from_ron, read_text, to_ron};
use rgp_capture_core::store::home::Home;
use rgp_capture_core::store::lock::open_lock;
use rgp_capture_core::store::plan_file::{MAX_PLAN_BYTES, PlanFile};
use serde::{Deserialize, Serialize};

use crate::window::task::Task;

/// Whose plan it is.
#[derive(Debug, Clone, PartialEq)]
pub enum Footing {
    Own,
    /// It runs on the simulator in this folder, and its program cannot be changed.
    Demo {
        suite: PathBuf,
    },
    /// An imported session's: it is shown, and never run.
    Foreign,
}

#[derive(Debug, Clone)]
pub struct Draft {
    pub file: PlanFile,
    pub footing: Footing,
    /// As it was opened or last saved.
    saved: Plan,
    /// As it was at the last `take_edits`.
    seen: Plan,
    is_edited: bool,
    /// Rises with each change.
    revision: u64,
}

impl Draft {
    pub fn new(mut file: PlanFile, footing: Footing) -> Self {
        // NaN never equals itself, so it would look like an edit on every frame. -1 is refused alike.
        let Plan { timeouts, transport, .. } = &mut file.plan;
        let settle = match transport {
            Transport::Pipes { settle } => Some(settle),
            Transport::Terminal => None,
        };
        let times =
            [&mut timeouts.arm, &mut timeouts.connect, &mut timeouts.idle, &mut timeouts.stall, &mut timeouts.finish];
        times.into_iter().chain(settle).filter(|seconds| seconds.is_nan()).for_each(|seconds| *seconds = -1.0);
        Self { saved: file.plan.clone(), seen: file.plan.clone(), file, footing, is_edited: false, revision: 0 }
    }

    /// It names no dispatch, so that none is captured by accident.
    pub fn blank() -> Self {
        let dispatch = Selector::Kernel { name: String::new(), launch: 1, count: 1, grid: None };
        Self::new(PlanFile::unsaved(Plan { dispatch, ..Plan::default() }, Path::new(".")), Footing::Own)
    }

    pub fn has_program(&self) -> bool {
        let plan = &self.file.plan;
        !plan.target.program.trim().is_empty() || plan.variants.iter().any(|variant| variant.program.is_some())
    }

    pub fn lacks_dispatch(&self) -> bool {
        matches!(self.file.plan.dispatch, Selector::Kernel { .. }) && self.file.plan.dispatch.kernel().is_none()
    }

    pub fn has_unsaved_edits(&self) -> bool {
        self.is_edited && self.footing == Footing::Own
    }

    /// `written` is what `sent` became on disk. Edits made since `sent` stay in the form.
    pub fn mark_saved(&mut self, sent: &Plan, written: PlanFile) {
        self.saved = written.plan.clone();
        if self.file.plan == *sent || self.file.folder == written.folder {
            let plan = if self.file.plan == *sent { written.plan } else { self.file.plan.clone() };
            self.file = PlanFile { plan, ..written };
        }
        self.is_edited = self.file.plan != self.saved;
        self.revision += 1;
    }

    pub fn has_unseen_edits(&self) -> bool {
        self.file.plan != self.seen
    }

    /// Whether the plan has changed since the last call.
    pub(super) fn take_edits(&mut self) -> bool {
        let has_changed = self.has_unseen_edits();
        if has_changed {
            self.seen.clone_from(&self.file.plan);
            self.is_edited = self.file.plan != self.saved;
            self.revision += 1;
        }
        has_changed
    }
}

#[derive(Serialize, Deserialize)]
struct Kept {
    format: u32,
    file: PlanFile,
    saved: Plan,
}

/// Writes unsaved edits as they are made, so that not even a crash loses them.
pub struct DraftKeeper {
    path: PathBuf,
    /// The revision on disk or on its way there; `None` when there is no file.
    kept: Option<u64>,
    writing: Task<Result<(), StoreError>>,
    _held: File,
}

impl DraftKeeper {
    /// Each open window has a file of its own: the first that no other holds.
    pub fn claim(home: &Home) -> Result<Self, StoreError> {
        let folder = home.folder.join("unsaved");
        fs::create_dir_all(&folder).map_err(StoreError::writing(&folder))?;
        let mut number = 0;
        loop {
            number += 1;
            let path = folder.join(format!("plan-{number}.ron"));
            let lock = open_lock(&path.with_extension("lock")).map_err(StoreError::writing(&path))?;
            match lock.try_lock() {
                Ok(()) => {
                    return Ok(Self { path, kept: None, writing: Task::default(), _held: lock });
                }
                Err(fs::TryLockError::WouldBlock) => {}
                Err(fs::TryLockError::Error(error)) => {
                    return Err(StoreError::writing(&path)(error));
                }
            }
        }
    }

    /// The edits that an earlier window left. After an error, do not use this keeper: its file must stay.
    pub fn restore(&mut self) -> Result<Option<Draft>, StoreError> {
        let kept: Kept = match read_text(&self.path, 2 * MAX_PLAN_BYTES) {
            Err(error) if error.is_not_found() => return Ok(None),
            text => from_ron(&self.path, &text?, PLAN_FORMAT)?,
        };
        self.kept = Some(0);
        Ok(Some(Draft { saved: kept.saved, is_edited: true, ..Draft::new(kept.file, Footing::Own) }))
    }

    pub fn is_writing(&self) -> bool {
        self.writing.is_running()
    }

    /// Call on every frame. Returns what went wrong with the last write.
    pub fn keep(&mut self, ctx: &Context, draft: &Draft) -> Option<StoreError> {
        let error = self.writing.take().and_then(Result::err);
        let wanted = draft.has_unsaved_edits().then_some(draft.revision);
        if wanted != self.kept && !self.is_writing() {
            self.kept = wanted;
            let kept =
                wanted.map(|_| Kept { format: PLAN_FORMAT, file: draft.file.clone(), saved: draft.saved.clone() });
            let path = self.path.clone();
            self.writing.start(ctx, move || write(&path, kept).map_err(StoreError::writing(&path)));
        }
        error
    }
}

fn write(path: &Path, kept: Option<Kept>) -> io::Result<()> {
    let Some(kept) = kept else {
        return if path.exists() { fs::remove_file(path) } else { Ok(()) };
    };
    // A plan may hold secrets. A temporary file is its owner's alone, and stays so when renamed.
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(to_ron(&kept)?.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(io::Error::from)
}
