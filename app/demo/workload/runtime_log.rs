//! What the HIP runtime prints under `AMD_LOG_LEVEL`.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use super::options::{HipError, LogForm};
use crate::demo::kernel::{Kernel, Launch};

const API: u32 = 1;
const COMMANDS: u32 = 2;
const PACKETS: u32 = 8;
const KERNELS: u32 = 128;
const START_UP: u32 = 2048;
const LOCATION: u32 = 65536;
const ALWAYS: u32 = u32::MAX;
const MAIN_THREAD: u32 = 0x1A2B3;
const WORKER_THREAD: u32 = 0x1A2C7;
const BOOT_MICROSECONDS: u128 = 310_162_000;

type Place = (&'static str, u32);

pub struct RuntimeLog {
    form: LogForm,
    level: u32,
    mask: u32,
    out: Box<dyn Write>,
    start: Instant,
    /// On Windows a worker thread names the kernels, some time after their calls have returned.
    unnamed: Vec<Kernel>,
    thread: u32,
}

impl RuntimeLog {
    pub fn from_environment(form: LogForm) -> io::Result<Self> {
        // As in the runtime, what is not a decimal number is 0.
        let number = |name| env::var(name).ok().map(|text| text.parse().unwrap_or(0));
        let level = number("AMD_LOG_LEVEL").unwrap_or(0);
        let out: Box<dyn Write> = match env::var_os("AMD_LOG_LEVEL_FILE") {
            Some(mut path) if level > 0 && !path.is_empty() => {
                path.push(format!("_{}", std::process::id()));
                Box::new(File::options().create(true).append(true).open(path)?)
            }
            _ => Box::new(io::stderr()),
        };
        let mask = number("AMD_LOG_MASK").unwrap_or(u32::MAX);
        let mut log = Self { form, level, mask, out, start: Instant::now(), unnamed: Vec::new(), thread: MAIN_THREAD };
        let greeting = match form {
            LogForm::Windows => "Direct Dispatch: 0",
            LogForm::Linux => "Direct Dispatch: 1",
            LogForm::Linux7 => "HIP Version: 7.2.0 (simulated), Direct Dispatch: 1",
        };
        log.print(3, START_UP, ("hip_context.cpp", 60), greeting);
        Ok(log)
    }

    pub fn launch(&mut self, launch: &Launch) {
        if self.level < 3 {
            return;
        }
        let function = self.launch_call(launch);
        self.enqueue(launch.kernel);
        if self.form != LogForm::Windows {
            self.shader_name(launch.kernel);
            self.packet(launch);
        }
        self.returned(function);
    }

    /// The launch calls launch nothing here, yet on Linux each kernel is named as its packet is written.
    pub fn build_graph(&mut self, launches: &[Launch]) {
        self.call("hipStreamBeginCapture", &format!("{}, 0", self.stream()));
        self.returned("hipStreamBeginCapture");
        for launch in launches {
            let function = self.launch_call(launch);
            self.returned(function);
        }
        self.call("hipStreamEndCapture", self.stream());
        self.returned("hipStreamEndCapture");
        self.call("hipGraphInstantiate", &self.pointer(0xA1_B2CF_F700));
        if self.form != LogForm::Windows {
            for launch in launches {
                self.shader_name(launch.kernel);
            }
        }
        self.returned("hipGraphInstantiate");
    }

    pub fn begin_graph_launch(&mut self) {
        self.call("hipGraphLaunch", &format!("{}, {}", self.pointer(0x1F3_0000_5F00), self.stream()));
    }

    /// One kernel of a graph that is launched.
    pub fn replay(&mut self, launch: &Launch) {
        let (level, name) = match self.form {
            LogForm::Windows => return self.enqueue(launch.kernel),
            LogForm::Linux => (3, format!("Graph shader name : {}", launch.kernel.mangled())),
            LogForm::Linux7 => (5, format!("Graph ShaderName : {}, device id : 0", launch.kernel.demangled())),
        };
        self.print(level, KERNELS, ("rocvirtual.cpp", 1290), &name);
        self.packet(launch);
    }

    pub fn end_graph_launch(&mut self) {
        self.returned("hipGraphLaunch");
    }

    pub fn fail(&mut self, error: HipError) {
        let (function, status) = match error {
            HipError::NoDevice => {
                self.call("hipMalloc", &format!("{}, 4096", self.pointer(0xA1_B2CF_F6E0)));
                ("hipMalloc", "hipErrorNoDevice")
            }
            HipError::WrongArch => {
                let function = self.launch_call(&Launch::over(Kernel::BiasRelu, 1));
                let message = "No compatible code objects found for: gfx1201, value of HIP_FORCE_SPIRV_CODEOBJECT: 0";
                self.print(1, ALWAYS, ("hip_fatbin.cpp", 687), message);
                (function, "hipErrorInvalidDeviceFunction")
            }
        };
        self.returned_with(function, status);
    }

    pub fn synchronize(&mut self) {
        self.call("hipDeviceSynchronize", "");
        self.thread = WORKER_THREAD;
        for (position, kernel) in std::mem::take(&mut self.unnamed).into_iter().enumerate() {
            self.command(kernel, "submitted", position);
            self.print(3, KERNELS, ("palvirtual.cpp", 2785), &format!("!\tkernel : {}\n", kernel.mangled()));
        }
        self.thread = MAIN_THREAD;
        self.returned("hipDeviceSynchronize");
    }

    /// Logs the call that leads to a launch, and gives its function.
    fn launch_call(&mut self, launch: &Launch) -> &'static str {
        let kernel = self.pointer(0x7FF6_A1B2_1000);
        let buffer = self.pointer(0xA1_B2CF_F6E0);
        let stream = self.stream();
        let [grid, block] = [launch.grid, launch.block].map(|(x, y, z)| format!("{{{x},{y},{z}}}"));
        let bytes = launch.groups() * 16384;
        let arguments = match launch.kernel {
            Kernel::Fill => format!("{buffer}, 0, {bytes}"),
            Kernel::Copy => format!("{buffer}, {buffer}, {bytes}, hipMemcpyDeviceToDevice"),
            _ => {
                self.call("__hipPushCallConfiguration", &format!("{grid}, {block}, 0, {stream}"));
                self.returned("__hipPushCallConfiguration");
                self.call("__hipPopCallConfiguration", &format!("{{0,0,3418}}, {{32758,7,0}}, {buffer}, {buffer}"));
                self.returned("__hipPopCallConfiguration");
                format!("{kernel}, {grid}, {block}, {buffer}, 0, {stream}")
            }
        };
        let function = launch.kernel.hip_call();
        self.call(function, &arguments);
        function
    }

    fn enqueue(&mut self, kernel: Kernel) {
        self.command(kernel, "enqueued", self.unnamed.len());
        if self.form == LogForm::Windows {
            self.unnamed.push(kernel);
        }
    }

    /// A command's address is used again once the command is done.
    fn command(&mut self, kernel: Kernel, verb: &str, position: usize) {
        let kind = match kernel {
            Kernel::Fill => "FillBuffer",
            Kernel::Copy => "CopyDeviceToDevice",
            _ => "KernelExecution",
        };
        let address = self.pointer(0x1F3_0001_0000 + 0x2C0 * position as u64);
        self.print(self.detail_level(), COMMANDS, ("command.cpp", 358), &format!("Command ({kind}) {verb}: {address}"));
    }

    fn shader_name(&mut self, kernel: Kernel) {
        self.print(3, KERNELS, ("rocvirtual.cpp", 3028), &format!("ShaderName : {}", kernel.demangled()));
    }

    fn packet(&mut self, launch: &Launch) {
        let [grid, block] = [launch.grid_in_threads(), launch.block].map(|(x, y, z)| format!("[{x}, {y}, {z}]"));
        let scratch = launch.kernel.scratch_bytes();
        let lds = launch.kernel.lds_bytes();
        let header = format!(
            "SWq=0x7f00b000, HWq=0x7f00c000, id=1, Dispatch Header = 0xb02 (type=2, barrier=1, acquire=1, release=1), \
             setup=3, grid={grid}, workgroup={block}, private_seg_size={scratch}, group_seg_size={lds}, \
             kernel_obj=0x7f00d000, kernarg_address=0x7f00e000, completion_signal=0x0"
        );
        self.print(self.detail_level(), PACKETS, ("rocvirtual.cpp", 906), &header);
    }

    /// The level from which commands and packets are logged.
    fn detail_level(&self) -> u32 {
        if self.form == LogForm::Linux { 4 } else { 5 }
    }

    fn stream(&self) -> &'static str {
        if self.form == LogForm::Linux7 { "char array:<null>" } else { "stream:<null>" }
    }

    fn pointer(&self, address: u64) -> String {
        match self.form {
            LogForm::Windows => format!("{address:016X}"),
            LogForm::Linux | LogForm::Linux7 => format!("{address:#x}"),
        }
    }

    fn call(&mut self, name: &str, arguments: &str) {
        self.print(3, API, ("hip_module.cpp", 812), &format!("\x1b[32m {name} ( {arguments} ) \x1b[0m"));
    }

    fn returned(&mut self, name: &str) {
        self.returned_with(name, "hipSuccess");
    }

    fn returned_with(&mut self, name: &str, status: &str) {
        self.print(3, API, ("hip_module.cpp", 813), &format!("{name}: Returned {status} : : duration: 40 us"));
    }

    fn print(&mut self, level: u32, bit: u32, place: Place, message: &str) {
        if level > self.level || self.mask & bit == 0 {
            return;
        }
        let (file, line) = if self.mask & LOCATION == 0 { ("", 0) } else { place };
        let time = BOOT_MICROSECONDS + self.start.elapsed().as_micros();
        let pid = std::process::id();
        let ids = if self.level >= 4 { format!("[pid:{pid} tid: {:#x}]", self.thread) } else { String::new() };
        let text = format!(":{level}:{file:<25}:{line:<4}: {time:010} us: {ids} {message}\n");
        let _ = self.out.write_all(text.as_bytes());
    }
}
