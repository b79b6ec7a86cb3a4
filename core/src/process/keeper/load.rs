//! Tells a process tree that works from one that waits.

use std::time::Duration;

pub(crate) const PERIOD: Duration = Duration::from_secs(1);
/// A waiting server that polls stays below this in one period.
const BUSY_FROM: Duration = Duration::from_millis(30);

#[derive(Default)]
pub(crate) struct LoadMeter {
    used: Duration,
}

impl LoadMeter {
    /// `used` is the tree's processor time so far. It falls when a process ends unwaited, which is activity too.
    pub(crate) fn is_busy(&mut self, used: Duration) -> bool {
        std::mem::replace(&mut self.used, used).abs_diff(used) >= BUSY_FROM
    }
}
