//! What every job has: its client's channels, the settings, and its turn on the GPU.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select};

use super::guest::{Guest, Terms};
use super::{Control, RunError, Update, Workbench};
use crate::process::{SpawnSpec, query, wait_for_first};
use crate::store::{Claim, GpuLock, Settings, StoreError, create_fresh, sweep};
use crate::tools::CaptureTool;
use rgp_capture_model::{CommandLine, Diagnostic, Tool, Transport};

pub(crate) struct Context {
    pub workbench: Workbench,
    /// In place of the one that a plan names.
    pub chosen_tool: Option<Arc<dyn CaptureTool>>,
    pub guest: Option<Guest>,
    updates: Sender<Update>,
    controls: Receiver<Control>,
    stopped: Cell<bool>,
}

pub(crate) enum Wake<T> {
    Control(Control),
    Message(T),
    Deadline,
}

impl Context {
    pub(crate) fn new(workbench: Workbench, updates: Sender<Update>, controls: Receiver<Control>) -> Self {
        Self { workbench, chosen_tool: None, guest: None, updates, controls, stopped: Cell::new(false) }
    }

    /// A client that no longer listens has already asked for a stop.
    pub(crate) fn send(&self, update: Update) {
        let waiting = self.guest.as_ref().filter(|_| matches!(update, Update::Started(_)));
        let _ = self.updates.send(update);
        if let Some(guest) = waiting {
            guest.wait_for_transfers();
        }
    }

    pub(crate) fn terms(&self) -> Option<&Terms> {
        self.guest.as_ref().map(|guest| &guest.terms)
    }

    pub(crate) fn inform(&self, remark: impl Into<Diagnostic>) {
        self.send(Update::Info(remark.into()));
    }

    pub(crate) fn warn(&self, remark: impl Into<Diagnostic>) {
        self.send(Update::Warning(remark.into()));
    }

    pub(crate) fn tool(
        &self,
        workbench: &Workbench,
        tool: Tool,
        settings: &Settings,
    ) -> Result<Arc<dyn CaptureTool>, Diagnostic> {
        self.chosen_tool.clone().map_or_else(|| workbench.tool(tool, settings).map(Arc::from), Ok)
    }

    /// For the log of a run that belongs to no session.
    pub(crate) fn scratch_folder(&self) -> Result<PathBuf, StoreError> {
        const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
        let scratch = self.workbench.home.scratch();
        fs::create_dir_all(&scratch).map_err(StoreError::writing(&scratch))?;
        sweep(&scratch, "", KEPT_FOR);
        let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d-%H%M%S");
        create_fresh(&scratch, |number| format!("{time}-{number}"))
    }

    /// Between runs, where only a stop means anything.
    pub(crate) fn is_stopped(&self) -> bool {
        if self.controls.try_iter().any(|control| control == Control::Stop) {
            self.stopped.set(true);
        }
        self.stopped.get()
    }

    /// The caller keeps a sender of `messages` alive.
    pub(crate) fn wait<T>(&self, messages: &Receiver<T>, deadline: Option<Instant>) -> Wake<T> {
        select! {
            recv(self.controls) -> control => {
                let control = control.unwrap_or(Control::Stop);
                self.stopped.set(self.stopped.get() || control == Control::Stop);
                Wake::Control(control)
            }
            recv(messages) -> message => message.map_or(Wake::Deadline, Wake::Message),
            recv(deadline.map_or_else(never, at)) -> _ => Wake::Deadline,
        }
    }

    /// Does `work` on a thread of its own, so that a stop need not wait for a tool that hangs. `None` at a new stop.
    pub(crate) fn unless_stopped<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let (sender, answer) = bounded(1);
        std::thread::spawn(move || sender.send(work()).is_ok());
        loop {
            match self.wait(&answer, None) {
                Wake::Message(result) => return Some(result),
                Wake::Control(Control::Stop) | Wake::Deadline => return None,
                Wake::Control(Control::CaptureNow | Control::KeepWaiting | Control::StopWaiting) => {}
            }
        }
    }

    /// Settings that cannot be read stop no capture.
    pub(crate) fn settings(&self) -> Settings {
        Settings::load(&self.workbench.home).unwrap_or_else(|error| {
            self.warn(error.to_string());
            Settings::default()
        })
    }

    /// Waits until no other workbench uses what is claimed. `None` when stopped first.
    pub(crate) fn take_gpu(&self, claim: &Claim, purpose: &str) -> Result<Option<GpuLock>, RunError> {
        const RETRY: Duration = Duration::from_millis(100);
        let mut announced = String::new();
        while !self.is_stopped() {
            match GpuLock::try_take(&self.workbench.home, claim, purpose)? {
                Ok(lock) => {
                    // A workbench that was killed may have a panel that is still cleaning up.
                    wait_for_first(&lock.turn);
                    return Ok(Some(lock));
                }
                Err(holder) if holder != announced => {
                    self.inform(format!("Waiting for {holder}."));
                    announced = holder;
                }
                Err(_) => {
                    self.wait(&never::<()>(), Some(Instant::now() + RETRY));
                }
            }
        }
        Ok(None)
    }

    /// Whether children get a pseudo-terminal. On Windows one is tried first, once.
    pub(crate) fn uses_terminal(&self, transport: Transport) -> bool {
        static CONSOLE_WORKS: OnceLock<bool> = OnceLock::new();
        let try_console = || {
            let keeper = &self.workbench.keeper;
            let version = CommandLine::new(keeper, ["--version"], std::env::temp_dir());
            query(keeper, &SpawnSpec::new(version, true), Duration::from_secs(5))
                .is_ok_and(|printed| printed.text.contains(env!("CARGO_PKG_VERSION")))
        };
        if transport != Transport::Terminal {
            return false;
        }
        let works = !cfg!(windows) || *CONSOLE_WORKS.get_or_init(try_console);
        if !works {
            self.warn(
                "The pseudo-console yields nothing on this system, so the programs run over pipes and their lines may \
                 come late.",
            );
        }
        works
    }
}
