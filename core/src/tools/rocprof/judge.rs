//! Judges a run by its files, since dropped counters, no output and all zeros each end with exit code 0.

use std::fmt::Display;
use std::path::Path;

use super::copies::keep_chosen;
use super::gpus::POWER_ADVICE;
use super::output::{Output, length};
use super::shape::has_shape;
use crate::counters::ALWAYS_COUNTING;
use crate::formats::counter_csv::{self, CounterRun};
use crate::formats::kernel_trace;
use crate::formats::sha256;
use crate::model::attempt::Traced;
use crate::model::cause::{Cause, Failure};
use crate::model::dispatch_window::DispatchWindow;
use crate::model::kernel_name::{is_runtime_kernel, name_matches, short_name};
use crate::model::plan::Mode;
use crate::model::trace::Kernel;
use crate::model::words::{counted, listed};
use crate::tools::Judgement;

pub const NO_TRACE_ADVICE: &str = "It writes nothing when no kernel ran. Check that the target uses the GPU, and that \
                                   it ends normally rather than by `_exit`.";
const SAME_WORK_ADVICE: &str = "The target launched other work than in its probe run. Fix its input and its random \
                                seed, and let one thread do the launching.";

/// `folder` is the one that rocprofv3 was told to write in.
pub fn judge(folder: &Path, mode: Mode, pass: &[String], window: &DispatchWindow) -> Judgement {
    let output = Output::in_folder(folder);
    let mut notes = Vec::new();
    let (traced, files) = match mode {
        Mode::Timing => (timing(&output, window), &output.kernel_traces),
        Mode::Counters => (counters(&output, pass, window, &mut notes), &output.counter_files),
        Mode::Instruction | Mode::InstructionWithCounters => (thread_trace(&output, window), &output.raw_thread_traces),
    };
    if let (Some(_), Some(index), true) = (window.copy, window.index, mode != Mode::Timing) {
        notes.push(format!(
            "The kernel is loaded more than once, as in several processes or GPUs, so the files may hold a launch of \
             each copy. The chosen one was dispatch {index} in the probe run."
        ));
    }
    Judgement {
        output: folder.is_dir().then(|| folder.to_owned()),
        size: Some(output.bytes).filter(|bytes| *bytes > 0),
        sha256: files.first().and_then(|file| sha256::of_file(file).ok()),
        confirmed: None,
        system: output.system(window),
        notes,
        caveats: Vec::new(),
        failure: traced.as_ref().err().cloned(),
        traced: traced.unwrap_or_default(),
    }
}

fn missing(detail: impl Into<String>, advice: &str) -> Failure {
    Failure::new(Cause::DataMissing, detail, advice)
}

fn damaged(what: &str, error: impl Display) -> Failure {
    let advice = "Check that the disk has room and that nothing kills the target as it ends, then rerun.";
    Failure::new(Cause::TraceDamaged, format!("The {what} is damaged: {error}"), advice)
}

/// The kernel that was aimed at, or else the program's only one.
fn main_kernel(kernels: Vec<Kernel>, window: &DispatchWindow) -> Option<Kernel> {
    let aimed = |kernel: &&Kernel| window.kernel.as_ref().is_some_and(|name| name_matches(name, &kernel.name));
    let mut own = kernels.iter().filter(|kernel| !is_runtime_kernel(&kernel.name));
    let only = own.next().filter(|_| own.next().is_none());
    kernels.iter().find(aimed).or(only).cloned()
}

fn timing(output: &Output, window: &DispatchWindow) -> Result<Traced, Failure> {
    let (mut dispatches, mut kernels) = (0, Vec::new());
    for file in &output.kernel_traces {
        dispatches += kernel_trace::read(file).map_err(|error| damaged("kernel trace", error))?.len();
        kernels.extend(kernel_trace::resources(file).map_err(|error| damaged("kernel trace", error))?);
    }
    if dispatches == 0 {
        return Err(missing("rocprofv3 wrote no kernel trace", NO_TRACE_ADVICE));
    }
    if let Some(name) = &window.kernel
        && !kernels.iter().any(|kernel| name_matches(name, &kernel.name))
    {
        let detail = format!("The kernel trace has no launch of {}", short_name(name, 60));
        return Err(Failure::new(Cause::WrongKernel, detail, SAME_WORK_ADVICE));
    }
    Ok(Traced {
        runtime_kernels_only: kernels.iter().all(|kernel| is_runtime_kernel(&kernel.name)),
        kernel: main_kernel(kernels, window),
        grid: window.grid,
        block: window.block,
        dispatches: Some(dispatches),
        ..Traced::default()
    })
}

fn counters(
    output: &Output,
    pass: &[String],
    window: &DispatchWindow,
    notes: &mut Vec<String>,
) -> Result<Traced, Failure> {
    let run = counter_csv::read(&output.counter_files).map_err(|error| damaged("counter file", error))?;
    let run = keep_chosen(run, window);
    if run.dispatches.is_empty() {
        return Err(missing(
            format!("rocprofv3 wrote no counter file for {}", listed(pass)),
            "It writes nothing when it knows none of the counters, or the chosen launch never runs. Check them with \
             `rocprofv3-avail pmc-check`, and that the target launches the same work on every run.",
        ));
    }
    check_work(&run, window)?;
    check_values(&run, pass)?;
    let (found, wanted) = (run.dispatches.len(), window.count.unwrap_or(1));
    if window.count.is_some() && found != wanted as usize {
        notes.push(format!("{} asked for, and {found} counted.", counted(wanted, "launch")));
    }
    Ok(Traced {
        runtime_kernels_only: run.kernels.iter().all(|kernel| is_runtime_kernel(&kernel.name)),
        kernel: main_kernel(run.kernels, window),
        grid: window.grid,
        block: window.block,
        dispatches: Some(found),
        counters: Some(true),
        ..Traced::default()
    })
}

fn check_work(run: &CounterRun, window: &DispatchWindow) -> Result<(), Failure> {
    let Some(name) = &window.kernel else {
        return Ok(());
    };
    let wrong = |detail| Err(Failure::new(Cause::WrongKernel, detail, SAME_WORK_ADVICE));
    let aimed: Vec<_> = run.kernels.iter().map(|kernel| name_matches(name, &kernel.name)).collect();
    let mut launches = run.dispatches.iter().filter(|dispatch| aimed[dispatch.kernel]).peekable();
    let Some(&first) = launches.peek() else {
        let others: Vec<_> = run.kernels.iter().map(|kernel| short_name(&kernel.name, 40)).collect();
        return wrong(format!("The counters are of {}, not {}", listed(&others), short_name(name, 40)));
    };
    if !launches.any(|launch| has_shape(launch, window)) {
        let items = first.grid.unwrap_or_default();
        return wrong(format!("The counted launch has another size than the chosen one: {items} work-items"));
    }
    Ok(())
}

fn check_values(run: &CounterRun, pass: &[String]) -> Result<(), Failure> {
    let is_complete = |name: &String| {
        let column = run.counters.iter().position(|found| found == name);
        column.is_some_and(|column| run.dispatches.iter().all(|launch| launch.values.contains_key(&column)))
    };
    let absent: Vec<_> = pass.iter().filter(|name| !is_complete(name)).collect();
    if !absent.is_empty() {
        return Err(missing(
            format!("rocprofv3 dropped {}", listed(&absent)),
            &format!(
                "The catalogue lists counters that this GPU or its firmware does not offer. Rerun, and if they are \
                 dropped again, choose counters without them: {}.",
                absent.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(" ")
            ),
        ));
    }
    let totals = run.totals();
    if totals.values().all(|total| *total == 0.0) {
        return Err(missing(format!("Every counter read zero: {}", listed(pass)), POWER_ADVICE));
    }
    match ALWAYS_COUNTING.iter().find(|name| totals.get(*name) == Some(&0.0)) {
        Some(name) => Err(missing(format!("{name} read zero, which no dispatch can"), POWER_ADVICE)),
        None => Ok(()),
    }
}

fn thread_trace(output: &Output, window: &DispatchWindow) -> Result<Traced, Failure> {
    let raw = &output.raw_thread_traces;
    let is_raw_empty = raw.iter().all(|file| length(file) == 0);
    if output.decoded_thread_traces.is_empty() || (is_raw_empty && !raw.is_empty()) {
        let detail = match (raw.is_empty(), is_raw_empty) {
            (true, _) => "rocprofv3 wrote no thread trace",
            (_, true) => "The thread trace is empty",
            _ => "The thread trace was not decoded: its ui_output folder is missing or empty",
        };
        let advice = "Only one compute unit is traced, so launch enough workgroups to reach it; and choose a larger \
                      buffer, since a trace that is cut off does not decode.";
        return Err(missing(detail, &format!("{POWER_ADVICE} {advice}")));
    }
    Ok(Traced {
        kernel: window.kernel.clone().map(|name| Kernel { name, ..Kernel::default() }),
        runtime_kernels_only: window.kernel.as_deref().is_some_and(is_runtime_kernel),
        grid: window.grid,
        block: window.block,
        dispatches: Some(output.decoded_thread_traces.len()),
        instruction_tracing: Some(true),
        ..Traced::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on a pass that asked for `A` and `SQ_WAVES` of `gemm`, on 4 groups of 64.
    fn verdict(rows: Option<&str>) -> Option<(Cause, String)> {
        let folder = tempfile::tempdir().unwrap();
        if let Some(rows) = rows {
            let text = format!("Dispatch_Id,Kernel_Name,Grid_Size,Counter_Name,Counter_Value\n{rows}");
            std::fs::write(folder.path().join("run-1_counter_collection.csv"), text).unwrap();
        }
        let window = DispatchWindow {
            kernel: Some("gemm".into()),
            grid: Some((4, 1, 1)),
            block: Some((64, 1, 1)),
            ..DispatchWindow::default()
        };
        let pass = ["A".to_owned(), "SQ_WAVES".to_owned()];
        judge(folder.path(), Mode::Counters, &pass, &window).failure.map(|failure| (failure.cause, failure.detail))
    }

    #[test]
    fn a_true_zero_and_a_ragged_grid_are_good() {
        assert_eq!(verdict(Some("1,gemm,256,A,0\n1,gemm,256,SQ_WAVES,4\n")), None);
        assert_eq!(verdict(Some("1,gemm,193,A,1\n1,gemm,193,SQ_WAVES,4\n")), None);
    }

    #[test]
    fn each_silent_fault_is_named() {
        for (rows, cause, detail) in [
            (None, Cause::DataMissing, "no counter file for A and SQ_WAVES"),
            (Some(""), Cause::DataMissing, "no counter file"),
            (Some("1,gemm,256,SQ_WAVES,4\n"), Cause::DataMissing, "dropped A"),
            (Some("1,gemm,256,A,0\n1,gemm,256,SQ_WAVES,0\n"), Cause::DataMissing, "Every counter read zero"),
            (Some("1,gemm,256,A,9\n1,gemm,256,SQ_WAVES,0\n"), Cause::DataMissing, "SQ_WAVES read zero"),
            (Some("1,relu,256,A,1\n"), Cause::WrongKernel, "of relu, not gemm"),
            (Some("1,gemm,192,A,1\n"), Cause::WrongKernel, "192 work-items"),
            (Some("1,gemm,256,A,1\n1,gem"), Cause::TraceDamaged, "line 3"),
        ] {
            let found = verdict(rows).unwrap();
            assert!(found.0 == cause && found.1.contains(detail), "{rows:?}: {found:?}");
        }
    }
}
