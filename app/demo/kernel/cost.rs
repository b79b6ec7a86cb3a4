//! What a launch costs on a simulated GPU. Every time and counter that a simulated tool reports follows from this.
//!
//! The GEMM is fastest with a tile of 64. Smaller tiles read more and miss in L2, so memory limits them.
//! Larger tiles need so many registers that few waves fit, and their LDS accesses conflict.

use super::{Kernel, Launch, WAVE_SIZE};

const VGPRS_PER_SIMD: u32 = 1536;
const VGPR_STEP: u32 = 24;
const WAVE_SLOTS_PER_SIMD: u32 = 16;
/// What a cycle of conflict costs. An LDS serves four SIMDs, which hide part of its stalls.
const INSTRUCTIONS_PER_CONFLICT: f64 = 2.5;
const START_UP_NS: f64 = 2500.0;
/// The share of its peak that memory sustains.
const MEMORY_EFFICIENCY: f64 = 0.85;
/// With this many waves a SIMD issues an instruction in half of its cycles.
const WAVES_FOR_HALF_RATE: f64 = 4.0;

/// The GPU that a tool simulates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gpu {
    pub compute_units: u32,
    pub ghz: f64,
    pub memory_gbps: f64,
}

impl Gpu {
    /// The gfx1201 of the simulated panel.
    pub const RX_9070_XT: Self = Self { compute_units: 64, ghz: 2.97, memory_gbps: 644.0 };
    /// The gfx1151 of the simulated rocprofv3.
    pub const RADEON_8060S: Self = Self { compute_units: 40, ghz: 2.9, memory_gbps: 256.0 };

    pub fn simds(&self) -> u32 {
        2 * self.compute_units
    }
}

/// Totals for one launch.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cost {
    /// With the launch's noise.
    pub ns: f64,
    pub cycles: f64,
    pub waves: f64,
    /// How many waves of this kernel fit on a SIMD.
    pub waves_per_simd: u32,
    /// Cycles lived, over all waves.
    pub wave_cycles: f64,
    /// The wave cycles spent waiting for results.
    pub waiting: f64,
    /// Instructions, counted once a wave.
    pub valu: f64,
    pub salu: f64,
    pub vmem: f64,
    pub lds: f64,
    /// Cycles lost to bank conflicts, where an LDS instruction without any takes one.
    pub lds_conflicts: f64,
    /// The share of the duration, from 0 to 1, that is lost to those conflicts.
    pub conflict_share: f64,
    /// The share of the duration, from 0 to 1, in which memory is busy.
    pub memory_share: f64,
    /// Bytes read from each level, and so missed in the one before.
    pub gl0: f64,
    pub gl1: f64,
    pub gl2: f64,
    pub memory: f64,
    /// Bytes written to memory.
    pub written: f64,
}

/// What a kernel asks of any GPU.
struct Demand {
    valu: f64,
    read: f64,
    written: f64,
    /// Of GL0, GL1 and GL2, from 0 to 1.
    miss_rates: [f64; 3],
    /// Cycles lost for each LDS instruction.
    conflicts: f64,
}

impl Demand {
    fn of(launch: &Launch) -> Self {
        let Some(tile) = launch.kernel.tile().map(f64::from) else {
            let bytes = launch.groups() as f64 * 16384.0;
            let valu = launch.waves() as f64 * 40.0;
            return Self { valu, read: bytes, written: bytes, miss_rates: [0.97; 3], conflicts: 0.02 };
        };
        // The matrices are padded to whole tiles.
        let size = (f64::from(launch.size) / tile).ceil() * tile;
        let results = launch.groups() as f64 * tile * tile;
        let products = results * size;
        let spilled = f64::from(launch.kernel.scratch_bytes()) * launch.threads() as f64 * size / 16.0;
        Self {
            valu: (1.0 + 6.0 / tile) * products / f64::from(WAVE_SIZE),
            read: 8.0 * products / tile + spilled,
            written: 4.0 * results + spilled / 4.0,
            miss_rates: [0.8, 0.9, (24.0 / tile).powf(1.6).min(0.9)],
            conflicts: 0.6 * (tile / 128.0).powi(4).min(2.0) + if launch.is_unpadded { 0.8 } else { 0.0 },
        }
    }
}

impl Launch {
    pub fn cost(&self, gpu: &Gpu) -> Cost {
        let Demand { valu, read: gl0, written, miss_rates, conflicts } = Demand::of(self);
        let gl1 = gl0 * miss_rates[0];
        let gl2 = gl1 * miss_rates[1];
        let memory = gl2 * miss_rates[2];
        let lds = if self.kernel.lds_bytes() > 0 { valu / 10.0 } else { 0.0 };
        let lds_conflicts = lds * conflicts;

        let waves = self.waves() as f64;
        let waves_per_simd =
            (VGPRS_PER_SIMD / self.kernel.vgprs().next_multiple_of(VGPR_STEP)).min(WAVE_SLOTS_PER_SIMD);
        let rounds = (waves / f64::from(gpu.simds() * waves_per_simd)).ceil();
        let resident = waves / rounds;
        let busy_simds = resident.min(gpu.simds().into());
        let issue_rate = resident / (resident + WAVES_FOR_HALF_RATE * busy_simds);
        let instructions_per_ns = busy_simds * issue_rate * gpu.ghz;

        let conflict_ns = INSTRUCTIONS_PER_CONFLICT * lds_conflicts / instructions_per_ns;
        let compute_ns = valu / instructions_per_ns + conflict_ns;
        let memory_ns = (memory + written) / (gpu.memory_gbps * MEMORY_EFFICIENCY);
        // A fused epilogue costs one pass over the results, where two kernels each read and write them.
        let is_fused = matches!(self.kernel, Kernel::FusedGemm { .. });
        let epilogue_ns = if is_fused { written / (gpu.memory_gbps * MEMORY_EFFICIENCY) } else { 0.0 };
        // The shorter of the two is mostly hidden behind the longer.
        let usual_ns = compute_ns.max(memory_ns) + 0.1 * compute_ns.min(memory_ns) + START_UP_NS + epilogue_ns;
        let ns = usual_ns * f64::from(self.time_ppm) / 1e6;
        let cycles = ns * gpu.ghz;
        let wave_cycles = 0.98 * cycles * resident;
        let memory_share = memory_ns / usual_ns;
        Cost {
            ns,
            cycles,
            waves,
            waves_per_simd,
            wave_cycles,
            waiting: wave_cycles * (0.15 + 0.7 * memory_share),
            valu,
            salu: valu * 0.08,
            vmem: (gl0 + written) / (4.0 * f64::from(WAVE_SIZE)),
            lds,
            lds_conflicts,
            conflict_share: conflict_ns / usual_ns,
            memory_share,
            gl0,
            gl1,
            gl2,
            memory,
            written,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_tile_wins_and_each_loser_has_its_reason() {
        for gpu in [Gpu::RX_9070_XT, Gpu::RADEON_8060S] {
            for size in [1024, 2048, 4096] {
                let [small, middle, large] =
                    [32, 64, 128].map(|tile| Launch::over(Kernel::Gemm { tile }, size).cost(&gpu));
                assert!(small.ns > 1.2 * middle.ns && large.ns > 1.2 * middle.ns, "{gpu:?} at {size}");
                assert!(small.memory_share > 0.85 && middle.memory_share < 0.65, "{gpu:?} at {size}");
                assert_eq!((middle.waves_per_simd, large.waves_per_simd), (16, 8));
                assert!(large.conflict_share > 0.1 && middle.conflict_share < 0.02, "{gpu:?} at {size}");
            }
        }
    }
}
