//! Asks for a path: in the system's picker or, where there is none, in a dialog of our own.

use std::path::{Path, PathBuf};

use egui::Ui;
use rgp_capture_core::process::resolve;
use rgp_capture_model::unquote;

use super::Window;
use crate::window::file_picker::{Answer, NO_PICKER, Pick, Question};
use crate::window::task::{Derived, caught};
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Button, Field, dialog, dialog_buttons, note};

type Then = Box<dyn FnOnce(&mut Window, PathBuf) + Send>;

pub(super) struct TypedPath {
    question: Question,
    text: String,
    /// Where the text leads, and whether something is there.
    place: Derived<(PathBuf, bool)>,
    then: Then,
}

impl Window {
    /// Does nothing while another picker is open. `then` is not called when it is cancelled.
    pub(super) fn pick(&mut self, question: Question, then: impl FnOnce(&mut Self, PathBuf) + Send + 'static) {
        if std::mem::replace(&mut self.dialogs.is_picking, true) {
            return;
        }
        self.later(move || {
            let answer = caught(|| question.ask()).unwrap_or(Answer::NoPicker);
            move |window: &mut Self| {
                window.dialogs.is_picking = false;
                match answer {
                    Answer::Path(path) => then(window, path),
                    Answer::Cancelled => {}
                    Answer::NoPicker => {
                        let suggested = question.start.as_ref().filter(|_| question.pick == Pick::NewFile);
                        let text = suggested.map(|path| path.display().to_string()).unwrap_or_default();
                        window.dialogs.typed_path =
                            Some(TypedPath { question, text, place: Derived::default(), then: Box::new(then) });
                    }
                }
            }
        });
    }

    pub(super) fn typed_path_ui(&mut self, ui: &Ui, mut typed: TypedPath) {
        let (mut is_chosen, mut is_cancelled) = (false, false);
        let title = typed.question.title.clone();
        is_cancelled |= dialog(ui, &title, size::DIALOG, |ui| (is_chosen, is_cancelled) = typed.ui(ui));
        if !is_chosen && !is_cancelled {
            return self.dialogs.typed_path = Some(typed);
        }
        if is_chosen {
            (typed.then)(self, typed.place.value.0);
        }
        ui.request_repaint();
    }
}

impl TypedPath {
    /// Returns whether the path was chosen, and whether it was cancelled.
    fn ui(&mut self, ui: &mut Ui) -> (bool, bool) {
        note(ui, Tone::Muted, NO_PICKER);
        if Field::mono("Path", &mut self.text).showing_end().show(ui).changed() {
            self.place.mark_stale();
        }
        self.place.update(ui, || {
            let text = self.text.clone();
            move || {
                let path = resolve(Path::new("."), &text);
                let exists = path.exists();
                (path, exists)
            }
        });
        let button = match (self.question.pick, self.place.value.1) {
            (Pick::NewFile, true) if self.place.is_settled() => Button::danger("Replace the file"),
            (Pick::NewFile, _) => Button::primary("Save").on_enter(),
            (Pick::File | Pick::Folder, exists) => {
                Button::primary("Choose").on_enter().disabled_if(!exists, "Nothing is at that path")
            }
        };
        let button = button
            .disabled_if(unquote(&self.text).is_empty(), "Type a path")
            .waiting_if(!self.place.is_settled(), "Looking for it");
        dialog_buttons(ui, |ui| (button.clicked(ui), Button::new("Cancel").clicked(ui)))
    }
}
