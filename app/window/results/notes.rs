//! All that a reader must know of the figures, and the commands that take a capture to AMD's own tools.

use egui::{ScrollArea, Ui};
use rgp_capture_core::report::Report;

use super::View;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{copyable, note, page_keys, section_heading};

pub fn count(report: &Report) -> usize {
    report.problems.len() + report.notes.len()
}

pub fn ui(ui: &mut Ui, view: &mut View) {
    let report = view.report;
    // The bar would cover the Copy buttons.
    ui.spacing_mut().scroll.floating_allocated_width = size::PAD;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let mut section = |title: &str, tone: Tone, texts: &[String]| {
            if !texts.is_empty() {
                section_heading(ui, title);
            }
            for text in texts {
                note(ui, tone, text);
            }
        };
        section("Left out", Tone::Bad, &report.problems);
        section("Not comparable", Tone::Warning, &report.differences);
        section("About the figures", Tone::Plain, &report.notes[report.differences.len()..]);
        let Some(variant) = view.selected else { return };
        let time = (variant.runs > 0).then(|| format!("Time: {}", variant.time_in_detail()));
        let roofline = report.roofline.is_none().then(|| NO_ROOFLINE.to_owned());
        let about: Vec<String> = time.into_iter().chain(variant.unknown_texts()).chain(roofline).collect();
        section(&format!("About {}", variant.name), Tone::Plain, &about);

        let mut hand_offs = report.hand_offs.iter().filter(|hand_off| hand_off.variant == variant.name).peekable();
        if hand_offs.peek().is_some() {
            section_heading(ui, "Go deeper");
        }
        for hand_off in hand_offs {
            copyable(ui, &format!("{}: {}", hand_off.tool, hand_off.purpose), &hand_off.command);
        }
        page_keys(ui);
    });
}

const NO_ROOFLINE: &str = "There is no roofline, since that needs the FLOPs and bytes of one launch. State them as the \
                           plan's work or, on an Instinct GPU, capture the speed-of-light counters.";
