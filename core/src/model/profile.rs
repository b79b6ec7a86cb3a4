//! What one run's output holds, whichever tool or format made it.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dispatch_window::KernelCopy;
use super::figures::{Figures, Source};
use super::trace::{Extent, Kernel};

/// One run: a timing, one counter pass or one trace.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    pub gpus: Vec<Gpu>,
    /// Demangled. A name comes again only with other resources.
    pub kernels: Vec<Kernel>,
    pub dispatches: Dispatches,
    pub counters: CounterTable,
    /// What kind of duration the dispatches have.
    pub source: Source,
    /// Figures that only the reader can work out, by the dispatch's position.
    pub figures: BTreeMap<usize, Figures>,
    /// Sentences on what the reader left out or doubts.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gpu {
    /// What `KernelCopy::agent` holds.
    pub agent: u32,
    /// Such as `gfx950`. Empty when unknown.
    pub architecture: String,
    pub product: Option<String>,
    /// By the lower-case names of rocprofv3's `agent_info.csv`, such as `cu_count`. What is unknown is left out.
    pub properties: BTreeMap<String, f64>,
}

/// What many launches have in common, kept once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LaunchShape {
    /// A position in [`Profile::kernels`].
    pub kernel: u32,
    /// Tells processes apart within this profile.
    pub process: u64,
    pub copy: KernelCopy,
    /// In workgroups.
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    /// The file gave only the product of each size's dimensions, which then stands as x.
    pub is_flattened: bool,
    /// With the dynamic part, where the file gives that.
    pub lds_bytes: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dispatch<'a> {
    /// The tool's number for it, within its process.
    pub id: u64,
    pub shape: &'a LaunchShape,
    pub start_ns: Option<u64>,
    pub duration_ns: Option<u64>,
}

/// Columns with an entry for each launch: by process, then in dispatch order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dispatches {
    shapes: IndexSet<LaunchShape>,
    shape: Vec<u32>,
    id: Vec<u64>,
    start_ns: Vec<u64>,
    duration_ns: Vec<u64>,
}

const UNKNOWN_NS: u64 = u64::MAX;

impl Dispatches {
    pub fn len(&self) -> usize {
        self.id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.id.is_empty()
    }

    pub fn push(&mut self, dispatch: Dispatch) {
        self.shape.push(self.shapes.insert_full(*dispatch.shape).0 as u32);
        self.id.push(dispatch.id);
        self.start_ns.push(dispatch.start_ns.unwrap_or(UNKNOWN_NS));
        self.duration_ns.push(dispatch.duration_ns.unwrap_or(UNKNOWN_NS));
    }

    /// `position` is below `len`.
    pub fn at(&self, position: usize) -> Dispatch<'_> {
        let known = |ns: u64| (ns != UNKNOWN_NS).then_some(ns);
        Dispatch {
            id: self.id[position],
            shape: &self.shapes[self.shape[position] as usize],
            start_ns: known(self.start_ns[position]),
            duration_ns: known(self.duration_ns[position]),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Dispatch<'_>> + ExactSizeIterator {
        (0..self.len()).map(|position| self.at(position))
    }
}

/// A column for each counter, with its sum over all block instances for each dispatch.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CounterTable {
    /// NaN, or a column that ends early, stands for a value that the file lacks.
    columns: IndexMap<String, Vec<f64>>,
}

impl CounterTable {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The counter's value for the dispatch at each position.
    pub fn column(&self, name: &str) -> impl Fn(usize) -> Option<f64> + use<'_> {
        let column = self.columns.get(name).map_or(&[][..], Vec::as_slice);
        |position| column.get(position).copied().filter(|value| !value.is_nan())
    }

    pub fn set(&mut self, name: &str, position: usize, value: f64) {
        let column = self.columns.entry(name.to_owned()).or_default();
        column.resize(column.len().max(position + 1), f64::NAN);
        column[position] = value;
    }
}

impl Profile {
    pub fn kernel_of(&self, shape: &LaunchShape) -> &Kernel {
        &self.kernels[shape.kernel as usize]
    }

    /// The GPU with this number; or else the first, if all are of one kind.
    pub fn gpu(&self, agent: Option<u32>) -> Option<&Gpu> {
        let alike = |a: &Gpu, b: &Gpu| (&a.architecture, &a.properties) == (&b.architecture, &b.properties);
        let named = self.gpus.iter().find(|gpu| Some(gpu.agent) == agent);
        named.or_else(|| self.gpus.first().filter(|first| self.gpus.iter().all(|gpu| alike(first, gpu))))
    }
}

impl Gpu {
    pub fn title(&self) -> String {
        let parts = self.product.iter().chain([&self.architecture]).filter(|part| !part.is_empty());
        parts.cloned().collect::<Vec<_>>().join(", ")
    }
}
