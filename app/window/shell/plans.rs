//! Puts plans and sessions in the form, and saves plans.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;

use rgp_capture_core::model::manifest::{Manifest, Origin};
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::model::words::slug;

use rgp_capture_core::report::measure::load_session;
use rgp_capture_core::store::plan_file::PlanFile;
use rgp_capture_core::store::session::private_plan;
use rgp_capture_core::store::settings::Settings;

use super::Window;
use crate::demo;
use crate::window::action::{Action, Tab};
use crate::window::dialogs::Dialog;
use crate::window::file_picker::{Pick, Question};
use crate::window::state::{Draft, Footing};
use crate::window::theme::Tone;

pub(super) struct Opening {
    draft: Draft,
    session: Option<Arc<Manifest>>,
    then: Option<Action>,
}

impl Window {
    pub(super) fn open_plan(&mut self, path: PathBuf) {
        self.try_later(
            move || PlanFile::open(&path),
            |window, file| window.open_draft(Draft::new(file, Footing::Own), None, None),
        );
    }

    pub(super) fn open_session(&mut self, folder: PathBuf, then: Option<Action>) {
        let home = self.state.own_workbench.home.clone();
        let simulator = home.simulator();
        let read = move || -> anyhow::Result<_> {
            let manifest = load_session(&folder)?;
            let own_folder = Path::new(&manifest.session);
            // A session that was moved is listed again; a read-only home does not stop the opening.
            let _ = home.remember(own_folder);
            let Some(private) = private_plan(own_folder)?.filter(|_| manifest.origin != Origin::Imported) else {
                return Ok((
                    Draft::new(PlanFile::unsaved(manifest.plan.clone(), own_folder), Footing::Foreign),
                    manifest,
                ));
            };
            let suite = manifest.suite.folder.as_ref().map(PathBuf::from).filter(|suite| {
                manifest.simulated && suite.file_name().is_some() && suite.parent() == Some(&simulator)
            });
            let is_demo = private.source.folder.starts_with(&simulator);
            let footing = suite.filter(|_| is_demo).map_or(Footing::Own, |suite| Footing::Demo { suite });
            Ok((Draft::new(private.current()?.0, footing), manifest))
        };
        self.try_later(read, |window, (draft, manifest)| window.open_draft(draft, Some(Arc::new(manifest)), then));
    }

    pub(super) fn try_demo(&mut self, tool: Tool) {
        let workbench = self.state.own_workbench.clone();
        let prepare = move || -> anyhow::Result<_> {
            let (simulated, plan) = demo::prepare(&workbench, tool)?;
            Ok(Draft::new(plan, Footing::Demo { suite: simulated.suite.context("the demo has no simulator")? }))
        };
        self.try_later(prepare, |window, draft| window.open_draft(draft, None, Some(Action::CaptureAll)));
    }

    pub(super) fn back_to_own_plan(&mut self) {
        if self.state.return_to_own(&self.ctx) {
            self.capture = Default::default();
        }
    }

    /// Asks first if that would take the place of unsaved edits.
    pub(super) fn open_draft(&mut self, draft: Draft, session: Option<Arc<Manifest>>, then: Option<Action>) {
        if let Some(why) = Action::OpenPlan.why_not(&self.state) {
            return self.state.notify(Tone::Warning, format!("{why}."));
        }
        let own = self.state.set_aside.as_ref().unwrap_or(&self.state.draft);
        let is_the_same = own.file == draft.file;
        let loses_edits = draft.footing == Footing::Own && own.has_unsaved_edits() && !is_the_same;
        // The session of an edited plan opens with the edits still counted as unsaved.
        let draft = if is_the_same && own.has_unsaved_edits() && session.is_some() { own.clone() } else { draft };
        self.opening = Some(Opening { draft, session, then });
        if loses_edits {
            self.back_to_own_plan();
            self.dialog = Some(Dialog::Unsaved);
        } else {
            self.finish_opening();
        }
    }

    pub(super) fn finish_opening(&mut self) {
        let Some(Opening { draft, session, then }) = self.opening.take().filter(|_| self.state.job.is_none()) else {
            return;
        };
        self.has_left_first_screen |= draft.footing == Footing::Own;
        self.state.open(draft, session);
        self.capture = Default::default();
        self.tab = Tab::Capture;
        self.actions.extend(then);
        self.remember_plan();
    }

    /// With no path, asks for one.
    pub(super) fn save_plan(&mut self, path: Option<PathBuf>) {
        let mut file = self.state.draft.file.clone();
        // What waits to be opened goes ahead only if this very save works.
        let opening = self.opening.take();
        let Some(path) = path else {
            let suggested = file.folder.join(format!("{}.ron", slug(file.plan.title())));
            let question =
                Question::new("Save the plan", Pick::NewFile).starting_at(suggested).of_kind("Plan", &["ron"]);
            return self.pick(question, |window, picked| {
                if window.state.draft.footing == Footing::Own {
                    window.opening = opening;
                    window.save_plan(Some(picked));
                }
            });
        };
        let sent = file.clone();
        self.try_later(
            move || file.save_as(&path).map(|()| file),
            move |window, written| {
                let own = window.state.set_aside.as_mut().unwrap_or(&mut window.state.draft);
                if own.file.path == sent.path {
                    own.mark_saved(&sent.plan, written);
                }
                window.state.remark = "The plan is saved.".to_owned();
                window.remember_plan();
                window.opening = opening;
                window.finish_opening();
            },
        );
    }

    fn remember_plan(&mut self) {
        let path = self.state.draft.file.path.clone();
        if self.state.draft.footing == Footing::Own && path != self.state.settings.last_plan {
            self.change_settings(|settings: &mut Settings| settings.last_plan = path);
        }
    }
}
