//! The JSON of those parts of an event that the model gives none.

use std::convert::Infallible;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::serde_conv;

use crate::store::{StoredCapture, StoredManifest};
use rgp_capture_model::{Capture, DispatchList, Extent, Launch, Manifest};

serde_conv!(
    pub(super) AsStoredManifest,
    Arc<Manifest>,
    |manifest: &Manifest| StoredManifest::from(manifest),
    |stored: StoredManifest| Ok::<_, Infallible>(Arc::new(stored.into()))
);

serde_conv!(
    pub(super) AsStoredCapture,
    Box<Capture>,
    |capture: &Capture| StoredCapture::from(capture),
    |stored: StoredCapture| Ok::<_, Infallible>(Box::new(stored.into()))
);

serde_conv!(
    pub(super) AsPackedList,
    Arc<DispatchList>,
    |list: &DispatchList| PackedList::from(list),
    |packed: PackedList| Ok::<_, Infallible>(Arc::new(packed.into()))
);

/// A training run has millions of launches, so each travels as a list and not with its fields' names.
#[derive(Debug, Serialize, Deserialize)]
struct PackedList {
    kernels: Vec<String>,
    launches: Vec<PackedLaunch>,
    end_ns: Option<u64>,
    remarks: Vec<String>,
    failure: Option<String>,
}

type PackedLaunch = (u64, usize, Option<Extent>, Option<Extent>, Option<u64>, Option<u64>);

impl From<&DispatchList> for PackedList {
    fn from(list: &DispatchList) -> Self {
        Self {
            kernels: list.kernels().iter().map(|kernel| kernel.name.clone()).collect(),
            launches: list
                .launches()
                .map(|launch| {
                    (launch.index, launch.kernel, launch.grid, launch.block, launch.start_ns, launch.duration_ns)
                })
                .collect(),
            end_ns: list.end_ns(),
            remarks: list.remarks.clone(),
            failure: list.failure.clone(),
        }
    }
}

impl From<PackedList> for DispatchList {
    fn from(packed: PackedList) -> Self {
        let mut list = Self::default();
        for (index, kernel, grid, block, start_ns, duration_ns) in packed.launches {
            if let Some(name) = packed.kernels.get(kernel) {
                let kernel = list.kernel_named(name);
                list.push_launch(Launch { index, kernel, grid, block, start_ns, duration_ns });
            }
        }
        list.run_lasted_until(packed.end_ns);
        list.remarks = packed.remarks;
        list.failure = packed.failure;
        list
    }
}
