//! Every variant's arithmetic rate against its intensity, under the GPU's roofs.

use std::collections::HashSet;

use egui::{Align2, Rect, Role, Stroke, Ui, Vec2, WidgetInfo, vec2};
use egui_plot::{Line, PlotTransform, Points};
use rgp_capture_core::report::{Point, Roof, Roofline};
use rgp_capture_model::numbers::{figure, power_of_ten, with_unit};

use super::View;
use super::overview::{card_title, padded_card};
use super::plot::{Axis, on_screen, plot, pointed_at};
use crate::window::theme::{colors, font, size};

/// The best few have a colour and a name. The others name themselves on hover.
const MOST_NAMED: usize = 6;
/// Points that are closer than one such part of a power of ten look like one.
const PARTS_OF_A_DECADE: f64 = 30.0;

/// What a roofline needs of all its points.
pub struct Chart {
    axes: [Axis; 2],
    roofs: Vec<Roof>,
    /// The places of the points that have no name.
    crowd: Vec<[f64; 2]>,
}

fn place(point: &Point) -> [f64; 2] {
    [point.flops_per_byte.log10(), point.gflops.log10()]
}

impl Chart {
    pub fn of(roofline: &Roofline) -> Self {
        let [across, up] = roofline.ranges();
        let mut taken = HashSet::new();
        let crowd = roofline.points.iter().skip(MOST_NAMED).map(place);
        Self {
            axes: [
                Axis::logarithmic("FLOPs for each byte", across, power_of_ten),
                Axis::logarithmic("GFLOP/s", up, power_of_ten),
            ],
            roofs: roofline.roofs(),
            crowd: crowd.filter(|at| taken.insert(at.map(|value| (value * PARTS_OF_A_DECADE) as i32))).collect(),
        }
    }
}

fn describe(point: &Point) -> String {
    let rate = with_unit(point.gflops, "GFLOP/s");
    format!("{}: {rate} at {} FLOPs for each byte", point.variant, figure(point.flops_per_byte))
}

pub fn card_ui(ui: &mut Ui, view: &mut View) {
    let Some((roofline, chart)) = view.report.roofline.as_ref().zip(view.loaded.chart.as_ref()) else { return };
    let colors = colors(ui);
    let is_selected = |point: &Point| view.selected.is_some_and(|variant| variant.name == point.variant);
    let selected = roofline.points.iter().position(is_selected);
    let best = (0..roofline.points.len().min(MOST_NAMED)).filter(|at| Some(*at) != selected);
    let color = |at: usize| if at < MOST_NAMED { colors.series(at) } else { colors.text };
    let named: Vec<_> = selected.into_iter().chain(best).map(|at| (&roofline.points[at], color(at))).collect();

    padded_card(ui, ui.available_height(), |ui| {
        card_title(ui, "Roofline", |_| ());
        let caption = ui.painter().layout(roofline.caption.clone(), font::small(), colors.muted, ui.available_width());
        let shown = plot(ui, "roofline", &chart.axes, caption.size().y + size::GAP).show(ui, |plot| {
            for roof in &chart.roofs {
                let ends = roof.ends.map(|end| end.map(f64::log10));
                plot.line(Line::new("", ends.to_vec()).stroke(Stroke::new(1.5, colors.text)));
            }
            plot.points(Points::new("", chart.crowd.clone()).color(colors.neutral).radius(3.0));
            for (point, color) in named.iter().rev() {
                plot.points(Points::new("", place(point)).color(*color).radius(5.0));
            }
        });
        ui.label(caption);

        let transform = &shown.transform;
        let dot = |point| Rect::from_center_size(on_screen(transform, place(point)), Vec2::splat(10.0));
        let mut taken: Vec<Rect> = named.iter().map(|(point, _)| dot(point)).collect();
        taken.extend(chart.roofs.iter().map(|roof| roof_label_ui(ui, transform, roof)));
        // In a crowd, more names would only cover points.
        let most_names = if chart.crowd.len() > 2 * MOST_NAMED { 1 } else { named.len() };
        for (point, color) in &named[..most_names] {
            name_ui(ui, &point.variant, *color, dot(point), *transform.frame(), &mut taken);
        }
        if let Some(at) = selected {
            ui.painter().circle_stroke(dot(&roofline.points[at]).center(), 7.0, Stroke::new(1.5, colors.text));
        }
        shown.response.widget_info(|| {
            let points: Vec<String> = named.iter().map(|(point, _)| describe(point)).collect();
            WidgetInfo::labeled(Role::Image, true, format!("Roofline. {}", points.join("; ")))
        });
        if let Some(point) =
            pointed_at(&shown.response, transform, roofline.points.iter().map(|point| (place(point), point)))
            && shown.response.on_hover_text_at_pointer(describe(point)).clicked()
        {
            view.select(ui, &point.variant);
        }
    });
}

fn roof_label_ui(ui: &Ui, transform: &PlotTransform, roof: &Roof) -> Rect {
    let [start, end] = roof.ends.map(|end| on_screen(transform, end.map(f64::log10)));
    let (place, anchor) = match roof.is_memory {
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
