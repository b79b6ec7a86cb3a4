//! Reads a session's rocprofv3 files once, then summarises any kernel with variants side by side.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;

use super::hand_off::{self, HandOff};
use super::speed_of_light::{Measured, SpeedOfLight};
use super::timing::Spread;
use crate::formats::agent_csv::{Gpu, gpu_of};
use crate::formats::{counter_csv, kernel_trace};
use crate::model::attempt::Attempt;
use crate::model::dispatch_list::DispatchList;
use crate::model::kernel_name::{bare_name, is_runtime_kernel, name_matches, short_name};
use crate::model::manifest::{Capture, Manifest};
use crate::model::plan::{Mode, Selector};
use crate::model::trace::Extent;
use crate::model::words::{counted, extent, listed};
use crate::rocprof::counters::expression::Expression;
use crate::rocprof::counters::merge::{KernelCounters, merge};
use crate::rocprof::output::{EXPRESSIONS, Output};
use crate::store::files::read_text;
use crate::store::session::file_in;

const MAX_EXPRESSION_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SummaryError {
    #[error(
        "this session has no good rocprofv3 capture to summarise. Rerun its failed captures; the \
         panel's .rgp traces open in Radeon GPU Profiler"
    )]
    Nothing,
    #[error(
        "no kernel of this session is named {name:?}; it has {}",
        listed(known)
    )]
    NoSuchKernel { name: String, known: Vec<String> },
    #[error(
        "{name:?} matches {}; give the template list or full name of one",
        listed(matches)
    )]
    Ambiguous { name: String, matches: Vec<String> },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    pub simulated: bool,
    pub variants: Vec<VariantSummary>,
    /// Its lists follow `variants`.
    pub speed_of_light: Option<SpeedOfLight>,
    /// The costliest first, and the runtime's own last.
    pub kernels: Vec<KernelChoice>,
    pub hand_offs: Vec<HandOff>,
    /// Why a variant's data is left out.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VariantSummary {
    pub name: String,
    /// `None` if this variant has no data on the kernel.
    pub kernel: Option<String>,
    pub gpu: Option<String>,
    /// From a Timing capture, never from a counter run.
    pub timing: Option<Spread>,
    pub counted_launches: Option<usize>,
    /// Of all its kernels together.
    pub counter_totals: BTreeMap<String, f64>,
    pub traced_launches: Option<usize>,
    pub traced_ns: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct KernelChoice {
    pub name: String,
    /// In the Timing captures of all variants.
    pub total_ns: Option<u64>,
}

#[derive(Debug, Default)]
struct VariantData {
    /// The kernel that was captured, where one was chosen.
    aimed: Option<String>,
    /// Where the plan chose launches by their grid.
    grid: Option<Extent>,
    traces: Vec<DispatchList>,
    counters: Vec<KernelCounters>,
    totals: BTreeMap<String, f64>,
    expressions: BTreeMap<String, Expression>,
    gpus: Vec<Gpu>,
    thread_traces: Vec<PathBuf>,
    latest: Attempt,
}

#[derive(Debug)]
pub struct SessionData {
    simulated: bool,
    variants: IndexMap<String, VariantData>,
    kernels: Vec<KernelChoice>,
    problems: Vec<String>,
    notes: Vec<String>,
}

impl SessionData {
    pub fn load(manifest: &Manifest) -> Result<Self, SummaryError> {
        let mut data = Self {
            simulated: manifest.simulated,
            variants: IndexMap::new(),
            kernels: Vec::new(),
            problems: Vec::new(),
            notes: manifest
                .comparability
                .iter()
                .map(|difference| format!("{difference}."))
                .collect(),
        };
        for capture in &manifest.captures {
            let folder =
                |attempt: &Attempt| file_in(Path::new(&manifest.session), attempt.output.as_ref()?);
            let folders: Vec<_> = capture
                .good_attempts()
                .filter_map(folder)
                .filter(|path| path.is_dir())
                .collect();
            if folders.is_empty() {
                continue;
            }
            let (name, mode) = (&capture.variant, capture.mode.id());
            if folders.len() < capture.passes.len() {
                let (good, passes) = (folders.len(), counted(capture.passes.len(), "pass"));
                data.notes.push(format!(
                    "{name} has {good} of its {passes}; rerun the session for the rest."
                ));
            }
            if let Err(problem) = data
                .variants
                .entry(name.clone())
                .or_default()
                .add(capture, &folders)
            {
                data.problems
                    .push(format!("{name} ({mode}) is left out: {problem}."));
            }
        }
        if data.variants.is_empty() {
            return Err(SummaryError::Nothing);
        }
        let current = manifest.captures.iter().filter(|capture| !capture.retired);
        let absent = current
            .map(|capture| &capture.variant)
            .filter(|name| !data.variants.contains_key(*name));
        let absent = Vec::from_iter(absent.collect::<indexmap::IndexSet<_>>());
        if !absent.is_empty() {
            data.notes
                .push(format!("Not captured, so not shown: {}.", listed(&absent)));
        }
        data.kernels = rank(data.variants.values());
        Ok(data)
    }

    /// Of the named kernel; or else of the one that was captured, or the costliest with counters.
    pub fn summarise(&self, kernel: Option<&str>) -> Result<Summary, SummaryError> {
        let chosen = kernel.map(|name| self.kernel_named(name)).transpose()?;
        let counted = self.variants.values().flat_map(|variant| &variant.counters);
        let counted: HashSet<_> = counted.map(|counters| &counters.kernel.name).collect();
        let mut ranked = self.kernels.iter().map(|kernel| &kernel.name);
        let costliest = ranked
            .find(|name| counted.is_empty() || counted.contains(name))
            .map(String::as_str);
        let mut summary = Summary {
            simulated: self.simulated,
            variants: Vec::new(),
            speed_of_light: None,
            kernels: self.kernels.clone(),
            hand_offs: Vec::new(),
            problems: self.problems.clone(),
            notes: self.notes.clone(),
        };
        let mut measured = Vec::new();
        for (name, variant) in &self.variants {
            let wanted = chosen.or(variant.aimed.as_deref()).or(costliest);
            let kernel = wanted.and_then(|wanted| variant.counterpart(wanted));
            let counters = variant
                .counters
                .iter()
                .find(|counters| Some(&*counters.kernel.name) == kernel);
            let gpu = gpu_of(&variant.gpus, counters.and_then(|counters| counters.agent));
            measured.push(counters.map(|counters| Measured {
                counters,
                gpu,
                expressions: &variant.expressions,
            }));
            let grid = variant.grid.filter(|_| kernel == variant.aimed.as_deref());
            let (timing, grids) = variant.timing(kernel, grid);
            if grids > 1 {
                summary.notes.push(format!(
                    "The spread of {name} mixes launches on {grids} different grids."
                ));
            } else if let Some(grid) = grid.filter(|_| timing.is_some()) {
                summary.notes.push(format!(
                    "The time of {name} is of its launches on the grid {}.",
                    extent(grid)
                ));
            }
            let traces = || variant.traces.iter();
            summary.variants.push(VariantSummary {
                name: name.clone(),
                kernel: kernel.map(str::to_owned),
                gpu: gpu.map(Gpu::title).or(variant.latest.system.gpu.clone()),
                timing,
                counted_launches: counters.map(|counters| counters.launches),
                counter_totals: variant.totals.clone(),
                traced_launches: traces()
                    .map(DispatchList::len)
                    .reduce(usize::saturating_add),
                traced_ns: traces()
                    .map(DispatchList::total_ns)
                    .reduce(|a, b| a?.checked_add(b?))
                    .flatten(),
            });
            summary
                .hand_offs
                .extend(hand_off::viewer(name, &variant.thread_traces));
            summary
                .hand_offs
                .extend(hand_off::compute_profiler(name, &variant.latest, kernel));
        }
        summary
            .hand_offs
            .sort_by_key(|hand_off| std::cmp::Reverse(hand_off.tool));
        summary.speed_of_light = SpeedOfLight::of(&measured);
        Ok(summary)
    }

    fn kernel_named(&self, name: &str) -> Result<&str, SummaryError> {
        let all = || self.kernels.iter().map(|kernel| kernel.name.as_str());
        let matches: Vec<_> = all().filter(|known| name_matches(name, known)).collect();
        let shown = |names: Vec<&str>| names.into_iter().map(|name| short_name(name, 60)).collect();
        // Each variant may have its own instance of a template.
        let is_one_each = self
            .variants
            .values()
            .all(|v| v.kernels().filter(|k| matches.contains(k)).count() <= 1);
        match (all().find(|known| *known == name), matches.first()) {
            (Some(exact), _) => Ok(exact),
            (None, Some(first)) if is_one_each => Ok(first),
            (None, Some(_)) => Err(SummaryError::Ambiguous {
                name: name.to_owned(),
                matches: shown(matches),
            }),
            (None, None) => Err(SummaryError::NoSuchKernel {
                name: name.to_owned(),
                known: shown(all().collect()),
            }),
        }
    }
}

/// Counter runs' durations only order the kernels of a session that has no timings.
fn rank<'a>(variants: impl Iterator<Item = &'a VariantData>) -> Vec<KernelChoice> {
    let mut costs: IndexMap<&str, (Option<u64>, u64)> = IndexMap::new();
    for variant in variants {
        costs.extend(
            variant
                .aimed
                .as_deref()
                .filter(|name| !costs.contains_key(name))
                .map(|name| (name, (None, 0))),
        );
        for kernel in variant.traces.iter().flat_map(DispatchList::kernels) {
            let (total, _) = costs.entry(&kernel.name).or_default();
            *total = kernel
                .total_ns
                .map(|ns| ns.saturating_add(total.unwrap_or(0)))
                .or(*total);
        }
        for counters in &variant.counters {
            let each = counters
                .passes
                .first()
                .and_then(|pass| pass.fenced_ns)
                .unwrap_or(1.0);
            costs.entry(&counters.kernel.name).or_default().1 =
                (each * counters.launches as f64) as u64;
        }
    }
    costs.sort_by_cached_key(|name, cost| (is_runtime_kernel(name), std::cmp::Reverse(*cost)));
    costs
        .into_iter()
        .map(|(name, (total_ns, _))| KernelChoice {
            name: name.to_owned(),
            total_ns,
        })
        .collect()
}

/// What was changed before a failed pass was rerun, and does not show in the files.
fn change_between_passes(capture: &Capture) -> Option<&'static str> {
    let mut pairs = capture.good_attempts().zip(capture.good_attempts().skip(1));
    pairs.find_map(|(a, b)| match () {
        () if a.program_sha256 != b.program_sha256 => {
            Some("the program was rebuilt between passes")
        }
        () if a.dispatch.launch != b.dispatch.launch => {
            Some("another launch was chosen between passes")
        }
        () => None,
    })
}

impl VariantData {
    fn add(
        &mut self,
        capture: &Capture,
        folders: &[PathBuf],
    ) -> Result<(), Box<dyn std::error::Error>> {
        let outputs: Vec<_> = folders
            .iter()
            .map(|folder| Output::in_folder(folder))
            .collect();
        if let Some(attempt) = capture.good_attempts().last() {
            // An index that falls on a runtime copy says nothing of which kernel's time is wanted.
            let says_which =
                |name: &String| capture.mode != Mode::Timing || !is_runtime_kernel(name);
            self.aimed = self
                .aimed
                .take()
                .or(attempt.dispatch.kernel.clone().filter(says_which));
            if let Some(Selector::Kernel { grid, .. }) = attempt.selector {
                self.grid = grid;
            }
            self.latest = attempt.clone();
        }
        match capture.mode {
            Mode::Timing => {
                let files = outputs.iter().flat_map(|output| &output.kernel_traces);
                self.traces = files
                    .map(|file| kernel_trace::read(file))
                    .collect::<Result<_, _>>()?;
                if let (None, Some(Selector::Index { start, .. }), Some(trace)) =
                    (&self.aimed, &self.latest.selector, self.traces.first())
                {
                    let launch = trace
                        .position_of(u64::from(*start))
                        .and_then(|position| trace.launch(position));
                    let kernel = launch.and_then(|launch| trace.kernels().get(launch.kernel));
                    self.aimed = kernel
                        .filter(|kernel| !kernel.internal)
                        .map(|kernel| kernel.name.clone());
                }
            }
            Mode::Counters => {
                if let Some(change) = change_between_passes(capture) {
                    return Err(format!(
                        "the runs launched different work: {change}. Capture this variant again"
                    )
                    .into());
                }
                let runs = outputs
                    .iter()
                    .map(|output| counter_csv::read(&output.counter_files));
                let runs = runs.collect::<Result<Vec<_>, _>>()?;
                let advice = "Make the target launch the same work on every run, and capture this variant again";
                self.counters = merge(&runs).map_err(|why| format!("{why}. {advice}"))?;
                for (name, total) in runs.iter().flat_map(|run| run.totals()) {
                    self.totals.entry(name.to_owned()).or_insert(total);
                }
                self.gpus = outputs
                    .iter()
                    .map(Output::gpus)
                    .find(|gpus| !gpus.is_empty())
                    .unwrap_or_default();
                for file in folders
                    .iter()
                    .map(|folder| folder.join(EXPRESSIONS))
                    .filter(|file| file.exists())
                {
                    let texts: BTreeMap<String, String> =
                        serde_json::from_str(&read_text(&file, MAX_EXPRESSION_BYTES)?)?;
                    for (name, text) in texts {
                        self.expressions.insert(name, text.parse()?);
                    }
                }
            }
            Mode::Instruction | Mode::InstructionWithCounters => {
                self.thread_traces.extend(
                    outputs
                        .into_iter()
                        .flat_map(|output| output.decoded_thread_traces),
                );
            }
        }
        Ok(())
    }

    /// Each once.
    fn kernels(&self) -> impl Iterator<Item = &str> {
        let timed = self
            .traces
            .iter()
            .flat_map(DispatchList::kernels)
            .map(|kernel| kernel.name.as_str());
        let counted = self
            .counters
            .iter()
            .map(|counters| counters.kernel.name.as_str());
        timed
            .chain(counted)
            .chain(self.aimed.as_deref())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
    }

    /// That kernel, or else this variant's only instance of the same template.
    fn counterpart(&self, wanted: &str) -> Option<&str> {
        self.kernels().find(|name| *name == wanted).or_else(|| {
            let bare = bare_name(wanted);
            let mut alike = self.kernels().filter(|name| bare_name(name) == bare);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// With the number of different grids that it covers.
    fn timing(&self, kernel: Option<&str>, grid: Option<Extent>) -> (Option<Spread>, usize) {
        let (mut durations, mut grids) = (Vec::new(), HashSet::new());
        for trace in &self.traces {
            let position = trace
                .kernels()
                .iter()
                .position(|known| Some(&*known.name) == kernel);
            let launches = trace
                .launches()
                .filter(|launch| Some(launch.kernel) == position);
            for launch in launches.filter(|launch| grid.is_none() || launch.grid == grid) {
                durations.extend(launch.duration_ns);
                grids.insert(launch.grid);
            }
        }
        (Spread::of(durations), grids.len())
    }
}
