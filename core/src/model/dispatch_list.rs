//! Every launch of one run of a program, in order.

mod search;

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::kernel_name::{demangle, is_runtime_kernel};
use super::trace::Extent;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Launch {
    /// The global dispatch number, from 1.
    pub index: u64,
    /// A position in [`DispatchList::kernels`].
    pub kernel: usize,
    /// In workgroups.
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    pub start_ns: Option<u64>,
    pub duration_ns: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct KernelSummary {
    /// Demangled.
    pub name: String,
    pub launches: u64,
    pub first_index: u64,
    /// The runtime's own kernel, not the program's.
    pub internal: bool,
    /// Known when every launch's duration is.
    pub total_ns: Option<u64>,
    /// In order of first launch.
    pub shapes: Vec<ShapeSummary>,
}

/// The launches of one kernel that share a grid and a block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ShapeSummary {
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    pub launches: u64,
    pub first_index: u64,
    pub total_ns: Option<u64>,
}

/// A launch in 32 bytes.
#[derive(Clone, Copy)]
struct Row {
    index: u64,
    start_ns: u64,
    duration_ns: u64,
    kernel: u32,
    shape: u32,
}

const UNKNOWN_NS: u64 = u64::MAX;

fn known(ns: u64) -> Option<u64> {
    (ns != UNKNOWN_NS).then_some(ns)
}

fn add(total: Option<u64>, ns: Option<u64>) -> Option<u64> {
    total?.checked_add(ns?)
}

#[derive(Clone, Default)]
pub struct DispatchList {
    /// Sentences on what the list leaves out, or may have wrong.
    pub remarks: Vec<String>,
    /// Sentences on why none of the program's own kernels ran, where the runtime says so.
    pub failure: Option<String>,
    rows: Vec<Row>,
    kernels: Vec<KernelSummary>,
    /// Holds both the logged and the demangled spellings, so that each is demangled once.
    kernel_by_name: HashMap<String, u32>,
    shape_by_sizes: HashMap<(u32, Option<Extent>, Option<Extent>), u32>,
    end_ns: Option<u64>,
}

impl fmt::Debug for DispatchList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DispatchList")
            .field("launches", &self.len())
            .field("kernels", &self.kernels)
            .finish_non_exhaustive()
    }
}

impl DispatchList {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Adds the next launch. The grid counts workgroups.
    pub fn push(
        &mut self,
        name_as_logged: &str,
        grid: Option<Extent>,
        block: Option<Extent>,
        start_ns: Option<u64>,
        duration_ns: Option<u64>,
    ) {
        let index = self.rows.last().map_or(1, |row| row.index.saturating_add(1));
        let kernel = self.kernel_named(name_as_logged);
        self.push_launch(Launch { index, kernel, grid, block, start_ns, duration_ns });
    }

    /// The kernel's position, after adding it if it is new. A launch of it must follow.
    pub(crate) fn kernel_named(&mut self, name_as_logged: &str) -> usize {
        if let Some(&kernel) = self.kernel_by_name.get(name_as_logged) {
            return kernel as usize;
        }
        let name = demangle(name_as_logged).replace('\u{a0}', " ");
        let kernel = *self.kernel_by_name.entry(name.clone()).or_insert_with(|| {
            self.kernels.push(KernelSummary {
                internal: is_runtime_kernel(&name),
                name,
                launches: 0,
                first_index: 0,
                total_ns: Some(0),
                shapes: Vec::new(),
            });
            self.kernels.len() as u32 - 1
        });
        self.kernel_by_name.insert(name_as_logged.to_owned(), kernel);
        kernel as usize
    }

    /// Adds a launch of a kernel from [`Self::kernel_named`], under a number of its own.
    pub(crate) fn push_launch(&mut self, launch: Launch) {
        let row = self.tally(launch);
        self.rows.push(row);
    }

    fn tally(&mut self, launch: Launch) -> Row {
        let Launch { index, grid, block, start_ns, duration_ns, .. } = launch;
        let kernel = &mut self.kernels[launch.kernel];
        if kernel.launches == 0 {
            kernel.first_index = index;
        }
        kernel.launches += 1;
        kernel.total_ns = add(kernel.total_ns, duration_ns);
        let sizes = (launch.kernel as u32, grid, block);
        let shape = *self.shape_by_sizes.entry(sizes).or_insert_with(|| {
            kernel.shapes.push(ShapeSummary { grid, block, launches: 0, first_index: index, total_ns: Some(0) });
            kernel.shapes.len() as u32 - 1
        });
        let summary = &mut kernel.shapes[shape as usize];
        summary.launches += 1;
        summary.total_ns = add(summary.total_ns, duration_ns);
        self.run_lasted_until(add(start_ns, duration_ns.or(Some(0))));
        Row {
            index,
            start_ns: start_ns.unwrap_or(UNKNOWN_NS),
            duration_ns: duration_ns.unwrap_or(UNKNOWN_NS),
            kernel: launch.kernel as u32,
            shape,
        }
    }

    /// Records that the program was still running at this time, on the launches' clock.
    pub(crate) fn run_lasted_until(&mut self, ns: Option<u64>) {
        self.end_ns = self.end_ns.max(ns);
    }

    pub(crate) fn end_ns(&self) -> Option<u64> {
        self.end_ns
    }

    fn expand(&self, row: &Row) -> Launch {
        let shape = &self.kernels[row.kernel as usize].shapes[row.shape as usize];
        Launch {
            index: row.index,
            kernel: row.kernel as usize,
            grid: shape.grid,
            block: shape.block,
            start_ns: known(row.start_ns),
            duration_ns: known(row.duration_ns),
        }
    }

    /// The launch at a position that counts from 0.
    pub fn launch(&self, position: usize) -> Option<Launch> {
        self.rows.get(position).map(|row| self.expand(row))
    }

    pub fn launches(&self) -> impl DoubleEndedIterator<Item = Launch> + ExactSizeIterator {
        self.rows.iter().map(|row| self.expand(row))
    }

    /// The position of the launch with this global dispatch number.
    pub fn position_of(&self, index: u64) -> Option<usize> {
        self.rows.binary_search_by_key(&index, |row| row.index).ok()
    }

    /// In order of first launch.
    pub fn kernels(&self) -> &[KernelSummary] {
        &self.kernels
    }

    /// The time spent in kernels, when every launch's duration is known.
    pub fn total_ns(&self) -> Option<u64> {
        self.kernels.iter().map(|kernel| kernel.total_ns).reduce(add)?
    }

    /// How much of the logged run follows that launch.
    pub(crate) fn ns_after(&self, position: usize) -> Option<u64> {
        let launch = self.launch(position)?;
        self.end_ns?.checked_sub(add(launch.start_ns, launch.duration_ns.or(Some(0)))?)
    }
}

#[cfg(test)]
mod tests;
