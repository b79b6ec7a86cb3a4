//! Checks counters, and the metrics made of them, against what the hardware allows. What cannot be true gives no
//! figure. A file's GPUs, kernels and launches are checked in `formats::plausibility`.

use std::collections::BTreeMap;

use super::liveness::raw_name;
use super::metrics::{Family, Metric};
use rgp_capture_model::numbers::figure;
use rgp_capture_model::{Extent, Gpu, Measurement, Unit, product};

/// The starts of the names of AMD's derived metrics that divide by or scale `SQ_WAVE_CYCLES`.
const OF_WAVE_CYCLES: [&str; 3] = ["WAVE_", "OccupancyPercent", "MeanOccupancy"];
/// Likewise for the other counters of the SQ block, and those counters themselves.
const OF_SQ: [&str; 11] =
    ["SQ_", "SQC_", "VALU", "SALU", "LDS", "Lds", "Mfma", "ALUStalled", "Wavefronts", "VmemLatency", "SmemLatency"];

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// Why each counter of a live pass that cannot be right cannot be, by its name.
pub fn doubts<'a>(pass: &'a Measurement, architecture: &str) -> BTreeMap<&'a str, String> {
    let counter = |name: &str| pass.counter(name).map(|(_, value)| value);
    let of_the_sq = match shows_no_instructions(|name| counter(name) == Some(0.0)) {
        true => Some("its pass counted no instructions, although waves ran".to_owned()),
        false => {
            counter("SQ_WAVES").or(counter("Wavefronts")).and_then(|waves| wave_mismatch(pass, architecture, waves))
        }
    };
    let tcp_counters = pass.counters.keys().filter(|name| name.starts_with("TCP_")).count();
    let doubt = |name: &String, value: f64| {
        let raw = raw_name(name);
        let is_tcp_zero = value == 0.0 && raw.starts_with("TCP_") && architecture.starts_with("gfx115");
        let reason = match raw {
            _ if value < 0.0 => "it is negative",
            _ if pass.stuck_counters.contains(name) => {
                "the SQ block's counters have 32 bits, and stick in a launch as long as this one; count a shorter launch"
            }
            "SQ_WAVE_CYCLES" | "SQ_LEVEL_WAVES_ACCUM" | "OccupancyPercent" | "MeanOccupancyPerCU" if value == 0.0 => {
                "it reads 0 although waves ran"
            }
            "FETCH_SIZE" | "FetchSize" if architecture.starts_with("gfx120") => {
                "it leaves out this GPU's 256-byte reads in most ROCm releases"
            }
            _ if is_tcp_zero && tcp_counters > 1 => {
                "it shared its pass with another TCP counter, and this GPU then counts only one"
            }
            "TCP_REQ" | "TCP_REQ_MISS" if is_tcp_zero => {
                "it reads 0, as on this GPU at a power level other than profile_standard"
            }
            _ if starts_with_any(raw, &OF_SQ) || starts_with_any(raw, &OF_WAVE_CYCLES) => return of_the_sq.clone(),
            _ => return None,
        };
        Some(reason.to_owned())
    };
    pass.counters.iter().filter_map(|(name, value)| Some((name.as_str(), doubt(name, *value)?))).collect()
}

/// Every wave runs an instruction, and only an empty kernel has neither vector nor scalar ones.
pub(crate) fn shows_no_instructions(is_zero: impl Fn(&str) -> bool) -> bool {
    is_zero("SQ_INSTS") || is_zero("SQ_INSTS_ALL") || (is_zero("SQ_INSTS_VALU") && is_zero("SQ_INSTS_SALU"))
}

/// Some releases read one part of a Radeon twice and another never, and some count the desktop's waves too.
fn wave_mismatch(pass: &Measurement, architecture: &str, counted: f64) -> Option<String> {
    const TOLERANCE: f64 = 0.2;
    let (grid, block) = pass.grid.zip(pass.block)?;
    let waves = |wave_size: f64| product(grid) * (product(block) / wave_size).ceil();
    // On RDNA each kernel chooses its wave size, and few files give it.
    let most = waves(if Family::of(architecture) == Family::Cdna { 64.0 } else { 32.0 });
    let is_possible = (waves(64.0) * (1.0 - TOLERANCE)..=most * (1.0 + TOLERANCE)).contains(&counted);
    (!is_possible).then(|| format!("its pass counted {} waves, where the grid has {}", figure(counted), figure(most)))
}

/// From gfx11 on, each workgroup processor has SQ counters of 32 bits, which stay at their highest value.
pub(crate) fn can_stick(gpu: Option<&Gpu>, family: Family, name: &str) -> bool {
    let is_narrow = family == Family::Rdna && gpu.is_none_or(|gpu| !gpu.architecture.starts_with("gfx10"));
    is_narrow && (starts_with_any(name, &["SQ_", "SQC_"]) || starts_with_any(name, &OF_WAVE_CYCLES))
}

/// Whether one launch's value of a counter that [`can_stick`] has done so.
pub fn is_stuck(gpu: Option<&Gpu>, name: &str, value: f64, grid: Option<Extent>, ns: Option<u64>) -> bool {
    const FULL: f64 = u32::MAX as f64;
    /// The busiest workgroup processors stick before the mean is full.
    const NEARLY_FULL: f64 = 0.9 * FULL;
    /// 64 resident waves at 3 GHz fill `SQ_WAVE_CYCLES` in this time.
    const SOONEST_NS: u64 = 22_000_000;
    if value < NEARLY_FULL {
        // A derived metric does not show what it was made of.
        return ns.is_some_and(|ns| ns > SOONEST_NS) && starts_with_any(name, &OF_WAVE_CYCLES);
    }
    let is_of_one_instance = ["_avr", "_max", "_min"].iter().any(|ending| name.ends_with(ending));
    let processors = gpu.and_then(|gpu| gpu.properties.get("cu_count")).map(|cus| cus / 2.0);
    let in_use = processors.into_iter().chain(grid.map(product)).reduce(f64::min);
    is_of_one_instance || value % FULL == 0.0 || in_use.is_some_and(|in_use| value >= in_use * NEARLY_FULL)
}

/// A metric's value, brought back within its bounds if it is only just outside them; or else why it cannot be right.
pub(crate) fn within_bounds(metric: &Metric, value: f64, peak: Option<f64>) -> Result<f64, String> {
    /// A share's two counters are not read in the same instant, and may be of two runs.
    const SLACK: f64 = 0.05;
    match peak.filter(|_| metric.unit == Unit::Percent || metric.share.is_some()) {
        Some(peak) => {
            let most = peak * metric.times_peak.unwrap_or(1.0);
            let over = if metric.is_over_cycles { 1.0 } else { SLACK };
            match (-SLACK * peak..=most + over * peak).contains(&value) {
                true => Ok(value.clamp(0.0, most)),
                false => {
                    Err(format!("its counters give a share of {}%, which cannot be", figure(100.0 * value / peak)))
                }
            }
        }
        None if value < 0.0 => Err("its counters give a negative value".to_owned()),
        None => Ok(value),
    }
}

/// Why a rate shows that the counters are stale or another program's, if it does.
pub(crate) fn impossible_rate(metric: &Metric, percent_of_peak: f64) -> Option<String> {
    /// Boost clocks, packed arithmetic and the Infinity Cache all pass a stated peak, but none by this much.
    const MOST_PERCENT: f64 = 1000.0;
    (percent_of_peak > MOST_PERCENT).then(|| {
        format!(
            "the counters cannot be this kernel's: {} would be {}% of its peak",
            metric.name,
            figure(percent_of_peak)
        )
    })
}

/// Why the collected counters of matrix operations cannot be all of them, if they cannot.
pub(crate) fn unexplained_matrix_work(counters: &BTreeMap<String, f64>) -> Option<String> {
    /// The types that `cdna.ron` has a rate for.
    const TYPES: [&str; 8] = ["F6F4", "F8", "I8", "F16", "BF16", "XF32", "F32", "F64"];
    let counter = |name: &str| counters.get(name).or_else(|| counters.get(&format!("{name}_sum"))).copied();
    // Each instruction adds at least 1 to its type's operations.
    let instructions = |of_type: &str| {
        let operations = counter(&format!("SQ_INSTS_VALU_MFMA_MOPS_{of_type}"))?;
        Some(counter(&format!("SQ_INSTS_VALU_MFMA_{of_type}")).unwrap_or(operations))
    };
    let explained: f64 = TYPES.into_iter().filter_map(instructions).sum();
    let is_unexplained = match counter("SQ_INSTS_MFMA") {
        Some(all) => explained < 0.95 * all,
        None => explained == 0.0 && counter("SQ_VALU_MFMA_BUSY_CYCLES").is_some_and(|cycles| cycles > 0.0),
    };
    is_unexplained.then(|| "it runs matrix instructions of a type whose operations were not counted, such as F8".into())
}

#[cfg(test)]
mod tests;
