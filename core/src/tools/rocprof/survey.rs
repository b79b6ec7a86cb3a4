//! Asks rocprofv3 for its version, and the machine for its GPUs.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::command::Format;
use super::complaints::launcher_died;
use super::install;
use crate::process::{Printed, SpawnSpec, query};
use crate::tools::gpus;
use crate::tools::gpus::Device;
use rgp_capture_model::{Code, CommandLine, Diagnostic, Survey, System};

const QUERY_LIMIT: Duration = Duration::from_secs(20);

/// The format to ask each rocprofv3 for. Starting one takes a while, so the answer is kept.
static FORMATS: Mutex<BTreeMap<PathBuf, Format>> = Mutex::new(BTreeMap::new());

/// `None` until this rocprofv3 has been asked for its version.
pub(crate) fn known_format(program: &Path) -> Option<Format> {
    FORMATS.lock().unwrap_or_else(PoisonError::into_inner).get(program).copied()
}

fn ask(keeper: &Path, program: &Path, args: &[&str], limit: Duration) -> io::Result<Printed> {
    let command = CommandLine::new(program, args.iter().copied(), std::env::temp_dir());
    query(keeper, &SpawnSpec::new(command, false), limit.min(QUERY_LIMIT))
}

/// Runs `--version`, and learns on the way whether CSV is still accepted: options are checked before it prints.
pub(crate) fn ask_version(program: &Path, keeper: &Path, limit: Duration) -> io::Result<Printed> {
    let printed = ask(keeper, program, &["--version", "--output-format", "csv"], limit)?;
    let format = if printed.text.contains("invalid choice") { Format::Rocpd } else { Format::Csv };
    FORMATS.lock().unwrap_or_else(PoisonError::into_inner).insert(program.to_owned(), format);
    match format {
        Format::Csv => Ok(printed),
        Format::Rocpd => ask(keeper, program, &["--version"], limit),
    }
}

pub(crate) fn survey(program: &Path, system: System, keeper: &Path, limit: Duration) -> Survey {
    let mut survey = Survey { system, ..Survey::default() };
    match ask_version(program, keeper, limit) {
        Ok(printed) => take_version(&printed, &mut survey),
        Err(error) => {
            let remedy = "It is a Python script: check that python3 is installed";
            survey.problems.push(Diagnostic::new(Code::Rocprofv3, format!("it does not start: {error}"), remedy));
        }
    }

    let listed_by = |name: &str, args: &[&str]| {
        let beside = which::which(install::root(program).join("bin").join(name));
        let tool = beside.or_else(|_| which::which(program.with_file_name(name))).or_else(|_| which::which(name));
        Some(gpus::in_listing(&ask(keeper, &tool.ok()?, args, limit).ok()?.text)).filter(|devices| !devices.is_empty())
    };
    if let Err(error) = install::catalogue_of(Some(program), None) {
        let advice = "Counters need it; Timing and Instruction do not";
        survey.warnings.push(Diagnostic::new(Code::Rocprofv3, error.to_string(), advice));
    }
    let mut devices = gpus::devices(&survey.system);
    if devices.is_empty() && !survey.system.simulated {
        let listed = listed_by("rocminfo", &[]).or_else(|| listed_by("rocprofv3-avail", &["info", "--pmc"]));
        devices = listed.unwrap_or_default();
    }
    survey.warnings.extend(devices.iter().filter_map(Device::power_warning));
    survey.system.gpus = devices.into_iter().map(|device| device.architecture).collect();
    match survey.system.gpus.as_slice() {
        [] => survey.problems.push(Diagnostic::new(
            Code::Gpu,
            "neither the driver nor rocminfo lists an AMD GPU",
            "Check that amdgpu is loaded, and that you can open /dev/kfd. A container needs that device and /sys",
        )),
        // Of different GPUs, only the probe run shows which the target uses.
        [first, others @ ..] => {
            survey.system.architecture = others.iter().all(|other| other == first).then(|| first.clone());
        }
    }
    survey
}

/// `version` is the profiler's own, and `rocm_version` ROCm's.
fn take_version(printed: &Printed, survey: &mut Survey) {
    let value = |key: &str| {
        let mut pairs = printed.text.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = pairs.find(|(name, _)| name.trim() == key)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    };
    let suite = &mut survey.system.suite;
    suite.panel_version = value("version");
    suite.version = value("rocm_version").or(suite.version.take());
    if suite.panel_version.is_none() && printed.text.contains("Traceback (most recent call last)") {
        let failure = launcher_died(printed.text.trim_end().lines().next_back().unwrap_or_default());
        survey.problems.push(Diagnostic::new(Code::Rocprofv3, failure.detail, failure.advice.trim_end_matches('.')));
    } else if suite.panel_version.is_none() {
        survey.warnings.push(Diagnostic::new(
            Code::Rocprofv3,
            "it gives no version, as none before ROCm 7.0 does",
            "Counters need ROCm 6.3 or later, and Instruction needs 7.0. Before 6.3, an interrupted target saves nothing",
        ));
    }
}
