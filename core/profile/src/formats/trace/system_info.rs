//! The `SystemInfo` chunk of an RDF file.

use serde::Deserialize;

use super::source::Fields;

/// Only these fields are read: the chunk also names the host and its processes, which are private.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SystemInfo {
    driver: Driver,
    gpus: Vec<Gpu>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Driver {
    software_version: String,
    packaging_version: String,
}

#[derive(Deserialize)]
struct Gpu {
    name: String,
    pci: Option<Pci>,
}

#[derive(Deserialize)]
struct Pci {
    bus: Option<u32>,
}

impl SystemInfo {
    pub(super) fn parse(json: &[u8]) -> Option<Self> {
        // Zeros may follow the text.
        Self::deserialize(&mut serde_json::Deserializer::from_slice(json)).ok()
    }

    pub(super) fn driver_version(&self) -> Option<String> {
        let versions = [&self.driver.software_version, &self.driver.packaging_version];
        versions.iter().find_map(|version| version.as_bytes().text_at(0, 256))
    }

    /// The name of the GPU with this PCI id.
    pub(super) fn gpu(&self, pci_id: Option<u32>) -> Option<String> {
        let bus = pci_id.map(|id| (id >> 16) & 0xFF);
        let on_bus = |gpu: &&Gpu| bus.is_some() && gpu.pci.as_ref().and_then(|pci| pci.bus) == bus;
        let gpu = match self.gpus.as_slice() {
            [only] => only,
            several => several.iter().find(on_bus)?,
        };
        gpu.name.as_bytes().text_at(0, 256)
    }
}
