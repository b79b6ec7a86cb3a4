//! Asks rocprofv3 for its version, and the machine for its GPUs.

use std::path::Path;
use std::time::Duration;

use super::gpus::{self, Device};
use super::install;
use crate::model::command::CommandLine;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::system::{Survey, System};
use crate::process::child::{Printed, query};
use crate::process::keeper::link::SpawnSpec;

const QUERY_LIMIT: Duration = Duration::from_secs(20);

pub fn survey(program: &Path, system: System, keeper: &Path, limit: Duration) -> Survey {
    let ask = |program: &Path, args: &[&str]| {
        let command = CommandLine::new(program, args.iter().copied(), std::env::temp_dir());
        query(keeper, &SpawnSpec::new(command, false), limit.min(QUERY_LIMIT))
    };
    let mut survey = Survey { system, ..Survey::default() };
    match ask(program, &["--version"]) {
        Ok(printed) => take_version(&printed, &mut survey),
        Err(error) => {
            let remedy = "It is a Python script: check that python3 is installed";
            survey.problems.push(Diagnostic::new(Code::Rocprofv3, format!("it does not start: {error}"), remedy));
        }
    }

    let listed_by = |name: &str, args: &[&str]| {
        let beside = which::which(install::root(program).join("bin").join(name));
        let tool = beside.or_else(|_| which::which(program.with_file_name(name))).or_else(|_| which::which(name));
        Some(gpus::in_listing(&ask(&tool.ok()?, args).ok()?.text)).filter(|devices| !devices.is_empty())
    };
    let devices = if survey.system.simulated {
        // The machine's own GPU takes no part; the simulator's catalogue names the one it plays.
        let catalogue =
            install::catalogue_of(Some(program), Some(install::root(program).join("share/rocprofiler-sdk")));
        let names = catalogue.map(|catalogue| catalogue.architectures().to_vec()).unwrap_or_default();
        names.into_iter().map(|architecture| Device { architecture, power_file: None }).collect()
    } else {
        let in_sysfs = Some(gpus::in_sysfs(Path::new("/sys"))).filter(|devices| !devices.is_empty());
        let found = in_sysfs.or_else(|| listed_by("rocminfo", &[]));
        found.or_else(|| listed_by("rocprofv3-avail", &["info", "--pmc"])).unwrap_or_default()
    };
    survey.warnings.extend(devices.iter().filter_map(Device::power_warning));
    survey.system.gpus = devices.into_iter().map(|device| device.architecture).collect();
    match survey.system.gpus.as_slice() {
        [] => survey.warnings.push(Diagnostic::new(
            Code::Gpu,
            "neither the driver nor rocminfo lists an AMD GPU, so a probe run will have to name it",
            "Check that amdgpu is loaded, and that you can open /dev/kfd",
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
    (suite.panel_version, suite.version) = (value("version"), value("rocm_version").or(suite.version.take()));
    if suite.panel_version.is_none() {
        survey.warnings.push(Diagnostic::new(
            Code::Rocprofv3,
            "it gives no version, as none before ROCm 7.0 does",
            "Counters need ROCm 6.3 or later, and Instruction needs 7.0",
        ));
    }
}
