//! Capturing on another machine, which is a local command here.

use std::os::unix::fs::PermissionsExt;

use egui::{Key, Modifiers};
use rgp_capture::window::Start;
use rgp_capture_core::store::Settings;
use rgp_capture_model::Status;

use crate::desk::Place;

#[test]
fn a_machine_is_added_tested_and_captured_on_and_its_session_goes_back_there() {
    let place = Place::new();
    let login = place.path("login.sh");
    let far_side = format!("RGP_CAPTURE_HOME='{0}/far' RGP_CAPTURE_LOCKS='{0}'", place.path("").display());
    let script =
        format!("#!/bin/sh\n[ \"$(\"$SSH_ASKPASS\" 'Your code:')\" = 42 ] || exit 1\n{far_side} exec \"$@\"\n");
    std::fs::write(&login, script).unwrap();
    std::fs::set_permissions(&login, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut desk = place.open_plan(&[], "tool: Rocprof");

    desk.click("Machine");
    desk.click("Edit machines…");
    desk.fill("Machine 1 name", "box");
    assert!(desk.why_disabled("Save").unwrap().contains("the prefix is empty"));
    desk.fill("Machine 1 prefix", &format!("\"{}\"", login.display()));
    desk.fill("Machine 1 program", &place.workbench.keeper.display().to_string());
    let answer = |desk: &mut crate::desk::Desk, button: &str, code: &str| {
        desk.press(button);
        desk.wait_for("Your code:");
        desk.wait_until("the answer's field has the keyboard", |desk| desk.has_focus("Answer"));
        desk.type_and_enter(code);
    };
    answer(&mut desk, "Test machine 1", "41");
    desk.assert_shows("the prefix ended before the job began");
    answer(&mut desk, "Test machine 1", "42");
    desk.assert_shows("rocprofv3 is simulated there");
    desk.click("Save");
    assert_eq!(Settings::load(&place.workbench.home).unwrap().hosts[0].name, "box");

    desk.keys(Modifiers::COMMAND, Key::Num3);
    desk.assert_shows("SQ_WAVES");
    desk.keys(Modifiers::COMMAND, Key::Num1);
    answer(&mut desk, "Capture all", "42");
    assert_eq!(desk.statuses(), [Status::Captured]);
    assert_eq!(desk.session().captures[0].attempts[0].conditions.host.as_deref(), Some("box"));
    desk.assert_shows("simulated by rgp-capture");

    drop(desk);
    assert_eq!(place.open(Start::Nothing).state().machines.chosen.as_deref(), Some("box"));
}
