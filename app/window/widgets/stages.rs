//! How far a run has come, as stages joined by lines.

use egui::{Sense, Stroke, Ui, vec2};

use super::{Text, text_width};
use crate::window::theme::{Tone, colors, font, size};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Done,
    Current,
    Failed,
    Stopped,
    Ahead,
}

impl Step {
    fn tone(self) -> Tone {
        match self {
            Self::Done => Tone::Good,
            Self::Current => Tone::Active,
            Self::Failed => Tone::Bad,
            Self::Stopped => Tone::Warning,
            Self::Ahead => Tone::Muted,
        }
    }
}

/// Fills what is left of a horizontal row. Where that is narrow, only the stage in hand keeps
/// its word.
pub fn stage_indicator(ui: &mut Ui, stages: &[(&str, Step)]) {
    let font_of = |step| {
        if matches!(step, Step::Current | Step::Failed | Step::Stopped) { font::strong() } else { font::body() }
    };
    let in_hand = stages.iter().position(|(_, step)| *step != Step::Done).unwrap_or(stages.len().saturating_sub(1));
    let labels = |all_words: bool| -> Vec<String> {
        let label = |(index, (word, step)): (usize, &(&str, Step))| match step.tone().glyph() {
            glyph if all_words || index == in_hand => format!("{glyph} {word}"),
            glyph => glyph.to_owned(),
        };
        stages.iter().enumerate().map(label).collect()
    };
    let line_length = |labels: &[String]| {
        let words: f32 =
            labels.iter().zip(stages).map(|(label, (_, step))| text_width(ui, label, font_of(*step)).ceil()).sum();
        (ui.available_width() - words - 1.0) / (stages.len().max(2) - 1) as f32 - 2.0 * ui.spacing().item_spacing.x
    };
    let labels = Some(labels(true)).filter(|all| line_length(all) >= size::TIGHT).unwrap_or_else(|| labels(false));
    let length = line_length(&labels).max(0.0);
    for (index, (label, (word, step))) in labels.iter().zip(stages).enumerate() {
        if index > 0 {
            let (rect, _) = ui.allocate_exact_size(vec2(length, size::BAR), Sense::hover());
            let color = if *step == Step::Ahead { colors(ui).border } else { colors(ui).good };
            ui.painter().hline(rect.x_range(), rect.center().y, Stroke::new(1.5, color));
        }
        let response = Text::new(label).font(font_of(*step)).tone(step.tone()).show(ui);
        if !label.ends_with(word) {
            response.accessible_name(format!("{label} {word}")).on_hover_text(*word);
        }
    }
}
