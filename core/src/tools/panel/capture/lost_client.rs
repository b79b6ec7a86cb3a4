//! The causes of a capture whose client went away: who went, and how far it had come.

use std::time::Duration;

use super::clients::{Client, ClientState};
use super::diagnosis::{LONG_WINDOW, less_data, never_connected};
use super::evidence::Evidence;
use super::{Terms, Trigger};
use rgp_capture_model::{Cause, Failure, Remedy, Stage};

/// A target that only waits for its child, as a virtual environment's Python does, ends within this time of it.
const PARENT_FOLLOWS_CHILD: Duration = Duration::from_secs(1);

const HANDSHAKE: &str = "add the handshake snippet, which keeps it alive until the trace is saved";
const ONE_PROCESS: &str = "Only the first process to start HIP is traced";
const SLOW_START: &str = "The driver allows 5 s for each step of HIP's start, and then drops the connection. Rerun, \
                          or set warmup_runs so that the GPU is awake and its caches are warm.";

pub(super) fn slow_device_start(client: &Client) -> Failure {
    let detail = format!("The GPU's start took over 5 s, so the panel lost {}", client.name());
    Failure::new(Cause::NeverConnected, detail, SLOW_START)
}

/// The process that connected ended before the trace was out of it, or the target did before any connected.
pub(super) fn process_ended(evidence: &Evidence, terms: &Terms) -> Failure {
    if let Some((exit, _)) = evidence.target_exit.filter(|(exit, _)| !exit.is_success()) {
        return Failure::target_crashed(exit);
    }
    if evidence.stage < Stage::Connected {
        return never_connected("The target exited without connecting to the panel", terms);
    }
    let client = evidence.clients.current();
    if client.is_some_and(|client| client.state == ClientState::Dumping) {
        return ended_in_dump(evidence, terms);
    }
    if let Some(failure) = never_triggered(evidence, terms) {
        return failure;
    }
    if let Some(client) = client.filter(|_| !terms.launcher && target_outlived_client(evidence)) {
        return child_connected(client);
    }
    let remedy = match terms.trigger {
        Trigger::Auto => format!(
            "The window must close, so at least one dispatch must follow it, and the target must live a moment longer. \
             Pick an earlier dispatch{}",
            if terms.count > 1 { " or a lower count" } else { "" }
        ),
        Trigger::Line | Trigger::User => "The trigger must come while the target still has dispatches to launch. \
                                          Trigger earlier, run more iterations"
            .to_owned(),
    };
    let traced = client.and_then(|client| client.pid).map(|pid| format!(", here process {pid}")).unwrap_or_default();
    let advice = format!(
        "{remedy}, or {HANDSHAKE}. {ONE_PROCESS}{traced}: if another launches the kernels, let that one start HIP \
         first. {LONG_WINDOW}"
    );
    Failure::new(Cause::WindowNotReached, "The target exited before the window was reached and closed", advice)
        .with(Remedy::Handshake)
}

fn target_outlived_client(evidence: &Evidence) -> bool {
    evidence.client_gone_at.is_some_and(|gone_at| {
        evidence.target_exit.is_none_or(|(_, exited_at)| exited_at > gone_at + PARENT_FOLLOWS_CHILD)
    })
}

fn child_connected(client: &Client) -> Failure {
    Failure::new(
        Cause::WrongProcess,
        format!("The panel served {}, which is not the target but a child that it started", client.name()),
        format!(
            "{ONE_PROCESS}, and another must follow its end at once. Keep the child from using HIP, or start HIP in \
             the target before it. If the child is the one to capture, name it in target.process, and pick an \
             earlier dispatch."
        ),
    )
}

fn never_triggered(evidence: &Evidence, terms: &Terms) -> Option<Failure> {
    let (detail, advice) = match terms.trigger {
        _ if evidence.triggered_at.is_some() || evidence.target_left_at.is_none() => return None,
        Trigger::Auto => return None,
        Trigger::Line => (
            "The target exited, and the trigger line never came",
            "Compare the plan's text with the target's log: a line must hold it exactly, in the same case.",
        ),
        Trigger::User => (
            "The target exited before the capture was triggered",
            "Trigger earlier, or run more iterations. The handshake snippet makes the target wait for the trigger.",
        ),
    };
    Some(Failure::new(Cause::WindowNotReached, detail, advice))
}

fn ended_in_dump(evidence: &Evidence, terms: &Terms) -> Failure {
    let reached = evidence.dump.as_ref().filter(|dump| dump.label.contains(" / ")).map(|dump| {
        match dump.label.starts_with("0.0 ") {
            true => format!(", at {}%", dump.percent),
            false => format!(", at {}", dump.label.replace(" / ", " of ")),
        }
    });
    let advice = format!(
        "The trace is pulled out of the live process. {} the target alive about 3 s longer, or {HANDSHAKE}.",
        if terms.count > 1 { "Capture one dispatch, keep" } else { "Keep" }
    );
    let detail = format!("Target exited during the dump{}", reached.unwrap_or_default());
    Failure::new(Cause::TargetExitedDuringDump, detail, advice).with(Remedy::Handshake)
}

/// The failure of a capture whose process lived on, if a connection's end explains it.
pub(super) fn connection_closed(evidence: &Evidence, terms: &Terms) -> Option<Failure> {
    let (current, trouble) = (evidence.clients.current()?, &evidence.trouble);
    if trouble.is_disconnect && current.lost_at.is_some() {
        return Some(closed_at_its_stage(current, terms));
    }
    // With no complaint about this client, the panel's second chance has run out under it.
    let has_given_up = trouble.failed_at.is_some() && trouble.result.is_none() && trouble.collect_errors == 0;
    let first = evidence.clients.replaced.as_ref().filter(|_| has_given_up)?;
    Some(match first.pid == current.pid {
        true => closed_at_its_stage(first, terms),
        false => Failure::new(
            Cause::WrongProcess,
            format!("The panel served {} first, and gave up before {} was traced", first.name(), current.name()),
            format!(
                "{ONE_PROCESS}, and another has only 5 s once that has ended. Keep the first from using HIP, or \
                 trigger with AfterLine."
            ),
        ),
    })
}

fn closed_at_its_stage(client: &Client, terms: &Terms) -> Failure {
    const UNLOADED: &str = "A process closes it when it ends or unloads the GPU's driver";
    let (cause, when, advice) = match client.state {
        ClientState::Connected | ClientState::Initialized => {
            (Cause::NeverConnected, "before the GPU had started", format!("{UNLOADED}. {SLOW_START}"))
        }
        ClientState::HasDevice => (
            Cause::WindowNotReached,
            "before the capture was armed",
            format!("{UNLOADED}. Trigger while it still has dispatches to launch."),
        ),
        ClientState::Armed => (
            Cause::WindowNotReached,
            "before any dump began",
            format!(
                "{UNLOADED}. Pick an earlier dispatch, since one must follow the window. If the program loads the \
                 driver again for its work, trigger with AfterLine once it has."
            ),
        ),
        ClientState::Dumping => (
            Cause::CollectFailed,
            "during the dump",
            format!("{UNLOADED}, so {HANDSHAKE}. Too much trace data can close it too. {}", less_data(terms)),
        ),
    };
    Failure::new(cause, format!("The connection of {} closed {when}", client.name()), advice)
}
