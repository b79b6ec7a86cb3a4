//! The dialogs that ask for files to import, and list those that a hand-off wrote.

use std::path::{Path, PathBuf};

use egui::Ui;
use rgp_capture_model::unquote;
use rgp_capture_model::words::counted;

use crate::window::action::{Action, ExchangeAction};
use crate::window::state::State;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Button, Column, Field, Table, Text, card, dialog_buttons, note};

const FILES_HEIGHT: f32 = 280.0;

/// Each of these returns whether it was cancelled.
pub fn import_ui(ui: &mut Ui, path: &mut String, state: &State, actions: &mut Vec<Action>) -> bool {
    note(
        ui,
        Tone::Muted,
        "An exported zip, traces, or the output of rocprofv3 or another profiler. It is copied into a new session, \
         and nothing in it is run. Dropping it on the window does the same.",
    );
    // No system has one picker for both files and folders.
    ui.horizontal(|ui| {
        ExchangeAction::PickImport { folder: false }.button(ui, Button::new("Choose a file…"), state, actions);
        ExchangeAction::PickImport { folder: true }.button(ui, Button::new("Choose a folder…"), state, actions);
    });
    Field::mono("What to import", path).hint("Or paste its path").show(ui);
    let request = ExchangeAction::Import(vec![unquote(path).into()]);
    let is_named = !unquote(path).is_empty();

    dialog_buttons(ui, |ui| {
        request.button(
            ui,
            Button::primary("Import").name("Import it").on_enter().disabled_if(!is_named, "Choose a file or folder"),
            state,
            actions,
        );
        Button::new("Cancel").clicked(ui)
    })
}

pub fn files_ui(ui: &mut Ui, folder: &Path, files: &[PathBuf], state: &State, actions: &mut Vec<Action>) -> bool {
    let shown = folder.display().to_string();
    Text::path(&shown).muted().show(ui);
    let (title, name) = (counted(files.len(), "file"), |at: usize| {
        files[at].strip_prefix(folder).unwrap_or(&files[at]).display().to_string()
    });
    let columns = [Column::flexible(&title, 100.0, 1.0)];
    let table = Table::new("Files", &columns, files.len()).row_height(size::COMPACT_ROW).most_height(FILES_HEIGHT);
    card(ui).show(ui, |ui| {
        table.show(ui, name, |ui, at, _| {
            Text::mono(&name(at)).show(ui);
        })
    });
    dialog_buttons(ui, |ui| {
        Action::Reveal(folder.to_owned()).button(ui, Button::primary("Open the folder").on_enter(), state, actions);
        if Button::new("Copy its path").clicked(ui) {
            ui.copy_text(shown);
        }
        Button::new("Close").clicked(ui)
    })
}
