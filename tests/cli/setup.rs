//! Installing a suite, and `doctor`.

use std::fs::{self, File};
use std::io::Write;

use crate::sandbox::Sandbox;

const NAME: &str = "RadeonDeveloperToolSuite-2026-10-02-1872";

fn without_suite() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env.retain(|(name, _)| name != "RGP_CAPTURE_SUITE");
    sandbox
}

/// As made on Windows: no execute bits.
fn write_zip(sandbox: &Sandbox, program: &str, content: &[u8]) {
    let mut zip = zip::ZipWriter::new(File::create(sandbox.path("download.zip")).unwrap());
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file(format!("{NAME}/{NAME}/{program}{}", std::env::consts::EXE_SUFFIX), options).unwrap();
    zip.write_all(content).unwrap();
    zip.finish().unwrap();
}

#[test]
fn an_installed_suite_is_the_one_in_use() {
    let sandbox = without_suite();
    write_zip(&sandbox, "RadeonDeveloperPanelCLI", &fs::read(crate::sandbox::BINARY).unwrap());
    let outcome = sandbox.cli(&["install", "download.zip", "--json"]);
    assert_eq!(outcome.json(0)["suite"]["version"], "2026-10-02-1872");

    let doctor = sandbox.cli(&["doctor", "--json"]).json(0);
    assert_eq!(doctor["suite"]["version"], "2026-10-02-1872");
    assert!(doctor["gpus"][0].as_str().unwrap().contains("RX 9070 XT"));
    assert_eq!(doctor["warnings"].to_string().contains("Vulkan but not HIP"), cfg!(unix));
    assert!(!doctor.to_string().to_lowercase().contains("hostname"));
}

#[test]
fn an_archive_of_rgp_alone_is_refused_and_leaves_nothing() {
    let sandbox = without_suite();
    write_zip(&sandbox, "RadeonGPUProfiler", b"program");
    assert!(
        sandbox.cli(&["install", "download.zip", "--json"]).json(2)["error"]
            .as_str()
            .unwrap()
            .contains("download.zip holds only RGP")
    );
    assert_eq!(fs::read_dir(sandbox.path("home/suites")).unwrap().count(), 0);
}

#[test]
fn read_only_settings_are_left_as_they_are() {
    let sandbox = without_suite();
    let settings = sandbox.path("home/settings.ron");
    fs::create_dir(sandbox.path("home")).unwrap();
    fs::write(&settings, "(theme: Dark)").unwrap();
    let mut permissions = settings.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&settings, permissions).unwrap();
    write_zip(&sandbox, "RadeonDeveloperPanelCLI", b"program");
    assert!(
        sandbox.cli(&["install", "download.zip", "--json"]).json(2)["error"].as_str().unwrap().contains("read-only")
    );
    assert_eq!(fs::read_to_string(settings).unwrap(), "(theme: Dark)");
}

#[test]
#[cfg(unix)]
fn doctor_is_not_ready_without_a_gpu_and_warns_of_a_bad_catalogue() {
    let sandbox = Sandbox::new().with("RGP_SIM_FAULT", "system-info-fails");
    fs::write(sandbox.simulator.suite.join("share/rocprofiler-sdk/counter_defs.yaml"), "[").unwrap();
    fs::remove_dir_all(sandbox.simulator.suite.join("sys")).unwrap();
    let doctor = sandbox.cli(&["doctor", "--json"]).json(2);
    assert_eq!(doctor["ready"], false);
    let problems = doctor["rocprof"]["problems"].to_string();
    assert!(problems.contains("lists an AMD GPU"), "{problems}");
    assert!(doctor["rocprof"]["warnings"].to_string().contains("not a counter catalogue"));
    assert!(doctor["problems"].to_string().contains("which driver and GPU"));
}

#[test]
fn doctor_names_what_stands_in_the_way() {
    let busy = Sandbox::new().with("RGP_SIM_FAULT", "busy").cli(&["doctor"]).stdout;
    assert!(busy.contains("Panel CLI: not ready") && busy.contains("Close the Radeon Developer Panel"), "{busy}");
    let nothing = Sandbox::new().cli(&["doctor", "--suite", "temp"]).stdout;
    assert!(nothing.contains("gpuopen.com"), "{nothing}");
}
