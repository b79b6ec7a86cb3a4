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

/// Separate buttons with a box each, of which several may be on. Returns the one that was clicked.
pub fn toggles(ui: &mut Ui, segments: &[Segment]) -> Option<usize> {
    const BOX: f32 = 12.0;
    let colors = colors(ui);
    let (id, whole) = ui.allocate_space(vec2(ui.available_width(), size::CONTROL));
    let widths = segments.iter().map(|segment| text_width(ui, segment.label, font::body()) + BOX + size::TIGHT + 2.0);
    let widths: Vec<f32> = widths.collect();
    let padding = (whole.width() + size::TIGHT - widths.iter().sum::<f32>()) / segments.len() as f32 - size::TIGHT;
    let mut left = whole.left();
    let mut clicked = None;
    for (index, (segment, width)) in segments.iter().zip(widths).enumerate() {
        let rect = Rect::from_x_y_ranges(left..=left + width + padding, whole.y_range());
        left = rect.right() + size::TIGHT;
        let response = ui.interact(rect, id.with(index), Sense::click()).on_hover_text(segment.hint);
        response.widget_info(|| WidgetInfo::selected(Role::CheckBox, ui.is_enabled(), segment.is_on, segment.label));
        let (fill, ink) = match (segment.is_on, response.hovered()) {
            (true, _) => (colors.chosen, colors.text),
            (false, true) => (colors.control, colors.text),
            (false, false) => (colors.surface, colors.muted),
        };
        let painter = ui.painter();
        painter.rect(rect, size::RADIUS, fill, colors.outline(), StrokeKind::Inside);
        let tick = Rect::from_center_size(rect.left_center() + vec2((padding + BOX) / 2.0, 0.0), vec2(BOX, BOX));
        painter.rect_stroke(tick, 2.0, (1.0, ink), StrokeKind::Inside);
        if segment.is_on {
            let points = [vec2(0.22, 0.52), vec2(0.43, 0.74), vec2(0.79, 0.28)].map(|at| tick.lerp_inside(at));
            painter.line(points.into(), (1.5, ink));
        }
        painter.text(
            rect.right_center() - vec2(padding / 2.0, 0.0),
            Align2::RIGHT_CENTER,
            segment.label,
            font::body(),
            ink,
        );
        focus_ring(ui, &response, rect);
        clicked = clicked.or(response.clicked().then_some(index));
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
