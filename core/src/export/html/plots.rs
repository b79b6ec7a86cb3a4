//! The page's plots, as inline SVG.

use super::escaped;
use crate::report::Roofline;
use rgp_capture_model::numbers::{figure, power_of_ten};
use rgp_capture_profile::analysis::{Change, Verdict};

/// More labels than this would cover each other. The other points name themselves on hover.
const MOST_LABELS: usize = 8;

/// A ratio with its interval, on a logarithmic scale from 1 / `widest` to `widest`.
pub(crate) fn interval(verdict: Option<Verdict>, widest: f64) -> String {
    let x = |ratio: f64| 80.0 + 76.0 * (ratio.ln() / widest.ln()).clamp(-1.0, 1.0);
    let ratio = verdict.map_or(1.0, |verdict| verdict.ratio);
    let (low, high) = verdict.and_then(|verdict| verdict.low.zip(verdict.high)).unwrap_or((ratio, ratio));
    let title = if low < high { format!("{ratio:.3}, between {low:.3} and {high:.3}") } else { format!("{ratio:.3}") };
    format!(
        r#"<svg width="160" height="20" role="img"><title>{title}</title><line class="grid" x1="80" x2="80" y1="-6" y2="26"/><line x1="{:.1}" x2="{:.1}" y1="10" y2="10" stroke-width="2"/><circle cx="{:.1}" cy="10" r="4"/></svg>"#,
        x(low),
        x(high),
        x(ratio)
    )
}

/// A figure before and after, as two bars.
pub(crate) fn bars(change: &Change) -> String {
    let most = if change.unit == "%" { 100.0 } else { change.from.max(change.to) };
    let bar = |class: &str, y: u32, value: f64, label: String| {
        let width = (170.0 * value / most).clamp(1.0, 170.0);
        format!(
            r#"<rect class="{class}" y="{y}" width="{width:.1}" height="9" rx="2"/><text x="{:.1}" y="{}">{}</text>"#,
            width + 6.0,
            y + 9,
            escaped(&label)
        )
    };
    let bars = bar("weak", 2, change.from, change.show_from()) + &bar("accent", 17, change.to, change.show_to());
    format!(r#"<svg width="250" height="28">{bars}</svg>"#)
}

pub(crate) fn roofline(roofline: &Roofline) -> String {
    let (left, right, top, bottom) = (64.0, 540.0, 24.0, 290.0);
    let [across, up] = roofline.ranges().map(|range| range.map(f64::log10));
    let x = |value: f64| left + (right - left) * (value.log10() - across[0]) / (across[1] - across[0]);
    let y = |value: f64| bottom - (bottom - top) * (value.log10() - up[0]) / (up[1] - up[0]);
    let line = |class: &str, x1: f64, y1: f64, x2: f64, y2: f64| {
        format!(r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#)
    };
    let label = |class: &str, x: f64, y: f64, anchor: &str, text: &str| {
        format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escaped(text))
    };
    let decades = |[from, to]: [f64; 2]| (from.round() as i32..=to.round() as i32).map(|power| 10f64.powi(power));
    let mut svg = String::new();
    for value in decades(across) {
        svg += &line("grid", x(value), top, x(value), bottom);
        svg += &label("weak", x(value), bottom + 16.0, "middle", &power_of_ten(value));
    }
    for value in decades(up) {
        svg += &line("grid", left, y(value), right, y(value));
        svg += &label("weak", left - 6.0, y(value) + 4.0, "end", &power_of_ten(value));
    }
    svg += &label("weak", (left + right) / 2.0, bottom + 34.0, "middle", "FLOPs for each byte");
    svg += &label("weak", left - 6.0, top - 12.0, "end", "GFLOP/s");
    for roof in roofline.roofs() {
        let [[x1, y1], [x2, y2]] = roof.ends.map(|[across, up]| [x(across), y(up)]);
        svg += &line("roof", x1, y1, x2, y2);
        svg += &match roof.is_memory {
            true => label("weak", x1.midpoint(x2) - 8.0, y1.midpoint(y2) - 6.0, "end", &roof.label),
            false => label("weak", x2 - 4.0, y2 - 6.0, "end", &roof.label),
        };
    }
    let mut taken: Vec<[f64; 2]> = Vec::new();
    for (place, point) in roofline.points.iter().enumerate() {
        let (cx, cy) = (x(point.flops_per_byte), y(point.gflops));
        let class = if place == 0 { "faster" } else { "accent" };
        let title = format!("{}: {} GFLOP/s", point.variant, figure(point.gflops));
        svg += &format!(
            r#"<circle class="{class}" cx="{cx:.1}" cy="{cy:.1}" r="4.5"><title>{}</title></circle>"#,
            escaped(&title)
        );
        if place < MOST_LABELS {
            let mut height = cy + 4.0;
            while taken.iter().any(|[x, y]| (x - cx).abs() < 70.0 && (y - height).abs() < 13.0) {
                height += 3.0;
            }
            taken.push([cx, height]);
            svg += &label(class, cx + 9.0, height, "start", &point.variant);
        }
    }
    format!(r#"<svg viewBox="0 0 560 330" role="img" aria-label="Roofline">{svg}</svg>"#)
}
