//! Background work whose result is taken up on the drawing thread.

use std::sync::Arc;

use rgp_capture_core::export::Progress;
use rgp_capture_core::store::Stop;

use super::Window;
use crate::window::state::Transfer;
use crate::window::task::{Task, caught, wake};

/// What is left to do on the drawing thread once background work is over.
pub(super) type Sequel = Box<dyn FnOnce(&mut Window) + Send>;

impl Window {
    /// Runs `work` in the background, then what it returns on the drawing thread.
    pub(super) fn later<S: FnOnce(&mut Self) + Send + 'static>(&mut self, work: impl FnOnce() -> S + Send + 'static) {
        let mut chore = Task::default();
        chore.start(&self.ctx, move || Box::new(work()) as Sequel);
        self.chores.push(chore);
    }

    /// Runs work in the background that can fail, in which case the user is told why.
    pub(super) fn try_later<T: Send + 'static, E: Into<anyhow::Error>>(
        &mut self,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.later(move || {
            let result = caught(work).and_then(|result| result.map_err(Into::into));
            move |window: &mut Self| match result {
                Ok(value) => then(window, value),
                Err(error) => window.state.notify_of_error(&error),
            }
        });
    }

    /// Like `try_later`, with its progress in the status bar.
    pub fn transfer<T: Send + 'static, E: Into<anyhow::Error>>(
        &mut self,
        doing: &'static str,
        work: impl FnOnce(Progress) -> Result<T, E> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let (transfer, ctx) = (Transfer::new(doing), self.ctx.clone());
        self.state.transfers.push(transfer.clone());
        self.later(move || {
            let mut progress = |fraction: f32| {
                if transfer.advance_to((fraction * 100.0) as u32) {
                    wake(&ctx);
                }
            };
            let result = caught(|| work(&mut progress)).and_then(|result| result.map_err(Into::into));
            move |window: &mut Self| {
                window.state.transfers.retain(|other| !other.is(&transfer));
                window.state.remark.clear();
                match result {
                    Ok(value) => then(window, value),
                    Err(error) => window.state.notify_of_error(&error),
                }
            }
        });
    }

    /// Starts a transfer, with a link in the status bar that stops it.
    pub fn stoppable_transfer<T: Send + 'static, E: Into<anyhow::Error>>(
        &mut self,
        doing: &'static str,
        work: impl FnOnce(&Stop, Progress) -> Result<T, E> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let stop = Arc::new(Stop::default());
        let for_work = Arc::clone(&stop);
        self.transfer(doing, move |progress| work(&for_work, progress), then);
        if let Some(transfer) = self.state.transfers.last_mut() {
            transfer.stop = Some(stop);
        }
    }
}
