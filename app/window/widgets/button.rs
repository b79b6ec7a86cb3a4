//! Buttons, links and tabs. None can be disabled without a reason.

use egui::{Color32, CursorIcon, Response, Role, Sense, Stroke, Ui, Vec2, WidgetInfo, vec2};

use super::dialog::{hold_enter, is_entered};
use super::focus_ring;
use crate::window::theme::{Tone, colors, font, size};

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Plain,
    Primary,
    Danger,
    /// Bare text in a tone.
    Bare(Tone),
}

#[must_use = "call `show` or `clicked`"]
pub struct Button {
    label: String,
    look: Look,
    name: Option<String>,
    hint: Option<String>,
    why_disabled: Option<String>,
    on: Option<bool>,
    width: Option<f32>,
    takes_enter: bool,
    is_waiting: bool,
}

impl Button {
    pub fn new(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            look: Look::Plain,
            name: None,
            hint: None,
            why_disabled: None,
            on: None,
            width: None,
            takes_enter: false,
            is_waiting: false,
        }
    }

    /// The one thing that the screen is for.
    pub fn primary(label: impl Into<String>) -> Self {
        Self { look: Look::Primary, ..Self::new(label) }
    }

    pub fn danger(label: impl Into<String>) -> Self {
        Self { look: Look::Danger, ..Self::new(label) }
    }

    pub fn link(label: impl Into<String>) -> Self {
        Self { look: Look::Bare(Tone::Active), ..Self::new(label) }
    }

    /// Muted text, for tools that should not draw the eye.
    pub fn quiet(label: impl Into<String>) -> Self {
        Self { look: Look::Bare(Tone::Muted), ..Self::new(label) }
    }

    /// A quiet button that lights up, and is underlined, while it is on.
    pub fn toggle(label: impl Into<String>, on: bool) -> Self {
        let tone = if on { Tone::Active } else { Tone::Muted };
        Self { look: Look::Bare(tone), on: Some(on), ..Self::new(label) }
    }

    /// What a screen reader says, where the label is a symbol or is repeated on the screen.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds the keyboard shortcut to the hint.
    pub fn keys(mut self, keys: Option<String>) -> Self {
        self.hint = match (self.hint, keys) {
            (Some(hint), Some(keys)) => Some(format!("{hint} ({keys})")),
            (hint, keys) => hint.or(keys),
        };
        self
    }

    pub fn width(mut self, width: f32) -> Self {
        self.width = Some(width);
        self
    }

    /// Enter presses it from any field of its dialog. Not for what runs or replaces something.
    pub fn on_enter(mut self) -> Self {
        self.takes_enter = true;
        self
    }

    /// Disables the button if there is a reason. The first reason given is the one shown.
    pub fn disabled(mut self, why: Option<impl Into<String>>) -> Self {
        self.why_disabled = self.why_disabled.or(why.map(Into::into));
        self
    }

    pub fn disabled_if(self, condition: bool, why: &str) -> Self {
        self.disabled(condition.then_some(why))
    }

    /// Disables the button for a moment. An Enter pressed meanwhile counts once that is over.
    pub fn waiting_if(self, is_waiting: bool, why: &str) -> Self {
        Self { is_waiting, ..self.disabled_if(is_waiting, why) }
    }

    pub fn clicked(self, ui: &mut Ui) -> bool {
        let is_entered = self.takes_enter && is_entered(ui);
        if is_entered && self.is_waiting {
            hold_enter(ui);
        }
        let is_enabled = self.why_disabled.is_none();
        self.show(ui).clicked() || is_entered && is_enabled
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let mut response = ui.add_enabled(self.why_disabled.is_none(), |ui: &mut Ui| self.paint(ui));
        let name = self.name.as_ref().unwrap_or(&self.label);
        response.widget_info(|| WidgetInfo {
            selected: self.on,
            ..WidgetInfo::labeled(Role::Button, response.enabled(), name)
        });
        if let Some(why) = self.why_disabled {
            ui.accesskit_node_builder(response.id, |node| node.set_description(why.as_str()));
            response = response.on_disabled_hover_text(why);
        } else if let Some(hint) = self.hint {
            response = response.on_hover_text(hint);
        }
        response
    }

    fn paint(&self, ui: &mut Ui) -> Response {
        let colors = colors(ui);
        let font = if self.look == Look::Primary { font::strong() } else { font::body() };
        let galley = ui.painter().layout_no_wrap(self.label.clone(), font, Color32::PLACEHOLDER);
        let mut wanted = match self.look {
            Look::Bare(_) => galley.size() + vec2(size::TIGHT, size::TIGHT),
            _ => vec2(galley.size().x + 2.0 * size::PAD, size::CONTROL),
        };
        wanted.x = self.width.unwrap_or(wanted.x);
        let (rect, response) = ui.allocate_exact_size(wanted, Sense::click());
        let hovered = response.hovered();
        let control = if hovered { colors.control_hovered } else { colors.control };
        let (fill, ink) = match self.look {
            Look::Plain => (control, colors.text),
            Look::Danger => (control, colors.bad),
            Look::Primary if hovered => (colors.primary_hovered, colors.on_primary),
            Look::Primary => (colors.primary, colors.on_primary),
            Look::Bare(Tone::Muted) if hovered => (Color32::TRANSPARENT, colors.text),
            Look::Bare(tone) => (Color32::TRANSPARENT, colors.tone(tone)),
        };
        ui.painter().rect_filled(rect, size::RADIUS, fill);
        let text = egui::Align2::CENTER_CENTER.align_size_within_rect(galley.size(), rect);
        ui.painter().galley(text.min, galley, ink);
        if self.look == Look::Bare(Tone::Active) && (hovered || self.on.is_some()) {
            ui.painter().hline(text.x_range(), text.bottom(), Stroke::new(1.0, ink));
        }
        // The ring would be lost on the primary colour, so there it goes around the button.
        focus_ring(ui, &response, if self.look == Look::Primary { rect.expand(3.0) } else { rect });
        match self.look {
            Look::Bare(_) => response.on_hover_cursor(CursorIcon::PointingHand),
            _ => response,
        }
    }
}

/// Returns whether it was clicked.
pub fn link(ui: &mut Ui, label: &str) -> bool {
    Button::link(label).clicked(ui)
}

/// One tab of a row, as tall as the space that it is given.
pub fn tab(ui: &mut Ui, label: &str, is_open: bool) -> Response {
    let colors = colors(ui);
    let galley = ui.painter().layout_no_wrap(label.to_owned(), font::body(), Color32::PLACEHOLDER);
    let wanted = Vec2::new(galley.size().x + size::MARGIN, ui.available_height().min(size::HEADER));
    let (rect, response) = ui.allocate_exact_size(wanted, Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Tab, true, is_open, label));
    let ink = if is_open || response.hovered() { colors.text } else { colors.muted };
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, ink);
    if is_open {
        let span = rect.x_range().shrink(size::GAP);
        ui.painter().hline(span, rect.bottom() - 1.0, Stroke::new(2.0, colors.accent));
    }
    focus_ring(ui, &response, rect.shrink2(vec2(0.0, size::TIGHT)));
    response
}
