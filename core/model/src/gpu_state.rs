//! What the driver says of a GPU during one run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A desktop keeps a GPU a few percent busy. From this on, another program is at work.
pub const OTHER_LOAD_PERCENT: u32 = 10;

/// `None` is what the driver does not give.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GpuState {
    /// The median of the samples in which the GPU was busy.
    pub clock_mhz: Option<u32>,
    pub temperature_c: Option<u32>,
    /// Such as `auto` or `profile_standard`.
    pub power_level: Option<String>,
    /// How busy it was before the run began, which reveals another user.
    pub other_load_percent: Option<u32>,
}
