//! The capture engine. Imports run down this list, never up:
//! `remote`, `runner`, `import`, `replay`, `export`, `handoff`, `report`, `tools`, `analysis`, `counters`, `store`,
//! `process`, `formats`, `secrets`, `model`.

#![warn(unreachable_pub)]

pub mod analysis;
pub mod counters;
pub mod export;
pub mod formats;
pub mod handoff;
pub mod import;
pub mod model;
pub mod process;
pub mod remote;
pub mod replay;
pub mod report;
pub mod runner;
pub mod secrets;
pub mod store;
pub mod tools;
