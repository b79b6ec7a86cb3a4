//! Figures: numbers about a variant's kernel, each with an id and a source.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::profile::Gpu;
use super::trace::{Extent, Kernel};

/// The ids that code refers to. Users' scripts rely on them too.
pub mod id {
    pub const TIME_NS: &str = "time_ns";
    pub const WAVES: &str = "waves";
    pub const VGPRS: &str = "vgprs";
    pub const AGPRS: &str = "agprs";
    pub const SGPRS: &str = "sgprs";
    pub const LDS_BYTES: &str = "lds_bytes";
    pub const SCRATCH_BYTES: &str = "scratch_bytes";
    pub const SPILLS: &str = "spills";
    pub const WAVE_SIZE: &str = "wave_size";
    pub const OCCUPANCY_WAVES: &str = "occupancy_waves";
    pub const ACHIEVED_OCCUPANCY_PERCENT: &str = "achieved_occupancy_percent";
    pub const L2_HIT_PERCENT: &str = "l2_hit_percent";
    pub const L2_GBPS: &str = "l2_gbps";
    pub const MEMORY_READ_GBPS: &str = "memory_read_gbps";
    pub const MEMORY_WRITE_GBPS: &str = "memory_write_gbps";
    pub const GFLOPS: &str = "gflops";
    pub const FLOPS_PER_BYTE: &str = "flops_per_byte";
}

/// Where a figure comes from. Durations of different sources are never ranked together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// A kernel trace, with nothing else going on.
    #[default]
    Timed,
    /// A thread trace, which the panel takes at peak clocks.
    Traced,
    /// A counter run, which puts waits and cache flushes around each dispatch.
    Fenced,
    /// The kernel's code or its launch, rather than a measurement.
    Static,
    /// What the plan states or the target prints.
    Stated,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Figure {
    Known {
        value: f64,
        source: Source,
        /// The most that this GPU can reach, in the same unit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        peak: Option<f64>,
    },
    Unknown {
        reason: String,
    },
}

/// By id. A figure that nothing tried to measure has no entry.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Figures(pub BTreeMap<String, Figure>);

impl Figures {
    pub fn value(&self, id: &str) -> Option<f64> {
        match self.0.get(id)? {
            Figure::Known { value, .. } => Some(*value),
            Figure::Unknown { .. } => None,
        }
    }

    pub fn set(&mut self, id: &str, value: f64, source: Source) {
        match value.is_finite() {
            true => self.0.insert(id.to_owned(), Figure::Known { value, source, peak: None }),
            false => self.0.insert(id.to_owned(), Figure::Unknown { reason: "its divisor is zero".to_owned() }),
        };
    }

    pub fn set_unknown(&mut self, id: &str, reason: impl Into<String>) {
        self.0.insert(id.to_owned(), Figure::Unknown { reason: reason.into() });
    }
}

/// What one run measured of one kernel. It is stored with the attempt, so it outlives the files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Measurement {
    pub kernel: Kernel,
    pub gpu: Option<Gpu>,
    /// In workgroups.
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    /// How many launches it covers.
    pub launches: u64,
    pub figures: Figures,
    /// Each counter's mean for one launch.
    pub counters: BTreeMap<String, f64>,
    /// Sentences on what it leaves out or mixes.
    pub notes: Vec<String>,
}
