//! The open session's report, with the way from a row to its figures.

use std::collections::HashMap;

use rgp_capture_core::report::{Report, VariantReport};
use rgp_capture_model::Manifest;

use super::rows::Row;

/// What is said of a session as a whole.
pub struct Standing {
    /// Its statuses, counted.
    pub tally: String,
    /// There are several traces, and how each was taken is on record. Of a bare trace it is not.
    pub can_be_compared: bool,
    pub differences: Vec<String>,
}

impl Standing {
    pub fn of(session: &Manifest) -> Self {
        let good: Vec<_> =
            session.captures.iter().filter_map(|capture| capture.result().readable().next_back()).collect();
        let can_be_compared = good.len() > 1 && good.iter().all(|attempt| attempt.conditions.work.program.is_some());
        Self { tally: session.tally(), can_be_compared, differences: session.comparability() }
    }
}

/// It is worked out in the background, so that a large sweep does not slow the frames.
pub struct Measured {
    /// The folder of the session that it is about.
    pub(super) session: String,
    pub report: Report,
    pub standing: Standing,
    /// Whether any variant was run more than once, and whether they ran kernels of different names.
    pub has_repeats: bool,
    pub has_unlike_kernels: bool,
    pub verdict_heading: Option<String>,
    pub before_heading: Option<String>,
    pub has_earlier_results: bool,
    by_name: HashMap<String, usize>,
}

impl Measured {
    pub fn of(session: &Manifest) -> Self {
        let report = Report::of(session);
        Self {
            session: session.session.clone(),
            standing: Standing::of(session),
            has_repeats: report.variants.iter().any(|variant| variant.runs > 1),
            has_unlike_kernels: report.has_unlike_kernels(),
            verdict_heading: report.verdict_heading(),
            before_heading: report.before_heading(),
            has_earlier_results: report.has_earlier_results(),
            by_name: report.variants.iter().enumerate().map(|(at, variant)| (variant.name.clone(), at)).collect(),
            report,
        }
    }

    pub fn variant(&self, row: &Row) -> Option<&VariantReport> {
        self.report.variants.get(*self.by_name.get(row.recorded.as_ref()?)?)
    }
}
