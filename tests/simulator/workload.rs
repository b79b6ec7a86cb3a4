use std::fs;
use std::process::Command;

use rgp_capture::demo;
use rgp_capture_model::DispatchList;
use rgp_capture_profile::formats::read_dispatch_file;

use crate::bench::{Bench, EXE, run};

fn probe(bench: &Bench, args: &str) -> DispatchList {
    probe_at("3", bench, args)
}

fn probe_at(level: &str, bench: &Bench, args: &str) -> DispatchList {
    let (_, log) = run(bench.workload(args).env("AMD_LOG_LEVEL", level));
    fs::write(bench.path("probe.log"), log).unwrap();
    read_dispatch_file(&bench.path("probe.log")).unwrap()
}

fn first_gemm(list: &DispatchList) -> (u64, Option<(u32, u32, u32)>) {
    let gemm = list.kernels().iter().find(|it| it.name.starts_with("void gemm<")).unwrap();
    (gemm.first_index, gemm.shapes[0].grid)
}

#[test]
fn every_log_form_gives_each_tile_its_own_index() {
    let bench = Bench::new();
    for form in ["windows", "linux", "linux7"] {
        for (tile, index, side) in [(32, 4, 32), (64, 5, 16), (128, 6, 8)] {
            let list = probe(&bench, &format!("--tile {tile} --log-form {form}"));
            assert_eq!(first_gemm(&list), (index, Some((side, side, 1))), "{form}");
        }
    }
}

#[test]
fn a_graph_lists_the_same_dispatches_as_plain_launches() {
    let bench = Bench::new();
    let names = |list: &DispatchList| Vec::from_iter(list.launches().map(|it| list.kernels()[it.kernel].name.clone()));
    for form in ["windows", "linux", "linux7"] {
        let [plain, graph] = ["", "--graph"].map(|graph| probe_at("5", &bench, &format!("--log-form {form} {graph}")));
        assert_eq!((plain.len(), names(&graph)), (19, names(&plain)), "{form}");
        assert_eq!(first_gemm(&plain), (5, Some((16, 16, 1))), "{form}");
        // Windows logs no sizes when a graph is launched.
        assert_eq!(first_gemm(&graph).1.is_some(), form != "windows");
    }
    let shallow = probe(&bench, "--log-form linux7 --graph");
    assert!(shallow.len() == 4 && shallow.remarks[0].contains("5 graph launches"), "{:?}", shallow.remarks);
}

#[test]
fn the_autotuner_drifts_between_runs() {
    let bench = Bench::new();
    assert_eq!([(); 4].map(|()| first_gemm(&probe(&bench, "--autotune")).0), [9, 10, 11, 9]);
}

#[test]
fn echo_gives_arguments_and_variables_unchanged() {
    let bench = Bench::new();
    let awkward = "a \"b\" 矩阵\\";
    let (_, log) = run(bench.workload("--echo --echo-env SET,UNSET --").arg(awkward).env("SET", awkward));
    let echo: serde_json::Value = serde_json::from_str(log.lines().nth(1).unwrap()).unwrap();
    assert_eq!(echo["args"][4], awkward);
    assert_eq!(echo["env"], serde_json::json!({"SET": awkward, "UNSET": null}));
}

#[test]
fn installs_at_the_same_time_replace_a_stale_program() {
    let bench = Bench::new();
    let folder = bench.path("earlier");
    let workload = folder.join(bench.simulator.workload.file_name().unwrap());
    fs::create_dir(&folder).unwrap();
    fs::write(&workload, "stale").unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(demo::install(&folder, EXE.as_ref()).unwrap().workload, workload));
        }
    });
    assert_eq!(run(&mut Command::new(&workload)).0, Some(0));
}
