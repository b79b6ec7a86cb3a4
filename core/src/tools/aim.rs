//! Where a selector falls among a run's dispatches. Nothing here touches a file or a process.

use rgp_capture_model::{DispatchList, DispatchWindow, Selector, demangle};
use rgp_capture_profile::analysis::aim;

/// What the selector alone says.
pub(crate) fn unresolved_window(selector: &Selector) -> DispatchWindow {
    DispatchWindow {
        count: Some(selector.count()),
        kernel: selector.kernel().map(demangle),
        ..DispatchWindow::default()
    }
}

/// Where the selector falls in a listing: the position and what is launched there.
/// `Ok(None)` for a trigger. The error is a sentence with the candidates.
pub fn locate_window(list: &DispatchList, selector: &Selector) -> Result<Option<(usize, DispatchWindow)>, String> {
    let position = match selector {
        Selector::Auto => return locate_operation(list, None, false).map(Some),
        Selector::Kernel { name, launch, grid, .. } => {
            list.find(name.trim(), *launch, *grid).map_err(|error| error.to_string())?
        }
        Selector::Index { start, .. } => list.position_of(u64::from(*start)).ok_or_else(|| {
            let last = list.launches().next_back().map_or(0, |launch| launch.index);
            format!("dispatch {start} is not in the list, which ends at {last}; pick an earlier one")
        })?,
        Selector::AfterLine { .. } | Selector::Manual { .. } => return Ok(None),
    };
    Ok(Some((position, window_at(list, position, selector.count()))))
}

/// A launch of the operation's costliest kernel, or all of that launch's step. `kernel` is the costliest, if timings
/// have told.
pub(crate) fn locate_operation(
    list: &DispatchList,
    kernel: Option<&str>,
    is_whole_step: bool,
) -> Result<(usize, DispatchWindow), String> {
    let aim = aim(list.profile(), kernel).ok_or("the target launched only the runtime's own kernels")?;
    let (position, count) = if is_whole_step { (aim.step.start, aim.size.launches) } else { (aim.launch, 1) };
    Ok((position, DispatchWindow { probed_loop: Some(aim.size), ..window_at(list, position, count) }))
}

fn window_at(list: &DispatchList, position: usize, count: u32) -> DispatchWindow {
    let launch = list.launch(position);
    DispatchWindow {
        count: Some(count),
        index: launch.map(|launch| launch.index),
        launch: Some(list.launch_number(position, false)),
        kernel: launch.and_then(|launch| list.kernels().get(launch.kernel)).map(|kernel| kernel.name.clone()),
        grid: launch.and_then(|launch| launch.grid),
        block: launch.and_then(|launch| launch.block),
        ..DispatchWindow::default()
    }
}
