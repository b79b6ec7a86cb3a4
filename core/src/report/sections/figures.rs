//! Figures side by side: the roofline, each hardware block's metrics, and the rest.

use super::{Extent, Layout};
use crate::document::{Axis, Block, Cell, Plot, PlotLine, PlotPoint, Section, Style, Table, Tone};
use crate::report::speed_of_light::{CounterRow, MetricRow, Reading, Value};
use crate::report::{Report, Roofline, VariantReport};
use rgp_capture_model::numbers::{figure, quantity};
use rgp_capture_model::words::{counted, listed};
use rgp_capture_model::{Unit, id};
use rgp_capture_profile::analysis::{definition, importance};

impl Roofline {
    /// Both of its axes are logarithmic.
    pub fn plot(&self) -> Plot {
        let [across, up] = self.ranges();
        let points = self.points.iter().map(|point| PlotPoint {
            label: point.variant.clone(),
            hint: format!(
                "{}: {} at {} FLOP/B",
                point.variant,
                quantity(point.gflops, Unit::Gflops),
                figure(point.flops_per_byte)
            ),
            place: [point.flops_per_byte.log10(), point.gflops.log10()],
        });
        let roofs = self
            .roofs()
            .into_iter()
            .map(|roof| PlotLine { label: roof.label, places: roof.ends.map(|end| end.map(f64::log10)).into() });
        Plot {
            name: "Roofline".to_owned(),
            axes: [Axis::logarithmic("Arithmetic intensity (FLOP/B)", across), Axis::logarithmic("GFLOP/s", up)],
            lines: roofs.collect(),
            points: points.collect(),
        }
    }
}

pub(super) fn roofline(layout: &Layout) -> Vec<Section> {
    let Some(roofline) = &layout.report.roofline else { return Vec::new() };
    let points = || roofline.points.iter().take(layout.most(3));
    let table = Table::of([
        Style::Words.column("Variant", points().map(|point| &point.variant)),
        Style::Number
            .column("Arithmetic intensity", points().map(|point| quantity(point.flops_per_byte, Unit::FlopsPerByte))),
        Style::Number.column("GFLOP/s", points().map(|point| figure(point.gflops))),
    ]);
    let plot = roofline.plot();
    let roofs = Vec::from_iter(plot.lines.iter().map(|roof| roof.label.as_str())).join("; ");
    let roofs = if roofs.is_empty() { roofs } else { format!("Roofs: {roofs}. ") };
    Vec::from_iter(Section::of(
        "Roofline",
        [Block::Plot(plot), Block::Table(table), Tone::Muted.paragraph(roofs + &roofline.caption)],
    ))
}

impl Report {
    /// Each block's metrics, for the variants at these places.
    pub fn metrics_table(&self, places: &[usize]) -> Table {
        let (mut groups, mut metrics) = (Vec::new(), Vec::new());
        for (block, rows) in self.speed_of_light.iter().flat_map(|all| all.telling()) {
            groups.push((metrics.len(), block.to_owned()));
            metrics.extend(rows);
        }
        let column = |(series, at): (usize, &usize)| {
            Style::Words.column(&self.variants[*at].name, metrics.iter().map(|metric| metric_cell(metric, *at, series)))
        };
        let names = Style::Words.column(
            "Metric (% of peak)",
            metrics.iter().map(|metric| Cell::from(metric.name).with_hint(metric.meaning)),
        );
        let table = Table::of([names].into_iter().chain(places.iter().enumerate().map(column)));
        let caveats = metrics.iter().map(|metric| metric.caveat.unwrap_or_default().to_owned());
        Table { groups: groups.into_iter().collect(), ..table }.with_notes(caveats)
    }

    /// The counters as they were collected, for the variants at these places.
    pub fn counters_table(&self, places: &[usize]) -> Table {
        let counters = || self.speed_of_light.iter().flat_map(|all| &all.counters);
        let column = |at: &usize| {
            let mean = |counter: &CounterRow| counter.per_launch[*at].map_or("not collected".to_owned(), figure);
            Style::Number.column(&self.variants[*at].name, counters().map(mean))
        };
        let names = Style::Code.column("Counters, per launch", counters().map(|counter| &counter.name));
        Table::of([names].into_iter().chain(places.iter().map(column)))
    }
}

fn metric_cell(metric: &MetricRow, variant: usize, series: usize) -> Cell {
    let muted = |text: &str, hint: String| Cell::toned(Tone::Muted, text).with_hint(hint).with_bar(None, series);
    match &metric.readings[variant] {
        Reading::NotCollected { missing } if missing.is_empty() => {
            muted("not collected", "It has no counters of this kernel".to_owned())
        }
        Reading::NotCollected { missing } => muted("not collected", format!("Needs {}", listed(missing))),
        Reading::NoActivity => muted("no activity", "The kernel never used this, so the ratio has no value".to_owned()),
        Reading::Unavailable { reason } => muted("unavailable", format!("Unknown, since {reason}")),
        Reading::Measured(value) => {
            let share = value
                .percent_of_peak
                .filter(|_| metric.unit != Unit::Percent)
                .map(|share| format!(" ({})", quantity(share, Unit::Percent)));
            Cell::from(quantity(value.value, metric.unit) + &share.unwrap_or_default())
                .with_hint(explain(value, metric))
                .with_bar(value.percent_of_peak.map(|percent| percent / 100.0), series)
        }
    }
}

fn explain(value: &Value, MetricRow { unit, .. }: &MetricRow) -> String {
    let peak = match value.peak.zip(value.percent_of_peak) {
        Some(_) if *unit == Unit::Percent => None,
        Some((peak, percent)) => {
            Some(format!("{} of the peak, {}", quantity(percent, Unit::Percent), quantity(peak, *unit)))
        }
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

pub(super) fn speed_of_light(layout: &Layout) -> Vec<Section> {
    /// A few counters are likely to have been asked for by name, whereas many come from a preset.
    const MOST_COUNTERS: usize = 16;
    let Some(all) = &layout.report.speed_of_light else { return Vec::new() };
    let places = layout.best_few(|variant| variant.counted_launches.is_some());
    let counters = match all.counters.len() <= layout.most(MOST_COUNTERS) {
        true => Block::Table(layout.report.counters_table(&places)),
        false => Tone::Muted
            .paragraph(format!("`summary --all` lists the {} themselves.", counted(all.counters.len(), "counter"))),
    };
    let notes = Tone::Muted.paragraphs(all.folded(layout.extent == Extent::All).into_iter().chain(all.notes.clone()));
    let blocks = [Block::Table(layout.report.metrics_table(&places))].into_iter().chain(notes);
    Vec::from_iter(Section::of("Speed of light", blocks.chain([counters])))
}

/// A row for each figure that `is_wanted` takes, with those that none of the variants knows last. Also gives their ids.
pub fn figures_table<'a>(variants: &[&'a VariantReport], is_wanted: impl Fn(&str) -> bool) -> (Table, Vec<&'a str>) {
    let mut ids = Vec::from_iter(variants.iter().flat_map(|variant| variant.figures.0.keys()).map(String::as_str));
    ids.retain(|id| is_wanted(id));
    ids.sort_by_cached_key(|id| {
        (variants.iter().all(|variant| variant.figures.value(id).is_none()), importance(id), *id)
    });
    ids.dedup();
    let cell = |variant: &VariantReport, id: &str| match (variant.figures.value(id), variant.unknown.get(id)) {
        (Some(value), _) => definition(id).show(value).into(),
        (None, Some(reason)) => Cell::toned(Tone::Muted, "unknown").with_hint(format!("Unknown, since {reason}")),
        (None, None) => Cell::toned(Tone::Muted, "not measured"),
    };
    let labels = ids.iter().map(|id| Cell::from(definition(id).label).with_hint(format!("{id} in exports")));
    let columns =
        variants.iter().map(|variant| Style::Number.column(&variant.name, ids.iter().map(|id| cell(variant, id))));
    let caveat = |id: &&str| variants.iter().find_map(|variant| variant.caveat_of(id)).unwrap_or_default().to_owned();
    (
        Table::of([Style::Words.column("Figure", labels)].into_iter().chain(columns))
            .with_notes(ids.iter().map(caveat)),
        ids,
    )
}

/// The known figures that neither the ranking nor speed of light shows.
pub(super) fn other_figures(layout: &Layout) -> Vec<Section> {
    let report = layout.report;
    let variants =
        Vec::from_iter(layout.best_few(|variant| variant.kernel.is_some()).iter().map(|at| &report.variants[*at]));
    let metrics = || report.speed_of_light.iter().flat_map(|table| &table.blocks).flat_map(|block| &block.metrics);
    let is_shown = |id: &str| {
        // Where the ranking leaves these out, they only repeat its time.
        [id::LAUNCHES, id::SPAN_NS, id::TIME_NS].contains(&id)
            || report.columns.iter().any(|column| column.id() == id)
            || metrics().any(|metric| metric.id == id && metric.is_collected())
    };
    let is_known = |id: &str| variants.iter().any(|variant| variant.figures.value(id).is_some());
    let (table, _) = figures_table(&variants, |id| is_known(id) && !is_shown(id));
    Vec::from_iter(Section::of("Other figures", [Block::Table(table)]))
}
