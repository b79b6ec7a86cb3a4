use std::fmt::Write;
use std::fs;

use proptest::prelude::*;

use super::*;
use crate::formats::Fault;
use crate::formats::dispatch_file::read_dispatch_file;
use crate::formats::mutation::{mutated, seeded, utf16_with_crlf};
use rgp_capture_model::{DispatchList, Source};

/// `|` stands for the separator.
const TRACE: &str = "\
Dispatch_Id|Kernel_Name|Correlation_Id|Start_Timestamp|End_Timestamp|VGPR_Count|Group_Segment_Size|\
Workgroup_Size_X|Workgroup_Size_Y|Workgroup_Size_Z|Grid_Size_X|Grid_Size_Y|Grid_Size_Z
7|\"scale(float*, int)\"|31|1550151853029637|1550151853029744|8|0|64|1|1|1000|3|1
5|__amd_rocclr_copyBuffer.kd|12|1550151853029802|1550151853029813|4|0|256|1|1|512|1|1
6|\"scale(float*, int)\"|20|1550151853029901|1550151853029926|8|512|64|1|1|64|1|1
";
const COUNTERS: &str = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n";

fn trace() -> String {
    TRACE.replace('|', ",")
}

fn counters(rows: &str) -> Result<Profile, Fault> {
    read_text(format!("{COUNTERS}{rows}"))
}

fn column(profile: &Profile, name: &str) -> Vec<Option<f64>> {
    (0..profile.dispatches.len()).map(profile.counters.column(name)).collect()
}

fn folder(files: &[(&str, &str)]) -> Result<Profile, ProfileError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    read_folder(folder.path())
}

#[test]
fn rows_come_in_dispatch_order_with_grids_in_workgroups() {
    let profile = read_text(trace()).unwrap();
    let launches = profile.dispatches.iter();
    assert_eq!(
        Vec::from_iter(launches.map(|d| (d.id, &*profile.kernel_of(d.shape).name, d.shape.grid, d.duration_ns))),
        [
            (5, "__amd_rocclr_copyBuffer", Some((2, 1, 1)), Some(11)),
            (6, "scale(float*, int)", Some((1, 1, 1)), Some(25)),
            (7, "scale(float*, int)", Some((16, 3, 1)), Some(107)),
        ]
    );
    assert_eq!(Vec::from_iter(DispatchList::from(&profile).kernels().iter().map(|k| k.first_index)), [5, 6]);
}

#[test]
fn a_launchs_lds_is_kept_apart_from_the_kernels_static_part() {
    let lds = |text: String| {
        let profile = read_text(text).unwrap();
        let shape = profile.dispatches.at(1).shape;
        let kernel = profile.kernel_of(shape);
        assert_eq!((kernel.vgprs, kernel.sgprs), (Some(8), None));
        (kernel.lds_bytes, shape.lds_bytes)
    };
    assert_eq!(lds(trace()), (None, Some(512)));
    assert_eq!(lds(trace().replace("Group_Segment_Size", "LDS_Block_Size")), (Some(512), None));
}

#[test]
fn without_dispatch_ids_the_calls_give_the_order() {
    let profile = read_text(trace().replace("Dispatch_Id", "Queue_Id")).unwrap();
    let order = profile.dispatches.iter().map(|launch| (launch.id, launch.duration_ns));
    assert_eq!(Vec::from_iter(order), [(1, Some(11)), (2, Some(25)), (3, Some(107))]);
}

#[test]
fn files_as_people_save_them_read_alike() {
    for (form, bytes) in [
        ("UTF-16", utf16_with_crlf(&trace())),
        ("byte-order mark", format!("\u{feff}{}", trace()).into()),
        ("CR", trace().replace('\n', "\r").into()),
        ("no last line end", trace().trim_end().into()),
        ("semicolons", format!("sep=;\n{}", TRACE.replace('|', ";")).into()),
        ("tabs", TRACE.replace('|', "\t").into()),
        ("spaces", TRACE.replace('|', ", ").into()),
        ("title", format!("Run 3, \"tuned\n\n{}", trace()).into()),
        ("empty rows", trace().replace('\n', "\n\n,,,\n").into()),
        ("empty last column", trace().replace('\n', ",\n").into()),
        ("renamed header", trace().replace("Kernel_Name", " KERNEL NAME").into()),
        ("decimals", trace().replace(",64,", ",64.0,").into()),
    ] {
        assert_eq!(read_text(bytes).unwrap(), read_text(trace()).unwrap(), "{form}");
    }
    let european = "\u{feff}run 1;;;;\r\ndispatch id;agent id;kernel name;counter name;counter value\r\n;;;;\r\n\
                    1;Agent 2;a;X;1234,5\r\n";
    assert_eq!(read_text(european).unwrap(), counters("1,Agent 2,a,X,1234.5\n").unwrap());
}

#[test]
fn a_mangled_file_is_refused_with_the_line_and_the_cause() {
    let rounded =
        "Kernel_Name,Start_Timestamp,End_Timestamp\n".to_owned() + &"k,1550151853029630,1550151853029740\n".repeat(4);
    let counted = |rows: &str| format!("{COUNTERS}{rows}");
    for (text, expected) in [
        (trace().replace("1550151853029802", "1.55E+15"), "line 3: Start_Timestamp is \"1.55E+15\""),
        (format!("title\n{}", trace().replace("\n6,", "\n\nx,")), "line 6: Dispatch_Id is \"x\""),
        (rounded, "line 2: Start_Timestamp is \"1550151853029630\", which a spreadsheet has"),
        (trace().replace('"', ""), "line 2 has 14 fields, but the header has 13"),
        (trace() + "8,\"sca", "has 2 fields"),
        (trace().replace(",1\n", ",16\n").trim_end().trim_end_matches('6').to_owned(), "line 4 has no line end"),
        (trace().replace("\n6,", "\n7,"), "dispatch 7 appears twice"),
        (trace().replace("Grid_Size_Y", "Other"), "no column is named Grid_Size_Y"),
        (trace().replace("VGPR_Count", "Dispatch_Id"), "two columns are named Dispatch_Id"),
        (trace() + &"\0".repeat(3 << 20), "line 5 is damaged or has an unclosed quote: it runs on for over 1 MB"),
        (counted("1,2,a,X,1\n1,2,a,X,1\n"), "line 3: dispatch 1 appears again with X"),
        (counted("1,2,a,X,1\n1,2,b,Y,1\n"), "line 3: dispatch 1 appears again with another kernel"),
        (counted("1,2,a,X,1\n2,2,a,X,\n"), "line 3: Counter_Value is \"\""),
        (counted("1,2,a,X,16384\n2,2,a,X,163"), "line 3 has no line end"),
        (counted("1,2,a,X,1\n1,2,a,Y,1\n2,2,a,X,1\n2,2,a,Y,1\n3,2,a,X,1\n"), "only its last dispatch has no Y"),
    ] {
        for bytes in [utf16_with_crlf(&text), text.into_bytes()] {
            let message = read_text(bytes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}

#[test]
fn impossible_times_and_values_are_noted_and_unknown() {
    let profile = read_text("Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,k,5,9\n2,k,0,9\n3,k,9,5\n");
    let profile = profile.unwrap();
    assert_eq!(Vec::from_iter(profile.dispatches.iter().map(|d| d.duration_ns)), [Some(4), None, None]);
    assert!(profile.notes[0].contains("2 launches, starting at dispatch 2"), "{:?}", profile.notes);

    let profile = counters("1,2,a,X,-nan\n2,2,a,X,3\n").unwrap();
    assert_eq!(column(&profile, "X"), [None, Some(3.0)]);
    assert_eq!(profile.notes, ["X is not a number for 1 launch."]);
}

#[test]
fn counter_rows_gather_into_dispatches_in_order() {
    let profile = counters("9,Agent 2,b,X,1.5\n2,2,a,X,0.00000000e+00\n9,Agent 2,b,Y,16384.000000\n").unwrap();
    let seen = profile.dispatches.iter().map(|d| (&*profile.kernel_of(d.shape).name, d.shape.copy.agent));
    assert_eq!(Vec::from_iter(seen), [("a", Some(2)), ("b", Some(2))]);
    assert_eq!([column(&profile, "X"), column(&profile, "Y")], [[Some(0.0), Some(1.5)], [None, Some(16384.0)]]);
    assert_eq!(profile.source, Source::Fenced);
}

#[test]
fn a_file_of_many_blocks_keeps_every_value_and_its_line_numbers() {
    let name = format!("\"k<{}>(int,\n int)\"", "a".repeat(1000));
    let mut rows = String::new();
    for id in (1..=2000).rev() {
        writeln!(rows, "{id},1,{name},X,{id}\n{id},1,{name},Y,1").unwrap();
    }
    let profile = counters(&rows).unwrap();
    assert_eq!(column(&profile, "X"), Vec::from_iter((1..=2000).map(|id| Some(f64::from(id)))));
    assert_eq!(profile.kernels.len(), 1);
    let message = counters(&(rows + "x,1,k,X,1\n")).unwrap_err().to_string();
    assert!(message.starts_with("line 8002:"), "{message}");
}

#[test]
fn a_folder_gives_its_processes_by_id_with_their_gpus() {
    let agents = "Logical_Node_Id;Agent_Type;Cu_Count;Num_Xcc;Name;Product_Name\r\n0;CPU;16;1;Ryzen;Ryzen\r\n\
                  1;GPU;2;0;gfx1036;unknown\r\n2;GPU;96;1;gfx1100;W7900\r\n";
    let text = trace();
    let files =
        [("host/10_kernel_trace.csv", &*text), ("host/9_kernel_trace.csv", &text), ("9_agent_info.csv", agents)];
    let profile = folder(&files).unwrap();
    assert_eq!(Vec::from_iter(profile.dispatches.iter().map(|d| d.shape.process)), [9, 9, 9, 10, 10, 10]);
    assert_eq!(Vec::from_iter(DispatchList::from(&profile).launches().map(|l| l.index)), [5, 6, 7, 8, 9, 10]);
    assert_eq!(Vec::from_iter(profile.gpus.iter().map(Gpu::title)), ["gfx1036", "W7900, gfx1100"]);
    assert_eq!(Vec::from_iter(profile.gpus[0].properties.keys()), ["cu_count"]);
    assert_eq!([profile.gpu(Some(2)), profile.gpu(None)], [profile.gpus.last(), None]);
}

#[test]
fn a_counter_runs_own_trace_adds_its_grids_and_times_but_no_launches() {
    let counted = format!("{COUNTERS}7,1,\"scale(float*, int)\",X,3\n");
    let profile = folder(&[("r_counter_collection.csv", &counted), ("r_kernel_trace.csv", &trace())]).unwrap();
    let launches = profile.dispatches.iter().map(|d| (d.id, d.shape.grid, d.duration_ns));
    assert_eq!(Vec::from_iter(launches), [(7, Some((16, 3, 1)), Some(107))]);
    assert_eq!(profile.source, Source::Fenced);
    assert!(profile.notes[0].contains("2 launches without counters"));
}

#[test]
fn stored_rows_give_the_profile_back_or_are_refused() {
    let mut profile = counters("9,2,\"=b,\"\"\",X,1.5e-9\n2,2,a,X,3\n9,2,\"=b,\"\"\",=Y(),16384\n").unwrap();
    profile.notes.push("A note.".to_owned());
    let folder = tempfile::tempdir().unwrap();
    for profile in [read_text(trace()).unwrap(), profile] {
        write_folder(&profile, folder.path()).unwrap();
        assert_eq!(read_folder(folder.path()).unwrap(), profile);
    }
    for name in [stored::ROWS, stored::INDEX] {
        let file = folder.path().join(name);
        let sound = fs::read(&file).unwrap();
        for end in 0..sound.len() - usize::from(name == stored::INDEX) {
            fs::write(&file, &sound[..end]).unwrap();
            assert!(read_folder(folder.path()).is_err(), "{name} cut at {end}");
        }
        proptest!(seeded(128), |(bytes in mutated(sound.clone()))| {
            fs::write(&file, bytes).unwrap();
            if let Ok(profile) = read_folder(folder.path()) {
                prop_assert_eq!(DispatchList::from(&profile).len(), profile.dispatches.len());
            }
        });
        fs::write(&file, sound).unwrap();
    }
}

/// Rows as long and as alike as rocprofv3's, so that all but the first few are cut up without the CSV parser.
fn repeating_rows(has_counters: bool) -> String {
    let (head, counters) = match has_counters {
        true => ("Counter_Name,Counter_Value,", &["\"SQ_WAVES\",64.000000,", "\"L2CacheHit\",1.25e+01,"][..]),
        false => ("", &[""][..]),
    };
    let mut text = format!(
        "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Kernel_Name,{head}Start_Timestamp,End_Timestamp,VGPR_Count,Grid_Size,Workgroup_Size\n"
    );
    for (id, counter) in (95..110_u64).flat_map(|id| counters.iter().map(move |counter| (id, counter))) {
        let name =
            ["\"void gemm<64, 32>(float const*, float*, int)\"", "__amd_rocclr_fillBufferAligned"][id as usize % 2];
        let start = 342_331_487_000_001 + 1000 * id;
        writeln!(text, "{id},{id},\"Agent 1\",1,{name},{counter}{start},{},48,{},64", start + id, 64 << (id % 3))
            .unwrap();
    }
    text
}

#[test]
fn rows_that_are_cut_up_read_as_if_they_were_parsed() {
    // No row is cut up where the last column holds a separator.
    let parsed = |bytes: &[u8]| {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let text = lines.map(|line| [line.trim_ascii_end(), b",\"a,b\"\n"].concat());
        read_text(text.collect::<Vec<_>>().concat())
    };
    for sound in [false, true].map(repeating_rows) {
        assert_eq!(read_text(&sound).unwrap().dispatches.len(), 15);
        assert_eq!(read_text(sound.replace('\n', "\r\n")).unwrap(), parsed(sound.as_bytes()).unwrap());
        // Quotes and line ends would move the added column.
        let byte = prop::sample::select(&b",,,019.e -xA"[..]);
        let rows = sound.find('\n').unwrap() + 1..sound.len();
        proptest!(seeded(512), |(at in rows, byte in byte, is_added: bool)| {
            let mut bytes = sound.clone().into_bytes();
            prop_assume!(!b"\"\n".contains(&bytes[at]));
            bytes.splice(at..at + usize::from(!is_added), [byte]);
            if let Ok(profile) = read_text(&bytes) {
                prop_assert_eq!(Some(profile), parsed(&bytes).ok());
            }
        });
    }
}

#[test]
fn launches_in_any_order_keep_their_own_times_whether_or_not_ids_have_gaps() {
    proptest!(seeded(64), |(order in Just(Vec::from_iter(1..20_u64)).prop_shuffle(), step in 1..3_u64)| {
        let rows = order.iter().map(|n| format!("{},k{},{n},{}\n", n * step, n % 3, 2 * n));
        let profile = read_text(format!("Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n{}", String::from_iter(rows))).unwrap();
        let seen = profile.dispatches.iter().map(|it| (it.id, profile.kernel_of(it.shape).name.clone(), it.duration_ns));
        let expected = (1..20).map(|n| (n * step, format!("k{}", n % 3), Some(n)));
        prop_assert_eq!(Vec::from_iter(seen), Vec::from_iter(expected));
    });
}

#[test]
fn a_file_that_ends_inside_a_quoted_number_is_cut_short() {
    let error = read_text(trace().replace("64,1,1,64,1,1\n", "64,1,1,64,1,\"1")).unwrap_err();
    assert!(matches!(error, Fault::Unterminated { line: 4, .. }), "{error}");
}

#[test]
fn values_without_their_counters_names_are_no_timing() {
    let error = read_text(trace().replace("VGPR_Count", "Counter_Value")).unwrap_err();
    assert!(error.to_string().contains("no column is named Counter_Name"), "{error}");
}

#[test]
fn a_remark_of_several_lines_stays_one_row() {
    let with_remarks = repeating_rows(false).replacen('\n', ",Remarks\n", 1).replace(",64\n", ",64,\"see\n\nbelow\"\n");
    let rows = with_remarks.split_once('\n').unwrap().1;
    let long = with_remarks.replace("Dispatch_Id", "Number") + &rows.repeat(800);
    assert_eq!(read_text(long).unwrap().dispatches.len(), 15 * 801);
}

#[test]
fn a_dispatch_file_is_known_by_its_content() {
    let log = ":3:palvirtual.cpp :2785: 0310162001 us:  !\tkernel : k\n\n";
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        read_dispatch_file(file.path()).map(|list| list.len()).map_err(|error| error.to_string())
    };
    assert_eq!(read(&utf16_with_crlf(&trace())), Ok(3));
    assert_eq!(read(&utf16_with_crlf(&(trace() + log))), Ok(1));
    assert!(read(b"hello\n").unwrap_err().contains("AMD_LOG_LEVEL"));

    let failed = |status| {
        let log = format!(":3:hip_memory.cpp :700 : 0310162001 us:  hipMalloc: Returned {status} : \n");
        read(log.as_bytes()).unwrap_err()
    };
    let no_device = failed("hipErrorNoDevice");
    assert!(no_device.contains("found no GPU (hipErrorNoDevice)") && !no_device.contains("Likely"), "{no_device}");
    assert!(failed("hipErrorOutOfMemory").contains("Its first error was hipErrorOutOfMemory"));
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_without_being_opened() {
    let folder = tempfile::tempdir().unwrap();
    nix::unistd::mkfifo(&folder.path().join("1_kernel_trace.csv"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(matches!(read_folder(folder.path()).unwrap_err().fault, Fault::NotAFile));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_mutated_file_is_refused_or_adds_up(
        bytes in prop_oneof![
            mutated(trace().into_bytes()),
            mutated(format!("{COUNTERS}1,2,a,X,1.5\n1,2,a,Y,2\n3,2,\"b\",X,0.0e+00\n3,2,\"b\",Y,7\n").into_bytes()),
        ]
    ) {
        if let Ok(profile) = read_text(bytes) {
            let list = DispatchList::from(&profile);
            let launches: u64 = list.kernels().iter().map(|kernel| kernel.launches).sum();
            prop_assert_eq!(launches, profile.dispatches.len() as u64);
            prop_assert!(list.launches().is_sorted_by(|a, b| a.index < b.index));
        }
    }
}
