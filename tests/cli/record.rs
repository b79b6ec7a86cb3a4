//! One measured record: every command agrees on what a session holds.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, attempt, file};

const GEMM: &str = r#"tool: Rocprof, dispatch: Kernel(name: "gemm", launch: 3)"#;

fn folder(manifest: &Value) -> &str {
    manifest["session"].as_str().unwrap()
}

fn attempts(manifest: &Value) -> usize {
    manifest["captures"][0]["attempts"].as_array().unwrap().len()
}

/// Two passes of a script in a checkout, of which the first fails once.
#[cfg(unix)]
fn half_captured_script(sandbox: &Sandbox) -> Value {
    let workload = sandbox.simulator.workload.display();
    sandbox
        .script("project/bench.sh", &format!(". ./kernel.sh\nexec '{workload}' --tile $TILE --fault all-zeros --once"));
    sandbox.script("project/kernel.sh", ". ./flags.txt");
    sandbox.script("project/flags.txt", "TILE=64");
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "first"]);
    write_script_plan(sandbox, "first-s3cr3t-VALUE").run().json(1)
}

#[cfg(unix)]
fn write_script_plan<'a>(sandbox: &'a Sandbox, key: &str) -> &'a Sandbox {
    sandbox.plan_of(&format!(
        r#"target: (program: "sh", args: ["bench.sh", "--api-key", "{key}"], cwd: "project"), {GEMM},
           modes: [Counters], counters: ["TCP_REQ", "TCP_REQ_MISS"]"#
    ))
}

#[cfg(unix)]
#[test]
fn an_edit_that_the_command_does_not_show_never_joins_passes_of_two_kernels() {
    let append = |sandbox: &Sandbox, name: &str| {
        fs::write(sandbox.path(name), fs::read_to_string(sandbox.path(name)).unwrap() + "TILE=32\n").unwrap();
    };
    type Edit<'a> = &'a dyn Fn(&Sandbox);
    let edits: [(Edit, &str, usize); 4] = [
        (&|sandbox| append(sandbox, "project/bench.sh"), "a file that it names or loads changed", 4),
        (&|sandbox| append(sandbox, "project/flags.txt"), "the checkout's files changed", 4),
        (&|sandbox| _ = write_script_plan(sandbox, "other-s3cr3t-VALUE"), "a masked value changed", 4),
        (&|sandbox| _ = sandbox.git(&["commit", "--allow-empty", "-qm", "no change"]), "", 3),
    ];
    for (edit, change, expected_attempts) in edits {
        let sandbox = Sandbox::new();
        let first = half_captured_script(&sandbox);
        assert_eq!(attempt(&first, 0)["git_commit"], sandbox.git(&["rev-parse", "HEAD"]));
        assert_eq!(attempt(&first, 0)["git_uncommitted_changes"], false);
        edit(&sandbox);
        let outcome = sandbox.rerun(&first, &[]);
        let second = outcome.json(0);
        assert!(outcome.stderr.contains(change), "{}", outcome.stderr);
        assert_eq!((attempts(&second), &second["captures"][0]["outdated"]), (expected_attempts, &false.into()));
        assert_eq!(attempt(&second, 0)["git_uncommitted_changes"], change.contains("file"));
    }
}

#[cfg(unix)]
#[test]
fn an_edit_of_what_a_script_loads_is_seen_without_git() {
    let sandbox = Sandbox::new();
    sandbox.script("bench.sh", ". ./kernel.sh\nexec ./simulated-gemm --tile $TILE");
    sandbox.script("kernel.sh", "TILE=64");
    let manifest = sandbox.plan_of(r#"tool: Rocprof, target: (program: "./bench.sh")"#).run().json(0);
    let is_outdated = || sandbox.cli(&["show", folder(&manifest), "--json"]).json(0)["captures"][0]["outdated"] == true;
    sandbox.script("plot.sh", "");
    assert!(!is_outdated());
    sandbox.script("kernel.sh", "TILE=32");
    assert!(is_outdated());
}

#[cfg(unix)]
#[test]
fn a_file_that_the_target_writes_outdates_nothing() {
    let sandbox = Sandbox::new();
    sandbox.script("bench.sh", &format!("date +%N > \"$1\"\nexec '{}'", sandbox.simulator.workload.display()));
    sandbox.plan_of(&format!(r#"target: (program: "./bench.sh", args: ["out.txt"]), {GEMM}, repeats: 2"#));
    let manifest = sandbox.run().json(0);
    assert_eq!((&manifest["captures"][0]["outdated"], attempts(&manifest)), (&false.into(), 2));
}

#[test]
fn any_altered_file_of_an_output_is_noticed_and_blocks_nothing_once_retaken() {
    let sandbox = Sandbox::new();
    let first = sandbox.plan(&[], GEMM).run().json(0);
    let output = file(&first, &attempt(&first, 0)["output"]);
    for listed in attempt(&first, 0)["files"].as_array().unwrap() {
        let path = output.join(listed["file"].as_str().unwrap());
        let sound = fs::read_to_string(&path).unwrap();
        fs::write(&path, sound.replacen('1', "2", 1)).unwrap();
        assert!(sandbox.cli(&["show", folder(&first)]).stdout.contains("trace altered"), "{listed}");
        assert_eq!(sandbox.cli(&["export", folder(&first), "--to", "a.zip"]).code, Some(2));
        fs::write(&path, sound).unwrap();
        assert_eq!(sandbox.cli(&["show", folder(&first), "--json"]).json(0)["captures"][0]["status"], "captured");
    }
    let main_file = fs::read_dir(&output).unwrap().next().unwrap().unwrap().path();
    fs::write(&main_file, vec![0; fs::read(&main_file).unwrap().len()]).unwrap();
    assert_eq!(attempts(&sandbox.rerun(&first, &[]).json(0)), 2);
    assert_eq!(sandbox.cli(&["export", folder(&first), "--to", "a.zip"]).code, Some(0));
    let imported = sandbox.cli(&["import", "a.zip", "--json"]).json(0);
    assert_eq!(imported["captures"][0]["attempts"][0]["output_missing"], true);
}

/// What the session should say of its one capture.
#[derive(Debug)]
struct Expected {
    size: usize,
    /// The attempt whose data count, with the size that it ran.
    data: (usize, usize),
    has_failed_since: bool,
    damage: Option<&'static str>,
}

#[test]
fn after_any_captures_failures_edits_and_damage_every_command_agrees() {
    for seed in [1, 2] {
        let (mut random, mut sandbox) = (fastrand::Rng::with_seed(seed), Sandbox::new());
        let plan = |sandbox: &Sandbox, size: usize| {
            _ = sandbox.plan(&["--size", &size.to_string()], "dispatch: Index(start: 5)")
        };
        plan(&sandbox, 1024);
        let mut manifest = sandbox.run().json(0);
        let mut expected = Expected { size: 1024, data: (0, 1024), has_failed_since: false, damage: None };
        let mut steps = [0, 1, 1, 2, 2, 3, 4];
        random.shuffle(&mut steps);
        for step in steps {
            let trace = file(&manifest, &manifest["captures"][0]["attempts"][expected.data.0]["output"]);
            match step {
                0 => {
                    manifest = sandbox.rerun(&manifest, &["--only", "default", "--again"]).json(0);
                    let data = (attempts(&manifest) - 1, expected.size);
                    expected = Expected { data, has_failed_since: false, damage: None, ..expected };
                }
                1 => {
                    sandbox.env.push(("RGP_SIM_FAULT".to_owned(), "short-file".to_owned()));
                    manifest = sandbox.rerun(&manifest, &["--only", "default", "--again"]).json(1);
                    sandbox.env.pop();
                    expected.has_failed_since = true;
                }
                2 => {
                    expected.size = 3072 - expected.size;
                    plan(&sandbox, expected.size);
                }
                3 if trace.exists() => {
                    fs::write(&trace, vec![0; fs::read(&trace).unwrap().len()]).unwrap();
                    expected.damage = Some("trace altered");
                }
                _ => {
                    let _ = fs::remove_file(&trace);
                    expected.damage = Some("trace gone");
                }
            }
            assert_every_command_agrees(&sandbox, &manifest, &expected);
        }
    }
}

fn assert_every_command_agrees(sandbox: &Sandbox, manifest: &Value, expected: &Expected) {
    let session = folder(manifest);
    let is_outdated = expected.size != expected.data.1;
    let marks = [
        ("outdated", is_outdated),
        ("earlier attempt", expected.has_failed_since),
        ("trace altered", expected.damage == Some("trace altered")),
        ("trace gone", expected.damage == Some("trace gone")),
    ];
    let shown = sandbox.cli(&["show", session, "--json"]).json(0);
    let capture = &shown["captures"][0];
    let measured = &capture["attempts"][expected.data.0];
    let time = measured["measured"]["figures"]["time_ns"]["value"].as_f64().unwrap();
    let summary: Value = serde_json::from_str(&sandbox.cli(&["summary", session, "--json"]).stdout).unwrap();
    let exported = sandbox.cli(&["export", session]).json(0);
    for said in [capture, &summary["variants"][0], &exported["captures"][0]] {
        assert_eq!(
            (said["figures"]["time_ns"].as_f64(), &said["outdated"]),
            (Some(time), &is_outdated.into()),
            "{expected:?}"
        );
    }

    let csv = sandbox.cli(&["export", session, "--format", "csv"]).stdout;
    let hand_off = sandbox.cli(&["code-objects", session, "--json"]);
    let mut texts = vec![
        sandbox.cli(&["show", session]).stdout,
        sandbox.cli(&["summary", session]).stdout,
        sandbox.cli(&["export", session, "--format", "markdown"]).stdout,
        csv.split_once('\n').unwrap().1.to_owned(),
    ];
    assert_eq!(hand_off.code == Some(0), expected.damage.is_none(), "{expected:?}\n{}", hand_off.stderr);
    if expected.damage.is_none() {
        let run_folder = measured["output"].as_str().unwrap().split('/').next().unwrap();
        assert!(hand_off.stdout.contains(run_folder), "{}", hand_off.stdout);
        texts.push(hand_off.stderr);
    }
    for text in texts.iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")) {
        assert!(marks.iter().all(|(mark, applies)| text.contains(mark) == *applies), "{expected:?}\n{text}");
    }
}
