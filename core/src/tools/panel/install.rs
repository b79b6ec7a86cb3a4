//! Installs the suite from the archive that AMD offers for download.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::suite::{DOWNLOAD_PAGE, PANEL, SuiteFolder};
use crate::store::{
    ArchiveError, Home, Settings, Stop, Stopped, StoreError, make_executable, staging_folder, unpack, while_shared,
};
use rgp_capture_model::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("cannot unpack {}: {error}. Unless the path is wrong or the disk is full, download the suite again from {DOWNLOAD_PAGE}", .archive.display())]
    Unpack { archive: PathBuf, error: ArchiveError },
    #[error("{} holds the simulator, which is used only in the demo or when it is chosen for one run. Download AMD's suite from {DOWNLOAD_PAGE}", .0.display())]
    Simulator(PathBuf),
    #[error(transparent)]
    NotTheSuite(#[from] Diagnostic),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// Unpacks the suite under `home` and saves it as the one to use. An earlier install is left alone.
pub fn install(
    archive: &Path,
    home: &Home,
    stop: &Stop,
    progress: &mut dyn FnMut(f32),
) -> Result<SuiteFolder, InstallError> {
    let suites = home.suites();
    let staging = staging_folder(&suites)?;
    // Named after the archive, which gives the version when there is no top folder.
    let stem = archive.file_stem().unwrap_or_default().to_string_lossy();
    let top = staging.path().join(
        Some(stem.trim_end_matches(".tar"))
            .filter(|stem| !stem.starts_with('.') && !stem.is_empty())
            .unwrap_or("suite"),
    );
    fs::create_dir(&top).map_err(StoreError::writing(&top))?;
    let unpacked = unpack(archive, &top, &|_| true, stop, progress);
    stop.check()?;
    unpacked.map_err(|error| InstallError::Unpack { archive: archive.to_owned(), error })?;

    // An archive that was packed again may have a folder of any name around the suite's own.
    let wrapper = fs::read_dir(&top).ok().and_then(|mut entries| Some(entries.next()?.ok()?.path()));
    let in_wrapper = |problem| wrapper.and_then(|wrapper| SuiteFolder::at(&wrapper).ok()).ok_or(problem);
    let unpacked = SuiteFolder::at(&top).or_else(in_wrapper).map_err(|problem| Diagnostic {
        text: problem.text.replace(&top.display().to_string(), &archive.display().to_string()),
        ..problem
    })?;
    if unpacked.is_simulated() {
        return Err(InstallError::Simulator(archive.to_owned()));
    }
    mark_programs(&unpacked).map_err(StoreError::writing(&unpacked.path))?;
    let name = format!("RadeonDeveloperToolSuite-{}", unpacked.version().as_deref().unwrap_or("undated"));
    let mut places = std::iter::once(name.clone())
        .chain((2..).map(|number| format!("{name} ({number})")))
        .map(|name| suites.join(name));
    let path = places.find(|path| !path.exists()).unwrap_or_default();
    while_shared(|| fs::rename(&unpacked.path, &path)).map_err(StoreError::writing(&path))?;
    Settings::update(home, |settings| settings.suite = Some(path.clone()))?;
    Ok(SuiteFolder { path })
}

/// A zip made on Windows has no execute bits.
fn mark_programs(suite: &SuiteFolder) -> io::Result<()> {
    let folders = [suite.path.clone(), suite.path.join("utils"), suite.path.join("scripts")];
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let mut magic = Vec::new();
        if entry.file_type()?.is_file() {
            fs::File::open(entry.path())?.take(4).read_to_end(&mut magic)?;
        }
        if magic == b"\x7fELF" || magic.starts_with(b"#!") {
            make_executable(&entry.path())?;
        }
    }
    make_executable(&suite.program(PANEL))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::executable_name;
    use crate::tools::SIMULATED_MARKER;

    #[test]
    fn a_suite_packed_again_in_a_folder_installs_and_the_simulator_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home { folder: folder.path().join("home"), locks: folder.path().to_owned() };
        let install_with = |other: &str| {
            let archive = folder.path().join("suite.zip");
            let mut zip = zip::ZipWriter::new(fs::File::create(&archive).unwrap());
            for name in [&executable_name(PANEL), other] {
                let path = format!("tools/RadeonDeveloperToolSuite-2026-10-02-1872/{name}");
                zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            }
            zip.finish().unwrap();
            install(&archive, &home, &Stop::default(), &mut |_| {})
        };
        assert!(matches!(install_with(SIMULATED_MARKER), Err(InstallError::Simulator(_))));
        assert_eq!(install_with("README").unwrap().version().unwrap(), "2026-10-02-1872");
    }
}
