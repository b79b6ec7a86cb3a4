//! ROCm's `rocprofv3`: the capture tool on Linux.
