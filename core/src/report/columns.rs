//! The columns of every table of variants or captures. They are the entries of
//! [`DEFINITIONS`] that have a heading, and the figures that the target prints.

use std::collections::BTreeSet;

use crate::analysis::definitions::{DEFINITIONS, Definition, definition, is_defined};
use crate::model::figures::{Figures, Source, id};
use crate::model::numbers::figure;

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub heading: String,
    pub definition: Definition,
}

/// Those for which any of `rows` has a value, most important first.
pub fn columns_of<'a>(rows: impl IntoIterator<Item = &'a Figures>) -> Vec<Column> {
    let (mut known, mut printed) = (BTreeSet::new(), BTreeSet::new());
    for figures in rows {
        for (id, _) in figures.known() {
            known.insert(id);
            printed.extend(Some(id).filter(|id| figures.source(id) == Some(Source::Stated)));
        }
    }
    let column = |it: &Definition| Some(Column { heading: it.heading?.to_owned(), definition: it.clone() });
    let mut columns: Vec<Column> = DEFINITIONS.iter().filter(|it| known.contains(&*it.id)).filter_map(column).collect();
    let own = printed
        .into_iter()
        .filter(|id| !is_defined(id))
        .map(|id| Column { heading: id.to_owned(), definition: definition(id) });
    let after_time = columns.iter().take_while(|column| column.is_time()).count();
    columns.splice(after_time..after_time, own);
    columns
}

impl Column {
    pub fn id(&self) -> &str {
        &self.definition.id
    }

    /// Tables put the verdict beside it.
    pub fn is_time(&self) -> bool {
        self.id() == id::TIME_NS
    }

    /// Empty for an unknown figure.
    pub fn cell(&self, figures: &Figures) -> String {
        let Some(value) = figures.value(self.id()) else { return String::new() };
        match figures.peak(self.id()) {
            Some(most) if self.id() == id::OCCUPANCY_WAVES => format!("{} of {}", figure(value), figure(most)),
            _ if self.heading.ends_with(self.definition.unit) => figure(value),
            _ => self.definition.show(value),
        }
    }
}
