use std::fs;
use std::path::PathBuf;

use super::*;

/// The verdict on a pass that asked for `A` and `B` of `gemm`, on 4 groups of 64. A row is `grid,counter,value`.
fn verdict(architecture: &str, kernel: &str, second: &str, rows: &str) -> Judgement {
    let folder = tempfile::tempdir().unwrap();
    let rows = rows.split_inclusive('\n').map(|row| format!("1,1,{kernel},64,{row}"));
    let header = "Dispatch_Id,Agent_Id,Kernel_Name,Workgroup_Size,Grid_Size,Counter_Name,Counter_Value\n";
    fs::write(folder.path().join("run-1_counter_collection.csv"), header.to_owned() + &String::from_iter(rows))
        .unwrap();
    let agents = format!("Node_Id,Logical_Node_Id,Agent_Type,Name\n1,1,GPU,{architecture}\n");
    fs::write(folder.path().join("run-1_agent_info.csv"), agents).unwrap();
    let window = DispatchWindow {
        kernel: Some("gemm".into()),
        grid: Some((4, 1, 1)),
        block: Some((64, 1, 1)),
        ..DispatchWindow::default()
    };
    judge(folder.path(), Mode::Counters, &["A".to_owned(), second.to_owned()], &window, &Selector::Auto)
}

#[test]
fn true_zeros_and_a_ragged_grid_are_good() {
    for (architecture, second, rows) in [
        ("gfx1201", "GRBM_COUNT", "256,A,0\n256,GRBM_COUNT,4\n"),
        ("gfx1201", "SQ_WAVES", "193,A,1\n193,SQ_WAVES,4\n"),
        ("gfx90a", "B", "256,A,0\n256,B,0\n"),
    ] {
        let judgement = verdict(architecture, "gemm", second, rows);
        assert_eq!((judgement.failure, judgement.notes), (None, vec![]), "{rows}");
    }
    let unproven = verdict("gfx1201", "gemm", "SQ_WAVES", "256,A,0\n256,SQ_WAVES,4\n");
    assert!(unproven.failure.is_none() && unproven.notes[0].contains("true ones"));
}

#[test]
fn only_a_radeon_is_told_of_its_power_level() {
    let radeon = verdict("gfx1201", "gemm", "GRBM_COUNT", "256,A,0\n256,GRBM_COUNT,0\n").failure.unwrap();
    assert!(radeon.advice.contains("power level") && radeon.remedies == [Remedy::FixClocks]);
    let instinct = verdict("gfx942", "gemm", "SQ_WAVES", "256,A,0\n256,SQ_WAVES,0\n").failure.unwrap();
    assert!(instinct.detail.contains("SQ_WAVES read zero") && !instinct.advice.contains("power"));
}

#[test]
fn each_silent_fault_is_named() {
    for (kernel, rows, cause, detail) in [
        ("gemm", "", Cause::DataMissing, "no counter file for A and B"),
        ("gemm", "256,B,4\n", Cause::DataMissing, "dropped A"),
        ("relu", "256,A,1\n", Cause::WrongKernel, "of relu, not gemm"),
        ("gemm", "192,A,1\n", Cause::WrongKernel, "192 work-items"),
        ("gemm", "256,A,1\n25", Cause::TraceDamaged, "line 3"),
        ("gemm", "256,A,1\n256,B,40", Cause::TraceDamaged, "line 3"),
    ] {
        let found = verdict("gfx942", kernel, "B", rows).failure.unwrap();
        assert!(found.cause == cause && found.detail.contains(detail), "{rows:?}: {found:?}");
    }
}

fn field(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/field").join(path)
}

#[test]
#[ignore = "reads ../shared"]
fn real_dead_counters_fail_and_real_zeros_pass() {
    let failure =
        |path: &str| judge(&field(path), Mode::Counters, &[], &DispatchWindow::default(), &Selector::Auto).failure;
    assert_eq!(failure("1-dead-counters/auto").unwrap().remedies, [Remedy::FixClocks]);
    assert_eq!(failure("1-dead-counters/profile_standard"), None);
    for pass in 1..=12 {
        assert_eq!(failure(&format!("3-true-zeros/rocprof_counters_example/pmc_{pass}")), None, "{pass}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_real_thread_trace_counts_only_with_a_wave() {
    let cause = |name: &str| {
        let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/rocprofv3/files/7.0").join(name);
        let judgement = judge(&folder, Mode::Instruction, &[], &DispatchWindow::default(), &Selector::Auto);
        judgement.failure.map(|failure| failure.cause)
    };
    assert_eq!(["att-one-wave", "att-no-wave"].map(cause), [None, Some(Cause::DataMissing)]);
}
