//! When the capture command is typed, in a capture that a line or the user triggers.

use std::time::{Duration, Instant};

use super::clients::ClientState;
use super::{PanelCapture, Trigger};
use crate::tools::machine::Effect;
use crate::tools::panel::output::{NOT_READY, STAGE_DISCONNECTED, Signal};

const CAPTURE: &str = "c";
/// An empty command makes the panel prompt again, which flushes the lines that a pipe holds back.
const FLUSH: &str = "";
const RETRY: Duration = Duration::from_millis(250);
const MOST_REFUSALS: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Shot {
    Awaited,
    /// To be sent at this time, or when the panel can take it.
    Due(Instant),
    Sent,
    /// The panel refused it at this time, for want of a client.
    NoClient(Instant),
}

impl PanelCapture {
    pub(super) fn awaits_trigger(&self) -> bool {
        self.terms.trigger != Trigger::Auto && self.shot == Shot::Awaited
    }

    pub(super) fn pull_trigger(&mut self, trigger: Trigger, now: Instant) {
        if self.terms.trigger == trigger && self.shot == Shot::Awaited {
            self.shot = Shot::Due(now);
            self.evidence.triggered_at = Some(now);
        }
    }

    /// The next line to type, and when. The panel prompts before the device exists, and fails a capture until it does.
    pub(super) fn next_command(&self) -> Option<(Instant, &'static str)> {
        let (Shot::Due(due), true) = (self.shot, self.evidence.has_prompted) else {
            return None;
        };
        let is_on_pipes = self.terms.settle.is_some();
        Some(match self.evidence.clients.live() {
            Some(client) if is_on_pipes && client.state < ClientState::HasDevice && due < client.ready_at => {
                (due, FLUSH)
            }
            Some(client) => (due.max(client.ready_at), CAPTURE),
            None => (due, CAPTURE),
        })
    }

    pub(super) fn type_due_command(&mut self, now: Instant) {
        if let Some((_, command)) = self.next_command().filter(|(at, _)| now >= *at) {
            self.shot = if command == CAPTURE { Shot::Sent } else { Shot::Due(now + RETRY) };
            self.effects.push(Effect::Type(command));
        }
    }

    /// `stage` is the panel's own number for why it is not ready.
    pub(super) fn hear_refusal(&mut self, stage: Option<i32>, now: Instant) {
        if self.shot != Shot::Sent {
            return;
        }
        self.refusals += 1;
        let is_connecting = self.evidence.clients.live().is_some_and(|client| client.state < ClientState::HasDevice);
        if stage == Some(STAGE_DISCONNECTED) && !is_connecting {
            self.shot = Shot::NoClient(now);
            // The line of its loss may be late, or worded otherwise.
            self.hear(Signal::Disconnected, None, now);
        } else if self.refusals < MOST_REFUSALS {
            self.shot = Shot::Due(now + RETRY);
        } else {
            self.hear(Signal::ArmingFailed(NOT_READY), None, now);
        }
    }
}
