//! The counter readers and the pass planner on real ROCm files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rgp_capture_core::rocprof::counters::{Catalogue, Definition, PassPlan, Preset};

fn sample(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../shared/rocprof")
        .join(path)
}

fn current_catalogue() -> Catalogue {
    Catalogue::open(&sample("catalogue/counter_defs_schema1.yaml")).unwrap()
}

#[test]
#[ignore = "needs the real sample files"]
fn every_expression_in_both_catalogues_parses_and_expands() {
    for (file, names) in [
        ("counter_defs_schema1.yaml", 797),
        ("counter_defs_legacy.yaml", 570),
    ] {
        let catalogue = Catalogue::open(&sample("catalogue").join(file)).unwrap();
        assert_eq!(catalogue.name_count(), names);
        for architecture in catalogue.architectures() {
            for counter in catalogue.counters(&architecture).unwrap().iter() {
                let (name, expansion) = (&counter.name, &counter.expansion);
                assert!(
                    expansion.is_ok(),
                    "{file} {architecture} {name}: {expansion:?}"
                );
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
        let (raws, others): (Vec<_>, Vec<_>) = counters
            .iter()
            .partition(|counter| matches!(counter.definition, Definition::Raw { .. }));
        assert_eq!((raws.len(), others.len()), (raw, derived), "{architecture}");
    }
    for (architecture, block, ids) in [
        ("gfx1100", "GL2C", vec![99, 100, 101, 102]),
        ("gfx942", "TCC", vec![38, 39, 56]),
    ] {
        let counters = catalogue.counters(architecture).unwrap();
        let fetch = counters.get("FETCH_SIZE").unwrap();
        let events = &fetch.expansion.as_ref().unwrap().events;
        assert_eq!(fetch.group(), block);
        assert_eq!(
            BTreeSet::from_iter(events.iter().map(|e| e.id)),
            BTreeSet::from_iter(ids)
        );
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn the_events_of_compute_profiler_take_no_more_passes_than_its_own_plan() {
    for (architecture, events, passes) in [("gfx942", 212, 12), ("gfx950", 251, 13)] {
        let mut names = BTreeSet::new();
        for file in std::fs::read_dir(sample("compute-passes").join(architecture)).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let listed = text
                .lines()
                .find_map(|line| line.strip_prefix("pmc:"))
                .unwrap();
            names.extend(
                listed
                    .split_whitespace()
                    .map(|n| n.split('[').next().unwrap().to_owned()),
            );
        }
        // Compute Profiler defines its accumulators itself.
        let mut yaml = std::fs::read_to_string(current_catalogue().path()).unwrap();
        for level in names.iter().filter_map(|name| name.strip_suffix("_ACCUM")) {
            yaml += &format!(
                "\n  - name: {level}_ACCUM\n    definitions:\n    - architectures: [{architecture}]\n      \
                 expression: accumulate({level}, HIGH_RES)\n"
            );
        }
        let counters = Catalogue::parse(&yaml, Path::new(""))
            .unwrap()
            .counters(architecture)
            .unwrap();
        let plan = PassPlan::new(&counters, &Vec::from_iter(names)).unwrap();

        let planned: Vec<_> = plan.passes.iter().flat_map(|pass| &pass.events).collect();
        let distinct: BTreeSet<_> = planned.iter().map(|event| &event.name).collect();
        let accumulators = planned
            .iter()
            .filter(|event| event.accumulated.is_some())
            .count();
        assert_eq!(
            (distinct.len(), accumulators, plan.passes.len()),
            (events, 5, passes)
        );
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn presets_and_whole_catalogues_reach_the_lower_bound() {
    let catalogue = current_catalogue();
    for architecture in [
        "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201",
    ] {
        let counters = catalogue.counters(architecture).unwrap();
        let everything = counters
            .iter()
            .map(|counter| counter.name.clone())
            .collect();
        let presets = Preset::ALL.map(|preset| vec![preset.name().to_owned()]);
        for names in presets.into_iter().chain([everything]) {
            let plan = PassPlan::new(&counters, &names).unwrap();
            let events: BTreeSet<_> = plan.passes.iter().flat_map(|pass| &pass.events).collect();
            let bounds = plan.table().into_iter().map(|row| {
                assert!(row.passes.iter().all(|slots| slots.len() <= row.slots));
                let of_block = events.iter().filter(|event| event.block == row.block);
                of_block
                    .map(|event| event.slots())
                    .sum::<usize>()
                    .div_ceil(row.slots)
            });
            assert_eq!(
                Some(plan.passes.len()),
                bounds.max(),
                "{architecture} {}",
                names[0]
            );
        }
    }
}
