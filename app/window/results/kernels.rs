//! One variant's kernels, in a searchable table: those of its operation, or of its whole run.

use egui::{Key, Modifiers, Ui};
use rgp_capture_model::numbers::{duration, figure, percent};
use rgp_capture_model::words::{cell, counted, extent};
use rgp_capture_model::{is_runtime_kernel, short_name};
use rgp_capture_profile::analysis::KernelTotal;

use rgp_capture_core::report::{OperationPart, VariantReport};

use super::why::variant_menu;
use super::{Page, View};
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{
    Button, Column, Field, Sort, Table, Text, card, full_text_ui, is_covered, link, split_row, value_bar,
};

const SEARCH_WIDTH: f32 = 320.0;
const SHARE_BAR: f32 = 80.0;
/// Of one character of the monospaced font.
const LETTER_WIDTH: f32 = 7.3;

struct Row {
    total: KernelTotal,
    /// In an operation this can be a fraction.
    launches: f64,
}

fn rows_of(variant: &VariantReport, is_whole_run: bool) -> Vec<Row> {
    let of_run = |total: &KernelTotal| Row { total: total.clone(), launches: total.launches as f64 };
    let of_operation = |part: &OperationPart| {
        let known = variant.kernels.iter().find(|kernel| kernel.name == part.name).cloned().unwrap_or_default();
        let (name, total_ns) = (part.name.clone(), part.ns.map(|ns| ns as u64));
        let total = KernelTotal { name, total_ns, share_percent: part.share_percent, ..known };
        Row { total, launches: part.launches }
    };
    if is_whole_run {
        variant.kernels.iter().map(of_run).collect()
    } else {
        variant.operation.iter().map(of_operation).collect()
    }
}

#[derive(Default)]
pub struct KernelsPage {
    search: String,
    /// `None` is the report's own order, the costliest first.
    sort: Option<Sort>,
    /// The report's number and the kernel, for which `rows` and `selected` were found.
    made_from: (u64, Option<String>),
    /// Whose kernels those are, and whether they are of its whole run.
    scope: (String, bool),
    wants_whole_run: bool,
    kernels: Vec<Row>,
    /// Places among `kernels`.
    rows: Vec<usize>,
    selected: Option<usize>,
}

impl KernelsPage {
    pub(super) fn ui(&mut self, ui: &mut Ui, view: &mut View) {
        let Some(variant) = view.selected else { return };
        let shown = view.choices.options.kernel.clone().or_else(|| variant.kernel.clone());
        let wanted = (view.loaded.number, shown);
        let has_choice = !variant.operation.is_empty() && variant.kernels.len() > 1;
        let scope = (variant.name.clone(), self.wants_whole_run || !has_choice);
        if self.made_from != wanted || self.scope != scope {
            self.kernels = rows_of(variant, scope.1);
            (self.made_from, self.scope) = (wanted, scope);
            self.arrange();
        }
        self.search_ui(ui, view, variant, has_choice);

        let columns = [
            Column::flexible("Kernel", 200.0, 1.0).sortable(),
            Column::fixed("Launches", 84.0).sortable().right(),
            Column::fixed("Total", 84.0).sortable().right(),
            Column::fixed("Share", SHARE_BAR + 64.0).sortable().right(),
            Column::fixed("Median launch", 110.0).sortable().right(),
            Column::fixed("Grid", 170.0).sortable().right(),
        ];
        let mut table = Table::new("Kernels in the profile", &columns, self.rows.len())
            .row_height(size::COMPACT_ROW)
            .most_height(ui.available_height() - 2.0)
            .selected(self.selected);
        if let Some(sort) = self.sort {
            table = table.sorted(sort);
        }
        let kernel = |row: usize| &self.kernels[self.rows[row]];
        let name = |row| {
            format!(
                "{}: {}",
                short_name(&kernel(row).total.name, 80),
                counted(kernel(row).launches.ceil() as u64, "launch")
            )
        };
        let shown = card(ui).show(ui, |ui| table.show(ui, name, |ui, row, at| cell_ui(ui, kernel(row), at))).inner;
        // A copy is part of an operation, but no kernel to report on.
        if let Some(picked) = shown.picked.map(|row| &kernel(row).total).filter(|total| total.launches > 0) {
            view.choices.options.kernel = Some(picked.name.clone());
        }
        if shown.opened.is_some() {
            view.open(ui, Page::Ranking);
        }
        if shown.sort.is_some() {
            self.sort = shown.sort;
            self.arrange();
            ui.request_repaint();
        }
    }

    fn search_ui(&mut self, ui: &mut Ui, view: &mut View, variant: &VariantReport, has_choice: bool) {
        let count = match (self.rows.len(), counted(self.kernels.len(), "kernel")) {
            (shown, all) if shown == self.kernels.len() => all,
            (shown, all) => format!("{shown} of {all}"),
        };
        let what = if self.scope.1 { format!("{count} in one run") } else { view.report.operation_title(variant) };
        let mut wants_whole_run = self.wants_whole_run;
        let right = |ui: &mut Ui| {
            if view.report.variants.len() > 1 {
                let button = Button::new(format!("{:.28} ▾", variant.name)).name("Variant whose kernels are shown");
                if let Some(name) = variant_menu(ui, view, button, None) {
                    view.select(ui, &name);
                }
            }
            if has_choice && link(ui, if wants_whole_run { "Show the operation" } else { "Show the whole run" }) {
                wants_whole_run ^= true;
                ui.request_repaint();
            }
        };
        let left = |ui: &mut Ui| {
            let field = Field::new("Search kernels", &mut self.search).hint("Search").width(SEARCH_WIDTH).show(ui);
            if !is_covered(ui) && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F)) {
                field.request_focus();
            }
            Text::new(&format!("{what}. Pick one to report on it.")).muted().show(ui);
            field.changed()
        };
        let has_changed = split_row(ui, size::CONTROL, left, right).0;
        self.wants_whole_run = wants_whole_run;
        if has_changed {
            self.arrange();
            ui.request_repaint();
        }
    }

    fn arrange(&mut self) {
        let kernels = &self.kernels;
        let search = self.search.to_lowercase();
        let is_found = |kernel: &KernelTotal| {
            let name = kernel.name.to_lowercase();
            search.split_whitespace().all(|word| name.contains(word))
        };
        self.rows = (0..kernels.len()).filter(|at| search.is_empty() || is_found(&kernels[*at].total)).collect();
        if let Some(Sort { column, descending }) = self.sort {
            let amount = |Row { total: kernel, launches }: &Row| match column {
                1 => Some(*launches),
                2 | 3 => kernel.total_ns.map(|ns| ns as f64),
                4 => kernel.median_ns,
                5 => kernel.grid.map(|(x, y, z)| f64::from(x) * f64::from(y) * f64::from(z)),
                _ => None,
            };
            self.rows.sort_by(|a, b| {
                let (a, b) = (&kernels[*a], &kernels[*b]);
                let order = amount(a)
                    .unwrap_or(-1.0)
                    .total_cmp(&amount(b).unwrap_or(-1.0))
                    .then(a.total.name.cmp(&b.total.name));
                if descending { order.reverse() } else { order }
            });
        }
        self.selected = self.rows.iter().position(|at| Some(&kernels[*at].total.name) == self.made_from.1.as_ref());
    }
}

fn cell_ui(ui: &mut Ui, Row { total: kernel, launches }: &Row, column: usize) {
    let text = match column {
        0 => {
            let name = short_name(&kernel.name, (ui.available_width() / LETTER_WIDTH) as usize);
            let tone = if is_runtime_kernel(&kernel.name) { Tone::Muted } else { Tone::Plain };
            let shown = Text::mono(&name).tone(tone).without_tooltip().show(ui);
            shown.on_hover_ui(|ui| full_text_ui(ui, &kernel.name, font::mono()));
            return;
        }
        1 => figure(*launches),
        2 => cell(kernel.total_ns.map(|ns| duration(ns as f64))),
        3 => {
            let Some(share) = kernel.share_percent else { return };
            value_bar(ui, "Share", share as f32 / 100.0, SHARE_BAR, colors(ui).accent);
            percent(share / 100.0)
        }
        4 => cell(kernel.median_ns.map(duration)),
        _ => cell(kernel.grid.map(|grid| extent(grid) + if kernel.has_other_grids { " and others" } else { "" })),
    };
    Text::new(&text).show(ui);
}
