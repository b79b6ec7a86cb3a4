//! The dialogs that ask before something is lost or guessed. Each returns whether it is done with.

use egui::Ui;
use rgp_capture_model::Selector;

use crate::window::action::Action;
use crate::window::state::{FileContent, Purpose, State};
use crate::window::theme::Tone;
use crate::window::widgets::{Button, Text, banner, dialog_buttons, note};

pub fn choose_dispatch_ui(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) -> bool {
    let is_listed = state.open.listings.shown.is_some();
    note(ui, Tone::Plain, "A capture takes one launch of one kernel, and none is chosen yet.");
    dialog_buttons(ui, |ui| {
        if Button::primary("Capture the costliest kernel").on_enter().clicked(ui) {
            state.open.draft.file.plan.dispatch = Selector::Auto;
            actions.push(Action::CaptureAll);
        }
        let picks = Button::new(if is_listed { "Pick from the list" } else { "List dispatches and pick" }).clicked(ui);
        actions.extend((picks && !is_listed).then_some(Action::ListDispatches));
        picks
    })
}

pub fn unsaved_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) -> bool {
    let title = state.open.draft.file.title();
    let text = format!("The plan “{title}” has edits that are not saved, and another is about to take its place.");
    note(ui, Tone::Plain, &text);
    dialog_buttons(ui, |ui| {
        Action::SavePlan.button(ui, Button::primary("Save").on_enter(), state, actions);
        Action::DiscardEdits.button(ui, Button::danger("Discard them"), state, actions);
        Button::new("Cancel").clicked(ui)
    })
}

pub fn quit_ui(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) -> bool {
    let text = match &state.job {
        Some(job) if job.purpose == Purpose::Capture => {
            let (done, total) = job.queue.tally();
            format!("{done} of {total} runs are done. They are kept, and the next start offers to rerun the rest.")
        }
        Some(_) => "A program is still running.".to_owned(),
        None => "The run has ended meanwhile.".to_owned(),
    };
    note(ui, Tone::Plain, &text);
    dialog_buttons(ui, |ui| {
        let stays = Button::primary("Keep running").on_enter().clicked(ui);
        Action::StopAndQuit.button(ui, Button::danger("Stop and quit"), state, actions);
        stays
    })
}

/// Enter reloads, which can be undone.
pub fn plan_changed_ui(
    ui: &mut Ui,
    state: &mut State,
    change: &FileContent,
    then: &mut Option<Action>,
    actions: &mut Vec<Action>,
) -> bool {
    if let Some(path) = &state.open.draft.file.path {
        Text::path(&path.display().to_string()).muted().show(ui);
    }
    match change {
        Ok(_) => {
            let text = "Another program has changed this file, and the window has unsaved edits too. A reload can be \
                        undone. If you keep the window's plan, saving it replaces the other program's changes.";
            note(ui, Tone::Plain, text);
        }
        Err(problem) => {
            banner(ui, Tone::Bad, problem, |_| ());
            note(ui, Tone::Plain, "The window still has the plan as it was. Saving that replaces the file.");
        }
    }
    dialog_buttons(ui, |ui| {
        let reloads = change.is_ok() && Button::primary("Reload the file").on_enter().clicked(ui);
        let keeps = Button::new("Keep the window's plan").clicked(ui);
        if reloads {
            state.open.draft.reload(change.clone());
        } else if keeps {
            state.open.draft.overrule(change.clone());
        }
        actions.extend(then.take_if(|_| reloads || keeps));
        Button::new("Cancel").clicked(ui) || reloads || keeps
    })
}
