//! A large trace, and many sessions.

use std::fs;
use std::path::Path;

use rgp_capture::demo::trace::Trace;
use rgp_capture_profile::formats::trace::read_profile;

use crate::measure::{Bench, seconds, succeed};

pub fn trace(bench: &Bench) {
    Trace::of_size(1_000_000_000).save(&bench.path("large.rgp")).unwrap();
    let report = bench.json(&["verify", "large.rgp"]);
    assert!(report["instruction_tracing"] == true && report["dispatches"].is_array(), "the trace was not really read");
    let mut openssl = bench.command("openssl", &["dgst", "-sha256", "large.rgp"]);
    let what = "checking and hashing a 1 GB trace, beside `openssl dgst -sha256`";
    bench.ratio(what, 1.5, 5, || succeed(&mut bench.ours(&["verify", "large.rgp"])), || succeed(&mut openssl));
    bench.limit("peak memory of that", bench.peak_megabytes(&["verify", "large.rgp"]), 100.0, "MB");

    let mut times: Vec<f64> =
        (0..3).map(|_| seconds(&mut || _ = read_profile(&bench.path("large.rgp")).unwrap())).collect();
    times.sort_by(f64::total_cmp);
    println!("       {:8.0} MB/s  reading its figures", 1e3 / times[1]);
}

pub fn history(bench: &Bench) {
    const SESSIONS: usize = 10_000;
    let plan = r#"(target: (program: "simulated-gemm", args: ["--tile", "{tile}"]), sweep: {"tile": ["32", "64", "128"]},
        modes: [Instruction, Counters])"#;
    fs::write(bench.path("plan.ron"), plan).unwrap();
    let manifest = bench.json(&["run", "plan.ron"]);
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
