//! What the keeper sees of a target's files, and that watching them harms no target.

use std::fs;

use nix::sys::signal::{SIGKILL, kill};
use nix::unistd::Pid;

use crate::own_code::{changes, plan, project, tiles, write};
use crate::sandbox::{BINARY, attempt, eventually};

#[test]
fn the_record_has_what_descendants_read_and_not_what_they_wrote() {
    let sandbox = project();
    write(&sandbox, "deep/real.hsaco", "32");
    write(&sandbox, "deep/other.hsaco", "64");
    write(&sandbox, "__pycache__/ops.cpython-312.pyc", "");
    write(&sandbox, "ops.py", "");
    std::os::unix::fs::symlink("deep/real.hsaco", sandbox.path("k.hsaco")).unwrap();
    let script = fs::read_to_string(sandbox.path("run.sh")).unwrap();
    let first = "date +%N > out.csv\n(cd deep; cat ../out.csv ../__pycache__/ops.cpython-312.pyc)";
    sandbox.script("run.sh", &format!("{first}\n{script}"));
    let manifest = plan(&sandbox, "", "repeats: 2").run().json(0);

    let first = &manifest["captures"][0]["attempts"][0];
    let has = |name: &str| first["loaded_files"].get(sandbox.path(name).to_str().unwrap()).is_some();
    assert_eq!(["run.sh", "k.hsaco", "deep/real.hsaco", "ops.py", "out.csv"].map(has), [true, true, true, true, false]);
    assert_eq!((first["sight"].as_str(), attempt(&manifest, 0).get("loaded_files")), (Some("whole"), None));

    fs::remove_file(sandbox.path("k.hsaco")).unwrap();
    std::os::unix::fs::symlink("deep/other.hsaco", sandbox.path("k.hsaco")).unwrap();
    assert_eq!(changes(&sandbox, &manifest), ["a file that it names or loads changed"]);
}

#[test]
fn unwatched_it_has_the_loaded_modules_and_says_that_there_may_be_more() {
    let sandbox = project().with("RGP_CAPTURE_WATCH", "0");
    let manifest = sandbox.plan(&["--pace", "30"], "tool: Rocprof").run().json(0);
    assert_eq!(attempt(&manifest, 0)["sight"], "partial");
    assert!(attempt(&manifest, 0)["loaded_files"].to_string().contains("libc.so"));
}

#[test]
fn a_target_that_watches_its_own_children_runs_again_unwatched() {
    let sandbox = project();
    write(&sandbox, "k.hsaco", "32");
    let spec = serde_json::json!({
        "command": { "program": "true", "args": [], "cwd": "/", "env": {}, "unset": [] },
        "terminal": false, "takes_input": false, "grace": { "secs": 1, "nanos": 0 },
        "turn": "Alone", "reports_load": false, "watch": "Files",
    });
    let script = fs::read_to_string(sandbox.path("run.sh")).unwrap();
    sandbox.script("run.sh", &format!("echo '{spec}' | '{BINARY}' __keeper | grep -qa Watching\n{script}"));
    let outcome = plan(&sandbox, "", "").run();
    assert_eq!(tiles(&outcome.json(0)), [[32]]);
    assert!(outcome.stderr.contains("it watches system calls itself"), "{}", outcome.stderr);
}

#[test]
fn no_target_hangs_in_an_open_when_its_keeper_is_killed() {
    let sandbox = project();
    sandbox.script("build.sh", "trap '' TERM\necho $PPID > keeper\nwhile true < run.sh; do true; done");
    let mut run = plan(&sandbox, "", r#"build: ["./build.sh"]"#).spawn(&["run", "plan.ron"]);
    let keeper = || fs::read_to_string(sandbox.path("keeper")).ok()?.trim().parse().ok();
    eventually("the build has started", || keeper().is_some());
    kill(Pid::from_raw(keeper().unwrap()), SIGKILL).unwrap();
    assert!(run.finish().stderr.contains("Its build was killed"));
    eventually("all has ended", || sandbox.survivors().is_empty());
}
