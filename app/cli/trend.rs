//! `trend`: the figures of the sessions that the history finds, oldest first.

use clap::Args;
use rgp_capture_core::report::Trend;
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::history;
use rgp_capture_core::store::history::Query;
use rgp_capture_model::words::{cell, local_time};

use super::exit::Verdict;
use super::print::{Output, columns, say};
use super::setup::settings;

#[derive(Args)]
#[command(after_help = "Example:\n  rgp-capture trend gemm 9070")]
pub struct Options {
    /// Words to find in the name, a kernel, a variant, the GPU or the note
    text: Vec<String>,
    /// Only this variant
    #[arg(long)]
    variant: Option<String>,
}

pub fn run(workbench: &Workbench, options: &Options, output: Output) -> anyhow::Result<Verdict> {
    let all = history::list(&workbench.home, &settings(workbench));
    let mut trend = Trend::load(Query { text: options.text.join(" "), ..Query::default() }.select(&all));
    if let Some(name) = &options.variant {
        for session in &mut trend.sessions {
            session.variants.retain(|variant| variant.name == *name);
        }
    }
    for problem in &trend.problems {
        say(format!("warning: left out: {problem}"));
    }
    output.result(&trend, || match trend.sessions.iter().all(|session| session.variants.is_empty()) {
        true => format!("No session with figures matches, of {}.\n", all.len()),
        false => text(&trend),
    })?;
    Ok(Verdict::Good)
}

fn text(trend: &Trend) -> String {
    let figures = trend.columns();
    let headings = ["Created", "Commit", "Variant"].map(String::from).into_iter();
    let mut rows: Vec<Vec<String>> =
        vec![headings.chain(figures.iter().map(|column| column.heading.clone())).collect()];
    // Each with the row that it goes before.
    let mut changes = Vec::new();
    for session in &trend.sessions {
        changes.extend(session.changes.iter().map(|change| (rows.len(), format!("-- {change}\n"))));
        for variant in &session.variants {
            let start = [local_time(session.created), cell(variant.commit.as_ref()), variant.name.clone()];
            let cells = figures.iter().map(|column| column.cell(&variant.figures));
            let remarks = session.simulated.then(|| "simulated".to_owned()).into_iter().chain(variant.remarks.clone());
            rows.push(start.into_iter().chain(cells).chain([remarks.collect::<Vec<_>>().join("; ")]).collect());
        }
    }
    let mut text = String::new();
    for (row, line) in columns(&rows).split_inclusive('\n').enumerate() {
        text.extend(changes.iter().filter(|(before, _)| *before == row).map(|(_, change)| change.as_str()));
        text += line;
    }
    text + "\nThese sessions did not take turns, so a small step may be noise. `gate` can tell.\n"
}
