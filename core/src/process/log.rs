//! Log files, and how far they have grown.
//!
//! `X.log` is plain text. `X.times` beside it has rows of `<first line, from 0> <milliseconds>`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::terminal::{CONSOLE_COLUMNS, MAX_LINE_CHARS};
use serde::{Deserialize, Serialize};

use rgp_capture_model::Exit;
use rgp_capture_model::secrets::{LineMasker, Redactor};
use rgp_capture_model::words::{bytes, counted};

/// A longer log keeps this much of its start, and this much of its end.
const KEPT_START: u64 = 128 << 20;
const KEPT_END: usize = 8 << 20;
/// Starts the line that stands for the middle of such a log.
pub(crate) const LEFT_OUT: &str = "[rgp-capture left out ";
/// Where a long line may have been wrapped: by us, or by a Windows pseudo-console.
pub(crate) const WRAP_WIDTHS: [usize; 2] = [MAX_LINE_CHARS, CONSOLE_COLUMNS as usize];

/// The window shows hundredths of a second.
const TIME_STEP_MS: u128 = 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LogState {
    /// How much of the file is written; always whole lines.
    pub lines: u64,
    pub bytes: u64,
    /// A progress bar or prompt, which is not in the file.
    pub unfinished: String,
    pub process: ProcessState,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProcessState {
    #[default]
    NotStarted,
    Running,
    Ended(Option<Exit>),
}

/// A log that may still be growing. Readers look at its state at their own pace, so that no
/// message is sent per line and a slow reader never holds up the target.
///
/// In JSON it is its path.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LiveLog {
    pub path: PathBuf,
    #[serde(skip)]
    state: Arc<Mutex<LogState>>,
}

impl LiveLog {
    pub fn state(&self) -> LogState {
        self.lock().clone()
    }

    pub(crate) fn set_state(&self, state: LogState) {
        *self.lock() = state;
    }

    pub(crate) fn set_process(&self, process: ProcessState) {
        self.lock().process = process;
    }

    fn lock(&self) -> MutexGuard<'_, LogState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct LogWriter {
    live: LiveLog,
    text: File,
    times: File,
    masker: LineMasker,
    began: Instant,
    last_time_ms: Option<u128>,
    kept_start: u64,
    end: End,
    last_line: String,
}

/// What came after the start was full. It is written when the program ends, so that the file only ever grows.
#[derive(Default)]
struct End {
    limit: usize,
    /// Each of whole lines.
    blocks: VecDeque<String>,
    bytes: usize,
    lines_left_out: usize,
}

impl End {
    fn add(&mut self, block: String) {
        self.bytes += block.len();
        self.blocks.push_back(block);
        while self.bytes > self.limit && self.blocks.len() > 1 {
            let oldest = self.blocks.pop_front().unwrap_or_default();
            self.bytes -= oldest.len();
            self.lines_left_out += count_lines(&oldest);
        }
    }

    fn last_line(&self) -> Option<&str> {
        self.blocks.back()?.lines().next_back()
    }
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

impl LogWriter {
    /// Times count from `began`. Secrets are masked before they reach the disk.
    pub(crate) fn create(path: &Path, began: Instant, redactor: &Redactor) -> io::Result<Self> {
        Ok(Self {
            live: LiveLog { path: path.to_owned(), state: Arc::default() },
            text: File::create_new(path)?,
            times: File::create_new(path.with_extension("times"))?,
            masker: LineMasker::new(redactor, &WRAP_WIDTHS[..if cfg!(windows) { 2 } else { 1 }]),
            began,
            last_time_ms: None,
            kept_start: KEPT_START,
            end: End { limit: KEPT_END, ..End::default() },
            last_line: String::new(),
        })
    }

    pub(crate) fn live(&self) -> LiveLog {
        self.live.clone()
    }

    pub(crate) fn push(&mut self, line: &str) {
        self.masker.push(line);
    }

    /// Writes the pushed lines. After an error they are dropped, so that memory stays flat.
    pub(crate) fn flush(&mut self, unfinished: &str) -> io::Result<()> {
        let text = self.masker.take();
        if let Some(line) = text.trim_end().lines().next_back() {
            line.clone_into(&mut self.last_line);
        }
        let written = if text.is_empty() { Ok(()) } else { self.keep(text) };
        // Past its limit a log still shows its latest line.
        let latest = self.end.last_line().filter(|_| unfinished.is_empty());
        self.live.lock().unfinished = self.masker.redactor().mask(latest.unwrap_or(unfinished)).into_owned();
        written
    }

    /// The last flushed line that is not blank.
    pub(crate) fn last_line(&self) -> &str {
        &self.last_line
    }

    /// No more lines will come.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        self.masker.finish();
        self.flush("")?;
        self.live.lock().unfinished.clear();
        let End { blocks, lines_left_out, .. } = std::mem::take(&mut self.end);
        if lines_left_out > 0 {
            self.append(&format!("{LEFT_OUT}{} here.]\n", counted(lines_left_out, "line")))?;
        }
        blocks.iter().try_for_each(|block| self.append(block))?;
        self.blot_out_learned_secrets()
    }

    fn keep(&mut self, text: String) -> io::Result<()> {
        if self.live.lock().bytes < self.kept_start {
            return self.append(&text);
        }
        let is_first = self.end.blocks.is_empty();
        self.end.add(text);
        if is_first {
            let (start, end) = (bytes(self.kept_start), bytes(self.end.limit as u64));
            self.append(&format!("[rgp-capture: this log has reached {start}. Its last {end} follow at its end.]\n"))?;
        }
        Ok(())
    }

    fn append(&mut self, text: &str) -> io::Result<()> {
        let now_ms = self.began.elapsed().as_millis();
        if self.last_time_ms.is_none_or(|last| now_ms >= last + TIME_STEP_MS) {
            self.last_time_ms = Some(now_ms);
            let first_line = self.live.lock().lines;
            self.times.write_all(format!("{first_line} {now_ms}\n").as_bytes())?;
        }
        self.text.write_all(text.as_bytes())?;
        let mut state = self.live.lock();
        state.lines += count_lines(text) as u64;
        state.bytes += text.len() as u64;
        Ok(())
    }

    /// A value may be printed bare before it is printed by name. Stars of its own length move no reader's place.
    fn blot_out_learned_secrets(&mut self) -> io::Result<()> {
        const BLOCK: u64 = 1 << 20;
        if self.masker.learned().is_empty() {
            return Ok(());
        }
        let learned = Redactor::new(self.masker.learned().iter().cloned());
        let mut file = BufReader::new(File::open(&self.live.path)?);
        let mut start = 0;
        loop {
            let mut block = Vec::new();
            file.by_ref().take(BLOCK).read_to_end(&mut block)?;
            file.read_until(b'\n', &mut block)?;
            if block.is_empty() {
                return self.text.seek(SeekFrom::End(0)).map(drop);
            }
            for copy in learned.copies(&String::from_utf8_lossy(&block), false) {
                self.text.seek(SeekFrom::Start((start + copy.start) as u64))?;
                self.text.write_all("*".repeat(copy.len()).as_bytes())?;
            }
            start += block.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The file's text, and the line on show before the end.
    fn logged(lines: impl IntoIterator<Item = String>) -> (String, String) {
        let folder = tempfile::tempdir().unwrap();
        let mut log = LogWriter::create(&folder.path().join("a.log"), Instant::now(), &Redactor::default()).unwrap();
        log.kept_start = 100;
        log.end.limit = 20;
        for line in lines {
            log.push(&line);
            log.flush("").unwrap();
        }
        let shown = log.live().state().unfinished;
        log.finish().unwrap();
        let (text, state) = (std::fs::read_to_string(&log.live.path).unwrap(), log.live().state());
        assert_eq!((state.lines, state.bytes), (text.lines().count() as u64, text.len() as u64));
        (text, shown)
    }

    #[test]
    fn a_full_log_keeps_its_start_and_its_end_and_stays_live() {
        let (text, shown) = logged((0..1000).map(|number| format!("line {number:04}")));
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!((lines[0], lines[9], &*shown), ("line 0000", "line 0009", "line 0999"));
        assert_eq!(lines[11..], ["[rgp-capture left out 988 lines here.]", "line 0998", "line 0999"]);
    }

    #[test]
    fn a_value_is_masked_also_where_it_was_printed_before_its_name() {
        let (text, _) = logged(["é login x7Kq2mZ9", "API_KEY=x7Kq2mZ9"].map(String::from));
        assert_eq!(text, "é login ********\nAPI_KEY=***masked***\n");
    }
}
