//! Evaluates the metrics of a GPU family on merged counters, with variants side by side.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::counters::Preset;
use crate::counters::expression::Expression;
use crate::counters::merge::{KernelCounters, PassCounters};
use crate::counters::metrics::{Family, Formula, Metric};
use crate::formats::agent_csv::Gpu;

pub const FENCED_NOTE: &str = "Rates divide by the dispatch's duration in the counter run, where it is fenced by \
                               waits and cache flushes. They are not timings: capture Timing for those.";

/// One variant's kernel.
#[derive(Debug, Clone, Copy)]
pub struct Measured<'a> {
    pub counters: &'a KernelCounters,
    pub gpu: Option<&'a Gpu>,
    /// Derived counters that were split over passes, by name.
    pub expressions: &'a BTreeMap<String, Expression>,
}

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
    pub name: &'static str,
    pub unit: &'static str,
    /// One for each variant.
    pub readings: Vec<Reading>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Reading {
    Measured(Value),
    NotCollected {
        missing: Vec<String>,
    },
    /// Its divisor was zero, as for the hit rate of a cache that was never asked.
    NoActivity,
}

impl Reading {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Measured(value) => Some(value),
            Self::NotCollected { .. } | Self::NoActivity => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Value {
    pub value: f64,
    pub peak: Option<f64>,
    pub percent_of_peak: Option<f64>,
    pub formula: &'static str,
    /// See [`FENCED_NOTE`].
    pub uses_fenced_duration: bool,
    /// Its counters come from more than one run, so it can stray, even past its peak.
    pub spans_passes: bool,
}

/// A counter as collected. Each list has an entry for each variant.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CounterRow {
    pub name: String,
    pub per_launch: Vec<Option<f64>>,
    pub total: Vec<Option<f64>>,
}

impl SpeedOfLight {
    /// `None` stands for a variant without counters, and is returned when all are.
    pub fn of(variants: &[Option<Measured>]) -> Option<Self> {
        let measured = || variants.iter().flatten();
        let family = measured().find(|variant| variant.gpu.is_some()).or(measured().next())?.family();
        let row = |metric: &'static Metric| {
            let read = |variant: &Option<Measured>| match variant {
                Some(variant) if variant.family() == family => variant.read(metric),
                _ => Reading::NotCollected { missing: Vec::new() },
            };
            let readings: Vec<_> = variants.iter().map(read).collect();
            let collected = readings.iter().any(|r| !matches!(r, Reading::NotCollected { .. }));
            let shown = collected || metric.presets.contains(&Preset::SpeedOfLight);
            shown.then_some(MetricRow { name: &metric.name, unit: &metric.unit, readings })
        };
        let blocks = family
            .model()
            .blocks
            .iter()
            .map(|block| BlockReadings { name: &block.name, metrics: block.metrics.iter().filter_map(row).collect() });
        let mut summary =
            Self { family, blocks: blocks.collect(), counters: counter_rows(variants), notes: Vec::new() };
        let notes = [
            (summary.values().any(|value| value.uses_fenced_duration), FENCED_NOTE),
            (
                measured().any(|variant| variant.gpu.is_none()),
                "There is no agent_info.csv, so the GPU's family is inferred from its register counts, and figures \
                 that depend on its size are unknown.",
            ),
            (
                measured().any(|variant| variant.family() != family),
                "Some variants ran on another family of GPU, so only their counters are listed.",
            ),
        ];
        let notes = notes.into_iter().filter(|(applies, _)| *applies);
        summary.notes = notes.map(|(_, note)| note.to_owned()).collect();
        Some(summary)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let readings = self.blocks.iter().flat_map(|block| &block.metrics).flat_map(|m| &m.readings);
        readings.filter_map(Reading::value)
    }
}

fn counter_rows(variants: &[Option<Measured>]) -> Vec<CounterRow> {
    let mut names = BTreeSet::new();
    for variant in variants.iter().flatten() {
        names.extend(variant.counters.passes.iter().flat_map(|pass| pass.means.keys()));
        names.extend(variant.expressions.keys());
    }
    let rows = names.into_iter().map(|name| {
        let cells = variants.iter().map(|variant| {
            let variant = variant.as_ref()?;
            let mean = variant.counter(name, &variant.counters.passes, 0).filter(|v| v.is_finite())?;
            Some((mean, mean * variant.counters.launches as f64))
        });
        let (per_launch, total) = cells.map(Option::unzip).unzip();
        CounterRow { name: name.clone(), per_launch, total }
    });
    rows.collect()
}

/// `X_sum` is what the file holds for `X`.
fn mean_in(pass: &PassCounters, name: &str) -> Option<f64> {
    pass.means.get(name).or_else(|| pass.means.get(&format!("{name}_sum"))).copied()
}

impl Measured<'_> {
    /// Stored expressions come from a session's files, which could have been edited into a loop.
    const MAX_DEPTH: usize = 6;

    fn family(&self) -> Family {
        match self.gpu {
            Some(gpu) => Family::of(&gpu.architecture),
            // Every RDNA wave gets 128 scalar registers, and no CDNA wave gets that many.
            None if self.counters.kernel.sgprs == Some(128) => Family::Rdna,
            None => Family::Cdna,
        }
    }

    fn property(&self, name: &str) -> Option<f64> {
        let gpu = self.gpu?;
        match name {
            "ghz" => Some(gpu.properties.get("max_engine_clk_fcompute")? / 1000.0),
            _ => {
                (gpu.properties.get(name).copied()).or_else(|| self.family().model().constant(&gpu.architecture, name))
            }
        }
    }

    fn counter(&self, name: &str, passes: &[PassCounters], depth: usize) -> Option<f64> {
        passes.iter().find_map(|pass| mean_in(pass, name)).or_else(|| {
            let expression = self.expressions.get(name).filter(|_| depth < Self::MAX_DEPTH)?;
            expression.evaluate(&|name| self.property(name).or_else(|| self.counter(name, passes, depth + 1)))
        })
    }

    fn read(&self, metric: &'static Metric) -> Reading {
        let architecture = self.gpu.map(|gpu| gpu.architecture.as_str());
        let mut attempts = metric.formulas(architecture).iter().map(|formula| self.evaluate(metric, formula));
        let first = attempts.next().unwrap_or(Reading::NotCollected { missing: Vec::new() });
        match first {
            Reading::NotCollected { .. } => {
                attempts.find(|reading| !matches!(reading, Reading::NotCollected { .. })).unwrap_or(first)
            }
            _ => first,
        }
    }

    fn evaluate(&self, metric: &Metric, formula: &'static Formula) -> Reading {
        let names = formula.expression.counters();
        // A counter may be in several passes; the one that has the whole formula is consistent.
        let all = self.counters.passes.as_slice();
        let has = |pass: &PassCounters, name: &&str| mean_in(pass, name).is_some();
        let whole = all.iter().find(|pass| names.iter().all(|name| has(pass, name)));
        let passes = whole.map_or(all, std::slice::from_ref);
        let timed = passes.iter().find(|pass| names.iter().any(|name| has(pass, name)));
        let value_of = |name: &str| match name {
            "ns" => timed.or(passes.first())?.fenced_ns,
            _ => self.property(name).or_else(|| self.counter(name, passes, 0)),
        };

        let mut used = BTreeSet::new();
        formula.expression.walk(&mut |part| {
            if let Expression::Name(name) = part {
                used.insert(name.as_str());
            }
        });
        let Some(value) = formula.expression.evaluate(&value_of) else {
            let missing = used.into_iter().filter(|name| value_of(name).is_none());
            let missing = missing.map(|name| match name {
                "ns" => "timestamps",
                _ if names.contains(&name) => name,
                _ => "the GPU's properties",
            });
            let missing: BTreeSet<_> = missing.map(str::to_owned).collect();
            return Reading::NotCollected { missing: Vec::from_iter(missing) };
        };
        if !value.is_finite() {
            return Reading::NoActivity;
        }
        let peak = match &metric.peak {
            Some(peak) => peak.expression.evaluate(&|name| self.property(name)),
            None => (metric.unit == "%").then_some(100.0),
        };
        Reading::Measured(Value {
            value,
            peak,
            percent_of_peak: peak.map(|peak| 100.0 * value / peak),
            formula: &formula.text,
            uses_fenced_duration: used.contains("ns"),
            spans_passes: whole.is_none(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counters::merge::merge;
    use crate::formats::counter_csv::read_from;

    /// One launch of 1,000 ns in each pass, on a 40-CU gfx1151 at 2.5 GHz.
    fn summary(passes: &[&[(&str, u64)]], derived: &[(&str, &str)]) -> SpeedOfLight {
        summary_on("gfx1151", passes, derived)
    }

    fn summary_on(architecture: &str, passes: &[&[(&str, u64)]], derived: &[(&str, &str)]) -> SpeedOfLight {
        let run = |counters: &&[(&str, u64)]| {
            let rows = counters.iter().map(|(name, value)| format!("1,k,{name},{value},5,1005\n"));
            let header = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n";
            read_from((header.to_owned() + &rows.collect::<String>()).as_bytes()).unwrap()
        };
        let merged = merge(&passes.iter().map(run).collect::<Vec<_>>()).unwrap();
        let properties = [("cu_count", 40.0), ("wave_front_size", 32.0), ("max_engine_clk_fcompute", 2500.0)];
        let gpu = Gpu { architecture: architecture.into(), properties: properties.into(), ..Gpu::default() };
        let expressions = derived.iter().map(|(n, text)| (n.to_string(), text.parse().unwrap())).collect();
        let measured = Measured { counters: &merged[0], gpu: Some(&gpu), expressions: &expressions };
        SpeedOfLight::of(&[Some(measured), None]).unwrap()
    }

    fn reading(summary: &SpeedOfLight, name: &str) -> Reading {
        let mut metrics = summary.blocks.iter().flat_map(|block| &block.metrics);
        metrics.find(|metric| metric.name == name).unwrap().readings[0].clone()
    }

    fn value(summary: &SpeedOfLight, name: &str) -> Value {
        match reading(summary, name) {
            Reading::Measured(value) => value,
            other => panic!("{name}: {other:?}"),
        }
    }

    #[test]
    fn a_rate_has_its_peak_and_says_that_its_duration_is_fenced() {
        let summary = summary(&[&[("SQ_INSTS_VALU_sum", 100_000)]], &[]);
        let valu = value(&summary, "VALU throughput");
        assert_eq!((valu.value, valu.peak, valu.percent_of_peak), (3200.0, Some(12_800.0), Some(25.0)));
        assert_eq!(summary.notes, [FENCED_NOTE]);
        let blocks: Vec<_> = summary.blocks.iter().map(|block| block.name).collect();
        assert_eq!(blocks, ["Command processor", "SPI", "WGP", "GL0", "GL1", "GL2", "GCEA"]);
    }

    #[test]
    fn fabric_reads_on_gfx950_come_only_from_its_counters_by_size() {
        let by_bubble = [("TCC_BUBBLE", 0), ("TCC_EA0_RDREQ", 1000), ("TCC_EA0_RDREQ_32B", 0), ("FETCH_SIZE", 62)];
        let by_size = [("TCC_EA0_RDREQ_64B", 0), ("TCC_EA0_RDREQ_128B", 1000)];
        let name = "Fabric read bandwidth";
        assert_eq!(value(&summary_on("gfx942", &[&by_bubble], &[]), name).value, 64.0);
        assert_eq!(value(&summary_on("gfx950", &[&by_bubble, &by_size], &[]), name).value, 128.0);
        assert!(matches!(reading(&summary_on("gfx950", &[&by_bubble], &[]), name), Reading::NotCollected { .. }));
    }

    #[test]
    fn missing_idle_and_zero_are_three_different_readings() {
        let pass = [("GL2C_HIT", 7), ("GL1C_REQ", 0), ("GL1C_REQ_MISS", 0), ("SQC_LDS_BANK_CONFLICT", 0)];
        let summary = summary(&[&pass], &[]);
        let missing = vec!["GL2C_MISS".to_owned()];
        assert_eq!(reading(&summary, "GL2 hit rate"), Reading::NotCollected { missing });
        assert_eq!(reading(&summary, "GL1 hit rate"), Reading::NoActivity);
        assert_eq!(value(&summary, "LDS bank conflicts").value, 0.0);
        assert_eq!(summary.counters[0].per_launch, [Some(0.0), None]);
    }

    #[test]
    fn a_ratio_comes_from_one_pass_where_one_has_it_all() {
        let first = [("SQ_WAVE_CYCLES", 50), ("TCP_REQ", 200)];
        let second = [("SQ_WAVE_CYCLES", 200), ("SQ_WAIT_ANY", 100), ("TCP_REQ_MISS", 50)];
        let derived = [("Hits", "reduce(TCP_REQ,sum) - TCP_REQ_MISS"), ("Loop", "Loop")];
        let summary = summary(&[&first, &second], &derived);
        let (wait, hit) = (value(&summary, "Dependency wait"), value(&summary, "GL0 hit rate"));
        assert_eq!((wait.value, wait.spans_passes), (50.0, false));
        assert_eq!((hit.value, hit.spans_passes), (75.0, true));
        assert_eq!((summary.counters[0].total[0], summary.counters[1].total[0]), (Some(150.0), None));
    }
}
