//! `summary`: kernel time and speed of light, with variants side by side.

use std::path::PathBuf;

use clap::Args;
use rgp_capture_core::runner::Workbench;

use rgp_capture_core::model::kernel_name::short_name;
use rgp_capture_core::model::numbers::{duration, figure, with_unit};
use rgp_capture_core::report::measure::load_session;
use rgp_capture_core::summary::speed_of_light::{Reading, SpeedOfLight};
use rgp_capture_core::summary::{SessionData, Summary};

use super::exit::Verdict;
use super::print::{Output, cell, columns, say, table};

const BAR_CELLS: usize = 10;
const NOT_COLLECTED: &str = "not collected";

#[derive(Args)]
pub struct Options {
    session: PathBuf,
    /// This kernel, not the captured or costliest one
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

pub fn run(_workbench: &Workbench, options: &Options, output: Output) -> anyhow::Result<Verdict> {
    let summary = SessionData::load(&load_session(&options.session)?)?.summarise(options.kernel.as_deref())?;
    output.result(&summary, || text(&summary))?;
    summary.problems.iter().for_each(|problem| say(format!("error: {problem}")));
    Ok(if summary.problems.is_empty() { Verdict::Good } else { Verdict::Failed })
}

fn text(summary: &Summary) -> String {
    let mut parts = Vec::new();
    if summary.simulated {
        parts.push("SIMULATED: these figures measure nothing.\n".to_owned());
    }
    let kernels = summary.variants.iter().map(|variant| {
        let kernel = variant.kernel.as_ref().map_or("no data on this kernel".to_owned(), |name| short_name(name, 70));
        [variant.name.clone(), kernel, cell(variant.gpu.as_ref()), cell(variant.counted_launches)]
    });
    parts.push(table(["Variant", "Kernel", "GPU", "Launches counted"], kernels));
    if summary.variants.iter().any(|variant| variant.timing.is_some()) {
        parts.push(timing(summary));
    }
    if let Some(speed_of_light) = &summary.speed_of_light {
        let header = |title: &str| {
            let names = summary.variants.iter().map(|variant| variant.name.clone());
            [title.to_owned()].into_iter().chain(names).collect::<Vec<_>>()
        };
        parts.push(metrics(speed_of_light, header("Speed of light (% of peak)")));
        let counters = speed_of_light.counters.iter().map(|counter| {
            let means = counter.per_launch.iter().map(|mean| mean.map_or(NOT_COLLECTED.to_owned(), figure));
            [format!("  {}", counter.name)].into_iter().chain(means).collect()
        });
        parts.push(columns(&[header("Counters, per launch")].into_iter().chain(counters).collect::<Vec<_>>()));
    }
    let notes = summary.speed_of_light.iter().flat_map(|part| &part.notes).chain(&summary.notes);
    parts.push(notes.map(|note| format!("{note}\n")).collect());
    if summary.kernels.len() > 1 {
        parts.push(format!("The session has {} kernels; --kernel NAME summarises another.\n", summary.kernels.len()));
    }
    parts.extend(summary.hand_offs.iter().map(|next| {
        format!("{} · {}: {}\n  {}\n", next.variant, next.tool, next.purpose, next.command.replace('\n', "\n  "))
    }));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn timing(summary: &Summary) -> String {
    let rows = summary.variants.iter().map(|variant| {
        let name = format!("  {}", variant.name);
        let span = |from, to| format!("{} to {}", duration(from), duration(to));
        match variant.timing {
            None => [name, NOT_COLLECTED.to_owned(), String::new(), String::new(), String::new()],
            Some(spread) => [
                name,
                duration(spread.median_ns),
                span(spread.lower_quartile_ns, spread.upper_quartile_ns),
                span(spread.min_ns, spread.max_ns),
                spread.launches.to_string(),
            ],
        }
    });
    table(["Kernel time", "Median", "Middle half", "Range", "Launches"], rows)
}

fn metrics(speed_of_light: &SpeedOfLight, mut header: Vec<String>) -> String {
    // Each name stands over its figures, which come after the bars.
    header.iter_mut().skip(1).for_each(|name| name.insert_str(0, &" ".repeat(BAR_CELLS + 1)));
    let mut rows = vec![header];
    for block in &speed_of_light.blocks {
        rows.push(vec![block.name.to_owned()]);
        for metric in &block.metrics {
            let readings = metric.readings.iter().map(|reading| reading_text(reading, metric.unit));
            rows.push([format!("  {}", metric.name)].into_iter().chain(readings).collect());
        }
    }
    columns(&rows)
}

fn reading_text(reading: &Reading, unit: &str) -> String {
    let (percent, words) = match reading {
        Reading::NotCollected { .. } => (None, NOT_COLLECTED.to_owned()),
        Reading::NoActivity => (None, "no activity".to_owned()),
        Reading::Measured(value) => {
            let share =
                value.percent_of_peak.filter(|_| unit != "%").map(|percent| format!(" ({})", with_unit(percent, "%")));
            (value.percent_of_peak, with_unit(value.value, unit) + &share.unwrap_or_default())
        }
    };
    let bar = percent.map_or(" ".repeat(BAR_CELLS), |percent| {
        let filled = ((percent / 100.0 * BAR_CELLS as f64).round() as usize).min(BAR_CELLS);
        "█".repeat(filled) + &"·".repeat(BAR_CELLS - filled)
    });
    format!("{bar} {words}")
}
