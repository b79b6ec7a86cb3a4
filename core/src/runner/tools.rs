//! The one place that knows which capture tools there are.

use std::path::Path;
use std::time::Duration;

use super::Workbench;
use crate::model::dispatch_list::DispatchList;
use crate::model::plan::{Plan, Tool};
use crate::model::problem::Problem;
use crate::model::system::Survey;
use crate::panel::suite::SuiteFolder;
use crate::panel::{self, Panel};
use crate::rocprof::{self, Rocprof};
use crate::store::lock::GpuLock;
use crate::store::settings::Settings;
use crate::tool::{CaptureTool, Caution, Prober};

impl Workbench {
    pub fn suite_folder(&self, settings: &Settings) -> Result<SuiteFolder, Problem> {
        match &self.suite {
            Some(chosen) => SuiteFolder::at(chosen),
            None => SuiteFolder::find(settings.suite.as_deref(), &self.home),
        }
    }

    /// Runs nothing.
    pub fn tool(&self, tool: Tool, settings: &Settings) -> Result<Box<dyn CaptureTool>, Problem> {
        match tool {
            Tool::Panel => Ok(Box::new(Panel { suite: self.suite_folder(settings)? })),
            Tool::Rocprof => Ok(Box::new(Rocprof::find(self.suite.as_deref())?)),
        }
    }

    pub(super) fn prober(&self, tool: Tool) -> Result<Box<dyn Prober>, Problem> {
        match tool {
            Tool::Panel => Ok(Box::new(panel::probe::RuntimeLogProber)),
            Tool::Rocprof => Ok(Box::new(Rocprof::find(self.suite.as_deref())?)),
        }
    }

    /// The tool's version, the driver, the GPUs, and what stands in the way. Runs the tool, unless
    /// a capture is under way, which it would break.
    pub fn doctor(&self, tool: Tool, settings: &Settings) -> Survey {
        let tool = match self.tool(tool, settings) {
            Ok(tool) => tool,
            Err(problem) => {
                return Survey { problems: vec![problem], ..Survey::default() };
            }
        };
        let problem = match GpuLock::try_take(&self.home, "checking the system") {
            Ok(Ok(_held)) => return tool.survey(&self.keeper, Duration::MAX),
            Ok(Err(holder)) => {
                Problem::new("panel", format!("{holder} is using the GPU"), "Check again when it has finished")
            }
            Err(error) => Problem::new("lock", error.to_string(), "The lock is kept in the system's temporary folder"),
        };
        Survey { system: tool.identity(), problems: vec![problem], warnings: Vec::new() }
    }

    /// The same, with this suite whatever else was chosen.
    pub fn with_suite(&self, suite: &Path) -> Self {
        Self { suite: Some(suite.to_owned()), ..self.clone() }
    }
}

/// What may go wrong if the plan's window opens at `position`. It does no I/O.
pub fn cautions(plan: &Plan, list: &DispatchList, position: usize) -> Vec<Caution> {
    match plan.tool {
        Tool::Panel => panel::probe::cautions(list, position, plan.dispatch.count(), &plan.modes),
        Tool::Rocprof => rocprof::probe::cautions(plan, list, position),
    }
}
