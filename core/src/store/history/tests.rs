use std::time::Duration;

use super::*;
use crate::model::artifact::{Artifact, ArtifactKind};
use crate::model::attempt::Attempt;
use crate::model::manifest::Origin;
use crate::model::plan::Plan;
use crate::store::record::RECORD;
use crate::store::session::Session;

fn home() -> (tempfile::TempDir, Home) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home { folder: folder.path().join("home"), locks: folder.path().to_owned() };
    (folder, home)
}

/// One good capture of `kernel`, made `second` seconds after the epoch.
fn session(parent: &Path, name: &str, kernel: &str, second: i64) -> Session {
    let plan = Plan { name: name.to_owned(), ..Plan::default() };
    let mut manifest = Manifest::new(&plan, Origin::Captured, jiff::Timestamp::from_second(second).unwrap());
    manifest.adopt(&plan);
    let artifact = Artifact { size: Some(name.len() as u64), ..Artifact::new(ArtifactKind::Rgp, "trace.rgp") };
    let mut attempt = Attempt { outcome: artifact.into(), ..Attempt::default() };
    attempt.conditions.window.kernel = Some(kernel.to_owned());
    manifest.captures[0].attempts.push(attempt);
    let session = Session::create(parent, manifest).unwrap();
    fs::write(session.folder.join("trace.rgp"), name).unwrap();
    session
}

#[test]
fn every_session_is_listed_once_with_its_state() {
    let (folder, home) = home();
    let settings = Settings { output: Some(folder.path().join("output")), ..Settings::default() };
    let _running = session(&home.sessions(), "running", "k", 5);
    let in_output = session(&folder.path().join("output"), "output", "k", 4).folder;
    let elsewhere = session(&folder.path().join("out"), "elsewhere", "k", 3).folder;
    let respelled = folder.path().join("output/../out").join(elsewhere.file_name().unwrap());
    for remembered in [&in_output, &elsewhere, &respelled, &folder.path().join("gone")] {
        home.remember(remembered).unwrap();
    }
    fs::remove_file(elsewhere.join("trace.rgp")).unwrap();
    for (name, record) in [("cut", r#"{"format": 1, "name": "#), ("later", r#"{"format": 2}"#)] {
        fs::write(session(&home.sessions(), name, "k", 0).folder.join(RECORD), record).unwrap();
    }
    fs::create_dir(folder.path().join("output/unrelated")).unwrap();

    let mut states: Vec<_> = list(&home, &settings).iter().map(|entry| entry.state.id()).collect();
    states[..2].sort_unstable();
    assert_eq!(states, ["damaged", "newer", "running", "complete", "incomplete"]);
}

#[test]
fn a_query_searches_filters_and_sorts() {
    let (_folder, home) = home();
    session(&home.sessions(), "Beta", "gemm<64>", 1);
    session(&home.sessions(), "alpha long", "reduce", 2);
    let noted = session(&home.sessions(), "ЯДРО", "gemm<32>", 3).folder;
    set_note(&noted, "before the Fix", Variables::new()).unwrap();
    let entries = list(&home, &Settings::default());
    let names = |query: Query| query.select(&entries).iter().map(|entry| entry.name.clone()).collect::<Vec<_>>();
    let search = |text: &str| names(Query { text: text.to_owned(), ..Query::default() });
    assert_eq!(search("GEMM"), ["ЯДРО", "Beta"]);
    assert_eq!(search("ядро fix gemm<32"), ["ЯДРО"]);
    assert_eq!(names(Query { order: Order::Name, ..Query::default() }), ["alpha long", "Beta", "ЯДРО"]);
    assert_eq!(names(Query { order: Order::Largest, ..Query::default() })[0], "alpha long");
    assert!(names(Query { state: Some(State::Incomplete), ..Query::default() }).is_empty());
}

#[test]
fn only_our_own_idle_sessions_can_be_deleted() {
    let (folder, home) = home();
    let held = session(&home.sessions(), "held", "k", 1);
    assert!(matches!(deletable(&home, &held.folder), Err(StoreError::InUse { .. })));
    #[cfg(unix)]
    {
        let (idle, link) = (session(&home.sessions(), "idle", "k", 1).folder, folder.path().join("latest"));
        std::os::unix::fs::symlink(&idle, &link).unwrap();
        assert_eq!(deletable(&home, &link).unwrap().session, idle.canonicalize().unwrap());
    }
    fs::write(folder.path().join(RECORD), r#"{"tabs": []}"#).unwrap();
    assert!(matches!(deletable(&home, folder.path()), Err(StoreError::NotASession { .. })));
}

#[test]
fn a_watch_sees_sessions_come_lose_traces_and_go() {
    let (_folder, home) = home();
    let (sender, changes) = crossbeam_channel::unbounded();
    let watch = Watch::start(home.clone(), move |change| drop(sender.send(change)));
    let until = |wanted: &dyn Fn(&Change) -> bool| {
        while !wanted(&changes.recv_timeout(Duration::from_secs(60)).unwrap()) {}
    };
    let until_state = |state| until(&|change| matches!(change, Change::Found(found) if found[0].state == state));
    until(&|change| matches!(change, Change::Loaded));
    watch.attend(None);

    let folder = session(&home.sessions(), "new", "k", 1).folder;
    until_state(State::Complete);
    fs::remove_file(folder.join("trace.rgp")).unwrap();
    until_state(State::Incomplete);
    // From here on only `notify` can tell.
    watch.rest();
    fs::remove_dir_all(&folder).unwrap();
    until(&|change| matches!(change, Change::Gone(gone) if *gone == [folder.clone()]));
}
