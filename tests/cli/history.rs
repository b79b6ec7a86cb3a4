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
