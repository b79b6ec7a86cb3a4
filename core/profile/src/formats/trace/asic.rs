//! The traced GPU's size and clocks, which both containers describe with the same fields.

use std::collections::BTreeMap;

use super::source::Fields;

/// The offsets of those fields in one layout.
pub(super) struct Offsets {
    name: usize,
    timestamp_hz: usize,
    /// The highest shader clock, followed by the highest memory clock.
    max_clocks: usize,
    device_id: usize,
    /// The shader engines, followed by the CUs of each, the SIMDs of a CU and the waves of a SIMD.
    engines: usize,
    memory_width: usize,
    cu_mask: usize,
}

pub(super) const LEGACY: Offsets = Offsets {
    name: 152,
    timestamp_hz: 424,
    max_clocks: 432,
    device_id: 40,
    engines: 56,
    memory_width: 136,
    cu_mask: 460,
};

/// `AsicInfo` from version 2.
pub(super) const RDF: Offsets = Offsets {
    name: 160,
    timestamp_hz: 24,
    max_clocks: 32,
    device_id: 48,
    engines: 64,
    memory_width: 144,
    cu_mask: 444,
};

/// The mask has 32 bits for each of this many engines.
const MASK_ENGINES: usize = 32;

#[derive(Default)]
pub(super) struct Asic {
    pub name: Option<String>,
    pub timestamp_hz: Option<u64>,
    /// The driver also counts an engine whose compute units are all fused off, but does not trace it.
    pub active_engines: usize,
    /// The GPU's properties, as [`rgp_capture_model::Gpu::properties`].
    pub properties: BTreeMap<String, f64>,
}

impl Asic {
    pub(super) fn parse(data: &[u8], offsets: &Offsets) -> Self {
        let number = |offset| data.u32_at(offset).filter(|&value| value > 0).map(f64::from);
        let megahertz = |offset| data.u64_at(offset).filter(|&hz| hz > 0).map(|hz| hz as f64 / 1e6);
        let [engines, cus_per_engine, simds_per_cu, waves_per_simd] =
            [0, 4, 8, 12].map(|at| number(offsets.engines + at));
        let masks = (0..MASK_ENGINES).filter_map(|engine| data.u32_at(offsets.cu_mask + 4 * engine));
        let masks: Vec<u32> = masks.filter(|&mask| mask > 0).collect();
        let product = |a: Option<f64>, b: Option<f64>| Some(a? * b?);
        let cus = masks.iter().map(|mask| f64::from(mask.count_ones())).reduce(|a, b| a + b);
        let cus = cus.or(product(engines, cus_per_engine));
        let properties = [
            ("cu_count", cus),
            ("simd_count", product(cus, simds_per_cu)),
            ("simd_per_cu", simds_per_cu),
            ("max_waves_per_simd", waves_per_simd),
            ("max_waves_per_cu", product(simds_per_cu, waves_per_simd)),
            ("num_shader_banks", engines),
            ("max_engine_clk_fcompute", megahertz(offsets.max_clocks)),
            ("mem_clk_max", megahertz(offsets.max_clocks + 8)),
            ("mem_width", number(offsets.memory_width)),
            ("device_id", number(offsets.device_id)),
        ];
        let engines = engines.unwrap_or_default() as usize;
        Self {
            name: data.text_at(offsets.name, 256),
            timestamp_hz: data.u64_at(offsets.timestamp_hz).filter(|&hz| hz > 0),
            active_engines: if masks.is_empty() { engines } else { engines.min(masks.len()) },
            properties: properties.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
        }
    }
}
