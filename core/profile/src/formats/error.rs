//! Why a file gives no profile.

use std::io;
use std::path::{Path, PathBuf};

use super::number::NumberFault;

#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct ProfileError {
    pub path: PathBuf,
    pub fault: Fault,
}

/// Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it cannot be read: {0}")]
    Io(#[from] io::Error),

    #[error("it is a pipe, a device or a folder, where a regular file is needed; save it to a file first")]
    NotAFile,

    #[error("no column is named {0}; use the CSV file as the profiler wrote it, with its header")]
    MissingColumn(String),

    #[error("two columns are named {0}; remove one")]
    RepeatedColumn(String),

    #[error(
        "line {line} has {found} fields, but the header has {expected}; the file was cut short or edited, so remove \
         that line or use the original"
    )]
    RaggedRow { line: u64, found: usize, expected: usize },

    #[error("line {line}: {column} is empty; remove that line or use the original file")]
    EmptyField { line: u64, column: String },

    #[error("line {line}: {column} is {value:?}, which {fault}")]
    BadNumber { line: u64, column: String, value: String, fault: NumberFault },

    #[error(
        "line {line} has no line end, so the file may be cut short inside its last value, {value:?}; copy the file \
         again, or end the line if that value is whole"
    )]
    Unterminated { line: u64, value: String },

    #[error(
        "line {line}: dispatch {dispatch} appears again with {what}, so the file repeats a row or joins several runs; \
         use each run's own file"
    )]
    RepeatedRow { line: u64, dispatch: u64, what: String },

    #[error("dispatch {0} appears twice, so the file repeats a row or joins several runs; use each run's own file")]
    RepeatedDispatch(u64),

    #[error("it is damaged or cut short: {0}. Copy it again, or profile the program again")]
    Damaged(String),

    #[error("{0}, which is past the limit")]
    TooLarge(String),

    /// A whole sentence, with the remedy if there is one.
    #[error("{0}")]
    Unsupported(String),
}

impl Fault {
    pub fn at(self, path: &Path) -> ProfileError {
        ProfileError { path: path.to_owned(), fault: self }
    }
}

pub(crate) trait InFile<T> {
    /// Names the file that a failure is about.
    fn in_file(self, path: &Path) -> Result<T, ProfileError>;
}

impl<T, E: Into<Fault>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, ProfileError> {
        self.map_err(|fault| fault.into().at(path))
    }
}
