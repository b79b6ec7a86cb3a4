//! What the HIP runtime prints under `AMD_LOG_LEVEL`.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use super::options::LogForm;
use crate::demo::kernel::{Kernel, Launch};

const API: u32 = 1;
const PACKETS: u32 = 8;
const KERNELS: u32 = 128;
const LOCATION: u32 = 65536;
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
        Ok(Self { form, level, mask, out, start: Instant::now(), unnamed: Vec::new() })
    }

    pub fn launch(&mut self, launch: &Launch) {
        if self.level < 3 {
            return;
        }
        let (function, buffer) = (self.pointer(0x7FF6_A1B2_1000), self.pointer(0xA1_B2CF_F6E0));
        let [grid, block] = [launch.grid, launch.block].map(|(x, y, z)| format!("{{{x},{y},{z}}}"));
        let bytes = launch.groups() * 16384;
        let (name, arguments) = match launch.kernel {
            Kernel::Fill => ("hipMemset", format!("{buffer}, 0, {bytes}")),
            Kernel::Copy => ("hipMemcpy", format!("{buffer}, {buffer}, {bytes}, hipMemcpyDeviceToDevice")),
            _ => {
                self.call("__hipPushCallConfiguration", &format!("{grid}, {block}, 0, stream:<null>"));
                self.returned("__hipPushCallConfiguration");
                self.call("__hipPopCallConfiguration", &format!("{{0,0,3418}}, {{32758,7,0}}, {buffer}, {buffer}"));
                self.returned("__hipPopCallConfiguration");
                ("hipLaunchKernel", format!("{function}, {grid}, {block}, {buffer}, 0, stream:<null>"))
            }
        };
        self.call(name, &arguments);
        match self.form {
            LogForm::Windows => self.unnamed.push(launch.kernel),
            LogForm::Linux => self.shader(launch, &launch.kernel.mangled(), 4),
            LogForm::Linux7 => self.shader(launch, &launch.kernel.demangled(), 5),
        }
        self.returned(name);
    }

    pub fn synchronize(&mut self) {
        self.call("hipDeviceSynchronize", "");
        for kernel in std::mem::take(&mut self.unnamed) {
            self.print(3, KERNELS, ("palvirtual.cpp", 2785), &format!("!\tkernel : {}\n", kernel.mangled()));
        }
        self.returned("hipDeviceSynchronize");
    }

    fn shader(&mut self, launch: &Launch, name: &str, header_level: u32) {
        self.print(3, KERNELS, ("rocvirtual.cpp", 3028), &format!("ShaderName : {name}"));
        let [grid, block] = [launch.grid_in_threads(), launch.block].map(|(x, y, z)| format!("[{x}, {y}, {z}]"));
        let (scratch, lds) = (launch.kernel.scratch_bytes(), launch.kernel.lds_bytes());
        let header = format!(
            "SWq=0x7f00b000, HWq=0x7f00c000, id=1, Dispatch Header = 0xb02 (type=2, barrier=1, acquire=1, release=1), \
             setup=3, grid={grid}, workgroup={block}, private_seg_size={scratch}, group_seg_size={lds}, \
             kernel_obj=0x7f00d000, kernarg_address=0x7f00e000, completion_signal=0x0"
        );
        self.print(header_level, PACKETS, ("rocvirtual.cpp", 906), &header);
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
        self.print(3, API, ("hip_module.cpp", 813), &format!("{name}: Returned hipSuccess : : duration: 40 us"));
    }

    fn print(&mut self, level: u32, bit: u32, place: Place, message: &str) {
        if level > self.level || self.mask & bit == 0 {
            return;
        }
        let (file, line) = if self.mask & LOCATION == 0 { ("", 0) } else { place };
        let time = BOOT_MICROSECONDS + self.start.elapsed().as_micros();
        let pid = std::process::id();
        let ids = match self.form {
            LogForm::Linux => format!("[pid:{pid:<5} tid:0x7f00aa00]"),
            _ if self.level >= 4 => format!("[pid:{pid} tid: 0x1a2b3]"),
            _ => String::new(),
        };
        let text = format!(":{level}:{file:<25}:{line:<4}: {time:010} us: {ids} {message}\n");
        let _ = self.out.write_all(text.as_bytes());
    }
}
