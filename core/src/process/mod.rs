//! Pseudo-terminals, process trees and log files.

pub mod log_reader;
