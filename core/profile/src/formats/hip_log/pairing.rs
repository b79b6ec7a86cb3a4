//! Gives each kernel name the sizes of the API call that launched it, where that is certain.

use std::collections::HashMap;

use super::line::{LogLine, NameSource};

/// A position among the distinct sizes of a log.
pub(super) type SizesId = u32;

/// More calls than this without a return mean that the returns are not being logged.
const MAX_OPEN_CALLS: usize = 256;

struct Call {
    sizes: Option<SizesId>,
    /// Identifies the queue. Unknown when the call raced with another, and so has no sure place.
    stream: Option<u64>,
    failed: bool,
    names_inside: u8,
    /// Whether another call was open on what may be the same thread.
    shared_thread: bool,
}

/// The name line of one of the program's own kernels.
struct Name {
    calls_before: u32,
    inside: Option<u32>,
    /// Known where the log follows the kernel's command from the calling thread to a worker.
    command: Option<Command>,
}

/// A kernel's command, as far as the call that made it tells.
#[derive(Clone, Copy)]
struct Command {
    sizes: Option<SizesId>,
}

#[derive(Default)]
pub(super) struct Pairing {
    calls: Vec<Call>,
    names: Vec<Name>,
    /// The calls that have not returned, by thread.
    open: HashMap<String, Vec<u32>>,
    /// The commands that wait in a queue, by process and address.
    enqueued: HashMap<(Option<u32>, String), Command>,
    /// By worker thread, the command whose kernel it names next.
    submitted: HashMap<String, Command>,
    names_trail: bool,
    /// How many calls and names came before graphs broke the rule of one name for each call.
    before_graphs: Option<(usize, usize)>,
}

impl Pairing {
    pub(super) fn call(&mut self, thread: &str, sizes: Option<SizesId>, stream: Option<u64>) {
        let mut call = Call { sizes, stream, failed: false, names_inside: 0, shared_thread: false };
        for (other_thread, open) in &self.open {
            for &other in open {
                let other = &mut self.calls[other as usize];
                other.stream = None;
                call.stream = None;
                if other_thread == thread {
                    other.shared_thread = true;
                    call.shared_thread = true;
                }
            }
        }
        if self.open.values().map(Vec::len).sum::<usize>() < MAX_OPEN_CALLS {
            self.open.entry(thread.to_owned()).or_default().push(self.calls.len() as u32);
        }
        self.calls.push(call);
    }

    pub(super) fn returned(&mut self, thread: &str, succeeded: bool) {
        let Some(open) = self.open.get_mut(thread) else {
            return;
        };
        if !succeeded {
            // Without thread ids, any of the open calls may be the one that failed.
            for &call in open.iter() {
                self.calls[call as usize].sizes = None;
            }
        }
        if let Some(call) = open.pop() {
            let call = &mut self.calls[call as usize];
            call.failed = !succeeded;
            self.names_trail |= succeeded && call.names_inside == 0 && self.before_graphs.is_none();
        }
        if open.is_empty() {
            self.open.remove(thread);
        }
    }

    pub(super) fn is_in_call(&self, thread: &str) -> bool {
        self.open.contains_key(thread)
    }

    pub(super) fn enqueued(&mut self, line: &LogLine, address: &str) {
        let call = self.open.get(line.thread).and_then(|open| open.last()).map(|&call| &self.calls[call as usize]);
        let sizes = call.filter(|call| !call.shared_thread).and_then(|call| call.sizes);
        self.enqueued.insert((line.process, address.to_owned()), Command { sizes });
    }

    pub(super) fn submitted(&mut self, line: &LogLine, address: &str) {
        match self.enqueued.remove(&(line.process, address.to_owned())).filter(|_| !line.thread.is_empty()) {
            Some(command) => self.submitted.insert(line.thread.to_owned(), command),
            None => self.submitted.remove(line.thread),
        };
    }

    pub(super) fn graphs_begin(&mut self) {
        self.before_graphs.get_or_insert((self.calls.len(), self.names.len()));
    }

    pub(super) fn name(&mut self, thread: &str, source: NameSource) {
        let open = self.open.get(thread).map_or(&[][..], Vec::as_slice);
        for &call in open {
            let names = &mut self.calls[call as usize].names_inside;
            *names = names.saturating_add(1);
        }
        let inside = open.last().copied().filter(|_| source == NameSource::Rocr);
        match source {
            NameSource::Pal => self.names_trail = true,
            NameSource::Graph => self.graphs_begin(),
            NameSource::Rocr => {}
        }
        let command = self.submitted.remove(thread);
        self.names.push(Name { calls_before: self.calls.len() as u32, inside, command });
    }

    /// The sizes of the names, in order. While the program is running, calls without a name are only
    /// waiting for one. Afterwards they put the pairing in doubt.
    pub(super) fn sizes(&self, running: bool) -> impl Iterator<Item = Option<SizesId>> {
        let by_position = self.sizes_by_position(running).into_iter().chain(std::iter::repeat(None));
        self.names.iter().zip(by_position).map(|(name, sizes)| name.command.map_or(sizes, |command| command.sizes))
    }

    /// Goes by where the names stand among the calls. The list may stop early.
    fn sizes_by_position(&self, running: bool) -> Vec<Option<SizesId>> {
        if self.names_trail {
            return self.sizes_by_order(running);
        }
        let enclosing = |name: &Name| {
            let call = &self.calls[name.inside? as usize];
            call.sizes.filter(|_| call.names_inside == 1 && !call.shared_thread)
        };
        self.names.iter().map(enclosing).collect()
    }

    /// Pairs the Kth call with the Kth name, one burst at a time. A burst ends when the names
    /// have caught up with the calls, so disorder within it cannot reach the next.
    fn sizes_by_order(&self, running: bool) -> Vec<Option<SizesId>> {
        let (calls, names) = self.before_graphs.unwrap_or((self.calls.len(), self.names.len()));
        let calls = (0..).zip(self.calls.iter().take(calls));
        let mut calls = calls.filter(|(_, call)| !call.failed).peekable();
        let mut sizes = Vec::with_capacity(names);
        let mut burst = Vec::new();
        for (position, name) in self.names.iter().take(names).enumerate() {
            while let Some((_, call)) = calls.next_if(|&(number, _)| number < name.calls_before) {
                burst.push(call);
            }
            let waiting = position + 1 - sizes.len();
            if burst.len() < waiting {
                // A name without a call may have shifted any of the earlier pairs.
                return Vec::new();
            }
            if burst.len() == waiting {
                sizes.extend(burst_sizes(&burst));
                burst.clear();
            }
        }
        if running {
            let waiting = names - sizes.len();
            sizes.extend(burst_sizes(&burst).take(waiting));
        }
        sizes
    }
}

/// One stream keeps its order. Across several, order is of no account if all sizes agree.
fn burst_sizes(burst: &[&Call]) -> impl Iterator<Item = Option<SizesId>> {
    let pairs = || burst.iter().zip(burst.iter().skip(1));
    let sure =
        pairs().all(|(a, b)| a.stream.is_some() && a.stream == b.stream) || pairs().all(|(a, b)| a.sizes == b.sizes);
    burst.iter().map(move |call| call.sizes.filter(|_| sure))
}
