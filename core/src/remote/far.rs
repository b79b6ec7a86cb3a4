//! The far side: takes one job from its input, runs it, and leaves nothing behind.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, select, unbounded};

use super::messages::{Assignment, ToFar, ToNear, VERSION};
use super::outbox::Outbox;
use super::wire::{FrameReader, LONGEST_SILENCE, Line};
use crate::process::{on_stop_signal, resolve, unbuffered_stdout};
use crate::runner::{Control, Guest, Job, RunError, Running, Update, Workbench};
use crate::store::{StoreError, host_name, sweep};
use rgp_capture_model::words::slug;
use rgp_capture_model::{Code, Diagnostic, Remedy};

pub const SUBCOMMAND: &str = "__serve";
const LOOK_EVERY: Duration = Duration::from_millis(40);
/// What a killed job left, and the programs of versions that are no longer used, go after this long.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// Sets up the simulator here, and gives its suite. The flag is true for a new session.
pub type Simulate = fn(&Workbench, bool) -> io::Result<PathBuf>;

pub fn serve(mut workbench: Workbench, simulate: Simulate) -> io::Result<()> {
    let (signal_sender, signals) = bounded(1);
    on_stop_signal(move || {
        let _ = signal_sender.try_send(());
    })?;
    #[cfg(target_os = "linux")]
    super::wire::widen_pipe(io::stdout());
    let mut outbox = Outbox::new(unbuffered_stdout()?);
    outbox.send(&ToNear::Hello { version: VERSION.to_owned(), host_name: host_name() })?;
    let inbox = listen();
    let Some(mut assignment) = await_assignment(&inbox, &signals, &mut outbox)? else { return Ok(()) };
    let folder = match settle(&mut workbench, &mut assignment, simulate, &mut outbox) {
        Ok(folder) => folder,
        Err(error) => return outbox.forward(Update::Finished(Err(error))),
    };
    let (may_start_sender, may_start) = unbounded();
    let (is_here, is_gone) = bounded::<()>(0);
    let guest = Guest { terms: assignment.terms, record: assignment.record.map(Into::into), may_start, is_gone };
    let running = workbench.start_for(guest, assignment.job);
    // On a thread of its own, so that a link that no longer takes output cannot keep the job alive.
    let (is_forwarding, has_ended) = bounded::<()>(0);
    let updates = running.updates.clone();
    thread::spawn(move || {
        let _until_it_ends = is_forwarding;
        forward(&updates, &mut outbox, &may_start_sender)
    });
    attend(&running, &inbox, &signals, &has_ended);
    drop(is_here);
    drop(running);
    folder.close()
}

fn listen() -> Receiver<ToFar> {
    let (sender, inbox) = unbounded();
    thread::spawn(move || {
        let mut reader = FrameReader::new(io::stdin());
        while let Ok(Some(line)) = reader.next() {
            if let Line::Frame(message, _) = line {
                let _ = sender.send(message);
            }
        }
    });
    inbox
}

/// A later job of several waits here while the first one builds.
fn await_assignment(
    inbox: &Receiver<ToFar>,
    signals: &Receiver<()>,
    outbox: &mut Outbox<impl Write>,
) -> io::Result<Option<Assignment>> {
    loop {
        select! {
            recv(inbox) -> message => match message {
                Ok(ToFar::Assignment(assignment)) => return Ok(Some(*assignment)),
                Ok(ToFar::Heartbeat) => outbox.send(&ToNear::Heartbeat)?,
                Ok(ToFar::Control(_)) | Err(_) => return Ok(None),
            },
            recv(signals) -> _ => return Ok(None),
            default(LONGEST_SILENCE) => return Ok(None),
        }
    }
}

fn forward(updates: &Receiver<Update>, outbox: &mut Outbox<impl Write>, may_start: &Sender<()>) -> io::Result<()> {
    loop {
        match updates.recv_timeout(LOOK_EVERY) {
            Ok(update @ Update::Finished(_)) => return outbox.forward(update),
            Ok(update @ Update::Started(_)) => {
                outbox.forward(update)?;
                let _ = may_start.send(());
            }
            Ok(update) => outbox.forward(update)?,
            Err(RecvTimeoutError::Timeout) => outbox.keep_up()?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

/// Passes on controls until the job has ended, or the near side has gone.
fn attend(running: &Running, inbox: &Receiver<ToFar>, signals: &Receiver<()>, has_ended: &Receiver<()>) {
    let mut was_signalled = false;
    loop {
        select! {
            recv(inbox) -> message => match message {
                Ok(ToFar::Control(control)) => running.send(control),
                Ok(ToFar::Heartbeat | ToFar::Assignment(_)) => {}
                Err(_) => return,
            },
            // Slurm signals twice at the time limit, and a second Stop would kill.
            recv(signals) -> _ => if !std::mem::replace(&mut was_signalled, true) {
                running.send(Control::Stop);
            },
            recv(has_ended) -> _ => return,
            default(LONGEST_SILENCE) => return,
        }
    }
}

/// Turns the assignment's places into this machine's, and gives the folder that holds the job's files until it ends.
fn settle(
    workbench: &mut Workbench,
    assignment: &mut Assignment,
    simulate: Simulate,
    outbox: &mut Outbox<impl Write>,
) -> Result<tempfile::TempDir, RunError> {
    let host = &assignment.terms.host;
    let mut inform = |text: String| outbox.forward(Update::Info(text.into())).unwrap_or_default();
    let visits = workbench.home.folder.join("remote");
    let folder = fs::create_dir_all(&visits).and_then(|()| tempfile::tempdir_in(&visits));
    let folder = folder.map_err(StoreError::writing(&visits))?;
    sweep(&visits, "", KEPT_FOR);
    sweep_old_helpers(&workbench.keeper);
    // Slurm can divide one machine into several nodes, each with GPUs of its own.

    if let Some(node) = env::var("SLURMD_NODENAME").ok().filter(|node| !host_name().starts_with(node)) {
        workbench.home.locks = workbench.home.locks.join(format!("rgp-capture-node-{}", slug(&node)));
        let _ = fs::create_dir(&workbench.home.locks);
        #[cfg(unix)]
        let _ = fs::set_permissions(&workbench.home.locks, std::os::unix::fs::PermissionsExt::from_mode(0o1777));
    }

    if assignment.is_demo {
        let is_new =
            assignment.record.is_none() && assignment.job.out_mut().is_some() && assignment.terms.share.index == 0;
        workbench.suite = Some(simulate(workbench, is_new).map_err(StoreError::writing(&workbench.home.simulator()))?);
    } else if let Some(suite) = assignment.suite.take() {
        match suite.exists() {
            true => workbench.suite = Some(suite),
            false => inform(format!("{host} has no {}, so its own tools are used.", suite.display())),
        }
    }
    if let Some(file) = assignment.job.plan_mut() {
        let start = env::current_dir().map_err(StoreError::reading(Path::new(".")))?;
        let own = match &assignment.folder {
            _ if assignment.is_demo => workbench.home.simulator(),
            Some(named) => resolve(&start, named),
            None if file.folder.is_dir() => file.folder.clone(),
            None => {
                inform(format!(
                    "{host} does not have the plan's folder, so relative paths start at {}.",
                    start.display()
                ));
                start
            }
        };
        if !own.is_dir() {
            let text = format!("{host} has no folder {}", own.display());
            let advice = "Nothing is copied there: put the project in that folder, or correct the machine's folder";
            return Err(Diagnostic::new(Code::Host, text, advice).with(Remedy::EditHosts).into());
        }
        file.path = file.path.as_ref().and_then(|path| Some(own.join(path.file_name()?)));
        file.folder = own;
    }
    if let Job::Rerun { session, .. } = &mut assignment.job {
        folder.path().clone_into(session);
    } else if let Some(out) = assignment.job.out_mut() {
        *out = Some(folder.path().to_owned());
    }
    Ok(folder)
}

/// Each program that was sent has a folder of its own; see `startup.sh`.
fn sweep_old_helpers(program: &Path) {
    const PREFIX: &str = "helper-";
    let own = program
        .parent()
        .filter(|own| own.file_name().is_some_and(|file_name| file_name.to_string_lossy().starts_with(PREFIX)));
    if let Some((own, all)) = own.and_then(|own| Some((own, own.parent()?)))
        && fs::File::open(own).and_then(|own| own.set_modified(std::time::SystemTime::now())).is_ok()
    {
        sweep(all, PREFIX, KEPT_FOR);
    }
}
