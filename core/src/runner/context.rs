//! What every job has: its client's channels, the settings, and its turn on the GPU.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, never, select};

use super::{Control, Notice, Offer, RunError, Update, Workbench};
use crate::model::command::CommandLine;
use crate::model::plan::Transport;
use crate::process::child::query;
use crate::process::keeper::link::SpawnSpec;
use crate::process::keeper::wait_for_first;
use crate::store::lock::GpuLock;
use crate::store::settings::Settings;

pub struct Context {
    pub workbench: Workbench,
    updates: Sender<Update>,
    controls: Receiver<Control>,
    stopped: Cell<bool>,
}

pub enum Wake<T> {
    Control(Control),
    Message(T),
    Deadline,
}

impl Context {
    pub fn new(workbench: Workbench, updates: Sender<Update>, controls: Receiver<Control>) -> Self {
        Self { workbench, updates, controls, stopped: Cell::new(false) }
    }

    /// A client that no longer listens has already asked for a stop.
    pub fn send(&self, update: Update) {
        let _ = self.updates.send(update);
    }

    pub fn inform(&self, text: impl Into<String>) {
        self.send(Update::Notice(Notice { warning: false, text: text.into(), offer: None }));
    }

    pub fn warn(&self, text: impl Into<String>, offer: Option<Offer>) {
        self.send(Update::Notice(Notice { warning: true, text: text.into(), offer }));
    }

    /// Between runs, where only a stop means anything.
    pub fn is_stopped(&self) -> bool {
        if self.controls.try_iter().any(|control| control == Control::Stop) {
            self.stopped.set(true);
        }
        self.stopped.get()
    }

    /// The caller keeps a sender of `messages` alive.
    pub fn wait<T>(&self, messages: &Receiver<T>, deadline: Option<Instant>) -> Wake<T> {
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

    /// Settings that cannot be read stop no capture.
    pub fn settings(&self) -> Settings {
        Settings::load(&self.workbench.home).unwrap_or_else(|error| {
            self.warn(error.to_string(), None);
            Settings::default()
        })
    }

    /// Waits until no other workbench uses the GPU. `None` when stopped first.
    pub fn take_gpu(&self, purpose: &str) -> Result<Option<GpuLock>, RunError> {
        const RETRY: Duration = Duration::from_millis(100);
        let mut announced = String::new();
        while !self.is_stopped() {
            match GpuLock::try_take(&self.workbench.home, purpose)? {
                Ok(lock) => {
                    // A workbench that was killed may have a panel that is still cleaning up.
                    wait_for_first(&lock.turn);
                    return Ok(Some(lock));
                }
                Err(holder) if holder != announced => {
                    self.inform(format!("Waiting for {holder}, which holds the panel and the GPU."));
                    announced = holder;
                }
                Err(_) => drop(self.wait(&never::<()>(), Some(Instant::now() + RETRY))),
            }
        }
        Ok(None)
    }

    /// Whether children get a pseudo-terminal. On Windows one is tried first, once.
    pub fn uses_terminal(&self, transport: Transport) -> bool {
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
                None,
            );
        }
        works
    }
}
