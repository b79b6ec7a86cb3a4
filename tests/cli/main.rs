//! End to end, through the real binary and the simulator.

mod aim;
mod bad_input;
mod capture;
mod faults;
mod processes;
mod rerun;
mod rocprof;
mod sandbox;
mod setup;
