//! The plan in the form, and whether it has been edited.

use std::path::{Path, PathBuf};

use rgp_capture_core::model::plan::{Plan, Selector, Transport};
use rgp_capture_core::store::plan_file::PlanFile;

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
    pub(super) saved: Plan,
    /// As it was at the last `take_edits`.
    seen: Plan,
    is_edited: bool,
    /// Rises with each change.
    pub(super) revision: u64,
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

    /// Edits that an earlier window left unsaved.
    pub(super) fn restored(file: PlanFile, saved: Plan) -> Self {
        Self { saved, is_edited: true, ..Self::new(file, Footing::Own) }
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
