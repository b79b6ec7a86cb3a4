//! Names the cause of a capture that did not save, once the panel has said its last word.

use std::time::Duration;

use super::evidence::{Evidence, Fatal};
use super::{Limit, Terms};
use crate::model::cause::{Cause, Failure, Stage};
use crate::model::diagnostic::Remedy;
use crate::model::plan::{BufferSize, Mode};
use crate::tools::machine::Conclusion;
use crate::tools::panel::output::GPU_UNSUPPORTED;

/// The panel sees a target leave before we have its exit status.
pub(crate) const EXIT_AFTER_DISCONNECT: Duration = Duration::from_secs(2);
const EXIT_AFTER_COMPLAINT: Duration = Duration::from_millis(500);
/// Collect errors repeat while the panel finds out that its client has left.
const DISCONNECT_AFTER_COMPLAINT: Duration = Duration::from_secs(1);

const HANDSHAKE: &str = "add the handshake snippet, which keeps it alive until the trace is saved";

/// `limit` is why we stopped the panel; `None` when it ended by itself.
pub(crate) fn diagnose(evidence: &Evidence, terms: &Terms, limit: Option<Limit>) -> Conclusion {
    if let Some(fatal) = &evidence.fatal {
        return Conclusion::Failed(of_fatal(fatal, terms));
    }
    if evidence.trouble.arming == Some(GPU_UNSUPPORTED) {
        return Conclusion::Failed(of_fatal(&Fatal::Unsupported, terms));
    }
    let failure = if let Some(step) = evidence.trouble.processing {
        Failure::new(
            Cause::CollectFailed,
            format!("The panel could not finish the trace: {step}"),
            "The panel needs the suite's counter libraries beside it. Install the suite again, or try the Timing mode.",
        )
    } else if evidence.target_started_at.is_none() {
        panel_did_not_start(evidence, terms, limit)
    } else if (evidence.collected || limit == Some(Limit::FileWritten)) && evidence.trouble.failed_at.is_none() {
        if limit == Some(Limit::Stall) { stalled_dump(terms) } else { not_saved() }
    } else if target_left_first(evidence, terms, limit) {
        target_left(evidence, terms)
    } else {
        target_lived(evidence, terms, limit)
    };
    // Without a word of failure from the panel, a whole trace may be there all the same.
    if evidence.trouble.failed_at.is_some() { Conclusion::Failed(failure) } else { Conclusion::Unconfirmed(failure) }
}

fn target_left_first(evidence: &Evidence, terms: &Terms, limit: Option<Limit>) -> bool {
    let Some(left_at) = evidence.target_left_at.into_iter().chain(evidence.client_gone_at).min() else {
        return false;
    };
    let crashed = evidence.target_exit.is_some_and(|(exit, _)| !exit.is_success());
    match evidence.trouble.since {
        None => {
            crashed
                || limit == Some(Limit::TargetLeft)
                || (limit.is_some() && evidence.client_gone_at.is_some())
                || (limit.is_none() && evidence.disconnected_at.is_some())
        }
        // On a pipe the complaint is held back until the target leaves, so its time says nothing.
        Some(_) if evidence.trouble.arming.is_some() && terms.settle.is_some() && !crashed => false,
        Some(since) => {
            let disconnected = evidence.disconnected_at.is_some_and(|at| at <= since + DISCONNECT_AFTER_COMPLAINT);
            let soon = if disconnected && evidence.trouble.arming.is_none() {
                EXIT_AFTER_DISCONNECT
            } else {
                EXIT_AFTER_COMPLAINT
            };
            crashed || left_at <= since + soon
        }
    }
}

fn target_left(evidence: &Evidence, terms: &Terms) -> Failure {
    if let Some((exit, _)) = evidence.target_exit.filter(|(exit, _)| !exit.is_success()) {
        return Failure::target_crashed(exit);
    }
    match evidence.stage {
        Stage::Starting | Stage::Armed => never_connected("The target exited without connecting to the panel", terms),
        Stage::Connected | Stage::Capturing => {
            let advice = match terms.trigger {
                super::Trigger::Auto => format!(
                    "The window must close, so at least one dispatch must follow it, and the target must live a \
                     moment longer. Pick an earlier dispatch{}, or {HANDSHAKE}.",
                    if terms.count > 1 { " or a lower count" } else { "" }
                ),
                _ => format!(
                    "The trigger must come while the target still has dispatches to launch. Check the text, trigger \
                     earlier, run more iterations, or {HANDSHAKE}."
                ),
            };
            Failure::new(Cause::WindowNotReached, "The target exited before the window was reached and closed", advice)
                .with(Remedy::Handshake)
        }
        Stage::Dumping | Stage::Saved | Stage::Verified => {
            let reached = evidence.dump.as_ref().filter(|dump| dump.label.contains(" / ")).map(|dump| {
                match dump.label.starts_with("0.0 ") {
                    true => format!(", at {}%", dump.percent),
                    false => format!(", at {}", dump.label.replace(" / ", " of ")),
                }
            });
            Failure::new(
                Cause::TargetExitedDuringDump,
                format!("Target exited during the dump{}", reached.unwrap_or_default()),
                format!(
                    "The trace is pulled out of the live process. {} the target alive about 3 s longer, or {HANDSHAKE}.",
                    if terms.count > 1 { "Capture one dispatch, keep" } else { "Keep" }
                ),
            ).with(Remedy::Handshake)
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
    if trouble.since.is_some() || (evidence.disconnected_at.is_some() && limit.is_some()) {
        let detail = if evidence.disconnected_at.is_some() {
            "The panel lost its client while the target lived"
        } else {
            "Collecting the trace failed while the target lived"
        };
        return collect_failed(
            detail.to_owned(),
            &format!("This is usually too much trace data. {}", less_data(terms)),
        );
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
            "It may be waiting for work, or may never reach the window: pick an earlier dispatch. If it is only slow, \
             raise timeouts.idle. If the GPU hung, change the driver before trying again.",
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
fn less_data(terms: &Terms) -> String {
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

fn never_connected(detail: &str, terms: &Terms) -> Failure {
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
            "It needs an RDNA GPU (RX 5000 or later) and a current driver.",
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
