//! The `*_agent_info.csv` of rocprofv3: the machine's GPUs and their sizes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::table::{Table, TableError};

/// The columns that peaks and derived counters are made of.
const PROPERTIES: [&str; 9] = [
    "cu_count",
    "simd_count",
    "simd_per_cu",
    "array_count",
    "simd_arrays_per_engine",
    "wave_front_size",
    "max_waves_per_cu",
    "num_xcc",
    "max_engine_clk_fcompute",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Gpu {
    /// What `Agent_Id` holds in the other files.
    pub agent: u32,
    /// Such as `gfx950`.
    pub architecture: String,
    /// Often `unknown` or a generic name in the file, and then `None` here.
    pub product: Option<String>,
    /// By lower-case column name. A zero in the file means unknown, and is left out.
    pub properties: BTreeMap<&'static str, f64>,
}

impl Gpu {
    pub fn title(&self) -> String {
        match &self.product {
            Some(product) => format!("{product}, {}", self.architecture),
            None => self.architecture.clone(),
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<Gpu>, TableError> {
    read_from(File::open(path)?)
}

/// The CPUs, which are agents too, are left out.
pub fn read_from(source: impl Read) -> Result<Vec<Gpu>, TableError> {
    let mut table = Table::from_reader(source, "Agent_Type")?;
    let (kind, name) = (table.require("Agent_Type")?, table.require("Name")?);
    let agent = match table.column("Logical_Node_Id")? {
        Some(column) => column,
        None => table.require("Node_Id")?,
    };
    let product = table.column("Product_Name")?;
    let mut columns = Vec::new();
    for property in PROPERTIES {
        columns.extend(table.column(property)?.map(|column| (property, column)));
    }

    let mut gpus = Vec::new();
    while let Some(row) = table.next_row()? {
        if !row.text(kind).eq_ignore_ascii_case("GPU") {
            continue;
        }
        let mut properties = BTreeMap::new();
        for &(property, column) in &columns {
            let value: u32 = row.integer(column)?;
            properties.extend((value > 0).then_some((property, f64::from(value))));
        }
        let product = product.map(|column| row.text(column).into_owned());
        gpus.push(Gpu {
            agent: row.integer(agent)?,
            architecture: row.name(name)?.to_ascii_lowercase(),
            product: product.filter(|name| !matches!(&**name, "" | "unknown" | "AMD Radeon Graphics")),
            properties,
        });
    }
    Ok(gpus)
}

/// The GPU with this `Agent_Id`; or else the first, if all are of one kind.
pub fn gpu_of(gpus: &[Gpu], agent: Option<u32>) -> Option<&Gpu> {
    let alike = |a: &Gpu, b: &Gpu| (&a.architecture, &a.properties) == (&b.architecture, &b.properties);
    let named = gpus.iter().find(|gpu| Some(gpu.agent) == agent);
    named.or_else(|| gpus.first().filter(|first| gpus.iter().all(|gpu| alike(first, gpu))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_told_apart_by_agent_and_zeros_are_unknown() {
        let file = "Logical_Node_Id;Agent_Type;Cu_Count;Num_Xcc;Name;Product_Name\r\n0;CPU;16;1;Ryzen;Ryzen\r\n1;GPU;\
                    2;0;gfx1036;unknown\r\n2;GPU;96;1;gfx1100;W7900\r\n";
        let gpus = read_from(file.as_bytes()).unwrap();
        assert_eq!(gpus.iter().map(Gpu::title).collect::<Vec<_>>(), ["gfx1036", "W7900, gfx1100"]);
        assert_eq!(gpus[0].properties, BTreeMap::from([("cu_count", 2.0)]));
        assert_eq!(gpu_of(&gpus, Some(2)), gpus.last());
        assert_eq!(gpu_of(&gpus, None), None);
    }
}
