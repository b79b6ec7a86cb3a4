//! Tells counters that were switched off from counters that truly read zero.
//!
//! A Radeon at power level `auto` stops most counters without a word. `SQ_WAVES` and `SQ_BUSY_CYCLES` go on
//! counting, so they prove nothing.

use std::collections::BTreeMap;

use super::metrics::Family;
use super::plausibility::shows_no_instructions;
pub use rgp_capture_model::Liveness;
use rgp_capture_model::{Architecture, Profile};

/// Counters that stop with the rest and that a real kernel cannot leave at zero. Each pass is given one.
pub(crate) const WITNESSES: [&str; 2] = ["GRBM_COUNT", "SQ_INSTS_VALU"];

/// The starts of the names of counters that stop, raw and derived.
const STOPPING: [&str; 14] = [
    "GRBM_",
    "GPUBusy",
    "SQ_INSTS_VALU",
    "VALUInsts",
    "TA_",
    "TCP_",
    "GL1C_",
    "GL2C_",
    "FETCH_SIZE",
    "FetchSize",
    "WRITE_SIZE",
    "WriteSize",
    "L2CacheHit",
    "MemUnitBusy",
];

/// Whether the counters of one pass were running. `others` are the run's other passes, which decide when this one
/// has no witness. It may be among them.
pub fn liveness<'a>(pass: &Profile, others: impl IntoIterator<Item = &'a Profile>) -> Liveness {
    own_evidence(pass).with(others.into_iter().filter(|other| !other.counters.is_empty()).map(own_evidence))
}

fn own_evidence(pass: &Profile) -> Liveness {
    let Some(first) = pass.dispatches.iter().next() else { return Liveness::Unproven };
    let architecture = pass.gpu(first.shape.copy.agent).map_or("", |gpu| &gpu.architecture);
    let has_counted: BTreeMap<&str, bool> = (pass.counters.names())
        .map(|name| {
            let column = pass.counters.column(name);
            (raw_name(name), (0..pass.dispatches.len()).filter_map(column).any(|value| value > 0.0))
        })
        .collect();
    let is_silent = |name: &&str| has_counted.get(name) == Some(&false);
    if Family::of_kernel(architecture, pass.kernel_of(first.shape)) == Family::Cdna {
        return if shows_no_instructions(|name| is_silent(&name)) { Liveness::Unproven } else { Liveness::Live };
    }
    let running = || {
        let counted = has_counted.iter().filter(|(_, counted)| **counted).map(|(name, _)| *name);
        counted.filter(|name| STOPPING.iter().any(|start| name.starts_with(start)))
    };
    let silent_clock = ["GRBM_COUNT", "GRBM_GUI_ACTIVE"].into_iter().find(is_silent);
    // A kernel can do without vector work, so traffic in another block outweighs that witness.
    let silent_valu =
        Some("SQ_INSTS_VALU").filter(is_silent).filter(|_| running().all(|name| name.starts_with("GRBM_")));
    match silent_clock.or(silent_valu) {
        Some(witness) => Liveness::Dead { witness: witness.to_owned() },
        // The power level stops counters only from RDNA 3 on.
        None if running().next().is_some() || Architecture::of(architecture) == Architecture::Rdna2OrEarlier => {
            Liveness::Live
        }
        None => Liveness::Unproven,
    }
}

/// `X_sum` is what a file holds for `X`.
pub(crate) fn raw_name(name: &str) -> &str {
    name.strip_suffix("_sum").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rgp_capture_model::{Dispatch, Gpu, Kernel, LaunchShape};

    fn pass(architecture: &str, counters: &[(&str, f64)]) -> Profile {
        let gpu = Gpu { architecture: architecture.to_owned(), ..Gpu::default() };
        let mut profile = Profile { gpus: vec![gpu], kernels: vec![Kernel::default()], ..Profile::default() };
        profile.dispatches.push(Dispatch { id: 1, shape: &LaunchShape::default(), start_ns: None, duration_ns: None });
        for (name, value) in counters.iter() {
            profile.counters.set(name, 0, *value);
        }
        profile
    }

    fn dead(witness: &str) -> Liveness {
        Liveness::Dead { witness: witness.to_owned() }
    }

    #[test]
    fn only_a_witness_decides() {
        type Case = (&'static str, &'static [(&'static str, f64)], Liveness);
        let cases: [Case; 8] = [
            ("gfx1201", &[("SQ_WAVES", 9.0), ("SQ_INSTS_VALU_sum", 0.0)], dead("SQ_INSTS_VALU")),
            ("gfx1100", &[("SQ_BUSY_CYCLES", 9.0), ("GRBM_COUNT", 0.0)], dead("GRBM_COUNT")),
            ("gfx1201", &[("SQ_INSTS_VALU", 0.0), ("GL2C_HIT_sum", 4.0)], Liveness::Live),
            ("gfx1201", &[("GRBM_COUNT", 5.0), ("SQC_LDS_BANK_CONFLICT", 0.0)], Liveness::Live),
            ("gfx1201", &[("SQ_WAVES", 9.0), ("GL2C_HIT", 0.0)], Liveness::Unproven),
            ("gfx1030", &[("GL2C_HIT", 0.0)], Liveness::Live),
            ("gfx90a", &[("LDSInsts", 0.0), ("SQ_INSTS_VALU", 0.0)], Liveness::Live),
            ("gfx900", &[("SQ_INSTS_SALU", 0.0), ("SQ_INSTS_VALU", 0.0)], Liveness::Unproven),
        ];
        for (architecture, counters, expected) in cases {
            assert_eq!(liveness(&pass(architecture, counters), []), expected, "{architecture} {counters:?}");
        }
    }

    #[test]
    fn a_pass_without_a_witness_goes_by_the_others() {
        let [silent, live, off] =
            [("FETCH_SIZE", 0.0), ("SQ_INSTS_VALU", 7.0), ("GRBM_COUNT", 0.0)].map(|one| pass("gfx1201", &[one]));
        assert_eq!(liveness(&silent, [&silent, &live]), Liveness::Live);
        assert_eq!(liveness(&silent, [&off]), dead("GRBM_COUNT"));
        assert_eq!(liveness(&silent, [&live, &off]), Liveness::Unproven);
        assert_eq!(liveness(&live, [&off]), Liveness::Live);
    }
}
