//! Large profiles, beside the queries that people would write instead.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::measure::{Bench, succeed};

const LAUNCHES: u64 = 1_000_000;
const KERNELS: u64 = 40;
const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/field/7-formats");
const TRACE_COLUMNS: &str = "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id \
    Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count Workgroup_Size_X \
    Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";
const COUNTER_COLUMNS: &str = "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id \
    Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count Counter_Name \
    Counter_Value Start_Timestamp End_Timestamp";

struct Launch {
    id: u64,
    kernel: u64,
    name: String,
    grid: u64,
    start: u64,
    end: u64,
}

fn launches(count: u64, kernels: u64) -> impl Iterator<Item = Launch> {
    (1..=count).map(move |id| {
        let (kernel, start) = (id * 7 % kernels, 1_700_000_000_000_000 + id * 20_003);
        let name =
            format!("void mul_mat_vec_{kernel}<1, false>(void const*, void const*, int const*, float*, unsigned int)");
        Launch { id, kernel, name, grid: 256 << (id % 3), start, end: start + 1_000 + id % 9_000 }
    })
}

fn write_csv(path: &Path, columns: &str, rows: impl Iterator<Item = String>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut csv = BufWriter::new(File::create(path).unwrap());
    writeln!(csv, "\"{}\"", columns.replace(' ', "\",\"")).unwrap();
    rows.for_each(|row| writeln!(csv, "{row}").unwrap());
    settle(csv);
}

/// So that the system does not write a large file back while it is being timed.
fn settle(file: BufWriter<File>) {
    let file = file.into_inner().unwrap();
    if file.metadata().unwrap().len() > 1 << 20 {
        file.sync_all().unwrap();
    }
}

pub fn write_trace(path: &Path, count: u64, kernels: u64) {
    let row = |Launch { id, kernel, name, grid, start, end }| {
        format!(
            r#""KERNEL_DISPATCH","Agent 1",1,0,4321,{id},{kernel},"{name}",{id},{start},{end},512,0,48,0,128,256,1,1,{grid},64,1"#
        )
    };
    write_csv(path, TRACE_COLUMNS, launches(count, kernels).map(row));
}

/// Times `summary FILE` beside a Python expression that gives a row for each group. Python is started once, so that
/// its imports do not count against it.
fn beside_query(bench: &Bench, file: &str, what: &str, rounds: usize, (library, query): (&str, &str)) {
    let script =
        format!("import sys, {library}\nprint(flush=True)\nfor _ in sys.stdin:\n print(len({query}), flush=True)");
    let mut python = bench.command("python3", &["-c", &script]);
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(python.stdout.take().unwrap()).lines();
    answers.next().unwrap_or_else(|| panic!("{library} is not installed")).unwrap();
    let ask = || {
        writeln!(python.stdin.as_mut().unwrap()).unwrap();
        assert!(answers.next().unwrap().unwrap().parse::<u64>().unwrap() > 10);
    };
    bench.ratio(
        &format!("summary of {what}, beside {library}"),
        0.5,
        rounds,
        || succeed(&mut bench.ours(&["summary", file])),
        ask,
    );
    python.wait().unwrap();
}

fn duckdb(sql: &str) -> String {
    format!("duckdb.sql({:?}).fetchall()", format!("set enable_progress_bar = false; {sql}"))
}

fn assert_all_read(bench: &Bench, file: &str) {
    let summary = bench.json(&["summary", file]);
    let launches = summary["kernels"].as_array().unwrap().iter().map(|kernel| kernel["launches"].as_u64().unwrap());
    assert_eq!(launches.sum::<u64>(), LAUNCHES);
}

pub fn kernel_trace(bench: &Bench) {
    let (file, what) = ("kernel_trace.csv", "a kernel trace of 1,000,000 launches");
    write_trace(&bench.path(file), LAUNCHES, KERNELS);
    assert_all_read(bench, file);
    let sql = "select Kernel_Name, count(*), sum(End_Timestamp - Start_Timestamp), median(End_Timestamp - Start_Timestamp) \
               from 'kernel_trace.csv' group by 1";
    beside_query(bench, file, what, 7, ("duckdb", &duckdb(sql)));
    let query = "polars.scan_csv('kernel_trace.csv').with_columns(ns=polars.col('End_Timestamp') - polars.col('Start_Timestamp'))\
                 .group_by('Kernel_Name').agg(polars.len(), total=polars.sum('ns'), median=polars.median('ns')).collect()";
    beside_query(bench, file, what, 7, ("polars", query));
    bench.limit("peak memory of that", bench.peak_megabytes(&["summary", file]), 150.0, "MB");
}

pub fn counters(bench: &Bench) {
    let (file, what) = ("counter_collection.csv", "4 counters of 1,000,000 launches");
    let rows = |Launch { id, kernel, name, grid, start, end }| {
        ["GL2C_HIT_sum", "GL2C_MISS_sum", "SQ_INSTS_VALU", "SQ_WAVES"].map(|counter| {
            let value = 1 + id * counter.len() as u64 % 70_001;
            format!(r#"{id},{id},"Agent 1",1,20,20,{grid},{kernel},"{name}",256,0,0,16,0,128,"{counter}",{value}.000000,{start},{end}"#)
        })
    };
    write_csv(&bench.path(file), COUNTER_COLUMNS, launches(LAUNCHES, KERNELS).flat_map(rows));
    assert_all_read(bench, file);
    let sql = "select Kernel_Name, Counter_Name, count(*), sum(Counter_Value), sum(End_Timestamp - Start_Timestamp) \
               from 'counter_collection.csv' group by 1, 2";
    beside_query(bench, file, what, 7, ("duckdb", &duckdb(sql)));
    let query = "polars.scan_csv('counter_collection.csv').group_by('Kernel_Name', 'Counter_Name').agg(polars.len(), \
                 polars.sum('Counter_Value'), ns=(polars.col('End_Timestamp') - polars.col('Start_Timestamp')).sum()).collect()";
    beside_query(bench, file, what, 7, ("polars", query));
    bench.limit("peak memory of that", bench.peak_megabytes(&["summary", file]), 150.0, "MB");
    bench.limit("peak memory of its import", bench.peak_megabytes(&["import", file]), 150.0, "MB");
}

/// A sample with AMD's schema, with its launches repeated.
pub fn rocpd(bench: &Bench) {
    fs::write(bench.path("results.db"), fs::read(format!("{SAMPLES}/rocpd/kernels_results.db")).unwrap()).unwrap();
    let ask = |sql: &str| {
        String::from_utf8(
            bench.command("sqlite3", &["results.db", sql]).stdout(Stdio::piped()).output().unwrap().stdout,
        )
    };
    let table =
        ask("select name from sqlite_master where type = 'table' and name like 'rocpd_kernel_dispatch%'").unwrap();
    let copied = "guid, nid, pid, tid, agent_id, kernel_id, queue_id, stream_id, private_segment_size, group_segment_size, \
                  workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z";
    ask(&format!(
        "with recursive more(n) as (select 46 union all select n + 1 from more where n < {LAUNCHES}) \
         insert into {table} (id, dispatch_id, start, \"end\", {copied}) \
         select n, n, start + n * 200003, \"end\" + n * 200003 + n % 900, {copied} from more join {table} on id = 1 + n % 45"
    ))
    .unwrap();
    assert_all_read(bench, "results.db");
    let mut sqlite = bench.command("sqlite3", &["results.db", "select * from top_kernels"]);
    let what = "summary of a rocpd database of 1,000,000 launches, beside sqlite3 with AMD's top_kernels";
    bench.ratio(what, 0.5, 3, || succeed(&mut bench.ours(&["summary", "results.db"])), || succeed(&mut sqlite));
}

/// Likewise.
pub fn json(bench: &Bench) {
    let mut sample: Value =
        serde_json::from_slice(&fs::read(format!("{SAMPLES}/json/kernels_results.json")).unwrap()).unwrap();
    let mut records = std::mem::replace(
        &mut sample["rocprofiler-sdk-tool"][0]["buffer_records"]["kernel_dispatch"],
        "LAUNCHES".into(),
    );
    let (text, mut file) = (sample.to_string(), BufWriter::new(File::create(bench.path("results.json")).unwrap()));
    let (before, after) = text.split_once("\"LAUNCHES\"").unwrap();
    write!(file, "{before}[").unwrap();
    for Launch { id, start, end, .. } in launches(LAUNCHES, KERNELS) {
        let record = &mut records[id as usize % 45];
        record["start_timestamp"] = start.into();
        record["end_timestamp"] = end.into();
        record["dispatch_info"]["dispatch_id"] = id.into();
        write!(file, "{}{record}", if id > 1 { "," } else { "" }).unwrap();
    }
    write!(file, "]{after}").unwrap();
    settle(file);
    assert_all_read(bench, "results.json");
    let shape = "struct(buffer_records struct(kernel_dispatch struct(start_timestamp bigint, end_timestamp bigint, \
                 dispatch_info struct(kernel_id bigint))[]))[]";
    let sql = format!(
        "select d.dispatch_info.kernel_id, count(*), sum(d.end_timestamp - d.start_timestamp), \
         median(d.end_timestamp - d.start_timestamp) from (select unnest(\"rocprofiler-sdk-tool\"[1].buffer_records.kernel_dispatch) d \
         from read_json('results.json', maximum_object_size = 1000000000, columns = {{'rocprofiler-sdk-tool': '{shape}'}})) group by 1"
    );
    beside_query(bench, "results.json", "rocprofv3's JSON of 1,000,000 launches", 3, ("duckdb", &duckdb(&sql)));
}

pub fn many_runs(bench: &Bench) {
    for (count, run) in [50, 500].into_iter().flat_map(|count| (0..count).map(move |run| (count, run))) {
        let row = |Launch { id, kernel, name, grid, start, end }| {
            format!(
                r#"{id},{id},"Agent 1",1,20,20,{grid},{kernel},"{name}",256,0,0,{},0,128,"SQ_INSTS_VALU",9,{start},{end}"#,
                8 + run % 200
            )
        };
        write_csv(
            &bench.path(&format!("{count}/run{run}_counter_collection.csv")),
            COUNTER_COLUMNS,
            launches(100, 5).map(row),
        );
    }
    let import = |folder: &str| succeed(&mut bench.ours(&["import", folder]));
    bench.ratio("import of 500 runs, beside 50", 11.0, 7, || import("500"), || import("50"));
}

pub fn many_names(bench: &Bench) {
    write_trace(&bench.path("large_kernel_trace.csv"), 100_000, 100_000);
    write_trace(&bench.path("small_kernel_trace.csv"), 10_000, 10_000);
    let summary = |file: &str| succeed(&mut bench.ours(&["summary", file, "--kernel", "mul_mat_vec_9876"]));
    let what = "--kernel among 100,000 names, beside 10,000";
    bench.ratio(what, 11.0, 7, || summary("large_kernel_trace.csv"), || summary("small_kernel_trace.csv"));
}
