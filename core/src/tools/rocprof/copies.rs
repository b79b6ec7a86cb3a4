//! rocprofv3 counts launches for each loaded copy of a kernel: one in every process, on every GPU,
//! and for every code object that has the name. Its iteration range selects that launch of them all.

use super::shape::has_shape;
use crate::formats::counter_csv::CounterRun;
use crate::model::dispatch_window::{DispatchWindow, KernelCopy};

/// Each process has the copy that each of its launches of a kernel ran, and `launch` counts through
/// them all from 1. Gives that launch's number within its copy, and how to tell the copy from any others.
pub fn iteration_of(processes: &[Vec<KernelCopy>], launch: u64) -> Option<(u64, Option<KernelCopy>)> {
    let mut launches = processes.iter().flat_map(|own| (0..own.len()).map(move |at| (own, at)));
    let (own, at) = launches.nth(usize::try_from(launch.checked_sub(1)?).ok()?)?;
    let chosen = own[at];
    let is_chosen = |copy: &&KernelCopy| **copy == chosen;
    // Ids follow the order of loading, so they are relied on only where the GPU does not decide.
    let id = chosen.id.filter(|_| own.iter().any(|other| other.agent == chosen.agent && *other != chosen));
    let has_others = own.iter().filter(is_chosen).count() < processes.iter().map(Vec::len).sum();
    Some((own[..=at].iter().filter(is_chosen).count() as u64, has_others.then_some(KernelCopy { id, ..chosen })))
}

/// Leaves out the launches of other copies than the chosen one. A process has no name that lasts from
/// run to run, so of several on the same GPU this keeps the first that launched the chosen size.
pub fn keep_chosen(mut run: CounterRun, window: &DispatchWindow) -> CounterRun {
    let Some(chosen) = window.copy else { return run };
    run.dispatches.retain(|launch| chosen.may_be(launch.copy));
    if let Some(process) = run.dispatches.iter().find(|launch| has_shape(launch, window)).map(|launch| launch.process) {
        run.dispatches.retain(|launch| launch.process == process);
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::counter_csv::read_from;

    fn copy(agent: u32, id: impl Into<Option<u64>>) -> KernelCopy {
        KernelCopy { agent: Some(agent), id: id.into() }
    }

    #[test]
    fn a_launch_is_numbered_within_its_own_copy() {
        assert_eq!(iteration_of(&[vec![], vec![copy(2, 7); 3]], 3), Some((3, None)));
        let two_gpus = [vec![copy(2, 7), copy(3, 9), copy(2, 7), copy(3, 9)]];
        assert_eq!(iteration_of(&two_gpus, 3), Some((2, Some(copy(2, None)))));
        assert_eq!(iteration_of(&[vec![copy(2, 7), copy(2, 8)]], 2), Some((1, Some(copy(2, 8)))));
        assert_eq!(iteration_of(&[vec![copy(2, 7); 2], vec![copy(2, 7); 2]], 3), Some((1, Some(copy(2, None)))));
        assert_eq!([iteration_of(&two_gpus, 0), iteration_of(&two_gpus, 5)], [None, None]);
    }

    #[test]
    fn only_the_chosen_copys_counters_count() {
        let csv = "Process_Id,Dispatch_Id,Agent_Id,Kernel_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value\n\
                   5,1,2,7,1,k,X,1\n5,2,3,8,1,k,X,10\n5,3,3,9,1,k,X,100\n6,1,2,7,2,k,X,1000\n";
        let total = |(copy, width)| {
            let window =
                DispatchWindow { copy, grid: Some((width, 1, 1)), block: Some((1, 1, 1)), ..DispatchWindow::default() };
            keep_chosen(read_from(csv.as_bytes()).unwrap(), &window).totals()["X"]
        };
        let aims = [(None, 1), (Some(copy(3, 8)), 1), (Some(copy(2, None)), 1), (Some(copy(2, None)), 2)];
        assert_eq!(aims.map(total), [1111.0, 10.0, 1.0, 1000.0]);
    }
}
