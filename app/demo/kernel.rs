//! The simulated program's kernels, as a compiler and a profiler would describe them.

mod cost;

use rgp_capture_model::Extent;
use serde::{Deserialize, Serialize};

pub use self::cost::{Cost, Gpu};

pub const WAVE_SIZE: u32 = 32;
/// The least time for which the gfx1151 is idle before a launch or a copy.
pub const LAUNCH_GAP_NS: u64 = 4_000;
const MAX_VGPRS: u32 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kernel {
    /// The HIP runtime's own fill.
    Fill,
    /// The HIP runtime's own copy.
    Copy,
    Gemm {
        tile: u32,
    },
    /// One of the autotuner's candidates.
    GemmTrial {
        tile: u32,
    },
    /// The GEMM, `BiasRelu` and `ReduceSum` in one.
    FusedGemm {
        tile: u32,
    },
    /// What the results are checked against.
    ReferenceGemm,
    BiasRelu,
    ReduceSum,
    ReluBackward,
    /// PyTorch's fill, with which Triton empties the caches.
    CacheFlush,
    /// Loaded with the others and never launched.
    Transpose,
}

impl Kernel {
    pub fn is_internal(self) -> bool {
        matches!(self, Self::Fill | Self::Copy)
    }

    /// The HIP function that launches it.
    pub fn hip_call(self) -> &'static str {
        match self {
            Self::Fill => "hipMemset",
            Self::Copy => "hipMemcpy",
            _ => "hipLaunchKernel",
        }
    }

    pub fn mangled(self) -> String {
        match self {
            Self::Fill => "__amd_rocclr_fillBufferAligned".into(),
            Self::Copy => "__amd_rocclr_copyBuffer".into(),
            Self::Gemm { tile } => format!("_Z4gemmILi{tile}EfEvPKT0_S2_PS0_i"),
            Self::GemmTrial { tile } => format!("_Z10gemm_trialILi{tile}EfEvPKT0_S2_PS0_i"),
            Self::FusedGemm { tile } => format!("_Z10fused_gemmILi{tile}EfEvPKT0_S2_PS0_i"),
            Self::ReferenceGemm => "_Z14reference_gemmPKfS0_Pfi".into(),
            Self::BiasRelu => "_Z9bias_reluPfPKfi".into(),
            Self::ReduceSum => "_Z10reduce_sumPKfPfi".into(),
            Self::ReluBackward => "_Z13relu_backwardPfPKfi".into(),
            Self::CacheFlush => {
                "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIiEESt5arrayIPcLm1EEEEviT0_T1_"
                    .into()
            }
            Self::Transpose => "_Z9transposePKfPfi".into(),
        }
    }

    pub fn demangled(self) -> String {
        const OPERANDS: &str = "(float const*, float const*, float*, int)";
        const FILL: &str = "at::native::FillFunctor<int>, std::array<char*, 1ul>";
        match self {
            Self::Fill | Self::Copy => self.mangled(),
            Self::Gemm { tile } => format!("void gemm<{tile}, float>{OPERANDS}"),
            Self::GemmTrial { tile } => format!("void gemm_trial<{tile}, float>{OPERANDS}"),
            Self::FusedGemm { tile } => format!("void fused_gemm<{tile}, float>{OPERANDS}"),
            Self::ReferenceGemm => format!("reference_gemm{OPERANDS}"),
            Self::BiasRelu => "bias_relu(float*, float const*, int)".into(),
            Self::ReduceSum => "reduce_sum(float const*, float*, int)".into(),
            Self::ReluBackward => "relu_backward(float*, float const*, int)".into(),
            Self::CacheFlush => format!("void at::native::vectorized_elementwise_kernel<4, {FILL} >(int, {FILL})"),
            Self::Transpose => "transpose(float const*, float*, int)".into(),
        }
    }

    pub fn tile(self) -> Option<u32> {
        match self {
            Self::Gemm { tile } | Self::GemmTrial { tile } | Self::FusedGemm { tile } => Some(tile),
            _ => None,
        }
    }

    fn live_values(self) -> u32 {
        self.tile().map_or(12, |tile| (tile * 3 / 2).max(16))
    }

    pub fn vgprs(self) -> u32 {
        self.live_values().min(MAX_VGPRS)
    }

    pub fn vgpr_spills(self) -> u32 {
        self.live_values().saturating_sub(MAX_VGPRS)
    }

    pub fn sgprs(self) -> u32 {
        self.tile().map_or(18, |tile| 28 + tile / 16)
    }

    pub fn scratch_bytes(self) -> u32 {
        self.vgpr_spills() * 4
    }

    pub fn lds_bytes(self) -> u32 {
        match self {
            Self::Gemm { tile } | Self::GemmTrial { tile } | Self::FusedGemm { tile } => tile * 128,
            Self::ReduceSum => 1024,
            Self::Transpose => 4224,
            Self::Fill | Self::Copy | Self::ReferenceGemm | Self::BiasRelu | Self::ReluBackward | Self::CacheFlush => 0,
        }
    }
}

/// One dispatch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: Kernel,
    /// In workgroups.
    pub grid: Extent,
    pub block: Extent,
    /// Rows of the matrices, of which the grid may cover only a part.
    pub size: u32,
    /// How much longer than usual the host leaves the GPU idle before this launch.
    pub idle_ns: u64,
    /// How long this launch takes, in millionths of its usual time. The workload puts its noise here.
    pub time_ppm: u32,
    /// Its rows in LDS start in one bank, so reading a column conflicts.
    pub is_unpadded: bool,
}

impl Launch {
    /// The launch of `kernel` that covers a square matrix of `size` rows.
    pub fn over(kernel: Kernel, size: u32) -> Self {
        let (grid, block) = match kernel.tile() {
            Some(tile) => ((size.div_ceil(tile), size.div_ceil(tile), 1), (16, 16, 1)),
            None => ((size.saturating_mul(size).div_ceil(4096), 1, 1), (256, 1, 1)),
        };
        Self { kernel, grid, block, size, idle_ns: 0, time_ppm: 1_000_000, is_unpadded: false }
    }

    pub fn groups(&self) -> u64 {
        volume(self.grid)
    }

    pub fn threads_per_group(&self) -> u64 {
        volume(self.block)
    }

    pub fn waves_per_group(&self) -> u64 {
        self.threads_per_group().div_ceil(WAVE_SIZE.into())
    }

    pub fn threads(&self) -> u64 {
        self.groups() * self.threads_per_group()
    }

    pub fn waves(&self) -> u64 {
        self.groups() * self.waves_per_group()
    }

    pub fn grid_in_threads(&self) -> Extent {
        let (grid, block) = (self.grid, self.block);
        (grid.0 * block.0, grid.1 * block.1, grid.2 * block.2)
    }
}

fn volume((x, y, z): Extent) -> u64 {
    u64::from(x) * u64::from(y) * u64::from(z)
}
