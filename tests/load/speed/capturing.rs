//! What the workbench adds to the panel and the target.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value;

use crate::measure::{Bench, succeed};

fn words(command: &Value) -> Vec<&str> {
    command.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

pub const EIGHT_CAPTURES: &str = r#"(
    target: (program: "simulated-gemm", args: ["--pace", "105", "--tile", "{tile}"]), dispatch: Index(start: 5),
    modes: [Instruction, Counters], sweep: {"tile": ["16", "32", "64", "128"]},
)"#;

pub fn session(bench: &Bench) {
    fs::write(bench.path("plan.ron"), EIGHT_CAPTURES).unwrap();
    let manifest = bench.json(&["run", "plan.ron"]);
    let by_hand = || {
        for capture in manifest["captures"].as_array().unwrap() {
            let (panel, target) =
                (words(&capture["attempts"][0]["capture_command"]), words(&capture["attempts"][0]["target_command"]));
            let terminal = nix::pty::openpty(None, None).unwrap();
            let mut panel = bench.command(panel[0], &panel[1..]).stdout(terminal.slave).spawn().unwrap();
            let mut lines = BufReader::new(File::from(terminal.master)).lines();
            assert!(lines.any(|line| line.unwrap().contains("Waiting for GPU application")));
            succeed(&mut bench.command(target[0], &target[1..]));
            assert!(panel.wait().unwrap().success());
        }
    };
    let what = "a session of 8 captures, beside the same panel and target runs with no gap";
    bench.ratio(what, 1.03, 3, || succeed(&mut bench.ours(&["run", "plan.ron"])), by_hand);
}

pub fn rounds(bench: &Bench) {
    let plan = r#"(tool: Rocprof, target: (program: "simulated-gemm", args: ["--pace", "25", "--tile", "{tile}"]), repeats: 10,
        dispatch: Index(start: 8), sweep: {"tile": ["8", "16", "24", "32", "48", "64", "96", "128"]})"#;
    fs::write(bench.path("plan.ron"), plan).unwrap();
    let manifest = bench.json(&["run", "plan.ron"]);
    let attempts = manifest["captures"].as_array().unwrap().iter().flat_map(|it| it["attempts"].as_array().unwrap());
    let commands: Vec<Vec<&str>> = attempts.map(|attempt| words(&attempt["capture_command"])).collect();
    assert_eq!(commands.len(), 80);
    let bare = || commands.iter().for_each(|command| succeed(&mut bench.command(command[0], &command[1..])));
    let what = "8 variants by 10 rounds, beside the same rocprofv3 runs with no gap";
    bench.ratio(what, 1.03, 1, || succeed(&mut bench.ours(&["run", "plan.ron"])), bare);
}

/// The target does little but open files, as a large `import` does.
pub fn watching(bench: &Bench) {
    fs::create_dir_all(bench.path("site-packages/large")).unwrap();
    let source: String = (0..40).map(|number| format!("def f{number}(x): return x + {number}\n")).collect();
    (0..2000).for_each(|number| fs::write(bench.path(&format!("site-packages/large/m{number}.py")), &source).unwrap());
    let script = "import os, sys\nsys.path.append('site-packages')\n\
                  for n in range(2000): __import__(f'large.m{n}')\nos.execv('simulated-gemm', ['simulated-gemm'])";
    fs::write(bench.path("imports.py"), script).unwrap();
    let run = |watch: &str| {
        let words = ["run", "--tool", "rocprof", "--repeats", "3", "--", "python3", "imports.py"];
        succeed(bench.ours(&words).env("RGP_CAPTURE_WATCH", watch).env_remove("PYTHONDONTWRITEBYTECODE"));
    };
    run("0");
    bench.ratio("3 runs that import 2,000 modules, beside the same unwatched", 1.5, 7, || run("1"), || run("0"));
}

pub fn large_sweep(bench: &Bench) {
    for count in [100, 1000] {
        let values: Vec<String> = (0..count).map(|value| value.to_string()).collect();
        let target = r#"(program: "simulated-gemm", env: {"N": "{n}"})"#;
        let plan =
            format!(r#"(tool: Rocprof, target: {target}, dispatch: Index(start: 8), sweep: {{"n": {values:?}}})"#);
        fs::write(bench.path(&format!("{count}.ron")), plan).unwrap();
    }
    let ten_small = || (0..10).for_each(|_| succeed(&mut bench.ours(&["run", "100.ron"])));
    let what = "one sweep of 1,000 variants, beside ten of 100";
    bench.ratio(what, 1.25, 1, || succeed(&mut bench.ours(&["run", "1000.ron"])), ten_small);
}

pub fn flood(bench: &Bench) {
    let plan = |name: &str, lines: u64| {
        fs::write(
            bench.path(name),
            format!(
                r#"(target: (program: "simulated-gemm", args: ["--lines", "{lines}"]), dispatch: Index(start: 1))"#
            ),
        )
        .unwrap();
    };
    plan("million.ron", 1_000_000);
    plan("ten-million.ron", 10_000_000);
    let mut script = bench.command("script", &["-qec", "./simulated-gemm --lines 1000000", "typescript"]);
    let what = "a target printing 1,000,000 lines, beside `script`";
    bench.ratio(what, 1.25, 5, || succeed(&mut bench.ours(&["run", "million.ron"])), || succeed(&mut script));

    let manifest = bench.json(&["run", "million.ron"]);
    let log = Path::new(manifest["session"].as_str().unwrap())
        .join(manifest["captures"][0]["attempts"][0]["target_log"].as_str().unwrap());
    let numbered =
        |path: &Path| fs::read_to_string(path).unwrap().lines().filter(|line| line.starts_with("line ")).count();
    bench.limit("of those lines missing from the log file", 1e6 - numbered(&log) as f64, 0.0, "lines");

    let [small, large] = ["million.ron", "ten-million.ron"].map(|plan| bench.peak_megabytes(&["run", plan]));
    bench.limit(
        &format!("peak memory at ten times the lines ({large:.1} MB beside {small:.1} MB)"),
        large / small,
        1.25,
        "times",
    );
}
