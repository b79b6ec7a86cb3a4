//! Long work on files, which shows its progress and which the window does not close on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use rgp_capture_core::import::Stop;

#[derive(Clone)]
pub struct Transfer {
    pub doing: &'static str,
    percent: Arc<AtomicU32>,
    /// For work that can be stopped.
    pub stop: Option<Arc<Stop>>,
}

impl Transfer {
    pub const INSTALLING: &str = "Installing the suite";

    pub fn new(doing: &'static str) -> Self {
        Self { doing, percent: Arc::default(), stop: None }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.percent, &other.percent)
    }

    pub fn percent(&self) -> u32 {
        self.percent.load(Ordering::Relaxed)
    }

    /// Returns whether that changes what is shown.
    pub fn advance_to(&self, percent: u32) -> bool {
        self.percent.swap(percent, Ordering::Relaxed) != percent
    }

    pub fn describe(&self) -> String {
        match self.percent() {
            0 => format!("{}…", self.doing),
            percent => format!("{}: {percent}%", self.doing),
        }
    }
}
