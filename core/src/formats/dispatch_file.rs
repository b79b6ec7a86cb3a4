//! A saved list of dispatches: a HIP runtime log or a kernel trace, told apart by content.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::kernel_trace::{self, KernelTraceError};
use super::{hip_log, table, text};
use crate::model::dispatch_list::DispatchList;

/// Why a run or a log may show no dispatches, with the remedies.
pub const NO_DISPATCH_REASONS: &str = "Likely reasons: the program ended before it launched a kernel, or found no GPU; it does not use HIP; a launcher \
     cleared AMD_LOG_LEVEL or hid the program's stderr; AMD_LOG_LEVEL was below 3, AMD_LOG_MASK left out kernels, or \
     AMD_LOG_LEVEL_FILE sent the log elsewhere; or only stdout was saved, and the runtime logs to stderr.";

#[derive(Debug, thiserror::Error)]
pub enum DispatchFileError {
    #[error("cannot read {}: {reason}; check the path", path.display())]
    Unreadable { path: PathBuf, reason: io::Error },

    #[error("{}: {reason}", path.display())]
    KernelTrace { path: PathBuf, reason: KernelTraceError },

    #[error(
        "{} is {kind}; choose a HIP runtime log, or the *_kernel_trace.csv that \
         `rocprofv3 --kernel-trace --output-format csv` writes",
        path.display()
    )]
    OtherKind { path: PathBuf, kind: &'static str },

    #[error(
        "{} holds no dispatches: it has neither a HIP runtime log's kernel lines nor rows under \
         a Kernel_Name column. {NO_DISPATCH_REASONS}",
        path.display()
    )]
    NoDispatches { path: PathBuf },
}

pub fn read_dispatch_file(path: &Path) -> Result<DispatchList, DispatchFileError> {
    let unreadable = |reason| DispatchFileError::Unreadable { path: path.to_owned(), reason };
    let mut file = File::open(path).map_err(unreadable)?;
    let mut head = Vec::new();
    file.by_ref().take(table::HEADER_SEARCH_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    let head_text = text::decode(&head);
    let whole = head.as_slice().chain(file);

    // A program may print a table of its own into its log.
    let is_log = head_text.lines().any(hip_log::is_runtime_line);
    let list = if !is_log && table::has_column(head_text.as_bytes(), kernel_trace::NAME_COLUMN) {
        kernel_trace::read_from(whole)
            .map_err(|reason| DispatchFileError::KernelTrace { path: path.to_owned(), reason })?
    } else if let Some(kind) = other_kind(&head_text).filter(|_| !is_log) {
        return Err(DispatchFileError::OtherKind { path: path.to_owned(), kind });
    } else {
        hip_log::read_log(whole).map_err(unreadable)?
    };
    if list.is_empty() {
        return Err(DispatchFileError::NoDispatches { path: path.to_owned() });
    }
    Ok(list)
}

/// Files that lie beside the right one, and are easily chosen in its place.
fn other_kind(head: &str) -> Option<&'static str> {
    let by_magic = [
        ("SQLite format 3", "a database, which rocprofv3 writes by default"),
        ("PK\x03\x04", "a workbook or a zip archive"),
        ("AMD_RDF ", "a trace, which `verify` reads"),
        ("B00P", "a trace, which `verify` reads"),
    ];
    let by_column = [
        ("TotalDurationNs", "a table of statistics, without the order of launches"),
        ("Logical_Node_Id", "a table of the machine's processors"),
    ];
    let found = by_magic
        .iter()
        .find(|(magic, _)| head.starts_with(magic))
        .or_else(|| by_column.iter().find(|(column, _)| table::has_column(head.as_bytes(), column)));
    found.map(|&(_, kind)| kind)
}
