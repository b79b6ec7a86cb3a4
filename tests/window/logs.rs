//! The log pane, on a long log.

use egui::{Key, Modifiers, Role};
use egui_kittest::kittest::Queryable;

use crate::desk::Place;

#[test]
fn a_long_log_is_followed_searched_and_copied() {
    let place = Place::new();
    let mut desk = place.open_plan(&["--lines", "50000"], "dispatch: Index(start: 6)");
    desk.click("Capture all");
    desk.assert_shows("line 50000");
    assert!(!desk.shows("line 1234"));

    desk.click("Find in Target log");
    desk.fill("Text to find in Target log", "LINE 1234");
    desk.assert_shows("1 of 11");
    assert!(desk.texts().contains(&"line 1234".to_owned()));
    desk.keys(Modifiers::SHIFT, Key::Enter);
    desk.assert_shows("11 of 11");
    desk.assert_shows("line 12349");

    let bars = desk.harness.query_all_by_role(Role::ScrollBar);
    bars.max_by(|a, b| a.rect().left().total_cmp(&b.rect().left())).unwrap().click();
    desk.settle();
    desk.assert_shows("line 25000");

    desk.click("Follow Target log");
    desk.assert_shows("line 50000");
    desk.press("Copy Target log");
    desk.wait_until("the log is copied", |desk| !desk.clipboard.is_empty());
    assert_eq!(desk.clipboard.lines().filter(|line| line.starts_with("line ")).count(), 50_000);
}
