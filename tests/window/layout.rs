//! What stays in its place, and what has the room, in a small window.

use egui::{Key, Modifiers};

use crate::desk::{Desk, Place};

const TABS: [&str; 4] = ["Capture", "Results", "History", "Counters"];

fn small(mut desk: Desk) -> Desk {
    desk.harness.set_size(egui::vec2(1280.0, 720.0));
    desk.settle();
    desk
}

#[test]
fn the_tabs_stay_in_place_and_their_keys_go_from_left_to_right() {
    let place = Place::new();
    let mut desk = small(place.open_plan(&[], "tool: Rocprof"));
    let lefts = |desk: &Desk| TABS.map(|name| desk.tab(name).rect().left());
    let before = lefts(&desk);
    assert!(before.is_sorted());
    desk.click("Capture all");
    for (key, name) in [Key::Num1, Key::Num2, Key::Num3, Key::Num4].into_iter().zip(TABS) {
        desk.keys(Modifiers::COMMAND, key);
        assert!(desk.is_open(name), "{name}");
        assert_eq!(lefts(&desk), before, "{name}");
    }
}

#[test]
fn both_logs_are_on_every_tab_while_something_runs() {
    let place = Place::new();
    let mut desk = small(place.open_plan(&["--server", "--pace", "20"], "dispatch: Manual()"));
    desk.press("Capture all");
    for key in [Key::Num1, Key::Num2, Key::Num3, Key::Num4] {
        desk.harness.key_press_modifiers(Modifiers::COMMAND, key);
        desk.harness.run_steps(3);
        desk.wait_for("will take the next dispatch when you say");
        desk.wait_for("POSTDEVICEINIT");
        desk.wait_for(": 3 launches");
        for log in ["Follow Panel CLI log", "Follow Target log"] {
            assert!(desk.control(log).rect().bottom() < 620.0, "{log}, after {key:?}");
        }
    }
    desk.keys(Modifiers::SHIFT, Key::F5);
    assert!(!desk.shows("Follow Target log"));
}

#[test]
fn a_long_table_has_the_room_after_a_good_run_and_sorts_to_its_top() {
    let place = Place::new();
    let sweep = r#"tool: Rocprof, sweep: {"tile": ["16", "32", "64", "128"], "n": ["256", "512", "1024", "2048"]}"#;
    let mut desk = small(place.open_plan(&["--tile", "{tile}", "--size", "{n}"], sweep));
    desk.click("Capture all");
    assert!(desk.rows().len() >= 15, "{:#?}", desk.rows());
    desk.click("Show the logs");
    desk.assert_shows("Follow Target log");

    desk.control("Variants").focus();
    desk.settle();
    desk.keys(Modifiers::NONE, Key::End);
    desk.click("Sort by n");
    assert_eq!(desk.rows()[0], "tile-16-n-256");
    desk.click("Hide the logs");
    assert!(!desk.shows("Follow Target log"));
}
