//! When a process's calls, ranges, kernels and copies happen, and the correlation ids that tie them together.
//!
//! A call returns sooner than any kernel runs, so the GPU falls behind the host until the host waits for it.

use super::options::Options;
use crate::demo::kernel::{LAUNCH_GAP_NS, Launch};
use crate::demo::link::{HostEvent, Thread};

const BOOT_NS: u64 = 342_331_487_000_000;
/// The host's time to enter or leave a range or a call.
const HOST_STEP_NS: u64 = 500;

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub thread: Thread,
    pub correlation: u64,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Domain {
    Marker,
    Hip,
}

/// A range or a call that has not ended.
struct Open {
    domain: Domain,
    name: String,
    thread: Thread,
    start: u64,
    /// `None` if its domain is not traced.
    correlation: Option<u64>,
}

/// Its lists hold only what is traced, in order of the ends.
#[derive(Default)]
pub struct Timeline {
    pub ranges: Vec<(String, Span)>,
    pub calls: Vec<(String, Span)>,
    pub copies: Vec<Span>,
    traces_ranges: bool,
    traces_calls: bool,
    traces_copies: bool,
    open: Vec<Open>,
    thread: Thread,
    last_correlation: u64,
    host_ns: u64,
    /// When the GPU ends the work that it has been given.
    gpu_ns: u64,
}

impl Timeline {
    pub fn new(options: &Options) -> Self {
        Self {
            traces_ranges: options.marker_trace,
            traces_calls: options.hip_runtime_trace,
            traces_copies: options.memory_copy_trace,
            host_ns: BOOT_NS,
            gpu_ns: BOOT_NS,
            ..Self::default()
        }
    }

    pub fn launch(&mut self, launch: &Launch, duration_ns: u64) -> Span {
        if launch.idle_ns > 0 {
            self.gpu_ns += launch.idle_ns;
            self.await_gpu();
        }
        let is_in_graph = self.open.last().is_some_and(|open| open.domain == Domain::Hip);
        if is_in_graph {
            return self.enqueue(duration_ns);
        }
        self.enter(Domain::Hip, launch.kernel.hip_call());
        let span = self.enqueue(duration_ns);
        self.leave();
        span
    }

    pub fn record(&mut self, event: HostEvent) {
        match event {
            HostEvent::PushRange(text) => self.enter(Domain::Marker, &text),
            HostEvent::BeginGraphLaunch => self.enter(Domain::Hip, "hipGraphLaunch"),
            HostEvent::PopRange | HostEvent::EndGraphLaunch => self.leave(),
            HostEvent::SwitchTo(thread) => self.thread = thread,
            HostEvent::CopyToHost { ns } => {
                self.enter(Domain::Hip, "hipMemcpyAsync");
                if self.traces_copies {
                    let span = self.enqueue(ns);
                    self.copies.push(span);
                } else {
                    self.occupy_gpu(ns);
                }
                self.leave();
            }
            HostEvent::Synchronize => {
                self.enter(Domain::Hip, "hipDeviceSynchronize");
                self.await_gpu();
                self.leave();
            }
        }
    }

    fn await_gpu(&mut self) {
        self.host_ns = self.host_ns.max(self.gpu_ns);
    }

    /// Gives the work's start.
    fn occupy_gpu(&mut self, duration_ns: u64) -> u64 {
        let start = self.host_ns.max(self.gpu_ns + LAUNCH_GAP_NS);
        self.gpu_ns = start + duration_ns;
        start
    }

    /// Work takes the id of the innermost traced range or call of its own thread, or else a new one.
    fn enqueue(&mut self, duration_ns: u64) -> Span {
        let thread = self.thread;
        let innermost = self.open.iter().rev().filter(|open| open.thread == thread).find_map(|open| open.correlation);
        let correlation = innermost.unwrap_or_else(|| self.new_correlation());
        let start = self.occupy_gpu(duration_ns);
        Span { thread, correlation, start, end: self.gpu_ns }
    }

    fn new_correlation(&mut self) -> u64 {
        self.last_correlation += 1;
        self.last_correlation
    }

    fn enter(&mut self, domain: Domain, name: &str) {
        let is_traced = match domain {
            Domain::Marker => self.traces_ranges,
            Domain::Hip => self.traces_calls,
        };
        let correlation = is_traced.then(|| self.new_correlation());
        self.host_ns += HOST_STEP_NS;
        self.open.push(Open { domain, name: name.into(), thread: self.thread, start: self.host_ns, correlation });
    }

    fn leave(&mut self) {
        self.host_ns += HOST_STEP_NS;
        if let Some(Open { domain, name, thread, start, correlation: Some(correlation) }) = self.open.pop() {
            let ended = match domain {
                Domain::Marker => &mut self.ranges,
                Domain::Hip => &mut self.calls,
            };
            ended.push((name, Span { thread, correlation, start, end: self.host_ns }));
        }
    }
}
