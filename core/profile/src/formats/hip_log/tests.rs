use proptest::prelude::*;

use super::*;
use crate::formats::mutation::{mutated, seeded, utf16_with_crlf};

fn logged(message: &str) -> String {
    format!(":3:hip_module.cpp           :812 : 0310162100 us: {message}\n")
}

fn api(call: &str) -> String {
    logged(&format!(" \x1b[32m {call} \x1b[0m"))
}

fn call(groups: u32, stream: &str) -> String {
    api(&format!(
        "hipLaunchKernel ( 00007FF6A1B21000, {{{groups},1,1}}, {{256,1,1}}, 000000A1B2CFF6E0, 0, stream:{stream} )"
    ))
}

fn returned(status: &str) -> String {
    logged(&format!(" hipLaunchKernel: Returned {status} : : duration: 40 us"))
}

fn launch(groups: u32, stream: &str) -> String {
    call(groups, stream) + &returned("hipSuccess")
}

fn pal(name: &str) -> String {
    logged(&format!(" !\tkernel : {name}\n"))
}

fn rocr(name: &str) -> String {
    logged(&format!(" ShaderName : {name}"))
}

fn on(thread: &str, lines: String) -> String {
    lines.replace("us:  ", &format!("us: [pid:4321 tid: 0x{thread}] "))
}

fn reader(pieces: &[String]) -> HipLogReader {
    let mut reader = HipLogReader::default();
    for line in pieces.concat().lines() {
        let is_error = line.contains("hipError") || line.contains("No compatible");
        assert!(reader.line(line) || is_error, "{line:?} is the runtime's");
    }
    reader
}

/// The width of each launch's grid, with 0 for unknown.
fn widths(list: &DispatchList) -> Vec<u32> {
    list.launches().map(|launch| launch.grid.map_or(0, |grid| grid.0)).collect()
}

fn finished(pieces: &[String]) -> Vec<u32> {
    widths(&reader(pieces).finish())
}

#[test]
fn windows_names_trail_their_calls() {
    let list = reader(&[
        api("__hipPushCallConfiguration ( {9,1,1}, {9,1,1}, 0, stream:<null> )"),
        launch(4, "<null>"),
        call(5, "<null>") + &returned("hipErrorInvalidConfiguration"),
        launch(6, "<null>"),
        logged(" Scratch size for kernel : _Z5scalePfi"),
        pal("__amd_rocclr_fillBufferAligned"),
        pal("_Z5scalePfi"),
        pal("_Z5scalePfi"),
        logged(" hipFree: Returned hipSuccess : ").replace("0310162100", "0313162100"),
    ])
    .finish();
    assert_eq!(widths(&list), [0, 4, 6]);
    assert_eq!(list.kernels()[1].name, "scale(float*, int)");
    assert_eq!(list.launch(1).unwrap().block, Some((256, 1, 1)));
    assert_eq!(list.ns_after(2), Some(3_000_000_000));
}

#[test]
fn each_launch_call_gives_its_grid_in_workgroups() {
    for line in [
        "hipLaunchKernel_spt ( 0x1, {4,2,1}, {64,1,1}, 0x2, 0, stream:<null> )",
        "hipExtLaunchKernel ( 0x1, {4,2,1}, {64,1,1}, 0x2, 0, stream:0x5, event:0, event:0, 0 )",
        "hipLaunchCooperativeKernel ( 0x1, {4,2,1}, {64,1,1}, 0, stream:0x5 )",
        "hipModuleLaunchKernel ( 0x0x1, 4, 2, 1, 64, 1, 1, 0, stream:0x5, char array:<null>, 0x7 )",
        "hipExtModuleLaunchKernel ( 0x1, 200, 2, 1, 64, 1, 1, 0, stream:0x5, 0x6, 0x7, 0, 0, 0 )",
    ] {
        let launch = reader(&[api(line), pal("k")]).finish().launch(0).unwrap();
        assert_eq!((launch.grid, launch.block), (Some((4, 2, 1)), Some((64, 1, 1))), "{line}");
    }
}

#[test]
fn a_size_that_may_be_wrong_is_left_out() {
    let k = || pal("k");
    let graph = api("hipGraphLaunch ( 0x1, stream:a )");
    let capture = api("hipStreamBeginCapture ( stream:a, 0 )");
    let opaque = api("hipLaunchByPtr ( 0x1 )") + &logged(" hipLaunchByPtr: Returned hipSuccess : ");
    let race = call(1, "a") + &launch(2, "a") + &returned("hipSuccess");
    for (case, log, expected) in [
        ("two streams", vec![launch(1, "a"), launch(2, "b"), k(), k()], vec![0, 0]),
        ("two streams, in turn", vec![launch(1, "a"), k(), launch(2, "b"), k()], vec![1, 2]),
        ("two streams, one size", vec![launch(3, "a"), launch(3, "b"), k(), k()], vec![3, 3]),
        ("two threads", vec![race, k(), k()], vec![0, 0]),
        ("a name too few", vec![launch(1, "a"), launch(2, "a"), k()], vec![0]),
        ("a name too many", vec![launch(1, "a"), k(), k()], vec![0, 0]),
        ("an opaque call", vec![opaque, k(), launch(2, "a"), k()], vec![0, 2]),
        ("a graph", vec![launch(1, "a"), k(), capture, launch(2, "a"), graph, k()], vec![1, 0]),
    ] {
        assert_eq!(finished(&log), expected, "{case}");
    }
}

#[test]
fn a_running_program_may_have_calls_that_await_their_names() {
    let reader = reader(&[launch(1, "a"), launch(2, "a"), launch(3, "a"), pal("k"), pal("k")]);
    assert_eq!((reader.dispatches_seen(), widths(&reader.snapshot())), (2, vec![1, 2]));
}

#[test]
fn linux_names_come_inside_their_calls() {
    let (k, ok) = (|| rocr("void k<1, 2>(int)"), || returned("hipSuccess"));
    let threads = [on("1", call(1, "a")), on("2", call(2, "b") + &k() + &ok()), on("1", k() + &ok())];
    assert_eq!(finished(&threads), [2, 1]);
    let without_ids = [call(1, "a"), call(2, "b"), k(), ok(), k(), ok(), call(3, "a"), k(), ok()];
    assert_eq!(finished(&without_ids), [0, 0, 3]);
    let from_a_worker = [launch(1, "a"), call(2, "a"), k(), ok(), k()];
    assert_eq!(finished(&from_a_worker), [1, 2]);

    let replay = logged(" Graph shader name : void k<1, 2>(int), device id : 0");
    let list = reader(&[call(1, "a"), k(), ok(), replay]).finish();
    assert_eq!((widths(&list), list.kernels().len()), (vec![1, 0], 1));
}

#[test]
fn a_dispatch_header_sizes_even_a_runtime_kernel() {
    let header = logged(" id=1, Dispatch Header = 0xb02, grid=[1024, 1, 1], workgroup=[256, 1, 1]");
    assert_eq!(finished(&[on("1", rocr("__amd_rocclr_copyBuffer") + &header)]), [4]);
    assert_eq!(finished(&[on("1", rocr("k")), on("2", header)]), [0]);
}

#[test]
fn another_processs_dispatches_are_not_counted_or_else_are_remarked_on() {
    let helper = on("a", pal("helper")).replace("4321", "77");
    let list = reader(&[helper, on("b", pal("k")), on("b", pal("k")), pal("unnamed")]).finish();
    assert_eq!((list.len(), list.kernels().len(), list.kernels()[0].first_index), (2, 1, 1));
    assert!(list.remarks[0].starts_with("3 processes") && list.remarks[0].contains("2 dispatches are left out"));

    let start = logged(" HIP Version: 7.2.0, Direct Dispatch: 0");
    let unnamed = [start.clone(), launch(1, "a") + &pal("helper"), start, pal("k")];
    assert!(reader(&unnamed).finish().remarks[0].contains("too high by 1"));
    assert_eq!(reader(&unnamed[..3]).finish().remarks, [""; 0]);
}

#[test]
fn graph_launches_are_remarked_on_where_their_kernels_may_have_no_names() {
    let graph = api("hipGraphLaunch ( 0x1, stream:A )");
    let remarks = |name: String| reader(&[call(1, "a"), name, returned("hipSuccess"), graph.clone()]).finish().remarks;
    assert!(remarks(rocr("k"))[0].contains("1 graph launch."));
    assert_eq!(remarks(pal("k")), [""; 0]);
}

#[test]
fn a_kernel_named_inside_a_graph_call_counts_only_if_its_packet_is_sent() {
    let packet = |groups: u32| logged(&format!(" Dispatch Header = 0xb02, grid=[{groups}, 1, 1], workgroup=[1, 1, 1]"));
    let within = |function: &str, lines: &[String]| {
        let end = logged(&format!(" {function}: Returned hipSuccess : "));
        on("1", api(&format!("{function} ( 0x1 )")) + &lines.concat() + &end)
    };
    let other_thread = on("2", call(7, "b") + &rocr("k") + &packet(7) + &returned("hipSuccess"));
    let log = [
        within("hipGraphInstantiate", &[rocr("k"), rocr("__amd_rocclr_initHeap"), packet(1), other_thread, rocr("k")]),
        within("hipGraphExecKernelNodeSetParams", &[rocr("k")]),
        within("hipGraphLaunch", &[rocr("k"), logged(" Graph ShaderName : k, device id : 0"), packet(2)]),
        within("hipGraphLaunch", &[rocr("k"), packet(3)]),
    ];
    assert_eq!(finished(&log), [1, 7, 2, 3]);
}

#[test]
fn on_windows_a_commands_address_leads_from_a_call_to_its_name() {
    let command = |verb: &str, address: u32| logged(&format!(" Command (KernelExecution) {verb}: {address:016X}"));
    let launched = |groups, stream| call(groups, stream) + &command("enqueued", groups) + &returned("hipSuccess");
    let named = |worker, address| on(worker, command("submitted", address) + &pal("k"));
    let replay = api("hipGraphLaunch ( 0x1, stream:a )") + &command("enqueued", 1);
    let replay = replay + &logged(" hipGraphLaunch: Returned hipSuccess : ");
    let log = [
        on("1", launched(1, "a")),
        on("2", launched(2, "b")),
        named("b", 2),
        named("a", 1),
        on("1", replay + &launched(3, "a")),
        named("a", 1),
        named("a", 3),
    ];
    assert_eq!(finished(&log), [2, 1, 0, 3]);
    assert_eq!(
        reader(&log).finish().remarks,
        ["This log does not give the grid of 1 launch, which a choice by grid skips."]
    );
}

#[test]
fn the_runtimes_own_error_is_the_cause_only_when_no_kernel_ran() {
    let no_code = logged(" No compatible code objects found for: gfx90a, value of HIP_FORCE_SPIRV_CODEOBJECT: 0");
    let refused = |status| call(1, "a") + &returned(status);
    let failure = |log: &[String]| reader(log).finish().failure.unwrap_or_default();
    let fill = pal("__amd_rocclr_fillBufferAligned");
    assert!(failure(&[no_code.clone(), fill, refused("hipErrorInvalidDeviceFunction")]).ends_with("-arch=gfx90a."));
    assert_eq!(
        failure(&[no_code.clone(), refused("hipErrorInvalidValue")]),
        "The HIP runtime refused 1 launch (hipErrorInvalidValue)."
    );
    let unused_library = reader(&[no_code, launch(1, "a"), pal("k")]).finish();
    assert_eq!((unused_library.failure, unused_library.remarks), (None, vec![]));

    let mut reader = HipLogReader::default();
    let no_device = logged(" hipMalloc: Returned hipErrorNoDevice : ");
    assert_eq!([reader.line(&no_device), reader.line(&no_device)], [false, true]);
    reader.line(&logged(" hipMalloc: Returned hipErrorOutOfMemory : "));
    assert_eq!(reader.error_hint().unwrap(), "Its first error was hipErrorOutOfMemory, from hipMalloc.");
}

#[test]
fn every_prefix_is_known() {
    for line in [
        ":3:rocvirtual.cpp           :3028: 5697037845 us: 4321: [tid:0x7f00aa00] ShaderName : k",
        ":3:rocvirtual.cpp           :3028: 5697037845 us: 4321 : [7f00aa00] ShaderName : k",
        ":3:rocvirtual.cpp           :3028: 5697037845 us: [pid:4321  tid:0x7f00] ShaderName : k",
        ":3:rocvirtual.cpp           :3028: 5697037845d us:  ShaderName : k",
        ":3:                         :0   : 5697037845 us:  !       kernel : k\r",
    ] {
        let list = reader(&[line.to_owned()]).finish();
        assert_eq!(list.kernels()[0].name, "k", "{line}");
        assert_eq!(list.launch(0).unwrap().start_ns, Some(5_697_037_845_000));
    }
}

#[test]
fn the_targets_own_output_is_never_hidden() {
    let mut reader = HipLogReader::default();
    for line in ["", "done! kernel : k", "12:30:01: 5 us: ShaderName : k"] {
        assert!(!reader.line(line), "{line}");
    }
    let glued = format!("step 1:2...{}", pal("k").trim_end());
    assert_eq!(reader.target_text(&glued), Some("step 1:2..."));
    assert_eq!([reader.line(""), reader.line("")], [true, false]);
    assert_eq!(reader.dispatches_seen(), 1);
}

fn sample_log() -> String {
    let long = format!("_Z1k{}", "Pf".repeat(90));
    [
        pal("__amd_rocclr_fillBufferAligned"),
        launch(4096, "<null>"),
        launch(17, "<null>"),
        pal(&long),
        pal("a_kernel_with_a_long_name_that_is_not_mangled_at_all_and_goes_on"),
        "PASSED\n".to_owned(),
    ]
    .concat()
}

/// What Windows PowerShell makes of stderr, wrapping between words or at any character.
fn through_powershell(log: &str, width: usize, between_words: bool) -> String {
    let mut lines: Vec<_> = log.lines().map(str::to_owned).collect();
    lines[0].insert_str(0, "gemm.exe : ");
    let record = ["At line:1 char:1", "    + FullyQualifiedErrorId : NativeCommandError", " "];
    lines.splice(1..1, record.map(str::to_owned));
    let mut text = String::new();
    for line in &lines {
        let empty = "System.Management.Automation.RemoteException";
        let mut rest = if line.is_empty() { empty } else { line };
        while rest.len() > width {
            let space = rest[..width].rfind(' ').filter(|_| between_words);
            let (head, tail) = rest.split_at(space.map_or(width, |space| space + 1));
            text.extend([head, "\n"]);
            rest = tail;
        }
        text.extend([rest, "\n"]);
    }
    text
}

#[test]
fn a_log_reads_alike_however_powershell_wrapped_it() {
    let clean = read_log(sample_log().as_bytes()).unwrap();
    assert_eq!(widths(&clean), [0, 4096, 17]);
    for width in 79..=200 {
        for between_words in [true, false] {
            let saved = utf16_with_crlf(&through_powershell(&sample_log(), width, between_words));
            let list = read_log(saved.as_slice()).unwrap();
            assert_eq!(list.kernels(), clean.kernels(), "{width} columns, {between_words}");
        }
    }
}

#[test]
fn a_long_line_or_a_missing_empty_line_changes_nothing() {
    let clean = read_log(sample_log().as_bytes()).unwrap();
    for log in [".".repeat(300_000) + &sample_log(), sample_log().replace("\n\n", "\n")] {
        assert_eq!(read_log(log.as_bytes()).unwrap().kernels(), clean.kernels());
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_mutated_log_never_gains_dispatches(bytes in mutated(sample_log().into_bytes())) {
        prop_assert!(read_log(bytes.as_slice()).unwrap().len() <= 3);
    }

    /// Each kernel is named after its grid, and each stream's worker prints when it likes.
    #[test]
    fn a_size_is_never_wrong(steps in prop::collection::vec((0..2_usize, 0..4_u32), 0..30)) {
        let mut queues = [const { std::collections::VecDeque::new() }; 2];
        let mut log = Vec::new();
        for (stream, groups) in steps {
            if groups >= 2 {
                queues[stream].push_back(groups);
                log.push(launch(groups, &stream.to_string()));
            } else {
                log.extend(queues[stream].pop_front().map(|groups| pal(&format!("k{groups}"))));
            }
        }
        let reader = reader(&log);
        for list in [reader.snapshot(), reader.finish()] {
            for launch in list.launches() {
                let name = &list.kernels()[launch.kernel].name;
                prop_assert!(launch.grid.is_none_or(|grid| name[1..] == grid.0.to_string()));
            }
        }
    }
}
