//! Closing the window: it asks during a run, and stays until every process has ended and every file is written.

use egui::{Ui, ViewportCommand};
use rgp_capture_core::runner::Control;

use super::Window;
use crate::window::action::Action;
use crate::window::dialogs::OpenDialog;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Button, dialog, dialog_buttons, note, status};

impl Window {
    pub(super) fn close_when_safe(&mut self, wants_to_close: bool) {
        let must_stay = self.state.job.is_some()
            || self.tabs.history.is_writing()
            || self.plan_store.is_writing()
            || !self.state.transfers.is_empty();
        if wants_to_close && must_stay {
            self.ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            self.ctx.request_repaint();
            if self.state.job.as_ref().is_some_and(|job| !job.is_stopping) {
                self.dialogs.show(OpenDialog::QuitDuringRun);
            } else {
                self.is_closing = true;
            }
        } else if self.is_closing && !must_stay {
            self.ctx.send_viewport_cmd(ViewportCommand::Close);
        }
    }

    pub(super) fn stop_and_quit(&mut self) {
        self.is_closing = true;
        if self.state.job.as_ref().is_some_and(|job| !job.is_stopping) {
            self.state.control(Control::Stop);
        }
    }

    /// Says why the window is still there. Returns whether it does.
    pub(super) fn closing_ui(&mut self, ui: &Ui) -> bool {
        if self.is_closing && self.state.job.is_some() {
            let _ = dialog(ui, "Stopping before closing", size::DIALOG, |ui| {
                let text = "The tool and the target are being asked to end, so that the GPU is left as it was. Finished \
                            captures are kept.";
                note(ui, Tone::Plain, text);
                let kill = Button::danger("Kill them now");
                dialog_buttons(ui, |ui| Action::Stop.button(ui, kill, &self.state, &mut self.actions));
            });
        } else if let Some(transfer) = self.state.transfers.last().filter(|_| self.is_closing) {
            self.is_closing = !dialog(ui, "Finishing before closing", size::DIALOG, |ui| {
                status(ui, Tone::Active, &transfer.describe());
                note(ui, Tone::Muted, "The window closes when that is done. Escape keeps it open.");
            });
        }
        self.is_closing
    }
}
