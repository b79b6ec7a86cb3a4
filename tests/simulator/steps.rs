//! The workload's kinds of step, as the tools' files show them.

use std::fs;

use rgp_capture_profile::formats::read_dispatch_file;
use rgp_capture_profile::formats::trace::read_profile;

use crate::bench::{Bench, dispatched, run};
use crate::rocprof::profile;

const FLUSH: &str = "FillFunctor<int>";
const TIMING: &str = "--kernel-trace --marker-trace --memory-copy-trace";

/// A kernel, a range or a call.
#[derive(Debug, Clone)]
struct Row {
    name: String,
    thread: u64,
    correlation: u64,
    start: u64,
    end: u64,
}

/// Reads the text itself, since core's readers would hide how it is quoted and ordered.
fn rows(bench: &Bench, file: &str) -> Vec<Row> {
    let text = fs::read_to_string(bench.path(&format!("out/run_{file}_trace.csv"))).unwrap();
    let row = |line: &str| {
        let (before, after) = line.rsplit_once("\",").unwrap();
        let name = before.splitn(if file == "kernel" { 3 } else { 2 }, ",\"").last().unwrap().to_owned();
        let numbers: Vec<u64> = after.split(',').map(|number| number.parse().unwrap()).collect();
        let (thread, numbers) = match file {
            "kernel" => (line.split(',').nth(4).unwrap().parse().unwrap(), &numbers[..]),
            _ => (numbers[1], &numbers[2..]),
        };
        Row { name, thread, correlation: numbers[0], start: numbers[1], end: numbers[2] }
    };
    text.lines().skip(1).map(row).collect()
}

/// The program's own kernels, without noise.
fn kernels(bench: &Bench, tool: &str, workload: &str) -> Vec<Row> {
    let (code, log) = profile(bench, tool, &format!("--noise 0 {workload}"));
    assert_eq!(code, Some(0), "{log}");
    rows(bench, "kernel").into_iter().filter(|row| !row.name.starts_with("__amd")).collect()
}

fn durations(rows: &[Row], name: &str) -> Vec<u64> {
    rows.iter().filter(|row| row.name.contains(name)).map(|row| row.end - row.start).collect()
}

fn owner<'a>(owners: &'a [Row], kernel: &Row) -> Option<&'a str> {
    owners.iter().find(|row| row.correlation == kernel.correlation).map(|row| row.name.as_str())
}

#[test]
fn a_plain_run_has_even_gaps_and_no_empty_files() {
    let bench = Bench::new();
    let kernels = kernels(&bench, TIMING, "");
    assert!(kernels.iter().map(|row| row.correlation).eq(5..=19));
    assert!(kernels.windows(2).all(|pair| pair[1].start - pair[0].end == 4000));
    assert_eq!(fs::read_dir(bench.path("out")).unwrap().count(), 2);
}

#[test]
fn one_kernel_and_the_whole_round_disagree() {
    let bench = Bench::new();
    let [plain, fused, chunked, slow] = ["", "--fused", "--chunks 4", "--slow-epilogue 400"].map(|option| {
        let all = durations(&kernels(&bench, TIMING, &format!("--iters 2 {option}")), "");
        all[all.len() / 2..].to_vec()
    });
    let sum = |round: &[u64]| round.iter().sum::<u64>();
    assert_eq!([&plain, &fused, &chunked, &slow].map(Vec::len), [3, 1, 6, 3]);
    assert!(plain[0] < fused[0] && fused[0] < sum(&plain));
    assert!(chunked[0] < plain[0] && sum(&chunked) > sum(&plain));
    assert_eq!([slow[0], slow[1] / plain[1], slow[2]], [plain[0], 5, plain[2]]);
}

#[test]
fn the_tuner_drifts_and_its_flush_outweighs_the_rest() {
    let bench = Bench::new();
    let [first, second] = [(); 2].map(|()| kernels(&bench, TIMING, "--tune"));
    assert_ne!(first.len(), second.len());
    let flushes = durations(&first, FLUSH);
    assert!(flushes[1].abs_diff(60_000) < 1000, "{}", flushes[1]);
    assert!(2 * flushes.iter().sum::<u64>() > durations(&first, "").iter().sum());
    assert_eq!(durations(&first, "gemm<64").len(), flushes.len() + 4 * 21 + 5);
}

#[test]
fn a_loop_that_runs_for_a_time_has_more_of_a_quicker_round() {
    let bench = Bench::new();
    let counts = |workload: &str| {
        let kernels = kernels(&bench, TIMING, workload);
        ["gemm<", FLUSH].map(|name| durations(&kernels, name).len())
    };
    let [first, second, fused] = ["--bench", "--bench", "--bench --fused"].map(counts);
    assert!(first[0] == first[1] && first[0] != second[0] && fused[0] > second[0], "{first:?} {second:?} {fused:?}");
    assert_eq!(["--for-us 3000", "--for-us 3000 --fused"].map(counts), [[10, 0], [12, 0]]);
}

#[test]
fn the_reference_comes_last_and_never_changes() {
    let bench = Bench::new();
    let [plain, changed] = ["", "--tile 32 --size 512 --slowdown 50 --fused"]
        .map(|options| kernels(&bench, TIMING, &format!("--reference 3 {options}")));
    assert_eq!(durations(&plain[15..], "reference_gemm").len(), 3);
    assert_eq!(durations(&plain, "reference_gemm"), durations(&changed, "reference_gemm"));
}

#[test]
fn the_host_gap_comes_before_each_launch_or_graph() {
    let bench = Bench::new();
    for (option, expected) in [("", [54_000; 3]), ("--graph", [4000, 4000, 54_000])] {
        let kernels = kernels(&bench, TIMING, &format!("--host-gap-us 50 {option}"));
        assert_eq!([0, 1, 2].map(|at| kernels[at + 1].start - kernels[at].end), expected, "{option}");
    }
}

#[test]
fn a_kernel_has_the_id_of_its_innermost_range_and_runs_after_it() {
    let bench = Bench::new();
    let kernels = kernels(&bench, TIMING, "--iters 2 --ranges --backward");
    let ranges = rows(&bench, "marker_api");
    let epilogue = r#"epilogue, "fused""#;
    assert_eq!(Vec::from_iter(ranges.iter().map(|row| &row.name)), [epilogue, "step 1", epilogue, "step 2"]);
    let owners = Vec::from_iter(kernels[4..].iter().map(|kernel| owner(&ranges, kernel)));
    assert_eq!(owners, [Some("step 2"), Some(epilogue), Some(epilogue), None]);
    assert!(kernels[5].start > ranges[3].end);
    assert!(kernels[6].thread == ranges[3].thread && kernels[7].thread != ranges[3].thread);
}

#[test]
fn under_the_hip_trace_a_kernel_has_the_id_of_its_call() {
    let bench = Bench::new();
    for (option, call) in [("", "hipLaunchKernel"), ("--graph", "hipGraphLaunch")] {
        let tool = format!("{TIMING} --hip-runtime-trace");
        let kernels = kernels(&bench, &tool, &format!("--iters 1 --ranges --backward {option}"));
        let calls = rows(&bench, "hip_api");
        let owners = Vec::from_iter(kernels.iter().map(|kernel| owner(&calls, kernel).unwrap()));
        assert_eq!(owners, [call, call, call, "hipLaunchKernel"]);
        assert_eq!(kernels[0].correlation == kernels[2].correlation, option == "--graph");
        let step = rows(&bench, "marker_api").pop().unwrap();
        let backward = calls.iter().find(|call| call.thread != step.thread).unwrap();
        assert!(step.start < backward.start && backward.end < step.end);
    }
}

#[test]
fn a_copy_is_a_row_of_its_own_file_between_the_rounds() {
    let bench = Bench::new();
    let kernels = kernels(&bench, TIMING, "--iters 2 --ranges --copy-us 70");
    let text = fs::read_to_string(bench.path("out/run_memory_copy_trace.csv")).unwrap();
    let (step, start) = (kernels[0].correlation, kernels[2].end + 4000);
    let end = start + 70_000;
    let row = format!(r#""MEMORY_COPY","MEMORY_COPY_DEVICE_TO_HOST",0,"Agent 1","Agent 0",{step},{start},{end}"#);
    assert_eq!((text.lines().count(), text.lines().nth(1)), (3, Some(row.as_str())));
    assert_eq!((kernels.len(), kernels[3].start), (6, end + 4000));
}

#[test]
fn the_runtime_log_lists_what_rocprofv3_does() {
    let bench = Bench::new();
    let workload = "--tune --fused --chunks 2 --ranges --backward --copy-us 5 --reference 2";
    let names = |file: &str| {
        let list = read_dispatch_file(&bench.path(file)).unwrap();
        Vec::from_iter(list.launches().map(|launch| list.kernels()[launch.kernel].name.clone()))
    };
    kernels(&bench, "--kernel-trace", workload);
    for form in ["windows", "linux"] {
        fs::remove_file(bench.path("autotuner-runs")).unwrap();
        let (_, log) =
            run(bench.workload(&format!("{workload} --noise 0 --log-form {form}")).env("AMD_LOG_LEVEL", "3"));
        fs::write(bench.path("probe.log"), log).unwrap();
        assert_eq!(names("probe.log"), names("out/run_kernel_trace.csv"), "{form}");
    }
}

#[test]
fn the_panel_gives_each_dispatch_of_a_step_its_own_times() {
    let bench = Bench::new();
    let workload = "--bench --chunks 2 --ranges --backward --copy-us 5 --host-gap-us 50";
    let (code, log) = bench.capture(&mut bench.panel("-a dispatch:11:6 --rgp-counter-collection"), workload);
    assert_eq!(code, Some(0), "{log}");
    assert_eq!(dispatched(&bench.trace())[1..], ["gemm", "gemm", "bias_relu", "reduce_sum", "relu_backward"]);
    let trace = read_profile(&bench.path("out.rgp")).unwrap();
    let times = Vec::from_iter(trace.dispatches.iter().map(|it| (it.start_ns.unwrap(), it.duration_ns.unwrap())));
    assert!(times[1].1 > 2 * times[3].1, "{times:?}");
    assert!(times.windows(2).all(|pair| (pair[1].0 - pair[0].0 - pair[0].1).abs_diff(54_000) < 100), "{times:?}");
}
