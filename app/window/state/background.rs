//! What the state works out in the background: the survey, the report, the preview and which rows are outdated.

use std::sync::Arc;

use egui::Context;

use rgp_capture_core::runner::Preview;
use rgp_capture_model::Survey;

use super::{Findings, Footing, State};
use crate::window::task::Task;

impl State {
    pub(super) fn update_survey(&mut self, ctx: &Context) {
        let (workbench, tool) = (self.workbench(), self.tool());
        let wanted = Some((tool, [&workbench.suite, &self.settings.suite, &self.settings.rocm].map(Clone::clone)));
        if self.is_remote() {
            let surveys = self.tested_host().into_iter().flat_map(|tested| &tested.surveys);
            let survey = { surveys }.find(|(of, _)| *of == tool).map(|(_, survey)| survey.clone());
            self.survey = survey;
            self.surveyed = wanted;
            self.surveying = Task::default();
            return;
        }
        if self.surveyed != wanted {
            self.surveyed = wanted;
            let settings = self.settings.clone();
            // Finding the tool is quick, and decides the first screen. Asking it about the GPUs is not.
            return self.surveying.start(ctx, move || match workbench.tool(tool, &settings) {
                Ok(tool) => (Survey { system: tool.identity(), ..Survey::default() }, true),
                Err(problem) => (Survey { problems: vec![problem], ..Survey::default() }, false),
            });
        }
        if let Some((survey, is_partial)) = self.surveying.take() {
            // While a job holds the GPU the tool cannot be asked; the job's end brings another survey.
            if is_partial && self.job.is_none() {
                let settings = self.settings.clone();
                self.surveying.start(ctx, move || (workbench.doctor(tool, &settings), false));
            }
            self.survey = Some(survey);
        }
    }

    pub(super) fn derive(&mut self, ctx: &Context) {
        let (workbench, tool, is_remote) = (self.workbench(), self.tool(), self.is_remote());
        self.open.sheet.measure(ctx);
        let have_changed = self.open.findings.update(ctx, || {
            let (mut plan, listings, session) =
                (self.open.draft.file.plan.clone(), self.open.listings.clone(), self.open.sheet.session.clone());
            plan.tool = Some(tool);
            move || Arc::new(Findings::of(&plan, &listings, session.as_deref()))
        });
        if have_changed {
            self.open.preview.mark_stale();
        }
        self.open.preview.update(ctx, || {
            let (file, settings, findings) =
                (self.open.draft.file.clone(), self.settings.clone(), Arc::clone(&self.open.findings.value));
            // A path in someone else's plan may name a server, which must not be visited unasked.
            let is_foreign = self.open.draft.footing == Footing::Foreign;
            let hashes = Arc::clone(&self.open.hashes);
            move || {
                if is_foreign {
                    Preview::default()
                } else if is_remote {
                    // Its paths and tools are the far side's, which checks them when the job begins.
                    Preview { problems: file.plan.problems(), ..Preview::default() }
                } else {
                    workbench
                        .preview(&file, &settings, &mut hashes.lock(), &|variant| findings.aim(&variant.name).cloned())
                }
            }
        });
        self.open.mark_outdated(ctx, self.job.is_none());
    }
}
