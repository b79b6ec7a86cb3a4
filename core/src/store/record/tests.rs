use jiff::Timestamp;

use super::*;

use crate::store::history::Entry;
use crate::store::session::{Session, read_session};
use rgp_capture_model::{Artifact, ArtifactKind, Attempt, ExpandedPlan, Origin, Plan, PreparationKind, Status};

fn plan(variants: usize) -> ExpandedPlan {
    let values = (0..variants).map(|value| value.to_string()).collect();
    Plan { sweep: [("n".to_owned(), values)].into(), ..Plan::default() }.into()
}

fn session(parent: &Path, variants: usize) -> Session {
    let mut manifest = Manifest::new(&plan(variants), Origin::Captured, Timestamp::UNIX_EPOCH);
    manifest.adopt(&plan(variants));
    let session = Session::create(parent, manifest).unwrap();
    fs::write(session.folder.join("trace.rgp"), "trace").unwrap();
    session
}

/// Saves as the runner does: before the attempt, and at its verdict.
fn capture(session: &mut Session, at: usize, after_each_save: &mut dyn FnMut(&Session)) {
    session
        .add_preparation(Preparation {
            kind: PreparationKind::Probe,
            variant: at.to_string(),
            started: Timestamp::UNIX_EPOCH,
            target_command: Vec::new(),
            target_log: "target.log".into(),
            target_exit: None,
            program_sha256: None,
        })
        .unwrap();
    let mut good = Attempt { outcome: Artifact::new(ArtifactKind::Rgp, "trace.rgp").into(), ..Attempt::default() };
    good.conditions.work.warmup_runs = Some(at as u32 % 2);
    for attempt in [Attempt::default(), good] {
        session.manifest.captures[at].attempts = vec![attempt];
        session.save_capture(at).unwrap();
        after_each_save(session);
    }
}

/// What `kill -9` would leave now.
fn remains(session: &Session) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for name in [RECORD, JOURNAL, "trace.rgp"].into_iter().filter(|name| session.folder.join(name).exists()) {
        fs::copy(session.folder.join(name), copy.path().join(name)).unwrap();
    }
    copy
}

/// A session whose last good capture is only in the journal, and how many it has.
fn with_a_journal(parent: &Path) -> (Session, usize) {
    let mut session = session(parent, 300);
    let has_journal = |at: &usize| {
        capture(&mut session, *at, &mut |_| {});
        session.folder.join(JOURNAL).exists()
    };
    let last = (0..300).find(has_journal).unwrap();
    (session, last + 1)
}

#[test]
fn every_reader_sees_each_save_and_no_journal_is_left() {
    let parent = tempfile::tempdir().unwrap();
    let mut session = session(parent.path(), 600);
    let mut journalled = 0;
    for at in 0..12 {
        capture(&mut session, at, &mut |session| {
            journalled += usize::from(session.folder.join(JOURNAL).exists());
            assert_eq!(read_session(&session.folder).unwrap(), session.manifest);
            assert_eq!(read_record(&session.folder).unwrap().captures, session.manifest.captures);
            let captured =
                session.manifest.captures.iter().filter(|capture| capture.result().status == Status::Captured);
            assert_eq!(Entry::read(&session.folder).unwrap().captured, captured.count());
        });
    }
    assert!(journalled > 0);
    session.save().unwrap();
    let (folder, manifest) = (session.folder.clone(), session.manifest.clone());
    assert!(!folder.join(JOURNAL).exists());
    assert_eq!(read_record(&folder).unwrap(), manifest);
}

#[test]
fn the_bytes_written_grow_with_the_session_and_not_with_its_square() {
    let written_for = |variants: usize| {
        let parent = tempfile::tempdir().unwrap();
        let (mut session, mut written) = (session(parent.path(), variants), 0);
        for at in 0..variants {
            capture(&mut session, at, &mut |session| {
                if !session.folder.join(JOURNAL).exists() {
                    written += session.folder.join(RECORD).metadata().unwrap().len();
                }
            });
        }
        written
    };
    let (small, large) = (written_for(200), written_for(600));
    assert!(large < small * 4, "{small} bytes, then {large}");
}

#[test]
fn a_journal_cut_anywhere_loses_only_the_save_that_was_cut() {
    let parent = tempfile::tempdir().unwrap();
    let (session, captured) = with_a_journal(parent.path());
    let killed = remains(&session);
    let whole = fs::read(killed.path().join(JOURNAL)).unwrap();
    let next = serde_json::to_vec(&Change::Capture(captured, (&session.manifest.captures[0]).into())).unwrap();
    for cut in (0..next.len()).step_by(97) {
        fs::write(killed.path().join(JOURNAL), [&whole, &next[..cut]].concat()).unwrap();
        assert_eq!(read_session(killed.path()).unwrap().captures, session.manifest.captures);
    }
}

#[test]
fn a_damaged_journal_is_named_and_left_untouched() {
    let parent = tempfile::tempdir().unwrap();
    let killed = remains(&with_a_journal(parent.path()).0);
    let path = killed.path().join(JOURNAL);
    let damaged = format!("x{}", fs::read_to_string(&path).unwrap());
    fs::write(&path, &damaged).unwrap();
    let error = Session::open(killed.path()).unwrap_err().to_string();
    assert!(error.contains("the journal is damaged") && error.contains("line 1"), "{error}");
    assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
}

#[test]
fn a_journal_that_outlives_the_next_record_changes_nothing() {
    let parent = tempfile::tempdir().unwrap();
    let (mut session, captured) = with_a_journal(parent.path());
    let older = fs::read(session.folder.join(JOURNAL)).unwrap();
    session.manifest.captures[captured - 1].attempts.push(Attempt::default());
    session.manifest.captures.swap(0, captured - 1);
    for _ in 0..2 {
        session.save().unwrap();
        fs::write(session.folder.join(JOURNAL), &older).unwrap();
        assert_eq!(read_session(&session.folder).unwrap(), session.manifest);
        session.manifest.captures.swap(0, captured - 1);
    }
}
