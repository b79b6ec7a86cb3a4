//! What the panel's lines mean.
//!
//! Nothing is anchored: log lines land after the progress bar or the prompt, on the same line.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::tools::machine::Dump;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Signal {
    Listening,
    Connecting {
        pid: Option<u32>,
    },
    ClientConnected,
    Blocked {
        name: String,
    },
    Ready,
    DeviceReady,
    ConfigUpdated,
    /// In manual mode: commands are now read.
    Prompting,
    /// A capture command was refused.
    NotReady {
        stage: Option<i32>,
    },
    Requested,
    Capturing,
    Dumping,
    Bar(Dump),
    /// The trace has left the target; there is no file yet.
    Collected {
        confirmed: bool,
    },
    Completed {
        size: Option<u64>,
    },
    Saved,
    Size(u64),
    Disconnected,
    CollectError,
    ArmingFailed(&'static str),
    TraceFailed {
        result: Option<i32>,
    },
    /// After the trace was collected.
    ProcessingFailed(&'static str),
    /// The panel heard our interrupt, and what it now complains of is our doing.
    Interrupted,
    /// A reason, other than another panel, for the `NoContext` that follows.
    StartError(&'static str),
    /// Another reason for it: this UDP port is in use.
    PortTaken(u16),
    NoContext,
    /// The reason for the `ArmingFailed` that follows.
    NoCounterLibrary,
    EnableFailed,
    Unsupported,
    WriteFailed,
    BadOption,
    ClocksAtPeak,
    ClocksNotSet,
    ClocksRestored,
    ClocksNotRestored,
}

impl Signal {
    pub(crate) fn is_complaint(&self) -> bool {
        matches!(self, Self::Disconnected | Self::CollectError | Self::ArmingFailed(_) | Self::TraceFailed { .. })
    }
}

/// The stage in a refusal when the panel has no client.
pub(crate) const STAGE_DISCONNECTED: i32 = 1;
pub(crate) const NOT_READY: &str = "Feature is not ready for capture";
pub(crate) const BAD_OPTION: &str = "Error parsing options";
/// Only the legacy back end says this.
pub(crate) const LEGACY_ARMED: &str = "Successfully began trace";
pub(crate) const NO_CONTEXT: &str = "Failed to initialize capture context";
pub(crate) const GPU_UNSUPPORTED: &str = "Failed to take RGP capture because GPU";

/// No failure line follows these, and the panel waits for ever.
const ARMING_FAILURES: [&str; 10] = [
    "Failed to request trace",
    "Failed to update config",
    "Failed to serialize config",
    "Failed to query SPM counters",
    "Failed to update SPM counters",
    "Failed to trigger capture",
    "Failed to initialize client for API",
    "Failed to enable tracing",
    "Client ignored because system was disabled",
    GPU_UNSUPPORTED,
];
const PROCESSING_FAILURES: [&str; 2] = ["Failed to process derived counters", "Failed to write additional chunks"];
/// The first is spelled as the panel spells it.
const START_ERRORS: [&str; 3] =
    ["Failed to initialze driver APIs", "Failed to connect to router", "Failed to query system info"];

const PLAIN: &[(&str, Signal)] = &[
    ("Waiting for GPU application to connect", Signal::Listening),
    ("Client connected", Signal::ClientConnected),
    ("[Status] Ready for capture", Signal::Ready),
    ("is ready for capture", Signal::Prompting),
    ("Successfully requested trace", Signal::Requested),
    (LEGACY_ARMED, Signal::Capturing),
    ("[Status] Capturing", Signal::Capturing),
    ("[Status] Dumping", Signal::Dumping),
    ("Successfully collected and dumped trace", Signal::Collected { confirmed: true }),
    ("Successfully captured trace", Signal::Collected { confirmed: true }),
    ("Successfully wrote additional chunks", Signal::Collected { confirmed: false }),
    ("[Status] Processing", Signal::Collected { confirmed: false }),
    ("Client disconnected", Signal::Disconnected),
    ("error trying to collect a trace", Signal::CollectError),
    ("Client reached POSTDEVICEINIT state", Signal::DeviceReady),
    ("Successfully updated config", Signal::ConfigUpdated),
    ("Interrupted by user", Signal::Interrupted),
    ("Unable to restore clocks", Signal::ClocksNotRestored),
    ("Failed to capture trace", Signal::TraceFailed { result: None }),
    ("Capture failed", Signal::TraceFailed { result: None }),
    ("Feature is disabled or encountered an error", Signal::TraceFailed { result: None }),
    (NO_CONTEXT, Signal::NoContext),
    ("GPA counters entry points not valid", Signal::NoCounterLibrary),
    ("Failed to enable Profiling", Signal::EnableFailed),
    ("Hardware unsupported", Signal::Unsupported),
    ("Driver unsupported", Signal::Unsupported),
    ("OS unsupported", Signal::Unsupported),
    ("(stage: -3)", Signal::Unsupported),
    ("result: -3", Signal::Unsupported),
    (BAD_OPTION, Signal::BadOption),
    ("Error: --rgp-", Signal::BadOption),
    ("Invalid mode:", Signal::BadOption),
    ("Invalid flag combination", Signal::BadOption),
    ("Successfully set clocks to peak", Signal::ClocksAtPeak),
    ("Unable to set clocks to peak", Signal::ClocksNotSet),
    ("Successfully restored clocks", Signal::ClocksRestored),
];

/// Reads the rest of a line.
type Reader = fn(&str) -> Option<Signal>;

/// After these comes a path or a name, whose words mean nothing.
const BEFORE_USER_TEXT: [(&str, Reader); 8] = [
    ("Connecting to process: ", |rest| Some(Signal::Connecting { pid: pid_in(rest) })),
    ("Process connected: ", |rest| Some(Signal::Connecting { pid: pid_in(rest) })),
    ("Blocked process: ", |rest| {
        Some(Signal::Blocked { name: rest.rsplit_once(" (PID:").map_or(rest, |(name, _)| name).to_owned() })
    }),
    ("Trace saved to:", |_| Some(Signal::Saved)),
    ("Failed to write trace file", |_| Some(Signal::WriteFailed)),
    ("processed derived counters for", |_| Some(Signal::Collected { confirmed: false })),
    ("Process filter: ", |_| None),
    ("Output: ", |_| None),
];

fn pid_in(text: &str) -> Option<u32> {
    text.rsplit_once("(PID:")?.1.split_once(')')?.0.trim().parse().ok()
}

fn number_after<T: std::str::FromStr>(line: &str, label: &str) -> Option<T> {
    line.split_once(label)?.1.split_whitespace().next()?.trim_end_matches(')').parse().ok()
}

/// The UDP port that the panel could not listen on, if its output names one.
pub(crate) fn taken_port(text: &str) -> Option<u16> {
    number_after(text, "Failed to register transport: Remote:")
}

/// The progress bar in a line, finished or not.
pub(crate) fn bar(line: &str) -> Option<Dump> {
    static BAR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[[#> ]{10,}\] +(\d+)%(?:  ([\d.]+ / [\d.]+ MB|[A-Z][a-z ]+\.\.\.))?")
            .expect("the pattern is valid")
    });
    let found = line.contains('%').then(|| BAR.captures(line)).flatten()?;
    Some(Dump {
        percent: found[1].parse::<u8>().ok()?.min(100),
        label: found.get(2).map_or("", |label| label.as_str()).to_owned(),
    })
}

/// The number in a log line's `[77 HIP]`. One process can have several connections.
pub(crate) fn connection(line: &str) -> Option<u32> {
    line.strip_suffix(']')?.rsplit_once('[')?.1.split(' ').next()?.parse().ok()
}

/// Everything that a finished line says.
pub(crate) fn signals(line: &str) -> Vec<Signal> {
    let user_text = BEFORE_USER_TEXT
        .iter()
        .filter_map(|(label, read)| Some((line.find(label)?, label, read)))
        .min_by_key(|(at, ..)| *at);
    let own = user_text.map_or(line, |(at, ..)| &line[..at]);

    let mut found: Vec<Signal> = bar(own).map(Signal::Bar).into_iter().collect();
    found.extend(PLAIN.iter().filter(|(text, _)| own.contains(text)).map(|(_, signal)| signal.clone()));
    let among = |texts: &[&'static str]| texts.iter().copied().find(|text| own.contains(text));
    found.extend(among(&ARMING_FAILURES).map(Signal::ArmingFailed));
    found.extend(among(&PROCESSING_FAILURES).map(Signal::ProcessingFailed));
    found.extend(among(&START_ERRORS).map(Signal::StartError));
    found.extend(taken_port(own).map(Signal::PortTaken));
    if own.contains(NOT_READY) {
        found.push(Signal::NotReady { stage: number_after(own, "stage:") });
    } else if own.contains("trace failed with result") {
        found.push(Signal::TraceFailed { result: number_after(own, "result:") });
    } else if own.contains("trace completed successfully") {
        found.push(Signal::Completed { size: number_after(own, "Size:") });
    } else if own.contains(" bytes") {
        found.extend(number_after(own, "Size:").map(Signal::Size));
    }
    found.extend(user_text.and_then(|(at, label, read)| read(&line[at + label.len()..])));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_wherever_they_land() {
        let full = Signal::Bar(Dump { percent: 100, label: "2.9 / 2.9 MB".into() });
        for (line, expected) in [
            (
                "  [########################################] 100%  2.9 / 2.9 MB   [INFO] [RGP Trace Source] (PID:4) \
                 Successfully collected and dumped trace [77 HIP]",
                vec![full, Signal::Collected { confirmed: true }],
            ),
            ("> Profiling (RGP) trace failed with result: -2", vec![Signal::TraceFailed { result: Some(-2) }]),
            (
                "Profiling (RGP) trace completed successfully! Size: 25 bytes",
                vec![Signal::Completed { size: Some(25) }],
            ),
            ("Size: 25 bytes", vec![Signal::Size(25)]),
            ("Blocked process: Code.exe (PID: 7)", vec![Signal::Blocked { name: "Code.exe".into() }]),
            ("> Feature is not ready for capture (stage: 1)", vec![Signal::NotReady { stage: Some(1) }]),
            ("[Status] Disconnected", vec![]),
        ] {
            assert_eq!(signals(line), expected, "{line}");
        }
    }

    #[test]
    fn a_path_cannot_pass_for_the_panels_words() {
        let line = r"Connecting to process: C:\Capture failed (PID: 1)\Trace saved to: x.exe (PID: 4321)";
        assert_eq!(signals(line), [Signal::Connecting { pid: Some(4321) }]);
        assert_eq!(signals("Trace saved to: /Size: 3 bytes/Hardware unsupported.rgp"), [Signal::Saved]);
    }
}
