//! The History tab: every session on the left; the selected one, or a comparison, on the right.

mod attempt;
mod catalogue;
mod compare;
mod detail;
mod list;
mod notes;

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Context, Frame, Margin, Panel, Ui};
use rgp_capture_core::model::manifest::Manifest;
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::store::history::State as Standing;

use self::catalogue::Catalogue;
use self::compare::Comparing;
use self::detail::Detail;
use self::notes::Notes;
use super::action::Action;
use super::exchange::Request;
use super::state::State;
use super::theme::{Tone, colors, size};
use super::widgets::{Button, empty_state, steady};

const LIST_WIDTH: f32 = 420.0;

#[derive(Default)]
pub struct HistoryTab {
    catalogue: Catalogue,
    detail: Detail,
    notes: Notes,
    comparing: Comparing,
}

impl HistoryTab {
    pub fn is_loading(&self) -> bool {
        self.catalogue.is_loading() || self.detail.is_loading() || self.comparing.is_loading()
    }

    pub fn is_writing(&self) -> bool {
        self.notes.is_writing()
    }

    pub fn session(&self) -> Option<Arc<Manifest>> {
        self.detail.session()
    }

    /// Shows this session, whatever was being searched for.
    pub fn select(&mut self, session: PathBuf) {
        self.catalogue.change_query(|query| *query = Default::default());
        self.catalogue.select(session);
        self.comparing.close();
    }

    /// Takes a session off the list at once, ahead of the watch.
    pub fn forget(&mut self, session: PathBuf) {
        self.catalogue.forget(&[session]);
    }

    /// Everything but drawing. Nothing is read until the tab has been opened.
    pub fn update(&mut self, ctx: &Context, state: &mut State, is_open: bool) {
        match self.notes.update(ctx) {
            Some(Ok(session)) => self.catalogue.check(session),
            Some(Err(error)) => state.notify(Tone::Bad, format!("The note was not saved: {error}")),
            None => {}
        }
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
        panel.show(ui, |ui| list::list_ui(ui, &mut self.catalogue, state, actions));
        if self.catalogue.selected().map(|entry| &entry.session) != before.as_ref().map(|entry| &entry.session) {
            self.comparing.close();
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
        if self.catalogue.is_empty() {
            let advice = "Each capture makes a session, and every session is listed here. You can also drop an \
                          exported zip or some traces on this window.";
            return empty_state(ui, "No sessions yet", advice, |ui| {
                Action::TryDemo(Tool::Panel).button(ui, Button::primary("Run the demo"), state, actions);
                Request::AskImport.button(ui, Button::new("Import…"), state, actions);
            });
        }
        if self.comparing.ui(ui) {
            return;
        }
        let Some(entry) = self.catalogue.selected() else {
            return;
        };
        let ui = &mut steady(ui, "session");
        let problem = entry.problem.as_deref().or(self.detail.problem());
        match problem {
            None => self.detail.ui(ui, entry, &mut self.notes, &mut self.comparing, state, actions),
            Some(problem) => {
                let is_newer = entry.state == Standing::Newer;
                empty_state(
                    ui,
                    if is_newer { "This session is from a newer release" } else { "This session is damaged" },
                    problem,
                    |ui| {
                        Action::Reveal(entry.session.clone()).button(
                            ui,
                            Button::new("Open its folder"),
                            state,
                            actions,
                        );
                        if !is_newer {
                            Request::AskDelete(entry.clone()).button(
                                ui,
                                Button::danger("Move to the trash…"),
                                state,
                                actions,
                            );
                        }
                    },
                );
            }
        }
    }
}
