//! The report in one sentence.

use serde::Serialize;

use super::VariantReport;
use super::measure_words::{Offer, conflict_text, headline_suffix, statement};
use super::ranking::Ranked;
use crate::measuring::{Samples, Standing};
use rgp_capture_model::numbers::{duration, ends, figure, percent};
use rgp_capture_model::words::{counted, listed};
use rgp_capture_model::{ChosenMeasure, Measure, MeasureKind, bare_name, id, short_name};
use rgp_capture_profile::analysis::{Outcome, Verdict, definition};

/// From this ratio on, a multiple reads better than a percentage.
pub(super) const MULTIPLE_FROM: f64 = 2.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Answer {
    /// Without a full stop, as a heading.
    pub headline: String,
    /// How sure that is, in whole sentences. May be empty.
    pub detail: String,
}

/// `21% higher`, from a verdict's ratio, which is below 1 for the better variant.
pub(super) fn figure_change(measure: &Measure, ratio: f64) -> String {
    match if matches!(measure, Measure::Highest(_)) { ratio.recip() } else { ratio } {
        ratio @ ..1.0 => format!("{} lower", percent(1.0 - ratio)),
        ratio @ ..MULTIPLE_FROM => format!("{} higher", percent(ratio - 1.0)),
        ratio => format!("{}× as high", figure(ratio)),
    }
}

impl Answer {
    pub(super) fn of(variants: &[VariantReport], ranked: &Ranked, samples: &Samples, standing: &Standing) -> Self {
        let in_order = |place: usize| ranked.order.get(place).map(|at| &variants[*at]);
        let mut sentences = Vec::new();
        let mut answer = match (in_order(0), in_order(1), ranked.baseline, standing.dispute) {
            (Some(best), _, _, Some((rival, conflict))) => {
                let (reason, readings) = conflict_text(conflict, [best, &variants[rival]]);
                Self::new(format!("No winner: {reason}"), [Some(readings)])
            }
            (Some(best), Some(next), Some(baseline), None) if ranked.count > 1 => {
                let ties: Vec<&str> = ranked.fastest.iter().skip(1).map(|at| variants[*at].name.as_str()).collect();
                let other = if best.is_baseline { next } else { &variants[baseline] };
                let [own, theirs] =
                    [best, other].map(|variant| bare_name(variant.kernel.as_deref().unwrap_or_default()));
                if own != theirs && samples.choice.is_none() {
                    sentences.push(format!("They are different kernels: {own:.40} and {theirs:.40}."));
                }
                match samples.measure.figure() {
                    Some(_) => Self::of_figure(&samples.measure, best, next, &variants[baseline], &ties),
                    None => Self::of_several(best, next, &variants[baseline], &ties),
                }
            }
            _ => {
                let mut measured =
                    ranked.order.iter().map(|at| &variants[*at]).filter(|variant| variant.kernel.is_some());
                Self::of_one(measured.next(), 1 + measured.count(), variants.len(), &samples.chosen())
            }
        };
        if standing.dispute.is_none() || samples.choice.is_none() {
            sentences.extend(statement(samples, variants, &ranked.order));
        }
        if standing.dispute.is_none() {
            answer.headline += headline_suffix(samples);
        }
        if let Some(best) = in_order(0).filter(|best| best.is_time_outdated) {
            let then = format!("Before the change: {}.", answer.headline);
            let headline = if variants.len() > 1 { "No time is current" } else { "The result is outdated" };
            let why = best.marks.iter().find_map(|mark| Some(mark.split_once("outdated: ")?.1));
            return Self::new(why.map_or(headline.to_owned(), |why| format!("{headline}: {why}")), [Some(then)]);
        }
        let detail = Some(answer.detail).filter(|detail| !detail.is_empty());
        Self::new(answer.headline, [detail].into_iter().chain(sentences.into_iter().map(Some)))
    }

    fn new(headline: String, sentences: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { headline, detail: sentences.into_iter().flatten().collect::<Vec<_>>().join(" ") }
    }

    fn of_one(variant: Option<&VariantReport>, measured: usize, variants: usize, chosen: &ChosenMeasure) -> Self {
        let Some((variant, kernel)) =
            variant.and_then(|variant| Some((variant, kernel_in_a_sentence(variant.kernel.as_ref()?))))
        else {
            return Self::new("Nothing has been measured".to_owned(), []);
        };
        let limit = variant.findings.first().map(|finding| format!("{}.", finding.title));
        let place = if variants > 1 { format!(" in {}", variant.name) } else { String::new() };
        let asked = chosen.name.as_ref().filter(|_| chosen.kind == MeasureKind::Figure);
        match (variant.operation_ns(), asked.and_then(|id| Some((definition(id), variant.figures.value(id)?)))) {
            _ if variant.left_out.is_some() => {
                let reason = variant.left_out.as_ref().map(|reason| format!("{} is left out: {reason}.", variant.name));
                Self::new("No variant can be ranked".to_owned(), [reason])
            }
            (_, Some((asked, value))) => Self::new(format!("{} is {}{place}", asked.label, asked.show(value)), [limit]),
            (Some(ns), None) => {
                let launches = counted(variant.figures.value(id::LAUNCHES).unwrap_or(1.0) as u64, "launch");
                let operation = match (chosen.kind, &chosen.name) {
                    (MeasureKind::Range, Some(range)) => format!("The range \"{range:.50}\""),
                    (MeasureKind::Span, _) => "A step, with the host's time,".to_owned(),
                    _ if !variant.has_several_launches() => kernel,
                    (MeasureKind::Total, _) => format!("The job of {launches}"),
                    _ => format!("A step of {launches}"),
                };
                let basis = variant.time_basis();
                let alone = (variants > 1).then(|| "No other variant can be set against it.".to_owned());
                Self::new(
                    format!("{operation} takes {}{place}", duration(ns)),
                    [Some(basis), alone, limit.filter(|_| !variant.has_several_launches())],
                )
            }
            (None, None) => {
                let reason = match variant.unknown.get(id::TIME_NS) {
                    Some(reason) => Some(format!("It is unknown, since {}.", reason.trim_end_matches('.'))),
                    None => variant
                        .counted_launches
                        .map(|_| "Counter runs give none, since they slow each launch.".to_owned()),
                };
                match measured {
                    1 => Self::new(format!("{kernel} has figures, but no time"), [reason, limit]),
                    _ => Self::new(format!("{measured} variants have figures, but no time"), [reason]),
                }
            }
        }
    }

    fn of_figure(
        measure: &Measure,
        best: &VariantReport,
        next: &VariantReport,
        baseline: &VariantReport,
        ties: &[&str],
    ) -> Self {
        let Some(verdict) = best.verdict.or(next.verdict) else { return Self::default() };
        let (name, aim, change) = (&best.name, Offer::of(measure.clone()).text, figure_change(measure, verdict.ratio));
        let (other, lead) = match best.is_baseline {
            true => (&next.name, format!("that of {} is {change}", next.name)),
            false => (&baseline.name, format!("{change} than that of {}", baseline.name)),
        };
        let rounds = Some(format!("From {}.", counted(verdict.rounds, "shuffled round")));
        match verdict.outcome {
            Outcome::Faster | Outcome::Slower => {
                Self::new(format!("{name} has {aim}: {lead}"), [rounds, tie_of(ties, "it")])
            }
            Outcome::Same => Self::new(
                format!("{name} and {other} have the same {}", measure.figure().unwrap_or_default()),
                [rounds],
            ),
            Outcome::Undecided => {
                Self::new(format!("Undecided, but {name} seems to have {aim}: {lead}"), [Some(why_undecided(&verdict))])
            }
        }
    }

    fn of_several(best: &VariantReport, next: &VariantReport, baseline: &VariantReport, ties: &[&str]) -> Self {
        let (name, base) = (&best.name, &baseline.name);
        let tie = tie_of(ties, "it");
        // When the baseline leads, the runner-up's verdict tells by how much.
        let Some(verdict) = best.verdict.or(next.verdict) else { return Self::default() };
        let rounds = counted(verdict.rounds, "shuffled round");
        let between = |side: fn(f64) -> f64, unit: &str| {
            let (a, b) = (side(verdict.low?), side(verdict.high?));
            let [low, high] = ends([a.min(b), a.max(b)], usize::from(a.min(b) < 9.95), unit);
            Some(match verdict.is_range {
                true => format!("From {low} to {high} in {rounds}, which is far beyond noise."),
                false => format!("Between {low} and {high}, from {rounds}."),
            })
        };
        let is_multiple = verdict.ratio >= MULTIPLE_FROM;
        let lag = match is_multiple {
            true => format!("{} takes {}× as long", next.name, figure(verdict.ratio)),
            false => format!("{} takes {} more time", next.name, percent((verdict.ratio - 1.0).max(0.0))),
        };
        match verdict.outcome {
            Outcome::Faster if !best.is_baseline => {
                let headline = format!("{name} is fastest: {} less time than {base}", percent(1.0 - verdict.ratio));
                Self::new(headline, [between(|ratio| 100.0 * (1.0 - ratio), "%"), tie])
            }
            Outcome::Slower if best.is_baseline => {
                let range = if is_multiple {
                    between(|ratio| ratio, "×")
                } else {
                    between(|ratio| 100.0 * (ratio - 1.0), "%")
                };
                Self::new(format!("{name} is fastest: {lag}"), [range, tie])
            }
            Outcome::Same => {
                let other = if best.is_baseline { &next.name } else { name };
                let rest: Vec<&str> = ties.iter().copied().filter(|tie| tie != other && tie != base).collect();
                Self::new(
                    format!("{other} and {base} take the same time"),
                    [Some(format!("From {rounds}.")), tie_of(&rest, "them")],
                )
            }
            _ => {
                let lead = match best.is_baseline {
                    true => lag,
                    false => format!("{} less time than {base}", percent((1.0 - verdict.ratio).max(0.0))),
                };
                Self::new(format!("Undecided, but {name} looks fastest: {lead}"), [Some(why_undecided(&verdict))])
            }
        }
    }
}

fn tie_of(ties: &[&str], whom: &str) -> Option<String> {
    (!ties.is_empty()).then(|| format!("{} cannot be told from {whom}.", listed(ties)))
}

/// Without its namespace and template list, where they are too long to show whole.
fn kernel_in_a_sentence(name: &str) -> String {
    const MOST_CHARS: usize = 50;
    let whole = Some(short_name(name, MOST_CHARS)).filter(|short| !short.contains('…'));
    whole.unwrap_or_else(|| short_name(bare_name(name).rsplit("::").next().unwrap_or(name), MOST_CHARS))
}

fn why_undecided(verdict: &Verdict) -> String {
    let rounds = counted(verdict.rounds, "shuffled round");
    match (verdict.low.zip(verdict.high), verdict.rounds) {
        (Some(range), _) => {
            format!("The ratio lies between {}, after {rounds}.", ends(range.into(), 2, "").join(" and "))
        }
        (None, 0 | 1) => "Without repeated runs that take turns, a difference cannot be told from noise.".to_owned(),
        (None, _) => format!("{rounds} are too few to tell."),
    }
}
