//! What the two sides say to each other.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::process::LogState;
use crate::runner::{Control, Job, Terms, Update};
use crate::store::StoredManifest;

/// Both sides must have the same.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToFar {
    Assignment(Box<Assignment>),
    Control(Control),
    Heartbeat,
}

/// A job, with all that the far side must know to take it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub job: Job,
    pub terms: Terms,
    pub record: Option<StoredManifest>,
    /// The host's folder for relative paths.
    pub folder: Option<String>,
    pub suite: Option<PathBuf>,
    /// The plan is the demo's, and runs on a simulator there.
    pub is_demo: bool,
}

/// Paths are relative, with `/`, and start with a run's folder.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToNear {
    /// Every release reads this one alike.
    Hello {
        version: String,
        host_name: String,
    },
    Heartbeat,
    /// Some of its bytes follow. They go on from the last ones, or start again at 0.
    File(FilePart),
    Log {
        path: String,
        state: LogState,
    },
    Event(Update),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FilePart {
    pub path: String,
    pub offset: u64,
    /// The size of the whole file, as it is now.
    pub size: u64,
}
