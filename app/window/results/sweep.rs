//! A figure over a sweep's keys: a line for one key, and a heat map for two.

use egui::{Align2, Rect, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};
use egui_plot::{Line, Points};
use rgp_capture_core::report::{Grid, GridCell, Report};
use rgp_capture_profile::analysis::{Better, Definition};

use super::controls::{choose, padded_card};
use super::plot::{on_screen, plot, pointed_at};
use super::view::View;
use crate::window::theme::{colors, font, size};
use crate::window::widgets::{Text, split_row};
use rgp_capture_core::document::Axis;

const LEAST_CELL: egui::Vec2 = vec2(54.0, 24.0);
const MOST_CELL: egui::Vec2 = vec2(200.0, 72.0);
const ROW_NAMES_WIDTH: f32 = 84.0;

#[derive(Default)]
pub struct SweepPage {
    /// Places among the report's columns, and among the keys.
    figure: usize,
    across: usize,
    down: usize,
    /// With the number of the report that it was made from.
    made: Option<(u64, Vec<String>, Grid)>,
}

impl SweepPage {
    pub(super) fn ui(&mut self, ui: &mut Ui, view: &mut View) {
        let report = view.report;
        self.figure = self.figure.min(report.columns.len().saturating_sub(1));
        let Some(definition) = report.columns.get(self.figure).map(|column| &column.definition) else { return };
        let made = self.made.take().filter(|(number, ..)| *number == view.loaded.number);
        let (number, keys, grid) = made.unwrap_or_else(|| self.make(view.loaded.number, report, definition));

        let names: Vec<&str> = keys.iter().map(String::as_str).collect();
        let figures: Vec<&str> = report.columns.iter().map(|column| &*column.definition.label).collect();
        let left = |ui: &mut Ui| {
            let mut has_changed = choose(ui, "Figure", &figures, &mut self.figure);
            if names.len() > 1 {
                let (across, down) = (self.across, self.down);
                has_changed |= choose(ui, "Across", &names, &mut self.across);
                has_changed |= choose(ui, "Down", &names, &mut self.down);
                if self.across == self.down {
                    (self.across, self.down) = (down, across);
                }
            }
            if grid.has_choices {
                Text::new(Grid::SHARED_PLACES).muted().show(ui);
            }
            has_changed
        };
        let has_changed = split_row(ui, size::CONTROL, left, |_| ()).0;
        padded_card(ui, ui.available_height(), |ui| match names[..] {
            [key] => line_ui(ui, view, &grid, key, definition),
            _ => heat_map_ui(ui, view, &grid, [names[self.across], names[self.down]], definition),
        });
        self.made = (!has_changed).then_some((number, keys, grid));
    }

    fn make(&mut self, number: u64, report: &Report, definition: &Definition) -> (u64, Vec<String>, Grid) {
        let keys = report.sweep_keys();
        if self.across == self.down || self.across.max(self.down) >= keys.len() {
            self.across = 0;
            self.down = 1;
        }
        let grid = Grid::of(report, &definition.id, keys[self.across], keys.get(self.down).copied());
        (number, keys.into_iter().map(str::to_owned).collect(), grid)
    }
}

fn describe(report: &Report, cell: &GridCell, definition: &Definition) -> String {
    let variant = &report.variants[cell.variant];
    let parts = [definition.show(cell.value), variant.verdict_text()].into_iter().chain(variant.remarks());
    format!("{}: {}", variant.name, parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "))
}

fn line_ui(ui: &mut Ui, view: &mut View, grid: &Grid, key: &str, definition: &Definition) {
    let (report, colors) = (view.report, colors(ui));
    let cells = || (0..grid.across.len()).filter_map(|at| grid.at(at, 0).map(|cell| ([at as f64, cell.value], cell)));
    let axes = [
        Axis::of_names(key, &grid.across, ui.available_width()),
        Axis::from_zero(&definition.label, grid.range[1], |value| definition.show(value)),
    ];
    let points: Vec<[f64; 2]> = cells().map(|(point, _)| point).collect();
    let shown = plot(ui, "sweep", &axes, size::GAP).show(ui, |plot| {
        plot.line(Line::new("", points.clone()).stroke(Stroke::new(1.5, colors.accent)));
        plot.points(Points::new("", points).color(colors.accent).radius(4.0));
    });
    let is_selected =
        |cell: &GridCell| view.selected.is_some_and(|variant| variant.name == report.variants[cell.variant].name);
    if let Some((point, _)) = cells().find(|(_, cell)| is_selected(cell)) {
        ui.painter().circle_stroke(on_screen(&shown.transform, point), 7.0, Stroke::new(1.5, colors.text));
    }
    shown.response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("{} over {key}", definition.label)));
    if let Some(cell) = pointed_at(&shown.response, &shown.transform, cells())
        && shown.response.on_hover_text_at_pointer(describe(report, cell, definition)).clicked()
    {
        view.select(ui, &report.variants[cell.variant].name);
    }
}

fn heat_map_ui(ui: &mut Ui, view: &mut View, grid: &Grid, [across, down]: [&str; 2], definition: &Definition) {
    let (report, colors) = (view.report, colors(ui));
    let strongest = if definition.better == Better::Lower { "lowest" } else { "highest" };
    let [least, most] = grid.range.map(|value| definition.show(value));
    let legend =
        format!("{across} across, {down} down. From {least} to {most}; the {strongest} has the strongest colour.");
    Text::new(&legend).muted().show(ui);
    let counts = vec2(grid.across.len() as f32, grid.down.len() as f32);
    let names = vec2(ROW_NAMES_WIDTH, size::COMPACT_ROW);
    let cell_size =
        ((ui.available_size() - names - egui::Vec2::splat(size::GAP)) / counts).clamp(LEAST_CELL, MOST_CELL).floor();
    ScrollArea::both().auto_shrink(false).max_height(ui.available_height() - size::TIGHT).show(ui, |ui| {
        let (_, whole) = ui.allocate_space(names + cell_size * counts);
        let rect_of = |x: usize, y: usize| {
            Rect::from_min_size(whole.min + names + cell_size * vec2(x as f32, y as f32), cell_size)
        };
        let text = |ui: &Ui, place, anchor, text: &str, ink| {
            ui.painter().text(place, anchor, format!("{text:.12}"), font::small(), ink)
        };
        for (x, name) in grid.across.iter().enumerate() {
            text(ui, rect_of(x, 0).center_top() - vec2(0.0, size::TIGHT), Align2::CENTER_BOTTOM, name, colors.muted);
        }
        for (y, name) in grid.down.iter().enumerate() {
            let row = rect_of(0, y);
            text(ui, pos2(row.left() - size::GAP, row.center().y), Align2::RIGHT_CENTER, name, colors.muted);
            for x in (0..grid.across.len()).filter(|x| ui.is_rect_visible(rect_of(*x, y))) {
                let rect = rect_of(x, y).shrink(1.0);
                let Some(cell) = grid.at(x, y) else {
                    text(ui, rect.center(), Align2::CENTER_CENTER, "–", colors.muted);
                    continue;
                };
                let strength = grid.heat(cell.value, definition.better) as f32;
                let fill = colors.well.lerp_to_gamma(colors.primary, 0.06 + 0.94 * strength);
                ui.painter().rect_filled(rect, 3.0, fill);
                let is_dark = egui::Rgba::from(fill).intensity() < 0.24;
                let ink = if is_dark { colors.on_primary } else { colors.text };
                text(ui, rect.center(), Align2::CENTER_CENTER, &definition.show(cell.value), ink);
                let variant = &report.variants[cell.variant];
                if view.selected.is_some_and(|selected| selected.name == variant.name) {
                    ui.painter().rect_stroke(rect, 3.0, Stroke::new(2.0, colors.text), StrokeKind::Inside);
                }
                let response = ui.interact(rect, egui::Id::unique(("heat map", x, y)), Sense::CLICK);
                response.widget_info(|| WidgetInfo::labeled(Role::Cell, true, describe(report, cell, definition)));
                let response = response.on_hover_ui(|ui| {
                    ui.label(describe(report, cell, definition));
                });
                if response.clicked() {
                    view.select(ui, &variant.name);
                }
            }
        }
    });
}
