//! Parses the pieces of a file on several cores, and takes the results in the file's order.

use std::collections::VecDeque;
use std::thread;

use crossbeam_channel::{Sender, bounded, unbounded};

use super::error::Fault;

/// One thread reads and merges, and it cannot feed more than this many.
const MAX_WORKERS: usize = 6;

/// Only a few pieces are in memory at a time. The first failure in the pieces' order ends the work.
pub(super) fn in_order<Piece: Send, Parsed: Send>(
    mut pieces: impl Iterator<Item = Result<Piece, Fault>>,
    parse: impl Fn(Piece) -> Result<Parsed, Fault> + Sync,
    mut merge: impl FnMut(Parsed) -> Result<(), Fault>,
) -> Result<(), Fault> {
    // Most files are one piece, and start no thread.
    let Some(first) = pieces.next() else { return Ok(()) };
    merge(parse(first?)?)?;
    let mut pieces = pieces.peekable();
    if pieces.peek().is_none() {
        return Ok(());
    }

    let workers = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    thread::scope(|scope| {
        let (jobs, queue) = unbounded::<(Result<Piece, Fault>, Sender<Result<Parsed, Fault>>)>();
        for _ in 0..workers {
            let queue = queue.clone();
            let parse = &parse;
            thread::Builder::new().spawn_scoped(scope, move || {
                for (piece, answer) in queue {
                    // Nobody listens after an earlier piece has failed.
                    let _ = answer.send(piece.and_then(parse));
                }
            })?;
        }
        let mut pending = VecDeque::new();
        let mut has_failed = false;
        loop {
            while !has_failed
                && pending.len() < 2 * workers
                && let Some(piece) = pieces.next()
            {
                has_failed = piece.is_err();
                let (answer, result) = bounded(1);
                let _ = jobs.send((piece, answer));
                pending.push_back(result);
            }
            // A worker that has panicked sends nothing, and the scope then passes its panic on.
            match pending.pop_front().and_then(|result| result.recv().ok()) {
                Some(parsed) => merge(parsed?)?,
                None => return Ok(()),
            }
        }
    })
}
