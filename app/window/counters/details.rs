//! One counter in full: its description, and the events it expands to.

use egui::{RichText, ScrollArea, Ui};
use rgp_capture_model::words::counted;
use rgp_capture_profile::counters::{Counter, Counters, Definition, slots};

use super::chosen;
use crate::window::theme::{Tone, font, size};
use crate::window::widgets::{Button, Text, note, section_heading, split_row};

pub fn ui(ui: &mut Ui, counter: Option<&Counter>, counters: &Counters, names: &mut Vec<String>) {
    let Some(counter) = counter else {
        note(
            ui,
            Tone::Muted,
            "Select a counter to see what it counts and what it expands to. Tick it to add it to the plan.",
        );
        return;
    };
    let label = if chosen::contains(names, &counter.name) { "Remove" } else { "Add to plan" };
    let title = |ui: &mut Ui| Text::strong(&counter.name).show(ui);
    if split_row(ui, size::CHIP, title, |ui| Button::link(label).clicked(ui)).1 {
        chosen::toggle(names, &counter.name);
    }
    ScrollArea::vertical().id_salt(&counter.name).auto_shrink(false).show(ui, |ui| {
        if !counter.description.is_empty() {
            note(ui, Tone::Plain, &counter.description);
        }
        match &counter.definition {
            Definition::Raw { block, event } => {
                let slots = counted(slots(counters.architecture(), block), "slot");
                note(ui, Tone::Muted, &format!("Event {event} of the {block} block, which has {slots} in each pass."));
            }
            Definition::Derived { expression } => {
                section_heading(ui, "Expression");
                ui.add(egui::Label::new(RichText::new(expression).font(font::mono())).wrap().selectable(true));
                expansion_ui(ui, counter);
            }
        }
    });
}

fn expansion_ui(ui: &mut Ui, counter: &Counter) {
    section_heading(ui, "Expands to");
    match &counter.expansion {
        Err(why) => {
            note(ui, Tone::Bad, &format!("It cannot be collected: {why}."));
        }
        Ok(expansion) if expansion.events.is_empty() => {
            note(ui, Tone::Muted, "No events: it is a property of the GPU.");
        }
        Ok(expansion) => {
            ui.spacing_mut().item_spacing.y = 0.0;
            for event in &expansion.events {
                let accumulator = if event.accumulated.is_some() { " + accumulator" } else { "" };
                let place = format!("{} {}{accumulator}", event.block, event.id);
                split_row(
                    ui,
                    size::LOG_ROW,
                    |ui| Text::mono(&event.name).show(ui),
                    |ui| Text::new(&place).muted().show(ui),
                );
            }
        }
    }
}
