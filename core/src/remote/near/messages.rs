//! What the near side does with each message, and with a link that is lost.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::Near;
use super::far_job::Phase;
use crate::remote::arrivals::place;
use crate::remote::link::Outgoing;
use crate::remote::messages::{ToNear, VERSION};
use crate::remote::mirror::Mirror;
use crate::remote::startup;
use crate::runner::{Activity, ActivityKind, AttemptVerdict, Ending, Pane, RunError, Update};
use crate::store::StoreError;
use rgp_capture_model::{Attempt, Cause, Code, Diagnostic, Failure, Logs, PreparationKind, Remedy};

impl Near<'_> {
    pub(super) fn take(&mut self, number: usize, message: ToNear, bytes: &[u8]) -> Result<(), StoreError> {
        let far = &mut self.far_jobs[number];
        let Phase::Working { share } = far.phase else {
            if let ToNear::Hello { version, host_name } = message {
                far.host_name = host_name;
                self.greet(number, &version);
            }
            return Ok(());
        };
        match message {
            ToNear::Hello { .. } | ToNear::Heartbeat => {}
            ToNear::File(part) => {
                let folder = self.folder()?;
                self.arrivals.write(&folder, &part, bytes)?;
            }
            ToNear::Log { path, state } => {
                for log in far.logs.iter().filter(|log| log.path.ends_with(&path)) {
                    log.set_state(state.clone());
                }
            }
            ToNear::Event(update) => self.pass_on(number, share, update)?,
        }
        Ok(())
    }

    /// Gives a far job's event to the client, after what it means for this side: the session and its files are here.
    fn pass_on(&mut self, number: usize, share: usize, mut update: Update) -> Result<(), StoreError> {
        let is_alone = self.far_jobs.len() == 1;
        let far = &mut self.far_jobs[number];
        match update {
            // The mirror joins the jobs' records, and tells the client of the result.
            Update::Session(sent) => {
                let Some(mirror) = &mut self.mirror else { return Ok(()) };
                return mirror.take_session(share, &far.host_name, Arc::unwrap_or_clone(sent), &self.arrivals);
            }
            Update::Capture(at, sent) => {
                let Some(mirror) = &mut self.mirror else { return Ok(()) };
                return mirror.take_capture(share, at, *sent, &self.arrivals);
            }
            Update::Preparation(run) => {
                let Some(mirror) = &mut self.mirror else { return Ok(()) };
                self.built.extend(run.program_sha256.clone().map(|sha256| (run.variant.clone(), sha256)));
                return mirror.take_preparation(run);
            }
            Update::Finished(ending) => {
                let is_refused = ending.is_err() && share == 0;
                far.finish(ending);

                // The others would be refused alike, after their own wait in the queue.
                let unstarted = self.far_jobs.iter_mut().filter(|far| !far.has_ended() && !far.is_working());
                for far in unstarted.filter(|_| is_refused) {
                    far.abandon(Ok(Ending::Failed));
                }
                return Ok(());
            }
            Update::Queue(ref mut places) => {
                far.queue = std::mem::take(places);
                *places = self.far_jobs.iter().flat_map(|far| far.queue.clone()).collect();
            }
            Update::Started(ref mut activity) => self.begin(number, share, activity)?,
            Update::Progress(ref progress) => {
                if let Some((_, attempt)) = &mut far.attempt {
                    attempt.stage = progress.stage;
                }
                // One line of progress cannot stand for several jobs.
                if !is_alone {
                    return Ok(());
                }
            }
            Update::Verdict(_) => far.attempt = None,
            Update::Surveyed { catalogue: Some(ref mut path), .. } => {
                *path = place(&self.folder()?, &path.to_string_lossy())?;
            }
            Update::Info(_)
            | Update::Warning(_)
            | Update::Dispatches { .. }
            | Update::Surveyed { .. }
            | Update::Waiting(_)
            | Update::Question(_) => {}
        }
        self.context.send(update);
        Ok(())
    }

    fn greet(&mut self, number: usize, version: &str) {
        let far = &mut self.far_jobs[number];
        if version != VERSION {
            let text = format!("its rgp-capture is version {version}, and this one is {VERSION}");
            return far.abandon(Err(startup::problem(self.host, text, "Install the same version on both").into()));
        }
        far.link.send(Outgoing::Greeted);
        far.last_words.clear();
        far.phase = Phase::Ready;
    }

    /// Where the far side's files go.
    fn folder(&mut self) -> Result<PathBuf, StoreError> {
        if let Some(folder) = self.mirror.as_ref().and_then(Mirror::folder).or(self.scratch.as_deref()) {
            return Ok(folder.to_owned());
        }
        Ok(self.scratch.insert(self.context.scratch_folder()?).clone())
    }

    fn begin(&mut self, number: usize, share: usize, activity: &mut Activity) -> Result<(), StoreError> {
        let is_a_build =
            matches!(activity.kind, ActivityKind::Preparation(PreparationKind::Build | PreparationKind::Check));
        self.is_building &= is_a_build || share != 0;
        let folder = self.folder()?;
        let far = &mut self.far_jobs[number];
        let name_of = |pane: &Pane| pane.log.path.to_string_lossy().into_owned();
        if let ActivityKind::Attempt { capture, .. } = activity.kind {
            let logs = Logs { tool: activity.tool.as_ref().map(name_of), target: Some(name_of(&activity.target)) };
            far.attempt = Some((capture, Attempt { started: Some(Timestamp::now()), logs, ..Attempt::default() }));
        }
        far.logs.clear();
        for pane in activity.panes_mut() {
            pane.log.path = place(&folder, &name_of(pane))?;
            far.logs.push(pane.log.clone());
        }
        Ok(())
    }

    /// What has arrived stays. The attempt that was running is `link-lost`, and the rest pending.
    pub(super) fn lose(&mut self, number: usize, why: &str) {
        let why = if why.is_empty() { String::new() } else { format!(" ({})", why.trim_end_matches('.')) };
        let text = format!("The link to {} was lost{why}", self.host.name);
        let far = &mut self.far_jobs[number];
        let share = if let Phase::Working { share } = far.phase { Some(share) } else { None };

        let Some((mirror, share)) = self.mirror.as_mut().filter(|mirror| mirror.session.is_some()).zip(share) else {
            return far.finish(Err(Diagnostic::new(Code::Host, text, "").into()));
        };
        self.context.warn(Diagnostic::remark(format!("{text}. What had arrived is kept.")).with(Remedy::Rerun));
        self.has_lost_a_link = true;
        let mut saved = Ok(());
        if let Some((at, mut attempt)) = far.attempt.take()
            && let Some(mut capture) = mirror.capture(share, at).cloned()
        {
            // A capture that was being taken again keeps its good runs.
            if let Some(run) = capture.result().outstanding.first() {
                attempt.run = run.clone();
                attempt.conditions.host = Some(self.host.name.clone());
                attempt.outcome = Failure::new(Cause::LinkLost, text, "Rerun the session to finish it.").into();
                capture.attempts.push(attempt);
                let verdict = AttemptVerdict::of(at, &capture);
                saved = mirror.take_capture(share, at, capture, &self.arrivals);
                self.context.send(Update::Verdict(verdict));
            }
        }
        far.finish(saved.map(|()| Ending::Failed).map_err(RunError::from));
    }
}
