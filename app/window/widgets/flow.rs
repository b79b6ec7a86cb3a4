//! Draws a document's blocks and arrows.

use egui::{Align2, Rect, Role, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, pos2, vec2};
use rgp_capture_core::document::Flow;

use crate::window::theme::{colors, font, size};

/// It is stretched to the width that there is.
pub fn flow_ui(ui: &mut Ui, flow: &Flow) {
    const MOST_STRETCH: f32 = 1.4;
    const LINE_HEIGHT: f32 = 15.0;
    let stretch = (ui.available_width() / flow.size[0]).min(MOST_STRETCH);
    let (rect, response) = ui.allocate_exact_size(vec2(flow.size[0] * stretch, flow.size[1]), Sense::hover());
    let place = |[x, y]: [f32; 2]| rect.min + vec2(x * stretch, y);
    let (colors, painter) = (colors(ui), ui.painter());
    for node in &flow.nodes {
        let node_rect = Rect::from_two_pos(place(node.corners[0]), place(node.corners[1]));
        painter.rect(node_rect, size::RADIUS, colors.control, colors.outline(), StrokeKind::Inside);
        painter.text(node_rect.center(), Align2::CENTER_CENTER, &node.name, font::strong(), colors.text);
    }
    for arrow in &flow.arrows {
        let [start, end] = arrow.ends.map(place);
        let (fill, ink) =
            if arrow.is_marked { (colors.warning, colors.warning) } else { (colors.accent, colors.muted) };
        painter.line_segment([start, end], Stroke::new(6.0, colors.control));
        if let Some(share) = arrow.share {
            painter.line_segment([start, start.lerp(end, share.min(1.0) as f32)], Stroke::new(6.0, fill));
        }
        let middle = pos2(start.x.midpoint(end.x), start.y);
        painter.text(middle - Vec2::Y * size::TIGHT, Align2::CENTER_BOTTOM, &arrow.above, font::body(), colors.text);
        for (line, text) in arrow.below.iter().enumerate() {
            let top = middle + Vec2::Y * (size::TIGHT + 2.0 + LINE_HEIGHT * line as f32);
            painter.text(top, Align2::CENTER_TOP, text, font::small(), if line == 0 { ink } else { colors.muted });
        }
    }
    response.widget_info(|| {
        let arrows = flow
            .arrows
            .iter()
            .map(|arrow| format!("{} to {}: {}, {}", arrow.from, arrow.to, arrow.above, arrow.below.join(", ")));
        WidgetInfo::labeled(Role::Image, true, format!("{}. {}", flow.name, Vec::from_iter(arrows).join("; ")))
    });
}
