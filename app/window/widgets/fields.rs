//! Text and number fields, and the labelled rows of a form.

use std::ops::RangeInclusive;

use egui::emath::Numeric;
use egui::text::{CCursor, CCursorRange};
use egui::{Align, Align2, DragValue, Layout, Margin, Response, TextEdit, Ui, vec2};

use super::Text;
use super::dialog::offers_focus;
use super::text::end_that_fits;
use crate::window::theme::{colors, font, size};

/// A one-line text field. `name` is what a screen reader says, and no other field on show has it.
#[must_use = "call `show`"]
pub struct Field<'a> {
    name: &'a str,
    text: &'a mut String,
    hint: &'a str,
    is_mono: bool,
    is_secret: bool,
    shows_end: bool,
    width: Option<f32>,
}

impl<'a> Field<'a> {
    pub fn new(name: &'a str, text: &'a mut String) -> Self {
        Self { name, text, hint: "", is_mono: false, is_secret: false, shows_end: false, width: None }
    }

    /// For paths, arguments and anything else that a program will read.
    pub fn mono(name: &'a str, text: &'a mut String) -> Self {
        Self { is_mono: true, ..Self::new(name, text) }
    }

    /// Shown while the field is empty.
    pub fn hint(mut self, hint: &'a str) -> Self {
        self.hint = hint;
        self
    }

    pub fn secret(mut self, is_secret: bool) -> Self {
        self.is_secret = is_secret;
        self
    }

    /// Until it is edited, a text that is too long shows its end, as suits a path.
    pub fn showing_end(mut self) -> Self {
        self.shows_end = true;
        self
    }

    /// The default is all that is left of the row.
    pub fn width(mut self, width: f32) -> Self {
        self.width = Some(width);
        self
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let width = self.width.unwrap_or_else(|| ui.available_width()).max(size::CONTROL);
        // By name, so that a message which appears above it does not interrupt the typing.
        let id = egui::Id::unique(("field", self.name));
        let is_at_rest = self.shows_end && !ui.memory(|memory| memory.has_focus(id));
        let mut end = is_at_rest.then(|| end_that_fits(ui, self.text, &font::mono(), width - 2.0 * size::GAP - 2.0));
        let edit = TextEdit::singleline(end.as_mut().unwrap_or(self.text))
            .id(id)
            .font(if self.is_mono { font::mono() } else { font::body() })
            .hint_text(self.hint.to_owned())
            .password(self.is_secret)
            .margin(Margin::symmetric(8, 4))
            .align(Align2::LEFT_CENTER)
            .desired_width(width)
            .min_size(vec2(width, size::CONTROL));
        let response = ui.add(edit).accessible_name(self.name);

        if is_at_rest {
            ui.accesskit_node_builder(id, |node| node.set_value(self.text.as_str()));
        }
        let select = |range: fn(CCursor) -> CCursorRange| {
            let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
            state.cursor.set_char_range(Some(range(CCursor::new(self.text.chars().count()))));
            state.store(ui, id);
            ui.request_repaint();
        };
        let is_called = ui.is_enabled() && ui.data_mut(|data| data.remove_temp(id.with("called"))).unwrap_or(false);
        if is_called || offers_focus(ui) {
            response.request_focus();
            select(|end| CCursorRange::two(CCursor::new(0), end));
        } else if response.has_focus() && end.is_some_and(|end| end != *self.text) {
            // The cursor was placed in the shortened text, which now gives way to the whole.
            select(CCursorRange::one);
        }
        if response.gained_focus() {
            response.scroll_to_me(None);
        }
        response
    }
}

/// Gives the keyboard to the field of that name, when it is next shown.
pub fn focus_field(ctx: &egui::Context, name: &str) {
    ctx.data_mut(|data| data.insert_temp(egui::Id::unique(("field", name)).with("called"), true));
    ctx.request_repaint();
}

/// A form's row for text that is `None` while it is empty.
pub fn optional_text_row(ui: &mut Ui, label: &str, name: &str, value: &mut Option<String>, hint: &str) -> Response {
    let mut text = value.clone().unwrap_or_default();
    let field = form_row(ui, label, |ui| Field::mono(name, &mut text).hint(hint).show(ui));
    if field.changed() {
        *value = Some(text).filter(|text| !text.is_empty());
    }
    field
}

/// A whole number that can be typed, dragged, or stepped with the arrow keys. A value that is
/// already out of range is left for the plan's check to report.
pub fn number_field<N: Numeric>(ui: &mut Ui, name: &str, value: &mut N, range: RangeInclusive<N>) -> Response {
    let well = colors(ui).well;
    let field = |ui: &mut Ui| {
        let widgets = &mut ui.visuals_mut().widgets;
        for state in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active] {
            state.weak_bg_fill = well;
        }
        let number = DragValue::new(value).range(range).clamp_existing_to_range(false).speed(0.1);
        ui.add(number.min_size(vec2(size::NUMBER_FIELD, size::CONTROL))).accessible_name(name)
    };
    ui.scope(field).inner
}

/// A label in a column of its own, then the row's controls.
pub fn form_row<R>(ui: &mut Ui, label: &str, controls: impl FnOnce(&mut Ui) -> R) -> R {
    let row = |ui: &mut Ui| {
        let cell = vec2(size::FORM_LABEL, size::CONTROL);
        ui.allocate_ui_with_layout(cell, Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_size(cell);
            Text::new(label).muted().show(ui);
        });
        controls(ui)
    };
    ui.horizontal(row).inner
}
