//! Builds and checks a variant before anything of it is captured.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::RunError;
use super::context::Context;
use super::plain_run::{PlainRun, PlainRunEnd};
use super::session::SessionJob;
use crate::formats::sha256;
use crate::model::attempt::PreparationKind;
use crate::model::cause::{Cause, Failure};
use crate::model::conditions::Work;
use crate::model::diagnostic::Field;
use crate::model::plan::Plan;
use crate::store::StoreError;
use crate::store::fingerprint::programs_built_in_one_place;

use crate::store::runnable::Runnable;

#[derive(Default)]
pub(crate) struct Builds {
    /// The programs, as the plan writes them, that several builds leave in the same place.
    shared: HashSet<String>,
    /// The build command that last made each program, in each working folder.
    made_by: HashMap<(PathBuf, PathBuf), Vec<String>>,
    /// The work after its first build, of each variant that shares its program. A rebuild need not give the same bytes.
    pub first_work: HashMap<String, Work>,
}

impl Builds {
    pub(crate) fn of(plan: &Plan) -> Self {
        Self { shared: programs_built_in_one_place(&plan.expand()).into_iter().cloned().collect(), ..Self::default() }
    }

    /// Takes a build that another job has made as this one's own, if this node sees the very program that it made.
    pub(crate) fn adopt(&mut self, runnable: &Runnable, program_sha256: &str) {
        if sha256::of_file(&runnable.program).is_ok_and(|here| here == program_sha256) {
            self.made_by.insert(place_of(runnable), runnable.variant.build.clone());
        }
    }

    /// Such a variant is built again whenever another was built in between, so that each runs its own binary.
    pub(crate) fn shares_its_program(&self, runnable: &Runnable) -> bool {
        self.shared.contains(&runnable.variant.program)
    }
}

fn place_of(runnable: &Runnable) -> (PathBuf, PathBuf) {
    (PathBuf::from(&runnable.variant.program), runnable.target.cwd.clone())
}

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
    let end = match runnable.beside_target(words, Field::Named(field)) {
        Ok(Some(command)) => PlainRun { command, launcher: false, ..run }.run(context, &mut |_| false)?,
        Ok(None) => PlainRunEnd::default(),
        Err(problem) => PlainRunEnd { not_started: Some(problem.text), ..PlainRunEnd::default() },
    };
    let not_started = end.not_started.as_ref().map(|reason| format!("Its {field} did not start: {reason}"));
    let detail = not_started.or(end.crash().map(|exit| format!("Its {field} ended with {exit}")));
    let failure = detail.map(|detail| Failure::new(cause, detail, format!("Read the {field}'s log.")));
    let failure = if end.stopped { Some(Failure::interrupted()) } else { failure };
    Ok((end, failure))
}

impl SessionJob<'_> {
    /// Makes sure that the variant's program is its own build's, and finds that program.
    pub(super) fn build(&mut self, runnable: &mut Runnable) -> Result<Option<Failure>, RunError> {
        let command = runnable.variant.build.clone();
        if command.is_empty() {
            return Ok(None);
        }
        let changed_at = |runnable: &Runnable| runnable.program.metadata().and_then(|file| file.modified()).ok();
        let before = changed_at(runnable);
        if self.builds.made_by.get(&place_of(runnable)) != Some(&command) {
            self.builds.made_by.remove(&place_of(runnable));
            if let Some(failure) = self.run_step(runnable, PreparationKind::Build)? {
                return Ok(Some(failure));
            }
            self.builds.made_by.insert(place_of(runnable), command);
            self.fingerprints.forget_checkouts();
        }
        let (built, problem) = Runnable::of(self.file, runnable.variant.clone());
        *runnable = built;
        if let Some(problem) = problem {
            let advice = "Make the plan's program the file that the build writes.";
            return Ok(Some(Failure::new(Cause::BuildFailed, format!("After its build, {}", problem.text), advice)));
        }
        // A gate's plan has the two copies of the checkout as its folder.
        if self.rounds.is_for_a_gate()
            && changed_at(runnable) != before
            && !runnable.program.starts_with(&self.file.folder)
        {
            let detail = format!("Its build wrote {}, which both sides would run", runnable.program.display());
            return Ok(Some(Failure::new(Cause::BuildFailed, detail, "Build the program inside the checkout.")));
        }
        Ok(self.builds.shares_its_program(runnable).then(|| self.left_anothers_program(runnable)).flatten())
    }

    /// `make TILE=64` does nothing after `make TILE=32`, since no file has changed.
    fn left_anothers_program(&mut self, runnable: &Runnable) -> Option<Failure> {
        let work = self.fingerprints.work(runnable);
        let own =
            self.builds.first_work.entry(runnable.variant.name.clone()).or_insert(work.clone()).program_sha256.clone();
        // An interpreter stays the same whatever is built for it.
        let is_built_here = [&runnable.target.cwd, &self.file.folder].iter().any(|it| runnable.program.starts_with(it))
            && runnable.program.symlink_metadata().is_ok_and(|file| file.is_file());
        let is_twin = |other: &&Work| other.build != work.build && other.program_sha256 == work.program_sha256;
        // A rerun must not take what the session's other variants were captured with either.
        let current = self.session.manifest.current().filter(|(_, it)| !it.is_outdated());
        let captured = current.filter_map(|(_, it)| Some((&it.variant, &it.result().verified.last()?.conditions.work)));
        let twin = self.builds.first_work.iter().chain(captured).find(|(_, other)| is_twin(other));
        let twin = twin.filter(|_| is_built_here)?.0.clone();
        if own == work.program_sha256 {
            self.builds.first_work.remove(&runnable.variant.name);
        }
        Some(Failure::new(
            Cause::BuildFailed,
            format!("Its build left the very same program as that of {twin}"),
            "Give each variant a place of its own, as in build-{tile}/gemm, or make the build unconditional, as make -B does.",
        ))
    }

    pub(super) fn check(&mut self, runnable: &Runnable) -> Result<Option<Failure>, RunError> {
        match runnable.variant.check.is_empty() {
            true => Ok(None),
            false => self.run_step(runnable, PreparationKind::Check),
        }
    }

    fn run_step(&mut self, runnable: &Runnable, kind: PreparationKind) -> Result<Option<Failure>, RunError> {
        Ok(self.run_preparation(runnable, kind, |context, run| run_step(context, run, runnable, kind))?.1)
    }
}
