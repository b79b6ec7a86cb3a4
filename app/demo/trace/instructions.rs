//! The instruction tokens of one launch on a traced SIMD. The mix is the launch's; the number is not.

use super::bits::Bits;
use crate::demo::kernel::Cost;

/// A kind of token: its fixed bits, its length, and the lowest bit of a delta of two bits or more.
#[derive(Clone, Copy)]
struct Shape {
    fixed: u64,
    bits: u32,
    delta_bit: u32,
}

const VALU: Shape = Shape { fixed: 0b011, bits: 12, delta_bit: 3 };
const WAIT: Shape = Shape { fixed: 0b1101, bits: 12, delta_bit: 4 };
const WAIT_IN_SLOT_0: Shape = Shape { fixed: 0b00100 | 1 << 8, bits: 24, delta_bit: 5 };
const WAVE_READY: Shape = Shape { fixed: 0b10100, bits: 24, delta_bit: 5 };
/// These two follow ALU and memory instructions, when those are executed.
const ALU_DONE: Shape = Shape { fixed: 0b1110, bits: 8, delta_bit: 4 };
const MEMORY_DONE: Shape = Shape { fixed: 0b1111, bits: 8, delta_bit: 4 };

const fn coded(code: u64) -> Shape {
    Shape { fixed: 0b010 | code << 12, bits: 20, delta_bit: 3 }
}

pub struct Instructions {
    pub bytes: Vec<u8>,
    /// The sum of their deltas.
    pub cycles: u64,
}

impl Instructions {
    /// About `length` bytes for waves in the first `slots`, lasting at most `max_cycles`.
    pub fn new(cost: &Cost, length: usize, slots: u64, max_cycles: u64) -> Self {
        let accesses = cost.vmem + cost.lds;
        let weights = [
            (VALU, cost.valu),
            (coded(0), cost.salu),
            (coded(1), cost.salu / 8.0),
            (coded(3), cost.salu / 4.0),
            (coded(33), cost.vmem),
            (coded(41), cost.lds),
            (WAIT, accesses / 3.0),
            (WAIT_IN_SLOT_0, accesses / 12.0),
            (WAVE_READY, accesses / 12.0),
            (ALU_DONE, cost.valu),
            (MEMORY_DONE, accesses),
        ];
        let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
        let copies = |&(shape, weight): &(Shape, f64)| std::iter::repeat_n(shape, (2048.0 * weight / total) as usize);
        let shapes: Vec<_> = weights.iter().flat_map(copies).collect();

        let mut tokens = Bits::default();
        let mut cycles = 0;
        let mut random = 1_u64;
        while tokens.whole_bytes() < length {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let Shape { fixed, bits, delta_bit } = shapes[(random >> 40) as usize % shapes.len()];
            let delta = ((random >> 38) % 4).min(max_cycles - cycles);
            let slot = if matches!(bits, 12 | 20) { (random >> 30) % slots } else { 0 };
            tokens.push(fixed | delta << delta_bit | slot << 7, bits);
            cycles += delta;
        }
        Self { bytes: tokens.take(), cycles }
    }
}
