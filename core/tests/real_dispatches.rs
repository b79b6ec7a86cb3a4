//! The dispatch readers on files that rocprofv3 wrote.

use std::path::{Path, PathBuf};

use rgp_capture_core::formats::dispatch_file::read_dispatch_file;
use rgp_capture_core::formats::kernel_trace::resources;
use rgp_capture_core::formats::table::Table;
use rgp_capture_core::model::kernel_name::bare_name;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/rocprof").join(name)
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
        let list = read_dispatch_file(&sample(file)).unwrap();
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
        let list = read_dispatch_file(&sample(file)).unwrap();
        assert_eq!([0, list.len() - 1].map(|position| list.launch(position).unwrap().index), ids);
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn every_kernel_agrees_with_rocprofv3s_own_statistics() {
    let list = read_dispatch_file(&sample(FLYDSL)).unwrap();
    assert_eq!(list.kernels().iter().map(|kernel| kernel.name.len()).max(), Some(5_214));
    let mut table = Table::open(&sample(&FLYDSL.replace("trace", "stats")), "Name").unwrap();
    let [name, calls, ns] = ["Name", "Calls", "TotalDurationNs"].map(|c| table.require(c).unwrap());
    let mut rows = 0;
    while let Some(row) = table.next_row().unwrap() {
        let kernel = list.kernels().iter().find(|kernel| kernel.name == row.text(name)).unwrap();
        assert_eq!(kernel.launches, row.integer::<u64>(calls).unwrap());
        assert_eq!(kernel.total_ns, Some(row.integer(ns).unwrap()));
        rows += 1;
    }
    assert_eq!(rows, list.kernels().len());
}

#[test]
#[ignore = "needs the real sample files"]
fn both_layouts_give_sizes_and_what_resources_they_have() {
    for (file, registers) in [(AUGUST_2025, (Some(8), Some(16))), (OCTOBER_2024, (None, None))] {
        let first = read_dispatch_file(&sample(file)).unwrap().launch(0).unwrap();
        assert_eq!((first.grid, first.block), (Some((16, 1024, 1)), Some((64, 1, 1))));
        let kernel = &resources(&sample(file)).unwrap()[0];
        assert_eq!((kernel.vgprs, kernel.sgprs), registers);
        assert_eq!((kernel.lds_bytes, kernel.scratch_bytes), (Some(0), Some(0)));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn rocprofv3s_other_files_are_refused_by_name() {
    for (file, expected) in [
        ("gfx950-hipkittens/hit_rate_counter_collection.csv", "counter collection"),
        ("gfx950-flydsl/discover_kernel_stats.csv", "statistics"),
        ("gfx950-flydsl/discover_agent_info.csv", "processors"),
    ] {
        let message = read_dispatch_file(&sample(file)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
