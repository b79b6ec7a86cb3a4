//! Log files, and how far they have grown.
//!
//! `X.log` is plain text. `X.times` beside it has rows of `<first line, from 0> <milliseconds>`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::model::cause::Exit;
use crate::secrets::Redactor;

/// The window shows hundredths of a second.
const TIME_STEP_MS: u128 = 10;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogState {
    /// How much of the file is written; always whole lines.
    pub lines: u64,
    pub bytes: u64,
    /// A progress bar or prompt, which is not in the file.
    pub unfinished: String,
    pub process: ProcessState,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ProcessState {
    #[default]
    NotStarted,
    Running,
    Ended(Option<Exit>),
}

/// A log that may still be growing. Readers look at its state at their own pace, so that no
/// message is sent per line and a slow reader never holds up the target.
#[derive(Debug, Clone)]
pub struct LiveLog {
    pub path: PathBuf,
    state: Arc<Mutex<LogState>>,
}

impl LiveLog {
    pub fn state(&self) -> LogState {
        self.lock().clone()
    }

    pub fn set_process(&self, process: ProcessState) {
        self.lock().process = process;
    }

    fn lock(&self) -> MutexGuard<'_, LogState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct LogWriter {
    live: LiveLog,
    text: File,
    times: File,
    redactor: Redactor,
    began: Instant,
    last_time_ms: Option<u128>,
    pending: String,
    pending_lines: u64,
}

impl LogWriter {
    /// Times count from `began`. Secrets are masked before they reach the disk.
    pub fn create(path: &Path, began: Instant, redactor: &Redactor) -> io::Result<Self> {
        Ok(Self {
            live: LiveLog { path: path.to_owned(), state: Arc::default() },
            text: File::create_new(path)?,
            times: File::create_new(path.with_extension("times"))?,
            redactor: redactor.clone(),
            began,
            last_time_ms: None,
            pending: String::new(),
            pending_lines: 0,
        })
    }

    pub fn live(&self) -> LiveLog {
        self.live.clone()
    }

    pub fn push(&mut self, line: &str) {
        self.pending.push_str(line);
        self.pending.push('\n');
        self.pending_lines += 1;
    }

    /// Writes the pushed lines. After an error they are dropped, so that memory stays flat.
    pub fn flush(&mut self, unfinished: &str) -> io::Result<()> {
        let written = self.write_pending();
        self.pending.clear();
        self.pending_lines = 0;
        self.live.lock().unfinished = self.redactor.mask(unfinished).into_owned();
        written
    }

    fn write_pending(&mut self) -> io::Result<()> {
        if self.pending_lines == 0 {
            return Ok(());
        }
        let now_ms = self.began.elapsed().as_millis();
        if self.last_time_ms.is_none_or(|last| now_ms >= last + TIME_STEP_MS) {
            self.last_time_ms = Some(now_ms);
            let first_line = self.live.lock().lines;
            self.times.write_all(format!("{first_line} {now_ms}\n").as_bytes())?;
        }
        let text = self.redactor.mask(&self.pending);
        self.text.write_all(text.as_bytes())?;
        let mut state = self.live.lock();
        state.lines += self.pending_lines;
        state.bytes += text.len() as u64;
        Ok(())
    }
}
