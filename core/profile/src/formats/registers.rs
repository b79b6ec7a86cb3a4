//! A kernel's resources as AMD's tools report them, and the corrections that some GPUs need.

use rgp_capture_model::{Architecture, Kernel};

/// From gfx90a on, a kernel's VGPRs and AGPRs together are a multiple of this.
const GRANULE: u32 = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Resources {
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    /// The LDS, without the dynamic part, which belongs to a launch.
    pub static_lds_bytes: Option<u32>,
    pub scratch_bytes: Option<u32>,
    pub wave_size: Option<u32>,
}

impl Resources {
    pub(super) fn kernel(self, name: &str) -> Kernel {
        Kernel {
            name: name.to_owned(),
            vgprs: self.vgprs,
            agprs: self.agprs,
            sgprs: self.sgprs,
            lds_bytes: self.static_lds_bytes,
            scratch_bytes: self.scratch_bytes,
            wave_size: self.wave_size,
            ..Kernel::default()
        }
    }
}

/// Until May 2026 rocprofiler-sdk reported half of a gfx950 kernel's vector registers, all as VGPRs.
/// Files do not say which kind wrote them, but the counts often show it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Gfx950Evidence {
    is_halved: bool,
    is_right: bool,
}

impl Gfx950Evidence {
    /// Takes in a kernel that was loaded on a gfx950, launched or not.
    pub(super) fn see(&mut self, resources: &Resources) {
        match (resources.vgprs, resources.agprs) {
            (None, _) => {}
            (_, Some(1..)) => self.is_right = true,
            (Some(vgprs), Some(0)) => self.is_halved |= !vgprs.is_multiple_of(GRANULE),
            // The column for AGPRs is older than the correction.
            (Some(_), None) => self.is_halved = true,
        }
    }
}

/// Corrects each kernel for the architecture that it ran on, and gives a note if users should know.
pub(super) fn settle(kernels: &mut [(&str, Resources)], mut evidence: Gfx950Evidence) -> Option<String> {
    for (_, resources) in kernels.iter().filter(|(architecture, _)| *architecture == "gfx950") {
        evidence.see(resources);
    }
    // Of the GPUs that rocprofv3 supports only gfx950 gives such counts: RDNA always reports 128 SGPRs.
    let may_be_halved = kernels.iter().any(|(architecture, resources)| {
        let is_odd = resources.agprs == Some(0) && resources.vgprs.is_some_and(|vgprs| vgprs % GRANULE == GRANULE / 2);
        architecture.is_empty() && is_odd && resources.sgprs.is_some_and(|sgprs| sgprs < 128)
    });
    // On RDNA every wave gets that many, and no kernel on any GPU can use them all.
    for (_, resources) in kernels.iter_mut() {
        resources.sgprs.take_if(|sgprs| *sgprs == 128);
    }
    let mut note = None;
    for (architecture, resources) in kernels.iter_mut().filter(|(_, resources)| resources.vgprs.is_some()) {
        if Architecture::of(architecture).lacks_agprs() {
            resources.agprs = Some(0);
        }
        if architecture.is_empty() && may_be_halved {
            resources.vgprs = None;
            resources.agprs = None;
            note = Some(
                "VGPR counts are unknown: they look like gfx950's, of which profilers before May 2026 report half, but \
                 no file names the GPU. Keep the run's agent_info.csv or sysinfo.csv beside its other files.",
            );
        }
        if *architecture != "gfx950" || (evidence.is_right && !evidence.is_halved) {
            continue;
        }
        resources.agprs = None;
        if evidence.is_halved && !evidence.is_right {
            resources.vgprs = resources.vgprs.and_then(|vgprs| vgprs.checked_mul(2));
            note = Some(
                "This version of the profiler reports half of gfx950's vector registers, so the counts were doubled. \
                 They include any accumulation registers.",
            );
        } else {
            resources.vgprs = None;
            note = Some(
                "VGPR counts are unknown: profilers before May 2026 report half of gfx950's, and this run's counts \
                 do not show which version wrote them.",
            );
        }
    }
    // The tools call AGPRs whatever is left of the allocation, and half a granule may be only its padding.
    for (_, resources) in kernels.iter_mut().filter(|(architecture, _)| *architecture != "gfx908") {
        resources
            .agprs
            .take_if(|agprs| *agprs == GRANULE / 2 && resources.vgprs.is_some_and(|vgprs| vgprs % GRANULE == *agprs));
    }
    note.map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gfx950s_counts_are_doubled_kept_or_unknown_by_what_the_run_shows() {
        let first_kernel = |architecture, counts: &[(u32, Option<u32>)]| {
            let resources =
                |&(vgprs, agprs)| Resources { vgprs: Some(vgprs), agprs, sgprs: Some(32), ..Resources::default() };
            let mut kernels: Vec<_> = counts.iter().map(|counts| (architecture, resources(counts))).collect();
            let note = settle(&mut kernels, Gfx950Evidence::default());
            (kernels[0].1.vgprs, kernels[0].1.agprs, note.is_some())
        };
        assert_eq!(first_kernel("gfx950", &[(128, Some(0)), (4, Some(0))]), (Some(256), None, true));
        assert_eq!(first_kernel("gfx950", &[(128, None)]), (Some(256), None, true));
        assert_eq!(first_kernel("gfx950", &[(128, Some(0)), (4, Some(4))]), (Some(128), Some(0), false));
        assert_eq!(first_kernel("gfx950", &[(128, Some(0))]), (None, None, true));
        assert_eq!(first_kernel("", &[(124, Some(0))]), (None, None, true));
        assert_eq!(first_kernel("", &[(124, Some(4))]), (Some(124), None, false));
        assert_eq!(first_kernel("gfx942", &[(124, Some(132))]), (Some(124), Some(132), false));
        assert_eq!(first_kernel("gfx90a", &[(12, None)]), (Some(12), None, false));
        assert_eq!(first_kernel("gfx1100", &[(24, None)]), (Some(24), Some(0), false));
    }
}
