//! The ranking as cells of text, which the terminal and each export lay out in their own way.

use super::{Report, VariantReport};
use crate::model::kernel_name::short_name;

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
        let of_figure = |column: &super::Column| numeric(text(&column.heading, &|it| column.cell(&it.figures)));

        let mut columns = vec![leading(text("Variant", &|it| it.name.clone()))];
        columns.extend(time.into_iter().map(of_figure).map(leading));
        columns.extend(self.verdict_heading().map(|heading| leading(text(&heading, &VariantReport::verdict_text))));
        if self.variants.iter().any(|variant| variant.runs > 1) {
            columns.push(leading(numeric(text("Runs", &|it| it.runs.to_string()))));
        }
        columns.extend(figures.into_iter().map(of_figure));
        if self.has_unlike_kernels() {
            columns.push(text("Kernel", &|it| it.kernel.as_ref().map(|name| short_name(name, 40)).unwrap_or_default()));
        }
        columns
    }

    /// The kernel, GPU and commit, as far as they are known.
    pub fn subject(&self) -> Vec<String> {
        let focus = self.focus();
        let kernel =
            focus.filter(|_| !self.has_unlike_kernels()).and_then(|it| Some(short_name(it.kernel.as_ref()?, 60)));
        let commit = self.commit.as_ref().map(|commit| format!("commit {commit}"));
        [kernel, focus.and_then(|it| it.gpu.clone()), commit].into_iter().flatten().collect()
    }
}
