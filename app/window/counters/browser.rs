//! The catalogue by hardware block, with a tick beside each counter that is in the plan.

use std::collections::HashSet;

use egui::{Ui, vec2};
use rgp_capture_profile::counters::{Counters, Definition};

use super::{chosen, details, region};
use crate::window::theme::size;
use crate::window::widgets::{Column, Table, Text, card, empty_state};

const BLOCKS_WIDTH: f32 = 176.0;
const DETAILS_SHARE: f32 = 0.3;

pub struct Ticks<'a> {
    /// The plan's own list.
    pub names: &'a mut Vec<String>,
    /// All that its passes collect, also by way of a preset or a derived counter.
    pub collected: HashSet<String>,
}

#[derive(Default)]
pub struct Browser {
    pub query: String,
    /// `None` is all of them.
    block: Option<String>,
    selected: Option<String>,
    /// The counters that match the query, by block.
    found: Option<Vec<(String, Vec<String>)>>,
}

impl Browser {
    pub fn search(&mut self, query: String) {
        if query != self.query {
            // A search that seemed to find nothing because of the block would mislead.
            self.query = query;
            self.block = None;
            self.found = None;
        }
    }

    pub fn forget_rows(&mut self) {
        self.block = None;
        self.found = None;
    }

    pub fn ui(&mut self, ui: &mut Ui, counters: &Counters, mut ticks: Ticks) {
        let found = self.found.take().unwrap_or_else(|| {
            let blocks = counters.by_block(|counter| counter.matches(&self.query)).into_iter();
            blocks.map(|(block, all)| (block.into(), all.iter().map(|c| c.name.clone()).collect())).collect()
        });
        let whole = ui.available_rect_before_wrap();
        let (blocks, rest) = whole.split_left_right_at_x(whole.left() + BLOCKS_WIDTH);
        let (list, about) = rest.split_left_right_at_x(whole.right() - whole.width() * DETAILS_SHARE);

        card(ui).show(&mut region(ui, "blocks", blocks), |ui| self.blocks_ui(ui, &found));
        card(ui).show(&mut region(ui, "list", list.shrink2(vec2(size::GAP, 0.0))), |ui| {
            ui.take_available_space();
            self.list_ui(ui, counters, &found, &mut ticks);
        });
        card(ui).inner_margin(size::PAD).show(&mut region(ui, "about", about), |ui| {
            ui.take_available_space();
            details::ui(ui, self.selected.as_deref().and_then(|name| counters.get(name)), counters, ticks.names);
        });
        self.found = Some(found);
    }

    fn blocks_ui(&mut self, ui: &mut Ui, found: &[(String, Vec<String>)]) {
        let all = ("All blocks", found.iter().map(|(_, names)| names.len()).sum::<usize>());
        let blocks = found.iter().map(|(block, names)| (block.as_str(), names.len()));
        let rows: Vec<_> = [all].into_iter().chain(blocks).collect();
        let selected = rows.iter().position(|(block, _)| Some(*block) == self.block.as_deref());
        let columns = [Column::flexible("Block", 80.0, 1.0), Column::fixed("", 32.0).right()];
        let table = Table::new("Blocks", &columns, rows.len()).row_height(size::COMPACT_ROW);
        let name = |row: usize| format!("Block {}", rows[row].0);
        let shown = table.selected(selected.or(Some(0))).show(ui, name, |ui, row, column| {
            match column {
                0 => Text::new(rows[row].0).show(ui),
                _ => Text::new(&rows[row].1.to_string()).muted().show(ui),
            };
        });
        if let Some(row) = shown.picked {
            self.block = (row > 0).then(|| rows[row].0.to_owned());
        }
    }

    fn list_ui(
        &mut self,
        ui: &mut Ui,
        counters: &Counters,
        found: &[(String, Vec<String>)],
        Ticks { names, collected }: &mut Ticks,
    ) {
        let in_block = found.iter().filter(|(block, _)| self.block.as_ref().is_none_or(|b| b == block));
        let rows: Vec<_> = in_block.flat_map(|(_, names)| names).filter_map(|name| counters.get(name)).collect();
        if rows.is_empty() {
            let nearest = counters.nearest(&self.query).join(", ");
            return empty_state(ui, "No counter matches", &format!("The nearest names are {nearest}."), |_| ());
        }
        let columns = [
            Column::fixed("", 20.0),
            Column::flexible("Counter", 190.0, 1.0),
            Column::fixed("Event", 76.0),
            Column::flexible("Description", 40.0, 3.0),
        ];
        let selected = rows.iter().position(|counter| Some(&counter.name) == self.selected.as_ref());
        let table = Table::new("Counters", &columns, rows.len()).row_height(size::COMPACT_ROW);
        let mut toggled = None;
        let name = |row: usize| format!("Counter {}", rows[row].name);
        let shown = table.selected(selected).show(ui, name, |ui, row, column| {
            let counter = rows[row];
            match (column, &counter.definition) {
                (0, _) => {
                    let mut is_chosen = chosen::contains(names, &counter.name);
                    let is_implied = !is_chosen && collected.contains(&counter.name);
                    let mut tick = ui.add(egui::Checkbox::without_text(&mut is_chosen).indeterminate(is_implied));
                    if is_implied {
                        tick = tick.on_hover_text("Already collected, as part of something else in the plan");
                    }
                    if tick.accessible_name(format!("Collect {}", counter.name)).changed() {
                        toggled = Some(row);
                    }
                }
                (1, _) => {
                    Text::mono(&counter.name).show(ui);
                }
                (2, Definition::Raw { block, event }) => {
                    Text::new(&format!("{block} {event}")).muted().show(ui);
                }
                (2, Definition::Derived { .. }) => {
                    Text::new("derived").muted().show(ui);
                }
                _ => {
                    Text::new(&counter.description).muted().show(ui);
                }
            }
        });
        if let Some(row) = toggled.or(shown.picked) {
            self.selected = Some(rows[row].name.clone());
        }
        if let Some(row) = toggled.or(shown.opened) {
            chosen::toggle(names, &rows[row].name);
        }
    }
}
