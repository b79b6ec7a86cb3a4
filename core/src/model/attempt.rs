//! The record of one run. Paths are relative to the session, with `/`; secrets are masked.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cause::{Cause, Exit, Failure, Stage};
use super::dispatch_window::DispatchWindow;
use super::kernel_name::{is_runtime_kernel, name_matches};
use super::plan::{BufferSize, Selector, Variables};
use super::system::System;
use super::trace::{Extent, Kernel, TraceReport};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Attempt {
    /// `None` when the output was verified.
    pub cause: Option<Cause>,
    pub detail: Option<String>,
    pub advice: Option<String>,
    /// The last stage reached.
    pub stage: Stage,
    /// Things worth knowing that failed nothing.
    pub notes: Vec<String>,
    /// The counters of this pass; empty unless the capture is split into passes.
    pub pass: Vec<String>,
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub finished: Option<Timestamp>,
    pub system: System,

    pub capture_command: Vec<String>,
    pub capture_cwd: Option<String>,
    pub capture_env: Variables,
    pub target_command: Vec<String>,
    pub cwd: Option<String>,
    /// The variables that the plan set.
    pub env: Variables,
    /// The inherited variables that steer the GPU.
    pub inherited_env: Variables,
    /// The arguments and variables that all variants shared.
    pub workload: Option<String>,
    /// As the plan has it, before any sweep is filled in.
    pub selector: Option<Selector>,
    /// What the selector resolved to.
    pub dispatch: DispatchWindow,
    pub warmup_runs: Option<u32>,
    pub buffer: Option<BufferSize>,
    pub clocks: Clocks,
    pub panel_exit: Option<Exit>,
    pub target_exit: Option<Exit>,

    pub program: Option<String>,
    pub program_sha256: Option<String>,
    pub git_commit: Option<String>,

    /// The verified trace: a file or, under rocprofv3, a folder.
    pub output: Option<String>,
    /// The output has been deleted since. Checked each time that the session is opened.
    pub output_missing: bool,
    /// What the tool left, when it failed verification.
    pub rejected: Option<String>,
    pub size: Option<u64>,
    pub sha256: Option<String>,
    /// Whether the tool's own confirmation was seen.
    pub confirmed: Option<bool>,
    pub traced: Traced,
    pub panel_log: Option<String>,
    pub target_log: Option<String>,
}

impl Attempt {
    /// Verified, and still on disk.
    pub fn is_good(&self) -> bool {
        self.cause.is_none() && self.output.is_some() && !self.output_missing
    }

    pub fn set_failure(&mut self, failure: Option<Failure>) {
        (self.cause, self.detail, self.advice) = match failure {
            Some(Failure { cause, detail, advice, .. }) => (Some(cause), Some(detail), Some(advice)),
            None => (None, None, None),
        };
    }

    /// Why two passes of one capture cannot be merged, though their files may not show it.
    pub fn other_work_than(&self, other: &Self) -> Option<&'static str> {
        if self.program_sha256 != other.program_sha256 {
            Some("the program was rebuilt")
        } else if self.selector != other.selector {
            Some("another launch was chosen")
        } else if (&self.target_command, &self.env) != (&other.target_command, &other.env) {
            Some("the arguments or variables changed")
        } else {
            None
        }
    }

    /// The verdict in a few words.
    pub fn verdict(&self) -> &str {
        match &self.detail {
            Some(detail) => detail,
            None if self.output_missing => "The trace is gone",
            None if self.traced.runtime_kernels_only => "Captured runtime kernels only",
            None => "Captured",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Clocks {
    #[default]
    Unknown,
    /// Forced to peak for the trace, then put back.
    Peak,
    /// The panel could not set them.
    NotSet,
    /// The panel was killed, or died, while they were forced.
    LeftAtPeak,
}

impl Clocks {
    /// What they were during the trace.
    pub fn during_trace(self) -> Option<&'static str> {
        match self {
            Self::Unknown => None,
            Self::Peak | Self::LeftAtPeak => Some("peak clocks"),
            Self::NotSet => Some("unforced clocks"),
        }
    }
}

/// A reason to trust a verified output less. Every view shows it beside the status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Caveat {
    RuntimeKernelsOnly,
    BufferFull,
    PacketsLost,
    /// We interrupted the target, so the files hold only part of its run.
    RunCutShort,
    WarmUpCutShort,
    FewerDispatches,
    /// Nothing shows whether its zeros are true ones.
    CountersUnproven,
    /// The tool printed a warning, which is among the notes.
    ToolWarned,
}

impl Caveat {
    pub fn title(self) -> &'static str {
        match self {
            Self::RuntimeKernelsOnly => "runtime kernels only",
            Self::BufferFull => "buffer full",
            Self::PacketsLost => "packets lost",
            Self::RunCutShort => "run cut short",
            Self::WarmUpCutShort => "warm-up ended early",
            Self::FewerDispatches => "fewer dispatches than asked for",
            Self::CountersUnproven => "counters unproven",
            Self::ToolWarned => "the tool warned",
        }
    }
}

/// What the output was found to hold. `None` is unknown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Traced {
    /// The kernel that was aimed at, or else the program's first in the trace.
    pub kernel: Option<Kernel>,
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    pub dispatches: Option<usize>,
    pub runtime_kernels_only: bool,
    pub instruction_tracing: Option<bool>,
    pub counters: Option<bool>,
    pub buffer_full: Option<bool>,
    pub packets_lost: Option<bool>,
}

impl Traced {
    pub fn from_report(report: &TraceReport, window: &DispatchWindow) -> Self {
        let first = |wanted: &dyn Fn(&Kernel, Option<Extent>) -> bool| {
            report
                .launches
                .iter()
                .find(|launch| launch.kernel.as_ref().is_some_and(|kernel| wanted(kernel, launch.grid)))
        };
        let aimed = |kernel: &Kernel| window.kernel.as_ref().is_some_and(|name| name_matches(name, &kernel.name));
        let launch = first(&|kernel, grid| aimed(kernel) && grid == window.grid)
            .or_else(|| first(&|kernel, _| aimed(kernel)))
            .or_else(|| first(&|kernel, _| !is_runtime_kernel(&kernel.name)))
            .or(report.launches.first());

        Self {
            kernel: launch.and_then(|launch| launch.kernel.clone()),
            grid: launch.and_then(|launch| launch.grid),
            block: launch.and_then(|launch| launch.block),
            dispatches: Some(report.launches.len()).filter(|count| *count > 0),
            runtime_kernels_only: report.has_runtime_kernels_only(),
            instruction_tracing: report.instruction_tracing,
            counters: report.counters,
            buffer_full: report.buffer_full,
            packets_lost: report.packets_lost,
        }
    }
}

/// A run of the target that prepares for captures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Preparation {
    pub kind: PreparationKind,
    pub variant: String,
    #[schemars(with = "String")]
    pub started: Timestamp,
    pub target_command: Vec<String>,
    pub target_log: String,
    pub target_exit: Option<Exit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PreparationKind {
    WarmUp,
    Probe,
}

impl PreparationKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::WarmUp => "Warm-up",
            Self::Probe => "Probe",
        }
    }
}
