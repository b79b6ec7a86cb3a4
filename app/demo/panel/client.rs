//! The panel's dealings with the one process that it serves.

use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, at, never, select};

use super::options::Trigger;
use super::{FAILURE, Panel, Stop};
use crate::demo::fault::Fault;
use crate::demo::kernel::Launch;
use crate::demo::link::{Hello, Peer, Reply, Request};

pub struct Client {
    peer: Peer,
    /// The reply that the process is waiting for.
    owed: Option<Reply>,
    /// The panel is working on the process, which stays alive meanwhile if it offers to.
    held: bool,
}

pub enum Wake {
    Timeout,
    Connected,
    /// The client waits until it is answered or resumed.
    Launch(Launch),
    Left,
    Input(Option<String>),
}

impl Panel {
    pub(super) fn wait(&mut self, deadline: Option<Instant>, input: &Receiver<String>) -> Result<Wake, Stop> {
        let timer = deadline.map_or_else(never, at);
        loop {
            let message = select! {
                recv(self.interrupts) -> _ => {
                    if self.has(Fault::IgnoreInterrupt) {
                        continue;
                    }
                    return Err(Stop::Interrupted);
                }
                recv(input) -> line => return Ok(Wake::Input(line.ok())),
                recv(timer) -> _ => return Ok(Wake::Timeout),
                recv(self.messages) -> message => message,
            };
            let (peer, request) = message.map_err(std::io::Error::other)?;
            if let Some(wake) = self.receive(peer, request) {
                return Ok(wake);
            }
        }
    }

    fn receive(&mut self, peer: Peer, request: Option<Request>) -> Option<Wake> {
        let serving = self.client.is_some();
        match (self.client.as_mut().filter(|client| client.peer.is(&peer)), request) {
            (Some(client), Some(Request::Launch(launch))) => {
                client.owed = Some(Reply::Proceed);
                return Some(Wake::Launch(launch));
            }
            (Some(client), Some(_)) if client.held => client.owed = Some(Reply::Proceed),
            (Some(_), Some(_)) => peer.reply(Reply::Proceed),
            (Some(_), None) => {
                self.client = None;
                self.device_due = None;
                return Some(Wake::Left);
            }
            (None, Some(Request::Hello(hello))) if !serving => return self.admit(peer, hello),
            (None, Some(_)) => peer.reply(Reply::Ignored),
            (None, None) => {}
        }
        None
    }

    fn admit(&mut self, peer: Peer, mut hello: Hello) -> Option<Wake> {
        let filter = self.options.filter.to_ascii_lowercase();
        if !hello.path.to_ascii_lowercase().contains(&filter) {
            peer.reply(Reply::Ignored);
            return None;
        }
        let spared = hello.once && !self.machine.folder.claim_the_one_failure();
        if spared {
            hello.faults.clear();
            hello.leaves_during_dump = false;
        }
        self.target = hello;

        let name = Path::new(&self.target.path).file_name().unwrap_or_default();
        let listed = self.options.blocklist.iter().any(|text| name.eq_ignore_ascii_case(text));
        let blocked = listed || self.has(Fault::Blocked);
        if blocked {
            let pid = self.target.pid;
            self.console.line(&format!("Blocked process: {} (PID: {pid})", name.display()));
        }
        if blocked || self.has(Fault::OtherApi) {
            peer.reply(Reply::Ignored);
            return None;
        }
        if self.has(Fault::ForeignProcess) {
            self.target.pid = std::process::id();
        }
        let owed = Some(if spared { Reply::Spared } else { Reply::Proceed });
        self.client = Some(Client { peer, owed, held: false });
        Some(Wake::Connected)
    }

    /// False if the deadline passed first.
    pub(super) fn await_client(&mut self, deadline: Option<Instant>) -> Result<bool, Stop> {
        loop {
            match self.wait(deadline, &never())? {
                Wake::Connected => return Ok(true),
                Wake::Timeout => return Ok(false),
                Wake::Launch(_) | Wake::Left | Wake::Input(_) => self.resume_client(),
            }
        }
    }

    /// The client's next launch, or `None` at the deadline. Its leaving fails the trace.
    pub(super) fn next_launch(&mut self, deadline: Option<Instant>) -> Result<Option<Launch>, Stop> {
        match self.wait(deadline, &never())? {
            Wake::Launch(launch) => Ok(Some(launch)),
            Wake::Left => Err(Stop::TraceFailed(FAILURE)),
            Wake::Timeout | Wake::Connected | Wake::Input(_) => Ok(None),
        }
    }

    /// Lets the client run for a time, or for ever.
    pub(super) fn pause(&mut self, time: Option<Duration>) -> Result<(), Stop> {
        let deadline = time.map(|time| Instant::now() + time);
        while self.next_launch(deadline)?.is_some() {
            self.resume_client();
        }
        Ok(())
    }

    pub(super) fn resume_client(&mut self) {
        if let Some(reply) = self.client.as_ref().and_then(|client| client.owed) {
            self.answer(reply);
        }
    }

    /// Replies to the request that the client is waiting on.
    pub(super) fn answer(&mut self, reply: Reply) {
        if let Some(client) = &mut self.client
            && client.owed.take().is_some()
        {
            client.peer.reply(reply);
        }
    }

    pub(super) fn hold_client(&mut self, held: bool) {
        if let Some(client) = &mut self.client {
            client.held = held;
        }
    }

    /// Takes a new client as far as being ready for capture.
    pub(super) fn greet(&mut self) -> Result<(), Stop> {
        self.announce_connection()?;
        if self.has(Fault::FailThenSucceed) && self.options.trigger != Trigger::Manual {
            // The program made a device only to query it, and dropped it again.
            self.log_error("Failed to update config");
            if self.machine.grace.is_none() {
                return Err(Stop::TraceFailed(FAILURE));
            }
            let client = self.client.take();
            self.report_failure(FAILURE);
            self.client = client;
            self.pause(Some(Duration::from_millis(self.target.dump_ms)))?;
            self.announce_connection()?;
        }
        Ok(())
    }

    pub(super) fn announce_connection(&mut self) -> Result<(), Stop> {
        self.connection += 1;
        let Hello { path, pid, .. } = &self.target;
        self.console.line(&format!("Connecting to process: {path} (PID: {pid})"));
        self.log("Client connected");
        self.console.status("Disconnected");
        self.log("Client reached init state");
        if self.machine.legacy && self.has(Fault::GpuUnsupported) {
            self.console.status("Hardware unsupported");
            return self.fail("Feature is disabled or encountered an error (stage: -3)");
        }
        if self.machine.legacy {
            self.log("Successfully enabled tracing");
        }
        self.log("Initialized new client");
        self.console.status("Ready for capture");
        self.start_device()
    }

    /// Drops the client, if it is still there, and its trace.
    pub(super) fn report_failure(&mut self, result: i32) {
        self.resume_client();
        self.client = None;
        self.log("Client disconnected");
        self.log_error(if self.machine.legacy { "Failed to capture trace" } else { "Failed to abort trace" });
        self.report_result(result);
        self.restore_clocks();
        self.finish_disconnecting();
    }

    pub(super) fn report_result(&mut self, result: i32) {
        self.console.erase_bar();
        self.console.error(&format!("Profiling (RGP) trace failed with result: {result}"));
    }

    pub(super) fn finish_disconnecting(&mut self) {
        self.log("Finished disconnecting client");
        self.console.status("Disconnected");
    }

    pub(super) fn log(&mut self, message: &str) {
        self.log_for_client("INFO", message);
    }

    pub(super) fn log_error(&mut self, message: &str) {
        self.log_for_client("ERROR", message);
    }

    fn log_for_client(&mut self, level: &str, message: &str) {
        let message = format!("{message} [{} HIP]", self.connection);
        self.log_as(level, "RGP Trace Source", self.target.pid, &message);
    }

    pub(super) fn log_as(&mut self, level: &str, source: &str, pid: u32, message: &str) {
        if self.options.verbose {
            self.console.line(&format!("[{level}] [{source}] (PID:{pid}) {message}"));
        }
    }

    pub(super) fn make_noise(&mut self) {
        if self.has(Fault::Noise) {
            self.console.status("Unknown (42)");
            self.log_as("ERROR", "Default", 0, "Failed to load module 'Telemetry'; carrying on");
            self.console.line("Tip: größere Puffer, 更大的缓冲区 \x1b[1mmay help\x1b[0m");
            self.console.error("[WARNING] A notice that no panel has printed before.");
        }
    }
}
