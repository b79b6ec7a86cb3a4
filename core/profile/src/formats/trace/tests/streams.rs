use proptest::collection::vec;
use proptest::prelude::*;

use super::files::sqtt;
use super::*;
use crate::formats::mutation::seeded;
use crate::formats::trace::token_table::Generation;

fn traced(tokens: &Tokens) -> TraceReport {
    inspect(&with_gemm(&[sqtt(tokens.bytes(), true)]))
}

fn grids(report: &TraceReport) -> Vec<Option<u32>> {
    report.launches.iter().map(|launch| launch.grid.map(|grid| grid.0)).collect()
}

#[test]
fn each_generation_has_its_own_token_lengths() {
    // Timestamp, allocation, new program counter, utilisation, long wave start, shader data.
    let patterns = [0b000_0001, 0b00101, 0b010_0001, 0b011_0001, 0b11100, 0b000_0110];
    for (version, generation, lengths) in [
        (2, Generation::Gfx10, [64, 20, 64, 64, 48, 52]),
        (3, Generation::Gfx11, [48, 20, 64, 48, 48, 52]),
        (4, Generation::Gfx12, [64, 24, 72, 48, 40, 56]),
    ] {
        let mut tokens = Tokens::of_version(version);
        for (pattern, bits) in patterns.into_iter().zip(lengths) {
            // A token read as too short leaves an undefined nibble; too long, it eats the next.
            tokens = tokens.token(pattern, bits - 4).token(0b0111, 4).instructions(1);
        }
        let scan = scan_tokens(&tokens.bytes());
        assert_eq!((scan.generation, scan.derailed), (Some(generation), false));
        assert_eq!((scan.instructions, scan.waves), (6, 1));
    }
}

#[test]
fn a_long_wave_start_goes_on_in_gfx12() {
    let tokens = gemm().token(0b11100, 40).token(0x03, 8).token(0x07, 8).instructions(2);
    let scan = scan_tokens(&tokens.bytes());
    assert_eq!((scan.instructions, scan.derailed), (2, false));
}

#[test]
fn dispatches_are_counted_in_one_engine_and_named_by_address() {
    let tokens = gemm().launch(BASE + 0x1_0900, 7).event(8).start();
    let [object, load] = module(2, BASE + 0x1_0000, elf("fill", 0x900));
    let engine = || sqtt(tokens.bytes(), false);
    let report = inspect(&with_gemm(&[engine(), engine(), object, load]));
    assert_eq!(grids(&report), [Some(64), Some(7), Some(8)]);
    assert_eq!(report.dispatches.unwrap(), [GEMM_NAME, "fill", "fill"]);

    let elsewhere = traced(&gemm().launch(GEMM + 0x100, 7));
    assert_eq!((grids(&elsewhere), elsewhere.dispatches), (vec![Some(64), Some(7)], None));
}

#[test]
fn the_bind_marker_decides_between_modules_at_one_address() {
    let name = |tokens: Tokens| {
        let [object, load] = module(2, BASE, elf("reloaded", GEMM - BASE));
        inspect(&with_gemm(&[sqtt(tokens.launch(GEMM, 1).bytes(), false), object, load])).dispatches
    };
    let bind = Tokens::gfx12().marker(&[12, 0x0202_0202, 0x0202_0202]);
    assert_eq!(name(bind).unwrap(), ["reloaded"]);
    assert_eq!(name(Tokens::gfx12()), None);
}

#[test]
fn the_text_marker_decides_between_legacy_objects() {
    let objects = [gemm_elf(), elf("fill", GEMM - BASE)];
    let name = |tokens: Tokens| inspect(&legacy(&tokens.launch(GEMM, 1), &objects)).dispatches;
    let text = Tokens::gfx12().marker(&[5, 4, u32::from_le_bytes(*b"fill")]);
    assert_eq!(name(text).unwrap(), ["fill"]);
    assert_eq!(name(Tokens::gfx12()), None);
}

#[test]
fn dispatches_that_disagree_with_their_markers_are_unknown() {
    for tokens in [gemm().start(), gemm().event(2), gemm().event(2).event(3).start().start()] {
        let report = traced(&tokens);
        assert!(report.whole && report.launches.is_empty() && report.dispatches.is_none());
    }
    for tokens in [Tokens::gfx12().dispatch(GEMM), Tokens::gfx12().marker(&[15]).launch(GEMM, 1)] {
        let report = traced(&tokens);
        assert_eq!((grids(&report), report.dispatches), (vec![None], Some(vec![GEMM_NAME.into()])));
    }
}

#[test]
fn instruction_tracing_goes_by_tokens_and_not_by_the_request() {
    let (none, some) = (gemm().bytes(), gemm().instructions(1).bytes());
    let padded = |bytes: &[u8]| [bytes, &[0; 5000]].concat();
    let empty = padded(&Tokens::gfx12().bytes());
    for (case, chunks, expected) in [
        ("one engine of two", vec![sqtt(none.clone(), true), sqtt(some.clone(), true)], Some(true)),
        ("the waves missed", vec![sqtt(padded(&none), true)], Some(false)),
        ("not requested", vec![sqtt(vec![7; 64], false)], Some(false)),
        ("only padding", vec![sqtt(empty, true)], None),
        ("one engine unread", vec![sqtt(none, true), sqtt(vec![0; 64], true)], None),
        ("a newer chunk", vec![Chunk { version: 6, ..sqtt(some, false) }], None),
        ("a newer GPU", vec![sqtt(Tokens::of_version(5).launch(GEMM, 1).bytes(), true)], None),
    ] {
        let report = inspect(&with_gemm(&chunks));
        assert_eq!((report.whole, report.instruction_tracing), (true, expected), "{case}");
    }
}

#[test]
fn lost_packets_are_noted_and_no_stale_address_is_named() {
    assert_eq!(traced(&gemm().token(1 | 1 << 8 | 1 << 7, 64)).packets_lost, Some(false));
    let report = traced(&gemm().token(1 | 1 << 8, 64).event(2).start());
    assert_eq!(report.packets_lost, Some(true));
    assert_eq!(Vec::from_iter(report.launches.iter().map(|l| l.kernel.is_some())), [true, false]);
}

#[test]
fn a_full_buffer_stops_one_step_short_and_may_cut_off_a_dispatch() {
    let filled = |length| {
        let mut bytes = gemm().event(2).bytes();
        bytes.resize(length, 0);
        let report = inspect(&with_gemm(&[sqtt(bytes, false)]));
        (report.buffer_full, report.launches.len())
    };
    assert_eq!(filled((1 << 20) - 32), (Some(true), 1));
    assert_eq!(filled((1 << 20) - 64), (Some(false), 0));
}

#[test]
fn facts_past_the_scan_limit_are_unknown() {
    let long = sqtt(gemm().instructions(150_000).bytes(), true);
    let gather = |chunks: &[Chunk]| {
        let file = saved(&rdf(chunks));
        let mut source = Source::open(file.path()).unwrap();
        let streams = read_container(&mut source).unwrap().1.unwrap().streams;
        let found = evidence::gather(&mut source, &streams, 200_000);
        (found.dispatches.len(), found.instruction_tracing, found.packets_lost)
    };
    assert_eq!(gather(&[long.clone(), sqtt(gemm().bytes(), false)]), (1, Some(true), None));
    assert_eq!(gather(&[long]), (0, Some(true), None));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn noise_proves_nothing(noise in vec(any::<u8>(), 600..3000)) {
        let after = |tokens: Tokens| {
            inspect(&with_gemm(&[sqtt([tokens.bytes(), noise.clone()].concat(), true)]))
        };
        let report = after(gemm());
        prop_assert!(report.whole && report.launches.is_empty());
        prop_assert_eq!((report.instruction_tracing, report.packets_lost), (None, None));
        let sound = gemm().instructions(1).launch(GEMM, 1).instructions(500);
        prop_assert_eq!(after(sound).instruction_tracing, Some(true));
    }

    #[test]
    fn a_scan_is_the_same_however_the_bytes_are_split(
        steps in vec(0..5_u8, 0..80),
        piece in 1..70_usize,
    ) {
        let tokens = steps.iter().fold(Tokens::gfx12(), |tokens, step| match step {
            0 => tokens.launch(GEMM, 1),
            1 => tokens.token(0, 68),
            2 => tokens.token(0b11100, 40).token(0x03, 8).token(0b1000, 8),
            _ => tokens.instructions(5),
        });
        let mut scanner = tokens::Scanner::default();
        tokens.bytes().chunks(piece).for_each(|piece| scanner.feed(piece));
        let scan = scanner.finish();
        let count = |kinds: &[u8]| steps.iter().filter(|step| kinds.contains(step)).count() as u64;
        prop_assert_eq!(
            (scan.derailed, scan.dispatches.len() as u64, scan.waves, scan.instructions),
            (false, count(&[0]), count(&[2]), 5 * count(&[3, 4]))
        );
    }
}
