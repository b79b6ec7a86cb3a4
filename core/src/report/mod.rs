//! A session's figures, ranking and findings: one value that the window, the terminal and every export show.

pub mod compare;
pub mod measure;
