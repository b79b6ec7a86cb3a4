//! A row's status in words: what is happening to it now, or else how it last went.

use egui::Ui;
use rgp_capture_core::model::attempt::PreparationKind;
use rgp_capture_core::model::capture::{Capture, Status};
use rgp_capture_core::model::cause::Stage;
use rgp_capture_core::runner::ActivityKind;

use rgp_capture_core::tools::machine::{Awaiting, Dump};

use crate::window::state::{LiveJob, Row, State};
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Text, progress_bar, status};

const BAR_WIDTH: f32 = 110.0;

pub struct RowStatus<'a> {
    pub tone: Tone,
    pub text: String,
    dump: Option<&'a Dump>,
    /// Its earlier result is not the news: it is running, or will.
    pub is_in_hand: bool,
}

impl<'a> RowStatus<'a> {
    pub fn of(state: &'a State, row: &Row) -> Self {
        if let Some(live) = state.job.as_ref().and_then(|job| Self::live(state, job, row)) {
            return live;
        }
        let (mut tone, mut text) =
            state.capture_of(row).map_or_else(|| (Tone::Muted, "Not captured yet".to_owned()), verdict);
        if row.is_retired && state.capture_of(row).is_some_and(|capture| !capture.retired) {
            tone = Tone::Warning;
            text += ", no longer in the plan";
        }
        Self { tone, text, dump: None, is_in_hand: false }
    }

    fn live(state: &'a State, job: &'a LiveJob, row: &Row) -> Option<Self> {
        let at = row.capture.filter(|at| job.will_take(*at))?;
        let says = |tone, text: &str| Self { tone, text: text.to_owned(), dump: None, is_in_hand: true };
        let activity = state.activity.as_ref().filter(|activity| activity.name == row.variant && !job.has_verdict);
        Some(match activity.map(|activity| activity.kind) {
            Some(ActivityKind::Preparation(PreparationKind::Build)) => says(Tone::Active, "Building"),
            Some(ActivityKind::Preparation(PreparationKind::Check)) => says(Tone::Active, "Checking"),
            Some(ActivityKind::Preparation(PreparationKind::WarmUp)) => says(Tone::Active, "Warming up"),
            Some(ActivityKind::Preparation(PreparationKind::Probe)) => says(Tone::Active, "Finding the kernel"),
            Some(ActivityKind::Attempt { capture, .. }) if capture == at => {
                let dump = job.progress.dump.as_ref().filter(|_| job.progress.stage == Stage::Dumping);
                Self { dump, ..says(Tone::Active, doing(job)) }
            }
            _ => says(Tone::Muted, "Waiting"),
        })
    }

    pub fn ui(&self, ui: &mut Ui) {
        status(ui, self.tone, &self.text);
        if let Some(dump) = self.dump {
            let width = (ui.available_width() - BAR_WIDTH).clamp(size::CONTROL, BAR_WIDTH);
            progress_bar(ui, "Dump", f32::from(dump.percent) / 100.0, width);
            Text::new(&dump.label).tone(Tone::Active).show(ui);
        }
    }
}

fn doing(job: &LiveJob) -> &'static str {
    match (job.progress.awaiting, job.progress.stage) {
        _ if job.is_stopping => "Stopping",
        (Some(Awaiting::Line), _) => "Waiting for the line",
        (Some(Awaiting::User), _) => "Waiting for Capture now",
        (_, Stage::Armed) => "Waiting for the target",
        (_, Stage::Saved) => "Verifying",
        (_, stage) => stage.title(),
    }
}

pub fn verdict(capture: &Capture) -> (Tone, String) {
    let result = capture.result();
    let (tone, start) = match (result.status, result.failure()) {
        _ if capture.attempts.is_empty() => return (Tone::Muted, "Not captured yet".to_owned()),
        (Status::Captured, _) => (if result.is_plain() { Tone::Good } else { Tone::Warning }, "Captured"),
        (Status::Failed, Some(failure)) => (Tone::Bad, failure.detail.as_str()),
        (_, Some(failure)) => (Tone::Warning, failure.detail.as_str()),
        (_, None) => (Tone::Warning, "Unfinished"),
    };
    (tone, [vec![start.to_owned()], result.marks()].concat().join(", "))
}
