//! Stops an import, an export or an install from another thread, without leaving half of it on disk.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Debug, Default)]
pub struct Stop {
    is_requested: AtomicBool,
    unfinished_files: Mutex<()>,
}

#[derive(Debug, thiserror::Error)]
#[error("it was stopped, and has left nothing behind")]
pub struct Stopped;

impl From<Stopped> for io::Error {
    fn from(stopped: Stopped) -> Self {
        Self::other(stopped)
    }
}

impl Stop {
    /// The work fails at its next step.
    pub fn request(&self) {
        self.is_requested.store(true, Ordering::Relaxed);
    }

    /// Returns as soon as nothing unfinished is on disk, so that the process may exit.
    pub fn request_and_wait(&self) {
        self.request();
        let _cleaned_up = self.unfinished_files.lock();
    }

    pub(crate) fn check(&self) -> Result<(), Stopped> {
        if self.is_requested.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }

    /// Hold this for as long as there are unfinished files.
    pub(crate) fn start_writing(&self) -> Result<MutexGuard<'_, ()>, Stopped> {
        let writing = self.unfinished_files.lock().unwrap_or_else(PoisonError::into_inner);
        self.check().map(|()| writing)
    }

    /// `io::copy`, which a stop can cut short.
    pub(crate) fn copy(&self, from: &mut impl Read, to: &mut impl Write) -> io::Result<u64> {
        const STEP: u64 = 16 << 20;
        let mut copied = 0;
        loop {
            self.check()?;
            match io::copy(&mut from.take(STEP), to)? {
                0 => return Ok(copied),
                step => copied += step,
            }
        }
    }
}
