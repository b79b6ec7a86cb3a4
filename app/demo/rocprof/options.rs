//! rocprofv3's command line, as of ROCm 7.2.

use std::ffi::OsString;
use std::ops::RangeInclusive;

use anyhow::Context;
use clap::{ArgAction, Parser};
use regex_lite::Regex;

use crate::demo::kernel::Kernel;

/// rocprofv3, simulated by rgp-capture
#[derive(Debug, Parser)]
#[command(name = "rocprofv3", args_override_self = true)]
pub struct Options {
    #[arg(short, long)]
    pub version: bool,
    #[arg(long)]
    pub kernel_trace: bool,
    #[arg(long)]
    pub marker_trace: bool,
    #[arg(long)]
    pub memory_copy_trace: bool,
    #[arg(long)]
    pub hip_runtime_trace: bool,
    /// Given twice, only the last group is kept
    #[arg(long, num_args = 1.., action = ArgAction::Set)]
    pub pmc: Vec<String>,
    #[arg(long, alias = "advanced-thread-trace")]
    pub att: bool,
    #[arg(long, num_args = 1..)]
    pub att_library_path: Vec<OsString>,
    #[arg(long = "att-buffer-size", aliases = ["att-target-cu", "att-shader-engine-mask", "att-simd-select"])]
    _att_settings: Vec<String>,
    #[arg(long)]
    kernel_include_regex: Option<String>,
    #[arg(long)]
    kernel_exclude_regex: Option<String>,
    #[arg(long, num_args = 1..)]
    kernel_iteration_range: Vec<String>,
    #[arg(short = 'M', long)]
    mangled_kernels: bool,
    #[arg(short = 'd', long, default_value = ".")]
    pub output_directory: String,
    #[arg(short, long, default_value = "%hostname%/%pid%")]
    pub output_file: String,
    #[arg(short = 'f', long, num_args = 1.., default_value = "rocpd")]
    #[arg(value_parser = ["csv", "rocpd"])]
    pub output_format: Vec<String>,
    #[arg(last = true, required_unless_present = "version")]
    pub command: Vec<OsString>,
}

/// Which launches get counters or a thread trace.
pub struct Selector {
    include: Option<Regex>,
    exclude: Option<Regex>,
    iterations: Vec<RangeInclusive<u64>>,
}

impl Selector {
    /// `iteration` counts the launches of this kernel alone, from 1.
    pub fn takes(&self, name: &str, iteration: u64) -> bool {
        self.include.as_ref().is_none_or(|regex| regex.is_match(name))
            && !self.exclude.as_ref().is_some_and(|regex| regex.is_match(name))
            && self.iterations.iter().any(|span| span.contains(&iteration))
    }
}

impl Options {
    pub fn name_of(&self, kernel: Kernel) -> String {
        if self.mangled_kernels { kernel.mangled() } else { kernel.demangled() }
    }

    pub fn selector(&self) -> anyhow::Result<Selector> {
        let mut iterations = self
            .kernel_iteration_range
            .iter()
            .flat_map(|text| text.split(['[', ']', ',', ' ']))
            .filter(|span| !span.is_empty())
            .map(|span| {
                let (first, last) = span.split_once('-').unwrap_or((span, span));
                let ends = first.parse().ok().zip(last.parse().ok());
                ends.map(|(first, last)| first..=last).with_context(|| format!("bad range {span}"))
            })
            .collect::<anyhow::Result<Vec<_>>>()?;
        if iterations.is_empty() {
            iterations.push(1..=if self.att { 1 } else { u64::MAX });
        }
        let regex = |text: &Option<String>| text.as_deref().map(Regex::new).transpose();
        Ok(Selector {
            include: regex(&self.kernel_include_regex)?,
            exclude: regex(&self.kernel_exclude_regex)?,
            iterations,
        })
    }
}
