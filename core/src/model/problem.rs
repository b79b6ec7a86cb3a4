//! What stands in the way of a capture, found before anything starts.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// A plan field such as `target.program`, or a part of the set-up such as `suite`.
    pub field: String,
    pub message: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(field: impl Into<String>, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}.", self.field, self.message, self.remedy)
    }
}

impl std::error::Error for Problem {}
