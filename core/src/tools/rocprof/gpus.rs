//! The machine's GPUs and their power levels, from the kernel driver or from a tool's listing.

use std::fs;
use std::path::{Path, PathBuf};

use crate::counters::metrics::Family;
use crate::model::diagnostic::{Code, Diagnostic, Remedy};

const POWER_FILE: &str = "power_dpm_force_performance_level";

#[derive(Debug, Clone, PartialEq)]
pub struct Device {
    pub architecture: String,
    pub power_file: Option<PathBuf>,
}

/// `sys` is `/sys`.
pub fn in_sysfs(sys: &Path) -> Vec<Device> {
    let nodes = sys.join("class/kfd/kfd/topology/nodes");
    let folders = (0..).map(|node: u32| nodes.join(node.to_string())).take_while(|node| node.is_dir());
    // A container cannot read the nodes of GPUs that it was not given.
    let nodes = folders.filter_map(|node| fs::read_to_string(node.join("properties")).ok());
    let device = |properties: String| {
        let number = |key: &str| {
            let mut pairs = properties.lines().filter_map(|line| line.split_once(' '));
            pairs.find(|(name, _)| *name == key)?.1.trim().parse::<u32>().ok().filter(|n| *n > 0)
        };
        let version = number("gfx_target_version")?;
        let render = number("drm_render_minor").map(|minor| format!("class/drm/renderD{minor}/device"));
        Some(Device {
            architecture: format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100),
            power_file: render.map(|folder| sys.join(folder).join(POWER_FILE)),
        })
    };
    nodes.filter_map(device).collect()
}

/// From the `Name: gfx942` lines of `rocminfo` or of `rocprofv3 --list-avail`.
pub fn in_listing(text: &str) -> Vec<Device> {
    let pairs = text.lines().filter_map(|line| line.split_once(':'));
    let names = pairs.filter(|(key, _)| key.trim().eq_ignore_ascii_case("name")).map(|(_, name)| name.trim());
    let names = names.filter(|name| name.starts_with("gfx") && name.chars().all(char::is_alphanumeric));
    names.map(|name| Device { architecture: name.to_owned(), power_file: None }).collect()
}

impl Device {
    /// The warning for a power level at which the counters' clock is switched off.
    pub fn power_warning(&self) -> Option<Diagnostic> {
        let architecture = &self.architecture;
        let is_gated = Family::of(architecture) == Family::Rdna && !architecture.starts_with("gfx10");
        let file = self.power_file.as_ref().filter(|_| is_gated)?;
        (fs::read_to_string(file).ok()?.trim() == "auto").then(|| {
            Diagnostic::new(
                Code::Gpu,
                format!("{architecture} is at `auto`, where counters read 0 and thread traces are empty"),
                format!(
                    "Fix the clocks for the run. Or run `echo profile_standard | sudo tee {}`, and write `auto` back \
                     afterwards",
                    file.display()
                ),
            )
            .with(Remedy::FixClocks)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_recent_rdna_gpu_at_auto_is_warned_of() {
        let sys = tempfile::tempdir().unwrap();
        let write = |path: String, text: &str| {
            let path = sys.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        let nodes = [(0, "auto"), (90010, "auto"), (110501, "auto\n"), (120001, "profile_standard\n")];
        for (node, (version, level)) in nodes.into_iter().enumerate() {
            let minor = 128 + node;
            let properties = format!("gfx_target_version {version}\ndrm_render_minor {minor}\n");
            write(format!("class/kfd/kfd/topology/nodes/{node}/properties"), &properties);
            write(format!("class/drm/renderD{minor}/device/{POWER_FILE}"), level);
        }
        let devices = in_sysfs(sys.path());
        let seen = devices.iter().map(|device| (&*device.architecture, device.power_warning().is_some()));
        assert_eq!(Vec::from_iter(seen), [("gfx90a", false), ("gfx1151", true), ("gfx1201", false)]);
        assert!(devices[1].power_warning().unwrap().advice.contains("renderD130"));
    }

    #[test]
    fn a_listing_gives_gpus_but_not_processors_or_instruction_sets() {
        let listing = "  Name:   AMD EPYC\n  Name:   gfx942  \n    Name: amdgcn-amd-amdhsa--gfx942\nNAME:gfx1100\n";
        let names: Vec<_> = in_listing(listing).into_iter().map(|device| device.architecture).collect();
        assert_eq!(names, ["gfx942", "gfx1100"]);
    }
}
