//! What a script gets: `--events` and `--quiet`, here and over a link.

use serde_json::{Value, json};

use crate::edit_loop::{PLAN, project, write};
use crate::sandbox::{BINARY, Outcome, Sandbox};

const PLACES: [&[&str]; 2] = [&[], &["--on", "box"]];

fn with_a_host(sandbox: Sandbox) -> Sandbox {
    sandbox.cli(&["--json", "hosts", "add", "box", "--program", BINARY, "--", "env"]).json(0);
    sandbox
}

/// Every line of stdout, each of which must be an event. The last must have the exit code.
#[track_caller]
fn events(outcome: &Outcome, code: i32) -> Vec<Value> {
    assert_eq!(outcome.code, Some(code), "{}", outcome.stderr);
    let events = Vec::from_iter(outcome.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(events.iter().all(|event| event.get(event["event"].as_str().unwrap()).is_some()));
    assert_eq!(events.last().unwrap()["exit_code"], code);
    events
}

fn named<'a>(events: &'a [Value], name: &str) -> Vec<&'a Value> {
    events.iter().filter_map(|event| event.get(name)).collect()
}

#[test]
fn a_session_is_a_line_for_each_event_and_ends_with_the_summary() {
    let sandbox = with_a_host(Sandbox::new());
    let target =
        r#"(program: "simulated-gemm", args: ["--tile", "{tile}", "--echo", "--", "--api-key=hunter2-Zq81x"])"#;
    sandbox.plan_of(&format!(r#"tool: Rocprof, dispatch: Auto, target: {target}, sweep: {{"tile": ["32", "64"]}}"#));
    for place in PLACES {
        let outcome = sandbox.cli(&[&["--json", "run", "plan.ron", "--events", "--quiet"], place].concat());
        let run = events(&outcome, 0);
        assert_eq!(outcome.stderr, "");
        assert!(outcome.stdout.contains("***masked***") && !outcome.stdout.contains("hunter2"));
        let verdicts = named(&run, "verdict").into_iter().map(|verdict| json!([verdict["variant"], verdict["cause"]]));
        assert_eq!(Vec::from_iter(verdicts), [json!(["tile-32", null]), json!(["tile-64", null])]);
        let session = named(&run, "session")[0]["session"].as_str().unwrap();
        let log = named(&run, "started")[0]["target"]["log"].as_str().unwrap();
        assert!(log.starts_with(session) && std::fs::metadata(log).unwrap().len() > 0, "{log}");

        let outcome = sandbox.cli(&["rerun", session, "--only", "tile-32", "--events"]);
        let last = events(&outcome, 0).pop().unwrap();
        assert!(outcome.stderr.contains("[target]"));
        assert_eq!(last["event"], "report");
        assert_eq!(last["report"], sandbox.cli(&["summary", session, "--json"]).json(0));
    }
}

#[test]
fn a_failure_is_an_event_with_its_code_and_remedies_and_shows_when_quiet() {
    let sandbox = with_a_host(Sandbox::new());
    let run = |place: &[&str]| sandbox.cli(&[&["run", "plan.ron", "--events", "--quiet"], place].concat());
    assert_eq!(events(&run(&[]), 2)[0]["problems"][0]["code"], "file");
    assert_eq!(events(&run(&["--no-such-option"]), 2)[0]["event"], "error");
    for place in PLACES {
        sandbox.plan(&[], "modes: [InstructionWithCounters]");
        let outcome = run(place);
        let problem = &events(&outcome, 2).pop().unwrap()["problems"][0];
        assert_eq!(json!([problem["code"], problem["field"]]), json!(["plan", "modes"]));
        assert_eq!(problem["remedies"], json!(["verify-combined"]));
        assert!(outcome.stderr.starts_with("error: modes: "), "{}", outcome.stderr);

        sandbox.plan(&[], r#"tool: Rocprof, build: ["false"]"#);
        let outcome = run(place);
        let run = events(&outcome, 1);
        assert_eq!(named(&run, "verdict")[0]["cause"], "build-failed");
        assert_eq!(run.last().unwrap()["report"]["fastest"], json!([]));
        assert!(outcome.stderr.starts_with("error: ") && outcome.stderr.lines().count() == 1, "{}", outcome.stderr);
    }
}

#[test]
fn a_gate_ends_with_the_report_and_its_verdict() {
    let sandbox = project(PLAN);
    write(&sandbox, "kernel.txt", "--slowdown 300\n");
    let outcome = sandbox.cli(&["gate", "project/plan.ron", "--base", "HEAD", "--events", "--quiet"]);
    let last = events(&outcome, 1).pop().unwrap();
    assert_eq!((&last["gate"]["result"], outcome.stderr.as_str()), (&json!("regression"), ""));
    assert_eq!(last["report"], sandbox.cli(&["summary", &sandbox.only_session(), "--json"]).json(0));
}
