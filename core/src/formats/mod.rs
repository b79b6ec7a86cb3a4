//! Pure readers: traces, code objects, dispatch logs and CSV files.

pub mod agent_csv;
pub mod counter_csv;
pub mod dispatch_file;
pub mod hip_log;
pub mod kernel_trace;
pub mod number;
pub mod sha256;
pub mod table;
pub mod text;
pub mod trace;

#[cfg(test)]
pub(crate) mod mutation;
