//! The ids of the figures that a trace gives: the common ones, and those that only a trace has.

pub use crate::model::figures::id::*;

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
pub const MIX_WMMA_PERCENT: &str = "mix_wmma_percent";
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

/// Bytes that L2 read from memory.
pub const MEMORY_READ_BYTES: &str = "memory_read_bytes";
/// Bytes that L2 wrote to memory.
pub const MEMORY_WRITE_BYTES: &str = "memory_write_bytes";
/// Hits, in percent of the L0 cache's requests.
pub const L0_HIT_PERCENT: &str = "l0_hit_percent";
/// Hits, in percent of the L1 cache's requests.
pub const L1_HIT_PERCENT: &str = "l1_hit_percent";
/// Hits, in percent of the scalar cache's requests.
pub const SCALAR_CACHE_HIT_PERCENT: &str = "scalar_cache_hit_percent";
/// Hits, in percent of the instruction cache's requests.
pub const INSTRUCTION_CACHE_HIT_PERCENT: &str = "instruction_cache_hit_percent";
/// The busiest memory unit's busy and stalled cycles, in percent of the GPU's busy cycles.
pub const MEMORY_UNIT_BUSY_PERCENT: &str = "memory_unit_busy_percent";
/// The memory unit's stalled cycles, in percent of the GPU's busy cycles.
pub const MEMORY_UNIT_STALLED_PERCENT: &str = "memory_unit_stalled_percent";
/// The write unit's stalled cycles, in percent of the GPU's busy cycles.
pub const WRITE_UNIT_STALLED_PERCENT: &str = "write_unit_stalled_percent";
/// Cycles lost to LDS bank conflicts, in percent of the GPU's busy cycles.
pub const LDS_CONFLICT_PERCENT: &str = "lds_conflict_percent";
