//! How far one job on the other machine has come.

use std::time::{Duration, Instant};

use crate::process::{LiveLog, ProcessState};
use crate::remote::link::Link;
use crate::runner::{Ending, RunError};
use rgp_capture_model::Attempt;

const WORDS_KEPT: usize = 3;

pub(crate) enum Phase {
    Starting {
        has_script_run: bool,
    },
    /// Our program runs there, and awaits its assignment.
    Ready,
    Working {
        share: usize,
    },
    Ended(Option<Result<Ending, RunError>>),
}

pub(crate) struct FarJob {
    pub link: Link,
    pub phase: Phase,
    /// What the far machine calls itself, for exports to mask.
    pub host_name: String,
    pub last_heard: Instant,
    /// The latest lines that the prefix itself printed.
    pub last_words: Vec<String>,
    pub logs: Vec<LiveLog>,
    /// The place of the capture that is being attempted, and what is known here of that attempt.
    pub attempt: Option<(usize, Attempt)>,
    pub queue: Vec<usize>,
}

impl FarJob {
    pub(crate) fn new(link: Link) -> Self {
        let phase = Phase::Starting { has_script_run: false };
        Self {
            link,
            phase,
            host_name: String::new(),
            last_heard: Instant::now(),
            last_words: Vec::new(),
            logs: Vec::new(),
            attempt: None,
            queue: Vec::new(),
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    pub(crate) fn is_working(&self) -> bool {
        matches!(self.phase, Phase::Working { .. })
    }

    pub(crate) fn remember(&mut self, words: String) {
        self.last_words.push(words);
        self.last_words.drain(..self.last_words.len().saturating_sub(WORDS_KEPT));
    }

    /// The far side then cleans up and ends by itself.
    pub(crate) fn finish(&mut self, ending: Result<Ending, RunError>) {
        self.link.close_input();
        self.phase = Phase::Ended(Some(ending));
        let running = self.logs.iter().filter(|log| log.state().process == ProcessState::Running);
        for log in running {
            log.set_process(ProcessState::Ended(None));
        }
    }

    /// Ends a job that has not begun, and may be waiting in a queue.
    pub(crate) fn abandon(&mut self, ending: Result<Ending, RunError>) {
        self.link.end(Duration::from_millis(100));
        self.finish(ending);
    }

    pub(crate) fn take_ending(&mut self) -> Option<Result<Ending, RunError>> {
        if let Phase::Ended(ending) = &mut self.phase { ending.take() } else { None }
    }
}
