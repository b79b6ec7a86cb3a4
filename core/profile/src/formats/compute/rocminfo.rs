//! What `rocminfo` printed, which the older rocprof saves as `results.sysinfo.txt`.

use std::io::Read;
use std::path::Path;

use crate::formats::error::{InFile, ProfileError};
use crate::formats::input::open_text;
use crate::formats::rows::agents;
use rgp_capture_model::Gpu;

/// A node of eight GPUs prints about 40 KB.
const MAX_BYTES: u64 = 4 << 20;

const PROPERTIES: [(&str, &str); 6] = [
    ("cu_count", "Compute Unit"),
    ("simd_per_cu", "SIMDs per CU"),
    ("shader_engines", "Shader Engines"),
    ("wave_front_size", "Wavefront Size"),
    ("max_waves_per_cu", "Max Waves Per CU"),
    ("max_engine_clk_fcompute", "Max Clock Freq. (MHz)"),
];

/// `None` unless all of its GPUs are alike, since the tables number them in another way.
pub fn read_rocminfo(file: &Path) -> Result<Option<Gpu>, ProfileError> {
    let mut bytes = Vec::new();
    open_text(file).and_then(|text| Ok(text.take(MAX_BYTES).read_to_end(&mut bytes)?)).in_file(file)?;
    Ok(sole_gpu(&String::from_utf8_lossy(&bytes)))
}

fn sole_gpu(text: &str) -> Option<Gpu> {
    let mut gpus = text.split("Agent ").filter_map(|agent| {
        let value =
            |key: &str| agent.lines().find_map(|line| Some(line.trim().strip_prefix(key)?.strip_prefix(':')?.trim()));
        let number = |key: &str| value(key)?.split('(').next()?.parse().ok();
        let properties = PROPERTIES.into_iter().filter_map(|(name, key)| Some((name, number(key)?)));
        let architecture = value("Name").filter(|name| name.starts_with("gfx"))?;
        Some(agents::gpu(0, architecture, value("Marketing Name").unwrap_or_default(), properties))
    });
    let first = gpus.next()?;
    gpus.all(|other| other == first).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gpus_that_are_alike_describe_the_run() {
        let agent = |name: &str, units: u32| {
            format!("*******\r\nAgent 2\r\n  Name:  {name}  \r\n  Compute Unit:  {units}(0x0)\r\n")
        };
        let alike = sole_gpu(&[agent("AMD EPYC", 64), agent("gfx90a", 104), agent("gfx90a", 104)].concat()).unwrap();
        assert_eq!((alike.architecture.as_str(), alike.properties["cu_count"]), ("gfx90a", 104.0));
        assert_eq!(sole_gpu(&[agent("gfx90a", 104), agent("gfx908", 120)].concat()), None);
    }
}
