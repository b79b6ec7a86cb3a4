//! A gate's result in words, for the terminal and for a pull request.

use super::{GatePair, GateReport, GateResult};
use crate::export::{literal, table_row};
use rgp_capture_model::numbers::{duration, signed_change};
use rgp_capture_model::words::cell;
use rgp_capture_model::{MeasureKind, short_name};

impl GateReport {
    /// The first line of the Markdown, by which a later gate knows the file, and a CI job its own comment.
    pub const MARKDOWN_MARK: &str = "<!-- rgp-capture gate -->";

    pub const USUAL_THRESHOLD_PERCENT: f64 = 3.0;

    pub fn headline(&self) -> String {
        let threshold = self.threshold_percent;
        let sentence = match self.result {
            GateResult::Pass => format!("No regression: nothing is over {threshold}% slower"),
            GateResult::Regression => format!("Regression: over {threshold}% slower"),
            GateResult::Undecided if self.variants.iter().any(|pair| pair.reason.is_some()) => {
                "Undecided: what was timed does not settle it".to_owned()
            }
            GateResult::Undecided => format!("Undecided: a slowdown of {threshold}% is neither shown nor ruled out"),
            GateResult::NotMeasured => "Could not measure".to_owned(),
        };
        if self.simulated { format!("{sentence} (SIMULATED: no GPU was involved)") } else { sentence }
    }

    /// The headings, then a row for each variant.
    pub fn table(&self) -> Vec<Vec<String>> {
        self.table_of(["Base", "Head"], self.variants.iter().map(|pair| pair.result.title()))
    }

    pub(super) fn table_of<'a>(&self, sides: [&str; 2], results: impl Iterator<Item = &'a str>) -> Vec<Vec<String>> {
        let headings = ["Variant", "Timed", sides[0], sides[1], "Change", "Rounds", "Result"].map(String::from).into();
        let row = |(pair, result): (&GatePair, &str)| {
            let change = pair.verdict.map(|verdict| match verdict.low.zip(verdict.high) {
                Some((low, high)) => {
                    format!("{} ({} to {})", signed_change(verdict.ratio), signed_change(low), signed_change(high))
                }
                None => signed_change(verdict.ratio),
            });
            vec![
                pair.variant.clone(),
                match pair.measure.kind {
                    MeasureKind::Kernel => cell(pair.kernel.as_ref().map(|name| short_name(name, 24))),
                    _ => format!("{:.24}", pair.measure.title()),
                },
                cell(pair.base_ns.map(duration)),
                cell(pair.head_ns.map(duration)),
                cell(change),
                cell(pair.verdict.map(|verdict| verdict.rounds)),
                result.to_owned(),
            ]
        };
        [headings].into_iter().chain(self.variants.iter().zip(results).map(row)).collect()
    }

    /// Why a variant has its result, which kernels moved, and what was compared on what.
    pub fn remarks(&self) -> Vec<String> {
        self.remarks_of(["Base", "Head"])
    }

    pub(super) fn remarks_of(&self, sides: [&str; 2]) -> Vec<String> {
        const MOST_KERNELS: usize = 5;
        let moved = self.variants.iter().flat_map(|pair| {
            let kernels = pair.kernels.iter().take(MOST_KERNELS);
            kernels.map(|change| {
                format!(
                    "{}: {}, {} → {} ({})",
                    pair.variant,
                    change.label,
                    change.show_from(),
                    change.show_to(),
                    change.text
                )
            })
        });
        let reasons =
            self.variants.iter().filter_map(|pair| Some(format!("{}: {}", pair.variant, pair.reason.as_ref()?)));
        let facts = [(sides[0], &self.base), (sides[1], &self.head), ("GPU", &self.gpu)];
        reasons
            .chain(moved)
            .chain(facts.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", value.as_ref()?))))
            .collect()
    }

    pub fn markdown(&self) -> String {
        let mut rows: Vec<String> =
            self.table().into_iter().map(|row| table_row(row.iter().map(|cell| literal(cell)))).collect();
        rows.insert(1, "|---|---|--:|--:|--:|--:|---|\n".to_owned());
        let remarks: String = self.remarks().iter().map(|remark| format!("- {}\n", literal(remark))).collect();
        format!("{}\n### {}\n\n{}\n{remarks}", Self::MARKDOWN_MARK, self.headline(), rows.concat())
    }
}
