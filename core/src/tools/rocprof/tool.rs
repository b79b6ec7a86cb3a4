//! rocprofv3 behind the seam that the runner drives.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::copies::iteration_of;
use super::machine::RocprofMachine;
use super::output::{EXPRESSIONS, Output};
use super::{command, install, judge, lines, survey};
use crate::counters::{ALWAYS_COUNTING, Catalogue, Pass, PassPlan, RequestError};
use crate::formats::kernel_trace;
use crate::model::cause::Failure;
use crate::model::command::CommandLine;
use crate::model::diagnostic::{Diagnostic, Field};
use crate::model::dispatch_window::DispatchWindow;
use crate::model::plan::{Mode, Plan, Selector};
use crate::model::system::{Suite, Survey, System};
use crate::model::variants::Expanded;
use crate::tools::machine::Conclusion;
use crate::tools::{CaptureTool, Judgement, Processes, Request, SIMULATED_MARKER, Setup};

/// One serves one plan.
pub struct Rocprof {
    pub(super) program: PathBuf,
    catalogue: OnceLock<Result<Catalogue, String>>,
    /// Until then, an unknown architecture may still be learnt.
    has_probed: AtomicBool,
}

impl Rocprof {
    pub fn find(suite: Option<&Path>) -> Result<Self, Diagnostic> {
        Ok(Self { program: install::find(suite)?, catalogue: OnceLock::new(), has_probed: AtomicBool::new(false) })
    }

    fn catalogue(&self, plan: &Plan) -> Result<&Catalogue, Diagnostic> {
        let read = || {
            let own = plan.target.env.get(install::METRICS_PATH).map(PathBuf::from);
            install::catalogue_of(Some(&self.program), own).map_err(|error| error.to_string())
        };
        let remedy = "Timing and Instruction need no catalogue";
        self.catalogue
            .get_or_init(read)
            .as_ref()
            .map_err(|error| Diagnostic::in_plan(Field::Named("counters"), error, remedy))
    }

    fn pass_plan(&self, plan: &Plan, architecture: &str) -> Result<PassPlan, Diagnostic> {
        let counters = self.catalogue(plan)?.counters(architecture);
        let remedy = "ROCPROFILER_METRICS_PATH names the folder of another catalogue";
        let counters =
            counters.map_err(|error| Diagnostic::in_plan(Field::Named("counters"), error.to_string(), remedy))?;
        PassPlan::new(&counters, &plan.counters).map_err(|error| refusal(&error, architecture))
    }

    /// The most cautious split that any architecture needs, of just the names in the plan.
    fn passes_for_any_gpu(&self, plan: &Plan) -> Result<Vec<Vec<String>>, Diagnostic> {
        let architectures = self.catalogue(plan)?.architectures();
        let plans = architectures.iter().filter_map(|name| self.pass_plan(plan, name).ok());
        let splits = plans.map(|planned| planned.passes.iter().map(Pass::names).collect::<Vec<_>>());
        let is_asked = |name: &String| plan.counters.contains(name) || ALWAYS_COUNTING.contains(&name.as_str());
        splits.filter(|passes| passes.iter().flatten().all(is_asked)).max_by_key(Vec::len).ok_or_else(|| {
            Diagnostic::in_plan(
                Field::Named("counters"),
                "rocprofv3 did not say which GPU it runs on, so presets cannot be expanded",
                "Name raw counters, or put rocminfo on PATH",
            )
        })
    }

    /// Before the GPU is known, only a request that suits no architecture can be refused.
    fn check_counters(&self, plan: &Plan) -> Result<(), Diagnostic> {
        let catalogue = self.catalogue(plan)?;
        let mut errors = Vec::new();
        for counters in catalogue.architectures().iter().rev().filter_map(|name| catalogue.counters(name).ok()) {
            match counters.check(&plan.counters) {
                Ok(()) => return Ok(()),
                Err(error) => errors.push((error, counters)),
            }
        }
        let closest = errors.iter().min_by_key(|(error, counters)| {
            let unknown = if let RequestError::Unknown { names, .. } = error { names.len() } else { 0 };
            (unknown, std::cmp::Reverse(counters.iter().count()))
        });
        closest.map_or(Ok(()), |(error, counters)| {
            let problem = refusal(error, counters.architecture());
            Err(Diagnostic {
                text: format!("they suit no GPU in the catalogue; at the nearest, {}", problem.text),
                ..problem
            })
        })
    }

    /// So that the session can work out split counters wherever it is opened.
    fn keep_expressions(&self, request: &Request, folder: &Path) -> std::io::Result<()> {
        let planned = request.system.architecture.as_ref().and_then(|name| self.pass_plan(request.plan, name).ok());
        match planned.filter(|planned| !planned.expressions.is_empty()) {
            Some(planned) => fs::write(folder.join(EXPRESSIONS), serde_json::to_vec_pretty(&planned.expressions)?),
            None => Ok(()),
        }
    }
}

fn refusal(error: &RequestError, architecture: &str) -> Diagnostic {
    let remedy = format!("`rgp-capture counters list --arch {architecture}` lists the counters");
    Diagnostic::in_plan(Field::Named("counters"), error.to_string().replace('\n', ". "), remedy)
}

impl CaptureTool for Rocprof {
    fn identity(&self) -> System {
        let root = install::root(&self.program);
        let version = fs::read_to_string(root.join(".info").join("version")).ok();
        let suite = Suite {
            version: version.map(|version| version.trim().to_owned()),
            panel_version: None,
            folder: Some(root.display().to_string()),
        };
        System { suite, simulated: root.join(SIMULATED_MARKER).exists(), ..System::default() }
    }

    fn survey(&self, keeper: &Path, limit: Duration) -> Survey {
        survey::survey(&self.program, self.identity(), keeper, limit)
    }

    fn problems(&self, plan: &Plan, _: &[Expanded]) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        if matches!(plan.dispatch, Selector::AfterLine { .. } | Selector::Manual { .. }) {
            let message = "rocprofv3 chooses its launches before the target starts, so it has no trigger";
            found.push(Diagnostic::in_plan(Field::Dispatch(None), message, "Choose by Kernel or by Index"));
        }
        if plan.modes.contains(&Mode::InstructionWithCounters) {
            let message = "rocprofv3 refuses a thread trace together with counters";
            found.push(Diagnostic::in_plan(Field::Named("modes"), message, "Use [Instruction, Counters]"));
        }
        if plan.modes.contains(&Mode::Counters) {
            found.extend(self.check_counters(plan).err());
        }
        found
    }

    fn passes(&self, plan: &Plan, mode: Mode, system: &System) -> Result<Vec<Vec<String>>, Diagnostic> {
        match &system.architecture {
            Some(architecture) if mode == Mode::Counters => {
                Ok(self.pass_plan(plan, architecture)?.passes.iter().map(Pass::names).collect())
            }
            None if mode == Mode::Counters && self.has_probed.load(Ordering::Relaxed) => self.passes_for_any_gpu(plan),
            _ => Ok(Vec::new()),
        }
    }

    fn needs_probe(&self, selector: &Selector, modes: &[Mode]) -> bool {
        matches!(selector, Selector::Auto | Selector::Kernel { .. }) || modes != [Mode::Timing]
    }

    fn learn_from_probe(&self, folder: &Path, window: &mut DispatchWindow) -> Option<System> {
        self.has_probed.store(true, Ordering::Relaxed);
        let output = Output::in_folder(&command::output_folder(folder));
        let copies_in = |file: &PathBuf| kernel_trace::copies(file).ok()?.remove(window.kernel.as_ref()?);
        let processes: Vec<_> = output.kernel_traces.iter().filter_map(copies_in).collect();
        if let Some((iteration, copy)) = window.launch.and_then(|launch| iteration_of(&processes, launch)) {
            (window.start, window.copy) = (Some(iteration), copy);
        }
        let logged = output.first_launch(window.kernel.as_deref()).map(|(name, _)| name);
        window.kernel_as_logged = logged.filter(|name| Some(name) != window.kernel.as_ref());
        Some(output.system(window))
    }

    fn window(&self, _: &Selector, window: DispatchWindow, _: &System) -> Result<DispatchWindow, Failure> {
        Ok(DispatchWindow { start: window.start.or(window.launch), ..window })
    }

    fn set_up(&self, request: &Request) -> Setup {
        let command = command::capture(&self.program, request);
        Setup {
            processes: Processes::Shared { command, is_tool_line: lines::is_tool_line },
            machine: Box::new(RocprofMachine::new(request.plan.timeouts, request.lifetime)),
            trigger: None,
            armed_file: None,
            done_file: None,
            output_file: None,
        }
    }

    fn judge(&self, request: &Request, conclusion: Conclusion) -> Judgement {
        let folder = command::output_folder(request.folder);
        let mut judgement = judge::judge(&folder, request.mode, request.pass, &request.window);
        match conclusion {
            Conclusion::Saved { confirmed, .. } => judgement.confirmed = Some(confirmed),
            Conclusion::Unconfirmed(failure) if judgement.failure.is_none() => {
                judgement
                    .notes
                    .push(format!("{}, and was interrupted; the files hold its run up to then.", failure.detail));
            }
            Conclusion::Unconfirmed(failure) | Conclusion::Failed(failure) => judgement.failure = Some(failure),
        }
        if judgement.failure.is_some() {
            let rejected = request.folder.join("rocprof-rejected");
            if fs::rename(&folder, &rejected).is_ok() {
                judgement.output = Some(rejected);
            }
        } else if request.mode == Mode::Counters
            && let Err(error) = self.keep_expressions(request, &folder)
        {
            judgement.notes.push(format!("Counters split over passes will not be worked out: {EXPRESSIONS}: {error}."));
        }
        judgement
    }

    fn restore_clocks(&self, _: usize) -> Option<CommandLine> {
        None
    }
}
