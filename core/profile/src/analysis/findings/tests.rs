use super::*;
use crate::analysis::join;
use crate::analysis::join::tests::launch;
use rgp_capture_model::{Measurement, Source, id};

/// On a GPU of 20 WGPs, whose memory attains 205 GB/s.
fn found(change: impl Fn(&mut Measurement), figures: &[(&str, f64)]) -> Findings {
    let mut run = launch("gfx1151");
    change(&mut run);
    for (id, value) in figures {
        run.figures.set(id, *value, Source::Traced);
    }
    findings(&join(&[&run], &[]))
}

type Figures = &'static [(&'static str, f64)];

fn codes(change: impl Fn(&mut Measurement), figures: Figures) -> Vec<&'static str> {
    found(change, figures).found.iter().map(|finding| finding.code).collect()
}

#[test]
fn a_rule_without_its_figures_is_silent_and_names_its_topic() {
    let plain = found(|_| {}, &[(id::LDS_CONFLICT_PERCENT, 0.0)]);
    assert_eq!(plain.found, []);
    assert!(plain.unmeasured.contains(&"memory traffic") && !plain.unmeasured.contains(&"LDS conflicts"));
}

#[test]
fn every_rule_can_fire_and_fills_in_its_texts() {
    const IDLE: [(&str, f64); 2] = [("memory_gbps", 1.0), ("valu_busy_percent", 1.0)];
    const WAITS: [(&str, f64); 2] = [("dependency_wait_percent", 60.0), ("issue_wait_percent", 10.0)];
    let of_figures: &[(Figures, &str)] = &[
        (
            &[("memory_read_gbps", 100.0), ("memory_write_gbps", 100.0)],
            "Bound by memory bandwidth. It moves 200 GB/s beyond L2, where about 205 GB/s",
        ),
        (&[("memory_read_gbps", 120.0)], "Nearest its limit: memory bandwidth. It reads 120 GB/s"),
        (&[("memory_unit_busy_percent", 96.0)], "waiting 96% of the time"),
        (
            &[("mfma_busy_percent", 80.0), ("lds_busy_percent", 75.0)],
            "matrix units. They are busy 80% of the time. Close behind: LDS 75%.",
        ),
        (&[("valu_busy_percent", 80.0)], "busy 80%"),
        (&[("valu_busy_percent", 80.0), ("mfma_busy_percent", 30.0)], "The matrix units wait"),
        (&[("valu_busy_percent", 80.0), ("valu_integer_percent", 90.0)], "90% of its vector instructions are integer"),
        (&[("valu_busy_percent", 80.0), ("valu_transcendental_percent", 30.0)], "are transcendental"),
        (&[("valu_busy_percent", 80.0), ("valu_conversion_percent", 30.0)], "convert types"),
        (&[("memory_write_gbps", 190.0)], "It writes 190 GB/s"),
        (&[("local_reads_percent", 1.0), ("memory_read_bytes", 1e8)], "Only 1% of its reads"),
        (&[("l2_atomics_percent", 90.0), ("vector_memory_latency_cycles", 5e4)], "Atomics contend"),
        (&[("lds_busy_percent", 90.0), ("lds_address_conflict_percent", 80.0)], "one LDS address"),
        (&[("mfma_busy_percent", 52.0), ("cus_in_use_percent", 53.0), ("time_ns", 1e6)], "53% of them hold waves"),
        (
            &[IDLE[0], IDLE[1], ("dependency_wait_percent", 5.0), ("issue_wait_percent", 90.0)],
            "peak of the matrix units too",
        ),
        (&[("salu_busy_percent", 80.0)], "scalar units"),
        (&[("lds_busy_percent", 80.0)], "Bound by the LDS"),
        (&[("l1_lookups_percent", 80.0)], "looks up a line in 80%"),
        (&[("address_unit_working_percent", 80.0)], "waits aside"),
        (&[("l2_requests_percent", 80.0)], "Bound by L2"),
        (&[("gflops", 20_000.0)], "78.1% of the FP32 vector peak"),
        (&[("vector_memory_latency_cycles", 1e5)], "100,000 cycles"),
        (&[("lds_unaligned_percent", 27.0)], "Misaligned accesses stall the LDS 27%"),
        (&[("lds_conflict_percent", 27.0)], "stall the LDS 27% of the time"),
        (&[("lds_cycles_lost_percent", 50.0)], "take 50% of the LDS's cycles"),
        (&[("l1_lookups_per_access", 64.0)], "64 cache lookups"),
        (&[("l2_reads_per_load", 64.0), ("l2_writes_per_read", 1.0)], "for 64 lines"),
        (&[("l2_writes_per_store", 64.0), ("l2_writes_per_read", 1.0)], "64 writes"),
        (&[("l2_atomics_percent", 90.0), ("atomic_latency_cycles", 3000.0)], "90% of L2's requests"),
        (&[("active_lanes_percent", 50.0), ("valu_busy_percent", 40.0)], "busy 40% of the time"),
        (&[("active_lanes_percent", 50.0)], "use 50% of their lanes"),
        (&[("time_ns", 4000.0)], "It takes 4 µs"),
        (&[("achieved_occupancy_percent", 25.0), ("no_vgprs_percent", 60.0)], "lack of VGPRs 60%"),
        (&[("achieved_occupancy_percent", 25.0), ("no_lds_percent", 60.0)], "lack of LDS 60%"),
        (
            &[IDLE[0], IDLE[1], WAITS[0], WAITS[1]],
            "60% of their cycles, and to issue 10%. To see for what, add `stalls`",
        ),
        (&[IDLE[0], IDLE[1], WAITS[0], WAITS[1], ("vector_memory_wait_percent", 40.0)], "for vector memory, 40%"),
        (&[IDLE[0], IDLE[1], WAITS[0], WAITS[1], ("lds_or_scalar_wait_percent", 40.0)], "scalar memory, 40%"),
        (&[IDLE[0], IDLE[1], WAITS[0], WAITS[1], ("barrier_wait_percent", 40.0)], "barriers, 40%"),
        (&[IDLE[0], IDLE[1], WAITS[0], WAITS[1], ("alu_wait_percent", 40.0)], "arithmetic results, 40%"),
        (&[IDLE[0], IDLE[1], ("dependency_wait_percent", 90.0)], "results 90%"),
        (&[("memory_read_bytes", 3e6), ("memory_write_bytes", 1e6), ("stated_bytes", 1e6)], "4 times the 977 KB"),
    ];
    type Change = fn(&mut Measurement);
    let of_launches: [(Change, Figures, &str); 8] = [
        (|run| run.work_type = Some("bf16".into()), &[("gflops", 50_000.0)], "of the BF16 matrix peak"),
        (|run| run.work_type = Some("fp32".into()), &[("gflops", 20_000.0)], "78.1% of the FP32 vector peak. Do"),
        (|run| run.kernel.vgpr_spills = Some(32), &[], "spilled 32 registers"),
        (|run| run.kernel.scratch_bytes = Some(64), &[], "has 64 B there"),
        (|run| run.grid = Some((5, 1, 1)), &[], "only 5 of 20 WGPs"),
        (|run| run.grid = Some((200, 1, 1)), &[], "fill the GPU 1.25 times. Try a grid that is a multiple of 160."),
        (|run| run.kernel.vgprs = Some(184), &[], "8 of 16 waves, limited by 184 VGPRs; 144 would give 10."),
        (|run| run.block = Some((8, 1, 1)), &[], "8 of 32 lanes"),
    ];
    let unchanged: Change = |_| {};
    for (change, figures, expected) in
        of_figures.iter().map(|(figures, text)| (unchanged, *figures, *text)).chain(of_launches)
    {
        let texts = Vec::from_iter(found(change, figures).found.into_iter().map(|finding| finding.text));
        assert!(texts.first().is_some_and(|text| text.contains(expected)), "{expected}: {texts:?}");
    }
}

#[test]
fn a_rule_is_silent_where_another_figure_speaks_against_it() {
    for stated in ["fp32", "bf16"] {
        assert_eq!(codes(|run| run.work_type = Some(stated.into()), &[("gflops", 114_000.0)]), [""; 0]);
    }
    assert_eq!(codes(|run| run.grid = Some((200, 1, 1)), &[("achieved_occupancy_percent", 20.0)]), [""; 0]);
    assert_eq!(codes(|run| run.work_type = Some("bf16".into()), &[("gflops", 20_000.0)]), [""; 0]);
    for figures in [
        &[("lds_cycles_lost_percent", 50.0), ("lds_conflict_percent", 1.0)],
        &[("lds_cycles_lost_percent", 50.0), ("lds_conflict_cycles", 1.0)],
        &[("time_ns", 1e6), ("stated_bytes", 1e9)],
        &[("gflops", 20_000.0), ("mix_wmma_percent", 12.0)],
        &[("memory_unit_busy_percent", 99.0), ("address_unit_working_percent", 3.0)],
        &[("active_lanes_percent", 20.0), ("valu_busy_percent", 2.0)],
        &[("dependency_wait_percent", 95.0), ("valu_busy_percent", 1.0)],
        &[("l1_lookups_per_access", 64.0), ("accesses_in_flight", 0.02)],
        &[("l2_hit_percent", 20.0), ("memory_read_gbps", 80.0)],
    ] {
        assert_eq!(codes(|_| {}, figures), [""; 0], "{figures:?}");
    }
}

#[test]
fn a_limit_follows_its_own_causes_and_caps_the_others() {
    let many_registers = |run: &mut Measurement| run.kernel.vgprs = Some(184);
    assert_eq!(codes(|_| {}, &[("memory_gbps", 200.0), ("l1_lookups_per_access", 64.0)]), ["memory-bound"]);
    for (figures, expected) in [
        (
            &[("lds_busy_percent", 60.0), ("lds_conflict_percent", 12.0), ("l1_lookups_per_access", 64.0)][..],
            &["lds-conflicts", "lds-bound", "uncoalesced", "low-occupancy"][..],
        ),
        (
            &[("valu_busy_percent", 95.0), ("lds_conflict_percent", 30.0), ("dependency_wait_percent", 90.0)],
            &["compute-bound"],
        ),
        (
            &[("lds_conflict_percent", 12.0), ("l1_lookups_per_access", 64.0), ("time_ns", 4000.0)],
            &["uncoalesced", "lds-conflicts", "short-kernel", "low-occupancy"],
        ),
    ] {
        assert_eq!(codes(many_registers, figures), expected);
    }
    assert_eq!(codes(|run| run.kernel.scratch_bytes = Some(64), &[("time_ns", 4000.0)]), ["short-kernel", "spills"]);
    assert_eq!(
        codes(|run| (run.kernel.name, run.grid) = ("ncclDevKernel_Generic".into(), Some((2, 1, 1))), &[]),
        ["communication"]
    );
}
