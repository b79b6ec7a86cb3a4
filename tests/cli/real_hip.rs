//! The picker on AMD's real HIP runtime.
