//! Environment variables and the like, as rows of name and value.

use egui::Ui;
use rgp_capture_model::Variables;
use rgp_capture_model::secrets::is_secret_name;

use super::{Button, Field, note};
use crate::window::theme::{Tone, size};

type Rows = Vec<(String, String)>;

/// `owner` tells this editor's fields from another's, for screen readers.
pub fn env_editor(ui: &mut Ui, owner: &str, env: &mut Variables) {
    let pairs =
        Pairs { noun: &format!("{owner} variable"), add: "+ Variable", hints: ["NAME", "value"], name_share: 0.58 };
    pairs_ui(ui, &pairs, env, is_secret_name);
}

/// How an editor of names and values is worded.
pub struct Pairs<'a> {
    /// What a screen reader calls a row.
    pub noun: &'a str,
    pub add: &'a str,
    pub hints: [&'a str; 2],
    /// Of the width.
    pub name_share: f32,
}

impl Pairs<'_> {
    pub fn show(&self, ui: &mut Ui, values: &mut Variables) {
        pairs_ui(ui, self, values, |_| false);
    }
}

fn pairs_ui(ui: &mut Ui, pairs: &Pairs, env: &mut Variables, is_secret: fn(&str) -> bool) {
    let id = egui::Id::unique(("pairs", pairs.noun));
    // Rows that are empty or named twice exist only here, while they are being typed.
    let typed: Option<Rows> = ui.data(|data| data.get_temp(id));
    let mut rows = typed.filter(|rows| variables(rows) == *env).unwrap_or_else(|| env.clone().into_iter().collect());
    let before = rows.clone();
    let mut removed = None;
    for (at, (name, value)) in rows.iter_mut().enumerate() {
        let label = format!("{} {}", pairs.noun, at + 1);
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = size::TIGHT;
            let width = ui.available_width() - size::CHIP - 2.0 * size::TIGHT;
            let field = Field::mono(&format!("{label} name"), name)
                .hint(pairs.hints[0])
                .width(width * pairs.name_share)
                .show(ui);
            if let Some((left, right)) = name.split_once('=').filter(|_| field.lost_focus() && value.is_empty()) {
                (*name, *value) = (left.to_owned(), right.to_owned());
            }
            Field::mono(&format!("{label} value"), value)
                .hint(pairs.hints[1])
                .secret(is_secret(name))
                .width(width * (1.0 - pairs.name_share))
                .show(ui);
            if Button::quiet("✕").name(format!("Remove {label}")).width(size::CHIP).clicked(ui) {
                removed = Some(at);
            }
        });
        if !name.trim().is_empty() && before.iter().skip(at + 1).any(|(later, _)| later.trim() == name.trim()) {
            note(ui, Tone::Warning, &format!("{name} is set again below, and that value is used."));
        }
    }
    if let Some(at) = removed {
        rows.remove(at);
    }
    if Button::link(pairs.add).name(format!("Add {}", pairs.noun)).clicked(ui) {
        rows.push(Default::default());
        super::focus_field(ui, &format!("{} {} name", pairs.noun, rows.len()));
    }
    if rows != before {
        *env = variables(&rows);
        ui.data_mut(|data| data.insert_temp(id, rows));
    }
}

fn variables(rows: &Rows) -> Variables {
    let filled = rows.iter().filter(|(name, value)| !name.trim().is_empty() || !value.is_empty());
    filled.map(|(name, value)| (name.trim().to_owned(), value.clone())).collect()
}
