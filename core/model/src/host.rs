//! Another machine, and the user's own way to it.

use serde::{Deserialize, Serialize};

use super::diagnostic::{Code, Diagnostic};

/// The name that stands for this machine.
pub const LOCAL: &str = "local";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    pub name: String,
    /// Runs the command that follows it there: `ssh gpu1`, or `ssh login srun -n 1 --gpus 1`.
    pub prefix: Vec<String>,
    /// Lines for `sh` there, run first.
    pub setup: Vec<String>,
    /// Where a plan's relative paths start there.
    pub folder: Option<String>,
    /// An rgp-capture that is installed there. It is started directly, with no `sh`.
    pub program: Option<String>,
}

impl Host {
    pub fn problem(&self) -> Option<Diagnostic> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
        let (text, advice) = if self.name.is_empty() || !self.name.chars().all(is_plain) {
            ("a machine's name is letters, digits, -, _, . and @", "Choose another")
        } else if self.name.eq_ignore_ascii_case(LOCAL) {
            ("`local` stands for this machine", "Choose another name")
        } else if self.prefix.first().is_none_or(|program| program.trim().is_empty()) {
            ("the prefix is empty", "Give the command that leads there, such as ssh gpu1")
        } else if self.program.is_some() && !self.setup.is_empty() {
            ("an installed program is started with no shell, so set-up lines cannot run", "Leave one of them out")
        } else {
            return None;
        };
        Some(Diagnostic::new(Code::Host, text, advice))
    }
}
