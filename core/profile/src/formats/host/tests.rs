use std::fs;
use std::path::Path;

use proptest::prelude::*;
use rusqlite::Connection;

use crate::formats::mutation::{mutated, seeded, utf16_with_crlf};
use crate::formats::rocpd::sample::add_process;
use crate::formats::rows::{read_folder, same_run, write_folder};
use crate::formats::{ProfileError, read_pytorch_trace};
use rgp_capture_model::{CopyKind, LaunchOrigin, Profile, RangeKind};

/// A text, a thread, a correlation id, a start and an end.
type Row<'a> = (&'a str, u64, u64, u64, u64);

fn calls(domain: &str, rows: &[Row]) -> String {
    let row = |(text, thread, id, start, end): &Row| format!("\"{domain}\",\"{text}\",7,{thread},{id},{start},{end}\n");
    let header = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n";
    header.to_owned() + &String::from_iter(rows.iter().map(row))
}

fn markers(rows: &[Row]) -> String {
    calls("MARKER_CORE_RANGE_API", rows)
}

/// Each launch has a thread, a correlation id and a start. The rows are in reverse, so that they must be sorted.
fn kernels(launches: &[(u64, u64, u64)]) -> String {
    let row = |(at, (thread, id, start))| format!("KERNEL_DISPATCH,3,{thread},{at},k,{id},{start},{}\n", start + 5);
    let header = "Kind,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n";
    header.to_owned() + &String::from_iter(launches.iter().copied().enumerate().rev().map(row))
}

const COPIES: &str = "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,\
                      End_Timestamp\nMEMORY_COPY,MEMORY_COPY_DEVICE_TO_HOST,0,Agent 1,Agent 0,9,950,990\n\
                      MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,0,Agent 0,Agent 1,1,150,170\n";

fn folder_of(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(format!("{name}_trace.csv")), text).unwrap());
    folder
}

fn read(markers: impl AsRef<[u8]>, launches: &[(u64, u64, u64)]) -> Result<Profile, ProfileError> {
    let folder = folder_of(&[("7_kernel", &kernels(launches))]);
    fs::write(folder.path().join("7_marker_api_trace.csv"), markers).unwrap();
    read_folder(folder.path())
}

/// The names of the ranges around each launch on its own thread, from the innermost.
fn stacks(profile: &Profile) -> Vec<String> {
    let ranges = &profile.ranges;
    let stack = |origin: &LaunchOrigin| {
        let around = std::iter::successors(origin.range, |&at| ranges.all[at as usize].parent);
        Vec::from_iter(around.map(|at| ranges.name_of(&ranges.all[at as usize]))).join("<")
    };
    profile.dispatches.origin.iter().map(stack).collect()
}

/// The names of the ranges that were open on any thread when each launch was issued.
fn holders(profile: &Profile) -> Vec<String> {
    let open = |origin: &LaunchOrigin| {
        let Some(ns) = origin.issued_ns else { return "-".to_owned() };
        let open = profile.ranges.all.iter().filter(|range| (range.start_ns..range.end_ns).contains(&ns));
        Vec::from_iter(open.map(|range| profile.ranges.name_of(range))).join(">")
    };
    profile.dispatches.origin.iter().map(open).collect()
}

fn assert_is_stored_whole(profile: &Profile) {
    let folder = tempfile::tempdir().unwrap();
    write_folder(profile, folder.path()).unwrap();
    assert_eq!(&read_folder(folder.path()).unwrap(), profile);
}

const NESTED: [Row; 4] = [
    ("mark", 7, 3, 250, 250),
    ("aten::mm, seq = 1, op_id = 4", 7, 2, 200, 300),
    ("step", 7, 1, 100, 900),
    ("roctxGetThreadId", 7, 4, 400, 410),
];

#[test]
fn spaces_around_a_range_are_no_part_of_it_and_a_garbled_domain_is_refused() {
    let read = |markers: String| {
        read_folder(folder_of(&[("a_kernel", &kernels(&[(7, 1, 500)])), ("a_marker_api", &markers)]).path())
    };
    let rows = [("step", 7, 1, 10, 20), (" step ", 7, 2, 30, 40)];
    assert_eq!(read(markers(&rows)).unwrap().ranges.names, ["step"]);
    let error = read(calls("<b>MARKER_CORE_RANGE_API", &rows)).unwrap_err();
    assert!(error.to_string().contains("Domain is"), "{error}");
}

#[test]
fn a_launch_or_a_copy_has_the_range_whose_id_it_has() {
    let markers = markers(&NESTED) + "\"MARKER_CONTROL_API\",\"roctxProfilerPause\",7,7,5,500,510\n";
    let kernels = kernels(&[(7, 1, 1000), (7, 2, 1010), (7, 2, 1020), (7, 8, 1030)]);
    let folder = folder_of(&[("a_kernel", &kernels), ("a_marker_api", &markers), ("a_memory_copy", COPIES)]);
    let profile = read_folder(folder.path()).unwrap();
    assert_eq!(stacks(&profile), ["step", "aten::mm<step", "aten::mm<step", ""]);
    assert_eq!(holders(&profile), ["step", "step>aten::mm", "step>aten::mm", "-"]);
    assert_eq!(Vec::from_iter(profile.ranges.all.iter().map(|it| it.kind)), [RangeKind::Marked, RangeKind::Operator]);
    let copies = profile.copies.iter().map(|copy| (copy.kind, copy.duration_ns, copy.origin.range));
    assert_eq!(Vec::from_iter(copies), [(CopyKind::HostToDevice, 20, Some(0)), (CopyKind::DeviceToHost, 40, None)]);
    assert_eq!(profile.dispatches.at(0).shape.stream, Some(3));
    assert_is_stored_whole(&profile);
}

#[test]
fn before_rocm_7_only_a_hip_call_leads_to_a_range() {
    let markers = calls("MARKER_CORE_API", &NESTED);
    let launches = [(7, 11, 1000), (7, 12, 1010), (7, 12, 1020), (8, 13, 1030)];
    let alone = read(&markers, &launches).unwrap();
    assert!(alone.ranges.all.is_empty() && alone.dispatches.origin.is_empty());
    assert!(matches!(&*alone.notes, [note] if note.contains("--hip-runtime-trace")), "{:?}", alone.notes);

    let hip = [("hipLaunchKernel", 7, 11, 210, 220), ("hipGraphLaunch", 7, 12, 310, 320), ("hip", 8, 13, 330, 340)];
    let hip = calls("HIP_RUNTIME_API", &hip);
    let folder = folder_of(&[("a_kernel", &kernels(&launches)), ("a_marker_api", &markers), ("a_hip_api", &hip)]);
    let profile = read_folder(folder.path()).unwrap();
    assert_eq!(stacks(&profile), ["aten::mm<step", "step", "step", ""]);
    assert_eq!(profile.dispatches.origin[3].issued_ns, Some(330));
}

#[test]
fn a_launch_with_an_id_of_its_own_is_inside_a_range_only_where_that_can_be_inferred() {
    let step = [("step", 7, 10, 100, 900), ("forward", 7, 11, 200, 300)];
    let waiting = [step[0], step[1], ("backward", 7, 12, 400, 800)];
    let with_high_ids = [("step", 7, 510, 100, 900), ("forward", 7, 511, 200, 300)];
    let cases: [(&str, &[Row], &[_], &[&str]); 8] = [
        ("between two", &step, &[(7, 11, 2000), (7, 10, 2010), (8, 12, 2020), (7, 10, 2030)], &["step", "step"]),
        ("after the last", &step, &[(7, 11, 2000), (7, 10, 2010), (8, 12, 2020)], &["step"]),
        ("in a range without launches", &waiting, &[(7, 11, 2000), (8, 13, 2010)], &["step>backward"]),
        ("before it opened", &step, &[(8, 9, 2000), (7, 10, 2010)], &["-", "step"]),
        ("after its thread left it", &step, &[(7, 10, 2000), (7, 12, 2010), (8, 13, 2020)], &["-", "-"]),
        ("one thread, between", &with_high_ids, &[(7, 511, 2000), (7, 2, 2010), (7, 510, 2020)], &["step", "step"]),
        ("one thread, by time", &with_high_ids, &[(7, 511, 250), (7, 2, 500), (7, 3, 950)], &["step", "-"]),
        ("unordered ids", &with_high_ids, &[(7, 511, 250), (8, 2, 500), (8, 3, 950)], &["step", "-"]),
    ];
    for (case, ranges, launches, last) in cases {
        let holders = holders(&read(markers(ranges), launches).unwrap());
        assert_eq!(holders[holders.len() - last.len()..], *last, "{case}");
    }
}

#[test]
fn a_text_is_read_whether_or_not_its_quotes_are_doubled() {
    for text in ["attention, \"fused\"", "5\" disk", "\"a\",1,2,3,4,5", "two\nlines", "plain"] {
        let doubled = markers(&[(&text.replace('"', "\"\""), 7, 1, 100, 900)]);
        let written = [markers(&[(text, 7, 1, 100, 900)]).into_bytes(), doubled.clone().into_bytes()];
        let saved = (!text.contains(['\n', ','])).then(|| utf16_with_crlf(&(doubled.replace(',', ";") + ";;;;;;\n")));
        for file in written.into_iter().chain(saved) {
            assert_eq!(stacks(&read(file, &[(7, 1, 1000)]).unwrap()), [text]);
        }
    }
}

#[test]
fn ranges_that_cross_or_are_of_another_run_are_left_out_with_a_note() {
    let crossing = markers(&[("step", 7, 1, 100, 900), ("a", 7, 2, 200, 400), ("b", 7, 3, 300, 500)]);
    let profile = read(&crossing, &[(7, 2, 1000), (7, 3, 1010)]).unwrap();
    assert_eq!(stacks(&profile), ["step", "step"]);
    assert!(profile.notes[0].starts_with("2 ranges overlap"), "{:?}", profile.notes);

    let profile = read(markers(&NESTED), &[(99, 1, 1000), (99, 2, 1010)]).unwrap();
    assert!(profile.ranges.all.is_empty() && profile.notes[0].contains("another run"));
}

#[test]
fn a_marker_file_that_is_cut_inside_a_row_or_lacks_part_of_one_is_refused() {
    let whole = markers(&[("a, \"b\"", 7, 1, 100, 900), ("c", 7, 2, 200, 300)]);
    let first_row = whole.find('\n').unwrap() + 1;
    for end in (first_row..whole.len()).filter(|&end| !whole[end - 1..=end].contains('\n')) {
        assert!(read(&whole[..end], &[(7, 1, 1000)]).is_err(), "{}", &whole[..end]);
    }
    assert!(read(whole.replace("\"b\"\",7,7,1,100,900", ""), &[(7, 1, 1000)]).is_err());
    assert!(read(whole.replace(",7,2,", ",7,1,"), &[(7, 1, 1000)]).is_err());
}

#[test]
fn each_process_keeps_its_own_ranges_and_copies_when_a_run_is_split() {
    let kernels = kernels(&[(7, 1, 1000), (7, 2, 1010)]);
    let other = markers(&[("outer", 7, 1, 50, 60), ("inner", 7, 2, 52, 58)]);
    let folder = folder_of(&[
        ("20_kernel", &kernels),
        ("20_marker_api", &other),
        ("20_memory_copy", COPIES),
        ("3_kernel", &kernels),
        ("3_marker_api", &markers(&NESTED)),
        ("4_kernel", &kernels),
    ]);
    let profile = read_folder(folder.path()).unwrap();
    assert_eq!(Vec::from_iter(profile.ranges.all.iter().map(|range| range.process)), [3, 3, 20, 20]);
    assert_is_stored_whole(&profile);
    let parts = same_run::split_by_process(profile).unwrap();
    let stacks = Vec::from_iter(parts.iter().map(|part| stacks(&part.profile)));
    assert_eq!(stacks, [&["step", "aten::mm<step"][..], &[], &["outer", "inner<outer"]]);
    assert_eq!(parts[2].profile.copies[0].origin.range, Some(0));
}

#[test]
fn a_database_has_ranges_calls_and_copies() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("9_results.db");
    add_process(&file, 9, "");
    let sql = r#"CREATE TABLE rocpd_string_p9 (id, string);
        INSERT INTO rocpd_string_p9 VALUES (1, 'MARKER_CORE_RANGE_API'), (2, 'roctxThreadRangeA'),
            (3, 'roctxProcessRangeA'), (4, 'HIP_RUNTIME_API_EXT'), (5, 'MEMORY_COPY_DEVICE_TO_DEVICE');
        CREATE TABLE rocpd_event_p9 (id, category_id, stack_id, extdata);
        INSERT INTO rocpd_event_p9 VALUES (1, 1, 40, '{"message": "step"}'), (2, 1, 41, '{"message": "loose"}'),
            (3, 4, 42, '{}'), (11, 0, 41, '{}'), (12, 0, 42, '{}'), (13, 0, 40, '{}');
        CREATE TABLE rocpd_region_p9 (pid, tid, start, "end", name_id, event_id);
        INSERT INTO rocpd_region_p9 VALUES (9, 9, 10, 90, 2, 1), (9, 9, 20, 30, 3, 2), (9, 9, 50, 55, 0, 3);
        CREATE TABLE rocpd_memory_copy_p9 (pid, tid, start, "end", name_id, event_id);
        INSERT INTO rocpd_memory_copy_p9 VALUES (9, 9, 800, 830, 5, 13);"#;
    Connection::open(&file).unwrap().execute_batch(sql).unwrap();
    let profile = read_folder(folder.path()).unwrap();
    assert_eq!(profile.ranges.names, ["step"]);
    assert_eq!(profile.dispatches.origin, [20, 50].map(|ns| LaunchOrigin { range: Some(0), issued_ns: Some(ns) }));
    let copies = profile.copies.iter().map(|copy| (copy.kind, copy.process, copy.origin.range));
    assert_eq!(Vec::from_iter(copies), [(CopyKind::DeviceToDevice, 9, Some(0))]);
}

#[test]
fn rocprofs_json_has_ranges_calls_and_copies() {
    let record = |kind, operation, id, start, end| {
        format!(
            r#""kind": {kind}, "operation": {operation}, "thread_id": 9, "correlation_id": {{"internal": {id}}},
            "start_timestamp": {start}, "end_timestamp": {end}"#
        )
    };
    let [range, call, copy, launch] =
        [record(0, 0, 1, 10, 90), record(1, 0, 2, 20, 30), record(2, 0, 1, 70, 80), record(3, 0, 2, 100, 200)];
    let json = format!(
        r#"{{"rocprofiler-sdk-tool": [{{"kernel_symbols": [{{"kernel_id": 3, "kernel_name": "gemm"}}],
        "buffer_records": {{"hip_api": [{{{call}}}], "marker_api": [{{{range}}}], "memory_copy": [{{{copy}}}],
            "kernel_dispatch": [{{{launch}, "dispatch_info": {{"agent_id": {{"handle": 1}}, "kernel_id": 3,
            "dispatch_id": 1, "grid_size": {{"x": 1, "y": 1, "z": 1}}, "workgroup_size": {{"x": 1, "y": 1, "z": 1}}}}}}]}},
        "strings": {{"marker_api": [{{"key": 1, "value": "step"}}], "buffer_records": [
            {{"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA"]}},
            {{"kind": "HIP_RUNTIME_API", "operations": ["hipLaunchKernel"]}},
            {{"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_HOST_TO_DEVICE"]}}]}}}}]}}"#
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("9_results.json"), json).unwrap();
    let profile = read_folder(folder.path()).unwrap();
    assert_eq!((stacks(&profile), profile.dispatches.origin[0].issued_ns), (vec!["step".to_owned()], Some(20)));
    assert_eq!((profile.copies[0].kind, profile.copies[0].origin.range), (CopyKind::HostToDevice, Some(0)));
}

#[test]
fn a_pytorch_trace_has_annotations_operators_and_copies() {
    let events = [
        ("kernel", "unlaunched", 0, 90.0, 1.0, 0),
        ("cpu_op", "aten::mm", 1, 11.0, 4.001, 0),
        ("cpu_op", "aten::linear", 1, 10.0, 5.0, 0),
        ("user_annotation", "step", 1, 10.0, 50.0, 0),
        ("gpu_user_annotation", "step", 0, 100.0, 50.0, 0),
        ("cuda_runtime", "hipGraphLaunch", 1, 12.0, 1.0, 5),
        ("cuda_runtime", "hipLaunchKernel", 2, 30.0, 1.0, 6),
        ("cuda_runtime", "hipMemsetAsync", 1, 40.0, 1.0, 7),
        ("kernel", "backward", 0, 110.0, 1.0, 6),
        ("kernel", "gemm", 0, 100.0, 1.0, 5),
        ("gpu_memset", "Memset (Device)", 0, 120.0, 2.0, 7),
    ];
    let events = events.map(|(cat, name, tid, ts, dur, id)| {
        serde_json::json!({"ph": "X", "name": name, "cat": cat, "tid": tid, "ts": ts, "dur": dur, "args": {"correlation": id}})
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, serde_json::json!({ "traceEvents": events }).to_string()).unwrap();
    let profile = read_pytorch_trace(file.path()).unwrap();
    assert_eq!(stacks(&profile), ["", "aten::mm<aten::linear<step", ""]);
    assert_eq!(holders(&profile), ["-", "step>aten::linear>aten::mm", "step"]);
    let copies = profile.copies.iter().map(|copy| (copy.kind, copy.duration_ns, copy.origin.range));
    assert_eq!(Vec::from_iter(copies), [(CopyKind::Fill, 2000, Some(0))]);
}

fn assert_is_sound(folder: &Path) {
    let Ok(Profile { ranges, dispatches, .. }) = read_folder(folder) else { return };
    assert_eq!(dispatches.origin.len(), if ranges.all.is_empty() { 0 } else { dispatches.len() });
    assert!(dispatches.origin.iter().filter_map(|origin| origin.range).all(|at| (at as usize) < ranges.all.len()));
    for (at, range) in (0..).zip(&ranges.all) {
        assert!((range.name as usize) < ranges.names.len() && range.parent.is_none_or(|parent| parent < at));
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_mutated_marker_file_or_stored_table_is_refused_or_sound(
        marked in mutated(markers(&NESTED).into()),
        stored in mutated("Name,Kind,Process,Thread,Start_Timestamp,Duration_Ns,Parent\n0,0,7,7,100,800,\n1,1,7,7,200,100,0\n".into()),
    ) {
        let launches = [(7, 1, 1000), (8, 9, 1010), (7, 2, 1020)];
        let folder = folder_of(&[("7_kernel", &kernels(&launches))]);
        fs::write(folder.path().join("7_marker_api_trace.csv"), marked).unwrap();
        assert_is_sound(folder.path());
        write_folder(&read(markers(&NESTED), &launches).unwrap(), folder.path()).unwrap();
        fs::write(folder.path().join("ranges.csv"), stored).unwrap();
        assert_is_sound(folder.path());
    }
}
