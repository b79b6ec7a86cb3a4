//! `cargo bench --bench soak [-- CAPTURES [SEED [CUTS]]]`: captures with random faults, then cut links, in one process.
//!
//! It fails on a wrong verdict, a process left running, or growth in memory or open handles.

mod links;

use std::path::Path;
use std::process::ExitCode;

use rgp_capture::demo;
use rgp_capture_core::runner::{Job, Update, Workbench};
use rgp_capture_core::store::{Home, PlanFile};
use rgp_capture_model::{Cause, Mode, Origin, Plan, Repeats, Selector, Timeouts, Variant};
use sysinfo::{ProcessesToUpdate, System};

/// Each has its own simulator and lock. Most of a faulty capture is waiting.
const LANES: usize = 5;
const PER_SESSION: usize = 20;
const MEMORY_SLACK: f64 = 1.25;

/// The workload's arguments, and the verdict that they must get.
const CASES: &[(&str, Option<Cause>)] = &[
    ("", None),
    ("--binary --read-stdin --lines 2000", None),
    ("--grandchild grandchild.pid", None),
    ("--server --pace 5", None),
    ("--server --pace 5 --ignore-signals", None),
    ("--fault noise,unknown-wording", None),
    ("--fault linger", None),
    ("--fault fail-then-succeed", None),
    ("--fault lost-packets,full-buffer,clocks-fail", None),
    ("--never-connect", Some(Cause::NeverConnected)),
    ("--fault blocked", Some(Cause::Blocked)),
    ("--fault foreign-process --pace 200", Some(Cause::WrongProcess)),
    ("--exit-at 3", Some(Cause::WindowNotReached)),
    ("--exit-at dump --dump 400", Some(Cause::TargetExitedDuringDump)),
    ("--exit-at start --exit-code 3", Some(Cause::TargetCrashed)),
    ("--exit-at dump --dump 400 --crash", Some(Cause::TargetCrashed)),
    ("--fault request-fails", Some(Cause::CollectFailed)),
    ("--fault crash-armed --pace 200", Some(Cause::CollectFailed)),
    ("--fault stall", Some(Cause::Stalled)),
    ("--fault gpu-hangs,ignore-interrupt", Some(Cause::Stalled)),
    ("--fault no-file", Some(Cause::NotSaved)),
    ("--fault output-unwritable", Some(Cause::NotSaved)),
    ("--fault short-file", Some(Cause::TraceDamaged)),
    ("--fault broken-container", Some(Cause::TraceDamaged)),
    ("--fault no-sqtt", Some(Cause::DataMissing)),
    ("--fault no-counters", Some(Cause::DataMissing)),
];

/// A simulator in `folder`, and a plan with a variant for each case.
fn prepare(folder: &Path, cases: &[usize], is_repeated: bool) -> (Workbench, Plan) {
    let keeper = Path::new(env!("CARGO_BIN_EXE_rgp-capture"));
    let simulator = demo::install(folder, keeper).unwrap();
    let mut plan =
        Plan { modes: vec![Mode::Counters], dispatch: Selector::Index { start: 5, count: 1 }, ..Plan::default() };
    plan.target.program = simulator.workload.display().to_string();
    plan.timeouts = Timeouts { idle: 2.0, stall: 2.0, finish: 0.2, ..plan.timeouts };
    plan.variants = (cases.iter().enumerate())
        .map(|(number, case)| Variant {
            name: number.to_string(),
            args: CASES[*case].0.split_whitespace().map(String::from).collect(),
            // A build and a check that succeed: our own program, printing its version.
            build: [keeper.display().to_string(), "--version".to_owned()].into(),
            check: [keeper.display().to_string(), "--version".to_owned()].into(),
            ..Variant::default()
        })
        .collect();

    if is_repeated {
        plan.modes = vec![Mode::Timing];
        plan.repeats = Repeats::Rounds(2);
    }

    let home = Home { folder: folder.join("home"), locks: folder.to_owned() };
    (Workbench { home, keeper: keeper.to_owned(), suite: Some(simulator.suite) }, plan)
}

/// Runs one session, and returns how many verdicts were wrong.
fn session(folder: &Path, cases: &[usize]) -> usize {
    // Every other session repeats Timing, in which no counters can be missing.
    let is_repeated = cases[0].is_multiple_of(2);
    let (workbench, plan) = prepare(folder, cases, is_repeated);
    let running =
        workbench.start(Job::Run { plan: PlanFile::unsaved(plan, folder), out: None, origin: Origin::Captured });
    let manifest = running
        .updates
        .iter()
        .filter_map(|update| if let Update::Session(manifest) = update { Some(manifest) } else { None })
        .last()
        .unwrap();
    let wrong = manifest.captures.iter().zip(cases).filter(|(capture, case)| {
        let (args, expected) = CASES[**case];
        let expected = expected.filter(|_| !(is_repeated && args == "--fault no-counters"));
        let got = capture.attempts.last().map(|attempt| (attempt.cause(), attempt.is_good()));
        let is_wrong = got != Some((expected, expected.is_none()));
        if is_wrong {
            println!("WRONG: `{args}` gave {got:?}, not {expected:?}");
        }
        is_wrong
    });
    wrong.count()
}

fn leftover_processes(root: &Path) -> usize {
    let (mut system, pid) = (System::new().unwrap(), sysinfo::get_current_pid().unwrap());
    let _ = system.refresh_processes(ProcessesToUpdate::All, true);
    let is_in_root = |exe: &Path| exe.starts_with(root) || exe == Path::new(env!("CARGO_BIN_EXE_rgp-capture"));
    let is_ours = |process: &&sysinfo::Process| process.parent() == Some(pid) || process.exe().is_some_and(is_in_root);
    system.processes().values().filter(|process| process.thread_kind().is_none()).filter(is_ours).count()
}

/// Returns whether all was well.
fn cut_links(root: &Path, cuts: usize, seed: u64) -> bool {
    let lanes = std::thread::scope(|scope| {
        let lane = |lane: usize| {
            scope
                .spawn(move || links::lane(&root.join(format!("cut-{lane}")), cuts.div_ceil(LANES), seed + lane as u64))
        };
        Vec::from_iter((0..LANES).map(lane)).into_iter().map(|lane| lane.join().unwrap()).collect::<Vec<_>>()
    });
    let (wrong, lost) = lanes.iter().fold((0, 0), |sum, lane| (sum.0 + lane.0, sum.1 + lane.1));
    let left = leftover_processes(root);
    println!("{cuts} cut links: {wrong} wrong verdicts, {lost} lost captures, {left} leftover processes");
    wrong + lost + left == 0
}

fn main() -> ExitCode {
    if let [_, first, rest @ ..] = &Vec::from_iter(std::env::args())[..]
        && first == links::CUTTER
    {
        return links::cut(rest).unwrap_or(ExitCode::FAILURE);
    }
    let mut numbers = std::env::args().filter_map(|arg| arg.parse::<u64>().ok());
    let (captures, seed) = (numbers.next().unwrap_or(1_000) as usize, numbers.next().unwrap_or(1));
    let mut random = fastrand::Rng::with_seed(seed);
    let cases: Vec<usize> = (0..captures).map(|_| random.usize(..CASES.len())).collect();
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();

    let (mut wrong, mut left, mut done, mut usage) = (0, 0, 0, Vec::new());
    for round in cases.chunks(LANES * PER_SESSION) {
        wrong += std::thread::scope(|scope| {
            let lanes =
                round.chunks(PER_SESSION).enumerate().map(|(lane, cases)| (root.path().join(lane.to_string()), cases));
            let lanes: Vec<_> = lanes.map(|(folder, cases)| scope.spawn(move || session(&folder, cases))).collect();
            lanes.into_iter().map(|lane| lane.join().unwrap()).sum::<usize>()
        });
        let (mut system, pid) = (System::new().unwrap(), sysinfo::get_current_pid().unwrap());
        // Measured before the other processes are looked at, which takes memory and handles itself.
        let _ = system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
        let own = system.process(pid).unwrap();
        let (megabytes, handles) = (own.memory() as f64 / 1e6, own.open_files().unwrap());
        left += leftover_processes(root.path());
        done += round.len();
        println!(
            "{done} captures: {wrong} wrong verdicts, {left} leftover processes, {megabytes:.1} MB, {handles} handles"
        );
        usage.push((megabytes, handles));
    }
    // The allocator's arenas fill up during the first rounds.
    let flat = usage
        .get(usage.len() / 4)
        .zip(usage.last())
        .is_some_and(|(early, last)| last.0 <= early.0 * MEMORY_SLACK && last.1 <= early.1);
    println!("memory and handles are {}", if flat { "flat" } else { "GROWING" });
    let have_links_held = cut_links(root.path(), numbers.next().unwrap_or(300) as usize, seed);
    ExitCode::from(u8::from(wrong + left > 0 || !flat || !have_links_held))
}
