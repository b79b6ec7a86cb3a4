//! The keeper: a process between the workbench and each child that owns the child's whole tree.
//!
//! However the workbench ends, the keeper sees its input close, and ends the tree in good order.
//! It owns the pseudo-terminal too, so a panel can still print while it puts the clocks back.

pub(crate) mod link;
mod load;
#[cfg(unix)]
mod mount;
#[cfg(unix)]
mod seccomp;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod witness;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, after, bounded, never, select, tick, unbounded};

use self::link::{Frame, KeeperCommand, MAX_PAYLOAD, Report, SpawnSpec, StopOrder};
use self::load::LoadMeter;
use self::system::Tree;
pub use self::system::on_stop_signal;
pub(crate) use self::system::{detach, terminate, unbuffered_stdout};
use self::witness::Witness;
use rgp_capture_model::{CommandLine, Exit};

pub(crate) const SUBCOMMAND: &str = "__keeper";

const POLL: Duration = Duration::from_millis(25);
/// A process stuck in a hung driver cannot be killed; the workbench must not hang with it.
const GIVE_UP_KILLING: Duration = Duration::from_secs(5);
/// The panel waits up to 5 s for the driver to abort a trace, and only then restores the clocks.
/// A wrapping tool writes its files when it is interrupted.
pub(crate) const TOOL_GRACE: Duration = Duration::from_secs(7);

/// Runs the hidden subcommand that the program's arguments name, if they name one.
/// The program given to `Child::start` must call this first thing.
pub fn serve() -> Option<ExitCode> {
    match std::env::args_os().nth(1)?.to_str()? {
        SUBCOMMAND => Some(if keep().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        #[cfg(windows)]
        system::CONSOLE_SUBCOMMAND => system::host_console(),
        _ => None,
    }
}

enum Event {
    Command(KeeperCommand),
    /// The workbench has gone, or the keeper itself was told to end.
    Orphaned,
    /// Known only afterwards, where a console host starts the child.
    #[cfg(windows)]
    NotStarted(io::Error),
    Exited(Exit),
    #[cfg(unix)]
    OrphanExited(u32, Exit),
    TreeEmpty,
}

/// Where a process is, seen from the tree.
#[derive(PartialEq)]
enum Whereabouts {
    Inside,
    Outside,
    Gone,
}

#[derive(Clone)]
struct Uplink(Arc<Mutex<File>>);

impl Uplink {
    /// Errors are dropped: with the workbench gone, the child's output must still be drained.
    fn send(&self, frame: &Frame) {
        let _ = frame.write(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }

    fn report(&self, report: Report) {
        self.send(&Frame::Report(report));
    }
}

fn keep() -> io::Result<()> {
    let (events, inbox) = unbounded();
    let on_signal = events.clone();
    on_stop_signal(move || {
        let _ = on_signal.send(Event::Orphaned);
    })?;
    let mut first_line = String::new();
    io::stdin().read_line(&mut first_line)?;
    let spec: SpawnSpec = serde_json::from_str(&first_line)?;
    let uplink = Uplink(Arc::new(Mutex::new(system::unbuffered_stdout()?)));

    let _turn = match &spec.turn {
        StopOrder::First(path) => File::open(path).ok().filter(|file| file.lock_shared().is_ok()),
        StopOrder::Alone | StopOrder::Second(_) => None,
    };
    let witness = Witness::start(uplink.clone(), spec.command.mount.clone());
    let (mut tree, output) = match Tree::start(&spec, events.clone(), &witness.notices) {
        Ok(started) => started,
        Err(error) => {
            uplink.report(Report::NotStarted(error.to_string()));
            uplink.report(Report::Ended { killed: false });
            return Ok(());
        }
    };
    let drained = relay_output(output, uplink.clone());
    thread::spawn(move || relay_orders(&events));

    let killed = supervise(&spec, &mut tree, &inbox, &uplink);
    tree.close();
    witness.finish(&uplink);
    let _ = drained.recv_timeout(GIVE_UP_KILLING);
    uplink.report(Report::Ended { killed });
    Ok(())
}

fn relay_orders(events: &Sender<Event>) {
    let orders = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
    for event in orders.map(Event::Command).chain([Event::Orphaned]) {
        let _ = events.send(event);
    }
}

/// The returned channel closes when all output has been sent.
fn relay_output(mut output: Box<dyn Read + Send>, uplink: Uplink) -> Receiver<()> {
    let (open, drained) = bounded(0);
    thread::spawn(move || {
        let _open = open;
        // Wine ends a thread whose pipe write of 64 KB or more is cut short.
        let mut block = vec![0; MAX_PAYLOAD / 2];
        loop {
            match output.read(&mut block) {
                Ok(length @ 1..) => uplink.send(&Frame::Output(&block[..length])),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
            }
        }
    });
    drained
}

/// Returns once the tree is empty, with whether it had to be killed.
fn supervise(spec: &SpawnSpec, tree: &mut Tree, inbox: &Receiver<Event>, uplink: &Uplink) -> bool {
    let mut watched = None;
    let mut kill_at: Option<Instant> = None;
    let mut insist_at: Option<Instant> = None;
    let (mut interrupted, mut killed) = (false, false);
    let mut load = LoadMeter::default();
    let load_due = if spec.reports_load { tick(load::PERIOD) } else { never() };
    loop {
        let poll = if watched.is_some() || kill_at.is_some() { after(POLL) } else { never() };
        let event = select! {
            recv(inbox) -> event => event.ok(),
            recv(poll) -> _ => None,
            recv(load_due) -> _ => {
                if let Some(used) = tree.processor_time() {
                    uplink.report(Report::Load { is_busy: load.is_busy(used) });
                }
                None
            }
        };
        match event {
            Some(Event::TreeEmpty) => return killed,
            #[cfg(windows)]
            Some(Event::NotStarted(error)) => uplink.report(Report::NotStarted(error.to_string())),
            Some(Event::Exited(exit)) => uplink.report(Report::Exited(exit)),
            // Its launcher has left, so nobody else can tell of its crash.
            #[cfg(unix)]
            Some(Event::OrphanExited(pid, exit)) => {
                if watched == Some(pid) && !exit.is_success() {
                    uplink.report(Report::Exited(exit));
                }
            }
            Some(Event::Command(KeeperCommand::Type(line))) => tree.type_line(&line),
            Some(Event::Command(KeeperCommand::Watch(pid))) => match tree.locate(pid) {
                Whereabouts::Inside => watched = Some(pid),
                Whereabouts::Outside => uplink.report(Report::Stranger(pid)),
                // A process that has already gone proves nothing either way.
                Whereabouts::Gone => {}
            },
            Some(Event::Command(KeeperCommand::Kill)) => kill_at = kill_at.into_iter().chain([Instant::now()]).min(),
            Some(Event::Command(KeeperCommand::AskToEnd { but })) => {
                interrupted = true;
                tree.ask_to_end(&but);
            }
            Some(Event::Command(KeeperCommand::KillSome(pids))) => tree.kill_some(&pids),
            Some(event @ (Event::Command(KeeperCommand::Interrupt) | Event::Orphaned)) if kill_at.is_none() => {
                if let (Event::Orphaned, StopOrder::Second(path)) = (event, &spec.turn) {
                    wait_for_first(path);
                }
                if !std::mem::replace(&mut interrupted, true) {
                    tree.interrupt();
                }
                insist_at = Some(Instant::now() + spec.grace / 2);
                kill_at = Some(Instant::now() + spec.grace);
            }
            Some(Event::Command(KeeperCommand::Interrupt) | Event::Orphaned) | None => {}
        }

        let now = Instant::now();
        if watched.take_if(|pid| tree.locate(*pid) != Whereabouts::Inside).is_some() {
            uplink.report(Report::WatchedGone);
        }
        if insist_at.take_if(|at| now >= *at).is_some() {
            tree.insist();
        }
        match kill_at {
            Some(at) if now >= at + GIVE_UP_KILLING => return true,
            // Again at every tick, for children forked in between.
            Some(at) if now >= at => killed |= tree.kill(),
            _ => {}
        }
    }
}

/// Waits, for a bounded time, until no keeper with `StopOrder::First(path)` is left.
pub(crate) fn wait_for_first(path: &Path) {
    let Ok(file) = File::open(path) else { return };
    let give_up = Instant::now() + TOOL_GRACE + GIVE_UP_KILLING;
    while matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) && Instant::now() < give_up {
        thread::sleep(POLL);
    }
}

/// The standard library quotes arguments and batch files correctly on every system.
pub(crate) fn to_command(line: &CommandLine) -> Command {
    let mut command = Command::new(&line.program);
    command.args(&line.args).current_dir(&line.cwd);
    for name in &line.unset {
        command.env_remove(name);
    }
    command.envs(&line.env);
    command
}
