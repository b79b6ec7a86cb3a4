//! A session as text.

use std::path::Path;

use rgp_capture_core::model::attempt::Attempt;
use rgp_capture_core::model::command::typed;
use rgp_capture_core::model::kernel_name::short_name;
use rgp_capture_core::model::manifest::{Capture, Manifest, Origin};
use rgp_capture_core::model::plan::Variables;
use rgp_capture_core::model::words::{bytes, counted, extent, local_time};
use rgp_capture_core::runner::fingerprint::ProgramHashes;
use rgp_capture_core::store::session::file_in;

use super::print::{cell, facts, table};

/// The table of captures, and what to do about those that failed.
pub fn summary(manifest: &Manifest) -> String {
    let changed = ProgramHashes::default().changed_since(manifest);
    let rows = manifest.captures.iter().zip(changed).map(|(capture, changed)| row(capture, changed));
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
        if let Some((attempt, advice)) =
            capture.telling_attempt().and_then(|attempt| Some((attempt, attempt.advice.as_ref()?)))
        {
            let stage = attempt.stage.title().to_lowercase();
            text += &format!("{}: {} (stage: {stage})\n  {advice}\n", capture.title(), attempt.verdict());
        }
    }
    text.extend(manifest.comparability.iter().map(|difference| format!("Not comparable: {difference}.\n")));
    text += &format!("Session: {}\n", manifest.session);
    let has_data = |capture: &Capture| capture.good_attempts().next().is_some();
    if manifest.plan.tool().has_summary() && manifest.captures.iter().any(has_data) {
        let summary = ["rgp-capture", "summary", &manifest.session].map(String::from);
        text += &format!("Next: {}\n", typed(&Variables::new(), &summary));
    }
    if manifest.owed() > 0 && manifest.origin != Origin::Imported {
        let rerun = ["rgp-capture", "rerun", &manifest.session].map(String::from);
        text += &format!(
            "Still owed: {}. Run: {}\n",
            counted(manifest.owed(), "capture"),
            typed(&Variables::new(), &rerun)
        );
    }
    text
}

fn row(capture: &Capture, program_changed: bool) -> [String; 12] {
    let never_ran = Attempt::default();
    let attempt = capture.telling_attempt().unwrap_or(&never_ran);
    let traced = &attempt.traced;
    let marks = [
        attempt.cause.map(|cause| cause.id()),
        (capture.passes.len() > 1)
            .then(|| format!("{} of {} passes", capture.good_attempts().count(), capture.passes.len())),
        attempt.output_missing.then(|| "trace gone".to_owned()),
        traced.runtime_kernels_only.then(|| "runtime kernels only".to_owned()),
        (traced.buffer_full == Some(true)).then(|| "buffer full".to_owned()),
        (traced.packets_lost == Some(true)).then(|| "packets lost".to_owned()),
        program_changed.then(|| "program changed since".to_owned()),
        capture.retired.then(|| "no longer in the plan".to_owned()),
    ];
    let status = [capture.status.id().to_owned()].into_iter().chain(marks.into_iter().flatten());
    let kernel = traced.kernel.clone().unwrap_or_default();
    [
        capture.variant.clone(),
        capture.mode.title().to_owned(),
        status.collect::<Vec<_>>().join(", "),
        cell(attempt.dispatch.number()),
        short_name(&kernel.name, 40),
        cell(traced.grid.map(extent)),
        cell(kernel.vgprs),
        cell(kernel.sgprs),
        cell(kernel.lds_bytes),
        cell(kernel.scratch_bytes),
        cell(kernel.spills()),
        cell(capture.size().map(bytes)),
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
        ("Cause", attempt.cause.map(|cause| format!("{}, at stage {}", cause.id(), attempt.stage.title()))),
        ("Counters", Some(attempt.pass.join(" "))),
        ("Capture", Some(typed(&attempt.capture_env, &attempt.capture_command))),
        ("Target", Some(typed(&attempt.env, &attempt.target_command))),
        ("Output", path(&attempt.output)),
        ("Rejected", path(&attempt.rejected)),
        ("Tool log", path(&attempt.panel_log)),
        ("Target log", path(&attempt.target_log)),
    ];
    facts(
        "  ",
        known
            .into_iter()
            .chain(attempt.provenance())
            .chain(attempt.notes.iter().map(|note| ("Note", Some(note.clone())))),
    )
}
