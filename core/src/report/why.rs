//! The few figures that set two variants apart.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::VariantReport;
use super::ranking::Ranked;
use rgp_capture_model::words::listed;
use rgp_capture_model::{Unit, bare_name, id, short_names};
use rgp_capture_profile::analysis::{Better, Change, Outcome, changes, definition, importance};

const MOST_SHOWN: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Why {
    /// `Why tile-64 beats tile-32` or, without a verdict, `How tile-64 differs from tile-32`.
    pub title: String,
    pub from: String,
    pub to: String,
    /// The kernels that came, went or changed in the operation, the largest difference first. Each id is a name.
    pub kernels: Vec<Change>,
    /// Those that moved most. Times and rates count only when no time was measured.
    pub moved: Vec<Change>,
    /// The labels of the telling figures that did not move.
    pub unchanged: Vec<String>,
    /// Every figure that both have.
    #[serde(skip)]
    pub all: Vec<Change>,
}

/// Among those that ran on the same GPU: the nearest in time that has counters too, or else the baseline, or the best.
pub(super) fn rival<'a>(
    ranked: impl Iterator<Item = &'a VariantReport>,
    of: &VariantReport,
) -> Option<&'a VariantReport> {
    let is_fit = |variant: &&VariantReport| {
        let is_elsewhere = variant.gpu.as_ref().zip(of.gpu.as_ref()).is_some_and(|(theirs, own)| theirs != own);
        variant.name != of.name && variant.kernel.is_some() && variant.left_out.is_none() && !is_elsewhere
    };
    let others = Vec::from_iter(ranked.filter(is_fit));
    let value = |variant: &VariantReport| variant.figures.value(of.measure.figure().unwrap_or(id::OPERATION_NS));
    let distance = |other: &VariantReport| value(other).zip(value(of)).map_or(f64::MAX, |(a, b)| (a / b).ln().abs());
    let counted = others.iter().filter(|other| of.counted_launches.is_some() && other.counted_launches.is_some());
    let nearest = counted.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.or(others.iter().min_by_key(|other| !other.is_baseline)).copied()
}

/// Instances of one template are one kernel, as are a kernel's parts in several loops.
fn kernel_changes(from: &VariantReport, to: &VariantReport) -> Vec<Change> {
    /// A kernel that moves the operation by less than this share is not worth a row.
    const LEAST_SHARE: f64 = 0.01;
    if [from, to].iter().any(|variant| variant.operation.is_empty())
        || [from, to].iter().all(|variant| variant.operation.len() == 1)
    {
        return Vec::new();
    }
    let has_instance = |variant: &VariantReport, name: &str| variant.operation.iter().any(|part| part.name == name);
    let mut times: IndexMap<String, (String, [Option<f64>; 2])> = IndexMap::new();
    for (side, (own, other)) in [(from, to), (to, from)].into_iter().enumerate() {
        for part in &own.operation {
            let key = if has_instance(other, &part.name) { part.name.clone() } else { bare_name(&part.name) };
            let (name, sides) = times.entry(key.clone()).or_insert((part.name.clone(), [None; 2]));
            if *name != part.name {
                *name = key;
            }
            *sides[side].get_or_insert(0.0) += part.ns.unwrap_or(f64::NAN);
        }
    }
    let least_ns = LEAST_SHARE * from.operation_ns().unwrap_or(0.0).max(to.operation_ns().unwrap_or(0.0));
    let mut changes: Vec<Change> = times.into_values().map(|(name, sides)| Change::of_kernel(&name, sides)).collect();
    changes.retain(|change| change.has_moved && (change.to - change.from).abs() >= least_ns);
    changes.sort_by(|a, b| (b.to - b.from).abs().total_cmp(&(a.to - a.from).abs()));
    // Those that did not change must not fit a label either.
    let others = from.operation.iter().chain(&to.operation).map(|part| part.name.as_str());
    let names = short_names(changes.iter().map(|change| change.id.as_str()).chain(others), 32);
    for (change, name) in changes.iter_mut().zip(names) {
        change.label = name;
    }
    changes
}

impl Why {
    /// The variants may be of two sessions.
    pub fn between(from: &VariantReport, to: &VariantReport) -> Self {
        let outcome = |variant: &VariantReport| variant.verdict.map(|verdict| verdict.outcome);
        let has_won = (from.is_baseline && outcome(to) == Some(Outcome::Faster))
            || (to.is_baseline && outcome(from) == Some(Outcome::Slower))
            || (to.is_best && from.against_best.is_some_and(|verdict| verdict.outcome == Outcome::Slower));
        let title = match has_won {
            true => format!("Why {} beats {}", to.name, from.name),
            false => format!("How {} differs from {}", to.name, from.name),
        };
        let all = changes(&from.figures, &to.figures);
        let is_timed = from.runs > 0 && to.runs > 0;
        // A raw count, such as cycles of conflicts, can grow tenfold and still be nothing.
        let is_raw = |change: &Change| change.unit == Unit::Cycles;
        // The registers of two unrelated kernels among several explain nothing.
        let [own, theirs] = [from, to].map(|variant| variant.kernel.as_deref().map(bare_name));
        let are_unrelated = own != theirs && (from.has_several_launches() || to.has_several_launches());
        let is_telling = |change: &&Change| match change.id.as_str() {
            id::LAUNCHES => change.has_moved,
            id::STEPS => false,
            _ => !(are_unrelated || is_raw(change) || is_timed && change.follows_time),
        };
        let telling = || all.iter().filter(is_telling);
        let mut moved = Vec::from_iter(telling().filter(|change| change.has_moved).cloned());
        // What got worse explains no win, so it comes after the rest.
        moved.sort_by_key(|change| has_won && change.is_better == Some(false));
        moved.truncate(MOST_SHOWN);
        let mut unchanged: Vec<&Change> =
            telling().filter(|change| !change.has_moved && definition(&change.id).better != Better::Neither).collect();
        unchanged.sort_by_key(|change| importance(&change.id));
        Self {
            title,
            from: from.name.clone(),
            to: to.name.clone(),
            kernels: kernel_changes(from, to),
            moved,
            unchanged: unchanged.into_iter().map(|change| change.label.clone()).collect(),
            all,
        }
    }

    pub(super) fn of_ranking(variants: &[VariantReport], ranked: &Ranked) -> Option<Self> {
        let measured = || {
            ranked
                .order
                .iter()
                .map(|at| &variants[*at])
                .filter(|variant| variant.kernel.is_some() && variant.left_out.is_none())
        };
        let first = measured().next()?;
        let why = Self::between(rival(measured(), first)?, first);
        (why.rows().next().is_some() || !why.unchanged.is_empty()).then_some(why)
    }

    /// The kernels, then the figures.
    pub fn rows(&self) -> impl Iterator<Item = &Change> {
        self.kernels.iter().take(MOST_SHOWN).chain(&self.moved)
    }

    /// `Unchanged: Occupancy and Spills.`
    pub fn unchanged_text(&self) -> Option<String> {
        (!self.unchanged.is_empty()).then(|| format!("Unchanged: {}.", listed(&self.unchanged)))
    }
}
