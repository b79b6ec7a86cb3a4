use proptest::prelude::*;

use super::*;

use crate::formats::mutation::{mutated, seeded, utf16_with_crlf};

/// `|` stands for the separator.
const TRACE: &str = "\
Dispatch_Id|Kernel_Name|Correlation_Id|Start_Timestamp|End_Timestamp|VGPR_Count|Group_Segment_Size|\
Workgroup_Size_X|Workgroup_Size_Y|Workgroup_Size_Z|Grid_Size_X|Grid_Size_Y|Grid_Size_Z
7|\"scale(float*, int)\"|31|1550151853029637|1550151853029744|8|0|64|1|1|1000|3|1
5|__amd_rocclr_copyBuffer.kd|12|1550151853029802|1550151853029813|4|0|256|1|1|512|1|1
6|\"scale(float*, int)\"|20|1550151853029901|1550151853029926|8|512|64|1|1|64|1|1
";

fn csv() -> String {
    TRACE.replace('|', ",")
}

fn launches(bytes: &[u8]) -> Vec<(u64, String, Option<Extent>, Option<u64>)> {
    let list = read_from(bytes).unwrap();
    let name = |launch: &Launch| list.kernels()[launch.kernel].name.clone();
    list.launches().map(|l| (l.index, name(&l), l.grid, l.duration_ns)).collect()
}

#[test]
fn rows_come_in_dispatch_order_with_grids_in_workgroups() {
    assert_eq!(
        launches(csv().as_bytes()),
        [
            (5, "__amd_rocclr_copyBuffer".into(), Some((2, 1, 1)), Some(11)),
            (6, "scale(float*, int)".into(), Some((1, 1, 1)), Some(25)),
            (7, "scale(float*, int)".into(), Some((16, 3, 1)), Some(107)),
        ]
    );
    let list = read_from(csv().as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(list.kernels().iter().map(|k| k.first_index)), [5, 6]);
}

#[test]
fn without_dispatch_ids_the_calls_give_the_order() {
    let early = launches(csv().replace("Dispatch_Id", "Queue_Id").as_bytes());
    let order = early.iter().map(|launch| (launch.0, launch.3));
    assert_eq!(Vec::from_iter(order), [(1, Some(11)), (2, Some(25)), (3, Some(107))]);
}

#[test]
fn files_as_people_save_them_read_alike() {
    for (form, bytes) in [
        ("UTF-16", utf16_with_crlf(&csv())),
        ("byte-order mark", format!("\u{feff}{}", csv()).into()),
        ("CR", csv().replace('\n', "\r").into()),
        ("no last line end", csv().trim_end().into()),
        ("semicolons", format!("sep=;\n{}", TRACE.replace('|', ";")).into()),
        ("tabs", TRACE.replace('|', "\t").into()),
        ("title", format!("Run 3, \"tuned\n\n{}", csv()).into()),
        ("empty rows", csv().replace('\n', "\n\n,,,\n").into()),
        ("empty last column", csv().replace('\n', ",\n").into()),
        ("renamed header", csv().replace("Kernel_Name", " KERNEL NAME").into()),
        ("decimals", csv().replace(",64,", ",64.0,").into()),
    ] {
        assert_eq!(launches(&bytes), launches(csv().as_bytes()), "{form}");
    }
}

#[test]
fn a_mangled_file_is_refused_with_the_line_and_the_cause() {
    let rounded =
        "Kernel_Name,Start_Timestamp,End_Timestamp\n".to_owned() + &"k,1550151853029630,1550151853029740\n".repeat(4);
    for (text, expected) in [
        (csv().replace("1550151853029802", "1.55E+15"), "line 3: Start_Timestamp is \"1.55E+15\""),
        (format!("title\n{}", csv().replace("\n6,", "\n\nx,")), "line 6: Dispatch_Id is \"x\""),
        (rounded, "line 2: Start_Timestamp is \"1550151853029630\", which a spreadsheet has"),
        (csv().replace('"', ""), "line 2 has 14 fields, but the header has 13"),
        (csv() + "8,\"sca", "has 2 fields"),
        (csv().replace("\n6,", "\n7,"), "dispatch 7 appears twice"),
        (csv().replace("Grid_Size_Y", "Other"), "no column is named Grid_Size_Y"),
        (csv().replace("VGPR_Count", "Dispatch_Id"), "two columns are named Dispatch_Id"),
        (csv().replace("VGPR_Count", "Counter_Name"), "a counter collection"),
    ] {
        for bytes in [utf16_with_crlf(&text), text.into_bytes()] {
            let message = read_from(bytes.as_slice()).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}

#[test]
fn resources_that_are_absent_or_vary_are_unknown() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, csv()).unwrap();
    let kernels = resources(file.path()).unwrap();
    let figures = kernels.iter().map(|k| (&*k.name, k.vgprs, k.sgprs, k.lds_bytes));
    assert_eq!(
        Vec::from_iter(figures),
        [("scale(float*, int)", Some(8), None, None), ("__amd_rocclr_copyBuffer", Some(4), None, Some(0))]
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_mutated_file_is_refused_or_adds_up(bytes in mutated(csv().into_bytes())) {
        if let Ok(list) = read_from(bytes.as_slice()) {
            let launches: u64 = list.kernels().iter().map(|kernel| kernel.launches).sum();
            prop_assert_eq!(launches, list.len() as u64);
            prop_assert!(list.launches().is_sorted_by(|a, b| a.index < b.index));
        }
    }
}
