//! The parts of a summary that follow its answer.

use rgp_capture_core::report::{Report, VariantReport};
use rgp_capture_model::numbers::{duration, figure, percent, with_unit};
use rgp_capture_model::words::{cell, counted, extent};
use rgp_capture_model::{id, short_name};
use rgp_capture_profile::analysis::{definition, importance};

use super::layout::{clipped, number_column, paragraph, split_table, text_column};

const MOST_VARIANTS: usize = 3;
const MOST_KERNELS: usize = 8;

fn shown(report: &Report, all: bool, has_data: impl Fn(&VariantReport) -> bool) -> Vec<usize> {
    report.best_few(if all { usize::MAX } else { MOST_VARIANTS }, has_data)
}

/// `cell` is given a row and a variant's place.
fn side_by_side(
    report: &Report,
    places: &[usize],
    title: &str,
    labels: Vec<String>,
    cell: impl Fn(usize, usize) -> String,
) -> String {
    let rows = labels.len();
    let variant = |at: &usize| number_column(&report.variants[*at].name, (0..rows).map(|row| cell(row, *at)));
    split_table(&[text_column(title, labels)].into_iter().chain(places.iter().map(variant)).collect::<Vec<_>>())
}

pub fn roofline(report: &Report, all: bool) -> String {
    let Some(roofline) = &report.roofline else { return String::new() };
    let points = || roofline.points.iter().take(if all { usize::MAX } else { MOST_VARIANTS });
    let roofs: Vec<String> = roofline.roofs().into_iter().map(|roof| roof.label).collect();
    let roofs = if roofs.is_empty() { String::new() } else { format!("Roofs: {}.", roofs.join("; ")) };
    split_table(&[
        text_column("Roofline", points().map(|point| format!("  {}", point.variant))),
        number_column("FLOPs for each byte", points().map(|point| figure(point.flops_per_byte))),
        number_column("GFLOP/s", points().map(|point| figure(point.gflops))),
    ]) + &paragraph("  ", &format!("{roofs} {}", roofline.caption))
}

pub fn speed_of_light(report: &Report, all: bool) -> String {
    let Some(table) = &report.speed_of_light else { return String::new() };
    let places = shown(report, all, |variant| variant.counted_launches.is_some());
    let (mut labels, mut metrics) = (Vec::new(), Vec::new());
    for (block, rows) in table.collected() {
        labels.push(block.to_owned());
        metrics.push(None);
        labels.extend(rows.iter().map(|metric| format!("  {}", metric.name)));
        metrics.extend(rows.into_iter().map(Some));
    }
    let reading = |row: usize, at| metrics[row].map(|metric| metric.cell(at)).unwrap_or_default();
    let mut text = if labels.is_empty() {
        String::new()
    } else {
        side_by_side(report, &places, "Speed of light (% of peak)", labels, reading)
    };
    text += &paragraph("", &table.not_collected().unwrap_or_default());
    // A few counters are likely to have been asked for by name, whereas many come from a preset.
    if all || table.counters.len() <= 16 {
        let names = table.counters.iter().map(|counter| format!("  {}", counter.name)).collect();
        let mean =
            |row: usize, at: usize| table.counters[row].per_launch[at].map_or("not collected".to_owned(), figure);
        if !table.counters.is_empty() {
            text += &format!("\n{}", side_by_side(report, &places, "Counters, per launch", names, mean));
        }
    } else {
        text += &format!("--all lists the {} themselves.\n", counted(table.counters.len(), "counter"));
    }
    text
}

/// The figures that neither the ranking nor speed of light shows, and why any are unknown.
pub fn other_figures(report: &Report, all: bool) -> String {
    let places = shown(report, all, |variant| variant.kernel.is_some());
    let variants = || places.iter().map(|at| &report.variants[*at]);
    let metrics = || report.speed_of_light.iter().flat_map(|table| &table.blocks).flat_map(|block| &block.metrics);
    let is_shown = |id: &str| {
        // Where the ranking leaves these out, they only repeat its time.
        [id::LAUNCHES, id::SPAN_NS, id::TIME_NS].contains(&id)
            || report.columns.iter().any(|column| column.id() == id)
            || metrics().any(|metric_row| metric_row.id == id && metric_row.is_collected())
    };
    let mut ids: Vec<&str> =
        variants().flat_map(|variant| variant.figures.known()).map(|(id, _)| id).filter(|id| !is_shown(id)).collect();
    ids.sort_by_key(|id| (importance(id), *id));
    ids.dedup();
    let labels = ids.iter().map(|id| format!("  {}", definition(id).label)).collect();
    let value = |row: usize, at: usize| {
        cell(report.variants[at].figures.value(ids[row]).map(|value| definition(ids[row]).show(value)))
    };
    let mut text =
        if ids.is_empty() { String::new() } else { side_by_side(report, &places, "Other figures", labels, value) };

    text.extend(report.focus().iter().flat_map(|focus| focus.unknown_texts()).map(|line| paragraph("", &line)));
    text
}

pub fn instructions(report: &Report) -> String {
    let Some(variant) = report.ranked().find(|variant| !variant.instructions.is_empty()) else { return String::new() };
    let rows = || variant.instructions.iter();
    paragraph("", &format!("Costliest instructions of {}", variant.name))
        + &split_table(&[
            text_column("  Instruction", rows().map(|instruction| format!("  {}", clipped(&instruction.text, 30)))),
            number_column("Latency", rows().map(|instruction| with_unit(instruction.latency_percent, "%"))),
            number_column("Stalls", rows().map(|instruction| figure(instruction.stall_cycles as f64))),
            number_column("Hits", rows().map(|instruction| figure(instruction.hits as f64))),
            text_column(
                "Source",
                rows().map(|instruction| clipped(instruction.source.as_deref().unwrap_or_default(), 18)),
            ),
        ])
}

pub fn operations(report: &Report, all: bool) -> String {
    let (variants, kernels) = if all { (usize::MAX, usize::MAX) } else { (MOST_VARIANTS, MOST_KERNELS) };
    let tables = report.operation_tables(variants, kernels).into_iter().map(|(title, mut columns)| {
        let names = &mut columns[0];
        for cell in names.cells.iter_mut().chain([&mut names.heading]) {
            cell.insert_str(0, "  ");
        }
        paragraph("", &title) + &split_table(&columns)
    });
    tables.collect::<Vec<_>>().join("\n")
}

/// Of the fastest variant's whole run, or of each variant's.
pub fn kernels(report: &Report, all: bool) -> String {
    let variants = report.ranked().take(if all { usize::MAX } else { 1 }).filter(|variant| variant.kernels.len() > 1);
    variants.map(|variant| kernels_of(report, variant, all)).collect::<Vec<_>>().join("\n")
}

fn kernels_of(report: &Report, variant: &VariantReport, all: bool) -> String {
    let title = if report.variants.len() > 1 {
        format!("The whole run of {}", variant.name)
    } else {
        "The whole run".to_owned()
    };
    let rows = || variant.kernels.iter().take(if all { usize::MAX } else { MOST_KERNELS });
    let grid = |kernel: &rgp_capture_profile::analysis::KernelTotal| {
        cell(kernel.grid.map(|grid| extent(grid).replace(' ', "") + if kernel.has_other_grids { "…" } else { "" }))
    };
    paragraph("", &title)
        + &split_table(&[
            text_column("Kernel", rows().map(|kernel| short_name(&kernel.name, 30))),
            number_column("Launches", rows().map(|kernel| figure(kernel.launches as f64))),
            number_column("Total", rows().map(|kernel| cell(kernel.total_ns.map(|ns| duration(ns as f64))))),
            number_column("Share", rows().map(|kernel| cell(kernel.share_percent.map(|share| percent(share / 100.0))))),
            number_column("Median", rows().map(|kernel| cell(kernel.median_ns.map(duration)))),
            number_column("Grid", rows().map(|kernel| clipped(&grid(kernel), 11))),
        ])
        + &format!("There are {} kernels; --kernel NAME summarises another.\n", variant.kernels.len())
}

/// Commands are not wrapped, so that they can be pasted.
pub fn hand_offs(report: &Report, all: bool) -> String {
    let mut tools = Vec::new();
    let mut text = String::new();
    for next in &report.hand_offs {
        if all || !tools.contains(&next.tool) {
            tools.push(next.tool);
            text += &paragraph("", &format!("{} · {}: {}", next.variant, next.tool, next.purpose));
            text += &format!("  {}\n", next.command.replace('\n', "\n  "));
        }
    }
    text
}
