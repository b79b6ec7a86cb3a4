//! Finds rocprofv3's CSV files by their headers, and sorts them into runs.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::ImportError;
use crate::formats::counter_csv::{self, COUNTER_COLUMN, CounterRun};
use crate::formats::table::Table;
use crate::formats::{agent_csv, kernel_trace};
use crate::model::dispatch_list::DispatchList;
use crate::process::paths::has_extension;
use crate::tools::rocprof::output::{AGENT_INFO, COUNTER_COLLECTION, KERNEL_TRACE, entries};

pub const MAX_FILES: usize = 1000;
const NO_ROWS: &str = "it has a header and no rows; leave it out, or capture that run again";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    KernelTrace,
    Counters,
    Agents,
}

/// The files of one process in one run.
pub struct Run {
    pub name: String,
    /// Its counter file, or else its kernel trace.
    pub path: PathBuf,
    pub counters: Option<CounterRun>,
    pub files: Vec<(Kind, PathBuf)>,
}

impl Run {
    pub fn counter_names(&self) -> &[String] {
        self.counters.as_ref().map_or(&[], |run| &run.counters)
    }

    /// Whether the two lie in sibling pass folders, and so were meant to be merged.
    pub fn is_later_pass(&self, other: &Self) -> bool {
        let folders = pass_folder(&self.path).zip(pass_folder(&other.path));
        folders.is_some_and(|(a, b)| a != b && a.parent() == b.parent())
    }
}

fn is_pass_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.split_once('_').is_some_and(|(word, number)| matches!(word, "pmc" | "pass") && number.parse::<u32>().is_ok())
}

fn pass_folder(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).take(2).find(|folder| is_pass_folder(folder))
}

fn kind_of(file: &Path) -> Option<Kind> {
    let has = |column| Table::open(file, column).is_ok();
    // Compute Profiler's own tables name kernels too, but have neither of the trace's columns.
    match () {
        () if has(COUNTER_COLUMN) => Some(Kind::Counters),
        () if has("Kernel_Name") && (has("Kind") || has("Grid_Size_X")) => Some(Kind::KernelTrace),
        () if has("Agent_Type") => Some(Kind::Agents),
        () => None,
    }
}

/// The file itself; or those in the folder, in its subfolders, and in those of a pass folder.
pub fn find(path: &Path) -> Result<Vec<(Kind, PathBuf)>, ImportError> {
    let mut files = vec![path.to_owned()];
    if path.is_dir() {
        let below = |paths: &[PathBuf], keep: fn(&Path) -> bool| -> Vec<_> {
            paths.iter().filter(|path| keep(path)).flat_map(|path| entries(path)).collect()
        };
        let top = entries(path);
        let second = below(&top, |_| true);
        let third = below(&second, |path| path.parent().is_some_and(is_pass_folder));
        files = [top, second, third].concat();
        files.retain(|file| has_extension(file, &["csv", "tsv"]));
    }
    if files.len() > MAX_FILES {
        return Err(ImportError::TooMany(path.to_owned()));
    }
    Ok(files.into_iter().filter(|file| file.is_file()).filter_map(|file| Some((kind_of(&file)?, file))).collect())
}

/// The path without `kernel_trace.csv` or its like, which the files of one process share.
fn stem(file: &Path) -> PathBuf {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let before = [KERNEL_TRACE, COUNTER_COLLECTION, AGENT_INFO].iter().find_map(|end| lower.strip_suffix(end));
    match before.and_then(|before| name.get(..before.len())).map(|stem| stem.trim_end_matches('_')) {
        Some("") => file.with_file_name("imported"),
        Some(stem) => file.with_file_name(stem),
        None => file.with_extension(""),
    }
}

fn unreadable<E: Display>(path: &Path) -> impl FnOnce(E) -> ImportError {
    |error| ImportError::Unreadable { path: path.to_owned(), reason: error.to_string() }
}

pub fn read(path: &Path) -> Result<Vec<Run>, ImportError> {
    let chosen = find(path)?;
    let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let mut files = chosen.clone();
    if path.is_file() {
        let mut siblings = entries(root);
        siblings.retain(|file| file != path && has_extension(file, &["csv"]) && stem(file) == stem(path));
        files.extend(siblings.into_iter().filter_map(|file| Some((kind_of(&file)?, file))));
    }
    let of_kind = |wanted: Kind| files.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, file)| file);
    let run = |kind, file: &PathBuf, counters| {
        let stem = stem(file);
        let name = stem.strip_prefix(root).unwrap_or(&stem).to_string_lossy().replace('\\', "/");
        Run { name, path: file.clone(), counters, files: vec![(kind, file.clone())] }
    };

    let mut runs = Vec::new();
    for file in of_kind(Kind::Counters) {
        let counters = counter_csv::read(&[file]).map_err(unreadable(file))?;
        if counters.dispatches.is_empty() {
            return Err(unreadable(file)(NO_ROWS));
        }
        runs.push(run(Kind::Counters, file, Some(counters)));
    }
    let is_chosen = |file: &PathBuf| chosen.iter().any(|(_, chosen)| chosen == file);
    for file in of_kind(Kind::KernelTrace).filter(|file| is_chosen(file)) {
        let trace = kernel_trace::read(file).map_err(unreadable(file))?;
        if trace.is_empty() {
            return Err(unreadable(file)(NO_ROWS));
        }
        match runs.iter_mut().find(|run| is_same_run(run, file, &trace)) {
            Some(run) => run.files.push((Kind::KernelTrace, file.clone())),
            None => runs.push(run(Kind::KernelTrace, file, None)),
        }
    }
    runs.retain(|run| run.files.iter().any(|(_, file)| is_chosen(file)));
    for run in &mut runs {
        if let Some(file) = of_kind(Kind::Agents).find(|file| stem(file) == stem(&run.path)) {
            agent_csv::read(file).map_err(unreadable(file))?;
            run.files.push((Kind::Agents, file.clone()));
        }
    }
    Ok(runs)
}

/// Whether the trace was taken while these counters were, which fences its dispatches.
fn is_same_run(run: &Run, file: &Path, trace: &DispatchList) -> bool {
    let Some(counters) = &run.counters else {
        return false;
    };
    let counted: HashSet<_> = counters.dispatches.iter().filter_map(|dispatch| dispatch.start_ns).collect();
    if !counted.is_empty() {
        let starts = || trace.launches().filter_map(|launch| launch.start_ns);
        let span = starts().min().zip(starts().max());
        let is_within = |start: &u64| span.is_some_and(|(first, last)| (first..=last).contains(start));
        return starts().any(|start| counted.contains(&start))
            || (stem(file) == stem(&run.path) && counted.iter().any(is_within));
    }
    // The oldest counter files have no timestamps.
    let thread = |file: &Path| {
        let mut table = Table::open(file, "Thread_Id").ok()?;
        let column = table.require("Thread_Id").ok()?;
        table.next_row().ok()??.integer::<u64>(column).ok()
    };
    stem(file) == stem(&run.path) && thread(file).zip(thread(&run.path)).is_none_or(|(a, b)| a == b)
}
