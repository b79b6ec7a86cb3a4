//! Keeps the ranks of an MPI or torchrun target apart. Each process writes into a folder named after its rank
//! variables. Afterwards the chosen rank's files become the run's output, and the others are set aside.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::command::output_folder;
use super::output::replace_databases;
use crate::store::entries;
use rgp_capture_model::words::listed;
use rgp_capture_model::{Cause, CommandLine, Failure};

/// The innermost launcher's first. rocprofv3's own `%rank%` does not know torchrun's, and inside a Slurm job it is
/// the same for all of mpirun's ranks.
const VARIABLES: [&str; 7] =
    ["RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"];
const LAUNCHERS: [&str; 8] = ["mpirun", "mpiexec", "orterun", "prterun", "srun", "torchrun", "deepspeed", "accelerate"];
const LAUNCHER_MODULES: [&str; 2] = ["torch.distributed.run", "torch.distributed.launch"];
const PREFIX: &str = "ranks_";
/// Beside the run's output.
const OTHER_RANKS: &str = "other-ranks";

/// The plan's rank, or else the first if the target is a known launcher.
pub(crate) fn chosen(planned: Option<u32>, target: &CommandLine) -> Option<u32> {
    let is_launcher = target.program.file_stem().is_some_and(|name| LAUNCHERS.iter().any(|known| name == *known))
        || target.args.iter().any(|arg| LAUNCHER_MODULES.contains(&arg.as_str()));
    planned.or(is_launcher.then_some(0))
}

/// A folder's name, in which rocprofv3 fills in each process's variables. One that is not set gives nothing.
pub(crate) fn folder_pattern() -> String {
    format!("{PREFIX}{}", VARIABLES.map(|name| format!("%env{{{name}}}%")).join("_"))
}

/// Leaves only this rank's files in the output of `run`. The sentence says where the other ranks' are.
pub(crate) fn keep(run: &Path, rank: u32) -> Result<Option<String>, Failure> {
    let output = output_folder(run);
    let folders = ranks_of(entries(&output));
    let all: BTreeSet<u32> = folders.iter().filter_map(|(_, rank)| *rank).collect();
    let place = |(folder, own): &(PathBuf, Option<u32>)| match own {
        Some(own) if *own == rank => move_into(folder, &output),
        Some(own) => {
            let aside = run.join(OTHER_RANKS).join(format!("rank-{own}"));
            move_into(folder, &aside).map(|()| replace_databases(&aside))
        }
        // The launcher's own files only describe the machine.
        None => fs::remove_dir_all(folder),
    };
    folders.iter().try_for_each(place).map_err(|error| {
        let advice = "Check the folder's permissions and free space, then rerun.";
        Failure::new(Cause::NotSaved, format!("The ranks' files cannot be moved apart: {error}"), advice)
    })?;

    let names: Vec<_> = all.iter().map(u32::to_string).collect();
    if !all.is_empty() && !all.contains(&rank) {
        let detail = format!("Rank {rank} left no files; those that did are {}", listed(&names));
        let advice = "Set the plan's rank to one of those. A rank on another node is profiled only if the launcher \
                      passes the environment on, and the session's folder is shared.";
        return Err(Failure::new(Cause::DataMissing, detail, advice));
    }
    Ok((all.len() > 1).then(|| {
        format!(
            "This is rank {rank} of {}; the plan's `rank` chooses another. The others' files are in {OTHER_RANKS}.",
            all.len()
        )
    }))
}

/// Goes by the variable that tells the most processes apart, since an outer launcher's is inherited by them all.
/// With no variable at all, every process is of rank 0.
fn ranks_of(paths: Vec<PathBuf>) -> Vec<(PathBuf, Option<u32>)> {
    let with_values = |path: PathBuf| {
        let values = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.split('_');
        let values: Vec<Option<u32>> = values.map(|value| value.parse().ok()).collect();
        (values.len() == VARIABLES.len()).then_some((path, values))
    };
    let folders: Vec<_> = paths.into_iter().filter_map(with_values).collect();
    let distinct = |at: usize| folders.iter().filter_map(|(_, values)| values[at]).collect::<BTreeSet<_>>().len();
    let telling = (0..VARIABLES.len()).rev().max_by_key(|at| distinct(*at)).filter(|at| distinct(*at) > 0);
    folders.into_iter().map(|(path, values)| (path, telling.map_or(Some(0), |at| values[at]))).collect()
}

/// Moves a folder's content, joining subfolders of the same name, and removes the folder.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let place = to.join(entry.file_name());
        match entry.file_type()?.is_dir() {
            true => move_into(&entry.path(), &place)?,
            false => fs::rename(entry.path(), place)?,
        }
    }
    fs::remove_dir(from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rank_is_the_variable_that_tells_the_processes_apart() {
        for (name, folders, expected) in [
            ("torchrun in a Slurm job", &["______0", "0______0", "1______0"][..], &[None, Some(0), Some(1)][..]),
            ("mpirun under an inherited RANK", &["3______", "3_0___0__", "3_1___1__"], &[None, Some(0), Some(1)]),
            ("one rank in a Slurm job", &["______2", "0______2"], &[None, Some(0)]),
            ("no launcher", &["______"], &[Some(0)]),
        ] {
            let paths = folders.iter().map(|values| PathBuf::from(format!("{PREFIX}{values}"))).collect();
            assert_eq!(Vec::from_iter(ranks_of(paths).into_iter().map(|(_, rank)| rank)), expected, "{name}");
        }
    }

    #[test]
    fn a_known_launcher_has_its_first_rank_taken() {
        let rank = |program: &str, args: &[&str]| chosen(None, &CommandLine::new(program, args.iter().copied(), "."));
        assert_eq!(rank("/usr/bin/mpiexec.hydra", &["-n", "2", "app"]), Some(0));
        assert_eq!(rank("python3", &["-m", "torch.distributed.run", "train.py"]), Some(0));
        assert_eq!(rank("python3", &["train.py"]), None);
    }
}
