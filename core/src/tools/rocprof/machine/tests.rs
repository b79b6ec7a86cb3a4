use super::*;
use crate::model::cause::Exit;
use crate::model::plan::Timeouts;
use crate::tools::Lifetime;
use crate::tools::machine::Conclusion;

const INTERRUPT: Effect = Effect::Interrupt(Role::Target);
const SPARE: Effect = Effect::Spare(Role::Target);
const KILL: Effect = Effect::Kill(Role::Target);
const LOADED: &str = "[rocprofv3] tool initialization :: 0.07 sec";
const RUNTIME: &str = "HSA version 8.20.4 initialized (instance=0)";
const CAUGHT: &str = "[PPID=1][PID=7] rocprofv3 caught signal 2...";
const ABORTED: &str = "[PPID=1][PID=7] rocprofv3 caught signal 6...";
const OPENED: &str = "Opened result file: /o/run-7_kernel_trace.csv";
const AGENTS: &str = "Opened result file: /o/run-7_agent_info.csv";
const FINISHED: &str = "[rocprofv3] tool finalization :: 0.1 sec";
const ENDLESS: Lifetime = Lifetime::Endless { window_passed: Duration::from_secs(1) };

/// A machine with its own clock and output folder.
struct World {
    machine: RocprofMachine,
    now: Instant,
    size: u64,
    effects: Vec<Effect>,
}

impl World {
    fn with(limits: Limits, mode: Mode) -> Self {
        let machine = RocprofMachine::new(limits, mode, false);
        let mut world = Self { machine, now: Instant::now(), size: 0, effects: Vec::new() };
        assert_eq!(world.send(Event::Tick).effects(), [Effect::Start(Role::Target)]);
        world
    }

    fn new(lifetime: Lifetime) -> Self {
        let mut world = Self::with(Limits::of_capture(Timeouts::default(), lifetime), Mode::Timing);
        world.says(&[LOADED, RUNTIME]);
        world
    }

    fn send(&mut self, event: Event) -> &mut Self {
        for effect in self.machine.step(event, self.now) {
            match effect {
                Effect::MeasureOutput => _ = self.send(Event::OutputSize(self.size)),
                effect => self.effects.push(effect),
            }
        }
        self
    }

    fn says(&mut self, lines: &[&str]) -> &mut Self {
        for line in lines {
            self.send(Event::ToolLine((*line).to_owned()));
        }
        self
    }

    fn exits(&mut self, exit: Exit) -> &mut Self {
        self.send(Event::Exited(Role::Target, exit))
    }

    fn waits(&mut self, seconds: u64) -> &mut Self {
        let until = self.now + Duration::from_secs(seconds);
        while let Some(due) = self.machine.deadline().filter(|due| *due <= until) {
            self.now = due.max(self.now);
            self.send(Event::Tick);
            assert!(self.machine.deadline().is_none_or(|next| next > self.now), "it would spin");
        }
        self.now = until;
        self
    }

    fn works(&mut self, seconds: u64) -> &mut Self {
        for _ in 0..seconds {
            self.waits(1).send(Event::TargetWorked);
        }
        self
    }

    /// Those since the last call.
    fn effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// The cause that is concluded, and whether whole files would still count.
    fn ends(&mut self) -> Option<(Cause, bool)> {
        let killed = self.machine.phase == Phase::Killed;
        match &self.machine.step(Event::Ended { role: Role::Target, killed }, self.now)[..] {
            [Effect::Conclude(Conclusion::Saved { .. }), Effect::Finish(_)] => None,
            [Effect::Conclude(Conclusion::Unconfirmed(failure)), Effect::Finish(_)] => Some((failure.cause, true)),
            [Effect::Conclude(Conclusion::Failed(failure)), Effect::Finish(_)] => Some((failure.cause, false)),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_slow_save_gets_no_second_signal_while_its_files_grow() {
    let mut world = World::new(ENDLESS);
    assert_eq!(world.works(33).says(&[CAUGHT, OPENED]).effects(), [INTERRUPT, SPARE]);
    for _ in 0..20 {
        world.size += 100;
        assert_eq!(world.waits(100).effects(), []);
    }
    // The handler raises its signal again, and hangs.
    assert_eq!(world.says(&[AGENTS, FINISHED, CAUGHT]).waits(2).effects(), [KILL]);
    assert_eq!(world.ends(), Some((Cause::Stalled, true)));
}

#[test]
fn a_save_that_began_by_itself_outlasts_every_limit_and_a_first_stop() {
    let mut world = World::new(ENDLESS);
    assert_eq!(world.says(&[OPENED]).waits(100).send(Event::Cancel).waits(10).effects(), []);
    assert_eq!(world.send(Event::Cancel).effects(), [KILL]);
    assert_eq!(world.ends(), Some((Cause::Interrupted, false)));
}

#[test]
fn a_save_that_stops_or_is_cut_fails_whatever_its_files_hold() {
    let mut world = World::new(Lifetime::Ends);
    assert_eq!(world.says(&[OPENED]).waits(119).effects(), []);
    assert_eq!(world.waits(1).effects(), [KILL]);
    assert_eq!(world.ends(), Some((Cause::ToolCrashed, false)));
    for (exit, cause) in [
        (Exit::Signal(9), Cause::TraceDamaged),
        (Exit::Code(0), Cause::TraceDamaged),
        (Exit::Signal(11), Cause::ToolCrashed),
    ] {
        assert_eq!(World::new(Lifetime::Ends).says(&[OPENED]).exits(exit).ends(), Some((cause, false)));
    }
}

#[test]
fn rocm_6_which_announces_no_end_is_judged_by_its_exit() {
    let world = |lifetime| World::with(Limits::of_capture(Timeouts::default(), lifetime), Mode::Timing);
    assert_eq!(world(Lifetime::Ends).says(&[OPENED]).exits(Exit::Code(0)).ends(), None);
    assert_eq!(world(Lifetime::Ends).says(&[OPENED]).works(999).effects(), []);
    assert_eq!(world(Lifetime::Ends).says(&[OPENED]).exits(Exit::Signal(9)).ends(), Some((Cause::TraceDamaged, false)));
    assert_eq!(world(ENDLESS).works(33).says(&[OPENED]).exits(Exit::Signal(2)).ends(), Some((Cause::Stalled, true)));
}

#[test]
fn a_file_opened_at_start_up_is_not_the_save() {
    let mut world = World::new(ENDLESS);
    world.says(&["Opened result file: /o/7_gfx950_code_object_id_1.out"]);
    assert_eq!(world.machine.progress().stage, Stage::Capturing);
    assert_eq!(world.works(33).effects(), [INTERRUPT]);
}

#[test]
fn an_abort_is_the_targets_unless_the_profiler_hangs_or_explains_it() {
    let missing_key = "  what():  unordered_map::at";
    let counting = || World::with(Limits::of_capture(Timeouts::default(), Lifetime::Ends), Mode::Counters);
    let timing = || World::new(Lifetime::Ends);
    let abort = Exit::Signal(6);
    assert_eq!(timing().says(&[ABORTED, OPENED, FINISHED]).exits(abort).ends(), Some((Cause::TargetCrashed, false)));
    assert_eq!(timing().says(&[missing_key]).exits(abort).ends(), Some((Cause::TargetCrashed, false)));
    assert_eq!(counting().says(&[missing_key]).exits(abort).ends(), Some((Cause::ToolCrashed, false)));
    assert_eq!(counting().says(&[missing_key, OPENED, FINISHED]).exits(Exit::Code(0)).ends(), None);
    // The exit can be reported before the line that explains it.
    let explained = timing().exits(abort).says(&["Found 0 rocprofiler agents and 2 HSA agents."]).ends();
    assert_eq!(explained, Some((Cause::ToolCrashed, false)));

    let mut hung = timing();
    assert_eq!(hung.says(&[ABORTED]).waits(1).says(&[ABORTED]).waits(1).effects(), [KILL]);
    assert_eq!(hung.exits(Exit::Signal(9)).ends(), Some((Cause::ToolCrashed, false)));
}

#[test]
fn only_a_crash_after_the_whole_save_keeps_the_capture() {
    let ends =
        |lines: &[&str], exit| World::new(Lifetime::Ends).says(&[OPENED, FINISHED]).says(lines).exits(exit).ends();
    assert_eq!(ends(&[], Exit::Signal(11)), Some((Cause::ToolCrashed, true)));
    assert_eq!(ends(&[ABORTED], Exit::Code(134)), Some((Cause::ToolCrashed, true)));
    assert_eq!(ends(&[], Exit::Code(3)), Some((Cause::TargetCrashed, false)));
    assert_eq!(ends(&[LOADED], Exit::Code(139)), Some((Cause::TargetCrashed, false)));
}

#[test]
fn no_default_limit_interrupts_a_target_that_works() {
    assert_eq!(World::new(Lifetime::Ends).works(5000).effects(), []);
    let mut world = World::new(Lifetime::Unknown);
    assert_eq!(world.works(5000).effects(), [Effect::Remark(WAITING)]);
    assert_eq!(world.machine.progress().awaiting, Some(Awaiting::TargetEnd(None)));
    assert_eq!(world.waits(299).effects(), []);
    assert_eq!(world.waits(1).effects(), [INTERRUPT]);
    assert_eq!(World::new(Lifetime::Ends).waits(600).effects(), [INTERRUPT]);
}

#[test]
fn a_limit_that_the_plan_sets_holds_unless_the_user_waits() {
    let connect = Limits::of_capture(Timeouts { connect: 2.0, ..Timeouts::default() }, Lifetime::Unknown);
    let idle = Limits::of_capture(Timeouts { idle: 32.0, ..Timeouts::default() }, Lifetime::Ends);
    for limits in [connect, idle] {
        let mut world = World::with(limits, Mode::Timing);
        assert_eq!(world.works(31).effects(), []);
        assert_eq!(world.works(1).effects(), [INTERRUPT]);
    }
    let mut world = World::with(connect, Mode::Timing);
    assert!(matches!(world.works(2).machine.progress().awaiting, Some(Awaiting::TargetEnd(Some(_)))));
    assert_eq!(world.send(Event::KeepWaiting).waits(999).effects(), []);
    assert_eq!(world.send(Event::StopWaiting).effects(), [INTERRUPT]);
}

#[test]
fn a_servers_probe_speaks_up_and_ends_once_the_server_waits() {
    let mut world = World::with(Limits::of_probe(Some(Timeouts::default())), Mode::Timing);
    assert_eq!(world.says(&[LOADED]).waits(100).effects(), [Effect::Remark(WAITING)]);
    assert_eq!(world.works(400).says(&[RUNTIME]).waits(29).effects(), []);
    assert_eq!(world.waits(1).effects(), [INTERRUPT]);
}

#[test]
fn a_daemon_holds_up_nothing_but_a_child_on_the_gpu_is_waited_for() {
    let mut world = World::new(Lifetime::Ends);
    assert_eq!(world.says(&[OPENED, AGENTS, FINISHED]).exits(Exit::Code(0)).waits(2).effects(), [INTERRUPT, KILL]);
    assert_eq!(world.ends(), None);

    let mut world = World::new(Lifetime::Ends);
    world.says(&[LOADED, RUNTIME, OPENED, AGENTS, FINISHED]).exits(Exit::Code(0));
    assert_eq!(world.works(999).waits(29).effects(), []);
    assert_eq!(world.waits(1).says(&[CAUGHT, OPENED, AGENTS, FINISHED]).effects(), [INTERRUPT, SPARE]);
    assert_eq!(world.ends(), Some((Cause::Stalled, true)));
}
