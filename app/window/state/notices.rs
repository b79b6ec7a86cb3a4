//! Messages for the user, each of which leaves when it no longer holds.

use rgp_capture_model::{Code, Diagnostic, Remedy};

use super::State;
use crate::window::theme::Tone;

const MOST_NOTICES: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub tone: Tone,
    pub text: String,
    pub remedies: Vec<Remedy>,
    life: Life,
}

/// How long a notice holds, unless it is dismissed. The shortest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Life {
    /// Until the plan is edited, something else is asked for, or a job ends.
    Moment,
    /// Until the plan is edited.
    Plan,
    /// Until another plan or session is opened.
    Session,
    /// Until the next job.
    Long,
}

impl State {
    /// Good news passes; anything else waits to be read.
    pub fn notify(&mut self, tone: Tone, text: impl Into<String>) {
        let life = if tone == Tone::Good { Life::Moment } else { Life::Long };
        self.add_notice(Notice { tone, text: text.into(), remedies: Vec::new(), life });
    }

    /// Says why something cannot be done just now.
    pub fn refuse(&mut self, why: &str) {
        self.add_notice(Notice {
            tone: Tone::Warning,
            text: format!("{why}."),
            remedies: Vec::new(),
            life: Life::Moment,
        });
    }

    /// About the open plan or session.
    pub fn notify_of(&mut self, tone: Tone, diagnostics: &[Diagnostic]) {
        let text = diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n");
        let mut remedies: Vec<Remedy> = diagnostics.iter().flat_map(|diagnostic| diagnostic.remedies.clone()).collect();
        remedies.dedup();
        let life =
            if diagnostics.iter().all(|diagnostic| diagnostic.code == Code::Plan) { Life::Plan } else { Life::Session };
        self.add_notice(Notice { tone, text, remedies, life });
    }

    pub fn notify_of_error(&mut self, error: &anyhow::Error) {
        self.notify_of(Tone::Bad, &crate::diagnose::diagnose(error));
    }

    fn add_notice(&mut self, notice: Notice) {
        self.notices.retain(|earlier| *earlier != notice);
        self.notices.push(notice);
        if self.notices.len() > MOST_NOTICES {
            self.notices.remove(0);
        }
    }

    /// Ends those that hold no longer than `life`. The offer to restore the clocks stays until it is taken up.
    pub fn end_notices(&mut self, life: Life) {
        self.notices.retain(|notice| notice.life > life || notice.remedies.contains(&Remedy::RestoreClocks));
    }
}
