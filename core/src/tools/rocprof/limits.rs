//! When a target under rocprofv3 is interrupted. A limit that the plan sets holds as it stands; a default one waits
//! for as long as the target works.

use std::time::Duration;

use crate::tools::Lifetime;
use rgp_capture_model::{MAX_SECONDS, Timeouts, seconds};

/// How many times slower than its probe a counted or traced run may be, up to the window.
const SLOWDOWN: u32 = 3;
/// Work is reported once a second, so a shorter pause proves nothing.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub timeouts: Timeouts,
    /// How long the target may run before its countdown, whatever it does.
    pub enough: Option<Duration>,
    pub countdown: Duration,
    /// After a pause this long, a target that has used the GPU is taken for a waiting server.
    pub pause: Option<Duration>,
    /// When to tell the user that a target which may never end is being waited for.
    pub remark_after: Option<Duration>,
    /// Stop is how the user ends the run, so what it then saves is kept.
    pub is_save_wanted_after_stop: bool,
}

impl Limits {
    fn new(timeouts: Timeouts) -> Self {
        Self {
            timeouts,
            enough: None,
            countdown: seconds(timeouts.finish),
            pause: None,
            remark_after: None,
            is_save_wanted_after_stop: false,
        }
    }

    /// Without `timeouts` the user ends the run, however long it waits.
    pub(crate) fn of_probe(timeouts: Option<Timeouts>) -> Self {
        let patient = Timeouts { idle: MAX_SECONDS, ..Timeouts::default() };
        let limits = Self {
            remark_after: Some(Duration::from_secs(10)),
            is_save_wanted_after_stop: timeouts.is_none(),
            ..Self::new(timeouts.unwrap_or(patient))
        };
        match limits.own_connect() {
            Some(connect) => Self { enough: Some(connect), countdown: Duration::ZERO, ..limits },
            None => Self { pause: timeouts.map(|_| limits.finish_pause()), ..limits },
        }
    }

    pub(crate) fn of_capture(timeouts: Timeouts, lifetime: Lifetime) -> Self {
        let limits = Self::new(timeouts);
        match (lifetime, limits.own_connect()) {
            (Lifetime::Ends, _) => limits,
            (Lifetime::Unknown, Some(connect)) => Self { enough: Some(connect), ..limits },
            (Lifetime::Unknown, None) => {
                Self { pause: Some(seconds(timeouts.connect)), remark_after: Some(Duration::from_secs(30)), ..limits }
            }
            (Lifetime::Stopped { after }, _) => Self {
                enough: Some(after),
                countdown: Duration::ZERO,
                remark_after: None,
                ..Self::of_probe(Some(timeouts))
            },
            (Lifetime::Endless { window_passed }, connect) => Self {
                enough: Some(window_passed * SLOWDOWN),
                pause: connect.is_none().then(|| limits.finish_pause()),
                ..limits
            },
        }
    }

    /// `timeouts.connect`, if the plan sets it.
    fn own_connect(&self) -> Option<Duration> {
        (self.timeouts.connect != Timeouts::default().connect).then(|| seconds(self.timeouts.connect))
    }

    pub(crate) fn finish_pause(&self) -> Duration {
        seconds(self.timeouts.finish).max(SHORTEST_PAUSE)
    }

    pub(crate) fn is_idle_default(&self) -> bool {
        self.timeouts.idle == Timeouts::default().idle
    }

    pub(crate) fn is_finish_default(&self) -> bool {
        self.timeouts.finish == Timeouts::default().finish
    }
}
