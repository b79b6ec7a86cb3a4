//! One capture: arming, the dispatch window, and the dump from the live process.

use std::env;
use std::time::Duration;

use rgp_capture_model::Container;

use super::options::Trigger;
use super::{ABORTED, FAILURE, Panel, Stop};
use crate::demo::fault::Fault;
use crate::demo::kernel::Launch;
use crate::demo::link::Reply;
use crate::demo::trace::{ENGINES, Trace};

const POLL: Duration = Duration::from_millis(200);
const LEGACY_MAX_COUNT: u32 = 10_000;
const DEFAULT_BUFFER_MEGABYTES: u32 = 75;
const FAILING_CHUNKS: [(Fault, &str); 3] =
    [(Fault::QueueError, "QueueInfo"), (Fault::CounterError, "SpmSession"), (Fault::SqttError, "SqttData")];
const COLLECT_ERROR: &str = "There was an error trying to collect a trace";

impl Panel {
    /// The trace, still in memory.
    pub(super) fn capture(&mut self) -> Result<Vec<u8>, Stop> {
        if let Trigger::Delay(delay) = self.options.trigger {
            self.console.status("Waiting to begin capture");
            self.resume_client();
            self.pause(Some(delay)).map_err(|stop| match stop {
                Stop::TraceFailed(_) => Stop::TraceFailed(ABORTED),
                stop => stop,
            })?;
        }
        self.arm()?;
        let launches = self.trace_window()?;
        let trace = self.describe(launches).to_bytes()?;
        self.hold_client(true);
        self.answer(Reply::Dumping);
        self.dump(trace.len())?;
        self.hold_client(false);
        self.resume_client();
        self.finish(trace.len())?;
        Ok(trace)
    }

    fn collects_counters(&self) -> bool {
        self.options.counters && !self.has(Fault::NoCounters)
    }

    fn arm(&mut self) -> Result<(), Stop> {
        if self.has(Fault::GpuUnsupported) {
            let gpu = &self.machine.gpu;
            return self.fail_to_arm(&format!("Failed to take RGP capture because GPU ({gpu}) was not supported"));
        }
        #[cfg(feature = "test-faults")]
        if self.options.counters && self.has(Fault::NoCounterLibrary) {
            self.log_as("ERROR", "SPM Counter Handler", 0, "GPA counters entry points not valid.");
            return self.fail_to_arm("Failed to query SPM counters");
        }
        if self.options.counters && self.has(Fault::CounterQueryFails) {
            return self.fail_to_arm("Failed to query SPM counters");
        }
        if self.collects_counters() {
            self.log("Successfully queried SPM counters");
        }
        // An auto-capture is armed after HIP's first device, before the second has a trace controller.
        let is_too_early = self.has(Fault::TwoGpus) && self.options.trigger != Trigger::Manual;
        if self.has(Fault::ConfigFails) || is_too_early {
            return self.fail_to_arm("Failed to update config");
        }
        if !self.machine.legacy {
            self.log("Successfully updated config");
        }
        self.raise_clocks();
        #[cfg(feature = "test-faults")]
        if self.has(Fault::ClocksStick) {
            std::fs::write(self.machine.folder.clocks_stuck(), "")?;
        }
        self.console.bar(0, "");
        if self.has(Fault::RequestFails) {
            return self.fail_to_arm("Failed to request trace");
        }
        self.log(if self.machine.legacy { "Successfully began trace" } else { "Successfully requested trace" });
        self.console.status("Capturing");
        if self.has(Fault::CrashArmed) {
            crate::demo::crash();
        }
        if self.has(Fault::AllocationFails) && self.options.buffer_megabytes == 256 {
            self.answer(Reply::OutOfMemory);
        }
        self.resume_client();
        Ok(())
    }

    /// Only the log says so: no failure line follows, and in auto mode the panel never ends.
    fn fail_to_arm(&mut self, message: &str) -> Result<(), Stop> {
        self.log_error(message);
        match self.options.trigger {
            Trigger::Manual => self.fail(&format!("Failed to trigger capture (result: {FAILURE})")),
            Trigger::Delay(_) => Err(Stop::TraceFailed(FAILURE)),
            Trigger::Index(_) => {
                self.hold_client(true);
                loop {
                    self.resume_client();
                    if let Err(Stop::Interrupted) = self.pause(None) {
                        return Err(Stop::Interrupted);
                    }
                }
            }
        }
    }

    fn raise_clocks(&mut self) {
        let before = self.machine.clock_mode();
        if self.has(Fault::ClocksFail) || !self.machine.set_clock_mode("Peak") {
            self.log_error("Unable to set clocks to peak");
        } else {
            self.clocks_before = Some(before);
            self.log("Successfully set clocks to peak");
        }
    }

    pub(super) fn restore_clocks(&mut self) {
        if let Some(mode) = self.clocks_before.take()
            && self.machine.set_clock_mode(&mode)
        {
            self.log("Successfully restored clocks");
        }
    }

    /// The launches in the window. The client is left waiting at the launch that closed it.
    fn trace_window(&mut self) -> Result<Vec<Launch>, Stop> {
        let legacy = self.machine.legacy;
        let mut to_skip = match self.options.trigger {
            Trigger::Index(start) => u64::from(start) - u64::from(!legacy),
            Trigger::Manual | Trigger::Delay(_) => 0,
        } + u64::from(self.has(Fault::WrongKernel));
        let count = match self.options.count {
            _ if self.has(Fault::CountIgnored) => 1,
            count if legacy => count.min(LEGACY_MAX_COUNT),
            count => count,
        } as usize;

        let mut window = Vec::new();
        loop {
            let Some(launch) = self.next_launch(None)? else {
                continue;
            };
            if self.has(Fault::ClientTimeout) && env::var_os("RDP_CAPTURE_API_DISABLE_CLIENT_TIMEOUT").is_none() {
                self.answer(Reply::Hang);
                return Err(Stop::TraceFailed(FAILURE));
            }
            if self.has(Fault::LateWork) && legacy && self.options.trigger == Trigger::Manual {
                self.log_error("Failed to capture trace");
                self.answer(Reply::Hang);
                return Err(Stop::TraceFailed(FAILURE));
            }
            if to_skip > 0 {
                to_skip -= 1;
            } else if self.has(Fault::TargetCrashes) {
                self.answer(Reply::Crash);
            } else if self.has(Fault::GpuHangs) {
                self.answer(Reply::Hang);
            } else if self.has(Fault::LongWindow) {
                // The driver waited 5 s for the window's end, and now never completes the trace.
            } else if window.len() == count {
                return Ok(window);
            } else {
                window.push(launch);
                // Legacy closes after the last launch; UberTrace waits for one more.
                if legacy && window.len() == count {
                    return Ok(window);
                }
            }
            self.resume_client();
        }
    }

    /// A HIP runtime beside the target stands for an old one, whose window closes before its kernel is submitted.
    fn has_old_runtime(&self) -> bool {
        let runtime = std::path::Path::new(&self.target.path).with_file_name("amdhip64_6.dll");
        runtime.exists() && env::var_os("GPU_FLUSH_ON_EXECUTION").is_none()
    }

    fn describe(&self, launches: Vec<Launch>) -> Trace {
        let every_engine = env::var("RDP_INST_TRACE_SE_MASK").is_ok_and(|mask| mask == "all");
        let mut trace = Trace {
            container: if self.machine.legacy { Container::Legacy } else { Container::Rdf },
            gpu: self.machine.gpu.clone(),
            driver: self.machine.driver.clone(),
            pid: self.target.pid,
            program: self.target.path.clone(),
            loaded: self.target.loaded.clone(),
            launches,
            start: match self.options.trigger {
                Trigger::Index(start) => Some(start),
                Trigger::Manual | Trigger::Delay(_) => None,
            },
            thread_trace: !self.has(Fault::NoSqtt) && !self.has_old_runtime(),
            instruction_engines: match (self.options.instructions, every_engine) {
                (false, _) => 0,
                (true, false) => 1,
                (true, true) => (1 << ENGINES) - 1,
            },
            counters: self.collects_counters(),
            buffer_megabytes: self.options.buffer_megabytes,
            buffer_full: self.has(Fault::FullBuffer) && self.options.buffer_megabytes <= DEFAULT_BUFFER_MEGABYTES,
            packets_lost: self.has(Fault::LostPackets),
            failed_chunks: FAILING_CHUNKS.iter().filter(|(fault, _)| self.has(*fault)).map(|(_, name)| *name).collect(),
            ..Trace::default()
        };
        if self.has(Fault::NoInstructions) {
            trace.instruction_bytes = 0;
        } else if self.target.dump_ms >= 500 {
            // A dump that is slow enough to watch has megabytes to count.
            trace.instruction_bytes = 1 << 20;
        }
        trace
    }

    fn dump(&mut self, size: usize) -> Result<(), Stop> {
        let overloaded = self.has(Fault::CollectErrorsAboveOne) && self.options.count > 1;
        if self.has(Fault::CollectErrors) || overloaded {
            loop {
                self.log_error(COLLECT_ERROR);
                self.pause(Some(POLL))?;
            }
        }
        self.console.status("Dumping trace data");
        let megabytes = size as f64 / f64::from(1 << 20);
        for percent in (0..=100).step_by(10) {
            let done = megabytes * percent as f64 / 100.0;
            self.console.bar(percent, &format!("{done:.1} / {megabytes:.1} MB"));
            let stops = percent == 40 && (self.has(Fault::Stall) || self.target.leaves_during_dump);
            let step = Duration::from_millis(self.target.dump_ms / 10);
            if percent == 100 {
                break;
            }
            match self.pause((!stops).then_some(step)) {
                // A dump that moves cannot be broken off, so the panel leaves only at its end.
                Err(Stop::Interrupted) if !stops => self.acknowledge_interrupt(),
                Err(stop @ Stop::TraceFailed(_)) if !self.is_leaving => {
                    self.log_error(COLLECT_ERROR);
                    return Err(stop);
                }
                Err(Stop::TraceFailed(_)) => break,
                outcome => outcome?,
            }
        }
        if self.is_leaving {
            return Err(Stop::Interrupted);
        }
        self.log(if self.has(Fault::UnknownWording) {
            "Trace transfer finished"
        } else if self.machine.legacy {
            "Successfully captured trace"
        } else {
            "Successfully collected and dumped trace"
        });
        Ok(())
    }

    fn finish(&mut self, size: usize) -> Result<(), Stop> {
        let manual = self.options.trigger == Trigger::Manual;
        let idle = if manual { "Ready for capture" } else { "Done" };
        self.console.status(idle);
        self.make_noise();
        if !self.machine.legacy {
            self.log("Successfully wrote additional chunks");
        }
        if self.collects_counters() {
            if self.machine.legacy && self.has(Fault::InterimFailure) {
                if manual || self.machine.grace.is_none() {
                    return Err(Stop::TraceFailed(-1));
                }
                self.report_result(-1);
            }
            self.console.status("Processing trace data");
            for percent in [0, 50, 100] {
                self.console.bar(percent, "Processing counter data...");
            }
            let message = format!("Successfully processed derived counters for {}", self.target.path);
            self.log_as("INFO", "RGP Trace Source", 0, &message);
        }
        self.console.erase_bar();
        self.console.line(&format!("Profiling (RGP) trace completed successfully! Size: {size} bytes"));
        if self.collects_counters() {
            self.console.status(idle);
        }
        self.restore_clocks();
        Ok(())
    }
}
