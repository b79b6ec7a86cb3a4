//! The panel's two streams, buffered as a C++ program's are.

use std::io::{self, IsTerminal, Write};

const PIPE_BUFFER: usize = 4096;
const BAR_CELLS: usize = 40;

/// On a pipe, output leaves only when the buffer fills, a bar or prompt is drawn, something goes
/// to stderr, or this is dropped.
pub struct Console {
    pending: Vec<u8>,
    terminal: bool,
    line_end: &'static str,
    bar_shown: bool,
}

impl Console {
    pub fn new(crlf: bool) -> Self {
        Self {
            pending: Vec::new(),
            terminal: io::stdout().is_terminal(),
            line_end: if crlf { "\r\n" } else { "\n" },
            bar_shown: false,
        }
    }

    /// Prints after whatever the line already holds, even a bar.
    pub fn line(&mut self, text: &str) {
        let text = self.end_lines(text);
        self.pending.extend(text.bytes());
        if self.terminal || self.pending.len() >= PIPE_BUFFER {
            self.flush();
        }
    }

    pub fn error(&mut self, text: &str) {
        self.flush();
        let _ = io::stderr().write_all(self.end_lines(text).as_bytes());
    }

    pub fn status(&mut self, stage: &str) {
        self.erase_bar();
        self.line(&format!("[Status] {stage}"));
    }

    pub fn prompt(&mut self) {
        self.erase_bar();
        self.draw("> ");
    }

    pub fn bar(&mut self, percent: usize, label: &str) {
        let done = percent * BAR_CELLS / 100;
        let cells = format!("{}>", "#".repeat(done));
        let gap = if label.is_empty() { "" } else { "  " };
        self.draw(&format!("\r  [{cells:BAR_CELLS$.BAR_CELLS$}] {percent:3}%{gap}{label}   "));
        self.bar_shown = true;
    }

    pub fn erase_bar(&mut self) {
        if std::mem::take(&mut self.bar_shown) {
            self.draw(&format!("\r{:80}\r", ""));
        }
    }

    fn end_lines(&self, text: &str) -> String {
        format!("{text}\n").replace('\n', self.line_end)
    }

    fn draw(&mut self, text: &str) {
        self.pending.extend(text.bytes());
        self.flush();
    }

    fn flush(&mut self) {
        // Like the real panel, this carries on when nobody reads it.
        let mut stdout = io::stdout().lock();
        let _ = stdout.write_all(&self.pending).and_then(|()| stdout.flush());
        self.pending.clear();
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.flush();
    }
}
