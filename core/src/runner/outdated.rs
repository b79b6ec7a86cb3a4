//! Which good traces no longer show what the plan would run.

use std::collections::HashMap;

use super::fingerprint::{ProgramHashes, inherited_environment};
use super::preflight::runnables;
use crate::model::attempt::Attempt;
use crate::model::manifest::Manifest;
use crate::secrets::Redactor;
use crate::store::plan_file::PlanFile;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outdated {
    Rebuilt,
    /// Its command, selector or warm-up.
    Edited,
}

/// By the output of each capture's telling attempt, which a newer attempt does not share.
pub fn outdated(file: &PlanFile, manifest: &Manifest, hashes: &mut ProgramHashes) -> HashMap<String, Outdated> {
    let (plan, planned) = (&file.plan, runnables(file, |_| true).unwrap_or_default());
    let redactor = Redactor::for_plan(plan, inherited_environment());
    let targets: HashMap<_, _> = planned.iter().map(|now| (&now.variant.name, now.target.masked(&redactor))).collect();
    let captures = manifest.captures.iter().zip(hashes.changed_since(manifest));
    let marked = captures.filter_map(|(capture, is_rebuilt)| {
        let is_edited = |then: &Attempt| {
            // What was not recorded is unknown, and no difference.
            targets.get(&capture.variant).filter(|_| !then.target_command.is_empty()).is_some_and(|now| {
                (&then.target_command, &then.env) != (&now.words(), &now.env)
                    || (then.selector.as_ref(), then.warmup_runs) != (Some(&plan.dispatch), Some(plan.warmup_runs))
            })
        };
        let why = match capture.good_attempts().any(is_edited) {
            true => Outdated::Edited,
            false => is_rebuilt.then_some(Outdated::Rebuilt)?,
        };
        Some((capture.telling_attempt()?.output.clone()?, why))
    });
    marked.collect()
}
