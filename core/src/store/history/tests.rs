use std::time::Duration;

use super::*;
use crate::store::record::RECORD;
use crate::store::session::Session;
use rgp_capture_model::{Artifact, ArtifactKind, Attempt, Origin, Plan};

fn home() -> (tempfile::TempDir, Home) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home { folder: folder.path().join("home"), locks: folder.path().to_owned() };
    (folder, home)
}

/// One good capture of `kernel`, made `second` seconds after the epoch.
fn session(parent: &Path, name: &str, kernel: &str, second: i64) -> Session {
    let plan = Plan { name: name.to_owned(), ..Plan::default() }.into();
    let mut manifest = Manifest::new(&plan, Origin::Captured, jiff::Timestamp::from_second(second).unwrap());
    manifest.adopt(&plan);
    let artifact = Artifact { size: Some(name.len() as u64), ..Artifact::new(ArtifactKind::Rgp, "trace.rgp") };
    let mut attempt = Attempt { outcome: artifact.into(), ..Attempt::default() };
    attempt.conditions.window.kernel = Some(kernel.to_owned());
    attempt.conditions.work.command = vec!["./app".to_owned(), format!("--size={second}")];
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
    assert_eq!(search("--size=2"), ["alpha long"]);
    let month = &rgp_capture_model::words::local_time(entries[0].created)[..7];
    assert_eq!([search(month).len(), search("today").len(), search(&month[..4]).len()], [3, 0, 0]);
    assert_eq!(names(Query { order: Order::Name, ..Query::default() }), ["alpha long", "Beta", "ЯДРО"]);
    assert_eq!(names(Query { order: Order::Largest, ..Query::default() })[0], "alpha long");
    assert!(names(Query { state: Some(State::Incomplete), ..Query::default() }).is_empty());
}

#[test]
fn only_our_own_idle_sessions_can_be_deleted() {
    let (folder, home) = home();
    let held = session(&home.sessions(), "held", "k", 1);
    assert!(matches!(deletable(&home, &held.folder), Err(HistoryError::Store(StoreError::InUse { .. }))));
    #[cfg(unix)]
    {
        let (idle, link) = (session(&home.sessions(), "idle", "k", 1).folder, folder.path().join("latest"));
        std::os::unix::fs::symlink(&idle, &link).unwrap();
        assert_eq!(deletable(&home, &link).unwrap().session, idle.canonicalize().unwrap());
    }
    fs::write(folder.path().join(RECORD), r#"{"tabs": []}"#).unwrap();
    assert!(matches!(deletable(&home, folder.path()), Err(HistoryError::Store(StoreError::NotASession { .. }))));
}

#[test]
fn edits_at_the_same_moment_are_all_kept() {
    let (_folder, home) = home();
    let folder = &session(&home.sessions(), "plan", "k", 1).folder.clone();
    let start = &std::sync::Barrier::new(8);
    thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || {
                start.wait();
                labels::set_label(folder, &format!("field-{number}"), true.into()).unwrap();
                set_note(folder, "a note", Variables::new()).unwrap();
            });
        }
    });
    assert_eq!(fs::read_to_string(folder.join(labels::LABELS)).unwrap().matches("field-").count(), 8);
    assert_eq!(Entry::read(folder).unwrap().note, "a note");
}

#[test]
fn a_name_and_a_pin_outlast_a_rewritten_record_and_keep_later_fields() {
    let (_folder, home) = home();
    let mut running = session(&home.sessions(), "plan", "k", 1);
    let folder = running.folder.clone();
    fs::write(folder.join(labels::LABELS), r#"{"colour": "red"}"#).unwrap();
    rename(&folder, " before\nthe fix ", Variables::new()).unwrap();
    pin(&folder, true).unwrap();
    let plan = running.manifest.plan.clone();
    running.manifest.adopt(&plan);
    running.save().unwrap();
    drop(running);

    let entry = Entry::read(&folder).unwrap();
    assert_eq!((entry.name.as_str(), entry.plan_name.as_str(), entry.pinned), ("before the fix", "plan", true));
    assert!(fs::read_to_string(folder.join(labels::LABELS)).unwrap().contains("red"));
    assert!(matches!(deletable(&home, &folder), Err(HistoryError::Pinned { .. })));
    assert!(matches!(rename(&folder, &"x".repeat(201), Variables::new()), Err(HistoryError::NameTooLong)));

    fs::write(folder.join(labels::LABELS), "{").unwrap();
    rename(&folder, "", Variables::new()).unwrap();
    let entry = Entry::read(&folder).unwrap();
    assert_eq!((entry.name.as_str(), entry.pinned), ("plan", true), "a damaged file may have held a pin");
    pin(&folder, false).unwrap();
    assert!(deletable(&home, &folder).is_ok());
}

#[test]
fn a_folder_s_size_counts_every_file() {
    let (_folder, home) = home();
    let folder = session(&home.sessions(), "four", "k", 1).folder;
    let size = || with_folder_sizes(&[&Entry::read(&folder).unwrap()])[0].size();
    let before = size();
    fs::create_dir_all(folder.join("run/rga")).unwrap();
    fs::write(folder.join("run/rga/isa.txt"), [0; 1000]).unwrap();
    assert_eq!((size() - before, Entry::read(&folder).unwrap().bytes), (1000, 4));
}

#[test]
fn only_measured_traces_inside_the_session_are_dropped() {
    use rgp_capture_model::Outcome;
    let (_folder, home) = home();
    let mut held = session(&home.sessions(), "a", "k", 1);
    assert_eq!(clean_up::droppable(&held.folder, &held.manifest), (vec![], 1));
    let measured = |path: &str| {
        let artifact = Artifact::new(ArtifactKind::Rgp, path);
        Attempt { outcome: Outcome::Verified { artifact, measurement: Some(Ok(Box::default())) }, ..Attempt::default() }
    };
    held.manifest.captures[0].attempts = ["trace.rgp", "trace.rgp", RECORD, "..", "gone.rgp"].map(measured).into();
    assert_eq!(clean_up::droppable(&held.folder, &held.manifest), (vec![held.folder.join("trace.rgp")], 0));
}

#[test]
fn a_watch_sees_sessions_come_lose_traces_and_go() {
    let (_folder, home) = home();
    let (sender, changes) = crossbeam_channel::unbounded();
    let watch = Watch::start(home.clone(), move |change| {
        let _ = sender.send(change);
    });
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
