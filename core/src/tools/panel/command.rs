//! The panel's command line.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::suite::{PANEL, SuiteFolder};
use crate::process::executable_name;
use crate::tools::Request;
use rgp_capture_model::{BufferSize, CommandLine};

/// Named like its folder, so that traces tell themselves apart in RGP's tabs, if the panel can open that.
pub(crate) fn trace_path(folder: &Path) -> PathBuf {
    const LONGEST_ON_WINDOWS: usize = 259;
    let named = folder.join(folder.file_name().unwrap_or_default()).with_added_extension("rgp");
    if cfg!(windows) && named.as_os_str().len() > LONGEST_ON_WINDOWS { folder.join("trace.rgp") } else { named }
}

/// The file name of the executable that will do the GPU work.
pub(crate) fn process_name(request: &Request) -> String {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if let Some(process) = &request.variant.process {
        return process.clone();
    }
    // The panel sees the file behind a link. `python3` still matches `python3.12`, and is kept.
    let written = name_of(&request.target.program);
    let real = request.target.program.canonicalize().map(|real| name_of(&real));
    real.ok().filter(|real| !real.starts_with(&written)).unwrap_or(written)
}

/// The panel matches a substring of the full path, so a separator makes it the start of a name.
fn filter(process: &str, ansi_arguments: bool) -> String {
    let whole = format!("{MAIN_SEPARATOR}{process}");
    let longest_ascii = whole.split(|c: char| !c.is_ascii()).max_by_key(|run| run.len());
    longest_ascii.filter(|_| ansi_arguments).unwrap_or(&whole).to_owned()
}

/// The panel runs in the trace's folder, so a path that it could not read is given as a bare name.
fn output_argument(trace: &Path, ansi_arguments: bool) -> String {
    let whole = trace.display().to_string();
    if ansi_arguments && !whole.is_ascii() {
        trace.file_name().unwrap_or_default().to_string_lossy().into_owned()
    } else {
        whole
    }
}

pub(crate) fn capture_command(suite: &SuiteFolder, request: &Request) -> CommandLine {
    // The Windows panel takes its arguments in the ANSI code page, and compares them with UTF-8.
    let ansi_arguments = cfg!(windows);
    let count = request.window.count.unwrap_or(1);
    let mut args = ["-m", "profiling", "--verbose", "-p"].map(String::from).to_vec();
    args.extend([
        filter(&process_name(request), ansi_arguments),
        "-o".to_owned(),
        output_argument(&trace_path(request.folder), ansi_arguments),
    ]);
    args.extend(request.window.start.map(|start| format!("--rgp-auto-capture=dispatch:{start}:{count}")));
    // In dispatch mode the render-op count, 1 by default, overrides the auto-capture's.
    args.extend(["--rgp-capture-mode", "dispatch", "--rgp-render-op-count", &count.to_string()].map(String::from));
    args.extend(request.mode.traces_instructions().then(|| "--rgp-instruction-tracing".to_owned()));
    args.extend(request.mode.collects_counters().then(|| "--rgp-counter-collection".to_owned()));
    if request.plan.buffer != BufferSize::Default {
        args.extend(["--rgp-sqtt-buffer-size", request.plan.buffer.id()].map(String::from));
    }
    let mut command = CommandLine::new(suite.path.join(executable_name(PANEL)), args, request.folder);
    // Otherwise a target that loads for long is dropped. The plan's timeouts take its place.
    command.env.insert("RDP_CAPTURE_API_DISABLE_CLIENT_TIMEOUT".to_owned(), "1".to_owned());
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_windows_panel_is_given_only_what_it_can_read() {
        assert_eq!(filter("gemm.exe", true), format!("{MAIN_SEPARATOR}gemm.exe"));
        assert_eq!(filter("ядро-64.exe", true), "-64.exe");
        assert_eq!(filter("ядро", false), format!("{MAIN_SEPARATOR}ядро"));
        assert_eq!(output_argument(Path::new("/Пётр/001-a.rgp"), true), "001-a.rgp");

        assert_eq!(output_argument(Path::new("/Пётр/001-a.rgp"), false), "/Пётр/001-a.rgp");
    }
}
