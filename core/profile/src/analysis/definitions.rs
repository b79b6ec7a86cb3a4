//! What each figure is called and how it is written. This is also the one list of table columns.

use std::borrow::Cow;

use crate::counters::Family;
use rgp_capture_model::numbers::quantity;
use rgp_capture_model::{Unit, id};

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
    pub unit: Unit,
    pub better: Better,
    /// A figure with a heading is a column of every table of variants.
    pub heading: Option<&'static str>,
}

const fn figure(id: &'static str, label: &'static str, unit: Unit, better: Better) -> Definition {
    Definition { id: Cow::Borrowed(id), label: Cow::Borrowed(label), unit, better, heading: None }
}

const fn column(
    heading: &'static str,
    id: &'static str,
    label: &'static str,
    unit: Unit,
    better: Better,
) -> Definition {
    Definition { id: Cow::Borrowed(id), label: Cow::Borrowed(label), unit, better, heading: Some(heading) }
}

use Better::{Higher, Lower, Neither};
use Unit::{Bytes, Count, Gbps, Gflops, Nanoseconds, Percent, Waves};

/// Most important first. A counter metric that is not here goes by the name that its GPU family gives it.
pub static DEFINITIONS: &[Definition] = &[
    column("Time", id::OPERATION_NS, "Time", Nanoseconds, Lower),
    column("Launches", id::LAUNCHES, "Launches", Count, Lower),
    column("Span", id::SPAN_NS, "Span", Nanoseconds, Lower),
    column("Kernel time", id::TIME_NS, "Kernel time", Nanoseconds, Lower),
    column("GFLOP/s", id::GFLOPS, "Arithmetic rate", Gflops, Higher),
    column("Occupancy", id::OCCUPANCY_WAVES, "Occupancy", Waves, Higher),
    column("VGPRs", id::VGPRS, "VGPRs", Count, Neither),
    column("LDS", id::LDS_BYTES, "LDS", Bytes, Neither),
    column("Spills", id::SPILLS, "Spills", Count, Lower),
    column("L2 hit", id::L2_HIT_PERCENT, "L2 hit rate", Percent, Higher),
    column("Read GB/s", id::MEMORY_READ_GBPS, "Memory read bandwidth", Gbps, Neither),
    column("Write GB/s", id::MEMORY_WRITE_GBPS, "Memory write bandwidth", Gbps, Neither),
    column("AGPRs", id::AGPRS, "AGPRs", Count, Neither),
    column("SGPRs", id::SGPRS, "SGPRs", Count, Neither),
    column("Scratch", id::SCRATCH_BYTES, "Scratch", Bytes, Lower),
    figure(id::STEP_NS, "Busy in a step", Nanoseconds, Lower),
    figure(id::STEPS, "Steps", Count, Neither),
    figure(id::TOTAL_NS, "Busy in all steps", Nanoseconds, Lower),
    figure(id::PERIOD_NS, "Step to step", Nanoseconds, Lower),
    figure(id::FENCED_NS, "Time under counters", Nanoseconds, Lower),
    figure(id::MEMORY_GBPS, "Memory bandwidth", Gbps, Neither),
    figure(id::MEMORY_READ_BYTES, "Bytes read from memory", Bytes, Lower),
    figure(id::MEMORY_WRITE_BYTES, "Bytes written to memory", Bytes, Lower),
    figure(id::FLOPS_PER_BYTE, "Arithmetic intensity", Unit::FlopsPerByte, Neither),
    figure(id::L2_GBPS, "L2 bandwidth", Gbps, Neither),
    figure(id::L1_HIT_PERCENT, "L1 hit rate", Percent, Higher),
    figure(id::L0_HIT_PERCENT, "L0 hit rate", Percent, Higher),
    figure(id::SCALAR_CACHE_HIT_PERCENT, "Scalar cache hit rate", Percent, Higher),
    figure(id::INSTRUCTION_CACHE_HIT_PERCENT, "Instruction cache hit rate", Percent, Higher),
    figure(id::MEMORY_UNIT_BUSY_PERCENT, "Memory unit busy", Percent, Neither),
    figure(id::MEMORY_UNIT_STALLED_PERCENT, "Memory unit stalled", Percent, Lower),
    figure(id::WRITE_UNIT_STALLED_PERCENT, "Writes stalled", Percent, Lower),
    figure(id::LDS_CONFLICT_PERCENT, "Stalled by LDS conflicts", Percent, Lower),
    figure("lds_cycles_lost_percent", "LDS time lost to conflicts", Percent, Lower),
    figure("dependency_wait_percent", "Dependency wait", Percent, Lower),
    figure("issue_wait_percent", "Issue wait", Percent, Lower),
    figure("active_lanes_percent", "Active lanes", Percent, Higher),
    figure("lds_unaligned_percent", "Stalled by LDS misalignment", Percent, Lower),
    figure("l1_lookups_per_access", "L1 lookups per access", Count, Lower),
    figure("l2_reads_per_load", "L2 reads per load", Count, Lower),
    figure("vector_memory_latency_cycles", "Vector memory latency", Unit::Cycles, Lower),
    figure("valu_operations", "Vector operations", Count, Lower),
    figure(id::ACHIEVED_OCCUPANCY_PERCENT, "Achieved occupancy", Percent, Higher),
    figure("wave_life_ns", "Mean life of a wave", Nanoseconds, Neither),
    figure("resident_waves", "Resident waves", Count, Neither),
    figure("instructions_per_wave", "Instructions for each wave", Count, Neither),
    figure("mix_valu_percent", "Instruction mix: VALU", Percent, Neither),
    figure("mix_wmma_percent", "Instruction mix: WMMA", Percent, Neither),
    figure("mix_salu_percent", "Instruction mix: SALU", Percent, Neither),
    figure("mix_smem_percent", "Instruction mix: scalar memory", Percent, Neither),
    figure("mix_vmem_percent", "Instruction mix: vector memory", Percent, Neither),
    figure("mix_lds_percent", "Instruction mix: LDS", Percent, Neither),
    figure("mix_branch_percent", "Instruction mix: branches", Percent, Neither),
    figure("mix_wait_percent", "Instruction mix: waits", Percent, Neither),
    figure("mix_other_percent", "Instruction mix: other", Percent, Neither),
    figure("traced_waves", "Waves traced for the mix", Count, Neither),
    figure(id::STATED_FLOPS, "FLOPs, as stated", Count, Neither),
    figure(id::STATED_BYTES, "Bytes, as stated", Bytes, Neither),
    figure(id::STATIC_LDS_BYTES, "LDS, static part", Bytes, Neither),
    figure(id::WAVES, "Waves", Count, Neither),
    figure(id::WORKGROUPS, "Workgroups", Count, Neither),
    figure(id::WORKGROUP_SIZE, "Workgroup size", Count, Neither),
    figure(id::WAVE_SIZE, "Wave size", Count, Neither),
];

/// A figure that we have never heard of, such as one that the target prints, goes by its id.
pub fn definition(id: &str) -> Definition {
    let metric = || {
        let mut metrics = [Family::Cdna, Family::Rdna].into_iter().flat_map(|family| family.model().metrics());
        metrics.find(|metric| metric.id == id).map(|metric| figure(&metric.id, &metric.name, metric.unit, Neither))
    };
    let unknown =
        || Definition { id: id.to_owned().into(), label: id.to_owned().into(), ..figure("", "", Count, Neither) };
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
        self.unit == Nanoseconds || self.unit.is_rate()
    }
}
