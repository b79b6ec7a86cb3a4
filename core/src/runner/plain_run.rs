//! Runs one program with no capture tool beside it: a warm-up, a probe, or another tool.

use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam_channel::unbounded;

use super::context::{Context, Wake};
use super::log_sink::{ChildEvent, LogListener, SharedProbe, create_log};
use super::preflight::Runnable;
use super::{Activity, ActivityKind, Control, Pane, Update};
use crate::process::{Child, KeeperCommand, SharedObservation, SpawnSpec, TOOL_GRACE, Watch};
use crate::store::StoreError;
use crate::tools::{Event, Role};
use rgp_capture_model::secrets::Redactor;
use rgp_capture_model::{CommandLine, Exit, Failure, PreparationKind};

pub(crate) const TARGET_LOG: &str = "target.log";
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// How long the processes that a finished program left running have to heed their interrupt.
const DAEMON_GRACE: Duration = Duration::from_secs(1);

pub(crate) struct PlainRun<'a> {
    pub kind: ActivityKind,
    pub name: &'a str,
    pub command: CommandLine,
    pub folder: &'a Path,
    pub terminal: bool,
    pub redactor: &'a Redactor,
    pub probe: Option<SharedProbe>,
    /// It is stopped once it has printed this.
    pub until_line: Option<String>,
    /// A child of it does the work, so it has not ended while any descendant lives.
    pub launcher: bool,
    pub watch: Watch,
    pub seen: SharedObservation,
}

#[derive(Debug, Default)]
pub(crate) struct PlainRunEnd {
    pub not_started: Option<String>,
    pub exit: Option<Exit>,
    /// It did not end by itself.
    pub stopped: bool,
    /// What the tool that wrapped it got wrong.
    pub tool_failure: Option<Failure>,
    /// The target's crash, as that tool's machine has told it.
    pub named_crash: Option<Failure>,
    /// In a gate, a build used a file that is not its side's.
    pub leak: Option<Failure>,
}

impl PlainRunEnd {
    pub(crate) fn is_complete(&self) -> bool {
        !self.stopped && self.crash().is_none() && self.tool_failure.is_none() && self.named_crash.is_none()
    }

    pub(crate) fn crash(&self) -> Option<Exit> {
        self.exit.filter(|exit| !self.stopped && !exit.is_success())
    }
}

impl<'a> PlainRun<'a> {
    pub(crate) fn of_target(
        runnable: &'a Runnable,
        kind: PreparationKind,
        folder: &'a Path,
        terminal: bool,
        redactor: &'a Redactor,
    ) -> Self {
        Self {
            kind: ActivityKind::Preparation(kind),
            name: &runnable.variant.name,
            command: runnable.target.clone(),
            folder,
            terminal,
            redactor,
            probe: None,
            until_line: None,
            launcher: runnable.variant.process.is_some(),
            watch: Watch::Nothing,
            seen: SharedObservation::default(),
        }
    }

    pub(crate) fn spawn_spec(&self) -> SpawnSpec {
        SpawnSpec {
            grace: TOOL_GRACE,
            reports_load: true,
            watch: self.watch,
            ..SpawnSpec::new(self.command.clone(), self.terminal)
        }
    }

    pub(crate) fn announce(&self, context: &Context, target: Pane) {
        let activity =
            Activity { kind: self.kind, name: self.name.to_owned(), tool: None, target, is_one_stream: false };
        context.send(Update::Started(Box::new(activity)));
    }

    /// `is_enough` is asked a few times a second, with the time for which the program has neither printed nor worked.
    pub(crate) fn run(
        self,
        context: &Context,
        is_enough: &mut dyn FnMut(Duration) -> bool,
    ) -> Result<PlainRunEnd, StoreError> {
        let (heard, inbox) = unbounded();
        let log = create_log(&self.folder.join(TARGET_LOG), Instant::now(), self.redactor)?;
        let mut listener = LogListener::new(Role::Target, log, heard.clone());
        listener.probe = self.probe.clone();
        listener.seen = self.seen.clone();
        listener.trigger = self.until_line.clone();
        self.announce(context, Pane { command: self.command.masked(self.redactor), log: listener.live() });

        let mut child = Child::start(&context.workbench.keeper, &self.spawn_spec(), listener);
        let mut kill_at = None;
        let (mut end, mut log_error) = (PlainRunEnd::default(), None);
        let (mut active_at, mut look_at) = (Instant::now(), Instant::now() + LOOK_EVERY);
        loop {
            let stop = match context.wait(&inbox, Some(look_at)) {
                Wake::Message(ChildEvent::Event(event)) => match event {
                    Event::Ended { .. } => return log_error.map_or(Ok(end), Err),
                    Event::NotStarted(_, reason) => {
                        end.not_started = Some(reason);
                        false
                    }
                    Event::Exited(_, exit) => {
                        end.exit = Some(exit);
                        if !self.launcher || !exit.is_success() {
                            child.order(&KeeperCommand::Interrupt);
                            kill_at = (!end.stopped).then(|| Instant::now() + DAEMON_GRACE);
                        }
                        false
                    }
                    Event::TriggerLine => true,
                    _ => {
                        active_at = Instant::now();
                        false
                    }
                },
                Wake::Message(ChildEvent::LogFailed(error)) => {
                    log_error = Some(error);
                    true
                }
                Wake::Control(Control::Stop) if end.stopped => {
                    child.order(&KeeperCommand::Kill);
                    true
                }
                Wake::Control(control) => control == Control::Stop,
                Wake::Deadline => {
                    let began = Instant::now();
                    let is_over = end.stopped || (end.exit.is_some() && !self.launcher);
                    let enough = !is_over && is_enough(active_at.elapsed());
                    // Looking at a long list of dispatches takes a while, and holds up the target.
                    look_at = Instant::now() + LOOK_EVERY.max(began.elapsed() * 10);
                    enough
                }
            };
            if kill_at.take_if(|at| Instant::now() >= *at).is_some() {
                child.order(&KeeperCommand::Kill);
            }
            if stop {
                end.stopped = true;
                child.order(&KeeperCommand::Interrupt);
            }
        }
    }
}
