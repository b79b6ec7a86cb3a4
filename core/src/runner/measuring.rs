//! Analyses verified outputs on a thread of its own, so that analysis never fails or delays a capture.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use indexmap::IndexMap;
use regex_lite::{Regex, escape};

use super::context::Wake;
use super::session::SessionJob;
use crate::model::attempt::{Attempt, Outcome};
use crate::model::figures::{Figures, Measurement, Source};
use crate::process::log::LEFT_OUT;
use crate::report::measure::{measure, update_figures};
use crate::store::session::file_in;

/// What is still unread after a stop is analysed when the session is next opened.
const WAIT_AFTER_STOP: Duration = Duration::from_millis(500);

/// Places in `Manifest::captures`, and in that capture's attempts.
type Place = (usize, usize);
type Measured = (Place, Result<Box<Measurement>, String>);

pub struct Measurer {
    requests: Sender<(Place, Attempt)>,
    results: Receiver<Measured>,
    pending: usize,
}

impl Measurer {
    /// `printed` is the plan's list of figures that the target prints.
    pub fn start(folder: PathBuf, printed: IndexMap<String, String>) -> Self {
        let (requests, inbox) = unbounded::<(Place, Attempt)>();
        let (outbox, results) = unbounded();
        std::thread::spawn(move || {
            inbox.into_iter().try_for_each(|(place, attempt)| {
                let measured = catch_unwind(AssertUnwindSafe(|| {
                    let mut measurement = Box::new(measure(&folder, &attempt)?);
                    if let Some(log) = attempt.logs.target.as_ref().and_then(|log| file_in(&folder, log)) {
                        read_printed(&log, &printed, &mut measurement.figures);
                    }
                    Ok(measurement)
                }));
                let bug = |_| Err("the analysis ended on an internal error; please report this".to_owned());
                outbox.send((place, measured.unwrap_or_else(bug))).ok()
            })
        });
        Self { requests, results, pending: 0 }
    }

    pub fn add(&mut self, place: Place, attempt: Attempt) {
        self.pending += usize::from(self.requests.send((place, attempt)).is_ok());
    }
}

impl SessionJob<'_> {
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

/// Each figure is the number in the last line that has its text.
fn read_printed(log: &Path, printed: &IndexMap<String, String>, figures: &mut Figures) {
    for (id, text) in printed {
        let lines = File::open(log).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
        match last_number(text, lines) {
            Some(Ok(value)) => figures.set(id, value, Source::Stated),
            Some(Err(written)) => figures.set_unknown(id, format!("the target printed {written}, which is ambiguous")),
            None => figures.set_unknown(id, format!("the target printed no line with {text:?}")),
        }
    }
}

/// `text` has `{}` in the number's place. The error is a number whose comma could be a decimal one.
fn last_number(text: &str, lines: impl Iterator<Item = String>) -> Option<Result<f64, String>> {
    static GROUPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[-+]?\d{1,3}(,\d{3})+(\.\d+|,\d{3})$").expect("the pattern is valid"));
    let (before, after) = text.split_once("{}")?;
    let (before, after) = (before.trim(), after.trim());
    let number = r"\s*([-+]?\d(?:[\d,]*\d)?(?:\.\d+)?(?:[eE][-+]?\d+)?)\s*";
    let pattern = Regex::new(&format!("{}{number}{}", escape(before), escape(after))).ok()?;
    let written = lines.fold(None, |last, line| match line.contains(before) && line.contains(after) {
        // The true last one may be among the lines that a full log left out.
        _ if line.starts_with(LEFT_OUT) => None,
        true => pattern.captures(&line).map(|found| found[1].to_owned()).or(last),
        false => last,
    })?;
    let digits = if GROUPED.is_match(&written) { written.replace(',', "") } else { written.clone() };
    Some(digits.parse().map_err(|_| written))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_figure_is_its_last_number_and_a_doubtful_comma_gives_none() {
        let read = |log: &str| last_number("{} GFLOP/s", log.lines().map(str::to_owned));
        assert_eq!(read("warm-up 3 GFLOP/s\nn=4, 1.5e3 GFLOP/s\ndone"), Some(Ok(1500.0)));
        assert_eq!(read("12,345.5 GFLOP/s"), Some(Ok(12_345.5)));
        assert_eq!(read("12,345 GFLOP/s"), Some(Err("12,345".to_owned())));
        assert_eq!(read("many GFLOP/s"), None);
    }
}
