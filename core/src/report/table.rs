//! The ranking and the operations as cells of text, which the terminal and each export lay out in their own way.

use super::{OperationPart, Report, VariantReport};
use rgp_capture_model::numbers::{duration, figure, percent};
use rgp_capture_model::words::{cell, counted};
use rgp_capture_model::{MeasureKind, id, short_name};

#[derive(Debug, Clone, PartialEq)]
pub struct TextColumn {
    pub heading: String,
    /// One for each variant, in the order of the ranking.
    pub cells: Vec<String>,
    pub is_numeric: bool,
    /// The name, the time and the verdict, which belong together.
    pub is_leading: bool,
}

impl Report {
    /// Without the variants' remarks, and without any column that is empty.
    pub fn table(&self) -> Vec<TextColumn> {
        let text = |heading: &str, cell: &dyn Fn(&VariantReport) -> String| TextColumn {
            heading: heading.to_owned(),
            cells: self.ranked().map(cell).collect(),
            is_numeric: false,
            is_leading: false,
        };
        let leading = |column| TextColumn { is_leading: true, ..column };
        let numeric = |column| TextColumn { is_numeric: true, ..column };
        let (time, figures): (Vec<_>, Vec<_>) = self.columns.iter().partition(|column| column.is_time());
        let of_figure =
            |column: &super::Column| numeric(text(&column.heading, &|variant| column.cell(&variant.figures)));

        let mut columns = vec![leading(text("Variant", &|variant| variant.name.clone()))];
        columns.extend(time.into_iter().map(of_figure).map(leading));
        if let Some(heading) = self.before_heading() {
            columns.push(leading(numeric(text(&heading, &VariantReport::before_text))));
            columns.push(leading(numeric(text("Change", &VariantReport::change_text))));
        }
        columns.extend(self.verdict_heading().map(|heading| leading(text(&heading, &VariantReport::verdict_text))));
        if self.variants.iter().any(|variant| variant.runs > 1) {
            columns.push(leading(numeric(text("Runs", &|variant| variant.runs.to_string()))));
        }
        columns.extend(figures.into_iter().map(of_figure));
        if self.has_unlike_kernels() {
            columns.push(text("Kernel", &|variant| {
                variant.kernel.as_ref().map(|name| short_name(name, 40)).unwrap_or_default()
            }));
        }
        columns
    }

    /// A titled table of its kernels for each of the best few variants, unless every operation is one launch.
    pub fn operation_tables(&self, most_variants: usize, most_kernels: usize) -> Vec<(String, Vec<TextColumn>)> {
        let has_parts = self.variants.iter().any(|variant| variant.operation.len() > 1);
        let places = self.best_few(most_variants, |variant| has_parts && !variant.operation.is_empty());
        let table = |at: usize| {
            let variant = &self.variants[at];
            let (shown, others) = variant.operation.split_at(variant.operation.len().min(most_kernels));
            let sum = |value: fn(&OperationPart) -> Option<f64>| others.iter().map(value).sum::<Option<f64>>();
            let others = (!others.is_empty()).then(|| OperationPart {
                name: format!("{} more", others.len()),
                launches: others.iter().map(|part| part.launches).sum(),
                ns: sum(|part| part.ns),
                share_percent: sum(|part| part.share_percent),
            });
            let column = |heading: &str, text: fn(&OperationPart) -> String| TextColumn {
                heading: heading.to_owned(),
                cells: shown.iter().chain(&others).map(text).collect(),
                is_numeric: heading != "Kernel",
                is_leading: true,
            };
            let columns = vec![
                column("Kernel", |part| short_name(&part.name, 48)),
                column("Launches", |part| figure(part.launches)),
                column("Time", |part| cell(part.ns.map(duration))),
                column("Share", |part| cell(part.share_percent.map(|share| percent(share / 100.0)))),
            ];
            (self.operation_title(variant), columns)
        };
        places.into_iter().map(table).collect()
    }

    /// `One step of unfused: 3 launches, 302 µs busy in a span of 312 µs`.
    pub fn operation_title(&self, variant: &VariantReport) -> String {
        let what = match self.measure.kind {
            MeasureKind::Range => "One call in",
            _ if variant.is_by_step() => "One step of",
            _ => "The job of",
        };
        let figures = &variant.figures;
        let launches = counted(figures.value(id::LAUNCHES).unwrap_or(1.0) as u64, "launch");
        let busy_ns = if variant.is_by_step() { figures.value(id::STEP_NS) } else { variant.operation_ns() };
        let busy = busy_ns.map(|ns| format!(", {} busy", duration(ns)));
        let span = figures.value(id::SPAN_NS).map(|ns| format!(" in a span of {}", duration(ns)));
        format!("{what} {}: {launches}{}{}", variant.name, cell(busy), cell(span))
    }

    /// The kernel, GPU and commit, as far as they are known.
    pub fn subject(&self) -> Vec<String> {
        let focus = self.focus();
        let kernel = focus
            .filter(|_| !self.has_unlike_kernels())
            .and_then(|variant| Some(short_name(variant.kernel.as_ref()?, 60)));
        let commit = self.commit.as_ref().map(|commit| format!("commit {commit}"));
        [kernel, focus.and_then(|focus| focus.gpu.clone()), commit].into_iter().flatten().collect()
    }
}
