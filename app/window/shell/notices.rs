//! The latest message, at the foot of the open tab so that nothing moves under the pointer.

use egui::{Frame, Margin, Panel, Ui};
use rgp_capture_model::words::counted;

use crate::window::action::{Action, Dialog};
use crate::window::remedies::remedies_ui;
use crate::window::state::State;
use crate::window::theme::{font, size};
use crate::window::widgets::{banner, link, slim_banner, split_row, text_width};

/// More than this is read in the dialog of all messages.
const MOST_CHARS: usize = 1200;
const MOST_LINES: usize = 6;
const LINKS_WIDTH: f32 = 380.0;
const DISMISS_WIDTH: f32 = 120.0;

pub fn notices_ui(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    let Some((latest, earlier)) = state.notices.split_last() else {
        return;
    };
    let lines: Vec<&str> = latest.text.lines().take(MOST_LINES).collect();
    let shown: String = lines.join("\n").chars().take(MOST_CHARS).collect();
    let is_cut = shown.len() < latest.text.trim_end().len();
    let frame = Frame::new().inner_margin(Margin { top: size::GAP as i8, ..Margin::ZERO });
    let panel = Panel::bottom("notices").frame(frame).show_separator_line(false).resizable(false);
    let more = match earlier.len() {
        0 => is_cut.then(|| "Read all of it".to_owned()),
        count => Some(counted(count, "earlier message")),
    };
    let has_links = more.is_some() || !latest.remedies.is_empty();
    let links_width = if has_links { LINKS_WIDTH } else { DISMISS_WIDTH };
    let mut links_ui = |ui: &mut Ui| {
        let is_dismissed = link(ui, "Dismiss");
        if more.as_ref().is_some_and(|more| link(ui, more)) {
            actions.push(Action::Show(Dialog::Messages));
        }
        remedies_ui(ui, &latest.remedies, state, actions);
        is_dismissed
    };
    let is_dismissed = panel.show(ui, |ui| {
        if lines.len() == 1 && text_width(ui, &shown, font::body()) + links_width < ui.available_width() {
            return slim_banner(ui, latest.tone, &shown, links_ui);
        }
        let shown = if is_cut { format!("{shown}…") } else { shown };
        banner(ui, latest.tone, &shown, |ui| split_row(ui, size::CHIP, |_| (), &mut links_ui).1)
    });
    if is_dismissed.inner {
        state.notices.pop();
        ui.request_repaint();
    }
}
