//! Editing, saving and reopening plans.

use std::fs;

use egui::{Key, Modifiers};
use rgp_capture::window::Start;
use rgp_capture_core::store::PlanFile;

use crate::desk::Place;

#[test]
fn edits_are_saved_as_typed_and_the_last_plan_returns() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "");
    desk.fill("Arguments", r#"--in "C:\my data\новый.bin" build\release"#);
    desk.click("Folder, environment, warm-up");
    desk.click("Add target variable");
    desk.fill("target variable 1 name", "UNROLL");
    desk.fill("target variable 1 value", "4 ");
    desk.keys(Modifiers::COMMAND, Key::S);
    let saved = PlanFile::open(&place.path("plan.ron")).unwrap();
    assert_eq!(saved.plan.target.args, ["--in", r"C:\my data\новый.bin", r"build\release"]);
    assert_eq!(saved.plan.target.env["UNROLL"], "4 ");
    drop(desk);

    let desk = place.open(Start::Nothing);
    assert_eq!(desk.state().open.draft.file, saved);
    assert!(!desk.state().open.draft.has_unsaved_edits());
}

#[test]
fn unsaved_edits_outlast_the_window_and_are_never_replaced_unasked() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "");
    desk.fill("Arguments", "--precious");
    let mut second = place.open(Start::Nothing);
    second.fill("Arguments", "--another-window");
    drop((desk, second));

    let other = place.path("other.ron");
    fs::write(&other, r#"(name: "other", target: (program: "x"))"#).unwrap();
    let mut desk = place.open(Start::Plan(other.clone()));
    desk.click("Cancel");
    assert_eq!(desk.state().open.draft.file.plan.target.args, ["--precious"]);
    assert_eq!(place.open(Start::Nothing).state().open.draft.file.plan.target.args, ["--another-window"]);

    desk.drop_file(&other);
    desk.click("Save");
    assert_eq!(desk.state().open.draft.file.plan.name, "other");
    assert_eq!(PlanFile::open(&place.path("plan.ron")).unwrap().plan.target.args, ["--precious"]);
}

#[test]
fn a_bad_plan_or_program_is_named_and_nothing_starts() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "timeouts: (arm: NaN)");
    desk.assert_shows("timeouts.arm");
    fs::write(place.path("bad.ron"), "(targte: ())").unwrap();
    desk.drop_file(&place.path("bad.ron"));
    desk.assert_shows("targte");
    assert_eq!(desk.state().open.draft.file.path, Some(place.path("plan.ron")));

    desk.drop_file(&place.plan(&[], ""));
    desk.fill("Program", "build/missing");
    desk.click("Capture all");
    desk.assert_shows("target.program");
    assert!(desk.state().session().is_none());
}

#[test]
fn a_sweep_makes_rows_and_their_commands_are_shown_first() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "dispatch: Index(start: 6)");
    desk.click("Sweep…");
    desk.fill("Sweep name 1", "tile");
    desk.fill("Sweep values 1", "32, 64,128");
    desk.click("Add --tile {tile} to the arguments");
    desk.click("Apply");
    desk.assert_shows("3 captures planned");
    assert!(!desk.shows("Same as"));
    desk.click("Commands that will run");
    desk.click("Commands of tile-128, Timing");
    desk.click("Copy Target");
    assert!(desk.clipboard.ends_with("--tile 128"), "{}", desk.clipboard);
    desk.click("Copy Panel CLI");
    assert!(desk.clipboard.contains("dispatch:6"), "{}", desk.clipboard);
}

#[test]
fn a_plan_is_named_after_its_file_and_found_among_the_recent_ones() {
    let place = Place::new();
    let tiles = place.path("tiles.ron");
    fs::rename(place.plan(&[], ""), &tiles).unwrap();
    let mut desk = place.open(Start::Plan(tiles.clone()));
    desk.click("Capture all");
    let session = desk.session();
    assert_eq!(session.name, "tiles");

    desk.keys(Modifiers::COMMAND, Key::N);
    desk.click("File");
    let item = desk.texts().into_iter().find(|text| text.ends_with("tiles.ron")).unwrap();
    desk.click(&item);
    assert_eq!((&desk.state().open.draft.file.path, desk.session()), (&Some(tiles), session));
}

#[test]
#[cfg(target_os = "linux")]
fn a_located_rocm_or_lone_rgp_is_kept() {
    use std::os::unix::fs::PermissionsExt;

    let place = Place::without_suite();
    for (folder, name) in [("rocm/bin", "rocprofv3"), ("rgp", "RadeonGPUProfiler")] {
        let program = place.path(folder).join(name);
        fs::create_dir_all(place.path(folder)).unwrap();
        fs::write(&program, "#!/bin/sh\n").unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut desk = place.open(Start::Nothing);
    desk.click("Use rocprofv3");
    desk.drop_file(&place.path("rocm"));
    assert_eq!(desk.state().settings.rocm, Some(place.path("rocm")));
    assert!(!desk.state().lacks_tool());
    desk.drop_file(&place.path("rgp"));
    assert_eq!(desk.state().settings.rgp, Some(place.path("rgp")));
}

#[test]
fn identical_variants_are_marked() {
    let desk = Place::new().open_plan(&[], r#"variants: [(name: "a"), (name: "b")]"#);
    desk.assert_shows("Same as b");
}

#[test]
fn a_session_opens_again_with_its_plan_and_logs() {
    let place = Place::new();
    let mut desk = place.open_plan(&["--tile", "32"], "dispatch: Index(start: 6)");
    desk.click("Capture all");
    let folder = desk.session().session;
    desk.keys(Modifiers::COMMAND, Key::N);
    assert!(!desk.shows("✓ Captured"));
    desk.drop_file(folder.as_ref());
    desk.assert_shows("✓ Captured");
    desk.assert_shows("Trace saved to");
    assert_eq!(desk.state().open.draft.file.plan.target.args, ["--tile", "32"]);
}

#[test]
fn a_dropped_archive_installs_the_suite() {
    let place = Place::without_suite();
    let archive = place.path("RadeonDeveloperToolSuite-2026-10-02-1872.zip");
    let mut zip = zip::ZipWriter::new(fs::File::create(&archive).unwrap());
    let panel =
        format!("RadeonDeveloperToolSuite-2026-10-02-1872/RadeonDeveloperPanelCLI{}", std::env::consts::EXE_SUFFIX);
    zip.start_file(panel, zip::write::SimpleFileOptions::default()).unwrap();
    zip.finish().unwrap();
    let mut desk = place.open(Start::Nothing);
    desk.drop_file(&place.path("RadeonDeveloperToolSuite-simulated"));
    desk.assert_shows("That is the simulator");
    assert!(desk.state().is_simulated() && desk.state().settings.suite.is_none());
    desk.drop_file(&archive);
    desk.assert_shows("Suite 2026-10-02-1872");
    assert!(!desk.shows("Try the demo"));
}

#[test]
fn a_second_windows_edits_return_in_the_next_one() {
    let place = Place::new();
    let first = place.open_plan(&[], "");
    let mut second = place.open(Start::Nothing);
    second.fill("Arguments", "--second");
    drop((first, second));
    assert_eq!(place.open(Start::Nothing).state().open.draft.file.plan.target.args, ["--second"]);
}
