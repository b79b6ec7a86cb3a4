//! The variants' arithmetic rates against their intensity, under the GPU's roofs.

use schemars::JsonSchema;
use serde::Serialize;

use super::VariantReport;
use rgp_capture_model::numbers::quantity;
use rgp_capture_model::words::listed;
use rgp_capture_model::{Arithmetic, NumberType, Source, Unit, id};
use rgp_capture_profile::analysis::{Peak, Peaks};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Roofline {
    /// In the order of the ranking.
    pub points: Vec<Point>,
    /// An unknown peak draws no roof.
    pub peaks: Peaks,
    /// The peaks of the points' types of arithmetic, the lowest first.
    pub arithmetic: Vec<ArithmeticPeak>,
    /// Where the points and the peaks come from.
    pub caption: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Point {
    pub variant: String,
    pub flops_per_byte: f64,
    pub gflops: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ArithmeticPeak {
    /// Such as `BF16 matrix`.
    pub name: String,
    #[serde(flatten)]
    pub peak: Peak,
}

/// A straight piece of a roof on logarithmic axes, between two (FLOPs for each byte, GFLOP/s).
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Roof {
    pub label: String,
    pub ends: [[f64; 2]; 2],
}

/// Where the type is only assumed and the point lies above that roof, the matrix units' is drawn too.
fn roofs_of(variant: &VariantReport) -> Vec<ArithmeticPeak> {
    let Some(roof) = variant.analysis.roof else { return Vec::new() };
    let is_above = roof.is_assumed && variant.figures.value(id::GFLOPS) > Some(roof.peak.value);
    let matrix = variant.analysis.peaks.fp16_matrix.filter(|_| is_above).map(|peak| (Arithmetic::FP16_MATRIX, peak));
    let roofs = [(roof.arithmetic, roof.peak)].into_iter().chain(matrix);
    roofs.map(|(arithmetic, peak)| ArithmeticPeak { name: arithmetic.to_string(), peak }).collect()
}

impl Roofline {
    /// Of the variants on the same GPU as the first that has a point.
    pub(super) fn of(variants: &[VariantReport], order: &[usize]) -> Option<Self> {
        let point = |variant: &VariantReport| {
            let value = |id| variant.figures.value(id).filter(|value| *value > 0.0);
            Some(Point {
                variant: variant.name.clone(),
                flops_per_byte: value(id::FLOPS_PER_BYTE)?,
                gflops: value(id::GFLOPS)?,
            })
        };
        let shown = || order.iter().map(|at| &variants[*at]).filter(|variant| variant.left_out.is_none());
        let first = shown().find(|variant| point(variant).is_some())?;
        let peaks = first.analysis.peaks;
        let is_stated = |id| first.figures.value(id).is_some();
        let are_counted = first.figures.source(id::GFLOPS) != Some(Source::Stated);
        let flops = if are_counted { "from counters" } else { "as stated" };
        let bytes = if is_stated(id::STATED_BYTES) { "as stated" } else { "from counters" };
        let origin = |what: &str, peak: Option<Peak>| {
            format!("the {what} peak is {}", peak.map_or("unknown", |known| known.origin.title()))
        };
        let plotted = || shown().filter(|variant| variant.gpu == first.gpu && point(variant).is_some());
        let mut arithmetic = Vec::from_iter(plotted().flat_map(roofs_of));
        arithmetic.sort_by(|a, b| a.peak.value.total_cmp(&b.peak.value).then(a.name.cmp(&b.name)));
        arithmetic.dedup();
        let own = first.analysis.roof;
        let caveat = own.and_then(|roof| match roof.arithmetic {
            _ if roof.is_assumed => Some(" The plan's work does not name its type."),
            Arithmetic { is_matrix: false, number: NumberType::Fp16 | NumberType::Fp32 } if are_counted => {
                Some(" A packed instruction counts once, so the true FLOPs can be twice as many.")
            }
            _ => None,
        });
        let origins = match peaks.memory.zip(own.map(|roof| roof.peak)) {
            Some((memory, arithmetic)) if memory.origin == arithmetic.origin => {
                format!("both peaks are {}", memory.origin.title())
            }
            _ => listed(&[origin("memory", peaks.memory), origin("arithmetic", own.map(|roof| roof.peak))]),
        };
        Some(Self {
            points: plotted().filter_map(point).collect(),
            arithmetic,
            peaks,
            caption: format!("FLOPs are {flops} and bytes {bytes}; {origins}.{}", caveat.unwrap_or_default()),
        })
    }

    /// The least and most FLOPs for each byte, then GFLOP/s, to plot. All are powers of ten.
    pub(super) fn ranges(&self) -> [[f64; 2]; 2] {
        let roofs = || self.arithmetic.iter().map(|roof| roof.peak.value);
        let ridges = roofs().filter_map(|roof| Some(roof / self.peaks.memory?.value));
        let decades = |values: Vec<f64>| {
            let (least, most) =
                values.iter().fold((f64::MAX, f64::MIN), |(least, most), it| (least.min(*it), most.max(*it)));
            [(least / 1.5).log10().floor(), (most * 1.5).log10().ceil()].map(|power| 10f64.powf(power))
        };
        let across = decades(self.points.iter().map(|point| point.flops_per_byte).chain(ridges).collect());
        let foot = self.peaks.memory.map(|memory| memory.value * across[0] * 1.5);
        let heights = self.points.iter().map(|point| point.gflops).chain(roofs()).chain(foot);
        [across, decades(heights.collect())]
    }

    /// The roofs within `ranges`.
    pub(super) fn roofs(&self) -> Vec<Roof> {
        let [[left, right], [_, top]] = self.ranges();
        let (gbps, flat) = (self.peaks.memory.map(|peak| peak.value), &self.arithmetic);
        let slope = gbps.map(|gbps| {
            let end = (flat.last().map_or(top, |roof| roof.peak.value) / gbps).min(right);
            Roof { label: quantity(gbps.round(), Unit::Gbps), ends: [[left, left * gbps], [end, end * gbps]] }
        });
        let flat = flat.iter().map(|ArithmeticPeak { name, peak: Peak { value: roof, .. } }| Roof {
            label: format!("{}, {name}", quantity(roof / 1000.0, Unit::Tflops)),
            ends: [[gbps.map_or(left, |gbps| roof / gbps), *roof], [right, *roof]],
        });
        slope.into_iter().chain(flat).collect()
    }
}
