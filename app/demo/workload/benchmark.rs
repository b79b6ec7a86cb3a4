//! Timing as Triton does it: `do_bench`, and the tuner that is built on it.

use super::runtime::Runtime;
use crate::demo::kernel::{Kernel, Launch};

pub const BENCH_NS: u64 = 25_000_000;
const TRIAL_NS: u64 = 10_000_000;
const ESTIMATE_CALLS: usize = 5;
const WARM_UP_CALLS: u32 = 20;
/// No round has such a grid.
const TRIAL_GRIDS: [(u32, u32, u32); 4] = [(3, 2, 1), (6, 2, 1), (12, 2, 1), (24, 2, 1)];
/// Small, so that the flush outweighs the calls, as it does in real tuners.
const TRIAL_SIZE: u32 = 128;
/// About 60 µs on the gfx1151.
const FLUSH_SIZE: u32 = 1280;

pub fn flush() -> Launch {
    Launch::over(Kernel::CacheFlush, FLUSH_SIZE)
}

/// `do_bench` counts its calls from a rough estimate, so it misses its time: here by up to 6%.
pub fn misjudged(ns: u64, run: u32) -> u64 {
    // A long prime period, so that variants which take turns do not each keep one error.
    ns * u64::from(94 + run % 7 * 2) / 100
}

/// `run` is how many runs came before this one.
pub fn tune(runtime: &mut Runtime, kernel: Kernel, run: u32) {
    for grid in TRIAL_GRIDS {
        let call = Launch { grid, ..Launch::over(kernel, TRIAL_SIZE) };
        runtime.launch(call);
        runtime.synchronize();
        for launch in [flush(), call].repeat(ESTIMATE_CALLS) {
            runtime.launch(launch);
        }
        runtime.synchronize();
        for _ in 0..WARM_UP_CALLS {
            runtime.launch(call);
        }
        let end = runtime.gpu_ns() + misjudged(TRIAL_NS, run);
        while runtime.gpu_ns() < end {
            runtime.launch(flush());
            runtime.launch(call);
        }
        runtime.synchronize();
    }
}
