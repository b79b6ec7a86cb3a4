//! The dispatches in the HIP runtime's own log (`AMD_LOG_LEVEL=3`), on Windows and Linux.

mod line;
mod pairing;
mod saved;

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexSet;

use self::line::{Api, LogLine, Message, NameSource, Sizes, launch_arguments};
use self::pairing::{Pairing, SizesId};
pub use self::saved::read_log;
use crate::model::dispatch_list::{DispatchList, Launch};
use crate::model::kernel_name::{is_runtime_kernel, with_demangling_stack};
use crate::model::words::counted;

struct Dispatch {
    time_ns: Option<u64>,
    process: Option<u32>,
    name: u32,
    internal: bool,
    /// From the packet that went to the GPU, which only Linux logs, from level 4.
    packet: Option<SizesId>,
}

/// Takes a program's output line by line.
#[derive(Default)]
pub struct HipLogReader {
    dispatches: Vec<Dispatch>,
    names: IndexSet<String>,
    sizes: IndexSet<Sizes>,
    pairing: Pairing,
    /// By thread, the dispatch whose packet comes next.
    awaiting_packet: HashMap<String, usize>,
    stream_ids: RandomState,
    device: Option<u32>,
    last_time_ns: Option<u64>,
    empty_line_due: bool,
    /// How many dispatches had been logged when the runtime last started in a process.
    before_last_start: usize,
    graph_launches: usize,
    /// Under ROCr a graph's kernels are named only from level 5.
    names_graph_kernels: bool,
}

/// Whether this is a line of the runtime's log, or ends in one.
pub fn is_runtime_line(line: &str) -> bool {
    LogLine::parse(line).is_some()
}

impl HipLogReader {
    /// Reads a line, and tells whether all of it is the runtime's logging. A line that the
    /// target began is read too, but is not the runtime's to hide: see [`Self::target_text`].
    pub fn line(&mut self, line: &str) -> bool {
        self.target_text(line).is_none()
    }

    /// Reads a line, and gives the part that the target itself wrote.
    pub fn target_text<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let empty_line_due = std::mem::take(&mut self.empty_line_due);
        let Some(parsed) = LogLine::parse(line) else {
            return (!empty_line_due || !line.trim().is_empty()).then_some(line);
        };
        self.last_time_ns = self.last_time_ns.max(parsed.time_ns);
        match parsed.message() {
            Message::Name { name: "", .. } | Message::Other => {}
            Message::Start => self.before_last_start = self.dispatches.len(),
            Message::Name { name, source } => self.name(&parsed, name, source),
            Message::Packet(sizes) => {
                if let Some(dispatch) = self.awaiting_packet.remove(parsed.thread) {
                    self.dispatches[dispatch].packet = Some(self.sizes_id(sizes));
                }
            }
            Message::Call { function, arguments } => self.call(parsed.thread, function, arguments),
            Message::Return { function, succeeded } => {
                self.awaiting_packet.remove(parsed.thread);
                if let Some(Api::Launch { .. } | Api::OpaqueLaunch | Api::Batch) = Api::of(function) {
                    self.pairing.returned(parsed.thread, succeeded);
                }
            }
        }
        Some(parsed.before).filter(|before| !before.trim().is_empty())
    }

    fn name(&mut self, line: &LogLine, name: &str, source: NameSource) {
        self.empty_line_due = source == NameSource::Pal;
        self.names_graph_kernels |= source != NameSource::Rocr;
        if source == NameSource::Rocr && !line.thread.is_empty() {
            self.awaiting_packet.insert(line.thread.to_owned(), self.dispatches.len());
        } else {
            self.awaiting_packet.remove(line.thread);
        }
        let internal = is_runtime_kernel(name);
        if !internal {
            self.pairing.name(line.thread, source);
        }
        let known = self.names.get_index_of(name);
        let name = known.unwrap_or_else(|| self.names.insert_full(name.to_owned()).0) as u32;
        self.dispatches.push(Dispatch { time_ns: line.time_ns, process: line.process, name, internal, packet: None });
    }

    fn call(&mut self, thread: &str, function: &str, arguments: &str) {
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
                self.graph_launches += usize::from(function.starts_with("hipGraphLaunch"));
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

    /// The dispatches so far, of a program that is still running or was stopped.
    pub fn snapshot(&self) -> DispatchList {
        self.list(true)
    }

    /// The dispatches of a program that has ended.
    pub fn finish(self) -> DispatchList {
        self.list(false)
    }

    fn list(&self, running: bool) -> DispatchList {
        let mut paired = self.pairing.sizes(running).into_iter();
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
        list.remarks = self.remarks(processes.len(), listed.is_some());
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

    fn remarks(&self, processes: usize, are_named: bool) -> Vec<String> {
        let (before, mut remarks) = (self.before_last_start, Vec::new());
        if processes > 1 {
            remarks.push(format!(
                "{processes} processes launched kernels, and only the one that launched the most is listed."
            ));
        } else if !are_named && (1..self.dispatches.len()).contains(&before) {
            remarks.push(format!(
                "A second process started HIP after dispatch {before}. If it launched the rest, their numbers are too \
                 high by {before}: make that program the target."
            ));
        }
        if self.graph_launches > 0 && !self.names_graph_kernels {
            remarks.push(format!(
                "This log may leave out the kernels of {}. Turn the program's graphs off, or list with rocprofv3.",
                counted(self.graph_launches, "graph launch")
            ));
        }
        remarks
    }
}

#[cfg(test)]
mod tests;
