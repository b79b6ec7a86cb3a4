use super::*;

type Counters = &'static [(&'static str, f64)];

fn by_name(counters: Counters) -> BTreeMap<String, f64> {
    counters.iter().map(|(name, value)| (name.to_string(), *value)).collect()
}

#[test]
fn only_counters_that_cannot_be_right_are_doubted() {
    let cases: [(&str, Counters, &[&str]); 11] = [
        ("gfx1151", &[("TCP_GL1_REQ_WRITE_sum", 0.0)], &[]),
        ("gfx1151", &[("TCP_GL1_REQ_WRITE", 0.0), ("TCP_REQ_MISS", 5.0)], &["TCP_GL1_REQ_WRITE"]),
        ("gfx1151", &[("TCP_REQ_sum", 0.0)], &["TCP_REQ_sum"]),
        ("gfx942", &[("TCP_REQ", 0.0), ("TCC_HIT", -1.0)], &["TCC_HIT"]),
        ("gfx1151", &[("SQ_WAVES_sum", 40.0), ("VALUInsts", 9.0), ("GL2C_HIT", 9.0)], &["SQ_WAVES_sum", "VALUInsts"]),
        ("gfx1151", &[("SQ_WAVES", 21.0)], &[]),
        ("gfx1151", &[("SQ_WAVES", 10.0)], &[]),
        ("gfx942", &[("SQ_WAVES", 20.0)], &["SQ_WAVES"]),
        ("gfx900", &[("SQ_INSTS_SALU", 0.0), ("SQ_INSTS_VALU", 0.0)], &["SQ_INSTS_SALU", "SQ_INSTS_VALU"]),
        ("gfx900", &[("SQ_INSTS_SALU", 3.0), ("SQ_INSTS_VALU", 0.0)], &[]),
        ("gfx90a", &[("SQ_INSTS", 0.0)], &["SQ_INSTS"]),
    ];
    for (architecture, counters, expected) in cases {
        let sizes = Measurement { grid: Some((10, 1, 1)), block: Some((64, 1, 1)), ..Measurement::default() };
        let pass = Measurement { counters: by_name(counters), ..sizes };
        assert_eq!(Vec::from_iter(doubts(&pass, architecture).into_keys()), expected, "{architecture} {counters:?}");
    }
}

#[test]
fn a_counter_sticks_when_the_processors_in_use_are_full() {
    let full = f64::from(u32::MAX);
    let gpu = Gpu { properties: by_name(&[("cu_count", 40.0)]), ..Gpu::default() };
    for (gpu, name, value, workgroups, ms, expected) in [
        (Some(&gpu), "SQ_WAVE_CYCLES", 19.5 * full, 4096, 30, true),
        (Some(&gpu), "SQ_WAVE_CYCLES", 10.5 * full, 4096, 30, false),
        (Some(&gpu), "SQ_WAVE_CYCLES", 1.9 * full, 2, 90, true),
        (None, "SQ_WAVE_CYCLES", 20.0 * full, 4096, 30, true),
        (Some(&gpu), "SQ_BUSY_CYCLES_avr", 0.99 * full, 4096, 2000, true),
        (Some(&gpu), "WAVE_DEP_WAIT", 100.0, 4096, 30, true),
        (Some(&gpu), "WAVE_DEP_WAIT", 100.0, 4096, 3, false),
    ] {
        let found = is_stuck(gpu, name, value, Some((workgroups, 1, 1)), Some(ms * 1_000_000));
        assert_eq!(found, expected, "{name} {value}");
    }
}

#[test]
fn matrix_instructions_need_a_counter_of_their_type() {
    let cases: [(Counters, bool); 5] = [
        (&[("SQ_INSTS_MFMA", 100.0), ("SQ_INSTS_VALU_MFMA_MOPS_F16", 0.0)], true),
        (&[("SQ_INSTS_MFMA", 100.0), ("SQ_INSTS_VALU_MFMA_MOPS_F8", 3200.0)], false),
        (&[("SQ_INSTS_MFMA", 100.0), ("SQ_INSTS_VALU_MFMA_MOPS_F16", 160.0), ("SQ_INSTS_VALU_MFMA_F16", 10.0)], true),
        (&[("SQ_VALU_MFMA_BUSY_CYCLES", 9.0), ("SQ_INSTS_VALU_MFMA_MOPS_F16", 0.0)], true),
        (&[("SQ_INSTS_MFMA", 0.0)], false),
    ];
    for (counters, expected) in cases {
        assert_eq!(unexplained_matrix_work(&by_name(counters)).is_some(), expected, "{counters:?}");
    }
}
