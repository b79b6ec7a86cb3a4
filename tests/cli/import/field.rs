//! Real and assembled files of AMD's tools, each with a value that was worked out without us.

use std::fs::File;
use std::io::Read;

use serde_json::{Value, json};

use super::{figure, reading, shared};
use crate::sandbox::{Sandbox, attempt, statuses};

fn field(path: &str) -> String {
    shared(&format!("field/{path}"))
}

fn import(sandbox: &Sandbox, path: &str, code: i32) -> Value {
    sandbox.cli(&["import", &field(path), "--json"]).json(code)
}

/// The report on a path, which makes no session.
fn summary(sandbox: &Sandbox, path: &str) -> Value {
    let report = sandbox.cli(&["summary", &field(path), "--json"]).json(0);
    assert!(!sandbox.path("home/sessions").exists());
    report
}

#[test]
#[ignore = "reads ../shared"]
fn dead_counters_fail_and_true_zeros_do_not() {
    let sandbox = Sandbox::new();
    let dead = import(&sandbox, "1-dead-counters/auto", 1);
    assert!(attempt(&dead, 0).to_string().contains("power level `auto`"));
    assert_eq!(figure(&dead, "valu_gflops"), None);

    let passes = |manifest: &Value| manifest["captures"][0]["attempts"].as_array().unwrap().len();
    let zeros = import(&sandbox, "3-true-zeros/rocprof_counters_example", 0);
    assert_eq!((statuses(&zeros), passes(&zeros)), (vec!["captured"], 12));
    assert_eq!(zeros["captures"][0]["variant"], "rocprof_counters_example");
    let parent = import(&sandbox, "3-true-zeros", 0);
    assert_eq!((statuses(&parent), passes(&parent)), (vec!["captured"; 2], 12));
    let read = import(&sandbox, "2-gfx12-fabric/read", 0);
    assert_eq!((statuses(&read), passes(&read)), (vec!["captured"], 3));
}

#[test]
#[ignore = "reads ../shared"]
fn each_field_input_gives_its_right_figure() {
    let sandbox = Sandbox::new();
    for (path, id, expected) in [
        ("1-dead-counters/profile_standard", "valu_gflops", Some(276.1)),
        ("2-gfx12-fabric/read", "memory_read_gbps", Some(171.4)),
        ("2-gfx12-fabric/with-control", "memory_read_gbps", None),
        ("2-gfx12-fabric/write", "memory_write_gbps", Some(172.7)),
        ("3-true-zeros/rocprof_counters_example", "valu_busy_percent", Some(18.15)),
        ("3-true-zeros/rocprof_counters_example", "salu_busy_percent", Some(10.74)),
        ("3-true-zeros/rocprof_counters_example", "active_threads", Some(64.0)),
        ("3-true-zeros/rocprof_counters_example", "lds_instructions_per_wave", Some(0.0)),
        ("5-compute-long/MI300X", "l2_gbps", Some(3653.0)),
        ("5-compute-long/MI300X", "valu_giops", Some(844.5)),
        ("5-compute-long/StrixHalo", "memory_read_gbps", Some(185.2)),
        ("5-compute-long/StrixHalo", "valu_gflops", Some(187.1)),
        ("6-compare/16MiB", "waves", Some(32_770.0)),
        ("6-compare/512MiB", "waves", Some(1_049_000.0)),
        ("7-formats/rocpd/kernels_results.db", "vgprs", Some(248.0)),
        ("7-formats/rocpd/counters_results.db", "valu_gflops", Some(276.1)),
        ("7-formats/json", "vgprs", Some(248.0)),
        ("7-formats/att", "vgprs", Some(248.0)),
        ("7-formats/compute-wide", "l2_gbps", Some(1372.0)),
        ("7-formats/compute-wide", "l2_hit_percent", Some(33.77)),
        ("7-formats/compute-wide", "waves", Some(16_380.0)),
        ("8-wave-cycles-zero", "achieved_occupancy_percent", None),
    ] {
        let manifest = import(&sandbox, path, 0);
        assert_eq!(statuses(&manifest), ["captured"], "{path}");
        assert_eq!(figure(&manifest, id), expected, "{path}: {}", manifest["captures"][0]["figures"]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn every_format_lists_its_dispatches() {
    let sandbox = Sandbox::new();
    for (path, launches, kernels) in [
        ("rocpd/kernels_results.db", 45, 19),
        ("rocpd/merged.db", 4, 2),
        ("rocpd2csv", 4, 2),
        ("rocpd2csv/out_kernel_trace.csv", 4, 2),
        ("json/kernels_results.json", 45, 19),
        ("pytorch/mi210_eager.pt.trace.json.gz", 562, 45),
        ("pytorch/mi300_graph.pt.trace.json.gz", 425, 24),
        ("att", 1, 1),
        ("compute-wide", 3, 1),
    ] {
        let list = sandbox.cli(&["dispatches", &field(&format!("7-formats/{path}")), "--json"]).json(0);
        assert_eq!((&list["total"], list["kernels"].as_array().unwrap().len()), (&launches.into(), kernels), "{path}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn an_export_carries_rows_and_nothing_private_of_a_database_or_json() {
    let sandbox = Sandbox::new();
    for path in ["rocpd", "json", "pytorch", "compute-wide"] {
        let manifest = import(&sandbox, &format!("7-formats/{path}"), 0);
        let zip = format!("{path}.zip");
        sandbox.cli(&["export", manifest["session"].as_str().unwrap(), "--to", &zip, "--json"]).json(0);
        let mut entries = zip::ZipArchive::new(File::open(sandbox.path(&zip)).unwrap()).unwrap();
        for at in 0..entries.len() {
            let mut bytes = Vec::new();
            entries.by_index(at).unwrap().read_to_end(&mut bytes).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            assert!(["example-host", "example-user", "PLANTED-"].iter().all(|word| !text.contains(word)), "{path}");
        }
        let listed = |source: &str| sandbox.cli(&["dispatches", source, "--json"]).json(0)["kernels"].clone();
        assert_eq!(listed(&zip), listed(&field(&format!("7-formats/{path}"))), "{path}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_figure_that_cannot_be_right_is_absent_with_its_reason() {
    let sandbox = Sandbox::new();
    for (path, id, reason) in [
        ("2-gfx12-fabric/with-control", "memory_read_gbps", "256-byte reads"),
        ("5-compute-long/StrixHalo", "l0_hit_percent", "another TCP counter"),
        ("8-wave-cycles-zero", "achieved_occupancy_percent", "although waves ran"),
    ] {
        let variant = &summary(&sandbox, path)["variants"][0];
        assert!(variant["figures"][id].is_null() && variant["unknown"][id].to_string().contains(reason), "{variant}");
    }
    let dead = sandbox.cli(&["summary", &field("1-dead-counters/auto")]);
    assert!(dead.code != Some(0) && dead.stdout.is_empty() && dead.stderr.contains("power level `auto`"));
}

#[test]
#[ignore = "reads ../shared"]
fn a_workloads_sysinfo_gives_its_gpu_and_the_peaks_that_it_has_clocks_for() {
    let sandbox = Sandbox::new();
    // 128 bytes for each of 128 channels in each cycle at 2.1 GHz.
    for (path, gpu, family, l2_peak) in [
        ("5-compute-long/MI300X", "gfx942", "CDNA", Some(34_406.0)),
        ("5-compute-long/StrixHalo", "gfx1151", "RDNA", None),
        ("7-formats/compute-wide", "gfx950", "CDNA", None),
    ] {
        let report = summary(&sandbox, path);
        assert!(report["variants"][0]["gpu"].as_str().unwrap().ends_with(gpu), "{path}");
        assert_eq!(report["speed_of_light"]["family"], family);
        assert_eq!(reading(&report, "l2_gbps")["peak"].as_f64().map(f64::round), l2_peak, "{path}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn each_timing_format_is_summarised_with_its_kernels() {
    let sandbox = Sandbox::new();
    for (path, total_ns, kernel, launches, median_ns) in [
        ("rocpd/kernels_results.db", 1_995_814, "flash_attn_func_kernel_0", 9, 92_041),
        ("json/kernels_results.json", 1_995_814, "flash_attn_func_kernel_0", 9, 92_041),
        ("pytorch/mi210_eager.pt.trace.json.gz", 5_343_422, "batch_norm_backward_kernel<", 20, 19_919),
        ("pytorch/mi300_graph.pt.trace.json.gz", 10_674_517, "kernel_unified_attention_3d", 12, 41_239),
    ] {
        let report = summary(&sandbox, &format!("7-formats/{path}"));
        let kernels = report["kernels"].as_array().unwrap();
        assert_eq!(kernels.iter().map(|it| it["total_ns"].as_u64().unwrap()).sum::<u64>(), total_ns, "{path}");
        let found = kernels.iter().find(|it| it["name"].as_str().unwrap().contains(kernel)).unwrap();
        assert_eq!((&found["launches"], found["median_ns"].as_f64().unwrap() as u64), (&json!(launches), median_ns));
    }
}

#[test]
#[ignore = "reads ../shared"]
fn runs_of_two_sizes_stay_apart_however_they_were_merged() {
    let sandbox = Sandbox::new();
    for path in ["6-compare", "7-formats/rocpd/merged.db", "7-formats/rocpd2csv"] {
        let report = summary(&sandbox, path);
        let facts = |at: usize| {
            let variant = &report["variants"][at];
            [&variant["figures"]["workgroups"], &variant["figures"]["fenced_ns"]].map(|it| it.as_u64().unwrap())
        };
        assert_eq!([0, 1].map(facts), [[4096, 89_280], [131_072, 3_129_596]], "{path}");
        let mut counters = report["speed_of_light"]["counters"].as_array().unwrap().iter();
        let requests = counters.find(|row| row["name"] == "GL2C_EA_RDREQ_sum").unwrap();
        assert_eq!(requests["per_launch"], json!([65_538.0, 2_099_030.0]), "{path}");
    }
    let [small, large] = ["6-compare/16MiB", "6-compare/512MiB"].map(|path| import(&sandbox, path, 0));
    let [small, large] = [&small, &large].map(|manifest| manifest["session"].as_str().unwrap());
    let compared = sandbox.cli(&["compare", small, large]).stdout;
    assert!(["4096", "131072", "89.3 µs", "3.13 ms"].iter().all(|fact| compared.contains(fact)), "{compared}");
}

#[test]
#[ignore = "reads ../shared"]
fn a_thread_trace_is_summarised_with_its_instructions_and_handed_to_the_viewer() {
    let report = summary(&Sandbox::new(), "7-formats/att");
    let variant = &report["variants"][0];
    assert_eq!((&variant["name"], &variant["kernel"]), (&json!("dispatch_44"), &json!("flash_attn_func_kernel_0")));
    assert_eq!(variant["instructions"][0]["text"], "s_waitcnt lgkmcnt(0)");
    assert!(report["hand_offs"][0]["command"].as_str().unwrap().contains("ui_output_agent_32235_dispatch_44"));
}

#[test]
#[ignore = "reads ../shared"]
fn rocm_6_4_s_catalogue_is_planned_with() {
    let catalogue = field("4-catalogue/counter_defs_2025-01-30.yaml");
    let words =
        ["counters", "plan", "--catalogue", &catalogue, "--arch", "gfx942", "SQ_WAVES", "TCC_HIT_sum", "--json"];
    let plan = Sandbox::new().cli(&words).json(0);
    assert_eq!(plan["passes"], json!([["SQ_WAVES", "TCC_HIT"]]));
}
