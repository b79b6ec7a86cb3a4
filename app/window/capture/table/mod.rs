//! The variant table: a row for each variant, with a mark for each mode and the report's figures.

mod columns;
mod commands;
mod view;

use egui::{Align2, CursorIcon, Frame, Key, Margin, Modifiers, Rect, Role, Sense, Ui, WidgetInfo, vec2};
use rgp_capture_core::report::VariantReport;
use rgp_capture_model::Remedy;
use rgp_capture_profile::analysis::Outcome;

use self::columns::Fact;
use self::view::View;
use super::status::Progress;
use crate::window::action::{Action, Dialog, Tab};
use crate::window::remedies::settle_edit_label;
use crate::window::state::{Row, Shown, Slot, State};
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{
    Button, Field, Sort, Table, TableResponse, Text, card, menu, open_menu_by_keyboard, split_row,
};

/// With more rows than this there is a filter.
const FEW_ROWS: usize = 8;
const FILTER_WIDTH: f32 = 170.0;
const BAR_HEIGHT: f32 = size::CONTROL + size::GAP;

#[derive(Default)]
pub struct VariantTable {
    view: View,
    /// The keyboard has asked for the selected row's menu.
    wants_menu: bool,
}

impl VariantTable {
    /// Returns another run to show, if one was chosen.
    pub fn ui(&mut self, ui: &mut Ui, state: &State, most_height: f32, actions: &mut Vec<Action>) -> Option<Shown> {
        let shown = card(ui).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.view.arrange(state);
            let has_filter = state.rows.all.len() > FEW_ROWS || !self.view.wanted.filter.is_empty();
            if has_filter || state.session.is_some() || state.job.is_some() {
                let frame = Frame::new().inner_margin(Margin::symmetric(10, 0));
                let bar = frame.show(ui, |ui| self.bar_ui(ui, state, has_filter, actions)).response.rect;
                ui.painter().hline(bar.x_range(), bar.bottom(), colors(ui).outline());
                self.view.arrange(state);
            }
            self.rows_ui(ui, state, (most_height - BAR_HEIGHT).max(2.0 * size::ROW), actions)
        });
        shown.inner
    }

    /// The answer so far and what would complete it; or, with several rows selected, what to do with them.
    fn bar_ui(&mut self, ui: &mut Ui, state: &State, has_filter: bool, actions: &mut Vec<Action>) {
        let report = state.measured().map(|measured| &measured.report).filter(|report| report.focus().is_some());
        let (marked, passing) = (self.view.marked_count(), self.view.order.len());
        let selection = if marked > 1 { self.view.marked(state) } else { Vec::new() };
        let filter = &mut self.view.wanted.filter;
        let left = |ui: &mut Ui| {
            if has_filter {
                let field = Field::new("Filter variants", filter).hint("Filter").width(FILTER_WIDTH).show(ui);
                field.on_hover_text("Parts of a name, or a value of the sweep, as in tile=32");
            }
            if passing < state.rows.all.len() {
                Text::new(&format!("{passing} of {}", state.rows.all.len())).muted().show(ui);
            }
            match report {
                _ if marked > 1 => Text::strong(&format!("{marked} selected")).show(ui),
                Some(report) => Text::strong(&report.answer.headline).show(ui),
                None => Text::new("Nothing has been measured yet").muted().show(ui),
            };
        };
        split_row(ui, BAR_HEIGHT, left, |ui| {
            if marked > 1 {
                for mode in commands::MODES.into_iter().rev() {
                    let button = Button::link(mode.title()).name(format!("Capture the selection in {}", mode.title()));
                    commands::capture(&selection, Some(mode)).button(ui, button, state, actions);
                }
                Text::new("Capture them in").muted().show(ui);
                return;
            }
            if report.is_some() {
                Action::ShowTab(Tab::Results).button(ui, Button::link("See why"), state, actions);
            }
            if state.job.is_some() {
                return;
            }
            if state.gated.is_some() && state.rows.outdated == 0 {
                Action::Show(Dialog::Verdict).button(ui, Button::link("See the verdict"), state, actions);
            }
            if let outdated @ 1.. = state.rows.outdated {
                let button = Button::new(format!("Capture outdated ({outdated})"));
                Action::CaptureOutdated.button(
                    ui,
                    button.hint("Rebuilds and retakes what has changed"),
                    state,
                    actions,
                );
            } else if state.has_an_edit() {
                let button =
                    Button::new(settle_edit_label(state)).hint("Times the edit against the code as it was, in turns");
                Action::Settle.button(ui, button, state, actions);
            } else if report.is_some_and(|report| report.remedies.contains(&Remedy::AddRounds)) {
                let button =
                    Button::new("Settle it").hint("Times the variants in shuffled rounds, until the answer is known");
                Action::Settle.button(ui, button, state, actions);
            }
        });
    }

    fn rows_ui(&mut self, ui: &mut Ui, state: &State, most_height: f32, actions: &mut Vec<Action>) -> Option<Shown> {
        let width = ui.available_width() - size::SCROLL_BAR;
        let facts = columns::facts(state, width);
        let columns: Vec<_> = facts.iter().map(|fact| fact.column(state, width)).collect();
        let view = &self.view;
        let row_at = |line: usize| &state.rows.all[view.order[line]];
        let is_marked = |line| view.is_marked(row_at(line));
        let selected = state.selected_row().and_then(|row| view.line_of(row));
        let mut table = Table::new("Variants", &columns, view.order.len())
            .most_height(most_height)
            .selected(selected)
            .marked(&is_marked)
            .keeping_side_arrows();
        if let Some((fact, descending)) = &view.wanted.sort
            && let Some(column) = facts.iter().position(|other| other == fact)
        {
            table = table.sorted(Sort { column, descending: *descending });
        }
        let subjects = |line| if is_marked(line) { view.marked(state) } else { vec![row_at(line)] };
        let mut clicked_mark = None;
        let name = |line| format!("Variant {}", row_at(line).variant);
        let response = table.show(ui, name, |ui, line, column| {
            let row = row_at(line);
            match &facts[column] {
                Fact::Mark(mode) => {
                    clicked_mark = clicked_mark.or(row.slot(*mode).filter(|slot| mark_ui(ui, state, slot)))
                }
                Fact::Status => {
                    if let Some((_, progress)) = Progress::of_row(state, row) {
                        progress.ui(ui);
                    }
                }
                Fact::Change => change_ui(ui, state, row, actions),
                Fact::Link => commands::link_ui(ui, state, row, actions),
                Fact::Menu => {
                    let button = Button::quiet("···").name(format!("More for {}", row.variant));
                    let button = button.width(ui.available_width()).show(ui);
                    if self.wants_menu && selected == Some(line) {
                        open_menu_by_keyboard(&button);
                    }
                    menu(&button, |ui| commands::menu_ui(ui, state, &subjects(line), actions));
                }
                fact => text_ui(ui, state, row, fact),
            }
        });
        for (line, row) in &response.rows {
            row.context_menu(|ui| commands::menu_ui(ui, state, &subjects(*line), actions));
        }
        let opened = response.opened.filter(|_| response.modifiers.is_none()).map(row_at);
        actions.extend(opened.filter(|row| !row.is_retired).map(commands::edit));

        if let Some(sort) = response.sort {
            self.view.sort_by(&facts[sort.column]);
            ui.request_repaint();
        }
        actions.extend(clicked_mark.map(|_| Action::WantLogs(true)));
        let slot = clicked_mark.inspect(|_| self.view.unmark()).or_else(|| self.follow_input(ui, state, &response))?;
        Some(if Progress::of(state, slot).tone == Tone::Active { Shown::Latest } else { Shown::slot(slot) })
    }

    /// Returns the slot that a click or a key went to.
    fn follow_input<'a>(&mut self, ui: &Ui, state: &'a State, response: &TableResponse) -> Option<&'a Slot> {
        let is_pressed = |modifiers, key| response.has_focus && ui.input_mut(|input| input.consume_key(modifiers, key));
        self.wants_menu = is_pressed(Modifiers::SHIFT, Key::F10);
        if is_pressed(Modifiers::COMMAND, Key::A) {
            self.view.mark_all(state);
        }
        if self.wants_menu {
            ui.request_repaint();
        }
        if let Some(line) = response.picked {
            // A right click inside the selection is about all of it.
            let is_for_menu = response.rows.iter().any(|(_, row)| row.secondary_clicked());
            if is_for_menu && self.view.is_marked(&state.rows.all[self.view.order[line]]) {
                return None;
            }
            let row = self.view.pick(state, line, response.modifiers);
            return Some(Progress::of_row(state, row)?.0);
        }
        let is_forward = is_pressed(Modifiers::NONE, Key::ArrowRight);
        if !is_forward && !is_pressed(Modifiers::NONE, Key::ArrowLeft) {
            return None;
        }
        let (row, mode) = (&state.rows.all[state.selected_row()?], state.selected_slot()?.mode);
        let mut slots: Vec<&Slot> = state.rows.modes.iter().filter_map(|mode| row.slot(*mode)).collect();
        if !is_forward {
            slots.reverse();
        }
        slots.into_iter().skip_while(|slot| slot.mode != mode).nth(1)
    }
}

/// Returns whether it was clicked. It is no stop for Tab, since the arrow keys reach it.
fn mark_ui(ui: &mut Ui, state: &State, slot: &Slot) -> bool {
    let progress = Progress::of(state, slot);
    let (cell, response) = ui.allocate_exact_size(vec2(ui.available_width(), size::CHIP - 2.0), Sense::CLICK);
    let rect = Rect::from_center_size(cell.center(), vec2(size::CONTROL, cell.height()));
    let name = || format!("{}, {}: {}", slot.variant, slot.mode.title(), progress.text);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name()));
    let is_on_show = state.rows.modes.len() > 1 && state.selected_slot().is_some_and(|other| std::ptr::eq(other, slot));
    if is_on_show || response.hovered() {
        ui.painter().rect_filled(rect, size::RADIUS, if is_on_show { colors(ui).chosen } else { colors(ui).control });
    }
    let (glyph, ink) = (progress.tone.glyph(), colors(ui).tone(progress.tone));
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, glyph, font::body(), ink);
    response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text(&progress.text).clicked()
}

fn change_ui(ui: &mut Ui, state: &State, row: &Row, actions: &mut Vec<Action>) {
    if let Some(variant) = state.measured().and_then(|measured| measured.variant(row)) {
        crate::window::change::change_ui(ui, variant, state, actions);
    }
}

fn text_ui(ui: &mut Ui, state: &State, row: &Row, fact: &Fact) {
    let measured = state.measured().and_then(|measured| measured.variant(row));
    let text = fact.text(row, measured);
    let is_old = row.is_retired || measured.is_some_and(|measured| measured.outdated);
    let is_fastest = || state.measured().and_then(|measured| measured.report.fastest.first()) == row.recorded.as_ref();
    let text = match fact {
        Fact::Variant if row.is_retired => Text::new(&text).muted(),
        Fact::Variant if measured.is_some() && state.rows.all.len() > 1 && is_fastest() => Text::strong(&text),
        Fact::Variant => Text::new(&text),
        Fact::DiffersBy | Fact::Key(_) | Fact::Kernel => Text::mono(&text).muted(),
        Fact::Before => Text::new(&text).muted(),
        _ if is_old => Text::new(&text).muted(),
        Fact::Verdict => Text::new(&text).tone(verdict_tone(measured)),
        _ => Text::new(&text),
    };
    text.show(ui);
}

fn verdict_tone(measured: Option<&VariantReport>) -> Tone {
    match measured.and_then(|variant| variant.verdict).map(|verdict| verdict.outcome) {
        Some(Outcome::Faster) => Tone::Good,
        Some(Outcome::Slower) => Tone::Bad,
        Some(Outcome::Same) => Tone::Plain,
        Some(Outcome::Undecided) | None => Tone::Muted,
    }
}
