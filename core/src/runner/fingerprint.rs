//! The facts that tell, weeks later, what exactly was run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::formats::sha256;
use crate::model::manifest::{Manifest, Origin};
use crate::model::plan::Variables;
use crate::process::keeper::detach;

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

pub fn inherited_environment() -> Variables {
    std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect()
}

/// The inherited variables that steer the GPU and that the plan does not set, by name.
pub fn gpu_environment(set_by_plan: &Variables) -> Variables {
    let mut env = inherited_environment();
    env.retain(|name, _| {
        let upper = name.to_ascii_uppercase();
        GPU_PREFIXES.iter().any(|prefix| upper.starts_with(prefix))
            && !upper.contains("HOSTNAME")
            && !set_by_plan.contains_key(name)
    });
    env.sort_keys();
    env
}

/// Reads a program again only when it has changed.
#[derive(Debug, Default)]
pub struct ProgramHashes(HashMap<(PathBuf, u64, SystemTime), String>);

impl ProgramHashes {
    pub fn of(&mut self, program: &Path) -> Option<String> {
        let file = program.metadata().ok().filter(|file| file.is_file())?;
        let key = (program.to_owned(), file.len(), file.modified().ok()?);
        if !self.0.contains_key(&key) {
            self.0.insert(key.clone(), sha256::of_file(program).ok()?);
        }
        self.0.get(&key).cloned()
    }

    /// For each capture, whether its program has changed since its good trace was taken.
    pub fn changed_since(&mut self, manifest: &Manifest) -> Vec<bool> {
        let captures = manifest.captures.iter();
        let changed = captures.map(|capture| {
            // An imported record names files on another machine.
            let mut builds = capture.good_attempts().filter(|_| manifest.origin != Origin::Imported);
            builds.any(|attempt| {
                let now = attempt.program.as_ref().and_then(|program| self.of(Path::new(program)));
                now.zip(attempt.program_sha256.as_ref()).is_some_and(|(now, then)| now != *then)
            })
        });
        changed.collect()
    }
}

/// The commit of the checkout that holds the program or, failing that, its working folder.
pub(super) fn git_commit(program: &Path, cwd: &Path) -> Option<String> {
    let is_checkout = |folder: &&Path| folder.ancestors().any(|ancestor| ancestor.join(".git").exists());
    let folder = program.parent().into_iter().chain([cwd]).find(is_checkout)?;
    let mut git = Command::new("git");
    git.args(["rev-parse", "--verify", "HEAD"]).current_dir(folder).stdin(Stdio::null());
    detach(&mut git);
    let answer = git.output().ok().filter(|answer| answer.status.success())?;
    Some(String::from_utf8_lossy(&answer.stdout).trim().to_owned())
}
