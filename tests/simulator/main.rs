//! The simulator's own behaviour, driven directly and read back with core's readers.

mod bench;
mod panel;
mod rocprof;
mod steps;
mod traces;
mod workload;
