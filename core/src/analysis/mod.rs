//! From a profile to figures. Everything here is pure, and knows nothing of capturing.

pub mod changes;
pub mod definitions;
pub mod findings;
mod join;
mod kernels;
mod measure;
pub mod occupancy;
pub mod operations;
pub(crate) mod peaks;
pub(crate) mod speed_of_light;
pub mod statistics;
pub mod verdicts;

pub use join::{Analysis, join};
pub use kernels::KernelTotal;
pub(crate) use kernels::kernel_totals;
pub use measure::{Selection, measure, measure_run};
