//! ROCm's `rocprofv3`: the capture tool on Linux.

mod command;
pub(crate) mod copies;
pub mod counters;
mod gpus;
pub mod import;
pub mod install;
mod judge;
mod lines;
mod machine;
pub mod output;
pub mod probe;
mod shape;
mod survey;
mod tool;

pub use tool::Rocprof;
