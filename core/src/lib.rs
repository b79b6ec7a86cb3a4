//! The capture engine. Imports run down this list, never up:
//! `runner`, then `panel` and `rocprof`, `store`, `process`, `formats`, `model`.

pub mod formats;
pub mod model;
pub mod process;
pub mod rocprof;
pub mod summary;
