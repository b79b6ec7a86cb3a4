//! The JSON of those parts of an event that the model gives none.

use serde::{Deserialize, Serialize};

use crate::store::{StoredCapture, StoredManifest};
use rgp_capture_model::{Capture, DispatchList, Extent, Launch, Manifest};

/// Makes a module for `#[serde(with)]`, by which a boxed or shared `$model` is written and read as `$form`.
macro_rules! json_form {
    ($module:ident: $model:ty as $form:ty) => {
        pub(super) mod $module {
            use super::*;

            pub(crate) fn serialize<S: serde::Serializer>(value: &$model, to: S) -> Result<S::Ok, S::Error> {
                <$form>::from(value).serialize(to)
            }

            pub(crate) fn deserialize<'de, D: serde::Deserializer<'de>, T: From<$model>>(
                from: D,
            ) -> Result<T, D::Error> {
                <$form>::deserialize(from).map(|form| <$model>::from(form).into())
            }
        }
    };
}

json_form!(manifest: Manifest as StoredManifest);
json_form!(capture: Capture as StoredCapture);
json_form!(dispatches: DispatchList as PackedList);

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
