//! Writes a session, or some of its captures, for other people and programs.

mod bundle;
mod error;
pub mod manifest_file;
mod scrub;
mod tables;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

pub(crate) use self::bundle::{Member, SUMS, members};
pub use self::error::{ExchangeError, Progress};
use self::manifest_file::magic;
use self::scrub::Scrubber;
use crate::formats::trace::begins_like_a_trace;
use crate::model::manifest::{Manifest, Origin};
use crate::model::words::{local_time, slug};
use crate::process::paths::{absolute, has_extension};
use crate::store::StoreError;
use crate::store::files::to_ron;
use crate::store::plan_file::PlanFile;
use crate::store::session::{OWN_FILES, is_ours, private_plan};

/// To be said before a zip is made.
pub const BUNDLE_WARNING: &str = "AMD's traces carry this machine's host name and may list its running processes. \
                                  They are bundled unchanged; the manifest and logs have secrets masked.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Ron,
    Markdown,
    Csv,
    Zip,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Json, Self::Ron, Self::Markdown, Self::Csv, Self::Zip];

    pub fn id(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            other => other.extension(),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Ron => "ron",
            Self::Markdown => "md",
            Self::Csv => "csv",
            Self::Zip => "zip",
        }
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|format| has_extension(path, &[format.extension()]))
    }

    pub fn suggested_name(self, manifest: &Manifest) -> String {
        format!(
            "{}-{}.{}",
            local_time(manifest.created).replace(' ', "-").replace(':', ""),
            slug(&manifest.name),
            self.extension()
        )
    }
}

/// Writes `session`, as `read_session` or `Manifest::narrowed` gave it.
pub fn write(session: &Manifest, format: Format, to: &mut dyn Write, progress: Progress) -> Result<(), ExchangeError> {
    let scrubber = Scrubber::of_session(session)?;
    let clean = scrubber.manifest(session).map_err(io::Error::from)?;
    let mut to = BufWriter::with_capacity(1 << 18, to);
    match format {
        Format::Json => to.write_all(json(&clean)?.as_bytes())?,
        Format::Ron => to.write_all(to_ron(&clean)?.as_bytes())?,
        Format::Markdown => to.write_all(tables::markdown(&clean).as_bytes())?,
        Format::Csv => tables::csv(&clean, &mut to)?,
        Format::Zip => bundle::write(session, &clean, &scrubber, &mut to, progress)?,
    }
    Ok(to.flush()?)
}

pub(super) fn json(manifest: &Manifest) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(manifest)? + "\n")
}

/// For any format but the zip.
pub fn text(session: &Manifest, format: Format) -> Result<String, ExchangeError> {
    let mut bytes = Vec::new();
    write(session, format, &mut bytes, &mut |_| {})?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Writes the file whole or not at all.
pub fn save(session: &Manifest, format: Format, path: &Path, progress: Progress) -> Result<(), ExchangeError> {
    // A link is written through, so it is what the link leads to that must not be precious.
    let real = dunce::canonicalize(path).unwrap_or_else(|_| absolute(path));
    match path.metadata() {
        // A device or a pipe cannot be replaced by renaming, and a folder gives its error here.
        Ok(found) if !found.is_file() => {
            let mut device = File::options().write(true).open(path).map_err(StoreError::writing(path))?;
            return write(session, format, &mut device, progress);
        }
        Ok(found) if found.permissions().readonly() => {
            return Err(ExchangeError::Precious { path: path.to_owned(), what: "a read-only file" });
        }
        _ => {}
    }
    if let Some(what) = precious(session, &real) {
        return Err(ExchangeError::Precious { path: path.to_owned(), what });
    }
    let mut file = AtomicWriteFile::open(&real).map_err(StoreError::writing(path))?;
    write(session, format, &mut file, progress)?;
    Ok(file.commit().map_err(StoreError::writing(path))?)
}

/// What the file is, if it could not be made again.
fn precious(session: &Manifest, real: &Path) -> Option<&'static str> {
    /// A run's folder, rocprofv3's own and two that it makes.
    const DEEPEST: usize = 5;
    let own_folder = dunce::canonicalize(&session.session).ok();
    let is_session = |folder: &Path| is_ours(folder) || own_folder.as_deref() == Some(folder);
    let is_same = |other: &Path| dunce::canonicalize(other).is_ok_and(|other| other == real);
    let has_own_name = real.file_name().is_some_and(|name| OWN_FILES.iter().any(|own| name.eq_ignore_ascii_case(own)));
    let plan = private_plan(Path::new(&session.session)).ok().flatten().and_then(|private| private.source.path);
    let mut programs = session
        .captures
        .iter()
        .flat_map(|capture| &capture.attempts)
        .filter_map(|attempt| attempt.program.as_ref())
        // An imported record names files on another machine.
        .filter(|_| session.origin != Origin::Imported);

    if has_extension(real, &["rgp"]) || magic(real).is_ok_and(|start| begins_like_a_trace(&start)) {
        Some("a trace")
    } else if (has_own_name && real.parent().is_some_and(is_session))
        || (real.exists() && real.ancestors().skip(2).take(DEEPEST).any(is_session))
    {
        Some("one of a session's own files")
    } else if plan.is_some_and(|plan| is_same(&plan)) {
        Some("the session's plan")
    } else if PlanFile::open(real).is_ok_and(|file| !file.plan.target.program.is_empty()) {
        Some("a plan")
    } else {
        programs.any(|program| is_same(Path::new(program))).then_some("the program that was captured")
    }
}
