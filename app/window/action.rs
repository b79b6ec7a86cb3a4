//! Everything that the user can ask of the window. Menus, buttons and keys only queue one of
//! these, and the shell carries it out after the frame.

use std::path::PathBuf;

use super::theme::Tone;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Capture,
    History,
    Counters,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    ShowTab(Tab),
    /// A plan, session folder, dispatch log or export, as if it had been dropped on the window.
    OpenPath(PathBuf),
    /// Shows the session in this folder on the Capture tab, with its plan in the form.
    OpenSession(PathBuf),
    /// Opens that session, then captures what it still owes.
    RerunSession(PathBuf),
    /// Shows a file or folder in the system's file manager.
    Reveal(PathBuf),
    /// Tells the user how something went, above the open tab.
    Notify(Tone, String),
}
