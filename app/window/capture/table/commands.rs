//! What can be done with the selected rows: a row's link, and its menu.

use egui::Ui;
use rgp_capture_core::handoff::Trace;
use rgp_capture_core::runner::Scope;
use rgp_capture_model::words::counted;
use rgp_capture_model::{Mode, Status};

use crate::window::action::{Action, Dialog, Request};
use crate::window::capture::status::Progress;
use crate::window::exchange::handoff_menu_ui;
use crate::window::state::{Row, Slot, State};
use crate::window::widgets::Button;

pub const MODES: [Mode; 3] = [Mode::Timing, Mode::Instruction, Mode::Counters];

/// `None` is every mode that they have.
pub fn capture(rows: &[&Row], mode: Option<Mode>) -> Action {
    let current = rows.iter().filter(|row| !row.is_retired);
    Action::Rerun(Scope::Again(current.map(|row| (row.variant.clone(), mode)).collect()))
}

fn details(state: &State, slot: &Slot) -> Option<Action> {
    Some(Action::Show(Dialog::Attempt { capture: slot.capture?, attempt: state.attempt_of(slot, None)?.0 }))
}

fn trace_of(state: &State, slot: &Slot) -> Option<Trace> {
    Trace::of_capture(state.session.as_ref()?, state.capture_of(slot)?).ok()
}

/// Opens what made the row.
pub fn edit(row: &Row) -> Action {
    if row.swept.is_empty() { Action::Show(Dialog::EditVariant(row.source)) } else { Action::EditSweep }
}

/// The one thing most worth doing with the row.
pub fn link_ui(ui: &mut Ui, state: &State, row: &Row, actions: &mut Vec<Action>) {
    let Some((slot, _)) = Progress::of_row(state, row).filter(|(_, progress)| !progress.is_in_hand) else { return };
    let Some(capture) = state.capture_of(slot).filter(|capture| !capture.attempts.is_empty()) else { return };
    let result = capture.result();
    let (label, action) = match (result.status, trace_of(state, slot)) {
        (Status::Failed, _) => ("What to do", details(state, slot)),
        _ if slot.is_retired => ("Details", details(state, slot)),
        (_, Some(trace)) if result.is_plain() && trace.unfit_for_rgp().is_none() => {
            ("Open in RGP", Some(Request::OpenInRgp(trace).into()))
        }
        _ if result.is_plain() || result.has_figures_only() => return,
        (Status::Captured, _) if !capture.is_outdated() => ("Details", details(state, slot)),
        (Status::Captured, _) => ("Capture again", Some(self::capture(&[row], None))),
        (Status::Cancelled | Status::Pending, _) => {
            ("Rerun", Some(Action::Rerun(Scope::Variants(vec![row.variant.clone()]))))
        }
    };
    if let Some(action) = action {
        let name = format!("{label}: {}, {}", row.variant, slot.mode.title());
        action.button(ui, Button::link(label).name(name), state, actions);
    }
}

/// For several rows, only what applies to them all.
pub fn menu_ui(ui: &mut Ui, state: &State, rows: &[&Row], actions: &mut Vec<Action>) {
    if rows.iter().any(|row| !row.is_retired) {
        let label =
            if rows.len() > 1 { format!("Capture these {} again", rows.len()) } else { "Capture again".to_owned() };
        capture(rows, None).menu_item(ui, &label, state, actions);
        for mode in MODES {
            capture(rows, Some(mode)).menu_item(ui, &format!("Capture in {} mode", mode.title()), state, actions);
        }
    }
    let [row] = rows else { return };
    let on_show = state.selected_slot().filter(|slot| slot.variant == row.variant);
    if let Some(slot) = on_show.or_else(|| Some(Progress::of_row(state, row)?.0)) {
        slot_menu_ui(ui, state, slot, actions);
    }
    if let Some(name) = &row.recorded {
        Action::ShowEarlier(name.clone()).menu_item(ui, "Earlier results…", state, actions);
    }
    if !row.is_retired {
        ui.separator();
        plan_menu_ui(ui, state, row, actions);
    }
}

fn slot_menu_ui(ui: &mut Ui, state: &State, slot: &Slot, actions: &mut Vec<Action>) {
    let (Some(details), Some(session)) = (details(state, slot), &state.session) else { return };
    ui.separator();
    details.menu_item(ui, &format!("Details of its {} capture…", slot.mode.title()), state, actions);
    Request::AskExport(session.clone(), None, slot.capture).menu_item(ui, "Export this capture…", state, actions);
    if let Some(trace) = trace_of(state, slot) {
        handoff_menu_ui(ui, &trace, state, actions);
    }
}

fn plan_menu_ui(ui: &mut Ui, state: &State, row: &Row, actions: &mut Vec<Action>) {
    let plan = &state.draft.file.plan;
    let is_swept = !row.swept.is_empty();
    Action::SetBaseline(row.variant.clone()).menu_item(ui, "Use as the baseline", state, actions);
    edit(row).menu_item(ui, if is_swept { "Edit the sweep…" } else { "Edit variant…" }, state, actions);
    if !is_swept {
        Action::Show(Dialog::NewVariant { like: row.source }).menu_item(ui, "Duplicate variant…", state, actions);
    }
    let Some((at, source)) = row.source.and_then(|at| Some((at, plan.variants.get(at)?))) else { return };
    let mut subject = "variant".to_owned();
    if is_swept {
        subject =
            format!("the {} of “{:.30}”", counted(plan.variant_count() / plan.variants.len(), "row"), source.name);
        Action::Show(Dialog::EditVariant(Some(at))).menu_item(ui, &format!("Edit {subject}…"), state, actions);
    }
    Action::RemoveVariant(at).menu_item(ui, &format!("Remove {subject}"), state, actions);
}
