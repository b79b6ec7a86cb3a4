//! The `AMD_RDF` container, and the chunks of a profile in it.

use std::io::{BufReader, Read};

use super::asic::{self, Asic};
use super::contents::{Contents, Load, Stream, Unsound, damaged, is_known_hardware, too_many_chunks};
use super::limits;
use super::samples::SampleChunks;
use super::source::{Fields, Packing, Source, Span};
use super::system_info::SystemInfo;
use rgp_capture_model::SIMULATED_CHUNK;

const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 64;

/// The driver has fewer sources of errors than this.
const MAX_ERRORS: usize = 16;

/// The chunks that are read, or whose presence matters.
const WANTED: [&str; 16] = [
    "ApiInfo",
    "AsicInfo",
    "COLoadEvent",
    "CodeObject",
    "DDEvent",
    "DerivedSpmCtr",
    "RawAccelStruc",
    "RawAccelStruct",
    "RmtData",
    "SpmCounterData",
    "SpmSession",
    "SqttData",
    "SystemInfo",
    "TraceConfig",
    "TraceError",
    SIMULATED_CHUNK,
];

struct Chunk {
    name: &'static str,
    version: u32,
    header: Span,
    data: Span,
}

impl Chunk {
    /// Every field that we know lies in the first 64 bytes. Empty when it cannot be read.
    fn header(&self, source: &mut Source) -> Vec<u8> {
        source.bytes_at(self.header.offset, self.header.stored.min(64)).unwrap_or_default()
    }

    fn data(&self, source: &mut Source) -> Option<Vec<u8>> {
        source.load(self.data, limits::METADATA_BYTES)
    }
}

struct Index(Vec<Chunk>);

impl Index {
    fn read(source: &mut Source) -> Result<Self, Unsound> {
        let header = source.bytes_at(0, HEADER_BYTES)?;
        let (Some(version), Some(offset), Some(size)) = (header.u32_at(8), header.u64_at(16), header.u64_at(24)) else {
            return Err(damaged("The file is cut short inside its header."));
        };
        let index = Span::plain(offset, size);
        if version < 3 {
            return Err(damaged(format!("The header gives container version {version}, not 3.")));
        } else if size == 0 {
            return Err(damaged("The file was never finished: it has no index of its chunks."));
        } else if !index.is_within(source.size) {
            return Err(damaged(format!(
                "The file is cut short: it has {} bytes, but its index ends at byte {}.",
                source.size,
                offset.saturating_add(size)
            )));
        } else if offset < HEADER_BYTES || !size.is_multiple_of(ENTRY_BYTES) {
            return Err(damaged("The index of the file's chunks is broken."));
        } else if size / ENTRY_BYTES > limits::CHUNKS {
            return Err(too_many_chunks());
        }

        let file_size = source.size;
        let mut entries = BufReader::new(source.reader(index)?);
        let mut chunks = Vec::new();
        let mut entry = [0; ENTRY_BYTES as usize];
        for number in 1..=size / ENTRY_BYTES {
            entries.read_exact(&mut entry)?;
            let field = |offset| entry.u64_at(offset).unwrap_or_default();
            let packing = match entry[16] {
                0 => Packing::Plain,
                1 => Packing::Zstd { unpacked: field(56) },
                _ => Packing::Unknown,
            };
            let header = Span::plain(field(24), field(32));
            let data = Span { offset: field(40), stored: field(48), packing };
            // An index that was allotted but never written would pass for empty chunks.
            if entry[0] == 0 || !header.is_within(file_size) || !data.is_within(file_size) {
                let reason = format!("Chunk {number} has no name, or lies outside the file.");
                return Err(damaged(reason));
            }
            let name = entry.text_at(0, 16).unwrap_or_default();
            if let Some(name) = WANTED.into_iter().find(|&wanted| wanted == name) {
                let version = entry.u32_at(20).unwrap_or_default();
                chunks.push(Chunk { name, version, header, data });
            }
        }
        Ok(Self(chunks))
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &Chunk> {
        self.0.iter().filter(move |chunk| chunk.name == name)
    }

    fn first(&self, name: &'static str) -> Option<&Chunk> {
        self.all(name).next()
    }

    fn has(&self, name: &'static str) -> bool {
        self.first(name).is_some()
    }
}

pub(super) fn read(source: &mut Source) -> Result<Contents, Unsound> {
    let index = Index::read(source)?;
    let traced = || index.all("SqttData").filter(|chunk| chunk.data.len() > 0);
    let streams: Vec<_> = traced().map(|chunk| stream(source, chunk)).collect();
    let pci_id = traced().next().and_then(|chunk| chunk.header(source).u32_at(0));
    let system = system_info(source, &index).unwrap_or_default();
    let code_objects = index.all("CodeObject").filter(|chunk| chunk.version <= 2);
    let asic = traced_asic(source, &index, pci_id).unwrap_or_default();
    let errors = driver_errors(source, &index);
    let error_for = |names: &[&str]| errors.iter().find(|error| names.contains(&error.chunk.as_str()));
    let counters_failed = error_for(&["SpmSession", "SpmCounterData"]).is_some();
    // Each source reports its own errors, so only the thread trace's own make the file useless.
    let fatal = error_for(&["SqttData"]).or(errors.first().filter(|_| streams.is_empty()));
    let not_a_profile = fatal.map(|error| error.sentence.clone());
    Ok(Contents {
        simulated: index.has(SIMULATED_CHUNK),
        api: api(source, &index),
        gpu: asic.name.clone().or_else(|| system.gpu(pci_id)),
        driver: system.driver_version(),
        asic,
        counters: if counters_failed { Some(false) } else { counters(source, &index) },
        counters_failed,
        samples: sample_chunks(&index).filter(|_| !counters_failed),
        driver_errors: errors.into_iter().map(|error| error.sentence).filter(|_| not_a_profile.is_none()).collect(),
        not_a_profile: not_a_profile.or_else(|| streams.is_empty().then(|| other_kind(&index).to_owned())),
        streams,
        code_objects: code_objects.map(|c| (c.data, c.header(source).array_at(8))).collect(),
        loads: loads(source, &index),
    })
}

fn stream(source: &mut Source, chunk: &Chunk) -> Stream {
    let header = if (3..=5).contains(&chunk.version) { chunk.header(source) } else { Vec::new() };
    let flags = header.u32_at(32).filter(|_| chunk.version >= 4);
    let buffer_size = header.u64_at(24).filter(|&size| size > 0);
    Stream {
        data: chunk.data,
        decodable: is_known_hardware(header.u32_at(8)),
        instructions_requested: flags.map(|flags| flags & 1 == 1),
        // The hardware stops one 32-byte step short of the end, and sets no flag.
        buffer_full: buffer_size.map(|size| chunk.data.len() >= size.saturating_sub(32)),
    }
}

fn api(source: &mut Source, index: &Index) -> Option<&'static str> {
    let chunk = index.first("ApiInfo").filter(|chunk| chunk.version <= 2)?;
    match chunk.data(source)?.u32_at(0)? {
        3 => Some("DirectX 12"),
        4 => Some("Vulkan"),
        6 => Some("OpenCL"),
        8 => Some("HIP"),
        _ => None,
    }
}

/// The traced GPU. The driver describes every GPU in the machine, integrated ones too.
fn traced_asic(source: &mut Source, index: &Index, pci_id: Option<u32>) -> Option<Asic> {
    let alone = index.all("AsicInfo").count() == 1;
    index.all("AsicInfo").find_map(|chunk| {
        let data = chunk.data(source)?;
        match chunk.version {
            // Version 1 lacks only the first eight bytes.
            1 if alone => Some(Asic::parse(&[&[0; 8], data.as_slice()].concat(), &asic::RDF)),
            2 | 3 if alone || data.u32_at(0) == pci_id => Some(Asic::parse(&data, &asic::RDF)),
            _ => None,
        }
    })
}

fn sample_chunks(index: &Index) -> Option<SampleChunks> {
    let times = index.first("SpmSession").filter(|chunk| chunk.version <= 2)?.data;
    let series: Vec<_> = index.all("DerivedSpmCtr").map(|chunk| (chunk.header, chunk.data)).collect();
    (!series.is_empty()).then_some(SampleChunks::Rdf { times, series })
}

fn counters(source: &mut Source, index: &Index) -> Option<bool> {
    let has_values = |name| index.all(name).any(|chunk| chunk.data.len() > 0);
    if index.all("SpmSession").chain(index.all("SpmCounterData")).any(|chunk| chunk.version > 2) {
        return None;
    }
    let Some(session) = index.first("SpmSession") else {
        // Values without their session are a layout that we do not know.
        return (!has_values("SpmCounterData") && !has_values("DerivedSpmCtr")).then_some(false);
    };
    Some(session.header(source).u32_at(12)? > 0 && has_values("SpmCounterData"))
}

fn loads(source: &mut Source, index: &Index) -> Vec<Load> {
    let mut loads = Vec::new();
    for chunk in index.all("COLoadEvent").filter(|chunk| chunk.version == 3) {
        let count = chunk.header(source).u32_at(0).unwrap_or_default() as usize;
        let data = chunk.data(source).unwrap_or_default();
        loads.extend(data.chunks_exact(Load::RECORD_BYTES).take(count).filter_map(Load::parse));
        if loads.len() as u64 > limits::CHUNKS {
            return Vec::new();
        }
    }
    loads
}

struct DriverError {
    /// The name of the chunk that could not be written.
    chunk: String,
    sentence: String,
}

/// The first error for each name of a chunk.
fn driver_errors(source: &mut Source, index: &Index) -> Vec<DriverError> {
    let mut errors: Vec<DriverError> = Vec::new();
    for error in index.all("TraceError") {
        let header = error.header(source);
        let chunk = header.text_at(0, 16).unwrap_or_default();
        if errors.iter().any(|known| known.chunk == chunk) || (errors.len() >= MAX_ERRORS && chunk != "SqttData") {
            continue;
        }
        let subject = if chunk.is_empty() { String::new() } else { format!(" for {chunk}") };
        let text = error.data(source).filter(|_| header.u32_at(24) == Some(1));
        let text = text.and_then(|text| text.text_at(0, 500));
        let text = text.map(|text| format!(": {}", text.trim_end_matches('.'))).unwrap_or_default();
        errors.push(DriverError { chunk, sentence: format!("The driver recorded an error{subject}{text}.") });
    }
    errors
}

fn other_kind(index: &Index) -> &'static str {
    if index.has("SqttData") {
        "The profile's thread trace is empty."
    } else if index.has("DDEvent") {
        "This is a Radeon GPU Detective crash dump (.rgd), not a profile."
    } else if index.has("RmtData") {
        super::MEMORY_TRACE
    } else if index.has("RawAccelStruct") || index.has("RawAccelStruc") {
        "This is a Radeon Raytracing Analyzer scene (.rra), not a profile."
    } else if index.has("TraceConfig") || index.has("CodeObject") {
        "The file holds no thread trace, so it is not a profile."
    } else {
        "This is an RDF file of another kind, not a profile."
    }
}

fn system_info(source: &mut Source, index: &Index) -> Option<SystemInfo> {
    SystemInfo::parse(&index.first("SystemInfo").filter(|chunk| chunk.version <= 1)?.data(source)?)
}
