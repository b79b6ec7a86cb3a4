//! Builds RDF containers and code objects around token streams.

/// Little-endian fields at their offsets, in `size` bytes.
pub(crate) fn record(size: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for (offset, field) in fields {
        bytes[*offset..offset + field.len()].copy_from_slice(field);
    }
    bytes
}

fn long(value: usize) -> [u8; 8] {
    (value as u64).to_le_bytes()
}

#[derive(Clone)]
pub(crate) struct Chunk {
    pub name: &'static str,
    pub version: u8,
    pub header: Vec<u8>,
    pub data: Vec<u8>,
    /// The size once unpacked, when the data is compressed.
    pub unpacked: Option<usize>,
}

pub(crate) fn chunk(name: &'static str, version: u8, header: Vec<u8>, data: Vec<u8>) -> Chunk {
    Chunk { name, version, header, data, unpacked: None }
}

pub(crate) fn rdf(chunks: &[Chunk]) -> Vec<u8> {
    let (mut body, mut index) = (Vec::new(), Vec::new());
    for chunk in chunks {
        let start = 32 + body.len();
        index.extend(record(
            64,
            &[
                (0, chunk.name.as_bytes()),
                (16, &[u8::from(chunk.unpacked.is_some())]),
                (20, &[chunk.version]),
                (24, &long(start)),
                (32, &long(chunk.header.len())),
                (40, &long(start + chunk.header.len())),
                (48, &long(chunk.data.len())),
                (56, &long(chunk.unpacked.unwrap_or(0))),
            ],
        ));
        body.extend(chunk.header.iter().chain(&chunk.data));
    }
    let places = [long(32 + body.len()), long(index.len())].concat();
    [record(32, &[(0, b"AMD_RDF \x03"), (16, &places)]), body, index].concat()
}

/// One engine's stream, from a buffer of 1 MiB.
pub(crate) fn sqtt(tokens: Vec<u8>, instructions_requested: bool) -> Chunk {
    let flags = [u8::from(instructions_requested)];
    chunk("SqttData", 4, record(40, &[(8, &[12]), (24, &long(1 << 20)), (32, &flags)]), tokens)
}

/// A GPU with 3,072 wave slots and a timestamp clock of 100 MHz.
pub(crate) fn asic() -> Chunk {
    let sizes = [6, 16, 2, 16].map(u32::to_le_bytes).concat();
    chunk("AsicInfo", 3, vec![], record(608, &[(24, &long(100_000_000)), (64, &sizes)]))
}

pub(crate) fn load_record(hash: u8, base: u64) -> Vec<u8> {
    record(40, &[(8, &base.to_le_bytes()), (16, &[hash; 16])])
}

/// A code object and its load event, joined by a hash of 16 such bytes.
pub(crate) fn module(hash: u8, base: u64, elf: Vec<u8>) -> [Chunk; 2] {
    [
        chunk("CodeObject", 2, record(24, &[(8, &[hash; 16])]), elf),
        chunk("COLoadEvent", 3, vec![1, 0, 0, 0], load_record(hash, base)),
    ]
}

/// A HIP code object with one kernel, which takes 24 VGPRs.
pub(crate) fn elf(symbol: &str, offset: u64) -> Vec<u8> {
    let metadata = rmp_serde::to_vec(&serde_json::json!({ "amdhsa.kernels": [{
        ".name": symbol, ".args": [{ ".size": 8 }], ".vgpr_count": 24, ".sgpr_count": 18,
        ".group_segment_fixed_size": 64, ".private_segment_fixed_size": 16,
        ".vgpr_spill_count": 3, ".sgpr_spill_count": 2, ".wavefront_size": 32,
    }]}))
    .unwrap();
    let length = (metadata.len() as u32).to_le_bytes();
    let note = record(20 + metadata.len(), &[(0, &[7]), (4, &length), (8, &[32]), (12, b"AMDGPU"), (20, &metadata)]);
    let symbols = record(48, &[(24, &[1]), (28, &[0x12]), (30, &[1]), (32, &offset.to_le_bytes())]);
    let strings = format!("\0{symbol}\0").into_bytes();

    let (mut body, mut sections) = (Vec::new(), vec![0; 64]);
    for (kind, data) in [(7, note), (2, symbols), (3, strings)] {
        let place = [long(64 + body.len()), long(data.len())].concat();
        sections.extend(record(64, &[(4, &[kind]), (24, &place), (40, &[3]), (48, &[4])]));
        body.extend(data);
        body.resize(body.len().next_multiple_of(8), 0);
    }
    let header = record(
        64,
        &[
            (0, b"\x7fELF\x02\x01\x01\x40"),
            (16, &[3, 0, 224, 0, 1]),
            (40, &long(64 + body.len())),
            (58, &[64, 0, 4, 0, 3]),
        ],
    );
    [header, body, sections].concat()
}
