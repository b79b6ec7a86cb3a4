//! The machine's GPUs, as rocprofv3 describes them in `*_agent_info.csv` and in JSON.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::formats::builder::{MAX_GPUS, within};
use crate::formats::delimited::Table;
use crate::formats::error::Fault;
use rgp_capture_model::Gpu;

pub(crate) const KEY: &str = "Agent_Type";

/// What peaks, occupancy and derived counters are made of. A GPU's own ids are never taken.
const PROPERTIES: [&str; 12] = [
    "cu_count",
    "simd_count",
    "simd_per_cu",
    "array_count",
    "simd_arrays_per_engine",
    "wave_front_size",
    "max_waves_per_cu",
    "max_waves_per_simd",
    "lds_size_in_kb",
    "num_xcc",
    "max_engine_clk_fcompute",
    "device_id",
];

/// Leaves out zeros, which stand for unknown, and product names that say nothing.
pub(crate) fn gpu<'a>(
    agent: u32,
    architecture: &str,
    product: &str,
    properties: impl IntoIterator<Item = (&'a str, f64)>,
) -> Gpu {
    let known = properties.into_iter().filter(|(_, value)| value.is_finite() && *value > 0.0);
    Gpu {
        agent,
        architecture: architecture.split(':').next().unwrap_or_default().to_ascii_lowercase(),
        product: Some(product.to_owned()).filter(|name| !matches!(&**name, "" | "unknown" | "AMD Radeon Graphics")),
        properties: BTreeMap::from_iter(known.map(|(name, value)| (name.to_owned(), value))),
    }
}

/// The CPUs, which are agents too, are left out.
pub(crate) fn read(table: Table) -> Result<Vec<Gpu>, Fault> {
    let header = &table.header;
    let kind = header.require(KEY)?;
    let name = header.require("Name")?;
    let agent = header.column("Logical_Node_Id")?.map_or_else(|| header.require("Node_Id"), Ok)?;
    let product = header.column("Product_Name")?;
    let mut columns = Vec::new();
    for property in PROPERTIES {
        columns.extend(header.column(property)?.map(|column| (property, column)));
    }

    let mut gpus = Vec::new();
    table.for_each_row(|row| {
        within(gpus.len(), MAX_GPUS, "GPUs")?;
        if row.text(kind).eq_ignore_ascii_case("GPU") {
            let values = columns.iter().map(|&(name, column)| Ok((name, f64::from(row.integer::<u32>(column)?))));
            let properties = values.collect::<Result<Vec<_>, Fault>>()?;
            let product = product.map(|column| row.text(column)).unwrap_or_default();
            gpus.push(gpu(row.integer(agent)?, &row.name(name)?, &product, properties));
        }
        Ok(())
    })?;
    Ok(gpus)
}

/// The properties of an agent in rocprofv3's JSON, which a database holds as `extdata`.
pub(crate) fn properties_in(agent: &Value) -> Vec<(&'static str, f64)> {
    let memory = &agent["mem_banks"][0];
    let own = PROPERTIES.map(|name| (name, &agent[name]));
    let all = own.into_iter().chain([("mem_width", &memory["width"]), ("mem_clk_max", &memory["mem_clk_max"])]);
    all.filter_map(|(name, value)| Some((name, value.as_f64()?))).collect()
}
