//! The operations of real programs' traces, against values that were worked out without our code.

use std::path::{Path, PathBuf};

use rgp_capture_core::import;
use rgp_capture_core::report::{Options, Report};
use rgp_capture_model::{MeasureKind, id};

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

fn report(paths: &[PathBuf], measure: &str) -> Report {
    let options = Options { measure: Some(measure.parse().unwrap()), ..Options::default() };
    import::read(paths, &mut |_| ()).unwrap().into_report(&options).unwrap().1
}

#[test]
#[ignore = "needs the real sample files"]
fn each_loop_has_its_true_step_with_and_without_its_markers() {
    for (name, launches, ns) in
        [("two", 2, 6657), ("bench", 2, 8800), ("graph", 6, 21_632), ("unfused", 5, 19_073), ("fused", 1, 4672)]
    {
        let (folder, alone) = (shared("operations/loops").join(name), tempfile::tempdir().unwrap());
        let file = format!("{name}_kernel_trace.csv.gz");
        std::fs::copy(folder.join(&file), alone.path().join(&file)).unwrap();
        for path in [folder, alone.path().to_owned()] {
            let figures = &report(&[path], "auto").variants[0].figures;
            assert_eq!(figures.value(id::LAUNCHES), Some(f64::from(launches)), "{name}");
            let found = figures.value(id::OPERATION_NS).unwrap();
            assert!((found / f64::from(ns) - 1.0).abs() < 0.01, "{name}: {found}");
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_fusion_wins() {
    let softmax = report(&["unfused", "fused"].map(|name| shared("operations/loops").join(name)), "auto");
    assert_eq!((softmax.fastest[0].as_str(), softmax.measure.kind), ("fused", MeasureKind::Range));
    assert_eq!(
        softmax.variants.iter().find_map(|it| it.figures.value(id::SPAN_NS).filter(|ns| *ns > 9e3)),
        Some(53_681.0)
    );
    let norm = report(&[shared("faults/fusion")], "auto");
    assert_eq!(Vec::from_iter(norm.ranked().map(|it| it.operation_ns().unwrap())), [90_000.0, 135_000.0]);
}

#[test]
#[ignore = "needs the real sample files"]
fn the_kernel_is_the_programs_own() {
    for folder in ["faults/collective", "faults/att-folder"] {
        let report = report(&[shared(folder)], "auto");
        assert!(report.variants.len() == 1 && report.variants[0].kernel.as_ref().unwrap().contains("gemm"), "{folder}");
    }
}
