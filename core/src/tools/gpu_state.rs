//! Samples a GPU's clock, temperature and load around a run, from Linux's amdgpu driver.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender, bounded};

use super::gpus::{Device, in_sysfs};
use crate::store::entries;
use rgp_capture_model::{GpuState, OTHER_LOAD_PERCENT};

const SAMPLE_EVERY: Duration = Duration::from_millis(50);
/// An idle GPU's clock says nothing of the kernel's.
const BUSY_PERCENT: u32 = 20;
/// The driver averages the load over time, so the end of our own last run can show for a moment.
const LOOKS_AT_LOAD: usize = 5;

/// Samples on its own thread from [`Sampler::start`] until it is stopped or dropped.
pub(crate) struct Sampler {
    running: Sender<()>,
    thread: JoinHandle<GpuState>,
}

impl Sampler {
    /// Call it just before the run. It returns at once, unless the GPU is busy: then within a quarter of a second.
    pub(crate) fn start(device: &Device) -> Self {
        let mut samples = Samples::before_run(device);
        let (running, stopped) = bounded(0);
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(SAMPLE_EVERY) == Err(RecvTimeoutError::Timeout) {
                samples.take();
            }
            samples.into_state()
        });
        Self { running, thread }
    }

    /// A run too short for a busy sample has no clock.
    pub(crate) fn stop(self) -> GpuState {
        drop(self.running);
        self.thread.join().unwrap_or_default()
    }
}

/// Whether any of this machine's GPUs is at work, for whomever.
pub(crate) fn is_any_gpu_busy() -> bool {
    in_sysfs(Path::new("/sys")).iter().any(|device| load_percent(device).is_some_and(|load| load >= BUSY_PERCENT))
}

fn load_percent(device: &Device) -> Option<u32> {
    device.read("gpu_busy_percent")?.parse().ok()
}

struct Samples {
    device: Device,
    /// The `hwmon` folder, which has the sensors.
    sensors: Option<PathBuf>,
    /// How many busy samples had each clock, in MHz.
    clocks: BTreeMap<u32, u64>,
    state: GpuState,
}

impl Samples {
    fn before_run(device: &Device) -> Self {
        let mut other_load_percent = load_percent(device);
        for _ in 1..LOOKS_AT_LOAD {
            if other_load_percent.is_some_and(|load| load >= OTHER_LOAD_PERCENT) {
                thread::sleep(SAMPLE_EVERY);
                other_load_percent = other_load_percent.min(load_percent(device));
            }
        }
        let state = GpuState { power_level: device.power_level(), other_load_percent, ..GpuState::default() };
        let sensors = device.folder.as_ref().and_then(|folder| entries(&folder.join("hwmon")).into_iter().next());
        let mut samples = Self { device: device.clone(), sensors, clocks: BTreeMap::new(), state };
        samples.state.temperature_c = samples.temperature_c();
        samples
    }

    fn sensor(&self, name: &str, per_unit: u64) -> Option<u32> {
        let value: u64 = self.device.read(self.sensors.as_ref()?.join(name))?.parse().ok()?;
        u32::try_from(value / per_unit).ok().filter(|value| *value > 0)
    }

    /// At the edge of the chip; Instinct GPUs have only the second sensor, at its hottest point.
    fn temperature_c(&self) -> Option<u32> {
        self.sensor("temp1_input", 1_000).or_else(|| self.sensor("temp2_input", 1_000))
    }

    fn clock_mhz(&self) -> Option<u32> {
        // Its lines are such as `1: 2900Mhz *`, with a star on the level in use.
        let starred = || {
            let levels = self.device.read("pp_dpm_sclk")?;
            let clock = levels.lines().find(|line| line.contains('*'))?.split_whitespace().nth(1)?;
            clock.trim_end_matches(char::is_alphabetic).parse().ok().filter(|clock| *clock > 0)
        };
        self.sensor("freq1_input", 1_000_000).or_else(starred)
    }

    fn take(&mut self) {
        self.state.temperature_c = self.state.temperature_c.max(self.temperature_c());
        if load_percent(&self.device).is_some_and(|load| load >= BUSY_PERCENT)
            && let Some(clock) = self.clock_mhz()
        {
            *self.clocks.entry(clock).or_default() += 1;
        }
    }

    fn into_state(self) -> GpuState {
        let half = self.clocks.values().sum::<u64>().div_ceil(2);
        let mut below = 0;
        let median = self.clocks.into_iter().find(|(_, count)| {
            below += count;
            below >= half
        });
        GpuState { clock_mhz: median.map(|(clock, _)| clock), ..self.state }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::gpus::tests::{machine, write};

    #[test]
    fn the_clock_is_the_median_of_the_busy_samples() {
        let (_sys, devices) = machine();
        let set =
            |file: &str, value: u64| write(&devices[2].folder.as_ref().unwrap().join(file), &format!("{value}\n"));
        set("gpu_busy_percent", 7);
        set("hwmon/hwmon3/temp2_input", 40_000);
        let mut samples = Samples::before_run(&devices[2]);
        for (load, mhz, celsius) in
            [(0, 500, 41), (0, 500, 41), (99, 2900, 60), (99, 2400, 71), (80, 2500, 65), (3, 500, 50)]
        {
            set("gpu_busy_percent", load);
            set("hwmon/hwmon3/freq1_input", mhz * 1_000_000);
            set("hwmon/hwmon3/temp2_input", celsius * 1_000);
            samples.take();
        }
        let GpuState { clock_mhz, temperature_c, power_level, other_load_percent } = samples.into_state();
        assert_eq!([clock_mhz, temperature_c, other_load_percent], [Some(2500), Some(71), Some(7)]);
        assert_eq!(power_level.as_deref(), Some("profile_standard"));
    }

    #[test]
    fn what_the_driver_does_not_give_is_unknown() {
        let (_sys, devices) = machine();
        let only_level = GpuState { power_level: Some("auto".into()), ..GpuState::default() };
        assert_eq!(Sampler::start(&devices[0]).stop(), only_level);
        assert_eq!(Sampler::start(&Device::default()).stop(), GpuState::default());

        write(&devices[0].folder.as_ref().unwrap().join("pp_dpm_sclk"), "0: 500Mhz\n1: 1700Mhz *\n");
        assert_eq!(Samples::before_run(&devices[0]).clock_mhz(), Some(1700));
    }
}
