//! The `B00P` container, which drivers before 25.30 write.

use std::io::{self, Seek, SeekFrom, Write};

use super::counters::{DESCRIPTION, RAW_COUNTERS, Samples, Series};
use super::record::{Record, pad};
use super::{
    CUS_PER_ENGINE, DEVICE_ID, ENGINES, MEMORY_BUS_BITS, MEMORY_HZ, Module, SHADER_HZ, SQTT_VERSION, TIMESTAMP_HZ,
    Trace, VRAM_BYTES, cu_mask, tokens,
};

const HIP: u32 = 5;
const GFX12: u32 = 16;

/// The fixed part of a chunk.
fn chunk(kind: u8, (major, minor): (u16, u16), size: usize) -> Record {
    Record::new(size).bytes(0, &[kind]).u16(4, minor).u16(6, major)
}

fn add(out: &mut impl Write, chunk: Record) -> io::Result<()> {
    let size = narrow(chunk.0.len() as u64)?;
    out.write_all(&chunk.u32(8, size).0)
}

fn narrow(size: u64) -> io::Result<u32> {
    let size = i32::try_from(size).map_err(|_| io::Error::other("a legacy trace ends at 2 GB"))?;
    Ok(size.cast_unsigned())
}

pub fn write(trace: &Trace, modules: &[Module], out: &mut (impl Write + Seek)) -> io::Result<()> {
    let header = Record::new(56).bytes(0, b"B00P").u32(4, 1).u32(8, 6).u32(16, 56);
    out.write_all(&header.u32(32, 1).u32(40, 126).0)?;
    add(out, chunk(7, (0, 0), 112).text(16, 16, "simulated"))?;
    add(out, gpu(trace))?;
    let instructions = trace.instruction_engines != 0;
    add(out, chunk(3, (0, 2), 560).u32(16, HIP).u32(544, instructions.into()))?;

    let objects = modules.iter().flat_map(|module| {
        let mut elf = module.elf.clone();
        pad(&mut elf, 4);
        Record::new(4).u32(0, elf.len() as u32).followed_by(&elf).0
    });
    let objects: Vec<u8> = objects.collect();
    let loads: Vec<u8> = modules.iter().flat_map(Module::load_event).collect();
    let correlations: Vec<u8> =
        modules.iter().flat_map(|module| Record::new(88).u64(0, module.hash).bytes(8, &module.full_hash()).0).collect();
    for (table, size, records) in [
        (chunk(9, (0, 0), 32), 32 + objects.len() as u32, objects),
        (chunk(10, (1, 0), 32), 40, loads),
        (chunk(11, (0, 0), 32), 88, correlations),
    ] {
        let table = table.u32(16, narrow(out.stream_position()?)?).u32(24, size);
        add(out, table.u32(28, modules.len() as u32).followed_by(&records))?;
    }

    for engine in trace.engines() {
        add_stream(trace, modules, engine, out)?;
    }
    if trace.has_counters() {
        let samples = Samples::of(trace);
        add(out, raw_counters(&samples))?;
        add(out, derived_counters(&samples))?;
    }
    Ok(())
}

fn gpu(trace: &Trace) -> Record {
    chunk(0, (0, 5), 768)
        .u64(24, SHADER_HZ)
        .u64(32, MEMORY_HZ)
        .u32(40, DEVICE_ID)
        .u32(56, ENGINES)
        .u32(60, CUS_PER_ENGINE)
        .u32(64, 2)
        .u32(68, 16)
        .u32(96, GFX12)
        .u64(128, VRAM_BYTES)
        .u32(136, MEMORY_BUS_BITS)
        .text(152, 256, &trace.gpu)
        .u64(424, TIMESTAMP_HZ)
        .u64(432, SHADER_HZ)
        .u64(440, MEMORY_HZ)
        .bytes(460, &cu_mask())
}

fn add_stream(trace: &Trace, modules: &[Module], engine: u32, out: &mut (impl Write + Seek)) -> io::Result<()> {
    let index = [engine as u8];
    add(out, chunk(1, (0, 2), 32).bytes(1, &index).u32(16, engine).u32(20, SQTT_VERSION))?;
    let start = out.stream_position()?;
    let header = chunk(2, (0, 0), 24).bytes(1, &index).u32(16, narrow(start + 24)?);
    out.write_all(&header.0)?;
    let length = tokens::write(trace, modules, engine, out)?;
    out.seek(SeekFrom::Start(start))?;
    out.write_all(&header.u32(8, narrow(24 + length)?).u32(20, narrow(length)?).0)?;
    out.seek(SeekFrom::Start(start + 24 + length))?;
    Ok(())
}

fn raw_counters(samples: &Samples) -> Record {
    const PREAMBLE: usize = 40;
    const ENTRY: usize = 20;
    let mut database = chunk(8, (2, 0), PREAMBLE)
        .u32(20, PREAMBLE as u32)
        .u32(24, samples.count)
        .u32(28, RAW_COUNTERS.len() as u32)
        .u32(32, ENTRY as u32)
        .u32(36, samples.interval)
        .followed_by(&samples.time_bytes());
    let first_value = database.0.len() - PREAMBLE + RAW_COUNTERS.len() * ENTRY;
    let mut values = Vec::new();
    for (block, event) in RAW_COUNTERS {
        let offset = (first_value + values.len()) as u32;
        let entry = Record::new(ENTRY).u32(0, block).u32(8, event).u32(12, offset);
        database = database.followed_by(&entry.u32(16, 2).0);
        values.extend(samples.raw_value_bytes(event));
    }
    database.followed_by(&values)
}

fn derived_counters(samples: &Samples) -> Record {
    let mut database = chunk(128, (0, 0), 44)
        .u32(16, 44)
        .u32(24, samples.count)
        .u32(32, samples.counters.len() as u32)
        .u32(36, samples.components.len() as u32)
        .u32(40, samples.interval)
        .followed_by(&samples.time_bytes());
    let counter = |series: &Series| Record::new(24).u32(16, series.components.len() as u32).u32(20, series.unit);
    let component = |series: &Series| Record::new(20).u32(16, series.unit);
    let all = || samples.counters.iter().chain(&samples.components);
    let fixed_parts = samples.counters.iter().map(counter).chain(samples.components.iter().map(component));
    for (fixed, series) in fixed_parts.zip(all()) {
        let name = series.name;
        let name_offset = fixed.0.len() as u32;
        let record = fixed.u32(4, name_offset).u32(8, name.len() as u32).u32(12, DESCRIPTION.len() as u32);
        let record = record.followed_by(name.as_bytes()).followed_by(DESCRIPTION.as_bytes()).words(&series.components);
        let size = record.0.len() as u32;
        database = database.followed_by(&record.u32(0, size).0);
    }
    all().fold(database, |database, series| database.followed_by(&series.value_bytes()))
}
