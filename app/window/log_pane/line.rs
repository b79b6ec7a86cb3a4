//! Draws one line of a log: its time, its text in the tone that it suggests, and what was found.

use egui::{Align, Align2, Layout, Rect, Ui, UiBuilder};

use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{Text, text_width};

pub struct LineStyle<'a> {
    /// Zero for a log without times.
    pub time_width: f32,
    /// How many characters have been scrolled off to the left.
    pub skipped: usize,
    pub query: &'a str,
}

pub fn seconds(millis: u64) -> String {
    format!("{}.{:02}", millis / 1000, millis % 1000 / 10)
}

pub fn line_ui(ui: &mut Ui, rect: Rect, text: &str, millis: Option<u64>, style: &LineStyle) {
    let colors = colors(ui);
    let mut rect = rect.shrink2(egui::vec2(size::PAD, 0.0));
    if style.time_width > 0.0 {
        rect.min.x += style.time_width;
        if let Some(millis) = millis {
            ui.painter().text(
                rect.left_center(),
                Align2::RIGHT_CENTER,
                seconds(millis),
                font::mono(),
                colors.muted,
            );
        }
        rect.min.x += size::GAP;
    }
    let shown = text
        .char_indices()
        .nth(style.skipped)
        .map_or("", |(at, _)| &text[at..]);
    if !style.query.is_empty() {
        let lower = shown.to_lowercase();
        let x_of = |at: usize| rect.left() + text_width(ui, &lower[..at], font::mono());
        for (at, found) in lower
            .match_indices(&style.query.to_lowercase())
            .take_while(|(at, _)| x_of(*at) < rect.right())
            .take(50)
        {
            let span = x_of(at)..=x_of(at + found.len()).min(rect.right());
            ui.painter().rect_filled(
                Rect::from_x_y_ranges(span, rect.y_range()),
                2.0,
                colors.found,
            );
        }
    }
    let mut ui = ui.new_child(
        UiBuilder::new()
            .max_rect(rect)
            .layout(Layout::left_to_right(Align::Center)),
    );
    Text::mono(shown).tone(tone_of(text)).show(&mut ui);
}

/// Only a help to the eye: verdicts never rest on this.
fn tone_of(line: &str) -> Tone {
    const CLUES: [(Tone, &[&str]); 5] = [
        (
            Tone::Bad,
            &["error:", "[error]", "failed to", "fatal", "traceback"],
        ),
        (Tone::Warning, &["warning", "[warn]"]),
        (Tone::Good, &["trace saved to", "successfully collected"]),
        (
            Tone::Active,
            &["waiting for gpu application", "ready for capture"],
        ),
        (Tone::Muted, &["[info]", "[debug]", "[verbose]"]),
    ];
    let start = line[..line.floor_char_boundary(120)].to_ascii_lowercase();
    let found = CLUES
        .iter()
        .find(|(_, clues)| clues.iter().any(|clue| start.contains(clue)));
    found.map_or(Tone::Plain, |(tone, _)| *tone)
}
