//! Finds, in the files that a side was seen to use, one that is not its own. Such a gate never passes.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::model::cause::{Cause, Failure};
use crate::model::isolation::Isolation;
use crate::process::observation::Observation;
use crate::store::runnable::Runnable;

/// Programs, libraries, objects, archives and offload bundles, for Linux and Windows.
const COMPILED: [&[u8]; 5] = [b"\x7fELF", b"MZ", b"!<arch>", b"__CLANG_OFFLOAD", b"CCOB"];

fn is_compiled(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
    read.is_ok() && COMPILED.iter().any(|magic| start.starts_with(magic))
}

/// `is_build` says that `seen` is of the side's build, and not of its target.
pub(crate) fn leak(isolation: &Isolation, runnable: &Runnable, seen: &Observation, is_build: bool) -> Option<Failure> {
    let [own, other] = isolation.sides_of(&runnable.variant.swept)?;
    let failure = |detail: String, advice: &str| Failure::new(Cause::BuildFailed, detail, advice);
    let mut unlike: HashMap<_, Vec<&PathBuf>> = HashMap::new();
    own.unlike.iter().for_each(|name| unlike.entry(name.file_name()).or_default().push(name));
    let is_the_others = |path: &Path| {
        let has = |name: &&PathBuf| {
            fs::read(other.copy.join(name))
                .is_ok_and(|it| !it.is_empty() && fs::read(path).is_ok_and(|used| used == it))
        };
        unlike.get(&path.file_name()).is_some_and(|names| names.iter().any(has))
    };

    for path in seen.read.keys().filter(|path| !path.starts_with(&own.copy) && !seen.written.contains(*path)) {
        let is_foreign = isolation.foreign.iter().any(|folder| path.starts_with(folder));
        let inside = path.strip_prefix(&own.checkout).ok().filter(|inside| !is_foreign && !inside.starts_with(".git"));
        let is_ignored = inside.is_some_and(|inside| own.shared.iter().any(|shared| inside.starts_with(shared)));
        let (what, advice) = if path.starts_with(&other.copy) {
            ("which belongs to the other side", "Let each side's build write only in its own folder.")
        } else if is_ignored && is_compiled(path) {
            ("which was built in the checkout itself", "Give the plan a `build` that makes it.")
        } else if inside.is_some() && !is_ignored {
            (
                "which is in the checkout itself, and not in this side's copy",
                "Reach it by a relative path, or allow user namespaces.",
            )
        } else if !is_build && is_the_others(path) {
            (
                "which is a copy of the other side's file",
                "Install the project as editable, or install it in the plan's `build`.",
            )
        } else {
            continue;
        };
        return Some(failure(
            format!("Its {} used {}, {what}", if is_build { "build" } else { "run" }, path.display()),
            advice,
        ));
    }
    // Loaded modules show all of a program's code, but not a script's.
    let is_unseen = !isolation.is_mounted && !seen.is_whole() && !is_build;
    let is_a_program = runnable.program.starts_with(&own.copy) && is_compiled(&runnable.program);
    (is_unseen && !is_a_program).then(|| {
        let detail =
            format!("This system can neither isolate nor watch the files that {} loads", runnable.program.display());
        failure(detail, "Gate a program that is built in the checkout, or run the gate on Linux with user namespaces.")
    })
}
