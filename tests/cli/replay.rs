//! `replay`.

use std::fs;
use std::io::Write;

use crate::exchange::{TWO_TILES, export};
use crate::sandbox::{Sandbox, attempt, statuses, text};

#[test]
fn it_shows_what_differs_and_what_would_run_and_waits_for_a_yes() {
    let sandbox = Sandbox::new();
    let manifest = sandbox
        .plan_of(r#"target: (program: "simulated-gemm", args: ["--tile", "32"], env: {"UNROLL": "4"})"#)
        .run()
        .json(0);
    let file = export(&sandbox, &manifest, "manifest.json", &[]);
    let sandbox = sandbox.with("RGP_SIM_DRIVER", "25.30.1").with("HSA_XNACK", "1");

    let unanswered = sandbox.cli(&["replay", &file, "--json"]);
    unanswered.json(2);
    for shown in ["Driver: 26.10", "25.30.1 here", "HSA_XNACK=1 here", "UNROLL=", "--tile 32", "It runs, in "] {
        assert!(unanswered.stderr.contains(shown), "{shown}: {}", unanswered.stderr);
    }
    sandbox.only_session();

    let mut asking = sandbox.spawn(&["replay", &file, "--json"]);
    asking.child.stdin.take().unwrap().write_all(b"Y\r\n").unwrap();
    assert_eq!(statuses(&asking.finish().json(0)), ["captured"]);
}

#[test]
fn masked_values_and_missing_programs_are_named_then_taken() {
    let (sandbox, there) = (Sandbox::new(), Sandbox::new());
    let plan = r#"target: (program: "simulated-gemm", args: ["--echo", "--echo-env", "HF_TOKEN"], env: {"HF_TOKEN": "sesame-1"})"#;
    let file = export(&there, &sandbox.plan_of(plan).run().json(0), "manifest.ron", &[]);
    fs::remove_file(&sandbox.simulator.workload).unwrap();
    let error = |there: &Sandbox| there.cli(&["replay", &file, "--yes", "--json"]).json(2)["error"].to_string();
    assert!(error(&there).contains("set the variable HF_TOKEN"));
    let there = there.with("HF_TOKEN", "sesame-2");
    assert!(error(&there).contains("--program simulated-gemm=PATH"));

    let outcome =
        there.cli(&["replay", &file, "--yes", "--json", "--program", there.simulator.workload.to_str().unwrap()]);
    let replayed = outcome.json(0);
    assert!(!(outcome.stdout + &outcome.stderr).contains("sesame"));
    assert!(text(&replayed, &"private-plan.ron".into()).contains("sesame-2"));
    assert!(text(&replayed, &attempt(&replayed, 0)["target_log"]).contains("***masked***"));
}

#[test]
fn chosen_captures_replay_alone_however_the_file_was_saved() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.plan(&[], TWO_TILES).run().json(0);
    for name in ["chosen.json", "chosen.ron", "chosen.zip"] {
        let file = export(&sandbox, &manifest, name, &["--only", "small:timing", "--only", "large:counters"]);
        if let Ok(text) = fs::read_to_string(&file) {
            let powershell = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            fs::write(&file, powershell.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        }
        let replayed = sandbox.cli(&["replay", &file, "--yes", "--json", "--out", "again"]).json(0);
        let rows: Vec<_> = replayed["captures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", row["variant"], row["mode"]))
            .collect();
        assert_eq!(rows, [r#""small" "timing""#, r#""large" "counters""#], "{name}");
    }
    assert!(sandbox.cli(&["replay", "plan.ron"]).stderr.contains("is a plan"));
}
