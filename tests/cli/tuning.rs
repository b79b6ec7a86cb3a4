//! The tuning loop: builds, checks, rounds and the gate.

use serde_json::Value;

#[cfg(unix)]
use crate::sandbox::statuses;
use crate::sandbox::{Sandbox, is_wine};

fn summary(sandbox: &Sandbox, manifest: &Value) -> Value {
    serde_json::from_str(&sandbox.cli(&["summary", manifest["session"].as_str().unwrap(), "--json"]).stdout).unwrap()
}

#[test]
#[cfg(unix)]
fn a_sweep_typed_on_one_line_ends_with_its_winner() {
    let sandbox = Sandbox::new();
    let words = "run --tool rocprof --sweep tile=32,64,128 --save-plan tiles.ron -- simulated-gemm --tile {tile}";
    let outcome = sandbox.cli(&words.split(' ').collect::<Vec<_>>());
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert!(
        !outcome.stderr.contains("Probe run") && outcome.stdout.contains("tile-64 is fastest"),
        "{}",
        outcome.stdout
    );
    assert!(std::fs::read_to_string(sandbox.path("tiles.ron")).unwrap().contains("repeats: Auto"));
    let other = sandbox.cli(&["run", "--save-plan", "tiles.ron", "--", "simulated-gemm"]);
    assert!(other.code == Some(2) && other.stderr.contains("never replaced"));
}

#[test]
fn one_run_is_undecided_until_rounds_are_added_under_the_panel() {
    let sandbox = Sandbox::new();
    let first = sandbox.plan(&["--tile", "{tile}"], r#"dispatch: Auto, sweep: {"tile": ["32", "64"]}"#).run().json(0);
    let verdict = |manifest: &Value| summary(&sandbox, manifest)["variants"][1]["verdict"].clone();
    assert_eq!((&verdict(&first)["outcome"], &verdict(&first)["low"]), (&"undecided".into(), &Value::Null));
    if !is_wine() {
        assert_eq!(verdict(&sandbox.rerun(&first, &["--repeats", "auto"]).json(0))["outcome"], "faster");
    }
}

/// `build.sh TILE FILE` writes a program that runs that tile. Tile 7 does not build, and tile 32 fails `check.sh`.
#[cfg(unix)]
fn with_builds(sandbox: &Sandbox, folder: &str) {
    let workload = sandbox.simulator.workload.display();
    let program = format!("#!/bin/sh\necho $1 GFLOP/s\nexec '{workload}' --tile $1 $(cat options 2>/dev/null)");
    let build =
        format!("test $1 != 7\nmkdir -p \"$(dirname \"$2\")\"\ncat > \"$2\" <<END\n{program}\nEND\nchmod +x \"$2\"");
    sandbox.script(&format!("{folder}/build.sh"), &build);
    sandbox.script(&format!("{folder}/check.sh"), "test $1 != 32");
}

#[test]
#[cfg(unix)]
fn a_failed_build_or_check_leaves_out_that_variant_alone() {
    let sandbox = Sandbox::new();
    with_builds(&sandbox, ".");
    sandbox.plan_of(
        r#"tool: Rocprof, dispatch: Auto, target: (program: "b{tile}/gemm"), sweep: {"tile": ["128", "7", "32", "64"]}, repeats: 2,
           build: ["./build.sh", "{tile}", "b{tile}/gemm"], check: ["./check.sh", "{tile}"], printed: {"own": "{} GFLOP/s"}"#,
    );
    let outcome = sandbox.run();
    let manifest = outcome.json(1);
    assert_eq!(statuses(&manifest), ["captured", "failed", "failed", "captured"]);
    let causes = [1, 2].map(|at| manifest["captures"][at]["attempts"][0]["cause"].as_str().unwrap());
    assert_eq!(causes, ["build-failed", "check-failed"]);
    assert!(outcome.stderr.rfind("Build run") < outcome.stderr.find("· Timing"));
    assert_eq!(manifest["captures"][3]["figures"]["own"], 64.0);
    assert_eq!(summary(&sandbox, &manifest)["fastest"][0], "tile-64");

    std::fs::write(sandbox.path("options"), "--iters 6").unwrap();
    let again = sandbox.rerun(&manifest, &["--outdated"]).json(1);
    assert_eq!([0, 3].map(|at| again["captures"][at]["attempts"].as_array().unwrap().len()), [4, 4]);
}

#[test]
#[cfg(unix)]
fn variants_that_build_to_one_place_each_run_their_own_binary_or_are_refused() {
    let sandbox = Sandbox::new();
    with_builds(&sandbox, ".");
    let plan = |build: &str| {
        let fields =
            r#"tool: Rocprof, dispatch: Auto, target: (program: "./gemm"), sweep: {"tile": ["64", "128"]}, repeats: 3"#;
        sandbox.plan_of(&format!(r#"{fields}, build: ["{build}", "{{tile}}", "./gemm"]"#))
    };
    let manifest = plan("./build.sh").run().json(0);
    for (capture, kernel) in manifest["captures"].as_array().unwrap().iter().zip(["gemm<64,", "gemm<128,"]) {
        let ran = capture["attempts"].as_array().unwrap().iter().map(|it| it["measured"]["kernel"]["name"].to_string());
        assert_eq!((ran.filter(|name| name.contains(kernel)).count(), &capture["outdated"]), (3, &false.into()));
    }

    std::fs::remove_file(sandbox.path("gemm")).unwrap();
    sandbox.script("lazy.sh", "test -e $2 || ./build.sh $1 $2");
    let outcome = plan("./lazy.sh").run();
    assert_eq!(statuses(&outcome.json(1)), ["captured", "failed"]);
    assert!(outcome.stderr.contains("the very same program"), "{}", outcome.stderr);
    assert_eq!(statuses(&sandbox.rerun(&outcome.json(1), &[]).json(1)), ["captured", "failed"]);
}

#[test]
#[cfg(unix)]
fn the_gate_tells_a_regression_from_none_and_leaves_the_checkout_alone() {
    let sandbox = Sandbox::new();
    with_builds(&sandbox, "project");
    let write = |name: &str, text: &str| std::fs::write(sandbox.path("project").join(name), text).unwrap();
    write(
        "plan.ron",
        r#"(tool: Rocprof, target: (program: "out/gemm"), build: ["./build.sh", "64", "out/gemm"],
            dispatch: Kernel(name: "gemm", launch: 2))"#,
    );
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "first"]);
    let gate = |options: &[&str]| {
        let state = || {
            [["status", "--porcelain", "--ignored"], ["worktree", "list", "--porcelain"]].map(|args| sandbox.git(&args))
        };
        let before = state();
        let outcome =
            sandbox.cli(&[&["gate", "project/plan.ron", "--markdown", "gate.md", "--base"], options].concat());
        assert_eq!(state(), before);
        (outcome.code.unwrap(), std::fs::read_to_string(sandbox.path("gate.md")).unwrap_or(outcome.stderr))
    };
    assert_eq!(gate(&["no-such-branch"]).0, 2);
    assert_eq!(gate(&["HEAD", "--threshold", "20"]).0, 0);
    assert_eq!(gate(&["HEAD", "--repeats", "2"]).0, 3);

    write("options", "--size 2048");
    let (code, markdown) = gate(&["HEAD"]);
    assert!(code == 1 && markdown.contains("### Regression") && markdown.contains("`gemm<64, float>`"), "{markdown}");
    let trend = sandbox.cli(&["trend", "--json"]).json(0);
    let sides =
        trend["sessions"].as_array().unwrap().last_chunk::<2>().unwrap().each_ref().map(|it| &it["variants"][0]);
    assert_eq!([0, 1].map(|side| sides[side]["commit"].as_str().unwrap().ends_with("with edits")), [false, true]);
    let session = trend["sessions"][0]["session"].as_str().unwrap();
    let exported = sandbox.cli(&["export", session, "--format", "markdown"]).stdout;
    assert!(exported.contains(", build: build.sh 64 out/gemm"), "{exported}");

    write("options", "--exit-at 3");
    let (code, markdown) = gate(&["HEAD"]);
    assert!(code == 2 && markdown.contains("Could not measure"), "{markdown}");

    // Both sides would time the build that came last, and hide this regression.
    write("options", "--size 2048");
    let outside = sandbox.path("gemm");
    write(
        "plan.ron",
        &format!(r#"(tool: Rocprof, target: (program: {outside:?}), build: ["./build.sh", "64", {outside:?}])"#),
    );
    let (code, markdown) = gate(&["HEAD"]);
    // With mounts the sides take turns there, and without them they cannot.
    assert!(code == 1 || (code == 2 && markdown.contains("both sides would run")), "{markdown}");

    // Here the builds would write beside the copies, and both sides would time the old file.
    write("plan.ron", r#"(tool: Rocprof, target: (program: "../gemm"), build: ["./build.sh", "64", "../gemm"])"#);
    let refused = sandbox.cli(&["gate", "project/plan.ron", "--base", "HEAD"]);
    assert!(refused.code == Some(2) && refused.stderr.contains("cannot each build their own"), "{}", refused.stderr);
}

#[test]
#[cfg(unix)]
fn a_gate_in_a_pre_commit_hook_leaves_the_commit_as_it_was() {
    let sandbox = Sandbox::new();
    let write = |name: &str, text: &str| std::fs::write(sandbox.path("project").join(name), text).unwrap();
    let sees_no_repository = "test -z \"$GIT_DIR$GIT_INDEX_FILE\"";
    let workload = sandbox.simulator.workload.display();
    sandbox.script("project/build.sh", sees_no_repository);
    sandbox.script("project/run.sh", &format!("{sees_no_repository}\nexec '{workload}'"));
    write("plan.ron", r#"(tool: Rocprof, target: (program: "./run.sh"), build: ["./build.sh"])"#);
    sandbox.git(&["init", "-q"]);
    for text in ["first", "second"] {
        write("earlier.txt", text);
        write("edited.txt", "old");
        sandbox.git(&["add", "."]);
        sandbox.git(&["commit", "-qm", text]);
    }
    let variables = sandbox.env.iter().map(|(name, value)| format!("{name}='{value}' "));
    let gate = format!("'{}' gate plan.ron --base HEAD~1 --threshold 50", crate::sandbox::BINARY);
    sandbox.script("project/.git/hooks/pre-commit", &(String::from_iter(variables) + &gate));

    // A linked worktree sets GIT_DIR, and `commit -a` an index of its own.
    sandbox.git(&["worktree", "add", "-q", "-b", "linked", "../linked"]);
    for folder in ["../project", "../linked"] {
        write(&format!("{folder}/edited.txt"), "new");
        sandbox.git(&["-C", folder, "commit", "-qam", "third"]);
        assert_eq!(sandbox.git(&["-C", folder, "diff", "--name-only", "HEAD~1", "HEAD"]), "edited.txt");
        assert_eq!(sandbox.git(&["-C", folder, "status", "--porcelain"]), "");
        assert!(sandbox.git(&["-C", folder, "symbolic-ref", "HEAD"]).starts_with("refs/heads/"));
    }
}
