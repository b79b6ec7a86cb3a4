//! A refusal says where the fault is and what to do, and starts nothing.

use std::fs;

use crate::sandbox::Sandbox;

#[track_caller]
fn refused(sandbox: &Sandbox, args: &[&str], expected: &[&str]) {
    let outcome = sandbox.cli(args);
    assert_eq!(outcome.code, Some(2), "{}", outcome.stderr);
    assert!(expected.iter().all(|text| outcome.stderr.contains(text)), "{expected:?} in {}", outcome.stderr);
    assert_eq!(fs::read_dir(sandbox.path("home/sessions")).into_iter().flatten().count(), 0);
    assert!(!sandbox.path("router/pid").exists(), "the panel ran");
}

#[test]
fn a_refused_gate_leaves_no_earlier_result_in_its_markdown() {
    let sandbox = Sandbox::new();
    sandbox.plan(&[], "");
    let markdown = sandbox.path("gate.md");
    for refused in
        [&["plan.ron"][..], &["absent.ron"], &["plan.ron", "--threshold", "5000"], &["plan.ron", "--on", "absent"]]
    {
        let outcome = sandbox.cli(&[&["gate", "--base", "no-such-branch", "--markdown", "gate.md"], refused].concat());
        let text = std::fs::read_to_string(&markdown).unwrap();
        assert!(outcome.code == Some(2) && text.contains("### Could not measure"), "{refused:?}: {text}");
        std::fs::write(&markdown, text.replace("Could not measure", "No regression")).unwrap();
    }
}

#[test]
fn a_faulty_plan() {
    let sandbox = Sandbox::new();
    let cases: [(&str, &[&str]); 6] = [
        (
            r#"variants: [(name: "a"), (name: "b", program: "build/none"), (name: "c", program: "home")]"#,
            &["variants[2].program", "Build it", "variants[3].program"],
        ),
        (r#"variants: [(name: "a"), (name: "a")]"#, &["duplicate", "its own name"]),
        ("dispatch: Index(start: 1, count: 0)", &["dispatch.count", "from 1"]),
        ("\n\nwarmup_run: 1", &["line 3", "`warmup_runs`"]),
        ("modes: [Timing", &["line 1"]),
        (r#"variants: [(name: "a", program: "build\release")]"#, &["control character", "with / or as r\""]),
    ];
    for (fields, expected) in cases {
        refused(sandbox.plan(&[], fields), &["run", "plan.ron"], expected);
    }
    refused(sandbox.plan_of(""), &["run", "plan.ron"], &["target.program"]);
    refused(
        sandbox.plan_of(r#"target: (program: "simulated-gemm", cwd: "nowhere")"#),
        &["run", "plan.ron"],
        &["target.cwd"],
    );
}

#[test]
fn a_faulty_place() {
    let sandbox = Sandbox::new();
    sandbox.plan(&[], "");
    refused(
        &sandbox,
        &["run", "plan.ron", "--suite", "temp"],
        &["RadeonDeveloperPanelCLI", "full Radeon Developer Tool Suite"],
    );
    refused(&sandbox, &["run", "plan.ron", "--out", "plan.ron/below"], &["not writable", "--out"]);
    refused(&sandbox, &["run", "none.ron"], &["none.ron"]);
    refused(&sandbox, &["verify", "none.rgp"], &["none.rgp"]);
    refused(&sandbox, &["rerun", "temp"], &["not a session"]);
    refused(&sandbox, &["histroy"], &["--help"]);
}

#[test]
fn a_dry_run_prints_the_commands_and_starts_nothing() {
    let sandbox = Sandbox::new();
    let commands = sandbox
        .plan(&["--tile", "32"], "modes: [Timing, Counters], buffer: High")
        .cli(&["run", "plan.ron", "--dry-run", "--json"])
        .json(0);
    assert!(
        commands[1]["capture_command"]
            .to_string()
            .contains(r#""--rgp-counter-collection","--rgp-sqtt-buffer-size","high""#)
    );
    assert!(!sandbox.path("router/pid").exists());
}

#[test]
fn damaged_settings_are_set_aside_and_stop_no_capture() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("home")).unwrap();
    fs::write(sandbox.path("home/settings.ron"), "(suite: ").unwrap();
    let outcome = sandbox.plan(&[], "").run();
    outcome.json(0);
    assert!(outcome.stderr.contains("settings.damaged-1.ron"));
    assert_eq!(fs::read_to_string(sandbox.path("home/settings.damaged-1.ron")).unwrap(), "(suite: ");
}
