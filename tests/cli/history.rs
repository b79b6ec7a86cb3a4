//! `history`, `note`, `delete` and `compare`.

use std::fs;

use crate::exchange::{TWO_TILES, folder};
use crate::sandbox::Sandbox;

#[test]
fn sessions_are_found_wherever_they_are_and_by_their_notes() {
    let sandbox = Sandbox::new();
    sandbox.plan(&[], r#"name: "first""#).run().json(0);
    let second = sandbox.plan(&[], r#"name: "second""#).cli(&["run", "plan.ron", "--out", "out", "--json"]).json(0);
    let names = |options: &[&str]| {
        let listed = sandbox.cli(&[&["history", "--json"], options].concat()).json(0);
        listed.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names(&[]), ["second", "first"]);
    assert_eq!(names(&["--sort", "oldest", "--limit", "1"]), ["first"]);

    fs::rename(folder(&second), sandbox.path("moved")).unwrap();
    assert_eq!(names(&[]), ["first"]);
    sandbox.cli(&["show", "moved", "--json"]).json(0);
    sandbox.cli(&["note", "moved", "After the LDS fix", "--json"]).json(0);
    assert_eq!(names(&["lds", "9070"]), ["second"]);
}

#[test]
#[cfg(target_os = "linux")]
fn delete_asks_then_moves_the_session_to_the_trash() {
    let sandbox = Sandbox::new();
    let data = sandbox.path("data");
    let sandbox = sandbox.with("XDG_DATA_HOME", data.to_str().unwrap());
    let manifest = sandbox.plan(&[], "").run().json(0);
    sandbox.cli(&["delete", folder(&manifest), "--json"]).json(2);
    sandbox.cli(&["delete", ".", "--yes", "--json"]).json(2);
    sandbox.only_session();

    sandbox.cli(&["delete", folder(&manifest), "--yes", "--json"]).json(0);
    assert_eq!(sandbox.cli(&["history", "--json"]).json(0), serde_json::json!([]));
    let trashed = fs::read_dir(data.join("Trash/files")).unwrap().next().unwrap().unwrap();
    assert!(trashed.path().join("session.json").is_file());
}

#[test]
fn two_captures_are_compared_with_their_differences_first() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.plan(&[], TWO_TILES).run().json(0);
    let compare =
        |left, right| sandbox.cli(&["compare", folder(&manifest), "--left", left, "--right", right, "--json"]);
    assert!(compare("small", "large").json(2)["error"].as_str().unwrap().contains("small:counters"));
    let pair = &compare("small:timing", "large:timing").json(0)["pairs"][0];
    assert_eq!((&pair["facts"][0]["label"], &pair["facts"][0]["likeness"]), (&"Kernel".into(), &"different".into()));
    assert_eq!(
        pair["resources"][0],
        serde_json::json!({ "label": "VGPRs", "left": 48, "right": 192, "likeness": "different" })
    );
}

#[test]
#[cfg(target_os = "linux")]
fn old_sessions_go_together_and_pinned_ones_stay() {
    let sandbox = Sandbox::new();
    let data = sandbox.path("data");
    let sandbox = sandbox.with("XDG_DATA_HOME", data.to_str().unwrap());
    let [old, pinned, new, other] = [(); 4].map(|()| sandbox.plan(&[], "").run().json(0));
    for manifest in [&old, &pinned] {
        let path = format!("{}/session.json", folder(manifest));
        let mut record: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        record["created"] = "2020-03-14T12:00:00Z".into();
        fs::write(path, record.to_string()).unwrap();
    }
    sandbox.cli(&["note", folder(&pinned), "--pin", "--name", "the good one", "--json"]).json(0);
    sandbox.cli(&["rerun", folder(&pinned), "--json"]).json(0);
    assert_eq!(sandbox.cli(&["history", "2020-03", "--json"]).json(0).as_array().unwrap().len(), 2);
    for refused in [&["--older-than", "6m"][..], &[folder(&pinned)], &[folder(&new), "."]] {
        sandbox.cli(&[&["delete", "--yes", "--json"], refused].concat()).json(2);
    }

    let deleted = sandbox.cli(&["delete", "--older-than", "30d", "--yes", "--json"]).json(0);
    assert_eq!(deleted["sessions"], serde_json::json!([folder(&old)]));
    sandbox.cli(&["delete", folder(&new), folder(&other), folder(&pinned), "--yes", "--json"]).json(0);
    let left = sandbox.cli(&["history", "--sizes", "--json"]).json(0);
    assert_eq!((left.as_array().unwrap().len(), &left[0]["name"]), (1, &"the good one".into()));
    assert!(left[0]["folder_bytes"].as_u64() > left[0]["bytes"].as_u64());
}

#[test]
#[cfg(target_os = "linux")]
fn dropped_traces_leave_their_figures_even_if_none_were_stored() {
    let sandbox = Sandbox::new();
    let data = sandbox.path("data");
    let sandbox = sandbox.with("XDG_DATA_HOME", data.to_str().unwrap());
    let manifest = sandbox.plan(&[], r#"dispatch: Kernel(name: "gemm")"#).run().json(0);
    let figures = || sandbox.cli(&["show", folder(&manifest), "--json"]).json(0)["captures"][0]["figures"].clone();
    let before = figures();
    assert!(before["time_ns"].is_number(), "{before}");
    let path = format!("{}/session.json", folder(&manifest));
    let mut record: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    record["captures"][0]["attempts"][0].as_object_mut().unwrap().remove("measured").unwrap();
    record["captures"][0]["figures"] = serde_json::json!({});
    fs::write(path, record.to_string()).unwrap();

    let dropped = sandbox.cli(&["delete", folder(&manifest), "--traces-only", "--yes", "--json"]).json(0);
    assert!(dropped["bytes"].as_u64() > Some(0));
    let listed = &sandbox.cli(&["history", "--json"]).json(0)[0];
    assert_eq!((&listed["bytes"], &listed["figures_only"]), (&0.into(), &true.into()));
    assert_eq!(figures(), before);
}
