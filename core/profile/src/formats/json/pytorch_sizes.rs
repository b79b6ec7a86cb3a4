//! What `grid` and `block` mean in a PyTorch trace, which depends on the call and on the profiler's version.

use crate::formats::plausibility::is_possible_workgroup;
use rgp_capture_model::{Extent, workgroups};

/// A call's `grid` and `block`, as the trace has them.
#[derive(Debug, Clone, Copy)]
pub(super) struct CallSizes {
    pub grid: Option<Extent>,
    pub block: Option<Extent>,
    /// The call takes its grid in work-items, and not in workgroups.
    pub counts_work_items: bool,
}

/// How all calls of one trace give their sizes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SizeOrder {
    AsNamed,
    /// `grid` is the workgroup and `block` the work-items, as in PyTorch's first builds on rocprofiler-sdk.
    Swapped,
    /// Every launch is so small that it could be either.
    Unknown,
}

impl SizeOrder {
    pub(super) fn of<'a>(calls: impl Iterator<Item = &'a CallSizes>, is_from_rocprofiler_sdk: bool) -> Self {
        let mut order = Self::AsNamed;
        for (grid, block) in calls.filter_map(|call| call.grid.zip(call.block)) {
            let can_be_swapped =
                is_possible_workgroup(grid) && grid.0 <= block.0 && grid.1 <= block.1 && grid.2 <= block.2;
            match (can_be_swapped, is_possible_workgroup(block)) {
                (false, true) => return Self::AsNamed,
                (true, false) => order = Self::Swapped,
                (true, true) if is_from_rocprofiler_sdk && order == Self::AsNamed => order = Self::Unknown,
                _ => {}
            }
        }
        order
    }

    /// The grid in workgroups, and the workgroup.
    pub(super) fn read(self, call: CallSizes) -> (Option<Extent>, Option<Extent>) {
        let (work_items, block) = match self {
            Self::AsNamed if call.counts_work_items => (call.grid, call.block),
            Self::AsNamed => return (call.grid, call.block),
            Self::Swapped => (call.block, call.grid),
            Self::Unknown => (None, None),
        };
        (work_items.zip(block).and_then(|(work_items, block)| workgroups(work_items, block)), block)
    }

    pub(super) fn note(self) -> Option<&'static str> {
        match self {
            Self::AsNamed => None,
            Self::Swapped => Some(
                "This PyTorch writes a workgroup's size as `grid` and the work-items as `block`, so they were read that way.",
            ),
            Self::Unknown => Some(
                "Grids are unknown: some builds of PyTorch on rocprofiler-sdk swap `grid` and `block`, and no launch here \
                 is large enough to show whether this one does.",
            ),
        }
    }
}
