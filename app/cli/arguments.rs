//! The command line's grammar.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::process::paths::resolve;

/// An option that takes one of `all`, by its `id`.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    id: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|value| id(*value))).try_map(move |given| {
        all.iter().copied().find(|value| id(*value).eq_ignore_ascii_case(&given)).ok_or("unknown value")
    })
}

/// A path typed here starts at the current folder. A bare name that is not there is left for `PATH`.
pub fn as_typed(path: &str) -> String {
    let place = resolve(Path::new("."), path);
    if place.exists() || path.contains(['/', '\\']) { place.display().to_string() } else { path.to_owned() }
}

const EXAMPLES: &str = "\
Examples:
  rgp-capture demo                      try it with no AMD GPU
  rgp-capture install suite.zip         unpack AMD's download and use it
  rgp-capture dispatches plan.ron       see which kernels the target launches
  rgp-capture run plan.ron              capture every variant
  rgp-capture rerun SESSION             redo only what failed
  rgp-capture history gemm              find a session again
  rgp-capture export SESSION --to s.zip pass it on, with its traces

Exit codes: 0 all captured; 1 a capture failed; 2 nothing could start, or bad input; 130 interrupted.
RGP_CAPTURE_HOME replaces the per-user folder of settings and history.";

/// Captures verified Radeon GPU Profiler traces of HIP programs. Without a command, opens the window.
#[derive(Parser)]
#[command(name = "rgp-capture", version, after_help = EXAMPLES)]
pub struct Arguments {
    /// A plan to open in the window
    #[arg(value_hint = ValueHint::FilePath)]
    pub plan: Option<PathBuf>,

    /// The Radeon Developer Tool Suite's folder [env: RGP_CAPTURE_SUITE]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub suite: Option<PathBuf>,

    /// Put one JSON value on stdout; logs and progress go to stderr either way
    #[arg(long, global = true)]
    pub json: bool,

    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the example session on the simulator; one capture fails once, to try rerun on
    Demo(Demo),
    /// Check this machine: suite, driver, GPUs, and anything that would stop a capture
    Doctor,
    /// Unpack a downloaded suite (.zip or .tgz) and use it
    Install { archive: PathBuf },
    /// Capture a plan as a new session
    Run(Run),
    /// Redo only the captures that have no good trace
    Rerun(Rerun),
    /// List the kernels that a plan launches, or those in a saved HIP log or kernel-trace CSV
    Dispatches(Dispatches),
    /// Say whether a trace is whole, and what it holds
    Verify { file: PathBuf },
    /// Print a session's record
    Show { session: PathBuf },
    /// List the sessions, newest first
    History(super::history::History),
    /// Print a session's note, or replace it
    Note { session: PathBuf, text: Option<String> },
    /// Move a session to the system's trash; asks first
    Delete {
        session: PathBuf,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Set two sessions or captures side by side, differences first
    Compare(super::compare::Compare),
    /// Write a session as JSON, RON, Markdown or CSV, or as a zip with its traces
    Export(super::exchange::Export),
    /// Turn an exported zip, loose traces or rocprofv3's CSV files into a session
    Import {
        path: PathBuf,
        /// Make the session's folder under this one
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Capture anew what a manifest describes; shows the commands and asks first
    Replay(super::replay::Options),
    /// Open a trace in the Radeon GPU Profiler
    Open(super::handoff::Source),
    /// Save a trace's code objects as ELF files
    CodeObjects(super::handoff::Destination),
    /// Run the suite's rga on a trace's code objects, for ISA, statistics and live registers
    Rga(super::handoff::Rga),
    /// Keep commands of your own, and run them on a trace
    #[command(subcommand)]
    Commands(super::handoff::Commands),
    /// Browse ROCm's hardware counters, or split some into passes
    #[command(subcommand)]
    Counters(super::counters::CountersCommand),
    /// Summarise a rocprofv3 session: kernel time and speed of light, variants side by side
    Summary {
        session: PathBuf,
        /// This kernel, not the captured or costliest one
        #[arg(long, value_name = "NAME")]
        kernel: Option<String>,
    },
    /// Print the lines that keep a target alive until its trace is saved
    Handshake { language: Language },
    /// Put the GPU's clocks back to normal, after a panel was killed while armed
    RestoreClocks,
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  rgp-capture completions powershell | Out-String | Invoke-Expression")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Cpp,
    Python,
}

#[derive(Args)]
pub struct Demo {
    /// In the terminal, not the window
    #[arg(long)]
    pub headless: bool,
    /// With the simulated rocprofv3, not the simulated panel
    #[arg(long)]
    pub rocprof: bool,
    /// Make the session's folder under this one
    #[arg(long, value_name = "DIR", requires = "headless")]
    pub out: Option<PathBuf>,
}

impl Demo {
    pub fn tool(&self) -> Tool {
        if self.rocprof { Tool::Rocprof } else { Tool::Panel }
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  rgp-capture run plan.ron --out captures --json > manifest.json")]
pub struct Run {
    pub plan: PathBuf,
    /// Make the session's folder under this one
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// First verify instruction tracing with counters, by a one-dispatch trial
    #[arg(long)]
    pub verify_combined: bool,
    /// Check the plan and print its commands; run nothing
    #[arg(long, conflicts_with = "verify_combined")]
    pub dry_run: bool,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  rgp-capture rerun SESSION --plan edited.ron\n  rgp-capture rerun SESSION --only \
                        tile-64     after rebuilding it")]
pub struct Rerun {
    pub session: PathBuf,
    /// Use this plan. Otherwise the session's plan file is read again, if it has been edited
    #[arg(long, value_name = "EDITED")]
    pub plan: Option<PathBuf>,
    /// Only this variant: what it owes or, if it owes nothing, all of it again. Earlier traces are kept
    #[arg(long, value_name = "VARIANT")]
    pub only: Vec<String>,
    /// With --only: capture its good modes again too
    #[arg(long, requires = "only")]
    pub again: bool,
    /// Keep the plan's count after a lost client, instead of going down to one dispatch
    #[arg(long)]
    pub keep_count: bool,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  rgp-capture dispatches plan.ron --variant tile-64\n  rgp-capture dispatches \
                        out_kernel_trace.csv --shapes")]
pub struct Dispatches {
    /// A plan (.ron), a saved HIP runtime log, or a rocprofv3 kernel-trace CSV
    #[arg(value_name = "PLAN|FILE")]
    pub source: PathBuf,
    /// Probe this variant, not the first
    #[arg(long)]
    pub variant: Option<String>,
    /// Split each kernel by grid and block
    #[arg(long)]
    pub shapes: bool,
    /// List the runtime's own kernels too
    #[arg(long)]
    pub all: bool,
}
