//! What a comparison looks at in an attempt, beside its conditions and figures.

use rgp_capture_model::FactKind::{self, BuildHash, Text};
use rgp_capture_model::words::{bytes, extent, local_time};
use rgp_capture_model::{Attempt, Kernel};

pub(super) type Fact = (&'static str, FactKind, fn(&Attempt) -> Option<String>);

/// What the output was found to hold.
pub(super) const CONTENTS: [Fact; 4] = [
    ("Kernel", Text, |attempt| attempt.kernel_name().map(str::to_owned)),
    ("Code object SHA-256", BuildHash, |attempt| attempt.traced.kernel.as_ref()?.code_object_sha256.clone()),
    ("Grid", Text, |attempt| attempt.traced.grid.or(attempt.conditions.window.grid).map(extent)),
    ("Block", Text, |attempt| attempt.traced.block.or(attempt.conditions.window.block).map(extent)),
];

pub(super) const REBUILT: &str = "The program or its sources changed";

/// What differs between any two runs or machines.
pub(super) const CIRCUMSTANCES: [Fact; 7] = [
    ("Started", Text, |attempt| attempt.started.map(local_time)),
    ("Working folder", Text, |attempt| attempt.conditions.work.cwd.clone()),
    ("Trace size", Text, |attempt| attempt.artifact()?.size.map(bytes)),
    ("Trace SHA-256", Text, |attempt| attempt.artifact()?.sha256.clone()),
    ("Clock", Text, |attempt| Some(format!("{} MHz", attempt.conditions.gpu_state.as_ref()?.clock_mhz?))),
    ("Temperature", Text, |attempt| Some(format!("{} °C", attempt.conditions.gpu_state.as_ref()?.temperature_c?))),
    ("Other load", Text, |attempt| Some(format!("{}%", attempt.conditions.gpu_state.as_ref()?.other_load_percent?))),
];

type Resource = (&'static str, fn(&Kernel) -> Option<u32>);

pub(crate) const RESOURCES: [Resource; 6] = [
    ("VGPRs", |kernel| kernel.vgprs),
    ("SGPRs", |kernel| kernel.sgprs),
    ("LDS bytes", |kernel| kernel.lds_bytes),
    ("Scratch bytes", |kernel| kernel.scratch_bytes),
    ("Spills", Kernel::spills),
    ("Wave size", |kernel| kernel.wave_size),
];

/// Every fact about an attempt that a comparison looks at; `None` is unknown.
pub fn provenance(attempt: &Attempt) -> impl Iterator<Item = (&'static str, Option<String>)> {
    let of = |facts: &'static [Fact]| facts.iter().map(|(label, _, fact)| (*label, fact(attempt)));
    of(&CONTENTS).chain(attempt.conditions.facts()).chain(of(&CIRCUMSTANCES))
}
