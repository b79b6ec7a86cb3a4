//! Orders one process's ranges, and finds which encloses which.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{RawRange, Span};
use crate::formats::builder::within;
use crate::formats::error::Fault;

/// Bounds every walk from a range to its parents.
const MAX_DEPTH: usize = 1000;

/// One process's ranges, by start, with parents before their children.
pub(super) struct Nest {
    pub ranges: Vec<RawRange>,
    pub parents: Vec<Option<usize>>,
    by_thread: HashMap<u64, Vec<usize>>,
}

pub(super) fn sort(ranges: &mut [RawRange]) {
    ranges.sort_by_key(|RawRange { span, .. }| (span.start_ns, Reverse(span.end_ns), span.correlation));
}

/// Takes out the sorted ranges of which each holds a part of another on its thread. One of the two was not pushed and
/// popped, and a CSV file does not tell which.
pub(super) fn take_crossing(ranges: &mut Vec<RawRange>) -> Vec<Span> {
    let mut crosses = vec![false; ranges.len()];
    let mut stacks = HashMap::<u64, Vec<usize>>::default();
    for (at, RawRange { span, .. }) in ranges.iter().enumerate() {
        let open = stacks.entry(span.thread).or_default();
        while let Some(ended) = open.pop_if(|outer| ranges[*outer].span.end_ns < span.end_ns) {
            if span.start_ns < ranges[ended].span.end_ns {
                crosses[ended] = true;
                crosses[at] = true;
            }
        }
        open.push(at);
    }
    let mut crosses = crosses.into_iter();
    ranges.extract_if(.., |_| crosses.next() == Some(true)).map(|range| range.span).collect()
}

impl Nest {
    /// `ranges` are sorted. Where two cross, as rounding or an annotation around `step()` makes PyTorch's do, the one
    /// that loses less is shortened.
    pub(super) fn of(mut ranges: Vec<RawRange>) -> Result<Self, Fault> {
        let mut parents = Vec::with_capacity(ranges.len());
        let mut by_thread = HashMap::<u64, Vec<usize>>::default();
        for at in 0..ranges.len() {
            let Span { thread, start_ns, end_ns, .. } = ranges[at].span;
            let own = by_thread.entry(thread).or_default();
            let mut parent = own.last().copied();
            while let Some(outer) = parent {
                let outer_end = ranges[outer].span.end_ns;
                if start_ns < outer_end && end_ns.saturating_sub(outer_end) <= outer_end - start_ns {
                    ranges[at].span.end_ns = end_ns.min(outer_end);
                    break;
                }
                ranges[outer].span.end_ns = outer_end.min(start_ns);
                parent = parents[outer];
            }
            own.push(at);
            parents.push(parent);
        }
        let mut depths = Vec::<usize>::with_capacity(parents.len());
        for parent in &parents {
            let depth = parent.map_or(1, |parent| depths[parent] + 1);
            within(depth, MAX_DEPTH, "ranges inside one another")?;
            depths.push(depth);
        }
        Ok(Self { ranges, parents, by_thread })
    }

    pub(super) fn span(&self, range: usize) -> &Span {
        &self.ranges[range].span
    }

    /// The range, and then those around it.
    pub(super) fn outwards(&self, range: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(range, |&range| self.parents[range])
    }

    /// The thread's ranges that are open at this time, from the innermost.
    pub(super) fn open_at(&self, thread: u64, ns: u64) -> impl Iterator<Item = usize> {
        let own = self.by_thread.get(&thread).map_or(&[][..], Vec::as_slice);
        let begun = &own[..own.partition_point(|&range| self.span(range).start_ns <= ns)];
        self.outwards(begun.last().copied()).skip_while(move |&range| self.span(range).end_ns <= ns)
    }
}
