//! The Capture tab: the plan on the left; its captures and their logs on the right.

mod form;
mod kernel_list;
mod logs;
mod picker;
mod run_card;
mod status;
mod toolbar;
mod variants;

use egui::{Frame, Margin, Panel, Rect, ScrollArea, Ui};

use self::logs::Exhibit;
pub use self::logs::Logs;
use self::picker::Picker;
pub use self::status::verdict;
use super::action::Action;
use super::dialogs::Dialog;
use super::state::{Footing, State};
use super::theme::{colors, size};
use super::widgets::{Button, Splitter, settle_size};

const TABLE_SPLITTER: Splitter =
    Splitter { name: "Height of the variant table", usual_share: 0.4, side_by_side: false };
/// Between the table, the run's card and the logs.
const GAP: f32 = 10.0;
/// What the toolbar's buttons need.
const LEAST_MAIN_WIDTH: f32 = 640.0;

pub struct CaptureTab {
    picker: Picker,
    logs: Logs,
    sidebar_width: f32,
}

impl Default for CaptureTab {
    fn default() -> Self {
        Self { picker: Picker::default(), logs: Logs::default(), sidebar_width: size::SIDEBAR }
    }
}

impl CaptureTab {
    pub fn sidebar_width(&self) -> f32 {
        self.sidebar_width
    }

    pub fn is_loading(&self) -> bool {
        self.logs.is_loading()
    }

    pub fn sidebar_ui(&mut self, ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
        let widest = (ui.available_width() - LEAST_MAIN_WIDTH).max(size::SIDEBAR - 12.0);
        let panel = Panel::left("plan").frame(Frame::new().fill(colors(ui).surface)).resizable(true);
        let shown = panel.default_size(size::SIDEBAR).size_range(size::SIDEBAR - 12.0..=widest).show(ui, |ui| {
            let margins = |top: f32| {
                Frame::new()
                    .inner_margin(Margin { top: top as i8, ..Margin::symmetric(size::MARGIN as i8, size::GAP as i8) })
            };
            Panel::bottom("commands").frame(margins(size::GAP)).show_separator_line(false).resizable(false).show(
                ui,
                |ui| {
                    form::problem_ui(ui, state, actions);
                    Action::Show(Dialog::Commands(0)).button(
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
                    ui.add_enabled_ui(state.draft.footing != Footing::Foreign, |ui| {
                        form::target_ui(ui, state);
                        form::modes_ui(ui, state, actions);
                        self.picker.ui(ui, state, actions);
                        form::options_ui(ui, state);
                    });
                    form::remarks_ui(ui, state);
                });
            });
        });
        self.sidebar_width = shown.response.rect.width();
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
        ui.spacing_mut().item_spacing.y = GAP;
        toolbar::toolbar_ui(ui, state, actions);
        let whole = ui.available_rect_before_wrap();
        variants::table_ui(ui, state, whole.height() * TABLE_SPLITTER.share(ui), actions);
        let below = ui.cursor().top();
        TABLE_SPLITTER.show(ui, Rect::from_x_y_ranges(whole.x_range(), below - GAP..=below), whole);

        let exhibit = Exhibit::of(state);
        let chosen = run_card::run_card_ui(ui, state, &exhibit, actions);
        self.logs.ui(ui, state, &exhibit);
        if let Some(shown) = chosen {
            state.shown = shown;
            ui.request_repaint();
        }
    }
}
