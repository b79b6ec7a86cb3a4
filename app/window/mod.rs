//! The window: a thin client of the runner, redrawn from its state on every frame.

pub mod action;
pub mod log_pane;
pub mod task;
pub mod theme;
pub mod widgets;
