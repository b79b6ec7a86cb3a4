//! How often the window draws, and how much.

use std::time::Duration;

use egui::{Key, Modifiers, ViewportId};
use egui_kittest::kittest::Queryable;
use rgp_capture::window::bench::{Scene, View};

use crate::desk::{Desk, Place};

fn next_frame_in(desk: &Desk) -> Duration {
    desk.harness.output().viewport_output[&ViewportId::ROOT].repaint_delay
}

fn assert_idle(desk: &mut Desk) {
    desk.harness.remove_cursor();
    // Tooltips and scrolling take a moment of egui's own clock to come to rest.
    desk.harness.run_steps(60);
    desk.settle();
    assert_eq!(next_frame_in(desk), Duration::MAX, "{:?}", desk.harness.ctx.repaint_causes());
}

#[test]
fn an_idle_window_asks_for_no_frames() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], r#"dispatch: Kernel(name: "gemm")"#);
    assert_idle(&mut desk);
    desk.click("Capture all");
    assert_idle(&mut desk);
    desk.fill("Arguments", "--tile 32");
    assert_idle(&mut desk);
    desk.keys(Modifiers::COMMAND, Key::Comma);
    desk.assert_shows("YOUR COMMANDS");
    assert_idle(&mut desk);
}

#[test]
fn a_growing_log_never_asks_for_a_frame_at_once() {
    let place = Place::new();
    let mut desk = place.open_plan(&["--server", "--pace", "5"], "dispatch: Manual()");
    desk.press("Capture all");
    desk.harness.remove_cursor();
    desk.wait_for("will take the next dispatch when you say");
    desk.harness.run_steps(60);
    let lines = |desk: &Desk| desk.state().run.activity.as_ref().unwrap().target.log.state().lines;
    let enough = lines(&desk) + 100;
    desk.wait_until("the log has grown", |desk| {
        assert_ne!(next_frame_in(desk), Duration::ZERO, "{:?}", desk.harness.ctx.repaint_causes());
        lines(desk) > enough
    });
    desk.click("Stop");
}

#[test]
fn a_frame_draws_no_more_for_more_rows() {
    for (view, many) in
        [(View::LogLines, 200_000), (View::Dispatches, 100_000), (View::Variants, 1_000), (View::Sessions, 2_000)]
    {
        let vertices = |rows| {
            let folder = tempfile::tempdir().unwrap();
            Scene::new(view, rows, folder.path()).unwrap().frame()
        };
        let (few, many) = (vertices(100), vertices(many));
        assert!(many < few * 5 / 4, "{view:?}: {few} vertices, then {many}");
    }
}

#[test]
fn the_header_never_covers_a_tab() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "tool: Rocprof");
    let (edge, wide) = (egui::pos2(330.0, 400.0), egui::pos2(700.0, 400.0));
    desk.harness.hover_at(edge);
    desk.settle();
    desk.harness.drag_at(edge);
    desk.settle();
    desk.harness.hover_at(wide);
    desk.settle();
    desk.harness.drop_at(wide);
    desk.settle();
    assert!(desk.control("Capture all").rect().left() > 690.0, "the sidebar was not widened");
    for width in (960..=1440).rev().step_by(40) {
        desk.harness.set_size(egui::vec2(width as f32, 720.0));
        desk.settle();
        assert!(
            desk.harness.get_by_role_and_label(egui::Role::Tab, "Counters").rect().right()
                <= desk.control("Simulated").rect().left(),
            "at {width}"
        );
    }
}
