//! Joins the passes of one capture by kernel and launch.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use crate::formats::counter_csv::{CounterRun, Dispatch};
use crate::model::kernel_name::short_name;
use crate::model::trace::Kernel;

/// The first difference between two runs, which completes "the runs launched different work:".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the runs launched different work: {0}")]
pub struct DifferentWork(String);

/// What all the passes measured of one kernel.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelCounters {
    pub kernel: Kernel,
    pub launches: usize,
    /// How many different ones those launches had.
    pub grids: usize,
    pub copies: usize,
    pub agent: Option<u32>,
    pub passes: Vec<PassCounters>,
}

/// Means per launch, so that a ratio of them is the ratio of the sums.
#[derive(Debug, Clone, PartialEq)]
pub struct PassCounters {
    pub fenced_ns: Option<f64>,
    /// Only the counters that every launch has.
    pub means: BTreeMap<String, f64>,
}

/// Each kernel's launches, in order.
fn by_kernel(run: &CounterRun) -> IndexMap<&str, (&Kernel, Vec<&Dispatch>)> {
    let mut launches = vec![Vec::new(); run.kernels.len()];
    run.dispatches.iter().for_each(|dispatch| launches[dispatch.kernel].push(dispatch));
    let mut kernels = IndexMap::new();
    // A mangled and a demangled spelling are one kernel.
    for (kernel, launches) in run.kernels.iter().zip(launches) {
        kernels.entry(kernel.name.as_str()).or_insert((kernel, Vec::new())).1.extend(launches);
    }
    kernels
}

/// Dispatch ids may shift between runs; each kernel's launches, their sizes and their GPU may not.
pub fn same_work(first: &CounterRun, second: &CounterRun) -> Result<(), DifferentWork> {
    let (first, second) = (by_kernel(first), by_kernel(second));
    for name in first.keys().chain(second.keys()) {
        let [a, b] = [&first, &second].map(|run| run.get(name).map_or(&[][..], |(_, all)| all));
        let shown = || short_name(name, 60);
        if a.len() != b.len() {
            let (a, b) = (a.len(), b.len());
            return Err(DifferentWork(format!("launches of {}: {a} in one, {b} in another", shown())));
        }
        for (launch, (a, b)) in (1..).zip(a.iter().zip(b)) {
            if a.copy.agent.zip(b.copy.agent).is_some_and(|(a, b)| a != b) {
                return Err(DifferentWork(format!("launch {launch} of {} ran on different GPUs", shown())));
            }
            for (what, a, b) in [("grid", a.grid, b.grid), ("workgroup", a.workgroup, b.workgroup)] {
                if let Some((a, b)) = a.zip(b).filter(|(a, b)| a != b) {
                    return Err(DifferentWork(format!(
                        "launch {launch} of {} has a {what} of {a} work-items in one, {b} in another",
                        shown()
                    )));
                }
            }
        }
    }
    Ok(())
}

pub fn merge(runs: &[CounterRun]) -> Result<Vec<KernelCounters>, DifferentWork> {
    for (earlier, later) in runs.iter().zip(runs.iter().skip(1)) {
        same_work(earlier, later)?;
    }
    let mut merged: IndexMap<&str, KernelCounters> = IndexMap::new();
    for run in runs {
        for (name, (kernel, launches)) in by_kernel(run) {
            let entry = merged.entry(name).or_insert_with(|| KernelCounters {
                kernel: kernel.clone(),
                launches: launches.len(),
                grids: HashSet::<_>::from_iter(launches.iter().map(|launch| launch.grid)).len(),
                copies: HashSet::<_>::from_iter(launches.iter().map(|launch| (launch.process, launch.copy))).len(),
                agent: launches.first().and_then(|launch| launch.copy.agent),
                passes: Vec::new(),
            });
            entry.passes.push(means(run, &launches));
        }
    }
    Ok(merged.into_values().collect())
}

fn means(run: &CounterRun, launches: &[&Dispatch]) -> PassCounters {
    let mean = |value: &dyn Fn(&Dispatch) -> Option<f64>| {
        let total: Option<f64> = launches.iter().map(|launch| value(launch)).sum();
        total.map(|total| total / launches.len() as f64)
    };
    let columns = launches.first().into_iter().flat_map(|launch| launch.values.keys());
    let means = columns.filter_map(|column| {
        Some((run.counters.get(*column)?.clone(), mean(&|launch| launch.values.get(column).copied())?))
    });
    PassCounters { fenced_ns: mean(&|launch| launch.fenced_ns.map(|ns| ns as f64)), means: means.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::counter_csv::read_from;

    fn run(rows: &str) -> CounterRun {
        let header = "Dispatch_Id,Kernel_Name,Grid_Size,Counter_Name,Counter_Value\n";
        read_from(format!("{header}{rows}").as_bytes()).unwrap()
    }

    #[test]
    fn passes_join_by_kernel_and_launch_whatever_their_dispatch_ids() {
        let first = run("1,a,64,X,1\n2,b,64,X,10\n3,a,128,X,3\n");
        let merged = merge(&[first, run("7,b,64,Y,50\n8,a,64,Y,4\n9,a,128,Y,8\n")]).unwrap();
        let a = &merged[0];
        assert_eq!((a.launches, a.passes[0].means["X"], a.passes[1].means["Y"]), (2, 2.0, 6.0));
        assert_eq!(merged[1].passes[1].means["Y"], 50.0);
    }

    #[test]
    fn runs_of_different_work_are_refused() {
        for (rows, why) in [
            ("1,a,64,Y,1\n2,a,64,Y,1\n", "launches of a: 1 in one, 2 in another"),
            ("1,a,64,Y,1\n2,b,64,Y,1\n", "launches of b: 0 in one, 1 in another"),
            ("1,a,32,Y,1\n", "launch 1 of a has a grid of 64 work-items in one, 32 in another"),
        ] {
            assert_eq!(merge(&[run("1,a,64,X,1\n"), run(rows)]), Err(DifferentWork(why.into())));
        }
    }
}
