//! The plan in the form: its edits, their undoing, and how it stands to its file.

use std::path::{Path, PathBuf};

use rgp_capture_core::store::PlanFile;
use rgp_capture_model::{ExpandedPlan, Plan, Selector, Transport};

const MOST_UNDONE: usize = 200;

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

/// What a plan's file holds, or why that is no plan.
pub type FileContent = Result<Box<ExpandedPlan>, String>;

/// `None` for a file that is not there, since saving can then lose nothing.
pub fn read_content(path: &Path) -> Option<FileContent> {
    match PlanFile::open(path) {
        Ok(file) => Some(Ok(Box::new(comparable(file.plan)))),
        Err(error) if error.is_not_found() => None,
        Err(error) => Some(Err(error.to_string())),
    }
}

/// NaN never equals itself, so it would look like an edit on every frame. -1 is refused alike.
fn comparable(mut plan: ExpandedPlan) -> ExpandedPlan {
    let Plan { transport, timeouts: it, .. } = &mut *plan;
    let settle = match transport {
        Transport::Pipes { settle } => Some(settle),
        Transport::Terminal => None,
    };
    let times = [&mut it.arm, &mut it.connect, &mut it.idle, &mut it.stall, &mut it.finish, &mut it.repeats];
    for seconds in times.into_iter().chain(settle).filter(|seconds| seconds.is_nan()) {
        *seconds = -1.0;
    }
    plan
}

#[derive(Debug, Clone)]
pub struct Draft {
    pub file: PlanFile,
    pub footing: Footing,
    /// What its file held when that was last read, written or overruled.
    pub known_content: Option<FileContent>,
    /// As it was opened or last saved.
    pub(super) saved: ExpandedPlan,
    /// As it was at the last `take_edits` or undo.
    seen: ExpandedPlan,
    is_edited: bool,
    /// Rises with each change.
    pub(super) revision: u64,
    earlier: Vec<ExpandedPlan>,
    undone: Vec<ExpandedPlan>,
    /// The control whose run of edits is undone as one.
    editor: Option<egui::Id>,
    has_unseen_undo: bool,
}

impl Draft {
    pub fn new(mut file: PlanFile, footing: Footing) -> Self {
        file.plan = comparable(file.plan);
        Self {
            known_content: file.path.as_ref().map(|_| Ok(Box::new(file.plan.clone()))),
            saved: file.plan.clone(),
            seen: file.plan.clone(),
            file,
            footing,
            is_edited: false,
            revision: 0,
            earlier: Vec::new(),
            undone: Vec::new(),
            editor: None,
            has_unseen_undo: false,
        }
    }

    /// Edits that an earlier window left unsaved.
    pub(super) fn restored(file: PlanFile, saved: ExpandedPlan) -> Self {
        let known_content = file.path.as_ref().map(|_| Ok(Box::new(saved.clone())));
        Self { known_content, earlier: vec![saved.clone()], saved, is_edited: true, ..Self::new(file, Footing::Own) }
    }

    pub fn blank() -> Self {
        Self::new(PlanFile::unsaved(Plan::default(), Path::new(".")), Footing::Own)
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
    pub fn mark_saved(&mut self, sent: &ExpandedPlan, written: PlanFile) {
        self.overrule(Ok(Box::new(written.plan.clone())));
        if self.file.folder != written.folder {
            // Their relative paths start in the other folder.
            self.earlier.clear();
            self.undone.clear();
        }
        if self.file.plan == *sent {
            self.file = written;
            self.seen.clone_from(&self.file.plan);
            self.has_unseen_undo = true;
        } else if self.file.folder == written.folder {
            self.file.path = written.path;
        }
        self.is_edited = self.file.plan != self.saved;
    }

    /// Takes the file's plan in place of the form's, as an edit that can be undone.
    pub fn reload(&mut self, content: FileContent) {
        if let Ok(plan) = &content {
            self.file.plan.clone_from(plan);
        }
        self.overrule(content);
    }

    /// Keeps the form's plan, knowing what the file holds.
    pub fn overrule(&mut self, content: FileContent) {
        if let Ok(plan) = &content {
            self.saved.clone_from(plan);
        }
        self.known_content = Some(content);
        self.is_edited = self.file.plan != self.saved;
        self.editor = None;
        self.revision += 1;
    }

    pub fn can_undo(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }

    pub fn undo(&mut self) {
        let now = self.earlier.pop().map(|plan| self.go_to(plan));
        self.undone.extend(now);
    }

    pub fn redo(&mut self) {
        let now = self.undone.pop().map(|plan| self.go_to(plan));
        self.earlier.extend(now);
    }

    fn go_to(&mut self, plan: ExpandedPlan) -> ExpandedPlan {
        self.seen.clone_from(&plan);
        self.editor = None;
        self.has_unseen_undo = true;
        std::mem::replace(&mut self.file.plan, plan)
    }

    pub fn has_unseen_edits(&self) -> bool {
        self.has_unseen_undo || self.file.plan != self.seen
    }

    /// Whether the plan has changed since the last call. `editor` is the field being typed in or dragged, if any.
    pub(super) fn take_edits(&mut self, editor: Option<egui::Id>) -> bool {
        let is_new_edit = self.file.plan != self.seen;
        if is_new_edit {
            let before = std::mem::replace(&mut self.seen, self.file.plan.clone());
            if editor.is_none() || editor != self.editor {
                self.earlier.push(before);
                self.earlier.drain(..self.earlier.len().saturating_sub(MOST_UNDONE));
            }
            self.undone.clear();
        }
        self.editor = editor.filter(|_| is_new_edit || editor == self.editor);
        let has_changed = std::mem::take(&mut self.has_unseen_undo) || is_new_edit;
        if has_changed {
            self.is_edited = self.file.plan != self.saved;
            self.revision += 1;
        }
        has_changed
    }
}
