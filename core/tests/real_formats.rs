//! Each format's reader on real files, against values that were worked out without it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rgp_capture_model::{ArtifactKind, InstructionTotals, Profile, Source};
use rgp_capture_profile::formats::rows::{RunFiles, read_folder, write_folder};
use rgp_capture_profile::formats::{FileKind, compute, identify, read_profile, read_pytorch_trace};

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

fn format(path: &str) -> PathBuf {
    shared("field/7-formats").join(path)
}

fn database(name: &str) -> Profile {
    let mut files = RunFiles::default();
    files.databases.push(format(name));
    files.read().unwrap()
}

/// Launches, kernel names and nanoseconds.
fn totals(profile: &Profile) -> (usize, usize, u64) {
    let names: std::collections::HashSet<_> = profile.kernels.iter().map(|kernel| &kernel.name).collect();
    (profile.dispatches.len(), names.len(), profile.dispatches.iter().map(|d| d.duration_ns.unwrap()).sum())
}

/// The launches of the kernels that have this in their name, and their median duration.
fn median(profile: &Profile, name: &str) -> (usize, u64) {
    let launches = profile.dispatches.iter().filter(|launch| profile.kernel_of(launch.shape).name.contains(name));
    let mut durations: Vec<_> = launches.map(|launch| launch.duration_ns.unwrap()).collect();
    durations.sort_unstable();
    let count = durations.len();
    (count, (durations[(count - 1) / 2] + durations[count / 2]) / 2)
}

fn sum(profile: &Profile, counter: &str) -> f64 {
    (0..profile.dispatches.len()).filter_map(profile.counters.column(counter)).sum()
}

/// What every format knows of each launch.
fn facts(profile: &Profile) -> Vec<String> {
    let fact = |at| {
        let launch = profile.dispatches.at(at);
        let kernel = profile.kernel_of(launch.shape);
        let workgroups = launch.shape.grid.map(|(x, y, z)| x * y * z);
        let counters: BTreeMap<_, _> = profile.counters.names().map(|n| (n, profile.counters.column(n)(at))).collect();
        format!("{:?}", (launch.id, &kernel.name, kernel.vgprs, kernel.sgprs, workgroups, launch.duration_ns, counters))
    };
    (0..profile.dispatches.len()).map(fact).collect()
}

#[test]
#[ignore = "reads ../shared"]
fn one_run_reads_alike_from_csv_a_database_json_and_stored_rows() {
    let csv = read_folder(&shared("rocprof/gfx950-flydsl")).unwrap();
    assert_eq!((totals(&csv), median(&csv, "flash_attn_func_kernel_0")), ((45, 19, 1_995_814), (9, 92_041)));
    let flash = csv.kernels.iter().find(|kernel| kernel.name == "flash_attn_func_kernel_0").unwrap();
    assert_eq!((flash.vgprs, flash.agprs), (Some(248), None));

    let json = read_folder(&format("json")).unwrap();
    assert_eq!(json.gpus[0].properties["mem_width"], 8192.0);
    for other in [database("rocpd/kernels_results.db"), json] {
        assert_eq!(facts(&other), facts(&csv));
        assert_eq!(other.gpu(other.dispatches.at(0).shape.copy.agent).unwrap().architecture, "gfx950");
        let folder = tempfile::tempdir().unwrap();
        write_folder(&other, folder.path()).unwrap();
        assert_eq!(read_folder(folder.path()).unwrap(), other);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_databases_counters_are_summed_over_instances_and_merged_processes_stay_apart() {
    let counted = database("rocpd/counters_results.db");
    let csv = read_folder(&shared("field/1-dead-counters/profile_standard")).unwrap();
    assert_eq!((facts(&counted), &counted.gpus, counted.source), (facts(&csv), &csv.gpus, Source::Fenced));

    let runs = ["16MiB", "512MiB"].map(|run| facts(&read_folder(&shared("field/6-compare").join(run)).unwrap()));
    for merged in [database("rocpd/merged.db"), read_folder(&format("rocpd2csv")).unwrap()] {
        assert_eq!(facts(&merged), runs.concat());
        assert_eq!(Vec::from_iter(merged.dispatches.iter().map(|launch| launch.shape.process)), [20, 20, 70, 70]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn pytorch_traces_give_their_launches_and_gpus() {
    let eager = read_pytorch_trace(&format("pytorch/mi210_eager.pt.trace.json.gz")).unwrap();
    assert_eq!((totals(&eager), median(&eager, "batch_norm_backward_kernel<")), ((562, 45, 5_343_422), (20, 19_919)));
    assert_eq!(eager.gpu(Some(1)).unwrap().title(), "AMD Instinct MI210, gfx90a");
    assert_eq!(eager.dispatches.at(0).shape.grid, Some((256, 1, 1)));

    let graph = read_pytorch_trace(&format("pytorch/mi300_graph.pt.trace.json.gz")).unwrap();
    assert_eq!((totals(&graph), median(&graph, "kernel_unified_attention_3d")), ((425, 24, 10_674_517), (12, 41_239)));
    assert_eq!(graph.dispatches.iter().filter(|launch| launch.shape.grid.is_none()).count(), 421);
    assert_eq!(graph.gpu(Some(2)).unwrap().architecture, "gfx942");
}

#[test]
#[ignore = "reads ../shared"]
fn compute_profilers_counters_keep_their_own_passs_times() {
    let folder = shared("field/5-compute-long/MI300X");
    let gpu = compute::read_gpu(&folder.join("sysinfo.csv"), None).unwrap();
    let sizes = ["cu_count", "max_engine_clk_fcompute"].map(|name| gpu.properties[name]);
    assert_eq!((&*gpu.architecture, sizes), ("gfx942", [304.0, 2100.0]));
    let passes = compute::read_passes(&folder.join("pmc_perf.csv"), Some(&gpu)).unwrap();
    let l2 = passes.iter().find(|pass| pass.counters.names().any(|name| name == "TCC_REQ_sum")).unwrap();
    assert_eq!((passes.len(), sum(l2, "TCC_REQ_sum"), totals(l2).2), (12, 599_024.0, 20_991));

    let halo = compute::read_passes(&shared("field/5-compute-long/StrixHalo/results_pmc_perf_0.csv"), None).unwrap();
    assert_eq!(Vec::from_iter(halo.iter().map(totals)), [(3, 1, 135_895)]);

    for (file, gbps) in [("pmc_perf_3.csv", 1372.0), ("pmc_perf.csv", 1369.0)] {
        let pass = compute::read_passes(&format("compute-wide").join(file), None).unwrap().remove(0);
        assert_eq!((128.0 * sum(&pass, "TCC_REQ_sum") / totals(&pass).2 as f64).round(), gbps);
        assert!(pass.counters.names().all(|name| !name.starts_with("Kernel_ID")));
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_thread_trace_gives_its_kernel_and_instructions() {
    let profile = read_profile(ArtifactKind::ThreadTrace, &format("att")).unwrap();
    let launch = profile.dispatches.at(0);
    let kernel = profile.kernel_of(launch.shape);
    assert_eq!((launch.id, &*kernel.name, kernel.vgprs), (44, "flash_attn_func_kernel_0", Some(248)));
    assert_eq!(profile.gpu(launch.shape.copy.agent).unwrap().architecture, "gfx950");
    let totals = InstructionTotals {
        waves: 4,
        instructions: 2069,
        hits: 26_412,
        latency_cycles: 208_060,
        stall_cycles: 107_884,
    };
    assert_eq!(profile.instruction_totals, Some(totals));
    assert!(profile.instructions.is_sorted_by(|a, b| a.latency_cycles >= b.latency_cycles));
    assert_eq!(profile.instructions.len(), 20);
}

#[test]
#[ignore = "reads ../shared"]
fn each_file_is_known_by_its_content() {
    for (file, kind) in [
        ("rocpd/merged.db", FileKind::Database),
        ("rocpd2csv/out_kernel_trace.csv", FileKind::KernelTrace),
        ("rocpd2csv/out_counter_collection.csv", FileKind::Counters),
        ("json/kernels_results.json", FileKind::RocprofJson),
        ("pytorch/mi300_graph.pt.trace.json.gz", FileKind::PytorchTrace),
        ("att/out_agent_info.csv", FileKind::Agents),
        ("compute-wide/pmc_perf.csv", FileKind::ComputeTable),
        ("compute-wide/sysinfo.csv", FileKind::ComputeSysinfo),
        ("../5-compute-long/MI300X/pmc_perf.csv", FileKind::ComputeTable),
        ("../README.md", FileKind::Unknown),
    ] {
        assert_eq!(identify(&format(file)).unwrap(), kind, "{file}");
    }
}
