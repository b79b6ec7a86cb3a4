//! Stops an import from another thread, without leaving half a session.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::export::ExchangeError;

#[derive(Debug, Default)]
pub struct Stop {
    is_requested: AtomicBool,
    unfinished_files: Mutex<()>,
}

impl Stop {
    /// The import fails at its next step.
    pub fn request(&self) {
        self.is_requested.store(true, Ordering::Relaxed);
    }

    /// Returns as soon as nothing unfinished is on disk, so that the process may exit.
    pub fn request_and_wait(&self) {
        self.request();
        let _cleaned_up = self.unfinished_files.lock();
    }

    pub(super) fn check(&self) -> Result<(), ExchangeError> {
        if self.is_requested.load(Ordering::Relaxed) { Err(ExchangeError::Stopped) } else { Ok(()) }
    }

    /// Hold this for as long as there are unfinished files.
    pub(super) fn start_writing(&self) -> Result<MutexGuard<'_, ()>, ExchangeError> {
        let writing = self.unfinished_files.lock().unwrap_or_else(PoisonError::into_inner);
        self.check().map(|()| writing)
    }
}
