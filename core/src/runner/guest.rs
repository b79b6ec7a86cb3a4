//! What differs when a job runs for a workbench on another machine, which keeps the session.

use std::collections::HashMap;

use crossbeam_channel::{Receiver, select};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::schedule::PlannedRun;
use rgp_capture_model::{Manifest, Mode};
use rgp_capture_profile::formats::sha256;

/// What the other workbench tells of its session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// Its name for this machine.
    pub host: String,
    /// The session's private salt.
    pub salt: String,
    /// The highest number that a run's folder has so far.
    pub last_run: u32,
    pub share: Share,
    /// The variants that an earlier job of the same session has just built, each with the hash of its program.
    pub built: HashMap<String, String>,
}

pub(crate) struct Guest {
    pub terms: Terms,
    /// The record that a rerun goes on with. Its files stay on the other machine.
    pub record: Option<Manifest>,
    /// One message for each run, once the earlier runs' files have been sent: a transfer would disturb its timing.
    pub may_start: Receiver<()>,
    /// Closes when the other workbench has gone.
    pub is_gone: Receiver<()>,
}

impl Guest {
    pub(crate) fn wait_for_transfers(&self) {
        select! {
            recv(self.may_start) -> _ => {}
            recv(self.is_gone) -> _ => {}
        }
    }

    /// Tells this node and its GPUs from others that the same host name may lead to, without naming them.
    pub(crate) fn node(&self) -> String {
        let given = ["SLURMD_NODENAME", "SLURM_STEP_GPUS", "ROCR_VISIBLE_DEVICES"].map(std::env::var_os);
        let identity = format!("{} {:?} {given:?}", self.terms.salt, gethostname::gethostname());
        format!("{:.8}", sha256::of_bytes(identity.as_bytes()))
    }
}

/// This job's part of a session that several take at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Share {
    /// From 0.
    pub index: usize,
    pub jobs: usize,
}

impl Default for Share {
    fn default() -> Self {
        Self { index: 0, jobs: 1 }
    }
}

impl Share {
    /// Deals out whole variants, or single counter passes where variants are too few. A job that times any variant
    /// times the baseline too, since times of different GPUs say nothing of each other.
    pub(crate) fn keep_own(self, manifest: &Manifest, runs: &mut Vec<PlannedRun>) {
        if self.jobs < 2 {
            return;
        }
        let baseline = manifest.baseline();
        let names = manifest.current().map(|(_, capture)| capture.variant.as_str());
        let others: IndexSet<&str> = names.filter(|name| Some(*name) != baseline).collect();
        runs.retain(|planned| {
            let capture = &manifest.captures[planned.capture];
            let place = others.get_index_of(capture.variant.as_str());
            if capture.mode == Mode::Timing && place.is_none() {
                return self.index < others.len().max(1);
            }
            let pass = capture.passes.iter().position(|pass| *pass == planned.run.pass);
            let pass = pass.filter(|_| others.len() + 1 < self.jobs).unwrap_or(0);
            (place.unwrap_or(others.len()) + pass * (others.len() + 1)) % self.jobs == self.index
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::Scope;
    use super::super::schedule::schedule;
    use super::*;
    use rgp_capture_model::{Origin, Plan};

    #[test]
    fn every_run_has_one_job_and_whoever_times_a_variant_times_the_baseline() {
        for (variants, jobs) in (1..6).flat_map(|variants| (1..9).map(move |jobs| (variants, jobs))) {
            let mut plan = Plan { modes: vec![Mode::Timing, Mode::Counters], ..Plan::default() };
            plan.sweep.insert("n".into(), (0..variants).map(|n: i32| n.to_string()).collect());
            let plan = plan.into();
            let mut manifest = Manifest::new(&plan, Origin::Captured, jiff::Timestamp::UNIX_EPOCH);
            manifest.adopt(&plan);
            for capture in manifest.captures.iter_mut().filter(|it| it.mode == Mode::Counters) {
                capture.passes = ["A", "B", "C"].map(|name| vec![name.to_owned()]).into();
            }
            let all = schedule(&manifest, &Scope::Outstanding, &Vec::from_iter(0..manifest.captures.len()));
            let shares = Vec::from_iter((0..jobs).map(|index| {
                let mut own = all.clone();
                Share { index, jobs }.keep_own(&manifest, &mut own);
                own
            }));
            for run in &all[1..] {
                assert_eq!(shares.iter().filter(|own| own.contains(run)).count(), 1, "{variants} over {jobs}");
            }
            for own in &shares {
                let times = own.iter().any(|run| manifest.captures[run.capture].mode == Mode::Timing);
                assert_eq!(own.contains(&all[0]), times);
            }
            assert!(shares[0].contains(&all[0]));
            assert_eq!(shares.iter().filter(|own| !own.is_empty()).count(), jobs.min(3 * variants as usize));
        }
    }
}
