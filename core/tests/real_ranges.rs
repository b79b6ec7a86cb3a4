//! Ranges and copies in real files, against values that were worked out without our readers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rgp_capture_model::{Profile, Range, RangeKind};
use rgp_capture_profile::formats::read_pytorch_trace;
use rgp_capture_profile::formats::rows::{RunFiles, read_folder, write_folder};

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

/// The ranges around a launch on its own thread, from the innermost.
fn stack(profile: &Profile, launch: usize) -> impl Iterator<Item = &Range> {
    let range = |at: Option<u32>| at.map(|at| &profile.ranges.all[at as usize]);
    std::iter::successors(range(profile.dispatches.origin_at(launch).range), move |inner| range(inner.parent))
}

/// The time of the launches for which `is_held` holds.
fn sum(profile: &Profile, is_held: impl Fn(usize) -> bool) -> u64 {
    (0..profile.dispatches.len()).filter(|&at| is_held(at)).filter_map(|at| profile.dispatches.at(at).duration_ns).sum()
}

fn is_issued_in(profile: &Profile, launch: usize, range: &Range) -> bool {
    profile.dispatches.origin_at(launch).issued_ns.is_some_and(|ns| (range.start_ns..range.end_ns).contains(&ns))
}

#[test]
#[ignore = "needs the real sample files"]
fn rocprofv3s_own_ranges_hold_their_launches_in_every_format() {
    let folder = |name: &str| shared("rocprofv3/files/ranges").join(name);
    let mut database = RunFiles::default();
    database.databases.push(folder("7.0-markers/run_results.db.gz"));
    let mut json = RunFiles::default();
    json.json_files.push(folder("7.0-markers/run_results.json.gz"));
    let tables = ["7.0-markers", "7.0-markers-and-hip", "6.4-markers-and-hip"].map(|name| read_folder(&folder(name)));
    for profile in tables.into_iter().chain([database.read(), json.read()]).map(Result::unwrap) {
        let mut sums = BTreeMap::<_, Vec<_>>::new();
        for range in &profile.ranges.all {
            let own = sum(&profile, |at| stack(&profile, at).any(|other| other == range));
            let all = sum(&profile, |at| is_issued_in(&profile, at, range));
            sums.entry(profile.ranges.name_of(range)).or_default().push((own, all));
        }
        let expected = [
            ("step", (30_060, 36_060)),
            ("attention, \"fused\"", (8_030, 8_030)),
            ("replay", (14_030, 14_030)),
            ("backward", (6_000, 6_000)),
        ];
        assert_eq!(sums, BTreeMap::from(expected.map(|(name, sums)| (name, vec![sums; 4]))));
        assert_eq!(profile.notes, [""; 0]);
    }
    let untied = read_folder(&folder("6.4-markers")).unwrap();
    assert_eq!((untied.ranges.all.len(), untied.dispatches.len()), (0, 29));
    assert!(matches!(&*untied.notes, [note] if note.contains("--hip-runtime-trace")));
}

#[test]
#[ignore = "needs the real sample files"]
fn berts_operators_have_the_same_times_from_roctx_and_from_pytorch() {
    let folders = ["markers_only", "with_hip_trace"].map(|name| read_folder(&shared("operations/ranges").join(name)));
    let trace = read_pytorch_trace(&shared("operations/pytorch/bert_mi300.json.gz"));
    for profile in folders.into_iter().chain([trace]).map(Result::unwrap) {
        assert_eq!((profile.dispatches.len(), profile.ranges.all.len(), sum(&profile, |_| true)), (60, 520, 388_344));
        let outermost = |at| stack(&profile, at).filter(|range| range.kind == RangeKind::Operator).last();
        let is_linear = |range: &Range| profile.ranges.name_of(range) == "aten::linear";
        assert_eq!(profile.ranges.all.iter().filter(|range| is_linear(range)).count(), 26);
        assert_eq!(sum(&profile, |at| outermost(at).is_some_and(is_linear)), 174_130);
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_training_step_holds_its_backward_pass_and_is_stored_whole() {
    let profile = read_pytorch_trace(&shared("operations/pytorch/resnet_mi300.json.gz")).unwrap();
    let step = profile.ranges.all.iter().find(|range| profile.ranges.name_of(range) == "ProfilerStep#16").unwrap();
    let held = (0..profile.dispatches.len()).filter(|&at| is_issued_in(&profile, at, step));
    let own = held.clone().filter(|&at| stack(&profile, at).any(|range| range == step));
    assert_eq!((held.count(), own.count(), profile.copies.len()), (746, 218, 658));

    let folder = tempfile::tempdir().unwrap();
    write_folder(&profile, folder.path()).unwrap();
    assert!(read_folder(folder.path()).unwrap() == profile);
}

#[test]
#[ignore = "needs the real sample files"]
fn the_marked_steps_of_a_loop_hold_only_their_own_launches() {
    for (name, launches) in [("two", 2), ("graph", 6), ("unfused", 5), ("fused", 1)] {
        let profile = read_folder(&shared("operations/loops").join(name)).unwrap();
        let held = |range| (0..profile.dispatches.len()).filter(|&at| is_issued_in(&profile, at, range)).count();
        assert_eq!(Vec::from_iter(profile.ranges.all.iter().map(held)), [launches; 20], "{name}");
    }
}
