use std::fs;

use rgp_capture::demo::trace::{GPU, Trace};
use rgp_capture::demo::{Kernel, Launch};
use rgp_capture_core::formats::trace::{code_objects, inspect_trace};
use rgp_capture_core::model::trace::{Container, TraceReport};

use crate::bench::{Bench, run};

fn read_back(trace: &Trace) -> TraceReport {
    let file = tempfile::NamedTempFile::new().unwrap();
    trace.save(file.path()).unwrap();
    inspect_trace(file.path()).unwrap()
}

#[test]
fn core_reads_back_what_was_written() {
    let launches = [Kernel::Fill, Kernel::Gemm { tile: 256 }, Kernel::Copy, Kernel::BiasRelu]
        .map(|kernel| Launch::over(kernel, 512));
    for container in [Container::Rdf, Container::Legacy] {
        for (instructions, counters) in [(false, false), (true, false), (false, true), (true, true)] {
            let report = read_back(&Trace {
                container,
                launches: launches.into(),
                instruction_engines: instructions.into(),
                counters,
                ..Trace::default()
            });
            assert!(report.whole && report.simulated, "{report:?}");
            assert_eq!(report.container, Some(container));
            assert_eq!((report.api.as_deref(), report.gpu.as_deref()), (Some("HIP"), Some(GPU)));
            assert_eq!(report.driver.as_deref(), (container == Container::Rdf).then_some("26.1.1"));
            assert_eq!(report.instruction_tracing, Some(instructions));
            assert_eq!(report.counters, Some(counters));
            assert_eq!(report.packets_lost, Some(false));
            assert_eq!(report.dispatches, Some(launches.map(|it| it.kernel.demangled()).into()));
            assert!(report.kernels.iter().any(|it| it.name == Kernel::Transpose.demangled()));
            for (read, written) in report.launches.iter().zip(launches) {
                assert_eq!((read.grid, read.block), (Some(written.grid), Some(written.block)));
            }
            let gemm = report.launches[1].kernel.as_ref().unwrap();
            assert_eq!(
                [gemm.vgprs, gemm.sgprs, gemm.lds_bytes, gemm.vgpr_spills, gemm.scratch_bytes],
                [256, 44, 32768, 128, 512].map(Some)
            );
        }
    }
}

#[test]
fn a_trace_of_a_given_size_is_that_size_and_decodes() {
    let trace = Trace::of_size(4 << 20);
    let report = read_back(&trace);
    assert!(report.size.abs_diff(4 << 20) < 1 << 20, "{}", report.size);
    assert_eq!(report.dispatches.map(|names| names.len()), Some(trace.launches.len()));
    assert_eq!((report.instruction_tracing, report.buffer_full), (Some(true), Some(false)));
}

#[test]
fn rga_names_its_files_and_fails_with_exit_code_zero() {
    let bench = Bench::new();
    Trace::default().save(&bench.path("out.rgp")).unwrap();
    let module = code_objects(&bench.path("out.rgp")).unwrap().pop().unwrap();
    fs::write(bench.path("k.elf"), module.bytes).unwrap();
    let rga = || bench.tool("rga", "-s bin --co k.elf -a stats.csv --livereg vgpr.txt");
    let output = |name: &str| bench.path(&format!("gfx1201__Z4gemmILi64EfEvPKT0_S2_PS0_i_{name}"));

    let (code, log) = run(rga().args(["--isa", "my isa.txt"]));
    assert!(code == Some(0) && log.contains("Error") && !output("stats.csv").exists(), "{log}");

    assert_eq!(run(rga().args(["--isa", "isa.txt"])).0, Some(0));
    for name in ["isa.txt", "vgpr.txt", "stats.csv"] {
        assert!(fs::read_to_string(output(name)).unwrap().contains("imulated"), "{name}");
    }
    assert!(fs::read_to_string(output("stats.csv")).unwrap().ends_with(",8192,106,32,0,256,96,0,256\n"));
}
