//! The panel's command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

#[derive(Debug, Parser)]
#[command(
    name = "RadeonDeveloperPanelCLI",
    about = "RadeonDeveloperPanelCLI (simulated by rgp-capture)",
    disable_help_flag = true,
    args_override_self = true
)]
struct Flags {
    #[arg(short, long, allow_hyphen_values = true)]
    output: Option<PathBuf>,
    #[arg(short, long)]
    mode: Option<String>,
    #[arg(short, long, allow_hyphen_values = true)]
    process: Option<String>,
    #[arg(long)]
    verbose: bool,
    #[arg(long)]
    remote_host: Option<String>,
    #[arg(short, long, num_args = 0..=1, require_equals = true, default_missing_value = "")]
    help: Option<String>,
    #[arg(short, long)]
    version: bool,
    #[arg(short = 'a', long)]
    rgp_auto_capture: Option<String>,
    #[arg(long)]
    rgp_auto_capture_delay: Option<u32>,
    #[arg(long)]
    rgp_capture_mode: Option<String>,
    #[arg(long)]
    rgp_render_op_count: Option<u32>,
    #[arg(long)]
    rgp_instruction_tracing: bool,
    #[arg(long)]
    rgp_counter_collection: bool,
    #[arg(long)]
    rgp_sqtt_buffer_size: Option<String>,
    #[arg(long)]
    clock_mode: Option<String>,
    #[arg(long)]
    gpu_index: Option<u64>,
    #[arg(long)]
    block: Vec<String>,
    #[arg(long)]
    list_blocklist: bool,
    #[arg(long)]
    system_info: bool,
    /// Stray words are ignored.
    #[arg(hide = true)]
    _stray: Vec<OsString>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Manual,
    Index(u32),
    Delay(Duration),
}

#[derive(Debug)]
pub struct Clocks {
    pub gpu_index: u64,
    pub set: Option<&'static str>,
}

#[derive(Debug)]
pub struct Options {
    pub output: Option<PathBuf>,
    pub filter: String,
    pub verbose: bool,
    pub joins_service: bool,
    pub trigger: Trigger,
    pub count: u32,
    pub instructions: bool,
    pub counters: bool,
    pub buffer_megabytes: u32,
    /// Present in clocks mode.
    pub clocks: Option<Clocks>,
    pub blocklist: Vec<String>,
    pub list_blocklist: bool,
    pub system_info: bool,
}

/// What the panel prints in place of running. It then exits with 1, even after `--help`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Refusal {
    pub stderr: Option<String>,
    pub stdout: Option<String>,
}

impl From<String> for Refusal {
    fn from(error: String) -> Self {
        Self { stderr: Some(error), stdout: None }
    }
}

impl Refusal {
    fn printing(text: String) -> Self {
        Self { stderr: None, stdout: Some(text) }
    }

    fn with_help(problem: &str) -> Self {
        Self { stderr: Some(format!("Error parsing options: {problem}")), stdout: Some(help()) }
    }

    pub fn unknown_option(name: &str) -> Self {
        Self::with_help(&format!("Option '{}' does not exist", name.trim_start_matches('-')))
    }

    fn of_syntax(error: &clap::Error) -> Self {
        let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
        let option = context(ContextKind::InvalidArg);
        let name = option.trim_start_matches('-').split(' ').next().unwrap_or_default();
        match error.kind() {
            ErrorKind::UnknownArgument => Self::unknown_option(name),
            ErrorKind::InvalidValue => Self::with_help(&format!("Option '{name}' is missing an argument")),
            _ => Self::with_help(&format!("Argument '{}' failed to parse", context(ContextKind::InvalidValue))),
        }
    }
}

fn help() -> String {
    Flags::command().render_help().to_string()
}

fn lowercase(value: Option<&String>, default: &str) -> String {
    value.map_or(default, String::as_str).to_ascii_lowercase()
}

impl Options {
    pub fn parse(args: impl IntoIterator<Item = OsString>) -> Result<Self, Refusal> {
        let flags = Flags::try_parse_from(args).map_err(|error| Refusal::of_syntax(&error))?;
        if flags.help.is_some() {
            return Err(Refusal::printing(help()));
        }
        if flags.version {
            return Err(Refusal::printing("RadeonDeveloperPanelCLI 1.0.0".into()));
        }
        let clocks_mode = match lowercase(flags.mode.as_ref(), "profiling").as_str() {
            "profiling" | "rgp" => false,
            "clocks" => true,
            mode @ ("raytracing" | "rra" | "memory" | "rmv" | "crash" | "rgd") => {
                return Err(format!("The simulator has no {mode} mode").into());
            }
            mode => return Err(format!("Invalid mode: {mode}").into()),
        };
        flags.refuse_other_modes(clocks_mode)?;
        let (trigger, count) = flags.window()?;
        let buffer_megabytes = match lowercase(flags.rgp_sqtt_buffer_size.as_ref(), "").as_str() {
            "minimum" => 16,
            "low" => 32,
            "high" => 128,
            "maximum" => 256,
            _ => 75,
        };
        let built_in = ["Code.exe", "clinfo.exe", "explorer.exe", "rga.exe"].map(String::from);
        Ok(Self {
            clocks: clocks_mode.then(|| flags.clocks()).transpose()?,
            output: flags.output.map(force_extension),
            filter: flags.process.unwrap_or_default(),
            verbose: flags.verbose,
            joins_service: flags.remote_host.is_some(),
            trigger,
            count,
            instructions: flags.rgp_instruction_tracing,
            counters: flags.rgp_counter_collection,
            buffer_megabytes,
            blocklist: built_in.into_iter().chain(flags.block).collect(),
            list_blocklist: flags.list_blocklist,
            system_info: flags.system_info,
        })
    }
}

impl Flags {
    fn refuse_other_modes(&self, clocks_mode: bool) -> Result<(), String> {
        let active = if clocks_mode { "clocks" } else { "profiling" };
        let offending: String = [
            ("rgp-auto-capture", "profiling", self.rgp_auto_capture.is_some()),
            ("rgp-auto-capture-delay", "profiling", self.rgp_auto_capture_delay.is_some()),
            ("rgp-capture-mode", "profiling", self.rgp_capture_mode.is_some()),
            ("rgp-render-op-count", "profiling", self.rgp_render_op_count.is_some()),
            ("rgp-instruction-tracing", "profiling", self.rgp_instruction_tracing),
            ("rgp-counter-collection", "profiling", self.rgp_counter_collection),
            ("rgp-sqtt-buffer-size", "profiling", self.rgp_sqtt_buffer_size.is_some()),
            ("clock-mode", "clocks", self.clock_mode.is_some()),
            ("gpu-index", "clocks", self.gpu_index.is_some()),
        ]
        .into_iter()
        .filter(|(_, mode, given)| *given && *mode != active)
        .map(|(flag, mode, _)| format!("\n  --{flag}  (--mode={mode})"))
        .collect();
        if offending.is_empty() {
            return Ok(());
        }
        Err(format!("Invalid flag combination: these do not belong to --mode={active}:{offending}"))
    }

    fn window(&self) -> Result<(Trigger, u32), String> {
        let auto = self.rgp_auto_capture.as_deref().map(auto_capture).transpose()?;
        let count = match lowercase(self.rgp_capture_mode.as_ref(), "default").as_str() {
            "default" | "frame" => auto.map_or(1, |(_, count)| count),
            // Its default of 1 overrides the count given to --rgp-auto-capture.
            "dispatch" | "draw" => self.rgp_render_op_count.unwrap_or(1),
            mode => return Err(format!("Invalid RGP capture mode: '{mode}'")),
        };
        if count == 0 {
            return Err("Error: --rgp-render-op-count must be at least 1".into());
        }
        let trigger = match (auto, self.rgp_auto_capture_delay.unwrap_or(0)) {
            (None, _) => Trigger::Manual,
            (Some((start, _)), 0) => Trigger::Index(start),
            (Some(_), delay) => Trigger::Delay(Duration::from_millis(delay.into())),
        };
        Ok((trigger, count))
    }

    fn clocks(&self) -> Result<Clocks, String> {
        let set = match self.clock_mode.as_deref().map(str::to_ascii_lowercase).as_deref() {
            None => None,
            Some("normal" | "default") => Some("Normal"),
            Some("stable") => Some("Stable"),
            Some(mode) => {
                let mode = if mode == "peak" { "not supported" } else { mode };
                return Err(format!("Invalid clock mode: {mode} (valid: normal, stable)"));
            }
        };
        Ok(Clocks { gpu_index: self.gpu_index.unwrap_or(0), set })
    }
}

/// The start and count of `dispatch[:start[:count]]`.
fn auto_capture(text: &str) -> Result<(u32, u32), String> {
    let refuse = |problem: &str| format!("Error: --rgp-auto-capture {problem}.");
    let text = text.to_ascii_lowercase();
    let mut parts = text.split(':');
    match parts.next().unwrap_or_default() {
        "dispatch" => {}
        // A HIP program presents no frames, so this never fires.
        "frame" => return Ok((u32::MAX, 1)),
        mode => return Err(refuse(&format!("mode '{mode}' is not recognized"))),
    }
    let mut number = |name: &str| match parts.next() {
        None | Some("") => Ok(1),
        Some(part) => part
            .parse::<u32>()
            .map_err(|_| refuse(&format!("dispatch {name} '{part}' is not a valid unsigned integer"))),
    };
    let (start, count) = (number("start index")?, number("count")?);
    if parts.next().is_some() {
        return Err(refuse("dispatch expects at most 'dispatch[:start[:count]]'"));
    }
    if start == 0 {
        return Err(refuse("dispatch start index must be >= 1 (got 0)"));
    }
    Ok((start, count.max(1)))
}

fn force_extension(path: PathBuf) -> PathBuf {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rgp")) {
        path
    } else {
        path.with_extension("rgp")
    }
}

#[cfg(test)]
mod tests;
