//! Ctrl+C and its kin.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crossbeam_channel::Sender;
use rgp_capture_core::runner::Control;

use super::exit::Verdict;
use super::print::say;

/// Makes Ctrl+C end the program with its own exit code, also outside a job.
pub fn handle_interrupts() {
    drop(interruptible());
}

/// The job that Ctrl+C stops. With none, it ends the program.
pub fn interruptible() -> MutexGuard<'static, Option<Sender<Control>>> {
    static JOB: Mutex<Option<Sender<Control>>> = Mutex::new(None);
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // Without a handler the program dies at once, and the keepers still clean up.
        let _ = ctrlc::set_handler(|| {
            let stopping = interruptible().as_ref().is_some_and(|job| job.send(Control::Stop).is_ok());
            if !stopping {
                std::process::exit(Verdict::Interrupted as i32);
            }
            say("== Stopping. Ctrl+C again kills at once.");
        });
    });
    JOB.lock().unwrap_or_else(PoisonError::into_inner)
}
