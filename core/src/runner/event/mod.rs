//! What a job tells its client. The window, a link to another machine and `--events` all take this one stream.

mod forms;

use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::Sender;
use serde::{Deserialize, Serialize};

use super::{Ending, RunError};
use crate::process::LiveLog;
use crate::tools::Progress;
use rgp_capture_model::{
    Capture, Cause, CommandLine, Diagnostic, DispatchList, Manifest, Preparation, PreparationKind, Remedy, Survey, Tool,
};

/// Scripts read these names and fields; see `docs/scripting.md`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Update {
    Info(Diagnostic),
    Warning(Diagnostic),
    /// The whole session: at the start, and at the end.
    Session(#[serde(with = "forms::manifest")] Arc<Manifest>),
    /// What now stands at this place in `Manifest::captures`, without the attempt that is running.
    Capture(usize, #[serde(with = "forms::capture")] Box<Capture>),
    /// One more for `Manifest::preparations`.
    Preparation(Preparation),
    /// The places in `Manifest::captures` that this job will take, in order; one for each attempt.
    /// It comes again, whole, when that changes.
    Queue(Vec<usize>),
    Started(Box<Activity>),
    Progress(Progress),
    /// The attempt that was running has its verdict.
    Verdict(AttemptVerdict),
    /// `complete` is false when the target was stopped, or crashed.
    Dispatches {
        variant: String,
        #[serde(with = "forms::dispatches")]
        list: Arc<DispatchList>,
        complete: bool,
    },
    /// `catalogue` is the file of ROCm's counters, where there is one.
    Surveyed {
        surveys: Vec<(Tool, Survey)>,
        catalogue: Option<PathBuf>,
    },
    /// Each second while another machine has not answered: its last words, and the time waited.
    Waiting(String),
    /// Only ever asked on the client's own machine.
    #[serde(skip)]
    Question(Question),
    /// Always the last. Every process of the job has ended.
    Finished(Result<Ending, RunError>),
}

impl Update {
    /// Brings a client's copy of the session up to date. Returns whether this concerned it.
    pub fn apply_to(&self, session: &mut Option<Arc<Manifest>>) -> bool {
        match (self, session.as_mut()) {
            (Self::Session(whole), _) => *session = Some(Arc::clone(whole)),
            (Self::Capture(at, capture), Some(session)) if *at < session.captures.len() => {
                Arc::make_mut(session).captures[*at].clone_from(capture);
            }
            (Self::Preparation(run), Some(session)) => Arc::make_mut(session).preparations.push(run.clone()),
            _ => return false,
        }
        true
    }
}

/// How a capture's latest attempt went.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AttemptVerdict {
    /// A place in `Manifest::captures`.
    pub capture: usize,
    pub variant: String,
    pub mode: String,
    /// `None` for a good attempt.
    pub cause: Option<Cause>,
    pub message: String,
    pub remedy: String,
    pub remedies: Vec<Remedy>,
}

impl AttemptVerdict {
    pub(crate) fn of(at: usize, capture: &Capture) -> Self {
        let attempt = capture.attempts.last();
        let failure = attempt.and_then(|attempt| attempt.failure());
        Self {
            capture: at,
            variant: capture.variant.clone(),
            mode: capture.mode.id().to_owned(),
            cause: failure.map(|failure| failure.cause),
            message: attempt.map(|attempt| attempt.verdict()).unwrap_or_default(),
            remedy: failure.map(|failure| failure.advice.clone()).unwrap_or_default(),
            remedies: failure.map(|failure| failure.remedies.clone()).unwrap_or_default(),
        }
    }
}

/// What ssh asks: a passphrase, a one-time code, or whether to trust a new host key. Dropping it declines.
#[derive(Debug)]
pub struct Question {
    pub text: String,
    /// The answer must not be shown as it is typed.
    pub is_secret: bool,
    pub answer: Sender<String>,
}

/// One run of the target, or of another program.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Activity {
    pub kind: ActivityKind,
    /// The variant's name, or a program's title.
    pub name: String,
    pub tool: Option<Pane>,
    pub target: Pane,
    /// The tool's lines are copies from the target's log.
    pub is_one_stream: bool,
}

impl Activity {
    pub(crate) fn panes_mut(&mut self) -> impl Iterator<Item = &mut Pane> {
        self.tool.iter_mut().chain([&mut self.target])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActivityKind {
    /// `capture` is a place in `Manifest::captures`; `attempt` counts from 1.
    Attempt {
        capture: usize,
        attempt: usize,
    },
    Preparation(PreparationKind),
    Program,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pane {
    /// With secrets masked.
    pub command: CommandLine,
    pub log: LiveLog,
}
