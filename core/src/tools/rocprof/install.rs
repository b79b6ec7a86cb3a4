//! Finds `rocprofv3`, and the ROCm around it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::process::absolute;
use crate::store::entries;
use rgp_capture_model::{Code, Diagnostic};
use rgp_capture_profile::counters::{Catalogue, CatalogueError};

const PROGRAM: &str = "rocprofv3";
const USUAL_ROCM: &str = "/opt/rocm";
const SHARE: &str = "share/rocprofiler-sdk";

/// Looks in the suite's folder, then on `PATH`, under `ROCM_PATH`, and in `/opt/rocm`.
pub fn find(suite: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    let rocm_path = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    find_in(suite, std::env::var_os("PATH"), rocm_path.as_deref(), Path::new(USUAL_ROCM)).ok_or_else(|| {
        let remedy = match cfg!(windows) {
            true => "It exists only on Linux; on Windows, capture with the panel",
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

/// The program in this folder or its `bin`.
pub fn under(root: &Path) -> Option<PathBuf> {
    let root = absolute(root);
    [root.join("bin"), root].iter().find_map(|folder| which::which(folder.join(PROGRAM)).ok())
}

fn find_in(suite: Option<&Path>, path: Option<OsString>, rocm: Option<&Path>, usual: &Path) -> Option<PathBuf> {
    let on_path = || which::which_in(PROGRAM, path, ".").ok().map(|program| absolute(&program));
    let rocm = rocm.filter(|folder| !folder.as_os_str().is_empty());
    suite.and_then(under).or_else(on_path).or_else(|| rocm.and_then(under)).or_else(|| under(usual))
}

/// The ROCm folder, of which `bin` holds the program.
pub(crate) fn root(program: &Path) -> PathBuf {
    let program = dunce::canonicalize(program).unwrap_or_else(|_| program.to_owned());
    let prefix = program.ancestors().skip(1).find(|folder| !folder.ends_with("bin")).unwrap_or(Path::new(""));
    match prefix.join(SHARE).is_dir() {
        true => prefix.to_owned(),
        false => pip_package(prefix).unwrap_or_else(|| prefix.to_owned()),
    }
}

/// Installed with pip, `bin/rocprofv3` is only a script that starts the real one inside a `_rocm_sdk_*` package.
fn pip_package(prefix: &Path) -> Option<PathBuf> {
    let starting_with = |folder: PathBuf, start: &'static str| {
        let is_wanted =
            move |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start));
        entries(&folder).into_iter().filter(is_wanted)
    };
    let pythons = ["lib", "lib64"].into_iter().flat_map(|lib| starting_with(prefix.join(lib), "python"));
    let sites = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)));
    sites.flat_map(|site| starting_with(site, "_rocm_sdk_")).find(|package| package.join(SHARE).is_dir())
}

/// The catalogue that the `rocprofv3` of [`find`] would read.
pub fn catalogue(suite: Option<&Path>) -> Result<Catalogue, CatalogueError> {
    catalogue_of(find(suite).ok().as_deref(), None)
}

pub(crate) const METRICS_PATH: &str = "ROCPROFILER_METRICS_PATH";

/// `metrics_path` is the target's own value of [`METRICS_PATH`], where the plan sets one.
pub(super) fn catalogue_of(program: Option<&Path>, metrics_path: Option<PathBuf>) -> Result<Catalogue, CatalogueError> {
    let inherited = || std::env::var_os(METRICS_PATH).filter(|path| !path.is_empty()).map(PathBuf::from);
    let in_root = program.map(|program| root(program).join("bin").join(PROGRAM));
    Catalogue::open(&Catalogue::locate(in_root.as_deref(), metrics_path.or_else(inherited).as_deref())?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::executable_name;

    #[test]
    fn a_rocm_installed_with_pip_has_its_catalogue_in_its_package() {
        let venv = tempfile::tempdir().unwrap();
        let site = dunce::canonicalize(venv.path()).unwrap().join("lib/python3.12/site-packages");
        let share = site.join("_rocm_sdk_core").join(SHARE);
        let program = venv.path().join("bin").join(PROGRAM);
        for folder in [&share, &site.join("_rocm_sdk_blas"), &venv.path().join("bin")] {
            std::fs::create_dir_all(folder).unwrap();
        }
        std::fs::write(&program, "").unwrap();
        std::fs::write(share.join("counter_defs.yaml"), "A: {architectures: {gfx942: {block: SQ, event: 1}}}").unwrap();
        assert_eq!(root(&program), site.join("_rocm_sdk_core"));
        assert_eq!(catalogue_of(Some(&program), None).unwrap().architectures(), ["gfx942"]);
    }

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
