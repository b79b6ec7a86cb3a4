//! The variant table: one row for each variant in each mode.

use egui::Ui;
use rgp_capture_core::handoff::Trace;

use rgp_capture_core::model::artifact::ArtifactKind;
use rgp_capture_core::model::capture::{Capture, Status};
use rgp_capture_core::model::kernel_name::short_name;
use rgp_capture_core::model::plan::Mode;
use rgp_capture_core::model::words::{bytes, extent};

use super::status::RowStatus;
use crate::window::action::{Action, Tab};
use crate::window::dialogs::Dialog;
use crate::window::exchange::{Request, handoff_menu_ui};
use crate::window::state::{Footing, Row, Shown, State};
use crate::window::theme::Tone;
use crate::window::widgets::{Button, Column, Table, Text, card, menu, menu_item};

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    Variant,
    DiffersBy,
    Mode,
    Status,
    Kernel,
    Grid,
    Dispatch,
    Vgprs,
    Sgprs,
    Lds,
    Scratch,
    Spills,
    Trace,
    Link,
    Menu,
}

/// The columns that give way in a narrow table, the least needed first. What is left out is in
/// the card below, for the selected row.
const OPTIONAL: [Fact; 10] = [
    Fact::Trace,
    Fact::Grid,
    Fact::Scratch,
    Fact::Sgprs,
    Fact::Lds,
    Fact::DiffersBy,
    Fact::Dispatch,
    Fact::Spills,
    Fact::Kernel,
    Fact::Vgprs,
];

fn columns(state: &State, width: f32) -> (Vec<Fact>, Vec<Column<'static>>) {
    let has_long_mode = state.draft.file.plan.modes.contains(&Mode::InstructionWithCounters);
    let name_width = (state.rows.longest_name as f32 * 7.5).min(width * 0.16).max(60.0);
    let mut columns = vec![
        (Fact::Variant, Column::flexible("Variant", name_width, 0.3)),
        (Fact::DiffersBy, Column::flexible("Differs by", 84.0, 2.0)),
        (Fact::Mode, Column::fixed("Mode", if has_long_mode { 144.0 } else { 74.0 })),
        (Fact::Status, Column::flexible("Status", 88.0, 0.5)),
        (Fact::Kernel, Column::flexible("Kernel", 122.0, 2.0)),
        (Fact::Grid, Column::flexible("Grid", 66.0, 0.5).right()),
        (Fact::Vgprs, Column::fixed("VGPRs", 42.0).right()),
        (Fact::Sgprs, Column::fixed("SGPRs", 42.0).right()),
        (Fact::Lds, Column::fixed("LDS", 52.0).right()),
        (Fact::Scratch, Column::fixed("Scratch", 48.0).right()),
        (Fact::Spills, Column::fixed("Spills", 36.0).right()),
        (Fact::Dispatch, Column::fixed("Dispatch", 54.0).right()),
        (Fact::Trace, Column::fixed("Trace", 56.0).right()),
        (Fact::Link, Column::fixed("", 88.0).right()),
        (Fact::Menu, Column::fixed("", 18.0).right()),
    ];
    for optional in OPTIONAL {
        if Column::least_row_width(columns.iter().map(|(_, column)| column)) > width {
            columns.retain(|(fact, _)| *fact != optional);
        }
    }
    columns.into_iter().unzip()
}

pub fn table_ui(ui: &mut Ui, state: &mut State, most_height: f32, actions: &mut Vec<Action>) {
    let (facts, columns) = columns(state, ui.available_width());
    let rows = &state.rows.all;
    // Any status but "Captured" is the row's news, and takes the room of the kernel's figures.
    let before = |ends: &[Fact]| facts.iter().take_while(|fact| !ends.contains(fact)).count();
    let wide_status = before(&[Fact::Status])..before(&[Fact::Dispatch, Fact::Trace, Fact::Link]);
    let span = |at: usize| {
        let is_plain = RowStatus::of(state, &rows[at]).tone == Tone::Good && !rows[at].is_retired;
        (!is_plain).then(|| wide_status.clone())
    };
    let response = card(ui)
        .show(ui, |ui| {
            let table = Table::new("Variants", &columns, rows.len())
                .most_height(most_height)
                .selected(state.selected_row())
                .spanning(&span);
            let name = |at: usize| {
                format!("{}, {}: {}", rows[at].variant, rows[at].mode.title(), RowStatus::of(state, &rows[at]).text)
            };
            table.show(ui, name, |ui, at, column| cell_ui(ui, state, at, facts[column], actions))
        })
        .inner;
    for (at, row) in &response.rows {
        row.context_menu(|ui| menu_ui(ui, state, &rows[*at], actions));
    }
    if let Some((row, Ok(edit))) = response.opened.map(|at| (&rows[at], edit_dialog(state, &rows[at]))) {
        let is_swept = row.source.is_none() && !state.draft.file.plan.sweep.is_empty();
        actions.push(if is_swept { Action::EditSweep } else { Action::Show(edit) });
    }
    if let Some(row) = response.picked.map(|at| &rows[at]) {
        let is_running = RowStatus::of(state, row).tone == Tone::Active;
        state.shown = if is_running {
            Shown::Latest
        } else {
            Shown::Capture { variant: row.variant.clone(), mode: row.mode, attempt: None }
        };
        ui.request_repaint();
    }
}

fn cell_ui(ui: &mut Ui, state: &State, at: usize, fact: Fact, actions: &mut Vec<Action>) {
    let row = &state.rows.all[at];
    let starts_variant = state.rows.starts_variant(at);
    let attempt = state.capture_of(row).and_then(|capture| capture.result().explaining());
    match fact {
        Fact::Variant | Fact::DiffersBy if !starts_variant => {}
        Fact::Variant => {
            drop(Text::new(&row.variant).tone(if row.is_retired { Tone::Muted } else { Tone::Plain }).show(ui))
        }
        Fact::DiffersBy => match &row.twin {
            Some(twin) => drop(Text::new(&format!("⚠ Same as {twin}")).tone(Tone::Warning).show(ui)),
            None => drop(Text::mono(&row.differs_by).muted().show(ui)),
        },
        Fact::Mode => drop(Text::new(row.mode.title()).show(ui)),
        Fact::Status => RowStatus::of(state, row).ui(ui),
        Fact::Dispatch => {
            let expected = || state.findings.value.aim(&row.variant)?.index.map(|index| (index, Tone::Muted));
            let taken =
                attempt.and_then(|attempt| attempt.conditions.window.number()).map(|index| (index, Tone::Plain));
            if let Some((index, tone)) = taken.or_else(expected) {
                Text::new(&index.to_string()).tone(tone).show(ui);
            }
        }
        Fact::Link => link_ui(ui, state, row, actions),
        Fact::Menu => {
            let button = Button::quiet("···")
                .name(format!("More for {}, {}", row.variant, row.mode.title()))
                .width(ui.available_width());
            menu(&button.show(ui), |ui| menu_ui(ui, state, row, actions));
        }
        _ => {
            if let Some(text) = state.capture_of(row).and_then(|capture| figure(capture, fact)) {
                let is_costly = matches!(fact, Fact::Spills | Fact::Scratch) && !text.starts_with('0');
                let text = if fact == Fact::Kernel { Text::mono(&text) } else { Text::new(&text) };
                text.tone(if is_costly { Tone::Warning } else { Tone::Plain }).show(ui);
            }
        }
    }
}

fn figure(capture: &Capture, fact: Fact) -> Option<String> {
    let attempt = capture.result().explaining()?;
    let kernel = attempt.traced.kernel.as_ref();
    Some(match fact {
        Fact::Kernel => short_name(&kernel?.name, 200),
        Fact::Grid => extent(attempt.traced.grid?),
        Fact::Vgprs => kernel?.vgprs?.to_string(),
        Fact::Sgprs => kernel?.sgprs?.to_string(),
        Fact::Lds => bytes(kernel?.lds_bytes?.into()),
        Fact::Scratch => bytes(kernel?.scratch_bytes?.into()),
        Fact::Spills => kernel?.spills()?.to_string(),
        _ => bytes(capture.result().size()?),
    })
}

/// The one thing most worth doing with the row.
fn link_ui(ui: &mut Ui, state: &State, row: &Row, actions: &mut Vec<Action>) {
    let status = RowStatus::of(state, row);
    let Some((capture, attempt)) =
        state.capture_of(row).and_then(|capture| Some((capture, capture.result().explaining()?)))
    else {
        return;
    };

    let (label, action) = match (capture.result().status, trace_of(state, row)) {
        _ if status.is_in_hand => return,
        (Status::Failed, _) => ("What to do", Dialog::attempt(state, row, None).map(Action::Show)),
        (Status::Captured, Some(trace))
            if status.tone == Tone::Good && trace.kind == ArtifactKind::Rgp && !trace.simulated =>
        {
            ("Open in RGP", Some(Request::OpenInRgp(trace).into()))
        }
        (Status::Captured, _) if status.tone == Tone::Good && !capture.figures.is_empty() => {
            ("Summary", Some(Action::ShowTab(Tab::Results)))
        }
        _ if status.tone == Tone::Good || row.is_retired || attempt.traced.runtime_kernels_only => {
            ("Details", Dialog::attempt(state, row, None).map(Action::Show))
        }
        _ => ("Capture again", Some(capture_again(row))),
    };
    if let Some(action) = action {
        action.button(
            ui,
            Button::link(label).name(format!("{label}: {}, {}", row.variant, row.mode.title())),
            state,
            actions,
        );
    }
}

fn trace_of(state: &State, row: &Row) -> Option<Trace> {
    Trace::of_capture(state.session.as_ref()?, state.capture_of(row)?).ok()
}

fn capture_again(row: &Row) -> Action {
    Action::CaptureAgain { variant: row.variant.clone(), mode: row.mode, keep_count: false }
}

fn edit_dialog(state: &State, row: &Row) -> Result<Dialog, &'static str> {
    match state.draft.footing {
        Footing::Foreign => Err("An imported plan cannot be edited"),
        _ if row.is_retired => Err("The plan no longer has this row"),
        _ => Ok(Dialog::edit_variant(&state.draft.file.plan, row.source)),
    }
}

fn menu_ui(ui: &mut Ui, state: &State, row: &Row, actions: &mut Vec<Action>) {
    if !row.is_retired {
        capture_again(row).menu_item(ui, "Capture again", state, actions);
    }
    if let Some(details) = Dialog::attempt(state, row, None) {
        Action::Show(details).menu_item(ui, "Details…", state, actions);
    }
    if let (Some(session), Some(_)) = (&state.session, row.capture) {
        Request::AskExport(session.clone(), None, row.capture).menu_item(ui, "Export this capture…", state, actions);
    }
    if let Some(trace) = trace_of(state, row) {
        ui.separator();
        handoff_menu_ui(ui, &trace, state, actions);
    }
    ui.separator();
    let edit = edit_dialog(state, row);
    let why_not = edit.as_ref().err().copied();
    if menu_item(ui, "Edit variant…", None, why_not) {
        actions.extend(edit.ok().map(Action::Show));
    }
    if menu_item(ui, "Duplicate variant…", None, why_not) {
        actions.push(Action::Show(Dialog::new_variant(&state.draft.file.plan, row.source)));
    }
    if menu_item(
        ui,
        "Remove variant",
        None,
        why_not.or(row.source.is_none().then_some("The plan lists no variant for this row")),
    ) {
        actions.extend(row.source.map(Action::RemoveVariant));
    }
}
