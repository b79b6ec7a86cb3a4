//! The dispatch picker on AMD's real HIP runtime, over a model GPU that records each packet it is sent.
//!
//! `REAL_HIP` names a folder with `env.sh` and the scenario program built for each runtime, `zoo6` and `zoo7`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use rgp_capture_profile::formats::read_log;
use serde_json::Value;

use crate::sandbox::{Outcome, Sandbox};

const SCENARIOS: [&str; 9] = ["names", "copies", "streams", "threads", "graph", "apis", "refused", "child", "one"];

/// How many launches had each size, in work-items.
type Sizes = BTreeMap<String, u64>;

fn real_hip(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("REAL_HIP").expect("REAL_HIP names the runtime's folder")).join(file)
}

/// The variables that put the runtime on the model GPU.
fn model_variables() -> BTreeMap<String, String> {
    let exports = fs::read_to_string(real_hip("env.sh")).unwrap();
    let pairs = exports.split_whitespace().filter_map(|word| word.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Lists a scenario's dispatches. Also gives the model's record of them.
fn list(runtime: u32, scenario: &str, variables: &[(&str, &str)]) -> (Outcome, String) {
    let sandbox = Sandbox::new();
    let record = sandbox.path("packets.txt");
    let mut env = model_variables();
    env.insert("NULLGPU_LOG".to_owned(), record.display().to_string());
    env.extend(variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
    let program = ron::to_string(&real_hip(&format!("zoo{runtime}"))).unwrap();
    let env = ron::to_string(&env).unwrap();
    sandbox.plan_of(&format!(r#"target: (program: {program}, args: ["{scenario}"], env: {env}), tool: Panel"#));
    (sandbox.cli(&["dispatches", "plan.ron", "--json"]), fs::read_to_string(&record).unwrap_or_default())
}

fn listed_sizes(listing: &Value) -> Sizes {
    let mut sizes = Sizes::new();
    for shape in listing["kernels"].as_array().unwrap().iter().flat_map(|it| it["shapes"].as_array().unwrap()) {
        let [grid, block] = ["grid", "block"].map(|name| [0, 1, 2].map(|axis| shape[name][axis].as_u64().unwrap_or(0)));
        let [x, y, z] = [0, 1, 2].map(|axis| grid[axis] * block[axis]);
        let [a, b, c] = block;
        *sizes.entry(format!("threads={x},{y},{z} block={a},{b},{c}")).or_default() +=
            shape["launches"].as_u64().unwrap();
    }
    sizes
}

/// The sizes of each process that launched kernels, the busiest first.
fn true_sizes(record: &str) -> Vec<Sizes> {
    let mut processes = BTreeMap::<_, Sizes>::new();
    for line in record.lines() {
        let (process, rest) = line.split_once(' ').unwrap();
        let (sizes, _) = rest.split_once(" lds=").unwrap();
        *processes.entry(process).or_default().entry(sizes.to_owned()).or_default() += 1;
    }
    let mut processes = Vec::from_iter(processes.into_values());
    processes.sort_by_key(|sizes| std::cmp::Reverse(sizes.values().sum::<u64>()));
    processes
}

#[test]
#[ignore = "needs the real HIP runtime"]
fn each_scenario_lists_its_true_dispatches_on_both_runtimes() {
    for runtime in [6, 7] {
        for scenario in SCENARIOS {
            let (outcome, record) = list(runtime, scenario, &[]);
            let listing = outcome.json(0);
            let truth = true_sizes(&record);
            assert_eq!(listed_sizes(&listing), truth[0], "{scenario} on HIP {runtime}");
            let remarks = listing["remarks"].to_string();
            match scenario {
                "child" => assert!(remarks.contains(&format!("{} dispatches are left out", truth[1].len()))),
                "refused" => assert!(remarks.contains("refused 1 launch"), "{remarks}"),
                _ => assert_eq!((remarks.as_str(), truth.len()), ("[]", 1), "{scenario} on HIP {runtime}"),
            }
            let runtime_lines = outcome.stderr.lines().filter(|line| line.contains(" us: ")).count();
            assert_eq!(runtime_lines, usize::from(scenario == "refused"), "{}", outcome.stderr);
        }
    }
}

/// Windows has worker threads name the kernels, and logs no packets. Linux can be made to do the first.
#[test]
#[ignore = "needs the real HIP runtime"]
fn grids_follow_their_commands_to_worker_threads() {
    for runtime in [6, 7] {
        let output = std::process::Command::new("timeout")
            .arg("120")
            .arg(real_hip(&format!("zoo{runtime}")))
            .arg("threads")
            .envs(model_variables())
            .envs([("AMD_LOG_LEVEL", "5"), ("AMD_DIRECT_DISPATCH", "0")])
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = log.lines().filter(|line| !line.contains("Dispatch Header")).collect();
        let list = read_log(lines.join("\n").as_bytes()).unwrap();
        let shapes = list.kernels().iter().flat_map(|kernel| kernel.shapes.iter().map(move |shape| (kernel, shape)));
        let mut shapes =
            Vec::from_iter(shapes.map(|(kernel, shape)| (kernel.name.as_str(), shape.grid, shape.launches)));
        shapes.sort_unstable();
        assert_eq!(shapes, [("a(float*)", Some((51, 1, 1)), 2000), ("b(float*)", Some((52, 1, 1)), 2000)]);
    }
}

#[test]
#[ignore = "needs the real HIP runtime"]
fn a_missing_gpu_is_the_stated_cause() {
    for runtime in [6, 7] {
        let (outcome, _) = list(runtime, "one", &[("HIP_VISIBLE_DEVICES", "-1")]);
        assert_eq!(outcome.code, Some(1));
        assert!(outcome.stderr.contains("found no GPU") && !outcome.stderr.contains("Likely"), "{}", outcome.stderr);
    }
}

#[test]
fn the_simulated_runtimes_errors_are_the_stated_cause() {
    for (error, cause) in [("no-device", "found no GPU"), ("wrong-arch", "--offload-arch=gfx1201")] {
        let sandbox = Sandbox::new();
        let outcome = sandbox.plan(&["--hip-error", error], "tool: Panel").cli(&["dispatches", "plan.ron"]);
        assert_eq!(outcome.code, Some(1));
        assert!(outcome.stderr.contains(cause) && !outcome.stderr.contains("Likely"), "{}", outcome.stderr);
    }
}
