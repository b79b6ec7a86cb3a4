//! The counter samples of a trace, with the names that the panel gives them on gfx12.

use super::Trace;
use super::schedule::{GAP_CYCLES, Scheduled, schedule, tick_at};
use crate::demo::kernel::Cost;

pub const USUAL_INTERVAL: u64 = 4096;
/// A long trace is sampled less often, to keep the file small.
const MAX_SAMPLES: u64 = 1024;

const PERCENT: u32 = 1;
const CYCLES: u32 = 2;
const BYTES: u32 = 4;
const ITEMS: u32 = 5;

pub const DESCRIPTION: &str = "Simulated values.";

/// Block and event of each raw counter. No reader of ours uses their values.
pub const RAW_COUNTERS: [(u32, u32); 4] = [(6, 4), (6, 24), (29, 41), (29, 42)];

type Total = fn(&Cost) -> f64;

/// The name, the requests and the misses.
const CACHES: [(&str, Total, Total); 4] = [
    ("Instruction cache hit", |cost| cost.valu / 16.0 + 64.0, |_| 64.0),
    ("Scalar cache hit", |cost| cost.waves * 4.0, |cost| cost.waves / 8.0),
    ("L0 cache hit", |cost| cost.gl0 / 128.0, |cost| cost.gl1 / 128.0),
    ("L2 cache hit", |cost| cost.gl2 / 128.0, |cost| cost.memory / 128.0),
];

/// The name, its second component's name, and that component's share of the GPU's busy cycles.
const BUSY_SHARES: [(&str, &str, Total); 4] = [
    ("LDS Bank Conflict", "LDS Busy Cycles", |cost| cost.conflict_share),
    ("Memory unit busy", "Memory unit busy cycles", |cost| cost.memory_share),
    ("Memory unit stalled", "Memory unit stalled cycles", |cost| 0.6 * cost.memory_share.powi(3)),
    ("Write unit stalled", "Write unit stalled cycles", |cost| 0.1 * cost.written / (cost.written + cost.memory)),
];

/// A derived counter or a component of one.
pub struct Series {
    pub name: &'static str,
    pub unit: u32,
    /// Positions in [`Samples::components`].
    pub components: Vec<u32>,
    values: Vec<f64>,
}

impl Series {
    pub fn value_bytes(&self) -> Vec<u8> {
        self.values.iter().flat_map(|value| value.to_le_bytes()).collect()
    }
}

pub struct Samples {
    pub count: u32,
    /// In cycles.
    pub interval: u32,
    pub counters: Vec<Series>,
    pub components: Vec<Series>,
    launches: Vec<Scheduled>,
}

impl Samples {
    pub fn of(trace: &Trace) -> Self {
        let launches = schedule(trace);
        let cycles = launches.last().map_or(0, |last| last.end) + GAP_CYCLES;
        let interval = cycles.div_ceil(MAX_SAMPLES).max(USUAL_INTERVAL);
        let count = cycles.div_ceil(interval) as u32 + 1;
        let mut samples = Self { count, interval: interval as u32, counters: vec![], components: vec![], launches };
        for (name, requests, misses) in CACHES {
            let components = vec![
                samples.add_component("Requests", ITEMS, requests),
                samples.add_component("Hits", ITEMS, |cost| requests(cost) - misses(cost)),
                samples.add_component("Misses", ITEMS, misses),
            ];
            samples.add_percentage(name, components);
        }
        let busy = samples.add_component("Gpu Busy Cycles", CYCLES, |cost| cost.cycles);
        for (name, component, share) in BUSY_SHARES {
            let part = samples.add_component(component, CYCLES, |cost| share(cost) * cost.cycles);
            samples.add_percentage(name, vec![busy, part]);
        }
        let traffic: [(&str, Total); 2] = [("Fetch size", |cost| cost.memory), ("Write size", |cost| cost.written)];
        for (name, total) in traffic {
            samples.counters.push(Series { name, unit: BYTES, components: Vec::new(), values: samples.spread(total) });
        }
        samples
    }

    /// Shares each launch's total among the samples that it overlaps. A sample covers the time before it.
    fn spread(&self, total: impl Fn(&Cost) -> f64) -> Vec<f64> {
        let interval = u64::from(self.interval);
        let mut values = vec![0.0; self.count as usize];
        for Scheduled { cost, start, end, .. } in &self.launches {
            let per_cycle = total(cost) / (end - start) as f64;
            for sample in start / interval + 1..=end.div_ceil(interval) {
                let overlap = (sample * interval).min(*end) - ((sample - 1) * interval).max(*start);
                values[sample as usize] += per_cycle * overlap as f64;
            }
        }
        values
    }

    fn add_component(&mut self, name: &'static str, unit: u32, total: impl Fn(&Cost) -> f64) -> u32 {
        self.components.push(Series { name, unit, components: Vec::new(), values: self.spread(total) });
        self.components.len() as u32 - 1
    }

    fn add_percentage(&mut self, name: &'static str, components: Vec<u32>) {
        let [wholes, parts] = [0, 1].map(|position| &self.components[components[position] as usize].values);
        let percent = |(whole, part): (&f64, &f64)| if *whole > 0.0 { 100.0 * part / whole } else { 0.0 };
        let values = wholes.iter().zip(parts).map(percent).collect();
        self.counters.push(Series { name, unit: PERCENT, components, values });
    }

    pub fn time_bytes(&self) -> Vec<u8> {
        let ticks = (0..self.count).map(|sample| tick_at(u64::from(sample) * u64::from(self.interval)));
        ticks.flat_map(u64::to_le_bytes).collect()
    }

    pub fn raw_value_bytes(&self, event: u32) -> Vec<u8> {
        (0..self.count).flat_map(|sample| ((event * 37 + sample * 11 % 97) as u16).to_le_bytes()).collect()
    }
}
