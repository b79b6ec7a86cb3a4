//! A saved list of one run's dispatches: a HIP runtime log or a kernel trace.

use std::path::Path;

use super::error::{Fault, InFile, ProfileError};
use super::file_kind::{FileKind, identify};
use super::rows::RunFiles;
use super::{hip_log, input};
use rgp_capture_model::DispatchList;

/// Why a run or a log may show no dispatches, with the remedies.
pub const NO_DISPATCH_REASONS: &str = "Likely reasons: the program ended before it launched a kernel, or found no GPU; it does not use HIP; a launcher \
     cleared AMD_LOG_LEVEL or hid the program's stderr; AMD_LOG_LEVEL was below 3, AMD_LOG_MASK left out kernels, or \
     AMD_LOG_LEVEL_FILE sent the log elsewhere; or only stdout was saved, and the runtime logs to stderr.";

/// Any file but a kernel trace is read as a log, since the runtime's first line may come late.
pub fn read_dispatch_file(path: &Path) -> Result<DispatchList, ProfileError> {
    let list = match identify(path)? {
        FileKind::KernelTrace => DispatchList::from(RunFiles::of_kernel_trace(path).read()?),
        _ => input::open_bytes(path).and_then(|log| Ok(hip_log::read_log(log)?)).in_file(path)?,
    };
    if list.is_empty() {
        let reason = match &list.failure {
            Some(failure) => format!("it holds no dispatches. {failure}"),
            None => format!(
                "it holds no dispatches: it has neither a HIP runtime log's kernel lines nor rows under a Kernel_Name \
                 column. {}{NO_DISPATCH_REASONS}",
                String::from_iter(list.remarks.iter().map(|remark| format!("{remark} ")))
            ),
        };
        return Err(Fault::Unsupported(reason).at(path));
    }
    Ok(list)
}
