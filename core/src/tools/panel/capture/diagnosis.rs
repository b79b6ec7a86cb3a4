//! Names the cause of a capture that did not save, once the panel has said its last word.

use std::time::Duration;

use super::evidence::{Evidence, Fatal};
use super::{Limit, Terms, lost_client};
use crate::tools::machine::Conclusion;
use crate::tools::panel::output::GPU_UNSUPPORTED;
use rgp_capture_model::{BufferSize, Cause, Failure, Mode, Remedy, Stage};

/// The panel sees a target leave before we have its exit status.
pub(crate) const EXIT_AFTER_DISCONNECT: Duration = Duration::from_secs(2);
const EXIT_AFTER_COMPLAINT: Duration = Duration::from_millis(500);
/// Collect errors repeat while the panel finds out that its client has left.
const DISCONNECT_AFTER_COMPLAINT: Duration = Duration::from_secs(1);

pub(crate) const SUPPORTED_GPUS: &str = "It needs an RDNA GPU (RX 5000 or later) with at least three compute units";
pub(super) const LONG_WINDOW: &str =
    "A window that takes the GPU over 5 s never completes, so make a long dispatch shorter.";

/// `limit` is why we stopped the panel; `None` when it ended by itself.
pub(crate) fn diagnose(evidence: &Evidence, terms: &Terms, limit: Option<Limit>) -> Conclusion {
    if let Some(fatal) = &evidence.fatal {
        return Conclusion::Failed(of_fatal(fatal, terms));
    }
    if evidence.trouble.arming == Some(GPU_UNSUPPORTED) {
        return Conclusion::Failed(of_fatal(&Fatal::Unsupported, terms));
    }
    let failure = if evidence.lacks_counter_library && evidence.trouble.arming.is_some() {
        Failure::new(
            Cause::CollectFailed,
            "The suite's counter library is missing",
            "Install the suite again from its archive. The Timing and Instruction modes work without that library.",
        )
        .with(Remedy::InstallSuite)
    } else if let Some(step) = evidence.trouble.processing {
        Failure::new(
            Cause::CollectFailed,
            format!("The panel could not finish the trace: {step}"),
            "The panel needs the suite's counter libraries beside it. Install the suite again, or try the Timing mode.",
        )
    } else if evidence.target_started_at.is_none() {
        panel_did_not_start(evidence, terms, limit)
    } else if (evidence.collected || limit == Some(Limit::FileWritten)) && evidence.trouble.failed_at.is_none() {
        if limit == Some(Limit::Stall) { stalled_dump(terms) } else { not_saved() }
    } else if let Some(client) = evidence.slow_starter().filter(|_| terms.settle.is_none()) {
        // On a pipe the time of a line says nothing of how long the step took.
        lost_client::slow_device_start(client)
    } else if target_left_first(evidence, terms, limit) {
        lost_client::process_ended(evidence, terms)
    } else {
        target_lived(evidence, terms, limit)
    };
    // Without a word of failure from the panel, a whole trace may be there all the same.
    if evidence.trouble.failed_at.is_some() { Conclusion::Failed(failure) } else { Conclusion::Unconfirmed(failure) }
}

fn target_left_first(evidence: &Evidence, terms: &Terms, limit: Option<Limit>) -> bool {
    let Some(left_at) = evidence.left_at() else {
        return false;
    };
    let crashed = evidence.target_exit.is_some_and(|(exit, _)| !exit.is_success());
    match evidence.trouble.since {
        None => {
            crashed
                || limit == Some(Limit::TargetLeft)
                || (limit.is_some() && evidence.client_gone_at.is_some())
                || (limit.is_none() && evidence.disconnected_at().is_some())
        }
        // On a pipe the complaint is held back until the target leaves, so its time says nothing.
        Some(_) if evidence.trouble.arming.is_some() && terms.settle.is_some() && !crashed => false,
        Some(since) => {
            let disconnected = evidence.disconnected_at().is_some_and(|at| at <= since + DISCONNECT_AFTER_COMPLAINT);
            let soon = if disconnected && evidence.trouble.arming.is_none() {
                EXIT_AFTER_DISCONNECT
            } else {
                EXIT_AFTER_COMPLAINT
            };
            crashed || left_at <= since + soon
        }
    }
}

fn target_lived(evidence: &Evidence, terms: &Terms, limit: Option<Limit>) -> Failure {
    let trouble = &evidence.trouble;
    let collect_failed = |detail: String, advice: &str| Failure::new(Cause::CollectFailed, detail, advice);
    if let Some(step) = trouble.arming {
        let advice = match step.contains("SPM") {
            true => {
                "This GPU or driver may have no counter support. Try the Timing mode, or a newer driver.".to_owned()
            }
            false => format!("{} If it repeats, close other GPU tools and update the driver.", less_data(terms)),
        };
        return collect_failed(format!("The panel could not arm: {step}"), &advice);
    }
    if trouble.result == Some(-1) && terms.mode.collects_counters() {
        let advice = "With counters on, the panel can take a legacy driver's interim notice for a failure. Use driver \
                      25.30 or newer, or panel 3.5.1 with a Kernel or Index selector.";
        return collect_failed("The panel gave up with result -1".to_owned(), advice);
    }
    // A panel that ends with no complaint closes the connection itself.
    let panel_survived = limit.is_some() || trouble.since.is_some();
    if let Some(failure) = lost_client::connection_closed(evidence, terms).filter(|_| panel_survived) {
        return failure;
    }
    if trouble.since.is_some() {
        let advice = format!("This is usually too much trace data. {}", less_data(terms));
        return collect_failed("Collecting the trace failed while the target lived".to_owned(), &advice);
    }
    match (limit, evidence.panel_exit) {
        (Some(Limit::Connect), _) => {
            never_connected(&format!("The target did not connect within {} s", terms.timeouts.connect), terms)
        }
        (Some(Limit::Launcher), _) => {
            never_connected("The target exited, and what it left running did not connect", terms)
        }
        (Some(Limit::Stall), _) => stalled_dump(terms),
        (Some(_), _) => Failure::new(
            Cause::Stalled,
            format!("The target neither printed nor ended for {} s", terms.timeouts.idle),
            format!(
                "It may be waiting for work, or may never reach the window: pick an earlier dispatch. If it is only \
                 slow, raise timeouts.idle. If the GPU hung, change the driver before trying again. {LONG_WINDOW}"
            ),
        ),
        (None, _) if evidence.stage < Stage::Connected => panel_did_not_start(evidence, terms, limit),
        (None, Some(exit)) if exit.is_success() => not_saved(),
        (None, exit) => collect_failed(
            format!("The panel ended in mid-capture{}", exit.map(|exit| format!(", with {exit}")).unwrap_or_default()),
            &format!("Read the end of the panel's log. {}", less_data(terms)),
        ),
    }
}

/// The ways to a smaller trace that this capture has left. The workload is the last thing to change.
pub(super) fn less_data(terms: &Terms) -> String {
    let steps = [
        (terms.count > 1, "one dispatch"),
        (terms.mode == Mode::InstructionWithCounters, "instruction tracing and counters in separate captures"),
        (terms.buffer != BufferSize::Minimum, "a smaller buffer"),
        (true, "a smaller workload"),
    ];
    let left: Vec<&str> = steps.into_iter().filter_map(|(is_left, step)| is_left.then_some(step)).collect();
    format!("Try {}.", left.join(", then "))
}

fn panel_did_not_start(evidence: &Evidence, terms: &Terms, limit: Option<Limit>) -> Failure {
    let detail = match evidence.panel_exit.filter(|_| limit.is_none()) {
        Some(exit) => format!("The panel ended with {exit} before anything connected"),
        None => format!("The panel was not listening after {} s", terms.timeouts.arm),
    };
    let advice = "Read the panel's log and check the machine. The panel needs the rest of the suite beside it. On a \
                  slow machine raise timeouts.arm.";
    Failure::new(Cause::PanelDidNotStart, detail, advice).with(Remedy::CheckMachine)
}

pub(super) fn never_connected(detail: &str, terms: &Terms) -> Failure {
    let platform = if cfg!(windows) {
        "HIP connects only through its PAL back end, so GPU_ENABLE_PAL must not be 0."
    } else {
        "On Linux the panel captures Vulkan but not HIP: capture with rocprofv3."
    };
    let settle =
        if terms.settle.is_some() { " Over pipes the panel may not have been ready: raise `settle`." } else { "" };
    let advice = format!(
        "The panel waited for a process named {}. If a launcher's child does the GPU work, name that child (or a \
         script's interpreter) in target.process. {platform}{settle}",
        terms.process
    );
    let failure = Failure::new(Cause::NeverConnected, detail, advice);
    if cfg!(windows) { failure } else { failure.with(Remedy::UseRocprof) }
}

fn stalled_dump(terms: &Terms) -> Failure {
    Failure::new(
        Cause::Stalled,
        format!("The dump made no progress for {} s", terms.timeouts.stall),
        format!("{} If the GPU hung, first restart the machine and change the driver.", less_data(terms)),
    )
}

pub(crate) fn not_saved() -> Failure {
    Failure::new(
        Cause::NotSaved,
        "The panel left no trace file",
        "Check that the output folder is writable and has free space, and that no antivirus program took the file; \
         then rerun.",
    )
}

pub(crate) fn port_taken(port: u16) -> Failure {
    let lister = if cfg!(windows) { "netstat -ano -p udp" } else { "ss -ulpn" };
    Failure::new(
        Cause::PanelBusy,
        format!("Another program holds UDP port {port}, which the panel listens on"),
        format!("End that program; `{lister}` shows which it is."),
    )
}

fn of_fatal(fatal: &Fatal, terms: &Terms) -> Failure {
    match fatal {
        Fatal::Cancelled => Failure::interrupted(),
        Fatal::TargetNotStarted(reason) => Failure::target_did_not_start(reason),
        Fatal::PanelNotStarted(reason) => Failure::new(
            Cause::PanelDidNotStart,
            format!("The panel did not start: {reason}"),
            "Install the suite again from its archive, which also sets its execute bits.",
        )
        .with(Remedy::InstallSuite),
        Fatal::Busy => Failure::new(
            Cause::PanelBusy,
            "Another panel or the developer service is running",
            "Close the Radeon Developer Panel, its CLI and the Radeon Developer Service, then rerun. A sandboxed \
             terminal gives the same error.",
        ),
        Fatal::PortTaken(port) => port_taken(*port),
        Fatal::CannotStart(error) => Failure::new(
            Cause::PanelDidNotStart,
            format!("The panel could not start: {error}"),
            "Check that AMD's driver is installed and working.",
        )
        .with(Remedy::CheckMachine),
        Fatal::EnableFailed => Failure::new(
            Cause::PanelDidNotStart,
            "A matching process connected before the panel was armed",
            format!("Close any running {}, then rerun. Over pipes, raise `settle`.", terms.process),
        ),
        Fatal::BadOption => Failure::new(
            Cause::PanelDidNotStart,
            "The panel refused its command line",
            "Its log names the option. Panels 3.5.0 and 3.5.1 are the known ones; install one, and report the log.",
        ),
        Fatal::Unsupported => Failure::new(
            Cause::Unsupported,
            "The panel does not support this GPU or driver",
            format!("{SUPPORTED_GPUS}, and a current driver."),
        ),
        Fatal::Blocked(name) => Failure::new(
            Cause::Blocked,
            format!("{name} is on the panel's blocklist"),
            "Entries cannot be removed from that list: copy or rename the program, and capture the copy.",
        ),
        Fatal::Stranger(pid) => Failure::new(
            Cause::WrongProcess,
            format!("Process {pid}, which is not the target, connected to the panel"),
            format!("Close every other {}, or give the program a name of its own; then rerun.", terms.process),
        ),
        Fatal::WriteFailed => Failure { detail: "The panel could not write the trace file".to_owned(), ..not_saved() },
    }
}
