//! Imports the workload folders of ROCm Compute Profiler, and lone tables in their layout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::importer::{Found, ImportedRun, Importer};
use super::listing::{Entry, Listing};
use rgp_capture_profile::formats::FileKind::{
    ComputeRoofline, ComputeSysinfo, ComputeTable, Counters, Database, KernelTrace, Rocminfo,
};
use rgp_capture_profile::formats::compute::{read_gpu, read_passes, read_rocminfo};
use rgp_capture_profile::formats::rows::same_run::{ProcessRun, split_by_process};
use rgp_capture_profile::formats::{ProfileError, plain_name};

/// The table in which the tool has joined all passes.
const JOINED: &str = "pmc_perf.csv";

pub(super) struct Workloads;

impl Importer for Workloads {
    fn detect(&self, listing: &mut Listing) -> Vec<Found> {
        let mut workloads = IndexMap::<PathBuf, Vec<Entry>>::new();
        let mut lone = Vec::new();
        for table in listing.take(|file| file.kind == ComputeTable) {
            match is_workload_table(&table.path) {
                true => workloads.entry(table.folder().to_owned()).or_default().push(table),
                false => lone.push(Found::from(table)),
            }
        }
        let machine = listing.take(|file| {
            let is_beside = |found: &Found| found.stem.parent() == Some(file.folder());
            matches!(file.kind, ComputeSysinfo | ComputeRoofline | Rocminfo)
                && (workloads.contains_key(file.folder()) || lone.iter().any(is_beside))
        });
        let is_in_workload = |file: &Entry| {
            let mut folders = file.path.ancestors().skip(1).take(file.depth + 1);
            folders.any(|folder| machine.iter().any(|entry| entry.folder() == folder) && workloads.contains_key(folder))
        };
        let raw = listing.take(|file| matches!(file.kind, Counters | KernelTrace | Database) && is_in_workload(file));
        for file in raw.into_iter().filter(|file| file.is_chosen) {
            listing.leave_out(file.path, "the workload's tables were made from it, and those were read");
        }
        let mut all: Vec<_> = workloads.into_iter().map(|(stem, files)| Found { stem, files }).chain(lone).collect();
        for found in &mut all {
            let folder = found.files[0].folder().to_owned();
            found.files.extend(machine.iter().filter(|file| file.folder() == folder).cloned());
        }
        all
    }

    fn runs(&self, found: &Found) -> Result<Vec<ImportedRun>, ProfileError> {
        let of_kind = |kind| found.files.iter().filter(move |file| file.kind == kind).map(|file| file.path.as_path());
        let roofline = of_kind(ComputeRoofline).next();
        let gpu = match of_kind(ComputeSysinfo).next() {
            Some(sysinfo) => Some(read_gpu(sysinfo, roofline)?),
            None => of_kind(Rocminfo).next().map(read_rocminfo).transpose()?.flatten(),
        };
        let mut runs = Vec::new();
        for file in of_kind(ComputeTable) {
            let passes = read_passes(file, gpu.as_ref())?;
            // Lone tables of one pass each are joined only if they are of the same work.
            let is_declared_pass = is_workload_table(file) || passes.len() > 1;
            // A process has another id in each pass, so only its place can name it.
            let run = |ProcessRun { profile, among_peers }| ImportedRun {
                process: among_peers.map(|place| format!("process{place}")),
                is_declared_pass,
                ..ImportedRun::new(file, profile)
            };
            for pass in passes {
                runs.extend(split_by_process(pass).map_err(|fault| fault.at(file))?.into_iter().map(run));
            }
        }
        Ok(each_counter_once(runs))
    }
}

fn is_workload_table(file: &Path) -> bool {
    let name = plain_name(file);
    ["pmc_perf", "sq_", "sqc_", "timestamps"].iter().any(|part| name.contains(part))
}

/// A pass's own file has its own times, where the joined table may have means. So the joined table gives
/// only the counters that no such file has.
fn each_counter_once(mut runs: Vec<ImportedRun>) -> Vec<ImportedRun> {
    let is_joined = |run: &ImportedRun| plain_name(&run.source) == JOINED;
    let lacks_times = |run: &ImportedRun| run.profile.dispatches.iter().all(|launch| launch.duration_ns.is_none());
    runs.sort_by_key(|run| (lacks_times(run), is_joined(run)));
    let mut known = HashSet::new();
    let mut is_in_own_file = HashSet::new();
    runs.retain_mut(|run| {
        let is_timing = run.profile.counters.is_empty();
        let process = run.process.clone();
        let key = |name: &str| (process.clone(), name.to_owned());
        if is_joined(run) {
            run.profile.counters.columns.retain(|name, _| !is_in_own_file.contains(&key(name)));
        } else {
            is_in_own_file.extend(run.profile.counters.names().map(key));
        }
        let before = known.len();
        known.extend(run.profile.counters.names().map(key));
        is_timing || known.len() > before
    });
    runs
}
