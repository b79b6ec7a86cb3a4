//! The simulated `RadeonDeveloperPanelCLI`: start-up, and its automatic and manual modes.

mod capture;
mod client;
mod console;
mod device;
mod machine;
mod options;
mod save;

use std::io::{self, BufRead};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, never};

use super::fault::Fault;
use super::link::{Hello, Message, Router};
use client::{Client, Wake};
use console::Console;
use machine::Machine;
use options::{Options, Refusal, Trigger};

const FAILURE: i32 = -2;
const ABORTED: i32 = -5;

/// Why the panel leaves what it is doing.
enum Stop {
    Interrupted,
    /// The trace failed with this result. Another connection may yet succeed.
    TraceFailed(i32),
    /// The reason has been printed.
    Fatal,
    /// The simulator itself could not go on.
    Broken(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

struct Panel {
    options: Options,
    machine: Machine,
    console: Console,
    own_faults: Vec<Fault>,
    interrupts: Receiver<()>,
    /// It has said that it heard an interrupt.
    is_leaving: bool,
    messages: Receiver<Message>,
    client: Option<Client>,
    /// What the latest client said of itself; log lines name it after it has gone.
    target: Hello,
    connection: u32,
    /// When the client's device will exist, while it is being created.
    device_due: Option<Instant>,
    /// The clock mode to put back, while clocks are held at peak.
    clocks_before: Option<String>,
}

pub fn run() -> anyhow::Result<ExitCode> {
    let own_faults = Fault::from_environment()?;
    let mut console = Console::new(cfg!(windows) || own_faults.contains(&Fault::Crlf));
    if own_faults.contains(&Fault::MissingLibrary) {
        console.error("error while loading shared libraries: libRdpCaptureApi.so (simulated)");
        return Ok(ExitCode::from(127));
    }
    let parsed = if own_faults.contains(&Fault::RejectsOptions) {
        Err(Refusal::unknown_option("rgp-render-op-count"))
    } else {
        Options::parse(std::env::args_os())
    };
    let options = match parsed {
        Ok(options) => options,
        Err(Refusal { stderr, stdout }) => {
            if let Some(text) = &stderr {
                console.error(text);
            }
            if let Some(text) = &stdout {
                console.line(text);
            }
            return Ok(ExitCode::FAILURE);
        }
    };
    let mut panel = Panel {
        options,
        machine: Machine::from_environment()?,
        console,
        own_faults,
        interrupts: super::interrupts()?,
        is_leaving: false,
        messages: never(),
        client: None,
        target: Hello::default(),
        connection: 76,
        device_due: None,
        clocks_before: None,
    };
    match panel.run() {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Stop::Broken(error)) => Err(error.into()),
        Err(_) => Ok(ExitCode::FAILURE),
    }
}

impl Panel {
    fn has(&self, fault: Fault) -> bool {
        self.own_faults.contains(&fault) || self.target.faults.contains(&fault)
    }

    fn fail<T>(&mut self, reason: &str) -> Result<T, Stop> {
        self.console.erase_bar();
        self.console.error(reason);
        Err(Stop::Fatal)
    }

    fn run(&mut self) -> Result<(), Stop> {
        let only_informs = self.options.list_blocklist || self.options.system_info;
        if !only_informs {
            let mode = if self.options.clocks.is_some() { "Clocks" } else { "Profiling (RGP)" };
            self.console.line(&format!("RadeonDeveloperPanelCLI - {mode} Mode\n{:=<40}", ""));
        }
        let router = Router(self.machine.folder.router());
        let claim = router.claim()?;
        let is_busy = claim.is_none() || self.has(Fault::Busy) && !self.options.joins_service;
        let taken = is_busy.then_some("Local:0");
        #[cfg(feature = "test-faults")]
        let taken = taken.or(self.has(Fault::PortTaken).then_some("Remote:27300"));
        if let Some(transport) = taken {
            self.console.line(&format!("[DevDriver] [RouterCore] Failed to register transport: {transport}"));
            self.log_as("ERROR", "Default", 0, "Failed to create router.");
            return self.fail("Failed to initialize capture context\nFailed to initialize capture API");
        }
        self.console.line("Capture API initialized successfully");
        if self.has(Fault::EtwWarning) {
            self.console.error(
                "[WARNING] Event Tracing for Windows (ETW) is not fully configured.\n          Some DirectX 12 \
                 features may not function.\n          Run scripts/AddUserToGroup.bat as Administrator to enable ETW.",
            );
        }
        if only_informs {
            self.inform();
            return Ok(());
        }
        if self.options.clocks.is_some() {
            return self.clocks_mode();
        }
        let outcome = self.profile(&router);
        if let Err(Stop::Interrupted) = outcome {
            self.acknowledge_interrupt();
        }
        self.restore_clocks();
        outcome
    }

    fn acknowledge_interrupt(&mut self) {
        if !std::mem::replace(&mut self.is_leaving, true) {
            self.console.erase_bar();
            self.console.line("\nInterrupted by user, cleaning up...");
        }
    }

    fn inform(&mut self) {
        if self.options.list_blocklist {
            let names = &self.options.blocklist;
            let (count, names) = (names.len(), names.join("\n  "));
            self.console.line(&format!("Active blocklist entries ({count}):\n{:-<60}\n  {names}", ""));
        }
        if self.options.system_info && self.has(Fault::SystemInfoFails) {
            self.console.error("Failed to query system info.");
        } else if self.options.system_info {
            let info = self.machine.system_info(self.has(Fault::TwoGpus), self.has(Fault::GpuUnsupported));
            for line in info.lines() {
                self.console.line(line);
            }
        }
    }

    fn clocks_mode(&mut self) -> Result<(), Stop> {
        let Some(clocks) = self.options.clocks.take() else {
            return Ok(());
        };
        let gpus = if self.has(Fault::TwoGpus) { 2 } else { 1 };
        if clocks.gpu_index >= gpus {
            return self.fail(&format!("Invalid GPU index {} (found {gpus} GPU(s))", clocks.gpu_index));
        }
        let (gpu, current) = (&self.machine.gpu, self.machine.clock_mode());
        self.console.line(&format!(
            "Found 1 GPU(s):\n  [0] {gpu}\n\nUsing GPU [0]: {gpu}\nCurrent clock mode: {current}\nAvailable clock \
             modes:\n  Normal (GPU: 500-2970 MHz, Mem: 96-1258 MHz)\n  Stable (GPU: 2400-2400 MHz, Mem: 1258-1258 MHz)"
        ));
        if let Some(mode) = clocks.set {
            self.console.line(&format!("\nSetting clock mode to: {mode}..."));
            let fails = self.has(Fault::ClocksFail);
            #[cfg(feature = "test-faults")]
            let fails = std::fs::remove_file(self.machine.folder.clocks_stuck()).is_ok() || fails;
            if fails || !self.machine.set_clock_mode(mode) {
                return self.fail(&format!("Failed to set clock mode (result: {FAILURE})"));
            }
            self.console.line(&format!("Clock mode set to: {mode}"));
        }
        self.console.line("Done!");
        Ok(())
    }

    fn profile(&mut self, router: &Router) -> Result<(), Stop> {
        if self.has(Fault::NoWaitingLine) {
            self.pause(None)?;
        }
        if self.has(Fault::SlowStart) {
            self.pause(Some(Duration::from_secs(2)))?;
        }
        if self.has(Fault::ConnectedTooEarly) {
            return self.fail("Failed to enable Profiling (RGP) feature");
        }
        let listener = router.listen()?;
        self.messages = listener.messages.clone();
        let manual = self.options.trigger == Trigger::Manual;
        let auto = if manual { "" } else { " (auto-capture enabled)" };
        self.console.line(&format!("Profiling (RGP) feature enabled{auto}"));
        self.make_noise();
        self.console.line("Waiting for GPU application to connect...");
        if !self.options.filter.is_empty() {
            self.console.line(&format!("Process filter: {}", self.options.filter));
        }
        self.console.line("Press Ctrl+C to exit.\n");
        if manual { self.manual_mode() } else { self.auto_mode() }
    }

    fn auto_mode(&mut self) -> Result<(), Stop> {
        self.console.line("Auto-capture enabled, waiting for capture to complete...");
        let mut failure: Option<(i32, Instant)> = None;
        loop {
            if !self.await_client(failure.map(|(_, deadline)| deadline))? {
                let result = failure.map_or(FAILURE, |(result, _)| result);
                return self.fail(&format!("Capture failed (result: {result})"));
            }
            match self.greet().and_then(|()| self.capture()) {
                Ok(trace) => {
                    self.save(trace)?;
                    self.linger()?;
                    self.console.line("Done!");
                    return Ok(());
                }
                Err(Stop::TraceFailed(result)) => {
                    self.report_failure(result);
                    let Some(grace) = self.machine.grace else {
                        return self.fail("Capture failed");
                    };
                    failure = Some((result, Instant::now() + grace));
                }
                Err(stop) => return Err(stop),
            }
        }
    }

    fn linger(&mut self) -> Result<(), Stop> {
        if self.has(Fault::Linger) {
            loop {
                self.await_client(None)?;
                self.resume_client();
            }
        }
        Ok(())
    }

    fn manual_mode(&mut self) -> Result<(), Stop> {
        self.await_client(None)?;
        self.greet()?;
        let Hello { path, pid, .. } = &self.target;
        self.console.line(&format!(
            "Process connected: {path} (PID: {pid})\nProfiling (RGP) is ready for capture\n\n\
             Commands:\n  c, capture              - Trigger a capture\n  \
             q, quit     - Exit the application\n"
        ));
        match self.obey_commands() {
            // An interrupt at the prompt is an ordinary end.
            Err(Stop::Interrupted) => {
                self.acknowledge_interrupt();
                self.restore_clocks();
                self.console.line("Done!");
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn obey_commands(&mut self) -> Result<(), Stop> {
        let (sender, input) = crossbeam_channel::bounded(0);
        std::thread::spawn(move || {
            io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        while let Some(command) = self.prompt(&input)? {
            match command.trim().to_ascii_lowercase().as_str() {
                "" => {}
                "c" | "capture" => self.capture_on_demand()?,
                "q" | "quit" | "exit" => {
                    self.linger()?;
                    self.console.line("Exiting...");
                    return Ok(());
                }
                unknown => self.console.line(&format!("Unknown command: {unknown}")),
            }
        }
        self.linger()?;
        self.console.line("Done!");
        Ok(())
    }

    /// The next command, or `None` at the end of input.
    fn prompt(&mut self, input: &Receiver<String>) -> Result<Option<String>, Stop> {
        self.console.prompt();
        loop {
            match self.wait(self.device_due, input)? {
                Wake::Input(line) => return Ok(line),
                Wake::Connected => self.greet()?,
                Wake::Launch(_) => self.resume_client(),
                Wake::Left => {
                    self.log("Client disconnected");
                    self.finish_disconnecting();
                }
                Wake::Timeout => {
                    self.finish_device_start();
                    self.resume_client();
                }
            }
        }
    }

    fn capture_on_demand(&mut self) -> Result<(), Stop> {
        if self.client.is_none() {
            self.console.error("Feature is not ready for capture (stage: 1)");
            return Ok(());
        }
        self.console.line("Triggering Profiling (RGP) capture...");
        if self.device_due.is_some() {
            self.log_error("Failed to update config");
            self.console.error(&format!("Failed to trigger capture (result: {FAILURE})"));
            return Ok(());
        }
        self.console.line("Capture triggered, waiting for completion...");
        match self.capture().and_then(|trace| self.save(trace)) {
            Err(Stop::TraceFailed(result)) => {
                self.report_failure(result);
                self.console.error("Capture failed");
                Ok(())
            }
            Err(Stop::Fatal) => Ok(()),
            outcome => outcome,
        }
    }
}
