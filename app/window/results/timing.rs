//! Each variant's kernel time as a box plot on one scale.

use egui::{Align2, Rect, Role, Sense, Stroke, Ui, WidgetInfo, vec2};
use rgp_capture_core::model::numbers::{duration, figure};
use rgp_capture_core::model::words::counted;
use rgp_capture_core::summary::VariantSummary;
use rgp_capture_core::summary::timing::Spread;

use super::{cell, legend_ui};
use crate::window::theme::{colors, font, size};
use crate::window::widgets::Text;

const NAME_WIDTH: f32 = 190.0;
const FIGURES_WIDTH: f32 = 290.0;

pub fn ui(ui: &mut Ui, variants: &[VariantSummary]) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let spreads = || variants.iter().filter_map(|variant| variant.timing);
    let step = round_step(spreads().map(|spread| spread.max_ns).fold(1.0, f64::max));
    let ticks = spreads().map(|spread| (spread.max_ns / step).ceil()).fold(1.0, f64::max);
    let fastest = spreads().map(|spread| spread.median_ns).fold(f64::INFINITY, f64::min);

    let height = size::ROW * variants.len() as f32;
    let (_, whole) = ui.allocate_space(vec2(ui.available_width(), height + size::LOG_ROW + size::TIGHT));
    let (names, rest) = whole.split_left_right_at_x(whole.left() + NAME_WIDTH.min(whole.width() * 0.2));
    let (plot, figures) = rest.split_left_right_at_x(whole.right() - FIGURES_WIDTH.min(whole.width() * 0.4));
    let plot = plot.shrink2(vec2(size::CONTROL, 0.0));
    let x_of = |ns: f64| plot.left() + plot.width() * (ns / (step * ticks)) as f32;
    for ns in (0..=ticks as u32).map(|tick| step * f64::from(tick)) {
        ui.painter().vline(x_of(ns), plot.top()..=plot.top() + height, Stroke::new(1.0, colors(ui).rule));
        let label = if ns == 0.0 { "0".to_owned() } else { duration(ns) };
        ui.painter().text(
            egui::pos2(x_of(ns), plot.bottom()),
            Align2::CENTER_BOTTOM,
            label,
            font::small(),
            colors(ui).muted,
        );
    }
    let key = figures.with_min_y(figures.bottom() - size::LOG_ROW);
    Text::new("Median, middle half and full range").font(font::small()).muted().show(&mut cell(ui, key));

    for (index, variant) in variants.iter().enumerate() {
        let top = whole.top() + size::ROW * index as f32;
        let row = |column: Rect| Rect::from_x_y_ranges(column.x_range(), top..=top + size::ROW);
        legend_ui(&mut cell(ui, row(names)), index, &variant.name);
        let mut figures = cell(ui, row(figures));
        let Some(spread) = variant.timing else {
            Text::new("not collected").muted().show(&mut figures);
            continue;
        };
        box_ui(ui, row(plot), index, &variant.name, spread, &x_of);
        Text::strong(&duration(spread.median_ns)).show(&mut figures);
        let against = match spread.median_ns / fastest {
            ratio if spreads().count() < 2 || !ratio.is_finite() => String::new(),
            1.0 => "fastest · ".to_owned(),
            ratio => format!("{}× as long · ", figure(ratio)),
        };
        Text::new(&(against + &counted(spread.launches, "launch"))).muted().show(&mut figures);
    }
}

/// 1, 2 or 5 times a power of ten, such that at most five steps reach `most`.
fn round_step(most: f64) -> f64 {
    let power = 10_f64.powf((most / 5.0).log10().floor());
    [1.0, 2.0, 5.0].map(|first| first * power).into_iter().find(|step| step * 5.0 >= most).unwrap_or(power * 10.0)
}

fn box_ui(ui: &mut Ui, row: Rect, index: usize, name: &str, spread: Spread, x_of: &dyn Fn(f64) -> f32) {
    let color = colors(ui).series(index);
    let (whisker, middle) = (Stroke::new(1.5, color), row.center().y);
    let around = |half: f32| middle - half..=middle + half;
    let up_to_median = Rect::from_x_y_ranges(x_of(0.0)..=x_of(spread.median_ns), around(size::BAR));
    ui.painter().rect_filled(up_to_median, 2.0, color.gamma_multiply(0.2));
    ui.painter().hline(x_of(spread.min_ns)..=x_of(spread.max_ns), middle, whisker);
    for end in [spread.min_ns, spread.max_ns] {
        ui.painter().vline(x_of(end), around(size::TIGHT), whisker);
    }
    let half = x_of(spread.lower_quartile_ns) - 1.0..=x_of(spread.upper_quartile_ns) + 1.0;
    ui.painter().rect_filled(Rect::from_x_y_ranges(half, around(size::BAR)), 2.0, color);
    ui.painter().vline(x_of(spread.median_ns), around(size::GAP), Stroke::new(1.5, colors(ui).text));

    let [min, lower, median, upper, max] =
        [spread.min_ns, spread.lower_quartile_ns, spread.median_ns, spread.upper_quartile_ns, spread.max_ns]
            .map(duration);
    let words = format!("{name}: median {median}; middle half {lower} to {upper}; range {min} to {max}");
    let response = ui.interact(row, egui::Id::unique(("spread", index)), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &words));
    response.on_hover_text_at_pointer(words);
}
