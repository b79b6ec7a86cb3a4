//! Pixels, in both themes. `UPDATE_SNAPSHOTS=1` accepts a change.
//!
//! No path, time or system font appears in them, so they are the same on any machine.

use std::sync::Arc;

use egui::Theme;
use egui_kittest::{Harness, SnapshotOptions};
use rgp_capture::window::Start;
use rgp_capture::window::state::{Draft, Footing, Listing, OpenPlan};
use rgp_capture_core::store::PlanFile;
use rgp_capture_model::id::TIME_NS;
use rgp_capture_model::{
    Artifact, ArtifactKind, Attempt, DispatchList, Exit, Failure, Kernel, Manifest, Measurement, Origin, Outcome,
    Source, Stage, Traced,
};

use crate::desk::{Desk, Place};

fn compare(desk: &mut Desk, name: &str) {
    // Software renderers of different versions round edges differently.
    let options = SnapshotOptions::new()
        .output_path(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/window/snapshots"))
        .threshold(2.0)
        .max_failed_pixels(50);
    for (theme, suffix) in [(Theme::Dark, "dark"), (Theme::Light, "light")] {
        desk.harness.ctx.set_theme(theme);
        desk.settle();
        desk.harness.snapshot_options(format!("{name}-{suffix}"), &options);
    }
}

fn open(place: &Place) -> Desk {
    let mut desk = place.open_with(Harness::builder().wgpu(), Start::Nothing);
    desk.harness.set_size(egui::vec2(1280.0, 720.0));
    desk
}

#[test]
#[ignore = "needs a Vulkan driver, such as lavapipe"]
fn first_screen() {
    let mut place = Place::new();
    place.workbench.suite = Some("/no/suite".into());
    compare(&mut open(&place), "first-screen");
}

#[test]
#[ignore = "needs a Vulkan driver, such as lavapipe"]
fn session_with_a_failure() {
    let place = Place::new();
    let fields = r#"name: "gemm tiles", modes: [Timing, Counters], dispatch: Kernel(name: "gemm", launch: 3),
        variants: [(name: "tile-32", args: ["--tile", "32"]), (name: "плитка-64", args: ["--tile", "64"], env: {"UNROLL": "4"})]"#;
    let file = PlanFile::open(&place.plan(&["--size", "4096"], fields)).unwrap();

    let mut session = Manifest::new(&file.plan, Origin::Captured, jiff::Timestamp::UNIX_EPOCH);
    session.session = "/captures/gemm-tiles".to_owned();
    session.adopt(&file.plan);
    let kernel = Kernel { name: "gemm<32, float>".to_owned(), vgprs: Some(48), ..Kernel::default() };
    let mut measured = Measurement { kernel: kernel.clone(), ..Measurement::default() };
    measured.figures.set(TIME_NS, 1_580_000.0, Source::Timed);
    let artifact = Artifact { size: Some(2_000_000), ..Artifact::new(ArtifactKind::Rgp, "trace.rgp") };
    let mut good = Attempt {
        outcome: Outcome::Verified { artifact, measurement: Some(Ok(Box::new(measured))) },
        traced: Traced { kernel: Some(kernel), ..Traced::default() },
        ..Attempt::default()
    };
    good.conditions.window.index = Some(8);
    let crash =
        Failure { advice: "Read the end of the target's log.".to_owned(), ..Failure::target_crashed(Exit::Code(3)) };
    let failed =
        Attempt { started: Some(session.created), stage: Stage::Dumping, outcome: crash.into(), ..Attempt::default() };
    for (capture, attempt) in session.captures.iter_mut().zip([good.clone(), good, failed]) {
        capture.attempts.push(attempt);
    }

    let mut list = DispatchList::default();
    let long_name = format!("reduce<{}int>", "tuple<float, float>, ".repeat(240));
    for name in
        ["__amd_rocclr_fillBufferAligned"].into_iter().chain(["gemm<32, float>", "bias_relu", &long_name].repeat(20))
    {
        list.push(name, Some((64, 64, 1)), Some((256, 1, 1)), None, None);
    }

    let mut desk = open(&place);
    let state = &mut desk.harness.state_mut().state;
    state.replace_plan(OpenPlan::new(Draft::new(file, Footing::Own), Some(Arc::new(session))));
    state
        .open
        .listings
        .add(Listing { source: "run.log".to_owned(), run: None, list: Arc::new(list), complete: true }, true);
    compare(&mut desk, "session");
}
