//! Makes one attempt, and keeps its record on disk from before it starts until after it ends.

use jiff::Timestamp;

use super::driver::Driver;
use super::guest::Guest;
use super::plain_run::TARGET_LOG;
use super::prepare::Prepared;
use super::schedule::PlannedRun;
use super::session::SessionJob;
use super::{Activity, ActivityKind, Update};
use crate::model::artifact::ArtifactKind;
use crate::model::attempt::{Attempt, Clocks, Outcome, RunKey};
use crate::model::cause::{Cause, Failure, Stage};
use crate::model::command::typed;
use crate::model::conditions::Conditions;
use crate::model::diagnostic::{Diagnostic, Remedy};
use crate::process::environment::gpu_environment;
use crate::report::measure::update_figures;
use crate::store::fingerprint::NamedFiles;
use crate::store::runnable::Runnable;
use crate::store::{StoreError, artifacts};
use crate::tools::aim::unresolved_window;
use crate::tools::gpu_state::Sampler;
use crate::tools::{Judgement, Request, TOOL_LOG};

const CLOCKS_AT_PEAK: &str = "The panel was killed, or died, while armed, so the GPU's clocks may still be at peak.";
const CLOCKS_NOT_SET: &str = "The panel could not force peak clocks, so timings may vary.";

impl SessionJob<'_> {
    /// What is known of an attempt before its tool is set up.
    fn new_attempt(&mut self, runnable: &Runnable, run: &RunKey) -> Attempt {
        let first_work = self.builds.first_work.get(&runnable.variant.name).cloned();
        let work = first_work.unwrap_or_else(|| self.fingerprints.work(runnable));
        let mut inherited_env = gpu_environment(&work.env);
        self.fingerprints.redactor.mask_command(&mut [], &mut inherited_env);
        let shared = &self.session.manifest.plan.target;
        let conditions = Conditions {
            work,
            system: self.system.clone(),
            host: self.context.terms().map(|terms| terms.host.clone()),
            node: self.context.guest.as_ref().map(Guest::node),
            inherited_env,
            workload: Some(typed(&shared.env, &shared.args)),
            window: unresolved_window(&runnable.variant.selector),
            buffer: Some(self.plan.buffer),
            ..Conditions::default()
        };
        let (sitting, started) = (Some(self.sitting.clone()), Some(Timestamp::now()));
        Attempt { run: run.clone(), sitting, started, conditions, ..Attempt::default() }
    }

    /// Saves the session as it should be found if the workbench is killed while it prepares this variant.
    pub(super) fn save_as_if_killed(&mut self, runnable: &Runnable) -> Result<(), StoreError> {
        let places = &self.places[&runnable.variant.name];
        let Some(next) = self.queue.to_come().find(|planned| places.contains(&planned.capture)).cloned() else {
            return Ok(());
        };
        let attempt = self.new_attempt(runnable, &next.run);
        self.session.manifest.captures[next.capture].attempts.push(attempt);
        let saved = self.session.save_capture(next.capture);
        self.session.manifest.captures[next.capture].attempts.pop();
        saved
    }

    /// Records a run that failed before its tool could start; `log` is of the preparation that shows why.
    pub(super) fn record_failure(
        &mut self,
        planned: &PlannedRun,
        runnable: &Runnable,
        failure: Failure,
        log: Option<String>,
    ) -> Result<(), StoreError> {
        let mut attempt = self.new_attempt(runnable, &planned.run);
        attempt.outcome = failure.into();
        attempt.finished = attempt.started;
        attempt.logs.target = log;
        self.session.manifest.captures[planned.capture].attempts.push(attempt);
        self.publish(planned.capture)?;
        self.context.send(Update::Verdict(planned.capture));
        Ok(())
    }

    pub(super) fn attempt(
        &mut self,
        planned: &PlannedRun,
        runnable: &Runnable,
        prepared: Prepared,
    ) -> Result<(), StoreError> {
        let PlannedRun { capture: at, run } = planned.clone();
        let Runnable { variant, target, .. } = runnable;
        let mut attempt = self.new_attempt(runnable, &run);
        self.keep_sources(&attempt, runnable);
        let mode = self.session.manifest.captures[at].mode;
        let folder = self.session.new_run_folder(&variant.name, mode.id())?;
        let system = self.system.clone();
        let request = Request {
            plan: self.plan,
            variant,
            target,
            mode,
            pass: &run.pass,
            window: prepared.window.clone(),
            lifetime: prepared.lifetime,
            system: &system,
            folder: &folder,
            terminal: self.terminal,
        };
        let redactor = &self.fingerprints.redactor;
        let driver = Driver::new(&request, self.tool.set_up(&request), redactor, &self.gpu.turn)?;
        let named_files = NamedFiles::of(target, &driver.target_pane.command);

        let tool = &driver.tool_pane.command;
        attempt.tool.command = tool.words();
        attempt.tool.env = tool.env.clone();
        attempt.tool.cwd = Some(tool.cwd.display().to_string());
        attempt.conditions.window = prepared.window;
        attempt.notes = prepared.notes;
        attempt.caveats = prepared.caveats;
        let sampler = self.watch_gpu(target, &mut attempt.notes);
        attempt.logs.tool = Some(self.session.relative(&folder.join(TOOL_LOG)));
        attempt.logs.target = Some(self.session.relative(&folder.join(TARGET_LOG)));
        let attempts = &mut self.session.manifest.captures[at].attempts;
        let number = attempts.len();
        attempts.push(attempt);
        self.session.save_capture(at)?;
        let context = self.context;
        context.send(Update::Started(Box::new(Activity {
            kind: ActivityKind::Attempt { capture: at, attempt: number + 1 },
            name: variant.name.clone(),
            tool: Some(driver.tool_pane.clone()),
            target: driver.target_pane.clone(),
        })));

        let aftermath = driver.drive(context, &mut |conclusion, stage| {
            let judgement = self.tool.judge(&request, conclusion);
            let stage = self.record_verdict(at, judgement, stage, &named_files);
            self.publish(at)?;
            context.send(Update::Verdict(at));
            Ok(stage)
        });

        let attempt = &mut self.session.manifest.captures[at].attempts[number];
        named_files.drop_written(&mut attempt.conditions.work);
        attempt.tool.exit = aftermath.tool_exit;
        attempt.target_exit = aftermath.target_exit;
        attempt.conditions.clocks = aftermath.clocks;
        attempt.conditions.gpu_state = sampler.map(Sampler::stop);
        attempt.finished = Some(Timestamp::now());
        match aftermath.clocks {
            Clocks::LeftAtPeak => {
                attempt.notes.push(CLOCKS_AT_PEAK.to_owned());
                context.warn(Diagnostic::remark(CLOCKS_AT_PEAK).with(Remedy::RestoreClocks));
            }
            Clocks::NotSet => attempt.notes.push(CLOCKS_NOT_SET.to_owned()),
            Clocks::Unknown | Clocks::Peak => {}
        }
        if attempt.is_good() {
            self.measurer.add((at, number), attempt.clone());
        }
        let saved = self.publish(at);
        aftermath.error.map_or(saved, Err)
    }

    /// Gives the stage to show from now on.
    fn record_verdict(&mut self, at: usize, judgement: Judgement, stage: Stage, named_files: &NamedFiles) -> Stage {
        let Judgement {
            mut failure, output, sha256, confirmed, traced, window, system: seen, mut notes, caveats, ..
        } = judgement;
        // They may quote what the tool printed.
        for text in failure.iter_mut().flat_map(|it| [&mut it.detail, &mut it.advice]).chain(&mut notes) {
            *text = self.fingerprints.redactor.mask_word(text).into_owned();
        }
        let output = output.map(|output| self.session.relative(&output));
        let manifest = &mut self.session.manifest;
        let capture = &mut manifest.captures[at];
        let Some(attempt) = capture.attempts.last_mut() else { return stage };
        attempt.outcome = match (failure, output) {
            (Some(failure), rejected) => Outcome::Failed { failure, rejected },
            (None, output) => {
                let path = output.unwrap_or_default();
                let kind = ArtifactKind::of(&path, capture.mode);
                artifacts::seal(&self.session.folder, path, kind, sha256).map_or_else(unreadable, Outcome::from)
            }
        };
        attempt.stage = if attempt.is_good() { Stage::Verified } else { stage };
        attempt.tool.confirmed = confirmed;
        attempt.traced = traced;
        window.into_iter().for_each(|window| attempt.conditions.window = window);
        attempt.notes.extend(notes);
        attempt.caveats.extend(caveats);
        named_files.drop_written(&mut attempt.conditions.work);
        let system = &mut attempt.conditions.system;
        system.gpu = system.gpu.take().or(seen.gpu);
        system.driver = system.driver.take().or(seen.driver);
        system.architecture = system.architecture.take().or(seen.architecture);
        system.simulated |= seen.simulated;

        let (stage, conditions) = (attempt.stage, attempt.conditions.clone());
        capture.mark_changes(&conditions.work);
        update_figures(capture, &manifest.plan);
        manifest.ran_on(&conditions.system);
        stage
    }
}

fn unreadable(error: std::io::Error) -> Outcome {
    let advice = "Check that nothing else removes or changes the session's files, then rerun.";
    Failure::new(Cause::NotSaved, format!("The output cannot be read: {error}"), advice).into()
}
