//! The commands that take a capture on to AMD's own analysis tools.

use std::path::PathBuf;

use serde::Serialize;

use crate::model::attempt::Attempt;
use crate::model::command::typed;
use crate::model::kernel_name::bare_name;
use crate::model::plan::Variables;
use crate::model::words::slug;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HandOff {
    pub tool: &'static str,
    pub variant: String,
    pub purpose: &'static str,
    /// For the user to paste into a shell. It is never run from here.
    pub command: String,
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

/// One for each decoded dispatch.
pub fn viewer<'a>(variant: &'a str, folders: &'a [PathBuf]) -> impl Iterator<Item = HandOff> + 'a {
    folders.iter().map(move |folder| HandOff {
        tool: "ROCprof Compute Viewer",
        variant: variant.to_owned(),
        purpose: "open the thread trace",
        command: typed(&Variables::new(), &words(&["rocprof-compute-viewer", &folder.to_string_lossy()])),
    })
}

/// It collects its own counters, so it needs the target's command, which an import lacks.
pub fn compute_profiler(variant: &str, attempt: &Attempt, kernel: Option<&str>) -> Option<HandOff> {
    attempt.conditions.work.command.first()?;
    let (name, none) = (slug(variant), Variables::new());
    let mut profile = words(&["rocprof-compute", "profile", "-n", &name]);
    // Its filter matches part of a name.
    if let Some(last) = kernel.map(bare_name).as_deref().and_then(|bare| bare.rsplit("::").next()) {
        profile.extend(words(&["-k", last]));
    }
    profile.push("--".to_owned());
    profile.extend_from_slice(&attempt.conditions.work.command);
    let enter = attempt.conditions.work.cwd.iter().map(|cwd| typed(&none, &words(&["cd", cwd])));
    let steps = enter.chain([
        typed(&attempt.conditions.work.env, &profile),
        format!("rocprof-compute analyze -p workloads/{name}/*"),
    ]);
    Some(HandOff {
        tool: "ROCm Compute Profiler",
        variant: variant.to_owned(),
        purpose: "roofline, memory chart and every block in depth",
        command: steps.collect::<Vec<_>>().join("\n"),
    })
}
