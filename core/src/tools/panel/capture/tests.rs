use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::cause::{Cause, Exit};

const LISTENING: &str = "Waiting for GPU application to connect...";
const CONNECTING: &str = "Connecting to process: /b/gemm (PID: 7)";
const FAILED: &str = "Profiling (RGP) trace failed with result: -2";
const SAVED: &str = "Trace saved to: /c/a.rgp";
const COLLECT_ERROR: &str = "There was an error trying to collect a trace";

/// A machine with its own clock, in a world where an interrupted process ends.
struct World {
    machine: PanelCapture,
    began: Instant,
    now: Instant,
    effects: Vec<Effect>,
    running: Vec<Role>,
}

impl World {
    fn new(trigger: Trigger, settle: Option<u64>) -> Self {
        let settle = settle.map(Duration::from_secs);
        let terms = Terms {
            timeouts: Timeouts::default(),
            settle,
            trigger,
            process: "gemm".into(),
            launcher: false,
            mode: Mode::Timing,
            count: 1,
            buffer: BufferSize::Default,
        };
        let now = Instant::now();
        let mut world =
            Self { machine: PanelCapture::new(terms), began: now, now, effects: Vec::new(), running: Vec::new() };
        world.send(Event::Tick);
        world
    }

    fn capturing() -> Self {
        let mut world = Self::new(Trigger::Auto, None);
        world.says(&[LISTENING, CONNECTING, "[Status] Capturing"]);
        world
    }

    fn send(&mut self, event: Event) -> &mut Self {
        for effect in self.machine.step(event, self.now) {
            if let Effect::Start(role) = effect {
                self.running.push(role);
            }
            self.effects.push(effect);
        }
        assert!(self.machine.deadline().is_none_or(|deadline| deadline > self.now), "it would spin");
        self
    }

    fn says(&mut self, lines: &[&str]) -> &mut Self {
        for line in lines {
            self.send(Event::ToolLine((*line).to_owned()));
        }
        self
    }

    fn ends(&mut self, role: Role, code: i32) -> &mut Self {
        if self.running.contains(&role) {
            self.running.retain(|running| *running != role);
            self.send(Event::Exited(role, Exit::Code(code))).send(Event::Ended { role, killed: false });
        }
        self
    }

    fn wait(&mut self, milliseconds: u64) -> &mut Self {
        let until = self.now + Duration::from_millis(milliseconds);
        while let Some(deadline) = self.machine.deadline().filter(|deadline| *deadline <= until) {
            self.now = deadline;
            self.send(Event::Tick);
        }
        self.now = until;
        self
    }

    /// Lets time pass until the machine finishes, or waits for the user or the target alone.
    fn run_out(&mut self) -> Option<Conclusion> {
        loop {
            let is_told = |role: &Role| {
                self.effects.contains(&Effect::Interrupt(*role)) || self.effects.contains(&Effect::Kill(*role))
            };
            match (self.running.iter().copied().find(is_told), self.machine.deadline()) {
                (Some(role), _) => {
                    self.ends(role, 1);
                }
                (None, Some(deadline)) => {
                    self.now = deadline;
                    self.send(Event::Tick);
                }
                (None, None) => break,
            }
        }
        self.effects
            .iter()
            .find_map(|effect| if let Effect::Conclude(conclusion) = effect { Some(conclusion.clone()) } else { None })
    }

    /// The cause, and how many seconds it took.
    fn cause(&mut self) -> (Cause, u64) {
        match self.run_out() {
            Some(Conclusion::Failed(failure) | Conclusion::Unconfirmed(failure)) => {
                (failure.cause, (self.now - self.began).as_secs())
            }
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_pause_in_writing_the_file_is_no_end_until_it_has_the_stated_size() {
    let mut world = World::capturing();
    world.says(&["[Status] Dumping trace data", "Profiling (RGP) trace completed successfully! Size: 25 bytes"]);
    let mut is_stopped_after = |size, seconds: u64| {
        world.send(Event::OutputSize(size)).wait(seconds * 1000).send(Event::OutputSize(size));
        world.effects.contains(&Effect::Interrupt(Role::Tool))
    };
    assert_eq!([is_stopped_after(10, 100), is_stopped_after(20, 100), is_stopped_after(25, 3)], [false, false, true]);
}

#[test]
fn the_target_starts_on_the_waiting_line_or_when_pipes_have_settled() {
    let started = |world: &mut World| world.running.contains(&Role::Target);
    let mut terminal = World::new(Trigger::Auto, None);
    assert!(!started(terminal.says(&["Capture API initialized successfully"]).wait(59_000)));
    assert!(started(terminal.says(&[LISTENING])));
    let mut pipes = World::new(Trigger::Auto, Some(10));
    assert!(!started(pipes.wait(9_999)) && started(pipes.wait(1)));
}

#[test]
fn each_silence_has_its_own_limit() {
    assert_eq!(World::new(Trigger::Auto, None).cause(), (Cause::PanelDidNotStart, 60));
    assert_eq!(World::new(Trigger::Auto, None).says(&[LISTENING]).cause(), (Cause::NeverConnected, 300));
    assert_eq!(
        World::new(Trigger::Auto, None).says(&[LISTENING]).ends(Role::Target, 0).cause(),
        (Cause::NeverConnected, 0)
    );
    assert_eq!(World::capturing().wait(500_000).send(Event::TargetPrinted).cause(), (Cause::Stalled, 1100));
    let bar = || Event::ToolDrew("  [######>                                 ]  15%  0.4 / 2.9 MB".into());
    assert_eq!(World::capturing().send(bar()).wait(100_000).send(bar()).cause(), (Cause::Stalled, 120));
}

#[test]
fn who_failed_first_decides_the_cause() {
    let lost = [COLLECT_ERROR, "Client disconnected", FAILED];
    assert_eq!(
        World::capturing().says(&lost).ends(Role::Tool, 1).wait(900).ends(Role::Target, 0).cause().0,
        Cause::WindowNotReached
    );
    assert_eq!(
        World::capturing().says(&lost).ends(Role::Tool, 1).wait(900).ends(Role::Target, 9).cause().0,
        Cause::TargetCrashed
    );
    assert_eq!(World::capturing().says(&lost).wait(4_000).ends(Role::Target, 0).cause().0, Cause::CollectFailed);
    assert_eq!(
        World::capturing().says(&[COLLECT_ERROR; 9]).wait(3_000).ends(Role::Target, 0).says(&lost).cause().0,
        Cause::CollectFailed
    );
    assert_eq!(
        World::capturing().says(&["[Status] Dumping trace data"]).ends(Role::Target, 0).says(&lost).cause().0,
        Cause::TargetExitedDuringDump
    );
}

#[test]
fn a_collected_trace_no_longer_needs_its_target() {
    let mut world = World::capturing();
    world
        .says(&["Blocked process: chrome.exe (PID: 9)", "Successfully collected and dumped trace"])
        .ends(Role::Target, 1)
        .wait(60_000);
    assert_eq!(
        world.says(&[SAVED, "Size: 12 bytes"]).run_out(),
        Some(Conclusion::Saved { size: Some(12), confirmed: true })
    );
}

#[test]
fn a_trigger_is_awaited_without_limit_and_kept_until_the_device_exists() {
    let mut world = World::new(Trigger::Line, None);
    assert_eq!(world.says(&[LISTENING, CONNECTING]).run_out(), None);
    assert!(!world.send(Event::TriggerLine).effects.contains(&Effect::Type("c")));
    assert!(
        !world
            .says(&["Profiling (RGP) is ready for capture", "Client reached POSTDEVICEINIT state"])
            .effects
            .contains(&Effect::Type("c"))
    );
    assert!(world.says(&["Successfully updated config"]).effects.contains(&Effect::Type("c")));
}

#[test]
fn after_the_verdict_the_target_is_interrupted_unless_the_user_waits() {
    let saved = || {
        let mut world = World::capturing();
        world.says(&[SAVED, "Size: 12 bytes"]).ends(Role::Tool, 0);
        world
    };
    let interrupted = |world: &mut World| world.effects.contains(&Effect::Interrupt(Role::Target));
    assert!(!interrupted(saved().wait(29_999)) && interrupted(saved().wait(30_000)));
    assert!(!interrupted(saved().send(Event::KeepWaiting).wait(1_000_000)));
}

#[test]
fn complaints_about_our_interrupt_or_another_connection_are_no_cause() {
    let mut stalled = World::capturing();
    stalled.wait(600_000).says(&["Interrupted by user, cleaning up...", "Client disconnected [77 HIP]", FAILED]);
    stalled.send(Event::WatchedGone).ends(Role::Target, 0);
    assert_eq!(stalled.cause().0, Cause::Stalled);

    let mut beside = World::capturing();
    beside.says(&[
        "Successfully requested trace [77 HIP]",
        "Failed to update config [78 Vulkan]",
        FAILED,
        "Client disconnected [78 Vulkan]",
    ]);
    assert_eq!(beside.wait(60_000).ends(Role::Target, 0).cause(), (Cause::WindowNotReached, 63));

    let mut legacy = World::capturing();
    legacy.says(&["Successfully captured trace", "Profiling (RGP) trace failed with result: -1"]).wait(60_000);
    assert!(!legacy.effects.contains(&Effect::Interrupt(Role::Tool)));
}

#[test]
fn a_launcher_that_outlives_its_child_does_not_hide_that_the_child_left() {
    let mut world = World::capturing();
    world.send(Event::WatchedGone).says(&["Client disconnected", FAILED]).wait(5_000).ends(Role::Tool, 1);
    assert_eq!(world.cause().0, Cause::WindowNotReached);
}

#[test]
fn only_a_taken_router_is_a_busy_panel() {
    let cause =
        |error| World::new(Trigger::Auto, None).says(&[error, "Failed to initialize capture context"]).cause().0;
    assert_eq!(
        [cause("Failed to create router."), cause("Failed to initialze driver APIs.")],
        [Cause::PanelBusy, Cause::PanelDidNotStart]
    );
}

#[derive(Debug, Clone)]
enum Happening {
    Says(&'static str),
    Ends(Role, i32),
    Waits(u64),
    Other(Event),
}

fn happening() -> impl Strategy<Value = Happening> {
    let lines = vec![
        LISTENING,
        LISTENING,
        LISTENING,
        CONNECTING,
        FAILED,
        SAVED,
        COLLECT_ERROR,
        "Size: 12 bytes",
        "Client connected",
        "Client disconnected",
        "[Status] Capturing",
        "[Status] Dumping trace data",
        "Profiling (RGP) is ready for capture",
        "Feature is not ready for capture",
        "Successfully collected and dumped trace",
        "Failed to update config",
        "Failed to initialize capture context",
        "Interrupted by user",
        "[####>          ]  30%  1.0 / 3.0 MB",
        "[>           ]   0%",
    ];
    let events = vec![
        Event::Cancel,
        Event::CaptureNow,
        Event::TriggerLine,
        Event::KeepWaiting,
        Event::StopWaiting,
        Event::TargetPrinted,
        Event::WatchedGone,
        Event::OutputSize(12),
        Event::Stranger(7),
        Event::Exited(Role::Target, Exit::Code(0)),
    ];
    prop_oneof![
        8 => prop::sample::select(lines).prop_map(Happening::Says),
        1 => (prop::sample::select(vec![Role::Tool, Role::Target]), 0..2).prop_map(|(role, code)| Happening::Ends(role, code)),
        2 => prop::sample::select(vec![1, 450, 2_500, 7_000, 700_000]).prop_map(Happening::Waits),
        2 => prop::sample::select(events).prop_map(Happening::Other),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 4000, ..ProptestConfig::default() })]

    #[test]
    fn in_any_order_of_events_it_concludes_once_and_cleans_up(
        trigger in prop::sample::select(vec![Trigger::Auto, Trigger::Line, Trigger::User]),
        settle in prop::option::of(0..3u64),
        happenings in prop::collection::vec(happening(), 0..25),
    ) {
        let mut world = World::new(trigger, settle);
        for happening in &happenings {
            match happening {
                Happening::Says(line) => world.says(&[line]),
                Happening::Ends(role, code) => world.ends(*role, *code),
                Happening::Waits(milliseconds) => world.wait(*milliseconds),
                Happening::Other(event) => world.send(event.clone()),
            };
        }
        world.run_out();
        if !matches!(world.effects.last(), Some(Effect::Finish(_))) {
            // Only a wait that the user chose may last.
            prop_assert!(trigger != Trigger::Auto || happenings.iter().any(|happening| matches!(happening, Happening::Other(Event::KeepWaiting))));
            world.send(Event::Cancel);
        }
        let conclusion = world.run_out();

        let count = |wanted: fn(&Effect) -> bool| world.effects.iter().filter(|effect| wanted(effect)).count();
        prop_assert_eq!((count(|effect| matches!(effect, Effect::Conclude(_))), count(|effect| matches!(effect, Effect::Finish(_)))), (1, 1));
        prop_assert!(matches!(world.effects.last(), Some(Effect::Finish(_))) && world.running.is_empty());
        let place = |effect: Effect| world.effects.iter().position(|seen| *seen == effect);
        prop_assert!(place(Effect::Interrupt(Role::Tool)).zip(place(Effect::Interrupt(Role::Target))).is_none_or(|(panel, target)| panel < target));
        let said_saved = happenings.iter().any(|happening| matches!(happening, Happening::Says(SAVED)));
        let claims_saved = matches!(conclusion, Some(Conclusion::Saved { .. }));
        prop_assert!(said_saved || !claims_saved);
    }
}
