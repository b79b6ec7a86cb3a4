//! A home, a simulator and a lock of its own for each test.

use crossbeam_channel::Receiver;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rgp_capture::demo::{self, Simulator};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_rgp-capture");

pub struct Sandbox {
    folder: tempfile::TempDir,
    pub simulator: Simulator,
    /// Set for every command.
    pub env: Vec<(String, String)>,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Wine's pseudo-console carries no output.
pub fn is_wine() -> bool {
    cfg!(windows) && std::env::var_os("WINEPREFIX").is_some()
}

impl Sandbox {
    pub fn new() -> Self {
        // Beside the binary, so that the simulator's programs can be links to it.
        let folder =
            tempfile::Builder::new().prefix("sandbox é ").tempdir_in(Path::new(BINARY).parent().unwrap()).unwrap();
        let simulator = demo::install(folder.path(), Path::new(env!("CARGO_BIN_EXE_test-simulator"))).unwrap();
        fs::create_dir(folder.path().join("temp")).unwrap();
        // A broken link to a repository keeps this project's own checkout out of the fingerprints.
        fs::write(folder.path().join(".git"), "").unwrap();
        let text = |path: &Path| path.display().to_string();
        let mut env = vec![
            ("RGP_CAPTURE_HOME".into(), text(&folder.path().join("home"))),
            ("RGP_CAPTURE_SUITE".into(), text(&simulator.suite)),
        ];
        env.extend(
            ["TMPDIR", "TMP", "RGP_CAPTURE_LOCKS"].map(|name| (name.to_owned(), text(&folder.path().join("temp")))),
        );
        Self { folder, simulator, env }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes `plan.ron`: the simulated workload with `args`, and these further fields.
    pub fn plan(&self, args: &[&str], fields: &str) -> &Self {
        self.plan_of(&format!(
            r#"target: (program: "simulated-gemm", args: {}), {fields}"#,
            ron::to_string(args).unwrap()
        ))
    }

    /// Writes `plan.ron` with just these fields.
    pub fn plan_of(&self, fields: &str) -> &Self {
        let pipes = if is_wine() && !fields.contains("transport") { "transport: Pipes(settle: 2)," } else { "" };
        // Over pipes a panel that is stuck says nothing until it is interrupted.
        let idle = if is_wine() && !fields.contains("timeouts") { "timeouts: (idle: 8)," } else { "" };
        // An index needs no probe run, which most tests are not about.
        let dispatch = if fields.contains("dispatch") { "" } else { "dispatch: Index(start: 1)," };
        fs::write(self.path("plan.ron"), format!("({pipes} {idle} {dispatch} {fields})")).unwrap();
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.folder.path()).envs(self.env.iter().cloned()).stdin(Stdio::null());
        // A shell starts a background job deaf to Ctrl+C, and the tests may be one.
        #[cfg(unix)]
        // SAFETY: `signal` is async-signal-safe, and the default action installs no code.
        unsafe {
            use nix::sys::signal::{SIGINT, SigHandler, signal};
            let listen = || Ok(signal(SIGINT, SigHandler::SigDfl).map(drop)?);
            std::os::unix::process::CommandExt::pre_exec(&mut command, listen);
        }
        command
    }

    pub fn cli(&self, args: &[&str]) -> Outcome {
        self.spawn_reading(Stdio::null(), args).finish()
    }

    pub fn run(&self) -> Outcome {
        self.cli(&["run", "plan.ron", "--json"])
    }

    pub fn rerun(&self, manifest: &Value, options: &[&str]) -> Outcome {
        self.cli(&[&["rerun", manifest["session"].as_str().unwrap(), "--json"], options].concat())
    }

    pub fn spawn(&self, args: &[&str]) -> Live {
        self.spawn_reading(Stdio::piped(), args)
    }

    pub fn spawn_reading(&self, input: Stdio, args: &[&str]) -> Live {
        Live::of(self.command(args).stdin(input))
    }

    /// Writes an executable shell script.
    #[cfg(unix)]
    pub fn script(&self, name: &str, text: &str) {
        use std::os::unix::fs::PermissionsExt;
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), format!("#!/bin/sh\nset -e\n{text}\n")).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs git in the folder `project`, and gives what it prints.
    #[cfg(unix)]
    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        let output = Command::new("git")
            .args(identity)
            .args(args)
            .envs(self.env.iter().cloned())
            .current_dir(self.path("project"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn only_session(&self) -> String {
        let sessions: Vec<_> =
            fs::read_dir(self.path("home/sessions")).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(sessions.len(), 1);
        sessions[0].display().to_string()
    }

    /// Every live process that was started from this sandbox, however far down.
    #[cfg(unix)]
    pub fn survivors(&self) -> Vec<String> {
        let mark = format!("RGP_CAPTURE_HOME={}\0", self.path("home").display());
        let read = |entry: &fs::DirEntry, name| {
            String::from_utf8_lossy(&fs::read(entry.path().join(name)).unwrap_or_default()).into_owned()
        };
        let ours = fs::read_dir("/proc").unwrap().flatten().filter(|entry| read(entry, "environ").contains(&mark));
        ours.map(|entry| read(&entry, "cmdline")).collect()
    }

    /// The simulator's programs that are running from this sandbox.
    #[cfg(windows)]
    pub fn survivors(&self) -> Vec<String> {
        let processes = sysinfo::System::new_all().unwrap();
        let name = self.folder.path().file_name().unwrap();
        let programs = processes.processes().values().filter_map(|process| process.exe());
        programs
            .filter(|program| program.iter().any(|part| part == name))
            .map(|program| program.display().to_string())
            .collect()
    }

    pub fn clock_mode(&self) -> String {
        fs::read_to_string(self.path("clock-mode")).map_or("Normal".to_owned(), |mode| mode.trim().to_owned())
    }
}

impl Outcome {
    /// The JSON on stdout, after checking the exit code.
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stderr, self.stdout);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A command that is still running.
pub struct Live {
    pub child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    seen: String,
    deadline: Instant,
}

const LONGEST_COMMAND: Duration = Duration::from_secs(240);

fn lines_of(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            line.clear();
        }
    });
    lines
}

impl Live {
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (lines_of(child.stdout.take().unwrap()), lines_of(child.stderr.take().unwrap()));
        Self { stdout, stderr, child, seen: String::new(), deadline: Instant::now() + LONGEST_COMMAND }
    }
    /// Reads stderr up to the next line that holds `text`.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> &mut Self {
        loop {
            let line = self.stderr.recv_deadline(self.deadline);
            let line = line.unwrap_or_else(|_| panic!("never printed {text:?}:\n{}", self.seen));
            self.seen += &line;
            if line.contains(text) {
                return self;
            }
        }
    }

    pub fn press_enter(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    #[cfg(unix)]
    pub fn press_ctrl_c(&mut self) -> &mut Self {
        let pid = nix::unistd::Pid::from_raw(self.child.id().cast_signed());
        nix::sys::signal::kill(pid, nix::sys::signal::SIGINT).unwrap();
        self
    }

    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        let rest = |lines: &Receiver<String>| {
            std::iter::from_fn(|| lines.recv_deadline(self.deadline).ok()).collect::<String>()
        };
        let (stdout, stderr) = (rest(&self.stdout), self.seen.clone() + &rest(&self.stderr));
        assert!(Instant::now() < self.deadline, "never ended:\n{stderr}");
        eventually("the command has ended", || self.child.try_wait().unwrap().is_some());
        Outcome { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The latest attempt of a capture.
pub fn attempt(manifest: &Value, capture: usize) -> &Value {
    manifest["captures"][capture]["attempts"].as_array().unwrap().last().unwrap()
}

pub fn statuses(manifest: &Value) -> Vec<&str> {
    manifest["captures"].as_array().unwrap().iter().map(|capture| capture["status"].as_str().unwrap()).collect()
}

/// A path that the manifest gives relative to its session.
pub fn file(manifest: &Value, relative: &Value) -> PathBuf {
    Path::new(manifest["session"].as_str().unwrap()).join(relative.as_str().unwrap())
}

pub fn text(manifest: &Value, relative: &Value) -> String {
    fs::read_to_string(file(manifest, relative)).unwrap()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < give_up, "never came true: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
