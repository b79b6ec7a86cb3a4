//! rocprofv3's CSV files, and the folder of one run.

pub(super) mod agents;
pub(super) mod columns;
pub(super) mod launches;
pub(crate) mod same_run;

use std::path::{Path, PathBuf};

use self::columns::{COUNTER_NAME, KERNEL_NAME};
use super::builder::{Builder, Process};
use super::delimited::Table;
use super::error::{InFile, ProfileError};
use super::input::{entries, plain_name};
use crate::model::profile::{Gpu, Profile};

pub const KERNEL_TRACE: &str = "kernel_trace.csv";
pub const COUNTER_COLLECTION: &str = "counter_collection.csv";
pub const AGENT_INFO: &str = "agent_info.csv";

/// Reads what one run of rocprofv3 left in `folder`, or one level down: all its processes, in the order
/// of their ids. With counters, the profile has only the launches that were counted. A folder without
/// rows gives a profile without dispatches.
pub fn read_folder(folder: &Path) -> Result<Profile, ProfileError> {
    let files = files_in(folder)?;
    let is_empty = |file: &PathBuf| file.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
    let (empty, files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_empty);
    let mut profile = read_files(&files)?;
    let empty = empty.iter().map(|file| plain_name(file)).filter(|name| name.ends_with(".csv"));
    profile.notes.extend(empty.map(|name| format!("{name} is empty, so what it should hold is missing.")));
    Ok(profile)
}

fn read_files(files: &[PathBuf]) -> Result<Profile, ProfileError> {
    let ending_in = |ending: &str| -> Vec<_> {
        files.iter().filter(|file| plain_name(file).ends_with(ending)).map(PathBuf::as_path).collect()
    };
    let gpus = ending_in(AGENT_INFO).first().map(|file| read_gpus(file)).transpose()?.unwrap_or_default();
    let mut counters = read_tables(&ending_in(COUNTER_COLLECTION), COUNTER_NAME, &gpus)?;
    let trace = read_tables(&ending_in(KERNEL_TRACE), KERNEL_NAME, &gpus)?;
    if counters.dispatches.is_empty() {
        return Ok(trace);
    }
    if !trace.dispatches.is_empty() {
        same_run::join(&mut counters, &trace);
    }
    Ok(counters)
}

/// rocprofv3 may add a `pmc_1` or the host's name.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>, ProfileError> {
    let mut files = Vec::new();
    for path in entries(folder).in_file(folder)? {
        match path.is_dir() {
            true => files.extend(entries(&path).in_file(&path)?),
            false => files.push(path),
        }
    }
    files.retain(|file| !file.is_dir());
    Ok(files)
}

/// Reads an `*_agent_info.csv`.
pub fn read_gpus(file: &Path) -> Result<Vec<Gpu>, ProfileError> {
    Table::open(file, &[agents::KEY]).and_then(agents::read).in_file(file)
}

/// Reads one kernel trace or counter collection, of a machine with these GPUs.
pub fn read_table(file: &Path, gpus: &[Gpu]) -> Result<Profile, ProfileError> {
    read_tables(&[file], KERNEL_NAME, gpus)
}

/// Each file has the column `key`, and its own process.
fn read_tables(files: &[&Path], key: &str, gpus: &[Gpu]) -> Result<Profile, ProfileError> {
    let mut builder = Builder::default();
    let last = files.last().copied().unwrap_or(Path::new(""));
    for gpu in gpus {
        builder.gpu(gpu.clone()).in_file(last)?;
    }
    for (part, file) in files.iter().enumerate() {
        // rocprofv3 starts each name with the process's id, or ends a chosen stem with it.
        let pid = plain_name(file).rsplit(['_', '-', '.']).find_map(|word| word.parse().ok());
        let process = Process { pid, part, ..Process::default() };
        Table::open(file, &[key]).and_then(|table| launches::read(table, &process, &mut builder)).in_file(file)?;
    }
    builder.finish().in_file(last)
}

/// The profile of one table's text, for tests.
#[cfg(test)]
pub(crate) fn read_text(text: impl AsRef<[u8]>) -> Result<Profile, super::Fault> {
    let mut builder = Builder::default();
    let table = Table::from_text(Box::new(super::text::reader(text.as_ref())), &[KERNEL_NAME])?;
    launches::read(table, &Process::default(), &mut builder)?;
    builder.finish()
}

#[cfg(test)]
mod tests;
