//! Puts the GPU's clocks back after a tool that forced them could not.

use std::time::Duration;

use super::context::Context;
use crate::process::{SpawnSpec, query};
use crate::tools::CaptureTool;
use rgp_capture_model::{Clocks, CommandLine, Diagnostic, Remedy, System};

const COMMAND_LIMIT: Duration = Duration::from_secs(20);

const RESTORED: &str = "The panel left the GPU's clocks at peak, so they were set to normal.";
const STILL_AT_PEAK: &str =
    "The panel ended without putting the GPU's clocks back, and they could not be set, so they may still be at peak.";
const NOT_SET: &str = "The panel could not force peak clocks, so timings may vary.";

/// One command for each GPU, since a capture forces the clocks of all.
pub(super) fn restoring_commands(tool: &dyn CaptureTool, system: &System) -> Vec<CommandLine> {
    (0..system.gpus.len().max(1)).filter_map(|index| tool.restore_clocks(index)).collect()
}

/// Restores clocks that an attempt left at peak, even after a stop. Gives their state and a note for its record.
pub(super) fn after_attempt(
    context: &Context,
    tool: &dyn CaptureTool,
    system: &System,
    clocks: Clocks,
) -> (Clocks, Option<&'static str>) {
    match clocks {
        Clocks::LeftAtPeak if restore(context, restoring_commands(tool, system)) => {
            context.inform(RESTORED);
            (Clocks::Peak, Some(RESTORED))
        }
        Clocks::LeftAtPeak => {
            context.warn(Diagnostic::remark(STILL_AT_PEAK).with(Remedy::RestoreClocks));
            (clocks, Some(STILL_AT_PEAK))
        }
        Clocks::NotSet => (clocks, Some(NOT_SET)),
        Clocks::Unknown | Clocks::Peak => (clocks, None),
    }
}

/// Whether every command succeeded before a further stop.
fn restore(context: &Context, commands: Vec<CommandLine>) -> bool {
    context.inform("Putting the GPU's clocks back.");
    let keeper = context.workbench.keeper.clone();
    let run_all = move || {
        let mut is_restored = !commands.is_empty();
        for command in commands {
            let printed = query(&keeper, &SpawnSpec::new(command, false), COMMAND_LIMIT);
            is_restored &= printed.is_ok_and(|printed| printed.exit.is_some_and(|exit| exit.is_success()));
        }
        is_restored
    };
    context.unless_stopped(run_all) == Some(true)
}
