//! Speed-of-light metrics as bars, grouped by hardware block, with a column for each variant.

use egui::{Rect, ScrollArea, Sense, Stroke, Ui, vec2};
use rgp_capture_core::model::numbers::{figure, with_unit};
use rgp_capture_core::model::words::{counted, listed};
use rgp_capture_core::summary::VariantSummary;
use rgp_capture_core::summary::speed_of_light::{MetricRow, Reading, SpeedOfLight, Value};

use super::{cell, legend_ui};
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{Text, card, note, value_bar};

const NAME_WIDTH: f32 = 214.0;
const VARIANT_WIDTHS: (f32, f32) = (250.0, 400.0);
const FIGURE_WIDTH: f32 = 186.0;

/// A column of names, then one for each variant. It scrolls sideways when they do not fit.
struct Grid {
    width: f32,
    column: f32,
}

impl Grid {
    fn show(ui: &mut Ui, name: &str, variants: &[VariantSummary], rows: impl FnOnce(&mut Ui, &Self)) {
        card(ui).inner_margin(egui::Margin::symmetric(0, size::TIGHT as i8)).show(ui, |ui| {
            let (room, count) = (ui.available_width(), variants.len() as f32);
            let column = ((room - NAME_WIDTH) / count).clamp(VARIANT_WIDTHS.0, VARIANT_WIDTHS.1).floor();
            let grid = Self { width: room.max(NAME_WIDTH + column * count), column };
            ScrollArea::horizontal().id_salt(name).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                let header = grid.row(ui, size::ROW);
                for (index, variant) in variants.iter().enumerate() {
                    let mut ui = cell(ui, grid.variant(header, index));
                    let name = legend_ui(&mut ui, index, &variant.name);
                    variant.kernel.as_ref().map(|kernel| name.on_hover_text(kernel));
                    if let Some(launches) = variant.counted_launches {
                        Text::new(&counted(launches, "launch")).font(font::small()).muted().show(&mut ui);
                    }
                }
                rows(ui, &grid);
            });
        });
    }

    fn row(&self, ui: &mut Ui, height: f32) -> Rect {
        ui.allocate_space(vec2(self.width, height)).1
    }

    fn name(row: Rect) -> Rect {
        row.with_min_x(row.left() + size::PAD).with_max_x(row.left() + NAME_WIDTH)
    }

    fn variant(&self, row: Rect, index: usize) -> Rect {
        let left = row.left() + NAME_WIDTH + self.column * index as f32;
        Rect::from_x_y_ranges(left + size::GAP..=left + self.column - size::TIGHT, row.y_range())
    }
}

pub fn ui(ui: &mut Ui, summary: &SpeedOfLight, variants: &[VariantSummary]) {
    let lines = if variants.len() > 1 { " Where none is known, a thin line compares the variants." } else { "" };
    note(ui, Tone::Muted, &format!("Blocks are in the order data travels. A bar is the share of the peak.{lines}"));
    Grid::show(ui, "metrics", variants, |ui, grid| {
        for (at, block) in summary.blocks.iter().enumerate() {
            let heading = grid.row(ui, size::ROW);
            ui.painter().hline(heading.x_range(), heading.top() + 0.5, Stroke::new(1.0, colors(ui).border));
            Text::strong(block.name).show(&mut cell(ui, Grid::name(heading)));
            // The names at the top soon scroll away.
            for (index, variant) in variants.iter().enumerate().filter(|_| at > 0 && variants.len() > 1) {
                Text::new(&variant.name).font(font::small()).muted().show(&mut cell(ui, grid.variant(heading, index)));
            }
            block.metrics.iter().for_each(|metric| metric_ui(ui, grid, metric, variants));
            ui.add_space(size::TIGHT);
        }
    });
}

fn metric_ui(ui: &mut Ui, grid: &Grid, metric: &MetricRow, variants: &[VariantSummary]) {
    let row = grid.row(ui, size::CHIP);
    if !ui.is_rect_visible(row) {
        return;
    }
    if ui.rect_contains_pointer(row) {
        ui.painter().rect_filled(row, 0.0, colors(ui).row_hovered);
    }
    let values = || metric.readings.iter().filter_map(Reading::value);
    let tone = if values().next().is_some() { Tone::Plain } else { Tone::Muted };
    Text::new(metric.name).tone(tone).show(&mut cell(ui, Grid::name(row)));
    for (index, (reading, variant)) in metric.readings.iter().zip(variants).enumerate() {
        let rect = grid.variant(row, index);
        let mut cell = cell(ui, rect);
        let bar_width = (rect.width() - FIGURE_WIDTH - size::GAP).max(size::CONTROL);
        let hint = match reading {
            Reading::Measured(value) => {
                let color = colors(ui).series(index);
                if let Some(percent) = value.percent_of_peak {
                    let name = format!("{} of {}", metric.name, variant.name);
                    value_bar(&mut cell, &name, percent as f32 / 100.0, bar_width, color);
                } else {
                    let (_, space) = cell.allocate_space(vec2(bar_width, size::GAP));
                    let largest = values().map(|value| value.value).fold(0.0, f64::max);
                    if values().count() > 1 && largest > 0.0 {
                        let end = space.left() + bar_width * (value.value / largest).max(0.0) as f32;
                        cell.painter().hline(space.left()..=end, space.center().y, Stroke::new(2.0, color));
                    }
                }
                Text::new(&with_unit(value.value, metric.unit)).show(&mut cell);
                if let Some(percent) = value.percent_of_peak.filter(|_| metric.unit != "%") {
                    Text::new(&with_unit(percent, "%")).muted().show(&mut cell);
                }
                explain(value, metric.unit)
            }
            Reading::NotCollected { missing } => {
                Text::new("not collected").muted().show(&mut cell);
                match missing.as_slice() {
                    [] => "This variant has no counters for this kernel".to_owned(),
                    _ => format!("Needs {}", listed(missing)),
                }
            }
            Reading::NoActivity => {
                Text::new("no activity").muted().show(&mut cell);
                "The kernel never used this, so the ratio has no value".to_owned()
            }
        };
        let id = egui::Id::unique(("reading", metric.name, index));
        ui.interact(rect, id, Sense::hover()).on_hover_text_at_pointer(hint);
    }
}

fn explain(value: &Value, unit: &str) -> String {
    let peak = match value.peak.zip(value.percent_of_peak) {
        Some(_) if unit == "%" => None,
        Some((peak, percent)) => Some(format!("{} of the peak, {}", with_unit(percent, "%"), with_unit(peak, unit))),
        None => Some("No peak is known".to_owned()),
    };
    let lines = [
        peak.as_deref(),
        Some(value.formula),
        value.uses_fenced_duration.then_some("ns is the fenced duration in the counter run, not a timing"),
        value.spans_passes.then_some("Made of counters from more than one run"),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

pub fn counters_ui(ui: &mut Ui, summary: &SpeedOfLight, variants: &[VariantSummary]) {
    Grid::show(ui, "counters", variants, |ui, grid| {
        for counter in &summary.counters {
            let row = grid.row(ui, size::CHIP);
            if !ui.is_rect_visible(row) {
                continue;
            }
            Text::mono(&counter.name).show(&mut cell(ui, Grid::name(row)));
            for (index, mean) in counter.per_launch.iter().enumerate() {
                let mut ui = cell(ui, grid.variant(row, index));
                match mean {
                    Some(mean) => Text::mono(&figure(*mean)).show(&mut ui),
                    None => Text::new("not collected").muted().show(&mut ui),
                };
            }
        }
    });
}
