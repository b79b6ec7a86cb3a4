//! `import`, and `dispatches` of what can be imported.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::{Sandbox, attempt, statuses};

const TRACE: &str = "Kind,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,1,k,100,900\n";

fn field(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/field").join(path).display().to_string()
}

fn import(sandbox: &Sandbox, path: &str, code: i32) -> Value {
    sandbox.cli(&["import", &field(path), "--json"]).json(code)
}

/// The first capture's figure, to four significant digits.
fn figure(manifest: &Value, id: &str) -> Option<f64> {
    format!("{:.3e}", manifest["captures"][0]["figures"][id].as_f64()?).parse().ok()
}

#[test]
fn several_paths_make_one_session_and_what_is_left_out_is_named() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("new")).unwrap();
    for (name, text) in [("old.csv", TRACE), ("new/r_kernel_trace.csv", TRACE), ("new/s_kernel_trace.csv", "")] {
        fs::write(sandbox.path(name), text).unwrap();
    }
    let imported = sandbox.cli(&["import", "old.csv", "new", "--json"]);
    assert_eq!(statuses(&imported.json(0)), ["captured"; 2]);
    assert_eq!(figure(&imported.json(0), "time_ns"), Some(800.0));
    assert!(imported.stderr.contains("Left out s_kernel_trace.csv: it is empty."), "{}", imported.stderr);

    let session = sandbox.only_session();
    assert_eq!(sandbox.cli(&["dispatches", &session, "--json"]).json(0)["total"], 2);
    assert_eq!(sandbox.cli(&["dispatches", &session, "--variant", "old", "--json"]).json(0)["total"], 1);
    assert!(sandbox.cli(&["import", &session, "old.csv", "--json"]).json(2)["error"].to_string().contains("its own"));
}

#[test]
fn a_stray_trace_does_not_stand_for_the_session_that_it_lies_in() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("run.csv"), TRACE).unwrap();
    sandbox.cli(&["import", "run.csv", "--json"]).json(0);
    let session = sandbox.only_session();
    fs::write(Path::new(&session).join("stray.rgp"), "x").unwrap();
    let again = sandbox.cli(&["import", &session, "--json"]);
    assert_eq!(again.json(0)["captures"][0]["variant"], "run");
    assert!(again.stderr.contains("Left out stray.rgp"), "{}", again.stderr);
}

#[test]
fn a_home_that_cannot_be_written_does_not_fail_a_good_import() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("run.csv"), TRACE).unwrap();
    // Unlike a read-only flag, a file in the folder's place stops root too.
    fs::write(sandbox.path("home"), "").unwrap();
    let imported = sandbox.cli(&["import", "run.csv", "--out", "out", "--json"]);
    assert_eq!(statuses(&imported.json(0)), ["captured"]);
    assert!(imported.stderr.contains("the history will not list it"), "{}", imported.stderr);
}

#[test]
#[cfg(unix)]
fn ctrl_c_leaves_a_whole_session_or_nothing() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("runs")).unwrap();
    (0..900).for_each(|run| fs::write(sandbox.path(&format!("runs/{run}.csv")), TRACE).unwrap());
    let left = || sandbox.path("out").read_dir().map_or(0, Iterator::count);
    let mut live = sandbox.spawn(&["import", "runs", "--out", "out", "--json"]);
    crate::sandbox::eventually("the session's folder is made", || left() > 0);
    let outcome = live.press_ctrl_c().finish();
    match sandbox.path("out").read_dir().unwrap().next() {
        None => assert_eq!(outcome.code, Some(130), "{}", outcome.stderr),
        Some(session) => {
            let shown = sandbox.cli(&["show", session.unwrap().path().to_str().unwrap(), "--json"]);
            assert_eq!(statuses(&shown.json(0)), ["captured"; 900]);
        }
    }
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
        ("5-compute-long/MI300X", "l2_gbps", Some(3653.0)),
        ("5-compute-long/StrixHalo", "memory_read_gbps", Some(185.2)),
        ("5-compute-long/StrixHalo", "valu_gflops", Some(187.1)),
        ("6-compare/16MiB", "waves", Some(32_770.0)),
        ("6-compare/512MiB", "waves", Some(1_049_000.0)),
        ("7-formats/rocpd/kernels_results.db", "vgprs", Some(248.0)),
        ("7-formats/rocpd/counters_results.db", "valu_gflops", Some(276.1)),
        ("7-formats/json", "vgprs", Some(248.0)),
        ("7-formats/att", "vgprs", Some(248.0)),
        ("7-formats/compute-wide", "l2_gbps", Some(1372.0)),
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
