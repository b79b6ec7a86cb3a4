//! Takes a session's captures in turn: checks first, then each variant's preparation and attempts.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use crossbeam_channel::bounded;

use super::context::{Context, Wake};
use super::fingerprint::{ProgramHashes, inherited_environment};
use super::preflight::{Runnable, remarks, runnables};
use super::prepare::Resolved;
use super::schedule::{Task, tasks};
use super::{Control, Ending, RunError, Scope, Update, Workbench};
use crate::model::cause::Cause;
use crate::model::diagnostic::{Code, Diagnostic, Field};
use crate::model::dispatch_window::DispatchWindow;
use crate::model::manifest::{Manifest, Status};
use crate::model::plan::{Mode, Plan, seconds};
use crate::model::system::System;
use crate::secrets::Redactor;
use crate::store::StoreError;
use crate::store::lock::GpuLock;
use crate::store::plan_file::PlanFile;
use crate::store::session::Session;
use crate::store::settings::Settings;
use crate::tools::CaptureTool;

pub struct SessionRequest<'a> {
    pub workbench: Workbench,
    pub settings: Settings,
    pub file: &'a PlanFile,
    /// The record to go on with: empty for a new session.
    pub manifest: Manifest,
    pub scope: &'a Scope,
    pub keep_count: bool,
    /// This is the trial that verifies instruction tracing with counters.
    pub is_trial: bool,
}

pub struct SessionJob<'a> {
    pub context: &'a Context,
    pub workbench: Workbench,
    pub plan: &'a Plan,
    pub tool: Arc<dyn CaptureTool>,
    pub system: System,
    pub session: Session,
    pub redactor: Redactor,
    pub hashes: ProgramHashes,
    pub terminal: bool,
    pub gpu: GpuLock,
    keep_count: bool,
}

pub struct SessionOutcome {
    pub ending: Ending,
    /// `None` when it was stopped before there was a session.
    pub result: Option<(Manifest, System)>,
}

/// `store` gives the record its folder, once nothing can be refused any more.
pub fn carry_out(
    context: &Context,
    request: SessionRequest,
    store: impl FnOnce(Manifest) -> Result<Session, StoreError>,
) -> Result<SessionOutcome, RunError> {
    let SessionRequest { workbench, settings, file, mut manifest, scope, keep_count, is_trial } = request;
    let (plan, stopped) = (&file.plan, SessionOutcome { ending: Ending::Interrupted, result: None });
    manifest.adopt(plan);
    if let Scope::Only(wanted) = scope {
        manifest.captures.retain(|capture| {
            wanted.iter().any(|(variant, mode)| *variant == capture.variant && *mode == capture.mode)
        });
    }
    let (tool, runnables) = check(&workbench, &settings, file, &manifest, scope)?;

    let Some(gpu) = context.take_gpu(&format!("capturing {}", plan.title()))? else {
        return Ok(stopped);
    };
    let Some(system) = survey(context, &tool, plan) else {
        return Ok(stopped);
    };
    if plan.modes.contains(&Mode::InstructionWithCounters) && !is_trial && !settings.has_verified(&system) {
        let message = "InstructionWithCounters has not been verified on this suite, driver and GPU";
        return Err(Diagnostic::in_plan(
            Field::Named("modes"),
            message,
            "Verify it with a one-dispatch trial (--verify-combined), or use [Instruction, Counters]",
        )
        .into());
    }
    let mut planned = HashMap::new();
    for capture in manifest.captures.iter_mut().filter(|capture| !capture.retired) {
        // Until a probe says otherwise, a capture is on the GPU that it last ran on.
        let mut earlier = capture.attempts.iter().rev();
        let architecture = earlier.find_map(|attempt| attempt.system.architecture.clone());
        let architecture = architecture.or(system.architecture.clone());
        capture.passes = match planned.entry((capture.mode, architecture.clone())) {
            Entry::Occupied(known) => Vec::clone(known.get()),
            Entry::Vacant(new) => {
                let system = System { architecture, ..system.clone() };
                new.insert(tool.passes(plan, capture.mode, &system)?).clone()
            }
        };
    }
    let tasks = tasks(&manifest, scope)?;

    manifest.plan_folder = Some(file.folder.display().to_string());
    manifest.simulated |= system.simulated;
    (manifest.suite, manifest.driver, manifest.gpu) = (system.suite.clone(), system.driver.clone(), system.gpu.clone());
    let session = store(manifest)?;
    session.keep_plan(file)?;
    if let Err(error) = workbench.home.remember(&session.folder) {
        context.warn(format!("The history will not list this session: {error}"), None);
    }
    let (redactor, terminal) =
        (Redactor::for_plan(plan, inherited_environment()), context.uses_terminal(plan.transport));
    let mut job = SessionJob {
        context,
        workbench,
        plan,
        tool,
        system,
        session,
        redactor,
        hashes: ProgramHashes::default(),
        terminal,
        gpu,
        keep_count,
    };
    remarks(plan, &runnables, &mut job.hashes).into_iter().for_each(|text| context.warn(text, None));
    let ending = job.take(tasks, scope, &runnables)?;
    Ok(SessionOutcome { ending, result: Some((job.session.manifest, job.system)) })
}

/// Everything that can be refused without running anything, all at once.
fn check(
    workbench: &Workbench,
    settings: &Settings,
    file: &PlanFile,
    manifest: &Manifest,
    scope: &Scope,
) -> Result<(Arc<dyn CaptureTool>, Vec<Runnable>), RunError> {
    // A finished variant's program may be gone by now. Its counters can change, though, and it owe again.
    let due = tasks(manifest, scope).unwrap_or_default();
    let is_due = |name: &String| {
        let captures = manifest.captures.iter().enumerate().filter(|(_, capture)| capture.variant == *name);
        captures.into_iter().any(|(at, capture)| {
            !capture.passes.is_empty() || due.binary_search_by_key(&at, |task| task.capture).is_ok()
        })
    };
    let runnables = runnables(file, |variant| is_due(&variant.name));
    let tool = workbench.tool(file.plan.tool(), settings);
    let mut problems: Vec<Diagnostic> = runnables.clone().err().into_iter().flatten().collect();
    match &tool {
        Err(problem) => problems.push(problem.clone()),
        Ok(tool) => {
            problems.extend(tool.problems(&file.plan, &file.plan.expand()));
            let has_run = manifest.captures.iter().any(|capture| !capture.attempts.is_empty());
            if has_run && tool.identity().simulated && !manifest.simulated {
                problems.push(Diagnostic::new(
                    Code::Suite,
                    "simulated traces cannot join a real session",
                    "Name the real suite with --suite",
                ));
            }
        }
    }
    match (tool, runnables) {
        (Ok(tool), Ok(runnables)) if problems.is_empty() => Ok((tool.into(), runnables)),
        _ => Err(RunError::Refused(problems)),
    }
}

/// What it finds wrong stops nothing: the attempt will fail with the right cause, and a log.
fn survey(context: &Context, tool: &Arc<dyn CaptureTool>, plan: &Plan) -> Option<System> {
    let (sender, answer) = bounded(1);
    let (tool, keeper, limit) = (tool.clone(), context.workbench.keeper.clone(), seconds(plan.timeouts.arm));
    // On its own thread, so that a stop need not wait for a tool that hangs.
    std::thread::spawn(move || drop(sender.send(tool.survey(&keeper, limit))));
    let mut survey = loop {
        match context.wait(&answer, None) {
            Wake::Message(survey) => break survey,
            Wake::Control(Control::Stop) | Wake::Deadline => return None,
            Wake::Control(Control::CaptureNow | Control::KeepWaiting | Control::StopWaiting) => {}
        }
    };
    if survey.system.simulated {
        context.inform("SIMULATED: no GPU is involved, and these traces measure nothing.");
    }
    survey.problems.iter().chain(&survey.warnings).for_each(|problem| context.warn(problem.to_string(), None));
    survey.system.os.get_or_insert_with(|| os_info::get().to_string());
    Some(survey.system)
}

impl SessionJob<'_> {
    /// Saves the session, and shows it to the client.
    pub fn publish(&mut self) -> Result<(), StoreError> {
        let saved = self.session.save();
        self.context.send(Update::Session(Arc::new(self.session.manifest.clone())));
        saved
    }

    fn take(&mut self, mut tasks: Vec<Task>, scope: &Scope, runnables: &[Runnable]) -> Result<Ending, RunError> {
        self.publish()?;
        self.send_queue(&tasks);
        for runnable in runnables {
            let name = &runnable.variant.name;
            let own = self.tasks_of(name, &tasks);
            let Some(first) = own.first().filter(|_| !self.context.is_stopped()) else {
                continue;
            };
            let mut resolved = self.resolve(runnable, first)?;
            if let Some(gpu) = resolved.gpu.take() {
                self.plan_passes_for(gpu, name, scope, &mut tasks)?;
            }
            self.retake_stale_passes(runnable, &mut tasks);
            if !self.take_variant(runnable, &resolved, &self.tasks_of(name, &tasks))? {
                break;
            }
        }
        let all_captured =
            tasks.iter().all(|task| self.session.manifest.captures[task.capture].status == Status::Captured);
        Ok(match (self.context.is_stopped(), all_captured) {
            (true, _) => Ending::Interrupted,
            (false, true) => Ending::Succeeded,
            (false, false) => Ending::Failed,
        })
    }

    /// Passes of different work cannot be merged. The stale ones go first, so that the capture is
    /// still owed if the job is stopped among them.
    fn retake_stale_passes(&mut self, runnable: &Runnable, queue: &mut Vec<Task>) {
        let own = self.tasks_of(&runnable.variant.name, queue);
        let Some(at) = own.iter().find(|task| !task.pass.is_empty()).map(|task| task.capture) else { return };
        let now = self.blank_attempt(runnable, &[], Vec::new());
        let kept = self.session.manifest.captures[at]
            .good_attempts()
            .filter(|good| own.iter().all(|task| task.pass != good.pass));
        let (stale, changes): (Vec<Task>, Vec<&str>) = kept
            .filter_map(|good| Some((Task { capture: at, pass: good.pass.clone() }, good.other_work_than(&now)?)))
            .unzip();
        if let Some(change) = changes.first() {
            self.context.inform(format!(
                "{}: {change}, so the passes that were good are taken again too.",
                runnable.variant.name
            ));
            queue.splice(0..0, stale);
            queue.sort_by_key(|task| task.capture);
            self.send_queue(queue);
        }
    }

    fn send_queue(&self, tasks: &[Task]) {
        self.context.send(Update::Queue(tasks.iter().map(|task| task.capture).collect()));
    }

    fn tasks_of(&self, variant: &str, tasks: &[Task]) -> Vec<Task> {
        let captures = &self.session.manifest.captures;
        tasks.iter().filter(|task| captures[task.capture].variant == variant).cloned().collect()
    }

    /// Plans a variant's passes for the GPU that its probe ran on, which a survey cannot always tell.
    fn plan_passes_for(
        &mut self,
        gpu: System,
        variant: &str,
        scope: &Scope,
        queue: &mut Vec<Task>,
    ) -> Result<(), RunError> {
        self.system.gpu = gpu.gpu.or(self.system.gpu.take());
        self.system.architecture = gpu.architecture.or(self.system.architecture.take());
        let captures = self.session.manifest.captures.iter_mut();
        for capture in captures.filter(|capture| capture.variant == variant && !capture.retired) {
            capture.passes = self.tool.passes(self.plan, capture.mode, &self.system)?;
        }
        let (planned, due) =
            (self.tasks_of(variant, queue), self.tasks_of(variant, &tasks(&self.session.manifest, scope)?));
        if planned != due {
            queue.retain(|task| !planned.contains(task));
            queue.extend(due);
            queue.sort_by_key(|task| task.capture);
            self.publish()?;
            self.send_queue(queue);
        }
        Ok(())
    }

    /// Returns whether the session goes on.
    fn take_variant(&mut self, runnable: &Runnable, resolved: &Resolved, tasks: &[Task]) -> Result<bool, RunError> {
        for Task { capture, pass } in tasks {
            let cause = match &resolved.window {
                Err(failure) => {
                    self.record_failure(*capture, runnable, pass, failure.clone(), resolved.last_log.clone())?;
                    Some(failure.cause)
                }
                Ok(window) => {
                    let (mut window, mut notes) = (window.clone(), resolved.notes.clone());
                    notes.extend(self.lower_count(*capture, &mut window));
                    self.attempt(*capture, runnable, pass, window, resolved.lifetime, notes)?
                }
            };
            if cause.is_some_and(Cause::stops_the_session) || self.context.is_stopped() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// After a lost client, one dispatch is tried before anything about the workload changes.
    fn lower_count(&self, capture: usize, window: &mut DispatchWindow) -> Option<String> {
        let capture = &self.session.manifest.captures[capture];
        let count = window.count.filter(|count| !self.keep_count && capture.needs_one_dispatch(*count))?;
        window.count = Some(1);
        let note = format!("Rerun with one dispatch instead of {count}, because the panel lost its client.");
        self.context.inform(format!("{}: {note} --keep-count declines this.", capture.variant));
        Some(note)
    }
}
