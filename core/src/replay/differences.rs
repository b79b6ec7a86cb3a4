//! How this machine and plan differ from those of a recorded attempt.

use indexmap::IndexSet;

use crate::model::attempt::Attempt;
use crate::model::command::typed;
use crate::model::compare::assignments;
use crate::model::plan::file_name;
use crate::model::system::System;
use crate::model::variants::Expanded;
use crate::runner::fingerprint::gpu_environment;
use crate::secrets::Redactor;

pub fn machine_differences<'a>(attempts: impl Iterator<Item = &'a Attempt>, here: &System) -> IndexSet<String> {
    let mut differences = IndexSet::new();
    for then in attempts.map(|attempt| &attempt.system) {
        // On a machine with several GPUs, which one does the work shows only in the trace.
        let gpu = then
            .gpu
            .clone()
            .filter(|gpu| here.gpus.contains(gpu))
            .or(here.gpu.clone())
            .or(Some(here.gpus.join(", ")).filter(|gpus| !gpus.is_empty()));
        let facts = [
            ("Suite", &then.suite.version, &here.suite.version),
            ("Tool version", &then.suite.panel_version, &here.suite.panel_version),
            ("Driver", &then.driver, &here.driver),
            ("GPU", &then.gpu, &gpu),
        ];
        for (label, then, now) in facts.into_iter().filter(|(_, then, now)| then != now) {
            let [then, now] = [then, now].map(|fact| fact.as_deref().unwrap_or("unknown"));
            differences.insert(format!("{label}: {then} then, {now} here"));
        }
    }
    differences
}

pub fn build_difference(attempt: &Attempt, now: &str) -> Option<String> {
    let then = attempt.program_sha256.as_deref().filter(|then| *then != now)?;
    let name = file_name(attempt.program.as_ref()?);
    Some(format!("Program {name}: another build, with SHA-256 {then:.12} then and {now:.12} here"))
}

/// A manifest holds the plan as last run, and an attempt may be from before an edit.
pub fn run_differences(attempt: &Attempt, variant: &Expanded) -> impl Iterator<Item = String> {
    let mut inherited = gpu_environment(&variant.env);
    Redactor::default().mask_command(&mut [], &mut inherited);
    let (name, count) = (&variant.name, variant.selector.count());
    let differences = [
        (attempt.inherited_env != inherited).then(|| {
            format!(
                "Inherited variables: {} then, {} here",
                assignments(&attempt.inherited_env),
                assignments(&inherited)
            )
        }),
        (!attempt.target_command.ends_with(&variant.args) || attempt.env != variant.env).then(|| {
            format!(
                "{name}: captured before its plan was edited, as `{}`",
                typed(&attempt.env, &attempt.target_command)
            )
        }),
        attempt
            .dispatch
            .count
            .filter(|then| *then != count)
            .map(|then| format!("{name}: a count of {then} then, {count} here")),
    ];
    differences.into_iter().flatten()
}
