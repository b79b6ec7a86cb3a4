//! The Capture tab: the plan on the left; its captures and their logs on the right.

mod form;
mod kernel_list;
mod kernel_names;
mod logs;
mod measure;
mod modes;
mod options;
mod picker;
mod run_card;
mod status;
mod table;
mod toolbar;

use egui::{Frame, Margin, Panel, Rect, ScrollArea, Ui};

use self::logs::Exhibit;
pub use self::logs::Logs;
use self::picker::Picker;
pub use self::status::verdict;
use self::table::VariantTable;
use super::action::{Action, Dialog};
use super::state::{Footing, State};
use super::theme::{colors, size};
use super::widgets::{Button, Splitter, settle_size};

const TABLE_SPLITTER: Splitter =
    Splitter { name: "Height of the variant table", usual_share: 0.45, side_by_side: false };
/// The least of a wide window that the form takes.
const SIDEBAR_SHARE: f32 = 0.22;
/// What the toolbar's buttons need.
const LEAST_MAIN_WIDTH: f32 = 640.0;

pub struct CaptureTab {
    picker: Picker,
    table: VariantTable,
    logs: Logs,
    sidebar_width: f32,
}

impl Default for CaptureTab {
    fn default() -> Self {
        Self {
            picker: Picker::default(),
            table: VariantTable::default(),
            logs: Logs::default(),
            sidebar_width: size::SIDEBAR,
        }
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
        let narrowest = (ui.available_width() * SIDEBAR_SHARE).round().max(size::SIDEBAR - 12.0);
        let widest = (ui.available_width() - LEAST_MAIN_WIDTH).max(narrowest);
        // A large window widens the form, and that width must not be carried into a small one.
        let id = if narrowest > size::SIDEBAR { "plan in a large window" } else { "plan" };
        let panel = Panel::left(id).frame(Frame::new().fill(colors(ui).surface)).resizable(true);
        let shown = panel.default_size(size::SIDEBAR).size_range(narrowest..=widest).show(ui, |ui| {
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
                    ui.add_enabled_ui(state.draft.footing != Footing::Foreign, |ui| {
                        form::target_ui(ui, state, actions);
                        modes::modes_ui(ui, state, actions);
                        self.picker.ui(ui, state, actions);
                        options::options_ui(ui, state);
                    });
                    form::remarks_ui(ui, state);
                });
            });
        });
        self.sidebar_width = shown.response.rect.width();
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
        ui.spacing_mut().item_spacing.y = size::PANE_GAP;
        toolbar::toolbar_ui(ui, state, actions);
        let whole = ui.available_rect_before_wrap();
        let picked = self.table.ui(ui, state, whole.height() * TABLE_SPLITTER.share(ui), actions);
        let below = ui.cursor().top();
        TABLE_SPLITTER.show(ui, Rect::from_x_y_ranges(whole.x_range(), below - size::PANE_GAP..=below), whole);

        let exhibit = Exhibit::of(state);
        let chosen = run_card::run_card_ui(ui, state, &exhibit, actions);
        self.logs.ui(ui, state, &exhibit);
        if let Some(shown) = chosen.or(picked) {
            state.shown = shown;
            ui.request_repaint();
        }
    }
}
