//! Reads a session's rocprofv3 files once, then summarises any kernel with variants side by side.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::hand_off::{self, HandOff};
use super::speed_of_light::{Measured, SpeedOfLight};
use super::timing::Spread;
use super::variant::VariantData;
use crate::formats::agent_csv::{Gpu, gpu_of};
use crate::model::attempt::Attempt;
use crate::model::dispatch_list::DispatchList;
use crate::model::kernel_name::{is_runtime_kernel, name_matches, short_name};
use crate::model::manifest::Manifest;
use crate::model::words::{counted, extent, listed};
use crate::store::session::file_in;

#[derive(Debug, thiserror::Error)]
pub enum SummaryError {
    #[error(
        "this session has no good rocprofv3 capture to summarise. Rerun its failed captures; the panel's .rgp traces \
         open in Radeon GPU Profiler"
    )]
    Nothing,
    #[error("no kernel of this session is named {name:?}; it has {}", listed(known))]
    NoSuchKernel { name: String, known: Vec<String> },
    #[error("{name:?} matches {}; give the template list or full name of one", listed(matches))]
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
            notes: manifest.comparability().iter().map(|difference| format!("{difference}.")).collect(),
        };
        for capture in &manifest.captures {
            let folder = |attempt: &Attempt| file_in(Path::new(&manifest.session), &attempt.artifact()?.path);
            let folders: Vec<_> = capture.result().readable().filter_map(folder).filter(|path| path.is_dir()).collect();
            if folders.is_empty() {
                continue;
            }
            let (name, mode) = (&capture.variant, capture.mode.id());
            if folders.len() < capture.passes.len() {
                let (good, passes) = (folders.len(), counted(capture.passes.len(), "pass"));
                data.notes.push(format!("{name} has {good} of its {passes}; rerun the session for the rest."));
            }
            if let Err(problem) = data.variants.entry(name.clone()).or_default().add(capture, &folders) {
                data.problems.push(format!("{name} ({mode}) is left out: {problem}."));
            }
        }
        if data.variants.is_empty() {
            return Err(SummaryError::Nothing);
        }
        let current = manifest.captures.iter().filter(|capture| !capture.retired);
        let absent = current.map(|capture| &capture.variant).filter(|name| !data.variants.contains_key(*name));
        let absent = Vec::from_iter(absent.collect::<indexmap::IndexSet<_>>());
        if !absent.is_empty() {
            data.notes.push(format!("Not captured, so not shown: {}.", listed(&absent)));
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
        let costliest = ranked.find(|name| counted.is_empty() || counted.contains(name)).map(String::as_str);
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
            let counters = variant.counters.iter().find(|counters| Some(&*counters.kernel.name) == kernel);
            let gpu = gpu_of(&variant.gpus, counters.and_then(|counters| counters.agent));
            measured.push(counters.map(|counters| Measured { counters, gpu, expressions: &variant.expressions }));
            let grid = variant.grid.filter(|_| kernel == variant.aimed.as_deref());
            let timing = kernel.map(|kernel| variant.timing(kernel, grid)).unwrap_or_default();
            summary.notes.extend(mixture(&format!("The spread of {name} mixes"), timing.grids, timing.copies));
            summary.notes.extend(counters.and_then(|counters| {
                mixture(&format!("The counters of {name} are means over"), counters.grids, counters.copies)
            }));
            if let Some(grid) = grid.filter(|_| timing.spread.is_some()) {
                summary.notes.push(format!("The time of {name} is of its launches on the grid {}.", extent(grid)));
            }
            if timing.is_of_one_copy && timing.copies == 1 {
                summary.notes.push(format!("The time of {name} is of the chosen launch's copy of the kernel alone."));
            }
            let traces = || variant.traces.iter();
            summary.variants.push(VariantSummary {
                name: name.clone(),
                kernel: kernel.map(str::to_owned),
                gpu: gpu.map(Gpu::title).or(variant.latest.conditions.system.gpu.clone()),
                timing: timing.spread,
                counted_launches: counters.map(|counters| counters.launches),
                counter_totals: variant.totals.clone(),
                traced_launches: traces().map(DispatchList::len).reduce(usize::saturating_add),
                traced_ns: traces().map(DispatchList::total_ns).reduce(|a, b| a?.checked_add(b?)).flatten(),
            });
            summary.hand_offs.extend(hand_off::viewer(name, &variant.thread_traces));
            summary.hand_offs.extend(hand_off::compute_profiler(name, &variant.latest, kernel));
        }
        summary.hand_offs.sort_by_key(|hand_off| std::cmp::Reverse(hand_off.tool));
        summary.speed_of_light = SpeedOfLight::of(&measured);
        Ok(summary)
    }

    fn kernel_named(&self, name: &str) -> Result<&str, SummaryError> {
        let all = || self.kernels.iter().map(|kernel| kernel.name.as_str());
        let matches: Vec<_> = all().filter(|known| name_matches(name, known)).collect();
        let shown = |names: Vec<&str>| names.into_iter().map(|name| short_name(name, 60)).collect();
        // Each variant may have its own instance of a template.
        let is_one_each = self.variants.values().all(|v| v.kernels().filter(|k| matches.contains(k)).count() <= 1);
        match (all().find(|known| *known == name), matches.first()) {
            (Some(exact), _) => Ok(exact),
            (None, Some(first)) if is_one_each => Ok(first),
            (None, Some(_)) => Err(SummaryError::Ambiguous { name: name.to_owned(), matches: shown(matches) }),
            (None, None) => Err(SummaryError::NoSuchKernel { name: name.to_owned(), known: shown(all().collect()) }),
        }
    }
}

/// Says so when one figure stands for launches that are not alike.
fn mixture(start: &str, grids: usize, copies: usize) -> Option<String> {
    let kinds = [
        (grids > 1).then(|| format!("on {grids} different grids")),
        (copies > 1).then(|| format!("of {copies} copies of the kernel, in different processes, GPUs or code objects")),
    ];
    let kinds: Vec<String> = kinds.into_iter().flatten().collect();
    (!kinds.is_empty()).then(|| format!("{start} launches {}.", listed(&kinds)))
}

/// Counter runs' durations only order the kernels of a session that has no timings.
fn rank<'a>(variants: impl Iterator<Item = &'a VariantData>) -> Vec<KernelChoice> {
    let mut costs: IndexMap<&str, (Option<u64>, u64)> = IndexMap::new();
    for variant in variants {
        costs.extend(variant.aimed.as_deref().filter(|name| !costs.contains_key(name)).map(|name| (name, (None, 0))));
        for kernel in variant.traces.iter().flat_map(DispatchList::kernels) {
            let (total, _) = costs.entry(&kernel.name).or_default();
            *total = kernel.total_ns.map(|ns| ns.saturating_add(total.unwrap_or(0))).or(*total);
        }
        for counters in &variant.counters {
            let each = counters.passes.first().and_then(|pass| pass.fenced_ns).unwrap_or(1.0);
            costs.entry(&counters.kernel.name).or_default().1 = (each * counters.launches as f64) as u64;
        }
    }
    costs.sort_by_cached_key(|name, cost| (is_runtime_kernel(name), std::cmp::Reverse(*cost)));
    costs.into_iter().map(|(name, (total_ns, _))| KernelChoice { name: name.to_owned(), total_ns }).collect()
}
