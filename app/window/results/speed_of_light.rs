//! Each hardware block's metrics as bars, for a few variants side by side. What was not collected is one line.

use egui::Ui;
use rgp_capture_core::report::{CounterRow, MetricRow, Reading, Value};
use rgp_capture_model::numbers::{figure, with_unit};
use rgp_capture_model::words::{counted, listed};

use super::View;
use crate::window::theme::{Tone, colors, size};
use crate::window::widgets::{Column, Table, Text, card, disclosure, note, value_bar};

const NAME_WIDTH: f32 = 240.0;
const VARIANT_WIDTH: f32 = 250.0;
const FIGURE_WIDTH: f32 = 170.0;
const LONGEST_BAR: f32 = 240.0;

enum Line<'a> {
    Heading(&'a str),
    Metric(&'a MetricRow),
    Caveat(&'a str),
    Counter(&'a CounterRow),
}

pub fn ui(ui: &mut Ui, view: &mut View) {
    let report = view.report;
    let Some(table) = &report.speed_of_light else { return };
    let room = (((ui.available_width() - NAME_WIDTH) / VARIANT_WIDTH) as usize).max(1);
    let mut places = report.best_few(room, |variant| variant.counted_launches.is_some());
    let selected = view
        .selected
        .filter(|variant| variant.counted_launches.is_some())
        .and_then(|variant| view.loaded.place_of(&variant.name));
    if let Some(selected) = selected.filter(|selected| !places.contains(selected)) {
        places.remove(places.len().saturating_sub(2));
        places.insert(0, selected);
    }

    let more = if places.len() == room && report.variants.len() > room {
        " Select a variant in Ranking to see it here."
    } else {
        ""
    };
    let texts = [format!("A bar is the share of the peak.{more}")].into_iter().chain(table.notes.iter().cloned());
    note(ui, Tone::Muted, &texts.collect::<Vec<_>>().join(" "));
    if let Some(text) = table.not_collected() {
        Text::new(&text).muted().show(ui);
    }
    let mut lines = Vec::new();
    for (block, metrics) in table.collected() {
        lines.push(Line::Heading(block));
        for metric in metrics {
            lines.push(Line::Metric(metric));
            lines.extend(metric.caveat.map(Line::Caveat));
        }
    }
    // With no metric to show, the counters are all that was measured.
    if lines.is_empty()
        || disclosure(ui, &format!("Show the {} as collected", counted(table.counters.len(), "counter")))
    {
        let counters = table.counters.iter().map(Line::Counter);
        lines.splice(0..0, [Line::Heading("Counters, for one launch")].into_iter().chain(counters));
    }

    let mut columns = vec![Column::fixed("Metric", NAME_WIDTH)];
    columns.extend(places.iter().map(|at| Column::flexible(&report.variants[*at].name, 100.0, 1.0)));
    let count = |counter: &CounterRow, at: usize| counter.per_launch[at].map_or("not collected".to_owned(), figure);
    let cells = |cell: &dyn Fn(usize) -> String| places.iter().map(|at| cell(*at)).collect::<Vec<_>>().join(", ");
    let name = |row: usize| match lines[row] {
        Line::Heading(text) | Line::Caveat(text) => text.to_owned(),
        Line::Metric(metric) => format!("{}: {}", metric.name, cells(&|at| metric.cell(at))),
        Line::Counter(counter) => format!("{}: {}", counter.name, cells(&|at| count(counter, at))),
    };
    let cell_ui = |ui: &mut Ui, row: usize, column: usize| {
        if column == 0 && !matches!(lines[row], Line::Heading(_)) {
            ui.add_space(size::PAD);
        }
        match (&lines[row], column.checked_sub(1)) {
            (Line::Heading(block), None) => Text::strong(block).show(ui),
            (Line::Heading(_), Some(_)) | (Line::Caveat(_), None) => return,
            (Line::Caveat(text), Some(_)) => Text::new(text).muted().show(ui),
            (Line::Metric(metric), None) => Text::new(metric.name).show(ui),
            (Line::Metric(metric), Some(side)) => reading_ui(ui, metric, places[side], side),
            (Line::Counter(counter), None) => Text::mono(&counter.name).show(ui),
            (Line::Counter(counter), Some(side)) => Text::mono(&count(counter, places[side])).show(ui),
        };
    };
    let span = |row: usize| matches!(lines[row], Line::Caveat(_)).then_some(1..places.len() + 1);
    let table = Table::new("Metrics", &columns, lines.len())
        .spanning(&span)
        .row_height(size::COMPACT_ROW)
        .most_height(ui.available_height() - 2.0);
    card(ui).show(ui, |ui| table.show(ui, name, cell_ui));
}

fn reading_ui(ui: &mut Ui, metric: &MetricRow, variant: usize, side: usize) -> egui::Response {
    let bar_width = (ui.available_width() - FIGURE_WIDTH).clamp(size::CONTROL, LONGEST_BAR);
    let reading = &metric.readings[variant];
    match reading.value().and_then(|value| value.percent_of_peak) {
        Some(percent) => value_bar(ui, metric.name, percent as f32 / 100.0, bar_width, colors(ui).series(side)),
        None => ui.allocate_response(egui::vec2(bar_width, size::GAP), egui::Sense::hover()),
    };
    let tone = if reading.value().is_some() { Tone::Plain } else { Tone::Muted };
    Text::new(&metric.cell(variant)).tone(tone).without_tooltip().show(ui).on_hover_ui(|ui| {
        ui.label(match reading {
            Reading::Measured(value) => explain(value, metric.unit),
            Reading::NotCollected { missing } if missing.is_empty() => "It has no counters of this kernel".to_owned(),
            Reading::NotCollected { missing } => format!("Needs {}", listed(missing)),
            Reading::NoActivity => "The kernel never used this, so the ratio has no value".to_owned(),
            Reading::Unavailable { reason } => format!("Unknown, since {reason}"),
        });
    })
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
