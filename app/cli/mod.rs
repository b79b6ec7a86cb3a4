//! The terminal client.

mod arguments;
mod capture;
mod compare;
#[cfg(windows)]
mod console;
mod counters;
mod dispatches;
mod exchange;
mod follow;
mod handoff;
mod history;
mod print;
mod replay;
mod session_text;
mod setup;
mod summary;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::{CommandFactory, Parser};
use rgp_capture_core::runner::{Ending, RunError, Workbench};
use rgp_capture_core::store::home::Home;
use rgp_capture_core::store::session::{is_in_use, read_session};

use self::arguments::{Arguments, Command, Language};
use self::print::{Output, say};
use crate::window::{self, Start};

/// How the program ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Good = 0,
    Failed = 1,
    Refused = 2,
    Interrupted = 130,
}

impl From<Ending> for Verdict {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Succeeded => Self::Good,
            Ending::Failed => Self::Failed,
            Ending::Interrupted => Self::Interrupted,
        }
    }
}

pub fn run() -> ExitCode {
    let arguments = Arguments::try_parse().unwrap_or_else(|error| {
        let json = error.use_stderr() && std::env::args_os().any(|argument| argument == "--json");
        let _ = Output { json }.result(&serde_json::json!({ "error": error.to_string(), "problems": [] }), String::new);
        error.exit()
    });
    let output = Output { json: arguments.json };
    let verdict = dispatch(arguments, output).unwrap_or_else(|error| {
        let message = format!("{error:#}");
        message.lines().for_each(|line| say(format!("error: {line}")));
        let problems = match error.downcast() {
            Ok(RunError::Refused(problems)) => problems,
            _ => Vec::new(),
        };
        // The error has been said; a closed stdout would add nothing to it.
        let _ = output.result(&serde_json::json!({ "error": message, "problems": problems }), String::new);
        Verdict::Refused
    });
    ExitCode::from(verdict as u8)
}

/// `keeper` is this program, or the console one beside it.
pub fn workbench(keeper: PathBuf, suite: Option<PathBuf>) -> std::io::Result<Workbench> {
    let suite =
        suite.or_else(|| std::env::var_os("RGP_CAPTURE_SUITE").filter(|suite| !suite.is_empty()).map(PathBuf::from));
    Ok(Workbench { home: Home::from_environment()?, keeper, suite })
}

fn open_window(workbench: &Workbench, start: Start) -> anyhow::Result<Verdict> {
    #[cfg(windows)]
    console::close_if_ours_alone();
    window::run(workbench.clone(), start).map(|()| Verdict::Good)
}

fn dispatch(arguments: Arguments, output: Output) -> anyhow::Result<Verdict> {
    let workbench = &workbench(std::env::current_exe()?, arguments.suite)?;
    let command = match (arguments.command, arguments.plan) {
        (Some(_), Some(plan)) => {
            bail!("{} stands before the command; put it after", plan.display())
        }
        (Some(command), None) => command,
        (None, Some(plan)) if !plan.exists() => {
            bail!("{} is neither a command nor a plan file; see `rgp-capture --help`", plan.display())
        }
        (None, plan) => return open_window(workbench, plan.map_or(Start::Nothing, Start::Plan)),
    };
    if !matches!(&command, Command::Demo(demo) if !demo.headless) {
        follow::handle_interrupts();
    }
    match command {
        Command::Demo(demo) if !demo.headless => open_window(workbench, Start::Demo(demo.tool())),
        Command::Demo(demo) => capture::demo(workbench, demo, output),
        Command::Doctor => setup::doctor(workbench, output),
        Command::Install { archive } => setup::install(workbench, &archive, output),
        Command::Run(run) => capture::run(workbench, run, output),
        Command::Rerun(rerun) => capture::rerun(workbench, rerun, output),
        Command::Dispatches(dispatches) => dispatches::list(workbench, &dispatches, output),
        Command::Verify { file } => verify::verify(&file, output),
        Command::Show { session } => {
            let manifest = read_session(&session)?;
            // A session that was moved is found by the history again; a read-only home does not stop the showing.
            let _ = workbench.home.remember(manifest.session.as_ref());
            if is_in_use(manifest.session.as_ref()) {
                say("warning: this session is being captured now; its running attempt reads as interrupted until it \
                     ends.");
            }
            output.result(&manifest, || session_text::full(&manifest))?;
            Ok(Verdict::Good)
        }
        Command::History(options) => history::list(workbench, options, output),
        Command::Note { session, text } => history::note(&session, text.as_deref(), output),
        Command::Delete { session, yes } => history::delete(workbench, &session, yes, output),
        Command::Compare(options) => compare::compare(&options, output),
        Command::Export(options) => exchange::export(&options, output),
        Command::Import { path, out } => exchange::import(workbench, &path, out, output),
        Command::Replay(options) => replay::replay(workbench, options, output),
        Command::Open(source) => handoff::open(workbench, &source, output),
        Command::CodeObjects(options) => handoff::code_objects(&options, output),
        Command::Rga(options) => handoff::rga(workbench, &options, output),
        Command::Commands(command) => handoff::commands(workbench, command, output),
        Command::Counters(command) => counters::run(workbench, &command, output),
        Command::Summary { session, kernel } => summary::run(&session, kernel.as_deref(), output),
        Command::Handshake { language } => {
            let snippet = match language {
                Language::Cpp => crate::handshake::CPP,
                Language::Python => crate::handshake::PYTHON,
            };
            output.result(&snippet, || snippet.replace('\r', ""))?;
            Ok(Verdict::Good)
        }
        Command::RestoreClocks => setup::restore_clocks(workbench, output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "rgp-capture", &mut script);
            print::write_stdout(&script)?;
            Ok(Verdict::Good)
        }
    }
}
