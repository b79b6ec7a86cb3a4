//! What lies over the tabs.

use std::mem::discriminant;
use std::path::PathBuf;

use egui::Ui;

use super::Window;
use super::picking::TypedPath;
use crate::window::dialogs::{OpenDialog, question_ui};
use crate::window::widgets::FocusReturn;

#[derive(Default)]
pub(super) struct Dialogs {
    /// The last is on show.
    pub open: Vec<OpenDialog>,
    /// The system's file picker is open.
    pub is_picking: bool,
    pub typed_path: Option<TypedPath>,
    /// Dropped files that wait for a dialog to close.
    pub dropped: Vec<PathBuf>,
    pub focus: FocusReturn,
}

impl Dialogs {
    /// Puts it on top, in place of any other of its kind.
    pub fn show(&mut self, dialog: OpenDialog) {
        self.open.retain(|open| discriminant(open) != discriminant(&dialog));
        self.open.push(dialog);
    }

    /// Shows a dialog once the one on show has closed, so that background work interrupts nothing.
    pub fn show_next(&mut self, dialog: OpenDialog) {
        self.open.insert(0, dialog);
    }
}

impl Window {
    pub(super) fn dialogs_ui(&mut self, ui: &Ui) {
        if self.closing_ui(ui) || question_ui(ui, &mut self.state.machines.question) {
            return;
        }
        if let Some(typed) = self.dialogs.typed_path.take() {
            self.typed_path_ui(ui, typed);
        } else if self.dialogs.open.last_mut().is_some_and(|open| !open.show(ui, &mut self.state, &mut self.actions)) {
            let closed = self.dialogs.open.pop();
            if matches!(closed, Some(OpenDialog::Unsaved | OpenDialog::PlanChanged(..))) && self.actions.is_empty() {
                self.plan_store.opening = None;
            }
            ui.request_repaint();
        }
    }
}
