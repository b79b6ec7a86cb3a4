//! Plans, records and causes: values only, with no I/O.

pub mod artifact;
pub mod attempt;
pub mod capture;
pub mod cause;
pub(crate) mod choice;
pub mod command;
mod comparability;
pub(crate) mod conditions;
pub mod diagnostic;
pub mod dispatch_list;
pub mod dispatch_window;
pub mod figures;
pub(crate) mod gpu_state;
pub mod host;
pub mod kernel_name;
pub mod manifest;
pub mod numbers;
pub mod plan;
pub mod plan_check;
pub mod profile;
pub mod ranges;
pub mod repeats;
pub mod system;
pub mod trace;
pub mod variants;
pub mod words;
