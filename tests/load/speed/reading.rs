//! Large files and many sessions.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use rgp_capture::demo::trace::Trace;
use rgp_capture_core::formats::trace::scan_tokens;

use crate::measure::{Bench, seconds, succeed};

pub fn trace(bench: &Bench) {
    Trace::of_size(1_000_000_000).save(&bench.path("large.rgp")).unwrap();
    let report = bench.json(&["verify", "large.rgp"]);
    assert!(report["instruction_tracing"] == true && report["dispatches"].is_array(), "the trace was not really read");
    let mut openssl = bench.command("openssl", &["dgst", "-sha256", "large.rgp"]);
    let what = "checking and hashing a 1 GB trace, beside `openssl dgst -sha256`";
    bench.ratio(what, 1.5, 5, || succeed(&mut bench.ours(&["verify", "large.rgp"])), || succeed(&mut openssl));
    bench.limit("peak memory of that", bench.peak_megabytes(&["verify", "large.rgp"]), 100.0, "MB");

    let stream = Trace::of_size(400_000_000).token_stream(0).unwrap();
    let mut times: Vec<f64> = (0..5).map(|_| seconds(&mut || assert!(!scan_tokens(&stream).derailed))).collect();
    times.sort_by(f64::total_cmp);
    println!("       {:8.0} MB/s  the token scan, on one core", stream.len() as f64 / 1e6 / times[2]);
}

pub fn kernel_trace(bench: &Bench) {
    const ROWS: u64 = 1_000_000;
    let mut csv = BufWriter::new(File::create(bench.path("kernel_trace.csv")).unwrap());
    let header = "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id \
                  Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count \
                  Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";
    writeln!(csv, "\"{}\"", header.replace(' ', "\",\"")).unwrap();
    for row in 1..=ROWS {
        let (kernel, start, grid) = (row * 7 % 40, 1_700_000_000_000_000 + row * 20_000, 256 << (row % 3));
        let name = format!(
            "void mul_mat_vec<(weight_type){kernel}, 1, false>(void const*, void const*, int const*, float*, unsigned \
             int, unsigned int)"
        );
        let end = start + 1_000 + row % 9_000;
        writeln!(csv, r#""KERNEL_DISPATCH","Agent 1",1,0,4321,{row},{kernel},"{name}",{row},{start},{end},512,0,48,0,128,256,1,1,{grid},64,1"#).unwrap();
    }
    csv.flush().unwrap();
    assert_eq!(bench.json(&["dispatches", "kernel_trace.csv"])["total"], ROWS);

    // Started once and timed from outside on request, so that importing pandas is not counted against it.
    let script = "import sys, pandas\nprint(flush=True)\nfor _ in sys.stdin:\n rows = \
                  pandas.read_csv('kernel_trace.csv')\n rows['ns'] = rows.End_Timestamp - rows.Start_Timestamp\n \
                  print(len(rows.groupby('Kernel_Name').agg(n=('ns', 'size'), first=('Dispatch_Id', 'min'), ns=('ns', \
                  'sum'))), flush=True)";
    let mut pandas =
        bench.command("python3", &["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(pandas.stdout.take().unwrap()).lines();
    answers.next().expect("pandas is not installed").unwrap();
    let read_and_group = || {
        writeln!(pandas.stdin.as_mut().unwrap()).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), "40");
    };
    let list = ["dispatches", "kernel_trace.csv", "--json"];
    bench.ratio(
        "listing a million-row kernel trace, beside pandas",
        1.0 / 1.5,
        5,
        || succeed(&mut bench.ours(&list)),
        read_and_group,
    );
    pandas.wait().unwrap();
    bench.limit("peak memory of that", bench.peak_megabytes(&list), 150.0, "MB");
}

pub fn history(bench: &Bench) {
    const SESSIONS: usize = 10_000;
    let manifest = bench.json(&["demo", "--headless"]);
    let original = Path::new(manifest["session"].as_str().unwrap());
    let attempts = manifest["captures"].as_array().unwrap().iter().map(|capture| &capture["attempts"][0]);
    let traces: Vec<&str> = attempts.filter_map(|attempt| attempt["output"].as_str()).collect();
    let records: Vec<String> = (1..SESSIONS).map(|number| format!("home/sessions/{number}/session.json")).collect();
    for record in &records {
        let copy = bench.path(record);
        for trace in &traces {
            let link = copy.with_file_name(trace);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            fs::hard_link(original.join(trace), link).unwrap();
        }
        fs::copy(original.join("session.json"), copy).unwrap();
    }
    assert_eq!(bench.json(&["history"]).as_array().unwrap().len(), SESSIONS);
    let mut cat = bench.command("cat", &[]);
    cat.args(&records);
    let what = "listing 10,000 sessions, beside `cat` of their records";
    bench.ratio(what, 3.0, 7, || succeed(&mut bench.ours(&["history", "--json"])), || succeed(&mut cat));
}
