//! The legacy `B00P` container: a chain of chunks, each with its own size.

use super::asic::{self, Asic};
use super::contents::{Contents, Load, Stream, Unsound, damaged, is_known_hardware, too_many_chunks};
use super::limits;
use super::samples::SampleChunks;
use super::source::{Fields, Source, Span};

const FILE_HEADER_BYTES: u64 = 56;
const CHUNK_HEADER_BYTES: u64 = 16;

/// Every fixed field that we know lies within this much of a chunk's start.
const FIXED_BYTES: u64 = 1024;

const GPU: u8 = 0;
const STREAM_DESCRIPTION: u8 = 1;
const STREAM: u8 = 2;
const API: u8 = 3;
const RAW_COUNTERS: u8 = 8;
const CODE_OBJECTS: u8 = 9;
const LOADS: u8 = 10;
const DERIVED_COUNTERS: u8 = 128;

pub(super) fn read(source: &mut Source) -> Result<Contents, Unsound> {
    let header = source.bytes_at(0, FILE_HEADER_BYTES)?;
    let mut offset = header.u32_at(16).map_or(0, u64::from);
    if source.size < FILE_HEADER_BYTES.max(offset) {
        return Err(damaged("The file is cut short inside its header."));
    } else if offset < FILE_HEADER_BYTES {
        return Err(damaged("The file's header is broken."));
    }

    let mut walk = Walk::default();
    walk.contents.counters = Some(false);
    let mut chunks = 0;
    while offset < source.size {
        chunks += 1;
        let mut fixed = source.bytes_at(offset, FIXED_BYTES)?;
        let chunk = Span::plain(offset, fixed.u32_at(8).map_or(u64::MAX, u64::from));
        if !chunk.is_within(source.size) || (fixed.len() as u64) < CHUNK_HEADER_BYTES {
            return Err(damaged(format!("The file is cut short inside chunk {chunks}.")));
        } else if chunk.stored < CHUNK_HEADER_BYTES {
            return Err(damaged(format!("Chunk {chunks} is smaller than its own header.")));
        } else if chunks > limits::CHUNKS {
            return Err(too_many_chunks());
        }
        fixed.truncate(chunk.stored as usize);
        walk.chunk(source, chunk, &fixed)?;
        offset += chunk.stored;
    }
    walk.finish()
}

#[derive(Default)]
struct Walk {
    contents: Contents,
    described_streams: usize,
    hardware_version: Option<u32>,
    instructions_requested: Option<bool>,
}

impl Walk {
    fn chunk(&mut self, source: &mut Source, chunk: Span, fixed: &[u8]) -> Result<(), Unsound> {
        match fixed.first().copied() {
            Some(GPU) => {
                self.contents.asic = Asic::parse(fixed, &asic::LEGACY);
                self.contents.gpu.clone_from(&self.contents.asic.name);
            }
            Some(API) => {
                self.contents.api = fixed.u32_at(16).and_then(api_name);
                // Mesa leaves the mode at 0 while it traces instructions.
                let mode = fixed.u32_at(544).filter(|_| self.contents.api == Some("HIP"));
                self.instructions_requested = mode.map(|mode| mode != 0);
            }
            Some(STREAM_DESCRIPTION) => {
                self.described_streams += 1;
                self.hardware_version = fixed.u32_at(20);
            }
            Some(STREAM) => {
                let data = fixed.u32_at(16).zip(fixed.u32_at(20));
                let data = data.map(|(offset, length)| Span::plain(offset.into(), length.into()));
                self.contents.streams.push(Stream {
                    data: data
                        .filter(|data| data.is_within(source.size))
                        .ok_or_else(|| damaged("A thread trace lies outside the file."))?,
                    decodable: is_known_hardware(self.hardware_version),
                    instructions_requested: self.instructions_requested,
                    buffer_full: None,
                });
            }
            Some(kind @ (RAW_COUNTERS | DERIVED_COUNTERS)) if fixed.u32_at(24) > Some(0) => {
                self.contents.counters = Some(true);
                if kind == DERIVED_COUNTERS {
                    self.contents.samples = Some(SampleChunks::Legacy(chunk));
                }
            }
            Some(CODE_OBJECTS) => self.code_objects(source, chunk, fixed.u32_at(28))?,
            Some(LOADS) => {
                let data = source.load(chunk, limits::METADATA_BYTES).unwrap_or_default();
                self.contents.loads = loads(&data).unwrap_or_default();
            }
            _ => {}
        }
        Ok(())
    }

    fn code_objects(&mut self, source: &mut Source, chunk: Span, count: Option<u32>) -> Result<(), Unsound> {
        let mut offset = chunk.offset + 32;
        for _ in 0..count.unwrap_or_default() {
            let length = source.bytes_at(offset, 4)?.u32_at(0).unwrap_or_default();
            let elf = Span::plain(offset + 4, length.into());
            offset = elf.offset + elf.stored;
            let too_many = self.contents.code_objects.len() as u64 >= limits::CHUNKS;
            if length == 0 || offset > chunk.offset + chunk.stored || too_many {
                break;
            }
            self.contents.code_objects.push((elf, None));
        }
        Ok(())
    }

    fn finish(self) -> Result<Contents, Unsound> {
        let mut contents = self.contents;
        let found = contents.streams.len();
        let expected = contents.asic.active_engines.max(self.described_streams);
        // With no index, a missing engine is the only sign of a cut between two chunks.
        if expected == 0 && found == 0 {
            return Err(damaged("The file is cut short before its thread traces."));
        } else if found < expected {
            return Err(damaged(format!(
                "The file is cut short: it has the thread traces of {found} of its {expected} shader engines."
            )));
        }
        contents.streams.retain(|stream| stream.data.len() > 0);
        if contents.streams.is_empty() {
            contents.not_a_profile = Some("The profile's thread trace is empty.".to_owned());
        }
        contents.simulated = contents.gpu.as_ref().is_some_and(|gpu| gpu.to_lowercase().contains("simulated"));
        Ok(contents)
    }
}

fn api_name(api: u32) -> Option<&'static str> {
    match api {
        0 => Some("DirectX 12"),
        1 => Some("Vulkan"),
        3 => Some("OpenCL"),
        5 => Some("HIP"),
        _ => None,
    }
}

fn loads(chunk: &[u8]) -> Option<Vec<Load>> {
    let size = Some(chunk.u32_at(24)? as usize).filter(|&size| size >= Load::RECORD_BYTES)?;
    let records = chunk.get(32..)?.chunks_exact(size).take(chunk.u32_at(28)? as usize);
    Some(records.filter_map(Load::parse).collect())
}
