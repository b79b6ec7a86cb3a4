//! Seeded damage to sound inputs, for the readers' property tests.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// The bytes with a few short runs overwritten, added or removed.
pub(crate) fn mutated(sound: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), select(&b"\x00\x01\xFF\xFF\n\",:(<09"[..])];
    let edit = (any::<Index>(), prop::collection::vec(byte, 1..9), 0..8_u8);
    prop::collection::vec(edit, 1..6).prop_map(move |edits| {
        let mut bytes = sound.clone();
        for (place, run, how) in edits {
            let start = place.index(bytes.len());
            let end = (start + run.len()).min(bytes.len());
            match how {
                0 => {
                    bytes.splice(start..start, run);
                }
                1 => {
                    bytes.drain(start..end);
                }
                _ => {
                    bytes.splice(start..end, run);
                }
            }
        }
        bytes
    })
}

/// The text as Windows PowerShell saves it.
pub(crate) fn utf16_with_crlf(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
