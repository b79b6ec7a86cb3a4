//! `compare`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::Args;
use rgp_capture_core::export::read_manifest;
use rgp_capture_core::measuring::complete;
use rgp_capture_core::report::{Comparison, FigureRow, Likeness, Pair, Row};
use rgp_capture_model::numbers::quantity;
use rgp_capture_model::words::listed;
use rgp_capture_model::{Manifest, id};

use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::history;

use super::exit::Verdict;
use super::print::{Output, table};
use super::setup::settings;

#[derive(Args)]
#[command(after_help = "Examples:\n  rgp-capture compare MONDAY FRIDAY\n  rgp-capture compare SESSION --left \
                        tile-32:counters --right tile-64:counters")]
pub struct Compare {
    /// A session, or an exported manifest or zip
    first: PathBuf,
    /// Another. Without it, the first is set against its plan's last run, or --left against --right within it
    second: Option<PathBuf>,
    /// One capture of the first
    #[arg(long, value_name = "VARIANT[:MODE]")]
    left: Option<String>,
    /// One capture of the second
    #[arg(long, value_name = "VARIANT[:MODE]")]
    right: Option<String>,
    /// Show what is the same too
    #[arg(long)]
    all: bool,
}

pub fn compare(workbench: &Workbench, options: &Compare, output: Output) -> anyhow::Result<Verdict> {
    let first = read(&options.first)?;
    let (left, right) = match &options.second {
        Some(second) => (first, read(second)?),
        None if options.left.is_some() && options.right.is_some() => (first.clone(), first),
        None => {
            let earlier = history::last_run(&workbench.home, &settings(workbench), &first)
                .map_err(|error| anyhow!("{error}. Name a second session, or two captures with --left and --right"))?;
            (read(&earlier.session)?, first)
        }
    };
    let comparison = match (options.left.as_deref(), options.right.as_deref()) {
        (None, None) => Comparison::of_sessions(&left, &right),
        (one, other) => Comparison::of_captures(
            (&left, left.choose_one(one.or(other.filter(|_| left.captures.len() > 1))).context("--left")?),
            (&right, right.choose_one(other.or(one.filter(|_| right.captures.len() > 1))).context("--right")?),
        ),
    };
    output.result(&comparison, || text(&comparison, options.all))?;
    Ok(Verdict::Good)
}

/// An exported manifest has only the figures that it carries; the paths in it are another machine's.
fn read(path: &Path) -> anyhow::Result<Manifest> {
    let mut manifest = read_manifest(path)?;
    if path.is_dir() {
        complete(&mut manifest);
    }
    Ok(manifest)
}

fn text(comparison: &Comparison, all: bool) -> String {
    let mut text = format!("A: {}\nB: {}\n", comparison.left, comparison.right);
    for (side, only) in [("A", &comparison.only_left), ("B", &comparison.only_right)] {
        if !only.is_empty() {
            text += &format!("Only in {side}: {}\n", listed(only));
        }
    }
    text.extend(comparison.shared_texts().iter().map(|difference| format!("! {difference}\n")));
    if comparison.pairs.is_empty() {
        text += "\nNo variant and mode is in both. Name two captures with --left and --right.\n";
    }
    let is_alone = comparison.pairs.len() == 1;
    text.extend(comparison.pairs.iter().map(|pair| pair_text(pair, all, is_alone)));
    text
}

fn pair_text(pair: &Pair, all: bool, is_alone: bool) -> String {
    let is_shown =
        |likeness: Likeness| all || likeness <= if is_alone { Likeness::Incidental } else { Likeness::Unknown };
    let is_figure_shown = |row: &&FigureRow| is_shown(row.likeness) || row.id == id::OPERATION_NS;
    let figures = pair.figures.iter().filter(is_figure_shown).map(figure_cells);
    let facts = pair.facts.iter().filter(|row| is_shown(row.likeness) && (all || !pair.shared.contains(&row.label)));
    let facts = facts.map(fact_cells);
    let headings = |what| ["", what, "A", "B", "B against A"];
    let tables = [table(headings("Figure"), figures), table(headings("Condition"), facts)];
    let tables: Vec<String> = tables.into_iter().filter(|table| !table.trim().is_empty()).collect();
    format!("\n{}: {}\n{}", pair.title(), pair.verdict(), tables.join("\n"))
}

fn shortened(label: &str, text: &str) -> String {
    if label.ends_with("SHA-256") { format!("{text:.16}") } else { text.to_owned() }
}

fn mark(likeness: Likeness) -> String {
    let mark = match likeness {
        Likeness::Different => "!",
        Likeness::Unknown => "?",
        Likeness::Incidental => "~",
        Likeness::Same => "=",
    };
    mark.to_owned()
}

fn fact_cells(row: &Row<String>) -> [String; 5] {
    let show = |value: &Option<String>| value.as_ref().map_or("unknown".to_owned(), |text| shortened(row.label, text));
    [mark(row.likeness), row.label.to_owned(), show(&row.left), show(&row.right), String::new()]
}

fn figure_cells(row: &FigureRow) -> [String; 5] {
    let show = |value: Option<f64>| value.map_or("unknown".to_owned(), |value| quantity(value, row.unit));
    [mark(row.likeness), row.label.clone(), show(row.left), show(row.right), row.change.clone().unwrap_or_default()]
}
