//! Reads pages of a log file that may be huge and still growing, through a sparse index.
//!
//! `X.log` holds the lines. `X.times`, when it exists, has rows of `<first line> <milliseconds>`,
//! each applying until the next.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

/// Every so many lines, the index remembers where one starts.
const STRIDE: usize = 256;
/// Our own logs have no longer lines; an imported one is cut to this.
const LONGEST_LINE: u64 = 64 * 1024 + 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogLine {
    pub text: String,
    /// Since the attempt began.
    pub millis: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct LogReader {
    log: LineIndex,
    times: LineIndex,
}

impl LogReader {
    /// Reads nothing until [`Self::refresh`].
    pub fn new(log: &Path) -> Self {
        Self { log: LineIndex::new(log.to_owned()), times: LineIndex::new(log.with_extension("times")) }
    }

    /// Indexes what was added since the last call. In a `finished` log, a last line without a
    /// line end counts too.
    pub fn refresh(&mut self, finished: bool) -> io::Result<()> {
        self.log.refresh(finished)?;
        match self.times.refresh(false) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }

    pub fn line_count(&self) -> usize {
        self.log.count()
    }

    /// The lines of `range` that exist, with their times.
    pub fn page(&self, range: Range<usize>) -> io::Result<Vec<LogLine>> {
        let times = self.times_for(&range)?;
        let mut lines = Vec::new();
        self.log.visit(range, |number, text| {
            let applying = times.iter().take_while(|(first, _)| *first <= number).last();
            lines.push(LogLine { text: text.to_owned(), millis: applying.map(|(_, millis)| *millis) });
            ControlFlow::Continue(())
        })?;
        Ok(lines)
    }

    /// The numbers of the lines, from `first` on, that hold `text` in any letter case.
    pub fn search(&self, text: &str, first: usize) -> io::Result<Vec<usize>> {
        let needle = text.to_lowercase();
        let mut hits = Vec::new();
        self.log.visit(first..usize::MAX, |number, line| {
            if line.to_lowercase().contains(&needle) {
                hits.push(number);
            }
            ControlFlow::Continue(())
        })?;
        Ok(hits)
    }

    /// As many whole lines of `range` as fit in `most_bytes`, and how many that is.
    pub fn text(&self, range: Range<usize>, most_bytes: usize) -> io::Result<(String, usize)> {
        let (mut text, mut count) = (String::new(), 0);
        self.log.visit(range, |_, line| {
            if text.len() + line.len() >= most_bytes {
                return ControlFlow::Break(());
            }
            text.push_str(line);
            text.push('\n');
            count += 1;
            ControlFlow::Continue(())
        })?;
        Ok((text, count))
    }

    /// The time rows that bear on `lines`. A long run has millions, so they stay on disk.
    fn times_for(&self, lines: &Range<usize>) -> io::Result<Vec<(usize, u64)>> {
        let (mut low, mut high) = (0, self.times.count().div_ceil(STRIDE));
        while high - low > 1 {
            let middle = low.midpoint(high);
            let mut is_before = false;
            self.times.visit(middle * STRIDE..middle * STRIDE + 1, |_, row| {
                is_before = time_row(row).is_some_and(|(first, _)| first <= lines.start);
                ControlFlow::Break(())
            })?;
            if is_before { low = middle } else { high = middle }
        }
        let mut rows = Vec::new();
        self.times.visit(low * STRIDE..usize::MAX, |_, row| match time_row(row) {
            Some((first, _)) if first >= lines.end => ControlFlow::Break(()),
            row => {
                rows.extend(row);
                ControlFlow::Continue(())
            }
        })?;
        Ok(rows)
    }
}

fn time_row(row: &str) -> Option<(usize, u64)> {
    let (first, millis) = row.split_once(' ')?;
    Some((first.parse().ok()?, millis.parse().ok()?))
}

#[derive(Debug, Clone)]
struct LineIndex {
    path: PathBuf,
    /// The offsets of lines 0, `STRIDE`, 2 × `STRIDE` and so on.
    starts: Vec<u64>,
    ended_lines: usize,
    last_line_start: u64,
    bytes_seen: u64,
    counts_unended_line: bool,
}

impl LineIndex {
    fn new(path: PathBuf) -> Self {
        Self { path, starts: vec![0], ended_lines: 0, last_line_start: 0, bytes_seen: 0, counts_unended_line: false }
    }

    fn count(&self) -> usize {
        self.ended_lines + usize::from(self.counts_unended_line)
    }

    fn open_at(&self, offset: u64) -> io::Result<BufReader<File>> {
        // Opening a pipe could wait for ever.
        if !self.path.metadata()?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a file"));
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::with_capacity(64 * 1024, file))
    }

    fn refresh(&mut self, finished: bool) -> io::Result<()> {
        if self.path.metadata()?.len() < self.bytes_seen {
            *self = Self::new(self.path.clone());
        }
        let mut reader = self.open_at(self.bytes_seen)?;
        while let bytes @ [_, ..] = reader.fill_buf()? {
            for at in memchr::memchr_iter(b'\n', bytes) {
                self.ended_lines += 1;
                self.last_line_start = self.bytes_seen + at as u64 + 1;
                if self.ended_lines.is_multiple_of(STRIDE) {
                    self.starts.push(self.last_line_start);
                }
            }
            let length = bytes.len();
            self.bytes_seen += length as u64;
            reader.consume(length);
        }
        self.counts_unended_line = finished && self.last_line_start < self.bytes_seen;
        Ok(())
    }

    fn visit(&self, range: Range<usize>, mut visitor: impl FnMut(usize, &str) -> ControlFlow<()>) -> io::Result<()> {
        let range = range.start..range.end.min(self.count());
        let Some(&offset) = self.starts.get(range.start / STRIDE).filter(|_| !range.is_empty()) else {
            return Ok(());
        };
        let mut reader = self.open_at(offset)?;
        for _ in 0..range.start % STRIDE {
            reader.skip_until(b'\n')?;
        }
        let mut bytes = Vec::new();
        for number in range {
            bytes.clear();
            if reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            if !bytes.ends_with(b"\n") {
                reader.skip_until(b'\n')?;
            }
            let line = String::from_utf8_lossy(&bytes);
            if visitor(number, line.trim_end_matches(['\n', '\r'])).is_break() {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn reader_of(log: impl AsRef<[u8]>, times: Option<&str>) -> (tempfile::TempDir, LogReader) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("target.log"), log).unwrap();
        if let Some(times) = times {
            fs::write(folder.path().join("target.times"), times).unwrap();
        }
        let mut reader = LogReader::new(&folder.path().join("target.log"));
        reader.refresh(false).unwrap();
        (folder, reader)
    }

    fn texts(reader: &LogReader, range: Range<usize>) -> Vec<String> {
        reader.page(range).unwrap().into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn any_page_has_its_own_lines_and_times() {
        let log: String = (0..3000).map(|n| format!("line {n}\n")).collect();
        let times: String = (0..1000).map(|n| format!("{} {}\n", n * 3, n * 10)).collect();
        let (_folder, reader) = reader_of(log, Some(&times));
        for first in [0, 1, 255, 256, 257, 767, 768, 769, 1535, 2304, 2998, 3000, 9000] {
            let expected: Vec<_> = (first..(first + 5).min(3000))
                .map(|n| LogLine { text: format!("line {n}"), millis: Some(n as u64 / 3 * 10) })
                .collect();
            assert_eq!(reader.page(first..first + 5).unwrap(), expected, "from {first}");
        }
    }

    #[test]
    fn a_half_written_line_counts_only_once_ended_or_finished() {
        let (folder, mut reader) = reader_of("one\ntw", None);
        assert_eq!(texts(&reader, 0..9), ["one"]);
        fs::write(folder.path().join("target.log"), "one\ntwo\nthree").unwrap();
        reader.refresh(false).unwrap();
        assert_eq!(texts(&reader, 0..9), ["one", "two"]);
        reader.refresh(true).unwrap();
        assert_eq!(texts(&reader, 1..9), ["two", "three"]);
    }

    #[test]
    fn a_log_that_shrank_is_read_afresh() {
        let (folder, mut reader) = reader_of("one\ntwo\n", None);
        fs::write(folder.path().join("target.log"), "new\n").unwrap();
        reader.refresh(true).unwrap();
        assert_eq!(reader.line_count(), 1);
    }

    #[test]
    fn foreign_lines_are_cut_and_keep_their_numbers() {
        let (_folder, reader) = reader_of([&[b'x'; 200_000][..], b"\nbad \xff\r\nlast\n"].concat(), None);
        let lines = texts(&reader, 0..3);
        assert_eq!(lines[0].len() as u64, LONGEST_LINE);
        assert_eq!(lines[1..], ["bad \u{fffd}", "last"]);
    }

    #[test]
    fn search_ignores_case_and_copy_stops_at_a_whole_line() {
        let (_folder, reader) = reader_of("Ошибка\nfine\nan ОШИБКА\n", None);
        assert_eq!(reader.search("ошибка", 0).unwrap(), [0, 2]);
        assert_eq!(reader.search("ошибка", 1).unwrap(), [2]);
        assert_eq!(reader.text(0..3, 20).unwrap(), ("Ошибка\nfine\n".to_owned(), 2));
    }
}
