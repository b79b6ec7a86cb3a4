//! The History tab: every session on the left; the selected one, or a comparison, on the right.

mod attempt;
mod catalogue;
mod compare;
mod detail;
mod list;
mod manage;
mod notes;
mod winners;

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Context, Frame, Margin, Panel, Ui};
use rgp_capture_core::store::history::State as Standing;
use rgp_capture_model::words::{bytes, counted};
use rgp_capture_model::{Manifest, Tool};

use self::catalogue::Catalogue;
pub(super) use self::compare::Comparing;
use self::detail::{Detail, Tools};
use self::manage::{Edit, Manager};
use self::notes::Notes;
use self::winners::Winners;
use super::action::{Action, ExchangeAction};
use super::state::State;
use super::theme::{Tone, colors, size};
use super::widgets::{Button, empty_state, steady};

const LIST_WIDTH: f32 = 420.0;
const OFFER_WIDTH: f32 = 260.0;

#[derive(Default)]
pub struct HistoryTab {
    catalogue: Catalogue,
    winners: Winners,
    detail: Detail,
    notes: Notes,
    comparing: Comparing,
    manager: Manager,
}

impl HistoryTab {
    pub fn is_loading(&self) -> bool {
        self.catalogue.is_loading()
            || self.winners.is_loading()
            || self.detail.is_loading()
            || self.comparing.is_loading()
    }

    pub fn is_writing(&self) -> bool {
        self.notes.is_writing() || self.manager.is_working()
    }

    pub fn session(&self) -> Option<Arc<Manifest>> {
        self.detail.session()
    }

    /// Shows this session, whatever was being searched for.
    pub fn select(&mut self, session: PathBuf) {
        self.catalogue.set_query(Default::default());
        self.catalogue.select(session);
        self.comparing.close();
    }

    /// Everything but drawing. Nothing is read until the tab has been opened.
    pub fn update(&mut self, ctx: &Context, state: &mut State, is_open: bool) {
        match self.notes.update(ctx) {
            Some(Ok(session)) => self.catalogue.check(session),
            Some(Err(error)) => state.notify(Tone::Bad, format!("The note was not saved: {error}")),
            None => {}
        }
        self.manager.update(ctx, &mut self.catalogue, state);
        self.catalogue.update(ctx, &state.own_workbench.home, is_open);
        self.detail.update(ctx, self.catalogue.selected());
        self.comparing.update();
    }

    pub fn sidebar_ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
        if self.catalogue.is_empty() {
            return;
        }
        let frame = Frame::new().fill(colors(ui).surface).inner_margin(Margin { top: size::PAD as i8, ..Margin::ZERO });
        let widest = (ui.available_width() * 0.45).max(size::SIDEBAR);
        let panel = Panel::left("sessions")
            .frame(frame)
            .resizable(true)
            .default_size(LIST_WIDTH)
            .size_range(size::SIDEBAR..=widest);
        let before = self.catalogue.selected().cloned();
        panel.show(ui, |ui| {
            list::list_ui(
                ui,
                &mut self.catalogue,
                &mut self.winners,
                &mut self.manager,
                &mut self.comparing,
                state,
                actions,
            )
        });
        if self.catalogue.selected().map(|entry| &entry.session) != before.as_ref().map(|entry| &entry.session) {
            self.comparing.close();
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
        self.body_ui(ui, state, actions);
        self.manager.dialog_ui(ui);
    }

    fn body_ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
        if self.catalogue.is_empty() {
            let advice = "Each capture makes a session, and every session is listed here. You can also drop an \
                          exported zip or some traces on this window.";
            return empty_state(ui, "No sessions yet", advice, |ui| {
                Action::TryDemo(Tool::Panel).button(ui, Button::primary("Run the demo"), state, actions);
                ExchangeAction::AskImport.button(ui, Button::new("Import…"), state, actions);
            });
        }
        if self.comparing.ui(ui) {
            return;
        }
        let Some(entry) = self.catalogue.selected() else {
            return self.selection_ui(ui);
        };
        let ui = &mut steady(ui, "session");
        let Some(problem) = entry.problem.as_deref().or(self.detail.problem()) else {
            let tools = Tools { notes: &mut self.notes, comparing: &mut self.comparing, manager: &mut self.manager };
            return self.detail.ui(ui, entry, tools, state, actions);
        };
        let is_newer = entry.state == Standing::Newer;
        let title = if is_newer { "This session is from a newer release" } else { "This session is damaged" };
        empty_state(ui, title, problem, |ui| {
            Action::Reveal(entry.session.clone()).button(ui, Button::new("Open its folder"), state, actions);
            let entries = std::slice::from_ref(entry);
            if Button::danger("Move to the trash…").disabled(Edit::Delete.why_not(entries)).clicked(ui) {
                self.manager.request(Edit::Delete, entries);
            }
        });
    }

    /// For no session, or several.
    fn selection_ui(&mut self, ui: &mut Ui) {
        let selection = self.catalogue.selection();
        let entries = &selection.entries[..];
        if entries.is_empty() {
            if !self.catalogue.is_loading() && !self.catalogue.shown().entries.is_empty() {
                empty_state(ui, "No session is selected", "Click one. Ctrl and Shift select several.", |_| ());
            }
            return;
        }
        let title = format!("{} selected", counted(entries.len(), "session"));
        empty_state(ui, &title, &format!("Their folders hold {}.", bytes(selection.bytes)), |ui| {
            if entries.len() == 2 && Button::primary("Compare the two").width(OFFER_WIDTH).clicked(ui) {
                self.comparing.start_with(ui.ctx(), &entries[0], &entries[1]);
            }
            for (edit, label, _) in Manager::offers(entries) {
                if Button::new(label).width(OFFER_WIDTH).disabled(edit.why_not(entries)).clicked(ui) {
                    self.manager.request(edit, entries);
                }
            }
        });
    }
}
