//! Reading and writing the versioned files that the store keeps.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use atomic_write_file::AtomicWriteFile;
use ron::extensions::Extensions;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::stop::Stop;
use rgp_capture_model::words::{bytes, listed, nearest};
use rgp_capture_model::{BACKSLASH_REMEDY, Code, Diagnostic, Remedy};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot read {}: {error}. Check the path and its permissions", .path.display())]
    Read { path: PathBuf, error: io::Error },

    #[error("cannot write {}: {error}. Check that its folder exists, is writable and has free space", .path.display())]
    Write { path: PathBuf, error: io::Error },

    #[error("{} is over the limit of {}. Check that it is the right file", .path.display(), bytes(*.limit))]
    TooLarge { path: PathBuf, limit: u64 },

    #[error("{}: {reason}", .path.display())]
    Malformed { path: PathBuf, reason: String },

    #[error("{} has format {found}, from a newer rgp-capture; this one reads up to {known}. It was left untouched: upgrade to open it", .path.display())]
    Newer { path: PathBuf, found: u64, known: u32 },

    #[error("{} was written by a later rgp-capture, with fields that this one would lose ({}). It was left untouched: upgrade to change it", .path.display(), listed(.fields))]
    LaterFields { path: PathBuf, fields: Vec<String> },
    #[error("the settings were damaged ({reason}), so the defaults apply. The file was kept as {}", .kept.display())]
    SetAside { kept: PathBuf, reason: String },

    #[error("{} is not a session: it has no session.json", .path.display())]
    NotASession { path: PathBuf },

    #[error("another rgp-capture is working in {}. Wait for it to finish, or stop it", .path.display())]
    InUse { path: PathBuf },
    #[error("cannot take the GPU's lock {}: {error}. Have its owner remove it, or name another folder for all users in RGP_CAPTURE_LOCKS", .path.display())]
    Lock { path: PathBuf, error: io::Error },
    #[error("the path {} is not UTF-8, so a session's record cannot name it. Use another folder", .path.display())]
    NotUtf8 { path: PathBuf },
}

impl From<&StoreError> for Diagnostic {
    fn from(error: &StoreError) -> Self {
        Self { remedies: Vec::from_iter(error.remedy()), ..Self::new(Code::File, error.to_string(), "") }
    }
}

impl StoreError {
    pub fn remedy(&self) -> Option<Remedy> {
        matches!(self, Self::NotASession { .. }).then_some(Remedy::OpenHistory)
    }
    pub fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Read { path: path.to_owned(), error }
    }

    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Write { path: path.to_owned(), error }
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Read { error, .. } if error.kind() == io::ErrorKind::NotFound)
    }
}

/// Refuses a pipe or a device, which could keep a reader waiting for ever.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    match path.metadata()? {
        found if found.is_file() => File::open(path),
        found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is a pipe or a device, not a file")),
    }
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, StoreError> {
    read_opened(path, open_regular(path), limit)
}

fn read_opened(path: &Path, file: io::Result<File>, limit: u64) -> Result<Vec<u8>, StoreError> {
    let mut bytes = Vec::new();
    file.and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(StoreError::reading(path))?;
    if bytes.len() as u64 > limit {
        return Err(StoreError::TooLarge { path: path.to_owned(), limit });
    }
    Ok(bytes)
}

/// The file's text, however it was saved.
pub fn read_text(path: &Path, limit: u64) -> Result<String, StoreError> {
    as_text(path, &read_bytes(path, limit)?)
}

/// Like `read_text`, for a path that a person has named, which may be a pipe.
pub(crate) fn read_text_or_pipe(path: &Path, limit: u64) -> Result<String, StoreError> {
    as_text(path, &read_opened(path, File::open(path), limit)?)
}

fn as_text(path: &Path, bytes: &[u8]) -> Result<String, StoreError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (.., true) => Err(StoreError::Malformed {
            path: path.to_owned(),
            reason: "this is not UTF-8 or UTF-16 text. Save it as UTF-8".to_owned(),
        }),
    }
}

/// A link is written through, as an editor would.
pub(super) fn file_to_replace(path: &Path) -> io::Result<PathBuf> {
    // Replacing by rename would get around the flag.
    if path.metadata().is_ok_and(|file| file.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    Ok(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
}

/// Replaces the file whole or not at all.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    let write = || {
        let mut file = AtomicWriteFile::open(file_to_replace(path)?)?;
        file.write_all(content)?;
        file.commit()
    };
    while_shared(write).map_err(StoreError::writing(path))
}

/// Like `write_atomically`, for a file that holds secrets: it is its owner's alone from the start.
pub fn write_private(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    while_shared(write).map_err(StoreError::writing(path))
}

/// Whether its owner may run it. Windows has no such flag.
pub(crate) fn is_executable(file: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0;
    #[cfg(not(unix))]
    {
        let _ = file;
        false
    }
}

/// Takes a file that is already there away from other users, where its owner and its file system allow.
#[cfg(unix)]
pub(crate) fn make_private(path: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let mode = path.metadata().ok().filter(fs::Metadata::is_file).map(|file| file.permissions().mode());
    if let Some(mode) = mode.filter(|mode| mode & 0o077 != 0) {
        let _ = fs::set_permissions(path, PermissionsExt::from_mode(mode & 0o700));
    }
}

/// On Windows a file has the permissions of its folder.
#[cfg(not(unix))]
pub(crate) fn make_private(_: &Path) {}

/// Renames a damaged RON file, so that it is never overwritten. Gives its new path.
pub(crate) fn set_aside(path: &Path) -> Result<PathBuf, StoreError> {
    let mut names = (1..).map(|number| path.with_extension(format!("damaged-{number}.ron")));
    let kept = names.find(|name| !name.exists()).unwrap_or_default();
    fs::rename(path, &kept).map_err(StoreError::writing(&kept))?;
    Ok(kept)
}

/// `fs::copy` would carry over a read-only flag, and the copy could not be deleted.
pub(crate) fn copy_content(from: &Path, to: &Path, stop: &Stop) -> io::Result<()> {
    stop.copy(&mut open_regular(from)?, &mut File::create_new(to)?).map(drop)
}

/// Removes our own working folders, named with `prefix`, once they have been left alone for `age`.
pub(crate) fn sweep(parent: &Path, prefix: &str, age: Duration) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)) {
        let idle = entry.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok());
        if idle.is_some_and(|idle| idle > age) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// On Windows a scanner or a reader that has the file open fails a rename or a removal, for a moment.
pub(crate) fn while_shared(mut change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for _ in 0..40 {
        match change() {
            Err(error) if cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) => {
                std::thread::sleep(Duration::from_millis(50))
            }
            result => return result,
        }
    }
    change()
}

/// Only the version of a stored file, which decides how to read the rest.
#[derive(Deserialize)]
struct Versioned {
    #[serde(default)]
    format: u64,
}

fn refuse_newer(path: &Path, version: Option<Versioned>, known: u32) -> Result<(), StoreError> {
    match version {
        Some(Versioned { format }) if format > u64::from(known) => {
            Err(StoreError::Newer { path: path.to_owned(), found: format, known })
        }
        _ => Ok(()),
    }
}

fn ron_options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME).with_recursion_limit(64)
}

/// `path` only names the file in errors.
pub fn from_ron<T: DeserializeOwned>(path: &Path, text: &str, known: u32) -> Result<T, StoreError> {
    refuse_newer(path, ron_options().from_str(text).ok(), known)?;
    ron_options()
        .from_str(text)
        .map_err(|error| StoreError::Malformed { path: path.to_owned(), reason: explain(&error) })
}

pub(crate) fn refuse_newer_json(path: &Path, text: &str, known: u32) -> Result<(), StoreError> {
    refuse_newer(path, serde_json::from_str(text).ok(), known)
}

pub fn to_ron(value: &impl Serialize) -> io::Result<String> {
    let style = ron::ser::PrettyConfig::new().new_line("\n");
    ron_options().to_string_pretty(value, style).map(|text| text + "\n").map_err(io::Error::other)
}

fn explain(error: &ron::error::SpannedError) -> String {
    let unknown = |kind: &str, found: &str, known: &[&str]| {
        let hint = nearest(found, known.iter().copied()).map(|name| format!(" Did you mean `{name}`?"));
        format!("unknown {kind} `{found}`.{}", hint.unwrap_or_default())
    };
    let reason = match &error.code {
        ron::Error::NoSuchStructField { expected, found, .. } => unknown("field", found, expected),
        ron::Error::NoSuchEnumVariant { expected, found, .. } => unknown("name", found, expected),
        ron::Error::InvalidEscape(reason) => format!("{reason}. {BACKSLASH_REMEDY}"),
        ron::Error::ExpectedNamedStructLike(_) => {
            "expected `(`: fields go in round brackets, as in (target: (program: \"gemm\"))".to_owned()
        }
        ron::Error::ExpectedString => "expected text in straight double quotes, such as \"64\"".to_owned(),
        ron::Error::ExpectedStringEnd => {
            format!("the text has no closing quote. {BACKSLASH_REMEDY}")
        }
        other => other.to_string(),
    };
    format!("line {}, column {}: {reason}", error.span.end.line, error.span.end.col)
}

/// What is in a folder, in order of name; nothing if it is no folder.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// What is in a folder, and one level down.
pub(crate) fn entries_and_theirs(folder: &Path) -> impl Iterator<Item = PathBuf> {
    entries(folder).into_iter().flat_map(|path| entries(&path).into_iter().chain([path]))
}

/// The names of what is in a folder, and one level down.
pub(crate) fn file_names(folder: &Path) -> Vec<String> {
    entries_and_theirs(folder).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
}

/// The size of a file, or of all the files in a folder. No link is followed.
pub(crate) fn bytes_in(path: &Path) -> u64 {
    /// A run's folder, a pass, the host's name and a viewer's folder lie between a session and its deepest file.
    const DEEPEST: usize = 8;

    fn inside(folder: &Path, depth: usize) -> u64 {
        let size = |child: fs::DirEntry| match child.file_type() {
            Ok(kind) if kind.is_dir() && depth < DEEPEST => inside(&child.path(), depth + 1),
            Ok(kind) if kind.is_file() => child.metadata().map_or(0, |file| file.len()),
            _ => 0,
        };
        fs::read_dir(folder).into_iter().flatten().flatten().map(size).fold(0, u64::saturating_add)
    }
    path.metadata().map_or(0, |found| if found.is_dir() { inside(path, 0) } else { found.len() })
}
