//! Which run's logs are on show, and the way from a row to its records.

use std::path::{Path, PathBuf};

use rgp_capture_core::runner::{Activity, ActivityKind};
use rgp_capture_core::store::file_in;
use rgp_capture_model::{Attempt, Capture, Mode, Status};

use super::{Gated, Row, Slot, State};
use crate::window::task::Task;

/// Whose logs are on show.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Shown {
    /// Whatever is running, or ran last.
    #[default]
    Latest,
    /// `attempt` is a place in the capture's attempts; `None` is the one that explains its status.
    Capture { variant: String, mode: Mode, attempt: Option<usize> },
    /// A place in the session's preparations.
    Preparation(usize),
}

/// What the latest job has left on show. The next job, or another plan, replaces it whole.
#[derive(Default)]
pub struct RunOnShow {
    /// The program that is running, or ran last.
    pub activity: Option<Activity>,
    pub shown: Shown,
    /// The logs keep their share of the Capture tab, however long the table is.
    pub wants_logs: bool,
    /// The job did not run to its end.
    pub was_stopped: bool,
    /// How the job came out, if it timed the working tree against other code.
    pub gated: Option<Gated>,
    /// `gated` has yet to be shown.
    pub has_new_verdict: bool,
    pub(super) gating: Task<Gated>,
}

impl Shown {
    pub fn slot(slot: &Slot) -> Self {
        Self::Capture { variant: slot.variant.clone(), mode: slot.mode, attempt: None }
    }
}

impl State {
    pub(super) fn show_what_needs_attention(&mut self) {
        let has_failed =
            |slot: &&Slot| self.capture_of(slot).is_some_and(|capture| capture.result().status == Status::Failed);
        let mut slots = self.rows().all.iter().flat_map(|row| &row.slots).filter(|slot| !slot.is_retired);
        self.run.shown = slots.find(has_failed).map_or(Shown::Latest, Shown::slot);
        self.run.wants_logs = self.run.shown != Shown::Latest;
    }

    /// The place in the session's captures of the attempt that is running, or ran last.
    pub fn latest_capture(&self) -> Option<usize> {
        let activity = self.run.activity.as_ref()?;
        let ActivityKind::Attempt { capture, .. } = activity.kind else {
            return None;
        };
        let session = self.session()?;
        let is_ours = activity.target.log.path.starts_with(&session.session);
        is_ours.then_some(capture)
    }

    pub fn capture_of(&self, slot: &Slot) -> Option<&Capture> {
        self.open.sheet.capture_of(slot)
    }

    /// The slot's attempt at the `wanted` place, or else the one that explains its status.
    pub fn attempt_of(&self, slot: &Slot, wanted: Option<usize>) -> Option<(usize, &Attempt)> {
        let capture = self.capture_of(slot)?;
        let attempt = wanted.and_then(|at| capture.attempts.get(at)).or(capture.result().explaining())?;
        Some((capture.attempts.iter().position(|other| std::ptr::eq(other, attempt))?, attempt))
    }

    /// Where a file that the session's record names is.
    pub fn session_file(&self, recorded: Option<&String>) -> Option<PathBuf> {
        file_in(Path::new(&self.session()?.session), recorded?)
    }

    /// The row, by its place, and the slot whose logs are on show.
    pub fn selection(&self) -> Option<(usize, Option<&Slot>)> {
        let of_row = |at: usize, mode: Option<Mode>| {
            let row: &Row = self.rows().all.get(at)?;
            Some((at, mode.and_then(|mode| row.slot(mode)).or(row.slots.first())))
        };
        let named = |variant: &str, mode| of_row(self.rows().position(variant)?, mode);
        let found = match (&self.run.shown, &self.run.activity, self.latest_capture()) {
            (Shown::Capture { variant, mode, .. }, ..) => named(variant, Some(*mode)),
            (Shown::Preparation(at), ..) => named(&self.session()?.preparations.get(*at)?.variant, None),
            (Shown::Latest, _, Some(capture)) => self.rows().holding(capture).map(|(row, slot)| (row, Some(slot))),
            (Shown::Latest, Some(activity), None) => return named(&activity.name, None),
            (Shown::Latest, None, None) => None,
        };
        found.or_else(|| of_row(0, None))
    }

    pub fn selected_row(&self) -> Option<usize> {
        Some(self.selection()?.0)
    }

    pub fn selected_slot(&self) -> Option<&Slot> {
        self.selection()?.1
    }

    /// Its places in the session's captures and in that capture's attempts.
    pub fn shown_attempt(&self) -> Option<(usize, usize)> {
        let wanted = match self.run.shown {
            Shown::Capture { attempt, .. } => attempt,
            Shown::Latest | Shown::Preparation(_) => None,
        };
        let slot = self.selected_slot()?;
        Some((slot.capture?, self.attempt_of(slot, wanted)?.0))
    }
}
