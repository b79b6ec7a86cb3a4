//! What each figure is called and how it is written. This is also the one list of table columns.

use std::borrow::Cow;

use crate::counters::Family;
use rgp_capture_model::id;
use rgp_capture_model::numbers::quantity;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Better {
    Lower,
    Higher,
    Neither,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Definition {
    pub id: Cow<'static, str>,
    pub label: Cow<'static, str>,
    pub unit: &'static str,
    pub better: Better,
    /// A figure with a heading is a column of every table of variants.
    pub heading: Option<&'static str>,
}

const fn figure(id: &'static str, label: &'static str, unit: &'static str, better: Better) -> Definition {
    Definition { id: Cow::Borrowed(id), label: Cow::Borrowed(label), unit, better, heading: None }
}

const fn column(
    heading: &'static str,
    id: &'static str,
    label: &'static str,
    unit: &'static str,
    better: Better,
) -> Definition {
    Definition { id: Cow::Borrowed(id), label: Cow::Borrowed(label), unit, better, heading: Some(heading) }
}

use Better::{Higher, Lower, Neither};

/// Most important first. A counter metric that is not here goes by the name that its GPU family gives it.
pub static DEFINITIONS: &[Definition] = &[
    column("Time", id::OPERATION_NS, "Time", "ns", Lower),
    column("Launches", id::LAUNCHES, "Launches", "", Lower),
    column("Span", id::SPAN_NS, "Span", "ns", Lower),
    column("Kernel time", id::TIME_NS, "Kernel time", "ns", Lower),
    column("GFLOP/s", id::GFLOPS, "Arithmetic rate", "GFLOP/s", Higher),
    column("Occupancy", id::OCCUPANCY_WAVES, "Occupancy", "waves", Higher),
    column("VGPRs", id::VGPRS, "VGPRs", "", Neither),
    column("LDS", id::LDS_BYTES, "LDS", "B", Neither),
    column("Spills", id::SPILLS, "Spills", "", Lower),
    column("L2 hit", id::L2_HIT_PERCENT, "L2 hit rate", "%", Higher),
    column("Read GB/s", id::MEMORY_READ_GBPS, "Memory read bandwidth", "GB/s", Neither),
    column("Write GB/s", id::MEMORY_WRITE_GBPS, "Memory write bandwidth", "GB/s", Neither),
    column("AGPRs", id::AGPRS, "AGPRs", "", Neither),
    column("SGPRs", id::SGPRS, "SGPRs", "", Neither),
    column("Scratch", id::SCRATCH_BYTES, "Scratch", "B", Lower),
    figure(id::STEP_NS, "Busy in a step", "ns", Lower),
    figure(id::STEPS, "Steps", "", Neither),
    figure(id::TOTAL_NS, "Busy in all steps", "ns", Lower),
    figure(id::PERIOD_NS, "Step to step", "ns", Lower),
    figure(id::FENCED_NS, "Time under counters", "ns", Lower),
    figure(id::MEMORY_GBPS, "Memory bandwidth", "GB/s", Neither),
    figure(id::MEMORY_READ_BYTES, "Bytes read from memory", "B", Lower),
    figure(id::MEMORY_WRITE_BYTES, "Bytes written to memory", "B", Lower),
    figure(id::FLOPS_PER_BYTE, "Arithmetic intensity (FLOP/B)", "", Neither),
    figure(id::L2_GBPS, "L2 bandwidth", "GB/s", Neither),
    figure(id::L1_HIT_PERCENT, "L1 hit rate", "%", Higher),
    figure(id::L0_HIT_PERCENT, "L0 hit rate", "%", Higher),
    figure(id::SCALAR_CACHE_HIT_PERCENT, "Scalar cache hit rate", "%", Higher),
    figure(id::INSTRUCTION_CACHE_HIT_PERCENT, "Instruction cache hit rate", "%", Higher),
    figure(id::MEMORY_UNIT_BUSY_PERCENT, "Memory unit busy", "%", Neither),
    figure(id::MEMORY_UNIT_STALLED_PERCENT, "Memory unit stalled", "%", Lower),
    figure(id::WRITE_UNIT_STALLED_PERCENT, "Writes stalled", "%", Lower),
    figure(id::LDS_CONFLICT_PERCENT, "Stalled by LDS conflicts", "%", Lower),
    figure("lds_cycles_lost_percent", "LDS time lost to conflicts", "%", Lower),
    figure("dependency_wait_percent", "Dependency wait", "%", Lower),
    figure("issue_wait_percent", "Issue wait", "%", Lower),
    figure("active_lanes_percent", "Active lanes", "%", Higher),
    figure("valu_operations", "Vector operations", "", Lower),
    figure(id::ACHIEVED_OCCUPANCY_PERCENT, "Achieved occupancy", "%", Higher),
    figure("wave_life_ns", "Mean life of a wave", "ns", Neither),
    figure("resident_waves", "Resident waves", "", Neither),
    figure("instructions_per_wave", "Instructions for each wave", "", Neither),
    figure("mix_valu_percent", "Instruction mix: VALU", "%", Neither),
    figure("mix_wmma_percent", "Instruction mix: WMMA", "%", Neither),
    figure("mix_salu_percent", "Instruction mix: SALU", "%", Neither),
    figure("mix_smem_percent", "Instruction mix: scalar memory", "%", Neither),
    figure("mix_vmem_percent", "Instruction mix: vector memory", "%", Neither),
    figure("mix_lds_percent", "Instruction mix: LDS", "%", Neither),
    figure("mix_branch_percent", "Instruction mix: branches", "%", Neither),
    figure("mix_wait_percent", "Instruction mix: waits", "%", Neither),
    figure("mix_other_percent", "Instruction mix: other", "%", Neither),
    figure("traced_waves", "Waves traced for the mix", "", Neither),
    figure(id::STATED_FLOPS, "FLOPs, as stated", "", Neither),
    figure(id::STATED_BYTES, "Bytes, as stated", "B", Neither),
    figure(id::STATIC_LDS_BYTES, "LDS, static part", "B", Neither),
    figure(id::WAVES, "Waves", "", Neither),
    figure(id::WORKGROUPS, "Workgroups", "", Neither),
    figure(id::WORKGROUP_SIZE, "Workgroup size", "", Neither),
    figure(id::WAVE_SIZE, "Wave size", "", Neither),
];

/// A figure that we have never heard of, such as one that the target prints, goes by its id.
pub fn definition(id: &str) -> Definition {
    let metric = || {
        let mut metrics = [Family::Cdna, Family::Rdna].into_iter().flat_map(|family| family.model().metrics());
        metrics.find(|metric| metric.id == id).map(|metric| figure(&metric.id, &metric.name, &metric.unit, Neither))
    };
    let unknown =
        || Definition { id: id.to_owned().into(), label: id.to_owned().into(), ..figure("", "", "", Neither) };
    DEFINITIONS.iter().find(|known| known.id == id).cloned().or_else(metric).unwrap_or_else(unknown)
}

pub fn is_defined(id: &str) -> bool {
    importance(id) < DEFINITIONS.len()
}

/// Where a figure stands among others in a list.
pub fn importance(id: &str) -> usize {
    DEFINITIONS.iter().position(|known| known.id == id).unwrap_or(DEFINITIONS.len())
}

impl Definition {
    pub fn show(&self, value: f64) -> String {
        quantity(value, self.unit)
    }

    /// A time, or a rate: it moves with the kernel's time, and so explains nothing about it.
    pub fn follows_time(&self) -> bool {
        self.unit == "ns" || self.unit.ends_with("/s")
    }
}
