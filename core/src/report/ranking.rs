//! Ranks the variants whose times may be set against each other.

use indexmap::IndexSet;

use super::VariantReport;
use crate::analysis::verdicts::{Method, Sample, Stopping};
use crate::model::figures::Source;
use crate::model::repeats::Repeats;
use crate::model::words::listed;

/// A duration read from a trace can be off by this much.
const TRACE_ERROR_NS: f64 = 1000.0;
const GFX12_TRACE_ERROR_NS: f64 = 200.0;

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

/// Gives each variant its verdict, or the reason why it is left out.
pub(super) fn rank(variants: &mut [VariantReport], wanted: Option<&str>, repeats: Repeats) -> Ranked {
    let is_eligible = |variant: &VariantReport| variant.left_out.is_none() && variant.timed.is_some();
    let named = variants.iter().position(|variant| Some(variant.name.as_str()) == wanted);
    let baseline = named.filter(|at| is_eligible(&variants[*at])).or_else(|| variants.iter().position(is_eligible));
    let mut ranked = Ranked { baseline: baseline.or(named), ..Ranked::default() };
    if let Some(baseline) = baseline {
        for at in 0..variants.len() {
            if variants[at].left_out.is_none() {
                variants[at].left_out = unlike(&variants[at], &variants[baseline]);
            }
        }
        let (mut sittings, mut nodes) = (IndexSet::new(), IndexSet::new());
        let samples = variants.iter().map(|variant| {
            let runs = variant.timed.iter().filter(|_| is_eligible(variant)).flat_map(|timed| &timed.runs);
            runs.map(|run| Sample {
                ns: run.ns,
                order: run.start_us,
                sitting: sittings.insert_full(&run.sitting).0,
                gpu: nodes.insert_full(&run.node).0,
            })
            .collect()
        });
        let samples: Vec<Vec<Sample>> = samples.collect();
        let ranking = method(&variants[baseline], repeats).rank(&samples, baseline);
        variants.iter_mut().zip(ranking.verdicts).for_each(|(variant, verdict)| variant.verdict = verdict);
        variants[baseline].is_baseline = true;
        ranked.fastest = ranking.fastest;
        ranked.notes = notes(variants, baseline, named);
    }
    ranked.count = variants.iter().filter(|variant| is_eligible(variant)).count();
    ranked.order = (0..variants.len()).collect();
    let group =
        |at: usize| (ranked.fastest.first() != Some(&at), !is_eligible(&variants[at]), variants[at].left_out.is_some());
    let is_spread = nodes_of(variants) > 1;
    let time = |at: usize| match is_spread {
        true => variants[at].verdict.map_or(1.0, |verdict| verdict.ratio),
        false => variants[at].time_ns().filter(|_| is_eligible(&variants[at])).unwrap_or(0.0),
    };
    ranked.order.sort_by(|a, b| group(*a).cmp(&group(*b)).then(time(*a).total_cmp(&time(*b))));
    ranked
}

/// How many nodes the ranked variants' times are from.
fn nodes_of(variants: &[VariantReport]) -> usize {
    let timed = variants.iter().filter(|variant| variant.left_out.is_none()).flat_map(|variant| &variant.timed);
    IndexSet::<_>::from_iter(timed.map(|timed| &timed.node)).len()
}

fn method(baseline: &VariantReport, repeats: Repeats) -> Method {
    let is_gfx12 = baseline.analysis.gpu.as_ref().is_some_and(|gpu| gpu.architecture.starts_with("gfx12"));
    let resolution_ns = match baseline.time_source {
        Some(Source::Traced) if is_gfx12 => GFX12_TRACE_ERROR_NS,
        Some(Source::Traced) => TRACE_ERROR_NS,
        _ => 0.0,
    };
    Method { stopping: if repeats == Repeats::Auto { Stopping::Auto } else { Stopping::Fixed }, resolution_ns }
}

/// Why its time says nothing against the baseline's.
fn unlike(variant: &VariantReport, baseline: &VariantReport) -> Option<String> {
    let (own, theirs) = (variant.timed.as_ref()?, baseline.timed.as_ref()?);
    let share_a_node = own.runs.iter().any(|run| theirs.runs.iter().any(|other| other.node == run.node));
    let reasons = [
        (own.machine != theirs.machine || !share_a_node, "it ran on another GPU than the baseline"),
        (variant.time_source != baseline.time_source, "its time is from another tool than the baseline's"),
        (own.mode != theirs.mode, "its time is from another mode than the baseline's"),
        (own.is_outdated && !theirs.is_outdated, "it is outdated, and the baseline is not"),
        (theirs.is_outdated && !own.is_outdated, "the baseline is outdated, and it is not"),
    ];
    reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason.to_owned())
}

fn notes(variants: &[VariantReport], baseline: usize, named: Option<usize>) -> Vec<String> {
    let base = &variants[baseline];
    let is_apart = |it: &&VariantReport| it.verdict.is_some_and(|verdict| verdict.rounds * 2 < it.runs.min(base.runs));
    let apart: Vec<&str> =
        variants.iter().filter(|it| it.runs > 1).filter(is_apart).map(|it| it.name.as_str()).collect();
    let notes = [
        named.filter(|named| *named != baseline).map(|named| {
            format!("{} is not ranked, so {} stands as the baseline.", variants[named].name, base.name)
        }),
        (!apart.is_empty()).then(|| {
            format!("Most runs of {} did not take turns with the baseline's, and so decide nothing.", listed(&apart))
        }),
        Some(nodes_of(variants)).filter(|nodes| *nodes > 1).map(|nodes| {
            format!("These times are from {nodes} GPUs. Go by the ratios: each is to the baseline on the same GPU.")
        }),
        (base.time_source == Some(Source::Traced)).then(|| {
            "Times are from traces, at forced clocks and without launch overhead. Compare them only with each other.".to_owned()
        }),
    ];
    notes.into_iter().flatten().collect()
}
