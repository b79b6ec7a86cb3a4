//! What the report says of one variant.

mod wording;

use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use serde::{Serialize, Serializer};

use super::captures::Captures;
use super::measure::on_main_node;
use crate::analysis::findings::{Finding, findings};
use crate::analysis::occupancy::{Limiter, Occupancy};
use crate::analysis::verdicts::{Outcome, Verdict};
use crate::analysis::{Analysis, KernelTotal, join};
use crate::model::artifact::ArtifactKind;
use crate::model::attempt::{self, Attempt};
use crate::model::capture::CaptureResult;
use crate::model::figures::{Figure, Figures, Measurement, Source, Spread, id};
use crate::model::plan::Mode;
use crate::model::profile::{Gpu, Instruction};

#[derive(Debug, Clone, Default, Serialize)]
pub struct VariantReport {
    pub name: String,
    /// `None` if this variant has no data on the kernel.
    pub kernel: Option<String>,
    pub gpu: Option<String>,
    /// How many runs gave a time.
    pub runs: usize,
    pub outdated: bool,
    /// The plan no longer lists it.
    pub retired: bool,
    /// All that a reader must know of its captures, such as `outdated: the arguments changed` or `buffer full`.
    pub marks: Vec<String>,
    /// Why it is not ranked, such as `its check failed (exit code 1)`.
    pub left_out: Option<String>,
    #[serde(serialize_with = "known_values")]
    pub figures: Figures,
    /// Why each figure that was tried is unknown, by id.
    pub unknown: BTreeMap<String, String>,
    pub time_source: Option<Source>,
    pub run_times_ns: Vec<f64>,
    pub occupancy: Option<Occupancy>,
    pub occupancy_limiter: Option<Limiter>,
    /// Against the baseline.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// What findings cannot speak of for lack of figures, such as `LDS conflicts`.
    pub unmeasured: Vec<&'static str>,
    /// The launches of its latest timing.
    pub timing: Option<Spread>,
    pub counted_launches: Option<u64>,
    /// Over all its kernels. It needs the files, as do `traced_launches`, `traced_ns` and `instructions`.
    pub counter_totals: BTreeMap<String, f64>,
    pub traced_launches: Option<usize>,
    pub traced_ns: Option<u64>,
    /// The costliest of a thread trace.
    pub instructions: Vec<Instruction>,
    #[serde(skip)]
    pub is_baseline: bool,
    #[serde(skip)]
    pub has_failed_check: bool,
    /// The sweep's keys with this variant's values.
    #[serde(skip)]
    pub swept: Vec<(String, String)>,
    /// Its places in the manifest's captures.
    #[serde(skip)]
    pub captures: Vec<usize>,
    #[serde(skip)]
    pub analysis: Analysis,
    #[serde(skip)]
    pub(super) commit: Option<String>,
    #[serde(skip)]
    pub has_counter_capture: bool,
    #[serde(skip)]
    pub(super) timed: Option<Timed>,
}

/// A variant's runs, and all that must agree before they are set against another's.
#[derive(Debug, Clone)]
pub(super) struct Timed {
    pub mode: Mode,
    pub machine: (Option<String>, Option<String>),
    pub is_outdated: bool,
    /// The node whose runs give the variant's time: the one that has most.
    pub node: Option<String>,
    /// On any node.
    pub runs: Vec<TimedRun>,
}

#[derive(Debug, Clone)]
pub(super) struct TimedRun {
    pub ns: f64,
    pub node: Option<String>,
    pub sitting: Option<String>,
    pub start_us: i64,
}

pub(super) fn known_values<S: Serializer>(figures: &Figures, serializer: S) -> Result<S::Ok, S::Error> {
    let number = |value: f64| match value.fract() == 0.0 && value.abs() < 9e15 {
        true => serde_json::Value::from(value as i64),
        false => value.into(),
    };
    serializer.collect_map(figures.known().map(|(id, value)| (id, number(value))))
}

type Run<'a> = (&'a Attempt, Cow<'a, Measurement>);

fn time_of((_, measurement): &Run) -> Option<f64> {
    measurement.figures.value(id::TIME_NS).filter(|ns| *ns > 0.0)
}

impl VariantReport {
    /// `measured` gives an attempt's measurement of the kernel in question.
    pub(super) fn of<'a>(
        captures: &Captures<'a>,
        mut measured: impl FnMut(&'a Attempt) -> Option<Cow<'a, Measurement>>,
    ) -> Self {
        let runs_of = |result: &CaptureResult<'a>| -> Vec<Run<'a>> {
            result.verified.iter().filter_map(|attempt| Some((*attempt, measured(attempt)?))).collect()
        };
        let mut all: Vec<(&CaptureResult, Vec<Run>)> =
            captures.results.iter().zip(captures.results.iter().map(runs_of)).collect();
        all.retain(|(_, runs)| !runs.is_empty());
        // The time comes from one capture: a current one before an old one, and Timing before a heavier mode.
        all.sort_by_key(|(result, runs)| {
            let capture = result.capture;
            (capture.retired, !runs.iter().any(|run| time_of(run).is_some()), capture.mode != Mode::Timing)
        });
        let timed = all.first().filter(|(_, runs)| runs.iter().any(|run| time_of(run).is_some()));
        let on_any_node: Vec<&Run> =
            timed.iter().flat_map(|(_, runs)| runs).filter(|run| time_of(run).is_some()).collect();
        let rounds: Vec<&Run> = on_main_node(&on_any_node, |run| run.0).into_iter().copied().collect();

        let first = all.first().map(|(_, runs)| &runs[0].0.conditions);
        let others = all.iter().skip(usize::from(timed.is_some())).flat_map(|(_, runs)| runs);
        let (others, of_other_work): (Vec<&Run>, Vec<_>) =
            others.partition(|(attempt, _)| first.is_some_and(|first| first.is_same_work(&attempt.conditions)));
        let measurements = |runs: &[&'_ Run]| runs.iter().map(|(_, it)| it.as_ref().clone()).collect::<Vec<_>>();
        let mut analysis = join(&Vec::from_iter(&measurements(&rounds)), &Vec::from_iter(&measurements(&others)));
        if !of_other_work.is_empty() {
            analysis.notes.push("Its modes were captured from different work, so only one gives figures.".to_owned());
        }
        add_reasons_for_no_figures(captures, &mut analysis);

        let found = findings(&analysis);
        let figures = std::mem::take(&mut analysis.figures);
        let unknown = figures.0.iter().filter_map(|(id, figure)| match figure {
            Figure::Unknown { reason } => Some((id.clone(), reason.clone())),
            Figure::Known { .. } => None,
        });
        let gpu = analysis.gpu.as_ref().map(Gpu::title).filter(|title| !title.is_empty());
        let timed_run = |run: &&Run| {
            let (node, sitting) = (run.0.conditions.node.clone(), run.0.sitting.clone());
            let start_us = run.0.started.map_or(0, |it| it.as_microsecond());
            Some(TimedRun { ns: time_of(run)?, node, sitting, start_us })
        };
        Self {
            name: captures.name.to_owned(),
            kernel: analysis.kernel.as_ref().map(|kernel| kernel.name.clone()),
            runs: rounds.len(),
            outdated: captures.results.iter().any(|result| result.capture.is_outdated()),
            retired: captures.results.iter().all(|result| result.capture.retired),
            // A variant that never got past its check has nothing else to be said against it.
            marks: if all.is_empty() && captures.failed_check().is_some() { Vec::new() } else { captures.marks() },
            left_out: captures.left_out(),
            has_failed_check: captures.failed_check().is_some(),
            unknown: unknown.collect(),
            time_source: figures.source(id::TIME_NS),
            run_times_ns: rounds.iter().filter_map(|run| time_of(run)).collect(),
            occupancy_limiter: analysis.occupancy.as_ref().and_then(Occupancy::limiter),
            occupancy: analysis.occupancy.clone(),
            findings: found.found,
            unmeasured: found.unmeasured,
            timing: rounds.last().and_then(|(_, measurement)| measurement.spread),
            counted_launches: analysis.counters.as_ref().map(|readings| readings.launches),
            captures: captures.places.clone(),
            commit: first.and_then(|first| {
                let edits = if first.work.has_uncommitted_changes == Some(true) { " with edits" } else { "" };
                Some(format!("{:.7}{edits}", first.work.commit.as_ref()?))
            }),
            has_counter_capture: captures.results.iter().any(|result| result.capture.mode.collects_counters()),
            timed: timed.zip(first).map(|((result, _), first)| Timed {
                mode: result.capture.mode,
                machine: (first.host.clone(), first.system.gpu.clone().or(gpu.clone())),
                is_outdated: result.capture.is_outdated(),
                node: rounds.first().and_then(|run| run.0.conditions.node.clone()),
                runs: on_any_node.iter().filter_map(timed_run).collect(),
            }),
            gpu: gpu.or_else(|| first?.system.gpu.clone()),
            figures,
            analysis,
            ..Self::default()
        }
    }

    pub fn time_ns(&self) -> Option<f64> {
        self.figures.value(id::TIME_NS)
    }

    /// Its kernel's part of the time of all kernels in its latest timing, from 0 to 1. That needs the files.
    pub fn share_of_gpu_time(&self) -> Option<f64> {
        Some(self.timing?.total_ns as f64 / self.traced_ns.filter(|ns| *ns > 0)? as f64)
    }

    /// The mode of the capture that gives its time.
    pub(crate) fn time_mode(&self) -> Option<Mode> {
        self.timed.as_ref().map(|timed| timed.mode)
    }

    pub(crate) fn is_undecided(&self) -> bool {
        self.verdict.is_some_and(|verdict| verdict.outcome == Outcome::Undecided)
    }
}

fn add_reasons_for_no_figures(captures: &Captures, analysis: &mut Analysis) {
    let mut seen = IndexSet::new();
    for result in &captures.results {
        for attempt in &result.verified {
            if let attempt::Outcome::Verified { artifact, measurement: Some(Err(reason)) } = &attempt.outcome {
                seen.insert((
                    artifact.kind == ArtifactKind::Rows,
                    result.capture.mode.id(),
                    reason.trim_end_matches('.'),
                ));
            }
        }
    }
    // A trace without figures still opens in its viewer, whereas rows are good for nothing else.
    for (is_problem, mode, reason) in seen {
        match is_problem {
            true => analysis.problems.push(format!("its {mode} capture is left out: {reason}")),
            false => analysis.notes.push(format!("The {mode} capture gives no figures: {reason}.")),
        }
    }
}

/// The kernels that the stored measurements tell of.
pub(super) fn measured_kernels(variants: &[VariantReport]) -> Vec<KernelTotal> {
    let mut kernels: IndexMap<&str, KernelTotal> = IndexMap::new();
    for variant in variants {
        let Some(name) = &variant.kernel else { continue };
        let launches = variant.timing.map(|it| it.launches as u64).or(variant.counted_launches).unwrap_or(1);
        let total_ns = variant.timing.map(|it| it.total_ns).or(variant.time_ns().map(|ns| ns as u64));
        let median_ns = variant.timing.map(|it| it.median_ns).or(variant.time_ns());
        let grid = variant.analysis.grid;
        let add = |sum: &mut KernelTotal| {
            sum.launches += launches;
            sum.total_ns = sum.total_ns.zip(total_ns).map(|(a, b)| a.saturating_add(b));
            sum.median_ns = None;
            sum.has_other_grids |= sum.grid != grid;
        };
        let first =
            || KernelTotal { name: name.clone(), launches, total_ns, median_ns, grid, ..KernelTotal::default() };
        kernels.entry(name).and_modify(add).or_insert_with(first);
    }
    kernels.into_values().collect()
}
