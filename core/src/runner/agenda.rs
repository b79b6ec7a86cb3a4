//! What a job has yet to take: the runs that its scope asks for, and the rounds that are added to them.

use indexmap::IndexSet;

use super::Scope;
use super::context::Context;
use super::queue::Queue;
use super::rounds::Rounds;
use super::schedule::{PlannedRun, schedule};
use rgp_capture_model::Manifest;
use rgp_capture_model::words::listed;

pub(crate) struct Agenda<'a> {
    pub context: &'a Context,
    pub scope: &'a Scope,
    pub queue: Queue,
    pub rounds: Rounds,
}

impl Agenda<'_> {
    pub(super) fn schedule_all(&mut self, manifest: &Manifest) {
        let all = Vec::from_iter(0..manifest.captures.len());
        self.replace_runs(manifest, &all, schedule(manifest, self.scope, &all));
    }

    /// `places` are in order.
    pub(super) fn replace_runs(&mut self, manifest: &Manifest, places: &[usize], mut runs: Vec<PlannedRun>) {
        if let Some(terms) = self.context.terms() {
            terms.share.keep_own(manifest, &mut runs);
        }
        if let Some(update) = self.queue.replace(manifest, places, runs) {
            self.context.send(update);
        }
    }

    pub(super) fn tell_of_stale_runs(&self, manifest: &Manifest) {
        let due: IndexSet<usize> = self.queue.to_come().map(|planned| planned.capture).collect();
        for capture in due.into_iter().map(|at| &manifest.captures[at]) {
            let result = capture.result();
            if capture.is_outdated()
                && !result.outstanding.is_empty()
                && result.outstanding.len() < capture.runs().count()
            {
                let runs = if capture.passes.is_empty() { "runs" } else { "passes" };
                let (variant, changes) = (&capture.variant, listed(&capture.changes));
                self.context.inform(format!("{variant}: {changes}, so the {runs} that were good are taken again too."));
            }
        }
    }
}
