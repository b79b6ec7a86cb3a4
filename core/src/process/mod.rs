//! Child processes: pseudo-terminals, process trees and log files.

pub mod child;
pub mod environment;
pub(crate) mod git;
pub mod keeper;
pub mod log;
pub mod log_reader;
pub mod observation;
pub mod paths;
pub mod procfs;
pub mod programs;
pub(crate) mod terminal;
