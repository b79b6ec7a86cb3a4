//! Menus that drop from any button.

use egui::{Popup, Response, RichText, ScrollArea, Ui};

use crate::window::theme::{colors, size};

/// Opens when `button` is clicked.
pub fn menu(button: &Response, contents: impl FnOnce(&mut Ui)) {
    Popup::menu(button).gap(size::TIGHT).show(|ui| {
        ui.set_min_width(size::MENU);
        ui.spacing_mut().item_spacing.y = 1.0;
        let most = ui.content_rect().height() * 0.7;
        ScrollArea::vertical().max_height(most).min_scrolled_height(most).show(ui, contents);
    });
}

/// Returns whether it was clicked.
pub fn menu_item(ui: &mut Ui, label: &str, keys: Option<&str>, why_disabled: Option<&str>) -> bool {
    ui.spacing_mut().button_padding.x = size::GAP;
    let keys = RichText::new(keys.unwrap_or_default()).color(colors(ui).muted);
    let item = egui::Button::new(label).shortcut_text(keys).gap(size::MARGIN).wrap_mode(egui::TextWrapMode::Extend);
    let response = ui.add_enabled(why_disabled.is_none(), item).accessible_name(label);
    let is_clicked = response.on_disabled_hover_text(why_disabled.unwrap_or_default()).clicked();
    if is_clicked {
        ui.close();
    }
    is_clicked
}
