//! `compare`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use rgp_capture_core::export::manifest_file::read_manifest;
use rgp_capture_core::model::words::listed;
use rgp_capture_core::report::compare::{Comparison, Likeness, Pair, Row};

use super::exit::Verdict;
use super::print::{Output, table};

#[derive(Args)]
#[command(after_help = "Examples:\n  rgp-capture compare MONDAY FRIDAY\n  rgp-capture compare SESSION --left \
                        tile-32:counters --right tile-64:counters")]
pub struct Compare {
    /// A session, or an exported manifest or zip
    first: PathBuf,
    /// Another; without it, --left and --right are both of the first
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

pub fn compare(options: &Compare, output: Output) -> anyhow::Result<Verdict> {
    let names_both = options.left.is_some() && options.right.is_some();
    ensure!(options.second.is_some() || names_both, "name a second session, or two captures with --left and --right");
    let left = read_manifest(&options.first)?;
    let right = options.second.as_deref().map_or_else(|| Ok(left.clone()), read_manifest)?;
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

fn text(comparison: &Comparison, all: bool) -> String {
    let mut text = format!("A: {}\nB: {}\n", comparison.left, comparison.right);
    for (side, only) in [("A", &comparison.only_left), ("B", &comparison.only_right)] {
        if !only.is_empty() {
            text += &format!("Only in {side}: {}\n", listed(only));
        }
    }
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
    let facts =
        pair.facts.iter().filter(|row| is_shown(row.likeness)).map(|row| cells(row, |text| shortened(row.label, text)));
    let resources = pair.resources.iter().filter(|row| is_alone || is_shown(row.likeness)).map(|row| {
        const WIDTH: u64 = 20;
        let most = u64::from(row.left.max(row.right).unwrap_or(0).max(1));
        cells(row, |amount| format!("{amount:<6} {}", "#".repeat((u64::from(*amount) * WIDTH).div_ceil(most) as usize)))
    });
    let mut rows: Vec<(Likeness, [String; 4])> = facts.chain(resources).collect();
    rows.sort_by_key(|(likeness, _)| *likeness);
    let title = format!("\n{}: {}\n", pair.title(), pair.verdict());
    if rows.is_empty() { title } else { title + &table(["", "", "A", "B"], rows.into_iter().map(|(_, cells)| cells)) }
}

fn shortened(label: &str, text: &str) -> String {
    if label.ends_with("SHA-256") { format!("{text:.16}") } else { text.to_owned() }
}

fn cells<T>(row: &Row<T>, show: impl Fn(&T) -> String) -> (Likeness, [String; 4]) {
    let mark = match row.likeness {
        Likeness::Different => "!",
        Likeness::Unknown => "?",
        Likeness::Incidental => "~",
        Likeness::Same => "=",
    };
    let [left, right] = [&row.left, &row.right].map(|value| value.as_ref().map_or_else(|| "unknown".to_owned(), &show));
    (row.likeness, [mark.to_owned(), row.label.to_owned(), left, right])
}
