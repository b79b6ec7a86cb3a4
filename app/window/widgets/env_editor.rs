//! Environment variables as rows of name and value.

use egui::Ui;
use rgp_capture_core::model::plan::Variables;
use rgp_capture_core::secrets::is_secret_name;

use super::{Button, Field, note};
use crate::window::theme::{Tone, size};

type Rows = Vec<(String, String)>;

/// `owner` tells this editor's fields from another's, for screen readers.
pub fn env_editor(ui: &mut Ui, owner: &str, env: &mut Variables) {
    let id = egui::Id::unique(("environment", owner));
    // Rows that are empty or named twice exist only here, while they are being typed.
    let typed: Option<Rows> = ui.data(|data| data.get_temp(id));
    let mut rows = typed.filter(|rows| variables(rows) == *env).unwrap_or_else(|| env.clone().into_iter().collect());
    let before = rows.clone();
    let focus_new_row: bool = ui.data_mut(|data| data.remove_temp(id)).unwrap_or(false);
    let mut removed = None;
    for (at, (name, value)) in rows.iter_mut().enumerate() {
        let label = format!("{owner} variable {}", at + 1);
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = size::TIGHT;
            let width = ui.available_width() - size::CHIP - 2.0 * size::TIGHT;
            let field = Field::mono(&format!("{label} name"), name).hint("NAME").width(width * 0.58).show(ui);
            if focus_new_row && at + 1 == before.len() {
                field.request_focus();
            }
            if let Some((left, right)) = name.split_once('=').filter(|_| field.lost_focus() && value.is_empty()) {
                (*name, *value) = (left.to_owned(), right.to_owned());
            }
            Field::mono(&format!("{label} value"), value)
                .hint("value")
                .secret(is_secret_name(name))
                .width(width * 0.42)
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
    if Button::link("+ Variable").name(format!("Add {owner} variable")).clicked(ui) {
        rows.push(Default::default());
        ui.data_mut(|data| data.insert_temp(id, true));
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
