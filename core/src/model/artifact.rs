//! The files that an attempt left, each with its hash.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Picks the reader, whatever tool the plan names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ArtifactKind {
    /// One `.rgp` file, which holds code objects and the host's name.
    Rgp,
    /// A folder of rows in rocprofv3's layout: dispatches, counters and GPUs.
    Rows,
    /// A folder with a decoded thread trace, for ROCprof Compute Viewer.
    ThreadTrace,
}
