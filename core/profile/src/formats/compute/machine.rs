//! The GPU of a ROCm Compute Profiler workload: its `sysinfo.csv`, and the peaks measured in its `roofline.csv`.

use std::path::Path;

use crate::formats::delimited::Table;
use crate::formats::error::{Fault, InFile, ProfileError};
use crate::formats::rows::agents;
use rgp_capture_model::Gpu;

pub(in crate::formats) const SYSINFO_KEYS: [&str; 2] = ["gpu_arch", "gpu_soc"];
pub(in crate::formats) const ROOFLINE_KEYS: [&str; 2] = ["L2Bw", "HBMBw"];

/// Our name for each property, and its columns in new and old files.
const PROPERTIES: [(&str, &[&str]); 10] = [
    ("shader_engines", &["se_per_gpu", "numSE"]),
    ("cu_count", &["cu_per_gpu", "numCU"]),
    ("simd_per_cu", &["simd_per_cu", "numSIMD"]),
    ("wave_front_size", &["wave_size"]),
    ("max_waves_per_cu", &["max_waves_per_cu"]),
    ("max_engine_clk_fcompute", &["max_sclk", "sclk"]),
    ("mem_clk_max", &["max_mclk"]),
    ("mem_channels", &["num_memory_channels", "num_hbm_channels"]),
    ("total_l2_channels", &["total_l2_chan"]),
    ("num_xcc", &["num_xcd"]),
];

pub fn read_gpu(sysinfo: &Path, roofline: Option<&Path>) -> Result<Gpu, ProfileError> {
    let mut gpu = Table::open(sysinfo, &SYSINFO_KEYS).and_then(gpu_in).in_file(sysinfo)?;
    if let Some(file) = roofline {
        gpu.properties.extend(Table::open(file, &ROOFLINE_KEYS).and_then(peaks_in).in_file(file)?);
    }
    Ok(gpu)
}

pub(super) fn gpu_in(table: Table) -> Result<Gpu, Fault> {
    let architecture = table.header.any_of(&SYSINFO_KEYS)?;
    let model = table.header.column("gpu_model")?;
    let mut columns = Vec::new();
    for (property, names) in PROPERTIES {
        columns.extend(table.header.any_of(names)?.map(|column| (property, column)));
    }
    let mut gpu = None;
    table.for_each_row(|row| {
        let text = |column: Option<_>| column.map(|column| row.text(column)).unwrap_or_default();
        // What the tool could not find out is empty, or `N/A`.
        let known = columns.iter().filter(|(_, column)| row.bytes(*column).first().is_some_and(u8::is_ascii_digit));
        let values = known.map(|&(name, column)| Ok((name, row.number(column)?)));
        let mut values = values.collect::<Result<Vec<_>, Fault>>()?;
        let value = |wanted| values.iter().find(|(name, _)| *name == wanted).map_or(0.0, |(_, value)| *value);
        let l2_channels = value("total_l2_channels") / value("num_xcc").max(1.0);
        values.extend([("simd_count", value("cu_count") * value("simd_per_cu")), ("l2_channels", l2_channels)]);
        if gpu.is_none() && !text(architecture).is_empty() {
            gpu = Some(agents::gpu(0, &text(architecture), &text(model), values));
        }
        Ok(())
    })?;
    gpu.ok_or_else(|| Fault::Damaged("no row names the GPU".to_owned()))
}

/// The first device's peaks, as AMD's own analysis takes them.
pub(super) fn peaks_in(table: Table) -> Result<Vec<(String, f64)>, Fault> {
    let columns: Vec<_> =
        table.header.columns().filter_map(|(column, name)| Some((peak_name(name)?, column))).collect();
    let mut peaks = None;
    table.for_each_row(|row| {
        let known = columns.iter().filter(|(_, column)| row.bytes(*column).first().is_some_and(u8::is_ascii_digit));
        let values = known.map(|(name, column)| Ok((name.clone(), row.number(*column)?)));
        let values = values.collect::<Result<Vec<_>, Fault>>()?;
        peaks = peaks.take().or(Some(values).filter(|values| !values.is_empty()));
        Ok(())
    })?;
    Ok(peaks.into_iter().flatten().filter(|(_, peak)| *peak > 0.0).collect())
}

/// `HBMBw` is `measured_gbps`, `L2Bw` is `measured_l2_gbps`, and `MFMAF16Flops` is `measured_mfma_f16_gflops`.
fn peak_name(column: &str) -> Option<String> {
    let column = column.to_ascii_lowercase();
    let units = [("bw", "gbps"), ("flops", "gflops"), ("ops", "giops")];
    let (what, unit) = units.iter().find_map(|(ending, unit)| Some((column.strip_suffix(ending)?, unit)))?;
    Some(match what.split_at_checked(4) {
        _ if what == "hbm" => format!("measured_{unit}"),
        Some((matrix @ ("mfma" | "wmma"), precision)) => format!("measured_{matrix}_{precision}_{unit}"),
        _ => format!("measured_{what}_{unit}"),
    })
}
