//! Every variant's arithmetic rate against its intensity, under the GPU's roofs.

use std::collections::HashSet;

use egui::{Align2, Rect, Role, Stroke, Ui, Vec2, WidgetInfo, vec2};
use egui_plot::{Line, PlotTransform, Points};
use rgp_capture_core::document::{PlotLine, PlotPoint};

use super::controls::{card_title, padded_card};
use super::plot::{on_screen, plot, pointed_at};
use super::view::View;
use crate::window::theme::{colors, font, size};

/// The best few have a colour and a name. The others name themselves on hover.
const MOST_NAMED: usize = 6;

pub fn card_ui(ui: &mut Ui, view: &mut View) {
    let Some((roofline, chart)) = view.report.roofline.as_ref().zip(view.loaded.chart.as_ref()) else { return };
    let colors = colors(ui);
    let is_selected = |point: &PlotPoint| view.selected.is_some_and(|variant| variant.name == point.label);
    let selected = chart.points.iter().position(is_selected);
    let best = (0..chart.points.len().min(MOST_NAMED)).filter(|at| Some(*at) != selected);
    let color = |at: usize| if at < MOST_NAMED { colors.series(at) } else { colors.text };
    let named: Vec<_> = selected.into_iter().chain(best).map(|at| (&chart.points[at], color(at))).collect();

    // Points that are closer than a thirtieth of a power of ten look like one.
    let mut taken = HashSet::new();
    let crowd = chart.points.iter().skip(MOST_NAMED).map(|point| point.place);
    let crowd = Vec::from_iter(crowd.filter(|place| taken.insert(place.map(|value| (value * 30.0) as i32))));

    padded_card(ui, ui.available_height(), |ui| {
        card_title(ui, "Roofline", |_| ());
        let caption = ui.painter().layout(roofline.caption.clone(), font::small(), colors.muted, ui.available_width());
        let shown = plot(ui, "roofline", &chart.axes, caption.size().y + size::GAP).show(ui, |plot| {
            for roof in &chart.lines {
                plot.line(Line::new("", roof.places.clone()).stroke(Stroke::new(1.5, colors.text)));
            }
            plot.points(Points::new("", crowd.clone()).color(colors.neutral).radius(3.0));
            for (point, color) in named.iter().rev() {
                plot.points(Points::new("", point.place).color(*color).radius(5.0));
            }
        });
        ui.label(caption);

        let transform = &shown.transform;
        let dot = |point: &PlotPoint| Rect::from_center_size(on_screen(transform, point.place), Vec2::splat(10.0));
        let mut taken: Vec<Rect> = named.iter().map(|(point, _)| dot(point)).collect();
        taken.extend(chart.lines.iter().map(|roof| roof_label_ui(ui, transform, roof)));
        // In a crowd, more names would only cover points.
        let most_names = if crowd.len() > 2 * MOST_NAMED { 1 } else { named.len() };
        for (point, color) in &named[..most_names] {
            name_ui(ui, &point.label, *color, dot(point), *transform.frame(), &mut taken);
        }
        if let Some(at) = selected {
            ui.painter().circle_stroke(dot(&chart.points[at]).center(), 7.0, Stroke::new(1.5, colors.text));
        }
        shown.response.widget_info(|| {
            let points: Vec<String> = named.iter().map(|(point, _)| point.hint.clone()).collect();
            WidgetInfo::labeled(Role::Image, true, format!("Roofline. {}", points.join("; ")))
        });
        if let Some(point) =
            pointed_at(&shown.response, transform, chart.points.iter().map(|point| (point.place, point)))
            && shown.response.on_hover_text_at_pointer(point.hint.clone()).clicked()
        {
            view.select(ui, &point.label);
        }
    });
}

fn roof_label_ui(ui: &Ui, transform: &PlotTransform, roof: &PlotLine) -> Rect {
    let [start, end] = [0, 1].map(|end| on_screen(transform, roof.places[end]));
    let (place, anchor) = match end.y < start.y {
        true => (start.lerp(end, 0.6) - Vec2::splat(size::TIGHT), Align2::RIGHT_BOTTOM),
        false => (end - vec2(0.0, size::TIGHT), Align2::RIGHT_BOTTOM),
    };
    ui.painter().text(place, anchor, &roof.label, font::small(), colors(ui).muted)
}

/// Puts the name on the first side of its dot where it covers nothing, if there is one.
fn name_ui(ui: &Ui, name: &str, color: egui::Color32, dot: Rect, frame: Rect, taken: &mut Vec<Rect>) {
    let galley = ui.painter().layout_no_wrap(format!("{name:.28}"), font::small(), color);
    let around = dot.expand2(vec2(size::TIGHT + 1.0, 2.0));
    let sides = [
        Align2::LEFT_CENTER.anchor_size(around.right_center(), galley.size()),
        Align2::CENTER_TOP.anchor_size(around.center_bottom(), galley.size()),
        Align2::RIGHT_CENTER.anchor_size(around.left_center(), galley.size()),
        Align2::CENTER_BOTTOM.anchor_size(around.center_top(), galley.size()),
        Align2::LEFT_TOP.anchor_size(around.right_bottom(), galley.size()),
        Align2::RIGHT_TOP.anchor_size(around.left_bottom(), galley.size()),
    ];
    let is_free = |side: &Rect| frame.contains_rect(*side) && !taken.iter().any(|other| other.intersects(*side));
    if let Some(side) = sides.into_iter().find(is_free) {
        ui.painter().galley(side.min, galley, color);
        taken.push(side);
    }
}
