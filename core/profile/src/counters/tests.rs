use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::metrics::Family;
use super::passes::Split;
use super::*;

/// A catalogue in the current schema, from (name, block, event) and (name, expression).
fn counters(architecture: &str, raw: &[(String, &str, u32)], derived: &[(&str, &str)]) -> Counters {
    let raw = raw.iter().map(|(name, block, id)| (&**name, format!("block: {block}, event: {id}")));
    let derived = derived.iter().map(|(name, text)| (*name, format!("expression: '{text}'")));
    let mut yaml = "rocprofiler-sdk:\n  counters-schema-version: 1\n  counters:\n".to_owned();
    for (name, body) in raw.chain(derived) {
        yaml += &format!("  - name: {name}\n    definitions: [{{architectures: [{architecture}], {body}}}]\n");
    }
    Catalogue::parse(&yaml, Path::new("config.yaml")).unwrap().counters(architecture).unwrap()
}

/// `count` events of `block`, named `BLOCK_0` and so on.
fn numbered(block: &str, count: u32) -> Vec<(String, &str, u32)> {
    (0..count).map(|id| (format!("{block}_{id}"), block, id)).collect()
}

fn plan(counters: &Counters, names: &[&str]) -> Result<PassPlan, RequestError> {
    PassPlan::new(counters, &names.iter().map(|name| name.to_string()).collect::<Vec<_>>())
}

#[test]
fn the_27_counters_of_gfx115x_appear_and_take_six_passes() {
    let blocks = [
        (
            "SQ",
            "WAIT_INST_VALU=27 WAIT_INST_SCA=28 WAIT_INST_VMEM=32 WAIT_CNT_VMVS=37 WAIT_CNT_LGKM=38 WAIT_DELAY_ALU=45 \
             INST_LEVEL_TEX_LOAD=90 VALU_STARVE=115 VMEM_BUS_ACTIVE=119 VMEM_BUS_STALL=120",
        ),
        ("GL1C", "ARB_RET_LEVEL=3 REQ_READ_128B=22 REQ_READ_32B=23 REQ_READ_64B=24"),
        (
            "TA",
            "ADDRESSER_BUSY=11 ADDRESSER_FIFO_BUSY=12 ALIGNER_BUSY=13 WRITE_PATH_BUSY=14 ALIGNER_CYCLES=35 \
             FLAT_TOTAL_CYCLES=42 ADDRESSER_STALLED_CYCLES=58 STORE_WRITE_DATA_INPUT_CYCLES=98 \
             STORE_WRITE_DATA_OUTPUT_CYCLES=99 VMEMCMD_CYCLES=144 VMEMREQ_CYCLES=145",
        ),
        ("TCP", "TA_REQ=2 PENDING_STALL_CYCLES=54"),
    ];
    let mut raw = Vec::new();
    for (block, events) in blocks {
        for (name, id) in events.split(' ').filter_map(|event| event.split_once('=')) {
            raw.push((format!("{block}_{name}"), block, id.parse().unwrap()));
        }
    }
    let names: Vec<_> = raw.iter().map(|(name, ..)| name.as_str()).collect();
    let in_presets = Family::Rdna.model().metrics().filter(|metric| !metric.presets.is_empty());
    let shown = Vec::from_iter(in_presets.flat_map(|metric| metric.formulas(None)[0].expression.counters()));
    assert_eq!(Vec::from_iter(names.iter().filter(|name| !shown.contains(name))), [&""; 0]);
    for architecture in ["gfx1150", "gfx1151", "gfx1152", "gfx1153"] {
        let counters = counters(architecture, &raw, &[]);
        let listed: Vec<_> = counters.by_block(|_| true).iter().map(|(b, c)| (*b, c.len())).collect();
        assert_eq!(listed, [("GL1C", 4), ("SQ", 10), ("TA", 11), ("TCP", 2)]);

        let plan = plan(&counters, &names).unwrap();
        assert_eq!(plan.passes.len(), 6);
        assert_eq!(plan.passes.iter().flat_map(Pass::raw_names).count(), 27);
        let tcp = plan.table().pop().unwrap();
        let tcp: Vec<_> = tcp.passes.iter().take(2).map(|slots| slots[0].to_string()).collect();
        assert_eq!(tcp, ["TCP_PENDING_STALL_CYCLES = 54", "TCP_TA_REQ = 2"]);
    }
}

#[test]
fn the_older_schema_reads_in_any_encoding_from_beside_rocprofv3() {
    let yaml = "SQC_HITS:\r\n  architectures:\r\n    gfx11/gfx1100:\r\n      block: SQ\r\n      event: 7\r\n  \
                description: 'Scalar cache\r\n    hits.'\r\n";
    let rocm = tempfile::tempdir().unwrap();
    let folder = rocm.path().join("share").join("rocprofiler-sdk");
    std::fs::create_dir_all(&folder).unwrap();
    let utf16 = "\u{feff}".encode_utf16().chain(yaml.encode_utf16()).flat_map(u16::to_le_bytes);
    std::fs::write(folder.join("counter_defs.yaml"), utf16.collect::<Vec<_>>()).unwrap();

    let path = Catalogue::locate(Some(&rocm.path().join("bin").join("rocprofv3")), None).unwrap();
    let catalogue = Catalogue::open(&path).unwrap();
    let counters = catalogue.counters("GFX1100:xnack-").unwrap();
    let hits = counters.get("SQC_HITS").unwrap();
    assert_eq!((hits.group(), hits.description.as_str()), ("SQ", "Scalar cache hits."));
    assert!(hits.matches("CACHE sqc") && !hits.matches("cache misses"));
    let error = catalogue.counters("gfx1151").unwrap_err().to_string();
    assert!(error.ends_with("one of: gfx11, gfx1100"), "{error}");
}

#[test]
fn other_files_are_not_catalogues() {
    for text in ["", "a,b\n1,2\n", "name: x\n", "X:\n  architectures:\n    gfx942: {block: SQ}\n"] {
        let result = Catalogue::parse(text, Path::new("x.yaml"));
        assert!(matches!(result, Err(CatalogueError::Malformed { .. })), "{text:?}");
    }
}

#[test]
fn a_broken_definition_spoils_only_its_users() {
    let derived = [("Ping", "Pong + 1"), ("Pong", "Ping"), ("Lost", "GONE"), ("Bad", "SQ_0 +")];
    let counters = counters("gfx942", &numbered("SQ", 1), &derived);
    for (name, why) in [("Pong", "itself"), ("Lost", "uses GONE"), ("Bad", "character 7")] {
        let error = plan(&counters, &[name]).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
    assert_eq!(plan(&counters, &["sq_0"]).unwrap().passes[0].names(), ["SQ_0"]);
}

#[test]
fn every_unknown_name_is_refused_with_the_nearest() {
    let raw = [("SQ_WAVES", "SQ"), ("SQ_INSTS", "SQ"), ("TCC_HIT", "TCC"), ("TCC_MISS", "TCC")];
    let counters = counters("gfx942", &raw.map(|(name, block)| (name.to_owned(), block, 1)), &[]);
    let Err(RequestError::Unknown { names, .. }) = plan(&counters, &["SQ_WAVE, TCC_HTI", "stall"]) else {
        panic!("the names were accepted");
    };
    let best: Vec<_> = names.iter().map(|(_, nearest)| nearest[0].as_str()).collect();
    assert_eq!(best, ["SQ_WAVES", "TCC_HIT", "stalls"]);
}

#[test]
fn presets_take_what_the_catalogue_has_and_name_the_rest() {
    let raw = [("TCC_HIT", "TCC"), ("TCC_MISS", "TCC"), ("GRBM_COUNT", "GRBM")];
    let counters = counters("gfx942", &raw.map(|(name, block)| (name.to_owned(), block, 1)), &[]);
    let default = plan(&counters, &[]).unwrap();
    assert_eq!(default, plan(&counters, &["Speed of light"]).unwrap());
    assert_eq!(default.passes[0].raw_names(), ["TCC_HIT", "TCC_MISS"]);
    assert_eq!(default.passes[0].names(), ["TCC_HIT", "TCC_MISS", "GRBM_COUNT"]);
    assert!(default.unavailable.contains(&"L2 bandwidth".to_owned()));
    assert!(matches!(plan(&counters, &["lds"]), Err(RequestError::NothingToCount { .. })));
    for preset in Preset::ALL {
        for family in [Family::Rdna, Family::Cdna] {
            assert!(family.model().metrics().any(|metric| metric.presets.contains(&preset)));
        }
    }
}

#[test]
fn a_radeon_s_pass_gets_a_witness_even_when_its_blocks_are_full() {
    let mut raw = [numbered("SQ", 8), numbered("GRBM", 2)].concat();
    let names: Vec<String> = raw.iter().map(|(name, ..)| name.clone()).collect();
    raw.extend([("GRBM_COUNT".to_owned(), "GRBM", 20), ("SQ_INSTS_VALU".to_owned(), "SQ", 20)]);
    let passes = |architecture| PassPlan::new(&counters(architecture, &raw, &[]), &names).unwrap().passes;
    assert_eq!(passes("gfx1201").iter().map(|pass| pass.control.is_some()).collect::<Vec<_>>(), [true, true]);
    assert_eq!(passes("gfx942").len(), 1);
}

#[test]
fn rocm_6_4_s_catalogue_has_a_version_among_its_counters() {
    let yaml = "schema-version: 1\nSQ_WAVES:\n  architectures:\n    gfx942: {block: SQ, event: 4}\n";
    assert_eq!(Catalogue::parse(yaml, Path::new("")).unwrap().architectures(), ["gfx942"]);
}

#[test]
fn metrics_stay_whole_where_first_fit_would_split_one() {
    let sum = |ids: std::ops::Range<u32>| ids.map(|id| format!("SQ_{id}")).collect::<Vec<_>>().join("+");
    let texts = [0..3, 3..6, 6..8, 8..10, 10..13, 13..16].map(sum);
    let names = ["A", "B", "C", "D", "E", "F"];
    let derived: Vec<_> = names.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let plan = plan(&counters("gfx942", &numbered("SQ", 16), &derived), &names).unwrap();
    assert_eq!((plan.passes.len(), plan.split.len()), (2, 0));

    let texts = [0..4, 4..7, 7..10, 10..12, 12..14, 14..16].map(sum);
    let derived: Vec<_> = names.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let plan = self::plan(&counters("gfx942", &numbered("SQ", 16), &derived), &names).unwrap();
    assert_eq!((plan.passes.len(), plan.split.len()), (2, 0));
}

#[test]
fn a_metric_too_wide_for_a_pass_is_split_and_keeps_its_expression() {
    let derived = [("Hit", "Total - reduce(TCP_1,sum)"), ("Total", "reduce(TCP_0,sum)")];
    let plan = plan(&counters("gfx1151", &numbered("TCP", 2), &derived), &["Hit"]).unwrap();
    assert_eq!(plan.passes.iter().map(Pass::names).collect::<Vec<_>>(), [["TCP_0"], ["TCP_1"]]);
    assert_eq!(plan.split, [Split { name: "Hit".into(), computable: true }]);
    assert_eq!(Vec::from_iter(plan.expressions.keys()), ["Hit", "Total"]);
}

#[test]
fn an_accumulator_takes_the_slot_after_its_level() {
    let derived = [("Mean", "reduce(accumulate(SQ_0, HIGH_RES), sum)")];
    let counters = counters("gfx942", &numbered("SQ", 8), &derived);
    let seven = plan(&counters, &["Mean SQ_0 SQ_1 SQ_2 SQ_3 SQ_4 SQ_5 SQ_6"]).unwrap();
    assert_eq!(seven.passes.len(), 1);
    assert_eq!(seven.table()[0].passes[0][1].to_string(), "SQ_0 (accumulator)");
    let eight = plan(&counters, &["Mean SQ_1 SQ_2 SQ_3 SQ_4 SQ_5 SQ_6 SQ_7"]).unwrap();
    assert_eq!(eight.passes.len(), 2);
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_slot_is_overrun_and_no_counter_dropped(
        strix in any::<bool>(),
        per_instance in any::<bool>(),
        metrics in prop::collection::vec(prop::collection::vec((0..4usize, 0..12u32, 0..6u8), 1..6), 1..14),
    ) {
        let architecture = if strix { "gfx1151" } else { "gfx942" };
        let limits = [("SQ", 8), ("TA", 2), ("TCP", if strix { 1 } else { 4 }), ("GRBM", 2)];
        let mut raw: Vec<_> = limits.iter().flat_map(|(block, _)| numbered(block, 12)).collect();
        raw.push(("GRBM_COUNT".to_owned(), "GRBM", 99));
        let mut needed: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
        let mut derived = Vec::new();
        for (index, terms) in metrics.iter().enumerate() {
            let terms = terms.iter().map(|&(block, id, form)| {
                let name = format!("{}_{id}", limits[block].0);
                needed.entry(block).or_default().insert(name.clone());
                match form {
                    0 if per_instance && block == 0 => format!("accumulate({name}, HIGH_RES)"),
                    1 if per_instance => format!("reduce({name}, max)"),
                    _ => name,
                }
            });
            derived.push((format!("M{index}"), terms.collect::<Vec<_>>().join("+")));
        }
        let derived: Vec<_> = derived.iter().map(|(name, text)| (&**name, &**text)).collect();
        let names: Vec<_> = derived.iter().map(|(name, _)| *name).collect();
        let counters = counters(architecture, &raw, &derived);
        let plan = plan(&counters, &names).unwrap();

        for row in plan.table() {
            let limit = limits.iter().find(|(block, _)| *block == row.block).unwrap().1;
            prop_assert!(row.passes.iter().all(|slots| slots.len() <= limit), "{row:?}");
        }
        let planned: BTreeSet<_> = plan.passes.iter().flat_map(Pass::raw_names).collect();
        prop_assert_eq!(planned, needed.values().flatten().map(String::as_str).collect());
        for name in names {
            let events = &counters.get(name).unwrap().expansion.as_ref().unwrap().events;
            match plan.passes.iter().find(|pass| pass.derived.iter().any(|d| d == name)) {
                Some(pass) => prop_assert!(events.iter().all(|e| pass.raw_names().contains(&&*e.name))),
                None => prop_assert!(plan.split.iter().any(|split| split.name == name)),
            }
        }
        if !per_instance {
            let bound = needed.iter().map(|(block, names)| names.len().div_ceil(limits[*block].1));
            prop_assert_eq!(Some(plan.passes.len()), bound.max());
        }
    }
}

#[test]
fn every_metric_explains_itself_and_every_edge_has_its_rate() {
    for model in [Family::Cdna, Family::Rdna].map(Family::model) {
        let unexplained = model.metrics().filter(|metric| metric.meaning().is_empty()).map(|metric| &metric.id);
        assert_eq!(Vec::from_iter(unexplained), [""; 0]);
        let is_rate = |id: &str| model.metrics().any(|metric| metric.id == id && metric.formulas(None)[0].is_rate());
        assert!(model.edges.iter().all(|edge| is_rate(&edge.metric)));
    }
}
