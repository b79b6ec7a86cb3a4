//! The example session, as the window and the terminal both start it.

use std::path::Path;

use anyhow::Context;
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::plan_file::{PlanFile, parse_plan};

use super::{PLAN, ROCPROF_PLAN, install};

/// Installs the simulator, and gives the example plan with a workbench that runs it there.
/// Each call makes one capture fail again, so a rerun must not call it.
pub fn prepare(workbench: &Workbench, tool: Tool) -> anyhow::Result<(Workbench, PlanFile)> {
    let folder = workbench.home.simulator();
    let simulator = install(&folder, &workbench.keeper).with_context(|| {
        format!(
            "cannot set up the simulator in {}; set RGP_CAPTURE_HOME to a writable folder",
            folder.display()
        )
    })?;
    let text = match tool {
        Tool::Panel => PLAN,
        Tool::Rocprof => ROCPROF_PLAN,
    };
    let plan = parse_plan(Path::new("the example plan"), text)?;
    Ok((
        workbench.with_suite(&simulator.suite),
        PlanFile::unsaved(plan, &folder),
    ))
}
