//! The `AMD_RDF` container, which current drivers write.

use std::io::{self, Seek, SeekFrom, Write};

use rgp_capture_model::SIMULATED_CHUNK;
use serde_json::json;

use super::counters::{DESCRIPTION, RAW_COUNTERS, Samples, USUAL_INTERVAL};
use super::record::{Record, pad};
use super::{
    CUS_PER_ENGINE, DEVICE_ID, ENGINES, MEMORY_BUS_BITS, MEMORY_HZ, Module, SHADER_HZ, SQTT_VERSION, TIMESTAMP_HZ,
    Trace, VRAM_BYTES, cu_mask, tokens,
};

const PCI_BUS: u32 = 3;
const HIP: u32 = 8;

/// A structure that opens with the GPU's PCI id, as most do.
fn for_gpu(size: usize) -> Record {
    Record::new(size).u32(0, PCI_BUS << 16)
}

struct Chunks<'a, W> {
    out: &'a mut W,
    position: u64,
    index: Vec<u8>,
}

impl<W: Write> Chunks<'_, W> {
    fn add(&mut self, name: &str, version: u32, header: &[u8], data: &[u8]) -> io::Result<()> {
        self.out.write_all(data)?;
        self.close(name, version, header, data.len() as u64)
    }

    /// Ends a chunk whose data is written. The index locates the header, so it may come second.
    fn close(&mut self, name: &str, version: u32, header: &[u8], length: u64) -> io::Result<()> {
        let entry = Record::new(64)
            .bytes(0, name.as_bytes())
            .u32(20, version)
            .u64(24, self.position + length)
            .u64(32, header.len() as u64)
            .u64(40, self.position)
            .u64(48, length);
        self.index.extend(entry.0);
        self.position += length + header.len() as u64;
        self.out.write_all(header)
    }
}

pub fn write(trace: &Trace, modules: &[Module], out: &mut (impl Write + Seek)) -> io::Result<()> {
    let header = Record::new(32).bytes(0, b"AMD_RDF ").u32(8, 3);
    out.write_all(&header.0)?;
    let mut chunks = Chunks { out, position: 32, index: Vec::new() };

    chunks.add(SIMULATED_CHUNK, 1, &[], b"Written by rgp-capture's simulator. No GPU ran this.")?;
    chunks.add("AsicInfo", 3, &[], &asic_info(trace))?;
    chunks.add("ApiInfo", 2, &[], &Record::new(8).u32(0, HIP).u16(4, 7).0)?;
    chunks.add("ClockCalibration", 2, &[], &for_gpu(24).u64(8, 2_000).u64(16, 500).0)?;
    add_modules(&mut chunks, modules)?;
    for engine in trace.engines() {
        let length = tokens::write(trace, modules, engine, chunks.out)?;
        chunks.close("SqttData", 4, &sqtt_header(trace, engine, length), length)?;
    }
    if trace.has_counters() {
        add_counters(&mut chunks, &Samples::of(trace))?;
    }
    for failed in &trace.failed_chunks {
        const TEXT_PAYLOAD: u32 = 1;
        let header = Record::new(28).bytes(0, failed.as_bytes()).u32(20, u32::MAX).u32(24, TEXT_PAYLOAD);
        chunks.add("TraceError", 1, &header.0, b"the data was not ready (simulated)\0")?;
    }
    chunks.add("TraceConfig", 1, &[], format!("{}\0", request(trace)).as_bytes())?;
    chunks.add("SystemInfo", 1, &[], system_info(trace).to_string().as_bytes())?;
    let path = format!("{}\0", trace.program);
    let process = Record::new(8).u32(0, trace.pid).u32(4, path.len() as u32);
    chunks.add("TraceProcessInfo", 1, &[], &process.followed_by(path.as_bytes()).0)?;

    let Chunks { out, position, index } = chunks;
    out.write_all(&index)?;
    out.seek(SeekFrom::Start(0))?;
    out.write_all(&header.u64(16, position).u64(24, index.len() as u64).0)
}

fn asic_info(trace: &Trace) -> Vec<u8> {
    for_gpu(608)
        .u64(8, SHADER_HZ)
        .u64(16, MEMORY_HZ)
        .u64(24, TIMESTAMP_HZ)
        .u64(32, SHADER_HZ)
        .u64(40, MEMORY_HZ)
        .u32(48, DEVICE_ID)
        .u32(52, 0xC0)
        .u32(56, 1536)
        .u32(64, ENGINES)
        .u32(68, CUS_PER_ENGINE)
        .u32(72, 2)
        .u32(76, 16)
        .u32(84, 24)
        .u32(100, 2)
        .u16(104, 12)
        .u16(108, 1)
        .u64(136, VRAM_BYTES)
        .u32(144, MEMORY_BUS_BITS)
        .u32(156, 65536)
        .text(160, 256, &trace.gpu)
        .bytes(444, &cu_mask())
        .0
}

fn add_modules(chunks: &mut Chunks<impl Write>, modules: &[Module]) -> io::Result<()> {
    for module in modules {
        let mut elf = module.elf.clone();
        pad(&mut elf, 4);
        chunks.add("CodeObject", 2, &for_gpu(24).bytes(8, &module.full_hash()).0, &elf)?;
    }
    let count = (modules.len() as u32).to_le_bytes();
    let loads: Vec<u8> = modules.iter().flat_map(Module::load_event).collect();
    chunks.add("COLoadEvent", 3, &count, &loads)?;
    // As under HIP, the pipeline hash matches no code object.
    let correlations: Vec<u8> =
        modules.iter().flat_map(|module| for_gpu(96).u64(8, module.hash).u64(16, module.hash.swap_bytes()).0).collect();
    chunks.add("PsoCorrelation", 3, &count, &correlations)
}

fn sqtt_header(trace: &Trace, engine: u32, length: u64) -> Vec<u8> {
    let instructions = trace.traces_instructions_on(engine);
    let buffer = if trace.buffer_full && engine == 0 {
        // The buffer shrinks to fit: filling a real one would take hundreds of megabytes.
        length + 32
    } else {
        u64::from(trace.buffer_megabytes) << if instructions { 22 } else { 20 }
    };
    for_gpu(40).u32(4, engine).u32(8, SQTT_VERSION).u64(24, buffer).u32(32, instructions.into()).0
}

fn add_counters(chunks: &mut Chunks<impl Write>, samples: &Samples) -> io::Result<()> {
    let session = for_gpu(20).u32(8, samples.interval).u32(12, samples.count);
    chunks.add("SpmSession", 2, &session.u32(16, RAW_COUNTERS.len() as u32).0, &samples.time_bytes())?;
    for (block, event) in RAW_COUNTERS {
        let header = for_gpu(20).u32(4, block).u32(12, event).u32(16, 2);
        chunks.add("SpmCounterData", 2, &header.0, &samples.raw_value_bytes(event))?;
    }

    // Counters and their components share one numbering.
    let counters = samples.counters.len() as u32;
    let all = counters + samples.components.len() as u32;
    chunks.add("DerivedSpmSes", 1, &[], &for_gpu(12).u32(4, all).u32(8, 1).0)?;
    for (index, series) in (0..).zip(samples.counters.iter().chain(&samples.components)) {
        let components: Vec<_> = series.components.iter().map(|position| counters + position).collect();
        let header = for_gpu(24).u32(4, index).u32(8, components.len() as u32).u32(12, series.unit);
        let header = header.u32(16, series.name.len() as u32).u32(20, DESCRIPTION.len() as u32);
        let data = Record(series.value_bytes()).words(&components).followed_by(series.name.as_bytes());
        chunks.add("DerivedSpmCtr", 1, &header.0, &data.followed_by(DESCRIPTION.as_bytes()).0)?;
    }
    let group = "Memory";
    let header = for_gpu(20).u32(8, counters).u32(12, group.len() as u32);
    let members = Record::new(0).words(&Vec::from_iter(0..counters));
    chunks.add("DerivedSpmGroup", 1, &header.0, &members.followed_by(group.as_bytes()).0)
}

fn request(trace: &Trace) -> serde_json::Value {
    json!({
        "controller": {"name": "renderop", "config": {
            "enabled": true,
            "renderOpMode": "dispatch",
            "captureMode": if trace.start.is_some() { "absolute" } else { "relative" },
            "preparationStartRenderOp": trace.start.unwrap_or(0),
            "captureRenderOpCount": trace.launches.len(),
            "numPrepRenderOps": 0,
        }},
        "sources": [{"name": "gpuperfexp", "config": {
            "sqtt": {
                "enabled": true,
                "enableInstructionTokens": trace.instruction_engines != 0,
                "seMask": trace.instruction_engines,
                "memoryLimitInMb": trace.buffer_megabytes,
            },
            "spm": {"enabled": trace.counters, "sampleFrequency": USUAL_INTERVAL, "perfCounters": []},
        }}],
    })
}

fn system_info(trace: &Trace) -> serde_json::Value {
    json!({
        "driver": {"packagingVersion": trace.driver, "softwareVersion": "26.1.1"},
        "gpus": [{"name": trace.gpu, "pci": {"bus": PCI_BUS}, "asic": {"numCus": ENGINES * CUS_PER_ENGINE}}],
        "os": {"hostname": "simulated"},
    })
}
