//! Tells rocprofv3's lines from the target's, with which they share a stream.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::cause::{Cause, Failure};

const OVER_CAPACITY: &str = "exceeds the capabilities of the hardware";
const NO_DECODER: &str = "rocprof-trace-decoder library path not found";
const USAGE_ERROR: &str = "rocprofv3: error:";
const FATAL: &str = "Fatal error:";

/// Its log format is glog's, which targets use too, so the source file must be one of its own.
static LOGGED: LazyLock<Regex> = LazyLock::new(|| {
    let files = "tool|output_stream|generate[A-Za-z]+|simple_timer|metadata|metrics|agent|registration|\
                 packet_construct|evaluate_ast|att_[a-z_]+";
    Regex::new(&format!(r"^[IWEF]\d{{4,8}} [\d:.]+ +\d+ (?:{files})\.cpp:\d+\]")).expect("a fixed pattern")
});

pub fn is_tool_line(line: &str) -> bool {
    let phrases =
        ["[rocprofv3]", "Opened result file:", "Unable to find all counters", OVER_CAPACITY, NO_DECODER, USAGE_ERROR];
    // The target may print millions of lines, and few of them get as far as the regex.
    phrases.iter().any(|phrase| line.contains(phrase)) || (line.contains(".cpp:") && LOGGED.is_match(line))
}

pub fn is_saving(line: &str) -> bool {
    line.contains("Opened result file:")
}

/// The failure that this line of rocprofv3's proves.
pub fn failure(line: &str) -> Option<Failure> {
    if line.contains(OVER_CAPACITY) {
        return Some(Failure::new(
            Cause::DataMissing,
            "rocprofv3 aborted: the GPU has too few slots for this pass",
            "Stop any other profiler that holds counters. If it happens again, ask for fewer counters of each block; \
             `rocprofv3-avail pmc-check` tells which go together.",
        ));
    }
    if line.contains(NO_DECODER) {
        return Some(Failure::new(
            Cause::PanelDidNotStart,
            "rocprofv3 has no thread-trace decoder",
            "Install rocprof-trace-decoder into ROCm's lib folder, or set ROCPROF_ATT_LIBRARY_PATH to the folder of \
             librocprof-trace-decoder.so.",
        ));
    }
    let (_, reason) = line.split_once(USAGE_ERROR).or_else(|| line.split_once(FATAL))?;
    Some(Failure::new(
        Cause::PanelDidNotStart,
        format!("rocprofv3 refused to start: {}", reason.trim().chars().take(160).collect::<String>()),
        "Counters need ROCm 6.3 or later, and Instruction needs 7.0. `rgp-capture doctor` shows the version.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_that_also_uses_glog_keeps_its_lines() {
        assert!(is_tool_line("W20250328 22:43:59.475907 140180820113408 tool.cpp:930] anything"));
        assert!(!is_tool_line("W20250328 22:43:59.475907 140180820113408 trainer.cpp:93] loss is NaN"));
        assert!(!is_tool_line("Fatal error: out of memory"));
    }

    #[test]
    fn the_error_prefix_on_a_result_file_is_no_failure() {
        let opened = "E20250328 22:43:59.489465 1401 output_stream.cpp:105] Opened result file: /o/1_agent_info.csv";
        assert!(is_tool_line(opened) && is_saving(opened) && failure(opened).is_none());
        let refused = failure("rocprofv3: error: unrecognized arguments: --att").unwrap();
        assert_eq!(refused.detail, "rocprofv3 refused to start: unrecognized arguments: --att");
    }
}
