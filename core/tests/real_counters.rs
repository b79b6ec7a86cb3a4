//! The counter readers and the pass planner on real ROCm files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rgp_capture_core::import;
use rgp_capture_core::import::Stop;
use rgp_capture_core::measuring::Profiles;
use rgp_capture_core::report::{Options, Report};
use rgp_capture_core::store::Home;
use rgp_capture_model::Profile;
use rgp_capture_profile::counters::{Catalogue, Definition, PassPlan, Preset};
use rgp_capture_profile::formats::rows::RunFiles;

fn sample(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/rocprof").join(path)
}

fn current_catalogue() -> Catalogue {
    Catalogue::open(&sample("catalogue/counter_defs_schema1.yaml")).unwrap()
}

#[test]
#[ignore = "needs the real sample files"]
fn every_expression_in_both_catalogues_parses_and_expands() {
    for (file, names) in [("counter_defs_schema1.yaml", 797), ("counter_defs_legacy.yaml", 570)] {
        let catalogue = Catalogue::open(&sample("catalogue").join(file)).unwrap();
        assert_eq!(catalogue.name_count(), names);
        for architecture in catalogue.architectures() {
            for counter in catalogue.counters(architecture).unwrap().iter() {
                let (name, expansion) = (&counter.name, &counter.expansion);
                assert!(expansion.is_ok(), "{file} {architecture} {name}: {expansion:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn each_architecture_has_its_raw_and_derived_counters() {
    let catalogue = current_catalogue();
    for (architecture, raw, derived) in [
        ("gfx90a", 261, 212),
        ("gfx942", 265, 154),
        ("gfx950", 428, 200),
        ("gfx1030", 45, 44),
        ("gfx1100", 40, 40),
        ("gfx1201", 36, 22),
    ] {
        let counters = catalogue.counters(architecture).unwrap();
        let (raws, others): (Vec<_>, Vec<_>) =
            counters.iter().partition(|counter| matches!(counter.definition, Definition::Raw { .. }));
        assert_eq!((raws.len(), others.len()), (raw, derived), "{architecture}");
    }
    for (architecture, block, ids) in
        [("gfx1100", "GL2C", vec![99, 100, 101, 102]), ("gfx942", "TCC", vec![38, 39, 56])]
    {
        let counters = catalogue.counters(architecture).unwrap();
        let fetch = counters.get("FETCH_SIZE").unwrap();
        let events = &fetch.expansion.as_ref().unwrap().events;
        assert_eq!(fetch.group(), block);
        assert_eq!(BTreeSet::from_iter(events.iter().map(|e| e.id)), BTreeSet::from_iter(ids));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn the_events_of_compute_profiler_take_no_more_passes_than_its_own_plan() {
    for (architecture, events, passes) in [("gfx942", 212, 12), ("gfx950", 251, 13)] {
        let mut names = BTreeSet::new();
        for file in std::fs::read_dir(sample("compute-passes").join(architecture)).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let listed = text.lines().find_map(|line| line.strip_prefix("pmc:")).unwrap();
            names.extend(listed.split_whitespace().map(|n| n.split('[').next().unwrap().to_owned()));
        }
        // Compute Profiler defines its accumulators itself.
        let mut yaml = std::fs::read_to_string(current_catalogue().path()).unwrap();
        for level in names.iter().filter_map(|name| name.strip_suffix("_ACCUM")) {
            yaml += &format!(
                "\n  - name: {level}_ACCUM\n    definitions:\n    - architectures: [{architecture}]\n      \
                 expression: accumulate({level}, HIGH_RES)\n"
            );
        }
        let counters = Catalogue::parse(&yaml, Path::new("")).unwrap().counters(architecture).unwrap();
        let plan = PassPlan::new(&counters, &Vec::from_iter(names)).unwrap();

        let planned: Vec<_> = plan.passes.iter().flat_map(|pass| &pass.events).collect();
        let distinct: BTreeSet<_> = planned.iter().map(|event| &event.name).collect();
        let accumulators = planned.iter().filter(|event| event.accumulated.is_some()).count();
        assert_eq!((distinct.len(), accumulators, plan.passes.len()), (events, 5, passes));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn presets_and_whole_catalogues_reach_the_lower_bound() {
    let catalogue = current_catalogue();
    for architecture in ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let counters = catalogue.counters(architecture).unwrap();
        let everything = counters.iter().map(|counter| counter.name.clone()).collect();
        let presets = Preset::ALL.map(|preset| vec![preset.name().to_owned()]);
        for names in presets.into_iter().chain([everything]) {
            let plan = PassPlan::new(&counters, &names).unwrap();
            let events: BTreeSet<_> = plan.passes.iter().flat_map(|pass| &pass.events).collect();
            let bounds = plan.table().into_iter().map(|row| {
                assert!(row.passes.iter().all(|slots| slots.len() <= row.slots));
                let of_block = events.iter().filter(|event| event.block == row.block);
                of_block.map(|event| event.slots()).sum::<usize>().div_ceil(row.slots)
            });
            assert_eq!(Some(plan.passes.len()), bounds.max(), "{architecture} {}", names[0]);
        }
    }
}

fn counter_file(stem: &str) -> Profile {
    let mut files = RunFiles::default();
    files.counter_files.push(sample(&format!("{stem}_counter_collection.csv")));
    files.read().unwrap()
}

#[test]
#[ignore = "needs the real sample files"]
fn every_counter_file_has_its_totals() {
    let stall = [
        ("GRBM_GUI_ACTIVE", 1_295_813.0),
        ("SQ_BUSY_CYCLES", 15_569_952.0),
        ("Wavefronts", 65_225.0),
        ("LDSBankConflict", 0.0),
    ];
    let accesses = [("TCP_TOTAL_CACHE_ACCESSES_sum", 325_956_147_421.0)];
    let lds = [("SQ_INSTS_LDS", 1.0), ("SQ_LDS_BANK_CONFLICT", 1.0)];
    for (stem, rows, dispatches, totals) in [
        ("gfx1151-llama/decode_stall", 340, 34, &stall[..]),
        ("gfx1151-llama/decode_fetch", 34, 34, &[("FETCH_SIZE", 42_346.688)]),
        ("gfx950-hipkittens/hit_rate", 241, 241, &accesses),
        ("gfx950-hipkittens/lds_conflict", 142, 71, &lds),
        ("sdk-doc-samples/2025-08", 4, 4, &[("SQ_WAVES", 65_536.0)]),
        ("sdk-doc-samples/2024-10", 7, 7, &[("SQ_WAVES", 114_688.0)]),
    ] {
        let run = counter_file(stem);
        let values_of = |name| (0..run.dispatches.len()).filter_map(run.counters.column(name)).count();
        let values: usize = run.counters.names().map(values_of).sum();
        assert_eq!((values, run.dispatches.len()), (rows, dispatches), "{stem}");
        let summary = imported(&format!("{stem}_counter_collection.csv"));
        assert_eq!(summary.variants[0].timing, None);
        for &(name, total) in totals {
            assert!((summary.variants[0].counter_totals[name] - total).abs() < 0.001, "{stem} {name}");
        }
    }
    assert_eq!(counter_file("gfx950-hipkittens/hit_rate").kernels.len(), 30);
}

#[test]
#[ignore = "needs the real sample files"]
fn every_agent_file_has_eight_gfx950() {
    for stem in ["hipkittens/hit_rate", "hipkittens/lds_conflict", "flydsl/discover"] {
        let mut files = RunFiles::default();
        files.agent_files.push(sample(&format!("gfx950-{stem}_agent_info.csv")));
        let gpus = files.gpus().unwrap();
        assert_eq!((gpus.len(), gpus[0].agent, &*gpus[0].architecture), (8, 2, "gfx950"));
        let sizes = ["cu_count", "simd_count", "num_xcc"].map(|name| gpus[0].properties[name]);
        assert_eq!(sizes, [256.0, 1024.0, 8.0]);
    }
}

fn imported(path: &str) -> Report {
    let parent = tempfile::tempdir().unwrap();
    let home = Home { folder: parent.path().join("home"), locks: parent.path().to_owned() };
    let session = import::import(&[sample(path)], parent.path(), &home, &Stop::default(), &mut |_| {}).unwrap();
    assert_eq!(session.manifest.outstanding(), 0, "{path}");
    Report::with_files(&session.manifest, &mut Profiles::default(), &Options::default()).unwrap()
}

#[test]
#[ignore = "needs the real sample files"]
fn every_kernel_trace_imports_with_its_totals() {
    for (stem, rows, names, total_ns, costliest, launches, ns) in [
        ("gfx1151-llama/decode", 144, 17, 1_857_381, "mul_mat_vec_q<(ggml_type)13, 1, false, false>", 10, 807_978),
        ("gfx1151-llama/prefill", 1128, 27, 66_066_571, "mul_mat_q<(ggml_type)12, 128, false>", 131, 30_831_252),
        ("gfx950-flydsl/discover", 45, 19, 1_995_814, "flash_attn_func_kernel_0", 9, 839_765),
        ("sdk-doc-samples/2025-08", 9, 4, 96_160, "addition_kernel", 3, 34_040),
        ("sdk-doc-samples/2024-10", 7, 3, 795_453, "addition_kernel", 4, 413_506),
    ] {
        let summary = imported(&format!("{stem}_kernel_trace.csv"));
        let variant = &summary.variants[0];
        assert_eq!(
            (variant.traced_launches, summary.kernels.len(), variant.traced_ns),
            (Some(rows), names, Some(total_ns))
        );
        assert!(variant.kernel.as_ref().unwrap().contains(costliest), "{stem}");
        let kernel = variant.kernels.iter().find(|kernel| Some(&kernel.name) == variant.kernel.as_ref()).unwrap();
        assert_eq!((kernel.launches, kernel.total_ns), (launches, Some(ns)));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_folder_imports_as_variants_and_passes() {
    let names = |summary: &Report| Vec::from_iter(summary.variants.iter().map(|variant| variant.name.clone()));
    let llama = imported("gfx1151-llama");
    assert_eq!(names(&llama), ["decode", "prefill"]);
    assert_eq!(llama.variants[0].counter_totals.len(), 11);
    let stall = imported("gfx1151-llama/decode_stall_counter_collection.csv");
    assert!(stall.notes.iter().any(|note| note.contains("means over launches on 2 different grids")));
    assert_eq!(llama.speed_of_light.unwrap().family, rgp_capture_profile::counters::Family::Rdna);

    let kittens = imported("gfx950-hipkittens");
    assert_eq!(names(&kittens), ["hit_rate", "lds_conflict"]);
    // 128 bytes for each of 256 CUs in each cycle at 2.2 GHz.
    let peaks = kittens.speed_of_light.iter().flat_map(|part| part.values()).filter_map(|value| value.peak);
    assert_eq!(Vec::from_iter(peaks.map(f64::round)), [72_090.0]);
}
