//! Lists a target's dispatches from the HIP runtime's log, and warns about a chosen window.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::tools::{ProbeReader, Prober};
use rgp_capture_model::words::counted;
use rgp_capture_model::{CommandLine, Diagnostic, DispatchList, Mode, Remedy};
use rgp_capture_profile::formats::{FULL_LOG_LEVEL, HipLogReader, NO_DISPATCH_REASONS};

/// About what a small window's dump has been reported to need.
const DUMP_TIME: Duration = Duration::from_secs(3);
/// One WGP of one shader engine is traced, and the largest Radeons have 48.
const FEWEST_WORKGROUPS: u64 = 64;

pub(crate) struct RuntimeLogProber;

impl Prober for RuntimeLogProber {
    fn probe(&self, target: &CommandLine, _: &Path) -> (CommandLine, Box<dyn ProbeReader>) {
        (probe_command(target), Box::new(RuntimeLog::default()))
    }
}

fn probe_command(target: &CommandLine) -> CommandLine {
    let mut command = target.clone();
    // Either would send the lines elsewhere, or leave some out.
    for name in ["AMD_LOG_LEVEL_FILE", "AMD_LOG_MASK"] {
        command.env.shift_remove(name);
        command.unset.push(name.to_owned());
    }
    command.env.insert("AMD_LOG_LEVEL".to_owned(), FULL_LOG_LEVEL.to_owned());
    command
}

#[derive(Default)]
struct RuntimeLog {
    reader: HipLogReader,
    last_dispatch_at: Option<Instant>,
}

/// The log says nothing of a target that lives on without calling HIP, so our own clock adds that.
fn lasting_until_now(mut list: DispatchList, last_dispatch_at: Option<Instant>) -> DispatchList {
    let last_start = list.launches().next_back().and_then(|launch| launch.start_ns);
    list.run_lasted_until(
        last_start.zip(last_dispatch_at).map(|(start, at)| start.saturating_add(at.elapsed().as_nanos() as u64)),
    );
    list
}

impl ProbeReader for RuntimeLog {
    fn line<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let before = self.seen();
        let own = self.reader.target_text(line);
        if self.seen() > before {
            self.last_dispatch_at = Some(Instant::now());
        }
        own
    }

    fn seen(&self) -> usize {
        self.reader.dispatches_seen()
    }

    fn so_far(&self) -> DispatchList {
        lasting_until_now(self.reader.snapshot(), self.last_dispatch_at)
    }

    fn finish(self: Box<Self>) -> Result<DispatchList, String> {
        let hint = self.reader.error_hint().map(|hint| hint + " ").unwrap_or_default();
        let list = lasting_until_now(self.reader.finish(), self.last_dispatch_at);
        match list.failure {
            Some(failure) => Err(failure),
            None if list.is_empty() => {
                Err(format!("The HIP runtime logged no dispatches. {hint}{NO_DISPATCH_REASONS}"))
            }
            None => Ok(list),
        }
    }
}

pub(crate) fn cautions(list: &DispatchList, position: usize, count: u32, modes: &[Mode]) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let last = position + count.max(1) as usize - 1;
    if last + 1 >= list.len() {
        let text = "No dispatch follows the window, and the panel needs one to close it. Pick an earlier launch, \
                    or add the handshake snippet if the target has none.";
        found.push(Diagnostic::remark(text).with(Remedy::Handshake));
    } else if let Some(after) = list.ns_after(last).map(Duration::from_nanos).filter(|after| *after < DUMP_TIME) {
        let text = format!(
            "Only {:.2} s of the run follows the window, and a dump needs about 3 s. Run the target longer, or add the \
             handshake snippet if it has none.",
            after.as_secs_f64()
        );
        found.push(Diagnostic::remark(text).with(Remedy::Handshake));
    }
    let workgroups = list
        .launch(position)
        .and_then(|launch| launch.grid)
        .map(|(x, y, z)| (u64::from(x) * u64::from(y)).saturating_mul(u64::from(z)));
    if let Some(workgroups) =
        workgroups.filter(|groups| *groups < FEWEST_WORKGROUPS && modes.iter().any(|mode| mode.traces_instructions()))
    {
        let text = format!(
            "A grid of {} is too small for reliable instruction timing: its waves may miss the traced units. Use a \
             larger grid.",
            counted(workgroups, "workgroup")
        );
        found.push(Diagnostic::remark(text));
    }
    found
}
