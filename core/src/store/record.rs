//! Keeps a session's record on disk. Writing all of it at each step would cost the square of its
//! size, so a large one takes its changes in a journal, which is folded in now and then.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{StoreError, read_bytes, while_shared, write_atomically};
use crate::formats::text::decode;
use crate::model::attempt::Preparation;
use crate::model::manifest::{Capture, Manifest};

pub const RECORD: &str = "session.json";
pub const JOURNAL: &str = "journal.jsonl";
pub const MAX_RECORD_BYTES: u64 = 256 << 20;

/// The journal may grow to this part of the record, so a record of a few dozen captures never has one.
const JOURNAL_SHARE: usize = 32;

/// A line of the journal: what now stands at a place. Applying it twice does no harm.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Change<C, P> {
    Capture(usize, C),
    Preparation(usize, P),
}

/// It leaves no journal behind when it is dropped, unless the disk refuses.
#[derive(Debug)]
pub(super) struct RecordWriter {
    folder: PathBuf,
    /// What the record and the journal say together.
    saved: Option<Manifest>,
    /// How many more bytes the journal may take.
    room: usize,
}

impl RecordWriter {
    /// `stored` is the session as it was read. A journal that a killed run left is folded in now,
    /// while its places still mean the same captures.
    pub fn open(folder: &Path, stored: &Manifest) -> Result<Self, StoreError> {
        let mut writer = Self { folder: folder.to_owned(), saved: None, room: 0 };
        if folder.join(JOURNAL).exists() {
            writer.write_whole(stored)?;
        }
        Ok(writer)
    }

    pub fn save(&mut self, manifest: &Manifest) -> Result<(), StoreError> {
        let Some(saved) = self.saved.as_mut().filter(|saved| has_same_frame(saved, manifest)) else {
            return self.write_whole(manifest);
        };
        let path = self.folder.join(JOURNAL);
        let lines = catch_up(saved, manifest).map_err(StoreError::writing(&path))?;
        // Taken first, so that nothing is ever appended to a line that a full disk has cut.
        let Some(room) = std::mem::take(&mut self.room).checked_sub(lines.len()).filter(|room| *room > 0) else {
            return self.write_whole(manifest);
        };
        append(&path, &lines).map_err(StoreError::writing(&path))?;
        self.room = room;
        Ok(())
    }

    fn write_whole(&mut self, manifest: &Manifest) -> Result<(), StoreError> {
        let (path, journal) = (self.folder.join(RECORD), self.folder.join(JOURNAL));
        (self.saved, self.room) = (Some(manifest.clone()), 0);
        let record =
            serde_json::to_vec_pretty(manifest).map_err(io::Error::from).map_err(StoreError::writing(&path))?;
        write_atomically(&path, &record)?;
        if journal.exists() {
            while_shared(|| fs::remove_file(&journal)).map_err(StoreError::writing(&journal))?;
        }
        self.room = record.len() / JOURNAL_SHARE;
        Ok(())
    }
}

impl Drop for RecordWriter {
    fn drop(&mut self) {
        if let Some(saved) = self.saved.take().filter(|_| self.folder.join(JOURNAL).exists()) {
            let _ = self.write_whole(&saved);
        }
    }
}

fn append(path: &Path, lines: &[u8]) -> io::Result<()> {
    let mut journal = OpenOptions::new().create(true).append(true).open(path)?;
    journal.write_all(lines)?;
    journal.sync_data()
}

/// Whether the two differ only in what a journal can say, or in what reading derives from that.
fn has_same_frame(saved: &Manifest, now: &Manifest) -> bool {
    fn frame(manifest: &Manifest) -> impl PartialEq {
        #[rustfmt::skip]
        let Manifest {
            format, session, name, created, origin, note, simulated, plan, plan_folder, suite, driver, gpu,
            captures, comparability: _, preparations: _,
        } = manifest;
        (
            (format, session, name, created, origin, note),
            (simulated, plan, plan_folder, suite, driver, gpu, captures.len()),
        )
    }
    frame(saved) == frame(now) && now.preparations.starts_with(&saved.preparations)
}

/// Brings `saved` up to date, and gives the journal's lines that do the same.
fn catch_up(saved: &mut Manifest, now: &Manifest) -> io::Result<Vec<u8>> {
    let mut changes: Vec<Change<&Capture, &Preparation>> = Vec::new();
    for (at, (saved, now)) in saved.captures.iter_mut().zip(&now.captures).enumerate() {
        if saved != now {
            saved.clone_from(now);
            changes.push(Change::Capture(at, now));
        }
    }
    for (at, run) in now.preparations.iter().enumerate().skip(saved.preparations.len()) {
        saved.preparations.push(run.clone());
        changes.push(Change::Preparation(at, run));
    }
    saved.comparability.clone_from(&now.comparability);

    let mut lines = Vec::new();
    for change in changes {
        serde_json::to_writer(&mut lines, &change)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

/// Applies the journal in `folder`, if there is one. Only its last line can have been cut by a crash.
pub(crate) fn apply_journal<C: DeserializeOwned, P: DeserializeOwned>(
    folder: &Path,
    captures: &mut [C],
    preparations: &mut Vec<P>,
) -> Result<(), StoreError> {
    let path = folder.join(JOURNAL);
    let journal = match read_bytes(&path, MAX_RECORD_BYTES) {
        Err(error) if error.is_not_found() => return Ok(()),
        journal => decode(&journal?),
    };
    for change in serde_json::Deserializer::from_str(&journal).into_iter() {
        let change = match change {
            Ok(change) => change,
            Err(error) if error.line() > journal.matches('\n').count() => break,
            Err(error) => {
                let reason = format!("the journal is damaged: {error}. Mend or remove that line");
                return Err(StoreError::Malformed { path, reason });
            }
        };
        match change {
            Change::Capture(at, capture) if at < captures.len() => captures[at] = capture,
            Change::Preparation(at, run) if at == preparations.len() => preparations.push(run),
            Change::Capture(..) | Change::Preparation(..) => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
