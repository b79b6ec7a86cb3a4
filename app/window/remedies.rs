//! The window's buttons for the core's remedies.

use egui::Ui;
use rgp_capture_model::{Remedy, Tool};

use super::action::{Action, Dialog, Tab};
use super::state::State;
use super::widgets::Button;

/// `None` for a remedy that has its control beside what it is about.
fn offer(remedy: Remedy, state: &State) -> Option<(&'static str, Action)> {
    Some(match remedy {
        Remedy::LocateSuite => ("Locate the suite…", Action::LocateSuite),
        Remedy::InstallSuite => ("Install the suite…", Action::InstallSuite),
        Remedy::VerifyCombined => ("Run the trial", Action::VerifyCombined),
        Remedy::CheckMachine => ("Check this machine", Action::Show(Dialog::System)),
        Remedy::ListDispatches => ("List the dispatches", Action::ListDispatches),
        Remedy::BrowseCounters => ("Browse the counters", Action::ShowTab(Tab::Counters)),
        Remedy::OpenHistory => ("Open the history", Action::ShowTab(Tab::History)),
        Remedy::Replay => ("Replay a manifest…", Action::OpenManifest),
        Remedy::RunPlan | Remedy::NamePlan => ("Open a plan…", Action::OpenPlan),
        Remedy::ChooseOutputFolder => ("Settings…", Action::Show(Dialog::Settings)),
        Remedy::UseRocprof => ("Use rocprofv3", Action::UseTool(Tool::Rocprof)),
        Remedy::Handshake => ("Handshake snippet", Action::Show(Dialog::Handshake)),
        Remedy::RestoreClocks => ("Restore the clocks", Action::RestoreClocks),
        Remedy::Rerun => ("Rerun", Action::RerunOutstanding),
        Remedy::CaptureOutdated => ("Capture outdated", Action::CaptureOutdated),
        Remedy::AddRounds if state.has_an_edit() => ("Settle the ranking", Action::AddRounds),
        Remedy::SettleEdit if !state.has_an_edit() => ("See the edit's verdict", Action::Show(Dialog::Verdict)),
        Remedy::SettleEdit => (settle_edit_label(state), Action::Settle),
        Remedy::AddRounds => ("Settle it", Action::Settle),
        Remedy::CaptureTiming => ("Capture Timing", Action::AddRounds),
        Remedy::CaptureStep => ("Capture the whole step", Action::CaptureStep),
        Remedy::FixClocks => ("Fix the clocks in this plan", Action::FixClocks),
        Remedy::EditHosts => ("Edit machines…", Action::Show(Dialog::Machines)),
        Remedy::KeepCount | Remedy::CaptureCounters => {
            return None;
        }
    })
}

/// Beside a ranking, "it" would seem to be that.
pub fn settle_edit_label(state: &State) -> &'static str {
    if state.rows().all.len() > 1 { "Settle the edit" } else { "Settle it" }
}

/// The button that takes a session's `outstanding` captures.
pub fn rerun_button(outstanding: usize) -> Button {
    let label = if outstanding > 0 { format!("Rerun ({outstanding})") } else { "Rerun".to_owned() };
    Button::new(label).hint("Captures what failed, was stopped or has no trace, with the plan as it is now")
}

pub fn remedies_ui(ui: &mut Ui, remedies: &[Remedy], state: &State, actions: &mut Vec<Action>) {
    for (label, action) in remedies.iter().filter_map(|remedy| offer(*remedy, state)) {
        action.button(ui, Button::link(label), state, actions);
    }
}
