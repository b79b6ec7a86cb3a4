//! The ids of the figures that a trace gives: the common ones, and those that only a trace has.

pub use rgp_capture_model::id::*;

/// The mean time from a wave's start to its end, in nanoseconds.
pub const WAVE_LIFE_NS: &str = "wave_life_ns";
/// The mean number of waves on the whole GPU during the dispatch.
pub const RESIDENT_WAVES: &str = "resident_waves";
/// The number of waves whose instructions were traced. The mix comes from these.
pub const TRACED_WAVES: &str = "traced_waves";
/// The mean number of instructions of a traced wave.
pub const INSTRUCTIONS_PER_WAVE: &str = "instructions_per_wave";

/// Vector ALU instructions, in percent of those traced. Before gfx12 this includes WMMA.
pub const MIX_VALU_PERCENT: &str = "mix_valu_percent";
/// Matrix instructions, in percent of those traced. Only gfx12 tells them apart.
pub(crate) const MIX_WMMA_PERCENT: &str = "mix_wmma_percent";
/// Scalar ALU instructions, in percent of those traced.
pub const MIX_SALU_PERCENT: &str = "mix_salu_percent";
/// Scalar memory instructions, in percent of those traced.
pub const MIX_SMEM_PERCENT: &str = "mix_smem_percent";
/// Vector and flat memory instructions, in percent of those traced.
pub const MIX_VMEM_PERCENT: &str = "mix_vmem_percent";
/// LDS instructions, in percent of those traced.
pub const MIX_LDS_PERCENT: &str = "mix_lds_percent";
/// Branches, in percent of the instructions traced.
pub const MIX_BRANCH_PERCENT: &str = "mix_branch_percent";
/// Waits and barriers, in percent of the instructions traced. It is no share of time.
pub const MIX_WAIT_PERCENT: &str = "mix_wait_percent";
/// All other instructions, in percent of those traced.
pub const MIX_OTHER_PERCENT: &str = "mix_other_percent";
