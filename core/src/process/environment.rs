//! The variables that the workbench inherited, and passes on.

use rgp_capture_model::Variables;
pub use rgp_capture_model::secrets::inherited_environment;

const GPU_PREFIXES: [&str; 19] = [
    "HIP_",
    "HSA_",
    "GPU_",
    "ROCR_",
    "TRITON_",
    "GGML_",
    "AMD_",
    "ROCM_",
    "ROC_",
    "PAL_",
    "RDP_",
    "RADV_",
    "MIOPEN_",
    "ROCBLAS_",
    "HIPBLASLT_",
    "PYTORCH_",
    "TORCHINDUCTOR_",
    "ROCPROFILER_",
    "CUDA_VISIBLE_",
];

pub(crate) fn steers_the_gpu(variable: &str) -> bool {
    let upper = variable.to_ascii_uppercase();
    GPU_PREFIXES.iter().any(|prefix| upper.starts_with(prefix)) && !upper.contains("HOSTNAME")
}

/// The inherited variables that steer the GPU and that the plan does not set, by name.
pub(crate) fn gpu_environment(set_by_plan: &Variables) -> Variables {
    let mut env = inherited_environment();
    env.retain(|name, _| steers_the_gpu(name) && !set_by_plan.contains_key(name));
    env.sort_keys();
    env
}

/// The handshake: each holds the path of a file that comes to exist, when tracing begins and at the verdict.
pub(crate) const ARMED_VARIABLE: &str = "RGP_CAPTURE_ARMED_FILE";
pub(crate) const DONE_VARIABLE: &str = "RGP_CAPTURE_DONE_FILE";
