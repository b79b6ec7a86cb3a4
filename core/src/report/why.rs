//! The few figures that set two variants apart.

use serde::Serialize;

use super::VariantReport;
use super::ranking::Ranked;
use crate::analysis::changes::{Change, changes};
use crate::analysis::definitions::{Better, definition, importance};
use crate::analysis::verdicts::Outcome;
use crate::model::words::listed;

const MOST_SHOWN: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Why {
    /// `Why tile-64 beats tile-32` or, without a verdict, `How tile-64 differs from tile-32`.
    pub title: String,
    pub from: String,
    pub to: String,
    /// Those that moved most. Times and rates count only when no time was measured.
    pub moved: Vec<Change>,
    /// The labels of the telling figures that did not move.
    pub unchanged: Vec<String>,
    /// Every figure that both have.
    #[serde(skip)]
    pub all: Vec<Change>,
}

/// The baseline or else the best of the others, among those that ran on the same GPU.
pub(super) fn rival<'a>(
    ranked: impl Iterator<Item = &'a VariantReport>,
    of: &VariantReport,
) -> Option<&'a VariantReport> {
    let is_fit = |it: &&VariantReport| {
        let is_elsewhere = it.gpu.as_ref().zip(of.gpu.as_ref()).is_some_and(|(theirs, own)| theirs != own);
        it.name != of.name && it.kernel.is_some() && it.left_out.is_none() && !is_elsewhere
    };
    ranked.filter(is_fit).min_by_key(|it| !it.is_baseline)
}

impl Why {
    /// The variants may be of two sessions.
    pub fn between(from: &VariantReport, to: &VariantReport) -> Self {
        let outcome = |variant: &VariantReport| variant.verdict.map(|verdict| verdict.outcome);
        let has_won = (from.is_baseline && outcome(to) == Some(Outcome::Faster))
            || (to.is_baseline && outcome(from) == Some(Outcome::Slower));
        let title = match has_won {
            true => format!("Why {} beats {}", to.name, from.name),
            false => format!("How {} differs from {}", to.name, from.name),
        };
        let all = changes(&from.figures, &to.figures);
        let is_timed = from.runs > 0 && to.runs > 0;
        // A raw count, such as cycles of conflicts, can grow tenfold and still be nothing.
        let is_raw = |change: &Change| change.unit == "cycles";
        let telling = || all.iter().filter(|change| !(is_raw(change) || is_timed && change.follows_time));
        let mut unchanged: Vec<&Change> =
            telling().filter(|it| !it.has_moved && definition(&it.id).better != Better::Neither).collect();
        unchanged.sort_by_key(|change| importance(&change.id));
        Self {
            title,
            from: from.name.clone(),
            to: to.name.clone(),
            moved: telling().filter(|change| change.has_moved).take(MOST_SHOWN).cloned().collect(),
            unchanged: unchanged.into_iter().map(|change| change.label.clone()).collect(),
            all,
        }
    }

    pub(super) fn of_ranking(variants: &[VariantReport], ranked: &Ranked) -> Option<Self> {
        let measured =
            || ranked.order.iter().map(|at| &variants[*at]).filter(|it| it.kernel.is_some() && it.left_out.is_none());
        let first = measured().next()?;
        let why = Self::between(rival(measured(), first)?, first);
        (!why.moved.is_empty() || !why.unchanged.is_empty()).then_some(why)
    }

    /// `Unchanged: Occupancy and Spills.`
    pub fn unchanged_text(&self) -> Option<String> {
        (!self.unchanged.is_empty()).then(|| format!("Unchanged: {}.", listed(&self.unchanged)))
    }
}
