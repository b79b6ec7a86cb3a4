//! Capture with rocprofv3, counter passes, the summary and import.

#[cfg(unix)]
mod ranks;
#[cfg(unix)]
mod releases;
#[cfg(unix)]
mod survival;

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, attempt, file, statuses, text};

const GEMM: &str = r#"tool: Rocprof, dispatch: Kernel(name: "gemm", launch: 3)"#;

fn attempts(manifest: &Value, capture: usize) -> &[Value] {
    manifest["captures"][capture]["attempts"].as_array().unwrap()
}

fn summary(sandbox: &Sandbox, manifest: &Value, code: i32) -> Value {
    sandbox.cli(&["summary", manifest["session"].as_str().unwrap(), "--json"]).json(code)
}

fn readings<'a>(summary: &'a Value, metric: &str) -> &'a [Value] {
    let blocks = summary["speed_of_light"]["blocks"].as_array().unwrap().iter();
    let mut metrics = blocks.flat_map(|block| block["metrics"].as_array().unwrap());
    metrics.find(|row| row["name"] == metric).unwrap()["readings"].as_array().unwrap()
}

fn counter(summary: &Value, name: &str) -> f64 {
    let mut rows = summary["speed_of_light"]["counters"].as_array().unwrap().iter();
    rows.find(|row| row["name"] == name).unwrap()["per_launch"][0].as_f64().unwrap()
}

/// The word after `option` in an attempt's command.
fn option<'a>(attempt: &'a Value, option: &str) -> &'a str {
    let mut words = attempt["capture_command"].as_array().unwrap().iter();
    words.find(|word| *word == option).and_then(|_| words.next()?.as_str()).unwrap()
}

#[cfg(unix)]
impl Sandbox {
    fn replace_rocprofv3(&self, script: &str) {
        let rocprofv3 = self.simulator.suite.join("rocprofv3");
        fs::remove_file(&rocprofv3).unwrap();
        fs::write(&rocprofv3, script).unwrap();
        rgp_capture_core::store::make_executable(&rocprofv3).unwrap();
    }
}

#[test]
fn the_demo_runs_all_three_modes_and_reruns_one_failed_pass() {
    let mut sandbox = Sandbox::new();
    // The demo installs a simulator of its own.
    sandbox.env.retain(|(name, _)| name != "RGP_CAPTURE_SUITE");
    let first = sandbox.cli(&["demo", "--headless", "--rocprof", "--json"]).json(1);
    let mut expected = ["captured"; 9];
    expected[7] = "failed";
    assert_eq!(statuses(&first), expected);
    let causes: Value = attempts(&first, 7).iter().map(|attempt| attempt["cause"].clone()).collect();
    assert_eq!(causes, json!(["data-missing", null, null]));
    let partial = summary(&sandbox, &first, 0);
    assert_eq!(readings(&partial, "GL0 hit rate")[2], json!({"status": "not-collected", "missing": ["TCP_REQ"]}));

    let second = sandbox.rerun(&first, &[]).json(0);
    let counts: Vec<_> = (0..9).map(|capture| attempts(&second, capture).len()).collect();
    assert_eq!(counts, [5, 3, 1, 5, 3, 1, 5, 4, 1]);
    assert_eq!(attempt(&second, 7)["pass"], attempts(&first, 7)[0]["pass"]);

    let whole = summary(&sandbox, &second, 0);
    assert_eq!(whole["simulated"], true);
    // A second TCP counter in a pass would read zero, and this would be 100.
    assert_eq!(readings(&whole, "GL0 hit rate")[2]["value"].as_f64().unwrap().round(), 20.0);
    assert_eq!(whole["variants"][1]["timing"]["launches"], 5);
    assert!(whole["variants"][1]["findings"].as_array().unwrap().iter().any(|it| it["code"] == "lds-conflicts"));
    let viewer = whole["hand_offs"][0]["command"].as_str().unwrap();
    assert!(viewer.starts_with("rocprof-compute-viewer") && viewer.contains("ui_output_agent"), "{viewer}");
}

#[test]
fn a_dispatch_number_becomes_a_kernel_and_its_own_launch_number() {
    let sandbox = Sandbox::new();
    let fields = r#"tool: Rocprof, modes: [Counters], counters: ["SQ_WAVES"], dispatch: Index(start: 9, count: 2)"#;
    let manifest = sandbox.plan(&[], fields).run().json(0);
    let attempt = attempt(&manifest, 0);
    assert!(option(attempt, "--kernel-include-regex").starts_with(r"^bias_relu\("));
    assert_eq!(option(attempt, "--kernel-iteration-range"), "[2-3]");
    assert_eq!(attempt["traced"]["dispatches"], 2);

    let (tool, target) = (text(&manifest, &attempt["panel_log"]), text(&manifest, &attempt["target_log"]));
    assert!(tool.contains("Opened result file") && !tool.contains("warm-up done"), "{tool}");
    assert!(target.contains("Opened result file") && target.contains("warm-up done"), "{target}");
    assert_eq!(summary(&sandbox, &manifest, 0)["variants"][0]["timing"], Value::Null);
    assert_eq!(sandbox.cli(&["dispatches", "plan.ron", "--json"]).json(0)["total"], 19);
}

#[test]
fn of_a_kernel_that_is_loaded_twice_the_chosen_launch_alone_is_counted() {
    let sandbox = Sandbox::new();
    let fields = r#"tool: Rocprof, modes: [Counters, Timing], counters: ["SQ_WAVES"], dispatch: Kernel(name: "gemm", launch: 4)"#;
    let once = sandbox.plan(&["--shapes"], fields).run().json(0);
    let twice = sandbox.plan(&["--shapes", "--fault", "loaded-twice"], fields).run().json(0);
    assert_eq!(option(attempt(&twice, 0), "--kernel-iteration-range"), "[2]");
    assert_eq!(attempt(&twice, 0)["traced"]["dispatches"], 1);
    let [once, twice] = [once, twice].map(|manifest| summary(&sandbox, &manifest, 0));
    assert_eq!(counter(&twice, "SQ_WAVES"), counter(&once, "SQ_WAVES"));
    assert_eq!([&once, &twice].map(|summary| &summary["variants"][0]["timing"]["launches"]), [20, 10]);
}

#[test]
#[cfg(unix)]
fn a_kernel_of_a_launchers_second_process_is_found_and_counted() {
    let sandbox = Sandbox::new();
    let target = r#"target: (program: "sh", args: ["-c", "./simulated-gemm --iters 9; ./simulated-gemm --tile 32"])"#;
    let fields = r#"tool: Rocprof, modes: [Counters], counters: ["SQ_WAVES"], dispatch: Kernel(name: "gemm<32, float>", launch: 2)"#;
    let outcome = sandbox.plan_of(&format!("{target}, {fields}")).run();
    assert_eq!(option(attempt(&outcome.json(0), 0), "--kernel-iteration-range"), "[2]");
    assert!(outcome.stderr.contains("2 processes used the GPU"));
}

#[test]
#[cfg(unix)]
fn a_session_folder_that_rocprofv3_makes_again_is_still_reported_gone() {
    let sandbox = Sandbox::new();
    sandbox.plan(&["--pace", "100"], "tool: Rocprof");
    let mut live = sandbox.spawn(&["run", "plan.ron", "--json"]);
    live.until("warm-up done");
    fs::remove_dir_all(sandbox.only_session()).unwrap();
    let outcome = live.finish();
    assert!(outcome.code == Some(1) && outcome.stderr.contains("was removed"), "{}", outcome.stderr);
}

#[test]
fn a_server_that_keeps_printing_is_interrupted_and_its_files_count() {
    let sandbox = Sandbox::new();
    for fields in [&format!(r#"{GEMM}, modes: [Counters], counters: ["SQ_WAVES"]"#), "tool: Rocprof"] {
        let plan = sandbox.plan(&["--server", "--pace", "5"], &format!("{fields}, timeouts: (connect: 2, finish: 0)"));
        let notes = attempt(&plan.run().json(0), 0)["notes"].to_string();
        assert!(notes.contains("did not end by itself"), "{notes}");
    }
    assert_eq!(sandbox.survivors(), [""; 0]);
}

#[test]
fn each_fault_fails_with_its_cause_and_leaves_nothing_running() {
    for (fault, mode, cause, detail) in [
        ("drop-counter", "Counters", "data-missing", "dropped SQ_WAVES"),
        ("all-zeros", "Counters", "data-missing", "SQ_INSTS_VALU read zero"),
        ("dead-counters", "Counters", "data-missing", "switched off"),
        ("no-output", "Counters", "data-missing", "no kernel trace"),
        ("too-many-counters", "Counters", "data-missing", "too few slots"),
        ("abort-hangs", "Counters", "data-missing", "too few slots"),
        ("empty-thread-trace", "Instruction", "data-missing", "thread trace"),
        ("decoder-missing", "Instruction", "panel-did-not-start", "decoder"),
    ] {
        let sandbox = Sandbox::new();
        let fields = format!(r#"{GEMM}, modes: [{mode}], counters: ["SQ_WAVES", "SQ_INSTS_VALU"]"#);
        let manifest = sandbox.plan(&["--fault", fault], &fields).run().json(1);
        let attempt = attempt(&manifest, 0);
        assert_eq!((&attempt["cause"], &attempt["output"]), (&json!(cause), &Value::Null), "{fault}");
        assert!(attempt["detail"].as_str().unwrap().contains(detail), "{fault}: {}", attempt["detail"]);
        assert_eq!(sandbox.survivors(), [""; 0], "{fault}");
        if fault == "all-zeros" {
            assert!(file(&manifest, &attempt["rejected"]).read_dir().unwrap().count() > 0);
        }
    }
}

#[test]
fn a_counter_that_is_truly_zero_is_captured() {
    let sandbox = Sandbox::new();
    let fields = format!(r#"{GEMM}, modes: [Counters], counters: ["SQ_INSTS_VALU_DP"]"#);
    let manifest = sandbox.plan(&[], &fields).run().json(0);
    assert_eq!(counter(&summary(&sandbox, &manifest, 0), "SQ_INSTS_VALU_DP"), 0.0);
}

#[test]
fn what_rocprofv3_cannot_do_is_refused_before_anything_runs() {
    let sandbox = Sandbox::new();
    for (fields, words) in [
        (r#"modes: [Counters], counters: ["SQ_WAVE"]"#, "the nearest are SQ_WAVES"),
        ("modes: [InstructionWithCounters]", "Use [Instruction, Counters]"),
        ("dispatch: Manual()", "no trigger"),
    ] {
        let outcome = sandbox.plan(&[], &format!("tool: Rocprof, {fields}")).run();
        assert!(outcome.code == Some(2) && outcome.stderr.contains(words), "{}", outcome.stderr);
        assert!(!outcome.stderr.contains("[target]"));
    }
}

#[test]
fn after_a_change_the_good_passes_are_taken_again_so_that_all_can_be_merged() {
    let fields = format!(r#"{GEMM}, modes: [Counters], counters: ["TCP_REQ", "TCP_REQ_MISS"]"#);
    let once = ["--fault", "all-zeros", "--once"];
    for (args, launch, why) in
        [(&["--size", "2048"][..], "launch: 3", "the arguments changed"), (&once, "launch: 4", "another launch")]
    {
        let sandbox = Sandbox::new();
        let first = sandbox.plan(&once, &fields).run().json(1);
        let outcome = sandbox.plan(args, &fields.replace("launch: 3", launch)).rerun(&first, &[]);
        let mut second = outcome.json(0);
        assert!(outcome.stderr.contains(why));
        assert_eq!(readings(&summary(&sandbox, &second, 0), "GL0 hit rate")[0]["status"], "measured");

        // As if a later capture of all its passes had been stopped half way.
        let attempts = second["captures"][0]["attempts"].as_array_mut().unwrap();
        assert_eq!(attempts.len(), 4);
        attempts.remove(2);
        std::fs::write(crate::sandbox::file(&second, &"session.json".into()), second.to_string()).unwrap();
        let mixed = summary(&sandbox, &second, 0);
        assert_eq!(readings(&mixed, "GL0 hit rate")[0]["status"], "not-collected");
    }
}

#[test]
fn a_pass_whose_file_was_deleted_is_owed_again() {
    let sandbox = Sandbox::new();
    let first = sandbox
        .plan(&[], &format!(r#"{GEMM}, modes: [Counters], counters: ["TCP_REQ", "TCP_REQ_MISS"]"#))
        .run()
        .json(0);
    let files =
        std::fs::read_dir(crate::sandbox::file(&first, &first["captures"][0]["attempts"][0]["output"])).unwrap();
    let mut files = files.map(|entry| entry.unwrap().path());
    std::fs::remove_file(files.find(|file| file.to_str().unwrap().ends_with("counter_collection.csv")).unwrap())
        .unwrap();
    assert_eq!(sandbox.rerun(&first, &[]).json(0)["captures"][0]["attempts"].as_array().unwrap().len(), 3);
}

/// A `rocprofv3` on PATH that nothing marks as simulated, with a catalogue of two architectures.
#[cfg(unix)]
#[test]
fn the_probe_names_the_gpu_and_a_split_counter_is_worked_out() {
    use std::os::unix::fs::PermissionsExt;

    let mut sandbox = Sandbox::new();
    let (bin, share) = (sandbox.path("rocm/bin"), sandbox.path("rocm/share/rocprofiler-sdk"));
    [&bin, &share].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    fs::write(bin.join("rocprofv3"), "#!/bin/sh\nexec \"$SIMULATOR/rocprofv3\" \"$@\"\n").unwrap();
    fs::set_permissions(bin.join("rocprofv3"), fs::Permissions::from_mode(0o755)).unwrap();
    let catalogue = "TCP_REQ: {architectures: {gfx942/gfx1151: {block: TCP, event: 9}}}\nTCP_REQ_MISS: \
                     {architectures: {gfx942/gfx1151: {block: TCP, event: 17}}}\nHits: {architectures: \
                     {gfx942/gfx1151: {expression: 'reduce(TCP_REQ,sum)-TCP_REQ_MISS'}}}\n";
    fs::write(share.join("counter_defs.yaml"), catalogue).unwrap();
    sandbox.env.retain(|(name, _)| name != "RGP_CAPTURE_SUITE");
    let suite = sandbox.simulator.suite.display().to_string();
    let sandbox = sandbox.with("SIMULATOR", &suite).with("PATH", bin.to_str().unwrap());

    let manifest = sandbox.plan(&[], &format!(r#"{GEMM}, modes: [Counters], counters: ["Hits"]"#)).run().json(0);
    assert_eq!(manifest["captures"][0]["passes"], json!([["TCP_REQ"], ["TCP_REQ_MISS"]]));
    let summary = summary(&sandbox, &manifest, 0);
    assert_eq!(counter(&summary, "Hits"), counter(&summary, "TCP_REQ") - counter(&summary, "TCP_REQ_MISS"));
    assert_eq!(attempts(&sandbox.rerun(&manifest, &[]).json(0), 0).len(), 2);
}

#[test]
fn counters_are_listed_and_planned_and_doctor_names_the_gpu() {
    let sandbox = Sandbox::new();
    let listed = sandbox.cli(&["counters", "list", "--arch", "gfx1151", "L2CacheHit", "--json"]).json(0);
    assert_eq!(listed["counters"][0]["expands_to"], json!(["GL2C_HIT", "GL2C_MISS"]));
    let planned = sandbox.cli(&["counters", "plan", "TCP_REQ_sum", "TCP_REQ_MISS", "L2CacheHit", "--json"]).json(0);
    assert_eq!(planned["passes"], json!([["GL2C_HIT", "GL2C_MISS", "TCP_REQ"], ["TCP_REQ_MISS"]]));
    assert!(sandbox.cli(&["counters", "plan", "lds"]).stdout.contains("SQC_LDS_BANK_CONFLICT = 256"));
    for wrong in [["--arch", "gfx11"], ["--catalogue", "nowhere.yaml"], ["memory", "SQ_NOPE"]] {
        assert_eq!(sandbox.cli(&[&["counters", "plan"], &wrong[..]].concat()).code, Some(2), "{wrong:?}");
    }
    if cfg!(unix) {
        let rocprof = &sandbox.cli(&["doctor", "--json"]).json(0)["rocprof"];
        assert_eq!((&rocprof["architecture"], &rocprof["suite"]["version"]), (&json!("gfx1151"), &json!("7.2.0")));
    }
}

#[test]
fn imported_output_summarises_as_its_capture_did() {
    let sandbox = Sandbox::new();
    let fields = format!(r#"{GEMM}, modes: [Counters], counters: ["memory"]"#);
    let captured = sandbox.plan(&[], &fields).run().json(0);
    fs::create_dir(sandbox.path("out")).unwrap();
    let before = summary(&sandbox, &captured, 0);
    for (pass, attempt) in attempts(&captured, 0).iter().enumerate() {
        fs::rename(file(&captured, &attempt["output"]), sandbox.path(&format!("out/pmc_{}", pass + 1))).unwrap();
    }
    let imported = sandbox.cli(&["import", "out", "--json"]).json(0);
    assert_eq!(statuses(&imported), ["captured"]);
    assert_eq!(summary(&sandbox, &imported, 0)["speed_of_light"], before["speed_of_light"]);
}
