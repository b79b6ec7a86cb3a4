//! Secrets leave in no export, and what is no secret is left as it is.

use std::fs;

use serde_json::Value;

use crate::exchange::{export, folder, unzip};
use crate::sandbox::{Sandbox, attempt, file, statuses, text};

const FORMATS: [&str; 6] = ["json", "ron", "markdown", "html", "csv", "benchmark"];

/// Runs a script that prints its arguments, does `lines`, and then is the simulated workload.
fn run_script(sandbox: &Sandbox, lines: &str, target: &str, fields: &str) -> (Value, String) {
    sandbox.script("run.sh", &format!("echo \"$@\"\n{lines}\nexec ./simulated-gemm"));
    let plan = format!(r#"tool: Rocprof, target: (program: "./run.sh", {target}), {fields}"#);
    let outcome = sandbox.plan_of(&plan).run();
    (outcome.json(0), outcome.stderr)
}

/// Each export's name and text, and each entry of the zip with its name.
fn every_export(sandbox: &Sandbox, manifest: &Value) -> Vec<(String, String)> {
    let entries = unzip(&export(sandbox, manifest, "all.zip", &[])).into_iter();
    let entries = entries.map(|(name, bytes)| (name.clone(), name + &String::from_utf8_lossy(&bytes)));
    let texts = FORMATS.map(|format| {
        let outcome = sandbox.cli(&["export", folder(manifest), "--format", format]);
        assert!(outcome.code == Some(0) && !outcome.stdout.is_empty(), "{}", outcome.stderr);
        (format.to_owned(), outcome.stdout)
    });
    entries.chain(texts).collect()
}

fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim().to_owned()
}

#[test]
fn no_planted_value_is_in_any_byte_of_any_export() {
    // Each `§` is a value of its own, and `¶` repeats the one before it.
    const PRINTED: [&str; 10] = [
        "(set -x; export WANDB_API_KEY=§; : wandb login ¶)",
        "echo 'Authorization: Bearer §'",
        "echo 'cloning https://me:§@example.org/r.git'",
        "echo 'postgres://me:§/§@db/main'",
        "echo 'DefaultEndpointsProtocol=https;AccountName=a;AccountKey=§==;Suffix=b'",
        r#"echo '{"openaiKey": "§", "n": 1}'"#,
        "echo 'GET /blob?sv=1&sig=§'",
        "echo 'curl --user me:§ example.org'",
        "echo 'first bare: §'; sleep 0.1; echo 'then DB_PASSWORD=¶'",
        "echo 'logged in with hf_A§§'",
    ];
    const PASSED: [&str; 8] = [
        r#""--authKey", "§""#,
        r#""--api-key=§""#,
        r#""--user", "me:§""#,
        r#""--store", "AccountName=a;AccountKey=§""#,
        r#""--config", "{\"openaiKey\": \"§\"}""#,
        r#""https://example.org/data?sig=§""#,
        r#""-H", "Authorization: Bearer §""#,
        r#""--pin", "§""#,
    ];
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut values: Vec<String> = Vec::new();
        let mut plant = |template: &str, random: &mut fastrand::Rng| -> String {
            let fill = |c: char| {
                if c == '§' {
                    let length = random.usize(12..40);
                    values.push(String::from_iter("k7Q".chars().chain((0..length).map(|_| random.alphanumeric()))));
                }
                if "§¶".contains(c) { values.last().unwrap().clone() } else { c.to_string() }
            };
            template.chars().map(fill).collect()
        };
        let [inherited, own, of_build] = ["§"; 3].map(|it| plant(it, &mut random));
        let mut printed = PRINTED.map(|it| plant(it, &mut random));
        let mut passed = PASSED.map(|it| plant(it, &mut random));
        let wrapped = plant("printf '%15980s API_KEY=§\\n' .", &mut random);
        random.shuffle(&mut printed);
        random.shuffle(&mut passed);

        let sandbox = Sandbox::new().with("GH_TOKEN", &inherited).with("AMD_LOG_NAME", &format!("log_{}", host_name()));
        let before_the_wrap = 16_000 - random.usize(1..own.len());
        let lines = format!(
            "{}\n{wrapped}\nprintf '%{before_the_wrap}s%s\\n' . $HF_TOKEN\necho $GH_TOKEN $AMD_LOG_NAME",
            printed.join("\n")
        );
        fs::write(sandbox.path(&own), "data").unwrap();
        let target = format!(r#"args: [{}, "{inherited}", "{own}"], env: {{"HF_TOKEN": "{own}"}}"#, passed.join(", "));
        let fields = format!(
            r#"name: "run {own}", secret: ["--pin"], build: ["echo", "TOKEN={of_build}"], warmup_runs: 1,
               variants: [(name: "a {own}"), (name: "a {inherited}", args: ["2"])]"#
        );
        let (manifest, _) = run_script(&sandbox, &lines, &target, &fields);
        sandbox.cli(&["note", folder(&manifest), &format!("{own} on {}", host_name()), "--json"]).json(0);

        values.extend(Some(format!("log_{}", host_name())).filter(|_| host_name().len() >= 4));
        for (name, text) in every_export(&sandbox, &manifest) {
            let text = text.replace('\n', "").to_lowercase();
            let leak = values.iter().find(|value| text.contains(&value.to_lowercase()[..value.len().min(14)]));
            assert_eq!(leak, None, "seed {seed}, in {name}");
        }
        assert_eq!(statuses(&sandbox.cli(&["import", "all.zip", "--json"]).json(0)), ["captured"; 2]);
    }
}

#[test]
fn numbers_and_short_words_change_no_log_name_or_figure() {
    let sandbox = Sandbox::new();
    let target = r#"args: ["--token-batch", "{n}", "--cache-key", "gemm"]"#;
    let (manifest, said) = run_script(&sandbox, "echo gemm did 1024", target, r#"sweep: {"n": ["1024", "2048"]}"#);
    assert!(!said.contains("masked"), "{said}");
    assert!(text(&manifest, &attempt(&manifest, 0)["target_log"]).contains("1024 --cache-key gemm\ngemm did 1024"));
    assert!(every_export(&sandbox, &manifest).iter().all(|(_, text)| !text.contains("masked")));
    let imported = sandbox.cli(&["import", "all.zip", "--json"]).json(0);
    assert_eq!(imported["captures"], manifest["captures"]);
}

#[test]
fn run_says_what_it_took_for_secret_and_the_plans_lists_overrule_it() {
    let sandbox = Sandbox::new();
    let target = r#"args: ["--api-key", "x7Kq2mZ9", "--auth-key", "y8Lr3nA0", "--pin", "471100"]"#;
    let (manifest, said) = run_script(&sandbox, "", target, r#"public: ["--auth-key"], secret: ["--pin"]"#);
    assert!(said.contains("Taken for secret, and masked: --api-key, --pin."), "{said}");
    let all: String = every_export(&sandbox, &manifest).into_iter().map(|(_, text)| text).collect();
    assert!(all.contains("--api-key ***masked*** --auth-key y8Lr3nA0 --pin ***masked***") && !all.contains("x7Kq2mZ9"));
}

#[test]
fn a_secret_that_is_only_printed_in_a_table_or_a_pair_is_in_no_export() {
    let sandbox = Sandbox::new();
    let lines = r#"echo "hf_token ..... x7Kq2mZ9a"; echo "| api_key | x7Kq2mZ9b |"; echo "('password', 'x7Kq2mZ9c')"
echo "<secret>x7Kq2mZ9d</secret>"; echo "AUTH_TOKEN    x7Kq2mZ9e"; echo "again x7Kq2mZ9b""#;
    let (manifest, said) = run_script(&sandbox, lines, "", "");
    assert!(said.contains("| api_key | ***masked*** |") && !said.contains("x7Kq2mZ9"), "{said}");
    assert!(every_export(&sandbox, &manifest).iter().all(|(_, text)| !text.contains("x7Kq2mZ9")));
}

#[test]
fn a_value_that_the_plan_calls_a_secret_only_later_is_masked_in_the_export() {
    let sandbox = Sandbox::new();
    let (manifest, _) = run_script(&sandbox, "", r#"args: ["--licence", "x7Kq2mZ9"]"#, "");
    let plan = fs::read_to_string(sandbox.path("plan.ron")).unwrap();
    fs::write(sandbox.path("plan.ron"), plan.replace("tool:", r#"secret: ["--licence"], tool:"#)).unwrap();
    assert!(every_export(&sandbox, &manifest).iter().all(|(_, text)| !text.contains("x7Kq2mZ9")));
}

#[test]
fn a_failed_runs_database_stays_behind_and_a_key_in_its_other_files_stops_the_export() {
    let sandbox = Sandbox::new().with("HF_TOKEN", "x7Kq2mZ9vW3");
    let plan = sandbox.plan(&["--fault", "save-cut"], "tool: Rocprof");
    let manifest = plan.run().json(1);
    let rejected = file(&manifest, &attempt(&manifest, 0)["rejected"]);
    for name in ["run_results.db", "run_results.db-journal", "run_results.json"] {
        fs::write(rejected.join(name), "HOME=/home/PLANTED x7Kq2mZ9vW3").unwrap();
    }
    assert!(every_export(&sandbox, &manifest).iter().all(|(_, text)| !text.contains("PLANTED")));

    fs::write(rejected.join("other.bin"), "\0x7Kq2mZ9vW3\0").unwrap();
    let refusal = sandbox.cli(&["export", folder(&manifest), "--to", "next.zip", "--json"]).json(2);
    assert!(refusal["error"].to_string().contains("other.bin holds the value of a secret"), "{refusal}");
    assert!(!sandbox.path("next.zip").exists());
}

#[test]
fn git_takes_nothing_of_a_session_inside_a_checkout() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("project")).unwrap();
    sandbox.git(&["init"]);
    sandbox.plan(&[], "").cli(&["run", "plan.ron", "--out", "project/captures", "--json"]).json(0);
    sandbox.git(&["add", "."]);
    assert_eq!(sandbox.git(&["ls-files"]), "");
    assert!(sandbox.git(&["ls-files", "--others"]).contains("private-plan.ron"));
}

#[test]
fn an_export_first_says_which_private_facts_stay_in() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.plan(&[], "").run().json(0);
    let said = |to| sandbox.cli(&["export", folder(&manifest), "--to", to]).stderr;
    let (zip, json) = (said("a.zip"), said("a.json"));
    assert!(zip.split("Wrote").next().unwrap().contains("keeps each trace's host name"), "{zip}");
    assert!(json.contains("paths, which may show") && !json.contains("trace"), "{json}");
    assert!(!said("a.md").contains("keeps"));
}
