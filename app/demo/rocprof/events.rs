//! The hardware events of the simulated gfx1151. The names and ids are AMD's; the counts are ours.

use crate::demo::kernel::{Cost, Gpu};

pub const GPU: Gpu = Gpu::RADEON_8060S;
pub const WORKGROUP_PROCESSORS: f64 = GPU.compute_units as f64 / 2.0;

/// Of the bytes read, 90% go in requests of 128, 8% in 64 and 2% in 32.
const REQUESTS_PER_BYTE: f64 = 0.9 / 128.0 + 0.08 / 64.0 + 0.02 / 32.0;

pub struct Event {
    pub name: &'static str,
    pub id: u32,
    pub count: fn(&Cost) -> f64,
    pub description: &'static str,
}

impl Event {
    pub fn block(&self) -> &'static str {
        match self.name.split('_').next().unwrap_or_default() {
            "SQC" => "SQ",
            block => block,
        }
    }
}

const fn event(name: &'static str, id: u32, count: fn(&Cost) -> f64, description: &'static str) -> Event {
    Event { name, id, count, description }
}

#[rustfmt::skip]
pub const EVENTS: &[Event] = &[
    event("GRBM_COUNT", 0, |a| a.cycles, "Clock cycles."),
    event("GRBM_GUI_ACTIVE", 2, |a| a.cycles * 0.99, "Cycles in which the GPU had work."),
    event("GRBM_SPI_BUSY", 11, |a| a.cycles * 0.95, "Cycles in which a wave launcher was busy."),
    event("GRBM_EA_BUSY", 35, |a| (a.memory + a.written) / 88.0, "Cycles in which the memory interface was busy."),
    event("CPC_CPC_STAT_BUSY", 25, |a| a.cycles * 0.96, "Cycles in which the compute command processor was busy."),
    event("CPC_CPC_STAT_IDLE", 26, |a| a.cycles * 0.04, "Cycles in which the compute command processor was idle."),
    event("CPC_CPC_STAT_STALL", 27, |a| a.cycles * 0.03, "Cycles in which the compute command processor was stalled."),
    event("SQ_BUSY_CYCLES", 3, |a| a.cycles * 0.97 * WORKGROUP_PROCESSORS, "Cycles in which a workgroup processor held waves."),
    event("SQ_WAVES", 4, |a| a.waves, "Waves started."),
    event("SQ_WAVE_CYCLES", 24, |a| a.wave_cycles, "Cycles lived, over all waves."),
    event("SQ_WAIT_INST_ANY", 26, |a| a.wave_cycles * 0.16, "Wave cycles waiting to issue any instruction."),
    event("SQ_WAIT_INST_VALU", 27, |a| a.wave_cycles * 0.09, "Wave cycles waiting to issue to the vector ALU."),
    event("SQ_WAIT_INST_SCA", 28, |a| a.wave_cycles * 0.01, "Wave cycles waiting to issue to the scalar unit."),
    event("SQ_WAIT_INST_LDS", 29, |a| a.lds_conflicts * 2.0, "Wave cycles waiting to issue to LDS."),
    event("SQ_WAIT_INST_VMEM", 32, |a| a.wave_cycles * 0.03, "Wave cycles waiting to issue to vector memory."),
    event("SQ_WAIT_ANY", 35, |a| a.waiting, "Wave cycles waiting for any result."),
    event("SQ_WAIT_CNT_VMVS", 37, |a| a.waiting * 0.6, "Wave cycles waiting for vector memory results."),
    event("SQ_WAIT_CNT_LGKM", 38, |a| a.waiting * 0.25, "Wave cycles waiting for LDS or scalar memory results."),
    event("SQ_WAIT_DELAY_ALU", 45, |a| a.waiting * 0.1, "Wave cycles waiting for ALU results."),
    event("SQ_INSTS_ALL", 48, |a| a.valu * 1.2 + a.lds, "Instructions of every kind."),
    event("SQ_INSTS_FLAT", 56, |a| a.vmem, "Flat loads and stores."),
    event("SQ_INSTS_LDS", 57, |a| a.lds, "LDS instructions."),
    event("SQ_INSTS_SALU", 58, |a| a.salu, "Scalar ALU instructions."),
    event("SQ_INSTS_VALU", 62, |a| a.valu, "Vector ALU instructions."),
    event("SQ_INSTS_INTERNAL", 69, |a| a.valu * 0.09, "Instructions that reach no execution unit."),
    event("SQ_INST_LEVEL_TEX_LOAD", 90, |a| a.waiting * 0.7, "Vector loads in flight, added up each cycle."),
    event("SQ_VALU_STARVE", 115, |a| a.waiting * 0.04, "Cycles in which the vector ALU had nothing to run."),
    event("SQ_VMEM_BUS_ACTIVE", 119, |a| a.gl0 / 128.0, "Cycles in which the vector memory bus carried data."),
    event("SQ_VMEM_BUS_STALL", 120, |a| a.gl1 / 1024.0, "Cycles in which the vector memory bus was stalled."),
    event("SQ_INSTS_VALU_DP", 182, |_| 0.0, "Double-precision vector instructions."),
    event("SQC_LDS_BANK_CONFLICT", 256, |a| a.lds_conflicts, "LDS cycles lost to bank conflicts."),
    event("SQC_LDS_IDX_ACTIVE", 261, |a| a.lds + a.lds_conflicts, "LDS cycles spent on indexed accesses."),
    event("SQC_ICACHE_HITS", 270, |a| a.valu / 16.0, "Instruction cache hits."),
    event("SQC_ICACHE_MISSES", 271, |a| a.waves.min(640.0), "Instruction cache misses."),
    event("SQC_TC_INST_REQ", 283, |a| a.waves.min(640.0), "Instruction lines fetched from GL1."),
    event("SQC_TC_DATA_READ_REQ", 284, |a| a.waves / 8.0, "Scalar data lines fetched from GL1."),
    event("SQC_DCACHE_HITS", 294, |a| a.waves * 4.0, "Scalar cache hits."),
    event("SQC_DCACHE_MISSES", 295, |a| a.waves / 8.0, "Scalar cache misses."),
    event("TA_ADDRESSER_BUSY", 11, |a| a.gl0 / 100.0, "Cycles in which addresses were being worked out."),
    event("TA_ADDRESSER_FIFO_BUSY", 12, |a| a.gl0 / 110.0, "Cycles in which the address queue held work."),
    event("TA_ALIGNER_BUSY", 13, |a| a.gl0 / 120.0, "Cycles in which the aligner was busy."),
    event("TA_WRITE_PATH_BUSY", 14, |a| a.written / 50.0, "Cycles in which the write path was busy."),
    event("TA_ALIGNER_CYCLES", 35, |a| a.gl0 / 128.0, "Cycles of work through the aligner."),
    event("TA_FLAT_TOTAL_CYCLES", 42, |a| (a.gl0 + a.written) / 128.0, "Cycles spent on flat memory instructions."),
    event("TA_ADDRESSER_STALLED_CYCLES", 58, |a| a.gl1 / 400.0, "Cycles in which addressing was stalled."),
    event("TA_STORE_WRITE_DATA_INPUT_CYCLES", 98, |a| a.written / 64.0, "Cycles spent taking in store data."),
    event("TA_STORE_WRITE_DATA_OUTPUT_CYCLES", 99, |a| a.written / 64.0, "Cycles spent sending out store data."),
    event("TA_VMEMCMD_CYCLES", 144, |a| (a.gl0 + a.written) / 512.0, "Cycles spent on vector memory commands."),
    event("TA_VMEMREQ_CYCLES", 145, |a| (a.gl0 + a.written) / 256.0, "Cycles spent on vector memory requests."),
    event("TCP_TA_REQ", 2, |a| a.gl0 / 128.0, "Requests from the address unit to GL0."),
    event("TCP_REQ", 9, |a| a.gl0 / 64.0, "GL0 cache line requests."),
    event("TCP_REQ_MISS", 17, |a| a.gl1 / 64.0, "GL0 misses."),
    event("TCP_PENDING_STALL_CYCLES", 54, |a| a.gl1 / 200.0, "Cycles in which GL0 waited for a line on its way."),
    event("GL1C_ARB_RET_LEVEL", 3, |a| a.gl1 / 20.0, "GL1 replies awaiting arbitration, added up each cycle."),
    event("GL1C_GL2_REQ_READ_128B", 5, |a| a.gl2 * 0.9 / 128.0, "128-byte reads from GL1 to GL2."),
    event("GL1C_GL2_REQ_READ_32B", 6, |a| a.gl2 * 0.02 / 32.0, "32-byte reads from GL1 to GL2."),
    event("GL1C_GL2_REQ_READ_64B", 7, |a| a.gl2 * 0.08 / 64.0, "64-byte reads from GL1 to GL2."),
    event("GL1C_REQ", 14, |a| a.gl1 * REQUESTS_PER_BYTE, "GL1 requests."),
    event("GL1C_REQ_MISS", 18, |a| a.gl2 * REQUESTS_PER_BYTE, "GL1 misses."),
    event("GL1C_REQ_READ_128B", 22, |a| a.gl1 * 0.9 / 128.0, "128-byte reads of GL1."),
    event("GL1C_REQ_READ_32B", 23, |a| a.gl1 * 0.02 / 32.0, "32-byte reads of GL1."),
    event("GL1C_REQ_READ_64B", 24, |a| a.gl1 * 0.08 / 64.0, "64-byte reads of GL1."),
    event("GL2C_HIT", 42, |a| (a.gl2 - a.memory) * REQUESTS_PER_BYTE, "GL2 hits."),
    event("GL2C_MISS", 43, |a| a.memory * REQUESTS_PER_BYTE, "GL2 misses."),
    event("GL2C_READ_32_REQ", 73, |a| a.gl2 * 0.02 / 32.0, "32-byte reads of GL2."),
    event("GL2C_READ_64_REQ", 74, |a| a.gl2 * 0.08 / 64.0, "64-byte reads of GL2."),
    event("GL2C_READ_128_REQ", 75, |a| a.gl2 * 0.9 / 128.0, "128-byte reads of GL2."),
    event("GL2C_COMPRESSED_READ_96_REQ", 81, |_| 0.0, "96-byte compressed reads of GL2."),
    event("GL2C_MC_WRREQ", 83, |a| a.written * 1.1 / 64.0, "Writes to memory, of 32 or 64 bytes."),
    event("GL2C_EA_WRREQ_64B", 85, |a| a.written * 0.9 / 64.0, "64-byte writes to memory."),
    event("GL2C_EA_RDREQ_32B", 99, |a| a.memory * 0.02 / 32.0, "32-byte reads from memory."),
    event("GL2C_EA_RDREQ_64B", 100, |a| a.memory * 0.08 / 64.0, "64-byte reads from memory."),
    event("GL2C_EA_RDREQ_96B", 101, |_| 0.0, "96-byte reads from memory."),
    event("GL2C_EA_RDREQ_128B", 102, |a| a.memory * 0.9 / 128.0, "128-byte reads from memory."),
];
