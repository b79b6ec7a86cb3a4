//! Every figure of a variant, beside another's if there is one.

use egui::Ui;
use rgp_capture_core::report::{VariantReport, Why};
use rgp_capture_profile::analysis::{definition, importance};

use super::why::change_tone;
use crate::window::theme::size;
use crate::window::widgets::{Button, Column, Table, Text, card, dialog, dialog_buttons};

pub fn card_ui(ui: &mut Ui, variant: &VariantReport) {
    let height = ui.available_height() - 2.0;
    card(ui).show(ui, |ui| {
        ui.set_min_height(height.max(0.0));
        table_ui(ui, None, variant, height);
    });
}

/// Returns whether it stays open.
pub fn dialog_ui(ui: &Ui, from: Option<&VariantReport>, to: &VariantReport) -> bool {
    let mut is_closed = false;
    let is_dismissed = dialog(ui, "All figures", size::WIDE_DIALOG, |ui| {
        let height = (ui.content_rect().height() - 220.0).max(120.0);
        card(ui).show(ui, |ui| table_ui(ui, from, to, height));
        is_closed = dialog_buttons(ui, |ui| Button::new("Close").on_enter().clicked(ui));
    });
    !is_dismissed && !is_closed
}

fn table_ui(ui: &mut Ui, from: Option<&VariantReport>, to: &VariantReport, most_height: f32) {
    let sides: Vec<&VariantReport> = from.into_iter().chain([to]).collect();
    let mut ids: Vec<&str> = sides.iter().flat_map(|side| side.figures.0.keys()).map(String::as_str).collect();
    ids.sort_by_cached_key(|id| (sides.iter().all(|side| side.figures.value(id).is_none()), importance(id), *id));
    ids.dedup();
    let changes = from.map(|from| Why::between(from, to).all).unwrap_or_default();

    let mut columns = vec![Column::flexible("Figure", 150.0, 2.0)];
    columns.extend(sides.iter().map(|side| Column::flexible(&side.name, 100.0, 1.0).right()));
    columns.extend(from.map(|_| Column::fixed("Change", 130.0).right()));
    let value = |side: &VariantReport, id: &str| match (side.figures.value(id), side.unknown.get(id)) {
        (Some(value), _) => Ok(definition(id).show(value)),
        (None, Some(reason)) => Err(format!("unknown: {reason}")),
        (None, None) => Err("not measured".to_owned()),
    };
    let name = |row: usize| {
        let values: Vec<String> = sides.iter().map(|side| value(side, ids[row]).unwrap_or_else(|why| why)).collect();
        format!("{}: {}", definition(ids[row]).label, values.join(" and "))
    };
    let table = Table::new("Figures", &columns, ids.len()).row_height(size::COMPACT_ROW).most_height(most_height);
    table.show(ui, name, |ui, row, column| {
        let id = ids[row];
        match column.checked_sub(1).map(|side| sides.get(side).map(|side| value(side, id))) {
            None => {
                let label = Text::new(&definition(id).label).show(ui).on_hover_text(format!("{id} in exports"));
                to.caveat_of(id).map_or(label, |caveat| Text::new(caveat).muted().show(ui))
            }
            Some(Some(Ok(value))) => Text::new(&value).show(ui),
            Some(Some(Err(why))) => Text::new(&why).muted().show(ui),
            Some(None) => match changes.iter().find(|change| change.id == id) {
                Some(change) => Text::new(&change.text).tone(change_tone(change)).show(ui),
                None => return,
            },
        };
    });
}
