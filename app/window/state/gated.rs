//! The working tree timed against other code: a session of its own, which does not take the place of the open one.

use std::path::PathBuf;

use rgp_capture_core::runner::{EditReport, EditResult, GateReport, GateResult};
use rgp_capture_model::Manifest;

use crate::window::theme::Tone;

#[derive(Debug, Clone, PartialEq)]
pub struct Gated {
    pub title: String,
    pub headline: String,
    pub tone: Tone,
    /// The headings, then a row for each variant.
    pub table: Vec<Vec<String>>,
    pub remarks: Vec<String>,
    pub session: PathBuf,
    /// It settles an edit, and is not against a commit.
    pub is_of_an_edit: bool,
}

impl Gated {
    /// Without a threshold, it is of an edit.
    pub(super) fn of(manifest: &Manifest, threshold_percent: Option<f64>) -> Self {
        let (headline, tone, table, remarks) = match threshold_percent {
            Some(threshold) => {
                let report = GateReport::of(manifest, threshold);
                let tone = match report.result {
                    GateResult::Pass => Tone::Good,
                    GateResult::Undecided | GateResult::NotMeasured => Tone::Warning,
                    GateResult::Regression => Tone::Bad,
                };
                (report.headline(), tone, report.table(), report.remarks())
            }
            None => {
                let report = EditReport::of(manifest);
                let tone = match report.result {
                    EditResult::Faster => Tone::Good,
                    EditResult::Same => Tone::Plain,
                    EditResult::Undecided | EditResult::NotMeasured => Tone::Warning,
                    EditResult::Slower => Tone::Bad,
                };
                (report.headline.clone(), tone, report.table(), report.remarks())
            }
        };
        let (title, session) = (manifest.name.clone(), PathBuf::from(&manifest.session));
        Self { title, headline, tone, table, remarks, session, is_of_an_edit: threshold_percent.is_none() }
    }
}
