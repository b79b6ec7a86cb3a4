//! The look that all plots share. They stand still: nothing pans or zooms.

use egui::{Rangef, Ui};
use egui_plot::{AxisHints, GridMark, Plot, PlotPoint, PlotTransform};
use rgp_capture_core::document::Axis;

use crate::window::theme::{colors, font, size};

/// How near the pointer must be to a point, to pick it.
const REACH: f32 = 14.0;

fn grid(axis: &Axis) -> Vec<GridMark> {
    let step_size = axis.marks.get(1).map_or(1.0, |second| second.0 - axis.marks[0].0);
    axis.marks.iter().map(|(value, _)| GridMark { value: *value, step_size }).collect()
}

fn hints<'a>(axis: &'a Axis, ui: &Ui, hints: AxisHints<'a>) -> AxisHints<'a> {
    let label = |mark: GridMark, _: &_| {
        axis.marks.iter().find(|(value, _)| *value == mark.value).map_or(String::new(), |(_, label)| label.clone())
    };
    let muted = colors(ui).muted;
    let hints = hints.formatter(label).tick_label_color(muted).tick_label_font(font::small());
    let hints = hints.label_spacing(Rangef::new(0.0, 1.0));
    hints.label(egui::RichText::new(&axis.title).font(font::small()).color(muted))
}

/// Fills the space that is left, less `foot`.
pub fn plot<'a>(ui: &Ui, name: &str, [across, up]: &'a [Axis; 2], foot: f32) -> Plot<'a> {
    // egui_plot remembers the bounds of each plot, and these must follow the data.
    Plot::new((name, [across.range, up.range].map(|range| range.map(f64::to_bits))))
        .height((ui.available_height() - foot).max(3.0 * size::CONTROL))
        .default_x_bounds(across.range[0], across.range[1])
        .default_y_bounds(up.range[0], up.range[1])
        .set_margin_fraction(egui::Vec2::ZERO)
        .x_grid_spacer(|_| grid(across))
        .y_grid_spacer(|_| grid(up))
        .custom_x_axes(vec![hints(across, ui, AxisHints::new_x()).min_thickness(36.0)])
        .custom_y_axes(vec![hints(up, ui, AxisHints::new_y()).min_thickness(56.0)])
        .grid_spacing(Rangef::new(0.5, 1.0))
        .grid_color(colors(ui).border)
        .show_background(false)
        .show_crosshair(false)
        .show_x(false)
        .show_y(false)
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
}

pub fn on_screen(transform: &PlotTransform, [x, y]: [f64; 2]) -> egui::Pos2 {
    transform.position_from_point(&PlotPoint::new(x, y))
}

/// Whatever belongs to the point that is nearest to the pointer, if one is near.
pub fn pointed_at<T>(
    response: &egui::Response,
    transform: &PlotTransform,
    points: impl Iterator<Item = ([f64; 2], T)>,
) -> Option<T> {
    let pointer = response.hover_pos()?;
    let distances = points.map(|(point, item)| (on_screen(transform, point).distance(pointer), item));
    distances.filter(|(distance, _)| *distance < REACH).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}
