//! Replays recordings of the panel's command line, made with AMD's real connection layer, through the state machine.
//!
//! A recording has only the panel's side, so each test supplies what the target and the user did.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::test_world::World;
use super::*;
use crate::process::{Decoder, Lines};
use rgp_capture_model::{Cause, Clocks, Exit, Failure, Remedy};

const CAPTURE: Effect = Effect::Type("c");
const INTERRUPT: Effect = Effect::Interrupt(Role::Tool);

fn recording(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/panel").join(file)
}

/// Each line with its millisecond. A line that has none came with the one before it.
fn lines(name: &str) -> Vec<(u64, String)> {
    let read = |ending| fs::read_to_string(recording(&format!("{name}.{ending}"))).unwrap();
    let pair = |line: &str| line.split_once(' ').map(|(number, at)| (number.parse().unwrap(), at.parse().unwrap()));
    let times: HashMap<usize, u64> = read("times").lines().filter_map(pair).collect();
    let mut at = 0;
    let timed = |(number, line): (usize, &str)| {
        at = times.get(&number).copied().unwrap_or(at);
        (at, line.to_owned())
    };
    read("log").lines().enumerate().map(timed).collect()
}

/// What happens beside the panel.
#[derive(Clone)]
enum Aside {
    TargetEnds,
    /// The process that connected ends, and the target runs on.
    ClientEnds,
    Trigger,
    Stop,
}

struct Replay {
    world: World,
    /// The millisecond of each effect.
    times: Vec<u64>,
}

impl Replay {
    fn of(name: &str, trigger: Trigger, asides: &[(u64, Aside)]) -> Self {
        Self::of_lines(lines(name), trigger, asides)
    }

    /// The recorded interrupt was an earlier release's. Its line counts only if this machine has interrupted too.
    fn of_lines(lines: Vec<(u64, String)>, trigger: Trigger, asides: &[(u64, Aside)]) -> Self {
        let mut replay = Self { world: World::new(trigger, None), times: Vec::new() };
        let is_interrupt = |line: &str| signals(line).contains(&Signal::Interrupted);
        let ends_by_itself = !lines.iter().any(|(_, line)| is_interrupt(line));
        let mut asides = asides.iter().peekable();
        for (at, line) in &lines {
            while let Some(aside) = asides.next_if(|(aside_at, _)| aside_at <= at) {
                replay.let_happen(aside);
            }
            replay.wait_until(*at);
            if !is_interrupt(line) || replay.time_of(&INTERRUPT).is_some() {
                replay.world.says(&[line]);
            }
        }
        if ends_by_itself {
            replay.world.ends(Role::Tool, 1);
        }
        for aside in asides {
            replay.let_happen(aside);
        }
        replay.note_times();
        replay
    }

    fn elapsed(&self) -> u64 {
        (self.world.now - self.world.began).as_millis() as u64
    }

    fn note_times(&mut self) {
        self.times.resize(self.world.effects.len(), self.elapsed());
    }

    fn wait_until(&mut self, at: u64) {
        self.note_times();
        while self.elapsed() < at {
            self.world.wait(1);
            self.note_times();
        }
    }

    fn let_happen(&mut self, (at, aside): &(u64, Aside)) {
        self.wait_until(*at);
        match aside {
            Aside::TargetEnds => self.world.ends(Role::Target, 0),
            Aside::ClientEnds => self.world.send(Event::WatchedGone),
            Aside::Trigger => self.world.send(Event::TriggerLine),
            Aside::Stop => self.world.send(Event::Cancel),
        };
    }

    fn time_of(&self, wanted: &Effect) -> Option<u64> {
        let position = self.world.effects.iter().position(|effect| effect == wanted)?;
        self.times.get(position).copied()
    }

    #[track_caller]
    fn fails(&mut self, cause: Cause, detail: &str) -> Failure {
        let failure = self.world.failure();
        assert!(failure.cause == cause && failure.detail.contains(detail), "{failure:?}");
        assert!(!failure.advice.contains("too much trace data"), "{failure:?}");
        failure
    }

    fn clocks(&self) -> Clocks {
        match self.world.effects.last() {
            Some(Effect::Finish(clocks)) => *clocks,
            other => panic!("{other:?}"),
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_slow_device_start_stops_at_the_disconnect() {
    let mut replay = Replay::of("slow-device-start", Trigger::Auto, &[]);
    assert_eq!(replay.time_of(&INTERRUPT), Some(6344));
    assert!(replay.fails(Cause::NeverConnected, "start took over 5 s").advice.contains("warmup_runs"));
}

#[test]
#[ignore = "needs the real sample files"]
fn an_early_trigger_waits_for_the_device() {
    // The recording also has the answer to a command at 2118 ms, which must not be sent.
    let mut lines = lines("trigger-before-device");
    lines.retain(|(at, _)| !(2118..2550).contains(at) && *at < 3700);
    let replay = Replay::of_lines(lines, Trigger::Line, &[(800, Aside::Trigger)]);
    assert_eq!((replay.time_of(&CAPTURE), replay.time_of(&INTERRUPT)), (Some(3262), None));
}

#[test]
#[ignore = "needs the real sample files"]
fn a_child_that_connects_first_is_named() {
    let child_ends = (1600, Aside::ClientEnds);
    for (name, process) in [("child-connects-first", "13433"), ("child-dies-first", "14494")] {
        for asides in [vec![child_ends.clone()], vec![child_ends.clone(), (4000, Aside::TargetEnds)]] {
            let detail = format!("process {process}, which is not the target");
            Replay::of(name, Trigger::Auto, &asides).fails(Cause::WrongProcess, &detail);
        }
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_parent_that_holds_the_connection_is_told_that_one_process_is_traced() {
    let mut replay = Replay::of("parent-holds-connection", Trigger::Auto, &[(5620, Aside::TargetEnds)]);
    let advice = replay.fails(Cause::WindowNotReached, "exited").advice;
    assert!(advice.contains("Only the first process to start HIP is traced, here process 13446"), "{advice}");
}

#[test]
#[ignore = "needs the real sample files"]
fn a_connection_that_closes_under_a_live_target_did_not_reach_the_window() {
    for (name, asides) in [("reconnects-late", vec![]), ("unloads-then-lives", vec![(5600, Aside::TargetEnds)])] {
        Replay::of(name, Trigger::Auto, &asides).fails(Cause::WindowNotReached, "closed before any dump began");
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn a_trigger_without_a_client_is_sent_once() {
    let mut replay = Replay::of("lost-before-trigger", Trigger::Line, &[(2450, Aside::Trigger)]);
    assert_eq!((replay.world.count(&CAPTURE), replay.time_of(&INTERRUPT)), (1, Some(2451)));
    replay.fails(Cause::WindowNotReached, "process 12701 closed before the capture was armed");
}

#[test]
#[ignore = "needs the real sample files"]
fn a_trigger_line_that_never_comes_is_named() {
    Replay::of("trigger-never-printed", Trigger::Line, &[(2520, Aside::TargetEnds)])
        .fails(Cause::WindowNotReached, "the trigger line never came");
}

#[test]
#[ignore = "needs the real sample files"]
fn a_stop_in_a_long_dump_says_why_it_takes_time_and_asks_for_the_clocks_to_be_restored() {
    let mut replay = Replay::of("stop-in-long-dump", Trigger::Auto, &[(3900, Aside::Stop)]);
    assert_eq!([replay.time_of(&INTERRUPT), replay.time_of(&Effect::Remark(DUMP_GOES_ON))], [Some(3900); 2]);
    replay.world.running.retain(|role| *role != Role::Tool);
    replay.world.send(Event::Exited(Role::Tool, Exit::Signal(9))).send(Event::Ended { role: Role::Tool, killed: true });
    replay.fails(Cause::Interrupted, "Stopped");
    assert_eq!(replay.clocks(), Clocks::LeftAtPeak);
}

#[test]
#[ignore = "needs the real sample files"]
fn a_stop_before_the_dump_leaves_the_clocks_as_they_were() {
    for (name, trigger, clocks) in
        [("stop-while-armed", Trigger::Auto, Clocks::Peak), ("stop-at-prompt", Trigger::User, Clocks::Unknown)]
    {
        let mut replay = Replay::of(name, trigger, &[(1900, Aside::Stop)]);
        replay.fails(Cause::Interrupted, "Stopped");
        assert_eq!((replay.time_of(&INTERRUPT), replay.clocks()), (Some(1900), clocks), "{name}");
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn what_keeps_the_panel_from_starting_or_arming_is_named() {
    let replay = |name| Replay::of(name, Trigger::Auto, &[]);
    replay("port-taken").fails(Cause::PanelBusy, "UDP port 27300");
    replay("second-panel").fails(Cause::PanelBusy, "Another panel");
    let failure = replay("counter-library-missing").fails(Cause::CollectFailed, "counter library is missing");
    assert_eq!(failure.remedies, [Remedy::InstallSuite]);
}

#[test]
#[ignore = "needs the real sample files"]
fn a_target_that_exits_is_placed_before_or_in_the_dump() {
    for (name, at, cause, detail) in [
        ("exit-before-window", 1620, Cause::WindowNotReached, "exited before the window"),
        ("abrupt-exit-before-window", 1500, Cause::WindowNotReached, "exited before the window"),
        ("abrupt-exit-in-dump", 2500, Cause::TargetExitedDuringDump, "at 1.8 of 20.0 MB"),
    ] {
        let mut replay = Replay::of(name, Trigger::Auto, &[(at, Aside::TargetEnds)]);
        replay.fails(cause, detail);
        assert_eq!(replay.clocks(), Clocks::Peak, "{name}");
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn ordinary_captures_are_saved() {
    for (name, trigger, commands) in [("good", Trigger::Auto, 0), ("good-manual", Trigger::Line, 1)] {
        let mut replay = Replay::of(name, trigger, &[(1594, Aside::Trigger)]);
        assert_eq!(replay.world.run_out(), Some(Conclusion::Saved { size: Some(27114), confirmed: true }), "{name}");
        assert_eq!((replay.world.count(&CAPTURE), replay.clocks()), (commands, Clocks::Peak), "{name}");
    }
}

impl Lines for World {
    fn line(&mut self, text: &str) {
        self.says(&[text]);
    }

    fn overdrawn(&mut self, text: &str) {
        self.send(Event::ToolDrew(text.to_owned()));
    }
}

#[test]
#[ignore = "needs the real sample files"]
fn the_raw_bytes_of_a_terminal_and_a_pipe_are_a_saved_capture() {
    for (file, settle) in [("good-terminal.raw", None), ("good-pipe.raw", Some(0))] {
        let (mut world, mut decoder) = (World::new(Trigger::Auto, settle), Decoder::default());
        for piece in fs::read(recording(file)).unwrap().chunks(7) {
            decoder.feed(piece, &mut world);
        }
        assert!(matches!(world.run_out(), Some(Conclusion::Saved { size: Some(_), confirmed: true })), "{file}");
    }
}
