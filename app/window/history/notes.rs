//! Saves notes as they are typed, one write at a time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use egui::{Context, Ui};
use rgp_capture_core::process::inherited_environment;
use rgp_capture_core::store::history::{Entry, HistoryError, State, set_note};

use crate::window::task::Task;
use crate::window::widgets::Field;

#[derive(Default)]
pub struct Notes {
    /// The field's text, for the session whose note was last on show; and that note as it was stored.
    typed: (PathBuf, String),
    stored: String,
    unsaved: BTreeMap<PathBuf, String>,
    writing: Task<Result<PathBuf, HistoryError>>,
}

impl Notes {
    pub fn is_writing(&self) -> bool {
        self.writing.is_running() || !self.unsaved.is_empty()
    }

    /// Gives the session whose note has just been written.
    pub fn update(&mut self, ctx: &Context) -> Option<Result<PathBuf, HistoryError>> {
        let written = self.writing.take();
        if !self.writing.is_running()
            && let Some((session, note)) = self.unsaved.pop_first()
        {
            self.writing.start(ctx, move || set_note(&session, &note, inherited_environment()).map(|_| session));
        }
        written
    }

    pub fn ui(&mut self, ui: &mut Ui, entry: &Entry) {
        if self.typed.0 != entry.session {
            self.load(&entry.session, &entry.note);
        }
        // Our own write holds the session for an instant, which must not take the field away.
        let is_held = entry.state == State::Running && self.typed.1 == self.stored;
        let hint = if is_held {
            "A note can be added once the run has ended"
        } else {
            "Add a note: what changed, and what you found"
        };
        let field = ui.add_enabled_ui(!is_held, |ui| Field::new("Note", &mut self.typed.1).hint(hint).show(ui)).inner;
        if field.changed() {
            self.unsaved.insert(entry.session.clone(), self.typed.1.clone());
            ui.request_repaint();
        } else if !field.has_focus() && !self.is_writing() && self.stored != entry.note {
            self.load(&entry.session, &entry.note);
        }
    }

    fn load(&mut self, session: &Path, note: &str) {
        self.typed = (session.to_owned(), note.to_owned());
        note.clone_into(&mut self.stored);
    }
}
