//! How long the capture waits for each thing before it gives up.

use std::time::{Duration, Instant};

use super::evidence::REPEATED_ERRORS;
use super::trigger::Shot;
use super::{PanelCapture, Trigger};
use rgp_capture_model::{Stage, seconds};

/// For lines that are already on their way.
const LAST_WORDS: Duration = Duration::from_millis(400);
/// Panel 3.5.1 gives another connection 5 s to succeed.
const SECOND_CHANCE: Duration = Duration::from_secs(6);
/// For the panel to notice that the target has left, or to dump what it already has.
const AFTER_TARGET: Duration = Duration::from_secs(3);
const DUMP_AFTER_TARGET: Duration = Duration::from_secs(10);
/// How long a process that the target left running has to connect, unless the plan says that it is a launcher.
const UNNAMED_CHILD: Duration = Duration::from_secs(3);

/// Why we gave up waiting.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Limit {
    Fatal,
    Arm,
    Connect,
    Launcher,
    Idle,
    Stall,
    Trouble,
    /// The client has gone, and no other can take its place.
    ClientLost,
    TargetLeft,
    /// The file has stopped growing, and the panel neither says so nor ends.
    FileWritten,
}

impl PanelCapture {
    /// The first limit that will be passed if nothing more happens.
    pub(super) fn next_limit(&self, since: Instant) -> Option<(Instant, Limit)> {
        let (evidence, timeouts) = (&self.evidence, &self.terms.timeouts);
        let (trouble, moved_at) = (&evidence.trouble, evidence.moved_at.unwrap_or(since));
        if evidence.fatal.is_some() {
            return Some((since, Limit::Fatal));
        }
        let Some(started_at) = evidence.target_started_at else {
            return self.terms.settle.is_none().then(|| (since + seconds(timeouts.arm), Limit::Arm));
        };

        let mut limits = Vec::new();
        if evidence.stage < Stage::Connected {
            limits.push((started_at + seconds(timeouts.connect), Limit::Connect));
            let unnamed_child = evidence.target_exit.filter(|_| !self.terms.launcher);
            limits.extend(unnamed_child.map(|(_, at)| (at + UNNAMED_CHILD, Limit::Launcher)));
        } else if evidence.stage >= Stage::Dumping {
            let moved_at = self.file.grew_at().map_or(moved_at, |at| at.max(moved_at));
            limits.push((moved_at + seconds(timeouts.stall), Limit::Stall));
            limits.extend(self.file.finished_at(evidence.size).map(|at| (at, Limit::FileWritten)));
        } else if !self.awaits_trigger() {
            let active_at =
                [evidence.target_printed_at, evidence.triggered_at].into_iter().flatten().fold(moved_at, Instant::max);
            limits.push((active_at + seconds(timeouts.idle), Limit::Idle));
        }

        if let Some(lost_at) = evidence.disconnected_at().filter(|_| !evidence.collected) {
            if evidence.slow_starter().is_some() {
                limits.push((lost_at, Limit::ClientLost));
            } else if !self.awaits_trigger() {
                // A client that was never armed leaves no failure, and the panel waits for the next for ever.
                limits.push((lost_at + seconds(timeouts.connect), Limit::Connect));
            }
        }
        if let Shot::NoClient(at) = self.shot {
            limits.push((at, Limit::ClientLost));
        }

        let chance = if self.terms.trigger == Trigger::Auto { SECOND_CHANCE } else { LAST_WORDS };
        // With counters, a legacy driver reports -1 on its way to success.
        let is_interim = trouble.result == Some(-1) && evidence.collected && self.terms.trigger == Trigger::Auto;
        limits.extend(trouble.failed_at.filter(|_| !is_interim).map(|at| (at + chance, Limit::Trouble)));
        let repeating = trouble.since.filter(|_| trouble.collect_errors >= REPEATED_ERRORS);
        limits.extend(repeating.map(|at| (at + SECOND_CHANCE, Limit::Trouble)));

        if let Some(left_at) = evidence.target_left_at.filter(|_| !evidence.collected) {
            let wait = match evidence.stage {
                _ if trouble.failed_at.is_some() => LAST_WORDS,
                Stage::Starting | Stage::Armed if self.terms.settle.is_none() => LAST_WORDS,
                Stage::Dumping => DUMP_AFTER_TARGET,
                _ => AFTER_TARGET,
            };
            // With the target gone, silence is no stall.
            limits.retain(|(_, limit)| matches!(limit, Limit::Trouble | Limit::ClientLost | Limit::FileWritten));
            limits.push((left_at.max(moved_at) + wait, Limit::TargetLeft));
        }
        limits.into_iter().min_by_key(|(at, _)| *at)
    }
}
