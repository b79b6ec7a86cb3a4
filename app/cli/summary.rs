//! `summary`: a session's report, most important first.

mod details;
pub(super) mod layout;

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use rgp_capture_core::measuring::{Profiles, load_session};
use rgp_capture_core::report::{Offer, Report, VariantReport, Why};
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::RECORD;
use rgp_capture_core::{import, report};
use rgp_capture_model::{Manifest, Remedy, Variables, typed};

use self::layout::{WIDTH, paragraph, split_table};
use super::exit::Verdict;
use super::print::{Output, columns, progress, say, while_saying};
use super::remedies::with_remedies;
use super::values::{MeasureOption, measure_option};

#[derive(Args)]
#[command(after_help = "Examples:\n  rgp-capture summary SESSION --baseline tile-32\n  rgp-capture summary \
                        out_results.db --kernel gemm")]
pub struct Options {
    /// A session, or anything that import takes; no session is made of it. Several paths are variants
    #[arg(value_name = "SESSION|PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    measure: MeasureOption,
    /// This kernel, not the operation; a part of its name will do
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Set the variants against this one, not the plan's
    #[arg(long, value_name = "VARIANT")]
    baseline: Option<String>,
    /// Show every variant, kernel and counter in each part
    #[arg(long)]
    all: bool,
}

pub fn run(_: &Workbench, arguments: &Options, output: Output) -> anyhow::Result<Verdict> {
    let Options { kernel, baseline, measure, .. } = arguments;
    let options =
        report::Options { kernel: kernel.clone(), baseline: baseline.clone(), measure: measure.measure.clone() };
    let (manifest, report) = report_of(&arguments.paths, &options)?;
    let manifest = &manifest;
    let has_data = manifest.captures.iter().any(|capture| !capture.result().verified.is_empty());
    ensure!(has_data, "there is no good capture to summarise.\n{}", failures(manifest));
    output.result(&report, || text(&report, manifest, arguments.all))?;
    for problem in &report.problems {
        say(format!("error: {problem}"));
    }
    let has_nothing_asked_for =
        options.measure.is_some() && report.variants.iter().all(|variant| variant.left_out.is_some());
    Ok(if report.problems.is_empty() && !has_nothing_asked_for { Verdict::Good } else { Verdict::Failed })
}

fn report_of(paths: &[PathBuf], options: &report::Options) -> anyhow::Result<(Manifest, Report)> {
    let Some(path) = paths.iter().find(|path| path.join(RECORD).is_file() || path.ends_with(RECORD)) else {
        return Ok(import::read(paths, &mut progress("Reading"))?.into_report(options)?);
    };
    ensure!(paths.len() == 1, "{} is a session, which is summarised alone. `compare` takes two", path.display());
    while_saying("Reading", || {
        let manifest = load_session(path)?;
        let report = Report::with_files(&manifest, &mut Profiles::default(), options)?;
        Ok((manifest, report))
    })
}

fn failures(manifest: &Manifest) -> String {
    let failures = manifest.captures.iter().filter_map(|capture| Some((capture.title(), capture.result().failure()?)));
    let lines: Vec<String> =
        failures.take(5).map(|(title, failure)| format!("{title}: {}. {}", failure.detail, failure.advice)).collect();
    if lines.is_empty() { "Nothing has been captured yet; rerun the session.".to_owned() } else { lines.join("\n") }
}

/// The answer, the ranking, and why. `run`, `import` and `show` print this too.
pub fn brief(report: &Report, all: bool) -> String {
    let answer = paragraph("", &format!("{}.", report.answer.headline))
        + &paragraph("", &report.answer.detail)
        + &paragraph("", &report.subject().join(" · "));
    let differences = report.differences.iter().map(|text| paragraph("", &format!("Not comparable: {text}")));
    joined([
        answer,
        ranking(report, all),
        remarks(report) + &String::from_iter(differences),
        offers(report),
        report.why.as_ref().map(why).unwrap_or_default(),
        report.focus().map(|focus| limits(report, focus)).unwrap_or_default(),
    ])
}

fn text(report: &Report, manifest: &Manifest, all: bool) -> String {
    let simulated = if report.simulated { "SIMULATED: these figures measure nothing.\n" } else { "" };
    let sol_notes = report.speed_of_light.iter().flat_map(|part| &part.notes);
    let notes = report.notes.iter().skip(report.differences.len()).chain(sol_notes);
    let others = report
        .ranked()
        .filter(|variant| all && variant.kernel.is_some())
        .skip(1)
        .map(|variant| limits(report, variant));
    joined([
        simulated.to_owned(),
        brief(report, all),
        joined(others),
        details::operations(report, all),
        details::roofline(report, all),
        details::speed_of_light(report, all),
        details::other_figures(report, all),
        details::instructions(report),
        details::kernels(report, all),
        notes.map(|note| paragraph("", note)).collect(),
        details::hand_offs(report, all),
        next_steps(report, manifest),
    ])
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Of a large sweep: the fastest, and the baseline.
fn ranking(report: &Report, all: bool) -> String {
    const MOST_ROWS: usize = 24;
    let is_shown: Vec<bool> =
        report.ranked().enumerate().map(|(row, variant)| all || row < MOST_ROWS || variant.is_baseline).collect();
    let mut table = report.table();
    for column in &mut table {
        let mut is_shown = is_shown.iter();
        column.cells.retain(|_| is_shown.next() == Some(&true));
    }
    match is_shown.iter().filter(|is_shown| !**is_shown).count() {
        0 => split_table(&table),
        more => split_table(&table) + &format!("`summary --all` lists the other {more}.\n"),
    }
}

/// Variants with the same remarks share a paragraph, which names every one.
fn remarks(report: &Report) -> String {
    let mut groups: Vec<(Vec<String>, Vec<&str>)> = Vec::new();
    for variant in report.ranked() {
        let remarks = variant.remarks();
        match groups.iter_mut().find(|(known, _)| *known == remarks) {
            Some((_, names)) => names.push(&variant.name),
            None => groups.push((remarks, vec![&variant.name])),
        }
    }
    groups.retain(|(remarks, _)| !remarks.is_empty());
    groups
        .iter()
        .map(|(remarks, names)| paragraph("", &format!("{}: {}.", names.join(", "), remarks.join("; "))))
        .collect()
}

fn offers(report: &Report) -> String {
    let row = |offer: &Offer| vec![format!("  {}", measure_option(&offer.measure)), offer.text.clone()];
    match &report.offers[..] {
        [] => String::new(),
        offers => format!("{}\n{}", report.offers_title(), columns(&Vec::from_iter(offers.iter().map(row)))),
    }
}

fn why(why: &Why) -> String {
    let row = |change: &rgp_capture_profile::analysis::Change| {
        vec![
            format!("  {}", change.label),
            format!("{} → {}", change.show_from(), change.show_to()),
            change.text.clone(),
        ]
    };
    let unchanged = why.unchanged_text().map(|text| paragraph("  ", &text));
    paragraph("", &why.title) + &columns(&why.rows().map(row).collect::<Vec<_>>()) + &unchanged.unwrap_or_default()
}

fn limits(report: &Report, variant: &VariantReport) -> String {
    let mut text = paragraph("", &report.limits_title(variant));
    for finding in &variant.findings {
        let gain = finding.gain_text().unwrap_or_default();
        text += format!("  {:<width$}{gain}", finding.title, width = WIDTH - 2 - gain.len()).trim_end();
        text += &format!("\n{}", paragraph("    ", &format!("{} {}", finding.evidence, finding.advice)));
    }
    text.extend(variant.without_findings_text().map(|line| paragraph("  ", line)));
    text.extend(
        variant.occupancy_text().into_iter().chain(variant.unmeasured_text()).map(|line| paragraph("  ", &line)),
    );
    text
}

/// A command for each of the report's remedies.
pub fn next_steps(report: &Report, manifest: &Manifest) -> String {
    let best = format!("--only={}", report.focus().map_or("", |variant| &variant.name));
    // Only figures that both have can say why one beats the other.
    let rival = report.focus().and_then(|best| report.rival_of(best)).filter(|rival| !rival.has_counter_capture);
    let rival = rival.map(|rival| format!("--only={}", rival.name));
    let step = |remedy: &Remedy| {
        let (purpose, options) = match remedy {
            Remedy::CaptureOutdated => ("To retake what is outdated", vec!["--outdated"]),
            Remedy::SettleEdit => ("To time the edit against the code as it was", vec![]),
            Remedy::Rerun => ("To capture what is missing", vec![]),
            Remedy::AddRounds => ("To settle what is undecided", vec!["--repeats", "auto"]),
            Remedy::CaptureTiming => ("To measure the time", vec![&best, "--mode", "timing"]),
            Remedy::CaptureCounters => (
                "To measure the rest",
                [best.as_str()].into_iter().chain(rival.as_deref()).chain(["--mode", "counters"]).collect(),
            ),
            Remedy::CaptureStep => return Some(format!("{}\n", with_remedies("", &[*remedy]))),
            _ => return None,
        };
        let command = if *remedy == Remedy::SettleEdit { "settle" } else { "rerun" };
        let words = ["rgp-capture", command, &manifest.session].into_iter().chain(options);
        Some(format!("{purpose}:\n  {}\n", typed(&Variables::new(), &Vec::from_iter(words.map(String::from)))))
    };
    report.remedies.iter().filter_map(step).collect()
}
