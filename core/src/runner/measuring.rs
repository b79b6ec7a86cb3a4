//! Analyses verified outputs on a thread of its own, so that analysis never fails or delays a capture.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::context::Wake;
use super::record::Record;
use crate::measuring::{measure, update_figures};
use rgp_capture_model::{Attempt, ExpandedPlan, Measurement, Outcome};

/// What is still unread after a stop is analysed when the session is next opened.
const WAIT_AFTER_STOP: Duration = Duration::from_millis(500);

/// Places in `Manifest::captures`, and in that capture's attempts.
type Place = (usize, usize);
type Measured = (Place, Result<Box<Measurement>, String>);

pub(crate) struct Measurer {
    requests: Sender<(Place, Attempt)>,
    results: Receiver<Measured>,
    pending: usize,
}

impl Measurer {
    pub(crate) fn start(folder: PathBuf, plan: ExpandedPlan) -> Self {
        let (requests, inbox) = unbounded::<(Place, Attempt)>();
        let (outbox, results) = unbounded();
        std::thread::spawn(move || {
            inbox.into_iter().try_for_each(|(place, attempt)| {
                let measured = catch_unwind(AssertUnwindSafe(|| measure(&folder, &attempt, &plan).map(Box::new)));
                let bug = |_| Err("the analysis ended on an internal error; please report this".to_owned());
                outbox.send((place, measured.unwrap_or_else(bug))).ok()
            })
        });
        Self { requests, results, pending: 0 }
    }

    pub(crate) fn add(&mut self, place: Place, attempt: Attempt) {
        self.pending += usize::from(self.requests.send((place, attempt)).is_ok());
    }
}

impl Record<'_> {
    /// Records the measurements that are ready.
    pub(super) fn take_measurements(&mut self) {
        while let Ok(measured) = self.measurer.results.try_recv() {
            self.record_measurement(measured);
        }
    }

    /// Records all of them. This is for when no capture is waiting.
    pub(super) fn await_measurements(&mut self) {
        let mut deadline = None;
        while self.measurer.pending > 0 {
            deadline = deadline.or(self.context.is_stopped().then(|| Instant::now() + WAIT_AFTER_STOP));
            match self.context.wait(&self.measurer.results, deadline) {
                Wake::Message(measured) => self.record_measurement(measured),
                Wake::Control(_) if deadline.is_none() => {}
                Wake::Control(_) | Wake::Deadline => break,
            }
        }
    }

    fn record_measurement(&mut self, ((at, attempt), measured): Measured) {
        self.measurer.pending -= 1;
        let manifest = &mut self.session.manifest;
        if let Outcome::Verified { measurement, .. } = &mut manifest.captures[at].attempts[attempt].outcome {
            *measurement = Some(measured);
        }
        update_figures(&mut manifest.captures[at], &manifest.plan);
        // The capture's next save, or the job's last, writes it. Until then it can be read from the files again.
        self.send_capture(at);
    }
}
