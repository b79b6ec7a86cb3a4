//! A row of joined buttons, of which one or several are on.

use egui::{Align2, CornerRadius, Rect, Role, Sense, StrokeKind, Ui, WidgetInfo, vec2};

use super::{focus_ring, text_width};
use crate::window::theme::{colors, font, size};

pub struct Segment<'a> {
    pub label: &'a str,
    pub is_on: bool,
    /// Shown on hover, unless empty.
    pub hint: &'a str,
}

/// Fills the width that is left, and returns the segment that was clicked. `role` is
/// `RadioButton` where one is on at a time, and `CheckBox` where several may be.
pub fn segmented(ui: &mut Ui, role: Role, segments: &[Segment]) -> Option<usize> {
    let colors = colors(ui);
    let (id, whole) = ui.allocate_space(vec2(ui.available_width(), size::CONTROL));
    let widths: Vec<f32> = segments.iter().map(|segment| text_width(ui, segment.label, font::body())).collect();
    let padding = (whole.width() - widths.iter().sum::<f32>()) / segments.len() as f32;
    ui.painter().rect_stroke(whole, size::RADIUS, colors.outline(), StrokeKind::Inside);
    let mut left = whole.left();
    let mut clicked = None;
    for (index, (segment, width)) in segments.iter().zip(widths).enumerate() {
        let rect = Rect::from_x_y_ranges(left..=left + width + padding, whole.y_range());
        left = rect.right();
        let mut response = ui.interact(rect, id.with(index), Sense::click());
        response.widget_info(|| WidgetInfo::selected(role, ui.is_enabled(), segment.is_on, segment.label));
        if !segment.hint.is_empty() {
            response = response.on_hover_text(segment.hint);
        }
        let round_if = |is_end: bool| if is_end { size::RADIUS as u8 } else { 0 };
        let (west, east) = (round_if(index == 0), round_if(index + 1 == segments.len()));
        let corners = CornerRadius { nw: west, sw: west, ne: east, se: east };
        if segment.is_on || response.hovered() {
            ui.painter().rect_filled(rect, corners, if segment.is_on { colors.chosen } else { colors.control });
        }
        if index > 0 {
            ui.painter().vline(rect.left(), rect.y_range(), colors.outline());
        }
        let (font, ink) = if segment.is_on { (font::strong(), colors.text) } else { (font::body(), colors.muted) };
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, segment.label, font, ink);
        focus_ring(ui, &response, rect);
        if response.clicked() {
            clicked = Some(index);
        }
    }
    clicked
}

/// Sets `value` to one of `options`, and returns whether it changed.
pub fn choice<T: PartialEq + Clone>(ui: &mut Ui, value: &mut T, options: &[(T, &str)]) -> bool {
    let segments: Vec<_> =
        options.iter().map(|(option, label)| Segment { label, is_on: option == value, hint: "" }).collect();
    let clicked = segmented(ui, Role::RadioButton, &segments).and_then(|index| options.get(index));
    let Some((option, _)) = clicked.filter(|(option, _)| option != value) else {
        return false;
    };
    *value = option.clone();
    true
}
