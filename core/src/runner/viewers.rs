//! Opens a trace in another program: RGP, or a command of the user's own.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Workbench;
use crate::model::command::CommandLine;
use crate::model::plan::Variables;
use crate::model::problem::Problem;
use crate::panel::suite::PROFILER;
use crate::process::keeper::detach;
use crate::process::programs::find_program;
use crate::store::settings::{Settings, UserCommand};

impl Workbench {
    /// RGP is the user's from then on, and outlives the workbench.
    pub fn open_in_rgp(&self, trace: &Path, settings: &Settings) -> Result<(), Problem> {
        if !trace.is_file() {
            return Err(Problem::new(
                "trace",
                format!("{} is gone", trace.display()),
                "Capture it again",
            ));
        }
        let suite = self.suite_folder(settings)?;
        let rgp = suite.program(PROFILER);
        let mut command = Command::new(&rgp);
        command
            .arg(trace)
            .current_dir(&suite.path)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        detach(&mut command);
        let mut child = command.spawn().map_err(|error| {
            Problem::new(
                "suite",
                format!("{} did not start: {error}", rgp.display()),
                "Install the full suite again",
            )
        })?;
        std::thread::spawn(move || child.wait());
        Ok(())
    }
}

impl UserCommand {
    /// It runs in the trace's folder. The path stays within its argument, whatever it holds.
    pub fn for_trace(&self, trace: &Path) -> Result<CommandLine, Problem> {
        let program =
            find_program(Path::new("."), &self.program, &Variables::new()).map_err(|error| {
                Problem::new(
                    &self.name,
                    error.to_string(),
                    "Correct the command in the settings",
                )
            })?;
        let args = self
            .args
            .iter()
            .map(|arg| arg.replace("{trace}", &trace.display().to_string()));
        Ok(CommandLine::new(
            program,
            args,
            trace.parent().unwrap_or(trace),
        ))
    }
}
