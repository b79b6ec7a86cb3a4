//! The dispatches in the HIP runtime's own log, on Windows and Linux.

mod errors;
mod graphs;
mod line;
mod pairing;
mod saved;

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexSet;

use self::errors::Errors;
use self::graphs::Graphs;
use self::line::{Api, LogLine, Message, NameSource, Sizes, launch_arguments};
use self::pairing::{Pairing, SizesId};
pub use self::saved::read_log;
use rgp_capture_model::words::counted;
use rgp_capture_model::{DispatchList, Launch, is_runtime_kernel, with_demangling_stack};

/// The `AMD_LOG_LEVEL` that shows every dispatch. Level 3 names kernels, but lacks the thread ids that give each
/// its grid. ROCm 7 logs packets, commands and the kernels of graphs only from level 5.
pub const FULL_LOG_LEVEL: &str = "5";

struct Dispatch {
    time_ns: Option<u64>,
    process: Option<u32>,
    name: u32,
    internal: bool,
    /// The sizes from the packet that went to the GPU, which only Linux logs.
    packet: Option<SizesId>,
}

/// The kernel that a thread named last, whose packet may come next.
enum Named {
    /// A position among the dispatches.
    Dispatched(usize),
    /// A position among the names. It may only have been built into a graph, so it counts once its packet is sent.
    Prepared(u32),
}

/// Takes a program's output line by line.
#[derive(Default)]
pub struct HipLogReader {
    dispatches: Vec<Dispatch>,
    names: IndexSet<String>,
    sizes: IndexSet<Sizes>,
    pairing: Pairing,
    graphs: Graphs,
    errors: Errors,
    /// The launches that await their packets, by thread.
    awaiting_packet: HashMap<String, Named>,
    stream_ids: RandomState,
    device: Option<u32>,
    last_time_ns: Option<u64>,
    empty_line_due: bool,
    /// How many dispatches had been logged when the runtime last started in a process.
    before_last_start: usize,
    logs_packets: bool,
    is_pal: bool,
}

/// Whether this is a line of the runtime's log, or ends in one.
pub(crate) fn is_runtime_line(line: &str) -> bool {
    LogLine::parse(line).is_some()
}

impl HipLogReader {
    /// Reads a line, and tells whether all of it is the runtime's logging. A line that the
    /// target began is read too, but is not the runtime's to hide: see [`Self::target_text`].
    pub fn line(&mut self, line: &str) -> bool {
        self.target_text(line).is_none()
    }

    /// Reads a line, and gives what belongs in the target's log: the part that the target itself wrote, or the
    /// runtime's first report of an error that stops kernels from running.
    pub fn target_text<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let empty_line_due = std::mem::take(&mut self.empty_line_due);
        let Some(parsed) = LogLine::parse(line) else {
            return (!empty_line_due || !line.trim().is_empty()).then_some(line);
        };
        self.last_time_ns = self.last_time_ns.max(parsed.time_ns);
        let message = parsed.message();
        // Some of the runtime's messages end in a line break of their own. The target goes on only after a return.
        self.empty_line_due = !matches!(message, Message::Call { .. } | Message::Return { .. });
        let mut is_news = false;
        match message {
            Message::Name { name: "", .. } | Message::Other => {}
            Message::Start => self.before_last_start = self.dispatches.len(),
            Message::Name { name, source } => self.name(&parsed, name, source),
            Message::Packet(sizes) => self.packet(&parsed, sizes),
            Message::Enqueued(address) => self.pairing.enqueued(&parsed, address),
            Message::Submitted(address) => self.pairing.submitted(&parsed, address),
            Message::NoCode(architecture) => is_news = self.errors.no_code(architecture),
            Message::Call { function, arguments } => self.call(parsed.thread, function, arguments),
            Message::Return { function, error } => {
                let is_launch = Api::of(function).is_some_and(Api::launches);
                self.awaiting_packet.remove(parsed.thread);
                self.graphs.returned(parsed.thread, function);
                if is_launch {
                    self.pairing.returned(parsed.thread, error.is_none());
                }
                is_news = error.is_some_and(|status| self.errors.call_failed(function, status, is_launch));
            }
        }
        if is_news { Some(line) } else { Some(parsed.before).filter(|before| !before.trim().is_empty()) }
    }

    fn name(&mut self, line: &LogLine, name: &str, source: NameSource) {
        self.is_pal |= source == NameSource::Pal;
        let known = self.names.get_index_of(name);
        let name = known.unwrap_or_else(|| self.names.insert_full(name.to_owned()).0) as u32;
        // Without thread ids, another thread may be launching while this one builds.
        let is_building = self.graphs.is_building(line.thread) && !self.pairing.is_in_call(line.thread);
        // A launch may first build what is missing.
        let may_be_building = self.logs_packets && self.graphs.is_launching(line.thread);
        let named = if source == NameSource::Rocr && (is_building || may_be_building) {
            Named::Prepared(name)
        } else {
            Named::Dispatched(self.add_dispatch(line, name, source))
        };
        if !line.thread.is_empty() {
            self.awaiting_packet.insert(line.thread.to_owned(), named);
        }
    }

    fn add_dispatch(&mut self, line: &LogLine, name: u32, source: NameSource) -> usize {
        let internal = is_runtime_kernel(&self.names[name as usize]);
        if !internal {
            self.pairing.name(line.thread, source);
        }
        self.graphs.dispatched(line.thread);
        self.dispatches.push(Dispatch { time_ns: line.time_ns, process: line.process, name, internal, packet: None });
        self.dispatches.len() - 1
    }

    fn packet(&mut self, line: &LogLine, sizes: Sizes) {
        let dispatch = match self.awaiting_packet.remove(line.thread) {
            Some(Named::Dispatched(dispatch)) => dispatch,
            Some(Named::Prepared(name)) => self.add_dispatch(line, name, NameSource::Graph),
            None => return,
        };
        self.logs_packets = true;
        self.dispatches[dispatch].packet = Some(self.sizes_id(sizes));
    }

    fn call(&mut self, thread: &str, function: &str, arguments: &str) {
        self.graphs.call(thread, function);
        match Api::of(function) {
            Some(Api::Launch { grid_in_threads }) => {
                let (sizes, stream) = launch_arguments(arguments, grid_in_threads).unzip();
                // The default stream is one per device, and for `_spt` calls one per thread.
                let owner = function.ends_with("_spt").then_some(thread);
                let stream = stream.map(|name| self.stream_ids.hash_one((name, self.device, owner)));
                let sizes = sizes.map(|sizes| self.sizes_id(sizes));
                self.pairing.call(thread, sizes, stream);
            }
            Some(Api::OpaqueLaunch) => self.pairing.call(thread, None, None),
            Some(Api::Batch) => {
                self.pairing.graphs_begin();
                self.pairing.call(thread, None, None);
            }
            Some(Api::BeginCapture) => self.pairing.graphs_begin(),
            Some(Api::SetDevice) => {
                let device = arguments.split(')').next().and_then(|n| n.trim().parse().ok());
                self.device = device.filter(|&device| device != 0);
            }
            None => {}
        }
    }

    fn sizes_id(&mut self, sizes: Sizes) -> SizesId {
        self.sizes.insert_full(sizes).0 as SizesId
    }

    pub fn dispatches_seen(&self) -> usize {
        self.dispatches.len()
    }

    /// A sentence on a failed call that may, or may not, be why there are no dispatches.
    pub fn error_hint(&self) -> Option<String> {
        self.errors.hint()
    }

    /// The dispatches so far, of a program that is still running or was stopped.
    pub fn snapshot(&self) -> DispatchList {
        self.list(true)
    }

    /// The dispatches of a program that has ended.
    pub fn finish(self) -> DispatchList {
        self.list(false)
    }

    fn list(&self, running: bool) -> DispatchList {
        let mut paired = self.pairing.sizes(running);
        let mut list = DispatchList::default();
        let processes = self.processes();
        // The panel numbers the dispatches of the one process that it is connected to.
        let listed = processes.iter().max_by_key(|(_, count)| **count).and_then(|(process, _)| *process);
        let is_listed = |dispatch: &Dispatch| dispatch.process == listed;
        let mut kernels = vec![None; self.names.len()];
        with_demangling_stack(|| {
            for name in
                self.dispatches.iter().filter(|dispatch| is_listed(dispatch)).map(|dispatch| dispatch.name as usize)
            {
                kernels[name].get_or_insert_with(|| list.kernel_named(&self.names[name]));
            }
        });
        for dispatch in &self.dispatches {
            let from_call = if dispatch.internal { None } else { paired.next().flatten() };
            let Some(kernel) = kernels[dispatch.name as usize].filter(|_| is_listed(dispatch)) else { continue };
            let sizes = dispatch.packet.or(from_call).map(|id| self.sizes[id as usize]);
            list.push_launch(Launch {
                index: list.len() as u64 + 1,
                kernel,
                grid: sizes.map(|sizes| sizes.grid),
                block: sizes.map(|sizes| sizes.block),
                start_ns: dispatch.time_ns,
                duration_ns: None,
            });
        }
        list.run_lasted_until(self.last_time_ns);
        let has_own_kernels = self.dispatches.iter().any(|dispatch| !dispatch.internal);
        list.failure = self.errors.cause().filter(|_| !has_own_kernels);
        list.remarks = self.remarks(&list, processes.len(), listed.is_some());
        if !running && list.is_empty() && list.failure.is_none() {
            list.remarks.extend(self.error_hint());
        }
        list
    }

    /// How many dispatches each made. All that the log does not name count as one.
    fn processes(&self) -> BTreeMap<Option<u32>, usize> {
        let mut counts = BTreeMap::new();
        for process in self.dispatches.iter().map(|dispatch| dispatch.process) {
            *counts.entry(process).or_default() += 1;
        }
        counts
    }

    fn remarks(&self, list: &DispatchList, processes: usize, are_named: bool) -> Vec<String> {
        let before = self.before_last_start;
        let mut remarks = Vec::from_iter(list.failure.clone().or_else(|| self.errors.refusals()));
        if processes > 1 {
            remarks.push(format!(
                "{processes} processes launched kernels. The panel numbers each one's dispatches apart, so only the \
                 busiest is listed, and the others' {} left out.",
                match self.dispatches.len() - list.len() {
                    1 => "1 dispatch is".to_owned(),
                    count => format!("{count} dispatches are"),
                }
            ));
        } else if !are_named && (1..self.dispatches.len()).contains(&before) {
            remarks.push(format!(
                "A second process started HIP after dispatch {before}. If it launched the rest, their numbers are too \
                 high by {before}: make that program the target."
            ));
        }
        if self.graphs.silent_launches > 0 && !self.is_pal && !self.logs_packets {
            remarks.push(format!(
                "This log may leave out the kernels of {}. Save it with AMD_LOG_LEVEL={FULL_LOG_LEVEL} instead.",
                counted(self.graphs.silent_launches, "graph launch")
            ));
        }
        let shapes = list.kernels().iter().filter(|kernel| !kernel.internal).flat_map(|kernel| &kernel.shapes);
        let without_grid: u64 = shapes.filter(|shape| shape.grid.is_none()).map(|shape| shape.launches).sum();
        if without_grid > 0 {
            let advice = match are_named {
                true => String::new(),
                false => format!(" A log saved with AMD_LOG_LEVEL={FULL_LOG_LEVEL} gives more."),
            };
            let launches = counted(without_grid, "launch");
            remarks
                .push(format!("This log does not give the grid of {launches}, which a choice by grid skips.{advice}"));
        }
        remarks
    }
}

#[cfg(test)]
mod tests;
