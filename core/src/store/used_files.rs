//! The code that a command loads without naming it: what its scripts import or mention, and the libraries beside its
//! program. Git may not know these files, and the program's own hash does not show a change in them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use indexmap::IndexSet;

use super::files::read_bytes;
use super::fingerprint::{Stamp, stamp};
use crate::formats::input::entries;
use crate::model::command::CommandLine;
use crate::process::paths::has_extension;

const MOST_FILES: usize = 100;
const LARGEST_SCRIPT: u64 = 1 << 20;
const SCRIPTS: [&str; 5] = ["py", "sh", "bash", "jl", "bat"];
const OTHER_CODE: [&str; 10] = ["hip", "cu", "cpp", "h", "hpp", "cl", "so", "dll", "hsaco", "co"];

/// `named` are the files that the command's arguments name. No folder is searched but the program's own.
pub(super) fn used_files<'a>(target: &'a CommandLine, named: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let mut found: IndexSet<PathBuf> = named.chain([&*target.program]).map(tidy).collect();
    let given = found.len();
    let scripts = found.iter().filter(|path| has_extension(path, &SCRIPTS));
    let roots: IndexSet<PathBuf> = scripts.filter_map(|it| it.parent()).chain([&*target.cwd]).map(tidy).collect();
    let modules = target.args.windows(2).filter(|pair| pair[0] == "-m").flat_map(|pair| module_files(&pair[1]));
    found.extend(modules.map(|file| tidy(&target.cwd.join(file))).filter(|path| path.is_file()));

    let mut next = 0;
    while let Some(script) = found.get_index(next).filter(|_| found.len() < MOST_FILES).cloned() {
        next += 1;
        for mention in mentions_in(&script).iter() {
            let mut places = script.parent().into_iter().chain(roots.iter().map(PathBuf::as_path));
            found.extend(places.find_map(|root| Some(tidy(&root.join(mention))).filter(|path| path.is_file())));
        }
    }
    // A system's folder of programs is large, and has no libraries.
    let own_folder =
        target.program.parent().filter(|folder| !folder.starts_with("/usr") && !folder.starts_with("/bin"));
    let beside = own_folder.and_then(|folder| entries(folder).ok()).unwrap_or_default();
    found.extend(beside.iter().filter(|path| has_extension(path, &["so", "dll"])).map(|path| tidy(path)));
    found.into_iter().skip(given).take(MOST_FILES).collect()
}

/// Without `./`.
fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

/// The paths that a script may load. Each variant of a sweep asks, so a script is read only when it has changed.
fn mentions_in(script: &Path) -> Arc<IndexSet<String>> {
    type Known = HashMap<PathBuf, (Stamp, Arc<IndexSet<String>>)>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let Some(now) = has_extension(script, &SCRIPTS).then(|| stamp(script)).flatten() else { return Arc::default() };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if known.get(script).is_none_or(|(then, _)| *then != now) {
        let text = read_bytes(script, LARGEST_SCRIPT).unwrap_or_default();
        known.insert(script.to_owned(), (now, Arc::new(mentions(&String::from_utf8_lossy(&text)))));
    }
    Arc::clone(&known[script].1)
}

fn mentions(text: &str) -> IndexSet<String> {
    let mut paths = IndexSet::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let words = line.split(|c: char| !(c.is_alphanumeric() || "_-./".contains(c))).filter(|word| !word.is_empty());
        match &words.collect::<Vec<_>>()[..] {
            ["import", modules @ ..] => paths.extend(modules.iter().flat_map(|module| module_files(module))),
            ["from", package, "import", names @ ..] => {
                paths.extend(module_files(package));
                paths.extend(names.iter().flat_map(|name| module_files(&format!("{package}.{name}"))));
            }
            words => {
                let is_code =
                    |word: &&&str| [&SCRIPTS[..], &OTHER_CODE].iter().any(|it| has_extension(word.as_ref(), it));
                // What follows `$(dirname "$0")` starts with a slash.
                let spellings = words.iter().filter(is_code).flat_map(|word| [word.trim_start_matches('/'), word]);
                paths.extend(spellings.map(str::to_owned));
            }
        }
    }
    paths
}

/// Where Python would look for `a.b` or `.b`.
fn module_files(module: &str) -> [String; 2] {
    let path = module.trim_start_matches('.').replace('.', "/");
    [format!("{path}.py"), format!("./{path}/__init__.py")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_mentions_and_libraries_are_followed_and_other_files_are_not() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("bench.py", "import os, tuning as t\nfrom ops import gemm\n# see plot.py\nopen('out.csv')"),
            ("tuning.py", "import bench"),
            ("ops/__init__.py", ""),
            ("ops/gemm.py", "from . import tiles\nsource = open(here + '/gemm.hip')"),
            ("ops/tiles.py", ""),
            ("ops/gemm.hip", ""),
            ("build/libkernels.so", ""),
            ("build/gemm.o", ""),
            ("plot.py", ""),
            ("out.csv", ""),
        ] {
            std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let target = CommandLine::new(folder.path().join("build/python"), ["bench.py"], folder.path());
        let expected =
            ["tuning.py", "ops/__init__.py", "ops/gemm.py", "ops/tiles.py", "ops/gemm.hip", "build/libkernels.so"];
        let found = used_files(&target, [&*folder.path().join("bench.py")].into_iter());
        assert_eq!(found, expected.map(|name| folder.path().join(name)));
    }
}
