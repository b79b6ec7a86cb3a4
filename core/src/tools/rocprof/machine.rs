//! One run under rocprofv3. It writes its files as the target ends, so the verdict waits for that.

use std::time::{Duration, Instant};

use super::lines;
use crate::model::attempt::Clocks;
use crate::model::cause::{Cause, Exit, Failure, Stage};
use crate::model::plan::{Timeouts, seconds};
use crate::tools::Lifetime;
use crate::tools::machine::{Awaiting, Conclusion, Effect, Event, Machine, Progress, Role};

/// How many times slower than its probe a counted or traced run may be, up to the window.
const SLOWDOWN: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    New,
    Running {
        idle_at: Instant,
    },
    /// The target has run long enough, or has exited and left other processes running.
    Lingering {
        until: Option<Instant>,
    },
    Stopping,
    Done,
}

pub struct RocprofMachine {
    timeouts: Timeouts,
    /// How long a target that may never end is given.
    enough: Option<Duration>,
    enough_at: Option<Instant>,
    has_exited: bool,
    phase: Phase,
    stage: Stage,
    /// The first thing that went wrong.
    conclusion: Option<Conclusion>,
    cancelled: bool,
    saw_files: bool,
}

impl RocprofMachine {
    pub fn new(timeouts: Timeouts, lifetime: Lifetime) -> Self {
        let enough = match lifetime {
            Lifetime::Unknown => Some(seconds(timeouts.connect)),
            Lifetime::Ends => None,
            Lifetime::Endless { window_passed } => Some(window_passed * SLOWDOWN),
        };
        Self {
            timeouts,
            enough,
            enough_at: None,
            has_exited: false,
            phase: Phase::New,
            stage: Stage::Starting,
            conclusion: None,
            cancelled: false,
            saw_files: false,
        }
    }

    fn heard(&mut self, now: Instant) {
        if matches!(self.phase, Phase::New | Phase::Running { .. }) {
            self.phase = Phase::Running { idle_at: now + seconds(self.timeouts.idle) };
        }
    }

    fn fail(&mut self, failure: Failure) {
        self.conclusion.get_or_insert(Conclusion::Failed(failure));
    }

    /// An interrupt comes first, since rocprofv3 answers it by writing its files.
    fn stop(&mut self) -> Vec<Effect> {
        match std::mem::replace(&mut self.phase, Phase::Stopping) {
            Phase::Stopping => Vec::new(),
            _ => vec![Effect::Interrupt(Role::Target)],
        }
    }

    fn finish(&mut self) -> Vec<Effect> {
        self.phase = Phase::Done;
        if self.saw_files && self.conclusion.is_none() {
            self.stage = Stage::Saved;
        }
        let saved = Conclusion::Saved { size: None, confirmed: self.saw_files };
        vec![Effect::Conclude(self.conclusion.take().unwrap_or(saved)), Effect::Finish(Clocks::Unknown)]
    }

    fn timed_out(&mut self, now: Instant) -> Vec<Effect> {
        let (detail, limit) = match self.phase {
            Phase::Running { idle_at } if now < idle_at => {
                self.phase = Phase::Lingering { until: Some(now + seconds(self.timeouts.finish)) };
                return self.step(Event::Tick, now);
            }
            Phase::Running { .. } => {
                (format!("The target neither printed nor ended for {} s", self.timeouts.idle), "idle")
            }
            _ if self.has_exited => return self.stop(),
            _ => ("The target did not end by itself".to_owned(), "finish"),
        };
        let advice =
            format!("rocprofv3 saves only when the target ends. Give the target less work, or raise timeouts.{limit}.");
        self.conclusion.get_or_insert(Conclusion::Unconfirmed(Failure::new(Cause::Stalled, detail, advice)));
        self.stop()
    }

    fn exited(&mut self, exit: Exit, now: Instant) {
        self.has_exited = true;
        if !exit.is_success() {
            self.fail(Failure {
                advice: "Read the end of the target's log, and run it alone. rocprofv3 saves as the target ends, so \
                         the target must end well."
                    .to_owned(),
                ..Failure::target_crashed(exit)
            });
        }
        if self.phase != Phase::Stopping {
            self.phase = Phase::Lingering { until: Some(now + seconds(self.timeouts.finish)) };
        }
    }
}

impl Machine for RocprofMachine {
    fn step(&mut self, event: Event, now: Instant) -> Vec<Effect> {
        match (self.phase, event) {
            (Phase::Done, _) => {}
            (Phase::New, Event::Cancel) => {
                self.fail(Failure::interrupted());
                return self.finish();
            }
            (Phase::New, _) => {
                self.heard(now);
                (self.stage, self.enough_at) = (Stage::Capturing, self.enough.map(|enough| now + enough));
                return vec![Effect::Start(Role::Target)];
            }
            (_, Event::Tick) if self.deadline().is_some_and(|due| now >= due) => {
                return self.timed_out(now);
            }
            (_, Event::ToolLine(line)) => {
                self.heard(now);
                if lines::is_saving(&line) {
                    (self.saw_files, self.stage) = (true, Stage::Dumping);
                } else if let Some(failure) = lines::failure(&line) {
                    // The exit can be reported before the line that explains it.
                    self.conclusion.take_if(
                        |earlier| matches!(earlier, Conclusion::Failed(crash) if crash.cause == Cause::TargetCrashed),
                    );
                    // After an abort it can hang.
                    self.fail(failure);
                    return self.stop();
                }
            }
            (_, Event::TargetPrinted) => self.heard(now),
            (_, Event::NotStarted(_, reason)) => {
                self.stage = Stage::Starting;
                self.fail(Failure::new(
                    Cause::PanelDidNotStart,
                    format!("rocprofv3 did not start: {reason}"),
                    "It is a Python script: check that python3 is installed, and run `rocprofv3 --help`.",
                ));
            }
            (_, Event::Exited(_, exit)) => self.exited(exit, now),
            (_, Event::Ended { .. }) => return self.finish(),
            (Phase::Lingering { .. }, Event::KeepWaiting) => self.phase = Phase::Lingering { until: None },
            (Phase::Lingering { .. }, Event::StopWaiting) => return self.timed_out(now),
            (_, Event::Cancel) if self.cancelled => return vec![Effect::Kill(Role::Target)],
            (_, Event::Cancel) => {
                self.cancelled = true;
                self.fail(Failure::interrupted());
                return self.stop();
            }
            (
                _,
                Event::Tick
                | Event::ToolDrew(_)
                | Event::TriggerLine
                | Event::Stranger(_)
                | Event::WatchedGone
                | Event::OutputSize(_)
                | Event::CaptureNow
                | Event::KeepWaiting
                | Event::StopWaiting,
            ) => {}
        }
        Vec::new()
    }

    fn deadline(&self) -> Option<Instant> {
        match self.phase {
            // Once it is writing its files, the target is ending anyway.
            Phase::Running { idle_at } => self.enough_at.filter(|_| !self.saw_files).into_iter().chain([idle_at]).min(),
            Phase::Lingering { until } => until,
            Phase::New | Phase::Stopping | Phase::Done => None,
        }
    }

    fn progress(&self) -> Progress {
        let awaiting = match self.phase {
            Phase::Lingering { until } => Some(Awaiting::TargetEnd(until)),
            _ => None,
        };
        Progress { stage: self.stage, dump: None, awaiting }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDED: Event = Event::Ended { role: Role::Target, killed: false };
    const INTERRUPT: Effect = Effect::Interrupt(Role::Target);

    /// The effects of events at these seconds, between the start and the end; and the conclusion.
    fn run(events: Vec<(u64, Event)>) -> (Vec<Effect>, Conclusion) {
        run_of(Lifetime::Ends, events)
    }

    fn run_of(lifetime: Lifetime, events: Vec<(u64, Event)>) -> (Vec<Effect>, Conclusion) {
        let (start, mut machine) = (Instant::now(), RocprofMachine::new(Timeouts::default(), lifetime));
        assert_eq!(machine.step(Event::Tick, start), [Effect::Start(Role::Target)]);
        let effects = events.into_iter().flat_map(|(at, event)| machine.step(event, start + Duration::from_secs(at)));
        let effects = effects.collect();
        match &machine.step(ENDED, start)[..] {
            [Effect::Conclude(conclusion), Effect::Finish(_)] => (effects, conclusion.clone()),
            other => panic!("{other:?}"),
        }
    }

    fn exit(code: i32) -> Event {
        Event::Exited(Role::Target, Exit::Code(code))
    }

    #[test]
    fn the_first_fault_decides() {
        let abort = Event::ToolLine("error code 38: Request exceeds the capabilities of the hardware".into());
        for (events, effects, cause) in [
            (vec![(1, exit(3))], vec![], Cause::TargetCrashed),
            (vec![(1, abort.clone()), (2, exit(134))], vec![INTERRUPT], Cause::DataMissing),
            (vec![(1, exit(134)), (1, abort)], vec![INTERRUPT], Cause::DataMissing),
            (
                vec![(1, Event::Cancel), (2, Event::Cancel), (3, exit(130))],
                vec![INTERRUPT, Effect::Kill(Role::Target)],
                Cause::Interrupted,
            ),
        ] {
            let (seen, conclusion) = run(events);
            assert_eq!(seen, effects);
            assert!(matches!(&conclusion, Conclusion::Failed(failure) if failure.cause == cause), "{conclusion:?}");
        }
    }

    #[test]
    fn a_silent_target_is_interrupted_and_its_files_may_still_count() {
        let patient = run(vec![(500, Event::TargetPrinted), (1099, Event::Tick), (1100, exit(0))]);
        assert_eq!(patient, (vec![], Conclusion::Saved { size: None, confirmed: false }));
        let (effects, conclusion) = run(vec![(600, Event::Tick), (601, exit(130))]);
        assert_eq!(effects, [INTERRUPT]);
        assert!(matches!(conclusion, Conclusion::Unconfirmed(failure) if failure.cause == Cause::Stalled));
    }

    #[test]
    fn a_target_that_may_never_end_is_interrupted_after_a_countdown_unless_the_user_waits() {
        let endless = Lifetime::Endless { window_passed: Duration::from_secs(10) };
        for (lifetime, enough) in [(endless, 30), (Lifetime::Unknown, 300)] {
            let ticks =
                |last: u64| vec![(enough - 1, Event::Tick), (enough, Event::Tick), (enough + last, Event::Tick)];
            assert_eq!(run_of(lifetime, ticks(29)).0, []);
            assert_eq!(run_of(lifetime, vec![(enough, Event::Tick), (enough, Event::StopWaiting)]).0, [INTERRUPT]);
            let (effects, conclusion) = run_of(lifetime, ticks(30));
            assert!(effects == [INTERRUPT] && matches!(conclusion, Conclusion::Unconfirmed(_)), "{conclusion:?}");
            assert_eq!(
                run_of(lifetime, vec![(enough, Event::Tick), (enough, Event::KeepWaiting), (999, Event::Tick)]).0,
                []
            );
        }
    }

    #[test]
    fn processes_left_behind_get_the_finish_time_unless_the_user_waits() {
        assert_eq!(run(vec![(1, exit(0)), (31, Event::Tick)]).0, [INTERRUPT]);
        assert_eq!(run(vec![(1, exit(0)), (2, Event::KeepWaiting), (999, Event::Tick)]).0, []);
    }
}
