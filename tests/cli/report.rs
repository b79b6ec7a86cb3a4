//! One report in `summary`, `show`, `compare`, `trend` and every export.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, attempt, file};

const TILES: &str = r#"name: "tiles", dispatch: Kernel(name: "gemm", launch: 2), work: (flops: "2 * 1024 * 1024 * 1024", bytes: "12e6"),
    variants: [(name: "small", args: ["--tile", "16"]), (name: "large", args: ["--tile", "64"])]"#;

fn session(manifest: &Value) -> &str {
    manifest["session"].as_str().unwrap()
}

/// The text of `show`, `summary` and each export that people read.
fn views(sandbox: &Sandbox, manifest: &Value) -> Vec<(&'static str, String)> {
    let exports = ["markdown", "html", "csv"]
        .map(|format| (format, sandbox.cli(&["export", session(manifest), "--format", format])));
    let commands = ["show", "summary"].map(|command| (command, sandbox.cli(&[command, session(manifest)])));
    let text = |(name, outcome): (&'static str, crate::sandbox::Outcome)| {
        assert_eq!(outcome.code, Some(0), "{name}: {}", outcome.stderr);
        (name, outcome.stdout.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    commands.into_iter().chain(exports).map(text).collect()
}

#[test]
fn both_tools_name_the_winner_and_every_view_has_its_time() {
    for tool in ["Rocprof", "Panel"] {
        let sandbox = Sandbox::new();
        let manifest = sandbox.plan(&[], &format!("{TILES}, tool: {tool}, repeats: 4")).run().json(0);
        let summary = sandbox.cli(&["summary", session(&manifest), "--json"]).json(0);
        assert_eq!([&summary["baseline"], &summary["fastest"]], [&json!("small"), &json!(["large"])], "{tool}");
        let large = &summary["variants"][1];
        assert_eq!([&large["runs"], &large["verdict"]["outcome"]], [&json!(4), &json!("faster")], "{tool}");
        let ns = large["figures"]["time_ns"].as_f64().unwrap();
        assert_eq!(large["figures"]["gflops"].as_f64(), Some(2.0 * 1024f64.powi(3) / ns));
        assert_eq!(manifest["captures"][1]["figures"]["time_ns"].as_f64(), Some(ns));

        let shown = rgp_capture_model::numbers::duration(ns);
        for (view, text) in views(&sandbox, &manifest) {
            assert!(
                text.contains(&if view == "csv" { ns.to_string() } else { shown.clone() }),
                "{tool} {view}: {text}"
            );
        }
        let text = sandbox.cli(&["summary", session(&manifest)]).stdout;
        assert!(text.contains("large is fastest"), "{text}");
        let is_command = |line: &&str| ["rgp-capture", "rocprof-compute", "cd "].iter().any(|word| line.contains(word));
        assert!(text.lines().filter(|line| !is_command(line)).all(|line| line.chars().count() <= 80), "{text}");
        let entries: Value =
            serde_json::from_str(&sandbox.cli(&["export", session(&manifest), "--format", "benchmark"]).stdout)
                .unwrap();
        assert_eq!([&entries[1]["name"], &entries[1]["value"]], [&json!("tiles / large (simulated)"), &json!(ns)]);

        let reversed = sandbox.cli(&["summary", session(&manifest), "--baseline", "large", "--json"]).json(0);
        assert_eq!(reversed["variants"][0]["verdict"]["outcome"], "slower");
    }
}

#[test]
fn figures_outlive_their_files_and_another_kernel_needs_them() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.plan(&[], &format!("{TILES}, tool: Rocprof")).run().json(0);
    let summary = |options: &[&str], code| {
        sandbox.cli(&[&["summary", session(&manifest), "--json"], options].concat()).json(code)
    };
    let before = summary(&[], 0);
    assert_eq!(
        [&before["variants"][1]["verdict"]["outcome"], &before["variants"][1]["verdict"]["low"]],
        [&json!("undecided"), &Value::Null]
    );
    let relu = summary(&["--kernel", "bias_relu"], 0);
    assert!(relu["variants"][0]["kernel"].as_str().unwrap().contains("bias_relu"));
    assert_eq!(relu["variants"][0]["figures"]["gflops"], Value::Null, "the plan's work is of its own kernel");
    assert_eq!(summary(&["--kernel", "gemm"], 0)["variants"], before["variants"]);
    assert_eq!(summary(&["--kernel", "relu"], 0)["variants"], relu["variants"]);
    assert!(summary(&["--kernel", "softmax"], 2)["error"].as_str().unwrap().contains("bias_relu"));
    assert!(summary(&["--baseline", "tiny"], 2)["error"].as_str().unwrap().contains("small and large"));

    fs::remove_dir_all(file(&manifest, &attempt(&manifest, 0)["output"])).unwrap();
    let after = summary(&[], 0);
    assert_eq!(after["variants"][0]["figures"], before["variants"][0]["figures"]);
    assert_eq!(after["variants"][0]["marks"], json!(["trace gone"]));
}

#[test]
fn outdated_dropped_and_stale_results_are_marked_in_every_view() {
    let sandbox = Sandbox::new();
    let plan = |size: &str, variants: &str| {
        sandbox.plan(
            &["--size", size],
            &format!(r#"tool: Rocprof, dispatch: Kernel(name: "gemm"), variants: [{variants}]"#),
        );
    };
    let (kept, dropped) = (r#"(name: "kept", args: ["--tile", "16"])"#, r#"(name: "dropped", args: ["--tile", "32"])"#);
    plan("1024", &format!("{kept}, {dropped}"));
    let manifest = sandbox.run().json(0);
    let time = |manifest: &Value| {
        sandbox.cli(&["summary", session(manifest), "--json"]).json(0)["variants"][0]["figures"]["time_ns"].clone()
    };
    let before = time(&manifest);
    assert!(before.is_number());

    plan("1024", kept);
    assert!(views(&sandbox, &manifest).iter().all(|(_, text)| text.contains("no longer in the plan")));
    plan("2048", kept);
    sandbox.rerun(&manifest, &[]);
    for (view, text) in views(&sandbox, &manifest) {
        assert!(
            text.contains("outdated: the arguments changed") && text.contains("no longer in the plan"),
            "{view}: {text}"
        );
    }
    plan("0", kept);
    sandbox.rerun(&manifest, &["--only", "kept"]).json(1);
    for (view, text) in views(&sandbox, &manifest) {
        assert!(text.contains("data from an earlier attempt"), "{view}: {text}");
    }
    assert_eq!(time(&manifest), before);
}

#[test]
fn compare_and_trend_list_the_figures_of_two_sessions() {
    let sandbox = Sandbox::new();
    let run = |slow: &str| {
        sandbox
            .plan(
                &["--slowdown", slow, "--noise", "0"],
                r#"name: "nightly", tool: Rocprof, dispatch: Kernel(name: "gemm")"#,
            )
            .run()
            .json(0)
    };
    let (monday, friday) = (run("0"), run("50"));
    let compared = sandbox.cli(&["compare", session(&monday), session(&friday), "--json"]).json(0);
    let time = &compared["pairs"][0]["figures"][0];
    assert_eq!([&time["id"], &time["likeness"], &time["change"]], ["operation_ns", "different", "50% more"]);
    assert!(sandbox.cli(&["compare", session(&monday), session(&friday)]).stdout.contains("50% more"));

    assert_eq!(sandbox.cli(&["compare", session(&friday), "--json"]).json(0), compared, "the last run is Monday's");
    assert!(
        sandbox.cli(&["compare", session(&monday), "--json"]).json(2)["error"].as_str().unwrap().contains("no earlier")
    );

    let trend = sandbox.cli(&["trend", "nightly", "--json"]).json(0);
    let times = [0, 1].map(|at| trend["sessions"][at]["variants"][0]["figures"]["time_ns"].as_f64());
    assert_eq!(times, [time["left"].as_f64(), time["right"].as_f64()]);
    assert!(sandbox.cli(&["trend", "weekly"]).stdout.starts_with("No session with figures matches, of 2"));
}
