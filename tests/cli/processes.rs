//! Nothing is lost and nothing is left running, whatever ends or misbehaves.

use std::fs;

use crate::sandbox::{Sandbox, attempt, eventually, file, statuses, text};

#[test]
fn a_killed_workbench_leaves_nothing_running_and_a_session_to_complete() {
    let stages: [(&[&str], &str); 4] = [
        (&[], "b · Probe run"),
        (&["--exit-at", "3", "--hang"], "== Connected"),
        (&["--fault", "stall"], "== Dumping"),
        (&["--fault", "gpu-hangs,ignore-interrupt", "--ignore-signals"], "== Connected"),
    ];
    std::thread::scope(|scope| {
        for (trouble, stage) in stages {
            scope.spawn(move || {
                let sandbox = Sandbox::new();
                let plan = |args: &[&str]| format!(r#"dispatch: Kernel(name: "gemm"), variants: [(name: "a"), (name: "b", args: {}), (name: "c")]"#, ron::to_string(args).unwrap());
                let once: &[&str] = if trouble.is_empty() { &["--pace", "1000"] } else { &["--once"] };
                sandbox.plan(&[], &plan(&[trouble, once, &["--grandchild", "grandchild.pid"]].concat()));
                let mut live = sandbox.spawn(&["run", "plan.ron"]);
                live.until("a · Timing: Captured").until(stage);
                eventually("the target has a grandchild", || sandbox.path("grandchild.pid").exists() && sandbox.survivors().len() >= 2);
                live.child.kill().unwrap();
                eventually("every process has ended", || sandbox.survivors().is_empty());

                let cut = sandbox.cli(&["show", &sandbox.only_session(), "--json"]).json(0);
                assert_eq!(statuses(&cut), ["captured", "cancelled", "pending"], "{trouble:?}");

                if !trouble.contains(&"--ignore-signals")  {
                    assert_eq!(sandbox.clock_mode(), "Normal");
                }
                sandbox.plan(&[], &plan(&[]));
                let whole = sandbox.rerun(&cut, &[]).json(0);
                assert_eq!((statuses(&whole), attempt(&whole, 0)), (vec!["captured"; 3], attempt(&cut, 0)));
            });
        }
    });
}

#[test]
#[cfg(unix)]
fn ctrl_c_interrupts_the_panel_first() {
    let sandbox = Sandbox::new();
    sandbox
        .plan(&["--server", "--pace", "50"], r#"dispatch: Index(start: 100000), variants: [(name: "a"), (name: "b")]"#);
    let manifest =
        sandbox.spawn(&["run", "plan.ron", "--json"]).until("== Capturing").press_ctrl_c().finish().json(130);
    assert_eq!(
        (statuses(&manifest), attempt(&manifest, 0)["cause"].as_str()),
        (vec!["cancelled", "pending"], Some("interrupted"))
    );
    let log = text(&manifest, &attempt(&manifest, 0)["panel_log"]);
    assert!(!log.split_once("Interrupted by user").unwrap().0.contains("Client disconnected"));
    assert_eq!((sandbox.survivors(), sandbox.clock_mode()), (vec![], "Normal".to_owned()));
}

#[test]
#[cfg(unix)]
fn a_second_ctrl_c_kills_and_warns_about_clocks_that_cannot_be_put_back() {
    let sandbox = Sandbox::new();
    sandbox.plan(
        &["--server", "--pace", "50", "--ignore-signals", "--fault", "ignore-interrupt,clocks-stick"],
        "dispatch: Index(start: 100000)",
    );
    let outcome = sandbox
        .spawn(&["run", "plan.ron", "--json"])
        .until("== Capturing")
        .press_ctrl_c()
        .until("Stopping")
        .press_ctrl_c()
        .finish();
    assert_eq!(attempt(&outcome.json(130), 0)["clocks"], "left-at-peak");
    assert!(outcome.stderr.contains("may still be at peak") && outcome.stderr.contains("restore-clocks"));
    assert_eq!(sandbox.survivors(), [""; 0]);
}

#[test]
#[cfg(unix)]
fn a_signal_that_a_keeper_inherits_as_ignored_is_ignored_by_its_child() {
    use rgp_capture_core::process::{SpawnSpec, query};
    use rgp_capture_model::CommandLine;

    let sandbox = Sandbox::new();
    let keeper = sandbox.path("keeper");
    fs::write(&keeper, format!("#!/bin/sh\nexec nohup '{}' \"$@\"\n", crate::sandbox::BINARY)).unwrap();
    rgp_capture_core::store::make_executable(&keeper).unwrap();
    let spec = SpawnSpec::new(CommandLine::new("sh", ["-c", "kill -HUP $$; echo alive"], sandbox.path("")), false);
    eventually("the script is no longer open for writing", || {
        query(&keeper, &spec, std::time::Duration::from_secs(60)).is_ok()
    });
    assert_eq!(query(&keeper, &spec, std::time::Duration::from_secs(60)).unwrap().text, "alive\n");
}

#[test]
fn unruly_programs_are_captured_and_ended() {
    let cases: [&[&str]; 4] = [
        &["--fault", "linger,noise"],
        &["--read-stdin", "--binary", "--grandchild", "grandchild.pid"],
        &["--server", "--pace", "20", "--ignore-signals"],
        &["--exit-at", "end", "--crash", "--handshake"],
    ];
    for args in cases {
        let sandbox = Sandbox::new();
        let manifest = sandbox.plan(args, "dispatch: Index(start: 5), timeouts: (finish: 1)").run().json(0);
        assert!(text(&manifest, &attempt(&manifest, 0)["target_log"]).contains("warm-up done"), "{args:?}");
        assert_eq!(sandbox.survivors(), [""; 0]);
    }
}

#[test]
fn a_line_of_20_mb_is_logged_whole() {
    let sandbox = Sandbox::new();
    sandbox.plan(&["--long-line", "20"], "");
    let output = sandbox.command(&["run", "plan.ron", "--json"]).stderr(std::process::Stdio::null()).output().unwrap();
    let manifest = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(statuses(&manifest), ["captured"]);
    assert!(file(&manifest, &attempt(&manifest, 0)["target_log"]).metadata().unwrap().len() > 20_000_000);
}

#[test]
fn a_launchers_child_is_captured_even_when_the_launcher_leaves() {
    for leave in [r#""--leave","#, ""] {
        let sandbox = Sandbox::new();
        let child = format!("simulated-gemm-child{}", std::env::consts::EXE_SUFFIX);
        fs::hard_link(&sandbox.simulator.workload, sandbox.path(&child)).unwrap();
        let path = ron::to_string(&sandbox.path(&child)).unwrap();
        let target = format!(
            r#"target: (program: "simulated-gemm", args: ["--launch", {path}, {leave} "--", "--pace", "20"], process: "{child}")"#
        );
        assert_eq!(
            statuses(&sandbox.plan_of(&format!(r#"{target}, dispatch: Kernel(name: "gemm")"#)).run().json(0)),
            ["captured"]
        );
    }
}

#[test]
fn a_second_workbench_waits_and_never_writes_the_firsts_session() {
    let sandbox = Sandbox::new();
    sandbox.plan(&["--handshake"], r#"name: "first", dispatch: Manual()"#);
    let mut first = sandbox.spawn(&["run", "plan.ron", "--json"]);
    first.until("Press Enter");
    assert!(sandbox.cli(&["rerun", &sandbox.only_session()]).stderr.contains("another rgp-capture is working in"));
    assert!(sandbox.cli(&["doctor"]).stdout.contains("capturing first"));

    sandbox.plan(&[], r#"name: "second""#);
    let mut second = sandbox.spawn(&["run", "plan.ron", "--json"]);
    second.until("capturing first), which holds the panel");
    first.press_enter();
    assert_eq!([first.finish().json(0)["name"].clone(), second.finish().json(0)["name"].clone()], ["first", "second"]);
}

#[test]
#[cfg(unix)]
fn a_removed_output_folder_is_a_clear_error() {
    let sandbox = Sandbox::new();
    sandbox.plan(&["--handshake"], "dispatch: Manual()");
    let mut live = sandbox.spawn(&["run", "plan.ron"]);
    live.until("Press Enter");
    fs::remove_dir_all(sandbox.path("home/sessions")).unwrap();
    live.press_enter();
    let outcome = live.finish();
    assert!(outcome.code == Some(1) && outcome.stderr.contains("error: cannot write"), "{}", outcome.stderr);
    assert_eq!(sandbox.survivors(), [""; 0]);
}

/// A limit on file size fails writes as a full disk does, and needs no privilege.
#[test]
#[cfg(unix)]
fn a_full_disk_is_a_clear_error_and_earlier_results_stay_whole() {
    let sandbox = Sandbox::new();
    sandbox.plan(&[], r#"variants: [(name: "a"), (name: "flood", args: ["--lines", "600000"]), (name: "c")]"#);
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 4000; exec "$0" run plan.ron"#, crate::sandbox::BINARY]);
    let output = limited.current_dir(sandbox.path("")).envs(sandbox.env.iter().cloned()).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && stderr.lines().last().unwrap().contains("free space"),
        "{:?}",
        stderr.lines().last()
    );

    let manifest = sandbox.cli(&["show", &sandbox.only_session(), "--json"]).json(0);
    assert_eq!((statuses(&manifest)[0], statuses(&manifest)[2]), ("captured", "pending"));
    sandbox.cli(&["verify", file(&manifest, &attempt(&manifest, 0)["output"]).to_str().unwrap(), "--json"]).json(0);
    assert_eq!(sandbox.survivors(), [""; 0]);
}

#[test]
#[cfg(windows)]
fn a_batch_file_passes_its_arguments_to_the_child_that_is_captured() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("launch it.bat"), "@echo off\r\n.\\simulated-gemm.exe %*\r\n").unwrap();
    let target =
        |process| format!(r#"target: (program: "launch it.bat", args: ["--echo", "--", "a b & c"], {process})"#);
    assert_eq!(sandbox.plan_of(&target("")).run().json(2)["problems"][0]["field"], "target.process");
    let manifest = sandbox.plan_of(&target(r#"process: "simulated-gemm.exe""#)).run().json(0);
    assert!(text(&manifest, &attempt(&manifest, 0)["target_log"]).contains(r#""a b & c""#));
}
