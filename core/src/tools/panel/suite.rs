//! Finds the Radeon Developer Tool Suite, never looking deeper than a few folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::process::{absolute, executable_name, resolve};
use crate::store::{Home, read_text};
use crate::tools::SIMULATED_MARKER;
use rgp_capture_model::{Code, Diagnostic, Remedy};

pub const DOWNLOAD_PAGE: &str = "https://gpuopen.com/rdts-windows/";
pub(crate) const PANEL: &str = "RadeonDeveloperPanelCLI";
pub(crate) const PROFILER: &str = "RadeonGPUProfiler";
const FOLDER_PREFIX: &str = "RadeonDeveloperToolSuite";

const MAX_DEPTH: usize = 3;
const MAX_LISTED: usize = 10_000;

#[derive(Debug, Clone, PartialEq)]
pub struct SuiteFolder {
    pub path: PathBuf,
}

impl SuiteFolder {
    /// `chosen` is the suite, a folder that holds it, or a program inside it.
    pub fn at(chosen: &Path) -> Result<Self, Diagnostic> {
        let chosen = chosen.to_str().map_or_else(|| absolute(chosen), |written| resolve(Path::new("."), written));
        let folders: Vec<PathBuf> = if chosen.is_file() {
            let real = dunce::canonicalize(&chosen).unwrap_or_else(|_| chosen.clone());
            real.ancestors().skip(1).take(MAX_DEPTH).map(Path::to_owned).collect()
        } else {
            folders_under(&chosen, true)
        };
        let holding = |program: &str| folders.iter().find(|folder| folder.join(executable_name(program)).is_file());
        if let Some(path) = holding(PANEL) {
            return Ok(Self { path: path.clone() });
        }
        let shown = chosen.display();
        let other_system = if cfg!(windows) { PANEL.to_owned() } else { format!("{PANEL}.exe") };
        let message = if !chosen.exists() {
            format!("{shown} does not exist")
        } else if folders.iter().any(|folder| folder.join(&other_system).is_file()) {
            format!("{shown} holds the suite for another operating system")
        } else if holding("RadeonDeveloperPanel").is_some() {
            format!("{shown} has no {PANEL}, which came with the suite of 2026-05-28 (panel 3.5.0)")
        } else if holding(PROFILER).is_some()
            || folders.iter().any(|folder| folder.join(format!("{PROFILER}.exe")).is_file())
        {
            format!("{shown} holds only RGP, the Radeon GPU Profiler, and no {PANEL}")
        } else {
            format!("{shown} has no {PANEL}")
        };
        Err(suite_needed(message))
    }

    /// The saved setting, then `PATH`, then the usual folders. Never gives the simulator.
    pub(crate) fn find(saved: Option<&Path>, home: &Home) -> Result<Self, Diagnostic> {
        let saved = saved.map(Self::at);
        let on_path = which::which_all(PANEL).into_iter().flatten().filter_map(|panel| Self::at(&panel).ok());
        let usual = usual_folders(home).into_iter().flat_map(|folder| folders_under(&folder, false));
        let usual = usual.map(|path| Self { path }).filter(|suite| suite.program(PANEL).is_file());
        let found = saved
            .clone()
            .and_then(Result::ok)
            .into_iter()
            .chain(on_path)
            .chain(usual)
            .find(|suite| !suite.is_simulated());
        found
            .ok_or_else(|| saved.and_then(Result::err).unwrap_or_else(|| suite_needed(format!("no {PANEL} was found"))))
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.path.join(executable_name(name))
    }

    pub fn is_simulated(&self) -> bool {
        self.path.join(SIMULATED_MARKER).exists()
    }

    /// From the folder's name; the panel's `--version` prints a constant.
    pub fn version(&self) -> Option<String> {
        static DATED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\d-\d+").expect("the pattern is valid"));
        if self.is_simulated() {
            return Some("simulated".to_owned());
        }
        // A link such as `current` is followed to the dated folder.
        let real = self.path.canonicalize().ok()?;
        let mut names = real.iter().rev().take(2).filter_map(|name| name.to_str());
        names.find_map(|name| Some(DATED.find(name)?.as_str().to_owned()))
    }

    pub(crate) fn panel_version(&self) -> Option<String> {
        static NUMBERED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+(\.\d+)+").expect("the pattern is valid"));
        let notes = read_text(&self.path.join("RDP_RELEASE_NOTES.txt"), 1 << 20).ok()?;
        let title = notes.lines().find(|line| !line.trim().is_empty())?;
        Some(NUMBERED.find(title)?.as_str().to_owned())
    }
}

/// RGP in or under `chosen`, with or without the rest of the suite.
pub fn profiler_at(chosen: &Path) -> Option<PathBuf> {
    let folder = chosen.parent().filter(|_| chosen.is_file()).unwrap_or(chosen);
    let mut programs = folders_under(folder, true).into_iter().map(|folder| folder.join(executable_name(PROFILER)));
    programs.find(|program| program.is_file())
}

fn suite_needed(message: String) -> Diagnostic {
    let advice = format!("The full Radeon Developer Tool Suite is needed: download it from {DOWNLOAD_PAGE}");
    Diagnostic::new(Code::Suite, message, advice).with(Remedy::InstallSuite).with(Remedy::LocateSuite)
}

/// `root`, then the suite-named folders under it, newest first. With `any_name`, its other
/// immediate folders follow.
fn folders_under(root: &Path, any_name: bool) -> Vec<PathBuf> {
    let is_suite_named = |path: &Path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with(&FOLDER_PREFIX.to_lowercase()))
    };
    let mut found = Vec::new();
    let mut unvisited = vec![(root.to_owned(), 0)];
    while let Some((folder, depth)) = unvisited.pop() {
        if depth == 0 || (depth < MAX_DEPTH && is_suite_named(&folder)) {
            let entries =
                fs::read_dir(&folder).into_iter().flatten().flatten().take(MAX_LISTED).map(|entry| entry.path());
            let mut inside: Vec<_> =
                entries.filter(|path| (is_suite_named(path) || (any_name && depth == 0)) && path.is_dir()).collect();
            inside.sort_by_key(|path| (is_suite_named(path), path.clone()));
            unvisited.extend(inside.into_iter().map(|path| (path, depth + 1)));
        }
        found.push(folder);
    }
    found
}

fn usual_folders(home: &Home) -> Vec<PathBuf> {
    let mut folders = vec![home.suites()];
    if let Some(user) = directories::UserDirs::new() {
        let downloads = user.download_dir().map_or_else(|| user.home_dir().join("Downloads"), Path::to_owned);
        folders
            .extend([downloads, user.home_dir().to_owned()].into_iter().chain(user.desktop_dir().map(Path::to_owned)));
    }
    let system: &[&str] = if cfg!(windows) {
        &[r"C:\", r"C:\AMD", r"C:\Tools", r"C:\Program Files", r"C:\Program Files\AMD"]
    } else {
        &["/opt", "/opt/amd"]
    };
    folders.extend(system.iter().map(PathBuf::from));
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "RadeonDeveloperToolSuite-2026-10-02-1872";

    fn with_programs(programs: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for program in programs {
            let path = root.path().join(executable_name(program));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        root
    }

    #[test]
    fn the_newest_suite_is_found_nested_twice_or_from_a_program_inside() {
        let root = with_programs(&[
            &format!("{NAME}/{NAME}/{PANEL}"),
            &format!("{NAME}/{NAME}/utils/tool"),
            &format!("RadeonDeveloperToolSuite-2026-05-28-1806/{PANEL}"),
        ]);
        let suite = root.path().join(NAME).join(NAME);
        fs::write(suite.join("RDP_RELEASE_NOTES.txt"), "\u{feff}Radeon Developer Panel v3.5.1\r\nv3.5.0").unwrap();
        let quoted = PathBuf::from(format!("\"{}\"", suite.display()));
        for chosen in [root.path(), &root.path().join(NAME), &quoted, &suite.join(executable_name("utils/tool"))] {
            let found = SuiteFolder::at(chosen).unwrap();
            assert_eq!(found.path.canonicalize().unwrap(), suite.canonicalize().unwrap());
            assert_eq!(
                (found.version().unwrap().as_str(), found.panel_version().unwrap().as_str()),
                ("2026-10-02-1872", "3.5.1")
            );
        }
    }

    #[test]
    fn a_folder_without_the_panel_is_refused_for_what_it_is() {
        for (program, expected) in
            [(PROFILER, "only RGP"), ("RadeonDeveloperPanel", "3.5.0"), (&format!("a/b/{PANEL}"), "has no")]
        {
            let problem = SuiteFolder::at(with_programs(&[program]).path()).unwrap_err();
            assert!(problem.text.contains(expected) && problem.advice.contains("full"), "{problem}");
        }
    }

    #[test]
    fn the_simulator_is_never_found_unasked() {
        let root = with_programs(&[&format!("suites/{NAME}/{PANEL}")]);
        let home = Home { folder: root.path().to_owned(), locks: root.path().to_owned() };
        let suite = SuiteFolder::find(None, &home).unwrap();
        fs::write(suite.path.join(SIMULATED_MARKER), "").unwrap();
        assert_ne!(SuiteFolder::find(Some(&suite.path), &home).ok(), Some(suite));
    }
}
