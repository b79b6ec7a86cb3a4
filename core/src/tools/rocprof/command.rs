//! rocprofv3's command line for each mode.

use std::path::{Path, PathBuf};

use crate::model::command::CommandLine;
use crate::model::dispatch_window::DispatchWindow;
use crate::model::plan::{BufferSize, Mode};
use crate::tools::Request;

/// Each process of the target gets its own files, where one name would let the last overwrite all.
const OUTPUT_NAME: &str = "run-%pid%";

/// Where rocprofv3 writes, inside a run's folder.
pub fn output_folder(run: &Path) -> PathBuf {
    run.join("rocprof")
}

pub fn kernel_trace(program: &Path, target: &CommandLine, run: &Path) -> CommandLine {
    wrap(program, vec!["--kernel-trace".to_owned()], target, run)
}

pub fn capture(program: &Path, request: &Request) -> CommandLine {
    let mut options = Vec::new();
    match request.mode {
        // A kernel trace ignores the selector, and holds every launch.
        Mode::Timing => return kernel_trace(program, request.target, request.folder),
        Mode::Counters => {
            options.push("--pmc".to_owned());
            options.extend_from_slice(request.pass);
            // Only a preview has no pass yet.
            options.extend(request.pass.is_empty().then(|| "<the counters of each pass>".to_owned()));
        }
        Mode::Instruction | Mode::InstructionWithCounters => {
            options.push("--att".to_owned());
            if request.plan.buffer != BufferSize::Default {
                let bytes = u64::from(request.plan.buffer.megabytes()) << 20;
                options.extend(["--att-buffer-size".to_owned(), bytes.to_string()]);
            }
        }
    }
    options.extend(selector(&request.window));
    wrap(program, options, request.target, request.folder)
}

fn wrap(program: &Path, mut args: Vec<String>, target: &CommandLine, run: &Path) -> CommandLine {
    let folder = output_folder(run).display().to_string();
    // Several options take lists, so `--` must end them.
    args.extend(["--output-format", "csv", "-d", &folder, "-o", OUTPUT_NAME, "--"].map(str::to_owned));
    args.extend(target.words());
    CommandLine { program: program.to_owned(), args, ..target.clone() }
}

/// Iterations count each matching kernel's own launches from 1; they are not dispatch ids.
fn selector(window: &DispatchWindow) -> [String; 4] {
    // Only a preview has no kernel yet.
    let name = window.kernel_as_logged.as_ref().or(window.kernel.as_ref());
    let regex = name.map_or("<the kernel at that index>".to_owned(), |name| whole_name(name));
    let range = match (window.start.unwrap_or(1), u64::from(window.count.unwrap_or(1))) {
        (first, ..=1) => format!("[{first}]"),
        (first, count) => format!("[{first}-{}]", first.saturating_add(count - 1)),
    };
    ["--kernel-include-regex".to_owned(), regex, "--kernel-iteration-range".to_owned(), range]
}

/// rocprofv3 searches anywhere in the name, so `gemm` alone would take `gemm_tail` too.
fn whole_name(name: &str) -> String {
    let escaped = name.chars().flat_map(|c| r"\.^$|?*+()[]{}".contains(c).then_some('\\').into_iter().chain([c]));
    format!("^{}$", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_regex_matches_one_kernel_and_the_range_its_launches() {
        let name = "void a::{lambda()#1}<(T)1, float const*>(int[2], x|y, z+.$^?)";
        let window =
            DispatchWindow { kernel: Some(name.into()), start: Some(3), count: Some(4), ..DispatchWindow::default() };
        let [_, regex, _, range] = selector(&window);
        let regex = regex_lite::Regex::new(&regex).unwrap();
        assert!(regex.is_match(name));
        assert!(!regex.is_match(&format!("{name} ")) && !regex.is_match(&format!("x{name}")));
        assert_eq!(range, "[3-6]");

        let logged = DispatchWindow { kernel_as_logged: Some("_Z1fv.kd".into()), count: Some(1), ..window };
        assert_eq!([&selector(&logged)[1], &selector(&logged)[3]], [r"^_Z1fv\.kd$", "[3]"]);
    }
}
