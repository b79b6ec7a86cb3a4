//! Why no two launches take the same time.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::options::Options;
use crate::demo::kernel::{Kernel, Launch};

/// A kernel's first launch loads its code and finds the caches cold.
const FIRST_LAUNCH_FACTOR: f64 = 1.35;

pub struct Noise {
    random: RandomState,
    /// The largest change, as a share of the usual time.
    amplitude: f64,
    slowdown: f64,
    launched: HashSet<Kernel>,
}

impl Noise {
    pub fn new(options: &Options) -> Self {
        Self {
            random: RandomState::new(),
            amplitude: f64::from(options.noise) / 100.0,
            slowdown: f64::from(options.slowdown) / 100.0,
            launched: HashSet::new(),
        }
    }

    /// Scales the time of the run's launch with this number, which counts from 1.
    pub fn apply(&mut self, launch: Launch, number: u64) -> Launch {
        // Most of the noise is the same for a whole run, as it is on real GPUs.
        let noise = self.amplitude * (0.7 * self.draw(0) + 0.3 * self.draw(number));
        let cold = if self.launched.insert(launch.kernel) { FIRST_LAUNCH_FACTOR } else { 1.0 };
        let slowdown = if launch.kernel == Kernel::ReferenceGemm { 0.0 } else { self.slowdown };
        let factor = (1.0 + noise) * (1.0 + slowdown) * cold;
        Launch { time_ppm: (factor * f64::from(launch.time_ppm)).round() as u32, ..launch }
    }

    /// From -1 to 1, and the same for the same key within a run.
    fn draw(&self, key: u64) -> f64 {
        self.random.hash_one(key) as f64 / u64::MAX as f64 * 2.0 - 1.0
    }
}
