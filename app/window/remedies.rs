//! The window's own way to do what a message advises in the words of the command line or a plan.

use egui::Ui;
use rgp_capture_core::model::plan::Tool;

use super::action::{Action, Tab};
use super::dialogs::Dialog;
use super::state::State;
use super::widgets::Button;

/// What the message says, what the link says, and what it does.
const REMEDIES: [(&str, &str, Action); 10] = [
    ("--suite", "Locate the suite…", Action::LocateSuite),
    ("--verify-combined", "Run the trial", Action::VerifyCombined),
    ("`rgp-capture install", "Install the suite…", Action::InstallSuite),
    ("`rgp-capture doctor", "Check this machine", Action::Show(Dialog::System)),
    ("`rgp-capture dispatches", "List the dispatches", Action::ListDispatches),
    ("`rgp-capture counters", "Browse the counters", Action::ShowTab(Tab::Counters)),
    ("`rgp-capture history", "Open the history", Action::ShowTab(Tab::History)),
    ("`rgp-capture replay", "Replay a manifest…", Action::OpenManifest),
    ("`tool: Rocprof`", "Use rocprofv3", Action::UseTool(Tool::Rocprof)),
    ("`tool: Panel`", "Use AMD's panel", Action::UseTool(Tool::Panel)),
];

pub fn has_remedy(message: &str) -> bool {
    REMEDIES.iter().any(|(words, ..)| message.contains(words))
}

pub fn remedies_ui(ui: &mut Ui, message: &str, state: &State, actions: &mut Vec<Action>) {
    for (_, label, action) in REMEDIES.into_iter().filter(|(words, ..)| message.contains(words)) {
        action.button(ui, Button::link(label), state, actions);
    }
}
