//! The machine's GPUs, from Linux's driver or from a tool's listing, and which of them a target uses.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::CaptureTool;
use crate::store::Claim;
use rgp_capture_model::{Code, CommandLine, Diagnostic, Remedy, System};
use rgp_capture_profile::counters::Family;

const POWER_FILE: &str = "power_dpm_force_performance_level";

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Device {
    pub architecture: String,
    /// Such as `renderD128`. Unlike the GPU's number it is the same in every container, so it can name a lock.
    pub render_node: String,
    /// Its folder in sysfs, where that is known.
    pub(super) folder: Option<PathBuf>,
    pub(super) is_simulated: bool,
    unique_id: Option<u64>,
    /// Its memory's width in bits and highest clock in MHz.
    pub(super) memory_bus: Option<(u64, u64)>,
}

/// The GPUs of this system, in ROCm's order. The simulator has a sysfs tree of its own, in its suite.
pub(crate) fn devices(system: &System) -> Vec<Device> {
    match (system.simulated, &system.suite.folder) {
        (true, Some(suite)) => {
            let found = in_sysfs(&Path::new(suite).join("sys")).into_iter();
            found.map(|device| Device { is_simulated: true, ..device }).collect()
        }
        (true, None) => Vec::new(),
        (false, _) => in_sysfs(Path::new("/sys")),
    }
}

/// The memory's width and clock of this system's GPUs of one architecture, if they all agree.
pub(super) fn memory_bus(system: &System, architecture: &str) -> Option<(u64, u64)> {
    let alike = devices(system).into_iter().filter(|device| device.architecture == architecture);
    let mut buses: BTreeSet<_> = alike.map(|device| device.memory_bus).collect();
    buses.pop_first()?.filter(|_| buses.is_empty())
}

/// The one GPU that this target can see. `None` when it sees several, or when that cannot be told.
/// A launcher that sets the variables itself can still take its child elsewhere.
pub(crate) fn used_by(target: &CommandLine, system: &System) -> Option<Device> {
    only_visible(devices(system), variable_of(target))
}

/// What must be locked to run these targets: the GPUs that they can see or, where that is not known, the machine.
pub(crate) fn claim<'a>(tool: &dyn CaptureTool, targets: impl IntoIterator<Item = &'a CommandLine>) -> Claim {
    let all = if tool.keeps_to_the_targets_gpus() { devices(&tool.identity()) } else { Vec::new() };
    let of_each = targets.into_iter().map(|target| visible(all.clone(), variable_of(target)));
    let seen = of_each.collect::<Option<Vec<_>>>().unwrap_or_default();
    let nodes: BTreeSet<String> = seen.into_iter().flatten().map(|device| device.render_node).collect();
    if nodes.is_empty() { Claim::Machine } else { Claim::Gpus(Vec::from_iter(nodes)) }
}

fn variable_of(target: &CommandLine) -> impl Fn(&str) -> Option<String> {
    let inherited = |name: &str| std::env::var(name).ok().filter(|_| !target.unset.iter().any(|unset| unset == name));
    move |name| target.env.get(name).cloned().or_else(|| inherited(name))
}

fn only_visible(all: Vec<Device>, variable: impl Fn(&str) -> Option<String>) -> Option<Device> {
    let mut visible = visible(all, variable)?;
    visible.pop().filter(|_| visible.is_empty())
}

/// ROCr's variable narrows the list first, and HIP's then counts within what is left.
fn visible(mut visible: Vec<Device>, variable: impl Fn(&str) -> Option<String>) -> Option<Vec<Device>> {
    let of_hip = |name| variable(name).filter(|list| !list.is_empty());
    let lists =
        [variable("ROCR_VISIBLE_DEVICES"), of_hip("HIP_VISIBLE_DEVICES").or_else(|| of_hip("CUDA_VISIBLE_DEVICES"))];
    for list in lists.into_iter().flatten() {
        let named = |word: &str| match word.strip_prefix("GPU-") {
            Some(hex) => {
                let id = u64::from_str_radix(hex, 16).ok()?;
                visible.iter().find(|device| device.unique_id == Some(id)).cloned()
            }
            None => visible.get(word.parse::<usize>().ok()?).cloned(),
        };
        visible = list.split(',').map(str::trim).map(named).collect::<Option<_>>()?;
    }
    Some(visible)
}

/// `sys` is `/sys`.
pub(super) fn in_sysfs(sys: &Path) -> Vec<Device> {
    let nodes = sys.join("class/kfd/kfd/topology/nodes");
    let folders = (0..).map(|node: u32| nodes.join(node.to_string())).take_while(|node| node.is_dir());
    // A container cannot read the nodes of GPUs that it was not given.
    let device = |node: PathBuf| {
        let properties = fs::read_to_string(node.join("properties")).ok()?;
        let memory = fs::read_to_string(node.join("mem_banks/0/properties")).unwrap_or_default();
        let number_in = |text: &str, key: &str| {
            let mut pairs = text.lines().filter_map(|line| line.split_once(' '));
            pairs.find(|(name, _)| *name == key)?.1.trim().parse::<u64>().ok().filter(|number| *number > 0)
        };
        let number = |key| number_in(&properties, key);
        let version = number("gfx_target_version")?;
        let render_node = format!("renderD{}", number("drm_render_minor")?);
        Some(Device {
            architecture: format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100),
            folder: Some(sys.join("class/drm").join(&render_node).join("device")),
            render_node,
            is_simulated: false,
            unique_id: number("unique_id"),
            memory_bus: number_in(&memory, "width").zip(number_in(&memory, "mem_clk_max")),
        })
    };
    folders.filter_map(device).collect()
}

/// From the `Name: gfx942` lines of `rocminfo` or of `rocprofv3 --list-avail`.
pub(super) fn in_listing(text: &str) -> Vec<Device> {
    let pairs = text.lines().filter_map(|line| line.split_once(':'));
    let names = pairs.filter(|(key, _)| key.trim().eq_ignore_ascii_case("name")).map(|(_, name)| name.trim());
    let names = names.filter(|name| name.starts_with("gfx") && name.chars().all(char::is_alphanumeric));
    names.map(|name| Device { architecture: name.to_owned(), ..Device::default() }).collect()
}

impl Device {
    /// One of the driver's files, by its path inside the device's folder.
    pub(super) fn read(&self, file: impl AsRef<Path>) -> Option<String> {
        Some(fs::read_to_string(self.folder.as_ref()?.join(file)).ok()?.trim().to_owned())
    }

    pub(super) fn open_render_node(&self) -> io::Result<File> {
        if self.is_simulated {
            return Err(io::Error::other("the simulator has no driver to ask"));
        }
        File::options().read(true).write(true).open(Path::new("/dev/dri").join(&self.render_node))
    }

    pub(super) fn power_level(&self) -> Option<String> {
        self.power_level_after(|| self.open_render_node())
    }

    /// A sleeping GPU refuses to give its level. `wake` opens its render node, which wakes it.
    fn power_level_after(&self, wake: impl FnOnce() -> io::Result<File>) -> Option<String> {
        self.read(POWER_FILE).or_else(|| {
            let _awake = self.has_power_file().then(wake)?.ok()?;
            self.read(POWER_FILE)
        })
    }

    fn has_power_file(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.join(POWER_FILE).exists())
    }

    /// How to fix the clocks by hand.
    pub(super) fn power_command(&self) -> String {
        let file = self.folder.clone().unwrap_or_default().join(POWER_FILE);
        format!("run `echo profile_standard | sudo tee {}`, and write `auto` back afterwards", file.display())
    }

    /// The warning for a power level at which the counters' clock is switched off.
    pub(super) fn power_warning(&self) -> Option<Diagnostic> {
        let architecture = &self.architecture;
        let is_ungated = ["gfx10", "gfx125"].iter().any(|series| architecture.starts_with(series));
        if Family::of(architecture) != Family::Rdna || is_ungated || !self.has_power_file() {
            return None;
        }
        let effect = "counters read 0 and thread traces are empty";
        let text = match self.power_level().as_deref() {
            Some(level @ ("auto" | "high" | "low")) => format!("{architecture} is at `{level}`, where {effect}"),
            Some(_) => return None,
            None => format!("{architecture} does not give its power level, and may be asleep; at `auto`, {effect}"),
        };
        let advice = format!("Fix the clocks for the run, or {}", self.power_command());
        Some(Diagnostic::new(Code::Gpu, text, advice).with(Remedy::FixClocks))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A processor and three GPUs, of which the last has its clocks fixed.
    pub(crate) fn machine() -> (tempfile::TempDir, Vec<Device>) {
        let sys = tempfile::tempdir().unwrap();
        let nodes = [(0, "auto"), (90010, "auto"), (110501, "auto\n"), (120001, "profile_standard\n")];
        for (node, (version, level)) in nodes.into_iter().enumerate() {
            let minor = 128 + node;
            let properties =
                format!("gfx_target_version {version}\ndrm_render_minor {minor}\nunique_id {}\n", 250 + node);
            write(&sys.path().join(format!("class/kfd/kfd/topology/nodes/{node}/properties")), &properties);
            write(&sys.path().join(format!("class/drm/renderD{minor}/device/{POWER_FILE}")), level);
        }
        let devices = in_sysfs(sys.path());
        (sys, devices)
    }

    pub(crate) fn write(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[test]
    fn only_a_recent_rdna_gpu_at_auto_is_warned_of() {
        let (_sys, devices) = machine();
        let seen = devices.iter().map(|device| (&*device.architecture, device.power_warning().is_some()));
        assert_eq!(Vec::from_iter(seen), [("gfx90a", false), ("gfx1151", true), ("gfx1201", false)]);
        assert!(devices[1].power_warning().unwrap().advice.contains("renderD130"));
        assert_eq!(Device { architecture: "gfx1250".into(), ..devices[1].clone() }.power_warning(), None);
    }

    #[test]
    fn a_gpu_that_refuses_its_level_is_woken_or_else_warned_of() {
        let (_sys, devices) = machine();
        let asleep = Device { is_simulated: true, ..devices[1].clone() };
        let file = asleep.folder.as_ref().unwrap().join(POWER_FILE);
        // A folder exists and cannot be read, like the file of a sleeping GPU.
        fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
        assert!(asleep.power_warning().unwrap().text.contains("may be asleep"));
        let wake = || {
            fs::remove_dir(&file)?;
            write(&file, "auto");
            tempfile::tempfile()
        };
        assert_eq!(asleep.power_level_after(wake).as_deref(), Some("auto"));
    }

    #[test]
    fn a_targets_gpu_is_known_only_when_it_can_see_no_other() {
        let (_sys, devices) = machine();
        for (variables, expected) in [
            ("", None),
            ("HIP=1", Some("renderD130")),
            ("HIP=0,1", None),
            ("HIP=7", None),
            ("HIP=2 CUDA=0", Some("renderD131")),
            ("HIP= CUDA=0", Some("renderD129")),
            ("ROCR=2,0 HIP=1", Some("renderD129")),
            ("ROCR=GPU-00000000000000fc", Some("renderD130")),
            ("ROCR=", None),
        ] {
            let variable = |name: &str| {
                let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.find(|(start, _)| name.starts_with(start)).map(|(_, value)| value.to_owned())
            };
            let found = only_visible(devices.clone(), variable).map(|device| device.render_node);
            assert_eq!(found.as_deref(), expected, "{variables}");
        }
        assert_eq!(only_visible(devices[..1].to_vec(), |_| None).as_ref(), devices.first());
    }

    #[test]
    fn a_listing_gives_gpus_but_not_processors_or_instruction_sets() {
        let listing = "  Name:   AMD EPYC\n  Name:   gfx942  \n    Name: amdgcn-amd-amdhsa--gfx942\nNAME:gfx1100\n";
        let names: Vec<_> = in_listing(listing).into_iter().map(|device| device.architecture).collect();
        assert_eq!(names, ["gfx942", "gfx1100"]);
    }
}
