//! Makes a session of CSV files that rocprofv3 wrote elsewhere.

mod grouping;
mod sources;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use self::grouping::{Group, group};
use self::sources::{Kind, Run};
use crate::counters::merge::DifferentWork;
use crate::model::artifact::ArtifactKind;
use crate::model::attempt::Attempt;
use crate::model::attempt::{Outcome, RunKey};
use crate::model::capture::Capture;
use crate::model::cause::Stage;
use crate::model::conditions::Conditions;
use crate::model::dispatch_window::DispatchWindow;
use crate::model::manifest::{Manifest, Origin};
use crate::model::plan::{Plan, Tool, Variant};
use crate::process::paths::absolute;
use crate::store::artifacts;
use crate::store::files::StoreError;
use crate::store::files::copy_content;
use crate::store::session::Session;
use crate::tools::rocprof::command::output_folder;
use crate::tools::rocprof::judge::judge;
use crate::tools::rocprof::output::{AGENT_INFO, COUNTER_COLLECTION, KERNEL_TRACE};

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(
        "{} holds no kernel trace or counter collection. Choose the *_kernel_trace.csv or \
         *_counter_collection.csv that `rocprofv3 --output-format csv` writes, or their folder; \
         `rocpd2csv` makes them from a *_results.db",
        .0.display()
    )]
    Nothing(PathBuf),
    #[error("{}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("{} holds over {} CSV files. Choose one run's folder", .0.display(), sources::MAX_FILES)]
    TooMany(PathBuf),
    #[error("{} and {} cannot be merged, since {why}. Import each on its own", first.display(), second.display())]
    DifferentWork { first: PathBuf, second: PathBuf, why: DifferentWork },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Whether `path` is a file of rocprofv3's, or a folder with one. Reads only headers.
pub fn recognises(path: &Path) -> bool {
    let is_database = path.extension().is_some_and(|extension| extension == "db");
    is_database || sources::find(path).map_or(true, |files| !files.is_empty())
}

/// Copies the files into a new session under `parent`. Nothing is made unless all of them read.
pub fn import(path: &Path, parent: &Path) -> Result<Session, ImportError> {
    let path = absolute(path);
    let groups = group(sources::read(&path)?)?;
    let variants: IndexSet<_> = groups.iter().map(|group| group.name.clone()).collect();
    let modes: IndexSet<_> = groups.iter().map(|group| group.mode).collect();
    let name = match groups.as_slice() {
        [] => return Err(ImportError::Nothing(path)),
        [only] if path.is_file() => only.name.clone(),
        _ => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    };
    let plan = Plan {
        name,
        tool: Some(Tool::Rocprof),
        modes: Vec::from_iter(modes),
        variants: variants.into_iter().map(|name| Variant { name, ..Variant::default() }).collect(),
        ..Plan::default()
    };
    let manifest = Manifest::new(&plan, Origin::Imported, jiff::Timestamp::now());
    Ok(Session::create_whole(parent, manifest, |session| {
        for group in groups {
            let mut capture = Capture::new(&group.name, group.mode);
            for run in &group.runs {
                let attempt = adopt(session, &group, run)?;
                session.manifest.ran_on(&attempt.conditions.system);
                capture.passes.extend(Some(attempt.run.pass.clone()).filter(|pass| !pass.is_empty()));
                capture.attempts.push(attempt);
            }
            session.manifest.captures.push(capture);
        }
        Ok(())
    })?)
}

fn adopt(session: &mut Session, group: &Group, run: &Run) -> Result<Attempt, StoreError> {
    let folder = output_folder(&session.new_run_folder(&group.name, group.mode.id())?);
    std::fs::create_dir(&folder).map_err(StoreError::writing(&folder))?;
    for (kind, source) in &run.files {
        let ending = match kind {
            Kind::KernelTrace => KERNEL_TRACE,
            Kind::Counters => COUNTER_COLLECTION,
            Kind::Agents => AGENT_INFO,
        };
        let copy = folder.join(format!("imported_{ending}"));
        copy_content(source, &copy).map_err(StoreError::writing(&copy))?;
    }

    let judgement = judge(&folder, group.mode, run.counter_names(), &DispatchWindow::default());
    let mut notes = vec![format!("Imported from {}.", run.path.file_name().unwrap_or_default().display())];
    if run.counters.is_some() && run.files.iter().any(|(kind, _)| *kind == Kind::KernelTrace) {
        notes.push("Its kernel trace comes from the same counter run, so it is not shown as timing.".to_owned());
    }
    let path = session.relative(&folder);
    let outcome = match judgement.failure {
        Some(failure) => Outcome::Failed { failure, rejected: Some(path) },
        None => artifacts::seal(&session.folder, path, ArtifactKind::Rows, judgement.sha256)
            .map_err(StoreError::reading(&folder))?
            .into(),
    };
    Ok(Attempt {
        run: RunKey { pass: run.counter_names().to_vec(), repeat: 0 },
        conditions: Conditions { system: judgement.system, ..Conditions::default() },
        stage: if matches!(outcome, Outcome::Verified { .. }) { Stage::Verified } else { Stage::Saved },
        outcome,
        notes,
        caveats: judgement.caveats,
        traced: judgement.traced,
        ..Attempt::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counters(counter: &str, grid: u32, start: u32) -> String {
        let header = "Dispatch_Id,Kernel_Name,Grid_Size,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp";
        format!("{header}\n1,k,{grid},{counter},5,{start},9000\n")
    }

    fn trace(start: u32) -> String {
        format!("Kind,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,1,k,{start},9000\n")
    }

    /// Each capture as `variant mode attempts`.
    fn imported(files: &[(&str, String)], chosen: &str) -> Result<Vec<String>, ImportError> {
        let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for (name, text) in files {
            let path = from.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let session = import(&from.path().join(chosen), to.path());
        assert_eq!(to.path().read_dir().unwrap().count(), usize::from(session.is_ok()));
        let captures = session?.manifest.captures.clone().into_iter();
        Ok(captures.map(|c| format!("{} {} {}", c.variant, c.mode.id(), c.result().readable().count())).collect())
    }

    #[test]
    fn new_counters_make_passes_and_repeated_ones_make_variants() {
        let files = ["new_a", "new_b", "old_a", "old_b"].map(|stem| format!("{stem}_counter_collection.csv"));
        let texts = ["A", "B", "A", "B"].map(|counter| counters(counter, 64, 1));
        let files: Vec<_> = files.iter().map(String::as_str).zip(texts).collect();
        assert_eq!(imported(&files, "").unwrap(), ["new counters 2", "old counters 2"]);
    }

    #[test]
    fn runs_of_other_variants_or_gpus_are_never_taken_for_passes() {
        let import = |runs: &[(&str, &str, u32)]| {
            let file = |(stem, names, agent): &(&str, &str, u32)| {
                let rows = names.chars().map(|name| format!("1,{agent},k,{name},5\n")).collect::<String>();
                (
                    format!("{stem}_counter_collection.csv"),
                    format!("Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n{rows}"),
                )
            };
            let files: Vec<_> = runs.iter().map(file).collect();
            imported(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.clone()))), "").unwrap()
        };
        assert_eq!(import(&[("a/run", "HM", 2), ("b/run", "HMW", 2)]), ["a/run counters 1", "b/run counters 1"]);
        assert_eq!(import(&[("k_a", "HM", 2), ("k_b", "HMW", 2)]), ["k_a counters 1", "k_b counters 1"]);
        assert_eq!(import(&[("a/h", "H", 2), ("b/h", "H", 2), ("b/m", "M", 2)]), ["a/h counters 1", "b counters 2"]);
        assert_eq!(import(&[("a_h", "H", 2), ("b_h", "H", 2), ("b_m", "M", 2)]), ["a_h counters 1", "b counters 2"]);
        assert_eq!(import(&[("hits/run", "H", 2), ("misses/run", "M", 2)]), ["hits/run counters 2"]);
        let ranks =
            [("pmc_1/1", "H", 2), ("pmc_1/2", "H", 3), ("pmc_1/3", "H", 4), ("pmc_2/4", "M", 4), ("pmc_2/5", "M", 3)];
        assert_eq!(import(&ranks), ["pmc_1/1 counters 1", "pmc counters 2", "pmc (2) counters 2"]);
    }

    #[test]
    fn the_passes_of_one_command_merge_or_are_refused() {
        let passes = |grid| {
            [
                ("pmc_1/host/7_counter_collection.csv", counters("A", 64, 1)),
                ("pmc_2/host/9_counter_collection.csv", counters("B", grid, 1)),
            ]
        };
        assert_eq!(imported(&passes(64), "").unwrap(), ["pmc counters 2"]);
        assert!(matches!(imported(&passes(32), ""), Err(ImportError::DifferentWork { .. })));
    }

    #[test]
    fn a_counter_runs_own_kernel_trace_is_never_a_timing() {
        let files =
            |start| [("x_counter_collection.csv", counters("A", 64, 100)), ("x_kernel_trace.csv", trace(start))];
        for chosen in ["", "x_kernel_trace.csv"] {
            assert_eq!(imported(&files(100), chosen).unwrap(), ["x counters 1"]);
        }
        assert_eq!(imported(&files(777), "").unwrap(), ["x counters 1", "x timing 1"]);
        assert_eq!(imported(&files(777), "x_kernel_trace.csv").unwrap(), ["x timing 1"]);
    }

    #[test]
    fn files_go_by_their_headers_and_a_bad_one_is_named() {
        assert_eq!(imported(&[("Saved Copy.CSV", trace(1))], "").unwrap(), ["Saved Copy timing 1"]);
        let error = imported(&[("a.csv", trace(1)), ("b.csv", trace(1) + "cut,2")], "").unwrap_err();
        assert!(error.to_string().contains("b.csv: line 3"), "{error}");
        let header = trace(1).lines().take(1).collect();
        let error = imported(&[("a.csv", header)], "").unwrap_err();
        assert!(error.to_string().contains("no rows"), "{error}");
        assert!(matches!(imported(&[("a.csv", "x,y\n".into())], ""), Err(ImportError::Nothing(_))));
    }
}
