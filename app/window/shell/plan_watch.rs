//! Follows the plan's file, so that an edit made in an editor is neither missed nor overwritten.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use egui::Context;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::Window;
use crate::window::action::Action;
use crate::window::dialogs::OpenDialog;
use crate::window::state::{FileContent, Footing, read_content};
use crate::window::task::wake;

pub(super) struct PlanWatch {
    path: PathBuf,
    has_changed: Arc<AtomicBool>,
    /// Where there is none, or it hears nothing as on a network drive, the file is still read before each use.
    _watcher: Option<RecommendedWatcher>,
}

impl PlanWatch {
    fn new(ctx: &Context, path: &Path) -> Self {
        let has_changed = Arc::new(AtomicBool::new(true));
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (ctx, flag, name) = (ctx.clone(), Arc::clone(&has_changed), real.file_name().map(ToOwned::to_owned));
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_ours = |path: &PathBuf| path.file_name() == name.as_deref();
            if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(is_ours)) {
                flag.store(true, Ordering::Relaxed);
                wake(&ctx);
            }
        });
        // Editors replace the file, so it is the folder that is watched.
        let watching = |mut watcher: RecommendedWatcher| {
            watcher.watch(real.parent()?, RecursiveMode::NonRecursive).ok().map(|()| watcher)
        };
        Self { path: path.to_owned(), has_changed, _watcher: watcher.ok().and_then(watching) }
    }
}

impl Window {
    fn own_path(&self) -> Option<&PathBuf> {
        self.state.open.draft.file.path.as_ref().filter(|_| self.state.open.draft.footing == Footing::Own)
    }

    /// Call on every frame.
    pub(super) fn follow_plan_file(&mut self) {
        if self.plan_store.plan_watch.as_ref().map(|watch| &watch.path) != self.own_path() {
            self.plan_store.plan_watch = self.own_path().map(|path| PlanWatch::new(&self.ctx, path));
        }
        let watch = self.plan_store.plan_watch.as_ref().filter(|_| self.plan_store.saves_under_way == 0);
        if watch.is_some_and(|watch| watch.has_changed.swap(false, Ordering::Relaxed)) {
            self.read_plan_file(None);
        }
    }

    /// Takes in what the file holds now, and only then carries out `then`.
    pub(super) fn read_plan_file(&mut self, then: Option<Action>) {
        let Some(path) = self.own_path().cloned() else {
            if let Some(action) = then {
                self.perform_now(action);
            }
            return;
        };
        let known = self.state.open.draft.known_content.clone();
        self.later(move || {
            let content = read_content(&path);
            move |window: &mut Self| {
                if window.own_path() != Some(&path) {
                    return;
                }
                // Our own save came in between.
                if window.plan_store.saves_under_way > 0 || window.state.open.draft.known_content != known {
                    return window.read_plan_file(then);
                }
                window.take_content(content, then);
            }
        });
    }

    fn take_content(&mut self, content: Option<FileContent>, then: Option<Action>) {
        let draft = &mut self.state.open.draft;
        self.state.open.file_problem = content.clone().and_then(Result::err);
        match content.filter(|content| draft.known_content.as_ref() != Some(content)) {
            None => {}
            Some(Ok(plan)) if !draft.has_unsaved_edits() || *plan == draft.file.plan => {
                draft.reload(Ok(plan));
                self.state.update(&self.ctx);
                self.state.remark = "The plan was read again, as its file has changed.".to_owned();
            }
            // It may be half written. The form says so, and the question comes when the plan is used.
            Some(Err(_)) if then.is_none() => {}
            Some(content) => {
                let asked = self.dialogs.open.extract_if(.., |open| matches!(open, OpenDialog::PlanChanged(..))).next();
                let waiting = if let Some(OpenDialog::PlanChanged(_, waiting)) = asked { waiting } else { None };
                return self.dialogs.show(OpenDialog::PlanChanged(content, then.or(waiting)));
            }
        }
        if let Some(action) = then {
            self.perform_now(action);
        }
    }
}
