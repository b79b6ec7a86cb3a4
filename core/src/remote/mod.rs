//! Runs a job on another machine: through the user's own command prefix, with our program on its input and output.
//!
//! The whole runner is on the *far* side, beside the GPU. The *near* side keeps the session and shows the logs.

mod arrivals;
pub mod askpass;
pub mod far;
mod link;
mod messages;
mod mirror;
mod near;
mod outbox;
mod ssh_config;
mod startup;
mod wire;

pub use self::ssh_config::known_hosts;
use crate::runner::{Job, Running, Workbench};
use crate::store::{Settings, folder_of, private_plan};
use rgp_capture_model::words::listed;
use rgp_capture_model::{Code, Diagnostic, Host, LOCAL, Remedy};

pub const MOST_JOBS: usize = 64;

/// Where a job runs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Place {
    /// A name from the settings, or `local`. Without one, a rerun goes where its session last ran.
    pub host: Option<String>,
    /// How many jobs share a new session there, if more than one.
    pub jobs: Option<usize>,
}

/// Starts the job here or there. Returns at once.
pub fn start(workbench: &Workbench, place: &Place, job: Job) -> Running {
    let name = match &job {
        // Viewers and compilers work on the files, which are here. So are the sources that a session has kept.
        Job::Programs { .. } | Job::SettleEdit { .. } => None,
        Job::Rerun { session, .. } if place.host.is_none() => host_of_session(session),
        _ => place.host.clone(),
    };
    let Some(name) = name.filter(|name| !name.eq_ignore_ascii_case(LOCAL)) else { return workbench.start(job) };
    let jobs = place.jobs.unwrap_or(1).clamp(1, MOST_JOBS);
    Running::spawn(workbench, move |context| {
        let settings = context.settings();
        near::run(context, &settings, find(&settings, &name)?, jobs, job)
    })
}

/// Starts the job on a machine that need not be in the settings yet.
pub fn try_out(workbench: &Workbench, host: Host, job: Job) -> Running {
    Running::spawn(workbench, move |context| near::run(context, &context.settings(), &host, 1, job))
}

/// Only a name is kept with a session. The prefix always comes from this user's own settings.
pub(crate) fn host_of_session(session: &std::path::Path) -> Option<String> {
    private_plan(&folder_of(session)).ok()??.last_ran_on
}

pub fn find<'a>(settings: &'a Settings, name: &str) -> Result<&'a Host, Diagnostic> {
    settings.hosts.iter().find(|host| host.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<&String> = settings.hosts.iter().map(|host| &host.name).collect();
        let known = if names.is_empty() { String::new() } else { format!("The settings have {}", listed(&names)) };
        Diagnostic::new(Code::Host, format!("no machine is named {name:?}"), known).with(Remedy::EditHosts)
    })
}
