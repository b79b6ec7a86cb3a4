//! The open session's report, with the way from a row to its figures.

use std::collections::HashMap;

use rgp_capture_core::model::manifest::Manifest;
use rgp_capture_core::report::{Report, VariantReport};

use super::rows::Row;

pub struct Measured {
    /// The folder of the session that it is about.
    pub(super) session: String,
    pub report: Report,
    /// Whether any variant was run more than once, and whether they ran kernels of different names.
    pub has_repeats: bool,
    pub has_unlike_kernels: bool,
    pub verdict_heading: Option<String>,
    by_name: HashMap<String, usize>,
}

impl Measured {
    pub fn of(session: &Manifest) -> Self {
        let report = Report::of(session);
        Self {
            session: session.session.clone(),
            has_repeats: report.variants.iter().any(|variant| variant.runs > 1),
            has_unlike_kernels: report.has_unlike_kernels(),
            verdict_heading: report.verdict_heading(),
            by_name: report.variants.iter().enumerate().map(|(at, variant)| (variant.name.clone(), at)).collect(),
            report,
        }
    }

    pub fn variant(&self, row: &Row) -> Option<&VariantReport> {
        self.report.variants.get(*self.by_name.get(row.recorded.as_ref()?)?)
    }
}
