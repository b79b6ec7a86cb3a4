//! The files that one run of rocprofv3 leaves.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::formats::agent_csv::{self, Gpu};
use crate::formats::kernel_trace::CopyColumns;
use crate::formats::table::Table;
use crate::model::dispatch_window::DispatchWindow;
use crate::model::kernel_name::demangle;
use crate::model::system::System;

pub const KERNEL_TRACE: &str = "kernel_trace.csv";
pub const COUNTER_COLLECTION: &str = "counter_collection.csv";
pub const AGENT_INFO: &str = "agent_info.csv";
/// Ours: the expressions of derived counters that were split over passes, by name.
pub const EXPRESSIONS: &str = "derived_counters.json";

/// Each list has an entry for each process that used the GPU, in the order of their ids.
#[derive(Debug, Clone, Default)]
pub struct Output {
    pub kernel_traces: Vec<PathBuf>,
    pub counter_files: Vec<PathBuf>,
    pub agent_files: Vec<PathBuf>,
    pub raw_thread_traces: Vec<PathBuf>,
    /// The `ui_output_*` folders that hold something, which ROCprof Compute Viewer opens.
    pub decoded_thread_traces: Vec<PathBuf>,
    pub bytes: u64,
}

impl Output {
    /// Looks in `folder` and one level down, where rocprofv3 may add a `pmc_1` or the host's name.
    pub fn in_folder(folder: &Path) -> Self {
        let top = entries(folder);
        let below = top.iter().filter(|path| path.is_dir()).flat_map(|folder| entries(folder));
        let mut all: Vec<_> = below.chain(top.iter().cloned()).map(|path| (length(&path), path)).collect();
        // Of names that differ only in a number, the shorter has the lower one.
        all.sort_by_cached_key(|(_, path)| (path.as_os_str().len(), path.clone()));

        let mut output = Self::default();
        for (bytes, path) in all {
            output.bytes += bytes;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let list = match name {
                _ if name.starts_with("ui_output_") && entries(&path).iter().any(|file| length(file) > 0) => {
                    &mut output.decoded_thread_traces
                }
                _ if name.ends_with(".att") => &mut output.raw_thread_traces,
                _ if bytes == 0 => continue,
                _ if name.ends_with(KERNEL_TRACE) => &mut output.kernel_traces,
                _ if name.ends_with(COUNTER_COLLECTION) => &mut output.counter_files,
                _ if name.ends_with(AGENT_INFO) => &mut output.agent_files,
                _ => continue,
            };
            list.push(path);
        }
        output
    }

    /// None are known when the file is absent or unreadable.
    pub fn gpus(&self) -> Vec<Gpu> {
        self.agent_files.first().and_then(|file| agent_csv::read(file).ok()).unwrap_or_default()
    }

    /// The machine as the files tell it, with the GPU that ran what was aimed at, or else the first row.
    pub fn system(&self, window: &DispatchWindow) -> System {
        let gpus = self.gpus();
        let first = || self.first_launch(window.kernel.as_deref())?.1;
        let gpu = agent_csv::gpu_of(&gpus, window.copy.and_then(|copy| copy.agent).or_else(first));
        System {
            gpu: gpu.map(Gpu::title),
            architecture: gpu.map(|gpu| gpu.architecture.clone()),
            gpus: gpus.iter().map(Gpu::title).collect(),
            ..System::default()
        }
    }

    /// The kernel's name as rocprofv3 spells it, and the agent that first ran it.
    pub fn first_launch(&self, kernel: Option<&str>) -> Option<(String, Option<u32>)> {
        let mut files = self.counter_files.iter().chain(&self.kernel_traces);
        files.find_map(|file| first_launch_in(file, kernel))
    }
}

fn first_launch_in(file: &Path, kernel: Option<&str>) -> Option<(String, Option<u32>)> {
    let mut table = Table::open(file, "Kernel_Name").ok()?;
    let (name, copy) = (table.require("Kernel_Name").ok()?, CopyColumns::of(&table).ok()?);
    let mut passed_over = HashSet::new();
    while let Some(row) = table.next_row().ok()? {
        let name = row.text(name).into_owned();
        if passed_over.insert(name.clone()) && kernel.is_none_or(|kernel| demangle(&name) == kernel) {
            return Some((name, copy.read(&row).agent));
        }
    }
    None
}

/// In order of name; none if it is no folder.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Of a file; 0 for anything else.
pub(crate) fn length(path: &Path) -> u64 {
    path.metadata().ok().filter(fs::Metadata::is_file).map_or(0, |file| file.len())
}
