//! Everything that the user can ask of the window. Menus, buttons and keys only queue one of
//! these, and the shell carries it out after the frame.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers, Ui};
use rgp_capture_core::model::plan::{Mode, Tool};
use rgp_capture_core::store::settings::Settings;

use super::dialogs::Dialog;
use super::exchange::Request;
use super::state::{BUSY, Footing, State};
use rgp_capture_core::runner::Scope;

use super::widgets::Button;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Capture,
    History,
    Counters,
    /// Offered only for rocprofv3.
    Results,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    ShowTab(Tab),
    Show(Dialog),

    Quit,

    NewPlan,
    OpenPlan,
    SavePlan,
    SavePlanAs,
    /// The answer to being asked about unsaved edits.
    DiscardEdits,
    /// A plan, session folder, dispatch log or export, as if it had been dropped on the window.
    OpenPath(PathBuf),
    /// Shows the session in this folder on the Capture tab, with its plan in the form.
    OpenSession(PathBuf),
    /// Opens that session on the Results tab.
    ShowResults(PathBuf),
    /// Of the open session, on the Capture tab.
    ShowLogs {
        variant: String,
        mode: Mode,
    },
    /// Opens that session, then captures what it still owes.
    RerunSession(PathBuf),
    OpenDispatchFile,
    OpenManifest,
    OpenCatalogue,
    UseTool(Tool),
    AddVariant,
    EditSweep,
    /// By its place in the plan. Its traces stay in the session.
    RemoveVariant(usize),
    TryDemo(Tool),
    /// Leaves the demo, or someone else's session.
    BackToOwnPlan,

    CaptureAll,
    RerunFailed,
    /// Takes these captures of the open session.
    Rerun(Scope),
    CaptureAgain {
        variant: String,
        mode: Mode,
        keep_count: bool,
    },
    /// Of the variant whose row is selected.
    ListDispatches,
    ListEveryVariant,
    VerifyCombined,
    CaptureNow,
    KeepWaiting,
    StopWaiting,
    Stop,
    RestoreClocks,

    /// Of the attempt on show.
    ShowDetails,
    /// The selected one in History, and elsewhere the open one.
    ExportSession,
    /// Shows a file or folder in the system's file manager.
    Reveal(PathBuf),
    Exchange(Request),

    LocateSuite,
    InstallSuite,
    CheckSystem,
    SaveSettings(Settings),
    CopyDiagnostics,
}

/// Shift comes first, since egui lets a shortcut without it match too.
pub const SHORTCUTS: [(Action, Modifiers, Key); 20] = [
    (Action::SavePlanAs, Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::S),
    (Action::Stop, Modifiers::SHIFT, Key::F5),
    (Action::NewPlan, Modifiers::COMMAND, Key::N),
    (Action::OpenPlan, Modifiers::COMMAND, Key::O),
    (Action::SavePlan, Modifiers::COMMAND, Key::S),
    (Action::Show(Dialog::Settings(None)), Modifiers::COMMAND, Key::Comma),
    (Action::Quit, Modifiers::COMMAND, Key::Q),
    (Action::ExportSession, Modifiers::COMMAND, Key::E),
    (Action::AddVariant, Modifiers::COMMAND, Key::T),
    (Action::EditSweep, Modifiers::COMMAND, Key::G),
    (Action::ShowDetails, Modifiers::COMMAND, Key::I),
    (Action::CaptureAll, Modifiers::NONE, Key::F5),
    (Action::RerunFailed, Modifiers::NONE, Key::F6),
    (Action::ListDispatches, Modifiers::NONE, Key::F7),
    (Action::CaptureNow, Modifiers::NONE, Key::F8),
    (Action::Show(Dialog::Commands(0)), Modifiers::NONE, Key::F4),
    (Action::ShowTab(Tab::Capture), Modifiers::COMMAND, Key::Num1),
    (Action::ShowTab(Tab::History), Modifiers::COMMAND, Key::Num2),
    (Action::ShowTab(Tab::Counters), Modifiers::COMMAND, Key::Num3),
    (Action::ShowTab(Tab::Results), Modifiers::COMMAND, Key::Num4),
];

impl Action {
    /// Its shortcut, as menus write it.
    pub fn keys(&self, ui: &Ui) -> Option<String> {
        let (_, modifiers, key) = SHORTCUTS.into_iter().find(|(action, ..)| action == self)?;
        Some(ui.format_shortcut(&KeyboardShortcut::new(modifiers, key)).replace(Key::Comma.name(), ","))
    }

    /// Why it cannot be done now, if it cannot.
    pub fn why_not(&self, state: &State) -> Option<&'static str> {
        let when = |condition: bool, why| condition.then_some(why);
        let busy = when(state.job.is_some(), BUSY);
        let cannot_run = busy
            .or(when(
                state.draft.footing == Footing::Foreign,
                "This session came from elsewhere. Replay it from History to run it here",
            ))
            .or(when(!state.draft.has_program(), "Choose a program first"));
        let no_session = when(state.session.is_none(), "Nothing has been captured yet. Use Capture all");
        let idle = when(state.job.is_none(), "Nothing is running");
        match self {
            Self::NewPlan
            | Self::OpenPlan
            | Self::OpenSession(_)
            | Self::ShowResults(_)
            | Self::RerunSession(_)
            | Self::TryDemo(_)
            | Self::BackToOwnPlan
            | Self::RestoreClocks
            | Self::CheckSystem => busy,
            Self::SavePlan | Self::SavePlanAs => {
                when(state.draft.footing != Footing::Own, "Only a plan of your own can be saved")
            }
            Self::UseTool(_) | Self::AddVariant | Self::EditSweep => {
                when(state.draft.footing == Footing::Foreign, "An imported plan cannot be edited")
            }
            Self::ShowDetails => {
                when(Dialog::shown_attempt(state).is_none(), "The selected row has not been captured yet")
            }
            Self::CaptureAll | Self::ListDispatches | Self::ListEveryVariant | Self::VerifyCombined => cannot_run,
            Self::RerunFailed => {
                cannot_run.or(no_session).or(when(state.rows.owed == 0, "Every capture has a good trace"))
            }
            Self::CaptureAgain { .. } | Self::Rerun(_) => cannot_run.or(no_session),
            Self::CaptureNow => {
                when(!state.job.as_ref().is_some_and(|job| job.awaits_user()), "No Manual capture is waiting")
            }
            Self::Stop | Self::KeepWaiting | Self::StopWaiting => idle,
            Self::Exchange(request) => request.why_not(busy),
            Self::LocateSuite | Self::InstallSuite => {
                when(state.installing().is_some(), "The suite is being installed")
            }
            _ => None,
        }
    }

    /// Shows `button`, disabled when this cannot be done, and queues this on a click.
    pub fn button(self, ui: &mut Ui, button: Button, state: &State, actions: &mut Vec<Self>) {
        let keys = self.keys(ui);
        if button.keys(keys).disabled(self.why_not(state)).clicked(ui) {
            actions.push(self);
        }
    }

    /// The same as a line of a menu, with its shortcut.
    pub fn menu_item(self, ui: &mut Ui, label: &str, state: &State, actions: &mut Vec<Self>) {
        let keys = self.keys(ui);
        if super::widgets::menu_item(ui, label, keys.as_deref(), self.why_not(state)) {
            actions.push(self);
        }
    }
}
