//! Work that must not hold up drawing: files, processes and file pickers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, TryRecvError};
use egui::Context;

/// Background work repaints the window at most once in this time.
const BEAT: Duration = Duration::from_millis(105);

/// Asks for a frame on the next beat. However many threads call this, and however often, the
/// window draws under ten frames a second for them.
pub fn wake(ctx: &Context) {
    static FIRST_BEAT: LazyLock<Instant> = LazyLock::new(Instant::now);
    let into_beat = FIRST_BEAT.elapsed().as_nanos() % BEAT.as_nanos();
    // egui takes a frame's time off the delay, and answers a delay of zero with two frames.
    let frame = Duration::from_secs_f32(ctx.input(|input| input.predicted_dt));
    ctx.request_repaint_after(BEAT - Duration::from_nanos(into_beat as u64) + frame);
}

/// Turns a panic into an error that can be shown.
pub fn caught<T>(work: impl FnOnce() -> T) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        let message = message.unwrap_or("no message");
        anyhow::anyhow!("An internal error ended a task: {message}. Please report it, with Help → Copy diagnostics.")
    })
}

fn panics() -> egui::Id {
    egui::Id::unique("panics in tasks")
}

/// What has gone wrong in tasks since the last call. Such a task ends with no result.
pub fn take_panics(ctx: &Context) -> Vec<String> {
    ctx.data_mut(|data| data.remove_temp(panics())).unwrap_or_default()
}

/// A slot for one piece of background work. Start it on a click, and call [`Self::take`] on
/// every frame.
pub struct Task<T> {
    result: Option<Receiver<T>>,
}

impl<T> Default for Task<T> {
    fn default() -> Self {
        Self { result: None }
    }
}

impl<T: Send + 'static> Task<T> {
    /// Runs `work` on a thread of its own, then wakes the window. Earlier work in this slot runs
    /// on, but its result is dropped.
    pub fn start(&mut self, ctx: &Context, work: impl FnOnce() -> T + Send + 'static) {
        self.start_then(ctx, work, wake);
    }

    /// For work that the user's hand is waiting on, such as the page being scrolled to.
    pub fn start_urgent(&mut self, ctx: &Context, work: impl FnOnce() -> T + Send + 'static) {
        self.start_then(ctx, work, Context::request_repaint);
    }

    fn start_then(&mut self, ctx: &Context, work: impl FnOnce() -> T + Send + 'static, then: fn(&Context)) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        self.result = Some(receiver);
        let ctx = ctx.clone();
        std::thread::spawn(move || {
            match caught(work).map(|value| sender.send(value)) {
                Ok(Ok(())) => {}
                Ok(Err(_unwanted)) => return,
                Err(error) => {
                    ctx.data_mut(|data| data.get_temp_mut_or_default::<Vec<String>>(panics()).push(error.to_string()))
                }
            }
            drop(sender);
            then(&ctx);
        });
    }

    /// True until the result has been taken.
    pub fn is_running(&self) -> bool {
        self.result.is_some()
    }

    /// The result, once.
    pub fn take(&mut self) -> Option<T> {
        let result = self.result.as_ref()?.try_recv();
        if !matches!(result, Err(TryRecvError::Empty)) {
            self.result = None;
        }
        result.ok()
    }
}

/// A value that is worked out in the background, and again whenever it is marked stale. The old
/// value stays on show meanwhile, and only one thread works on it at a time.
#[derive(Default)]
pub struct Derived<T> {
    pub value: T,
    is_fresh: bool,
    task: Task<T>,
}

impl<T: Send + 'static> Derived<T> {
    pub fn mark_stale(&mut self) {
        self.is_fresh = false;
    }

    /// True when the value is that of the present inputs.
    pub fn is_settled(&self) -> bool {
        self.is_fresh && !self.task.is_running()
    }

    /// Call on every frame; `work` is asked for only when there is some to do. Returns whether a
    /// new value has come.
    pub fn update<W: FnOnce() -> T + Send + 'static>(&mut self, ctx: &Context, work: impl FnOnce() -> W) -> bool {
        let has_come = self.task.take().map(|value| self.value = value).is_some();
        if !self.is_fresh && !self.task.is_running() {
            self.is_fresh = true;
            self.task.start(ctx, work());
        }
        has_come
    }
}
