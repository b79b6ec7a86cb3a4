//! What no real file shows: gfx10, several queues, a clock that wraps, and each check that withholds a figure.

use proptest::prelude::*;

use super::files::{asic, chunk, sqtt};
use super::*;
use crate::formats::mutation::{mutated, seeded};
use rgp_capture_model::Figure;

/// In the token that begins a dispatch, and in a wave's start on gfx12.
const SECOND_QUEUE: (u64, u64) = (1 << 14, 1 << 20);

impl Tokens {
    /// Moves on to a tick of the real-time clock, on gfx12.
    fn at(self, tick: u64) -> Self {
        self.token(1 | 5000 << 12, 64).token(1 | 1 << 7 | tick << 12, 64)
    }

    /// A dispatch of one workgroup, which has eight waves.
    fn small(self) -> Self {
        self.launch(GEMM, 1)
    }

    /// Starts a wave in slot 0 of each of these SIMDs.
    fn starts(self, simds: std::ops::Range<u64>, more_bits: u64) -> Self {
        simds.fold(self, |tokens, simd| tokens.token(0b01100 | simd << 7 | more_bits, 32))
    }

    fn ends(self, simds: std::ops::Range<u64>) -> Self {
        simds.fold(self, |tokens, simd| tokens.token(0b10101 | simd << 8, 20))
    }

    fn runs(self, from_tick: u64, to_tick: u64) -> Self {
        self.small().at(from_tick).starts(0..8, 0).at(to_tick).ends(0..8)
    }
}

fn file(tokens: &Tokens, more: &[Chunk]) -> Vec<u8> {
    with_gemm(&[&[asic(), sqtt(tokens.bytes(), false)], more].concat())
}

fn profile(tokens: &Tokens, more: &[Chunk]) -> Profile {
    read_profile(saved(&file(tokens, more)).path()).unwrap()
}

fn figure(profile: &Profile, position: usize, id: &str) -> Result<f64, String> {
    match profile.figures[&position].0[id].clone() {
        Figure::Known { value, .. } => Ok(value),
        Figure::Unknown { reason } => Err(reason),
    }
}

/// A sample every 100 ticks from `first_tick`, each with its L2 requests and hits.
fn counters(first_tick: u64, samples: &[(f64, f64)]) -> Vec<Chunk> {
    let times = (0..samples.len() as u64).flat_map(|sample| (first_tick + 100 * sample).to_le_bytes());
    let series = |index: u8, name: &str, components: &[u32], value: fn(&(f64, f64)) -> f64| {
        let header = record(24, &[(4, &[index]), (8, &[components.len() as u8]), (16, &[name.len() as u8])]);
        let values = samples.iter().map(value).flat_map(f64::to_le_bytes);
        let data = values.chain(components.iter().flat_map(|index| index.to_le_bytes())).chain(name.bytes());
        chunk("DerivedSpmCtr", 1, header, data.collect())
    };
    vec![
        chunk("SpmSession", 2, record(20, &[(12, &[samples.len() as u8])]), times.collect()),
        chunk("SpmCounterData", 2, vec![0; 20], vec![1, 0]),
        series(7, "Hits", &[], |sample| sample.1),
        series(0, "L2 cache hit", &[9, 7], |sample| 100.0 * sample.1 / sample.0),
        series(9, "Requests", &[], |sample| sample.0),
    ]
}

#[test]
fn each_generation_has_its_own_real_time_token_and_its_clock_may_wrap() {
    for (version, flag, shift, bits) in [(2, 2 << 14, 16, 64), (3, 1 << 9, 12, 48), (4, 1 << 7, 12, 64)] {
        let reading = |tick: i64| 1 | flag | tick.cast_unsigned() << shift;
        let tokens = Tokens::of_version(version).small().token(reading(-30), bits).starts(0..8, 0);
        let tokens = tokens.token(0xF8, 8).token(reading(70), bits).ends(0..8);
        assert_eq!(profile(&tokens, &[]).dispatches.at(0).duration_ns, Some(1000), "version {version}");
    }
}

#[test]
fn waves_belong_to_the_open_dispatch_of_their_queue() {
    let second = 0b111_0001 | 2 << 18 | 1 << 20 | 1 << 35 | SECOND_QUEUE.0;
    let tokens = Tokens::gfx12().small().token(second, 64).at(100).starts(0..8, 0);
    let tokens = tokens.at(200).starts(8..11, SECOND_QUEUE.1).write(true, 0x7E, 0).starts(20..22, 0);
    let profile = profile(&tokens.at(300).ends(0..8).at(700).ends(8..22), &[]);
    let times = profile.dispatches.iter().map(|dispatch| (dispatch.start_ns, dispatch.duration_ns));
    assert_eq!(Vec::from_iter(times), [(Some(0), Some(2000)), (Some(1000), Some(5000))]);
    assert_eq!([0, 1].map(|position| figure(&profile, position, id::WAVES)), [Ok(8.0), Ok(3.0)]);
    assert_eq!(profile.kernels[1].name, "unknown kernel");
    assert!(profile.notes.contains(&"Other dispatches ran during the trace's dispatches 1, 2.".to_owned()));
}

#[test]
fn a_failed_check_gives_its_reason_and_no_time() {
    let begun = || Tokens::gfx12().small().at(100).starts(0..8, 0);
    let status = |bit: u32| begun().token(0b101_0001 | 1 << bit, 24).at(200).ends(0..8);
    for (tokens, expected) in [
        (begun().at(200).ends(0..7), "only 7 of its 8 waves end in the trace"),
        (begun().starts(8..9, 0).at(200).ends(0..9), "the trace holds 9 waves, and its grid has 8"),
        (status(19), "the GPU switched to other work during the dispatch"),
        (begun().starts(0..1, 66 << 25).at(200).ends(0..8), "the GPU switched to other work during the dispatch"),
        (begun().token(1 | 1 << 8, 64).at(200).ends(0..8), "the GPU lost trace packets"),
        (Tokens::gfx12().small().starts(0..8, 0).ends(0..8), "the thread trace has no real-time readings"),
        (Tokens::gfx12().runs(200, 100), "the real-time readings run backwards"),
    ] {
        let profile = profile(&tokens, &[]);
        assert_eq!(profile.dispatches.at(0).duration_ns, None, "{expected}");
        for id in [id::TIME_NS, id::ACHIEVED_OCCUPANCY_PERCENT] {
            assert_eq!(figure(&profile, 0, id), Err(expected.to_owned()));
        }
    }
    assert!(profile(&status(20), &[]).notes[0].starts_with("Tracing stalled the GPU"));
}

#[test]
fn without_a_grid_an_unreadable_engine_may_hide_waves() {
    let tokens = Tokens::gfx12().dispatch(GEMM).at(100).starts(0..8, 0).at(200).ends(0..8);
    assert_eq!(figure(&profile(&tokens, &[]), 0, id::TIME_NS), Ok(1000.0));
    let doubted = profile(&tokens, &[sqtt(vec![7; 64], false)]);
    assert_eq!(figure(&doubted, 0, id::TIME_NS).unwrap_err(), "part of the thread trace cannot be read");
}

#[test]
fn lds_is_what_the_dispatch_allocated() {
    let tokens = Tokens::gfx12().write(true, 0x13, 9 << 15).runs(100, 200);
    let profile = profile(&tokens, &[]);
    assert_eq!((profile.kernels[0].lds_bytes, profile.dispatches.at(0).shape.lds_bytes), (Some(64), Some(4608)));
    assert_eq!(inspect(&file(&tokens, &[])).launches[0].kernel.as_ref().unwrap().lds_bytes, Some(4608));
}

#[test]
fn a_percentage_is_a_sum_over_a_sum_of_the_dispatchs_own_samples() {
    let samples = [(9.0, 9.0), (9.0, 9.0), (10.0, 0.0), (90.0, 90.0), (9.0, 9.0)];
    let one = Tokens::gfx12().runs(120, 280);
    let hits = |tokens: &Tokens, chunks: &[Chunk]| figure(&profile(tokens, chunks), 0, id::L2_HIT_PERCENT);
    assert_eq!(hits(&one, &counters(0, &samples)), Ok(90.0));
    for (tokens, chunks, expected) in [
        (one.clone(), counters(130, &samples), "do not cover"),
        (one.clone(), counters(0, &samples[..3]), "do not cover"),
        (one.clone().runs(285, 390), counters(0, &samples), "another dispatch"),
        (one.clone(), counters(0, &[(0.0, 0.0); 5]), "counted nothing"),
        (one.clone(), counters(0, &[(f64::NAN, 0.0); 5]), "cannot be read"),
        (one.clone(), counters(0, &samples)[..2].to_vec(), "only raw counters"),
    ] {
        assert!(hits(&tokens, &chunks).unwrap_err().contains(expected), "{expected}");
    }
}

#[test]
fn a_file_that_is_no_whole_profile_is_refused() {
    for bytes in [with_gemm(&[]), file(&gemm(), &[])[..99].to_vec()] {
        assert_eq!(read_profile(saved(&bytes).path()).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}

fn sound_files() -> [Vec<u8>; 2] {
    let tokens = Tokens::gfx12().small().at(120).starts(0..8, 0).instructions(40).at(280).ends(0..8).runs(520, 600);
    let derived =
        record(108, &[(0, &[128]), (8, &[108]), (16, &[44]), (24, &[2]), (32, &[1]), (60, &[32, 0, 0, 0, 24])]);
    [file(&tokens, &counters(0, &[(2.0, 1.0); 8])), [legacy(&tokens, &[gemm_elf()]), derived].concat()]
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_mutated_trace_gives_sane_figures_or_none(
        bytes in prop_oneof![mutated(sound_files()[0].clone()), mutated(sound_files()[1].clone())],
    ) {
        let profile = read_profile(saved(&bytes).path()).unwrap_or_default();
        prop_assert_eq!(profile.figures.len(), profile.dispatches.len());
        for figures in profile.figures.values() {
            prop_assert!(figures.0.keys().filter_map(|id| figures.value(id)).all(|value| value >= 0.0));
        }
    }
}
