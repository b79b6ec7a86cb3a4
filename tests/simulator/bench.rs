//! An install in a folder of its own, and its programs as children.

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rgp_capture::demo::{self, Simulator};
use rgp_capture_model::{TraceReport, bare_name};
use rgp_capture_profile::formats::trace::inspect_trace;
use tempfile::{NamedTempFile, TempDir};

pub const EXE: &str = env!("CARGO_BIN_EXE_test-simulator");

pub struct Bench {
    folder: TempDir,
    pub simulator: Simulator,
}

/// A child with both streams in one file, which is to it as a pipe is. Dropping it kills it.
pub struct Running {
    pub child: Child,
    log: NamedTempFile,
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

#[track_caller]
pub fn assert_in_order(log: &str, texts: &[&str]) {
    texts
        .iter()
        .fold(log, |rest, text| rest.split_once(text).unwrap_or_else(|| panic!("{text:?} is not next in:\n{log}")).1);
}

pub fn dispatched(report: &TraceReport) -> Vec<String> {
    report.dispatches.iter().flatten().map(|name| bare_name(name).to_string()).collect()
}

impl Bench {
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let simulator = demo::install(folder.path(), Path::new(EXE)).unwrap();
        Self { folder, simulator }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn tool(&self, name: &str, args: &str) -> Command {
        self.command(&self.simulator.suite.join(format!("{name}{EXE_SUFFIX}")), args)
    }

    pub fn workload(&self, args: &str) -> Command {
        self.command(&self.simulator.workload, args)
    }

    pub fn panel(&self, args: &str) -> Command {
        let mut panel = self.tool("RadeonDeveloperPanelCLI", &format!("--verbose -o out {args}"));
        panel.env("RGP_SIM_GRACE_MS", "1");
        panel
    }

    fn command(&self, program: &Path, args: &str) -> Command {
        let mut command = Command::new(program);
        command.args(args.split_whitespace()).current_dir(self.folder.path());
        command
    }

    /// Starts a panel, and waits until a target could connect.
    pub fn arm(&self, panel: &mut Command) -> Running {
        let running = start(panel);
        eventually("the panel listens", || {
            File::open(self.path("router/listening.lock"))
                .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
        });
        running
    }

    /// The panel's exit code and log.
    pub fn capture(&self, panel: &mut Command, workload: &str) -> (Option<i32>, String) {
        let panel = self.arm(panel);
        let _target = start(&mut self.workload(workload));
        panel.finish()
    }

    pub fn trace(&self) -> TraceReport {
        inspect_trace(&self.path("out.rgp")).unwrap()
    }

    pub fn clock_mode(&self) -> String {
        fs::read_to_string(self.path("clock-mode")).unwrap()
    }
}

pub fn start(command: &mut Command) -> Running {
    let log = NamedTempFile::new().unwrap();
    let stream = || log.as_file().try_clone().unwrap();
    let child = command.stdin(Stdio::piped()).stdout(stream()).stderr(stream()).spawn().unwrap();
    Running { child, log }
}

pub fn run(command: &mut Command) -> (Option<i32>, String) {
    start(command).finish()
}

impl Running {
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    pub fn await_text(&self, text: &str) {
        eventually(text, || self.log().contains(text));
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn finish(mut self) -> (Option<i32>, String) {
        self.child.stdin = None;
        eventually("the child ends", || self.status().is_some());
        (self.status().and_then(|status| status.code()), self.log())
    }

    #[cfg(unix)]
    pub fn interrupt(&self) {
        let pid = nix::unistd::Pid::from_raw(self.child.id().cast_signed());
        nix::sys::signal::kill(pid, nix::sys::signal::SIGINT).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
