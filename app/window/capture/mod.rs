//! The Capture tab: the plan on the left; its captures and their logs on the right.

mod commands;
mod form;
mod kernel_list;
mod logs;
mod measure;
mod modes;
mod options;
mod picker;
mod run_card;
mod toolbar;

use egui::{Frame, Margin, Panel, Rect, ScrollArea, Ui};

use self::commands::PlanCommands;
use self::logs::Exhibit;
pub use self::logs::Logs;
use self::picker::Picker;
use super::action::{Action, Dialog};
use super::state::{Footing, Shown, State};
use super::theme::{Tone, colors, size};
use super::variants::{Picked, Progress, Source, VariantTable};
use super::widgets::{Button, Splitter, settle_size};

const TABLE_SPLITTER: Splitter =
    Splitter { name: "Height of the variant table", usual_share: 0.45, side_by_side: false };
/// The least of a wide window that the form takes.
const SIDEBAR_SHARE: f32 = 0.22;
/// What the toolbar's buttons need.
const LEAST_MAIN_WIDTH: f32 = 640.0;

/// The run's card with a few lines of each log.
const DOCK_HEIGHT: f32 = 236.0;
/// With less room than this, the logs are left out.
const LEAST_LOGS_HEIGHT: f32 = 110.0;

/// The width of the form until the user changes it.
pub fn usual_sidebar_width(ui: &Ui) -> f32 {
    (ui.content_rect().width() * SIDEBAR_SHARE).round().max(size::SIDEBAR)
}

#[derive(Default)]
pub struct CaptureTab {
    picker: Picker,
    table: VariantTable,
    logs: Logs,
    /// As last drawn, with the gap above it.
    card_height: f32,
}

impl CaptureTab {
    pub fn is_loading(&self) -> bool {
        self.logs.is_loading()
    }

    pub fn sidebar_ui(&mut self, ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
        let narrowest = (ui.available_width() * SIDEBAR_SHARE).round().max(size::SIDEBAR - 12.0);
        let widest = (ui.available_width() - LEAST_MAIN_WIDTH).max(narrowest);
        // A large window widens the form, and that width must not be carried into a small one.
        let id = if narrowest > size::SIDEBAR { "plan in a large window" } else { "plan" };
        let panel = Panel::left(id).frame(Frame::new().fill(colors(ui).surface)).resizable(true);
        panel.default_size(size::SIDEBAR).size_range(narrowest..=widest).show(ui, |ui| {
            let margins = |top: f32| {
                Frame::new()
                    .inner_margin(Margin { top: top as i8, ..Margin::symmetric(size::MARGIN as i8, size::GAP as i8) })
            };
            Panel::bottom("commands").frame(margins(size::GAP)).show_separator_line(false).resizable(false).show(
                ui,
                |ui| {
                    form::problem_ui(ui, state, actions);
                    Action::Show(Dialog::Commands).button(
                        ui,
                        Button::quiet("▸ Commands that will run").name("Commands that will run"),
                        state,
                        actions,
                    );
                    settle_size(ui);
                },
            );
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                margins(size::TIGHT + 2.0).show(ui, |ui| {
                    form::footing_ui(ui, state, actions);
                    ui.add_enabled_ui(state.open.draft.footing != Footing::Foreign, |ui| {
                        form::target_ui(ui, state, actions);
                        modes::modes_ui(ui, state, actions);
                        self.picker.ui(ui, state, actions);
                        options::options_ui(ui, state);
                    });
                    form::remarks_ui(ui, state);
                });
            });
        });
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
        ui.spacing_mut().item_spacing.y = size::PANE_GAP;
        toolbar::toolbar_ui(ui, state, actions);
        let whole = ui.available_rect_before_wrap();
        let share = whole.height() * TABLE_SPLITTER.share(ui);
        // After a good run the table takes what it needs, and the logs what is left.
        let keeps_logs = state.job.is_some() || state.run.wants_logs;
        let most_height = if keeps_logs { share } else { whole.height() - self.card_height };
        let source = Source::of_open_plan(state);
        let commands = &mut PlanCommands { state, source: &source, actions };
        if let Some(Picked { slot, is_by_its_mark }) = self.table.ui(ui, &source, most_height, commands) {
            state.run.shown =
                if Progress::of(&source, slot).tone == Tone::Active { Shown::Latest } else { Shown::slot(slot) };
            state.run.wants_logs |= is_by_its_mark;
            ui.request_repaint();
        }
        let below = ui.cursor().top();
        if keeps_logs {
            TABLE_SPLITTER.show(ui, Rect::from_x_y_ranges(whole.x_range(), below - size::PANE_GAP..=below), whole);
        }
        let has_room = keeps_logs || ui.available_height() >= self.card_height + LEAST_LOGS_HEIGHT;
        let is_table_cut = below - whole.top() > share;
        let fold = match has_room {
            false => Some(("Show the logs", Action::WantLogs(true))),
            true if keeps_logs && is_table_cut && state.job.is_none() => {
                Some(("Hide the logs", Action::WantLogs(false)))
            }
            true => None,
        };
        self.run_ui(ui, state, fold, has_room, actions);
    }

    /// The running job at the foot of another tab.
    pub fn dock_ui(&mut self, ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
        let frame =
            Frame::new().fill(colors(ui).canvas).inner_margin(Margin::symmetric(size::MARGIN as i8, size::GAP as i8));
        let heights = self.card_height + LEAST_LOGS_HEIGHT..=(ui.available_height() * 0.6).max(DOCK_HEIGHT);
        Panel::bottom("running job").frame(frame).resizable(true).default_size(DOCK_HEIGHT).size_range(heights).show(
            ui,
            |ui| {
                ui.spacing_mut().item_spacing.y = size::GAP;
                self.run_ui(ui, state, None, true, actions);
                ui.take_available_space();
            },
        );
    }

    /// The card of the run on show, and its logs beneath.
    fn run_ui(
        &mut self,
        ui: &mut Ui,
        state: &mut State,
        fold: Option<(&str, Action)>,
        has_logs: bool,
        actions: &mut Vec<Action>,
    ) {
        let exhibit = Exhibit::of(state);
        let top = ui.cursor().top();
        let chosen = run_card::run_card_ui(ui, state, &exhibit, fold, actions);
        let card_height = ui.cursor().top() - top;
        if (std::mem::replace(&mut self.card_height, card_height) - card_height).abs() > 0.5 {
            ui.request_repaint();
        }
        if has_logs {
            self.logs.ui(ui, state, &exhibit);
        } else {
            self.logs = Logs::default();
        }
        if let Some(shown) = chosen {
            state.run.shown = shown;
            state.run.wants_logs = true;
            ui.request_repaint();
        }
    }
}
