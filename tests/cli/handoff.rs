//! `open`, `code-objects`, `rga` and `commands`, in a folder whose path holds a space.

use std::fs;

use serde_json::Value;

use crate::exchange::folder;
use crate::sandbox::{BINARY, Sandbox, attempt};

fn captured() -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    let manifest = sandbox.plan(&[], r#"dispatch: Kernel(name: "gemm")"#).run().json(0);
    (sandbox, manifest)
}

#[test]
fn code_objects_are_saved_and_rga_is_judged_by_its_files() {
    let (sandbox, manifest) = captured();
    let saved = sandbox.cli(&["code-objects", folder(&manifest), "--to", "my objects", "--json"]).json(0);
    let dispatched = &attempt(&manifest, 0)["traced"]["kernel"]["code_object_sha256"];
    let object = saved.as_array().unwrap().iter().find(|object| object["sha256"] == *dispatched).unwrap();
    assert!(fs::read(sandbox.path(object["file"].as_str().unwrap())).unwrap().starts_with(b"\x7fELF"));

    let rga = || sandbox.cli(&["rga", folder(&manifest), "--to", "my isa", "--json"]);
    let outcome = rga();
    assert!(outcome.stderr.contains("Extracting ISA"), "{}", outcome.stderr);
    for ending in ["isa.txt", "stats.csv", "vgpr.txt"] {
        let files = outcome.json(0)["files"].clone();
        let mut files = files.as_array().unwrap().iter().map(|file| file.as_str().unwrap());
        assert!(files.any(|file| file.contains("gemm") && file.ends_with(ending) && fs::exists(file).unwrap()));
    }
    assert!(rga().json(0)["folder"].as_str().unwrap().ends_with("my isa-2"));

    #[cfg(unix)]
    {
        replace_with_script(&sandbox, "rga", "exit 0");
        assert_eq!(rga().json(1)["missing"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn the_captured_kernel_s_isa_is_printed_and_set_against_another_variant_s() {
    let sandbox = Sandbox::new();
    let tiles = r#"dispatch: Kernel(name: "gemm"), variants: [(name: "a", args: ["--tile", "32"]), (name: "b")]"#;
    let manifest = sandbox.plan(&[], tiles).run().json(0);
    let rga = |options: &[&str]| sandbox.cli(&[&["rga", folder(&manifest), "b"], options].concat());
    let isa = rga(&["--isa", "--json"]).json(0);
    assert!(isa["kernel"].as_str().unwrap().contains("gemm<64"), "{isa}");
    assert_eq!(isa["lines"].as_array().unwrap().last().unwrap(), "s_endpgm");
    let difference = rga(&["--against", "a"]).stdout;
    assert!(difference.contains("+    v_fmac_f32_e32 v52"), "{difference}");
    assert!(rga(&["--against", "b"]).stdout.starts_with("The same"));
}

#[test]
fn rga_reads_the_code_objects_of_a_thread_trace() {
    let sandbox = Sandbox::new();
    let capture = |mode| {
        sandbox.plan(&[], &format!(r#"tool: Rocprof, modes: [{mode}], dispatch: Kernel(name: "gemm")"#)).run().json(0)
    };
    let traced = capture("Instruction");
    let run = |args: &[&str]| sandbox.cli(&[args, &[folder(&traced), "--json"]].concat()).json(0);
    assert_eq!(run(&["code-objects"]).as_array().unwrap().len(), 2);
    assert!(run(&["rga", "--isa"])["kernel"].as_str().unwrap().contains("gemm<64"));
    assert!(!run(&["rga"])["files"].to_string().contains("rocclr"));
    assert!(sandbox.cli(&["rga", folder(&capture("Timing"))]).stderr.contains("Instruction mode"));
}

#[cfg(unix)]
fn replace_with_script(sandbox: &Sandbox, program: &str, script: &str) {
    let path = sandbox.simulator.suite.join(program);
    let _ = fs::remove_file(&path);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    rgp_capture_core::store::make_executable(&path).unwrap();
}

#[test]
#[cfg(unix)]
fn rgp_is_given_a_real_trace_and_never_a_simulated_one() {
    let (sandbox, manifest) = captured();
    replace_with_script(&sandbox, "RadeonGPUProfiler", r#"printf %s "$1" > opened"#);
    let trace = crate::sandbox::file(&manifest, &attempt(&manifest, 0)["output"]);
    for source in [folder(&manifest), trace.to_str().unwrap()] {
        assert!(sandbox.cli(&["open", source, "--json"]).json(2)["error"].as_str().unwrap().contains("simulator"));
    }
    let record = crate::sandbox::file(&manifest, &"session.json".into());
    fs::write(&record, fs::read_to_string(&record).unwrap().replace(r#""simulated": true"#, r#""simulated": false"#))
        .unwrap();
    sandbox.cli(&["open", folder(&manifest), "--json"]).json(0);
    crate::sandbox::eventually("RGP gets the trace", || {
        fs::read_to_string(sandbox.simulator.suite.join("opened")).is_ok_and(|given| trace == given)
    });
}

#[test]
fn a_users_command_gets_the_trace_as_one_argument() {
    let (sandbox, manifest) = captured();
    sandbox.cli(&["commands", "--json", "add", "check", BINARY, "verify", "{trace}"]).json(0);
    let outcome = sandbox.cli(&["commands", "run", "check", folder(&manifest), "--json"]);
    outcome.json(0);
    assert!(outcome.stderr.contains("A whole profile"), "{}", outcome.stderr);
    assert_eq!(sandbox.cli(&["commands", "remove", "check", "--json"]).json(0), serde_json::json!([]));
}
