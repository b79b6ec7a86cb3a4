//! The rgp-capture program: the window, the command line and the simulator.

pub mod cli;
pub mod demo;
mod diagnose;
mod handshake;
mod start;
#[cfg(feature = "window")]
pub mod window;
