//! Notices a finished trace file when the panel's word of it does not come: on a pipe a panel that
//! lingers holds that line back, and a later panel may word it differently.

use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const UNCHANGED_FOR: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct FileWatch {
    next_look: Option<Instant>,
    /// The size, and when it was first and last seen.
    seen: Option<(u64, Instant, Instant)>,
}

impl FileWatch {
    /// Whether to look now. The first call only starts the watch.
    pub(crate) fn is_due(&mut self, now: Instant) -> bool {
        let due = self.next_look.is_some_and(|at| now >= at);
        if due || self.next_look.is_none() {
            self.next_look = Some(now + LOOK_EVERY);
        }
        due
    }

    pub(crate) fn next_look(&self) -> Option<Instant> {
        self.next_look
    }

    pub(crate) fn saw(&mut self, size: u64, now: Instant) {
        let since = self.seen.filter(|(earlier, ..)| *earlier == size).map_or(now, |(_, since, _)| since);
        self.seen = (size > 0).then_some((size, since, now));
    }

    pub(crate) fn grew_at(&self) -> Option<Instant> {
        self.seen.map(|(_, since, _)| since)
    }

    /// A file that is shorter than the panel `stated` is not finished, however long its writer pauses.
    pub(crate) fn finished_at(&self, stated: Option<u64>) -> Option<Instant> {
        let (size, since, last) = self.seen?;
        (last >= since + UNCHANGED_FOR && stated.is_none_or(|stated| size >= stated)).then_some(last)
    }
}
