//! Replays what the real rocprofv3 printed. The processes that each stream implies are given by hand.

use std::time::Duration;

use super::world::{INTERRUPT, KILL, World};
use crate::tools::Lifetime;
use crate::tools::machine::{Effect, Event, Speaker};
use crate::tools::rocprof::complaints::warnings;
use crate::tools::rocprof::limits::Limits;
use crate::tools::rocprof::lines::speaker;
use rgp_capture_model::{Cause, Caveat, Exit, Mode, Timeouts};

const STREAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/rocprofv3/streams");
const ENDLESS: Lifetime = Lifetime::Endless { window_passed: Duration::from_secs(1) };

fn stream(name: &str) -> String {
    std::fs::read_to_string(format!("{STREAMS}/{name}.log")).unwrap()
}

/// `pids` are a process and its descendants, each the child of the one before.
fn world(lifetime: Lifetime, mode: Mode, pids: &[u32]) -> World {
    let mut world = World::with(Limits::of_capture(Timeouts::default(), lifetime), mode);
    for (pid, parent) in pids.iter().zip([&1].into_iter().chain(pids)) {
        world.starts(*pid, *parent);
    }
    world
}

/// Splits a stream before the first line with these words.
fn split<'a>(stream: &'a str, words: &str) -> (&'a str, &'a str) {
    stream.split_at(stream[..stream.find(words).unwrap()].rfind('\n').unwrap() + 1)
}

impl World {
    fn plays(&mut self, stream: &str) -> &mut Self {
        for line in stream.lines().filter(|line| !line.starts_with("[the line above")) {
            match speaker(line) {
                Speaker::Target => self.send(Event::TargetSaid(line.to_owned())),
                Speaker::Tool | Speaker::ToolInALoop(_) => self.says(&[line]),
            };
        }
        self
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_normal_run_is_saved_with_no_signal() {
    for name in [
        "6.2-normal",
        "6.4-normal",
        "7.0-normal",
        "7.0-counters",
        "7.0-database",
        "7.0-att",
        "7.0-att-buffer-full",
        "7.0-mpirun",
    ] {
        let mut world = world(Lifetime::Ends, Mode::Timing, &[]);
        assert_eq!(world.plays(&stream(name)).exits(Exit::Code(0)).effects(), [], "{name}");
        assert!(world.machine.evidence.processes.has_files(), "{name}");
        assert_eq!(world.ends(), None, "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_full_buffer_is_a_caveat() {
    let caveats =
        |name| Vec::from_iter(warnings(&stream(name), Mode::Instruction).into_iter().map(|(caveat, _)| caveat));
    assert_eq!(["7.0-att", "7.0-att-buffer-full"].map(caveats), [vec![], vec![Caveat::BufferFull]]);
}

#[test]
#[ignore = "reads ../shared"]
fn an_interrupted_target_is_captured_and_killed_soon_after_its_save() {
    for (name, pids) in [
        ("7.0-interrupt", &[12080][..]),
        ("7.0-interrupt-behind-bash", &[12898, 12903]),
        ("7.0-interrupt-behind-python", &[13182, 13188]),
        ("7.0-interrupt-signal-handler", &[32180]),
    ] {
        let stream = stream(name);
        let (before, after) = split(&stream, "caught signal");
        let (sorting, saving) = split(after, "Opened result file");
        let mut world = world(ENDLESS, Mode::Timing, pids);
        assert_eq!(world.plays(before).works(33).plays(sorting).waits(100).effects(), [INTERRUPT], "{name}");
        assert_eq!(world.plays(saving).works(2).effects(), [KILL], "{name}");
        assert_eq!(world.exits(Exit::Signal(9)).ends(), Some((Cause::Stalled, true)), "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn rocm_6_saves_after_an_interrupt_and_a_shell_that_repeats_its_line_is_killed() {
    let (saved, repeats) = (stream("6.4-interrupt"), stream("6.4-interrupt-bash-repeats"));
    let (before, after) = split(&saved, "caught signal");
    let mut alone = world(ENDLESS, Mode::Timing, &[21581]);
    assert_eq!(alone.plays(before).works(33).plays(after).waits(100).effects(), [INTERRUPT]);
    assert_eq!(alone.exits(Exit::Signal(2)).ends(), Some((Cause::Stalled, true)));

    let mut behind_bash = world(ENDLESS, Mode::Timing, &[24627, 21581]);
    assert_eq!(
        behind_bash.plays(before).works(33).plays(after).loses(21581).plays(&repeats).works(2).effects(),
        [INTERRUPT, KILL]
    );
    assert_eq!(behind_bash.exits(Exit::Signal(9)).ends(), Some((Cause::Stalled, true)));
}

#[test]
#[ignore = "reads ../shared"]
fn ranks_whose_lines_mpirun_swallows_are_followed_by_their_files() {
    let stream = stream("7.0-mpirun-interrupt");
    let (before, after) = split(&stream, "caught signal");
    let mut world = world(ENDLESS, Mode::Timing, &[21167, 21188]);
    world.starts(21185, 21167).plays(before).works(33).plays(after);
    // A rank may end with its launcher, so the launcher that spins stays until they have saved.
    assert_eq!(world.works(60).effects(), [INTERRUPT]);
    for rank in [21188, 21185] {
        assert_eq!(world.works(50).effects(), []);
        world.writes(&format!("run-{rank}_kernel_trace.csv")).works(30).writes(&format!("run-{rank}_agent_info.csv"));
    }
    assert_eq!(world.works(3).effects(), [KILL]);
    assert_eq!(world.exits(Exit::Signal(9)).ends(), Some((Cause::Stalled, true)));
}

#[test]
#[ignore = "reads ../shared"]
fn the_run_goes_on_after_a_worker_was_ended() {
    for (name, pids) in [("7.0-forked-worker-ended", [19459, 19504]), ("7.0-helper-ended", [20683, 20788])] {
        let mut ended = world(Lifetime::Ends, Mode::Timing, &pids);
        assert_eq!(ended.plays(&stream(name)).loses(pids[1]).works(5000).effects(), [], "{name}");
        assert_eq!(ended.send(Event::Cancel).effects(), [INTERRUPT], "{name}");

        let mut hung = world(Lifetime::Ends, Mode::Timing, &pids);
        assert_eq!(hung.plays(&stream(name)).works(5000).effects(), [Effect::KillSome(vec![pids[1]])], "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_process_that_has_saved_gets_no_signal() {
    let stream = stream("7.0-interrupt-after-save");
    let (saved, signalled) = split(&stream, "caught signal 2");
    let mut world = world(ENDLESS, Mode::Timing, &[25407]);
    assert_eq!(world.plays(saved).works(35).effects(), [Effect::AskToEnd { but: vec![25407] }, KILL]);
    assert_eq!(world.plays(signalled).exits(Exit::Signal(9)).ends(), Some((Cause::Stalled, true)));
}

#[test]
#[ignore = "reads ../shared"]
fn a_crash_is_blamed_on_whoever_crashed_whether_or_not_the_handler_hangs() {
    use Cause::{TargetCrashed, ToolCrashed};
    for (name, pid, signal, cause, words) in [
        ("7.0-target-aborts", 14783, 6, TargetCrashed, "signal 6. Its last words: time: 1.5 ms"),
        ("7.0-target-throws", 16637, 6, TargetCrashed, "what():  bad input"),
        ("7.0-target-segv", 13296, 11, TargetCrashed, "signal 11"),
        ("6.4-target-aborts", 20015, 6, TargetCrashed, "signal 6. Its last words: time: 1.5 ms"),
        ("6.4-target-segv", 20585, 11, TargetCrashed, "signal 11"),
        ("7.0-igpu", 20250, 6, ToolCrashed, "counters"),
        ("7.0-no-topology", 2457, 6, ToolCrashed, "topology"),
    ] {
        for hangs in [false, true] {
            let mut world = world(Lifetime::Ends, Mode::Counters, &[pid]);
            world.plays(&stream(name));
            if hangs {
                assert_eq!(world.works(2).effects(), [KILL], "{name}");
            }
            let (failure, counts) = world.exits(Exit::Signal(if hangs { 9 } else { signal })).concludes().unwrap();
            assert!(failure.cause == cause && failure.detail.contains(words) && !counts, "{name}: {failure:?}");
        }
    }
    let mut refused = world(Lifetime::Ends, Mode::Instruction, &[]);
    assert_eq!(
        refused.plays(&stream("7.0-att-no-decoder")).exits(Exit::Code(1)).ends(),
        Some((Cause::PanelDidNotStart, false))
    );
}
