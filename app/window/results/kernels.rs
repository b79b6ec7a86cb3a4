//! A searchable table of every kernel in the session's profiles.

use egui::{Key, Modifiers, Ui};
use rgp_capture_core::analysis::KernelTotal;
use rgp_capture_core::model::kernel_name::{is_runtime_kernel, short_name};
use rgp_capture_core::model::numbers::{duration, figure, percent};
use rgp_capture_core::model::words::{cell, counted, extent};

use super::{Page, View};
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{Column, Field, Sort, Table, Text, card, full_text_ui, is_covered, split_row, value_bar};

const SEARCH_WIDTH: f32 = 320.0;
const SHARE_BAR: f32 = 80.0;
/// Of one character of the monospaced font.
const LETTER_WIDTH: f32 = 7.3;

#[derive(Default)]
pub struct KernelsPage {
    search: String,
    /// `None` is the report's own order, the costliest first.
    sort: Option<Sort>,
    /// The report's number and the kernel, for which `rows` and `selected` were found.
    made_from: (u64, Option<String>),
    /// Places among the report's kernels.
    rows: Vec<usize>,
    selected: Option<usize>,
}

impl KernelsPage {
    pub(super) fn ui(&mut self, ui: &mut Ui, view: &mut View) {
        let kernels = &view.report.kernels;
        let shown = view.choices.options.kernel.clone().or_else(|| view.selected?.kernel.clone());
        let wanted = (view.loaded.number, shown);
        if self.made_from != wanted {
            self.made_from = wanted;
            self.arrange(kernels);
        }
        self.search_ui(ui, view);

        let columns = [
            Column::flexible("Kernel", 200.0, 1.0).sortable(),
            Column::fixed("Launches", 84.0).sortable().right(),
            Column::fixed("Total", 84.0).sortable().right(),
            Column::fixed("Share", SHARE_BAR + 64.0).sortable().right(),
            Column::fixed("Median", 84.0).sortable().right(),
            Column::fixed("Grid", 170.0).sortable().right(),
        ];
        let mut table = Table::new("Kernels in the profile", &columns, self.rows.len())
            .row_height(size::COMPACT_ROW)
            .most_height(ui.available_height() - 2.0)
            .selected(self.selected);
        if let Some(sort) = self.sort {
            table = table.sorted(sort);
        }
        let kernel = |row: usize| &kernels[self.rows[row]];
        let name = |row| format!("{}: {}", short_name(&kernel(row).name, 80), counted(kernel(row).launches, "launch"));
        let shown = card(ui).show(ui, |ui| table.show(ui, name, |ui, row, at| cell_ui(ui, kernel(row), at))).inner;
        if let Some(row) = shown.picked {
            view.choices.options.kernel = Some(kernel(row).name.clone());
        }
        if shown.opened.is_some() {
            view.open(ui, Page::Ranking);
        }
        if shown.sort.is_some() {
            self.sort = shown.sort;
            self.arrange(kernels);
            ui.request_repaint();
        }
    }

    fn search_ui(&mut self, ui: &mut Ui, view: &View) {
        let kernels = &view.report.kernels;
        let count = match (self.rows.len(), counted(kernels.len(), "kernel")) {
            (shown, all) if shown == kernels.len() => all,
            (shown, all) => format!("{shown} of {all}"),
        };
        let scope = if view.report.variants.len() > 1 { ", over one run of each variant" } else { "" };
        let left = |ui: &mut Ui| {
            let field = Field::new("Search kernels", &mut self.search).hint("Search").width(SEARCH_WIDTH).show(ui);
            if !is_covered(ui) && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F)) {
                field.request_focus();
            }
            Text::new(&format!("{count}{scope}. Pick one to report on it.")).muted().show(ui);
            field.changed()
        };
        if split_row(ui, size::CONTROL, left, |_| ()).0 {
            self.arrange(kernels);
            ui.request_repaint();
        }
    }

    fn arrange(&mut self, kernels: &[KernelTotal]) {
        let search = self.search.to_lowercase();
        let is_found = |kernel: &KernelTotal| {
            let name = kernel.name.to_lowercase();
            search.split_whitespace().all(|word| name.contains(word))
        };
        self.rows = (0..kernels.len()).filter(|at| search.is_empty() || is_found(&kernels[*at])).collect();
        if let Some(Sort { column, descending }) = self.sort {
            let amount = |kernel: &KernelTotal| match column {
                1 => Some(kernel.launches as f64),
                2 | 3 => kernel.total_ns.map(|ns| ns as f64),
                4 => kernel.median_ns,
                5 => kernel.grid.map(|(x, y, z)| f64::from(x) * f64::from(y) * f64::from(z)),
                _ => None,
            };
            self.rows.sort_by(|a, b| {
                let (a, b) = (&kernels[*a], &kernels[*b]);
                let order = amount(a).unwrap_or(-1.0).total_cmp(&amount(b).unwrap_or(-1.0)).then(a.name.cmp(&b.name));
                if descending { order.reverse() } else { order }
            });
        }
        self.selected = self.rows.iter().position(|at| Some(&kernels[*at].name) == self.made_from.1.as_ref());
    }
}

fn cell_ui(ui: &mut Ui, kernel: &KernelTotal, column: usize) {
    let text = match column {
        0 => {
            let name = short_name(&kernel.name, (ui.available_width() / LETTER_WIDTH) as usize);
            let tone = if is_runtime_kernel(&kernel.name) { Tone::Muted } else { Tone::Plain };
            let shown = Text::mono(&name).tone(tone).without_tooltip().show(ui);
            shown.on_hover_ui(|ui| full_text_ui(ui, &kernel.name, font::mono()));
            return;
        }
        1 => figure(kernel.launches as f64),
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
