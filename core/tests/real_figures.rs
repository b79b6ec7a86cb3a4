//! Figures and findings from real files, against values that were worked out without our code.

use std::path::{Path, PathBuf};

use rgp_capture_model::{Figure, Measurement, Profile, Source};
use rgp_capture_profile::analysis::{Analysis, Selection, join, measure};
use rgp_capture_profile::counters::{Liveness, liveness};
use rgp_capture_profile::formats::compute;
use rgp_capture_profile::formats::rows::read_folder;

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

fn passes<T: AsRef<str>>(folders: impl IntoIterator<Item = T>) -> Vec<Profile> {
    folders.into_iter().map(|folder| read_folder(&shared("field").join(folder.as_ref())).unwrap()).collect()
}

fn compute_passes(folder: &str, files: &[&str]) -> Vec<Profile> {
    let folder = shared("field").join(folder);
    let gpu = compute::read_gpu(&folder.join("sysinfo.csv"), None).unwrap();
    files.iter().flat_map(|file| compute::read_passes(&folder.join(file), Some(&gpu)).unwrap()).collect()
}

fn mat_mult() -> Vec<Profile> {
    passes((1..=12).map(|pass| format!("3-true-zeros/rocprof_counters_example/pmc_{pass}")))
}

fn gfx12_read() -> Vec<Profile> {
    passes(["derived", "ea_rd", "sanity"].map(|pass| format!("2-gfx12-fabric/read/{pass}")))
}

fn analysed(profiles: &[Profile]) -> Analysis {
    let all: Vec<Measurement> = profiles.iter().map(|it| measure(it, &Selection::default()).unwrap()).collect();
    let (passes, rounds): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.source == Source::Fenced);
    let analysis = join(&rounds, &passes);
    assert_eq!(analysis.problems, [""; 0]);
    analysis
}

/// Compares to as many decimals as `expected` is written with.
#[track_caller]
fn assert_figures(profiles: &[Profile], expected: &[(&str, &str)]) {
    let figures = analysed(profiles).figures;
    for (id, expected) in expected {
        let decimals = expected.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let shown = match figures.0.get(*id) {
            Some(Figure::Known { value, .. }) => format!("{value:.decimals$}"),
            Some(Figure::Unknown { .. }) => "unknown".to_owned(),
            None => "absent".to_owned(),
        };
        assert_eq!(shown, *expected, "{id}");
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn dead_counters_give_no_figure_and_live_ones_do() {
    let dead = passes(["1-dead-counters/auto"]);
    assert_eq!(liveness(&dead[0], []), Liveness::Dead { witness: "SQ_INSTS_VALU".into() });
    assert_figures(&dead, &[("valu_gflops", "unknown")]);
    assert!(analysed(&dead).notes.concat().contains("power level"));
    assert_figures(&passes(["1-dead-counters/profile_standard"]), &[("valu_gflops", "276"), ("time_ns", "absent")]);
    assert_figures(
        &passes(["8-wave-cycles-zero"]),
        &[("resident_waves", "unknown"), ("achieved_occupancy_percent", "unknown")],
    );
}

#[test]
#[ignore = "needs the real sample files"]
fn gfx12_moves_256_bytes_a_request() {
    let read = gfx12_read();
    assert_eq!(liveness(&read[0], []), Liveness::Unproven);
    assert!(read.iter().all(|pass| liveness(pass, &read) == Liveness::Live));
    assert_figures(&read, &[("memory_read_gbps", "171.4")]);
    assert_figures(&passes(["2-gfx12-fabric/with-control"]), &[("memory_read_gbps", "unknown")]);
    assert_figures(&passes(["2-gfx12-fabric/write"]), &[("memory_write_gbps", "172.7")]);
    assert_figures(&passes(["6-compare/16MiB"]), &[("fenced_ns", "89280"), ("workgroups", "4096")]);
    assert_figures(&passes(["6-compare/512MiB"]), &[("fenced_ns", "3129596"), ("workgroups", "131072")]);
}

#[test]
#[ignore = "needs the real sample files"]
fn true_zeros_stand_and_amd_s_own_metrics_show() {
    let passes = mat_mult();
    assert!(passes.iter().all(|pass| liveness(pass, []) == Liveness::Live));
    let expected = [
        ("valu_busy_percent", "18.15"),
        ("salu_busy_percent", "10.74"),
        ("active_threads", "64"),
        ("active_lanes_percent", "100"),
        ("lds_conflict_percent", "0.0"),
    ];
    assert_figures(&passes, &expected);
}

#[test]
#[ignore = "needs the real sample files"]
fn compute_profiler_s_counters_are_each_over_their_own_pass() {
    let mi300 = compute_passes("5-compute-long/MI300X", &["pmc_perf.csv"]);
    assert_figures(&mi300, &[("l2_gbps", "3653"), ("valu_giops", "844")]);
    let halo = compute_passes("5-compute-long/StrixHalo", &["results_pmc_perf_0.csv", "results_pmc_perf_9.csv"]);
    assert_figures(&halo, &[("memory_read_gbps", "185.2"), ("valu_gflops", "187.1"), ("l0_gbps", "unknown")]);
    let wide = compute_passes("7-formats/compute-wide", &["pmc_perf_2.csv", "pmc_perf_3.csv"]);
    assert_figures(&wide, &[("l2_gbps", "1372"), ("l2_hit_percent", "33.8"), ("waves", "16384")]);
    assert_eq!(analysed(&wide).figures.peak("l2_gbps"), None);
}
