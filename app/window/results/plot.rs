//! The look that all plots share. They stand still: nothing pans or zooms.

use egui::{Rangef, Ui};
use egui_plot::{AxisHints, GridMark, Plot, PlotPoint, PlotTransform};

use crate::window::theme::{colors, font, size};

/// How near the pointer must be to a point, to pick it.
const REACH: f32 = 14.0;

/// An axis with a mark at each of some places.
pub struct Axis {
    pub title: String,
    pub range: [f64; 2],
    pub marks: Vec<(f64, String)>,
}

impl Axis {
    /// Values are plotted as their logarithms. The ends are powers of ten.
    pub fn logarithmic(title: &str, ends: [f64; 2], label: impl Fn(f64) -> String) -> Self {
        let range = ends.map(|end| end.log10().round());
        let powers = range[0] as i32..=range[1] as i32;
        let marks = powers.map(|power| (f64::from(power), label(10_f64.powi(power)))).collect();
        // The margin keeps the outer labels whole.
        Self { title: title.to_owned(), range: [range[0] - 0.04, range[1] + 0.08], marks }
    }

    /// From zero to a round number above `most`.
    pub fn from_zero(title: &str, most: f64, label: impl Fn(f64) -> String) -> Self {
        let most = if most > 0.0 { most } else { 1.0 };
        let power = 10_f64.powf((most / 5.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|first| first * power);
        let step = steps.into_iter().find(|step| step * 5.0 >= most).unwrap_or(power * 10.0);
        let count = (most / step).ceil() as u32;
        let marks = (0..=count).map(|at| step * f64::from(at)).map(|value| (value, label(value))).collect();
        Self { title: title.to_owned(), range: [-0.1 * step, step * (f64::from(count) + 0.25)], marks }
    }

    /// A whole number for each name. Where `width` is too little for them all, only some are labelled.
    pub fn of_names(title: &str, names: &[String], width: f32) -> Self {
        let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(1);
        let every = ((longest + 5) as f32 * 7.0 * names.len() as f32 / width.max(1.0)).ceil().max(1.0) as usize;
        let marks = names.iter().enumerate().step_by(every).map(|(at, name)| (at as f64, name.clone())).collect();
        Self { title: title.to_owned(), range: [-0.5, names.len().max(1) as f64 - 0.5], marks }
    }

    fn grid(&self) -> Vec<GridMark> {
        let step_size = self.marks.get(1).map_or(1.0, |second| second.0 - self.marks[0].0);
        self.marks.iter().map(|(value, _)| GridMark { value: *value, step_size }).collect()
    }

    fn hints<'a>(&'a self, ui: &Ui, hints: AxisHints<'a>) -> AxisHints<'a> {
        let label = |mark: GridMark, _: &_| {
            self.marks.iter().find(|(value, _)| *value == mark.value).map_or(String::new(), |(_, label)| label.clone())
        };
        let muted = colors(ui).muted;
        let hints = hints.formatter(label).tick_label_color(muted).tick_label_font(font::small());
        let hints = hints.label_spacing(Rangef::new(0.0, 1.0));
        hints.label(egui::RichText::new(&self.title).font(font::small()).color(muted))
    }
}

/// Fills the space that is left, less `foot`.
pub fn plot<'a>(ui: &Ui, name: &str, [across, up]: &'a [Axis; 2], foot: f32) -> Plot<'a> {
    // egui_plot remembers the bounds of each plot, and these must follow the data.
    Plot::new((name, [across.range, up.range].map(|range| range.map(f64::to_bits))))
        .height((ui.available_height() - foot).max(3.0 * size::CONTROL))
        .default_x_bounds(across.range[0], across.range[1])
        .default_y_bounds(up.range[0], up.range[1])
        .set_margin_fraction(egui::Vec2::ZERO)
        .x_grid_spacer(|_| across.grid())
        .y_grid_spacer(|_| up.grid())
        .custom_x_axes(vec![across.hints(ui, AxisHints::new_x()).min_thickness(36.0)])
        .custom_y_axes(vec![up.hints(ui, AxisHints::new_y()).min_thickness(56.0)])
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
