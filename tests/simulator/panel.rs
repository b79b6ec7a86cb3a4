use std::fs;

use rgp_capture::demo;
use rgp_capture_model::{Container, Defect, TraceReport};

use crate::bench::{Bench, EXE, assert_in_order, dispatched, run, start};

const LEGACY_DRIVER: &str = "25.10.13.01-250101a-100000C";
/// With the default tile, dispatches 1 to 4 are the runtime's and 19 is the last.
const FIRST_GEMM: &str = "-a dispatch:5";

#[test]
fn a_clean_capture_prints_its_lines_in_order_and_holds_the_window() {
    let bench = Bench::new();
    let (code, log) = bench.capture(&mut bench.panel("-a dispatch:4:3 -p SIMULATED-gemm --rgp-counter-collection"), "");
    let trace = bench.trace();
    assert_in_order(
        &log,
        &[
            "Capture API initialized successfully",
            "Waiting for GPU application to connect...",
            "Connecting to process: ",
            "[Status] Disconnected",
            "[Status] Ready for capture",
            "Successfully queried SPM counters [77 HIP]",
            &format!("\r  [>{:39}]   0%   [INFO] [RGP Trace Source] (PID:", ""),
            "[Status] Capturing",
            "[Status] Dumping trace data",
            &format!("\r  [{}] 100%  ", "#".repeat(40)),
            "Successfully collected and dumped trace",
            "[Status] Processing trace data",
            "Successfully restored clocks",
            "Trace saved to: out.rgp",
            &format!("Size: {} bytes", trace.size),
            "Done!",
        ],
    );
    assert_eq!(code, Some(0));
    assert_eq!(dispatched(&trace), ["__amd_rocclr_copyBuffer", "gemm", "bias_relu"]);
    assert_eq!(bench.clock_mode(), "Normal");
}

#[test]
fn a_pipe_shows_nothing_until_something_flushes_it() {
    let bench = Bench::new();
    assert_eq!(bench.arm(&mut bench.panel(FIRST_GEMM)).log(), "");
    let log = bench.arm(bench.panel(FIRST_GEMM).env("RGP_SIM_FAULT", "etw-warning")).log();
    assert!(log.contains("initialized successfully") && !log.contains("Waiting"), "{log}");
}

#[test]
fn the_legacy_driver_is_one_launch_late_and_needs_none_after() {
    let bench = Bench::new();
    let (_, log) = bench.capture(bench.panel("-a dispatch:18").env("RGP_SIM_DRIVER", LEGACY_DRIVER), "");
    assert!(log.contains("Successfully captured trace") && !log.contains("collected and dumped"));
    assert_eq!(bench.trace().container, Some(Container::Legacy));
    assert_eq!(dispatched(&bench.trace()), ["reduce_sum"]);
}

#[test]
fn failures_end_with_exit_code_one_and_no_file() {
    let lost = "trace failed with result: -2";
    for (panel, workload, expected) in [
        ("-a dispatch:19", "", &["Client disconnected", lost, "Capture failed (result: -2)"][..]),
        (FIRST_GEMM, "--exit-at connected", &["[Status] Capturing", lost]),
        (FIRST_GEMM, "--exit-at dump", &["Dumping trace data", "error trying to collect", lost]),
        (FIRST_GEMM, "--micro --dump 60000", &["Dumping trace data", lost]),
        ("-a dispatch --rgp-auto-capture-delay 60000", "", &["Waiting to begin", "result: -5"]),
        (FIRST_GEMM, "--fault target-crashes", &[lost]),
        (FIRST_GEMM, "--fault client-timeout", &[lost]),
        ("-a dispatch:5 --rgp-sqtt-buffer-size maximum", "--fault allocation-fails", &[lost]),
        ("-a dispatch:5:2", "--fault collect-errors-above-one --linger 1", &["error trying to collect", lost]),
        (FIRST_GEMM, "--fault output-unwritable", &["Failed to write trace file: out.rgp"]),
    ] {
        let bench = Bench::new();
        let (code, log) = bench.capture(&mut bench.panel(panel), workload);
        assert_in_order(&log, expected);
        assert!(code == Some(1) && !bench.path("out.rgp").exists(), "{workload}");
    }
}

#[test]
fn faults_that_the_panel_calls_success_show_in_the_file() {
    type Check = fn(&TraceReport) -> bool;
    let cases: [(&str, Check); 12] = [
        ("--fault short-file", |it| it.defect == Some(Defect::Damaged)),
        ("--fault broken-container", |it| it.defect == Some(Defect::Damaged)),
        ("--fault no-sqtt", |it| it.defect == Some(Defect::NotAProfile)),
        ("--fault no-counters", |it| it.counters == Some(false)),
        ("--fault no-instructions", |it| it.instruction_tracing == Some(false)),
        ("--tiny-grid --fault count-ignored", |it| it.instruction_tracing == Some(false)),
        ("--fault full-buffer", |it| it.buffer_full == Some(true)),
        ("--fault lost-packets", |it| it.packets_lost == Some(true)),
        ("--fault wrong-kernel", |it| dispatched(it) == ["bias_relu", "reduce_sum"]),
        ("--fault count-ignored", |it| dispatched(it) == ["gemm"]),
        ("--fault noise,clocks-fail,unknown-wording", |it| it.whole),
        ("", |it| it.instruction_tracing == Some(true) && it.counters == Some(true)),
    ];
    for (workload, check) in cases {
        let bench = Bench::new();
        let mut panel = bench.panel("-a dispatch:5:2 --rgp-instruction-tracing --rgp-counter-collection");
        let (code, log) = bench.capture(&mut panel, workload);
        assert!(code == Some(0) && log.contains("Trace saved to"), "{workload}: {log}");
        assert!(check(&bench.trace()), "{workload}: {:?}", bench.trace());
    }
}

#[test]
fn only_panel_3_5_1_outlives_a_failed_connection() {
    for (version, code, ending) in [("3.5.0", 1, "Capture failed"), ("3.5.1", 0, "Done!")] {
        let bench = Bench::new();
        let result = bench.capture(bench.panel(FIRST_GEMM).env("RGP_SIM_PANEL", version), "--fault fail-then-succeed");
        assert_in_order(&result.1, &["trace failed with result: -2", ending]);
        assert_eq!(result.0, Some(code));
    }
}

#[test]
fn a_filtered_process_or_another_installs_is_never_seen() {
    let (bench, other) = (Bench::new(), Bench::new());
    fs::create_dir(bench.path("build")).unwrap();
    let wanted = bench.path("build").join(bench.simulator.workload.file_name().unwrap());
    fs::hard_link(&bench.simulator.workload, &wanted).unwrap();
    let filter = format!("build{}simulated", std::path::MAIN_SEPARATOR);
    let panel = bench.arm(&mut bench.panel(&format!("{FIRST_GEMM} -p {filter}")));
    assert_eq!(run(&mut other.workload("")).0, Some(0));
    assert_eq!(run(&mut bench.workload("")).0, Some(0));
    assert_eq!(run(bench.workload("--launch").arg(wanted)).0, Some(0));
    let (code, log) = panel.finish();
    assert_eq!((code, log.matches("Connecting to process").count()), (Some(0), 1));
}

#[test]
fn a_second_panel_fails_and_a_killed_one_leaves_only_peak_clocks() {
    let bench = Bench::new();
    let first = bench.arm(&mut bench.panel(FIRST_GEMM));
    let (code, log) = run(&mut bench.panel("--system-info"));
    assert_in_order(&log, &["Failed to create router.", "Failed to initialize capture context"]);
    assert_eq!(code, Some(1));

    let target = start(&mut bench.workload("--fault stall"));
    first.await_text(" 40%");
    drop(first);
    assert_eq!((target.finish().0, bench.clock_mode().as_str()), (Some(0), "Peak"));
    let (code, log) = run(&mut bench.panel("-m clocks --clock-mode normal"));
    assert_in_order(&log, &["Current clock mode: Peak", "Clock mode set to: Normal"]);
    assert_eq!(code, Some(0));
    assert_eq!(bench.capture(&mut bench.panel(FIRST_GEMM), "").0, Some(0));
}

#[test]
fn manual_mode_and_the_handshake_capture_a_microbenchmarks_last_launch() {
    let bench = Bench::new();
    let mut panel = bench.arm(&mut bench.panel("--rgp-capture-mode dispatch --rgp-render-op-count 2"));
    let mut workload = bench.workload("--micro --iters 2 --dump 30 --handshake");
    workload.env("RGP_CAPTURE_ARMED_FILE", "armed").env("RGP_CAPTURE_DONE_FILE", "done");
    let mut target = start(&mut workload);
    target.await_text("warm-up done");
    panel.type_line("c");
    panel.await_text("Successfully set clocks to peak");
    fs::write(bench.path("armed"), "").unwrap();
    panel.await_text("Trace saved to");
    assert_eq!(target.status(), None);
    fs::write(bench.path("done"), "").unwrap();
    assert_eq!(target.finish().0, Some(0));
    panel.type_line("q");
    let (code, log) = panel.finish();
    assert_in_order(&log, &["Process connected: ", "Commands:", "> [INFO]", "Triggering", "Exiting..."]);
    assert_eq!(code, Some(0));
    assert_eq!(dispatched(&bench.trace()), ["gemm", "gemm"]);
}

#[test]
fn a_capture_command_is_refused_until_the_device_exists() {
    let bench = Bench::new();
    let mut panel = bench.arm(&mut bench.panel(""));
    let _target = start(&mut bench.workload("--fault device-timeout"));
    panel.type_line("c");
    panel.type_line("q");
    let log = panel.finish().1;
    assert_in_order(&log, &["is ready for capture", "Failed to update config", "Failed to trigger capture"]);
    assert!(!log.contains("POSTDEVICEINIT"), "{log}");
}

#[test]
fn once_fails_one_capture_after_each_install_and_never_a_probe() {
    let bench = Bench::new();
    let workload = "--exit-at dump --exit-code 3 --once";
    for _ in 0..2 {
        assert_eq!(run(&mut bench.workload(workload)).0, Some(0));
        let codes = [(); 2].map(|()| bench.capture(&mut bench.panel(FIRST_GEMM), workload).0);
        assert_eq!(codes, [Some(1), Some(0)]);
        demo::install(&bench.path(""), EXE.as_ref()).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_panel_that_would_never_end_is_interrupted_and_restores_the_clocks() {
    for (fault, sign) in [("request-fails", "  0%"), ("stall", " 40%"), ("gpu-hangs", "  0%")] {
        let bench = Bench::new();
        let panel = bench.arm(&mut bench.panel(FIRST_GEMM));
        let _target = start(&mut bench.workload(&format!("--fault {fault}")));
        panel.await_text(sign);
        panel.interrupt();
        let (code, log) = panel.finish();
        assert_in_order(&log, &["\nInterrupted by user, cleaning up...", "restored clocks"]);
        assert_eq!((code, bench.clock_mode().as_str()), (Some(1), "Normal"), "{fault}");
    }
}
