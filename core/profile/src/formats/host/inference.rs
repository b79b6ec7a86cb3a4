//! Tells when a launch was made that leads to no call and no range. Autograd launches its backward pass from a thread
//! of its own, which has no range open, while the user's range waits for it.
//!
//! The launches are taken in dispatch order, keeping the latest host time that is known to have passed.

use super::nesting::Nest;
use super::tying::Places;
use super::{Link, Span};
use rgp_capture_model::LaunchOrigin;

pub(super) struct Launch {
    pub link: Link,
    /// The kernel's own, which is after it was issued.
    pub start_ns: Option<u64>,
    pub origin: LaunchOrigin,
}

/// Gives such launches a time inside the ranges that held them. `launches` are one process's, in dispatch order.
pub(super) fn place_untied(launches: &mut [Launch], places: &Places) {
    let nest = &places.nest;
    if nest.ranges.is_empty() || launches.iter().all(|launch| launch.origin.issued_ns.is_some()) {
        return;
    }
    let last_launches = last_launches(launches, nest);
    let mut clock = Clock { nest, opened_ns: 0, passed_ns: 0, opened: 0, longest: [None; 2] };
    let mut highest_id = 0;
    for (at, Launch { link, start_ns, origin }) in launches.iter_mut().enumerate() {
        let launches_again = |range: usize| Some(at) <= last_launches[range];
        if let Some(issued_ns) = origin.issued_ns {
            highest_id = highest_id.max(link.correlation.unwrap_or(0));
            clock.reach(issued_ns);
            if let Some(range) = origin.range {
                clock.close_ranges(nest.span(range as usize).thread, launches_again);
            }
            continue;
        }
        // rocprofv3 numbers ranges and launches in one series. Other writers may not, nor tell threads apart.
        let rising_id = link.correlation.filter(|id| *id > highest_id);
        let latest = rising_id.and_then(|id| places.latest_range(id)).map(|range| nest.span(range).start_ns);
        if let Some(opened_ns) = latest.filter(|ns| start_ns.is_none_or(|start| *ns <= start)) {
            clock.reach(opened_ns);
        }
        let outlasts_it = |range: usize| start_ns.is_some_and(|start| start < nest.span(range).end_ns);
        let is_proven = |range: usize| launches_again(range) || (rising_id.is_none() && outlasts_it(range));
        origin.issued_ns = link.thread.and_then(|thread| clock.close_ranges(thread, is_proven)).or_else(|| {
            let other = clock.open_elsewhere(link.thread)?;
            if rising_id.is_some() && link.thread.is_some() {
                return Some(clock.passed_ns);
            }
            // That its ranges are not proven open does not show that they have closed.
            clock.clone().close_ranges(other.thread, |range| launches_again(range) || outlasts_it(range))
        });
    }
}

/// The position of each range's last launch, with those of the ranges inside it.
fn last_launches(launches: &[Launch], nest: &Nest) -> Vec<Option<usize>> {
    let mut last = vec![None; nest.ranges.len()];
    for (at, launch) in launches.iter().enumerate() {
        if let Some(range) = launch.origin.range {
            last[range as usize] = Some(at);
        }
    }
    for (range, parent) in nest.parents.iter().enumerate().rev() {
        if let Some(parent) = *parent {
            last[parent] = last[parent].max(last[range]);
        }
    }
    last
}

#[derive(Clone)]
struct Clock<'a> {
    nest: &'a Nest,
    /// The ranges that start by this time are known to have opened.
    opened_ns: u64,
    /// At least `opened_ns`, and past the ends of the ranges that are known to have closed.
    passed_ns: u64,
    /// How many ranges have opened.
    opened: usize,
    /// Of those, the one that ends last, and the one of any other thread that does.
    longest: [Option<&'a Span>; 2],
}

impl<'a> Clock<'a> {
    fn reach(&mut self, ns: u64) {
        self.opened_ns = self.opened_ns.max(ns);
        self.passed_ns = self.passed_ns.max(ns);
        let end = |span: Option<&Span>| span.map(|span| span.end_ns);
        while let Some(range) = self.nest.ranges.get(self.opened).filter(|range| range.span.start_ns <= ns) {
            self.opened += 1;
            let new = Some(&range.span);
            let [first, second] = self.longest;
            let is_same_thread = first.is_some_and(|first| first.thread == range.span.thread);
            if end(new) > end(first) {
                self.longest = [new, if is_same_thread { second } else { first }];
            } else if !is_same_thread && end(new) > end(second) {
                self.longest[1] = new;
            }
        }
    }

    /// Passes the ends of the thread's ranges, from the innermost, until one is still open. Gives a time inside that.
    fn close_ranges(&mut self, thread: u64, is_open: impl Fn(usize) -> bool) -> Option<u64> {
        for range in self.nest.open_at(thread, self.opened_ns) {
            let end_ns = self.nest.span(range).end_ns;
            if is_open(range) {
                return Some(self.passed_ns.min(end_ns - 1));
            }
            self.passed_ns = self.passed_ns.max(end_ns.saturating_add(1));
        }
        None
    }

    /// A range of another thread that has opened, and is not known to have closed.
    fn open_elsewhere(&self, thread: Option<u64>) -> Option<&'a Span> {
        let other = self.longest.into_iter().flatten().find(|span| Some(span.thread) != thread);
        other.filter(|span| self.passed_ns < span.end_ns)
    }
}
