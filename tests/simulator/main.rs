//! The simulator's own behaviour, driven directly and read back with core's readers.

mod bench;
mod panel;
mod rocprof;
mod traces;
mod workload;
