//! Finds the files that a plan names.

use std::ffi::OsString;

use std::path::{Path, PathBuf};

use crate::model::plan::{Variables, unquote};

/// A path as people write it: perhaps quoted, under `~`, with either separator, or relative to `base`.
pub fn resolve(base: &Path, written: &str) -> PathBuf {
    let written = unquote(written);
    let place = |text: &str| {
        let under_home = text.strip_prefix("~/").or(text.strip_prefix("~\\")).zip(std::env::home_dir());
        absolute(&under_home.map_or_else(|| base.join(text), |(rest, home)| home.join(rest)))
    };
    let as_written = place(written);
    if written.contains('\\') && !as_written.exists() { place(&written.replace('\\', "/")) } else { as_written }
}

/// Links are kept, since a Python environment or a multi-call program goes by the name it is given.
pub fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    dunce::simplified(&path).to_owned()
}

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("no program at {}", .0.display())]
    Missing(PathBuf),
    #[error("{0} is neither beside the plan nor on PATH")]
    NotOnPath(String),
    #[error("{} is a folder", .0.display())]
    Folder(PathBuf),
    #[error("{} is not executable", .0.display())]
    NotExecutable(PathBuf),
}

impl ProgramError {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Missing(_) | Self::NotOnPath(_) => {
                "Build it, or correct the path; relative paths start at the plan's folder"
            }
            Self::Folder(_) => "Choose the program inside it",
            Self::NotExecutable(_) if cfg!(windows) => "Choose an .exe, .bat or .py file",
            Self::NotExecutable(_) => "Run chmod +x on it, or make its interpreter the program",
        }
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

/// Looks beside the plan, then, for a bare name, on the `PATH` that the target will have.
pub fn find_program(base: &Path, written: &str, env: &Variables) -> Result<PathBuf, ProgramError> {
    let beside = resolve(base, written);
    let is_script = cfg!(windows) && has_extension(&beside, &["py"]) && beside.is_file();
    if is_script {
        return Ok(beside);
    }
    let name = unquote(written);
    let is_bare = !name.contains(['/', '\\']);
    let own_path = env.iter().find(|(name, _)| *name == "PATH" || (cfg!(windows) && name.eq_ignore_ascii_case("PATH")));
    let search = own_path.map(|(_, path)| OsString::from(path)).or_else(|| std::env::var_os("PATH"));
    // `which` adds `.exe` and its kin on Windows, and checks the execute bit elsewhere.
    let found = which::which(&beside).ok().or_else(|| which::which_in(name, search, base).ok().filter(|_| is_bare));
    found.map(|program| absolute(&program)).ok_or_else(|| match beside {
        path if path.is_dir() => ProgramError::Folder(path),
        path if path.exists() => ProgramError::NotExecutable(path),
        _ if is_bare => ProgramError::NotOnPath(name.to_owned()),
        path => ProgramError::Missing(path),
    })
}

/// `name`, with `.exe` on Windows.
pub fn executable_name(name: &str) -> String {
    format!("{name}{}", std::env::consts::EXE_SUFFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_found_however_its_path_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let program = absolute(&folder.path().join("my build").join(executable_name("gemm")));
        std::fs::create_dir(program.parent().unwrap()).unwrap();
        std::fs::copy(std::env::current_exe().unwrap(), &program).unwrap();
        let find = |written: &str, env: &Variables| find_program(folder.path(), written, env);

        for written in ["my build/gemm", r"my build\gemm", " \"./my build/gemm\" ", program.to_str().unwrap()] {
            assert_eq!(find(written, &Variables::new()).unwrap(), program, "{written}");
        }
        let on_path = [("PATH".to_owned(), program.parent().unwrap().display().to_string())].into();
        assert_eq!(find("gemm", &on_path).unwrap(), program);
        assert!(matches!(find("gemm", &Variables::new()), Err(ProgramError::NotOnPath(_))));
        assert!(matches!(find("my build", &Variables::new()), Err(ProgramError::Folder(_))));
    }
}
