//! The variants' arithmetic rates against their intensity, under the GPU's roofs.

use serde::Serialize;

use super::VariantReport;
use rgp_capture_model::numbers::quantity;
use rgp_capture_model::words::listed;
use rgp_capture_model::{Source, Unit, id};
use rgp_capture_profile::analysis::{Peak, Peaks};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Roofline {
    /// In the order of the ranking.
    pub points: Vec<Point>,
    /// An unknown peak draws no roof.
    pub peaks: Peaks,
    /// Where the points and the peaks come from.
    pub caption: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Point {
    pub variant: String,
    pub flops_per_byte: f64,
    pub gflops: f64,
}

/// A straight piece of a roof on logarithmic axes, between two (FLOPs for each byte, GFLOP/s).
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Roof {
    pub label: String,
    pub ends: [[f64; 2]; 2],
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
        let flops =
            if first.figures.source(id::GFLOPS) == Some(Source::Stated) { "as stated" } else { "from counters" };
        let bytes = if is_stated(id::STATED_BYTES) { "as stated" } else { "from counters" };
        let origin = |what: &str, peak: Option<Peak>| {
            format!("the {what} peak is {}", peak.map_or("unknown", |known| known.origin.title()))
        };
        let origins = match peaks.memory.zip(peaks.fp32_vector) {
            Some((memory, arithmetic)) if memory.origin == arithmetic.origin => {
                format!("both peaks are {}", memory.origin.title())
            }
            _ => listed(&[origin("memory", peaks.memory), origin("arithmetic", peaks.fp32_vector)]),
        };
        Some(Self {
            points: shown().filter(|variant| variant.gpu == first.gpu).filter_map(point).collect(),
            peaks,
            caption: format!("FLOPs are {flops} and bytes {bytes}; {origins}."),
        })
    }

    /// The matrix roof is shown only where a point needs it.
    fn arithmetic_peaks(&self) -> Vec<(&'static str, f64)> {
        let vector = self.peaks.fp32_vector.map(|peak| ("FP32 vector", peak.value));
        let is_above = self.points.iter().any(|point| vector.is_none_or(|(_, roof)| point.gflops > roof));
        vector
            .into_iter()
            .chain(self.peaks.fp16_matrix.filter(|_| is_above).map(|peak| ("FP16 matrix", peak.value)))
            .collect()
    }

    /// The least and most FLOPs for each byte, then GFLOP/s, to plot. All are powers of ten.
    pub(super) fn ranges(&self) -> [[f64; 2]; 2] {
        let roofs = self.arithmetic_peaks();
        let ridges = roofs.iter().filter_map(|(_, roof)| Some(roof / self.peaks.memory?.value));
        let decades = |values: Vec<f64>| {
            let (least, most) =
                values.iter().fold((f64::MAX, f64::MIN), |(least, most), it| (least.min(*it), most.max(*it)));
            [(least / 1.5).log10().floor(), (most * 1.5).log10().ceil()].map(|power| 10f64.powf(power))
        };
        let across = decades(self.points.iter().map(|point| point.flops_per_byte).chain(ridges).collect());
        let foot = self.peaks.memory.map(|memory| memory.value * across[0] * 1.5);
        let heights =
            self.points.iter().map(|point| point.gflops).chain(roofs.iter().map(|(_, roof)| *roof)).chain(foot);
        [across, decades(heights.collect())]
    }

    /// The roofs within `ranges`.
    pub(super) fn roofs(&self) -> Vec<Roof> {
        let [[left, right], [_, top]] = self.ranges();
        let (gbps, flat) = (self.peaks.memory.map(|peak| peak.value), self.arithmetic_peaks());
        let slope = gbps.map(|gbps| {
            let end = (flat.last().map_or(top, |(_, roof)| *roof) / gbps).min(right);
            Roof { label: quantity(gbps.round(), Unit::Gbps), ends: [[left, left * gbps], [end, end * gbps]] }
        });
        let flat = flat.iter().map(|(name, roof)| Roof {
            label: format!("{}, {name}", quantity(roof / 1000.0, Unit::Tflops)),
            ends: [[gbps.map_or(left, |gbps| roof / gbps), *roof], [right, *roof]],
        });
        slope.into_iter().chain(flat).collect()
    }
}
