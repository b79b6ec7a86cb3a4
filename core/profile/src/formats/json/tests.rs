use proptest::prelude::*;

use super::stream::Stream;
use super::{pytorch, rocprof};
use crate::formats::Fault;
use crate::formats::builder::Builder;
use crate::formats::mutation::{mutated, seeded};
use rgp_capture_model::Profile;

const INFO: &str = r#""dispatch_info": {"agent_id": {"handle": 77}, "kernel_id": 3, "dispatch_id": 5,
    "group_segment_size": 4096, "private_segment_size": 16,
    "grid_size": {"x": 640, "y": 2, "z": 1}, "workgroup_size": {"x": 64, "y": 1, "z": 1}}"#;

/// The records come before the names that they refer to, as after `jq -S`.
fn results() -> String {
    format!(
        r#"{{"rocprofiler-sdk-tool": [{{
        "buffer_records": {{"hsa_api": [{{"a": "]\"}}\\"}}],
            "kernel_dispatch": [{{"start_timestamp": 100, "end_timestamp": 400, {INFO}}}]}},
        "callback_records": {{"counter_collection": [{{"dispatch_data": {{{INFO}}}, "records": [
            {{"counter_id": {{"handle": 1}}, "value": 1.0}}, {{"counter_id": {{"handle": 2}}, "value": NaN}},
            {{"counter_id": {{"handle": 1}}, "value": 2.0}}]}}]}},
        "agents": [{{"id": {{"handle": 77}}, "type": 2, "logical_node_id": 2, "name": "gfx942", "cu_count": 304,
            "mem_banks": [{{"width": 8192, "mem_clk_max": 1300}}]}}],
        "counters": [{{"id": {{"handle": 1}}, "name": "SQ_WAVES"}}, {{"id": {{"handle": 2}}, "name": "L2CacheHit"}}],
        "kernel_symbols": [{{"kernel_id": 3, "formatted_kernel_name": "gemm", "arch_vgpr_count": 128,
            "accum_vgpr_count": 64, "group_segment_size": 1024}}],
        "metadata": {{"pid": 9, "command": ["app"]}}}}]}}"#
    )
}

const TRACE: &str = r#"{"deviceProperties": [{"id": 0, "name": "", "computeMajor": 9, "computeMinor": 4, "numSms": 304,
    "warpSize": 64}], "traceEvents": [
    {"ph": "X", "cat": "kernel", "name": "graphed", "ts": 6869181218050.5, "dur": 1, "args": {"correlation": 9}},
    {"ph": "X", "cat": "kernel", "name": "gemm", "ts": 6869181218039.954, "dur": 6.239,
     "args": {"device": 2, "correlation": 2, "grid": [1024, 1, 1], "block": [256, 1, 1]}},
    {"ph": "X", "cat": "kernel", "name": "add", "ts": 6869181218047, "dur": 2, "args": {"correlation": 3}},
    {"ph": "X", "cat": "cpu_op", "name": "my_kernel", "ts": "soon", "args": {"grid": "any", "scale": NaN}},
    {"ph": "X", "cat": "cuda_runtime", "name": "hipExtModuleLaunchKernel", "ts": 1, "dur": 1,
     "args": {"correlation": 2, "grid": [1024, 1, 1], "block": [256, 1, 1]}},
    {"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "ts": 2, "dur": 1,
     "args": {"correlation": 3, "grid": [1024, 1, 1], "block": [256, 1, 1]}}]}"#;

type Reader = fn(Stream, &mut Builder) -> Result<(), Fault>;

fn profile_of(read: Reader, json: impl AsRef<[u8]>) -> Result<Profile, Fault> {
    let mut builder = Builder::default();
    read(Stream::new(Box::new(json.as_ref())), &mut builder)?;
    builder.finish()
}

#[test]
fn rocprofs_json_gives_launches_gpus_and_summed_counters_in_any_order() {
    let profile = profile_of(rocprof::read, results()).unwrap();
    let [launch] = *Vec::from_iter(profile.dispatches.iter()) else { panic!("{profile:?}") };
    assert_eq!((launch.id, launch.duration_ns, launch.shape.process), (5, Some(300), 9));
    assert_eq!((launch.shape.grid, launch.shape.lds_bytes), (Some((10, 2, 1)), Some(4096)));
    let kernel = &profile.kernels[0];
    assert_eq!((kernel.agprs, kernel.lds_bytes, kernel.scratch_bytes), (Some(64), Some(1024), Some(16)));
    assert_eq!(["SQ_WAVES", "L2CacheHit"].map(|name| profile.counters.column(name)(0)), [Some(3.0), None]);
    let gpu = profile.gpu(launch.shape.copy.agent).unwrap();
    assert_eq!((gpu.agent, gpu.properties["mem_width"], gpu.properties["mem_clk_max"]), (2, 8192.0, 1300.0));
}

/// A trace with a call for each `(name, arguments)`, and a kernel for each call that is no graph launch.
fn trace_of_calls(tracer: &str, calls: &[(&str, String)]) -> Profile {
    let mut events = Vec::new();
    for (id, (name, arguments)) in (1..).zip(calls) {
        let common = format!(r#""ph": "X", "ts": {id}, "dur": 1, "args": {{{arguments} "correlation": {id}}}"#);
        events.push(format!(r#"{{"cat": "cuda_runtime", "name": "{name}", {common}}}"#));
        if *name != "hipGraphLaunch" {
            events.push(format!(r#"{{"cat": "kernel", "name": "k", {common}}}"#));
        }
    }
    profile_of(pytorch::read, format!(r#"{{"{tracer}_version": 1, "traceEvents": [{}]}}"#, events.join(","))).unwrap()
}

#[test]
fn one_large_launch_shows_whether_a_pytorch_trace_swaps_grid_and_block() {
    let first_launch = |tracer: &str, second: [u32; 2]| {
        let call = |[grid, block]: [u32; 2]| {
            ("hipLaunchKernel", format!(r#""grid": [{grid}, 1, 1], "block": [{block}, 1, 1],"#))
        };
        let profile = trace_of_calls(tracer, &[[64, 256], second].map(call));
        let shape = profile.dispatches.at(0).shape;
        (shape.grid.zip(shape.block).map(|(grid, block)| (grid.0, block.0)), profile.notes.len())
    };
    assert_eq!(first_launch("rocprofiler-sdk", [256, 65_536]), (Some((4, 64)), 1));
    assert_eq!(first_launch("rocprofiler-sdk", [4096, 256]), (Some((64, 256)), 0));
    assert_eq!(first_launch("rocprofiler-sdk", [64, 128]), (None, 1));
    assert_eq!(first_launch("roctracer", [64, 128]), (Some((64, 256)), 0));
}

#[test]
fn graph_launches_without_kernels_leave_a_pytorch_trace_incomplete() {
    let profile = trace_of_calls("roctracer", &["hipLaunchKernel", "hipGraphLaunch"].map(|name| (name, String::new())));
    assert!(profile.lacks_launches && profile.notes[0].contains("1 of 1 graph launch"), "{:?}", profile.notes);
}

#[test]
fn a_pytorch_trace_is_ordered_by_time_with_each_grid_in_workgroups() {
    let profile = profile_of(pytorch::read, TRACE).unwrap();
    let launches =
        profile.dispatches.iter().map(|d| (d.id, &*profile.kernel_of(d.shape).name, d.duration_ns, d.shape.grid));
    assert_eq!(
        Vec::from_iter(launches),
        [
            (1, "gemm", Some(6239), Some((4, 1, 1))),
            (2, "add", Some(2000), Some((1024, 1, 1))),
            (3, "graphed", Some(1000), None)
        ]
    );
    assert_eq!(profile.gpu(Some(2)).unwrap().architecture, "gfx942");
}

#[test]
fn an_nvidia_trace_is_refused_by_its_device_or_its_calls() {
    let named = TRACE.replace(r#""name": """#, r#""name": "NVIDIA H100""#);
    let unnamed = TRACE.replace("hip", "cuda").replace(": 64", ": 32");
    for json in [named, unnamed] {
        assert!(profile_of(pytorch::read, json).unwrap_err().to_string().contains("NVIDIA"));
    }
}

#[test]
fn json_that_is_cut_anywhere_is_damaged() {
    for (read, json) in [(rocprof::read as Reader, results()), (pytorch::read, TRACE.to_owned())] {
        for end in 0..json.len() {
            assert!(matches!(profile_of(read, &json[..end]), Err(Fault::Damaged(_))), "{end}");
        }
    }
}

#[test]
fn values_are_found_whole_across_buffers() {
    let event =
        |n: usize| format!(r#"{{"ph":"X","cat":"kernel","name":"k\\\"]{}","ts":{n},"dur":{n}}}"#, "\\\\".repeat(n % 7));
    let events = Vec::from_iter((1..=20_000).map(event)).join(",");
    let profile = profile_of(pytorch::read, format!(r#"{{"hip_driver_version":1,"traceEvents":[{events}]}}"#)).unwrap();
    assert!(profile.dispatches.iter().map(|launch| launch.duration_ns).eq((1..=20_000).map(|n| Some(n * 1000))));
    assert_eq!(profile.kernels.len(), 7);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn mutated_json_is_refused_or_adds_up(results in mutated(results().into()), trace in mutated(TRACE.into())) {
        for profile in [profile_of(rocprof::read, results), profile_of(pytorch::read, trace)].into_iter().flatten() {
            prop_assert!(profile.dispatches.iter().all(|d| (d.shape.kernel as usize) < profile.kernels.len()));
        }
    }
}
