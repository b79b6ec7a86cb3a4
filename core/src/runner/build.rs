//! Builds and checks a variant before anything of it is captured.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::RunError;
use super::context::Context;
use super::plain_run::{PlainRun, PlainRunEnd, TARGET_LOG};
use super::session::SessionJob;
use crate::store::{Runnable, StoreError};
use rgp_capture_model::{Cause, Failure, Field, PreparationKind};

/// Runs the variant's build or check in place of `run`'s command.
pub(crate) fn run_step(
    context: &Context,
    run: PlainRun,
    runnable: &Runnable,
    kind: PreparationKind,
) -> Result<(PlainRunEnd, Option<Failure>), StoreError> {
    let (words, field, cause) = match kind {
        PreparationKind::Build => (&runnable.variant.build, "build", Cause::BuildFailed),
        _ => (&runnable.variant.check, "check", Cause::CheckFailed),
    };
    let log = run.folder.join(TARGET_LOG);
    let end = match runnable.beside_target(words, Field::Named(field)) {
        Ok(Some(command)) => PlainRun { command, launcher: false, ..run }.run(context, &mut |_| false)?,
        Ok(None) => PlainRunEnd::default(),
        Err(problem) => PlainRunEnd { not_started: Some(problem.text), ..PlainRunEnd::default() },
    };
    let not_started = end.not_started.as_ref().map(|reason| format!("Its {field} did not start: {reason}"));
    let detail = not_started.or(end.crash().map(|exit| {
        match (kind == PreparationKind::Build).then(|| first_error(&log)).flatten() {
            Some(error) => format!("Its build failed: {error}"),
            None => format!("Its {field} ended with {exit}"),
        }
    }));
    let is_lost = !words.is_empty() && end.exit.is_none();
    let detail = detail.or(is_lost.then(|| format!("Its {field} was killed")));
    let failure = detail.map(|detail| Failure::new(cause, detail, format!("Read the {field}'s log.")));
    let failure = if end.stopped { Some(Failure::interrupted()) } else { failure };
    Ok((end, failure))
}

/// The first line of a build's log in which a compiler or linker reports an error, without its file's folders.
fn first_error(log: &Path) -> Option<String> {
    const MARKS: [&str; 4] = ["error:", "error[", ": error ", "undefined reference"];
    const MOST_CHARS: usize = 200;
    let lines = BufReader::new(File::open(log).ok()?).split(b'\n').map_while(Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).into_owned()).find_map(|line| {
        let mark = MARKS.iter().filter_map(|mark| line.find(mark)).min()?;
        let file = line[..mark].rfind(['/', '\\']).map_or(0, |slash| slash + 1);
        Some(line[file..].trim().chars().take(MOST_CHARS).collect())
    })
}

impl SessionJob<'_> {
    /// Makes sure that the files which the variant loads are as its own build left them, and finds its program.
    pub(super) fn build(&mut self, runnable: &mut Runnable) -> Result<Option<Failure>, RunError> {
        if runnable.variant.build.is_empty() {
            return Ok(None);
        }
        let changed_at = |runnable: &Runnable| runnable.program.metadata().and_then(|file| file.modified()).ok();
        let before = changed_at(runnable);
        if self.provenance.needs_build(&self.record, runnable)
            && let Some(failure) = self.run_step(runnable, PreparationKind::Build)?
        {
            return Ok(Some(failure));
        }
        let (built, problem) = Runnable::of(self.file, runnable.variant.clone());
        *runnable = built;
        if let Some(problem) = problem {
            let advice = "Make the plan's program the file that the build writes.";
            return Ok(Some(Failure::new(Cause::BuildFailed, format!("After its build, {}", problem.text), advice)));
        }
        // A gate's plan has the two copies of the checkout as its folder. With mounts, the sides can take turns at a
        // place outside them.
        if self.file.isolation.as_ref().is_some_and(|isolation| !isolation.is_mounted)
            && changed_at(runnable) != before
            && !runnable.program.starts_with(&self.file.folder)
        {
            let detail = format!("Its build wrote {}, which both sides would run", runnable.program.display());
            return Ok(Some(Failure::new(Cause::BuildFailed, detail, "Build the program inside the checkout.")));
        }
        Ok(None)
    }

    pub(super) fn check(&mut self, runnable: &Runnable) -> Result<Option<Failure>, RunError> {
        match runnable.variant.check.is_empty() {
            true => Ok(None),
            false => self.run_step(runnable, PreparationKind::Check),
        }
    }

    pub(super) fn run_step(&mut self, runnable: &Runnable, kind: PreparationKind) -> Result<Option<Failure>, RunError> {
        let (end, failure) =
            self.run_preparation(runnable, kind, |context, run| run_step(context, run, runnable, kind))?;
        Ok(failure.or(end.leak))
    }
}
