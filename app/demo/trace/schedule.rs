//! When each launch of a trace runs, in shader cycles and on the GPU's timestamp clock.

use super::{MODEL, SHADER_HZ, TIMESTAMP_HZ, Trace};
use crate::demo::kernel::{Cost, Launch};

/// The least idle time before each launch, and after the last.
pub const GAP_CYCLES: u64 = 12_000;

/// The timestamp clock has run since the machine started.
const FIRST_TICK: u64 = 284_425_000_000;

pub struct Scheduled {
    pub launch: Launch,
    pub cost: Cost,
    pub start: u64,
    pub end: u64,
}

pub fn schedule(trace: &Trace) -> Vec<Scheduled> {
    let mut end = 0;
    let place = |&launch: &Launch| {
        let cost = Trace::cost_of(&launch);
        let start = end + GAP_CYCLES + (launch.idle_ns as f64 * MODEL.ghz) as u64;
        end = start + cost.cycles as u64;
        Scheduled { launch, cost, start, end }
    };
    trace.launches.iter().map(place).collect()
}

pub fn tick_at(cycle: u64) -> u64 {
    FIRST_TICK + (u128::from(cycle) * u128::from(TIMESTAMP_HZ) / u128::from(SHADER_HZ)) as u64
}
