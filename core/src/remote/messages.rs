//! What the two sides say to each other.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::process::LogState;
use crate::runner::{ActivityKind, Control, Ending, Job, Terms};
use crate::store::{StoredCapture, StoredManifest};
use crate::tools::{Awaiting, Dump, Progress};
use rgp_capture_model::{
    Code, CommandLine, Diagnostic, DispatchList, Extent, Field, Launch, Preparation, Remedy, Stage, Survey, System,
    Tool,
};

/// Both sides must have the same.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToFar {
    Request(Box<Request>),
    Control(Control),
    Heartbeat,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub job: Job,
    pub terms: Terms,
    pub record: Option<StoredManifest>,
    /// The host's folder for relative paths.
    pub folder: Option<String>,
    pub suite: Option<PathBuf>,
    /// The plan is the demo's, and runs on a simulator there.
    pub is_demo: bool,
}

/// Paths are relative, with `/`, and start with a run's folder.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToNear {
    /// Every release reads this one alike.
    Hello {
        version: String,
        host_name: String,
    },
    Heartbeat,
    /// Some of its bytes follow. They go on from the last ones, or start again at 0.
    File(FilePart),
    Log {
        path: String,
        state: LogState,
    },
    Info(SentDiagnostic),
    Warning(SentDiagnostic),
    Session(Box<StoredManifest>),
    Capture(usize, Box<StoredCapture>),
    Preparation(Preparation),
    Queue(Vec<usize>),
    Started(Box<SentActivity>),
    Progress(SentProgress),
    Verdict(usize),
    Dispatches {
        variant: String,
        list: SentDispatches,
        complete: bool,
    },
    Surveyed {
        surveys: Vec<SentSurvey>,
        catalogue: Option<String>,
    },
    Finished(Result<Ending, Vec<SentDiagnostic>>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FilePart {
    pub path: String,
    pub offset: u64,
    /// The size of the whole file, as it is now.
    pub size: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SentActivity {
    pub kind: ActivityKind,
    pub name: String,
    pub tool: Option<SentPane>,
    pub target: SentPane,
    pub is_one_stream: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SentPane {
    pub command: CommandLine,
    pub log: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SentDiagnostic(Code, Option<SentField>, String, String, Vec<Remedy>);

impl From<Diagnostic> for SentDiagnostic {
    fn from(Diagnostic { code, field, text, advice, remedies }: Diagnostic) -> Self {
        Self(code, field.map(Into::into), text, advice, remedies)
    }
}

impl From<SentDiagnostic> for Diagnostic {
    fn from(SentDiagnostic(code, field, text, advice, remedies): SentDiagnostic) -> Self {
        Self { code, field: field.and_then(SentField::received), text, advice, remedies }
    }
}

#[derive(Debug, Serialize, Deserialize)]
enum SentField {
    Program(Option<u32>),
    Arguments(Option<u32>),
    Variables(Option<u32>),
    VariantName(u32),
    Dispatch(Option<String>),
    Named(String),
}

impl From<Field> for SentField {
    fn from(field: Field) -> Self {
        let sent = |variant: usize| variant as u32;
        match field {
            Field::Program(variant) => Self::Program(variant.map(sent)),
            Field::Arguments(variant) => Self::Arguments(variant.map(sent)),
            Field::Variables(variant) => Self::Variables(variant.map(sent)),
            Field::VariantName(variant) => Self::VariantName(sent(variant)),
            Field::Dispatch(part) => Self::Dispatch(part.map(String::from)),
            Field::Named(name) => Self::Named(name.to_owned()),
        }
    }
}

impl SentField {
    fn received(self) -> Option<Field> {
        let place = |variant: u32| variant as usize;
        Some(match self {
            Self::Program(variant) => Field::Program(variant.map(place)),
            Self::Arguments(variant) => Field::Arguments(variant.map(place)),
            Self::Variables(variant) => Field::Variables(variant.map(place)),
            Self::VariantName(variant) => Field::VariantName(place(variant)),
            Self::Dispatch(part) => Field::Dispatch(part.and_then(interned)),
            Self::Named(name) => Field::Named(interned(name)?),
        })
    }
}

/// A field's name is fixed text in the program, so each that arrives is kept for good. A plan has far fewer than this keeps.
fn interned(name: String) -> Option<&'static str> {
    const MOST_NAMES: usize = 256;
    const LONGEST_NAME: usize = 64;
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if !names.contains(name.as_str()) && names.len() < MOST_NAMES && name.len() <= LONGEST_NAME {
        names.insert(name.clone().leak());
    }
    names.get(name.as_str()).copied()
}

pub(crate) fn each_into<A: Into<B>, B>(all: Vec<A>) -> Vec<B> {
    all.into_iter().map(Into::into).collect()
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SentSurvey(Tool, System, Vec<SentDiagnostic>, Vec<SentDiagnostic>);

impl From<(Tool, Survey)> for SentSurvey {
    fn from((tool, Survey { system, problems, warnings }): (Tool, Survey)) -> Self {
        Self(tool, system, each_into(problems), each_into(warnings))
    }
}

impl From<SentSurvey> for (Tool, Survey) {
    fn from(SentSurvey(tool, system, problems, warnings): SentSurvey) -> Self {
        (tool, Survey { system, problems: each_into(problems), warnings: each_into(warnings) })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SentProgress(Stage, Option<(u8, String)>, Option<SentAwaiting>);

/// The two machines share no clock, so a moment travels as the time left.
#[derive(Debug, Serialize, Deserialize)]
enum SentAwaiting {
    Line,
    User,
    TargetEnd(Option<Duration>),
}

impl From<Progress> for SentProgress {
    fn from(Progress { stage, dump, awaiting }: Progress) -> Self {
        let awaiting = awaiting.map(|awaiting| match awaiting {
            Awaiting::Line => SentAwaiting::Line,
            Awaiting::User => SentAwaiting::User,
            Awaiting::TargetEnd(at) => SentAwaiting::TargetEnd(at.map(|at| at - Instant::now())),
        });
        Self(stage, dump.map(|dump| (dump.percent, dump.label)), awaiting)
    }
}

impl From<SentProgress> for Progress {
    fn from(SentProgress(stage, dump, awaiting): SentProgress) -> Self {
        let awaiting = awaiting.map(|awaiting| match awaiting {
            SentAwaiting::Line => Awaiting::Line,
            SentAwaiting::User => Awaiting::User,
            SentAwaiting::TargetEnd(left) => {
                Awaiting::TargetEnd(left.and_then(|duration| Instant::now().checked_add(duration)))
            }
        });
        Self { stage, dump: dump.map(|(percent, label)| Dump { percent, label }), awaiting }
    }
}

/// A training run has millions of launches, so each travels as a list and not with its fields' names.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentDispatches {
    kernels: Vec<String>,
    launches: Vec<SentLaunch>,
    end_ns: Option<u64>,
    remarks: Vec<String>,
    failure: Option<String>,
}

type SentLaunch = (u64, usize, Option<Extent>, Option<Extent>, Option<u64>, Option<u64>);

impl From<&DispatchList> for SentDispatches {
    fn from(list: &DispatchList) -> Self {
        Self {
            kernels: list.kernels().iter().map(|kernel| kernel.name.clone()).collect(),
            launches: list
                .launches()
                .map(|launch| {
                    (launch.index, launch.kernel, launch.grid, launch.block, launch.start_ns, launch.duration_ns)
                })
                .collect(),
            end_ns: list.end_ns(),
            remarks: list.remarks.clone(),
            failure: list.failure.clone(),
        }
    }
}

impl From<SentDispatches> for DispatchList {
    fn from(sent: SentDispatches) -> Self {
        let mut list = Self::default();
        for (index, kernel, grid, block, start_ns, duration_ns) in sent.launches {
            if let Some(name) = sent.kernels.get(kernel) {
                let kernel = list.kernel_named(name);
                list.push_launch(Launch { index, kernel, grid, block, start_ns, duration_ns });
            }
        }
        list.run_lasted_until(sent.end_ns);
        list.remarks = sent.remarks;
        list.failure = sent.failure;
        list
    }
}
