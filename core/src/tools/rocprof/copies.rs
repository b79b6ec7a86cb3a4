//! rocprofv3 counts launches for each loaded copy of a kernel: one in every process, on every GPU,
//! and for every code object that has the name. Its iteration range selects that launch of them all.

use indexmap::{IndexMap, IndexSet};

use rgp_capture_model::{DispatchWindow, Extent, KernelCopy, LaunchShape, Profile};

/// Sets the window's `start`, `copy` and `process` from the probe's profile, in which it has a kernel and a launch.
pub(crate) fn aim(probe: &Profile, window: &mut DispatchWindow) -> Option<()> {
    let is_aimed: Vec<bool> = probe.kernels.iter().map(|kernel| Some(&kernel.name) == window.kernel.as_ref()).collect();
    let launches =
        probe.dispatches.iter().map(|dispatch| dispatch.shape).filter(|shape| is_aimed[shape.kernel as usize]);
    let mut counts = IndexMap::<(u64, KernelCopy), u64>::new();
    let mut chosen = None;
    for (number, shape) in (1..).zip(launches) {
        let count = counts.entry((shape.process, shape.copy)).or_default();
        *count += 1;
        if window.launch == Some(number) {
            chosen = Some((shape.process, shape.copy, *count));
        }
    }
    let (process, copy, iteration) = chosen?;
    // Ids follow the order of loading, so they are relied on only where the GPU does not decide.
    let has_twin = counts.keys().any(|(own, other)| *own == process && other.agent == copy.agent && *other != copy);
    let copy = KernelCopy { id: copy.id.filter(|_| has_twin), ..copy };
    let reaching = counts.iter().filter(|((_, other), count)| copy.may_be(*other) && **count >= iteration);
    let processes: IndexSet<u64> = reaching.map(|((process, _), _)| *process).collect();
    window.start = Some(iteration);
    window.copy = (counts.len() > 1).then_some(copy);
    window.process = processes.get_index_of(&process).filter(|_| processes.len() > 1).map(|position| position as u32);
    Some(())
}

/// The positions of a counter run's launches that belong to the chosen copy and process.
pub(crate) fn chosen_launches(run: &Profile, window: &DispatchWindow) -> Vec<usize> {
    let shape = |position: &usize| run.dispatches.at(*position).shape;
    let mut positions: Vec<usize> = (0..run.dispatches.len()).collect();
    if let Some(copy) = window.copy {
        positions.retain(|position| copy.may_be(shape(position).copy));
        let processes: IndexSet<u64> = positions.iter().map(|position| shape(position).process).collect();
        let process = processes.get_index(window.process.unwrap_or(0) as usize).copied();
        positions.retain(|position| Some(shape(position).process) == process);
    }
    positions
}

/// Whether a counted launch has the size that the probe saw.
pub(crate) fn has_size(launch: &LaunchShape, window: &DispatchWindow) -> bool {
    let (Some(grid), Some(block), Some(own_grid), Some(own_block)) =
        (window.grid, window.block, launch.grid, launch.block)
    else {
        return true;
    };
    let volume = |(x, y, z): Extent| u128::from(x) * u128::from(y) * u128::from(z);
    // A counter file multiplies the dimensions together, and a grid need not end on a whole workgroup.
    let fewest = |groups: u32, size: u32| u128::from(groups.saturating_sub(1)) * u128::from(size) + 1;
    let fewest_items =
        fewest(grid.0, block.0).saturating_mul(fewest(grid.1, block.1)).saturating_mul(fewest(grid.2, block.2));
    volume(own_block) == volume(block)
        && (fewest_items.div_ceil(volume(block).max(1))..=volume(grid)).contains(&volume(own_grid))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rgp_capture_model::{Dispatch, Kernel};

    fn copy(agent: u32, id: impl Into<Option<u64>>) -> KernelCopy {
        KernelCopy { agent: Some(agent), id: id.into() }
    }

    /// Launches of the kernel `k`, each with its process, agent and kernel id.
    fn profile(launches: &[(u64, u32, u64)]) -> Profile {
        let mut profile =
            Profile { kernels: vec![Kernel { name: "k".into(), ..Kernel::default() }], ..Profile::default() };
        for (id, &(process, agent, kernel_id)) in (1..).zip(launches) {
            let shape = LaunchShape { process, copy: copy(agent, kernel_id), ..LaunchShape::default() };
            profile.dispatches.push(Dispatch { id, shape: &shape, start_ns: None, duration_ns: None });
        }
        profile
    }

    fn aimed(launches: &[(u64, u32, u64)], launch: u64) -> Option<(u64, Option<KernelCopy>, Option<u32>)> {
        let mut window = DispatchWindow { kernel: Some("k".into()), launch: Some(launch), ..DispatchWindow::default() };
        aim(&profile(launches), &mut window)?;
        Some((window.start?, window.copy, window.process))
    }

    #[test]
    fn a_launch_is_numbered_within_its_own_copy() {
        assert_eq!(aimed(&[(5, 2, 7); 3], 3), Some((3, None, None)));
        let two_gpus = [(5, 2, 7), (5, 3, 9), (5, 2, 7), (5, 3, 9)];
        assert_eq!(aimed(&two_gpus, 3), Some((2, Some(copy(2, None)), None)));
        assert_eq!(aimed(&[(5, 2, 7), (5, 2, 8)], 2), Some((1, Some(copy(2, 8)), None)));
        assert_eq!([aimed(&two_gpus, 0), aimed(&two_gpus, 5)], [None, None]);
    }

    #[test]
    fn a_process_is_numbered_among_those_that_reach_the_launch() {
        let three = [(4, 2, 7), (5, 2, 7), (5, 2, 7), (6, 2, 7), (6, 2, 7)];
        assert_eq!(aimed(&three, 4), Some((1, Some(copy(2, None)), Some(2))));
        assert_eq!(aimed(&three, 5), Some((2, Some(copy(2, None)), Some(1))));
        assert_eq!(aimed(&three[..3], 3), Some((2, Some(copy(2, None)), None)));
    }

    #[test]
    fn only_the_chosen_copy_and_process_count() {
        let run = profile(&[(5, 2, 7), (5, 3, 8), (5, 3, 9), (6, 2, 7)]);
        let chosen =
            |copy, process| chosen_launches(&run, &DispatchWindow { copy, process, ..DispatchWindow::default() });
        assert_eq!(chosen(None, None), [0, 1, 2, 3]);
        assert_eq!(chosen(Some(copy(3, 8)), None), [1]);
        assert_eq!([0, 1, 2].map(|process| chosen(Some(copy(2, None)), Some(process))), [vec![0], vec![3], vec![]]);
    }
}
