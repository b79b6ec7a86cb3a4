//! `run`, `rerun` and `demo --headless`.

use rgp_capture_core::model::manifest::Origin;
use rgp_capture_core::runner::fingerprint::ProgramHashes;
use rgp_capture_core::runner::{Ending, Job, RunError, Scope, Workbench};
use rgp_capture_core::store::plan_file::PlanFile;

use super::arguments::{Demo, Rerun, Run};
use super::follow::{Followed, follow};
use super::print::{Output, say};
use super::setup::settings;
use super::{Verdict, session_text};

pub fn demo(workbench: &Workbench, demo: Demo, output: Output) -> anyhow::Result<Verdict> {
    let (workbench, plan) = crate::demo::prepare(workbench, demo.tool())?;
    session(&workbench, Job::Run { plan, out: demo.out, origin: Origin::Captured }, output)
}

pub fn run(workbench: &Workbench, run: Run, output: Output) -> anyhow::Result<Verdict> {
    let plan = PlanFile::open(&run.plan)?;
    if run.dry_run {
        return preview(workbench, &plan, output);
    }
    if run.verify_combined
        && let Some(verdict) = failed_trial(workbench, plan.clone(), run.out.clone(), output)?
    {
        return Ok(verdict);
    }
    session(workbench, Job::Run { plan, out: run.out, origin: Origin::Captured }, output)
}

/// Tries instruction tracing with counters. `None` when that worked.
pub fn failed_trial(
    workbench: &Workbench,
    plan: PlanFile,
    out: Option<std::path::PathBuf>,
    output: Output,
) -> anyhow::Result<Option<Verdict>> {
    let trial = follow(workbench, Job::VerifyCombined { plan, out });
    match trial.ending {
        Ok(Ending::Succeeded) => Ok(None),
        _ => report(trial, output).map(Some),
    }
}

pub fn rerun(workbench: &Workbench, rerun: Rerun, output: Output) -> anyhow::Result<Verdict> {
    let scope = match (rerun.only, rerun.again) {
        (names, _) if names.is_empty() => Scope::Owed,
        (names, false) => Scope::Variants(names),
        (names, true) => Scope::Again(names.into_iter().map(|name| (name, None)).collect()),
    };
    let plan = rerun.plan.as_deref().map(PlanFile::open).transpose()?;
    session(workbench, Job::Rerun { session: rerun.session, plan, scope, keep_count: rerun.keep_count }, output)
}

/// Runs a job that makes or continues a session, and prints how that stands at the end.
pub fn session(workbench: &Workbench, job: Job, output: Output) -> anyhow::Result<Verdict> {
    report(follow(workbench, job), output)
}

fn report(followed: Followed, output: Output) -> anyhow::Result<Verdict> {
    let Some(manifest) = followed.manifest else {
        let verdict = followed.ending?.into();
        output.result(&serde_json::json!({ "error": "stopped before there was a session" }), String::new)?;
        return Ok(verdict);
    };
    say("");
    output.result(&*manifest, || session_text::summary(&manifest))?;
    if output.json {
        say(session_text::summary(&manifest).trim_end());
    }
    Ok(followed.ending.map(Verdict::from).unwrap_or_else(|error| {
        say(format!("error: {error}"));
        Verdict::Failed
    }))
}

fn preview(workbench: &Workbench, plan: &PlanFile, output: Output) -> anyhow::Result<Verdict> {
    let preview = workbench.preview(plan, &settings(workbench), &mut ProgramHashes::default(), &|_| None);
    if !preview.problems.is_empty() {
        return Err(RunError::Refused(preview.problems).into());
    }
    preview.remarks.iter().for_each(|remark| say(format!("warning: {remark}")));
    let as_json = preview.commands.iter().map(|planned| {
        serde_json::json!({ "variant": planned.variant, "mode": planned.mode.id(), "capture_command": planned.tool.words(), "target_command": planned.target.words(), "awaits_probe": planned.awaits_probe })
    });
    let as_text = preview.commands.iter().map(|planned| {
        let probe = if planned.awaits_probe { " (a probe run will give the dispatch number)" } else { "" };
        format!(
            "{} · {}{probe}\n  {}\n  {}\n",
            planned.variant,
            planned.mode.title(),
            planned.tool.typed(),
            planned.target.typed()
        )
    });
    output.result(&as_json.collect::<Vec<_>>(), || as_text.collect())?;
    Ok(Verdict::Good)
}
