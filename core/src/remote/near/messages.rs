//! What the near side does with each message, and with a link that is lost.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::Near;
use super::far_job::Phase;
use crate::process::LiveLog;
use crate::remote::arrivals::place;
use crate::remote::link::Outgoing;
use crate::remote::messages::{SentActivity, SentPane, ToNear, VERSION, each_into};
use crate::remote::mirror::Mirror;
use crate::remote::startup;
use crate::runner::{Activity, ActivityKind, Ending, Pane, RunError, Update};
use crate::store::StoreError;
use crate::tools::Progress;
use rgp_capture_model::{Attempt, Cause, Diagnostic, Failure, Logs, PreparationKind, Remedy};

impl Near<'_> {
    pub(super) fn take(&mut self, number: usize, message: ToNear, bytes: &[u8]) -> Result<(), StoreError> {
        let (context, is_alone) = (self.context, self.far_jobs.len() == 1);
        let far = &mut self.far_jobs[number];
        let Phase::Working { share } = far.phase else {
            if let ToNear::Hello { version, host_name } = message {
                far.host_name = host_name;
                self.greet(number, &version);
            }
            return Ok(());
        };
        match (message, &mut self.mirror) {
            (ToNear::Hello { .. } | ToNear::Heartbeat, _) => {}
            (ToNear::File(part), _) => {
                let folder = self.folder()?;
                self.arrivals.write(&folder, &part, bytes)?;
            }
            (ToNear::Log { path, state }, _) => {
                for log in far.logs.iter().filter(|log| log.path.ends_with(&path)) {
                    log.set_state(state.clone());
                }
            }
            (ToNear::Info(remark), _) => context.inform(remark),
            (ToNear::Warning(remark), _) => context.warn(remark),
            (ToNear::Session(sent), Some(mirror)) => {
                mirror.take_session(share, &far.host_name, (*sent).into(), &self.arrivals)?
            }
            (ToNear::Capture(at, sent), Some(mirror)) => {
                mirror.take_capture(share, at, (*sent).into(), &self.arrivals)?
            }
            (ToNear::Preparation(run), Some(mirror)) => {
                self.built.extend(run.program_sha256.clone().map(|sha256| (run.variant.clone(), sha256)));
                mirror.take_preparation(run)?;
            }
            (ToNear::Session(_) | ToNear::Capture(..) | ToNear::Preparation(_), None) => {}
            (ToNear::Queue(places), _) => {
                far.queue = places;
                context.send(Update::Queue(self.far_jobs.iter().flat_map(|far| far.queue.clone()).collect()));
            }
            (ToNear::Started(activity), _) => self.begin(number, share, *activity)?,
            (ToNear::Progress(progress), _) => {
                let progress = Progress::from(progress);
                if let Some((_, attempt)) = &mut far.attempt {
                    attempt.stage = progress.stage;
                }
                // One line of progress cannot stand for several jobs.
                if is_alone {
                    context.send(Update::Progress(progress));
                }
            }
            (ToNear::Verdict(at), _) => {
                far.attempt = None;
                context.send(Update::Verdict(at));
            }
            (ToNear::Dispatches { variant, list, complete }, _) => {
                context.send(Update::Dispatches { variant, list: Arc::new(list.into()), complete });
            }
            (ToNear::Surveyed { surveys, catalogue }, _) => {
                let catalogue = catalogue.map(|sent| place(&self.folder()?, &sent)).transpose()?;
                context.send(Update::Surveyed { surveys: each_into(surveys), catalogue });
            }
            (ToNear::Finished(ending), _) => {
                let is_refused = ending.is_err() && share == 0;
                far.finish(ending.map_err(|problems| RunError::Refused(each_into(problems))));

                // The others would be refused alike, after their own wait in the queue.
                let unstarted = self.far_jobs.iter_mut().filter(|far| !far.has_ended() && !far.is_working());
                for far in unstarted.filter(|_| is_refused) {
                    far.abandon(Ok(Ending::Failed));
                }
            }
        }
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

    fn begin(&mut self, number: usize, share: usize, activity: SentActivity) -> Result<(), StoreError> {
        let SentActivity { kind, name, tool, target, is_one_stream } = activity;
        let is_a_build = matches!(kind, ActivityKind::Preparation(PreparationKind::Build | PreparationKind::Check));
        self.is_building &= is_a_build || share != 0;
        let folder = self.folder()?;
        let far = &mut self.far_jobs[number];
        if let ActivityKind::Attempt { capture, .. } = kind {
            let logs = Logs { tool: tool.as_ref().map(|pane| pane.log.clone()), target: Some(target.log.clone()) };
            far.attempt = Some((capture, Attempt { started: Some(Timestamp::now()), logs, ..Attempt::default() }));
        }
        let pane = |SentPane { command, log }| Ok(Pane { command, log: LiveLog::mirrored(place(&folder, &log)?) });
        let (tool, target) = (tool.map(pane).transpose()?, pane(target)?);
        far.logs = tool.iter().chain([&target]).map(|pane| pane.log.clone()).collect();
        self.context.send(Update::Started(Box::new(Activity { kind, name, tool, target, is_one_stream })));
        Ok(())
    }

    /// What has arrived stays. The attempt that was running is `link-lost`, and the rest pending.
    pub(super) fn lose(&mut self, number: usize, why: &str) {
        let why = if why.is_empty() { String::new() } else { format!(" ({})", why.trim_end_matches('.')) };
        let text = format!("The link to {} was lost{why}", self.host.name);
        let far = &mut self.far_jobs[number];
        let share = if let Phase::Working { share } = far.phase { Some(share) } else { None };

        let Some((mirror, share)) = self.mirror.as_mut().filter(|mirror| mirror.session.is_some()).zip(share) else {
            return far.finish(Err(Diagnostic::remark(format!("{text}.")).into()));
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
                saved = mirror.take_capture(share, at, capture, &self.arrivals);
                self.context.send(Update::Verdict(at));
            }
        }
        far.finish(saved.map(|()| Ending::Failed).map_err(RunError::from));
    }
}
