//! Parses the pieces of a file on several cores, and takes the results in the file's order.
//!
//! Each thread reads a piece, parses it while that is still in its cache, and merges whatever is next in order.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::error::Fault;

/// One thread reads at a time, and that cannot feed more than this many.
pub(super) const MAX_WORKERS: usize = 6;
/// How many results may wait for an earlier one.
const MAX_WAITING: usize = 16;

/// Only a few pieces are in memory at a time. The first failure in the pieces' order ends the work.
pub(super) fn in_order<Piece, Parsed: Send>(
    pieces: impl Iterator<Item = Result<Piece, Fault>> + Send,
    parse: impl Fn(Piece) -> Result<Parsed, Fault> + Sync,
    merge: impl FnMut(Parsed) -> Result<(), Fault> + Send,
) -> Result<(), Fault> {
    in_order_with(pieces, |_| &parse, merge)
}

/// Like `in_order`, where each thread has a parser of its own, which `parser` makes from the thread's number.
pub(super) fn in_order_with<Piece, Parsed: Send, Parser: FnMut(Piece) -> Result<Parsed, Fault>>(
    pieces: impl Iterator<Item = Result<Piece, Fault>> + Send,
    parser: impl Fn(usize) -> Parser + Sync,
    merge: impl FnMut(Parsed) -> Result<(), Fault> + Send,
) -> Result<(), Fault> {
    let source = Mutex::new(Some((0..).zip(pieces)));
    let queue = Queue::new(merge);
    let take = || {
        let mut source = source.lock().ok()?;
        let next = source.as_mut()?.next();
        if !matches!(next, Some((_, Ok(_)))) {
            *source = None;
        }
        next
    };
    let work = |worker: usize, on_second_piece: &dyn Fn()| {
        let _release = EndOnPanic(&queue);
        let mut parse = parser(worker);
        while let Some((number, piece)) = take() {
            if number == 1 {
                on_second_piece();
            }
            if !queue.add(number, piece.and_then(&mut parse)) {
                break;
            }
        }
    };
    thread::scope(|scope| {
        // Most files are one piece, and start no thread.
        work(0, &|| {
            for worker in 1..thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS) {
                let work = &work;
                // Without it the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, move || work(worker, &|| {}));
            }
        });
    });
    queue.lock().failure.take().map_or(Ok(()), Err)
}

struct Queue<Parsed, Merge> {
    state: Mutex<State<Parsed, Merge>>,
    moved_on: Condvar,
}

struct State<Parsed, Merge> {
    /// A thread takes this out while it merges, so that the others need not wait for it.
    merge: Option<Merge>,
    next: usize,
    waiting: BTreeMap<usize, Result<Parsed, Fault>>,
    failure: Option<Fault>,
    is_over: bool,
}

impl<Parsed, Merge> Queue<Parsed, Merge> {
    fn new(merge: Merge) -> Self {
        let state = State { merge: Some(merge), next: 0, waiting: BTreeMap::new(), failure: None, is_over: false };
        Self { state: Mutex::new(state), moved_on: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State<Parsed, Merge>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Parsed, Merge: FnMut(Parsed) -> Result<(), Fault>> Queue<Parsed, Merge> {
    /// Whether more is wanted.
    fn add(&self, number: usize, parsed: Result<Parsed, Fault>) -> bool {
        let mut state = self.lock();
        state.waiting.insert(number, parsed);
        while !state.is_over
            && let next = state.next
            && state.waiting.contains_key(&next)
            && let Some(mut merge) = state.merge.take()
            && let Some(parsed) = state.waiting.remove(&next)
        {
            drop(state);
            let merged = parsed.and_then(&mut merge);
            state = self.lock();
            state.merge = Some(merge);
            state.next += 1;
            state.is_over |= merged.is_err();
            state.failure = merged.err();
            if state.is_over || state.waiting.len() + 1 >= MAX_WAITING {
                self.moved_on.notify_all();
            }
        }
        let is_full = |state: &mut State<Parsed, Merge>| !state.is_over && state.waiting.len() >= MAX_WAITING;
        self.moved_on.wait_while(state, is_full).is_ok_and(|state| !state.is_over)
    }
}

/// The other threads would wait for ever for the piece of one that has panicked.
struct EndOnPanic<'a, Parsed, Merge>(&'a Queue<Parsed, Merge>);

impl<Parsed, Merge> Drop for EndOnPanic<'_, Parsed, Merge> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.lock().is_over = true;
            self.0.moved_on.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_come_in_order_and_end_at_the_first_failure_however_uneven_the_work() {
        let parse = |number: usize| {
            if number % 100 == 2 {
                thread::sleep(Duration::from_millis(5));
            }
            if number < 702 { Ok(number) } else { Err(Fault::Damaged(number.to_string())) }
        };
        let mut merged = Vec::new();
        let merge = |number| {
            merged.push(number);
            Ok(())
        };
        assert!(matches!(in_order((0..).map(Ok), parse, merge), Err(Fault::Damaged(number)) if number == "702"));
        assert_eq!(merged, Vec::from_iter(0..702));
    }

    #[test]
    #[should_panic]
    fn a_panic_is_passed_on() {
        let _ = in_order(
            (0..).map(Ok),
            |number: u32| Ok(100 / (50 - number.min(50)).max(u32::from(number != 50))),
            |_| Ok(()),
        );
    }
}
