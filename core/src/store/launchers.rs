//! What Windows needs to start scripts, and the folders in which it cannot start anything.

use std::path::Path;

use crate::process::{find_program, has_extension};
use rgp_capture_model::{CommandLine, Diagnostic, Expanded, Field};

const LONGEST_WORKING_FOLDER: usize = 258;

/// `field` is where the plan names the program.
pub(crate) fn adapt_to_windows(
    target: &mut CommandLine,
    variant: &mut Expanded,
    field: Field,
) -> Result<(), Diagnostic> {
    let cwd = target.cwd.display().to_string();
    if cwd.chars().count() > LONGEST_WORKING_FOLDER {
        let message =
            format!("Windows starts no program in a folder whose path is over {LONGEST_WORKING_FOLDER} characters");
        return Err(Diagnostic::in_plan(
            Field::Named("target.cwd"),
            message,
            "Use a shorter path, or give it a drive letter with subst",
        ));
    }
    if cwd.starts_with(r"\\") && has_extension(&target.program, &["bat", "cmd"]) {
        return Err(Diagnostic::in_plan(
            Field::Named("target.cwd"),
            "a batch file cannot run in a network folder",
            "Map the folder to a drive letter",
        ));
    }
    if has_extension(&target.program, &["py"]) {
        let found = ["python", "py"].into_iter().filter_map(|name| find_program(&target.cwd, name, &variant.env).ok());
        // The Store's `python.exe` is there even when no Python is.
        let python = found.min_by_key(|python| is_from_store(python));
        let python = python.ok_or_else(|| {
            Diagnostic::in_plan(
                field,
                "Python is not on PATH",
                "Make python.exe the program, with the script as its first argument",
            )
        })?;
        target.args.insert(0, std::mem::replace(&mut target.program, python).display().to_string());
    }
    variant.process = variant.process.take().or(real_python(&target.program).map(String::from));
    Ok(())
}

fn is_from_store(program: &Path) -> bool {
    program.iter().any(|folder| folder.eq_ignore_ascii_case("WindowsApps"))
}

/// How the name begins of the interpreter that a Python launcher starts.
fn real_python(program: &Path) -> Option<&'static str> {
    match program.file_stem()?.to_ascii_lowercase().to_str()? {
        "python" | "python3" if is_from_store(program) => Some("python3."),
        "py" => Some("python.exe"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::executable_name;
    use crate::store::archive::make_executable;
    use rgp_capture_model::ExpandedPlan;

    #[test]
    fn a_script_runs_in_a_real_python_whose_process_is_awaited() {
        let root = tempfile::tempdir().unwrap();
        let programs = ["WindowsApps/python", "Windows/py"].map(|name| root.path().join(executable_name(name)));
        for program in &programs {
            std::fs::create_dir(program.parent().unwrap()).unwrap();
            std::fs::write(program, "").unwrap();
            make_executable(program).unwrap();
        }
        let mut variant = ExpandedPlan::default().expanded()[0].clone();
        let path = std::env::join_paths(programs.iter().map(|program| program.parent().unwrap())).unwrap();
        variant.env.insert("PATH".into(), path.into_string().unwrap());
        let mut target = CommandLine::new("bench.py", ["--size"], root.path());
        adapt_to_windows(&mut target, &mut variant, Field::Program(None)).unwrap();
        assert_eq!(
            (target.program.file_stem().unwrap().to_str(), variant.process.as_deref()),
            (Some("py"), Some("python.exe"))
        );
        assert_eq!(target.args, ["bench.py", "--size"]);
    }

    #[test]
    fn folders_that_windows_cannot_start_in_are_refused() {
        let is_refused = |program: &str, cwd: &str| {
            adapt_to_windows(
                &mut CommandLine::new(program, [""], cwd),
                &mut ExpandedPlan::default().expanded()[0].clone(),
                Field::Program(None),
            )
            .is_err()
        };
        assert!(is_refused("run.bat", r"\\server\share") && is_refused("gemm.exe", &r"\long".repeat(60)));
        assert!(!is_refused("gemm.exe", r"\\server\share") && !is_refused("run.bat", r"D:\work"));
    }
}
