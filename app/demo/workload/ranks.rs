//! The workload as a job of several ranks, as mpirun and torchrun start them.

use std::collections::BTreeMap;
use std::process::{Command, ExitCode};
use std::{env, io};

/// Tells a rank from the launcher, whichever variable the launcher is told to set.
const OWN_RANK: &str = "RGP_SIM_RANK";

pub fn own() -> Option<u32> {
    env::var(OWN_RANK).ok()?.parse().ok()
}

pub fn variables() -> BTreeMap<String, String> {
    let all = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(|(name, _)| name.contains("RANK") || name == "SLURM_PROCID").collect()
}

/// Starts the last rank first, since real ranks' process ids need not be in order.
pub fn launch(count: u32, variable: &str) -> io::Result<ExitCode> {
    let start = |rank: u32| {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).envs([OWN_RANK, variable].map(|name| (name, rank.to_string()))).spawn()
    };
    let mut has_failed = false;
    for mut child in (0..count).rev().map(start).collect::<io::Result<Vec<_>>>()? {
        has_failed |= !child.wait()?.success();
    }
    Ok(ExitCode::from(u8::from(has_failed)))
}
