//! The system's file picker, which a Linux machine may lack.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// rfd answers alike when there is no picker and when one is cancelled. Nobody cancels this soon.
const TOO_SOON: Duration = Duration::from_millis(400);

pub const NO_PICKER: &str = "No file picker opened: that needs a desktop portal or zenity. Type or paste the path.";

#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    File,
    Folder,
    /// One to be written.
    NewFile,
}

#[derive(Clone)]
pub struct Question {
    pub title: String,
    pub pick: Pick,
    /// A folder, or a file that need not exist.
    pub start: Option<PathBuf>,
    kind: Option<(&'static str, &'static [&'static str])>,
}

pub enum Answer {
    Path(PathBuf),
    Cancelled,
    NoPicker,
}

impl Question {
    pub fn new(title: &str, pick: Pick) -> Self {
        Self { title: title.to_owned(), pick, start: None, kind: None }
    }

    pub fn starting_at(self, path: PathBuf) -> Self {
        Self { start: Some(path), ..self }
    }

    pub fn of_kind(self, name: &'static str, extensions: &'static [&'static str]) -> Self {
        Self { kind: Some((name, extensions)), ..self }
    }

    /// Waits for the user, so call it in the background.
    pub fn ask(&self) -> Answer {
        let mut dialog = rfd::FileDialog::new().set_title(&self.title);
        if let Some(folder) = self.start.iter().flat_map(|start| start.ancestors()).find(|folder| folder.is_dir()) {
            dialog = dialog.set_directory(folder);
        }
        if let Some((name, extensions)) = self.kind {
            dialog = dialog.add_filter(name, extensions).add_filter("All files", &["*"]);
        }
        let name = self.start.as_deref().and_then(Path::file_name).unwrap_or_default();
        let began = Instant::now();
        let picked = match self.pick {
            Pick::File => dialog.pick_file(),
            Pick::Folder => dialog.pick_folder(),
            Pick::NewFile => dialog.set_file_name(name.to_string_lossy()).save_file(),
        };
        match picked {
            Some(path) => Answer::Path(path),
            None if began.elapsed() < TOO_SOON => Answer::NoPicker,
            None => Answer::Cancelled,
        }
    }
}
