//! Each hardware block's metrics, with the variants side by side.

use std::collections::BTreeSet;

use serde::Serialize;

use super::VariantReport;
use rgp_capture_model::Unit;
use rgp_capture_model::words::listed;
pub use rgp_capture_profile::analysis::{Reading, Value};
use rgp_capture_profile::counters::{Family, Preset};

const FENCED_NOTE: &str = "Rates divide by the dispatch's duration in the counter run, where it is fenced by waits \
                           and cache flushes. They are not timings: capture Timing for those.";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SpeedOfLight {
    pub family: Family,
    /// In the order data travels.
    pub blocks: Vec<BlockReadings>,
    pub counters: Vec<CounterRow>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BlockReadings {
    pub name: &'static str,
    pub metrics: Vec<MetricRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MetricRow {
    pub id: &'static str,
    pub name: &'static str,
    pub unit: Unit,
    /// One for each variant.
    pub readings: Vec<Reading>,
    /// What a reader must know of its values. It is among the report's notes too.
    #[serde(skip)]
    pub caveat: Option<&'static str>,
}

/// A counter as collected. Each list has an entry for each variant.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CounterRow {
    pub name: String,
    pub per_launch: Vec<Option<f64>>,
    pub total: Vec<Option<f64>>,
}

impl SpeedOfLight {
    /// `None` when no variant has counter passes.
    pub(super) fn of(variants: &[VariantReport]) -> Option<Self> {
        let all = || variants.iter().map(|variant| variant.analysis.counters.as_ref());
        let family = all().flatten().next()?.family;
        let mut metrics = 0..;
        let mut blocks = Vec::new();
        for block in &family.model().blocks {
            let rows = block.metrics.iter().zip(&mut metrics).filter_map(|(metric, place)| {
                let of_family = all().map(|readings| readings.filter(|readings| readings.family == family));
                let absent = Reading::NotCollected { missing: Vec::new() };
                let readings: Vec<Reading> =
                    of_family.map(|own| own.map_or(&absent, |found| &found.metrics[place].1).clone()).collect();
                let caveat = variants.iter().find_map(|variant| variant.caveat_of(&metric.id));
                let row = MetricRow { id: &metric.id, name: &metric.name, unit: metric.unit, readings, caveat };
                (row.is_collected() || metric.presets.contains(&Preset::SpeedOfLight)).then_some(row)
            });
            blocks.push(BlockReadings { name: &block.name, metrics: rows.collect() });
        }
        let names: BTreeSet<&String> = all().flatten().flat_map(|readings| readings.counters.keys()).collect();
        let counter = |name: &String| {
            let cells = all().map(|readings| {
                let mean = *readings?.counters.get(name)?;
                Some((mean, mean * readings?.launches as f64))
            });
            let (per_launch, total) = cells.map(Option::unzip).unzip();
            CounterRow { name: name.clone(), per_launch, total }
        };
        let mut table = Self { family, blocks, counters: names.into_iter().map(counter).collect(), notes: Vec::new() };
        if table.values().any(|value| value.uses_fenced_duration) {
            table.notes.push(FENCED_NOTE.to_owned());
        }
        if all().flatten().any(|readings| readings.family != family) {
            table
                .notes
                .push("Some variants ran on another family of GPU, so only their counters are listed.".to_owned());
        }
        Some(table)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let readings = self.blocks.iter().flat_map(|block| &block.metrics).flat_map(|metric| &metric.readings);
        readings.filter_map(Reading::value)
    }

    /// The blocks with the metrics that were collected for any variant.
    pub fn collected(&self) -> impl Iterator<Item = (&'static str, Vec<&MetricRow>)> {
        let blocks = self
            .blocks
            .iter()
            .map(|block| (block.name, Vec::from_iter(block.metrics.iter().filter(|metric| metric.is_collected()))));
        blocks.filter(|(_, metrics)| !metrics.is_empty())
    }

    /// The other metrics, folded into one line.
    pub fn not_collected(&self) -> Option<String> {
        let metrics = self.blocks.iter().flat_map(|block| &block.metrics);
        let names: Vec<&str> = metrics.filter(|metric| !metric.is_collected()).map(|metric| metric.name).collect();
        (!names.is_empty()).then(|| format!("Not collected: {}.", listed(&names)))
    }
}

impl MetricRow {
    pub fn is_collected(&self) -> bool {
        self.readings.iter().any(Reading::is_collected)
    }
}
