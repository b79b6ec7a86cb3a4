//! Adds rounds of Timing for as long as `repeats: Auto` leaves the answer open.

use std::collections::HashSet;
use std::time::Instant;

use super::Scope;
use super::guest::Guest;
use super::schedule::add_rounds;
use super::session::SessionJob;
use crate::analysis::verdicts::{Method, Stopping, in_rounds, next_round};
use crate::model::attempt::Attempt;
use crate::model::diagnostic::{Diagnostic, Remedy};
use crate::model::figures::id::TIME_NS;
use crate::model::plan::{Mode, seconds};
use crate::model::repeats::Repeats;

/// The question that ends the rounds once it is answered.
#[derive(Debug, Clone, Copy)]
pub(crate) enum StopRule {
    /// Which variant is fastest, and how each stands to the baseline.
    Ranking,
    /// Whether the second of each two variants is this much slower than the first.
    Gate { threshold_percent: f64 },
}

impl StopRule {
    /// The variants that run in the next round. One without times has failed.
    fn next_round(self, times: &[Vec<f64>], baseline: usize) -> Vec<usize> {
        let Self::Gate { threshold_percent } = self else {
            return if times.iter().all(Vec::is_empty) { Vec::new() } else { next_round(times, baseline) };
        };
        let samples = in_rounds(times);
        let (pairs, _) = samples.as_chunks::<2>();
        let verdicts = pairs.iter().map(|[base, head]| Method::from(Stopping::Auto).compare(base, head, pairs.len()));
        let open = verdicts.enumerate().filter(|(_, it)| it.is_some_and(|it| it.gate_needs_more(threshold_percent)));
        open.flat_map(|(pair, _)| [2 * pair, 2 * pair + 1]).collect()
    }
}

pub(crate) struct Rounds {
    rule: StopRule,
    /// The places of the captures that get no more rounds in this job, having failed too often.
    pub given_up: HashSet<usize>,
    pub began: Option<Instant>,
    is_over: bool,
}

impl Rounds {
    pub(crate) fn new(rule: StopRule) -> Self {
        Self { rule, given_up: HashSet::new(), began: None, is_over: false }
    }

    pub(crate) fn is_for_a_gate(&self) -> bool {
        matches!(self.rule, StopRule::Gate { .. })
    }
}

/// Each run's time, in order.
pub(crate) fn times(runs: &[&Attempt]) -> Vec<f64> {
    runs.iter().filter_map(|attempt| attempt.measurement()?.figures.value(TIME_NS)).collect()
}

impl SessionJob<'_> {
    /// Call between attempts. When a round has just ended, it queues the next, if one is needed.
    pub(super) fn continue_rounds(&mut self) {
        let is_asked_for = *self.scope == Scope::MoreRounds(Repeats::Auto);
        let is_auto = is_asked_for || self.plan.repeats == Repeats::Auto && !matches!(self.scope, Scope::MoreRounds(_));
        let is_in_a_round = |at: usize| self.session.manifest.captures[at].repeats > 1;
        if !is_auto || self.rounds.is_over || self.queue.to_come().next().is_some_and(|it| is_in_a_round(it.capture)) {
            return;
        }
        self.await_measurements();
        let manifest = &self.session.manifest;
        let taken: HashSet<usize> = self.queue.taken.iter().copied().collect();
        let takes_part = |at: &usize| (is_asked_for || taken.contains(at)) && !self.rounds.given_up.contains(at);
        let timed = manifest.current().filter(|(_, capture)| capture.mode == Mode::Timing);
        let (places, mut runs): (Vec<usize>, Vec<Vec<&Attempt>>) = timed
            .map(|(at, capture)| (at, if takes_part(&at) { capture.result().verified } else { Vec::new() }))
            .unzip();
        // Times of different GPUs say nothing of each other, so this job's own rounds must then settle the answer.
        let node = self.context.guest.as_ref().map(Guest::node);
        let has_other_gpus = runs.iter().flatten().any(|run| run.conditions.node != node);
        if has_other_gpus {
            runs.iter_mut().for_each(|runs| runs.retain(|run| run.sitting.as_ref() == Some(&self.sitting)));
        }
        let times: Vec<Vec<f64>> = runs.iter().map(|runs| times(runs)).collect();
        let baseline = places.iter().position(|&at| Some(&*manifest.captures[at].variant) == manifest.baseline());
        let open: Vec<usize> = if has_other_gpus && taken.is_empty() {
            places.iter().copied().filter(takes_part).collect()
        } else {
            self.rounds.rule.next_round(&times, baseline.unwrap_or(0)).into_iter().map(|at| places[at]).collect()
        };

        let is_out_of_time = self.rounds.began.is_some_and(|at| at.elapsed() >= seconds(self.plan.timeouts.repeats));
        if is_out_of_time && !open.is_empty() {
            let text = "The rounds reached their time limit, timeouts.repeats, before every comparison was settled.";
            self.context.warn(Diagnostic::remark(text).with(Remedy::AddRounds));
        }
        self.rounds.is_over = open.is_empty() || is_out_of_time || self.context.is_stopped();
        if !self.rounds.is_over {
            let runs = open.iter().flat_map(|&at| add_rounds(&mut self.session.manifest, at, 1)).collect();
            self.replace_runs(&open, runs);
        }
    }
}
