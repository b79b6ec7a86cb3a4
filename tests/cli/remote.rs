//! Jobs on another machine, with a plain local command as the prefix.

#[cfg(unix)]
mod real_hosts;
#[cfg(unix)]
mod start_up;

use serde_json::Value;

use crate::sandbox::*;

const SWEEP: &str = r#"tool: Rocprof, dispatch: Auto, sweep: {"tile": ["32", "64", "128"]},"#;

impl Sandbox {
    /// Adds the machine `box`.
    #[track_caller]
    fn host(&self, options: &[&str], prefix: &[&str]) -> &Self {
        self.cli(&[&["--json", "hosts", "add", "box"], options, &["--"], prefix].concat()).json(0);
        self
    }

    /// The same, with this very program as the one that is installed there.
    #[cfg(unix)]
    fn installed_behind(&self, prefix: &[&str]) -> &Self {
        self.host(&["--program", BINARY], prefix)
    }

    fn run_there(&self, options: &[&str]) -> Outcome {
        self.cli(&[&["run", "plan.ron", "--json", "--on", "box"], options].concat())
    }

    #[cfg(unix)]
    #[track_caller]
    fn assert_nothing_is_left(&self) {
        eventually("every process has ended", || self.survivors().is_empty());
        assert_eq!(std::fs::read_dir(self.path("home/remote")).into_iter().flatten().count(), 0);
    }
}

fn attempts(manifest: &Value, capture: usize) -> &Vec<Value> {
    manifest["captures"][capture]["attempts"].as_array().unwrap()
}

#[test]
fn machines_are_added_replaced_and_removed_and_an_unknown_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.host(&["--setup", "a=1", "--setup", "b='2 3'"], &["ssh", "first"]).plan(&[], "");
    sandbox.host(&["--folder", "~/my work"], &["no-such-prefix", "a b"]);
    let hosts = sandbox.cli(&["hosts", "list", "--json"]).json(0);
    assert_eq!(hosts.as_array().unwrap().len(), 1);
    assert_eq!((&hosts[0]["prefix"][1], &hosts[0]["folder"]), (&"a b".into(), &"~/my work".into()));
    assert!(sandbox.run_there(&[]).stderr.contains("no-such-prefix cannot be run"));
    assert_eq!(sandbox.cli(&["hosts", "add", "local", "--", "ssh"]).code, Some(2));
    sandbox.cli(&["hosts", "remove", "BOX", "--json"]).json(0);
    assert!(sandbox.run_there(&[]).json(2)["error"].as_str().unwrap().contains("no machine is named \"box\""));
}

#[test]
#[cfg(windows)]
fn an_installed_program_serves_with_no_shell() {
    let sandbox = Sandbox::new();
    sandbox.host(&["--program", BINARY], &["cmd", "/c"]).plan(&["--tile", "{tile}"], SWEEP);
    let manifest = sandbox.run_there(&[]).json(0);
    assert_eq!((statuses(&manifest), &attempts(&manifest, 0)[0]["host"]), (vec!["captured"; 3], &"box".into()));
}

#[cfg(unix)]
mod through_env {
    use std::fs;

    use super::*;

    #[test]
    fn a_problem_that_is_found_there_has_the_code_and_field_that_it_has_here() {
        let sandbox = Sandbox::new();
        sandbox.installed_behind(&["env"]);
        for (plan, field) in [
            (r#"target: (program: "./absent")"#, "target.program"),
            (r#"target: (program: "simulated-gemm", cwd: "absent")"#, "target.cwd"),
            (
                r#"target: (program: "simulated-gemm"), variants: [(name: "a", program: "./absent")]"#,
                "variants[1].program",
            ),
        ] {
            let there = sandbox.plan_of(plan).run_there(&[]).json(2);
            assert_eq!(
                (&there["problems"][0]["code"], &there["problems"][0]["field"]),
                (&"plan".into(), &field.into())
            );
            assert_eq!(there, sandbox.run().json(2));
        }
    }

    #[test]
    fn a_machines_secrets_are_used_and_never_printed() {
        let sandbox = Sandbox::new();
        let setup = [
            "--setup",
            "export MY_TOKEN=hunter2-Zq81x",
            "--setup",
            "set -x; DB_PASSWORD=hunter2-b test $MY_TOKEN = no",
        ];
        let add = [&["hosts", "add", "box"], &setup[..], &["--", "env", "API_KEY=hunter2-Lm40y"]].concat();
        for args in [&add[..], &["hosts", "list", "--json"], &["doctor", "--on", "box"]] {
            let outcome = sandbox.cli(args);
            let said = outcome.stdout + &outcome.stderr;
            assert!(said.contains("***masked***") && !said.contains("hunter2"), "{said}");
        }
        assert!(fs::read_to_string(sandbox.path("home/settings.ron")).unwrap().contains("MY_TOKEN=hunter2-Zq81x"));
    }

    #[test]
    fn a_session_is_mirrored_whole_and_works_as_a_local_one() {
        let sandbox = Sandbox::new();
        let odd = "a b;$(touch x)'\"\\é";
        let fields = r#"dispatch: Auto, modes: [Timing, Counters], sweep: {"tile": ["32", "64"]}"#;
        let plan = format!(
            r#"target: (program: "simulated-gemm", args: ["--tile", "{{tile}}", "--echo", {odd:?}], env: {{"MY_TOKEN": "hunter2-Zq81x"}}), {fields}"#
        );
        let outcome = sandbox.installed_behind(&["env"]).plan_of(&plan).run_there(&[]);
        let manifest = outcome.json(0);
        assert_eq!(statuses(&manifest), ["captured"; 4]);
        assert!(outcome.stderr.contains("[tool]") && outcome.stderr.contains("== Dumping"));
        let last = attempt(&manifest, 3);
        assert_eq!((&last["host"], &last["target_command"][4]), (&"box".into(), &odd.into()));
        let log = text(&manifest, &last["target_log"]);
        assert!(log.lines().all(|line| outcome.stderr.contains(line)) && log.lines().count() > 1);
        assert!(!outcome.stderr.contains("hunter2") && !outcome.stdout.contains("hunter2"));
        sandbox.assert_nothing_is_left();

        let session = manifest["session"].as_str().unwrap();
        assert_eq!(sandbox.only_session(), session);
        assert_eq!(sandbox.cli(&["verify", &file(&manifest, &last["output"]).display().to_string()]).code, Some(0));
        assert_eq!(sandbox.cli(&["summary", session, "--json"]).json(0)["fastest"][0], "tile-64");
        assert_eq!(sandbox.cli(&["export", session, "--to", "all.zip"]).code, Some(0));

        // A rerun goes to the same machine, and takes only what has gone from here.
        fs::remove_file(file(&manifest, &last["output"])).unwrap();
        let again = sandbox.rerun(&manifest, &[]).json(0);
        assert_eq!(Vec::from_iter((0..4).map(|at| attempts(&again, at).len())), [1, 1, 1, 2]);
        assert_eq!(attempt(&again, 3)["host"], "box");
        assert_eq!(sandbox.cli(&["show", session, "--json"]).json(0), again);
    }

    #[test]
    fn the_far_sides_folder_and_tools_serve_every_command() {
        let sandbox = Sandbox::new();
        sandbox.script("far/run.sh", "exec ../simulated-gemm \"$@\"");
        sandbox.script("run.sh", "exit 1");
        sandbox.plan_of(r#"target: (program: "./run.sh"), tool: Rocprof"#);
        sandbox.host(&["--program", BINARY, "--folder", "far"], &["env"]);
        assert_eq!(
            sandbox.cli(&["doctor", "--on", "box", "--json"]).json(0),
            sandbox.cli(&["doctor", "--json"]).json(0)
        );
        let listing = sandbox.cli(&["dispatches", "plan.ron", "--on", "box", "--json"]).json(0);
        assert!(listing["total"].as_u64() > Some(1) && listing["total_ns"].is_u64());
        let manifest = sandbox.run_there(&[]).json(0);
        let shown = || sandbox.cli(&["show", manifest["session"].as_str().unwrap(), "--json"]).json(0);
        // The file of that name here is not the one that ran.
        assert_eq!(shown()["captures"][0]["outdated"], false);

        sandbox.script("far/run.sh", "exec ../simulated-gemm --tile 64");
        sandbox.rerun(&manifest, &[]).json(0);
        assert_eq!(shown()["captures"][0]["changes"][0], "the program was rebuilt");
        sandbox.rerun(&manifest, &["--outdated"]).json(0);
        assert_eq!(shown()["captures"][0]["outdated"], false);

        sandbox.host(&["--program", BINARY, "--folder", "gone"], &["env"]);
        assert!(sandbox.run_there(&[]).json(2)["error"].as_str().unwrap().contains("box has no folder"));
    }

    #[test]
    fn a_log_is_mirrored_with_the_secrets_blotted_out_that_it_named_only_later() {
        let sandbox = Sandbox::new();
        sandbox.script("run.sh", "echo x7Kq2mZ9w; sleep 0.3; echo API_KEY=x7Kq2mZ9w; exec ./simulated-gemm");
        sandbox.installed_behind(&["env"]).plan_of(r#"target: (program: "./run.sh"), tool: Rocprof"#);
        let manifest = sandbox.run_there(&[]).json(0);
        let log = text(&manifest, &attempt(&manifest, 0)["target_log"]);
        assert!(log.contains("*********\n") && !log.contains("x7Kq"), "{log}");
    }

    #[test]
    fn enter_and_ctrl_c_reach_the_far_side() {
        let sandbox = Sandbox::new();
        let fields = r#"dispatch: Manual(), sweep: {"n": ["1", "2", "3"]}"#;
        sandbox
            .installed_behind(&["env"])
            .plan(&["--server", "--pace", "5"], &format!("{fields}, timeouts: (finish: 0.1)"));
        let mut live = sandbox.spawn(&["run", "plan.ron", "--json", "--on", "box"]);
        live.until("Press Enter").press_enter();
        let manifest = live.until("Press Enter").press_ctrl_c().finish().json(130);
        assert_eq!(statuses(&manifest), ["captured", "cancelled", "pending"]);
        assert_eq!(sandbox.clock_mode(), "Normal");
        sandbox.assert_nothing_is_left();
    }

    #[test]
    fn a_killed_near_side_leaves_nothing_running_there() {
        let sandbox = Sandbox::new();
        sandbox.installed_behind(&["env"]).plan(&["--server", "--pace", "5"], "dispatch: Manual()");
        let mut live = sandbox.spawn(&["run", "plan.ron", "--on", "box"]);
        live.until("Press Enter").child.kill().unwrap();
        drop(live);
        sandbox.assert_nothing_is_left();
        assert_eq!(sandbox.clock_mode(), "Normal");
    }

    #[test]
    fn a_link_cut_at_any_byte_keeps_what_arrived_and_a_rerun_completes_it() {
        let sandbox = Sandbox::new();
        let fields = format!(r#"{SWEEP} printed: {{"rounds": "iteration {{}}:"}}"#);
        sandbox.plan(&["--tile", "{tile}"], &fields).script("count.sh", "\"$@\" | tee sent");
        sandbox.installed_behind(&["./count.sh"]).run_there(&[]).json(0);
        let sent = fs::read(sandbox.path("sent")).unwrap();
        let [at_once, early, late] =
            [40, sent.len() / 9, sent.len() * 2 / 3].map(|bytes| format!("stdbuf -o0 head -c {bytes}"));
        // Not by its place, since no two runs send just as many bytes.
        let inside_second_attempt = r#"LC_ALL=C sed -u '/"attempt":{"capture":1,/q'"#;
        for cut in [&at_once, &early, inside_second_attempt, &late] {
            // The shell closes its own output, so that the cut is the end of the link's.
            sandbox.script("cut.sh", &format!("exec 3<&0\n\"$@\" <&3 | {cut} &\nexec >&-\nwait"));
            let outcome = sandbox.installed_behind(&["./cut.sh"]).run_there(&[]);
            sandbox.assert_nothing_is_left();
            if cut == at_once {
                assert_eq!(outcome.code, Some(2));
                continue;
            }
            let manifest = outcome.json(1);
            assert!(outcome.stderr.contains("The link to box was lost"));
            if cut == inside_second_attempt {
                assert_eq!(statuses(&manifest), ["captured", "failed", "pending"]);
                assert_eq!(attempt(&manifest, 1)["cause"], "link-lost");
                assert_eq!(manifest["captures"][0]["figures"]["rounds"], 5.0);
            }
            let whole = sandbox.installed_behind(&["env"]).rerun(&manifest, &[]).json(0);
            assert_eq!(statuses(&whole), ["captured"; 3]);
            for at in (0..3).filter(|at| statuses(&manifest)[*at] == "captured") {
                assert_eq!(attempts(&whole, at), attempts(&manifest, at));
            }
        }
    }

    #[test]
    fn a_file_that_is_changed_on_the_way_is_never_captured() {
        let sandbox = Sandbox::new();
        sandbox.script("change.sh", r#""$@" | LC_ALL=C sed -u 's/^"KERNEL_DISPATCH"/"KERNEL_DISPATCh"/'"#);
        let outcome = sandbox.installed_behind(&["./change.sh"]).plan(&[], "tool: Rocprof").run_there(&[]);
        assert_eq!(statuses(&outcome.json(1)), ["pending"]);
        assert!(outcome.stderr.contains("did not arrive as it was verified"));
    }

    #[test]
    fn jobs_share_a_sweep_build_once_and_never_pool_two_gpus_times() {
        let sandbox = Sandbox::new();
        sandbox
            .script("node.sh", "mkdir first 2>/dev/null && node=a || node=b\nSLURMD_NODENAME=node-$node exec \"$@\"");
        sandbox.script("build.sh", "echo $1 >> built");
        let fields = format!(r#"{SWEEP} repeats: 8, build: ["./build.sh", "{{tile}}"]"#);
        sandbox.script("gemm-32", "exec ./simulated-gemm --tile 32");
        sandbox.script("gemm-64", "exec ./simulated-gemm --tile 64");
        sandbox.script("gemm-128", "exec ./simulated-gemm --tile 128");
        sandbox.installed_behind(&["./node.sh"]).plan_of(&format!(r#"target: (program: "./gemm-{{tile}}"), {fields}"#));
        let manifest = sandbox.run_there(&["--jobs", "2"]).json(0);
        assert_eq!(fs::read_to_string(sandbox.path("built")).unwrap().lines().count(), 3);
        assert_eq!([0, 1, 2].map(|at| attempts(&manifest, at).len()), [16, 8, 8]);
        assert_ne!(attempt(&manifest, 1)["node"], attempt(&manifest, 2)["node"]);

        let report = sandbox.cli(&["summary", manifest["session"].as_str().unwrap(), "--json"]).json(0);
        assert_eq!(report["fastest"], serde_json::json!(["tile-64"]));
        let variants = report["variants"].as_array().unwrap();
        assert!(variants.iter().all(|variant| variant["runs"] == 8));
        assert!(variants[1..].iter().all(|variant| variant["verdict"]["rounds"] == 8));
        assert_eq!(variants[1]["verdict"]["outcome"], "faster");

        // Earlier rounds were on two GPUs, so they cannot tell a new job that it has run enough.
        let longer =
            sandbox.cli(&["rerun", manifest["session"].as_str().unwrap(), "--repeats", "auto", "--json"]).json(0);
        assert!([1, 2].iter().all(|&at| attempts(&longer, at).len() > 8));

        sandbox.plan(&[], &fields);
        assert!(
            sandbox.run_there(&["--jobs", "2"]).json(2)["error"].as_str().unwrap().contains("several builds write")
        );
    }

    #[test]
    fn a_build_that_variants_have_in_common_is_made_by_one_job_only() {
        let sandbox = Sandbox::new();
        sandbox.script("build.sh", "echo once >> built");
        sandbox.installed_behind(&["env"]).plan(&["--tile", "{tile}"], &format!(r#"{SWEEP} build: ["./build.sh"]"#));
        sandbox.run_there(&["--jobs", "2"]).json(0);
        assert_eq!(fs::read_to_string(sandbox.path("built")).unwrap(), "once\n");
    }

    #[test]
    fn no_job_waits_for_the_builds_of_one_whose_files_cannot_be_kept() {
        let sandbox = Sandbox::new();
        // A file takes the place of the folder that the build's log arrives in.
        sandbox.script("build.sh", "mkdir broken || exit 0\nuntil ls -d out/*/*build*/; do sleep 0.1; done\nfor it in out/*/*build*; do rm -r $it; : > $it; done\necho more");
        sandbox.installed_behind(&["env"]).plan(&["--tile", "{tile}"], &format!(r#"{SWEEP} build: ["./build.sh"]"#));
        let outcome = sandbox.run_there(&["--jobs", "2", "--out", "out"]);
        assert!(outcome.code != Some(0) && outcome.stderr.contains("cannot write"), "{}", outcome.stderr);
        sandbox.assert_nothing_is_left();
    }
}
