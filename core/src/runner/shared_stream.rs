//! Sorts the lines of a stream that a tool shares with its target, and folds those that the tool repeats without end.

use std::collections::BTreeMap;

use crate::tools::Speaker;
use rgp_capture_model::words::counted;

/// How often a repeating line is kept: enough to show that it repeats.
const KEPT_REPEATS: u64 = 3;

pub(super) struct SharedStream {
    speaker: fn(&str) -> Speaker,
    repeats: BTreeMap<String, u64>,
    /// The target has printed something since the tool last did.
    has_target_spoken: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    Target,
    Tool,
    Folded,
}

impl SharedStream {
    pub(super) fn new(speaker: fn(&str) -> Speaker) -> Self {
        Self { speaker, repeats: BTreeMap::new(), has_target_spoken: false }
    }

    pub(super) fn sort(&mut self, text: &str) -> Line {
        match (self.speaker)(text) {
            Speaker::Target => {
                self.has_target_spoken |= !text.trim().is_empty();
                Line::Target
            }
            Speaker::Tool => Line::Tool,
            Speaker::ToolInALoop(same) => {
                let count = self.repeats.entry(same.to_owned()).or_default();
                *count += 1;
                if *count > KEPT_REPEATS { Line::Folded } else { Line::Tool }
            }
        }
    }

    /// Whether the target has printed something since this was last asked.
    pub(super) fn take_has_target_spoken(&mut self) -> bool {
        std::mem::take(&mut self.has_target_spoken)
    }

    /// A line that stands for each that was folded.
    pub(super) fn folded(&self) -> Vec<String> {
        let folded = self.repeats.iter().filter(|(_, count)| **count > KEPT_REPEATS);
        folded
            .map(|(same, count)| format!("[rgp-capture folded {} of: {same}]", counted(count - KEPT_REPEATS, "repeat")))
            .collect()
    }
}
