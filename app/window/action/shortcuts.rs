//! The keyboard shortcuts, with the words by which Help lists them.

use egui::{Key, KeyboardShortcut, Modifiers, Ui};

use super::{Action, Dialog, Tab};

const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

pub const SHORTCUTS: [(Action, Modifiers, Key, &str); 28] = [
    (Action::CaptureAll, Modifiers::NONE, Key::F5, "Capture all"),
    (Action::Stop, Modifiers::SHIFT, Key::F5, "Stop"),
    (Action::RerunOutstanding, Modifiers::NONE, Key::F6, "Rerun what has no good trace"),
    (Action::CaptureOutdated, Modifiers::NONE, Key::F3, "Rebuild and capture what is outdated"),
    (Action::CaptureOutdated, Modifiers::SHIFT, Key::F6, "Rebuild and capture what is outdated"),
    (Action::ListDispatches, Modifiers::NONE, Key::F7, "List the dispatches"),
    (Action::CaptureNow, Modifiers::NONE, Key::F8, "Trigger a Manual capture"),
    (Action::Settle, Modifiers::NONE, Key::F9, "Settle the edit, or else the ranking"),
    (Action::Show(Dialog::Gate), Modifiers::SHIFT, Key::F9, "Time against a commit"),
    (Action::Show(Dialog::Commands), Modifiers::NONE, Key::F4, "Show the commands"),
    (Action::NewPlan, CTRL, Key::N, "New plan"),
    (Action::OpenPlan, CTRL, Key::O, "Open a plan"),
    (Action::SavePlan, CTRL, Key::S, "Save the plan"),
    (Action::SavePlanAs, CTRL_SHIFT, Key::S, "Save the plan as"),
    (Action::Undo, CTRL, Key::Z, "Undo an edit of the plan"),
    (Action::Redo, CTRL_SHIFT, Key::Z, "Redo it"),
    (Action::Redo, CTRL, Key::Y, "Redo it"),
    (Action::AddVariant, CTRL, Key::T, "Add a variant"),
    (Action::EditSweep, CTRL, Key::G, "Sweep over values"),
    (Action::ShowDetails, CTRL, Key::I, "Details of the selected capture"),
    (Action::ExportSession, CTRL, Key::E, "Export the session"),
    (Action::ShowTab(Tab::Capture), CTRL, Key::Num1, "Capture tab"),
    (Action::ShowTab(Tab::Results), CTRL, Key::Num2, "Results tab"),
    (Action::ShowTab(Tab::History), CTRL, Key::Num3, "History tab"),
    (Action::ShowTab(Tab::Counters), CTRL, Key::Num4, "Counters tab"),
    (Action::Show(Dialog::Settings), CTRL, Key::Comma, "Settings"),
    (Action::Show(Dialog::Manual), Modifiers::NONE, Key::F1, "Manual"),
    (Action::Quit, CTRL, Key::Q, "Quit"),
];

/// As menus write it.
pub fn written(ui: &Ui, modifiers: Modifiers, key: Key) -> String {
    ui.format_shortcut(&KeyboardShortcut::new(modifiers, key)).replace(Key::Comma.name(), ",")
}

/// Takes the keys of the `wanted` actions out of this frame's input.
pub fn take_pressed(ui: &Ui, wanted: impl Fn(&Action) -> bool) -> Vec<Action> {
    // Shift goes first, since egui lets a shortcut without it match too.
    let (shifted, plain): (Vec<_>, Vec<_>) = SHORTCUTS.into_iter().partition(|(_, modifiers, ..)| modifiers.shift);
    let pressed = shifted.into_iter().chain(plain).filter(|(action, modifiers, key, _)| {
        wanted(action) && ui.input_mut(|input| input.consume_shortcut(&KeyboardShortcut::new(*modifiers, *key)))
    });
    pressed.map(|(action, ..)| action).collect()
}
