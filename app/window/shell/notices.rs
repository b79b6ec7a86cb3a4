//! The latest message, at the foot of the open tab so that nothing moves under the pointer.

use egui::{Frame, Margin, Panel, Ui};
use rgp_capture_core::model::words::counted;

use crate::window::action::Action;
use crate::window::dialogs::{Dialog, offer_ui};
use crate::window::state::State;
use crate::window::theme::size;
use crate::window::widgets::{banner, link};

/// More than this is read in the dialog of all messages.
const MOST_CHARS: usize = 420;

pub fn notices_ui(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    let Some((latest, earlier)) = state.notices.split_last() else {
        return;
    };
    let lines: Vec<&str> = latest.text.lines().take(3).collect();
    let shown: String = lines.join("\n").chars().take(MOST_CHARS).collect();
    let is_cut = shown.len() < latest.text.trim_end().len();
    let frame = Frame::new().inner_margin(Margin {
        top: size::GAP as i8,
        ..Margin::ZERO
    });
    let panel = Panel::bottom("notices")
        .frame(frame)
        .show_separator_line(false)
        .resizable(false);
    let is_dismissed = panel.show(ui, |ui| {
        banner(
            ui,
            latest.tone,
            &if is_cut { format!("{shown}…") } else { shown },
            |ui| {
                ui.horizontal(|ui| {
                    offer_ui(ui, latest.offer, state, actions);
                    let more = if earlier.is_empty() {
                        "Read all of it".to_owned()
                    } else {
                        counted(earlier.len(), "earlier message")
                    };
                    if (is_cut || !earlier.is_empty()) && link(ui, &more) {
                        actions.push(Action::Show(Dialog::Messages));
                    }
                    link(ui, "Dismiss")
                })
                .inner
            },
        )
    });
    if is_dismissed.inner {
        state.notices.pop();
        ui.request_repaint();
    }
}
