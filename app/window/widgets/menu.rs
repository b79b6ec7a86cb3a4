//! Menus that drop from any button.

use egui::{FocusDirection, Key, Popup, Response, RichText, ScrollArea, Ui};

use crate::window::theme::{colors, size};

/// Opens the menu of `button` as if Enter had been pressed on it.
pub fn open_menu_by_keyboard(button: &Response) {
    button.ctx.data_mut(|data| data.insert_temp(button.id.with("opened by keyboard"), true));
    Popup::open_id(&button.ctx, Popup::default_response_id(button));
}

/// Opens when `button` is clicked.
pub fn menu(button: &Response, contents: impl FnOnce(&mut Ui)) {
    let by_keyboard = button.id.with("opened by keyboard");
    if button.clicked() {
        let has_focus = button.has_focus();
        button.ctx.data_mut(|data| data.insert_temp(by_keyboard, has_focus));
    }
    Popup::menu(button).gap(size::TIGHT).show(|ui| {
        if ui.data(|data| data.get_temp(by_keyboard)).unwrap_or(false) {
            hold_keyboard(ui);
        }
        ui.set_min_width(size::MENU);
        ui.spacing_mut().item_spacing.y = 1.0;
        let most = ui.content_rect().height() * 0.7;
        ScrollArea::vertical().max_height(most).min_scrolled_height(most).show(ui, contents);
    });
}

/// Left to egui, an arrow key goes to the nearest control, which may lie under the menu.
fn hold_keyboard(ui: &Ui) {
    let pressed = |key| ui.input(|input| input.key_pressed(key));
    let (up, down, aside) =
        (pressed(Key::ArrowUp), pressed(Key::ArrowDown), pressed(Key::ArrowLeft) || pressed(Key::ArrowRight));
    let is_leaving = pressed(Key::Escape);
    ui.memory_mut(|memory| {
        let is_held = memory.top_modal_layer() == Some(ui.layer_id());
        memory.set_modal_layer(ui.layer_id());
        if up {
            memory.move_focus(FocusDirection::Previous);
        } else if down || is_held && !is_leaving && memory.focused().is_none() {
            memory.move_focus(FocusDirection::Next);
        } else if aside {
            memory.move_focus(FocusDirection::None);
        }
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
