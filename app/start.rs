//! How the window is started, by either program.

use std::path::PathBuf;

use rgp_capture_model::Tool;

/// What the window opens with.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Start {
    /// The last plan, if there was one.
    #[default]
    Nothing,
    /// A plan, or anything else that can be dropped on the window.
    Plan(PathBuf),
    Demo(Tool),
}
