//! Hardware counters: ROCm's catalogue, the metrics made of them, and their split into passes.

mod catalogue;
mod expansion;
pub(crate) mod expression;
pub mod liveness;
pub(crate) mod metrics;
mod packing;
mod passes;
pub(crate) mod plausibility;
mod request;
mod schema;
mod slots;

pub use catalogue::{Catalogue, CatalogueError, Counter, Counters, Definition};
pub use expansion::Event;
pub(crate) use passes::ALWAYS_COUNTING;
pub use passes::{BlockRow, Pass, PassPlan, Role, Slot};
pub use request::{Preset, RequestError};
pub use slots::slots;

#[cfg(test)]
mod tests;
