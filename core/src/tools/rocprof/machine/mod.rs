//! One run under rocprofv3. It writes its files as the target ends, so the verdict waits for that.
//!
//! It also saves when interrupted, inside its signal handler, where a second signal deadlocks it. So while a save
//! makes progress, no signal is sent.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use super::evidence::Evidence;
use super::limits::Limits;
use super::lines::{self, Sign};
use crate::model::attempt::Clocks;
use crate::model::cause::{Cause, Failure, Stage};
use crate::model::plan::{Mode, seconds};
use crate::tools::machine::{Awaiting, Effect, Event, Machine, Progress, Role};

const MEASURE_EVERY: Duration = Duration::from_millis(250);
/// For a process to end once it has saved or aborted, and for lines that are on their way.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// For the tree to end with the target, before what is left counts as left behind.
const AFTER_EXIT: Duration = Duration::from_millis(200);
/// For a daemon to heed its interrupt.
const DAEMON_GRACE: Duration = Duration::from_secs(1);
/// A pause becomes a countdown on screen after this long.
const PAUSE_SHOWN_AFTER: Duration = Duration::from_secs(10);
const WAITING: &str = "rocprofv3 saves only when the target ends, and the target is still running. If it is a server, \
                       end the wait once it has done the work, or set timeouts.connect to the seconds that it needs.";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    New,
    Running,
    /// The keeper kills the tree after its grace, unless a save begins.
    Interrupted(Instant),
    /// A save began after the interrupt, so only we will kill.
    Spared,
    Killed,
    Done,
}

/// What to do when a deadline passes.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Limit {
    Idle,
    Enough,
    Paused,
    LeftBehind,
    /// The user has asked for the end.
    Asked,
    Hung,
    /// A save whose end is not announced has stopped growing.
    SaveOver,
    Lingered,
}

pub(crate) struct RocprofMachine {
    limits: Limits,
    mode: Mode,
    /// The plan says that a child of the target does the GPU work.
    launcher: bool,
    phase: Phase,
    evidence: Evidence,
    has_started: bool,
    /// The time of the latest event.
    now: Instant,
    started_at: Instant,
    printed_at: Instant,
    active_at: Instant,
    exited_at: Option<Instant>,
    /// When a save or an abort last moved on.
    moved_at: Option<Instant>,
    measured_at: Instant,
    output_size: u64,
    is_waiting_on: bool,
    is_end_asked: bool,
    has_remarked: bool,
    cancelled: bool,
}

impl RocprofMachine {
    pub(crate) fn new(limits: Limits, mode: Mode, launcher: bool) -> Self {
        // Every time is set again by the first event.
        let now = Instant::now();
        Self {
            limits,
            mode,
            launcher,
            phase: Phase::New,
            evidence: Evidence::default(),
            has_started: false,
            now,
            started_at: now,
            printed_at: now,
            active_at: now,
            exited_at: None,
            moved_at: None,
            measured_at: now,
            output_size: 0,
            is_waiting_on: false,
            is_end_asked: false,
            has_remarked: false,
            cancelled: false,
        }
    }

    /// With a failure, the run ends in it before anything starts.
    pub(crate) fn refusing(mut self, failure: Option<Failure>) -> Self {
        self.evidence.fatal = failure;
        self
    }

    fn observe(&mut self, event: Event, now: Instant) {
        match event {
            Event::ToolLine(line) => {
                let Some(sign) = lines::sign(&line) else { return };
                // What the target left behind was doing GPU work after all.
                if matches!(sign, Sign::Writing { .. }) && self.phase != Phase::Running && self.exited_at.is_some() {
                    self.cut_short("A process that the target left running did not end by itself", "finish");
                }
                if self.evidence.note(sign) {
                    self.moved_at = Some(now);
                    self.measured_at = now;
                }
            }
            Event::TargetPrinted => {
                self.printed_at = now;
                self.active_at = now;
            }
            Event::TargetWorked => self.active_at = now,
            Event::OutputSize(size) => {
                if std::mem::replace(&mut self.output_size, size) != size {
                    self.moved_at = Some(now);
                }
            }
            Event::NotStarted(_, reason) => {
                self.has_started = false;
                self.evidence.fail(Failure::new(
                    Cause::PanelDidNotStart,
                    format!("rocprofv3 did not start: {reason}"),
                    "It is a Python script: check that python3 is installed, and run `rocprofv3 --help`.",
                ));
            }
            Event::Exited(_, exit) => {
                self.evidence.exit = Some(exit);
                if self.phase == Phase::Running {
                    self.evidence.own_exit = Some(exit);
                    self.exited_at = Some(now);
                }
            }
            Event::KeepWaiting => self.is_waiting_on = true,
            Event::StopWaiting => self.is_end_asked = true,
            Event::Cancel => {
                self.cancelled = true;
                self.evidence.fail(Failure::interrupted());
            }
            Event::Tick
            | Event::Ended { .. }
            | Event::ToolDrew(_)
            | Event::TriggerLine
            | Event::Stranger(_)
            | Event::WatchedGone
            | Event::CaptureNow => {}
        }
    }

    fn cut_short(&mut self, detail: &str, limit: &str) {
        let advice =
            format!("rocprofv3 saves only when the target ends. Give the target less work, or raise timeouts.{limit}.");
        self.evidence.cut_short.get_or_insert_with(|| Failure::new(Cause::Stalled, detail, advice));
    }

    /// The first limit that will be passed if nothing more happens.
    fn next_limit(&self) -> Option<(Instant, Limit)> {
        let moved_at = self.moved_at.unwrap_or(self.started_at);
        match self.phase {
            Phase::New | Phase::Killed | Phase::Done => None,
            _ if self.evidence.abort.is_some() && self.evidence.exit.is_none() => {
                Some((moved_at + LAST_WORDS, Limit::Hung))
            }
            _ if self.evidence.is_saving() => Some(self.save_limit(moved_at)),
            Phase::Running => self.run_limit(),
            Phase::Interrupted(at) => self.exited_at.map(|_| (at + DAEMON_GRACE, Limit::Lingered)),
            Phase::Spared => Some((moved_at + LAST_WORDS, Limit::Lingered)),
        }
    }

    fn save_limit(&self, moved_at: Instant) -> (Instant, Limit) {
        let timeouts = self.limits.timeouts;
        if !self.evidence.announces_end && self.phase == Phase::Running {
            let is_wanted_over = self.exited_at.is_some() || self.cancelled || self.is_end_asked;
            return (moved_at + if is_wanted_over { LAST_WORDS } else { seconds(timeouts.stall) }, Limit::SaveOver);
        }
        // Sorting and decoding write nothing for a while, but a deadlock can spin too, so work counts only so long.
        let worked_at = self.active_at.clamp(moved_at, moved_at + seconds(timeouts.idle));
        (worked_at + seconds(timeouts.stall), Limit::Hung)
    }

    fn run_limit(&self) -> Option<(Instant, Limit)> {
        let (limits, evidence) = (&self.limits, &self.evidence);
        if self.cancelled || self.is_end_asked {
            return Some((self.started_at, Limit::Asked));
        }
        if let Some(exited_at) = self.exited_at {
            let uses_gpu = self.launcher || evidence.gpu_processes > evidence.saved_processes;
            let has_failed = evidence.own_exit.is_some_and(|exit| !exit.is_success());
            if has_failed || (evidence.has_files && !uses_gpu) {
                return Some((exited_at.max(self.moved_at.unwrap_or(exited_at)) + AFTER_EXIT, Limit::LeftBehind));
            }
            let may_work = limits.is_finish_default() && (uses_gpu || !evidence.announces_end);
            let since = if may_work { self.active_at.max(exited_at) } else { exited_at };
            return (!self.is_waiting_on).then(|| (since + seconds(limits.timeouts.finish), Limit::LeftBehind));
        }
        if self.is_waiting_on {
            return None;
        }
        let idle_since = if limits.is_idle_default() { self.active_at } else { self.printed_at };
        let has_used_gpu = evidence.gpu_processes > 0 || !evidence.announces_end;
        let found = [
            Some((idle_since + seconds(limits.timeouts.idle), Limit::Idle)),
            limits.enough.map(|enough| (self.started_at + enough + limits.countdown, Limit::Enough)),
            limits.pause.filter(|_| has_used_gpu).map(|pause| (self.active_at + pause, Limit::Paused)),
        ];
        found.into_iter().flatten().min_by_key(|(at, _)| *at)
    }

    /// When the user should first see the countdown to this limit, if ever.
    fn countdown_from(&self, limit: Limit) -> Option<Instant> {
        match limit {
            Limit::Enough => self.limits.enough.map(|enough| self.started_at + enough),
            Limit::Paused => Some(self.active_at + PAUSE_SHOWN_AFTER),
            Limit::LeftBehind => self.exited_at.map(|at| at.max(self.active_at) + LAST_WORDS),
            Limit::Idle | Limit::Asked | Limit::Hung | Limit::SaveOver | Limit::Lingered => None,
        }
    }

    fn remark_at(&self) -> Option<Instant> {
        let is_due = !self.has_remarked && self.phase == Phase::Running && !self.evidence.is_saving();
        self.limits.remark_after.filter(|_| is_due).map(|after| self.started_at + after)
    }

    fn measure_at(&self) -> Option<Instant> {
        let is_watched = self.evidence.is_saving() || self.evidence.abort.is_some() || self.phase == Phase::Spared;
        (is_watched && !matches!(self.phase, Phase::Killed | Phase::Done)).then(|| self.measured_at + MEASURE_EVERY)
    }

    fn pass(&mut self, limit: Limit, now: Instant) -> Option<Effect> {
        match limit {
            Limit::SaveOver => {
                self.evidence.assume_saved();
                return None;
            }
            Limit::Hung | Limit::Lingered => {
                self.evidence.has_hung = limit == Limit::Hung;
                self.phase = Phase::Killed;
                return Some(Effect::Kill(Role::Target));
            }
            Limit::Idle => {
                let idle = self.limits.timeouts.idle;
                self.cut_short(&format!("The target neither printed nor ended for {idle} s"), "idle");
            }
            Limit::Paused => self.cut_short("The target stopped working but did not end by itself", "connect"),
            Limit::Enough => self.cut_short("The target did not end by itself", "finish"),
            Limit::Asked if self.exited_at.is_none() => self.cut_short("The target did not end by itself", "finish"),
            Limit::Asked | Limit::LeftBehind => {}
        }
        self.phase = Phase::Interrupted(now);
        Some(Effect::Interrupt(Role::Target))
    }

    fn finish(&mut self, killed: bool) -> Vec<Effect> {
        self.phase = Phase::Done;
        vec![Effect::Conclude(self.evidence.conclusion(self.mode, killed)), Effect::Finish(Clocks::Unknown)]
    }
}

impl Machine for RocprofMachine {
    fn step(&mut self, event: Event, now: Instant) -> Vec<Effect> {
        self.now = now;
        match (self.phase, event) {
            (Phase::Done, _) => return Vec::new(),
            (Phase::New, event) => {
                self.observe(event, now);
                if self.evidence.fatal.is_some() {
                    return self.finish(false);
                }
                self.phase = Phase::Running;
                self.has_started = true;
                [self.started_at, self.printed_at, self.active_at, self.measured_at] = [now; 4];
                return vec![Effect::Start(Role::Target)];
            }
            (_, Event::Ended { killed, .. }) => return self.finish(killed),
            (_, Event::Cancel) if self.cancelled => {
                self.phase = Phase::Killed;
                return vec![Effect::Kill(Role::Target)];
            }
            (_, event) => self.observe(event, now),
        }

        let mut effects = Vec::new();
        if matches!(self.phase, Phase::Interrupted(_)) && self.evidence.is_saving() {
            self.phase = Phase::Spared;
            effects.push(Effect::Spare(Role::Target));
        }
        // The files are looked at before a save is called hung.
        if self.measure_at().is_some_and(|at| now >= at) {
            self.measured_at = now;
            effects.push(Effect::MeasureOutput);
            return effects;
        }
        while let Some((_, limit)) = self.next_limit().filter(|(at, _)| now >= *at) {
            effects.extend(self.pass(limit, now));
        }
        if self.remark_at().is_some_and(|at| now >= at) {
            self.has_remarked = true;
            effects.push(Effect::Remark(WAITING));
        }
        effects
    }

    fn deadline(&self) -> Option<Instant> {
        let limit = self.next_limit();
        let countdown = limit.and_then(|(_, limit)| self.countdown_from(limit)).filter(|from| *from > self.now);
        [limit.map(|(at, _)| at), countdown, self.remark_at(), self.measure_at()].into_iter().flatten().min()
    }

    fn progress(&self) -> Progress {
        let stage = match self.evidence.has_files {
            _ if !self.has_started => Stage::Starting,
            _ if self.evidence.is_saving() && self.evidence.announces_end && self.phase == Phase::Done => {
                Stage::Dumping
            }
            true if self.phase == Phase::Done => Stage::Saved,
            true => Stage::Dumping,
            false => Stage::Capturing,
        };
        let is_shown = |limit| self.countdown_from(limit).is_some_and(|from| self.now >= from);
        let awaiting = match self.next_limit() {
            _ if self.phase != Phase::Running || self.evidence.is_saving() => None,
            Some((at, limit)) if is_shown(limit) => Some(Awaiting::TargetEnd(Some(at))),
            _ => (self.has_remarked || self.is_waiting_on).then_some(Awaiting::TargetEnd(None)),
        };
        Progress { stage, dump: None, awaiting }
    }
}
