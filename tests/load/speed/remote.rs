//! What a link adds. `BENCH_SSH` and `BENCH_SRUN` hold prefixes that lead to machines which share this one's files.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use rgp_capture::demo::trace::Trace;

use crate::measure::{Bench, seconds, succeed};

/// Adds the host `far`, with our program already there.
fn add_host(bench: &Bench, variable: &str) -> Option<Vec<String>> {
    let Ok(prefix) = std::env::var(variable) else {
        println!("NOT RUN: {variable} names no prefix");
        return None;
    };
    let prefix: Vec<String> = prefix.split_whitespace().map(String::from).collect();
    let own = bench.path("").display().to_string();
    let set_up = format!("export RGP_CAPTURE_HOME='{own}/far' RGP_CAPTURE_LOCKS='{own}' XDG_CACHE_HOME='{own}/cache'");
    succeed(bench.ours(&["hosts", "add", "far", "--setup", &set_up, "--"]).args(&prefix));
    succeed(&mut bench.ours(&["doctor", "--on", "far"]));
    Some(prefix)
}

pub fn ssh(bench: &Bench) {
    let Some(prefix) = add_host(bench, "BENCH_SSH") else { return };
    let run = |options: &[&str]| succeed(bench.ours(&["run", "plan.ron"]).args(options));
    fs::write(bench.path("plan.ron"), crate::capturing::EIGHT_CAPTURES).unwrap();
    bench.ratio("a session of 8 captures over ssh, beside a local one", 1.05, 3, || run(&["--on", "far"]), || run(&[]));

    // The target puts a large file among the tool's, so that it is hashed and sent as any output is.
    Trace::of_size(1_000_000_000).save(&bench.path("large.rgp")).unwrap();
    let script = "#!/bin/sh\n./simulated-gemm\nmkdir -p \"$ROCPROF_TMPDIR/$1\"\n[ -z \"$1\" ] || ln large.rgp \"$ROCPROF_TMPDIR/$1\"\n";
    fs::write(bench.path("target.sh"), script).unwrap();
    fs::set_permissions(bench.path("target.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let plan = |output: &str| {
        let plan = format!(r#"(tool: Rocprof, target: (program: "./target.sh", args: ["{output}"]))"#);
        fs::write(bench.path("plan.ron"), plan.replace("tool:", "dispatch: Index(start: 8), tool:")).unwrap();
        bench.json(&["run", "plan.ron"])["captures"][0]["attempts"][0].clone()
    };
    let large = plan(plan("")["output"].as_str().unwrap().rsplit('/').next().unwrap());
    assert!(large["size"].as_u64() > Some(900_000_000), "the large file is no part of the output");
    let mut ratios = [0; 3].map(|_| {
        let added = seconds(&mut || run(&["--on", "far"])) - seconds(&mut || run(&[]));
        let mut cat = bench.command(&prefix[0], &[]);
        cat.args(&prefix[1..])
            .arg("cat")
            .arg(bench.path("large.rgp"))
            .stdout(File::create(bench.path("copy")).unwrap());
        let copied = seconds(&mut || succeed(&mut cat));
        fs::remove_dir_all(bench.path("home/sessions")).unwrap();
        added / copied
    });
    ratios.sort_by(f64::total_cmp);
    bench.limit("what ssh adds to a capture of 1 GB, beside `ssh cat` of it", ratios[1], 1.0 / 0.7, "times");
}

pub fn slurm(bench: &Bench) {
    if add_host(bench, "BENCH_SRUN").is_none() {
        return;
    }
    let run = |jobs| succeed(&mut bench.ours(&["run", "plan.ron", "--on", "far", "--jobs", jobs]));
    // Each job times the baseline too, so of four timed variants one job has three.
    for (mode, pace, at_most) in [("Counters", 60, 0.6), ("Timing", 150, 0.8)] {
        let target = format!(r#"(program: "simulated-gemm", args: ["--pace", "{pace}", "--tile", "{{tile}}"])"#);
        let sweep = r#"{"tile": ["16", "32", "64", "128"]}"#;
        fs::write(
            bench.path("plan.ron"),
            format!("(tool: Rocprof, target: {target}, modes: [{mode}], sweep: {sweep})"),
        )
        .unwrap();
        bench.ratio(&format!("{mode} of 4 variants on two nodes, beside one"), at_most, 1, || run("2"), || run("1"));
    }
}
