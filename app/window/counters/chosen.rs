//! The plan's presets and counters, and the passes they take.

use egui::{ScrollArea, Sense, Ui, vec2};
use rgp_capture_model::words::counted;
use rgp_capture_model::{Mode, Plan, Tool};
use rgp_capture_profile::counters::{Counters, PassPlan, Preset, RequestError};

use super::passes;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{Button, Segment, Text, banner, chip, note, page_keys, split_row, toggles};

const PRESETS_WIDTH: f32 = 420.0;

/// No names means speed of light.
pub fn contains(names: &[String], name: &str) -> bool {
    match Preset::named(name) {
        Some(Preset::SpeedOfLight) if names.is_empty() => true,
        _ => names.iter().any(|other| is_same(other, name)),
    }
}

fn is_same(a: &str, b: &str) -> bool {
    a == b || Preset::named(a).is_some_and(|preset| Preset::named(b) == Some(preset))
}

pub fn toggle(names: &mut Vec<String>, name: &str) {
    if contains(names, name) {
        return names.retain(|other| !is_same(other, name));
    }
    // The default was shown as chosen, so it stays chosen.
    if names.is_empty() {
        names.push(Preset::SpeedOfLight.name().to_owned());
    }
    names.push(name.to_owned());
}

#[derive(Default)]
pub struct Chosen {
    /// With the names it was planned for.
    planned: Option<(Vec<String>, Result<PassPlan, RequestError>)>,
}

impl Chosen {
    /// Plans the passes again if the names have changed.
    pub fn planned(&mut self, counters: &Counters, names: &[String]) -> &Result<PassPlan, RequestError> {
        self.planned.take_if(|(planned_for, _)| planned_for != names);
        &self.planned.get_or_insert_with(|| (names.to_vec(), PassPlan::new(counters, names))).1
    }

    pub fn ui(&mut self, ui: &mut Ui, counters: &Counters, plan: &mut Plan, tool: Tool) {
        let planned = self.planned(counters, &plan.counters);
        let cost = planned.as_ref().ok().map(|planned| {
            let passes = planned.passes.len();
            format!("{}, each a run of every variant", counted(passes, "pass"))
        });
        let presets = |ui: &mut Ui| {
            Text::strong("In the plan").show(ui);
            let width = PRESETS_WIDTH.min(ui.available_width());
            ui.allocate_ui(vec2(width, size::CONTROL), |ui| presets_ui(ui, &mut plan.counters));
        };
        split_row(ui, size::CONTROL, presets, |ui| cost.map(|cost| Text::new(&cost).show(ui)));

        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            names_ui(ui, &mut plan.counters);
            unused_ui(ui, plan, tool);
            match planned {
                Ok(planned) => {
                    for text in planned.notes() {
                        note(ui, Tone::Muted, &text);
                    }
                    passes::ui(ui, planned);
                }
                Err(error) => banner(ui, Tone::Bad, &error.to_string(), |_| ()),
            }
            page_keys(ui);
        });
    }
}

fn presets_ui(ui: &mut Ui, names: &mut Vec<String>) {
    let segments = Preset::ALL.map(|preset| Segment {
        label: preset.title(),
        is_on: contains(names, preset.name()),
        hint: preset.question(),
    });
    if let Some(preset) = toggles(ui, &segments).and_then(|at| Preset::ALL.get(at)) {
        toggle(names, preset.name());
    }
}

fn names_ui(ui: &mut Ui, names: &mut Vec<String>) {
    if names.iter().all(|name| Preset::named(name).is_some()) {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        names.retain(|name| {
            Preset::named(name).is_some()
                || !chip(ui, Tone::Plain, &format!("{name}  ✕"), Sense::click())
                    .accessible_name(format!("Remove {name}"))
                    .clicked()
        });
        if Button::quiet("Clear").name("Clear counters").clicked(ui) {
            names.retain(|name| Preset::named(name).is_some());
        }
    });
}

/// Says so when the plan would not collect what is chosen here.
fn unused_ui(ui: &mut Ui, plan: &mut Plan, tool: Tool) {
    let (message, remedy) = match tool {
        Tool::Panel => ("The plan uses the panel, which has a fixed set of counters.", "Use rocprofv3"),
        Tool::Rocprof if plan.modes.contains(&Mode::Counters) => return,
        Tool::Rocprof => ("The plan's modes do not include Counters.", "Add Counters mode"),
    };
    if banner(ui, Tone::Warning, message, |ui| Button::link(remedy).clicked(ui)) {
        plan.tool = Some(Tool::Rocprof);
        if !plan.modes.contains(&Mode::Counters) {
            plan.modes.push(Mode::Counters);
        }
    }
}
