//! What a figure is measured in. `numbers::quantity` writes a value with its unit.

use serde::{Deserialize, Serialize, Serializer};

/// The bundled metrics name a unit by its variant, and JSON gives its symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Unit {
    /// A plain number.
    Count,
    Nanoseconds,
    Bytes,
    Percent,
    Gbps,
    Gflops,
    Tflops,
    Giops,
    FlopsPerByte,
    Ipc,
    Conflicts,
    Cycles,
    Instructions,
    Threads,
    Waves,
}

impl Unit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Count => "",
            Self::Nanoseconds => "ns",
            Self::Bytes => "B",
            Self::Percent => "%",
            Self::Gbps => "GB/s",
            Self::Gflops => "GFLOP/s",
            Self::Tflops => "TFLOP/s",
            Self::Giops => "GIOP/s",
            Self::FlopsPerByte => "FLOP/B",
            Self::Ipc => "IPC",
            Self::Conflicts => "conflicts",
            Self::Cycles => "cycles",
            Self::Instructions => "instructions",
            Self::Threads => "threads",
            Self::Waves => "waves",
        }
    }

    /// Whether it is an amount for each second.
    pub fn is_rate(self) -> bool {
        matches!(self, Self::Gbps | Self::Gflops | Self::Tflops | Self::Giops)
    }
}

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.symbol())
    }
}
