//! The menus and dialogs by which sessions and traces come and go. `shell::exchange` does the work.

mod export;
mod replay;
mod small_sheets;

use std::path::PathBuf;
use std::sync::Arc;

use egui::Ui;
use rgp_capture_core::export::Format;
use rgp_capture_core::handoff::Trace;
use rgp_capture_core::model::artifact::ArtifactKind;
use rgp_capture_core::model::manifest::Manifest;
use rgp_capture_core::replay::Replay;

use rgp_capture_core::store::history::Entry;
use rgp_capture_core::store::settings::UserCommand;

pub use self::export::ExportForm;
pub use self::replay::ReplayForm;
use super::action::Action;
use super::state::State;
use super::theme::size;
use super::widgets::{Button, dialog, menu, menu_item};

#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    /// With the format to start on, and the one capture to start with.
    AskExport(Arc<Manifest>, Option<Format>, Option<usize>),
    /// With the places of the chosen captures. Without a file, it goes to the clipboard.
    Export {
        session: Arc<Manifest>,
        captures: Vec<usize>,
        format: Format,
        file: Option<PathBuf>,
    },
    AskImport,
    PickImport {
        folder: bool,
    },
    Import(PathBuf),
    AskReplay(PathBuf),
    /// Puts its plan in the form, then starts it; on the simulator in that folder, if there is one.
    Replay(Box<Replay>, Option<PathBuf>),
    StartReplay(Box<Replay>),
    AskDelete(Arc<Entry>),
    Delete(PathBuf),

    OpenInRgp(Trace),
    SaveCodeObjects(Trace),
    RunRga(Trace),
    RunCommand(UserCommand, Trace),
}

impl From<Request> for Action {
    fn from(request: Request) -> Self {
        Self::Exchange(request)
    }
}

impl Request {
    /// `busy` is the reason while a job is running.
    pub fn why_not(&self, busy: Option<&'static str>) -> Option<&'static str> {
        match self {
            Self::Replay(..) | Self::StartReplay(_) | Self::RunRga(_) | Self::RunCommand(..) => busy,
            Self::OpenInRgp(trace) => trace.simulated.then_some("RGP cannot open a simulated trace"),
            _ => None,
        }
    }

    pub fn button(self, ui: &mut Ui, button: Button, state: &State, actions: &mut Vec<Action>) {
        Action::from(self).button(ui, button, state, actions);
    }

    pub fn menu_item(self, ui: &mut Ui, label: &str, state: &State, actions: &mut Vec<Action>) {
        Action::from(self).menu_item(ui, label, state, actions);
    }
}

/// A dialog of this module's. Unlike a `Dialog`, it may have work under way.
pub enum Sheet {
    Export(ExportForm),
    /// With the path so far.
    Import(String),
    Replay(Box<ReplayForm>),
    Delete(Arc<Entry>),
    /// What a hand-off has written.
    Files {
        title: &'static str,
        folder: PathBuf,
        files: Vec<PathBuf>,
    },
}

impl Sheet {
    pub fn is_loading(&self) -> bool {
        match self {
            Self::Export(form) => form.is_loading(),
            Self::Replay(form) => form.is_loading(),
            Self::Import(_) | Self::Delete(_) | Self::Files { .. } => false,
        }
    }

    /// Returns whether it stays open. Whatever it asks for closes it.
    pub fn show(&mut self, ui: &Ui, state: &State, actions: &mut Vec<Action>) -> bool {
        let (title, width) = match self {
            Self::Export(_) => ("Export", size::DIALOG),
            Self::Import(_) => ("Import", size::DIALOG),
            Self::Replay(_) => ("Replay", size::WIDE_DIALOG),
            Self::Delete(_) => ("Move this session to the trash?", size::DIALOG),
            Self::Files { title, .. } => (*title, size::WIDE_DIALOG),
        };
        let (queued, mut is_cancelled) = (actions.len(), false);
        let is_dismissed = dialog(ui, title, width, |ui| {
            is_cancelled = match self {
                Self::Export(form) => form.ui(ui, state, actions),
                Self::Import(path) => small_sheets::import_ui(ui, path, state, actions),
                Self::Replay(form) => form.ui(ui, state, actions),
                Self::Delete(entry) => small_sheets::delete_ui(ui, entry, state, actions),
                Self::Files { folder, files, .. } => small_sheets::files_ui(ui, folder, files, state, actions),
            };
        });
        !is_cancelled && !is_dismissed && actions.len() == queued
    }
}

pub fn export_button_ui(ui: &mut Ui, session: Option<&Arc<Manifest>>, state: &State, actions: &mut Vec<Action>) {
    let button =
        Button::new("Export ▾").name("Export").disabled_if(session.is_none(), "Nothing has been captured yet").show(ui);
    let Some(session) = session else { return };
    menu(&button, |ui| {
        for (format, label, _) in export::FORMATS {
            let label =
                if format == Format::Zip { "Zip, with the traces…".to_owned() } else { format!("{label}…") };
            Request::AskExport(session.clone(), Some(format), None).menu_item(ui, &label, state, actions);
        }
        ui.separator();
        let captures = (0..session.captures.len()).collect();
        Request::Export { session: session.clone(), captures, format: Format::Markdown, file: None }.menu_item(
            ui,
            "Copy as Markdown",
            state,
            actions,
        );
    });
}

/// The lines of a menu that pass a trace on.
pub fn handoff_menu_ui(ui: &mut Ui, trace: &Trace, state: &State, actions: &mut Vec<Action>) {
    if trace.kind == ArtifactKind::Rgp {
        Request::OpenInRgp(trace.clone()).menu_item(ui, "Open in RGP", state, actions);
        Request::RunRga(trace.clone()).menu_item(ui, "Analyse with rga", state, actions);
        Request::SaveCodeObjects(trace.clone()).menu_item(ui, "Save the code objects", state, actions);
    }
    for command in &state.settings.commands {
        Request::RunCommand(command.clone(), trace.clone()).menu_item(ui, &command.name, state, actions);
    }
    Action::Reveal(trace.path.clone()).menu_item(ui, "Open the trace's folder", state, actions);
    if menu_item(ui, "Copy the trace's path", None, None) {
        ui.copy_text(trace.path.display().to_string());
    }
}
