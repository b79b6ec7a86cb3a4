//! What the history shows of one session, read from as little of its record as will do.

use std::fs::{File, Metadata};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::model::attempt::Attempt;
use crate::model::cause::Cause;
use crate::model::manifest::{Capture, MANIFEST_FORMAT, Origin, Status};
use crate::model::plan::{Mode, Tool};
use crate::store::StoreError;
use crate::store::files::from_json;
use crate::store::record::{JOURNAL, MAX_RECORD_BYTES, RECORD, apply_journal};
use crate::store::session::{PRIVATE_PLAN, is_in_use, is_intact};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Complete,
    /// Some capture has no good trace.
    Incomplete,
    Running,
    #[default]
    Damaged,
    /// Written by a later release.
    Newer,
}

impl State {
    pub const ALL: [Self; 5] = [Self::Complete, Self::Incomplete, Self::Running, Self::Damaged, Self::Newer];

    pub fn id(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Incomplete => "incomplete",
            Self::Running => "running",
            Self::Damaged => "damaged",
            Self::Newer => "newer",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Entry {
    #[serde(serialize_with = "path_as_text")]
    pub session: PathBuf,
    pub name: String,
    /// For a record that cannot be read, when it was last written.
    pub created: Timestamp,
    pub state: State,
    /// Why the record cannot be read.
    pub problem: Option<String>,
    pub origin: Option<Origin>,
    pub tool: Option<Tool>,
    pub simulated: bool,
    pub gpu: Option<String>,
    pub note: String,
    pub variants: IndexSet<String>,
    pub kernels: IndexSet<String>,
    pub captures: usize,
    pub captured: usize,
    /// Of the traces that are still there.
    pub bytes: u64,
    #[serde(skip)]
    pub(super) seen: Seen,
}

fn path_as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// The disk as it was when the entry was read.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Seen {
    record: Option<(u64, SystemTime)>,
    journal: Option<(u64, SystemTime)>,
    /// Each with its verified size, and whether it was there.
    outputs: Vec<(String, Option<u64>, bool)>,
}

fn stamp(record: &Metadata) -> Option<(u64, SystemTime)> {
    Some((record.len(), record.modified().ok()?))
}

fn journal_stamp(folder: &Path) -> Option<(u64, SystemTime)> {
    stamp(&folder.join(JOURNAL).metadata().ok()?)
}

#[derive(Deserialize)]
struct Record {
    format: u32,
    name: String,
    created: Timestamp,
    origin: Origin,
    #[serde(default)]
    note: String,
    simulated: bool,
    plan: RecordedPlan,
    gpu: Option<String>,
    captures: Vec<RecordedCapture>,
}

#[derive(Deserialize)]
struct RecordedPlan {
    #[serde(default)]
    tool: Tool,
}

#[derive(Deserialize)]
struct RecordedCapture {
    variant: String,
    #[serde(default)]
    retired: bool,
    #[serde(default)]
    passes: Vec<Vec<String>>,
    attempts: Vec<RecordedAttempt>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordedAttempt {
    cause: Option<Cause>,
    pass: Vec<String>,
    output: Option<String>,
    size: Option<u64>,
    dispatch: WithKernel<String>,
    traced: WithKernel<Named>,
}

#[derive(Default, Deserialize)]
struct WithKernel<T> {
    kernel: Option<T>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

impl Entry {
    /// `None` when the folder is no session.
    pub fn read(folder: &Path) -> Option<Self> {
        let mut entry = Self { session: folder.to_owned(), ..Self::default() };
        match read_record(folder, &mut entry.seen) {
            Ok(record) => entry.fill(record),
            Err(StoreError::Read { error, .. })
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                    && !folder.join(PRIVATE_PLAN).exists() =>
            {
                return None;
            }
            Err(error) => entry.mark_unreadable(&error),
        }
        Some(entry)
    }

    fn fill(&mut self, record: Record) {
        let mut is_complete = true;
        for recorded in record.captures {
            let attempts = recorded.attempts.into_iter().map(|attempt| self.take_attempt(attempt)).collect();
            let capture = Capture { passes: recorded.passes, attempts, ..Capture::new("", Mode::Timing) };
            let is_captured = capture.derive_status() == Status::Captured;
            is_complete &= is_captured || recorded.retired;
            self.captures += usize::from(is_captured || !recorded.retired);
            self.captured += usize::from(is_captured);
            self.variants.insert(recorded.variant);
        }
        self.state = match is_complete {
            _ if is_in_use(&self.session) => State::Running,
            true => State::Complete,
            false => State::Incomplete,
        };
        (self.name, self.created, self.note, self.gpu) = (record.name, record.created, record.note, record.gpu);
        (self.origin, self.tool, self.simulated) = (Some(record.origin), Some(record.plan.tool), record.simulated);
    }

    /// Gives as much of the attempt as decides a capture's status.
    fn take_attempt(&mut self, recorded: RecordedAttempt) -> Attempt {
        let RecordedAttempt { cause, pass, output, size, dispatch, traced } = recorded;
        self.kernels.extend(traced.kernel.map(|kernel| kernel.name).into_iter().chain(dispatch.kernel));
        let mut output_missing = false;
        if let Some(output) = &output {
            output_missing = !is_intact(&self.session, output, size);
            self.bytes = self.bytes.saturating_add(size.filter(|_| !output_missing).unwrap_or(0));
            self.seen.outputs.push((output.clone(), size, !output_missing));
        }
        Attempt { cause, pass, output, output_missing, ..Attempt::default() }
    }

    fn mark_unreadable(&mut self, error: &StoreError) {
        if matches!(error, StoreError::Newer { .. }) {
            self.state = State::Newer;
        }
        self.problem = Some(error.to_string());
        self.name = self.session.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let written = self.seen.record.map(|(_, time)| time).or_else(|| self.session.metadata().ok()?.modified().ok());
        self.created = written.and_then(|time| time.try_into().ok()).unwrap_or_default();
    }

    /// Whether reading it again could give something else. It opens no record.
    pub(super) fn is_stale(&self) -> bool {
        let record = self.session.join(RECORD).metadata().ok();
        record.is_none()
            || record.as_ref().and_then(stamp) != self.seen.record
            || journal_stamp(&self.session) != self.seen.journal
            || (self.state == State::Running) != is_in_use(&self.session)
            || self
                .seen
                .outputs
                .iter()
                .any(|(output, size, was_there)| is_intact(&self.session, output, *size) != *was_there)
    }

    /// `5 of 6 captured`, or what is wrong with the record.
    pub fn standing(&self) -> String {
        let Self { captured, captures, .. } = self;
        match self.state {
            State::Complete => format!("{captured} captured"),
            State::Incomplete => format!("{captured} of {captures} captured"),
            State::Running => format!("Running, {captured} of {captures}"),
            State::Damaged => "Damaged".to_owned(),
            State::Newer => "Newer format".to_owned(),
        }
    }
}

/// Every record is read at each listing, so this takes one read and one pass over the text.
fn read_record(folder: &Path, seen: &mut Seen) -> Result<Record, StoreError> {
    let path = &folder.join(RECORD);
    seen.journal = journal_stamp(folder);
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let metadata = file.metadata().map_err(StoreError::reading(path))?;
    seen.record = stamp(&metadata);
    if metadata.len() > MAX_RECORD_BYTES {
        return Err(StoreError::TooLarge { path: path.to_owned(), limit: MAX_RECORD_BYTES });
    }
    let mut bytes = vec![0; metadata.len() as usize];
    (&file).read_exact(&mut bytes).map_err(StoreError::reading(path))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut record = match serde_json::from_str::<Record>(&text) {
        Ok(record) if record.format <= MANIFEST_FORMAT => record,
        // This reads it twice, and tells a newer record from a damaged one.
        _ => from_json(path, &text, MANIFEST_FORMAT)?,
    };
    if seen.journal.is_some() {
        apply_journal(folder, &mut record.captures, &mut Vec::<IgnoredAny>::new())?;
    }
    Ok(record)
}
