//! The "This machine" dialog: what the survey found, with a remedy for each problem.

use egui::Ui;
use rgp_capture_core::tools::panel::DOWNLOAD_PAGE;
use rgp_capture_model::Tool;

use crate::window::action::{Action, Dialog};
use crate::window::remedies::remedies_ui;
use crate::window::state::{Footing, State};
use crate::window::theme::Tone;
use crate::window::widgets::{Button, banner, dialog_body, dialog_buttons, fact, link, note, status};

/// Returns whether it is done with.
pub fn system_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) -> bool {
    let tool = state.tool();
    dialog_body(ui, |ui| {
        fact(ui, "Machine", state.machines.chosen.as_deref().unwrap_or("This one"));
        if state.machines.testing.is_some() {
            note(ui, Tone::Active, if state.remark.is_empty() { "Connecting…" } else { &state.remark });
        } else if let Some(failure) = state.tested_host().and_then(|tested| tested.failure.as_ref()) {
            note(ui, Tone::Bad, failure);
        } else if state.is_remote() && state.survey.is_none() {
            note(ui, Tone::Muted, "Another machine is checked only when you ask.");
        }
        let Some(survey) = &state.survey else { return };
        let system = &survey.system;
        if system.simulated {
            banner(
                ui,
                Tone::Warning,
                "This is the simulator. The GPU and driver below do not exist, and its traces measure nothing.",
                |_| (),
            );
        }
        let gpus = Some(system.gpus.join("\n")).filter(|gpus| !gpus.is_empty());
        let facts = [
            (tool.suite_title(), &system.suite.version),
            (tool.title(), &system.suite.panel_version),
            ("Folder", &system.suite.folder),
            ("Driver", &system.driver),
            ("GPUs", &gpus),
        ];
        for (name, value) in facts.into_iter().filter(|_| !state.lacks_tool()) {
            fact(ui, name, value.as_deref().unwrap_or("unknown"));
        }
        for (tone, found) in [(Tone::Bad, &survey.problems), (Tone::Warning, &survey.warnings)] {
            for problem in found {
                banner(ui, tone, &format!("{}: {}.", problem.subject(), problem.text), |ui| {
                    note(ui, Tone::Muted, &format!("{}.", problem.advice));
                    remedies_ui(ui, &problem.remedies, state, actions);
                });
            }
        }
        if state.is_surveying() {
            status(ui, Tone::Active, "Asking the tool…");
        } else if survey.problems.is_empty() && survey.warnings.is_empty() && state.job.is_none() {
            status(ui, Tone::Good, "Nothing stands in the way of a capture");
        }
    });
    dialog_buttons(ui, |ui| {
        let is_closed = Button::new("Close").on_enter().clicked(ui);
        let check = if state.survey.is_some() { "Check again" } else { "Check" };
        Action::CheckSystem.button(ui, Button::new(check), state, actions);
        if state.is_remote() {
            Action::Show(Dialog::Machines).button(ui, Button::new("Edit machines…"), state, actions);
            return is_closed;
        }
        if tool == Tool::Rocprof && state.open.draft.footing == Footing::Own {
            Action::LocateRocm.button(ui, Button::new("Locate…"), state, actions);
        }
        if tool == Tool::Panel && state.open.draft.footing == Footing::Own {
            Action::InstallSuite.button(ui, Button::new("Install…"), state, actions);
            Action::LocateSuite.button(ui, Button::new("Locate…"), state, actions);
            if link(ui, "AMD's download ↗") {
                ui.open_url(egui::OpenUrl::new_tab(DOWNLOAD_PAGE));
            }
        }
        is_closed
    })
}
