//! Checks what a file says of a GPU, a kernel or a launch against what the hardware allows. A value that cannot be true
//! is mended where the truth is certain, and is otherwise unknown. Counters are checked in `counters::plausibility`.

use super::registers::Resources;
use rgp_capture_model::words::extent;
use rgp_capture_model::{Extent, Gpu, Profile};

const MAX_WORKGROUP_SIZE: u32 = 1024;
const MAX_VGPRS: u32 = 512;
const MAX_CUS_PER_XCD: f64 = 40.0;

/// The start of an architecture's name, a number of CUs, and the only number of XCDs that has them.
const XCDS: [(&str, f64, f64); 3] = [("gfx94", 228.0, 6.0), ("gfx94", 304.0, 8.0), ("gfx950", 256.0, 8.0)];

pub(super) fn is_possible_workgroup((x, y, z): Extent) -> bool {
    (1..=MAX_WORKGROUP_SIZE).contains(&x.saturating_mul(y).saturating_mul(z))
}

/// Every kernel has some registers, so a file that says 0 does not know its code.
pub(super) fn possible_resources(mut resources: Resources) -> Resources {
    if resources.vgprs.is_some_and(|vgprs| !(1..=MAX_VGPRS).contains(&vgprs)) {
        resources.vgprs = None;
        resources.agprs = None;
        resources.static_lds_bytes = resources.static_lds_bytes.filter(|bytes| *bytes > 0);
    }
    resources.sgprs = resources.sgprs.filter(|sgprs| *sgprs > 0);
    resources
}

pub(super) const IMPOSSIBLE_REGISTERS: &str =
    "Registers are unknown where the file gives a count that no kernel can have, such as 0.";

/// Checks each GPU and each shape once, and adds a note for what it changes.
pub(super) fn check_gpus_and_launches(profile: &mut Profile) {
    for gpu in &mut profile.gpus {
        profile.notes.extend(check_xcds(gpu).filter(|note| !profile.notes.contains(note)));
    }
    let is_impossible = |block: &Extent| !is_possible_workgroup(*block);
    let Some(example) = profile.dispatches.shapes().find_map(|shape| shape.block.filter(is_impossible)) else { return };
    profile.notes.push(format!(
        "Grids and workgroups are unknown where the file gives a workgroup that no GPU can run, such as {}.",
        extent(example)
    ));
    profile.dispatches.map_shapes(|mut shape| {
        if shape.block.take_if(|block| is_impossible(block)).is_some() {
            shape.grid = None;
        }
        shape
    });
}

/// ROCm Compute Profiler writes one XCD for a model that it does not know, and cycles are summed over all of them.
fn check_xcds(gpu: &mut Gpu) -> Option<String> {
    let has_xcds = ["gfx94", "gfx95"].iter().any(|start| gpu.architecture.starts_with(start));
    let cus = *gpu.properties.get("cu_count").filter(|_| has_xcds)?;
    let given = *gpu.properties.get("num_xcc")?;
    let known = XCDS.iter().find(|(start, count, _)| gpu.architecture.starts_with(start) && *count == cus);
    if known.map_or(cus / given <= MAX_CUS_PER_XCD, |(.., xcds)| *xcds == given) {
        return None;
    }
    // The tool works the channels out from the same wrong number.
    for name in ["num_xcc", "l2_channels", "total_l2_channels"] {
        gpu.properties.remove(name);
    }
    let claim = format!("The file gives the GPU {cus} CUs and an XCD count of {given}, which cannot be");
    Some(match known {
        Some(&(.., xcds)) => {
            gpu.properties.insert("num_xcc".to_owned(), xcds);
            format!("{claim}. Such a GPU has {xcds} XCDs, and the figures use that.")
        }
        None => format!("{claim}, so shares of its cycles are unknown. Correct num_xcd in sysinfo.csv."),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::rows::read_text;

    #[test]
    fn too_few_xcds_are_mended_for_a_known_size_and_otherwise_unknown() {
        for (architecture, cus, given, expected) in [
            ("gfx942", 304.0, 1.0, Some(8.0)),
            ("gfx942", 228.0, 8.0, Some(6.0)),
            ("gfx942", 80.0, 1.0, None),
            ("gfx942", 38.0, 1.0, Some(1.0)),
            ("gfx950", 256.0, 8.0, Some(8.0)),
            ("gfx90a", 104.0, 1.0, Some(1.0)),
        ] {
            let properties = [("cu_count".to_owned(), cus), ("num_xcc".to_owned(), given)].into();
            let mut gpu = Gpu { architecture: architecture.to_owned(), properties, ..Gpu::default() };
            let note = check_xcds(&mut gpu);
            assert_eq!(gpu.properties.get("num_xcc").copied(), expected, "{architecture} {cus}");
            assert_eq!(note.is_some(), expected != Some(given), "{note:?}");
        }
    }

    #[test]
    fn an_impossible_workgroup_or_register_count_is_unknown_with_a_note() {
        let profile = read_text(
            "Kernel_Name,Start_Timestamp,End_Timestamp,VGPR_Count,SGPR_Count,LDS_Block_Size,Workgroup_Size,Grid_Size\n\
             wide,1,2,8,16,0,65536,65536\nunknown,3,4,0,0,0,1024,2048\n",
        )
        .unwrap();
        let sizes = profile.dispatches.iter().map(|launch| (launch.shape.grid, launch.shape.block));
        assert_eq!(Vec::from_iter(sizes), [(None, None), (Some((2, 1, 1)), Some((1024, 1, 1)))]);
        let resources = profile.kernels.iter().map(|kernel| [kernel.vgprs, kernel.sgprs, kernel.lds_bytes]);
        assert_eq!(Vec::from_iter(resources), [[Some(8), Some(16), Some(0)], [None; 3]]);
        assert_eq!(profile.notes.len(), 2, "{:?}", profile.notes);
    }
}
