//! The simulated machine: its panel version, driver, GPU and clocks.

use std::env;
use std::fs;
use std::time::Duration;

use anyhow::{Context, bail};

use crate::demo::folder::{Folder, write_whole};
use crate::demo::trace::{DRIVER, GPU};

/// The first driver whose HIP runtime is captured through UberTrace.
const UBERTRACE_DRIVER: (u32, u32) = (25, 30);

pub struct Machine {
    pub folder: Folder,
    pub gpu: String,
    pub driver: String,
    pub legacy: bool,
    /// How long another connection may take to succeed after a failure. Panel 3.5.0 does not wait.
    pub grace: Option<Duration>,
}

impl Machine {
    pub fn from_environment() -> anyhow::Result<Self> {
        let grace = match env::var("RGP_SIM_PANEL").as_deref() {
            Ok("3.5.0") => None,
            Ok("3.5.1") | Err(_) => {
                let milliseconds = env::var("RGP_SIM_GRACE_MS").map_or(Ok(5000), |text| text.parse());
                Some(Duration::from_millis(milliseconds.context("RGP_SIM_GRACE_MS must be a number")?))
            }
            Ok(other) => bail!("RGP_SIM_PANEL is {other:?}; use 3.5.0 or 3.5.1"),
        };
        let driver = env::var("RGP_SIM_DRIVER").unwrap_or_else(|_| DRIVER.into());
        let mut numbers = driver.split(['.', '-']).map(str::parse::<u32>);
        let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else {
            bail!("RGP_SIM_DRIVER is {driver:?}; use a packaging version such as {DRIVER}");
        };
        let gpu = match env::var("RGP_SIM_GPU") {
            Ok(name) if name.contains("(simulated)") => name,
            Ok(name) => format!("{name} (simulated)"),
            Err(_) => GPU.into(),
        };
        Ok(Self { folder: Folder::of_this_program()?, gpu, legacy: (major, minor) < UBERTRACE_DRIVER, driver, grace })
    }

    /// `Normal`, `Stable` or `Peak`. Like the driver's own, it outlives the panel.
    pub fn clock_mode(&self) -> String {
        fs::read_to_string(self.folder.clock_mode()).unwrap_or_else(|_| "Normal".into())
    }

    /// Whether the mode could be set.
    pub fn set_clock_mode(&self, mode: &str) -> bool {
        write_whole(&self.folder.clock_mode(), mode).is_ok()
    }

    pub fn system_info(&self, has_two_gpus: bool, is_before_rdna: bool) -> String {
        let text = include_str!("../../../assets/demo/system-info.txt")
            .replace("{driver}", &self.driver)
            .replace("{family}", if is_before_rdna { "8D" } else { "98" })
            .replace("{gpu}", &self.gpu);
        match has_two_gpus {
            true => text.replace("GPUs (1)", "GPUs (2)") + "    [1]\n        Name: AMD Radeon Graphics (simulated)\n",
            false => text,
        }
    }
}
