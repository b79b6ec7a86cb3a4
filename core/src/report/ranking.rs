//! The variants in order, with what a reader must know of that order.

use indexmap::IndexSet;

use super::VariantReport;
use crate::measuring::{Samples, Standing};
use rgp_capture_model::words::listed;
use rgp_capture_model::{Source, id};

/// Each number is a place among the variants.
#[derive(Debug, Default)]
pub(super) struct Ranked {
    pub baseline: Option<usize>,
    pub fastest: Vec<usize>,
    pub order: Vec<usize>,
    /// How many of `order` are ranked.
    pub count: usize,
    pub notes: Vec<String>,
}

/// Gives each variant its verdict.
pub(super) fn rank(variants: &mut [VariantReport], samples: &Samples, standing: &Standing) -> Ranked {
    for (variant, verdict) in variants.iter_mut().zip(&standing.ranking.verdicts) {
        variant.verdict = *verdict;
    }
    for (at, (variant, verdict)) in variants.iter_mut().zip(&standing.ranking.against_best).enumerate() {
        (variant.against_best, variant.is_best) = (*verdict, standing.best == Some(at));
    }
    if let Some(at) = samples.baseline {
        variants[at].is_baseline = true;
    }
    let nodes = samples.ranked().filter_map(|variant| Some(&variant.runs.rounds().first()?.attempt.conditions.node));
    let nodes = IndexSet::<_>::from_iter(nodes).len();
    let group = |at: usize| {
        (standing.best != Some(at), samples.variants[at].samples.is_empty(), variants[at].left_out.is_some())
    };
    let value = |at: usize| match nodes {
        ..=1 => samples.variants[at].value().or(variants[at].figures.value(id::FENCED_NS)).unwrap_or(f64::MAX),
        _ => variants[at].verdict.map_or(1.0, |verdict| verdict.ratio),
    };
    let mut order = Vec::from_iter(0..variants.len());
    order.sort_by(|a, b| group(*a).cmp(&group(*b)).then(value(*a).total_cmp(&value(*b))));
    Ranked {
        baseline: samples.baseline.or(samples.named_baseline),
        fastest: standing.ranking.fastest.clone(),
        count: samples.ranked().count(),
        notes: samples.baseline.map(|at| notes(variants, at, samples.named_baseline, nodes)).unwrap_or_default(),
        order,
    }
}

fn notes(variants: &[VariantReport], baseline: usize, named: Option<usize>, nodes: usize) -> Vec<String> {
    let base = &variants[baseline];
    let is_apart = |variant: &&VariantReport| {
        variant.verdict.is_some_and(|verdict| verdict.rounds * 2 < variant.runs.min(base.runs))
    };
    let apart: Vec<&str> = variants
        .iter()
        .filter(|variant| variant.runs > 1)
        .filter(is_apart)
        .map(|variant| variant.name.as_str())
        .collect();
    let notes = [
        named.filter(|named| *named != baseline).map(|named| {
            format!("{} is not ranked, so {} stands as the baseline.", variants[named].name, base.name)
        }),
        (!apart.is_empty()).then(|| {
            format!("Most runs of {} did not take turns with the baseline's, and so decide nothing.", listed(&apart))
        }),
        (nodes > 1).then(|| {
            format!("These times are from {nodes} GPUs. Go by the ratios: each is to the baseline on the same GPU.")
        }),
        (base.time_source == Some(Source::Traced)).then(|| {
            "Times are from traces, at forced clocks and without launch overhead. Compare them only with each other.".to_owned()
        }),
    ];
    notes.into_iter().flatten().collect()
}
