//! The summary of a rocprofv3 session: kernel time, speed of light, and where to go next.

mod bars;
mod timing;

use std::sync::Arc;

use egui::{ComboBox, Context, ScrollArea, Sense, Ui, vec2};
use rgp_capture_core::model::kernel_name::short_name;
use rgp_capture_core::model::manifest::Manifest;
use rgp_capture_core::model::numbers::duration;
use rgp_capture_core::summary::{SessionData, Summary, SummaryError};

use super::action::Action;
use super::state::State;
use super::task::Task;
use super::theme::{Tone, colors, size};
use super::widgets::{
    Button, Text, banner, card, chip, copyable, disclosure, empty_state, note, page_keys, section_heading, split_row,
};
use crate::window::exchange::Request;

const KERNEL_CHARS: usize = 70;

type Loaded = Result<(Arc<SessionData>, Summary), SummaryError>;

#[derive(Default)]
pub struct ResultsTab {
    /// The session's folder and its good outputs, as last read.
    source: (String, Vec<String>),
    /// `None` is the kernel that was captured.
    kernel: Option<String>,
    loading: Task<Loaded>,
    loaded: Option<Loaded>,
}

impl ResultsTab {
    pub fn is_loading(&self) -> bool {
        self.loading.is_running()
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
        match &state.session {
            Some(manifest) => self.update(ui.ctx(), manifest),
            None => *self = Self::default(),
        }
        let (data, summary) = match &self.loaded {
            None if self.is_loading() => {
                return empty_state(ui, "Reading the session…", "", |_| ());
            }
            None | Some(Err(_)) => {
                let advice = "Capture with rocprofv3 to compare the variants here: Timing gives kernel time, and \
                              Counters gives speed of light. Existing output opens too, with no GPU.";
                return empty_state(ui, "Nothing to summarise yet", advice, |ui| {
                    Request::AskImport.button(ui, Button::new("Import rocprofv3 output…"), state, actions);
                });
            }
            Some(Ok(loaded)) => loaded,
        };
        if let Some(kernel) = header_ui(ui, summary) {
            let data = Arc::clone(data);
            self.kernel = Some(kernel.clone());
            self.loading.start_urgent(ui.ctx(), move || Ok((Arc::clone(&data), data.summarise(Some(&kernel))?)));
        }
        // The bar would cover the Copy buttons.
        ui.spacing_mut().scroll.floating_allocated_width = size::PAD;
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            body_ui(ui, summary);
            page_keys(ui);
        });
    }

    fn update(&mut self, ctx: &Context, manifest: &Arc<Manifest>) {
        let good = manifest.captures.iter().flat_map(|capture| capture.result().readable());
        let source =
            (manifest.session.clone(), good.filter_map(|attempt| Some(attempt.artifact()?.path.clone())).collect());
        if source != self.source {
            if source.0 != self.source.0 {
                *self = Self::default();
            }
            self.source = source;
            let (manifest, kernel) = (Arc::clone(manifest), self.kernel.clone());
            self.loading.start(ctx, move || {
                let data = SessionData::load(&manifest)?;
                let summary = data.summarise(kernel.as_deref()).or_else(|_| data.summarise(None))?;
                Ok((Arc::new(data), summary))
            });
        }
        if let Some(loaded) = self.loading.take() {
            self.loaded = Some(loaded);
        }
    }
}

/// Returns the kernel that was picked.
fn header_ui(ui: &mut Ui, summary: &Summary) -> Option<String> {
    let shown = summary.variants.iter().find_map(|variant| variant.kernel.as_deref()).unwrap_or_default();
    let mut picked = None;
    let left = |ui: &mut Ui| {
        Text::new("Kernel").muted().show(ui);
        let list = ComboBox::from_id_salt("summary kernel").width(size::PROSE.min(ui.available_width()));
        let list =
            list.height(size::PROSE).truncate().selected_text(short_name(shown, KERNEL_CHARS)).show_ui(ui, |ui| {
                for kernel in &summary.kernels {
                    let time = kernel.total_ns.map(|ns| format!("  ·  {}", duration(ns as f64))).unwrap_or_default();
                    let label = short_name(&kernel.name, KERNEL_CHARS) + &time;
                    if ui.selectable_label(kernel.name == shown, label).clicked() {
                        picked = Some(kernel.name.clone());
                    }
                }
            });
        list.response.accessible_name("Kernel to summarise");
    };
    split_row(ui, size::CONTROL, left, |ui| {
        if summary.simulated {
            chip(ui, Tone::Warning, "Simulated figures", Sense::hover());
        }
        let gpus: std::collections::BTreeSet<_> = summary.variants.iter().filter_map(|v| v.gpu.as_deref()).collect();
        gpus.into_iter().for_each(|gpu| drop(chip(ui, Tone::Plain, gpu, Sense::hover())));
    });
    picked
}

fn body_ui(ui: &mut Ui, summary: &Summary) {
    summary.problems.iter().for_each(|problem| banner(ui, Tone::Bad, problem, |_| ()));
    let kernels: Vec<_> = summary.variants.iter().filter_map(|v| Some((&v.name, v.kernel.as_ref()?))).collect();
    if kernels.windows(2).any(|pair| pair[0].1 != pair[1].1) {
        let each =
            kernels.iter().map(|(variant, kernel)| format!("{variant} runs {}", short_name(kernel, KERNEL_CHARS)));
        note(ui, Tone::Muted, &(each.collect::<Vec<_>>().join("; ") + "."));
    }
    if summary.variants.iter().any(|variant| variant.timing.is_some()) {
        section_heading(ui, "Kernel time");
        card(ui).inner_margin(size::PAD).show(ui, |ui| timing::ui(ui, &summary.variants));
    }
    summary.notes.iter().for_each(|text| drop(note(ui, Tone::Muted, text)));
    if let Some(speed_of_light) = &summary.speed_of_light {
        section_heading(ui, "Speed of light");
        speed_of_light.notes.iter().for_each(|text| drop(note(ui, Tone::Muted, text)));
        bars::ui(ui, speed_of_light, &summary.variants);
        if disclosure(ui, "Counters as collected, per launch") {
            bars::counters_ui(ui, speed_of_light, &summary.variants);
        }
    } else if summary.variants.iter().any(|variant| !variant.counter_totals.is_empty()) {
        note(ui, Tone::Muted, "Counters were not collected for this kernel.");
    }
    if !summary.hand_offs.is_empty() {
        section_heading(ui, "Go deeper");
    }
    for hand_off in &summary.hand_offs {
        let title = format!("{} · {}: {}", hand_off.variant, hand_off.tool, hand_off.purpose);
        copyable(ui, &title, &hand_off.command);
    }
}

/// A variant's name after a dot of its colour.
fn legend_ui(ui: &mut Ui, index: usize, name: &str) -> egui::Response {
    let (_, dot) = ui.allocate_space(vec2(size::GAP, size::GAP));
    ui.painter().circle_filled(dot.center(), size::TIGHT, colors(ui).series(index));
    Text::new(name).show(ui)
}

/// Lays `contents` out from the left of `rect`, centred on its height.
fn cell(ui: &mut Ui, rect: egui::Rect) -> Ui {
    ui.new_child(egui::UiBuilder::new().max_rect(rect).layout(egui::Layout::left_to_right(egui::Align::Center)))
}
