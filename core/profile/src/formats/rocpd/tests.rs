use std::fs;
use std::io::Write;

use proptest::prelude::*;
use proptest::sample::Index;
use rusqlite::Connection;

use super::sample::add_process;
use super::*;
use crate::formats::mutation::seeded;
use crate::formats::rows::{read_folder, same_run};
use rgp_capture_model::{Profile, Source};

fn profile_of(path: &Path) -> Result<Profile, Fault> {
    let mut builder = Builder::default();
    read(path, &mut builder)?;
    builder.finish()
}

fn sound_bytes() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    add_process(&folder.path().join("a.db"), 9, "SQ_WAVES");
    fs::read(folder.path().join("a.db")).unwrap()
}

#[test]
fn a_database_gives_launches_resources_and_summed_counters_and_is_left_as_it_was() {
    let folder = tempfile::Builder::new().prefix("odd %41 # ").tempdir().unwrap();
    let file = folder.path().join("9_results.db");
    fs::write(&file, sound_bytes()).unwrap();
    let before = fs::read(&file).unwrap();
    let profile = read_folder(folder.path()).unwrap();

    let first = profile.dispatches.at(0);
    assert_eq!((first.id, first.duration_ns, first.shape.grid), (1, Some(300), Some((10, 2, 1))));
    let [kernel] = &*profile.kernels else { panic!("{:?}", profile.kernels) };
    assert_eq!((&*kernel.name, kernel.vgprs, kernel.agprs), ("gemm()", Some(128), Some(64)));
    assert_eq!((kernel.lds_bytes, first.shape.lds_bytes), (Some(1024), Some(4096)));
    assert_eq!((first.shape.copy.agent, profile.gpus[0].properties["cu_count"]), (Some(2), 304.0));
    assert_eq!(Vec::from_iter(profile.counters.names()), ["SQ_WAVES"]);
    assert_eq!([0, 1].map(profile.counters.column("SQ_WAVES")), [Some(3.0), Some(30.0)]);
    assert_eq!((fs::read(&file).unwrap(), folder.path().read_dir().unwrap().count()), (before.clone(), 1));

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&before).unwrap();
    fs::write(&file, packed.finish().unwrap()).unwrap();
    assert_eq!(read_folder(folder.path()).unwrap(), profile);
}

#[test]
fn a_merged_database_comes_apart_into_its_processes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("merged.db");
    for (pid, counter) in [(30, "A"), (4, "A"), (50, "B"), (60, "")] {
        add_process(&file, pid, counter);
    }
    let runs = same_run::split_by_process(profile_of(&file).unwrap()).unwrap();
    let seen = runs.iter().map(|same_run::ProcessRun { profile, among_peers }| {
        (profile.dispatches.at(1).shape.process, profile.source, profile.counters.column("A")(1), *among_peers)
    });
    let expected = [
        (4, Source::Fenced, Some(30.0), Some(0)),
        (30, Source::Fenced, Some(30.0), Some(1)),
        (50, Source::Fenced, None, None),
        (60, Source::Timed, None, None),
    ];
    assert_eq!(Vec::from_iter(seen), expected);
}

#[test]
fn rows_that_are_still_in_a_write_ahead_log_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.db");
    add_process(&file, 9, "");
    let writer = Connection::open(&file).unwrap();
    writer.execute_batch("PRAGMA journal_mode = WAL; DELETE FROM rocpd_kernel_dispatch_p9 WHERE start = 100").unwrap();
    assert_eq!(profile_of(&file).unwrap().dispatches.len(), 1);
}

#[test]
fn other_databases_and_unfinished_ones_are_named() {
    let folder = tempfile::tempdir().unwrap();
    for (table, expected) in [("rocpd_timestamp_x", "rocpd convert"), ("rocpd_op", ".rpd"), ("A", "older rocprof")] {
        let file = folder.path().join(table);
        Connection::open(&file).unwrap().execute_batch(&format!("CREATE TABLE {table} (id)")).unwrap();
        assert!(profile_of(&file).unwrap_err().to_string().contains(expected), "{table}");
    }
    let file = folder.path().join("a.db");
    let sound = sound_bytes();
    for cut in [1, 100, 4096] {
        fs::write(&file, &sound[..sound.len() - cut]).unwrap();
        assert!(matches!(profile_of(&file), Err(Fault::Damaged(_))), "{cut}");
    }
    fs::write(&file, sound).unwrap();
    fs::write(folder.path().join("a.db-journal"), "x").unwrap();
    assert!(profile_of(&file).unwrap_err().to_string().contains("its save has not ended"));
}

#[test]
fn a_mutated_database_is_refused_or_adds_up() {
    let sound = sound_bytes();
    // Most of each page is zeros, where a change does nothing.
    let used: Vec<_> = (0..sound.len()).filter(|&at| sound[at] != 0).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    proptest!(seeded(256), |(edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4))| {
        let mut bytes = sound.clone();
        edits.into_iter().for_each(|(place, byte)| bytes[*place.get(&used)] = byte);
        fs::write(&file, bytes).unwrap();
        if let Ok(profile) = profile_of(file.path()) {
            prop_assert!(profile.dispatches.iter().all(|launch| !profile.kernel_of(launch.shape).name.is_empty()));
        }
    });
}
