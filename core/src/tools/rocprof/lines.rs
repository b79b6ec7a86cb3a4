//! Tells rocprofv3's lines from the target's, with which they share a stream, and says what they mean.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::cause::{Cause, Failure};
use crate::model::diagnostic::Remedy;
use crate::model::plan::Mode;

const OPENED: &str = "Opened result file:";
const CAUGHT: &str = "caught signal ";
const FINALIZING: &str = "finalizing after signal ";
const OVER_CAPACITY: &str = "exceeds the capabilities of the hardware";
const NO_DECODER: &str = "rocprof-trace-decoder library path not found";
const SECOND_SDK: &str = "outside of valid rocprofiler configuration period";
const NO_TOPOLOGY: &str = " rocprofiler agents and ";
const MISSING_KEY: &str = "unordered_map::at";
const NOT_LOCKED: &str = "could not be locked for profiling";
const NO_QUEUE_SYNC: &str = "Timeout while waiting for queue sync";
const USAGE_ERROR: &str = "rocprofv3: error:";
const FATAL: &str = "Fatal error:";
const SIGABRT: u32 = 6;

/// Its log format is glog's, which targets use too, so the source file must be one of its own.
static LOGGED: LazyLock<Regex> = LazyLock::new(|| {
    let files = "tool|output_stream|generate[A-Za-z]+|simple_timer|metadata|metrics|agent|registration|\
                 packet_construct|evaluate_ast|att_[a-z_]+";
    Regex::new(&format!(r"^[IWEF]\d{{4,8}} [\d:.]+ +\d+ (?:{files})\.cpp:\d+\]")).expect("a fixed pattern")
});

/// What one of rocprofv3's lines says about the run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Sign {
    /// It has entered a process. A version that says so also says when it has finished.
    Loaded,
    /// A process has begun to use the GPU.
    RuntimeStarted,
    /// A signal or its end makes the process with this id save.
    Ending(Option<u32>),
    Aborting,
    /// It writes a file of its save. `is_last` marks the one file that every save of GPU work has.
    Writing {
        is_last: bool,
    },
    /// A process has saved all that it had.
    Finished,
    /// The exception of a GPU without counters, which any C++ program can also throw.
    MissingKey,
    Fatal(Failure),
}

pub(crate) fn is_tool_line(line: &str) -> bool {
    const PHRASES: [&str; 14] = [
        "[rocprofv3",
        "rocprofv3 caught signal",
        "rocprofv3_error_signal_handler",
        "rocprofv3 finalizing after",
        "Unable to find all counters",
        OPENED,
        OVER_CAPACITY,
        NO_DECODER,
        SECOND_SDK,
        NO_TOPOLOGY,
        MISSING_KEY,
        NOT_LOCKED,
        NO_QUEUE_SYNC,
        USAGE_ERROR,
    ];
    // The target may print millions of lines, and few of them get as far as the regex.
    static ANY_PHRASE: LazyLock<aho_corasick::AhoCorasick> =
        LazyLock::new(|| aho_corasick::AhoCorasick::new(PHRASES).expect("a few fixed phrases"));
    ANY_PHRASE.is_match(line) || (line.contains(".cpp:") && LOGGED.is_match(line))
}

fn number_after(line: &str, words: &str) -> Option<u32> {
    line.split_once(words)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

pub(crate) fn sign(line: &str) -> Option<Sign> {
    if let Some((_, path)) = line.split_once(OPENED) {
        // A thread trace opens code objects and raw traces while the target runs.
        let path = path.trim_end();
        let is_last = path.ends_with("agent_info.csv") || path.ends_with(".db");
        return (is_last || path.ends_with(".csv")).then_some(Sign::Writing { is_last });
    }
    match (number_after(line, CAUGHT), number_after(line, FINALIZING)) {
        (Some(SIGABRT), _) | (_, Some(SIGABRT)) => Some(Sign::Aborting),
        (Some(_), _) | (_, Some(_)) => Some(Sign::Ending(number_after(line, "[PID="))),
        _ if line.contains("[rocprofv3] tool initialization") => Some(Sign::Loaded),
        _ if line.contains("[rocprofv3] tool finalization") => Some(Sign::Finished),
        _ if line.contains("HSA version") && line.contains("initialized") => Some(Sign::RuntimeStarted),
        _ if line.contains(MISSING_KEY) => Some(Sign::MissingKey),
        _ => failure(line).map(Sign::Fatal),
    }
}

/// The failure that this line of rocprofv3's proves.
fn failure(line: &str) -> Option<Failure> {
    let shortened = |reason: &str| reason.trim().chars().take(160).collect::<String>();
    let failure = if line.contains(OVER_CAPACITY) {
        Failure::new(
            Cause::DataMissing,
            "rocprofv3 aborted: the GPU has too few slots for this pass",
            "Stop any other profiler that holds counters. If it happens again, ask for fewer counters of each block; \
             `rocprofv3-avail pmc-check` tells which go together.",
        )
    } else if line.contains(NO_DECODER) {
        // Given ROCPROF_ATT_LIBRARY_PATH, ROCm 7.0 searches the whole disk.
        Failure::new(
            Cause::PanelDidNotStart,
            "rocprofv3 has no thread-trace decoder",
            "Install rocprof-trace-decoder into ROCm's lib folder, or add the folder of librocprof-trace-decoder.so \
             to LD_LIBRARY_PATH.",
        )
    } else if line.contains(SECOND_SDK) {
        Failure::new(
            Cause::ToolCrashed,
            "rocprofv3 aborted: the target loads a second copy of rocprofiler-sdk",
            "A PyTorch wheel brings its own copy, which clashes with ROCm's. Use the rocprofv3 that matches the wheel, \
             or leave one copy: move librocprofiler-sdk.so and librocprofiler-register.so out of torch/lib.",
        )
    } else if line.contains(NO_TOPOLOGY) {
        Failure::new(
            Cause::ToolCrashed,
            "rocprofv3 aborted: the driver's KFD topology does not list the GPUs",
            "It needs /sys/class/kfd, which WSL2 does not have. Capture on native Linux, and give a container /sys.",
        )
    } else if let Some((_, reason)) = line.split_once(USAGE_ERROR).or_else(|| line.split_once(FATAL)) {
        Failure::new(
            Cause::PanelDidNotStart,
            format!("rocprofv3 refused to start: {}", shortened(reason)),
            "Check its version: Counters need ROCm 6.3 or later, and Instruction needs 7.0.",
        )
        .with(Remedy::CheckMachine)
    } else {
        let prefix = LOGGED.find(line).filter(|_| line.starts_with('F'))?;
        Failure::new(
            Cause::ToolCrashed,
            format!("rocprofv3 aborted: {}", shortened(&line[prefix.end()..])),
            "The fault is in the profiler. Read its log, and try a newer ROCm.",
        )
    };
    Some(failure)
}

/// The warnings in rocprofv3's log that bear on a capture in this mode, as sentences.
pub(crate) fn warnings(log: &str, mode: Mode) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(line) = log.lines().find(|line| line.contains(NOT_LOCKED)).filter(|_| mode == Mode::Counters) {
        let reason = match line.contains("SYS_PERFMON") {
            true => "it lacks CAP_PERFMON. Grant that capability, as with docker's --cap-add PERFMON",
            false => "another profiler may hold it. Stop that one",
        };
        found.push(format!("The counters may be inaccurate: rocprofv3 could not lock the GPU, since {reason}."));
    }
    if log.contains(NO_QUEUE_SYNC) {
        found.push("rocprofv3 saved while kernels were still running, so the last launches may be missing.".to_owned());
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_that_also_uses_glog_keeps_its_lines() {
        assert!(is_tool_line("W20250328 22:43:59.475907 140180820113408 tool.cpp:930] anything"));
        assert!(!is_tool_line("W20250328 22:43:59.475907 140180820113408 trainer.cpp:93] loss is NaN"));
        assert!(!is_tool_line("Fatal error: out of memory") && !is_tool_line("worker caught signal 6"));
    }

    #[test]
    fn each_line_gives_its_sign() {
        let opened =
            |name| format!("E20250328 22:43:59.489465 1401 output_stream.cpp:105] Opened result file: /o/{name}");
        for (line, expected) in [
            (opened("1_agent_info.csv"), Some(Sign::Writing { is_last: true })),
            (opened("1_results.db"), Some(Sign::Writing { is_last: true })),
            (opened("1_kernel_trace.csv"), Some(Sign::Writing { is_last: false })),
            (opened("1_gfx950_code_object_id_1.out"), None),
            (opened("1_9_shader_engine_0_1.att"), None),
            ("[PPID=1][PID=7][TID=7][x] rocprofv3 caught signal 2...".into(), Some(Sign::Ending(Some(7)))),
            ("rocprofv3 finalizing after signal 0...".into(), Some(Sign::Ending(None))),
            ("rocprofv3_error_signal_handler caught signal 6...".into(), Some(Sign::Aborting)),
        ] {
            assert!(is_tool_line(&line), "{line}");
            assert_eq!(sign(&line), expected, "{line}");
        }
    }

    #[test]
    fn an_unknown_refusal_or_abort_is_quoted() {
        let refused = failure("rocprofv3: error: unrecognized arguments: --att").unwrap();
        assert_eq!(refused.detail, "rocprofv3 refused to start: unrecognized arguments: --att");
        let aborted = failure("F20250328 22:43:59.489465 1401 metrics.cpp:12] no such block").unwrap();
        assert_eq!((aborted.cause, &*aborted.detail), (Cause::ToolCrashed, "rocprofv3 aborted: no such block"));
    }
}
