//! What the window knows. Nothing here draws, and whatever touches the disk runs in the background.

mod background;
mod draft;
mod draft_keeper;
mod gated;
mod job;
mod listings;
mod machine;
mod measured;
mod notices;
mod queue;
mod rows;
mod shown;
mod transfer;
mod updates;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use egui::Context;

use rgp_capture_core::measuring::load_session;
use rgp_capture_core::remote;
use rgp_capture_core::runner::{Activity, Control, Job, Preview, Update, Workbench};
use rgp_capture_core::store::{FileHashes, Settings};
use rgp_capture_model::{Host, Manifest, Remedy, Survey, Tool};

pub use self::draft::{Draft, FileContent, Footing, read_content};
pub use self::draft_keeper::DraftKeeper;
pub use self::gated::Gated;
pub use self::job::{LiveJob, Purpose};
pub use self::listings::{Findings, Listing, Listings};
pub use self::machine::{Machines, Tested};
pub use self::measured::{Measured, Standing};
pub use self::notices::{Life, Notice};
pub use self::queue::Queue;
pub use self::rows::{Row, Rows, Slot};
pub use self::shown::Shown;
pub use self::transfer::Transfer;
use super::task::{Derived, Task};

/// Why something cannot be done during a job.
pub const BUSY: &str = "Wait for the current run to end, or stop it";
/// The tool, the suite that was named, and the folders of the settings.
type Surveyed = (Tool, [Option<PathBuf>; 3]);

pub struct State {
    /// As given at the start. [`Self::workbench`] is the one to run things with.
    pub own_workbench: Workbench,
    pub settings: Settings,
    pub machines: Machines,
    /// The plan in the form.
    pub draft: Draft,
    /// The form's fields in which a quote is not closed.
    pub open_quotes: BTreeSet<&'static str>,
    /// Why the plan's file, as another program left it, cannot be read.
    pub file_problem: Option<String>,
    /// The user's own plan, while the form holds the demo or someone else's.
    pub set_aside: Option<Draft>,
    /// Its session and dispatch lists.
    work_set_aside: (Option<Arc<Manifest>>, Listings),
    pub session: Option<Arc<Manifest>>,
    pub job: Option<LiveJob>,
    /// How the last job came out, if it timed the working tree against other code.
    pub gated: Option<Gated>,
    /// `gated` has yet to be shown.
    pub has_new_verdict: bool,
    gating: Task<Gated>,
    /// The last job did not run to its end.
    pub was_stopped: bool,
    pub activity: Option<Activity>,
    pub shown: Shown,
    /// The logs keep their share of the Capture tab, however long the table is.
    pub wants_logs: bool,
    /// Oldest first.
    pub notices: Vec<Notice>,
    /// The runner's latest remark, for the status bar.
    pub remark: String,
    pub transfers: Vec<Transfer>,
    pub listings: Listings,

    pub rows: Rows,
    /// Rises whenever the rows or their figures change.
    pub rows_revision: u64,
    measured: Derived<Option<Measured>>,
    /// `None` until the first look at the machine.
    pub survey: Option<Survey>,
    pub findings: Derived<Arc<Findings>>,
    pub preview: Derived<Preview>,
    /// The session as it was, and the same with its rows compared with the plan in the form.
    outdated: Derived<Option<(Arc<Manifest>, Manifest)>>,
    surveyed: Option<Surveyed>,
    /// With the answer comes whether the tool has yet to be asked about the driver and GPUs.
    surveying: Task<(Survey, bool)>,
    rereading: Task<Option<Manifest>>,
    hashes: Arc<egui::mutex::Mutex<FileHashes>>,
}

impl State {
    pub fn new(workbench: Workbench, settings: Settings, draft: Draft) -> Self {
        Self {
            own_workbench: workbench,
            settings,
            machines: Machines::default(),
            rows: Rows::of(&draft, None),
            draft,
            rows_revision: 0,
            measured: Derived::default(),
            open_quotes: BTreeSet::new(),
            file_problem: None,
            set_aside: None,
            work_set_aside: Default::default(),
            session: None,
            job: None,
            gated: None,
            has_new_verdict: false,
            gating: Task::default(),
            activity: None,
            shown: Shown::Latest,
            wants_logs: false,
            notices: Vec::new(),
            remark: String::new(),
            transfers: Vec::new(),
            was_stopped: false,
            listings: Listings::default(),
            survey: None,
            findings: Derived::default(),
            preview: Derived::default(),
            outdated: Derived::default(),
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
            || self.survey.as_ref().is_some_and(|survey| survey.system.simulated)
            || self.session.as_ref().is_some_and(|session| session.simulated)
    }

    /// The tool that the plan names, or else this machine's.
    pub fn tool(&self) -> Tool {
        self.draft.file.plan.tool.unwrap_or_else(|| match self.is_remote() {
            true => self.usual_far_tool(),
            false => self.workbench().usual_tool(&self.settings),
        })
    }

    pub fn measured(&self) -> Option<&Measured> {
        let session = self.session.as_ref()?;
        self.measured.value.as_ref().filter(|measured| measured.session == session.session)
    }

    /// The tool that made the session's attempts. The form's may have been changed since.
    pub fn session_tool(&self) -> Tool {
        self.session.as_ref().map_or_else(|| self.tool(), |session| session.plan.tool())
    }

    pub fn installing(&self) -> Option<&Transfer> {
        self.transfers.iter().find(|transfer| transfer.doing == Transfer::INSTALLING)
    }

    pub fn lacks_tool(&self) -> bool {
        self.survey.as_ref().is_some_and(|survey| survey.system.suite.folder.is_none())
    }

    pub fn is_on_trial(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.purpose == Purpose::Trial)
    }

    /// Whether the running job has a session of its own, which must not take the place of the open one.
    pub fn is_in_another_session(&self) -> bool {
        self.job.as_ref().is_some_and(|job| matches!(job.purpose, Purpose::Trial | Purpose::Gate))
    }

    /// Whether an edit has been captured, and has no verdict yet.
    pub fn has_an_edit(&self) -> bool {
        !self.gated.as_ref().is_some_and(|gated| gated.is_of_an_edit)
            && self.measured().is_some_and(|measured| measured.report.remedies.contains(&Remedy::SettleEdit))
    }

    pub fn is_surveying(&self) -> bool {
        self.surveying.is_running()
    }

    /// Whether anything is still being worked out or run.
    pub fn is_busy(&self) -> bool {
        let is_settled = self.findings.is_settled() && self.preview.is_settled() && self.outdated.is_settled();
        !is_settled
            || !self.measured.is_settled()
            || self.job.is_some()
            || self.surveyed.is_none()
            || self.is_surveying()
            || self.rereading.is_running()
            || self.gating.is_running()
            || self.has_new_verdict
    }

    /// Puts another plan in the form, with its session if it has one.
    pub fn open(&mut self, draft: Draft, session: Option<Arc<Manifest>>) {
        let earlier = std::mem::replace(&mut self.draft, draft);
        if self.draft.footing == Footing::Own {
            self.set_aside = None;
            self.work_set_aside = Default::default();
        } else if earlier.footing == Footing::Own {
            self.set_aside = Some(earlier);
            self.work_set_aside = (self.session.clone(), self.listings.clone());
        }
        self.end_notices(Life::Session);
        self.open_quotes.clear();
        self.file_problem = None;
        self.gated = None;
        self.activity = None;
        self.listings = Listings::default();
        self.remark.clear();
        self.findings = Derived::default();
        self.preview = Derived::default();
        self.rereading = Task::default();
        if let Some(session) = &session {
            self.machines.follow(session);
        }
        self.set_session(session);
        self.show_what_needs_attention();
    }

    /// Brings back what was set aside, and returns whether there was anything.
    pub fn return_to_own(&mut self, ctx: &Context) -> bool {
        let Some(own) = self.set_aside.take() else { return false };
        let (session, listings) = std::mem::take(&mut self.work_set_aside);
        self.open(own, session);
        self.listings = listings;
        self.look_again(ctx);
        true
    }

    pub fn set_session(&mut self, session: Option<Arc<Manifest>>) {
        self.session = session;
        self.follow_session();
        if self.job.is_none() {
            self.outdated.mark_stale();
        }
    }

    /// Shows a session that was found for the plan in the form.
    pub fn resume_with(&mut self, session: Arc<Manifest>) {
        self.machines.follow(&session);
        self.set_session(Some(session));
        self.show_what_needs_attention();
    }

    fn follow_session(&mut self) {
        self.measured.mark_stale();
        self.findings.mark_stale();
        self.make_rows();
    }

    fn make_rows(&mut self) {
        self.rows = Rows::of(&self.draft, self.session.as_deref());
        self.rows_revision += 1;
    }

    pub fn start(&mut self, ctx: &Context, mut job: Job) {
        self.end_notices(Life::Long);
        if matches!(job, Job::RestoreClocks) {
            self.notices.clear();
        }
        self.activity = None;
        self.gated = None;
        self.shown = Shown::default();
        self.remark.clear();
        self.rereading = Task::default();
        // The far side would choose a tool of its own, which the form could not show.
        if self.is_remote()
            && !matches!(job, Job::Rerun { .. } | Job::SettleEdit { .. })
            && let Some(file) = job.plan_mut()
        {
            file.plan.tool = Some(self.tool());
        }
        let makes_a_session = matches!(job, Job::Run { .. } | Job::Replay { .. });
        let machine =
            self.machines.chosen.clone().filter(|_| !matches!(job, Job::Programs { .. } | Job::SettleEdit { .. }));
        let mut job =
            LiveJob::start(ctx, job, machine, |job| remote::start(&self.workbench(), &self.machines.place(), job));
        if makes_a_session {
            job.replaced_session = self.session.take();
            self.follow_session();
        }
        self.job = Some(job);
    }

    pub fn test_host(&mut self, ctx: &Context, host: Host) {
        self.machines.testing = Some(host.clone());
        self.remark.clear();
        let machine = Some(host.name.clone());
        self.job =
            Some(LiveJob::start(ctx, Job::Survey, machine, |job| remote::try_out(&self.own_workbench, host, job)));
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
            let shown = Arc::clone(session);
            self.rereading.start(ctx, move || {
                let mut session = load_session(&folder).ok()?;
                session.follow_names(&shown.plan);
                Some(session)
            });
        }
    }

    pub fn survey_again(&mut self) {
        self.surveyed = None;
        self.preview.mark_stale();
    }

    /// Takes in what the runner and the background have sent, and starts what has gone stale.
    pub fn update(&mut self, ctx: &Context) {
        let mut has_session_changed = false;
        while let Some(update) = self.job.as_mut().and_then(LiveJob::next_update) {
            if !self.is_in_another_session() && update.apply_to(&mut self.session) {
                has_session_changed = true;
                if matches!(update, Update::Session(_)) {
                    self.make_rows();
                }
            }
            self.take_update(ctx, update);
        }
        if let Some(gated) = self.gating.take() {
            self.gated = Some(gated);
            self.has_new_verdict = true;
        }
        if has_session_changed {
            self.measured.mark_stale();
            self.rows.count(self.session.as_deref());
        }
        if let Some(manifest) = self.rereading.take().flatten() {
            self.set_session(Some(Arc::new(manifest)));
        }
        let typed_in = ctx.memory(|memory| memory.focused()).filter(|_| ctx.text_edit_focused());
        if self.draft.take_edits(ctx.dragged_id().or(typed_in)) {
            if self.job.is_none() && self.draft.has_unsaved_edits() {
                self.remark.clear();
                self.end_notices(Life::Plan);
            }
            self.make_rows();
            self.findings.mark_stale();
            self.outdated.mark_stale();
        }
        self.update_survey(ctx);
        self.derive(ctx);
    }
}
