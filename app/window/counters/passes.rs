//! The table of blocks by passes, with the event in each slot.

use egui::{Align, Layout, Rect, ScrollArea, Stroke, Ui, UiBuilder, pos2, vec2};
use rgp_capture_model::words::counted;
use rgp_capture_profile::counters::{BlockRow, PassPlan, Role, Slot};

use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{Text, card};

const BLOCK_WIDTH: f32 = 120.0;
const PASS_WIDTHS: (f32, f32) = (250.0, 440.0);
const EVENT_WIDTH: f32 = 28.0;

pub fn ui(ui: &mut Ui, plan: &PassPlan) {
    let passes = plan.passes.len();
    card(ui).show(ui, |ui| {
        let room = ui.available_width();
        let column = ((room - BLOCK_WIDTH) / passes as f32).clamp(PASS_WIDTHS.0, PASS_WIDTHS.1).floor();
        let width = room.max(BLOCK_WIDTH + column * passes as f32);
        ScrollArea::horizontal().show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let (_, header) = ui.allocate_space(vec2(width, size::COMPACT_ROW));
            let titles = (1..=passes).map(|pass| format!("Pass {pass}"));
            for (at, title) in ["Block".to_owned()].into_iter().chain(titles).enumerate() {
                let cell = Rect::from_x_y_ranges(span(header, at, column), header.y_range());
                Text::new(&title).font(font::small()).muted().show(&mut line(ui, cell));
                if at > 0 {
                    Text::new("event").font(font::small()).muted().show(&mut line_from_right(ui, cell));
                }
            }
            for row in &plan.table() {
                block_ui(ui, row, width, column);
            }
        });
    });
}

/// Column 0 names the block; the passes follow.
fn span(row: Rect, at: usize, column: f32) -> egui::Rangef {
    let left = row.left() + at.checked_sub(1).map_or(0.0, |pass| BLOCK_WIDTH + column * pass as f32);
    egui::Rangef::new(left, left + if at == 0 { BLOCK_WIDTH } else { column }).shrink(size::PAD)
}

fn line(ui: &mut Ui, rect: Rect) -> Ui {
    ui.new_child(UiBuilder::new().max_rect(rect).layout(Layout::left_to_right(Align::Center)))
}

fn line_from_right(ui: &mut Ui, rect: Rect) -> Ui {
    ui.new_child(UiBuilder::new().max_rect(rect).layout(Layout::right_to_left(Align::Center)))
}

fn block_ui(ui: &mut Ui, row: &BlockRow, width: f32, column: f32) {
    let lines = row.passes.iter().map(Vec::len).max().unwrap_or(1);
    let (_, rect) = ui.allocate_space(vec2(width, lines as f32 * size::LOG_ROW + size::GAP));
    let rule = Stroke::new(1.0, colors(ui).rule);
    ui.painter().hline(rect.x_range(), rect.top() + 0.5, rule);
    let cell = |at: usize, slot: usize| {
        let (span, top) = (span(rect, at, column), rect.top() + size::TIGHT + slot as f32 * size::LOG_ROW);
        Rect::from_min_size(pos2(span.min, top), vec2(span.span(), size::LOG_ROW))
    };
    let mut name = line(ui, cell(0, 0));
    Text::strong(&row.block).show(&mut name);
    Text::new(&counted(row.slots, "slot")).font(font::small()).muted().show(&mut name);
    for (at, slots) in (1..).zip(&row.passes) {
        ui.painter().vline(cell(at, 0).left() - size::PAD, rect.y_range(), rule);
        for (place, slot) in slots.iter().enumerate() {
            slot_ui(ui, slot, cell(at, place));
        }
    }
}

fn slot_ui(ui: &mut Ui, slot: &Slot, rect: Rect) {
    let (text, tone, hint) = match slot.role {
        Role::Count => (slot.counter.clone(), Tone::Plain, None),
        Role::Accumulate => ("↳ accumulator".to_owned(), Tone::Muted, Some("Adds up the level above it over time")),
        Role::Control => (
            format!("{} (control)", slot.counter),
            Tone::Muted,
            Some("Never zero, so it tells true zeros from counters that are switched off"),
        ),
    };
    let (name, event) = rect.split_left_right_at_x(rect.right() - EVENT_WIDTH);
    let shown = Text::mono(&text).tone(tone).show(&mut line(ui, name));
    if let Some(hint) = hint {
        shown.on_hover_text(hint);
    }
    if slot.role != Role::Accumulate {
        let id = Text::mono(&slot.event.to_string()).muted().show(&mut line_from_right(ui, event));
        id.on_hover_text("The event that this slot is programmed to");
    }
}
