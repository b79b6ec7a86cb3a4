//! The far side's output: the runner's events, each after the files that it speaks of.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use flate2::{Crc, CrcReader};

use super::messages::{FilePart, ToNear};
use super::wire::{FrameWriter, HEARTBEAT, MAX_PAYLOAD};
use crate::process::{LiveLog, LogState, ProcessState, has_extension};
use crate::runner::Update;
use crate::store::artifacts::files_of;

/// The most bytes of a log in one turn, so that a target that floods its log holds up no other message.
const MOST_LOG_AT_ONCE: u64 = 4 << 20;

pub(crate) struct Outbox<W> {
    frames: FrameWriter<W>,
    last_frame: Instant,
    /// The logs of the latest run, each as it was last sent. They share one folder.
    logs: Vec<(LiveLog, LogState)>,
    /// That run's files.
    sent: HashMap<PathBuf, Sent>,
}

#[derive(Default)]
struct Sent {
    bytes: u64,
    /// When the file had last changed.
    changed: Option<SystemTime>,
    /// The checksum of the bytes sent, for a log.
    checksum: Crc,
}

impl<W: Write> Outbox<W> {
    pub(crate) fn new(to: W) -> Self {
        Self { frames: FrameWriter::new(to), last_frame: Instant::now(), logs: Vec::new(), sent: HashMap::new() }
    }

    pub(crate) fn send(&mut self, message: &ToNear) -> io::Result<()> {
        self.last_frame = Instant::now();
        self.frames.send(message, &[])
    }

    pub(crate) fn forward(&mut self, mut update: Update) -> io::Result<()> {
        match update {
            Update::Capture(..) | Update::Preparation(_) | Update::Dispatches { .. } => self.send_run()?,
            Update::Session(_) | Update::Started(_) | Update::Finished(_) => self.send_run()?,
            _ => self.send_logs(MOST_LOG_AT_ONCE)?,
        }
        // The near side knows a file by its place in the session.
        match &mut update {
            Update::Started(activity) => {
                self.logs.clear();
                self.sent.clear();
                for pane in activity.panes_mut() {
                    let name = name_of(&pane.log.path);
                    self.send_file(&pane.log.path, &name, 0)?;
                    self.logs.push((pane.log.clone(), LogState::default()));
                    pane.log.path = name.into();
                }
            }
            Update::Surveyed { catalogue: Some(path), .. } => {
                let name = name_of(path);
                self.send_file(path, &name, u64::MAX)?;
                *path = name.into();
            }
            _ => {}
        }
        self.send(&ToNear::Event(update))
    }

    /// Sends new log text or a heartbeat, while the runner has nothing to say.
    pub(crate) fn keep_up(&mut self) -> io::Result<()> {
        self.send_logs(MOST_LOG_AT_ONCE)?;
        if self.last_frame.elapsed() >= HEARTBEAT { self.send(&ToNear::Heartbeat) } else { Ok(()) }
    }

    fn send_logs(&mut self, most: u64) -> io::Result<()> {
        for at in 0..self.logs.len() {
            let (log, state) = (self.logs[at].0.path.clone(), self.logs[at].0.state());
            if state != self.logs[at].1 {
                let has_ended = matches!(state.process, ProcessState::Ended(_));
                let most = if has_ended { u64::MAX } else { most };
                if has_ended && self.was_rewritten(&log) {
                    self.sent.remove(&log);
                }
                let times = log.with_extension("times");
                self.send_file(&times, &name_of(&times), most)?;
                if self.send_file(&log, &name_of(&log), most)? {
                    self.send(&ToNear::Log { path: name_of(&log), state: state.clone() })?;
                    self.logs[at].1 = state;
                }
            }
        }
        Ok(())
    }

    /// At its end, a log has the secrets blotted out that it showed only later to be secrets.
    fn was_rewritten(&self, log: &Path) -> bool {
        let Some((sent, file)) = self.sent.get(log).zip(File::open(log).ok()) else { return false };
        let mut now = CrcReader::new(file.take(sent.bytes));
        io::copy(&mut now, &mut io::sink()).is_ok() && now.crc().sum() != sent.checksum.sum()
    }

    /// Sends whatever is new in the latest run's folder.
    fn send_run(&mut self) -> io::Result<()> {
        self.send_logs(u64::MAX)?;
        let Some(folder) = self.logs.first().and_then(|(log, _)| log.path.parent()) else { return Ok(()) };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let top = name_of(&entry.path());
            for (inside, path) in files_of(&entry.path()) {
                let name = if inside.is_empty() { top.clone() } else { format!("{top}/{inside}") };
                self.send_file(&path, &name, u64::MAX)?;
            }
        }
        Ok(())
    }

    /// Returns whether all of it is now sent. A file that cannot be read is left to the near side's check of hashes.
    fn send_file(&mut self, path: &Path, name: &str, most: u64) -> io::Result<bool> {
        let Ok((now, mut file)) = File::open(path).and_then(|file| Ok((file.metadata()?, file))) else {
            return Ok(true);
        };
        let (size, changed, is_a_log) = (now.len(), now.modified().ok(), has_extension(path, &["log", "times"]));
        let sent = self.sent.entry(path.to_owned()).or_default();
        if (sent.bytes, sent.changed) == (size, changed) {
            return Ok(true);
        }
        if !is_a_log || sent.bytes > size {
            *sent = Sent::default();
        }
        sent.changed = changed;
        file.seek(SeekFrom::Start(sent.bytes))?;
        let mut left = file.take((size - sent.bytes).min(most));
        let mut block = Vec::with_capacity(MAX_PAYLOAD.min(left.limit() as usize));
        loop {
            block.clear();
            let length = (&mut left).take(MAX_PAYLOAD as u64).read_to_end(&mut block).unwrap_or(0);
            if length > 0 || sent.bytes == 0 {
                let part = FilePart { path: name.to_owned(), offset: sent.bytes, size };
                self.frames.send(&ToNear::File(part), &block)?;
            }
            sent.bytes += length as u64;
            if is_a_log {
                sent.checksum.update(&block);
            }
            if length < MAX_PAYLOAD {
                return Ok(sent.bytes >= size);
            }
        }
    }
}

/// The file's name after that of its folder.
fn name_of(path: &Path) -> String {
    let name = |path: Option<&Path>| path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
    format!("{}/{}", name(path.parent()), name(Some(path)))
}
