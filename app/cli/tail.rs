//! Copies a growing log to stderr.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Take, Write};
use std::time::{Duration, Instant};

use rgp_capture_core::process::{LiveLog, LogState, ProcessState};
use rgp_capture_core::runner::Pane;

use super::print::say;

/// A progress bar is repeated as a line, this often at most.
const UNFINISHED_EVERY: Duration = Duration::from_secs(1);

pub struct Tail {
    prefix: String,
    log: LiveLog,
    pub has_ended: bool,
    /// Limited to the whole lines written so far.
    file: Option<BufReader<Take<File>>>,
    read_bytes: u64,
    unfinished: (String, Instant),
    /// A log of some of the same lines, which get its prefix.
    excerpt: Option<Box<Self>>,
    /// Its lines that this log has yet to reach.
    awaited: HashSet<Vec<u8>>,
}

impl Tail {
    pub fn new(prefix: String, pane: Pane) -> Self {
        say(format!("{prefix}> {}", pane.command.typed()));
        Self {
            prefix,
            file: File::open(&pane.log.path).ok().map(|file| BufReader::with_capacity(1 << 16, file.take(0))),
            log: pane.log,
            has_ended: false,
            read_bytes: 0,
            unfinished: (String::new(), Instant::now()),
            excerpt: None,
            awaited: HashSet::new(),
        }
    }

    pub fn mark_lines_of(&mut self, excerpt: Self) {
        self.excerpt = Some(Box::new(excerpt));
    }

    pub fn print_news(&mut self) {
        let state = self.log.state();
        self.has_ended = matches!(state.process, ProcessState::Ended(_));
        // The log file has every line, whatever becomes of stderr.
        if state.bytes > self.read_bytes && self.copy_lines(&state).is_err() {
            self.file = None;
        }
        let (shown, shown_at) = &self.unfinished;
        if !state.unfinished.is_empty() && state.unfinished != *shown && shown_at.elapsed() >= UNFINISHED_EVERY {
            say(format!("{}{}", self.prefix, state.unfinished));
            self.unfinished = (state.unfinished, Instant::now());
        }
    }

    fn for_each_new_line(
        &mut self,
        state: &LogState,
        mut visit: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.get_mut().set_limit(state.bytes - self.read_bytes);
        self.read_bytes = state.bytes;
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line)? > 0 {
            visit(&line)?;
            line.clear();
        }
        Ok(())
    }

    fn copy_lines(&mut self, state: &LogState) -> io::Result<()> {
        let mut awaited = std::mem::take(&mut self.awaited);
        let mut prefixes = [self.prefix.clone(), String::new()];
        if let Some(excerpt) = &mut self.excerpt {
            prefixes[1].clone_from(&excerpt.prefix);
            excerpt.for_each_new_line(&excerpt.log.state(), |line| {
                awaited.insert(line.to_owned());
                Ok(())
            })?;
        }
        let mut stderr = BufWriter::with_capacity(1 << 16, io::stderr().lock());
        self.for_each_new_line(state, |line| {
            let is_of_excerpt = !awaited.is_empty() && awaited.remove(line);
            stderr.write_all(prefixes[usize::from(is_of_excerpt)].as_bytes())?;
            stderr.write_all(line)
        })?;
        self.awaited = awaited;
        stderr.flush()
    }
}
