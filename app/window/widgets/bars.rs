//! Bars for progress and for values. Put the number beside them, in words.

use egui::{Color32, Response, Role, Sense, Ui, WidgetInfo, vec2};

use crate::window::theme::{colors, size};

pub fn progress_bar(ui: &mut Ui, name: &str, fraction: f32, width: f32) -> Response {
    bar(ui, Role::ProgressIndicator, name, fraction, vec2(width, size::BAR), colors(ui).accent)
}

/// `color` is one of the palette's, usually `series`.
pub fn value_bar(ui: &mut Ui, name: &str, fraction: f32, width: f32, color: Color32) -> Response {
    bar(ui, Role::Meter, name, fraction, vec2(width, size::GAP), color)
}

fn bar(ui: &mut Ui, role: Role, name: &str, fraction: f32, extent: egui::Vec2, color: Color32) -> Response {
    let fraction = if fraction.is_nan() { 0.0 } else { fraction.clamp(0.0, 1.0) };
    let (rect, response) = ui.allocate_exact_size(extent.max(egui::Vec2::ZERO), Sense::hover());
    response.widget_info(|| WidgetInfo {
        value: Some(f64::from(fraction * 100.0).round()),
        ..WidgetInfo::labeled(role, true, name)
    });
    let radius = rect.height() / 2.0;
    ui.painter().rect_filled(rect, radius, colors(ui).control);
    if fraction > 0.0 {
        let filled = rect.with_max_x(rect.left() + (rect.width() * fraction).max(2.0));
        ui.painter().rect_filled(filled, radius, color);
    }
    response
}
