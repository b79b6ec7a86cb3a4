//! A machine with its own clock, processes and output folder.

use std::time::{Duration, Instant};

use super::{Phase, RocprofMachine};
use crate::process::LiveProcess;
use crate::tools::machine::{Conclusion, Effect, Event, Machine, Role, Sight};
use crate::tools::rocprof::limits::Limits;
use rgp_capture_model::{Cause, Exit, Failure, Mode};

pub(super) const KILL: Effect = Effect::Kill(Role::Target);
pub(super) const INTERRUPT: Effect = Effect::AskToEnd { but: Vec::new() };

pub(super) struct World {
    pub machine: RocprofMachine,
    pub sight: Sight,
    now: Instant,
    effects: Vec<Effect>,
}

impl World {
    pub(super) fn with(limits: Limits, mode: Mode) -> Self {
        let machine = RocprofMachine::new(limits, mode, false);
        let mut world = Self { machine, now: Instant::now(), sight: Sight::default(), effects: Vec::new() };
        assert_eq!(world.send(Event::Tick).effects(), [Effect::Start(Role::Target)]);
        world
    }

    pub(super) fn send(&mut self, event: Event) -> &mut Self {
        for effect in self.machine.step(event, self.now) {
            if let Effect::KillSome(pids) = &effect {
                self.sight.processes.retain(|process| !pids.contains(&process.pid));
            }
            match effect {
                Effect::Look => _ = self.send(Event::Seen(self.sight.clone())),
                effect => self.effects.push(effect),
            }
        }
        self
    }

    pub(super) fn says(&mut self, lines: &[impl AsRef<str>]) -> &mut Self {
        for line in lines {
            self.send(Event::ToolLine(line.as_ref().to_owned()));
        }
        self
    }

    pub(super) fn starts(&mut self, pid: u32, parent: u32) -> &mut Self {
        self.sight.processes.push(LiveProcess { pid, parent, ..LiveProcess::default() });
        self
    }

    /// As the next look will find it.
    pub(super) fn process(&mut self, pid: u32) -> &mut LiveProcess {
        self.sight.processes.iter_mut().find(|process| process.pid == pid).unwrap()
    }

    pub(super) fn loses(&mut self, pid: u32) -> &mut Self {
        self.sight.processes.retain(|process| process.pid != pid);
        self
    }

    pub(super) fn writes(&mut self, name: &str) -> &mut Self {
        self.sight.files.push(name.to_owned());
        self.sight.bytes += 100;
        self
    }

    /// The first process ends.
    pub(super) fn exits(&mut self, exit: Exit) -> &mut Self {
        self.sight.processes.retain(|process| process.parent != 1);
        self.send(Event::Exited(Role::Target, exit))
    }

    pub(super) fn waits(&mut self, seconds: u64) -> &mut Self {
        let until = self.now + Duration::from_secs(seconds);
        while let Some(due) = self.machine.deadline().filter(|due| *due <= until) {
            self.now = due.max(self.now);
            self.send(Event::Tick);
            assert!(self.machine.deadline().is_none_or(|next| next > self.now), "it would spin");
        }
        self.now = until;
        self
    }

    pub(super) fn works(&mut self, seconds: u64) -> &mut Self {
        for _ in 0..seconds {
            self.waits(1).send(Event::TargetWorked);
        }
        self
    }

    /// Those since the last call.
    pub(super) fn effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// The failure that is concluded, and whether whole files would still count.
    pub(super) fn concludes(&mut self) -> Option<(Failure, bool)> {
        let killed = self.machine.phase == Phase::Killed;
        self.sight.processes.clear();
        match &self.send(Event::Ended { role: Role::Target, killed }).effects()[..] {
            [.., Effect::Conclude(Conclusion::Saved { .. }), Effect::Finish(_)] => None,
            [.., Effect::Conclude(Conclusion::Unconfirmed(failure)), Effect::Finish(_)] => {
                Some((failure.clone(), true))
            }
            [.., Effect::Conclude(Conclusion::Failed(failure)), Effect::Finish(_)] => Some((failure.clone(), false)),
            other => panic!("{other:?}"),
        }
    }

    pub(super) fn ends(&mut self) -> Option<(Cause, bool)> {
        self.concludes().map(|(failure, counts)| (failure.cause, counts))
    }
}
