//! The variant table's columns: which there are, what they say, and the order that each gives.

use std::cmp::Ordering;

use rgp_capture_core::report::{Column as Figure, VariantReport};
use rgp_capture_model::{Mode, short_name};

use super::Source;
use crate::window::state::Row;
use crate::window::widgets::Column;

/// About the width of a character, which spares measuring every row.
const LETTER: f32 = 7.2;

#[derive(Clone, PartialEq)]
pub enum Fact {
    Variant,
    DiffersBy,
    /// A key of the sweep.
    Key(String),
    Mark(Mode),
    /// One of the report's.
    Figure(Figure),
    /// Its value before the latest edit, and the change since.
    Before,
    Change,
    Verdict,
    Runs,
    Kernel,
    Status,
    Link,
    Menu,
}

/// The columns that fit, from left to right.
pub fn facts(source: &Source, width: f32) -> Vec<Fact> {
    let (plan, measured) = (source.plan, source.sheet.measured());
    let figures = measured.iter().flat_map(|measured| &measured.report.columns).cloned();
    let (time, figures): (Vec<_>, Vec<_>) = figures.partition(Figure::is_time);
    let figures: Vec<Fact> = figures.into_iter().map(Fact::Figure).collect();
    let keys: Vec<Fact> = plan.sweep.keys().cloned().map(Fact::Key).collect();
    let has_differences = plan
        .variants
        .iter()
        .any(|variant| variant.program.is_some() || !variant.args.is_empty() || !variant.env.is_empty());

    let mut facts = vec![Fact::Variant];
    facts.extend(has_differences.then_some(Fact::DiffersBy));
    facts.extend(keys.iter().cloned());
    facts.extend(source.sheet.rows.modes.iter().copied().map(Fact::Mark));
    facts.extend(time.into_iter().map(Fact::Figure));
    facts.extend(measured.filter(|measured| measured.before_heading.is_some()).map(|_| Fact::Before));
    facts.extend(measured.filter(|measured| measured.has_earlier_results).map(|_| Fact::Change));
    facts.extend(measured.filter(|variant| variant.verdict_heading.is_some()).map(|_| Fact::Verdict));
    facts.extend(measured.filter(|measured| measured.has_repeats).map(|_| Fact::Runs));
    facts.extend(figures.iter().cloned());
    facts.extend(measured.filter(|measured| measured.has_unlike_kernels).map(|_| Fact::Kernel));
    facts.extend([Fact::Status].into_iter().chain(source.has_links.then_some(Fact::Link)).chain([Fact::Menu]));

    // The least needed first. The Results tab has every figure.
    let (chief, lesser) = figures.split_at(figures.len().min(2));
    let others = [Fact::DiffersBy, Fact::Runs];
    let last = [Fact::Kernel, Fact::Link, Fact::Before];
    for optional in lesser.iter().rev().chain(&others).chain(chief.iter().rev()).chain(keys.iter().rev()).chain(&last) {
        let columns: Vec<Column> = facts.iter().map(|fact| fact.column(source, width)).collect();
        if Column::least_row_width(columns.iter()) <= width {
            break;
        }
        facts.retain(|fact| fact != optional);
    }
    facts
}

impl Fact {
    pub fn column<'a>(&'a self, source: &'a Source, table_width: f32) -> Column<'a> {
        // With room for the arrow of a sorted column.
        let titled = |title: &'a str, least: f32| {
            Column::fixed(title, (title.chars().count() as f32 * 6.2 + 12.0).clamp(least, 170.0)).sortable()
        };
        match self {
            Self::Variant => {
                let width = (source.sheet.rows.longest_name as f32 * LETTER).min(table_width * 0.2).max(60.0);
                Column::flexible("Variant", width, 0.08).sortable()
            }
            Self::DiffersBy => Column::flexible("Differs by", 84.0, 1.0),
            Self::Key(key) => {
                let values = source.plan.sweep.get(key).into_iter().flatten();
                titled(key, (values.map(String::len).max().unwrap_or(0) as f32 * LETTER + 2.0).clamp(28.0, 120.0))
            }
            Self::Mark(mode) => Column::fixed(mode.title(), mode.title().len() as f32 * 5.6 + 9.0),
            Self::Figure(figure) => titled(&figure.heading, 58.0).right(),
            Self::Verdict => titled(
                source.sheet.measured().and_then(|variant| variant.verdict_heading.as_deref()).unwrap_or_default(),
                124.0,
            )
            .indented(),
            Self::Before => titled(
                source.sheet.measured().and_then(|measured| measured.before_heading.as_deref()).unwrap_or_default(),
                58.0,
            )
            .right(),
            Self::Change => titled("Change", 64.0).right(),
            Self::Runs => titled("Runs", 0.0).right(),
            Self::Kernel => Column::flexible("Kernel", 110.0, 1.0).indented(),
            Self::Status => {
                let (least, weight) = match source.sheet.rows.outstanding {
                    _ if source.sheet.rows.has_news || source.job.is_some() => (190.0, 3.0),
                    0 => (80.0, 0.5),
                    _ => (124.0, 1.0),
                };
                Column::flexible("Status", least, weight).indented()
            }
            Self::Link => Column::fixed("", 88.0).right(),
            Self::Menu => Column::fixed("", 18.0).right(),
        }
    }

    /// Empty where it is unknown, or no text.
    pub fn text(&self, row: &Row, measured: Option<&VariantReport>) -> String {
        match (self, measured) {
            (Self::Variant, _) => row.variant.clone(),
            (Self::DiffersBy, _) => row.differs_by.clone(),
            (Self::Key(key), _) => {
                row.swept.iter().find(|swept| swept.0 == *key).map(|swept| swept.1.clone()).unwrap_or_default()
            }
            (Self::Figure(figure), Some(variant)) => figure.cell(&variant.figures),
            (Self::Before, Some(variant)) => variant.before_text(),
            (Self::Change, Some(variant)) => variant.change_text(),
            (Self::Verdict, Some(variant)) => variant.verdict_text(),
            (Self::Runs, Some(variant)) if variant.runs > 0 => variant.runs.to_string(),
            (Self::Kernel, Some(variant)) => {
                variant.kernel.as_ref().map(|name| short_name(name, 40)).unwrap_or_default()
            }
            _ => String::new(),
        }
    }

    /// Whether a first click on its title puts the least first.
    pub fn starts_with_least(&self) -> bool {
        !matches!(self, Self::Figure(figure) if !figure.is_time())
    }

    /// `None` goes last in either direction.
    pub fn sort_key(&self, row: &Row, measured: Option<&VariantReport>) -> Option<SortKey> {
        let number = |number: f64| SortKey { number, text: String::new() };
        match self {
            Self::Figure(figure) => measured?.figures.value(figure.id()).map(number),
            Self::Before => measured?.before()?.value.map(number),
            Self::Change => measured?.before()?.ratio.map(number),
            Self::Verdict if measured?.is_baseline => Some(number(1.0)),
            Self::Verdict => Some(number(measured?.verdict?.ratio)),
            _ => {
                let text = Some(self.text(row, measured)).filter(|text| !text.is_empty())?;
                Some(text.parse().map_or_else(|_| SortKey { number: f64::INFINITY, text: padded(&text) }, number))
            }
        }
    }
}

pub struct SortKey {
    number: f64,
    text: String,
}

impl SortKey {
    pub fn order(&self, other: &Self) -> Ordering {
        self.number.total_cmp(&other.number).then_with(|| self.text.cmp(&other.text))
    }
}

/// With zeros before each number, so that `tile-32` comes before `tile-128`.
fn padded(text: &str) -> String {
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let pieces = letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
    pieces
        .map(|piece| if piece.starts_with(|c: char| c.is_ascii_digit()) { format!("{piece:0>20}") } else { piece })
        .collect()
}
