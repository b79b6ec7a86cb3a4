mod containers;
mod figures;
mod files;
mod streams;

use self::files::{Chunk, elf, module, rdf, record};
use super::*;

const BASE: u64 = 0x2000_0100_6000;
const GEMM: u64 = BASE + 0x1700;
const GEMM_NAME: &str = "void gemm<64>(float*)";

/// A token stream, as nibbles.
#[derive(Clone)]
struct Tokens(Vec<u8>);

impl Tokens {
    fn of_version(version: u64) -> Self {
        Self(Vec::new()).token(0b001_0001 | version << 7, 64)
    }

    fn gfx12() -> Self {
        Self::of_version(4)
    }

    fn token(mut self, token: u64, bits: u32) -> Self {
        let nibble = |n: u32| token.checked_shr(4 * n).unwrap_or(0) as u8 & 0xF;
        self.0.extend((0..bits / 4).map(nibble));
        self
    }

    fn write(self, compute: bool, register: u64, value: u32) -> Self {
        self.token(0b1001 | u64::from(compute) << 15 | register << 16 | u64::from(value) << 32, 64)
    }

    fn marker(self, words: &[u32]) -> Self {
        words.iter().fold(self, |tokens, &word| tokens.write(false, 0xC342, word))
    }

    fn event(self, groups: u32) -> Self {
        self.marker(&[1 << 31, 0, 0, groups, 1, 1])
    }

    fn start(self) -> Self {
        self.token(0b111_0001 | 2 << 18 | 1 << 20 | 1 << 35, 64)
    }

    fn dispatch(self, pc: u64) -> Self {
        [(7, 256), (8, 1), (9, 1), (0xC, (pc >> 8) as u32), (0xD, (pc >> 40) as u32)]
            .into_iter()
            .fold(self, |tokens, (register, value)| tokens.write(true, register, value))
            .start()
    }

    fn launch(self, pc: u64, groups: u32) -> Self {
        self.event(groups).dispatch(pc)
    }

    fn instructions(self, count: usize) -> Self {
        let kinds = [(0xABCDA, 20), (0xFF3, 12), (0x71D, 12), (0x12_3464, 24)];
        let kinds = kinds.into_iter().cycle().take(count);
        kinds.fold(self, |tokens, (token, bits)| tokens.token(token, bits).token(0x5E, 8))
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.chunks(2).map(|pair| pair[0] | pair.get(1).unwrap_or(&0) << 4).collect()
    }
}

fn gemm() -> Tokens {
    Tokens::gfx12().launch(GEMM, 64)
}

fn gemm_elf() -> Vec<u8> {
    elf("_Z4gemmILi64EEvPf", GEMM - BASE)
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn inspect(bytes: &[u8]) -> TraceReport {
    inspect_trace(saved(bytes).path()).unwrap()
}

/// An RDF file of these chunks, with the GEMM loaded.
fn with_gemm(chunks: &[Chunk]) -> Vec<u8> {
    rdf(&[chunks, &module(1, BASE, gemm_elf())].concat())
}

/// A legacy HIP trace of two engines, with these code objects loaded 64 KiB apart.
fn legacy(tokens: &Tokens, objects: &[Vec<u8>]) -> Vec<u8> {
    fn add(file: &mut Vec<u8>, kind: u8, mut chunk: Vec<u8>) {
        chunk[0] = kind;
        let size = (chunk.len() as u32).to_le_bytes();
        chunk[8..12].copy_from_slice(&size);
        file.extend(chunk);
    }
    let word = |value: usize| (value as u32).to_le_bytes();
    let mut file = record(56, &[(0, b"B00P"), (16, &[56])]);
    // Of three engines, the second has no compute units.
    let gpu = [(56, &[3][..]), (152, b"Simulated GPU"), (460, &[1]), (468, &[1])];
    add(&mut file, 0, record(768, &gpu));
    add(&mut file, 3, record(560, &[(16, &[5])]));
    let mut elves = record(32, &[(28, &word(objects.len()))]);
    let mut loads = record(32, &[(24, &[40]), (28, &word(objects.len()))]);
    for (number, object) in (0..).zip(objects) {
        elves.extend(word(object.len()).iter().chain(object));
        loads.extend(files::load_record(0, BASE + (number << 16)));
    }
    add(&mut file, 9, elves);
    add(&mut file, 10, loads);
    for stream in [tokens.bytes(), tokens.bytes()] {
        add(&mut file, 1, record(32, &[(20, &[12])]));
        let place = [word(file.len() + 24), word(stream.len())].concat();
        add(&mut file, 2, record(24 + stream.len(), &[(16, &place), (24, &stream)]));
    }
    file
}
