//! The window's dialogs. One is open at a time, and it holds whatever is being typed into it.

mod attempt;
mod reference;
mod settings;
mod sweep;
mod system;
mod variant;

use egui::Ui;
use rgp_capture_core::model::plan::{Plan, Selector};

pub use self::attempt::{record_ui, traced_in_a_line};
use self::settings::SettingsForm;
use self::sweep::SweepForm;
use self::variant::VariantForm;
use super::action::Action;
use super::state::{Row, Shown, State};
use super::theme::{Tone, size};
use super::widgets::{Button, dialog, dialog_buttons, note};

#[derive(Debug, Clone, PartialEq)]
pub enum Dialog {
    /// The form is filled in when it is first shown.
    Settings(Option<Box<SettingsForm>>),
    Variant(Box<VariantForm>),
    Sweep(SweepForm),
    /// Places in the session's captures and in that capture's attempts.
    Attempt {
        capture: usize,
        attempt: usize,
    },
    /// With the selected place in the planned commands.
    Commands(usize),
    Handshake {
        python: bool,
    },
    System,
    Messages,
    About,
    ChooseDispatch,
    Unsaved,
}

impl Dialog {
    /// A copy of the variant at that place in the plan, or an empty one.
    pub fn new_variant(plan: &Plan, like: Option<usize>) -> Self {
        Self::Variant(Box::new(VariantForm::new(plan, like)))
    }

    pub fn edit_variant(plan: &Plan, place: Option<usize>) -> Self {
        Self::Variant(Box::new(VariantForm::edit(plan, place)))
    }

    pub fn sweep(plan: &Plan) -> Self {
        Self::Sweep(SweepForm::of(plan))
    }

    pub fn attempt(state: &State, row: &Row, wanted: Option<usize>) -> Option<Self> {
        Some(Self::Attempt { capture: row.capture?, attempt: state.attempt_of(row, wanted)?.0 })
    }

    pub fn shown_attempt(state: &State) -> Option<Self> {
        let wanted = match state.shown {
            Shown::Capture { attempt, .. } => attempt,
            Shown::Latest | Shown::Preparation(_) => None,
        };
        Self::attempt(state, state.rows.all.get(state.selected_row()?)?, wanted)
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &Ui, state: &mut State, actions: &mut Vec<Action>) -> bool {
        let (title, width) = match self {
            Self::Settings(_) => ("Settings", size::WIDE_DIALOG),
            Self::Variant(form) => (form.title(), size::DIALOG),
            Self::Sweep(_) => ("Sweep", size::DIALOG),
            Self::Attempt { .. } => ("Attempt", size::WIDE_DIALOG),
            Self::Commands(_) => ("The commands that will run", size::WIDE_DIALOG),
            Self::Handshake { .. } => ("Handshake", size::WIDE_DIALOG),
            Self::System => ("This machine", size::DIALOG),
            Self::Messages => ("Messages", size::WIDE_DIALOG),
            Self::About => ("About rgp-capture", size::DIALOG),
            Self::ChooseDispatch => ("Which dispatch?", size::DIALOG),
            Self::Unsaved => ("Save your edits first?", size::DIALOG),
        };
        let mut is_done = false;
        let is_dismissed = dialog(ui, title, width, |ui| {
            is_done = match self {
                Self::Settings(form) => {
                    form.get_or_insert_with(|| Box::new(SettingsForm::of(&state.settings))).ui(ui, state, actions)
                }
                Self::Variant(form) => form.ui(ui, &mut state.draft),
                Self::Sweep(form) => form.ui(ui, &mut state.draft.file.plan),
                Self::Attempt { capture, attempt } => attempt::attempt_ui(ui, state, *capture, *attempt, actions),
                Self::Commands(selected) => reference::commands_ui(ui, state, selected),
                Self::Handshake { python } => reference::handshake_ui(ui, python),
                Self::System => system::system_ui(ui, state, actions),
                Self::Messages => reference::messages_ui(ui, state, actions),
                Self::About => reference::about_ui(ui),
                Self::ChooseDispatch => choose_dispatch_ui(ui, state, actions),
                Self::Unsaved => unsaved_ui(ui, state, actions),
            };
        });
        !is_done && !is_dismissed
    }
}

/// The buttons of a dialog with nothing to decide.
fn close_ui(ui: &mut Ui) -> bool {
    dialog_buttons(ui, |ui| Button::new("Close").clicked(ui))
}

fn choose_dispatch_ui(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) -> bool {
    let is_listed = state.listings.shown.is_some();
    note(
        ui,
        Tone::Plain,
        "A capture takes one launch of one kernel, and none is chosen yet. The first dispatch of a run is often the \
         runtime's own memory fill.",
    );
    dialog_buttons(ui, |ui| {
        let pick =
            Button::primary(if is_listed { "Pick from the list" } else { "List dispatches and pick" }).clicked(ui);
        let first = Button::new("Capture dispatch 1").clicked(ui);
        if first {
            state.draft.file.plan.dispatch =
                Selector::Index { start: 1, count: state.draft.file.plan.dispatch.count() };
        }
        actions.extend((pick && !is_listed).then_some(Action::ListDispatches).or(first.then_some(Action::CaptureAll)));
        pick || first
    })
}

fn unsaved_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) -> bool {
    note(
        ui,
        Tone::Plain,
        &format!(
            "The plan “{}” has edits that are not saved, and another is about to take its place.",
            state.draft.file.plan.title()
        ),
    );
    dialog_buttons(ui, |ui| {
        Action::SavePlan.button(ui, Button::primary("Save").on_enter(), state, actions);
        Action::DiscardEdits.button(ui, Button::danger("Discard them"), state, actions);
        Button::new("Cancel").clicked(ui) || !actions.is_empty()
    })
}
