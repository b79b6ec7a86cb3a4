//! The state of each process under rocprofv3: whether it used the GPU, whether it owes a save, and whether it lives.
//!
//! Every descendant of the target has the tool and its signal handler in it. Lines say the most, but they can be
//! reworded, and a launcher can swallow them, so what is seen of processes and files counts as well.

use std::time::Instant;

use super::lines::{Sign, Writer};
use super::output::{FileRole, ResultFile};
use crate::process::LiveProcess;
use crate::tools::machine::Sight;

/// SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
pub(super) const CRASH_SIGNALS: [i32; 5] = [4, 6, 7, 8, 11];
/// A handler that is entered this often is calling itself. Twice may be one signal that a launcher passed on.
const ENTRIES_OF_A_LOOP: u32 = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Save {
    #[default]
    NotBegun,
    Writing {
        /// It has opened the file that is written last.
        is_at_last_file: bool,
        /// Its lines reach us, so it will say when it has finished, if its version does.
        is_heard: bool,
    },
    /// Its CSV files are whole, and it writes the database that only adds to them.
    AddingDatabase,
    Whole,
    /// It finished with no file, since it had launched nothing.
    Empty,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Crash {
    pub signal: i32,
    pub is_after_save: bool,
    /// Whose code was running, where a stack shows it.
    pub is_in_tool: Option<bool>,
    pub last_words: String,
}

#[derive(Debug)]
pub(super) struct Process {
    pid: Option<u32>,
    thread: Option<u64>,
    /// It has said that it started the GPU's runtime.
    has_started_runtime: bool,
    /// Whether a look has found it with the GPU's device, if one could tell.
    has_device: Option<bool>,
    save: Save,
    /// It has said that it got a signal.
    is_signalled: bool,
    /// We have sent it one.
    is_asked: bool,
    handler_entries: u32,
    awaits_children: bool,
    pub crash: Option<Crash>,
    /// As it was at the last look. It is `None` for a process that has gone, or has not been looked for.
    seen: Option<LiveProcess>,
    is_gone: bool,
    pub is_killed: bool,
    /// When it last said something new.
    pub heard_at: Instant,
}

impl Process {
    fn new(now: Instant) -> Self {
        Self {
            pid: None,
            thread: None,
            has_started_runtime: false,
            has_device: None,
            save: Save::NotBegun,
            is_signalled: false,
            is_asked: false,
            handler_entries: 0,
            awaits_children: false,
            crash: None,
            seen: None,
            is_gone: false,
            is_killed: false,
            heard_at: now,
        }
    }

    /// Whether a look would find it, were it alive. A first thread has its process's number, and an address has none.
    fn has_id(&self) -> bool {
        self.pid.is_some() || self.thread.is_some_and(|thread| u32::try_from(thread).is_ok())
    }

    pub(super) fn live_pid(&self) -> Option<u32> {
        self.seen.as_ref().filter(|_| !self.is_killed).map(|seen| seen.pid)
    }

    pub(super) fn is_writing(&self) -> bool {
        matches!(self.save, Save::Writing { .. })
    }

    fn has_files(&self) -> bool {
        self.is_writing() || self.is_whole()
    }

    fn is_whole(&self) -> bool {
        matches!(self.save, Save::Whole | Save::AddingDatabase)
    }

    /// Whether it is known to have the GPU, and has not begun to save.
    fn has_unsaved_work(&self) -> bool {
        (self.has_started_runtime || self.has_device == Some(true)) && self.save == Save::NotBegun
    }

    fn is_over(&self) -> bool {
        self.is_gone || self.is_killed
    }

    /// Whether any of its lines has shown that its save is under way.
    pub(super) fn is_heard_saving(&self) -> bool {
        self.is_signalled || matches!(self.save, Save::Writing { is_heard: true, .. } | Save::AddingDatabase)
    }

    fn has_closed_its_last_file(&self) -> bool {
        matches!(self.save, Save::Writing { is_at_last_file: true, .. })
            && self.seen.as_ref().is_none_or(|seen| seen.open_files.is_empty())
    }

    /// Whether only its files can show that its save is over, and they do.
    pub(super) fn has_saved_unheard(&self) -> bool {
        self.has_closed_its_last_file() && matches!(self.save, Save::Writing { is_heard: false, .. })
    }
}

#[derive(Debug, Default)]
pub(super) struct Processes {
    all: Vec<Process>,
    /// ROCm 7 says when a process starts the GPU's runtime and when a save is over. ROCm 6 says neither.
    pub announces: bool,
    /// The crashed process whose stack is being printed.
    stack_of: Option<usize>,
}

impl Processes {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Process> {
        self.all.iter()
    }

    fn place(&mut self, found: Option<usize>, now: Instant) -> usize {
        found.unwrap_or_else(|| {
            self.all.push(Process::new(now));
            self.all.len() - 1
        })
    }

    fn with_pid(&self, pid: u32) -> Option<usize> {
        let by_first_thread = |process: &Process| process.pid.is_none() && process.thread == Some(pid.into());
        self.all.iter().rposition(|process| process.pid == Some(pid) || by_first_thread(process))
    }

    fn find(&self, writer: Writer, sign: &Sign) -> Option<usize> {
        let on_thread = |is_wanted: &dyn Fn(&Process) -> bool| {
            let is_on_thread = |process: &Process| {
                writer
                    .thread
                    .is_some_and(|thread| process.thread == Some(thread) || process.pid.map(u64::from) == Some(thread))
            };
            self.all.iter().rposition(|process| is_on_thread(process) && is_wanted(process))
        };
        match (writer.pid, sign) {
            (Some(pid), _) if writer.is_fork => self.with_pid(pid),
            (Some(pid), _) => self.with_pid(pid).or_else(|| on_thread(&|process| process.pid.is_none())),
            // Processes can share a thread's id, so the likeliest comes first.
            (None, Sign::Finished) => on_thread(&|process| {
                matches!(process.save, Save::Writing { is_at_last_file: true, .. } | Save::AddingDatabase)
            })
            .or_else(|| {
                on_thread(&|process| process.is_signalled && process.save == Save::NotBegun && !process.is_over())
            })
            .or_else(|| on_thread(&Process::is_writing))
            .or_else(|| on_thread(&|process| process.save == Save::NotBegun)),
            (None, Sign::RuntimeStarted) => {
                on_thread(&|process| process.save == Save::NotBegun && !process.has_started_runtime)
            }
            (None, _) => on_thread(&|_| true),
        }
    }

    /// Takes in a line. `last_words` are the target's. Returns whether the line shows a save moving on.
    pub(super) fn hear(&mut self, writer: Writer, sign: &Sign, last_words: &str, now: Instant) -> bool {
        match sign {
            Sign::Loaded | Sign::RuntimeStarted | Sign::Finished => self.announces = true,
            Sign::Frame { is_tools } => {
                if let Some(crash) = self.stack_of.take().and_then(|place| self.all[place].crash.as_mut()) {
                    crash.is_in_tool = Some(*is_tools);
                }
            }
            _ => {}
        }
        if matches!(sign, Sign::Loaded | Sign::Frame { .. } | Sign::TargetEnded(_) | Sign::Clue(_) | Sign::Fatal(_)) {
            return false;
        }
        let found = self.find(writer, sign);
        if found.is_none() && *sign == Sign::Finished {
            return false;
        }
        let place = self.place(found, now);
        let announces = self.announces;
        let process = &mut self.all[place];
        process.pid = process.pid.or(writer.pid);
        process.thread = writer.thread.or(process.thread);
        let mut is_news = true;
        match *sign {
            Sign::RuntimeStarted => {
                process.has_started_runtime = true;
                return false;
            }
            Sign::Caught(signal) | Sign::Finalizing(signal) | Sign::Stack(signal) => {
                // What goes wrong inside the handler of an earlier signal is not the program's crash.
                let is_first = !std::mem::replace(&mut process.is_signalled, true);
                if is_first && CRASH_SIGNALS.contains(&signal) {
                    let is_after_save = process.is_whole();
                    if is_after_save {
                        process.save = Save::Whole;
                    }
                    process.crash =
                        Some(Crash { signal, is_after_save, is_in_tool: None, last_words: last_words.to_owned() });
                }
                self.stack_of = (is_first && matches!(sign, Sign::Stack(_))).then_some(place);
                process.handler_entries += u32::from(matches!(sign, Sign::Caught(_)));
                // ROCm 6 raises the signal again only once it has saved.
                if !announces && process.is_writing() && process.handler_entries >= ENTRIES_OF_A_LOOP {
                    process.save = Save::Whole;
                }
                is_news = is_first || matches!(sign, Sign::Finalizing(_));
                process.awaits_children &= !is_news;
            }
            Sign::AwaitsChildren => process.awaits_children = true,
            Sign::Opened(file) => {
                let was_at_last_file = matches!(process.save, Save::Writing { is_at_last_file: true, .. });
                let is_at_last_file = was_at_last_file || is_last(file, announces);
                process.save = match file.role {
                    FileRole::Database if was_at_last_file => Save::AddingDatabase,
                    _ => Save::Writing { is_at_last_file, is_heard: true },
                };
                process.awaits_children = false;
            }
            _ => process.save = if process.has_files() { Save::Whole } else { Save::Empty },
        }
        if is_news {
            process.heard_at = now;
        }
        is_news
    }

    pub(super) fn see(&mut self, sight: &Sight, now: Instant) {
        let mut unclaimed: Vec<&LiveProcess> = sight.processes.iter().collect();
        for process in &mut self.all {
            process.seen = None;
        }
        // A true id has the first claim, and then a thread's.
        for by_thread in [false, true] {
            for process in self.all.iter_mut().rev().filter(|process| process.seen.is_none()) {
                let is_own = |live: &&LiveProcess| match by_thread {
                    false => process.pid == Some(live.pid),
                    true => process.thread == Some(live.pid.into()),
                };
                process.seen = unclaimed.iter().position(is_own).map(|place| unclaimed.swap_remove(place).clone());
            }
        }
        for live in unclaimed {
            self.all.push(Process { pid: Some(live.pid), seen: Some(live.clone()), ..Process::new(now) });
        }
        for process in &mut self.all {
            process.pid = process.pid.or(process.seen.as_ref().map(|seen| seen.pid));
            process.is_gone = process.seen.is_none() && process.has_id();
            process.has_device = process.has_device.max(process.seen.as_ref().and_then(|seen| seen.has_gpu));
        }
        for file in sight.files.iter().filter_map(|name| ResultFile::named(name)) {
            let Some(pid) = file.pid else { continue };
            let place = self.place(self.with_pid(pid), now);
            let process = &mut self.all[place];
            process.pid = Some(pid);
            process.is_gone = process.seen.is_none();
            let is_at_last_file = is_last(file, self.announces);
            process.save = match process.save {
                Save::NotBegun => Save::Writing { is_at_last_file, is_heard: false },
                Save::Writing { is_at_last_file: false, is_heard } => Save::Writing { is_at_last_file, is_heard },
                Save::Empty => Save::Whole,
                save => save,
            };
        }
        // Helpers come and go by the thousand in some runs.
        if self.stack_of.is_none() {
            let matters =
                |process: &Process| process.has_files() || process.has_unsaved_work() || process.crash.is_some();
            self.all.retain(|process| !process.is_gone || matters(process));
        }
    }

    /// Whether a save of this process is under way, or must come before it can be ended.
    fn owes_save(&self, process: &Process) -> bool {
        match process.save {
            _ if process.is_over() => false,
            Save::Whole | Save::Empty => false,
            Save::AddingDatabase => true,
            Save::Writing { .. } => !process.has_saved_unheard(),
            Save::NotBegun if process.handler_entries >= ENTRIES_OF_A_LOOP => false,
            Save::NotBegun if process.is_signalled && !self.announces => process.has_device != Some(false),
            Save::NotBegun => (process.is_signalled || process.is_asked) && self.may_have_unsaved_work(process),
        }
    }

    fn may_have_unsaved_work(&self, process: &Process) -> bool {
        process.has_unsaved_work()
            || (process.has_device.is_none() && process.save == Save::NotBegun && self.untied() > 0)
    }

    /// How many runtimes were started on a thread whose process is not known, and are not accounted for by a save.
    fn untied(&self) -> usize {
        let is_untied = |process: &&Process| process.pid.is_none() && process.has_unsaved_work();
        let saves = self.all.iter().filter(|process| process.has_files() && !process.has_started_runtime);
        self.all.iter().filter(is_untied).count().saturating_sub(saves.count())
    }

    pub(super) fn owing(&self) -> impl Iterator<Item = &Process> {
        self.all.iter().filter(|process| self.owes_save(process))
    }

    /// Whether the process sits in the signal handler with nothing left to do there.
    pub(super) fn is_stuck(&self, process: &Process) -> bool {
        let is_done = matches!(process.save, Save::Whole | Save::Empty);
        let may_go_on = process.crash.is_none() && process.handler_entries < 2 && (is_done || !self.announces);
        // A launcher's children may end with it.
        let is_needed = |pid| self.owing().any(|other| self.line_of(other).any(|ancestor| ancestor == pid));
        process.is_signalled && !may_go_on && process.live_pid().is_some_and(|pid| !is_needed(pid))
    }

    /// The descendants that keep this process from saving, and have no save to make themselves.
    pub(super) fn holding_up(&self, process: &Process) -> Vec<u32> {
        let Some(pid) = process.live_pid().filter(|_| process.awaits_children && self.owes_save(process)) else {
            return Vec::new();
        };
        let is_waited_for = |other: &&Process| self.owes_save(other) && (other.is_heard_saving() || other.is_writing());
        let needed: Vec<u32> = self.all.iter().filter(is_waited_for).flat_map(|other| self.line_of(other)).collect();
        let descendants = self.all.iter().filter(|other| self.line_of(other).skip(1).any(|ancestor| ancestor == pid));
        descendants.filter_map(Process::live_pid).filter(|pid| !needed.contains(pid)).collect()
    }

    /// The process and its ancestors in the tree.
    fn line_of(&self, process: &Process) -> impl Iterator<Item = u32> {
        let seen = |pid: u32| self.all.iter().filter_map(|other| other.seen.as_ref()).find(move |seen| seen.pid == pid);
        let own = process.seen.as_ref().and_then(|own| seen(own.pid));
        std::iter::successors(own, move |child| seen(child.parent)).take(self.all.len()).map(|seen| seen.pid)
    }

    /// Notes that we signal the tree, and gives the processes to leave out. A signal that lands in a handler, in a save
    /// or after one deadlocks its process.
    pub(super) fn ask_to_end(&mut self) -> Vec<u32> {
        let mut spared = Vec::new();
        for process in &mut self.all {
            process.is_asked = process.seen.is_some();
            let has_survived_a_signal = process.is_signalled && process.save == Save::Empty;
            if (process.is_signalled && !has_survived_a_signal) || process.has_files() {
                spared.extend(process.live_pid());
            }
        }
        spared
    }

    pub(super) fn mark_killed(&mut self, pids: &[u32]) {
        for process in self.all.iter_mut().filter(|process| process.live_pid().is_some_and(|pid| pids.contains(&pid))) {
            process.is_killed = true;
        }
    }

    /// For saves that have stopped moving. Those that may be over without a word are taken to be.
    pub(super) fn assume_saved(&mut self, may_decode: bool) {
        for process in &mut self.all {
            let may_be_over = !self.announces || (process.has_closed_its_last_file() && !may_decode);
            if process.is_whole() || (process.is_writing() && may_be_over) {
                process.save = Save::Whole;
            } else if process.save == Save::NotBegun && !self.announces && process.is_signalled {
                process.save = Save::Empty;
            }
        }
    }

    /// How many processes have files, whole or not.
    pub(super) fn saves(&self) -> usize {
        self.all.iter().filter(|process| process.has_files()).count()
    }

    pub(super) fn has_files(&self) -> bool {
        self.saves() > 0
    }

    /// Whether a process that has the GPU, and has not saved, may still be alive.
    pub(super) fn may_be_working(&self) -> bool {
        self.untied() > 0
            || self.all.iter().any(|process| process.pid.is_some() && process.has_unsaved_work() && !process.is_over())
    }

    pub(super) fn is_adding_database(&self) -> bool {
        self.all.iter().any(|process| process.save == Save::AddingDatabase)
    }

    /// Whether some process has begun a save and has not been seen to finish it.
    pub(super) fn has_open_save(&self) -> bool {
        self.all.iter().any(|process| process.is_writing() && !process.has_saved_unheard())
    }

    pub(super) fn has_used_gpu(&self) -> bool {
        self.all.iter().any(|process| process.has_files() || process.has_unsaved_work())
    }

    /// How many processes said that they started the GPU's runtime, and have not begun to save.
    pub(super) fn unsaved(&self) -> usize {
        let tied = self.all.iter().filter(|process| process.pid.is_some());
        self.untied() + tied.filter(|process| process.has_started_runtime && process.has_unsaved_work()).count()
    }

    /// The crash that has ended this process's GPU work, if one has.
    pub(super) fn crash_with_gpu<'a>(&self, process: &'a Process) -> Option<&'a Crash> {
        let has_used_gpu = process.has_files() || self.may_have_unsaved_work(process);
        process.crash.as_ref().filter(|crash| has_used_gpu && !crash.is_after_save)
    }
}

fn is_last(file: ResultFile, announces: bool) -> bool {
    file.role == FileRole::Database || (announces && file.role == FileRole::Agents)
}
