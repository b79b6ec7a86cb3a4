//! The page's pictures, as inline SVG.

use super::escaped;
use crate::document::{Axis, Flow, Graphic, Plot};

/// More labels than this would cover each other. The other points name themselves on hover.
const MOST_LABELS: usize = 8;

pub(super) fn graphic(graphic: Graphic) -> String {
    match graphic {
        Graphic::Interval { even, low, estimate, high } => interval(even, [low, estimate, high]),
        Graphic::Bar { share, .. } => bar(share),
        Graphic::NoBar => r#"<svg width="90" height="8"></svg>"#.to_owned(),
        Graphic::Heat(_) => String::new(),
    }
}

fn interval(even: f64, places: [f64; 3]) -> String {
    let x = |share: f64| 4.0 + 132.0 * share;
    let (even, [low, estimate, high]) = (x(even), places.map(x));
    format!(
        r#"<svg width="140" height="20"><line class="grid" x1="{even:.1}" x2="{even:.1}" y1="-6" y2="26"/><line x1="{low:.1}" x2="{high:.1}" y1="10" y2="10" stroke-width="2"/><circle cx="{estimate:.1}" cy="10" r="4"/></svg>"#
    )
}

fn bar(share: f64) -> String {
    format!(
        r#"<svg width="90" height="8"><rect class="grid" width="90" height="8" rx="2"/><rect class="accent" width="{:.1}" height="8" rx="2"/></svg>"#,
        90.0 * share
    )
}

pub(super) fn plot(plot: &Plot) -> String {
    let (left, right, top, bottom) = (72.0, 680.0, 28.0, 290.0);
    let [across, up] = &plot.axes;
    let share = |axis: &Axis, value: f64| (value - axis.range[0]) / (axis.range[1] - axis.range[0]);
    let x = |value: f64| left + (right - left) * share(across, value);
    let y = |value: f64| bottom - (bottom - top) * share(up, value);
    let line = |class: &str, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]| {
        format!(r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#)
    };
    let mut svg = label("muted", [(left + right) / 2.0, bottom + 34.0], "middle", &across.title);
    svg += &label("muted", [8.0, top - 14.0], "start", &up.title);
    for (value, text) in &across.marks {
        svg += &line("grid", [x(*value), top], [x(*value), bottom]);
        svg += &label("muted", [x(*value), bottom + 16.0], "middle", text);
    }
    for (value, text) in &up.marks {
        svg += &line("grid", [left, y(*value)], [right, y(*value)]);
        svg += &label("muted", [left - 6.0, y(*value) + 4.0], "end", text);
    }
    for drawn in &plot.lines {
        let places = Vec::from_iter(drawn.places.iter().map(|[across, up]| [x(*across), y(*up)]));
        svg.extend(places.windows(2).map(|ends| line("muted", ends[0], ends[1])));
        if let Some(([x1, y1], [x2, y2])) = places.first().zip(places.last()) {
            svg += &label("muted", [x1.midpoint(*x2) - 8.0, y1.midpoint(*y2) - 6.0], "end", &drawn.label);
        }
    }
    let mut taken: Vec<[f64; 2]> = Vec::new();
    for (rank, point) in plot.points.iter().enumerate() {
        let (cx, cy) = (x(point.place[0]), y(point.place[1]));
        let class = if rank == 0 { "good" } else { "accent" };
        let hint = escaped(&point.hint);
        svg += &format!(r#"<circle class="{class}" cx="{cx:.1}" cy="{cy:.1}" r="4.5"><title>{hint}</title></circle>"#);
        if rank < MOST_LABELS {
            let mut height = cy + 4.0;
            while taken.iter().any(|[x, y]| (x - cx).abs() < 70.0 && (y - height).abs() < 13.0) {
                height += 3.0;
            }
            taken.push([cx, height]);
            svg += &label(class, [cx + 9.0, height], "start", &point.label);
        }
    }
    format!(
        "<svg class=\"plot\" viewBox=\"0 0 760 330\" role=\"img\" aria-label=\"{}\">{svg}</svg>\n",
        escaped(&plot.name)
    )
}

fn label(class: &str, [x, y]: [f64; 2], anchor: &str, text: &str) -> String {
    format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escaped(text))
}

pub(super) fn flow(flow: &Flow) -> String {
    let rect = |class: &str, [x, y]: [f64; 2], [width, height]: [f64; 2]| {
        format!(r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="3"/>"#)
    };
    let mut svg = String::new();
    for node in &flow.nodes {
        let [[left, top], [right, bottom]] = node.corners.map(|corner| corner.map(f64::from));
        svg += &rect("grid", [left, top], [right - left, bottom - top]);
        svg += &label("", [left.midpoint(right), top.midpoint(bottom) + 4.0], "middle", &node.name);
    }
    for arrow in &flow.arrows {
        let [[left, y], [right, _]] = arrow.ends.map(|end| end.map(f64::from));
        let (fill, ink) = if arrow.is_marked { ("warning", "warning") } else { ("accent", "muted") };
        svg += &rect("grid", [left, y - 3.0], [right - left, 6.0]);
        svg.extend(arrow.share.map(|share| rect(fill, [left, y - 3.0], [(right - left) * share.min(1.0), 6.0])));
        svg += &label("", [left.midpoint(right), y - 8.0], "middle", &arrow.above);
        for (line, text) in (1..).zip(&arrow.below) {
            let place = [left.midpoint(right), y + 2.0 + 15.0 * f64::from(line)];
            svg += &label(if line == 1 { ink } else { "muted" }, place, "middle", text);
        }
    }
    let ([width, height], name) = (flow.size, escaped(&flow.name));
    format!("<svg width=\"{width}\" height=\"{height}\" role=\"img\" aria-label=\"{name}\">{svg}</svg>\n")
}
