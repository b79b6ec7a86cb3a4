//! Plans, records and causes: values only, with no I/O.

pub mod attempt;
pub mod cause;
pub mod choice;
pub mod command;
pub mod comparability;
pub mod compare;
pub mod dispatch_list;
pub mod kernel_name;
pub mod manifest;
pub mod plan;
pub mod plan_check;
pub mod problem;
mod secret_patterns;
mod secret_spellings;
pub mod secrets;
pub mod system;
pub mod trace;
pub mod variants;
pub mod words;
