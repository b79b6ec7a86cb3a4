//! Joins a counter run's own kernel trace to its counters.

use foldhash::HashMap;

use crate::model::profile::{Dispatches, LaunchShape, Profile, UNKNOWN_NS};
use crate::model::words::counted;

/// Gives each counted launch what only the trace knows: its sizes in three dimensions, its dynamic
/// LDS, and in ROCm 6.3 its times. Launches that were not counted are left out.
pub(crate) fn join(counters: &mut Profile, trace: &Profile) {
    let has_one_process = |launches: &Dispatches| launches.shapes.iter().is_sorted_by(|a, b| a.process == b.process);
    let goes_by_id = has_one_process(&counters.dispatches) && has_one_process(&trace.dispatches);
    let key = |launches: &Dispatches, at: usize| (launches.id[at], if goes_by_id { 0 } else { launches.start_ns[at] });
    let traced = &trace.dispatches;
    let by_key: HashMap<_, _> = (0..traced.len()).map(|at| (key(traced, at), at as u32)).collect();

    let launches = &mut counters.dispatches;
    let mut joined_shapes = HashMap::default();
    for at in 0..launches.len() {
        let Some(twin) = by_key.get(&key(launches, at)).map(|&twin| twin as usize) else { continue };
        let joined = joined_shapes.entry((launches.shape[at], traced.shape[twin])).or_insert_with(|| {
            let own = *launches.at(at).shape;
            let other = traced.at(twin).shape;
            let joined = LaunchShape { kernel: own.kernel, process: own.process, copy: own.copy, ..*other };
            let is_same_kernel = counters.kernels[own.kernel as usize].name == trace.kernel_of(other).name;
            let joined = if other.grid.is_some() { joined } else { own };
            is_same_kernel.then(|| launches.shapes.insert_full(joined).0 as u32)
        });
        let Some(joined) = *joined else { continue };
        launches.shape[at] = joined;
        if launches.start_ns[at] == UNKNOWN_NS {
            launches.start_ns[at] = traced.start_ns[twin];
            launches.duration_ns[at] = traced.duration_ns[twin];
        }
    }
    counters.drop_unused();
    counters.notes.extend(uncounted_note(traced.len().saturating_sub(counters.dispatches.len())));
}

pub(in crate::formats) fn uncounted_note(launches: usize) -> Option<String> {
    (launches > 0)
        .then(|| format!("This counter run also has {} without counters, left out.", counted(launches, "launch")))
}
