//! Takes in traces that were captured without us. What they do not say stays unknown.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{Arrival, Incoming};
use crate::export::{ExchangeError, Progress};
use crate::formats::trace::inspect_trace;
use crate::model::artifact::{Artifact, ArtifactKind, FileDigest};
use crate::model::attempt::{Attempt, Outcome, Traced};
use crate::model::capture::Capture;
use crate::model::cause::{Cause, Failure, Stage};
use crate::model::dispatch_window::DispatchWindow;
use crate::model::manifest::{Manifest, Origin};
use crate::model::plan::{Mode, Plan, Tool, Variant};
use crate::model::trace::{Defect, TraceReport};
use crate::model::variants::MAX_VARIANTS;
use crate::model::words::slug;
use crate::process::paths::has_extension;
use crate::store::StoreError;

pub(super) const MAX_TRACES: usize = MAX_VARIANTS;

/// The traces in the folder itself, by name.
pub(super) fn traces_in(folder: &Path) -> Result<Vec<PathBuf>, ExchangeError> {
    let children = fs::read_dir(folder).map_err(StoreError::reading(folder))?.flatten().map(|child| child.path());
    let mut traces: Vec<PathBuf> =
        children.filter(|path| has_extension(path, &["rgp"]) && path.is_file()).take(MAX_TRACES + 1).collect();
    traces.sort();
    if traces.len() > MAX_TRACES { Err(ExchangeError::TooManyTraces(folder.to_owned())) } else { Ok(traces) }
}

/// Each trace becomes a capture, named after its file.
pub(super) fn check(name: &str, traces: &[PathBuf], progress: Progress) -> Result<Arrival, ExchangeError> {
    let (mut captures, mut files, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    for (number, trace) in (1..).zip(traces) {
        let report = inspect_trace(trace).map_err(StoreError::reading(trace))?;
        let mut variant = trace.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if !taken.insert(variant.clone()) {
            variant = format!("{variant} ({number})");
        }
        let stem = format!("{number:03}-{}", slug(&variant));
        let name = format!("{stem}/{stem}{}.rgp", if report.whole { "" } else { ".rejected" });
        let mut attempt = Attempt {
            stage: Stage::Verified,
            notes: report.remarks(),
            outcome: Outcome::from(Artifact {
                size: Some(report.size),
                sha256: Some(report.sha256.clone()),
                files: vec![FileDigest {
                    file: String::new(),
                    size: report.size,
                    sha256: report.sha256.clone(),
                    changed: None,
                }],
                ..Artifact::new(ArtifactKind::Rgp, &name)
            }),
            traced: Traced::from_report(&report, &DispatchWindow::default()),
            ..Attempt::default()
        };
        attempt.notes.push(format!("Imported from {}.", trace.file_name().unwrap_or_default().display()));
        if report.whole && (report.instruction_tracing.is_none() || report.counters.is_none()) {
            attempt.notes.push(
                "The trace does not say all that it holds, so its mode is the least that it is known to be.".to_owned(),
            );
        }
        attempt.conditions.system.gpu = report.gpu.clone();
        attempt.conditions.system.driver = report.driver.clone();
        apply_report(&mut attempt, &report);
        captures.push(Capture { attempts: vec![attempt], ..Capture::new(variant, mode_of(&report)) });
        files.push(Incoming { from: trace.clone(), name });
        progress(number as f32 / traces.len() as f32);
    }
    let plan = Plan {
        name: name.to_owned(),
        tool: Some(Tool::Panel),
        modes: Vec::from_iter(captures.iter().map(|capture| capture.mode).collect::<IndexSet<_>>()),
        variants: captures
            .iter()
            .map(|capture| Variant { name: capture.variant.clone(), ..Variant::default() })
            .collect(),
        ..Plan::default()
    };
    let mut manifest = Manifest::new(&plan, Origin::Imported, jiff::Timestamp::now());
    captures.iter().flat_map(|capture| &capture.attempts).for_each(|it| manifest.ran_on(&it.conditions.system));
    manifest.captures = captures;
    Ok(Arrival { manifest, files })
}

fn mode_of(report: &TraceReport) -> Mode {
    match (report.instruction_tracing, report.counters) {
        (Some(true), Some(true)) => Mode::InstructionWithCounters,
        (Some(true), _) => Mode::Instruction,
        (_, Some(true)) => Mode::Counters,
        _ => Mode::Timing,
    }
}

/// Fails the attempt unless its trace is whole, and keeps a simulated one from passing for real.
pub(super) fn apply_report(attempt: &mut Attempt, report: &TraceReport) {
    attempt.conditions.system.simulated |= report.simulated;
    if report.whole {
        return;
    }
    let cause = if report.defect == Some(Defect::NotAProfile) { Cause::DataMissing } else { Cause::TraceDamaged };
    let advice = "Copy the file again from where it was captured, or capture it anew.";
    let failure = Failure::new(cause, report.problem.clone().unwrap_or_default(), advice);
    attempt.outcome = Outcome::Failed { failure, rejected: attempt.artifact().map(|artifact| artifact.path.clone()) };
    attempt.stage = Stage::Saved;
}
