//! Which variant is faster, whether that is real, and when enough rounds have run.
//!
//! One process is one sample. The risk of telling identical variants apart is 5% for a whole session, so it is shared
//! among its comparisons and, where rounds stop early, among the looks at them.

use serde::Serialize;

use super::statistics::{Ratios, median};

/// The numbers of rounds after which `repeats: Auto` looks at the answer.
pub(crate) const LOOKS: [usize; 5] = [5, 10, 15, 20, 30];
pub(crate) const MOST_ROUNDS: usize = 30;
/// Each look reuses the runs of the one before, so five of them cost less than four separate tests.
const SHARES_FOR_LOOKS: f64 = 4.0;
const RISK: f64 = 0.05;
/// The part of the risk that goes to naming the fastest, among three variants or more.
const RISK_OF_TIES: f64 = 0.01;
/// Variants within this of each other are the same.
const MARGIN: f64 = 0.02;
/// Further apart than a GPU's clock levels.
const WIDE_GAP: f64 = 1.1;

/// One run's time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    pub ns: f64,
    /// Its place among the runs of all variants, such as the time at which it started.
    pub order: i64,
    /// Runs of different sittings did not take turns, whatever their order.
    pub sitting: usize,
    /// Times of different GPUs say nothing of each other.
    pub gpu: usize,
}

/// How the number of rounds was chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stopping {
    Fixed,
    Auto,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Faster,
    Slower,
    Same,
    Undecided,
}

impl Outcome {
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Undecided => "undecided",
        }
    }
}

/// One variant's time over another's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Verdict {
    pub ratio: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub outcome: Outcome,
    /// The rounds in which both ran.
    pub rounds: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GateOutcome {
    Pass,
    Regression,
    Undecided,
}

impl Verdict {
    /// Whether the whole interval is on one side of a slowdown of `threshold_percent`.
    pub fn gate(&self, threshold_percent: f64) -> GateOutcome {
        let limit = 1.0 + threshold_percent / 100.0;
        match (self.low, self.high) {
            (Some(low), _) if low > limit && self.outcome == Outcome::Slower => GateOutcome::Regression,
            (_, Some(high)) if high <= limit => GateOutcome::Pass,
            _ => GateOutcome::Undecided,
        }
    }

    /// Whether a gate under `repeats: Auto` should run another round.
    pub(crate) fn gate_needs_more(&self, threshold_percent: f64) -> bool {
        needs_more(self.rounds, self.gate(threshold_percent) == GateOutcome::Undecided)
    }

    fn is_within_margin(&self) -> bool {
        self.low.zip(self.high).is_some_and(|(low, high)| low >= 1.0 - MARGIN && high <= 1.0 + MARGIN)
    }
}

fn needs_more(rounds: usize, is_open: bool) -> bool {
    rounds < MOST_ROUNDS && (is_open || !LOOKS.contains(&rounds))
}

/// The rules for one session's comparisons.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Method {
    pub stopping: Stopping,
    /// Smaller differences are within the error of the clock.
    pub resolution_ns: f64,
}

impl From<Stopping> for Method {
    fn from(stopping: Stopping) -> Self {
        Self { stopping, resolution_ns: 0.0 }
    }
}

impl Method {
    /// `b` against `a`, as one of `comparisons` such questions. `None` if they have no runs on one GPU.
    pub(crate) fn compare(self, a: &[Sample], b: &[Sample], comparisons: usize) -> Option<Verdict> {
        let risk = if comparisons > 1 { (RISK - RISK_OF_TIES) / comparisons as f64 } else { RISK };
        self.compare_at(a, b, risk)
    }

    fn compare_at(self, a: &[Sample], b: &[Sample], risk: f64) -> Option<Verdict> {
        let pairs = interleaved(a, b);
        let gpu = b.iter().rev().map(|run| run.gpu).find(|gpu| a.iter().any(|run| run.gpu == *gpu))?;
        let middle =
            |runs: &[Sample]| median(&mut Vec::from_iter(runs.iter().filter(|it| it.gpu == gpu).map(|it| it.ns)));
        let (a_ns, b_ns) = (middle(a)?, middle(b)?);
        let rounds = pairs.len();
        let Some(ratios) = Ratios::of(&pairs).filter(|_| rounds > 1) else {
            return Some(Verdict { ratio: b_ns / a_ns, low: None, high: None, outcome: Outcome::Undecided, rounds });
        };
        let alpha = if self.stopping == Stopping::Auto { risk / SHARES_FOR_LOOKS } else { risk };
        // Ranks cannot settle many comparisons in five rounds, though the variants be far apart.
        let far_apart = Some(ratios.range()).filter(|(low, high)| {
            let gap = low.max(1.0 / high);
            rounds >= LOOKS[0] && gap > WIDE_GAP && gap > high / low
        });
        let (low, high) = ratios.interval(alpha).or(far_apart).unzip();
        let mut verdict = Verdict { ratio: ratios.estimate(), low, high, outcome: Outcome::Undecided, rounds };
        let is_resolved = (a_ns - b_ns).abs() >= self.resolution_ns;
        verdict.outcome = match low.zip(high) {
            Some((low, _)) if low > 1.0 && is_resolved => Outcome::Slower,
            Some((_, high)) if high < 1.0 && is_resolved => Outcome::Faster,
            Some(_) if verdict.is_within_margin() || !is_resolved => Outcome::Same,
            _ => Outcome::Undecided,
        };
        Some(verdict)
    }

    /// `variants` has the runs of each. One without runs is left out.
    pub fn rank(self, variants: &[Vec<Sample>], baseline: usize) -> Ranking {
        let ranked: Vec<usize> = (0..variants.len()).filter(|at| !variants[*at].is_empty()).collect();
        let comparisons = ranked.len().saturating_sub(1);
        let compare = |a: usize, b: usize| self.compare(variants.get(a)?, &variants[b], comparisons).filter(|_| a != b);
        let verdicts: Vec<_> = (0..variants.len()).map(|at| compare(baseline, at)).collect();

        // By ratios over shared rounds, since under drift a variant that was dropped early has a median of other times.
        // Variants of different GPUs meet only through the baseline.
        let beats = |best: usize, other: usize| match compare(best, other) {
            Some(verdict) => verdict.ratio < 1.0,
            None => verdicts[other].zip(verdicts[best]).is_some_and(|(other, best)| other.ratio < best.ratio),
        };
        let best = ranked.iter().copied().reduce(|best, other| if beats(best, other) { other } else { best });
        let outcome = |at: usize| verdicts[at].map(|verdict| verdict.outcome);
        let is_behind = |best: usize, other: usize| {
            // The best is picked after the fact, so every pair of variants counts as a comparison.
            let risk = RISK_OF_TIES / (comparisons * (comparisons + 1) / 2) as f64;
            let direct = || self.compare_at(&variants[best], &variants[other], risk);
            let are_apart = || {
                let bounds = verdicts[other].and_then(|it| it.low).zip(verdicts[best].and_then(|it| it.high));
                bounds.is_some_and(|(others_low, bests_high)| others_low > bests_high)
            };
            outcome(other) == Some(Outcome::Slower)
                || (other == baseline && outcome(best) == Some(Outcome::Faster))
                || direct().map_or_else(are_apart, |verdict| verdict.outcome == Outcome::Slower)
        };
        let ties = ranked.iter().copied().filter(|at| best.is_some_and(|best| best != *at && !is_behind(best, *at)));
        Ranking { fastest: best.into_iter().chain(ties).collect(), verdicts }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ranking {
    /// Against the baseline, for each variant.
    pub verdicts: Vec<Option<Verdict>>,
    /// The best variant, then all that cannot be told from it.
    pub fastest: Vec<usize>,
}

/// The runs of two variants that took turns, as pairs. Runs in blocks give one pair at most.
fn interleaved(a: &[Sample], b: &[Sample]) -> Vec<(f64, f64)> {
    let mut runs: Vec<(bool, &Sample)> =
        a.iter().map(|run| (true, run)).chain(b.iter().map(|run| (false, run))).collect();
    runs.sort_by_key(|(_, run)| (run.gpu, run.sitting, run.order));
    let mut pairs = Vec::new();
    let mut rest = &runs[..];
    while let [(is_a, first), (is_next_a, next), ..] = rest {
        let is_pair = is_a != is_next_a && (first.gpu, first.sitting) == (next.gpu, next.sitting);
        if is_pair {
            pairs.push(if *is_a { (first.ns, next.ns) } else { (next.ns, first.ns) });
        }
        rest = &rest[if is_pair { 2 } else { 1 }..];
    }
    pairs
}

/// Samples from each variant's times in the order of the rounds.
pub fn in_rounds(times: &[Vec<f64>]) -> Vec<Vec<Sample>> {
    let sample = |(order, ns): (i64, &f64)| Sample { ns: *ns, order, sitting: 0, gpu: 0 };
    times.iter().map(|runs| (0..).zip(runs).map(sample).collect()).collect()
}

/// The rule of `repeats: Auto`: which variants run in the next round, given each one's times so far. None are left
/// when the answer is known. Once any variant has a time, one without is taken to have failed.
pub fn next_round(times: &[Vec<f64>], baseline: usize) -> Vec<usize> {
    let most = times.iter().map(Vec::len).max().unwrap_or(0);
    let timed: Vec<usize> = (0..times.len()).filter(|at| most == 0 || !times[*at].is_empty()).collect();
    if most < LOOKS[0] {
        return timed;
    }
    if most >= MOST_ROUNDS {
        return Vec::new();
    }
    // Between two looks nothing is decided, unless a failed run has put a variant out of step.
    if !LOOKS.contains(&most) && timed.iter().all(|at| times[*at].len() == most || LOOKS.contains(&times[*at].len())) {
        return timed.into_iter().filter(|at| times[*at].len() == most).collect();
    }
    let method = Method::from(Stopping::Auto);
    let samples = in_rounds(times);
    let baseline = if timed.contains(&baseline) { baseline } else { timed[0] };
    let Ranking { verdicts, fastest } = method.rank(&samples, baseline);
    let best = fastest[0];
    let mut goes_on = vec![false; times.len()];
    for &other in &timed {
        let against_best = method.compare(&samples[best], &samples[other], timed.len() - 1).filter(|_| other != best);
        let is_tie_open = |verdict: &Verdict| {
            fastest.contains(&other) && verdict.outcome != Outcome::Same && !verdict.is_within_margin()
        };
        let questions = [
            (baseline, verdicts[other].map(|verdict| (verdict.rounds, verdict.outcome == Outcome::Undecided))),
            (best, against_best.map(|verdict| (verdict.rounds, is_tie_open(&verdict)))),
        ];
        for (partner, question) in questions {
            if question.is_some_and(|(rounds, is_open)| needs_more(rounds, is_open)) {
                goes_on[other] = true;
                goes_on[partner] = true;
            }
        }
    }
    timed.into_iter().filter(|at| goes_on[*at]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs that differ by up to `noise` from `ns`.
    fn runs(ns: f64, noise: f64, count: usize) -> Vec<f64> {
        (0..count).map(|round| ns * (1.0 + noise * ((round * 7 % 11) as f64 / 5.0 - 1.0))).collect()
    }

    fn rank(times: &[Vec<f64>]) -> Ranking {
        Method::from(Stopping::Fixed).rank(&in_rounds(times), 0)
    }

    fn outcomes(ranking: &Ranking) -> Vec<Outcome> {
        ranking.verdicts.iter().flatten().map(|verdict| verdict.outcome).collect()
    }

    #[test]
    fn each_outcome_and_the_ties() {
        let times = [(100.0, 0.01), (80.0, 0.01), (80.1, 0.01), (130.0, 0.01), (100.1, 0.01), (101.0, 0.1)];
        let ranking = rank(&times.map(|(ns, noise)| runs(ns, noise, 15)));
        use Outcome::*;
        assert_eq!(outcomes(&ranking), [Faster, Faster, Slower, Same, Undecided]);
        assert_eq!(ranking.fastest, [1, 2]);
    }

    #[test]
    fn one_run_gives_a_ratio_and_no_verdict() {
        let ranking = rank(&[vec![100.0], vec![50.0], Vec::new()]);
        let verdict = Verdict { ratio: 0.5, low: None, high: None, outcome: Outcome::Undecided, rounds: 1 };
        assert_eq!(ranking, Ranking { verdicts: vec![None, Some(verdict), None], fastest: vec![1, 0] });
    }

    #[test]
    fn runs_in_blocks_decide_nothing() {
        let mut samples = in_rounds(&[runs(100.0, 0.01, 10), runs(50.0, 0.01, 10)]);
        samples[1].iter_mut().for_each(|sample| sample.order += 1000);
        assert_eq!(outcomes(&Method::from(Stopping::Fixed).rank(&samples, 0)), [Outcome::Undecided]);
    }

    #[test]
    fn a_difference_within_the_clock_s_error_is_a_tie() {
        let samples = in_rounds(&[runs(5000.0, 0.001, 10), runs(4500.0, 0.001, 10)]);
        let ranking = Method { stopping: Stopping::Fixed, resolution_ns: 1000.0 }.rank(&samples, 0);
        assert_eq!((outcomes(&ranking), ranking.fastest), (vec![Outcome::Same], vec![1, 0]));
    }

    #[test]
    fn auto_drops_clear_losers_and_stops_when_the_answer_is_known() {
        let after = |rounds: [usize; 3]| {
            let times: Vec<_> = [100.0, 95.0, 300.0].iter().zip(rounds).map(|(ns, n)| runs(*ns, 0.01, n)).collect();
            next_round(&times, 0)
        };
        assert_eq!(after([0, 0, 0]), [0, 1, 2]);
        assert_eq!(after([4, 4, 0]), [0, 1]);
        assert_eq!(after([5, 5, 5]), [0, 1]);
        assert_eq!(after([9, 9, 5]), [0, 1]);
        assert!(after([10, 10, 5]).is_empty());
        assert!(next_round(&[runs(1.0, 0.5, 5)], 0).is_empty());
        assert!(next_round(&[runs(1.0, 0.5, 30), runs(1.0, 0.5, 2)], 0).is_empty());
    }

    #[test]
    fn a_gate_needs_the_whole_interval_on_one_side() {
        let gate =
            |ns: f64, count| rank(&[runs(100.0, 0.01, count), runs(ns, 0.01, count)]).verdicts[1].unwrap().gate(3.0);
        use GateOutcome::*;
        assert_eq!(
            [gate(101.0, 10), gate(103.0, 10), gate(110.0, 10), gate(200.0, 3)],
            [Pass, Undecided, Regression, Undecided]
        );
    }
}
