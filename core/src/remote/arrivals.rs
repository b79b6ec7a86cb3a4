//! Writes the files that the far side sends, with the care that an import takes.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::messages::FilePart;
use crate::store::artifacts::{last_change, member_path};
use crate::store::{MAX_DEPTH, MAX_UNPACKED_BYTES, OWN_FILES, StoreError, artifacts, file_in};
use rgp_capture_model::Artifact;

/// A thread trace has a file for each wave.
const MOST_FILES: usize = 1_000_000;

#[derive(Default)]
pub(crate) struct Arrivals {
    /// Each file that this job has made. No other is ever written.
    files: HashMap<PathBuf, Arrived>,
}

#[derive(Default)]
struct Arrived {
    bytes: u64,
    hash: Sha256,
}

/// Where a path from the far side lies in `folder`. It must be inside a run's folder.
pub(crate) fn place(folder: &Path, sent: &str) -> Result<PathBuf, StoreError> {
    let parts: Vec<&str> = sent.split('/').collect();
    let is_in_a_run = (2..=MAX_DEPTH).contains(&parts.len()) && !OWN_FILES.contains(&parts[0]);
    // On Windows a colon names a drive or a hidden stream.
    let is_odd = (cfg!(windows) && sent.contains([':', '\\'])) || parts.iter().any(|text| ["", "."].contains(text));
    let refused = || refusal(folder, format!("the far side sent a file named {sent:?}, outside its run's folder"));
    file_in(folder, sent).filter(|_| is_in_a_run && !is_odd).ok_or_else(refused)
}

fn refusal(path: &Path, reason: String) -> StoreError {
    StoreError::Malformed { path: path.to_owned(), reason }
}

impl Arrivals {
    pub(crate) fn write(&mut self, folder: &Path, part: &FilePart, bytes: &[u8]) -> Result<(), StoreError> {
        let (path, offset, size) = (place(folder, &part.path)?, part.offset, part.size);
        let so_far = self.files.get(&path).map(|arrived| arrived.bytes);
        if size > MAX_UNPACKED_BYTES {
            return Err(StoreError::TooLarge { path, limit: MAX_UNPACKED_BYTES });
        }
        if (offset != 0 && so_far != Some(offset)) || offset + bytes.len() as u64 > size {
            return Err(refusal(&path, "a part of it came out of turn".to_owned()));
        }
        if self.files.len() >= MOST_FILES {
            return Err(refusal(folder, format!("the far side sent over {MOST_FILES} files")));
        }
        // A file that comes again is written over in place, since a log may be on show.
        let write = || -> io::Result<()> {
            if so_far.is_none() {
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
            }
            let mut file = File::options().write(true).create_new(so_far.is_none()).open(&path)?;
            if offset == 0 && file.metadata()?.len() > size {
                file.set_len(size)?;
            }
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(bytes)
        };
        write().map_err(StoreError::writing(&path))?;
        let arrived = self.files.entry(path).or_default();
        if offset == 0 {
            *arrived = Arrived::default();
        }
        arrived.bytes += bytes.len() as u64;
        arrived.hash.update(bytes);
        Ok(())
    }

    /// Sets the state of an output in the session's `folder`. A file whose bytes had its hash as they came is not read again.
    pub(crate) fn check(&self, folder: &Path, artifact: &mut Artifact) {
        let output = file_in(folder, &artifact.path);
        for digest in &mut artifact.files {
            let path = output.as_ref().and_then(|output| member_path(output, &digest.file));
            let has_its_hash = |arrived: &Arrived| hex::encode(arrived.hash.clone().finalize()) == digest.sha256;
            let sound = path.filter(|path| self.files.get(path).is_some_and(has_its_hash));
            digest.changed = sound.and_then(|path| last_change(&path.metadata().ok()?));
        }
        artifacts::check(folder, artifact);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_outside_a_new_runs_folder_or_over_an_earlier_file() {
        let root = tempfile::tempdir().unwrap();
        let (folder, mut arrivals) = (root.path().join("session"), Arrivals::default());
        fs::create_dir_all(folder.join("001")).unwrap();
        fs::write(folder.join("001/trace"), "earlier").unwrap();
        let mut write = |name: &str, offset, size, bytes| {
            arrivals.write(&folder, &FilePart { path: name.to_owned(), offset, size }, bytes)
        };
        for name in ["../x/y", "/x/y", "002/../../y", "session.json", "journal.jsonl/x", "./x", "x/", "001/trace"] {
            assert!(write(name, 0, 3, &b"new"[..]).is_err(), "{name}");
        }
        assert_eq!((fs::read_dir(root.path()).unwrap().count(), fs::read_dir(&folder).unwrap().count()), (1, 1));
        assert_eq!(fs::read(folder.join("001/trace")).unwrap(), b"earlier");

        write("002/log", 0, 2, b"ab").unwrap();
        assert!(write("002/log", 3, 4, b"x").is_err() && write("002/log", 2, u64::MAX, b"x").is_err());
        write("002/log", 2, 3, b"c").unwrap();
        assert_eq!(fs::read(folder.join("002/log")).unwrap(), b"abc");
        write("002/log", 0, 1, b"z").unwrap();
        assert_eq!(fs::read(folder.join("002/log")).unwrap(), b"z");
    }
}
