//! Finds `rocprofv3`, and the ROCm around it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::counters::{Catalogue, CatalogueError};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::process::paths::absolute;

const PROGRAM: &str = "rocprofv3";
const USUAL_ROCM: &str = "/opt/rocm";

/// Looks in the suite's folder, then on `PATH`, under `ROCM_PATH`, and in `/opt/rocm`.
pub fn find(suite: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    let rocm_path = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    find_in(suite, std::env::var_os("PATH"), rocm_path.as_deref(), Path::new(USUAL_ROCM)).ok_or_else(|| {
        let remedy = match cfg!(windows) {
            true => "It exists only on Linux; on Windows, capture with `tool: Panel`",
            false => "Install ROCm 6.3 or later, or set ROCM_PATH to its folder",
        };
        let named = suite.map(|suite| format!("in {}, ", suite.display())).unwrap_or_default();
        Diagnostic::new(
            Code::Rocprofv3,
            format!("it is not {named}on PATH, under ROCM_PATH or in {USUAL_ROCM}"),
            remedy,
        )
    })
}

fn find_in(suite: Option<&Path>, path: Option<OsString>, rocm: Option<&Path>, usual: &Path) -> Option<PathBuf> {
    let under = |root: &Path| {
        let root = absolute(root);
        [root.join("bin"), root].iter().find_map(|folder| which::which(folder.join(PROGRAM)).ok())
    };
    let on_path = || which::which_in(PROGRAM, path, ".").ok().map(|program| absolute(&program));
    let rocm = rocm.filter(|folder| !folder.as_os_str().is_empty());
    suite.and_then(under).or_else(on_path).or_else(|| rocm.and_then(under)).or_else(|| under(usual))
}

/// The ROCm folder, of which `bin` holds the program.
pub fn root(program: &Path) -> PathBuf {
    let program = dunce::canonicalize(program).unwrap_or_else(|_| program.to_owned());
    let folder = program.ancestors().skip(1).find(|folder| !folder.ends_with("bin"));
    folder.map(Path::to_owned).unwrap_or_default()
}

/// The catalogue that the `rocprofv3` of [`find`] would read.
pub fn catalogue(suite: Option<&Path>) -> Result<Catalogue, CatalogueError> {
    catalogue_of(find(suite).ok().as_deref(), None)
}

pub const METRICS_PATH: &str = "ROCPROFILER_METRICS_PATH";

/// `metrics_path` is the target's own value of [`METRICS_PATH`], where the plan sets one.
pub(super) fn catalogue_of(program: Option<&Path>, metrics_path: Option<PathBuf>) -> Result<Catalogue, CatalogueError> {
    let inherited = || std::env::var_os(METRICS_PATH).filter(|path| !path.is_empty()).map(PathBuf::from);
    Catalogue::open(&Catalogue::locate(program, metrics_path.or_else(inherited).as_deref())?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::programs::executable_name;

    #[test]
    fn the_places_are_tried_in_order() {
        let top = tempfile::tempdir().unwrap();
        let places = ["suite", "path", "rocm/bin", "opt/bin"].map(|name| absolute(&top.path().join(name)));
        let programs = places.clone().map(|place| place.join(executable_name(PROGRAM)));
        for program in &programs {
            std::fs::create_dir_all(program.parent().unwrap()).unwrap();
            std::fs::write(program, "").unwrap();
            let runnable = std::env::current_exe().unwrap().metadata().unwrap().permissions();
            std::fs::set_permissions(program, runnable).unwrap();
        }
        let [suite, path, rocm, opt] = &places;
        let found = || find_in(Some(suite), Some(path.into()), rocm.parent(), opt.parent().unwrap());
        for program in &programs {
            assert_eq!(found().as_ref(), Some(program));
            std::fs::remove_file(program).unwrap();
        }
        assert_eq!(found(), None);
    }
}
