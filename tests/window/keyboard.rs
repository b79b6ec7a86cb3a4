//! Working with no pointer.

use egui::{Key, Modifiers};
use rgp_capture_model::Repeats;

use crate::desk::Place;

#[test]
fn a_sweep_is_typed_captured_and_exported() {
    let place = Place::new();
    let mut desk = place.open_plan(&["--tile", "{tile}"], r#"dispatch: Kernel(name: "gemm")"#);
    desk.keys(Modifiers::COMMAND, Key::G);
    desk.type_text("32, 64");
    desk.click("+ Another name");
    assert!(desk.has_focus("Sweep name 2"));
    desk.keys(Modifiers::NONE, Key::Enter);
    assert_eq!(desk.plan().sweep["tile"], ["32", "64"]);
    assert_eq!(desk.plan().repeats, Repeats::Auto);
    desk.click("Rounds");
    desk.fill("Number of rounds", "1");
    desk.keys(Modifiers::NONE, Key::Enter);
    desk.keys(Modifiers::NONE, Key::F5);
    assert_eq!(desk.session().tally(), "2 captured");

    desk.keys(Modifiers::COMMAND, Key::I);
    desk.assert_shows("tile-64 · Timing · attempt 1");
    desk.control("Everything else that was recorded").focus();
    desk.settle();
    desk.keys(Modifiers::NONE, Key::Enter);
    assert!(!desk.shows("Unknown"));
    let top = desk.control("Copy Target command").rect().top();
    desk.keys(Modifiers::NONE, Key::PageDown);
    desk.wait_until("the record scrolls", |desk| desk.control("Copy Target command").rect().top() < top);
    desk.keys(Modifiers::NONE, Key::Escape);

    desk.keys(Modifiers::COMMAND, Key::E);

    desk.type_text(place.path("out.zip").to_str().unwrap());
    desk.keys(Modifiers::NONE, Key::Enter);
    assert!(place.path("out.zip").is_file());
}

#[test]
fn enter_waits_for_the_path_to_be_looked_at_and_replaces_nothing() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], r#"dispatch: Kernel(name: "gemm")"#);
    desk.keys(Modifiers::NONE, Key::F5);
    let (taken, free) = (place.path("taken.zip"), place.path("free.zip"));
    std::fs::write(&taken, "earlier").unwrap();

    desk.keys(Modifiers::COMMAND, Key::E);
    desk.type_and_enter(taken.to_str().unwrap());
    desk.assert_shows("Replace the file");
    assert_eq!(std::fs::read_to_string(&taken).unwrap(), "earlier");

    desk.fill("File to write", free.to_str().unwrap());
    assert!(!free.exists(), "the first Enter was kept for another path");

    desk.fill("File to write", taken.to_str().unwrap());
    desk.type_and_enter(".zip");
    assert!(place.path("taken.zip.zip").is_file());
}

#[test]
fn a_new_plan_starts_in_program_and_enter_closes_what_help_opens() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "");
    desk.keys(Modifiers::COMMAND, Key::N);
    desk.type_text("my-program");
    assert_eq!(desk.plan().target.program, "my-program");

    desk.keys(Modifiers::NONE, Key::F1);
    desk.assert_shows("Page First capture");
    desk.keys(Modifiers::NONE, Key::Enter);
    assert!(!desk.shows("Page First capture"));
    desk.click("Help");
    desk.click("Keyboard shortcuts…");
    desk.assert_shows("Undo an edit of the plan");
    desk.keys(Modifiers::NONE, Key::Enter);
    assert!(!desk.shows("Undo an edit of the plan"));
}

#[test]
fn the_history_is_searched_from_any_control() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], r#"dispatch: Kernel(name: "gemm")"#);
    desk.keys(Modifiers::NONE, Key::F5);
    desk.keys(Modifiers::COMMAND, Key::Num3);
    desk.control("Export").focus();
    desk.settle();
    desk.keys(Modifiers::COMMAND, Key::F);
    assert!(desk.has_focus("Search sessions"));
}

#[test]
fn the_focus_comes_back_from_a_dialog_or_menu() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], "");
    for (button, key) in [("Add a variant", Key::Escape), ("Add a variant", Key::Enter), ("Help", Key::Escape)] {
        desk.control(button).focus();
        desk.settle();
        desk.keys(Modifiers::NONE, Key::Enter);
        assert!(desk.shows("Variant name") || desk.shows("About…"));
        desk.keys(Modifiers::NONE, key);
        desk.settle();
        assert!(desk.has_focus(button), "{button}, after {key:?}");
    }
    assert_eq!(desk.state().open.draft.file.plan.variants.len(), 2);
}

#[test]
fn arrow_keys_stay_in_a_menu_that_lies_over_other_controls() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], r#"dispatch: Kernel(name: "gemm")"#);
    desk.keys(Modifiers::NONE, Key::F5);
    desk.keys(Modifiers::COMMAND, Key::Num3);
    desk.control("Export").focus();
    desk.settle();
    for (key, item) in [
        (Key::Enter, "Zip, with the traces…"),
        (Key::ArrowDown, "Markdown…"),
        (Key::ArrowLeft, "Markdown…"),
        (Key::ArrowUp, "Zip, with the traces…"),
        (Key::ArrowUp, "Copy as Markdown"),
        (Key::ArrowDown, "Zip, with the traces…"),
        (Key::Escape, "Export"),
    ] {
        desk.keys(Modifiers::NONE, key);
        desk.settle();
        assert!(desk.has_focus(item), "{item}, after {key:?}");
    }
}

#[test]
fn a_banner_does_not_take_the_focus_away() {
    let place = Place::new();
    let mut desk = place.open_plan(&[], r#"dispatch: Kernel(name: "gemm")"#);
    desk.control("Add a variant").focus();
    desk.keys(Modifiers::NONE, Key::F6);
    desk.assert_shows("Dismiss");
    assert!(desk.has_focus("Add a variant"));

    desk.keys(Modifiers::NONE, Key::F5);
    desk.keys(Modifiers::COMMAND, Key::Num3);
    desk.control("Compare").focus();
    for _ in 0..2 {
        desk.settle();
        desk.keys(Modifiers::NONE, Key::Enter);
    }
    desk.settle();
    desk.assert_shows("Cancel the comparison");
    assert!(desk.has_focus("Compare"));
}
