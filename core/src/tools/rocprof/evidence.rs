//! What has been seen of one run under rocprofv3, and the conclusion that it adds up to.

use std::collections::HashSet;

use super::lines::Sign;
use crate::model::cause::{Cause, Exit, Failure};
use crate::model::plan::Mode;
use crate::tools::machine::Conclusion;

const SIGINT: i32 = 2;
const SIGABRT: i32 = 6;
const SIGBUS: i32 = 7;
const SIGKILL: i32 = 9;
const SIGSEGV: i32 = 11;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Abort {
    MidRun,
    AfterSave,
}

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    /// The first fault that nothing later can undo.
    pub fatal: Option<Failure>,
    /// Why we interrupted a target that was still running.
    pub cut_short: Option<Failure>,
    /// How the target ended, unless that was our doing.
    pub own_exit: Option<Exit>,
    pub exit: Option<Exit>,
    pub abort: Option<Abort>,
    /// It had to be killed, since its save or its abort made no progress.
    pub has_hung: bool,
    /// ROCm 7 says when a save is over, and ROCm 6 does not.
    pub announces_end: bool,
    pub has_files: bool,
    /// The processes that began to use the GPU, and those that have saved their GPU work.
    pub gpu_processes: u32,
    pub saved_processes: u32,
    /// The processes that said they would save, and how many of them have not finished.
    ending: HashSet<Option<u32>>,
    unfinished: u32,
    is_writing: bool,
    /// The last thing that rocprofv3 did was to finish a save.
    is_saved: bool,
    missed_a_key: bool,
}

/// The signal that ended a process; a shell passes one on as 128 plus its number.
fn signal_of(exit: Exit) -> Option<i32> {
    match exit {
        Exit::Signal(signal) => Some(signal),
        Exit::Code(code) => (129..=159).contains(&code).then(|| code - 128),
    }
}

impl Evidence {
    pub(crate) fn is_saving(&self) -> bool {
        self.is_writing || self.unfinished > 0
    }

    pub(crate) fn fail(&mut self, failure: Failure) {
        self.fatal.get_or_insert(failure);
    }

    /// Takes a save whose end is never announced for finished.
    pub(crate) fn assume_saved(&mut self) {
        self.is_writing = false;
        self.unfinished = 0;
    }

    /// Returns whether the sign shows a save or an abort moving on.
    pub(crate) fn note(&mut self, sign: Sign) -> bool {
        match sign {
            Sign::Loaded | Sign::RuntimeStarted => {
                self.announces_end = true;
                self.gpu_processes += u32::from(sign == Sign::RuntimeStarted);
                // A launcher has gone on to its next program.
                self.is_saved = false;
                self.abort.take_if(|abort| *abort == Abort::AfterSave);
                false
            }
            // After its save the handler raises the signal again, and may repeat its line for ever.
            Sign::Ending(process) => {
                let is_new = self.ending.insert(process);
                self.announces_end |= process.is_some();
                self.unfinished += u32::from(is_new);
                is_new
            }
            Sign::Aborting => {
                let is_new = self.abort.is_none();
                self.abort.get_or_insert(if self.is_saved { Abort::AfterSave } else { Abort::MidRun });
                is_new
            }
            Sign::Writing { is_last } => {
                self.saved_processes += u32::from(is_last);
                self.has_files = true;
                self.is_writing = true;
                self.is_saved = false;
                true
            }
            Sign::Finished => {
                self.announces_end = true;
                self.unfinished = self.unfinished.saturating_sub(1);
                self.is_writing = false;
                self.is_saved = self.has_files;
                true
            }
            Sign::MissingKey => {
                self.missed_a_key = true;
                false
            }
            Sign::Fatal(failure) => {
                let is_new = self.fatal.is_none();
                self.fail(failure);
                self.abort.get_or_insert(Abort::MidRun);
                is_new
            }
        }
    }

    /// `killed` says that some process did not end by itself.
    pub(crate) fn conclusion(&self, mode: Mode, killed: bool) -> Conclusion {
        if let Some(failure) = &self.fatal {
            return Conclusion::Failed(failure.clone());
        }
        let bad_exit = self.own_exit.filter(|exit| !exit.is_success());
        let signal = bad_exit.and_then(signal_of);
        let crashed_after_save = match self.abort {
            Some(abort) => abort == Abort::AfterSave,
            None => self.is_saved && matches!(signal, Some(SIGABRT | SIGBUS | SIGSEGV)),
        };
        let failure = if crashed_after_save {
            self.cut_save(killed)
        } else if self.abort.is_some() || signal == Some(SIGABRT) {
            Some(self.aborted(mode, bad_exit))
        } else if let Some(exit) = bad_exit.filter(|_| !(self.is_writing && signal.is_some())) {
            Some(target_crashed(exit))
        } else {
            self.cut_save(killed)
        };
        match (failure, &self.cut_short) {
            (Some(failure), _) => Conclusion::Failed(failure),
            (None, Some(reason)) => Conclusion::Unconfirmed(reason.clone()),
            (None, None) if crashed_after_save => Conclusion::Unconfirmed(tool_crashed(
                format!(
                    "The process ended with {} after rocprofv3 had saved",
                    bad_exit.unwrap_or(Exit::Signal(SIGABRT))
                ),
                "This is a known fault in the profiler's teardown. Rerun, and try a newer ROCm.",
            )),
            (None, None) => Conclusion::Saved { size: None, confirmed: self.has_files },
        }
    }

    fn aborted(&self, mode: Mode, exit: Option<Exit>) -> Failure {
        // The same target came through its probe run, which has no counters.
        if self.missed_a_key && mode == Mode::Counters {
            return tool_crashed(
                "rocprofv3 aborted with std::out_of_range as it set up the counters",
                "It does so on a machine with an integrated GPU that has no counters, such as gfx1036, whatever \
                 HIP_VISIBLE_DEVICES says. Disable that GPU in the BIOS, or use a newer ROCm. Timing still works.",
            );
        }
        match self.has_hung {
            true => tool_crashed(
                "Something aborted, and rocprofv3 then hung in its signal handler",
                "The reason is in the target's log, just before `caught signal 6`. If the target does not abort when \
                 it runs alone, try a newer ROCm.",
            ),
            false => target_crashed(exit.unwrap_or(Exit::Signal(SIGABRT))),
        }
    }

    /// rocprofv3 flushes row by row, so a file that was cut looks whole, and only the run's end can tell.
    fn cut_save(&self, killed: bool) -> Option<Failure> {
        if self.has_hung && self.is_saving() {
            return Some(tool_crashed(
                "rocprofv3 hung while it saved",
                "Its files stopped growing for timeouts.stall. Raise that on a slow disk. A target that passes \
                 signals on to its workers can deadlock the save: make it end by itself.",
            ));
        }
        let signal = self.exit.and_then(signal_of);
        let is_our_interrupt = self.own_exit.is_none() && signal == Some(SIGINT);
        let is_cut = self.announces_end || killed || (signal.is_some() && !is_our_interrupt);
        let ending = self.exit.filter(|exit| !exit.is_success()).map(|exit| format!(" by {exit}")).unwrap_or_default();
        let detail = format!("rocprofv3's save was cut short{ending}");
        (self.is_writing && is_cut).then(|| match signal {
            Some(SIGBUS | SIGSEGV) => tool_crashed(detail, "The profiler crashed. Rerun, and try a newer ROCm."),
            Some(SIGKILL) => Failure::new(
                Cause::TraceDamaged,
                detail,
                "The system may have run out of memory. Give the target fewer launches, then rerun.",
            ),
            _ => Failure::new(
                Cause::TraceDamaged,
                detail,
                "Check that the disk has room and that nothing ends the target as it saves, then rerun.",
            ),
        })
    }
}

fn tool_crashed(detail: impl Into<String>, advice: &str) -> Failure {
    Failure::new(Cause::ToolCrashed, detail, advice)
}

fn target_crashed(exit: Exit) -> Failure {
    let advice = "Read the end of the target's log, and run it alone. rocprofv3 saves as the target ends, so the target \
                  must end well.";
    Failure { advice: advice.to_owned(), ..Failure::target_crashed(exit) }
}
