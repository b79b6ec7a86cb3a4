//! Whether a counted launch has the size that the probe saw.

use crate::formats::counter_csv::Dispatch;
use crate::model::dispatch_window::DispatchWindow;

/// The file multiplies the dimensions together, and a grid need not end on a whole workgroup.
pub fn has_shape(launch: &Dispatch, window: &DispatchWindow) -> bool {
    let (Some(grid), Some(block), Some(items)) = (window.grid, window.block, launch.grid) else {
        return true;
    };
    let sides =
        [(grid.0, block.0), (grid.1, block.1), (grid.2, block.2)].map(|(n, size)| (u128::from(n), u128::from(size)));
    let product = |side: fn((u128, u128)) -> u128| sides.map(side).into_iter().fold(1, u128::saturating_mul);
    let (least, most) = (product(|(n, size)| n.saturating_sub(1) * size + 1), product(|(n, size)| n * size));
    (least..=most).contains(&items.into())
        && launch.workgroup.is_none_or(|size| product(|(_, size)| size) == size.into())
}
