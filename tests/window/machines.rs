//! Capturing on another machine, which is a local command here.

use std::os::unix::fs::PermissionsExt;

use egui::{Key, Modifiers};
use rgp_capture::window::Start;
use rgp_capture_core::store::Settings;
use rgp_capture_model::{Host, Status};

use crate::desk::Place;

#[test]
fn a_machine_is_added_tested_and_captured_on_and_its_session_goes_back_there() {
    let place = Place::new();
    let login = place.path("login.sh");
    let far_side = format!("RGP_CAPTURE_HOME='{0}/far' RGP_CAPTURE_LOCKS='{0}'", place.path("").display());
    let script = format!(
        "#!/bin/sh\necho Welcome >&2\n[ \"$(\"$SSH_ASKPASS\" 'Your code:')\" = 42 ] || exit 1\n{far_side} exec \"$@\"\n"
    );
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
    desk.assert_shows("Connected: ");
    assert!(!desk.shows("connecting") && !desk.shows("Welcome"), "{:#?}", desk.texts());
    desk.click("Save");
    assert_eq!(Settings::load(&place.workbench.home).unwrap().hosts[0].name, "box");

    desk.keys(Modifiers::COMMAND, Key::Num4);
    desk.assert_shows("SQ_WAVES");
    desk.keys(Modifiers::COMMAND, Key::Num1);
    answer(&mut desk, "Capture all", "42");
    assert_eq!(desk.statuses(), [Status::Captured]);
    assert_eq!(desk.session().captures[0].attempts[0].conditions.host.as_deref(), Some("box"));
    desk.assert_shows("simulated by rgp-capture");

    drop(desk);
    assert_eq!(place.open(Start::Nothing).state().machines.chosen.as_deref(), Some("box"));
}

#[test]
fn a_wait_in_a_queue_shows_in_full_in_place_of_the_old_ticks_and_leaves_with_the_job() {
    const QUEUED: &str = "srun: job 4711 queued and waiting for resources";
    let place = Place::new();
    let far_side = format!("RGP_CAPTURE_HOME='{0}/far' RGP_CAPTURE_LOCKS='{0}'", place.path("").display());
    std::fs::write(place.path("queue.sh"), format!("echo '{QUEUED}' >&2\ncat > /dev/null\n")).unwrap();
    let host = Host {
        name: "cluster".to_owned(),
        prefix: vec!["sh".to_owned(), place.path("queue.sh").display().to_string()],
        program: Some(place.workbench.keeper.display().to_string()),
        ..Host::default()
    };
    Settings::update(&place.workbench.home, |settings| settings.hosts.push(host)).unwrap();
    let mut desk = place.open_plan(&["--tile", "{tile}"], r#"tool: Rocprof, sweep: {"tile": ["32", "64"]}"#);
    desk.click("Capture all");
    desk.click("Machine");
    desk.click("cluster");

    desk.press("Capture all");
    desk.wait_for(&format!("{QUEUED} (waited"));
    desk.assert_shows("tile-32, Timing: Waiting");
    assert!(!desk.shows("Captured"), "{:#?}", desk.texts());
    desk.click("Stop");
    desk.assert_shows("tile-32, Timing: Captured");
    assert!(!desk.shows(QUEUED), "{:#?}", desk.texts());

    desk.fill("Jobs at once", "2");
    desk.keys(Modifiers::NONE, Key::Enter);
    std::fs::write(
        place.path("queue.sh"),
        format!("echo >> '{}'\n{far_side} exec \"$@\"\n", place.path("jobs").display()),
    )
    .unwrap();
    desk.click("Capture all");
    assert_eq!(std::fs::read_to_string(place.path("jobs")).unwrap().lines().count(), 2);

    desk.click("History");
    desk.fill("Search sessions", "cluster");
    desk.assert_shows("1 of 2 sessions");
    desk.assert_shows("simulated-gemm on cluster");
    desk.assert_shows("tile-64 leads");
}
