//! Every kernel of some profiles, with what it cost.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::statistics::median;
use rgp_capture_model::{Extent, Profile, Source, is_runtime_kernel};

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct KernelTotal {
    pub name: String,
    pub launches: u64,
    /// Counter passes give no times.
    pub total_ns: Option<u64>,
    pub median_ns: Option<f64>,
    /// The kernel's share of the time of all kernels.
    pub share_percent: Option<f64>,
    /// The grid, in workgroups; that of its longest launch.
    pub grid: Option<Extent>,
    pub has_other_grids: bool,
}

#[derive(Default)]
struct Tally {
    launches: u64,
    /// Fenced durations count here, since they still tell which kernel matters.
    cost: u64,
    longest: Option<(u64, Option<Extent>)>,
    has_other_grids: bool,
}

/// The costliest first, and the runtime's own last.
fn tallies<'a>(profiles: &[&'a Profile]) -> IndexMap<&'a str, Tally, RandomState> {
    let mut tallies = IndexMap::<&str, Tally, _>::default();
    for profile in profiles {
        let mut of_shapes = vec![(0, 0_u64, 0); profile.dispatches.shapes().len()];
        for (shape, ns) in profile.dispatches.durations() {
            let (launches, cost, longest) = &mut of_shapes[shape];
            *launches += 1;
            *cost = cost.saturating_add(ns.unwrap_or(1));
            *longest = ns.unwrap_or(1).max(*longest);
        }
        for (shape, (launches, cost, longest)) in profile.dispatches.shapes().zip(of_shapes) {
            let tally = tallies.entry(&profile.kernel_of(shape).name).or_default();
            tally.launches += launches;
            tally.cost = tally.cost.saturating_add(cost);
            tally.has_other_grids |= tally.longest.is_some_and(|(_, grid)| grid != shape.grid);
            if tally.longest.is_none_or(|(ns, _)| longest > ns) {
                tally.longest = Some((longest, shape.grid));
            }
        }
    }
    tallies.sort_by_cached_key(|name, tally| (is_runtime_kernel(name), Reverse(tally.cost)));
    tallies
}

/// The first of [`kernel_totals`], without the cost of their medians.
pub(super) fn costliest_kernel(profile: &Profile) -> Option<&str> {
    tallies(&[profile]).into_keys().next()
}

/// The costliest first, and the runtime's own last.
pub fn kernel_totals<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Vec<KernelTotal> {
    let profiles = Vec::from_iter(profiles);
    let tallies = tallies(&profiles);
    let mut durations: Vec<Vec<f64>> =
        tallies.values().map(|tally| Vec::with_capacity(tally.launches as usize)).collect();
    for profile in profiles.iter().filter(|profile| profile.source != Source::Fenced) {
        let place = |shape| tallies.get_index_of(profile.kernel_of(shape).name.as_str());
        let places: Vec<usize> = profile.dispatches.shapes().filter_map(place).collect();
        for (shape, ns) in profile.dispatches.durations() {
            durations[places[shape]].extend(ns.map(|ns| ns as f64));
        }
    }
    let totals: Vec<_> = durations.iter().map(|all| all.iter().copied().reduce(|a, b| a + b)).collect();
    let all_ns: f64 = totals.iter().flatten().sum();
    let total = |name: &str, tally: Tally, mut durations: Vec<f64>, total_ns: Option<f64>| KernelTotal {
        name: name.to_owned(),
        launches: tally.launches,
        total_ns: total_ns.map(|ns| ns as u64),
        median_ns: median(&mut durations),
        share_percent: total_ns.filter(|_| all_ns > 0.0).map(|ns| 100.0 * ns / all_ns),
        grid: tally.longest.and_then(|(_, grid)| grid),
        has_other_grids: tally.has_other_grids,
    };
    tallies
        .into_iter()
        .zip(durations.into_iter().zip(totals))
        .map(|((name, tally), (durations, total_ns))| total(name, tally, durations, total_ns))
        .collect()
}
