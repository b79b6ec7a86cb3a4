//! Input past a limit is refused by name, and names stay text.

use std::fs;

use serde_json::{Value, json};

use crate::exchange::{export, folder, rezip, unzip};
use crate::sandbox::Sandbox;

const HEADER: &str = "Kind,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n";

fn refusal(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.cli(&[args, &["--json"]].concat()).json(2)["error"].to_string()
}

fn imported(sandbox: &Sandbox, rows: &str) -> Value {
    fs::write(sandbox.path("run.csv"), format!("{HEADER}{rows}")).unwrap();
    sandbox.cli(&["import", "run.csv", "--json"]).json(0)
}

#[test]
fn a_record_of_empty_attempts_is_refused_in_any_form() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.plan(&[], "").run().json(0);
    let mut bomb = manifest.clone();
    bomb["captures"][0]["attempts"] = json!([]);
    let bomb = bomb.to_string().replace(r#""attempts":[]"#, &format!(r#""attempts":[{}{{}}]"#, "{},".repeat(333_000)));
    rezip(&sandbox.path("bomb.zip"), &vec![("manifest.json".to_owned(), bomb.into_bytes())]);
    assert!(refusal(&sandbox, &["import", "bomb.zip"]).contains("333001 attempts, over the limit"));

    let ron = fs::read_to_string(export(&sandbox, &manifest, "a.ron", &[])).unwrap();
    fs::write(sandbox.path("a.ron"), ron.replace("attempts: [", &format!("attempts: [{}", "(),".repeat(30_000))))
        .unwrap();
    assert!(refusal(&sandbox, &["replay", "a.ron"]).contains("30001 attempts, over the limit"));
}

#[test]
fn a_sweep_that_would_fill_the_memory_is_refused() {
    let sandbox = Sandbox::new();
    let values = Vec::from_iter((0..1000).map(|value| value.to_string()));
    sandbox.plan(&[&"x".repeat(3 << 20), "{n}"], &format!(r#"sweep: {{"n": {values:?}}}"#));
    assert!(refusal(&sandbox, &["run", "plan.ron"]).contains("over the limit of 32"));
}

#[test]
#[cfg(unix)]
fn a_csv_with_a_tail_of_zeros_is_refused() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("run.csv"), format!("{HEADER}KERNEL_DISPATCH,1,k,100,900\n")).unwrap();
    fs::File::options().write(true).open(sandbox.path("run.csv")).unwrap().set_len(3 << 30).unwrap();
    assert!(refusal(&sandbox, &["import", "run.csv"]).contains("over 1 MB"));
}

#[test]
fn a_zips_other_entries_are_named_and_never_unpacked() {
    let sandbox = Sandbox::new();
    let manifest = imported(&sandbox, "KERNEL_DISPATCH,1,k,100,900\n");
    let mut entries = unzip(&export(&sandbox, &manifest, "good.zip", &[]));
    // Unpacking these would fail, since one is in the other's way.
    entries.extend(["extra", "extra/inside"].map(|name| (name.to_owned(), b"x".to_vec())));
    rezip(&sandbox.path("more.zip"), &entries);
    let outcome = sandbox.cli(&["import", "more.zip", "--json"]);
    assert_eq!(outcome.json(0)["captures"], manifest["captures"]);
    assert!(outcome.stderr.contains("Left out each of extra, extra/inside: the zip's manifest"), "{}", outcome.stderr);
}

#[test]
#[cfg(unix)]
fn a_pipe_in_place_of_a_sessions_file_holds_up_nothing() {
    for name in ["session.json", "journal.jsonl", ".lock", "labels.json", "private-plan.ron"] {
        let sandbox = Sandbox::new();
        let manifest = imported(&sandbox, "KERNEL_DISPATCH,1,k,100,900\n");
        let pipe = crate::sandbox::file(&manifest, &name.into());
        let _ = fs::remove_file(&pipe);
        nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
        let listed = sandbox.cli(&["history", "--json"]).json(0);
        let is_record = name.contains(".json") && name != "labels.json";
        assert_eq!(listed[0]["problem"].to_string().contains("a pipe or a device"), is_record, "{name}");
        assert_eq!(sandbox.cli(&["show", folder(&manifest)]).code, Some(if is_record { 2 } else { 0 }), "{name}");
    }
}

#[test]
fn impossible_times_are_reported_and_not_averaged_in() {
    let sandbox = Sandbox::new();
    let rows = [(100, 900), (2000, 1000), (0, 5_000_000), (3000, 3800)];
    let rows = (1..).zip(rows).map(|(id, (start, end))| format!("KERNEL_DISPATCH,{id},k,{start},{end}\n"));
    let manifest = imported(&sandbox, &String::from_iter(rows));
    assert_eq!(manifest["captures"][0]["figures"]["time_ns"], 800.0);
    assert!(sandbox.cli(&["summary", folder(&manifest)]).stdout.contains("No duration is known for 2 launches"));
}

#[test]
fn a_kernels_name_cannot_drive_the_terminal() {
    const NAME: &str = "k\u{1b}[2J\u{9b}31m\u{202e}txt\u{2066}\u{7f}";
    let sandbox = Sandbox::new();
    let manifest = imported(&sandbox, &format!("KERNEL_DISPATCH,1,\"{NAME}\",100,900\n"));
    assert_eq!(manifest["captures"][0]["attempts"][0]["measured"]["kernel"]["name"], NAME);
    let session = folder(&manifest);
    let exports =
        ["csv", "json", "ron", "markdown", "html", "benchmark"].map(|it| vec!["export", session, "--format", it]);
    let others =
        ["show", "summary", "dispatches"].into_iter().flat_map(|it| [vec![it, session], vec![it, session, "--json"]]);
    for args in exports.into_iter().chain(others) {
        let outcome = sandbox.cli(&args);
        let printed = outcome.stdout + &outcome.stderr;
        assert_eq!(outcome.code, Some(0), "{args:?}: {printed}");
        assert!(!printed.contains(|c: char| NAME.contains(c) && !c.is_ascii_graphic()), "{args:?}: {printed:?}");
    }
}

#[test]
#[cfg(unix)]
fn an_odd_output_folder_works_or_is_refused_with_the_true_cause() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::new();
    sandbox.plan(&[], "").cli(&["run", "plan.ron", "--out", "a-%pid%", "--json"]).json(0);
    let refused = refusal(sandbox.plan(&[], "tool: Rocprof"), &["run", "plan.ron", "--out", "b-%pid%"]);
    assert!(refused.contains("holds %pid%, which rocprofv3 would replace"), "{refused}");
    assert!(!sandbox.path("b-%pid%").exists());

    fs::write(sandbox.path("run.csv"), format!("{HEADER}KERNEL_DISPATCH,1,k,100,900\n")).unwrap();
    let out = std::ffi::OsStr::from_bytes(b"caf\xe9");
    for args in [["run", "plan.ron", "--out"], ["import", "run.csv", "--out"]] {
        let outcome = crate::sandbox::Live::of(sandbox.command(&args).arg(out)).finish();
        assert!(outcome.code == Some(2) && outcome.stderr.contains("is not UTF-8"), "{}", outcome.stderr);
        assert!(!sandbox.path("").join(out).exists());
    }
}
