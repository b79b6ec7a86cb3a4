//! Tells a tuner's trials, and a benchmark's estimate and warm-up, from the loops that a program is about.
//!
//! Triton's `do_bench` runs five steps behind a cache flush, warms up without one, and then runs the flushed steps
//! that it times. A tuner does that for each configuration, and then calls the winner.

use std::collections::BTreeSet;
use std::ops::Range;

use super::job::FEWEST_SURE_STEPS;
use super::loops::Steps;
use super::timeline::Timeline;
use crate::analysis::statistics::median;

const MOST_STEPS_OF_AN_ESTIMATE: usize = 6;

/// What one step of a loop launches, the flush aside.
struct Content {
    names: BTreeSet<u32>,
    kinds: BTreeSet<u32>,
    step_ns: Option<f64>,
}

impl Content {
    fn of(timeline: &Timeline, steps: &Steps) -> Self {
        let is_work = |event: &&u32| timeline.is_the_programs(**event) && !timeline.is_like_a_flush(**event);
        let facts = steps.typical().iter().filter(is_work).map(|event| timeline.facts(*event));
        let (names, kinds) = facts.map(|facts| (facts.name, facts.kind)).unzip();
        let step_ns =
            |step: &[u32]| step.iter().filter(is_work).map(|number| Some(timeline.duration_ns(*number)? as f64)).sum();
        let some_steps = steps.iter().filter(|_| steps.has_flush).step_by(steps.len() / 15 + 1);
        Self { names, kinds, step_ns: median(&mut Vec::from_iter(some_steps.filter_map(step_ns))) }
    }
}

/// Removes the loops that are tuning, and gives the stretches of events that they and their lone calls cover.
pub(super) fn take_out(timeline: &Timeline, loops: &mut Vec<Steps>) -> Vec<Range<u32>> {
    if !loops.iter().any(|steps| steps.has_flush) {
        return Vec::new();
    }
    // Like launches inside one call of a benchmarked function are no loop, and must not end its series.
    let launched = |steps: &Steps| Content::of(timeline, steps).names;
    let benchmarked: BTreeSet<u32> = loops.iter().filter(|steps| steps.has_flush).flat_map(launched).collect();
    loops.retain(|steps| {
        steps.has_flush || steps.len() >= FEWEST_SURE_STEPS as usize || !launched(steps).is_subset(&benchmarked)
    });
    // Nor are flushes in a row.
    loops.retain(|steps| !launched(steps).is_empty());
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
    let mut may_be_trials = Vec::new();
    let mut covered = Vec::new();
    // The loops after the series in hand that are no tuning. Of many, the nearest will do.
    const MOST_LATER_LOOPS: usize = 1000;
    for series in all_series.into_iter().rev() {
        let last = series.end - 1;
        let flushed: Vec<usize> = series.clone().filter(|at| loops[*at].has_flush).collect();
        let is_an_estimate = |at: usize| loops[flushed[at]].len() <= MOST_STEPS_OF_AN_ESTIMATE;
        let are_in_pairs = flushed.len().is_multiple_of(2) && (0..flushed.len()).step_by(2).all(is_an_estimate);
        let is_timed =
            |at: &usize| if are_in_pairs { at % 2 == 1 } else { !is_an_estimate(*at) || at + 1 == flushed.len() };
        let benchmarks: Vec<usize> = (0..flushed.len()).filter(is_timed).map(|at| flushed[at]).collect();

        let comes_again = |later: usize| {
            // Under a flush again, the same kernels alone are the next benchmark of a list.
            let has_same_size = || flushed.iter().any(|at| contents[*at].kinds.is_subset(&contents[later].kinds));
            let is_next_of_a_list = || benchmarks.len() == 1 && contents[last].names == contents[later].names;
            contents[last].names.is_subset(&contents[later].names)
                && (!loops[later].has_flush || (has_same_size() && !is_next_of_a_list()))
        };
        let comes_again =
            (series.end..loops.len()).take(MOST_LATER_LOOPS).filter(|at| !is_tuning[*at]).any(comes_again);
        let next_launch = (end(last)..timeline.len() as u32).find(|event| timeline.is_the_programs(*event));
        let calls_a_winner = next_launch.is_some_and(|event| belongs(event, last));
        let times_the_winner = || {
            let trials = &benchmarks[..benchmarks.len() - 1];
            let best_ns = trials.iter().filter_map(|at| contents[*at].step_ns).reduce(f64::min);
            let is_as_fast =
                best_ns.zip(contents[last].step_ns).is_none_or(|(best, own)| (own / best).ln().abs() < 0.15);
            trials.len() > 1 && is_as_fast && trials.iter().any(|at| contents[*at].kinds == contents[last].kinds)
        };
        let kept: Vec<usize> = match benchmarks.len() {
            // A tuner of one configuration times nothing, but one may try each kernel under a name of its own.
            1 => {
                may_be_trials.extend(comes_again.then_some(last));
                benchmarks
            }
            _ if calls_a_winner || comes_again => Vec::new(),
            _ if times_the_winner() => vec![last],
            _ => benchmarks,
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
    for at in may_be_trials {
        loops[at].may_be_a_trial = true;
    }
    let mut is_tuning = is_tuning.into_iter();
    loops.retain(|_| is_tuning.next() == Some(false));
    covered
}
