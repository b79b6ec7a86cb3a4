//! How a profiled process ends: rocprofv3's signal handler, and its save.

use std::io::{self, Write};
use std::process::{self, Child, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{End, Profiled, Tool, log, output};
use crate::demo::fault::Fault;

pub const SIGINT: i32 = 2;
pub const SIGABRT: i32 = 6;
/// As a shell reports a process that was killed for its memory.
const KILLED: i32 = 137;
/// Longer than a keeper waits between its first signal and its kill.
const SLOW_SAVE: Duration = Duration::from_secs(8);
/// For a launcher to end as its child did.
const LAUNCHER_LAG: Duration = Duration::from_millis(100);

pub fn announce_signal(pid: u32, signal: i32) {
    let process = format!("[PPID=1][PID={pid}][TID={pid}][rocprofv3_error_signal_handler]");
    log('W', "tool.cpp:3104", &format!("{process} rocprofv3 caught signal {signal}..."));
    log('W', "tool.cpp:3142", &format!("{process} rocprofv3 finalizing after signal {signal}..."));
}

/// Long past every default timeout, yet a process that a failed test leaks does end.
pub fn hang() -> ! {
    sleep(Duration::from_secs(3600));
    process::exit(1)
}

#[cfg(unix)]
fn signal_of(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(windows)]
fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}

impl Tool {
    /// The process has closed its link. The real tool, being inside it, knows how it ended; this one asks its child.
    pub(super) fn process_ended(&mut self, profiled: &Profiled, child: &mut Child) -> io::Result<Option<End>> {
        let give_up = Instant::now() + LAUNCHER_LAG;
        while child.try_wait()?.is_none() && (profiled.is_child || Instant::now() < give_up) {
            sleep(Duration::from_millis(1));
        }
        let signal = child.try_wait()?.and_then(signal_of);
        signal.into_iter().for_each(|signal| announce_signal(profiled.pid, signal));
        self.save(profiled)?;
        Ok(match signal {
            Some(SIGINT) => Some(End::Interrupted),
            _ => profiled.faults.contains(&Fault::TeardownCrash).then_some(End::Aborted),
        })
    }

    /// Rows are flushed one by one, so a save that is cut leaves files that look whole.
    pub(super) fn save(&mut self, profiled: &Profiled) -> io::Result<()> {
        let has = |fault| profiled.faults.contains(&fault);
        for (number, (path, text)) in output::tables(&self.options, profiled)?.into_iter().enumerate() {
            let mut file = output::open_result_file(&path)?;
            let rows = text.lines().count();
            if number > 0 || ![Fault::SlowSave, Fault::SaveHangs, Fault::SaveCut].into_iter().any(has) {
                file.write_all(text.as_bytes())?;
                continue;
            }
            for (written, row) in (1..).zip(text.split_inclusive('\n')) {
                file.write_all(row.as_bytes())?;
                self.caught += self.interrupts.try_iter().count();
                let is_half_way = written > rows / 2;
                // A second signal enters the handler again, which then waits for itself.
                if self.caught > 1 || (has(Fault::SaveHangs) && is_half_way) {
                    hang();
                } else if has(Fault::SaveCut) && is_half_way {
                    process::exit(KILLED);
                } else if has(Fault::SlowSave) {
                    sleep(SLOW_SAVE / rows as u32);
                }
            }
        }
        for step in ["output generation", "tool finalization"] {
            log('W', "simple_timer.cpp:55", &format!("[rocprofv3] {step} ::     0.000000 sec"));
        }
        Ok(())
    }
}
