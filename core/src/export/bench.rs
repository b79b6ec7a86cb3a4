//! Times as github-action-benchmark reads them with `tool: customSmallerIsBetter`.

use serde_json::{Value, json};

use crate::report::{Report, VariantReport};
use rgp_capture_model::Manifest;
use rgp_capture_model::words::counted;

/// A history of benchmarks takes each entry as a true time of the current commit. So an outdated or dropped variant,
/// or one whose check failed, has a name of its own there, and so does a simulated one.
pub(crate) fn entries(manifest: &Manifest) -> Value {
    let report = Report::of(manifest);
    let entry = |variant: &VariantReport| {
        let doubts = [
            (report.simulated, " (simulated)"),
            (variant.outdated, " (outdated)"),
            (variant.retired, " (no longer in the plan)"),
            (variant.has_failed_check, " (check failed)"),
        ];
        let doubts: String = doubts.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt)).collect();
        let times = || variant.run_times_ns.iter().copied();
        let half_range = (times().reduce(f64::max)? - times().reduce(f64::min)?) / 2.0;
        let facts = [variant.kernel.clone(), variant.gpu.clone(), Some(counted(variant.runs, "run"))];
        let mut entry = json!({
            "name": format!("{} / {}{doubts}", report.name, variant.name),
            "unit": "ns",
            "value": variant.operation_ns()?,
            "extra": facts.into_iter().flatten().chain(variant.remarks()).collect::<Vec<_>>().join("\n"),
        });
        if variant.runs > 1 {
            entry["range"] = format!("± {half_range:.0}").into();
        }
        Some(entry)
    };
    report.variants.iter().filter_map(entry).collect()
}
