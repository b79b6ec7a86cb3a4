//! Lays out the first page: the ranking above, and the reasons in cards below.

use egui::{Align, Layout, Margin, Rect, RichText, ScrollArea, Ui, UiBuilder};

use super::ranking::Ranking;
use super::{View, figures, limits, roofline, why};
use crate::window::theme::{colors, font, size};
use crate::window::widgets::{card, page_keys, split_row};

/// The most of the page that the ranking takes.
const RANKING_SHARE: f32 = 0.42;
const LEFT_SHARE: f32 = 0.55;

pub fn ui(ui: &mut Ui, view: &mut View, ranking: &mut Ranking) {
    ranking.ui(ui, view, ui.available_height() * RANKING_SHARE);
    let Some(selected) = view.selected else { return };
    let rest = ui.available_rect_before_wrap();
    let (left, right) = rest.split_left_right_at_fraction(LEFT_SHARE);
    let (left, right) = (left.with_max_x(left.right() - size::TIGHT), right.with_min_x(right.left() + size::TIGHT));
    let against = view.against.filter(|_| selected.kernel.is_some());

    let has_roofline = view.loaded.chart.is_some();
    scrolling(ui, left, "reasons", |ui| {
        if let Some(against) = against {
            why::card_ui(ui, view, against, selected, if has_roofline { 0.0 } else { left.height() });
        }
        if has_roofline || against.is_none() {
            let used = ui.cursor().top() - ui.min_rect().top();
            limits::card_ui(ui, view, selected, left.height() - used);
        }
    });
    if has_roofline {
        roofline::card_ui(&mut pane(ui, right, "roofline"), view);
    } else if against.is_some() {
        scrolling(ui, right, "limits", |ui| limits::card_ui(ui, view, selected, right.height()));
    } else {
        figures::card_ui(&mut pane(ui, right, "figures"), selected);
    }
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
