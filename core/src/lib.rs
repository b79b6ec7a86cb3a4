//! The capture engine. Imports run down this list, never up:
//! `exchange` and `handoff`, `runner` and `summary`, `panel` and `rocprof`, `tool`, `store`, `process`, `formats`, `model`.

pub mod exchange;
pub mod formats;
pub mod handoff;
pub mod model;
pub mod panel;
pub mod process;
pub mod rocprof;
pub mod runner;
pub mod store;
pub mod summary;
pub mod tool;
