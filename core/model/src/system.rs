//! The tool, driver and GPU that a capture runs on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diagnostic::Diagnostic;

/// `None` is unknown. The host name is never part of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct System {
    pub suite: Installation,
    pub driver: Option<String>,
    /// The GPU that does the work, as far as is known.
    pub gpu: Option<String>,
    pub gpus: Vec<String>,
    /// Such as `gfx1151`.
    pub architecture: Option<String>,
    pub os: Option<String>,
    pub simulated: bool,
}

/// The Radeon Developer Tool Suite, or the ROCm that holds `rocprofv3`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Suite")]
pub struct Installation {
    pub version: Option<String>,
    /// The version of the capture tool itself.
    pub panel_version: Option<String>,
    pub folder: Option<String>,
}

/// What `doctor` found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    #[serde(flatten)]
    pub system: System,
    /// No capture can work until these are put right.
    pub problems: Vec<Diagnostic>,
    /// Worth knowing; captures go on.
    pub warnings: Vec<Diagnostic>,
}
