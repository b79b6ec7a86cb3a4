//! The buttons above the variant table.

use egui::Ui;
use rgp_capture_core::model::words::counted;

use crate::window::action::Action;
use crate::window::dialogs::Dialog;
use crate::window::exchange::export_button_ui;
use crate::window::state::{Footing, Purpose, State};
use crate::window::theme::size;
use crate::window::widgets::{Button, Text, split_row};

pub fn toolbar_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    let left = |ui: &mut Ui| {
        Action::CaptureAll.button(
            ui,
            Button::primary("Capture all").hint("Captures every row, in a new session"),
            state,
            actions,
        );
        let owed = match (&state.job, &state.session) {
            (Some(job), _) => job.failed,
            (None, Some(_)) => state.rows.owed,
            (None, None) => 0,
        };
        let rerun = Button::new(if owed > 0 { format!("Rerun failed ({owed})") } else { "Rerun failed".to_owned() });
        Action::RerunFailed.button(
            ui,
            rerun.hint("Captures the rows without a good trace, with the plan as it is now"),
            state,
            actions,
        );
        let stop = match &state.job {
            Some(job) if job.is_stopping => {
                Button::danger("■ Kill").name("Kill").hint("Ends the tool and the target at once")
            }
            _ => Button::new("■ Stop").name("Stop"),
        };
        Action::Stop.button(ui, stop, state, actions);
        ui.add_space(size::TIGHT);
        Text::new(&summary(state)).muted().show(ui);
    };
    let mut exports = Vec::new();
    let right = |ui: &mut Ui| {
        let plan = &state.draft.file.plan;
        let editing = |button: Button| {
            button.disabled_if(state.draft.footing == Footing::Foreign, "An imported plan cannot be edited")
        };
        export_button_ui(ui, state.session.as_ref(), state, &mut exports);
        let sweep = editing(Button::new("Sweep…").hint("One variant for each combination of some values")).clicked(ui);
        let add = editing(Button::new("+ Variant").name("Add a variant")).clicked(ui);
        sweep.then(|| Dialog::sweep(plan)).or(add.then(|| Dialog::new_variant(plan, None)))
    };
    let dialog = split_row(ui, size::CONTROL, left, right).1;
    actions.append(&mut exports);
    actions.extend(dialog.map(Action::Show));
}

fn summary(state: &State) -> String {
    let rows = &state.rows;
    match &state.job {
        Some(job) if job.purpose == Purpose::Capture && job.tally.1 > 0 => {
            let (done, total) = job.tally;
            let failed = (job.failed > 0).then(|| format!("{} failed", job.failed));
            let running = (done < total).then(|| "1 running".to_owned());
            let waiting = (done + 1 < total).then(|| format!("{} waiting", total - done - 1));
            let parts = [format!("{} captured", rows.captured)].into_iter().chain(failed).chain(running).chain(waiting);
            parts.collect::<Vec<_>>().join(" · ")
        }
        _ if state.session.is_some() => rows.tally.clone(),
        _ => format!("{} planned", counted(rows.all.len(), "capture")),
    }
}
