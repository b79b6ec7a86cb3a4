//! The report in one sentence.

use serde::Serialize;

use super::VariantReport;
use super::ranking::Ranked;
use crate::analysis::verdicts::{Outcome, Verdict};
use crate::model::kernel_name::{bare_name, short_name};
use crate::model::numbers::{duration, ends, figure, percent};
use crate::model::words::{counted, listed};

/// From this ratio on, a multiple reads better than a percentage.
pub(super) const MULTIPLE_FROM: f64 = 2.0;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Answer {
    /// Without a full stop, as a heading.
    pub headline: String,
    /// How sure that is, in whole sentences. May be empty.
    pub detail: String,
}

impl Answer {
    pub(super) fn of(variants: &[VariantReport], ranked: &Ranked) -> Self {
        let in_order = |place: usize| ranked.order.get(place).map(|at| &variants[*at]);
        let mut answer = match (in_order(0), in_order(1), ranked.baseline) {
            (Some(best), Some(next), Some(baseline)) if ranked.count > 1 => {
                let ties: Vec<&str> = ranked.fastest.iter().skip(1).map(|at| variants[*at].name.as_str()).collect();
                let mut answer = Self::of_several(best, next, &variants[baseline], &ties);
                let other = if best.is_baseline { next } else { &variants[baseline] };
                let [own, theirs] = [best, other].map(|it| bare_name(it.kernel.as_deref().unwrap_or_default()));
                if own != theirs {
                    answer.detail += &format!(" They are different kernels: {own:.40} and {theirs:.40}.");
                }
                answer
            }
            _ => {
                let mut measured = ranked.order.iter().map(|at| &variants[*at]).filter(|it| it.kernel.is_some());
                Self::of_one(measured.next(), 1 + measured.count(), variants.len())
            }
        };
        if in_order(0).is_some_and(|best| best.outdated) {
            answer.headline += " (outdated)";
        }
        answer
    }

    fn new(headline: String, sentences: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { headline, detail: sentences.into_iter().flatten().collect::<Vec<_>>().join(" ") }
    }

    fn of_one(variant: Option<&VariantReport>, measured: usize, variants: usize) -> Self {
        let Some((variant, kernel)) = variant.and_then(|it| Some((it, kernel_in_a_sentence(it.kernel.as_ref()?))))
        else {
            return Self::new("Nothing has been measured".to_owned(), []);
        };
        let limit = variant.findings.first().map(|finding| format!("{}.", finding.title));
        match variant.time_ns() {
            _ if variant.left_out.is_some() => Self::new("No variant can be ranked".to_owned(), []),
            Some(ns) => {
                let place = if variants > 1 { format!(" in {}", variant.name) } else { String::new() };
                let basis = variant.time_basis();
                let alone = (variants > 1).then(|| "No other variant can be set against it.".to_owned());
                Self::new(format!("{kernel} takes {}{place}", duration(ns)), [Some(basis), alone, limit])
            }
            None => {
                let reason = match variant.unknown.get(crate::model::figures::id::TIME_NS) {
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

    fn of_several(best: &VariantReport, next: &VariantReport, baseline: &VariantReport, ties: &[&str]) -> Self {
        let (name, base) = (&best.name, &baseline.name);
        let tie_of = |ties: &[&str], whom: &str| {
            (!ties.is_empty()).then(|| format!("{} cannot be told from {whom}.", listed(ties)))
        };
        let tie = tie_of(ties, "it");
        // When the baseline leads, the runner-up's verdict tells by how much.
        let Some(verdict) = best.verdict.or(next.verdict) else { return Self::default() };
        let rounds = counted(verdict.rounds, "shuffled round");
        let between = |side: fn(f64) -> f64, unit: &str| {
            let (a, b) = (side(verdict.low?), side(verdict.high?));
            let [low, high] = ends([a.min(b), a.max(b)], usize::from(a.min(b) < 9.95), unit);
            Some(format!("Between {low} and {high}, from {rounds}."))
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
