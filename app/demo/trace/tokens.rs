//! A shader engine's gfx12 thread trace: bit-packed tokens, lowest bit first.

use std::io::{self, Write};

use rgp_capture_core::model::trace::Container;

use super::record::pad;
use super::{ENGINES, Module, Trace};
use crate::demo::kernel::{Kernel, Launch};

/// Bits 7 to 12 hold 4, for gfx12.
const HEADER: u64 = 0x0913_1008_6870_0211;
/// A register write on micro-engine 1, pipe 0.
const REGISTER_WRITE: u64 = 0b1001 | 1 << 9;
const COMPUTE_REGISTER: u64 = 1 << 15;
/// The register init that starts a wave32 dispatch on that queue.
const DISPATCH: u64 = 0b111_0001 | 1 << 16 | 2 << 18 | 1 << 20 | 1 << 35;
const TIMESTAMP: u64 = 0b000_0001;
const PACKETS_LOST: u64 = TIMESTAMP | 1 << 8;
const WAVE_START: (u64, u32) = (0b01100, 32);
const WAVE_END: (u64, u32) = (0b10101, 20);

/// The tokens of running waves, in about the shares of a real GEMM trace:
/// low bits, how many bits those are, length, and share in 64.
const RUNNING: [(u64, u32, u32, usize); 8] = [
    (0b010, 3, 20, 14),
    (0b011, 3, 12, 13),
    (0b1101, 4, 12, 5),
    (0b00100, 5, 24, 1),
    (0b1110, 4, 8, 17),
    (0b1111, 4, 8, 9),
    (0b1000, 4, 8, 4),
    (0b10100, 5, 24, 1),
];

#[derive(Default)]
struct Tokens {
    bytes: Vec<u8>,
    pending: u128,
    pending_bits: u32,
    marker_words: u64,
}

impl Tokens {
    fn push(&mut self, token: u64, bits: u32) {
        self.pending |= u128::from(token & (u64::MAX >> (64 - bits))) << self.pending_bits;
        self.pending_bits += bits;
        if self.pending_bits >= 64 {
            self.bytes.extend_from_slice(&(self.pending as u64).to_le_bytes());
            self.pending >>= 64;
            self.pending_bits -= 64;
        }
    }

    /// The bytes so far. Four zero bits are a padding token, so this may round up.
    fn take(&mut self) -> Vec<u8> {
        let rest = self.pending_bits.div_ceil(8) as usize;
        self.bytes.extend_from_slice(&self.pending.to_le_bytes()[..rest]);
        (self.pending, self.pending_bits) = (0, 0);
        std::mem::take(&mut self.bytes)
    }

    fn set_register(&mut self, register: u64, value: u32) {
        self.push(REGISTER_WRITE | COMPUTE_REGISTER | register << 16 | u64::from(value) << 32, 64);
    }

    fn marker(&mut self, words: &[u32]) {
        for word in words {
            let register = 0xC342 + self.marker_words % 2;
            self.marker_words += 1;
            self.push(REGISTER_WRITE | register << 16 | u64::from(*word) << 32, 64);
        }
    }

    fn text_marker(&mut self, text: &str) {
        let mut bytes = text.as_bytes().to_vec();
        pad(&mut bytes, 4);
        self.marker(&[5 | 3 << 12, text.len() as u32]);
        for word in bytes.as_chunks().0 {
            self.marker(&[u32::from_le_bytes(*word)]);
        }
    }

    fn dispatch(&mut self, launch: &Launch, number: u32, module_hash: u64, address: u64) {
        let Launch { kernel, grid, block, .. } = *launch;
        let purpose = match kernel {
            Kernel::Copy => 2,
            Kernel::Fill => 5,
            _ => 0,
        };
        self.marker(&[0x8C, module_hash as u32, (module_hash >> 32) as u32]);
        self.marker(&[1 << 31 | purpose << 7, 0, number, grid.0, grid.1, grid.2]);
        self.set_register(0xC, (address >> 8) as u32);
        self.set_register(0xD, (address >> 40) as u32);
        self.set_register(0x13, kernel.lds_bytes().div_ceil(512) << 15 | 0x184);
        self.set_register(7, block.0);
        self.set_register(8, block.1);
        self.set_register(9, block.2);
        self.push(TIMESTAMP | u64::from(number + 1) << 20, 64);
        self.push(DISPATCH, 64);
    }

    fn waves(&mut self, (token, bits): (u64, u32), count: u64) {
        for wave in 0..count {
            self.push(token | (wave % 512) << 9, bits);
        }
    }
}

/// About `length` bytes of instructions and the time between them, the same for the same seed.
fn running_waves(length: usize, seed: u64) -> Vec<u8> {
    let kinds: Vec<_> =
        RUNNING.iter().flat_map(|&(low, known, bits, share)| std::iter::repeat_n((low, known, bits), share)).collect();
    let mut tokens = Tokens::default();
    let mut state = seed;
    while tokens.bytes.len() < length {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (low, known, bits) = kinds[(state >> 32) as usize % kinds.len()];
        tokens.push(low | (state >> 40) << known, bits);
    }
    tokens.take()
}

/// The bytes that a launch's waves take to start and end, over all engines.
pub fn wave_bytes(launch: &Launch) -> u64 {
    launch.groups() * launch.waves_per_group() * u64::from(WAVE_START.1 + WAVE_END.1) / 8
}

/// Workgroups are dealt out with engine 0 last, so a small grid misses the one that is traced.
fn waves_on(engine: u32, launch: &Launch) -> u64 {
    let turn = u64::from((engine + ENGINES - 1) % ENGINES);
    let groups = launch.groups().saturating_sub(turn).div_ceil(ENGINES.into());
    groups * launch.waves_per_group()
}

/// Writes one engine's stream, and returns its length.
pub fn write(trace: &Trace, modules: &[Module], engine: u32, out: &mut impl Write) -> io::Result<u64> {
    let instructions = if trace.traces_instructions_on(engine) {
        running_waves(trace.instruction_bytes, u64::from(engine) + 1)
    } else {
        Vec::new()
    };
    let mut length = 0;
    let mut emit = |bytes: &[u8]| {
        length += bytes.len() as u64;
        out.write_all(bytes)
    };
    let mut tokens = Tokens::default();
    tokens.push(HEADER, 64);
    for (number, launch) in (0..).zip(&trace.launches) {
        let (hash, address) = modules
            .iter()
            .find_map(|module| Some((module.hash, module.address_of(launch.kernel)?)))
            .ok_or_else(|| io::Error::other("a launched kernel is in no module"))?;
        if trace.container == Container::Legacy {
            tokens.text_marker(&launch.kernel.mangled());
        }
        tokens.dispatch(launch, number, hash, address);
        let waves = waves_on(engine, launch);
        tokens.waves(WAVE_START, waves);
        if waves > 0 {
            emit(&tokens.take())?;
            emit(&instructions)?;
        }
        tokens.waves(WAVE_END, waves);
    }
    if trace.packets_lost {
        tokens.push(PACKETS_LOST, 64);
    }
    emit(&tokens.take())?;
    // The hardware writes 32 bytes at a time.
    let padded = length.next_multiple_of(32);
    out.write_all(&vec![0; (padded - length) as usize])?;
    Ok(padded)
}
