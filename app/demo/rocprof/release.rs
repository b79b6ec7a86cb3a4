//! The releases of ROCm that the simulated rocprofv3 can act as.

use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// It announces neither its start nor its end, and has no database.
    Rocm6,
    /// Its signal handler waits for children, saves, and then deadlocks.
    Rocm7,
    /// A thread of its own saves, and speaks at every exit.
    Rocm10,
}

/// As `RGP_SIM_ROCM` gives it.
pub static VERSION: LazyLock<String> =
    LazyLock::new(|| std::env::var("RGP_SIM_ROCM").unwrap_or_else(|_| "7.2.0".to_owned()));

impl Release {
    pub fn current() -> Self {
        match VERSION.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
            Some(..7) => Self::Rocm6,
            Some(10..) => Self::Rocm10,
            _ => Self::Rocm7,
        }
    }
}
