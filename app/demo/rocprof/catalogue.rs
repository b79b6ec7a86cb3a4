//! The simulated gfx1151's counters, and the catalogue file that lists them.

use std::collections::BTreeSet;

use super::events::{EVENTS, Event, WORKGROUP_PROCESSORS};
use crate::demo::kernel::Cost;

type Reading<'a> = &'a dyn Fn(&str) -> f64;

struct Derived {
    name: &'static str,
    description: &'static str,
    expression: &'static str,
    value: fn(Reading) -> f64,
}

const DERIVED: [Derived; 7] = [
    Derived {
        name: "FETCH_SIZE",
        description: "Kilobytes that GL2 read from memory.",
        expression: "(GL2C_EA_RDREQ_32B_sum*32+GL2C_EA_RDREQ_64B_sum*64+GL2C_EA_RDREQ_96B_sum*\
                     96+GL2C_EA_RDREQ_128B_sum*128)/1024",
        value: |read| {
            let bytes = |size: u32| f64::from(size) * read(&format!("GL2C_EA_RDREQ_{size}B"));
            [32, 64, 96, 128].map(bytes).iter().sum::<f64>() / 1024.0
        },
    },
    Derived {
        name: "WRITE_SIZE",
        description: "Kilobytes that GL2 wrote to memory.",
        expression: "(GL2C_MC_WRREQ_sum+GL2C_EA_WRREQ_64B_sum)*32/1024",
        value: |read| (read("GL2C_MC_WRREQ") + read("GL2C_EA_WRREQ_64B")) * 32.0 / 1024.0,
    },
    Derived {
        name: "L2CacheHit",
        description: "Share of GL2 requests that hit, in percent.",
        expression: "100*GL2C_HIT_sum/(GL2C_HIT_sum+GL2C_MISS_sum)",
        value: |read| 100.0 * read("GL2C_HIT") / (read("GL2C_HIT") + read("GL2C_MISS")),
    },
    Derived {
        name: "LDSBankConflict",
        description: "Share of LDS cycles lost to bank conflicts, in percent.",
        expression: "100*reduce(SQC_LDS_BANK_CONFLICT,sum)/reduce(SQC_LDS_IDX_ACTIVE,sum)",
        value: |read| 100.0 * read("SQC_LDS_BANK_CONFLICT") / read("SQC_LDS_IDX_ACTIVE"),
    },
    Derived {
        name: "GPUBusy",
        description: "Share of the time that the GPU had work, in percent.",
        expression: "100*reduce(GRBM_GUI_ACTIVE,max)/reduce(GRBM_COUNT,max)",
        value: |read| 100.0 * read("GRBM_GUI_ACTIVE") / read("GRBM_COUNT"),
    },
    Derived {
        name: "SQ_BUSY_CYCLES_avr",
        description: "Busy cycles of the average workgroup processor.",
        expression: "reduce(SQ_BUSY_CYCLES,avr)",
        value: |read| read("SQ_BUSY_CYCLES") / WORKGROUP_PROCESSORS,
    },
    Derived {
        name: "Wavefronts",
        description: "Waves that ran.",
        expression: "reduce(SQ_WAVES,sum)",
        value: |read| read("SQ_WAVES"),
    },
];

/// Only these have a `_sum` form in the catalogue.
fn is_summed(event: &Event) -> bool {
    matches!(event.block(), "TCP" | "GL1C" | "GL2C")
}

fn event(name: &str) -> Option<&'static Event> {
    let summed = name.strip_suffix("_sum");
    EVENTS.iter().find(|event| event.name == name || is_summed(event) && summed == Some(event.name))
}

fn derived(name: &str) -> Option<&'static Derived> {
    DERIVED.iter().find(|derived| derived.name == name)
}

pub fn knows(name: &str) -> bool {
    event(name).is_some() || derived(name).is_some()
}

/// The counters of one run, as programmed into the hardware.
pub struct Pass {
    pub names: Vec<String>,
    events: Vec<&'static Event>,
}

impl Pass {
    pub fn new(names: Vec<String>) -> Self {
        let raw: BTreeSet<&str> = names
            .iter()
            .map(|name| derived(name).map_or(name.as_str(), |derived| derived.expression))
            .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
            .filter_map(|name| Some(event(name)?.name))
            .collect();
        Self { events: raw.into_iter().filter_map(event).collect(), names }
    }

    fn in_block(&self, block: &str) -> impl Iterator<Item = &'static Event> {
        self.events.iter().copied().filter(move |event| event.block() == block)
    }

    pub fn exceeds_the_hardware(&self) -> bool {
        self.events.iter().any(|event| {
            let slots = match event.block() {
                "SQ" => 8,
                "TCP" | "GL1C" | "GL2C" => 4,
                _ => 2,
            };
            self.in_block(event.block()).count() > slots
        })
    }

    pub fn read(&self, name: &str, cost: &Cost) -> f64 {
        // TCP declares four slots, and only the first of them counts.
        let counts = |event: &&Event| self.in_block("TCP").skip(1).all(|dead| dead.name != event.name);
        let raw = |name: &str| event(name).filter(counts).map_or(0.0, |event| (event.count)(cost).round());
        let value = derived(name).map_or_else(|| raw(name), |derived| (derived.value)(&raw));
        if value.is_finite() { value } else { 0.0 }
    }
}

/// `counter_defs.yaml`, in schema 1.
pub fn yaml() -> String {
    let mut text = String::from(
        "# The counters of rgp-capture's simulated GPU. This is not AMD's catalogue.\nrocprofiler-sdk:\n  \
         counters-schema-version: 1\n  counters:\n",
    );
    let mut add = |name: &str, description: &str, definition: String| {
        text += &format!(
            "  - name: {name}\n    description: {description}\n    properties: []\n    definitions:\n    - \
             architectures:\n      - gfx1151\n      {definition}\n"
        );
    };
    for event in EVENTS {
        let Event { name, id, description, .. } = event;
        add(name, description, format!("block: {}\n      event: {id}", event.block()));
        if is_summed(event) {
            let description = format!("{description} Summed over the instances.");
            add(&format!("{name}_sum"), &description, format!("expression: reduce({name},sum)"));
        }
    }
    for Derived { name, description, expression, .. } in DERIVED {
        add(name, description, format!("expression: {expression}"));
    }
    text
}
