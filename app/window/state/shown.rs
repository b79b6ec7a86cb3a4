//! Which run's logs are on show, and the way from a row to its records.

use std::path::{Path, PathBuf};

use rgp_capture_core::model::attempt::Attempt;
use rgp_capture_core::model::capture::{Capture, Status};
use rgp_capture_core::model::plan::Mode;
use rgp_capture_core::runner::ActivityKind;
use rgp_capture_core::store::session::file_in;

use super::{Row, State};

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

impl State {
    pub(super) fn show_what_needs_attention(&mut self) {
        let captures = || self.session.iter().flat_map(|session| &session.captures);
        let failed = captures().find(|capture| capture.result().status == Status::Failed && !capture.retired);
        self.shown = failed.map_or(Shown::Latest, |capture| Shown::Capture {
            variant: capture.variant.clone(),
            mode: capture.mode,
            attempt: None,
        });
    }

    /// The place in the session's captures of the attempt that is running, or ran last.
    pub fn latest_capture(&self) -> Option<usize> {
        let activity = self.activity.as_ref()?;
        let ActivityKind::Attempt { capture, .. } = activity.kind else {
            return None;
        };
        let session = self.session.as_ref()?;
        let is_ours = activity.target.log.path.starts_with(&session.session);
        is_ours.then_some(capture)
    }

    pub fn capture_of(&self, row: &Row) -> Option<&Capture> {
        self.session.as_ref()?.captures.get(row.capture?)
    }

    /// The row's attempt at the `wanted` place, or else the one that explains its status.
    pub fn attempt_of(&self, row: &Row, wanted: Option<usize>) -> Option<(usize, &Attempt)> {
        let capture = self.capture_of(row)?;
        let attempt = wanted.and_then(|at| capture.attempts.get(at)).or(capture.result().explaining())?;
        Some((capture.attempts.iter().position(|other| std::ptr::eq(other, attempt))?, attempt))
    }

    /// Where a file that the session's record names is.
    pub fn session_file(&self, recorded: Option<&String>) -> Option<PathBuf> {
        file_in(Path::new(&self.session.as_ref()?.session), recorded?)
    }

    /// The row whose logs are on show.
    pub fn selected_row(&self) -> Option<usize> {
        match (&self.shown, &self.activity) {
            (Shown::Capture { variant, mode, .. }, _) => self.rows.position(variant, *mode),
            (Shown::Preparation(at), _) => self.rows.first_of(&self.session.as_ref()?.preparations.get(*at)?.variant),
            (Shown::Latest, None) => (!self.rows.all.is_empty()).then_some(0),
            (Shown::Latest, Some(activity)) => match self.latest_capture() {
                Some(at) => self
                    .session
                    .as_ref()?
                    .captures
                    .get(at)
                    .and_then(|capture| self.rows.position(&capture.variant, capture.mode)),
                None => self.rows.first_of(&activity.name),
            },
        }
    }
}
