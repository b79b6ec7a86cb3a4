//! What one variant's good captures hold.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::timing::Spread;
use crate::counters::expression::Expression;
use crate::counters::merge::{KernelCounters, merge};
use crate::formats::agent_csv::Gpu;
use crate::formats::counter_csv::{CounterRun, Dispatch};
use crate::formats::kernel_trace::Copies;
use crate::formats::{counter_csv, kernel_trace};
use crate::model::attempt::Attempt;
use crate::model::capture::Capture;
use crate::model::dispatch_list::DispatchList;
use crate::model::dispatch_window::DispatchWindow;
use crate::model::dispatch_window::KernelCopy;
use crate::model::kernel_name::{bare_name, is_runtime_kernel};
use crate::model::plan::{Mode, Selector};
use crate::model::trace::Extent;
use crate::store::files::read_text;
use crate::tools::rocprof::output::{EXPRESSIONS, Output};

const MAX_EXPRESSION_BYTES: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct VariantData {
    /// The kernel that was captured, where one was chosen.
    pub aimed: Option<String>,
    /// Where the plan chose launches by their grid.
    pub grid: Option<Extent>,
    pub traces: Vec<DispatchList>,
    /// For each of the traces.
    copies: Vec<Copies>,
    /// The copy of `aimed` that the Timing capture chose, of several.
    copy: Option<KernelCopy>,
    pub counters: Vec<KernelCounters>,
    pub totals: BTreeMap<String, f64>,
    pub expressions: BTreeMap<String, Expression>,
    pub gpus: Vec<Gpu>,
    pub thread_traces: Vec<PathBuf>,
    pub latest: Attempt,
}

impl VariantData {
    pub fn add(&mut self, capture: &Capture, folders: &[PathBuf]) -> Result<(), Box<dyn std::error::Error>> {
        let outputs: Vec<_> = folders.iter().map(|folder| Output::in_folder(folder)).collect();
        if let Some(attempt) = capture.result().readable().last() {
            // An index that falls on a runtime copy says nothing of which kernel's time is wanted.
            let says_which = |name: &String| capture.mode != Mode::Timing || !is_runtime_kernel(name);
            self.aimed = self.aimed.take().or(attempt.conditions.window.kernel.clone().filter(says_which));
            if let Some(Selector::Kernel { grid, .. }) = attempt.conditions.work.selector {
                self.grid = grid;
            }
            self.latest = attempt.clone();
        }
        match capture.mode {
            Mode::Timing => {
                let files = outputs.iter().flat_map(|output| &output.kernel_traces);
                self.traces = files.clone().map(|file| kernel_trace::read(file)).collect::<Result<_, _>>()?;
                self.copies = files.map(|file| kernel_trace::copies(file)).collect::<Result<_, _>>()?;
                self.copy = self.latest.conditions.window.copy;
                if let (None, Some(Selector::Index { start, .. }), Some(trace)) =
                    (&self.aimed, &self.latest.conditions.work.selector, self.traces.first())
                {
                    let launch = trace.position_of(u64::from(*start)).and_then(|position| trace.launch(position));
                    let kernel = launch.and_then(|launch| trace.kernels().get(launch.kernel));
                    self.aimed = kernel.filter(|kernel| !kernel.internal).map(|kernel| kernel.name.clone());
                }
            }
            Mode::Counters => {
                let window = &self.latest.conditions.window;
                let runs = outputs
                    .iter()
                    .map(|output| counter_csv::read(&output.counter_files).map(|run| keep_chosen(run, window)));
                let runs = runs.collect::<Result<Vec<_>, _>>()?;
                let advice = "Make the target launch the same work on every run, and capture this variant again";
                self.counters = merge(&runs).map_err(|why| format!("{why}. {advice}"))?;
                for (name, total) in runs.iter().flat_map(|run| run.totals()) {
                    self.totals.entry(name.to_owned()).or_insert(total);
                }
                self.gpus = outputs
                    .iter()
                    .find_map(|output| crate::formats::agent_csv::read(output.agent_files.first()?).ok())
                    .unwrap_or_default();
                for file in folders.iter().map(|folder| folder.join(EXPRESSIONS)).filter(|file| file.exists()) {
                    let texts: BTreeMap<String, String> =
                        serde_json::from_str(&read_text(&file, MAX_EXPRESSION_BYTES)?)?;
                    for (name, text) in texts {
                        self.expressions.insert(name, text.parse()?);
                    }
                }
            }
            Mode::Instruction | Mode::InstructionWithCounters => {
                self.thread_traces.extend(outputs.into_iter().flat_map(|output| output.decoded_thread_traces));
            }
        }
        Ok(())
    }

    /// Each once.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let timed = self.traces.iter().flat_map(DispatchList::kernels).map(|kernel| kernel.name.as_str());
        let counted = self.counters.iter().map(|counters| counters.kernel.name.as_str());
        timed.chain(counted).chain(self.aimed.as_deref()).collect::<indexmap::IndexSet<_>>().into_iter()
    }

    /// That kernel, or else this variant's only instance of the same template.
    pub fn counterpart(&self, wanted: &str) -> Option<&str> {
        self.kernels().find(|name| *name == wanted).or_else(|| {
            let bare = bare_name(wanted);
            let mut alike = self.kernels().filter(|name| bare_name(name) == bare);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    pub fn timing(&self, kernel: &str, grid: Option<Extent>) -> Timing {
        let chosen = self.copy.filter(|_| self.aimed.as_deref() == Some(kernel));
        let (mut durations, mut grids, mut copies) = (Vec::new(), HashSet::new(), HashSet::new());
        for (process, (trace, ran)) in self.traces.iter().zip(&self.copies).enumerate() {
            let position = trace.kernels().iter().position(|known| known.name == kernel);
            let launches = trace.launches().filter(|launch| Some(launch.kernel) == position);
            for (launch, copy) in launches.zip(ran.get(kernel).into_iter().flatten()) {
                if (grid.is_none() || launch.grid == grid) && chosen.is_none_or(|chosen| chosen.may_be(*copy)) {
                    durations.extend(launch.duration_ns);
                    grids.insert(launch.grid);
                    copies.insert((process, copy));
                }
            }
        }
        Timing {
            spread: Spread::of(durations),
            grids: grids.len(),
            copies: copies.len(),
            is_of_one_copy: chosen.is_some(),
        }
    }
}

#[derive(Default)]
pub struct Timing {
    pub spread: Option<Spread>,
    /// How many different ones it covers.
    pub grids: usize,
    pub copies: usize,
    /// The kernel has other copies, which are left out.
    pub is_of_one_copy: bool,
}

/// Leaves out the launches of other copies than the chosen one. A process has no name that lasts from
/// run to run, so of several on the same GPU this keeps the first that launched the chosen size.
fn keep_chosen(mut run: CounterRun, window: &DispatchWindow) -> CounterRun {
    let Some(chosen) = window.copy else { return run };
    run.dispatches.retain(|launch| chosen.may_be(launch.copy));
    if let Some(process) = run.dispatches.iter().find(|launch| has_shape(launch, window)).map(|launch| launch.process) {
        run.dispatches.retain(|launch| launch.process == process);
    }
    run
}

/// The file multiplies the dimensions together, and a grid need not end on a whole workgroup.
fn has_shape(launch: &Dispatch, window: &DispatchWindow) -> bool {
    let (Some(grid), Some(block), Some(items)) = (window.grid, window.block, launch.grid) else {
        return true;
    };
    let sides =
        [(grid.0, block.0), (grid.1, block.1), (grid.2, block.2)].map(|(n, size)| (u128::from(n), u128::from(size)));
    let product = |side: fn((u128, u128)) -> u128| sides.map(side).into_iter().fold(1, u128::saturating_mul);
    let (least, most) = (product(|(n, size)| n.saturating_sub(1) * size + 1), product(|(n, size)| n * size));
    (least..=most).contains(&items.into())
        && launch.workgroup.is_none_or(|size| product(|(_, size)| size) == size.into())
}
