//! The trace reader on files that other tools and real GPUs wrote.

#[path = "../profile/src/formats/trace/tests/files.rs"]
mod files;

use std::path::{Path, PathBuf};

use rgp_capture_model::{Container, Defect, Figure, Figures, Profile, TraceReport};
use rgp_capture_profile::formats::trace::{TokenScan, code_objects, id, inspect_trace, read_profile, scan_tokens};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/traces").join(name)
}

fn read(name: &str) -> Vec<u8> {
    std::fs::read(sample(name)).unwrap()
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn word(bytes: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(*bytes[offset..].first_chunk().unwrap()) as usize
}

/// The type and offset of each chunk of a legacy file.
fn legacy_chunks(file: &[u8]) -> Vec<(u8, usize)> {
    let next = |&offset: &usize| Some(offset + word(file, offset + 8)).filter(|&o| o < file.len());
    std::iter::successors(Some(56), next).map(|offset| (file[offset], offset)).collect()
}

/// The name, size, workgroup, waves and instruction tokens.
const RADV: [(&str, u64, u32, u64, u64); 5] = [
    ("radv-navi31/probe_branch_cost.rgp", 49_124, 64, 256, 168),
    ("radv-navi31/probe_cmp_chain.rgp", 98_596, 64, 256, 234),
    ("radv-navi31/probe_data_deps.rgp", 101_236, 64, 256, 60),
    ("radv-navi31/probe_exp_chain.rgp", 95_588, 64, 256, 180),
    ("radv-navi31/probe_four_wave.rgp", 100_084, 128, 512, 120),
];

const CRASH_DUMP: &str = "radeon_gpu_detective/sample_crash_dump.rgd";
const PLAIN_RDF: [&str; 2] = ["libamdrdf/test.rdf", "libamdrdf/empty-chunk.rdf"];

#[test]
#[ignore = "needs the real sample files"]
fn mesa_captures_are_whole_profiles() {
    for (name, size, workgroup, waves, instructions) in RADV {
        let report = inspect_trace(&sample(name)).unwrap();
        assert!(report.whole && !report.simulated, "{name}: {report:?}");
        assert_eq!((report.container, report.size), (Some(Container::Legacy), size));
        assert_eq!((report.gpu.unwrap(), report.api.unwrap()), ("NAVI31".into(), "Vulkan".into()));
        assert_eq!((report.counters, report.instruction_tracing), (Some(true), Some(true)));
        assert_eq!(report.dispatches.unwrap(), ["_amdgpu_cs_main"]);
        let ([kernel], [launch]) = (&*report.kernels, &*report.launches) else {
            panic!("{name} has one kernel and one launch");
        };
        assert_eq!((kernel.vgprs, kernel.sgprs, kernel.wave_size), (Some(12), Some(108), Some(64)));
        assert_eq!((kernel.lds_bytes, kernel.scratch_bytes), (Some(0), Some(0)));
        assert_eq!((launch.grid, launch.block), (Some((256, 1, 1)), Some((workgroup, 1, 1))));

        let file = read(name);
        let streams = legacy_chunks(&file).into_iter().filter(|&(kind, _)| kind == 2);
        let scans: Vec<_> =
            streams.map(|(_, at)| scan_tokens(&file[word(&file, at + 16)..][..word(&file, at + 20)])).collect();
        assert_eq!(scans.len(), 6);
        assert_eq!(scans.iter().map(|scan| scan.waves).sum::<u64>(), waves);
        assert_eq!(scans.iter().map(|scan| scan.instructions).sum::<u64>(), instructions);
        for scan in scans {
            let dispatches = scan.dispatches.iter().map(|d| (d.pc, d.wave_size));
            assert_eq!(Vec::from_iter(dispatches), [(Some(0x8000_0000_0000), 64)]);
            assert!(scan.instructions > 0 && !scan.derailed);
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn other_rdf_files_are_named_as_not_profiles() {
    for name in [CRASH_DUMP, PLAIN_RDF[0], PLAIN_RDF[1]] {
        let report = inspect_trace(&sample(name)).unwrap();
        assert_eq!((report.whole, report.defect), (false, Some(Defect::NotAProfile)), "{name}");
        assert_eq!((report.container, report.counters), (Some(Container::Rdf), Some(false)));
        assert_eq!(report.dispatches, None);
        assert!(report.problem.unwrap().contains("not a profile"));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn the_crash_dump_gives_its_gpu_and_code_objects() {
    let report = inspect_trace(&sample(CRASH_DUMP)).unwrap();
    assert!(report.problem.unwrap().contains(".rgd"));
    assert_eq!(report.gpu.unwrap(), "AMD Radeon RX6500 XT");
    assert_eq!((report.api.unwrap(), report.driver.unwrap()), ("DirectX 12".into(), "24.9.1".into()));
    let first = report.kernels[..2].iter().map(|k| (&*k.name, k.vgprs, k.sgprs));
    assert_eq!(Vec::from_iter(first), [("_amdgpu_gs_main", Some(9), Some(19)), ("_amdgpu_ps_main", Some(2), Some(8))]);

    let objects = code_objects(&sample(CRASH_DUMP)).unwrap();
    assert_eq!((objects.len(), objects[0].bytes.len()), (47, 7_992));
    assert_eq!(objects.iter().map(|object| object.bytes.len()).sum::<usize>(), 369_836);
    let with = |names: &[&str]| objects.iter().filter(|object| object.kernels == names).count();
    assert_eq!(with(&["_amdgpu_cs_main"]), 20);
    assert_eq!(with(&["_amdgpu_gs_main", "_amdgpu_ps_main"]), 27);
}

#[test]
#[ignore = "needs the real sample files"]
fn a_cut_is_damage_wherever_the_format_can_show_it() {
    for name in RADV.map(|facts| facts.0).into_iter().chain(PLAIN_RDF).chain([CRASH_DUMP]) {
        let whole = read(name);
        let chunks = if name.ends_with(".rgp") { legacy_chunks(&whole) } else { Vec::new() };
        // Nothing announces the chunks that follow the last thread trace.
        let unseen: Vec<_> = chunks.iter().rev().take_while(|c| c.0 != 2).map(|c| c.1).collect();
        let mut cuts: Vec<_> = (0..whole.len()).step_by(whole.len() / 100).collect();
        cuts.extend(chunks.iter().flat_map(|&(_, at)| [at - 1, at, at + 1, at + 16]));
        cuts.extend([whole.len() - 64, whole.len() - 1]);
        cuts.sort_unstable();
        let file = saved(&whole);
        for length in cuts.into_iter().rev() {
            file.as_file().set_len(length as u64).unwrap();
            let expected = (!unseen.contains(&length)).then_some(Defect::Damaged);
            assert_eq!(inspect_trace(file.path()).unwrap().defect, expected, "{name} at {length}");
        }
    }
}

struct Recording {
    folder: &'static str,
    waves: &'static [u64],
    instructions: [u64; 2],
    workgroup: u32,
}

#[rustfmt::skip]
const RECORDINGS: [Recording; 5] = [
    Recording { folder: "gfx1100-gemm", waves: &[170, 171, 171, 171, 171, 170], instructions: [341, 341], workgroup: 16 },
    Recording { folder: "gfx1100-plus", waves: &[0, 1, 0, 0, 0, 0], instructions: [0, 11], workgroup: 3 },
    Recording { folder: "gfx1100-sync", waves: &[0, 0, 1, 0, 0, 0], instructions: [0, 0], workgroup: 32 },
    Recording { folder: "gfx1201-gemm", waves: &[256, 256, 256, 256], instructions: [550, 550], workgroup: 16 },
    Recording { folder: "gfx1201-plus", waves: &[0, 1, 0, 0], instructions: [0, 13], workgroup: 3 },
];

fn stream(folder: &str, engine: usize) -> Vec<u8> {
    read(&format!("tinygrad-sqtt/{folder}/se{engine}.sqtt"))
}

/// A trace of these streams, with a kernel at each address that the recordings dispatch.
fn wrapped_file(streams: Vec<Vec<u8>>) -> tempfile::NamedTempFile {
    let mut chunks: Vec<_> = (0..).zip(streams).map(|(n, s)| files::sqtt(s, n < 2)).collect();
    chunks.extend(files::module(1, 0x2000_0100_6000, files::elf("gemm", 0x1700)));
    chunks.extend(files::module(2, 0x2000_0100_8000, files::elf("small", 0x1600)));
    chunks.push(files::asic());
    saved(&files::rdf(&chunks))
}

fn wrapped(streams: Vec<Vec<u8>>) -> TraceReport {
    inspect_trace(wrapped_file(streams).path()).unwrap()
}

#[test]
#[ignore = "needs the real sample files"]
fn compute_queue_streams_give_their_dispatch() {
    for Recording { folder, waves, instructions, workgroup } in RECORDINGS {
        let is_gemm = folder.ends_with("gemm");
        let streams: Vec<_> = (0..waves.len()).map(|engine| stream(folder, engine)).collect();
        let scans: Vec<TokenScan> = streams.iter().map(|stream| scan_tokens(stream)).collect();
        for (engine, scan) in scans.iter().enumerate() {
            let expected = (waves[engine], instructions.get(engine).copied().unwrap_or(0), false);
            assert_eq!((scan.waves, scan.instructions, scan.derailed), expected, "{folder}");
            let dispatches = scan.dispatches.iter().map(|d| (d.wave_size, d.lds_bytes));
            assert_eq!(Vec::from_iter(dispatches), [(32, Some(if is_gemm { 512 } else { 0 }))]);
        }

        let report = wrapped(streams);
        let (name, grid) = if is_gemm { ("gemm", (32, 32, 1)) } else { ("small", (1, 1, 1)) };
        assert!(report.whole);
        assert_eq!(report.dispatches.unwrap(), [name]);
        let launch = &report.launches[0];
        assert_eq!((launch.grid, launch.block), (Some(grid), Some((workgroup, 1, 1))));
        assert_eq!(report.instruction_tracing, Some(instructions != [0, 0]), "{folder}");
        assert_eq!((report.counters, report.packets_lost), (Some(false), Some(false)));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn joined_streams_give_their_dispatches_in_order() {
    for gpu in ["gfx1100", "gfx1201"] {
        let joined = ["plus", "gemm", "plus"].map(|kernel| stream(&format!("{gpu}-{kernel}"), 0));
        assert_eq!(wrapped(vec![joined.concat()]).dispatches.unwrap(), ["small", "gemm", "small"]);
    }
}

/// The figures that another parser found: nanoseconds, a wave's life, resident waves and traced waves.
/// Then the traced instructions of each class in [`MIX`].
#[rustfmt::skip]
const FIGURES: [(&str, [f64; 4], [u64; 8]); 10] = [
    ("probe_branch_cost", [2170.0, 1889.0, 222.9, 12.0], [36, 36, 12, 24, 0, 12, 24, 0]),
    ("probe_cmp_chain",   [9814.0, 9571.0, 249.7,  6.0], [144, 6, 6, 12, 0, 0, 54, 0]),
    ("probe_data_deps",   [9737.0, 9502.0, 249.8,  6.0], [12, 6, 6, 12, 0, 0, 12, 0]),
    ("probe_exp_chain",   [9877.0, 9621.0, 249.4, 12.0], [60, 12, 12, 24, 0, 0, 48, 0]),
    ("probe_four_wave",   [7437.0, 7153.0, 492.4, 12.0], [24, 12, 12, 24, 0, 0, 24, 0]),
    ("gfx1100-gemm",      [1379.0, 1268.0, 941.6, 10.0], [300, 70, 20, 40, 50, 10, 90, 0]),
    ("gfx1100-plus",      [1144.0, 1144.0,   1.0,  1.0], [2, 0, 2, 3, 0, 0, 4, 0]),
    ("gfx1100-sync",      [1162.0, 1162.0,   1.0,  0.0], [0; 8]),
    ("gfx1201-gemm",      [1614.0, 1478.0, 937.9, 16.0], [480, 96, 32, 64, 80, 16, 176, 16]),
    ("gfx1201-plus",      [1299.0, 1299.0,   1.0,  1.0], [2, 0, 2, 3, 0, 0, 5, 1]),
];

const MIX: [&str; 8] = [
    id::MIX_VALU_PERCENT,
    id::MIX_SALU_PERCENT,
    id::MIX_SMEM_PERCENT,
    id::MIX_VMEM_PERCENT,
    id::MIX_LDS_PERCENT,
    id::MIX_BRANCH_PERCENT,
    id::MIX_WAIT_PERCENT,
    id::MIX_OTHER_PERCENT,
];

fn profile_of(name: &str) -> Profile {
    match RECORDINGS.iter().find(|recording| recording.folder == name) {
        Some(recording) => {
            let streams = (0..recording.waves.len()).map(|engine| stream(name, engine));
            read_profile(wrapped_file(streams.collect()).path()).unwrap()
        }
        None => read_profile(&sample(&format!("radv-navi31/{name}.rgp"))).unwrap(),
    }
}

#[track_caller]
fn assert_near(name: &str, figures: &Figures, id: &str, expected: f64, tolerance: f64) {
    let is_near = figures.value(id).is_some_and(|value| (value - expected).abs() <= tolerance);
    assert!(is_near, "{name}: {id} is {:?}, not {expected}", figures.0.get(id));
}

#[test]
#[ignore = "needs the real sample files"]
fn waves_give_the_time_the_occupancy_and_the_mix() {
    for (name, [ns, life, resident, traced], mix) in FIGURES {
        let profile = profile_of(name);
        let figures = &profile.figures[&0];
        assert_eq!((profile.dispatches.len(), profile.dispatches.at(0).duration_ns), (1, Some(ns as u64)), "{name}");
        assert_near(name, figures, id::WAVE_LIFE_NS, life, 0.5);
        assert_near(name, figures, id::RESIDENT_WAVES, resident, 0.1);
        assert_near(name, figures, id::ACHIEVED_OCCUPANCY_PERCENT, 100.0 * resident / 3072.0, 0.004);
        let has_note = profile.notes.iter().any(|note| note.contains("without real-time readings"));
        assert_eq!(has_note, name == "gfx1201-gemm", "{name}");
        if traced == 0.0 {
            assert!(MIX.iter().all(|id| matches!(figures.0[*id], Figure::Unknown { .. })), "{name}");
            continue;
        }
        let total = mix.iter().sum::<u64>() as f64;
        assert_near(name, figures, id::TRACED_WAVES, traced, 0.0);
        assert_near(name, figures, id::INSTRUCTIONS_PER_WAVE, total / traced, 1e-9);
        for (id, count) in MIX.into_iter().zip(mix) {
            assert_near(name, figures, id, 100.0 * count as f64 / total, 1e-9);
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn counters_are_sums_over_the_dispatchs_samples() {
    let shares = [id::L0_HIT_PERCENT, id::L1_HIT_PERCENT, id::L2_HIT_PERCENT, id::MEMORY_UNIT_BUSY_PERCENT];
    for (name, fractions, fetched, written) in [
        ("probe_branch_cost", [(176, 544), (204, 1408), (1198, 1207), (2919, 8194)], 117_216.0, 96.0),
        ("probe_cmp_chain", [(152, 496), (204, 1456), (1245, 1256), (21671, 28679)], 122_240.0, 128.0),
        ("probe_data_deps", [(160, 512), (204, 1360), (1150, 1159), (21356, 28679)], 112_608.0, 96.0),
        ("probe_exp_chain", [(168, 528), (204, 1408), (1197, 1207), (21227, 28679)], 117_344.0, 96.0),
        ("probe_four_wave", [(320, 1024), (372, 2576), (2194, 2207), (15764, 24582)], 213_728.0, 96.0),
    ] {
        let profile = profile_of(name);
        let figures = &profile.figures[&0];
        for (id, (part, whole)) in shares.into_iter().zip(fractions) {
            assert_near(name, figures, id, 100.0 * f64::from(part) / f64::from(whole), 1e-9);
        }
        assert_near(name, figures, id::MEMORY_READ_BYTES, fetched, 0.0);
        assert_near(name, figures, id::MEMORY_WRITE_BYTES, written, 0.0);
        assert_near(name, figures, id::LDS_CONFLICT_PERCENT, 0.0, 0.0);
        assert_eq!(profile.notes, ["Counter figures are rough, for want of samples, in the trace's dispatch 1."]);

        let gpu = &profile.gpus[0];
        let sizes =
            ["cu_count", "simd_count", "max_waves_per_cu", "max_engine_clk_fcompute", "mem_width", "mem_clk_max"];
        assert_eq!(sizes.map(|size| gpu.properties[size]), [96.0, 192.0, 32.0, 2371.0, 384.0, 1249.0]);
        assert_eq!(gpu.title(), "NAVI31, gfx1100");
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn joined_streams_give_each_dispatch_its_own_waves() {
    for (gpu, engines) in [("gfx1100", 6), ("gfx1201", 4)] {
        let joined = |engine| ["plus", "gemm", "plus"].map(|kernel| stream(&format!("{gpu}-{kernel}"), engine));
        // A stream that ends inside a token cannot be followed by another.
        let engines = (0..engines).filter(|&engine| engine != 1);
        let profile =
            read_profile(wrapped_file(engines.map(|engine| joined(engine).concat()).collect()).path()).unwrap();
        let reason = |position| match &profile.figures[&position].0[id::WAVES] {
            Figure::Unknown { reason } => reason.clone(),
            known => panic!("{gpu}: {known:?}"),
        };
        let waves = if gpu == "gfx1100" { 853 } else { 768 };
        assert_eq!(reason(0), "the trace holds none of its waves");
        assert_eq!(reason(1), format!("the trace holds {waves} waves, and its grid has 1024"));
        assert_eq!(profile.dispatches.at(1).shape.lds_bytes, Some(512));
        assert_eq!(profile.kernels.len(), 2);
    }
}
