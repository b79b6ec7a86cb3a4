//! The parts that views are made of. Each is named for screen readers and works by keyboard.

mod args_field;
mod bars;
mod button;
mod containers;
mod dialog;
mod env_editor;
mod fields;
mod focus_return;
mod launch_strip;
mod menu;
mod path_field;
mod row_scroll;
mod segmented;
mod splitter;
mod stages;
mod table;
mod text;

pub use args_field::args_field;
pub use bars::{progress_bar, value_bar};
pub use button::{Button, link, tab};
pub use containers::{banner, card, chip, chip_width, disclosure, empty_state, slim_banner, split_row, steady};
pub use dialog::{dialog, dialog_body, dialog_buttons};
pub use env_editor::env_editor;
pub use fields::{Field, form_row, number_field};
pub use focus_return::{FocusReturn, is_covered};
pub use launch_strip::LaunchStrip;
pub use menu::{menu, menu_item};
pub use path_field::path_field;
pub use row_scroll::RowScroll;
pub use segmented::{Segment, choice, segmented};
pub use splitter::Splitter;
pub use stages::{Step, stage_indicator};
pub use table::{Column, Sort, Table, TableResponse};
pub use text::{Text, copyable, fact, full_text_ui, note, section_heading, status, text_width};

use egui::{Rect, Response, Stroke, StrokeKind, Ui};

pub use super::file_picker::Pick;
use super::theme::{colors, size};

/// Shows where the keyboard is, and keeps that place in view.
pub fn focus_ring(ui: &Ui, response: &Response, rect: Rect) {
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
    if response.has_focus() {
        let stroke = Stroke::new(1.5, colors(ui).accent);
        ui.painter().rect_stroke(rect, size::RADIUS, stroke, StrokeKind::Inside);
    }
}

/// Makes the arrow keys of a focused widget its own, where they would move the focus.
pub fn keep_arrow_keys(response: &Response, horizontal_arrows: bool, vertical_arrows: bool) {
    let filter = egui::EventFilter { horizontal_arrows, vertical_arrows, ..Default::default() };
    response.ctx.memory_mut(|memory| memory.set_focus_lock_filter(response.id, filter));
}
