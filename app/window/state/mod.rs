//! What the window knows. Nothing here draws, and whatever touches the disk runs in the background.

mod draft;
mod job;
mod listings;
mod rows;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use egui::Context;
use rgp_capture_core::model::attempt::Attempt;
use rgp_capture_core::model::manifest::{Capture, Manifest, Status};
use rgp_capture_core::model::plan::{Mode, Tool};
use rgp_capture_core::model::system::Survey;
use rgp_capture_core::runner::checks::Preview;
use rgp_capture_core::runner::provenance::ProgramHashes;
use rgp_capture_core::runner::{
    Activity, ActivityKind, Control, Ending, Job, Offer, RunError, Update, Workbench,
};
use rgp_capture_core::store::session::{file_in, read_session};
use rgp_capture_core::store::settings::Settings;

pub use self::draft::{Draft, DraftKeeper, Footing};
pub use self::job::{LiveJob, Purpose};
pub use self::listings::{Findings, Listing, Listings};
pub use self::rows::{Row, Rows};
use super::task::{Derived, Task};
use super::theme::Tone;

const MOST_NOTICES: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub tone: Tone,
    pub text: String,
    pub offer: Option<Offer>,
}

/// Whose logs are on show.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Shown {
    /// Whatever is running, or ran last.
    #[default]
    Latest,
    /// `attempt` is a place in the capture's attempts; `None` is the one that explains its status.
    Capture {
        variant: String,
        mode: Mode,
        attempt: Option<usize>,
    },
    /// A place in the session's preparations.
    Preparation(usize),
}

pub struct State {
    /// As given at the start. [`Self::workbench`] is the one to run things with.
    pub own_workbench: Workbench,
    pub settings: Settings,
    /// The plan in the form.
    pub draft: Draft,
    /// The user's own plan, while the form holds the demo or someone else's.
    pub set_aside: Option<Draft>,
    pub session: Option<Arc<Manifest>>,
    pub job: Option<LiveJob>,
    pub activity: Option<Activity>,
    pub shown: Shown,
    /// Oldest first.
    pub notices: Vec<Notice>,
    /// The runner's latest remark, for the status bar.
    pub remark: String,
    /// The percentage unpacked, while a suite is being installed.
    pub installing: Option<Arc<AtomicU32>>,
    pub listings: Listings,

    pub rows: Rows,
    /// `None` until the first look at the machine.
    pub survey: Option<Survey>,
    pub findings: Derived<Arc<Findings>>,
    pub preview: Derived<Preview>,
    /// The captures whose program has changed since their trace was taken.
    pub rebuilt: Derived<HashSet<(String, Mode)>>,
    surveyed: Option<(Tool, Option<PathBuf>, Option<PathBuf>)>,
    /// With the answer comes whether the tool has yet to be asked about the driver and GPUs.
    surveying: Task<(Survey, bool)>,
    rereading: Task<Option<Manifest>>,
    hashes: Arc<egui::mutex::Mutex<ProgramHashes>>,
}

impl State {
    pub fn new(workbench: Workbench, settings: Settings, draft: Draft) -> Self {
        Self {
            own_workbench: workbench,
            settings,
            rows: Rows::of(&draft, None),
            draft,
            set_aside: None,
            session: None,
            job: None,
            activity: None,
            shown: Shown::Latest,
            notices: Vec::new(),
            remark: String::new(),
            installing: None,
            listings: Listings::default(),
            survey: None,
            findings: Derived::default(),
            preview: Derived::default(),
            rebuilt: Derived::default(),
            surveyed: None,
            surveying: Task::default(),
            rereading: Task::default(),
            hashes: Arc::default(),
        }
    }

    /// The simulator serves the demo's plan, and no other.
    pub fn workbench(&self) -> Workbench {
        match &self.draft.footing {
            Footing::Demo { suite } => self.own_workbench.with_suite(suite),
            Footing::Own | Footing::Foreign => self.own_workbench.clone(),
        }
    }

    pub fn is_simulated(&self) -> bool {
        matches!(self.draft.footing, Footing::Demo { .. })
            || self
                .survey
                .as_ref()
                .is_some_and(|survey| survey.system.simulated)
            || self
                .session
                .as_ref()
                .is_some_and(|session| session.simulated)
    }

    pub fn lacks_tool(&self) -> bool {
        self.survey
            .as_ref()
            .is_some_and(|survey| survey.system.suite.folder.is_none())
    }

    pub fn is_on_trial(&self) -> bool {
        self.job
            .as_ref()
            .is_some_and(|job| job.purpose == Purpose::Trial)
    }

    pub fn is_surveying(&self) -> bool {
        self.surveying.is_running()
    }

    /// Whether anything is still being worked out or run.
    pub fn is_busy(&self) -> bool {
        let is_settled =
            self.findings.is_settled() && self.preview.is_settled() && self.rebuilt.is_settled();
        !is_settled
            || self.job.is_some()
            || self.surveyed.is_none()
            || self.is_surveying()
            || self.rereading.is_running()
    }

    pub fn notify(&mut self, tone: Tone, text: impl Into<String>) {
        self.add_notice(Notice {
            tone,
            text: text.into(),
            offer: None,
        });
    }

    fn add_notice(&mut self, notice: Notice) {
        self.notices.retain(|earlier| *earlier != notice);
        self.notices.push(notice);
        if self.notices.len() > MOST_NOTICES {
            self.notices.remove(0);
        }
    }

    /// Puts another plan in the form, with its session if it has one.
    pub fn open(&mut self, draft: Draft, session: Option<Arc<Manifest>>) {
        let earlier = std::mem::replace(&mut self.draft, draft);
        if self.draft.footing == Footing::Own {
            self.set_aside = None;
        } else if earlier.footing == Footing::Own {
            self.set_aside = Some(earlier);
        }
        (self.activity, self.listings, self.remark) = Default::default();
        (self.findings, self.preview, self.rebuilt, self.rereading) = Default::default();
        self.set_session(session);
        self.show_what_needs_attention();
    }

    pub fn set_session(&mut self, session: Option<Arc<Manifest>>) {
        self.session = session;
        self.rows = Rows::of(&self.draft, self.session.as_deref());
        if self.job.is_none() {
            self.rebuilt.mark_stale();
        }
    }

    pub fn start(&mut self, ctx: &Context, job: Job) {
        // The offer to restore the clocks stays until it is taken up or dismissed.
        self.notices.retain(|notice| {
            notice.offer == Some(Offer::RestoreClocks) && !matches!(job, Job::RestoreClocks)
        });
        (self.activity, self.shown, self.remark, self.rereading) = Default::default();
        self.job = Some(LiveJob::start(ctx, &self.workbench(), job));
    }

    pub fn control(&mut self, control: Control) {
        if let Some(job) = &mut self.job {
            job.send(control);
        }
    }

    /// Looks again at what may have changed behind the window's back: builds, and deleted traces.
    pub fn look_again(&mut self, ctx: &Context) {
        self.preview.mark_stale();
        if let Some(session) = self.session.as_ref().filter(|_| self.job.is_none()) {
            let folder = PathBuf::from(&session.session);
            self.rereading
                .start(ctx, move || read_session(&folder).ok());
        }
    }

    pub fn survey_again(&mut self) {
        self.surveyed = None;
        self.preview.mark_stale();
    }

    /// Takes in what the runner and the background have sent, and starts what has gone stale.
    pub fn update(&mut self, ctx: &Context) {
        while let Some(update) = self.job.as_mut().and_then(LiveJob::next_update) {
            self.take_update(update);
        }
        if let Some(manifest) = self.rereading.take().flatten() {
            self.set_session(Some(Arc::new(manifest)));
        }
        if self.draft.take_edits() {
if self.job.is_none() && self.draft.has_unsaved_edits() { self.remark.clear(); }
            self.rows = Rows::of(&self.draft, self.session.as_deref());
            self.findings.mark_stale();
        }
        self.update_survey(ctx);
        self.derive(ctx);
    }

    fn take_update(&mut self, update: Update) {
        let is_trial = self.is_on_trial();
        match update {
            Update::Notice(notice) if !notice.warning => self.remark = notice.text,
            // The picker and each attempt's card give this warning, beside what it is about.
            Update::Notice(notice) if notice.offer == Some(Offer::Handshake) => {}
            Update::Notice(notice) => {
                let mut in_header = self.survey.iter().flat_map(|survey| &survey.warnings);
                let is_in_form = self.preview.value.remarks.contains(&notice.text);
                if !is_in_form && !in_header.any(|warning| warning.to_string() == notice.text) {
                    self.add_notice(Notice {
                        tone: Tone::Warning,
                        text: notice.text,
                        offer: notice.offer,
                    });
                }
            }
            // The trial is a session of its own, which must not take the place of the user's.
            Update::Session(trial) if is_trial => {
                for attempt in trial.captures.iter().flat_map(|capture| &capture.attempts) {
                    if let Some(advice) = &attempt.advice {
                        self.notify(
                            Tone::Bad,
                            format!("The trial failed. {}. {advice}", attempt.verdict()),
                        );
                    }
                }
            }
            Update::Session(manifest) => self.set_session(Some(manifest)),
            Update::Started(activity) => {
                self.activity = Some(*activity);
                self.remark.clear();
            }
            Update::Dispatches {
                variant,
                list,
                complete,
            } => {
                let Some(job) = &self.job else { return };
                let is_asked_for = job.purpose == Purpose::Listing;
                self.listings.add(
                    Listing {
                        source: variant.clone(),
                        run: job.variant(&variant),
                        list,
                        complete,
                    },
                    is_asked_for,
                );
                self.findings.mark_stale();
            }
            Update::Finished(ending) => self.finish(ending),
            Update::Verdict(at) => {
                let attempt = self
                    .session
                    .as_ref()
                    .and_then(|session| session.captures.get(at)?.attempts.last());
                if let Some(job) = self
                    .job
                    .as_mut()
                    .filter(|_| attempt.is_some_and(|attempt| attempt.cause.is_some()))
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
        self.rebuilt.mark_stale();
        match (ending, purpose) {
            (Err(error), _) => self.notify(Tone::Bad, error.to_string()),
            (Ok(Ending::Succeeded), Purpose::Trial) => {
                let remark = std::mem::take(&mut self.remark);
                self.notify(Tone::Good, remark);
            }
            (Ok(Ending::Failed), Purpose::Capture) if self.shown == Shown::Latest => {
                self.show_what_needs_attention()
            }
            (Ok(_), _) => {}
        }
        if self
            .survey
            .as_ref()
            .is_some_and(|survey| survey.system.gpus.is_empty())
        {
            self.survey_again();
        }
    }

    fn show_what_needs_attention(&mut self) {
        let captures = || self.session.iter().flat_map(|session| &session.captures);
        let failed =
            captures().find(|capture| capture.status == Status::Failed && !capture.retired);
        self.shown = failed.map_or(Shown::Latest, |capture| Shown::Capture {
            variant: capture.variant.clone(),
            mode: capture.mode,
            attempt: None,
        });
    }

    /// The place in the session's captures of the attempt that is running, or ran last.
    pub fn latest_capture(&self) -> Option<usize> {
        let activity = self.activity.as_ref()?;
        let ActivityKind::Attempt { capture, .. } = activity.kind else {
            return None;
        };
        let session = self.session.as_ref()?;
        let is_ours = activity.target.log.path.starts_with(&session.session);
        is_ours.then_some(capture)
    }

    pub fn capture_of(&self, row: &Row) -> Option<&Capture> {
        self.session.as_ref()?.captures.get(row.capture?)
    }

    /// The row's attempt at the `wanted` place, or else the one that explains its status.
    pub fn attempt_of(&self, row: &Row, wanted: Option<usize>) -> Option<(usize, &Attempt)> {
        let capture = self.capture_of(row)?;
        let attempt = wanted
            .and_then(|at| capture.attempts.get(at))
            .or(capture.telling_attempt())?;
        Some((
            capture
                .attempts
                .iter()
                .position(|other| std::ptr::eq(other, attempt))?,
            attempt,
        ))
    }

    /// Where a file that the session's record names is.
    pub fn session_file(&self, recorded: Option<&String>) -> Option<PathBuf> {
        file_in(Path::new(&self.session.as_ref()?.session), recorded?)
    }

    /// The row whose logs are on show.
    pub fn selected_row(&self) -> Option<usize> {
        match (&self.shown, &self.activity) {
            (Shown::Capture { variant, mode, .. }, _) => self.rows.position(variant, *mode),
            (Shown::Preparation(at), _) => self
                .rows
                .first_of(&self.session.as_ref()?.preparations.get(*at)?.variant),
            (Shown::Latest, None) => (!self.rows.all.is_empty()).then_some(0),
            (Shown::Latest, Some(activity)) => match self.latest_capture() {
                Some(at) => self
                    .session
                    .as_ref()?
                    .captures
                    .get(at)
                    .and_then(|capture| self.rows.position(&capture.variant, capture.mode)),
                None => self.rows.first_of(&activity.name),
            },
        }
    }

    fn update_survey(&mut self, ctx: &Context) {
        let (workbench, tool) = (self.workbench(), self.draft.file.plan.tool);
        let wanted = Some((tool, workbench.suite.clone(), self.settings.suite.clone()));
        if self.surveyed != wanted {
            self.surveyed = wanted;
            let settings = self.settings.clone();
            // Finding the tool is quick, and decides the first screen. Asking it about the GPUs is not.
            return self
                .surveying
                .start(ctx, move || match workbench.tool(tool, &settings) {
                    Ok(tool) => (
                        Survey {
                            system: tool.identity(),
                            ..Survey::default()
                        },
                        true,
                    ),
                    Err(problem) => (
                        Survey {
                            problems: vec![problem],
                            ..Survey::default()
                        },
                        false,
                    ),
                });
        }
        if let Some((survey, is_partial)) = self.surveying.take() {
            // While a job holds the GPU the tool cannot be asked; the job's end brings another survey.
            if is_partial && self.job.is_none() {
                let settings = self.settings.clone();
                self.surveying
                    .start(ctx, move || (workbench.doctor(tool, &settings), false));
            }
            self.survey = Some(survey);
        }
    }

    fn derive(&mut self, ctx: &Context) {
        let workbench = self.workbench();
        let have_changed = self.findings.update(ctx, || {
            let (plan, listings) = (self.draft.file.plan.clone(), self.listings.clone());
            move || Arc::new(Findings::of(&plan, &listings))
        });
        if have_changed {
            self.preview.mark_stale();
        }
        self.preview.update(ctx, || {
            let (file, settings, findings) = (
                self.draft.file.clone(),
                self.settings.clone(),
                Arc::clone(&self.findings.value),
            );
            // A path in someone else's plan may name a server, which must not be visited unasked.
            let is_foreign = self.draft.footing == Footing::Foreign;
            move || {
                if is_foreign {
                    Preview::default()
                } else {
                    workbench.preview(&file, &settings, &|variant| {
                        findings.aim(&variant.name).cloned()
                    })
                }
            }
        });
        self.rebuilt.update(ctx, || {
            let (session, hashes) = (
                self.session
                    .clone()
                    .filter(|_| self.draft.footing != Footing::Foreign),
                Arc::clone(&self.hashes),
            );
            move || {
                let Some(session) = session else {
                    return HashSet::new();
                };
                let changed = session
                    .captures
                    .iter()
                    .zip(hashes.lock().changed_since(&session))
                    .filter(|(_, changed)| *changed);
                changed
                    .map(|(capture, _)| (capture.variant.clone(), capture.mode))
                    .collect()
            }
        });
    }
}
