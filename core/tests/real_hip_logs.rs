//! The log reader on logs of AMD's real HIP runtime, against a record of the packets that reached the GPU.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rgp_capture_model::DispatchList;
use rgp_capture_profile::formats::{HipLogReader, read_log};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/hip-logs")
}

fn list(name: &str) -> DispatchList {
    let file = File::open(folder().join(name)).unwrap();
    if name.ends_with(".gz") { read_log(flate2::read::GzDecoder::new(file)) } else { read_log(file) }.unwrap()
}

/// Each launch as a line of the record begins, where the log gives its sizes.
fn sizes(list: &DispatchList) -> Vec<Option<String>> {
    let line = |((x, y, z), (a, b, c))| format!("threads={},{},{} block={a},{b},{c} ", x * a, y * b, z * c);
    list.launches().map(|launch| launch.grid.zip(launch.block).map(line)).collect()
}

#[test]
#[ignore = "needs the real sample files"]
fn every_log_lists_its_true_dispatches() {
    // These two cannot list everything, and have tests of their own.
    let partial = ["hip7.2-graph.level3.log", "hip7.2-child.level4.log"];
    let mut checked = 0;
    for entry in fs::read_dir(folder()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let truth = name.split_once(".level").map(|(stem, _)| folder().join(format!("{stem}.truth")));
        let Some(truth) = truth.filter(|truth| truth.exists() && !partial.contains(&name.as_str())) else {
            continue;
        };
        let truth = fs::read_to_string(truth).unwrap();
        let mut unmatched: Vec<_> = truth.lines().collect();
        let list = list(&name);
        assert_eq!((list.len(), &list.failure), (unmatched.len(), &None), "{name}");
        let mut without_sizes = 0;
        for (launch, sizes) in list.launches().zip(sizes(&list)) {
            let Some(sizes) = sizes else {
                without_sizes += usize::from(!list.kernels()[launch.kernel].internal);
                continue;
            };
            // The record's order holds within a stream only.
            let position = unmatched.iter().position(|line| line.starts_with(&sizes));
            unmatched.remove(position.unwrap_or_else(|| panic!("{name}: nothing ran with {sizes}")));
        }
        // At level 3, no line has the sizes of `hipLaunchKernelExC`.
        assert_eq!(without_sizes, usize::from(name == "hip7.2-apis.level3.log"), "{name}");
        checked += 1;
    }
    assert_eq!(checked, 11);
}

#[test]
#[ignore = "needs the real sample files"]
fn building_a_graph_is_not_launching_it() {
    let launches = |list: &DispatchList| {
        Vec::from_iter(list.launches().map(|it| format!("{:.1}{}", list.kernels()[it.kernel].name, it.grid.unwrap().0)))
    };
    let full = list("hip7.2-graph.level5.log");
    assert_eq!(launches(&full), ["a61", "a62", "b63", "a62", "b63", "a62", "b63", "b64"]);
    assert_eq!(full.remarks, [""; 0]);
    let shallow = list("hip7.2-graph.level3.log");
    assert_eq!(launches(&shallow), ["a61", "b64"]);
    assert!(shallow.remarks[0].contains("3 graph launches. Save it with AMD_LOG_LEVEL=5"), "{:?}", shallow.remarks);
}

#[test]
#[ignore = "needs the real sample files"]
fn two_processes_are_numbered_apart() {
    let list = list("hip7.2-child.level4.log");
    assert_eq!(Vec::from_iter(list.launches().map(|launch| launch.grid.unwrap().0)), [31, 41, 32, 42, 33, 43]);
    assert!(list.remarks[0].contains("2 dispatches are left out"), "{:?}", list.remarks);
}

#[test]
#[ignore = "needs the real sample files"]
fn without_thread_ids_a_grid_is_right_or_said_to_be_missing() {
    let list = list("hip7.2-threads.level3.log.gz");
    let mut missing = 0;
    assert_eq!(list.kernels().len(), 2);
    for kernel in list.kernels() {
        let grid = if kernel.name.starts_with('a') { (51, 1, 1) } else { (52, 1, 1) };
        assert_eq!(kernel.launches, 2000);
        assert!(kernel.shapes.iter().all(|shape| shape.grid.is_none_or(|known| known == grid)), "{kernel:?}");
        missing += kernel.shapes.iter().filter(|shape| shape.grid.is_none()).map(|shape| shape.launches).sum::<u64>();
    }
    let remark = &list.remarks[0];
    assert!(remark.replace(',', "").contains(&format!("{missing} launches")) && remark.contains("LEVEL=5"), "{remark}");
}

#[test]
#[ignore = "needs the real sample files"]
fn the_runtimes_own_error_is_the_cause_and_the_one_line_shown() {
    for (name, cause, shown) in [
        ("hip7.2-no-device.level3.log", "found no GPU (hipErrorNoDevice)", "hipMalloc: Returned hipErrorNoDevice"),
        ("hip7.2-wrong-arch.level3.log", "--offload-arch=gfx1201", "No compatible code objects"),
    ] {
        assert!(list(name).failure.unwrap().contains(cause), "{name}");
        let log = fs::read_to_string(folder().join(name)).unwrap();
        let mut reader = HipLogReader::default();
        let lines: Vec<_> = log.lines().filter_map(|line| reader.target_text(line)).collect();
        assert!(matches!(lines[..], [only] if only.contains(shown)), "{lines:?}");
    }
    assert!(list("hip6.4-refused.level3.log").remarks[0].contains("refused 1 launch (hipErrorInvalidValue)"));
}
