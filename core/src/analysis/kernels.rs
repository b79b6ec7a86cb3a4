//! Every kernel of some profiles, with what it cost.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;

use super::statistics::median;
use crate::model::figures::Source;
use crate::model::kernel_name::is_runtime_kernel;
use crate::model::profile::Profile;
use crate::model::trace::Extent;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct KernelTotal {
    pub name: String,
    pub launches: u64,
    /// Counter passes give no times.
    pub total_ns: Option<u64>,
    pub median_ns: Option<f64>,
    /// Of the time of all kernels.
    pub share_percent: Option<f64>,
    /// In workgroups; that of its longest launch.
    pub grid: Option<Extent>,
    pub has_other_grids: bool,
}

#[derive(Default)]
struct Tally {
    launches: u64,
    durations: Vec<f64>,
    /// Fenced durations count here, since they still tell which kernel matters.
    cost: u64,
    longest: Option<(u64, Option<Extent>)>,
    has_other_grids: bool,
}

/// The costliest first, and the runtime's own last.
pub fn kernel_totals<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Vec<KernelTotal> {
    let mut tallies: IndexMap<&str, Tally> = IndexMap::new();
    for profile in profiles {
        let place = |name: &'a String| {
            let entry = tallies.entry(name);
            let place = entry.index();
            entry.or_default();
            place
        };
        let places: Vec<usize> = profile.kernels.iter().map(|kernel| &kernel.name).map(place).collect();
        for dispatch in profile.dispatches.iter() {
            let tally = &mut tallies[places[dispatch.shape.kernel as usize]];
            let ns = dispatch.duration_ns.unwrap_or(1);
            tally.launches += 1;
            tally.cost = tally.cost.saturating_add(ns);
            tally
                .durations
                .extend(dispatch.duration_ns.filter(|_| profile.source != Source::Fenced).map(|ns| ns as f64));
            tally.has_other_grids |= tally.longest.is_some_and(|(_, grid)| grid != dispatch.shape.grid);
            if tally.longest.is_none_or(|(longest, _)| ns > longest) {
                tally.longest = Some((ns, dispatch.shape.grid));
            }
        }
    }
    tallies.retain(|_, tally| tally.launches > 0);
    tallies.sort_by_cached_key(|name, tally| (is_runtime_kernel(name), Reverse(tally.cost)));
    let all_ns: f64 = tallies.values().flat_map(|tally| &tally.durations).sum();
    let total = |(name, mut tally): (&str, Tally)| {
        let total_ns = tally.durations.iter().copied().reduce(|a, b| a + b);
        KernelTotal {
            name: name.to_owned(),
            launches: tally.launches,
            total_ns: total_ns.map(|ns| ns as u64),
            median_ns: median(&mut tally.durations),
            share_percent: total_ns.filter(|_| all_ns > 0.0).map(|ns| 100.0 * ns / all_ns),
            grid: tally.longest.and_then(|(_, grid)| grid),
            has_other_grids: tally.has_other_grids,
        }
    };
    tallies.into_iter().map(total).collect()
}
