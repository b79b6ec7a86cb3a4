//! Modal dialogs: a title, a body that scrolls, and a row of buttons.

use egui::{Align, Context, Event, Id, Key, Layout, Modal, Modifiers, ScrollArea, Ui, vec2};

use super::{Button, Text, page_keys, settle_size, split_row};
use crate::window::theme::{colors, font, size};

/// Returns true when Escape or the corner button dismisses it. A click outside does not, since
/// that would throw away what was typed.
#[must_use]
pub fn dialog(ctx: &Context, title: &str, width: f32, contents: impl FnOnce(&mut Ui)) -> bool {
    let style = ctx.global_style();
    let frame = egui::Frame::popup(&style).inner_margin(size::MARGIN + size::TIGHT);
    let modal = Modal::new(Id::unique(("dialog", title))).frame(frame).backdrop_color(colors(ctx).backdrop);
    let shown = modal.show(ctx, |ui| {
        ui.set_width(width.min(ctx.content_rect().width() - 6.0 * size::MARGIN));
        if !is_in_dialog(ui) {
            ui.data_mut(|data| data.insert_temp(just_opened(), true));
        }
        let title_ui = |ui: &mut Ui| Text::new(title).font(font::heading()).show(ui);
        let close_ui = |ui: &mut Ui| Button::quiet("✕").name("Close dialog").width(size::CHIP).clicked(ui);
        let (_, closed) = split_row(ui, size::CONTROL, title_ui, close_ui);
        contents(ui);
        settle_size(ui);
        closed
    });
    let has_keyboard = shown.is_top_modal && !shown.any_popup_open;
    shown.inner || has_keyboard && ctx.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Escape))
}

fn just_opened() -> Id {
    Id::unique("the dialog has just opened")
}

/// False in a dialog's first frame, when the key that opened it may still be down.
fn is_in_dialog(ui: &Ui) -> bool {
    ui.memory(|memory| memory.top_modal_layer()) == Some(ui.layer_id())
}

/// True once, for the first field of a dialog that has just opened.
pub(super) fn offers_focus(ui: &Ui) -> bool {
    is_in_dialog(ui) && ui.is_enabled() && ui.data_mut(|data| data.remove_temp(just_opened())).unwrap_or(false)
}

/// Whether Enter was pressed in a dialog, with no control to take it. A field lets go on Enter.
pub(super) fn is_entered(ui: &Ui) -> bool {
    let is_enter = |event: &Event| matches!(event, Event::Key { key: Key::Enter, pressed: true, repeat: false, .. });
    let is_held = ui.data(|data| data.get_temp(held_enter())) == Some(ui.cumulative_pass_nr());
    is_in_dialog(ui)
        && ui.memory(|memory| memory.focused().is_none())
        && (is_held || ui.input(|input| input.events.iter().any(is_enter)))
}

/// Keeps an Enter for the next pass only, so that it lapses when its button goes.
pub(super) fn hold_enter(ui: &Ui) {
    let next_pass = ui.cumulative_pass_nr() + 1;
    ui.data_mut(|data| data.insert_temp(held_enter(), next_pass));
}

fn held_enter() -> Id {
    Id::unique("the pass for which Enter is held")
}

/// Scrolls when the window is too low for it.
pub fn dialog_body<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let above = ui.min_rect().height();
    let most = (ui.content_rect().height() - above - 172.0).max(120.0);
    // The bar would otherwise lie over the right edge of the contents.
    ui.spacing_mut().scroll.floating_allocated_width = size::PAD;
    let area = ScrollArea::vertical().max_height(most).min_scrolled_height(most);
    area.auto_shrink([false, true])
        .show(ui, |ui| {
            let inner = contents(ui);
            page_keys(ui);
            inner
        })
        .inner
}

/// The buttons of a dialog with nothing to decide. Returns whether it is done with.
pub fn close_button(ui: &mut Ui) -> bool {
    dialog_buttons(ui, |ui| Button::new("Close").on_enter().clicked(ui))
}

/// Laid out from the right, so add the main button first.
pub fn dialog_buttons<R>(ui: &mut Ui, buttons: impl FnOnce(&mut Ui) -> R) -> R {
    ui.add_space(size::GAP);
    let row = vec2(ui.available_width(), size::CONTROL);
    ui.allocate_ui_with_layout(row, Layout::right_to_left(Align::Center), buttons).inner
}
