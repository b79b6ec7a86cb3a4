//! Makes one attempt, and keeps its record on disk from before it starts until after it ends.

use jiff::Timestamp;

use super::driver::Driver;
use super::fingerprint::{git_commit, gpu_environment};
use super::plain_run::TARGET_LOG;
use super::preflight::{Runnable, unresolved_window};
use super::schedule::Task;
use super::session_job::SessionJob;
use super::{Activity, ActivityKind, Offer, Update};
use crate::model::attempt::{Attempt, Clocks};
use crate::model::cause::{Cause, Failure, Stage};
use crate::model::command::typed;
use crate::model::dispatch_window::DispatchWindow;
use crate::store::StoreError;
use crate::store::session::Session;
use crate::tools::{Judgement, Lifetime, Request, TOOL_LOG};

const CLOCKS_AT_PEAK: &str = "The panel was killed, or died, while armed, so the GPU's clocks may still be at peak.";

impl SessionJob<'_> {
    /// What is known of an attempt before its tool is set up.
    pub(super) fn blank_attempt(&mut self, runnable: &Runnable, pass: &[String], notes: Vec<String>) -> Attempt {
        let target = runnable.target.masked(&self.redactor);
        let mut inherited_env = gpu_environment(&target.env);
        self.redactor.mask_command(&mut [], &mut inherited_env);
        let shared = &self.session.manifest.plan.target;
        Attempt {
            notes,
            pass: pass.to_vec(),
            started: Some(Timestamp::now()),
            system: self.system.clone(),
            target_command: target.words(),
            cwd: Some(target.cwd.display().to_string()),
            env: target.env,
            inherited_env,
            workload: Some(typed(&shared.env, &shared.args)),
            selector: Some(self.plan.dispatch.clone()),
            dispatch: unresolved_window(&runnable.variant.selector),
            warmup_runs: Some(self.plan.warmup_runs),
            buffer: Some(self.plan.buffer),
            program: Some(runnable.program.display().to_string()),
            program_sha256: self.hashes.of(&runnable.program),
            git_commit: git_commit(&runnable.program, &target.cwd),
            ..Attempt::default()
        }
    }

    /// Saves the session as it should be found if the workbench is killed while preparing this capture.
    pub(super) fn save_as_if_cut(&mut self, task: &Task, runnable: &Runnable) -> Result<(), StoreError> {
        let mut attempt = self.blank_attempt(runnable, &task.pass, Vec::new());
        attempt.set_failure(Some(Failure::interrupted()));
        self.session.manifest.captures[task.capture].attempts.push(attempt);
        let saved = self.session.save();
        self.session.manifest.captures[task.capture].attempts.pop();
        saved
    }

    /// Records a capture that failed before its tool could start; `log` is the run that shows why.
    pub(super) fn record_failure(
        &mut self,
        capture: usize,
        runnable: &Runnable,
        pass: &[String],
        failure: Failure,
        log: Option<String>,
    ) -> Result<(), StoreError> {
        let mut attempt = self.blank_attempt(runnable, pass, Vec::new());
        attempt.set_failure(Some(failure));
        (attempt.finished, attempt.target_log) = (attempt.started, log);
        self.session.manifest.captures[capture].attempts.push(attempt);
        self.publish()?;
        self.context.send(Update::Verdict(capture));
        Ok(())
    }

    /// Returns the cause, if it failed.
    pub(super) fn attempt(
        &mut self,
        capture: usize,
        runnable: &Runnable,
        pass: &[String],
        window: DispatchWindow,
        lifetime: Lifetime,
        notes: Vec<String>,
    ) -> Result<Option<Cause>, StoreError> {
        let mut attempt = self.blank_attempt(runnable, pass, notes);
        let Runnable { variant, target, .. } = runnable;
        let mode = self.session.manifest.captures[capture].mode;
        let folder = self.session.new_run_folder(&variant.name, mode.id())?;
        let system = self.system.clone();
        let request = Request {
            plan: self.plan,
            variant,
            target,
            mode,
            pass,
            window,
            lifetime,
            system: &system,
            folder: &folder,
            terminal: self.terminal,
        };
        let driver = Driver::new(&request, self.tool.set_up(&request), &self.redactor, &self.gpu.turn)?;

        let tool = &driver.tool_pane.command;
        (attempt.capture_command, attempt.capture_env) = (tool.words(), tool.env.clone());
        attempt.capture_cwd = Some(tool.cwd.display().to_string());
        attempt.dispatch = request.window.clone();
        attempt.panel_log = Some(self.session.relative(&folder.join(TOOL_LOG)));
        attempt.target_log = Some(self.session.relative(&folder.join(TARGET_LOG)));
        // Saved as interrupted until it has a verdict, which is the truth if the workbench is killed.
        attempt.set_failure(Some(Failure::interrupted()));
        let attempts = &mut self.session.manifest.captures[capture].attempts;
        let number = attempts.len();
        attempts.push(attempt);
        self.session.save()?;

        let context = self.context;
        context.send(Update::Started(Box::new(Activity {
            kind: ActivityKind::Attempt { capture, attempt: number + 1 },
            name: variant.name.clone(),
            tool: Some(driver.tool_pane.clone()),
            target: driver.target_pane.clone(),
        })));
        let aftermath = driver.drive(context, &mut |conclusion, stage| {
            let judgement = self.tool.judge(&request, conclusion);
            let stage = record_verdict(&mut self.session, capture, number, judgement, stage);
            self.publish()?;
            context.send(Update::Verdict(capture));
            Ok(stage)
        });

        let attempt = &mut self.session.manifest.captures[capture].attempts[number];
        (attempt.panel_exit, attempt.target_exit, attempt.clocks) =
            (aftermath.tool_exit, aftermath.target_exit, aftermath.clocks);
        attempt.finished = Some(Timestamp::now());
        match aftermath.clocks {
            Clocks::LeftAtPeak => {
                attempt.notes.push(CLOCKS_AT_PEAK.to_owned());
                context.warn(CLOCKS_AT_PEAK, Some(Offer::RestoreClocks));
            }
            Clocks::NotSet => {
                attempt.notes.push("The panel could not force peak clocks, so timings may vary.".to_owned())
            }
            Clocks::Unknown | Clocks::Peak => {}
        }
        let cause = attempt.cause;
        let saved = self.publish();
        aftermath.error.map_or(saved, Err).map(|()| cause)
    }
}

fn record_verdict(session: &mut Session, capture: usize, number: usize, judgement: Judgement, stage: Stage) -> Stage {
    let output = judgement.output.map(|output| session.relative(&output));
    let attempt = &mut session.manifest.captures[capture].attempts[number];
    if judgement.failure.is_none() {
        (attempt.stage, attempt.output) = (Stage::Verified, output);
        (attempt.size, attempt.sha256) = (judgement.size, judgement.sha256);
    } else {
        (attempt.stage, attempt.rejected) = (stage, output);
    }
    attempt.set_failure(judgement.failure);
    (attempt.confirmed, attempt.traced) = (judgement.confirmed, judgement.traced);
    attempt.notes.extend(judgement.notes);

    let (system, seen) = (&mut attempt.system, judgement.system);
    system.gpu = system.gpu.take().or(seen.gpu);
    system.driver = system.driver.take().or(seen.driver);
    system.architecture = system.architecture.take().or(seen.architecture);
    system.simulated |= seen.simulated;
    attempt.stage
}
