//! Interleaved timing, peak memory, and the report.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use rgp_capture::demo::{self, Simulator};

const BINARY: &str = env!("CARGO_BIN_EXE_rgp-capture");

pub struct Bench {
    folder: tempfile::TempDir,
    pub simulator: Simulator,
    missed: Cell<bool>,
}

impl Bench {
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let simulator = demo::install(folder.path(), Path::new(BINARY)).unwrap();
        // A broken link to a repository keeps this project's own checkout out of the fingerprints.
        fs::write(folder.path().join(".git"), "").unwrap();
        Self { folder, simulator, missed: Cell::new(false) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// In the benchmark's folder, with its output discarded.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path("")).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
            .env("RGP_CAPTURE_HOME", self.path("home"))
            .env("RGP_CAPTURE_SUITE", &self.simulator.suite)
            .env("RGP_CAPTURE_LOCKS", self.path(""));
        command
    }

    pub fn ours(&self, args: &[&str]) -> Command {
        self.command(BINARY, args)
    }

    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_slice(&self.ours(args).arg("--json").stdout(Stdio::piped()).output().unwrap().stdout).unwrap()
    }

    /// Of the largest process that the command starts.
    pub fn peak_megabytes(&self, args: &[&str]) -> f64 {
        succeed(self.command("time", &["-f", "%M", "-o", "peak", BINARY]).args(args));
        fs::read_to_string(self.path("peak")).unwrap().trim().parse::<f64>().unwrap() / 1024.0
    }

    /// Prints the median, over `rounds`, of our time divided by the baseline's in the same round.
    pub fn ratio(&self, what: &str, at_most: f64, rounds: usize, mut ours: impl FnMut(), mut baseline: impl FnMut()) {
        let mut pairs: Vec<(f64, f64)> = (0..rounds).map(|_| (seconds(&mut ours), seconds(&mut baseline))).collect();
        pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (ours, baseline) = pairs[rounds / 2];
        self.limit(
            &format!("{what} ({:.1} ms beside {:.1} ms)", ours * 1e3, baseline * 1e3),
            ours / baseline,
            at_most,
            "times",
        );
    }

    pub fn limit(&self, what: &str, value: f64, at_most: f64, unit: &str) {
        let held = value <= at_most;
        self.missed.set(self.missed.get() || !held);
        println!("{} {value:8.3} {unit:<5} at most {at_most:<6.2} {what}", if held { "held  " } else { "MISSED" });
    }

    pub fn all_held(&self) -> bool {
        !self.missed.get()
    }
}

pub fn seconds(work: &mut impl FnMut()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed, or is not installed");
}
