//! Fixes a Radeon's clocks without root, through a context on its render node. Not yet run on hardware.
//!
//! The driver puts the earlier power level back when the context closes, so also when we are killed.

use std::fs::File;
use std::io;

use super::gpus::Device;
use rgp_capture_model::{Code, Diagnostic};
use rgp_capture_profile::counters::Family;

/// The levels with a fixed clock, at which the counters also run.
const FIXED_LEVELS: [&str; 2] = ["profile_standard", "profile_peak"];

/// The whole GPU's clocks stay fixed for as long as this lives.
#[derive(Debug)]
pub(crate) struct FixedClocks {
    /// `None` when someone else had fixed them.
    _render_node: Option<File>,
    /// As read back from the driver.
    pub level: String,
}

impl FixedClocks {
    pub(crate) fn hold(device: &Device) -> Result<Self, Diagnostic> {
        Self::hold_with(device, || driver::set_standard_level(device.open_render_node()?))
    }

    fn hold_with(device: &Device, set: impl FnOnce() -> io::Result<File>) -> Result<Self, Diagnostic> {
        let fixed_level = || device.power_level().filter(|level| FIXED_LEVELS.contains(&level.as_str()));
        let refusal = |reason: &str, advice: String| {
            Diagnostic::new(
                Code::Gpu,
                format!("the clocks of {} cannot be fixed: {reason}", device.architecture),
                advice,
            )
        };
        if let Some(level) = fixed_level() {
            return Ok(Self { _render_node: None, level });
        }
        if Family::of(&device.architecture) != Family::Rdna {
            let advice = "With root, `amd-smi set --perf-determinism` caps the clock".to_owned();
            return Err(refusal("only Radeons offer that without root", advice));
        }
        let by_hand = || format!("Instead, {}", device.power_command());
        let render_node = set().map_err(|error| match error.kind() {
            io::ErrorKind::ResourceBusy => refusal("another program holds them", "End that program".to_owned()),
            io::ErrorKind::PermissionDenied => refusal(&error.to_string(), "Join the group `render`".to_owned()),
            _ => refusal(&error.to_string(), by_hand()),
        })?;
        match fixed_level() {
            Some(level) => Ok(Self { _render_node: Some(render_node), level }),
            None => {
                let level = device.power_level().map_or("cannot be read".to_owned(), |level| format!("is `{level}`"));
                Err(refusal(&format!("the driver agreed, but the power level {level}"), by_hand()))
            }
        }
    }
}

#[cfg(unix)]
mod driver {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;

    // From the kernel's `amdgpu_drm.h`, 5.18 and later.
    const ALLOCATE_CONTEXT: u32 = 1;
    const SET_STABLE_PSTATE: u32 = 6;
    const PSTATE_STANDARD: u32 = 1;

    // `union drm_amdgpu_ctx`: in go the operation, its flags, the context and a priority; out comes a new context.
    nix::ioctl_readwrite!(amdgpu_context, b'd', 0x42, [u32; 4]);

    pub(crate) fn set_standard_level(node: File) -> io::Result<File> {
        let call = |mut words: [u32; 4]| {
            // SAFETY: the file is open, and `words` has the 16 bytes that the request's number states.
            unsafe { amdgpu_context(node.as_raw_fd(), &mut words) }.map(|_| words[0])
        };
        let context = call([ALLOCATE_CONTEXT, 0, 0, 0])?;
        call([SET_STABLE_PSTATE, PSTATE_STANDARD, context, 0])?;
        Ok(node)
    }
}

#[cfg(windows)]
mod driver {
    pub(crate) fn set_standard_level(_: std::fs::File) -> std::io::Result<std::fs::File> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::gpus::tests::{machine, write};

    #[test]
    fn clocks_count_as_fixed_only_when_the_level_reads_back() {
        let (_sys, devices) = machine();
        let [instinct, radeon, fixed] = &devices[..] else { panic!("{devices:?}") };
        let unasked = || panic!("the driver must not be asked");
        assert_eq!(FixedClocks::hold_with(fixed, unasked).unwrap().level, "profile_standard");
        assert!(FixedClocks::hold_with(instinct, unasked).unwrap_err().text.contains("only Radeons"));

        let busy = FixedClocks::hold_with(radeon, || Err(io::ErrorKind::ResourceBusy.into())).unwrap_err();
        assert!(busy.text.contains("another program"));
        assert!(FixedClocks::hold_with(radeon, tempfile::tempfile).unwrap_err().text.contains("level is `auto`"));
        let obey = || {
            write(&radeon.folder.as_ref().unwrap().join("power_dpm_force_performance_level"), "profile_standard\n");
            tempfile::tempfile()
        };
        assert_eq!(FixedClocks::hold_with(radeon, obey).unwrap().level, "profile_standard");
    }
}
