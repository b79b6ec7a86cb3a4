//! The near side's end of one prefix: its process, and the threads that read and write it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::far::SUBCOMMAND;
use super::messages::{ToFar, ToNear};
use super::wire::{FrameReader, FrameWriter, HEARTBEAT, Line, as_text};
use crate::process::{detach, terminate};
use crate::runner::Question;
use rgp_capture_model::{Host, Variables, unquote};

pub(crate) enum Incoming {
    /// A line has come from the link with this number.
    Heard(usize, Line<ToNear>),
    /// The link's output has ended, or can no longer be trusted.
    Closed(usize, Option<io::Error>),
    Asked(Question),
    /// ssh tells the user something, and takes no answer.
    Notice(String),
}

pub(crate) enum Outgoing {
    Script(String),
    Program(PathBuf),
    /// From now on the far side is our program, which expects heartbeats.
    Greeted,
    Frame(ToFar),
}

pub(crate) struct Link {
    child: Child,
    outgoing: Option<Sender<Outgoing>>,
}

impl Link {
    pub(crate) fn open(host: &Host, number: usize, env: &Variables, incoming: &Sender<Incoming>) -> io::Result<Self> {
        let (program, args) = host.prefix.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(unquote(program));
        // ssh joins its arguments for a shell and srun does not, so nothing is added that would need quoting.
        match &host.program {
            Some(installed) => command.args(args).args([installed, SUBCOMMAND]),
            None => command.args(args).arg("sh"),
        };
        command.envs(env).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl+C must reach the far side as a Stop, and not end the prefix.
        detach(&mut command);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        #[cfg(target_os = "linux")]
        super::wire::widen_pipe(&output);
        let (outgoing, to_write) = unbounded();
        thread::spawn(move || write(input, &to_write));
        let errors_ended = relay_errors(errors, number, incoming.clone());
        let incoming = incoming.clone();
        thread::spawn(move || {
            let error = read(output, number, &incoming).err();
            // Its last words explain its end, so they go first.
            let _ = errors_ended.recv_timeout(Duration::from_millis(if error.is_some() { 0 } else { 500 }));
            let _ = incoming.send(Incoming::Closed(number, error));
        });
        Ok(Self { child, outgoing: Some(outgoing) })
    }

    pub(crate) fn send(&self, what: Outgoing) {
        let _ = self.outgoing.as_ref().map(|outgoing| outgoing.send(what));
    }

    /// The end of its input tells the far side to stop and clean up.
    pub(crate) fn close_input(&mut self) {
        self.outgoing = None;
    }

    /// Gives the prefix `grace` to end by itself, and returns whether it did so with success.
    pub(crate) fn end(&mut self, grace: Duration) -> bool {
        self.close_input();
        if let Some(is_success) = self.wait(grace) {
            return is_success;
        }
        // Asked first, srun takes its job out of the queue.
        terminate(&self.child);
        if self.wait(Duration::from_secs(2)).is_none() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        false
    }

    fn wait(&mut self, longest: Duration) -> Option<bool> {
        let give_up = Instant::now() + longest;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < give_up => thread::sleep(Duration::from_millis(2)),
                ended => return ended.ok()?.map(|status| status.success()),
            }
        }
    }
}

impl Drop for Link {
    /// The far side has this long to put the GPU's clocks back and end its processes.
    fn drop(&mut self) {
        self.end(Duration::from_secs(15));
    }
}

fn write(input: ChildStdin, outgoing: &Receiver<Outgoing>) -> io::Result<()> {
    let (mut frames, mut is_greeted) = (FrameWriter::new(&input), false);
    loop {
        match outgoing.recv_timeout(HEARTBEAT) {
            Ok(Outgoing::Script(script)) => (&input).write_all(script.as_bytes())?,
            Ok(Outgoing::Program(path)) => io::copy(&mut File::open(path)?, &mut &input).map(drop)?,
            Ok(Outgoing::Greeted) => is_greeted = true,
            Ok(Outgoing::Frame(message)) => frames.send(&message, &[])?,
            Err(RecvTimeoutError::Timeout) if is_greeted => frames.send(&ToFar::Heartbeat, &[])?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

fn read(output: ChildStdout, number: usize, incoming: &Sender<Incoming>) -> io::Result<()> {
    let mut reader = FrameReader::new(output);
    while let Some(line) = reader.next()? {
        if !matches!(&line, Line::Text(text) if text.is_empty()) {
            let _ = incoming.send(Incoming::Heard(number, line));
        }
    }
    Ok(())
}

/// The returned channel closes when all of it has been passed on.
fn relay_errors(errors: ChildStderr, number: usize, incoming: Sender<Incoming>) -> Receiver<()> {
    let (is_open, has_ended) = bounded(0);
    thread::spawn(move || {
        let (_is_open, mut errors, mut line) = (is_open, BufReader::new(errors), Vec::new());
        while (&mut errors).take(1 << 16).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            let text = as_text(&std::mem::take(&mut line));
            if !text.is_empty() {
                let _ = incoming.send(Incoming::Heard(number, Line::Text(text)));
            }
        }
    });
    has_ended
}
