//! Takes in what the runner says.

use rgp_capture_core::runner::{Ending, Offer, RunError, Update};

use super::{BUSY, Listing, Notice, Purpose, Shown, State};
use crate::window::theme::Tone;

impl State {
    pub(super) fn take_update(&mut self, update: Update) {
        let is_trial = self.is_on_trial();
        match update {
            Update::Notice(notice) if !notice.warning => {
                self.remark = notice.text.replace("--keep-count", "“Try … again” under What to do")
            }
            // The picker and each attempt's card give this warning, beside what it is about.
            Update::Notice(notice) if notice.offer == Some(Offer::Handshake) => {}
            Update::Notice(notice) => {
                let mut in_header = self.survey.iter().flat_map(|survey| &survey.warnings);
                let is_in_form = self.preview.value.remarks.contains(&notice.text);
                if !is_in_form && !in_header.any(|warning| warning.to_string() == notice.text) {
                    self.add_notice(Notice { tone: Tone::Warning, text: notice.text, offer: notice.offer });
                }
            }
            // The trial is a session of its own, which must not take the place of the user's.
            Update::Session(trial) if is_trial => {
                for attempt in trial.captures.iter().flat_map(|capture| &capture.attempts) {
                    if let Some(advice) = &attempt.advice {
                        self.notify(Tone::Bad, format!("The trial failed. {}. {advice}", attempt.verdict()));
                    }
                }
            }
            Update::Session(manifest) => self.set_session(Some(manifest)),
            Update::Started(activity) => {
                self.activity = Some(*activity);
                self.remark.clear();
            }
            Update::Dispatches { variant, list, complete } => {
                let Some(job) = &self.job else { return };
                let is_asked_for = job.purpose == Purpose::Listing;
                self.listings
                    .add(Listing { source: variant.clone(), run: job.variant(&variant), list, complete }, is_asked_for);
                self.findings.mark_stale();
            }
            Update::Finished(ending) => self.finish(ending),
            Update::Verdict(at) => {
                let attempt = self.session.as_ref().and_then(|session| session.captures.get(at)?.attempts.last());
                if let Some(job) = self.job.as_mut().filter(|_| attempt.is_some_and(|attempt| attempt.cause.is_some()))
                {
                    job.failed += 1;
                }
            }
            Update::Queue(_) | Update::Progress(_) => {}
        }
    }

    fn finish(&mut self, ending: Result<Ending, RunError>) {
        let Some(purpose) = self.job.take().map(|job| job.purpose) else {
            return;
        };
        self.outdated.mark_stale();
        self.notices.retain(|notice| !notice.text.starts_with(BUSY));
        self.was_stopped = matches!(ending, Ok(Ending::Interrupted));
        match (ending, purpose) {
            (Err(error), _) => self.notify(Tone::Bad, error.to_string()),
            (Ok(Ending::Succeeded), Purpose::Trial) => {
                let remark = std::mem::take(&mut self.remark);
                self.notify(Tone::Good, remark);
            }
            (Ok(Ending::Failed), Purpose::Capture) if self.shown == Shown::Latest => self.show_what_needs_attention(),
            (Ok(_), _) => {}
        }
        if self.survey.as_ref().is_some_and(|survey| survey.system.gpus.is_empty()) {
            self.survey_again();
        }
    }
}
