//! Whatever the order of builds, edits and reruns, no current result is of other code than its name says.

use super::{plan, project, shown, tile_of, write};

/// Each writes its argument plus the number in `k.hip`. The second and third go by files' times, as `make` does.
const BUILDS: [(&str, &str); 4] = [
    ("k.hsaco", "echo $(($1 + $(cat k.hip))) > k.hsaco"),
    ("k.hsaco", "[ k.hsaco -nt k.hip ] || echo $(($1 + $(cat k.hip))) > k.hsaco"),
    ("k-{tile}.hsaco", "[ k.o -nt k.hip ] || echo $(($1 + $(cat k.hip))) > k.o\ncat k.o > k-$1.hsaco"),
    ("k-{tile}.hsaco", "[ k-$1.hsaco -nt k.hip ] || echo $(($1 + $(cat k.hip))) > k-$1.hsaco"),
];

#[test]
fn no_result_stands_under_the_wrong_name() {
    let more = std::env::var("OWN_CODE_SEEDS").ok().map(|count| (0..count.parse().unwrap()).collect());
    let seeds: Vec<u64> = more.unwrap_or(vec![0, 1, 2, 3, 6, 18]);
    let mut judged = 0;
    let mut wrong = std::collections::BTreeMap::new();
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let (kernel, build) = BUILDS[seed as usize % BUILDS.len()];
        let sandbox = project();
        sandbox.script("build.sh", build);
        let (mut tiles, mut added) = (vec!["32", "64"], 0);
        let write_plan = |tiles: &[&str]| {
            let fields = format!(r#"sweep: {{"tile": {tiles:?}}}, build: ["./build.sh", "{{tile}}"], repeats: 2"#);
            plan(&sandbox, &format!(r#""KERNEL": "{kernel}""#), &fields)
        };
        write(&sandbox, "k.hip", "0");
        let session = serde_json::from_str(&write_plan(&tiles).run().stdout).unwrap();
        let mut story = Vec::new();
        for _ in 0..8 {
            let tile = tiles[random.usize(..tiles.len())];
            let step = ["edit", "replan", "by hand", "--outdated", "--only", "--repeats"][random.usize(..6)];
            story.push((step, tile));
            match step {
                "edit" => {
                    added += 1;
                    write(&sandbox, "k.hip", &added.to_string());
                }
                "replan" => {
                    tiles = random.choose_multiple(["32", "64", "96"], 2);
                    random.shuffle(&mut tiles);
                    write_plan(&tiles);
                }
                "by hand" => {
                    let mut build = std::process::Command::new("sh");
                    assert!(build.args(["build.sh", "128"]).current_dir(sandbox.path("")).status().unwrap().success());
                }
                "--only" => drop(sandbox.rerun(&session, &[step, &format!("tile-{tile}")])),
                "--repeats" => drop(sandbox.rerun(&session, &[step, "1"])),
                _ => drop(sandbox.rerun(&session, &[step])),
            }
            let manifest = shown(&sandbox, &session);
            for capture in manifest["captures"].as_array().unwrap() {
                if capture["status"] != "captured" || capture["marks"] != serde_json::json!([]) {
                    continue;
                }
                let named: u32 = capture["variant"].as_str().unwrap().trim_start_matches("tile-").parse().unwrap();
                let attempts = capture["attempts"].as_array().unwrap();
                for repeat in 0..capture["repeats"].as_u64().unwrap() {
                    let counted = attempts.iter().rfind(|attempt| attempt["repeat"] == repeat).unwrap();
                    if tile_of(counted) != Some(named + added) {
                        wrong
                            .entry(seed)
                            .or_insert(format!("{named} + {added} ran {:?} after {story:?}", tile_of(counted)));
                    }
                    judged += 1;
                }
            }
        }
    }
    assert!(judged > 0 && wrong.is_empty(), "{wrong:#?}");
}
