//! Only one panel can run on a machine, and a second target would disturb the first.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::files::{StoreError, write_atomically};
use super::home::Home;

/// Opened for reading where it exists, which works on another user's file too.
pub fn open_lock(path: &Path) -> io::Result<File> {
    File::open(path).or_else(|_| File::options().append(true).read(true).create(true).open(path))
}

/// Held while a workbench uses the GPU. The system releases it however the workbench ends.
pub struct GpuLock {
    _held: File,
    /// The file that the capture tool's keeper locks; see `StopOrder`.
    pub turn: PathBuf,
}

impl GpuLock {
    /// Gives the lock, or else says who holds it.
    pub fn try_take(home: &Home, purpose: &str) -> Result<Result<Self, String>, StoreError> {
        let [lock, holder, turn] =
            ["lock", "holder", "turn"].map(|ending| home.locks.join("rgp-capture-gpu").with_extension(ending));
        let file = open_lock(&turn).and_then(|_| open_lock(&lock)).map_err(StoreError::writing(&lock))?;
        match file.try_lock() {
            Ok(()) => {
                // Only a courtesy to whoever waits, and the file may be another user's.
                let _ = write_atomically(
                    &holder,
                    format!("rgp-capture (PID {}, {purpose})", std::process::id()).as_bytes(),
                );
                Ok(Ok(Self { _held: file, turn }))
            }
            Err(TryLockError::WouldBlock) => {
                Ok(Err(fs::read_to_string(holder).unwrap_or_else(|_| "another rgp-capture".to_owned())))
            }
            Err(TryLockError::Error(error)) => Err(StoreError::writing(&lock)(error)),
        }
    }
}
