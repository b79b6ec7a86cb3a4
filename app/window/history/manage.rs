//! Renaming, pinning and deleting sessions: the menu, the questions, and the work in the background.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Context, Ui};
use rgp_capture_core::measuring::complete;
use rgp_capture_core::process::inherited_environment;
use rgp_capture_core::store::history::{Entry, HistoryError, MAX_NAME_CHARS, State as Standing};
use rgp_capture_core::store::{Home, history};
use rgp_capture_model::words::{bytes, counted, local_time};

use super::catalogue::{Catalogue, Sessions};
use crate::window::state::State;
use crate::window::task::Task;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Button, Field, Text, dialog, dialog_buttons, menu_item, note, split_row};

const MOST_LISTED: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Rename(String),
    Pin(bool),
    DropTraces,
    Delete,
}

impl Edit {
    /// Why this session is left as it is.
    fn spares(&self, entry: &Entry) -> Option<&'static str> {
        match (self, entry.state) {
            (_, Standing::Newer) => Some("It is from a newer release"),
            (Self::Pin(false), _) => None,
            (Self::Rename(_) | Self::Pin(true) | Self::DropTraces, Standing::Damaged) => Some("Its record is damaged"),
            (Self::Rename(_) | Self::Pin(true), _) => None,
            (_, Standing::Running) => Some("It is still running"),
            _ if entry.pinned => Some("It is pinned"),
            (Self::DropTraces, _) if entry.bytes == 0 => Some("It has no traces"),
            _ => None,
        }
    }

    pub fn why_not(&self, entries: &[Arc<Entry>]) -> Option<&'static str> {
        let why = self.spares(entries.first()?);
        why.filter(|_| entries.iter().all(|entry| self.spares(entry).is_some()))
    }

    fn apply(self, home: &Home, entries: &[Arc<Entry>]) -> Outcome {
        let mut outcome = Outcome { edit: self, done: Vec::new(), bytes: 0, kept: 0, errors: Vec::new() };
        for entry in entries {
            let session = &entry.session;
            let result = match &outcome.edit {
                Self::Rename(name) => history::rename(session, name, inherited_environment()),
                Self::Pin(pinned) => history::pin(session, *pinned),
                Self::Delete => history::delete(home, session).map(|()| outcome.bytes += entry.size()),
                Self::DropTraces => history::drop_traces(home, session, complete).map(|dropped| {
                    outcome.bytes += dropped.bytes;
                    outcome.kept += dropped.kept;
                }),
            };
            match result {
                Ok(()) => outcome.done.push(session.clone()),
                Err(error) => outcome.errors.push(error),
            }
        }
        outcome
    }
}

struct Outcome {
    edit: Edit,
    done: Vec<PathBuf>,
    bytes: u64,
    /// The traces that stay, since they gave no figures.
    kept: usize,
    errors: Vec<HistoryError>,
}

struct AskedEdit {
    edit: Edit,
    sessions: Sessions,
    /// How many of the selected sessions it leaves alone.
    spared: usize,
}

#[derive(Default)]
pub struct Manager {
    asking: Option<AskedEdit>,
    agreed: Vec<AskedEdit>,
    working: Task<Outcome>,
}

impl Manager {
    pub fn is_working(&self) -> bool {
        self.working.is_running() || !self.agreed.is_empty()
    }

    /// Asks first, unless it is a pin.
    pub fn request(&mut self, edit: Edit, entries: &[Arc<Entry>]) {
        let sessions: Sessions = entries.iter().filter(|entry| edit.spares(entry).is_none()).cloned().collect();
        let request = AskedEdit { spared: entries.len() - sessions.entries.len(), sessions, edit };
        match request.edit {
            _ if entries.is_empty() => {}
            Edit::Pin(_) => self.agreed.push(request),
            _ => self.asking = Some(request),
        }
    }

    /// What can be done to these sessions, each with its label and its key.
    pub fn offers(entries: &[Arc<Entry>]) -> Vec<(Edit, &'static str, Option<&'static str>)> {
        let rename = entries.first().filter(|_| entries.len() == 1).map(|only| Edit::Rename(only.name.clone()));
        let is_pinned = entries.iter().all(|entry| entry.pinned);
        let others = [
            (Edit::Pin(!is_pinned), if is_pinned { "Unpin" } else { "Pin" }, None),
            (Edit::DropTraces, "Drop the traces, keep the figures…", None),
            (Edit::Delete, "Move to the trash…", Some("Del")),
        ];
        rename.map(|edit| (edit, "Rename…", Some("F2"))).into_iter().chain(others).collect()
    }

    pub fn menu_ui(&mut self, ui: &mut Ui, entries: &[Arc<Entry>]) {
        for (edit, label, key) in Self::offers(entries) {
            if menu_item(ui, label, key, edit.why_not(entries)) {
                self.request(edit, entries);
            }
        }
    }

    pub fn update(&mut self, ctx: &Context, catalogue: &mut Catalogue, state: &mut State) {
        if let Some(outcome) = self.working.take() {
            finish(outcome, ctx, catalogue, state);
        }
        if !self.working.is_running() && !self.agreed.is_empty() {
            let AskedEdit { edit, sessions, .. } = self.agreed.remove(0);
            let home = state.own_workbench.home.clone();
            self.working.start_urgent(ctx, move || edit.apply(&home, &sessions.entries));
        }
    }

    pub fn dialog_ui(&mut self, ui: &Ui) {
        if !self.agreed.is_empty() {
            ui.request_repaint();
        }
        let Some(request) = &mut self.asking else { return };
        let these = match request.sessions.entries.len() {
            1 => "this session".to_owned(),
            count => counted(count, "session"),
        };
        let title = match request.edit {
            _ if request.sessions.entries.is_empty() => "Nothing can be deleted".to_owned(),
            Edit::Rename(_) | Edit::Pin(_) => "Rename the session".to_owned(),
            Edit::DropTraces => format!("Drop the traces of {these}?"),
            Edit::Delete => format!("Move {these} to the trash?"),
        };
        let mut answer = None;
        let is_dismissed = dialog(ui, &title, size::DIALOG, |ui| {
            let agree = question_ui(ui, request);
            dialog_buttons(ui, |ui| {
                if !request.sessions.entries.is_empty() && agree.clicked(ui) {
                    answer = Some(true);
                }
                if Button::new("Cancel").clicked(ui) {
                    answer = Some(false);
                }
            });
        });
        if is_dismissed || answer.is_some() {
            self.agreed.extend(self.asking.take().filter(|_| answer == Some(true)));
            ui.request_repaint();
        }
    }
}

/// Returns the button that agrees.
fn question_ui(ui: &mut Ui, AskedEdit { edit, sessions, spared }: &mut AskedEdit) -> Button {
    if let Edit::Rename(name) = edit {
        let plan_name = sessions.entries.first().map_or("", |entry| &entry.plan_name);
        Field::new("Session name", name).hint(plan_name).show(ui);
        note(ui, Tone::Muted, "The folder keeps its name. An empty name brings back the plan's.");
        let is_long = name.chars().count() > MAX_NAME_CHARS;
        return Button::primary("Rename").on_enter().disabled_if(is_long, "This name is too long");
    }
    for entry in sessions.entries.iter().take(MOST_LISTED) {
        let size = if *edit == Edit::Delete { entry.size() } else { entry.bytes };
        let facts = format!("{} · {}", local_time(entry.created), bytes(size));
        split_row(ui, size::MARGIN, |ui| Text::strong(&entry.name).show(ui), |ui| Text::new(&facts).muted().show(ui));
    }
    if let Some(more @ 1..) = sessions.entries.len().checked_sub(MOST_LISTED) {
        Text::new(&format!("and {more} more")).show(ui);
    }
    if *spared > 0 {
        let text = format!("{} will stay: pinned, running, or with nothing to take.", counted(*spared, "session"));
        note(ui, Tone::Warning, &text);
    }
    let (explanation, label) = match edit {
        Edit::Delete => (
            "Each folder goes whole, with its traces and logs. Restoring it from the system's trash brings it back.",
            "Move to the trash",
        ),
        _ => (
            "The figures are saved first, and the traces then go to the system's trash. Results, trends and logs \
             remain; other kernels, instructions and RGP need the traces.",
            "Drop the traces",
        ),
    };
    if !sessions.entries.is_empty() {
        note(ui, Tone::Muted, explanation);
    }
    Button::danger(label).on_enter()
}

fn finish(
    Outcome { edit, done, bytes: freed, kept, errors }: Outcome,
    ctx: &Context,
    catalogue: &mut Catalogue,
    state: &mut State,
) {
    let is_open = state.session().is_some_and(|open| done.iter().any(|path| path == Path::new(&open.session)));
    let sessions = counted(done.len(), "session");
    match edit {
        _ if done.is_empty() => {}
        Edit::Delete => {
            if is_open {
                state.run.activity = None;
                state.open.set_session(None);
            }
            catalogue.forget(&done);
            state.remark = format!("Moved {sessions} to the trash: {}.", bytes(freed));
        }
        Edit::DropTraces => {
            state.look_again(ctx);
            state.remark = format!("Moved the traces of {sessions} to the trash: {}.", bytes(freed));
        }
        Edit::Rename(_) | Edit::Pin(_) => {}
    }
    for session in done {
        catalogue.check(session);
    }
    if kept > 0 {
        state.notify(Tone::Warning, format!("Kept {} that gave no figures.", counted(kept, "trace")));
    }
    for error in errors {
        state.notify(Tone::Bad, format!("{error}."));
    }
}
