//! Finds the programs that a plan names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::paths::{absolute, has_extension, resolve};
use rgp_capture_model::{Variables, unquote};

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
    pub(crate) fn remedy(&self) -> &'static str {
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
