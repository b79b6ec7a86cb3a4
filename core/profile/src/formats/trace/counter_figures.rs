//! Figures from the sampled counters, each summed over the samples that cover a dispatch.

use std::ops::Range;

use super::id;
use super::samples::{Samples, Series};
use super::source::Source;
use super::timeline::{Timeline, Work};
use rgp_capture_model::{Figures, Source as FigureSource};

/// A dispatch's times are this uncertain, so its window is wider by as much on each side.
const MARGIN_TICKS: f64 = 10.0;

/// The first and the last sample take in idle time, which matters in a window shorter than this.
const ROUGH_SAMPLES: usize = 20;

/// The counters that are the share of their second component in their first. Mesa misspells one.
const PERCENTAGES: [(&str, &[&str]); 9] = [
    (id::INSTRUCTION_CACHE_HIT_PERCENT, &["Instruction cache hit"]),
    (id::SCALAR_CACHE_HIT_PERCENT, &["Scalar cache hit"]),
    (id::L0_HIT_PERCENT, &["L0 cache hit"]),
    (id::L1_HIT_PERCENT, &["L1 cache hit"]),
    (id::L2_HIT_PERCENT, &["L2 cache hit"]),
    (id::LDS_CONFLICT_PERCENT, &["LDS Bank Conflict"]),
    (id::MEMORY_UNIT_BUSY_PERCENT, &["Memory unit busy", "Memory unity busy"]),
    (id::MEMORY_UNIT_STALLED_PERCENT, &["Memory unit stalled"]),
    (id::WRITE_UNIT_STALLED_PERCENT, &["Write unit stalled"]),
];

/// The counters of bytes: the id of the sum, the id of its rate, and the name.
const TRAFFIC: [(&str, &str, &str); 2] = [
    (id::MEMORY_READ_BYTES, id::MEMORY_READ_GBPS, "Fetch size"),
    (id::MEMORY_WRITE_BYTES, id::MEMORY_WRITE_GBPS, "Write size"),
];

pub(super) const UNREADABLE: &str = "the trace's counter samples cannot be read";

/// The samples of one dispatch, or why it has none of its own.
type Window = Result<Range<usize>, String>;

/// Marks the figures unknown, for a trace whose counters were asked for and cannot be had.
pub(super) fn set_unknown(figures: &mut Figures, reason: &str) {
    for id in [id::L2_HIT_PERCENT, id::MEMORY_READ_GBPS, id::MEMORY_WRITE_GBPS] {
        figures.set_unknown(id, reason);
    }
}

/// Adds to each dispatch's figures, which hold its time already. Gives the positions of those with rough figures.
pub(super) fn add(source: &mut Source, samples: &Samples, timeline: &Timeline, all: &mut [Figures]) -> Vec<usize> {
    let windows = windows(samples, timeline);
    let mut sums = |series: Option<&Series>| -> Vec<Result<f64, &str>> {
        let values = series.and_then(|series| samples.values(source, series));
        let sum = |window: &Range<usize>| Some(values.as_ref()?[window.clone()].iter().sum::<f64>());
        let is_count = |sum: &f64| sum.is_finite() && *sum >= 0.0;
        let windows = windows.iter().map(|window| window.as_ref().map_err(String::as_str));
        windows.map(|window| sum(window?).filter(is_count).ok_or(UNREADABLE)).collect()
    };
    for (id, names) in PERCENTAGES {
        let Some(counter) = samples.named(names) else {
            continue;
        };
        let wholes = sums(samples.component(counter, 0));
        let parts = sums(samples.component(counter, 1));
        for ((figures, whole), part) in all.iter_mut().zip(wholes).zip(parts) {
            match (whole, part) {
                (Err(reason), _) | (_, Err(reason)) => figures.set_unknown(id, reason),
                (Ok(0.0), _) => figures.set_unknown(id, "that unit counted nothing during the dispatch"),
                (Ok(whole), Ok(part)) => figures.set(id, (100.0 * part / whole).min(100.0), FigureSource::Traced),
            }
        }
    }
    for (bytes_id, rate_id, name) in TRAFFIC {
        let Some(counter) = samples.named(&[name]) else {
            continue;
        };
        for (figures, bytes) in all.iter_mut().zip(sums(Some(counter))) {
            match bytes.and_then(|bytes| Ok((bytes, figures.value(id::TIME_NS).ok_or("the dispatch has no time")?))) {
                Ok((bytes, ns)) => {
                    figures.set(bytes_id, bytes, FigureSource::Traced);
                    figures.set(rate_id, bytes / ns, FigureSource::Traced);
                }
                Err(reason) => {
                    figures.set_unknown(bytes_id, reason);
                    figures.set_unknown(rate_id, reason);
                }
            }
        }
    }
    let is_rough = |window: &Window| window.as_ref().is_ok_and(|window| window.len() < ROUGH_SAMPLES);
    (0..windows.len()).filter(|&position| is_rough(&windows[position])).collect()
}

fn windows(samples: &Samples, timeline: &Timeline) -> Vec<Window> {
    let times: Vec<f64> = samples.times.iter().filter_map(|&time| timeline.ticks_to(time)).collect();
    // A sample covers the time since the one before, so the first covers none.
    let overlapping = |work: &Work| {
        let first = times.partition_point(|&time| Some(time) <= work.start.map(|start| start - MARGIN_TICKS));
        let last = times.partition_point(|&time| Some(time) < work.end.map(|end| end + MARGIN_TICKS));
        Some(first.max(1)..times.len().min(last + 1)).filter(|window| !window.is_empty())
    };
    let ranges: Vec<_> = timeline.work.iter().map(overlapping).collect();
    let shared_before = shared_before(ranges.iter().flatten(), times.len());
    let is_in_order = times.is_sorted();

    let window = |(work, range): (&Work, Option<Range<usize>>)| -> Window {
        if let Some(fault) = &work.fault {
            return Err(fault.clone());
        }
        let (start, end) = work.start.zip(work.end).ok_or("the dispatch has no time")?;
        if !is_in_order {
            return Err(UNREADABLE.to_owned());
        }
        let is_covered = times.first().is_some_and(|&first| first <= start) && times.last() >= Some(&end);
        let range = range.filter(|_| is_covered).ok_or("the counter samples do not cover the dispatch")?;
        if 10 * (shared_before[range.end] - shared_before[range.start]) as usize > range.len() {
            return Err("another dispatch ran during its counter samples".to_owned());
        }
        Ok(range)
    };
    timeline.work.iter().zip(ranges).map(window).collect()
}

/// For each position up to `samples`, how many samples before it lie in more than one window.
fn shared_before<'a>(windows: impl Iterator<Item = &'a Range<usize>>, samples: usize) -> Vec<u32> {
    let mut changes = vec![0_i32; samples + 1];
    for window in windows {
        changes[window.start] += 1;
        changes[window.end] -= 1;
    }
    let mut depth = 0;
    let mut shared = 0;
    let count = |change: i32| {
        let before = shared;
        depth += change;
        shared += u32::from(depth > 1);
        before
    };
    changes.into_iter().map(count).collect()
}
