//! Hardware counters: ROCm's catalogue, the metrics made of them, and their split into passes.

mod catalogue;
mod expansion;
pub mod expression;
pub mod liveness;
pub mod metrics;
mod packing;
mod passes;
mod request;
mod schema;
mod slots;

pub use catalogue::{Catalogue, CatalogueError, Counter, Counters, Definition};
pub use expansion::{BrokenCounter, Event, Expansion};
pub use passes::{ALWAYS_COUNTING, BlockRow, Pass, PassPlan, Role, Slot, Split};
pub use request::{Preset, RequestError};
pub use slots::slots;

#[cfg(test)]
mod tests;
