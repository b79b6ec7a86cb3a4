//! Lays out the first page: the ranking above, and the reasons in cards below.

use egui::{Align, Layout, Margin, Rect, RichText, ScrollArea, Ui, UiBuilder};

use super::ranking::Ranking;
use super::{View, figures, limits, roofline, why};
use crate::window::theme::{colors, font, size};
use crate::window::widgets::{card, page_keys, split_row};

/// The most of the page that the ranking takes.
const RANKING_SHARE: f32 = 0.42;
const LEFT_SHARE: f32 = 0.55;
const LEAST_FOR_TWO_CARDS: f32 = 400.0;
const LEAST_FOR_THREE_CARDS: f32 = 1150.0;

pub fn ui(ui: &mut Ui, view: &mut View, ranking: &mut Ranking) {
    ranking.ui(ui, view, ui.available_height() * RANKING_SHARE);
    let Some(selected) = view.selected else { return };
    let rest = ui.available_rect_before_wrap();
    let against = view.against.filter(|_| selected.kernel.is_some());
    let has_roofline = view.loaded.chart.is_some();
    match against {
        // A low window has no room for one card above another.
        Some(against)
            if has_roofline && rest.height() < LEAST_FOR_TWO_CARDS && rest.width() > LEAST_FOR_THREE_CARDS =>
        {
            let (left, rest) = split(rest, 0.38);
            let (middle, right) = split(rest, 0.48);
            scrolling(ui, left, "why", |ui| why::card_ui(ui, view, against, selected, left.height()));
            scrolling(ui, middle, "limits", |ui| limits::card_ui(ui, view, selected, middle.height()));
            roofline::card_ui(&mut pane(ui, right, "roofline"), view);
        }
        Some(against) if !has_roofline => {
            let (left, right) = split(rest, LEFT_SHARE);
            scrolling(ui, left, "why", |ui| why::card_ui(ui, view, against, selected, left.height()));
            scrolling(ui, right, "limits", |ui| limits::card_ui(ui, view, selected, right.height()));
        }
        _ => {
            let (left, right) = split(rest, LEFT_SHARE);
            scrolling(ui, left, "reasons", |ui| {
                let top = ui.cursor().top();
                if let Some(against) = against {
                    why::card_ui(ui, view, against, selected, 0.0);
                }
                limits::card_ui(ui, view, selected, left.height() - (ui.cursor().top() - top));
            });
            let ui = &mut pane(ui, right, "beside the reasons");
            if has_roofline { roofline::card_ui(ui, view) } else { figures::card_ui(ui, selected) }
        }
    }
}

fn split(rect: Rect, share: f32) -> (Rect, Rect) {
    let (left, right) = rect.split_left_right_at_x((rect.left() + rect.width() * share).round());
    (left.with_max_x(left.right() - size::TIGHT), right.with_min_x(right.left() + size::TIGHT))
}

fn pane(ui: &mut Ui, rect: Rect, name: &str) -> Ui {
    ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect).layout(Layout::top_down(Align::Min)))
}

fn scrolling(ui: &mut Ui, rect: Rect, name: &str, contents: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().id_salt(name).auto_shrink(false).show(&mut pane(ui, rect, name), |ui| {
        contents(ui);
        page_keys(ui);
    });
}

/// A card that is at least `height` tall.
pub fn padded_card(ui: &mut Ui, height: f32, contents: impl FnOnce(&mut Ui)) {
    let frame = card(ui).inner_margin(Margin::symmetric(size::PAD as i8, size::GAP as i8));
    let inner_height = (height - frame.total_margin().sum().y).floor().max(0.0);
    frame.show(ui, |ui| {
        ui.take_available_width();
        ui.set_min_height(inner_height);
        ui.spacing_mut().item_spacing.y = size::TIGHT;
        ui.spacing_mut().interact_size.y = 0.0;
        contents(ui);
    });
}

/// A card's first line, with `more` on its right.
pub fn card_title(ui: &mut Ui, title: &str, more: impl FnOnce(&mut Ui)) {
    let title = |ui: &mut Ui| {
        let text = RichText::new(title.to_uppercase()).font(font::section()).extra_letter_spacing(0.7);
        let label = ui.add(egui::Label::new(text.color(colors(ui).muted)).truncate());
        label.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, title));
    };
    split_row(ui, size::CHIP, title, more);
}
