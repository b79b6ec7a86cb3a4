//! Lays out one line of a log: wrapped, in the tone that it suggests, with what was found marked.

use std::sync::Arc;

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Color32, Galley, Ui};

use crate::window::theme::{Tone, colors, font, size};

/// A longer line is cut, and shown in full on hover.
const MOST_ROWS: usize = 8;
const MOST_BYTES: usize = 2_000;

fn seconds(millis: u64) -> String {
    format!("{}.{:02}", millis / 1000, millis % 1000 / 10)
}

/// With the line height of the text beside it, so that the two share a baseline.
pub fn lay_out_time(ui: &Ui, millis: u64) -> Arc<Galley> {
    let format = TextFormat { line_height: Some(size::LOG_ROW), ..TextFormat::simple(font::mono(), colors(ui).muted) };
    ui.painter().layout_job(LayoutJob::single_section(seconds(millis), format))
}

pub fn lay_out(ui: &Ui, line: &str, width: f32, query: &str) -> Arc<Galley> {
    let colors = colors(ui);
    let line = line[..line.floor_char_boundary(MOST_BYTES)].trim_end();
    let mut job = LayoutJob {
        wrap: TextWrapping { max_rows: MOST_ROWS, ..TextWrapping::wrap_at_width(width) },
        break_on_newline: false,
        ..LayoutJob::default()
    };
    let plain =
        TextFormat { line_height: Some(size::LOG_ROW), ..TextFormat::simple(font::mono(), colors.tone(tone_of(line))) };
    let mut add = |text: &str, background| job.append(text, 0.0, TextFormat { background, ..plain.clone() });
    let mut done = 0;
    // The few letters whose lower case has another length are found, but not marked.
    let (lower, query) = (line.to_lowercase(), query.to_lowercase());
    for (at, found) in lower.match_indices(&query).take_while(|_| !query.is_empty() && lower.len() == line.len()) {
        if let Some((before, found)) = line.get(done..at).zip(line.get(at..at + found.len())) {
            add(before, Color32::TRANSPARENT);
            add(found, colors.found);
            done = at + found.len();
        }
    }
    add(&line[done..], Color32::TRANSPARENT);
    ui.painter().layout_job(job)
}

/// Only a help to the eye: verdicts never rest on this.
fn tone_of(line: &str) -> Tone {
    const CLUES: [(Tone, &[&str]); 5] = [
        (Tone::Bad, &["error:", "[error]", "failed to", "failed with", "fatal", "traceback"]),
        (Tone::Warning, &["warning", "[warn]"]),
        (Tone::Good, &["trace saved to", "successfully collected"]),
        (Tone::Active, &["waiting for gpu application", "ready for capture"]),
        (Tone::Muted, &["[info]", "[debug]", "[verbose]"]),
    ];
    let start = line[..line.floor_char_boundary(160)].to_ascii_lowercase();
    let found = CLUES.iter().find(|(_, clues)| clues.iter().any(|clue| start.contains(clue)));
    found.map_or(Tone::Plain, |(tone, _)| *tone)
}
