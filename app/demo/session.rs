//! The example session, as the window and the terminal both start it.

use std::path::Path;

use anyhow::Context;
use rgp_capture_core::replay::Replay;
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::{PlanFile, parse_plan};
use rgp_capture_model::{Tool, file_name};

use super::install::lay_out;
use super::{PLAN, ROCPROF_PLAN, Simulator, WORKLOAD, install};

/// Installs the simulator, and gives the example plan with a workbench that runs it there.
/// Each call makes one capture fail again, so a rerun must not call it.
pub fn prepare(workbench: &Workbench, tool: Tool) -> anyhow::Result<(Workbench, PlanFile)> {
    let folder = workbench.home.simulator();
    let simulator = install(&folder, &workbench.keeper).with_context(|| cannot_install(&folder))?;
    let text = match tool {
        Tool::Panel => PLAN,
        Tool::Rocprof => ROCPROF_PLAN,
    };
    let plan = parse_plan(Path::new("the example plan"), text)?;
    Ok((workbench.with_suite(&simulator.suite), PlanFile::unsaved(plan, &folder)))
}

/// For the demo's plan when another machine sends it here. A new session makes one capture fail again.
pub fn suite_for_a_guest(workbench: &Workbench, is_new: bool) -> std::io::Result<std::path::PathBuf> {
    let set_up = if is_new { install } else { lay_out };
    Ok(set_up(&workbench.home.simulator(), &workbench.keeper)?.suite)
}

fn cannot_install(folder: &Path) -> String {
    format!("cannot set up the simulator in {}; set RGP_CAPTURE_HOME to a writable folder", folder.display())
}

fn simulator(workbench: &Workbench) -> anyhow::Result<Simulator> {
    let folder = workbench.home.simulator();
    lay_out(&folder, &workbench.keeper).with_context(|| cannot_install(&folder))
}

/// The workbench for a trace. A simulated one goes to this home's simulator, unless a suite is named.
pub fn workbench_for(workbench: &Workbench, simulated: bool) -> anyhow::Result<Workbench> {
    if !simulated || workbench.suite.is_some() {
        return Ok(workbench.clone());
    }
    Ok(workbench.with_suite(&simulator(workbench)?.suite))
}

/// Gives the workbench for a replay. A simulated one goes to this home's simulator, unless a suite is
/// named. The example goes there in any case: its workload meets no tool but those of its own install.
pub fn settle_replay(workbench: &Workbench, replay: &mut Replay) -> anyhow::Result<Workbench> {
    let home = workbench.home.simulator();
    let is_the_example = replay.manifest.plan_folder.as_deref().is_some_and(|folder| home.ends_with(file_name(folder)));
    if !replay.manifest.simulated || (!is_the_example && workbench.suite.is_some()) {
        return Ok(workbench.clone());
    }
    let simulator = simulator(workbench)?;
    if is_the_example {
        replay.folder = home;
    } else {
        let workloads =
            replay.programs.iter_mut().filter(|(written, _)| file_name(written).trim_end_matches(".exe") == WORKLOAD);
        for (_, stand_in) in workloads {
            *stand_in = simulator.workload.display().to_string();
        }
    }
    Ok(workbench.with_suite(&simulator.suite))
}
