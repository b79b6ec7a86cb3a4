//! ROCm's `rocprofv3`: the capture tool on Linux.

pub mod counters;
