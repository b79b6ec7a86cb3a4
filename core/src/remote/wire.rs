//! Frames on a byte stream that others may print on too.
//!
//! A frame is a marked line of JSON, then the bytes of a file if it has any. It always ends in a newline, because
//! `srun` holds output back until one comes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::MAX_RECORD_BYTES;

/// Followed by `{` in a frame, and by a word in what the start-up script says.
pub(crate) const MARK: &str = "@rgp-capture@";
pub(crate) const MAX_PAYLOAD: usize = 256 << 10;
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);
/// After this long without a frame, either side takes the link for lost.
pub(crate) const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const LONGEST_TEXT: usize = 2_000;

#[derive(Serialize, Deserialize)]
struct Header<T> {
    number: u64,
    bytes: usize,
    message: T,
}

pub(crate) struct FrameWriter<W> {
    to: W,
    sent: u64,
}

impl<W: Write> FrameWriter<W> {
    pub(crate) fn new(to: W) -> Self {
        Self { to, sent: 0 }
    }

    pub(crate) fn send(&mut self, message: &impl Serialize, payload: &[u8]) -> io::Result<()> {
        // Whatever else has printed here need not have ended its line.
        let mut frame = format!("\n{MARK}").into_bytes();
        serde_json::to_writer(&mut frame, &Header { number: self.sent, bytes: payload.len(), message })?;
        frame.push(b'\n');
        self.sent += 1;
        self.to.write_all(&frame)?;
        if !payload.is_empty() {
            self.to.write_all(payload)?;
            self.to.write_all(b"\n")?;
        }
        self.to.flush()
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Line<T> {
    Frame(T, Vec<u8>),
    /// What the start-up script says.
    Script(String),
    /// Something on the way has put text before the mark.
    Labelled,
    /// A banner, or whatever else is not ours.
    Text(String),
}

pub(crate) struct FrameReader<R> {
    from: BufReader<R>,
    received: u64,
}

impl<R: Read> FrameReader<R> {
    pub(crate) fn new(from: R) -> Self {
        Self { from: BufReader::with_capacity(1 << 16, from), received: 0 }
    }

    /// `None` at the end of the stream, also if that falls inside a frame.
    pub(crate) fn next<T: DeserializeOwned>(&mut self) -> io::Result<Option<Line<T>>> {
        let damaged = |what: &str| Err(io::Error::new(io::ErrorKind::InvalidData, what));
        let mut line = Vec::new();
        if (&mut self.from).take(MAX_RECORD_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.len() as u64 == MAX_RECORD_BYTES {
            return damaged("a line is over the limit");
        }
        let Some(marked) = line.strip_prefix(MARK.as_bytes()) else {
            let is_labelled = memchr::memmem::find(&line, MARK.as_bytes()).is_some();
            return Ok(Some(if is_labelled { Line::Labelled } else { Line::Text(as_text(&line)) }));
        };
        if !line.ends_with(b"\n") {
            return Ok(None);
        }
        if !marked.starts_with(b"{") {
            return Ok(Some(Line::Script(as_text(marked))));
        }
        let Header { number, bytes, message } = serde_json::from_slice(marked)?;
        if number != self.received {
            return damaged("a frame came out of turn, as when several tasks answer");
        }
        if bytes > MAX_PAYLOAD {
            return damaged("a frame is over the limit");
        }
        self.received += 1;
        let mut payload = vec![0; bytes + usize::from(bytes > 0)];
        match self.from.read_exact(&mut payload) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            read => read?,
        }
        if payload.pop().is_some_and(|last| last != b'\n') {
            return damaged("bytes were changed on the way");
        }
        Ok(Some(Line::Frame(message, payload)))
    }
}

pub(crate) fn as_text(line: &[u8]) -> String {
    String::from_utf8_lossy(&line[..line.len().min(LONGEST_TEXT)]).trim().to_owned()
}

/// A large trace passes faster through a pipe that holds several frames. Anything but a pipe stays as it is.
#[cfg(target_os = "linux")]
pub(crate) fn widen_pipe(pipe: impl std::os::fd::AsFd) {
    let _ = nix::fcntl::fcntl(pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(4 * MAX_PAYLOAD as i32));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(stream: &[u8]) -> io::Result<Vec<Line<String>>> {
        let mut reader = FrameReader::new(stream);
        let lines = std::iter::from_fn(|| reader.next().transpose());
        lines.filter(|line| !matches!(line, Ok(Line::Text(text)) if text.is_empty())).collect()
    }

    #[test]
    fn any_bytes_pass_a_banner_and_a_cut_gives_no_half_frame() {
        let payload = [MARK.as_bytes(), b"{\n\r\x03\xff"].concat();
        let mut stream = b"Welcome, with no end of line".to_vec();
        let mut writer = FrameWriter::new(&mut stream);
        writer.send(&"file", &payload).unwrap();
        writer.send(&"end", &[]).unwrap();
        let frames = [Line::Frame("file".to_owned(), payload), Line::Frame("end".to_owned(), Vec::new())];
        assert_eq!(read_all(&stream).unwrap()[1..], frames);
        for cut in 0..stream.len() {
            let lines = read_all(&stream[..cut]).unwrap();
            assert!(lines.iter().all(|line| matches!(line, Line::Text(_)) || *line == frames[0]), "{cut}");
        }
    }

    #[test]
    fn a_repeated_frame_and_a_terminals_line_ends_are_noticed() {
        let mut stream = Vec::new();
        FrameWriter::new(&mut stream).send(&"file", b"a\nb").unwrap();
        assert!(read_all(&stream.repeat(2)).is_err());
        assert!(read_all(String::from_utf8(stream).unwrap().replace('\n', "\r\n").as_bytes()).is_err());
    }
}
