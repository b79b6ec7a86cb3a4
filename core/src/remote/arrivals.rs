//! Writes the files that the far side sends, with the care that an import takes.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::store::StoreError;
use crate::store::archive::{MAX_DEPTH, MAX_UNPACKED_BYTES};
use crate::store::session::{OWN_FILES, file_in};

/// A thread trace has a file for each wave.
const MOST_FILES: usize = 1_000_000;

#[derive(Default)]
pub struct Arrivals {
    /// The size of each file that this job has made. No other is ever written.
    sizes: HashMap<PathBuf, u64>,
}

/// Where a path from the far side lies in `folder`. It must be inside a run's folder.
pub fn place(folder: &Path, sent: &str) -> Result<PathBuf, StoreError> {
    let parts: Vec<&str> = sent.split('/').collect();
    let is_in_a_run = (2..=MAX_DEPTH).contains(&parts.len()) && !OWN_FILES.contains(&parts[0]);
    // On Windows a colon names a drive or a hidden stream.
    let is_plain = !(cfg!(windows) && sent.contains([':', '\\'])) && !parts.iter().any(|it| ["", "."].contains(it));
    let refused = || refusal(folder, format!("the far side sent a file named {sent:?}, outside its run's folder"));
    file_in(folder, sent).filter(|_| is_in_a_run && is_plain).ok_or_else(refused)
}

fn refusal(path: &Path, reason: String) -> StoreError {
    StoreError::Malformed { path: path.to_owned(), reason }
}

impl Arrivals {
    pub fn write(&mut self, folder: &Path, sent: &str, offset: u64, bytes: &[u8]) -> Result<(), StoreError> {
        let path = place(folder, sent)?;
        let so_far = self.sizes.get(&path).copied();
        if offset != 0 && so_far != Some(offset) {
            return Err(refusal(&path, "a part of it came out of turn".to_owned()));
        }
        let size = offset + bytes.len() as u64;
        if size > MAX_UNPACKED_BYTES {
            return Err(StoreError::TooLarge { path, limit: MAX_UNPACKED_BYTES });
        }
        if self.sizes.len() >= MOST_FILES {
            return Err(refusal(folder, format!("the far side sent over {MOST_FILES} files")));
        }
        let open = || -> io::Result<File> {
            match (so_far, offset) {
                (None, _) => fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| File::create_new(&path)),
                (Some(_), 0) => File::create(&path),
                (Some(_), _) => File::options().append(true).open(&path),
            }
        };
        open().and_then(|mut file| file.write_all(bytes)).map_err(StoreError::writing(&path))?;
        self.sizes.insert(path, size);
        Ok(())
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
        for name in ["../x/y", "/x/y", "002/../../y", "session.json", "journal.jsonl/x", "./x", "x/", "001/trace"] {
            assert!(arrivals.write(&folder, name, 0, b"new").is_err(), "{name}");
        }
        assert_eq!((fs::read_dir(root.path()).unwrap().count(), fs::read_dir(&folder).unwrap().count()), (1, 1));
        assert_eq!(fs::read(folder.join("001/trace")).unwrap(), b"earlier");

        arrivals.write(&folder, "002/log", 0, b"ab").unwrap();
        assert!(arrivals.write(&folder, "002/log", 3, b"x").is_err());
        arrivals.write(&folder, "002/log", 2, b"c").unwrap();
        assert_eq!(fs::read(folder.join("002/log")).unwrap(), b"abc");
    }
}
