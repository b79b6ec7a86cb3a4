//! The dispatch readers on files that rocprofv3 wrote.

use std::path::{Path, PathBuf};

use rgp_capture_core::import;
use rgp_capture_model::{DispatchList, bare_name};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/rocprof").join(name)
}

fn list_of(name: &str) -> DispatchList {
    import::dispatch_list(&sample(name), None).unwrap()
}

const DECODE: &str = "gfx1151-llama/decode_kernel_trace.csv";
const PREFILL: &str = "gfx1151-llama/prefill_kernel_trace.csv";
const FLYDSL: &str = "gfx950-flydsl/discover_kernel_trace.csv";
const AUGUST_2025: &str = "sdk-doc-samples/2025-08_kernel_trace.csv";
const OCTOBER_2024: &str = "sdk-doc-samples/2024-10_kernel_trace.csv";

#[test]
#[ignore = "needs the real sample files"]
fn kernel_traces_give_their_totals_and_costliest_kernel() {
    for (file, rows, names, total_ns, (name, launches, ns)) in [
        (DECODE, 144, 17, 1_857_381, ("mul_mat_vec_q<(ggml_type)13, 1, false, false>", 10, 807_978)),
        (PREFILL, 1_128, 27, 66_066_571, ("mul_mat_q<(ggml_type)12, 128, false>", 131, 30_831_252)),
        (FLYDSL, 45, 19, 1_995_814, ("flash_attn_func_kernel_0", 9, 839_765)),
        (AUGUST_2025, 9, 4, 96_160, ("addition_kernel", 3, 34_040)),
        (OCTOBER_2024, 7, 3, 795_453, ("addition_kernel", 4, 413_506)),
    ] {
        let list = list_of(file);
        let kernels = list.kernels();
        assert_eq!((list.len(), kernels.len(), list.total_ns()), (rows, names, Some(total_ns)));
        let costliest = (0..names).max_by_key(|&kernel| kernels[kernel].total_ns).unwrap();
        assert_eq!(list.matching_kernels(name), [costliest], "{file}");
        assert_eq!((kernels[costliest].launches, kernels[costliest].total_ns), (launches, Some(ns)));
        assert!(list.launches().is_sorted_by_key(|launch| launch.index));
        assert!(kernels.is_sorted_by_key(|kernel| kernel.first_index));

        for (kernel, summary) in kernels.iter().enumerate() {
            assert!(!bare_name(&summary.name).contains('<'), "{}", summary.name);
            let first = list.find(&list.name_to_store(kernel), 1, None).unwrap();
            assert_eq!(list.position_of(summary.first_index), Some(first));
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn dispatch_ids_are_kept() {
    for (file, ids) in [(DECODE, [164, 4_897]), (PREFILL, [4_673, 5_800])] {
        let list = list_of(file);
        assert_eq!([0, list.len() - 1].map(|position| list.launch(position).unwrap().index), ids);
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn every_kernel_agrees_with_rocprofv3s_own_statistics() {
    let list = list_of(FLYDSL);
    assert_eq!(list.kernels().iter().map(|kernel| kernel.name.len()).max(), Some(5_214));
    let mut table = csv::Reader::from_path(sample(&FLYDSL.replace("trace", "stats"))).unwrap();
    let mut rows = 0;
    for row in table.records().map(Result::unwrap) {
        let kernel = list.kernels().iter().find(|kernel| kernel.name == row[0]).unwrap();
        assert_eq!((kernel.launches, kernel.total_ns), (row[1].parse().unwrap(), row[2].parse().ok()));
        rows += 1;
    }
    assert_eq!(rows, list.kernels().len());
}

#[test]
#[ignore = "needs the real sample files"]
fn both_layouts_give_sizes_and_what_resources_they_have() {
    for (file, registers) in [(AUGUST_2025, (Some(8), Some(16))), (OCTOBER_2024, (None, None))] {
        let first = list_of(file).launch(0).unwrap();
        assert_eq!((first.grid, first.block), (Some((16, 1024, 1)), Some((64, 1, 1))));
        let imported = import::read(&[sample(file)], &mut |_| {}).unwrap();
        let profile = imported.profile(&imported.manifest.captures[0].attempts[0]).unwrap().unwrap();
        let shape = profile.dispatches.at(0).shape;
        let kernel = profile.kernel_of(shape);
        assert_eq!((kernel.vgprs, kernel.sgprs), registers);
        assert_eq!((shape.lds_bytes.or(kernel.lds_bytes), kernel.scratch_bytes), (Some(0), Some(0)));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_counter_file_is_listed_with_a_remark_and_other_files_are_refused_by_name() {
    let counted = list_of("gfx950-hipkittens/hit_rate_counter_collection.csv");
    assert_eq!((counted.len(), counted.kernels().len()), (241, 30));
    assert!(counted.remarks[0].contains("of a counter run"));
    for (file, expected) in [
        ("gfx950-flydsl/discover_kernel_stats.csv", "statistics"),
        ("gfx950-flydsl/discover_agent_info.csv", "describes the machine"),
    ] {
        let message = import::dispatch_list(&sample(file), None).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
