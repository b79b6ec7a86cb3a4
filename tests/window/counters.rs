//! The Counters tab, on the simulated rocprofv3.

use std::fs;

use egui::{Key, Modifiers};
use rgp_capture::window::Start;
use rgp_capture_model::{Mode, Status, Tool};

use crate::desk::Place;

#[test]
fn counters_are_chosen_captured_and_rerun() {
    let place = Place::new();
    let fields = r#"dispatch: Kernel(name: "gemm", launch: 2), variants: [
        (name: "small", args: ["--tile", "32"]),
        (name: "large", args: ["--tile", "128", "--fault", "all-zeros", "--once"])]"#;
    let mut desk = place.open_plan(&[], fields);
    desk.keys(Modifiers::COMMAND, Key::Num4);
    desk.wait_for("3 passes");
    desk.click("Use rocprofv3");

    desk.fill("Search counters", "gl2 hit percent");
    assert!(!desk.shows("Counter GL2C_MISS"));
    desk.click("Collect L2CacheHit");
    desk.assert_shows("GL2C 43");
    desk.click("Speed of light");
    desk.assert_shows("1 pass,");
    desk.fill("Search counters", "req");
    desk.click("Block TCP");
    desk.click("Collect TCP_REQ");
    desk.click("Collect TCP_REQ_MISS");
    desk.click("Collect TCP_TA_REQ");
    desk.assert_shows("3 passes");
    desk.click("Remove TCP_TA_REQ");
    let plan = &desk.state().open.draft.file.plan;
    assert_eq!((plan.tool(), &plan.modes[..]), (Tool::Rocprof, &[Mode::Timing, Mode::Counters][..]));
    assert_eq!(plan.counters, ["L2CacheHit", "TCP_REQ", "TCP_REQ_MISS"]);

    desk.keys(Modifiers::NONE, Key::F5);
    desk.wait_for("3 captured · 1 failed");
    desk.settle();
    desk.assert_shows("1 of 2 passes");

    desk.keys(Modifiers::NONE, Key::F6);
    desk.wait_until("the rerun", |desk| desk.statuses() == [Status::Captured; 4]);
    desk.settle();
    assert!(!desk.shows("of 2 passes"));
    desk.assert_shows("L2 hit");
}

#[test]
fn a_catalogue_and_a_counter_file_open_without_rocm() {
    let place = Place::without_suite();
    let (catalogue, counters) = (place.path("old.yaml"), place.path("x_counter_collection.csv"));
    fs::write(&catalogue, "TCC_HIT: {architectures: {gfx942: {block: TCC, event: 17}}}").unwrap();
    let rows = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n1,a,L2CacheHit,25\n2,b,L2CacheHit,75\n";
    fs::write(&counters, rows).unwrap();

    let mut desk = place.open(Start::Plan(catalogue));
    desk.wait_for("Counter TCC_HIT");
    desk.assert_shows("choose counters by name");
    drop(desk);

    let mut desk = place.open(Start::Plan(counters));
    desk.harness.set_size(egui::vec2(1440.0, 1800.0));
    desk.wait_for("has figures, but no time");
}
