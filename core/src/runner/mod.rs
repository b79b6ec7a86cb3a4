//! Carries out jobs on a thread of its own. The window and the terminal are its two clients.
//!
//! A client calls `Workbench::start`, reads `Update`s until `Finished`, and may send `Control`s.
//! Logs never travel in messages: `Update::Started` hands over `LiveLog`s to look at.

mod attempt;
mod context;
mod driver;
mod errands;
pub mod fingerprint;
mod launchers;
mod log_sink;
pub mod outdated;
mod plain_run;
pub mod preflight;
mod prepare;
mod schedule;
mod session_job;
mod sessions;
pub mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, unbounded};

use self::context::Context;
use crate::model::attempt::PreparationKind;
use crate::model::command::CommandLine;
use crate::model::diagnostic::Diagnostic;
use crate::model::dispatch_list::DispatchList;
use crate::model::manifest::{Manifest, Origin};
use crate::model::plan::Mode;
use crate::process::log::LiveLog;
use crate::store::StoreError;
use crate::store::home::Home;
use crate::store::plan_file::PlanFile;
use crate::tools::machine::Progress;

/// Where things are. Its other methods, in `tools` and `checks`, touch the disk and may run programs.
#[derive(Debug, Clone)]
pub struct Workbench {
    pub home: Home,
    /// A program that calls `process::keeper::serve`: our own.
    pub keeper: PathBuf,
    /// From `--suite` or `RGP_CAPTURE_SUITE`; it goes before the saved setting.
    pub suite: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub enum Job {
    /// A new session, in a new folder under `out` or the usual place.
    Run {
        plan: PlanFile,
        out: Option<PathBuf>,
        origin: Origin,
    },
    /// A new session of just these variants and modes.
    Replay {
        plan: PlanFile,
        out: Option<PathBuf>,
        captures: Vec<(String, Mode)>,
    },
    /// Without `plan`, the session's plan file is read again if it has been edited.
    Rerun {
        session: PathBuf,
        plan: Option<PlanFile>,
        scope: Scope,
        keep_count: bool,
    },
    /// A one-dispatch trial of instruction tracing with counters, as a session of its own.
    VerifyCombined {
        plan: PlanFile,
        out: Option<PathBuf>,
    },
    /// Probes these variants in turn, or the first one. Stopping keeps what was seen.
    ListDispatches {
        plan: PlanFile,
        variants: Vec<String>,
    },
    RestoreClocks,
    /// Runs other programs in turn, with their logs visible.
    Programs {
        title: String,
        commands: Vec<CommandLine>,
    },
}

/// Which captures a rerun takes.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Scope {
    /// Those without a good trace.
    #[default]
    Owed,
    /// What each of these variants owes or, if it owes nothing, all of it again.
    Variants(Vec<String>),
    /// These again, good or not; `None` is every mode. Earlier traces are kept.
    Again(Vec<(String, Option<Mode>)>),
    /// For a new session: it has these captures and no others.
    Only(Vec<(String, Mode)>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// A second one kills at once.
    Stop,
    CaptureNow,
    /// Lets the target finish in its own time.
    KeepWaiting,
    /// Interrupts a target that has done its part, and goes on with the session.
    StopWaiting,
}

#[derive(Debug)]
pub enum Update {
    Notice(Notice),
    /// The session as it now stands, without the attempt that is running.
    Session(Arc<Manifest>),
    /// The places in `Manifest::captures` that this job will take, in order; one for each attempt.
    /// It comes again, whole, if a probe changes the passes.
    Queue(Vec<usize>),
    Started(Box<Activity>),
    Progress(Progress),
    /// The attempt that was running has its verdict; its place in `Manifest::captures`.
    Verdict(usize),
    /// `complete` is false when the target was stopped, or crashed.
    Dispatches {
        variant: String,
        list: Arc<DispatchList>,
        complete: bool,
    },
    /// Always the last. Every process of the job has ended.
    Finished(Result<Ending, RunError>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub warning: bool,
    pub text: String,
    pub offer: Option<Offer>,
}

/// A remedy that a client can put one click away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    Handshake,
    RestoreClocks,
}

/// One run of the target, or of another program.
#[derive(Debug, Clone)]
pub struct Activity {
    pub kind: ActivityKind,
    /// The variant's name, or a program's title.
    pub name: String,
    pub tool: Option<Pane>,
    pub target: Pane,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ActivityKind {
    /// `capture` is a place in `Manifest::captures`; `attempt` counts from 1.
    Attempt {
        capture: usize,
        attempt: usize,
    },
    Preparation(PreparationKind),
    Program,
}

#[derive(Debug, Clone)]
pub struct Pane {
    /// With secrets masked.
    pub command: CommandLine,
    pub log: LiveLog,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Everything that was asked for is there.
    Succeeded,
    Failed,
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// Nothing was started.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Refused(Vec<Diagnostic>),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the job ended on an internal error. The session is whole; please report this with the diagnostics")]
    Bug,
}

impl From<Diagnostic> for RunError {
    fn from(problem: Diagnostic) -> Self {
        Self::Refused(vec![problem])
    }
}

/// A job under way. Dropping it stops the job and waits until its processes have ended.
pub struct Running {
    pub updates: Receiver<Update>,
    pub controls: Sender<Control>,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    /// A job that has finished takes no notice.
    pub fn send(&self, control: Control) {
        let _ = self.controls.send(control);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.send(Control::Stop);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Workbench {
    /// Returns at once.
    pub fn start(&self, job: Job) -> Running {
        let ((update_sender, updates), (controls, control_receiver)) = (unbounded(), unbounded());
        let context = Context::new(self.clone(), update_sender, control_receiver);
        let thread = thread::spawn(move || {
            let ending = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| carry_out(&context, job)));
            context.send(Update::Finished(ending.unwrap_or(Err(RunError::Bug))));
        });
        Running { updates, controls, thread: Some(thread) }
    }
}

fn carry_out(context: &Context, job: Job) -> Result<Ending, RunError> {
    match job {
        Job::Run { plan, out, origin } => sessions::run(context, &plan, out, origin, &Scope::Owed),
        Job::Replay { plan, out, captures } => {
            sessions::run(context, &plan, out, Origin::Replayed, &Scope::Only(captures))
        }
        Job::Rerun { session, plan, scope, keep_count } => sessions::rerun(context, &session, plan, &scope, keep_count),
        Job::VerifyCombined { plan, out } => sessions::verify_combined(context, plan, out),
        Job::ListDispatches { plan, variants } => errands::list_dispatches(context, &plan, &variants),
        Job::RestoreClocks => errands::restore_clocks(context),
        Job::Programs { title, commands } => errands::run_programs(context, &title, &commands),
    }
}
