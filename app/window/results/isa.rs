//! The captured kernel's own ISA from rga, and its difference between two variants. For a decoded thread trace, the
//! costliest instructions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use egui::Ui;
use rgp_capture_core::handoff::{Analysis, Change, Isa, Trace};
use rgp_capture_core::report::VariantReport;
use rgp_capture_core::runner::{Job, Update, Workbench};
use rgp_capture_core::store::Settings;
use rgp_capture_model::words::counted;

use super::controls::{against_ui, variant_menu};
use super::view::View;
use crate::demo;
use crate::window::action::ExchangeAction;
use crate::window::task::Task;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Button, Column, Table, TableView, Text, card, empty_state, link, split_row};

/// The trace whose ISA is wanted, and the one from which its difference is.
type Wanted = (Trace, Option<Trace>);
type Known = HashMap<PathBuf, Arc<Isa>>;

struct Listing {
    title: String,
    /// `None` stands between two parts of a difference.
    lines: Vec<(Option<Change>, String)>,
    text: String,
}

#[derive(Default)]
pub struct IsaPage {
    is_alone: bool,
    asked: Option<Wanted>,
    working: Task<(Known, Result<Listing, String>)>,
    known: Known,
    listing: Option<Result<Listing, String>>,
}

impl IsaPage {
    pub fn is_loading(&self) -> bool {
        self.working.is_running()
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, view: &mut View) {
        let Some(variant) = view.selected else { return };
        let loaded = view.loaded;
        let code = |variant| loaded.trace_of(variant).filter(|trace| trace.code_object.is_some());
        let against = view.against.filter(|other| code(variant).is_some() && code(other).is_some());
        let mut is_copied = false;
        let has_listing = matches!(self.listing, Some(Ok(_))) && code(variant).is_some();
        let left = |ui: &mut Ui| {
            let button = Button::new(format!("{:.40} ▾", variant.name)).name("Variant to show");
            if let Some(picked) = variant_menu(ui, view, button, None) {
                view.select(ui, &picked);
            }
            let Some(against) = against else { return };
            for (label, is_alone) in [("Difference", false), ("Whole ISA", true)] {
                if Button::toggle(label, self.is_alone == is_alone).clicked(ui) {
                    self.is_alone = is_alone;
                }
            }
            if !self.is_alone {
                against_ui(ui, view, against);
            }
        };
        split_row(ui, size::CONTROL, left, |ui| is_copied = has_listing && link(ui, "Copy"));

        let Some(trace) = code(variant) else { return instructions_ui(ui, variant) };
        self.update(ui, view, (trace.clone(), against.filter(|_| !self.is_alone).and_then(code).cloned()));
        match &self.listing {
            None => empty_state(ui, "rga is disassembling the kernel…", "", |_| ()),
            Some(Ok(listing)) => {
                if is_copied {
                    ui.copy_text(listing.text.clone());
                }
                listing_ui(ui, listing);
            }
            Some(Err(problem)) => {
                let is_retried = empty_state(ui, "There is no ISA to show", problem, |ui| {
                    view.button(ui, Button::new("Run rga with its log in view"), ExchangeAction::RunRga(trace.clone()));
                    Button::new("Try again").clicked(ui)
                });
                if is_retried {
                    self.asked = None;
                    ui.request_repaint();
                }
            }
        }
    }

    fn update(&mut self, ui: &Ui, view: &View, wanted: Wanted) {
        if let Some((known, listing)) = self.working.take() {
            self.known = known;
            self.listing = Some(listing);
        }
        if self.asked.as_ref() == Some(&wanted) {
            return;
        }
        self.listing = None;
        if !self.working.is_running() {
            self.asked = Some(wanted.clone());
            let (workbench, settings) = (view.state.own_workbench.clone(), view.state.settings.clone());
            let mut known = self.known.clone();
            self.working.start_urgent(ui, move || {
                let listing = list(&workbench, &settings, &wanted, &mut known);
                (known, listing.map_err(|error| format!("{}.", error.to_string().trim_end_matches('.'))))
            });
        }
    }
}

fn disassemble(own: &Workbench, settings: &Settings, trace: &Trace) -> anyhow::Result<Isa> {
    let workbench = demo::workbench_for(own, trace.simulated)?;
    let analysis = Analysis::prepare(&workbench, settings, trace, false)?;
    let running = workbench.start(Job::Programs { title: "rga".to_owned(), commands: analysis.commands() });
    let ending = running.updates.iter().find_map(|update| match update {
        Update::Finished(ending) => Some(ending),
        _ => None,
    });
    ending.context("rga did not run")??;
    Ok(analysis.isa()?)
}

fn list(workbench: &Workbench, settings: &Settings, (to, from): &Wanted, known: &mut Known) -> anyhow::Result<Listing> {
    let mut isa_of = |trace: &Trace| -> anyhow::Result<Arc<Isa>> {
        if !known.contains_key(&trace.path) {
            known.insert(trace.path.clone(), Arc::new(disassemble(workbench, settings, trace)?));
        }
        Ok(Arc::clone(&known[&trace.path]))
    };
    let new = isa_of(to)?;
    let Some(old) = from.as_ref().map(isa_of).transpose()? else {
        let lines = new.lines.iter().map(|line| (Some(Change::Same), line.clone())).collect();
        return Ok(Listing { title: counted(new.instructions(), "instruction"), lines, text: new.text() });
    };
    let diff = old.diff(&new);
    let mut lines = Vec::new();
    for hunk in &diff.hunks {
        lines.push((None, format!("From line {}", hunk.new_line)));
        lines.extend(hunk.lines.iter().map(|(change, line)| (Some(*change), line.clone())));
    }
    Ok(Listing { title: diff.summary(&old, &new), lines, text: diff.text() })
}

fn listing_ui(ui: &mut Ui, listing: &Listing) {
    let columns = [Column::flexible(&listing.title, 100.0, 1.0)];
    let line = |row: usize| match &listing.lines[row] {
        (None, place) => (Tone::Active, place.clone()),
        (Some(Change::Same), line) => (Tone::Plain, format!("    {line}")),
        (Some(Change::Removed), line) => (Tone::Bad, format!("-   {line}")),
        (Some(Change::Added), line) => (Tone::Good, format!("+   {line}")),
    };
    let table = Table::new("Instructions", &columns, listing.lines.len())
        .row_height(size::CHIP)
        .most_height(ui.available_height() - 2.0);
    let cell_ui = |ui: &mut Ui, row, _| {
        let (tone, text) = line(row);
        Text::mono(&text).tone(tone).show(ui);
    };
    card(ui).show(ui, |ui| table.show(ui, |row| line(row).1, cell_ui));
}

fn instructions_ui(ui: &mut Ui, variant: &VariantReport) {
    if variant.instructions.is_empty() {
        let advice = "That needs a trace of the panel, or a decoded thread trace of rocprofv3.";
        return empty_state(ui, &format!("There are no instructions of {}", variant.name), advice, |_| ());
    }
    TableView::new("Instructions", &variant.instructions_table()).show(ui, ui.available_height() - 2.0);
}
