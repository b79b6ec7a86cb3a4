//! The files through which the programs of one install share a simulated machine.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

const SUITE: &str = "RadeonDeveloperToolSuite-simulated";

/// Inside the suite.
pub const POWER_LEVEL: &str = "sys/class/drm/renderD128/device/power_dpm_force_performance_level";

/// The folder that holds the simulated suite and workload.
#[derive(Debug, Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// The nearest install above the running program, so that a copy in a subfolder belongs to it.
    pub fn of_this_program() -> anyhow::Result<Self> {
        let program = std::env::current_exe()?;
        let root = program
            .ancestors()
            .skip(1)
            .find(|folder| folder.join(SUITE).is_dir())
            .or_else(|| program.parent())
            .context("this program is in no folder")?;
        Ok(Self(root.to_owned()))
    }

    pub fn suite(&self) -> PathBuf {
        self.0.join(SUITE)
    }

    pub fn router(&self) -> PathBuf {
        self.0.join("router")
    }

    pub fn clock_mode(&self) -> PathBuf {
        self.0.join("clock-mode")
    }

    /// While this file exists, the next command to set the clocks fails.
    #[cfg(feature = "test-faults")]
    pub fn clocks_stuck(&self) -> PathBuf {
        self.0.join("clocks-stuck")
    }

    /// At this power level the simulated gfx1151's counters stop.
    pub fn is_power_level_auto(&self) -> bool {
        fs::read_to_string(self.suite().join(POWER_LEVEL)).is_ok_and(|level| level.trim() == "auto")
    }

    pub fn failed_once(&self) -> PathBuf {
        self.0.join("failed-once")
    }

    /// True for the first caller since the install, and for no other.
    pub fn claim_the_one_failure(&self) -> bool {
        File::create_new(self.failed_once()).is_ok()
    }

    /// Counts a run whose launches must differ from the last one's, and says how many came before it.
    pub fn count_drifting_run(&self) -> io::Result<u32> {
        let path = self.0.join("autotuner-runs");
        let earlier = fs::read_to_string(&path).map_or(0, |text| text.parse().unwrap_or(0));
        fs::write(path, (earlier + 1).to_string())?;
        Ok(earlier)
    }
}

/// Opens a file that serves only as a lock. The system frees it however its holder ends.
pub fn lock_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Writes a file that no reader sees half written.
pub fn write_whole(path: &Path, contents: &str) -> io::Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, contents)?;
    fs::rename(partial, path)
}
