//! A rough model of what a launch does on a gfx1151, from which every counter follows.

use crate::demo::kernel::{Launch, WAVE_SIZE};

pub const WORKGROUP_PROCESSORS: f64 = 20.0;
const SIMDS: f64 = 80.0;
const GHZ: f64 = 2.9;
const MEMORY_BYTES_PER_NS: f64 = 200.0;
const START_UP_NS: f64 = 2500.0;

pub struct Activity {
    pub ns: f64,
    pub cycles: f64,
    pub waves: f64,
    pub wave_cycles: f64,
    /// The wave cycles spent waiting for results.
    pub waiting: f64,
    /// Instructions, counted once a wave.
    pub valu: f64,
    pub lds: f64,
    pub lds_conflicts: f64,
    /// Bytes read from each level, and so missed in the one before.
    pub gl0: f64,
    pub gl1: f64,
    pub gl2: f64,
    pub memory: f64,
    pub written: f64,
}

impl Activity {
    pub fn of(launch: &Launch) -> Self {
        let groups = launch.groups() as f64;
        let waves = groups * launch.waves_per_group() as f64;
        let tile = launch.kernel.tile().map(f64::from);
        let (valu, gl0, written, busy_ns) = match tile {
            Some(tile) => {
                let size = f64::from(launch.grid.0) * tile;
                let products = size.powi(3);
                // Small tiles wait for memory, and large ones leave room for too few waves.
                let efficiency = 0.42 / (1.0 + 0.35 * (tile / 80.0).log2().powi(2));
                let valu = 1.1 * products / f64::from(WAVE_SIZE);
                let ns = valu / (2.0 * SIMDS * GHZ * efficiency);
                (valu, 8.0 * products / tile, 4.0 * size * size, ns)
            }
            None => {
                let bytes = groups * 16384.0;
                (waves * 40.0, bytes, bytes, 2.0 * bytes / MEMORY_BYTES_PER_NS)
            }
        };
        let ns = busy_ns + START_UP_NS;
        let cycles = ns * GHZ;
        let waves_per_simd = f64::from((1536 / launch.kernel.vgprs()).min(16));
        let wave_cycles = 0.85 * cycles * waves.min(SIMDS * waves_per_simd);
        let missed = |base: f64| tile.map_or(0.97, |tile| base + tile / 1024.0);
        let gl1 = gl0 * missed(0.5);
        let gl2 = gl1 * missed(0.6);
        let lds = if launch.kernel.lds_bytes() > 0 { valu / 8.0 } else { 0.0 };
        Self {
            ns,
            cycles,
            waves,
            wave_cycles,
            waiting: wave_cycles * tile.map_or(0.8, |tile| 0.2 + 4.0 / tile),
            valu,
            lds,
            lds_conflicts: lds * tile.map_or(0.02, |tile| tile / 640.0),
            gl0,
            gl1,
            gl2,
            memory: gl2 * missed(0.25),
            written,
        }
    }
}
