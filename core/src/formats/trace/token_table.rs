//! The thread-trace tokens of each GPU generation, looked up by a token's lowest eight bits.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Generation {
    /// The generation that a header token announces.
    pub(super) fn of_header(token: u64) -> Option<Self> {
        match (token & 0x7F, (token >> 7) & 0x3F) {
            (0b001_0001, 0..=2) => Some(Self::Gfx10),
            (0b001_0001, 3) => Some(Self::Gfx11),
            (0b001_0001, 4) => Some(Self::Gfx12),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Instruction,
    /// Carries nothing that we need.
    Skipped,
    Zeros,
    Header,
    RegisterWrite,
    RegisterInit,
    WaveStart,
    LongWaveStart,
    Timestamp,
    /// No GPU is known to write this, so the stream is noise or we have lost our place in it.
    Undefined,
}

/// Low bits, how many of them, kind, and length in bits on gfx10, gfx11 and gfx12 (0: absent).
/// A later row overrides an earlier one.
#[rustfmt::skip]
const TOKENS: [(u8, u32, Kind, [u8; 3]); 29] = [
    (0b010,      3, Kind::Instruction,   [20, 20, 20]),
    (0b011,      3, Kind::Instruction,   [12, 12, 12]),
    (0b1101,     4, Kind::Instruction,   [12, 12, 12]),
    (0b00100,    5, Kind::Instruction,   [24, 24, 24]),
    (0b0000,     4, Kind::Skipped,       [ 4,  4,  4]), // padding
    (0b00000000, 8, Kind::Zeros,         [ 8,  8,  8]),
    (0b1000,     4, Kind::Skipped,       [ 8,  8,  8]), // time
    (0b1110,     4, Kind::Skipped,       [ 8,  8,  8]),
    (0b1111,     4, Kind::Skipped,       [ 8,  8,  8]),
    (0b1001,     4, Kind::RegisterWrite, [64, 64, 64]),
    (0b1110001,  7, Kind::RegisterInit,  [64, 64, 64]),
    (0b01100,    5, Kind::WaveStart,     [32, 32, 32]),
    (0b11100,    5, Kind::LongWaveStart, [48, 48, 40]),
    (0b10101,    5, Kind::Skipped,       [20, 20, 20]), // wave end
    (0b00101,    5, Kind::Skipped,       [20, 20, 24]), // wave allocation
    (0b10100,    5, Kind::Skipped,       [24, 24, 24]), // wave ready
    (0b0000001,  7, Kind::Timestamp,     [64, 48, 64]),
    (0b0010001,  7, Kind::Header,        [64, 64, 64]),
    (0b0100001,  7, Kind::Skipped,       [64, 64, 72]), // new program counter
    (0b0110001,  7, Kind::Skipped,       [64, 48, 48]), // utilisation
    (0b1010001,  7, Kind::Skipped,       [24, 24, 24]), // miscellaneous
    (0b01100001, 8, Kind::Skipped,       [24, 24, 24]), // event
    (0b11100001, 8, Kind::Skipped,       [32, 32, 32]), // sync event
    (0b00110,    5, Kind::Skipped,       [52, 52,  0]), // shader data
    (0b10110,    5, Kind::Skipped,       [28, 28,  0]),
    (0b0000110,  7, Kind::Skipped,       [ 0,  0, 56]),
    (0b1000110,  7, Kind::Skipped,       [ 0,  0, 32]),
    (0b1100110,  7, Kind::Skipped,       [ 0,  0, 24]), // execution masks
    (0b010110,   6, Kind::Skipped,       [ 0,  0, 48]),
];

/// Three tokens this short can be looked up in one 64-bit load at any nibble.
const MAX_PLAIN_BITS: u8 = 24;

pub(super) struct TokenTable {
    pub tokens: [(Kind, u8); 256],
    /// The length of a short token that needs only counting; 0 for any other.
    pub plain_bits: [u8; 256],
    /// 1 for an instruction, else 0.
    pub instructions: [u8; 256],
}

impl TokenTable {
    pub(super) fn new(generation: Generation) -> Self {
        let mut tokens = [(Kind::Undefined, 8); 256];
        for (pattern, width, kind, lengths) in TOKENS {
            let bits = lengths[generation as usize];
            if bits > 0 {
                tokens.iter_mut().skip(pattern.into()).step_by(1 << width).for_each(|token| {
                    *token = (kind, bits);
                });
            }
        }
        let plain_bits = tokens.map(|token| match token {
            (Kind::Instruction | Kind::Skipped, bits @ ..=MAX_PLAIN_BITS) => bits,
            _ => 0,
        });
        let instructions = tokens.map(|(kind, _)| u8::from(kind == Kind::Instruction));
        Self { tokens, plain_bits, instructions }
    }
}
