//! The real window, runner and simulator, clicked through without a display.

mod capture;
mod counters;
mod desk;
mod frames;
mod history;
mod keyboard;
mod logs;
mod picker;
mod plans;
mod results;
#[cfg(target_os = "linux")]
mod snapshots;
