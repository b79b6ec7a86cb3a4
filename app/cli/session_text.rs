//! A session as text.

use std::path::Path;

use super::remedies::with_remedies;
use rgp_capture_core::model::attempt::Attempt;
use rgp_capture_core::model::capture::Capture;
use rgp_capture_core::model::command::typed;
use rgp_capture_core::model::kernel_name::short_name;
use rgp_capture_core::model::manifest::{Manifest, Origin};
use rgp_capture_core::model::plan::Variables;
use rgp_capture_core::model::words::{bytes, counted, extent, local_time};
use rgp_capture_core::report::compare::provenance;
use rgp_capture_core::store::session::file_in;

use super::print::{cell, facts, table};

/// The table of captures, and what to do about those that failed.
pub fn summary(manifest: &Manifest) -> String {
    let rows = manifest.captures.iter().map(row);
    let mut text = format!("{}: {}\n", manifest.name, manifest.tally());
    if manifest.simulated {
        text += "SIMULATED: no GPU was involved, and these traces measure nothing.\n";
    }
    text += &format!(
        "\n{}\n",
        table(
            [
                "Variant", "Mode", "Status", "Dispatch", "Kernel", "Grid", "VGPRs", "SGPRs", "LDS", "Scratch",
                "Spills", "Trace"
            ],
            rows
        )
    );

    for capture in manifest.captures.iter().filter(|capture| !capture.retired) {
        let result = capture.result();
        if let Some((attempt, failure)) = result.explaining().zip(result.failure()) {
            let advice = with_remedies(&failure.advice, &failure.remedies);
            let stage = attempt.stage.title().to_lowercase();
            text += &format!("{}: {} (stage: {stage})\n  {advice}\n", capture.title(), attempt.verdict());
        }
    }
    text.extend(manifest.comparability().iter().map(|difference| format!("Not comparable: {difference}.\n")));
    text += &format!("Session: {}\n", manifest.session);
    let has_data = |capture: &Capture| capture.result().readable().next().is_some();
    if manifest.plan.tool().has_summary() && manifest.captures.iter().any(has_data) {
        let summary = ["rgp-capture", "summary", &manifest.session].map(String::from);
        text += &format!("Next: {}\n", typed(&Variables::new(), &summary));
    }
    if manifest.outstanding() > 0 && manifest.origin != Origin::Imported {
        let rerun = ["rgp-capture", "rerun", &manifest.session].map(String::from);
        text += &format!(
            "Still owed: {}. Run: {}\n",
            counted(manifest.outstanding(), "capture"),
            typed(&Variables::new(), &rerun)
        );
    }
    text
}

fn row(capture: &Capture) -> [String; 12] {
    let (result, never_ran) = (capture.result(), Attempt::default());
    let attempt = result.shown().unwrap_or(&never_ran);
    let traced = &attempt.traced;
    let kernel = traced.kernel.clone().unwrap_or_default();
    [
        capture.variant.clone(),
        capture.mode.title().to_owned(),
        result.describe(),
        cell(attempt.conditions.window.number()),
        short_name(&kernel.name, 40),
        cell(traced.grid.map(extent)),
        cell(kernel.vgprs),
        cell(kernel.sgprs),
        cell(kernel.lds_bytes),
        cell(kernel.scratch_bytes),
        cell(kernel.spills()),
        cell(capture.result().size().map(bytes)),
    ]
}

/// The summary, then every run.
pub fn full(manifest: &Manifest) -> String {
    let folder = Path::new(&manifest.session);
    let mut text = summary(manifest)
        + &facts("", [("Created", Some(local_time(manifest.created))), ("Note", Some(manifest.note.clone()))]);
    for capture in &manifest.captures {
        for (at, attempt) in capture.attempts.iter().enumerate() {
            text += &format!("\n{}, {}: {}\n", capture.title(), capture.attempt_name(at), attempt.verdict());
            text += &attempt_facts(folder, attempt);
        }
    }
    if !manifest.preparations.is_empty() {
        let rows = manifest.preparations.iter().map(|run| {
            [run.variant.clone(), run.kind.title().to_owned(), cell(run.target_exit), run.target_log.clone()]
        });
        text += &format!("\n{}", table(["Variant", "Run", "Ended with", "Log"], rows));
    }
    text
}

fn attempt_facts(folder: &Path, attempt: &Attempt) -> String {
    let path = |recorded: &Option<String>| Some(file_in(folder, recorded.as_ref()?)?.display().to_string());
    let known = [
        ("Cause", attempt.cause().map(|cause| format!("{}, at stage {}", cause.id(), attempt.stage.title()))),
        ("Counters", Some(attempt.run.pass.join(" "))),
        ("Capture", Some(typed(&attempt.tool.env, &attempt.tool.command))),
        ("Target", Some(typed(&attempt.conditions.work.env, &attempt.conditions.work.command))),
        ("Output", path(&attempt.artifact().map(|artifact| artifact.path.clone()))),
        ("Rejected", path(&attempt.rejected().cloned())),
        ("Tool log", path(&attempt.logs.tool)),
        ("Target log", path(&attempt.logs.target)),
    ];
    facts(
        "  ",
        known
            .into_iter()
            .chain(provenance(attempt))
            .chain(attempt.notes.iter().map(|note| ("Note", Some(note.clone())))),
    )
}
