//! Drives the panel's state machine in tests, with supplied time.

use super::*;
use rgp_capture_model::{Cause, Exit, Failure};

pub(super) const LISTENING: &str = "Waiting for GPU application to connect...";
pub(super) const CONNECTING: &str = "Connecting to process: /b/gemm (PID: 7)";

/// A machine with its own clock, in a world where an interrupted process ends.
pub(super) struct World {
    pub machine: PanelCapture,
    pub began: Instant,
    pub now: Instant,
    pub effects: Vec<Effect>,
    pub running: Vec<Role>,
}

impl World {
    pub(super) fn new(trigger: Trigger, settle: Option<u64>) -> Self {
        let settle = settle.map(Duration::from_secs);
        let terms = Terms {
            timeouts: Timeouts::default(),
            settle,
            trigger,
            process: "gemm".into(),
            launcher: false,
            mode: Mode::Timing,
            count: 1,
            buffer: BufferSize::Default,
        };
        let now = Instant::now();
        let mut world =
            Self { machine: PanelCapture::new(terms), began: now, now, effects: Vec::new(), running: Vec::new() };
        world.send(Event::Tick);
        world
    }

    pub(super) fn capturing() -> Self {
        let mut world = Self::new(Trigger::Auto, None);
        world.says(&[LISTENING, CONNECTING, "[Status] Capturing"]);
        world
    }

    pub(super) fn send(&mut self, event: Event) -> &mut Self {
        for effect in self.machine.step(event, self.now) {
            if let Effect::Start(role) = effect {
                self.running.push(role);
            }
            self.effects.push(effect);
        }
        assert!(self.machine.deadline().is_none_or(|deadline| deadline > self.now), "it would spin");
        self
    }

    pub(super) fn says(&mut self, lines: &[&str]) -> &mut Self {
        for line in lines {
            self.send(Event::ToolLine((*line).to_owned()));
        }
        self
    }

    pub(super) fn ends(&mut self, role: Role, code: i32) -> &mut Self {
        if self.running.contains(&role) {
            self.running.retain(|running| *running != role);
            self.send(Event::Exited(role, Exit::Code(code))).send(Event::Ended { role, killed: false });
        }
        self
    }

    pub(super) fn wait(&mut self, milliseconds: u64) -> &mut Self {
        let until = self.now + Duration::from_millis(milliseconds);
        while let Some(deadline) = self.machine.deadline().filter(|deadline| *deadline <= until) {
            self.now = deadline;
            self.send(Event::Tick);
        }
        self.now = until;
        self
    }

    /// Lets time pass until the machine finishes, or waits for the user or the target alone.
    pub(super) fn run_out(&mut self) -> Option<Conclusion> {
        loop {
            let is_told = |role: &Role| {
                self.effects.contains(&Effect::Interrupt(*role)) || self.effects.contains(&Effect::Kill(*role))
            };
            match (self.running.iter().copied().find(is_told), self.machine.deadline()) {
                (Some(role), _) => {
                    self.ends(role, 1);
                }
                (None, Some(deadline)) => {
                    self.now = deadline;
                    self.send(Event::Tick);
                }
                (None, None) => break,
            }
        }
        self.effects
            .iter()
            .find_map(|effect| if let Effect::Conclude(conclusion) = effect { Some(conclusion.clone()) } else { None })
    }

    pub(super) fn failure(&mut self) -> Failure {
        match self.run_out() {
            Some(Conclusion::Failed(failure) | Conclusion::Unconfirmed(failure)) => failure,
            other => panic!("{other:?}"),
        }
    }

    /// The cause, and how many seconds it took.
    pub(super) fn cause(&mut self) -> (Cause, u64) {
        (self.failure().cause, (self.now - self.began).as_secs())
    }

    pub(super) fn count(&self, wanted: &Effect) -> usize {
        self.effects.iter().filter(|effect| *effect == wanted).count()
    }
}
