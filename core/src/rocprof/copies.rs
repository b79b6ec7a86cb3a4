//! rocprofv3 counts launches for each loaded copy of a kernel: one on every GPU, and one for every
//! code object that has the name. Its iteration range then selects that launch of them all.

use crate::formats::counter_csv::CounterRun;
use crate::model::attempt::KernelCopy;

/// `copies` says which one each launch of a kernel ran, and `launch` counts from 1. Gives that
/// launch's number within its copy, and how to tell the copy from any others.
pub fn iteration_of(copies: &[KernelCopy], launch: u64) -> Option<(u64, Option<KernelCopy>)> {
    let so_far = copies.get(..usize::try_from(launch).ok()?)?;
    let chosen = *so_far.last()?;
    let iteration = so_far.iter().filter(|copy| **copy == chosen).count() as u64;
    let others = || copies.iter().filter(|copy| **copy != chosen);
    // Ids follow the order of loading, so they are relied on only where the GPU does not decide.
    let id = chosen.id.filter(|_| others().any(|other| other.agent == chosen.agent));
    Some((iteration, others().next().map(|_| KernelCopy { id, ..chosen })))
}

/// Leaves out the launches of other copies than the chosen one.
pub fn keep_chosen(mut run: CounterRun, chosen: Option<KernelCopy>) -> CounterRun {
    fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.zip(b).is_none_or(|(a, b)| a == b)
    }
    if let Some(chosen) = chosen {
        run.dispatches.retain(|launch| agree(launch.copy.agent, chosen.agent) && agree(launch.copy.id, chosen.id));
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
        assert_eq!(iteration_of(&[copy(2, 7); 3], 3), Some((3, None)));
        let two_gpus = [copy(2, 7), copy(3, 9), copy(2, 7), copy(3, 9)];
        assert_eq!(iteration_of(&two_gpus, 3), Some((2, Some(copy(2, None)))));
        assert_eq!(iteration_of(&[copy(2, 7), copy(2, 8)], 2), Some((1, Some(copy(2, 8)))));
        assert_eq!([iteration_of(&two_gpus, 0), iteration_of(&two_gpus, 5)], [None, None]);
    }

    #[test]
    fn only_the_chosen_copys_counters_count() {
        let csv = "Dispatch_Id,Agent_Id,Kernel_Id,Kernel_Name,Counter_Name,Counter_Value\n\
                   1,Agent 2,7,k,X,1\n2,Agent 3,8,k,X,10\n3,Agent 3,9,k,X,100\n";
        let total = |chosen| keep_chosen(read_from(csv.as_bytes()).unwrap(), chosen).totals()["X"];
        assert_eq!([None, Some(copy(3, None)), Some(copy(3, 8))].map(total), [111.0, 110.0, 10.0]);
    }
}
