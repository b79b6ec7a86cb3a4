//! Tells a tuner's trials, and a benchmark's estimate and warm-up, from the loops that a program is about.
//!
//! Triton's `do_bench` runs five steps behind a cache flush, warms up without one, and then runs the flushed steps
//! that it times. A tuner does that for each configuration, and then calls the winner.

use std::collections::BTreeSet;
use std::ops::Range;

use super::loops::Steps;
use super::timeline::Timeline;

/// The flushed loops of one `do_bench`.
const LOOPS_OF_A_BENCHMARK: usize = 2;

/// What one step of a loop launches, the flush aside.
struct Content {
    names: BTreeSet<u32>,
    kinds: BTreeSet<u32>,
}

impl Content {
    fn of(timeline: &Timeline, steps: &Steps) -> Self {
        let is_work = |event: &&u32| timeline.is_the_programs(**event) && !timeline.is_like_a_flush(**event);
        let facts = steps.typical().iter().filter(is_work).map(|event| timeline.facts(*event));
        let (names, kinds) = facts.map(|facts| (facts.name, facts.kind)).unzip();
        Self { names, kinds }
    }
}

/// Removes the loops that are tuning, and gives the stretches of events that they and their lone calls cover.
pub(super) fn take_out(timeline: &Timeline, loops: &mut Vec<Steps>) -> Vec<Range<u32>> {
    if !loops.iter().any(|steps| steps.has_flush) {
        return Vec::new();
    }
    let contents: Vec<Content> = loops.iter().map(|steps| Content::of(timeline, steps)).collect();
    let start = |at: usize| loops[at].events[0];
    let end = |at: usize| loops[at].events[loops[at].events.len() - 1] + 1;
    let belongs = |event: u32, at: usize| {
        !timeline.is_the_programs(event)
            || timeline.is_like_a_flush(event)
            || contents[at].names.contains(&timeline.facts(event).name)
    };

    // A series is neighbouring loops of the same kernels, up to its last flushed one.
    let places = Vec::from_iter(0..loops.len());
    let are_joined = |a: &usize, b: &usize| {
        contents[*a].names == contents[*b].names && (end(*a)..start(*b)).all(|event| belongs(event, *a))
    };
    let up_to_last_flush = |chain: &'_ [usize]| Some(chain[0]..chain.iter().rfind(|at| loops[**at].has_flush)? + 1);
    let all_series: Vec<Range<usize>> = places.chunk_by(are_joined).filter_map(up_to_last_flush).collect();

    let mut is_tuning = vec![false; loops.len()];
    let mut covered = Vec::new();
    // The loops after the series in hand that are no tuning. Of many, the nearest will do.
    const MOST_LATER_LOOPS: usize = 1000;
    for series in all_series.into_iter().rev() {
        let last = series.end - 1;
        let flushed: Vec<usize> = series.clone().filter(|at| loops[*at].has_flush).collect();
        let comes_again = |later: usize| {
            // Under a flush again, the same kernel at another size is the next benchmark of a list.
            let has_same_size = || flushed.iter().any(|at| contents[*at].kinds.is_subset(&contents[later].kinds));
            contents[last].names.is_subset(&contents[later].names) && (!loops[later].has_flush || has_same_size())
        };
        let benchmarks: Vec<&[usize]> = flushed.chunk_by(|a, b| contents[*a].kinds == contents[*b].kinds).collect();
        let next_launch = (end(last)..timeline.len() as u32).find(|event| timeline.is_the_programs(*event));
        let calls_a_winner = (benchmarks.len() > 1 || flushed.len() > LOOPS_OF_A_BENCHMARK)
            && next_launch.is_some_and(|event| belongs(event, last));
        let mut later = (series.end..loops.len()).take(MOST_LATER_LOOPS).filter(|at| !is_tuning[*at]);
        let sizes: BTreeSet<_> = benchmarks.iter().map(|benchmark| &contents[benchmark[0]].kinds).collect();
        let is_a_list_of_sizes =
            sizes.len() == benchmarks.len() && benchmarks.iter().all(|it| it.len() == LOOPS_OF_A_BENCHMARK);
        let kept: Vec<usize> = if calls_a_winner || later.any(comes_again) {
            Vec::new()
        } else if is_a_list_of_sizes {
            benchmarks.iter().map(|benchmark| benchmark[1]).collect()
        } else {
            vec![last]
        };

        let earliest = series.start.checked_sub(1).map_or(0, end);
        let mut from = start(series.start);
        from -= (earliest..from)
            .rev()
            .take_while(|event| timeline.is_the_programs(*event) && belongs(*event, last))
            .count() as u32;
        is_tuning[series].fill(true);
        for at in kept {
            is_tuning[at] = false;
            covered.push(from..start(at));
            from = end(at);
        }
        covered.push(from..end(last));
    }
    let mut is_tuning = is_tuning.into_iter();
    loops.retain(|_| is_tuning.next() == Some(false));
    covered
}
