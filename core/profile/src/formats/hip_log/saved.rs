//! A runtime log in a file, where Windows PowerShell may have wrapped its lines.

use std::io::{self, BufRead, BufReader, Read};

use super::HipLogReader;
use super::line::{LogLine, Message, NameSource};
use crate::formats::text;
use rgp_capture_model::{DispatchList, demangle};

/// The runtime's lines stay under 4,200 bytes, and end any line that they share with the target.
const MAX_LINE_BYTES: usize = 16 * 1024;

/// What Windows PowerShell writes in place of an empty line of stderr.
const POWERSHELL_EMPTY_LINE: &str = "System.Management.Automation.RemoteException";

const NARROWEST_CONSOLE: usize = 79;

/// Reads a log that was saved with `2>` or `AMD_LOG_LEVEL_FILE`.
pub fn read_log(source: impl Read) -> io::Result<DispatchList> {
    let mut source = BufReader::with_capacity(64 * 1024, text::reader(source));
    let mut log = Unwrapper::default();
    let mut line = Vec::new();
    let mut after_cr = false;
    loop {
        let buffer = source.fill_buf()?;
        if buffer.is_empty() {
            log.line(&String::from_utf8_lossy(&line));
            log.flush();
            return Ok(log.reader.finish());
        }
        let end = memchr::memchr2(b'\r', b'\n', buffer);
        let (piece, rest) = buffer.split_at(end.unwrap_or(buffer.len()));
        line.drain(..line.len().saturating_sub(MAX_LINE_BYTES));
        line.extend_from_slice(piece);
        if let Some(&terminator) = rest.first() {
            if !(after_cr && line.is_empty()) {
                log.line(&String::from_utf8_lossy(&line));
            }
            after_cr = terminator == b'\r';
            line.clear();
        }
        let used = piece.len() + usize::from(end.is_some());
        source.consume(used);
    }
}

/// Holds each runtime line back until the next line shows whether it goes on.
#[derive(Default)]
struct Unwrapper {
    reader: HipLogReader,
    held: String,
    /// The length of the held line's last piece, and of the longest piece so far.
    last_width: usize,
    widest: usize,
    from_powershell: bool,
}

impl Unwrapper {
    fn line(&mut self, line: &str) {
        if let Some(parsed) = LogLine::parse(line) {
            self.flush();
            // PowerShell puts `program.exe : ` before the first line of stderr.
            self.from_powershell |= parsed.before.ends_with(" : ");
        } else if !self.is_continued_by(line) {
            self.from_powershell |= line.contains("NativeCommandError");
            return self.flush();
        }
        self.held.push_str(line);
        self.last_width = line.len();
        self.widest = self.widest.max(line.len());
    }

    fn flush(&mut self) {
        if !self.held.is_empty() {
            self.reader.line(&self.held);
            self.held.clear();
        }
    }

    fn is_continued_by(&self, line: &str) -> bool {
        let line = line.trim_end();
        if line.is_empty() || line == POWERSHELL_EMPTY_LINE || self.held.len() > MAX_LINE_BYTES {
            return false;
        }
        let Some(held) = LogLine::parse(&self.held) else {
            return false;
        };
        let is_symbol = line.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
        // A word is split only where it runs into the margin.
        let at_margin = self.last_width >= NARROWEST_CONSOLE.max(self.widest.saturating_sub(8));
        let split_word = self.from_powershell && at_margin && is_symbol;
        match held.message() {
            Message::Name { name: "", .. } => true,
            Message::Name { name, .. } if name.starts_with("_Z") => split_word || (is_symbol && demangle(name) == name),
            Message::Name { source: NameSource::Pal, .. } => split_word,
            Message::Name { name, .. } => {
                let unfinished = name.contains([' ', '<', '(']) || name == "void";
                let unclosed = name.matches('(').count() > name.matches(')').count();
                split_word || (self.from_powershell && (unclosed || (unfinished && !name.ends_with(')'))))
            }
            Message::Call { arguments, .. } => !arguments.contains(')'),
            // Stray text at the end of any other line changes nothing.
            _ => self.from_powershell,
        }
    }
}
