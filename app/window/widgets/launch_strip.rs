//! A run's whole launch order as one strip, coloured by kernel.

use std::ops::Range;

use egui::{Key, Mesh, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use super::{Text, focus_ring, keep_arrow_keys};
use crate::window::theme::{colors, size};

/// Launches are counted from 0 here.
pub struct LaunchStrip<'a> {
    pub launches: usize,
    pub chosen: Option<Range<usize>>,
    /// The launch's colour in the palette's series; `None` for the runtime's own kernels.
    pub series_of: &'a dyn Fn(usize) -> Option<usize>,
    pub describe: &'a dyn Fn(usize) -> String,
}

impl LaunchStrip<'_> {
    /// Returns the launch that a click or an arrow key picked.
    pub fn show(&self, ui: &mut Ui) -> Option<usize> {
        let last = self.launches.checked_sub(1)?;
        let colors = colors(ui);
        let (outer, response) =
            ui.allocate_exact_size(vec2(ui.available_width(), size::CONTROL + size::TIGHT), Sense::click());
        let rect = outer.shrink2(vec2(0.0, 3.0));
        let current = self.chosen.as_ref().map(|chosen| chosen.start).filter(|start| *start <= last);
        response.widget_info(|| WidgetInfo {
            current_text_value: current.map(self.describe),
            ..WidgetInfo::labeled(Role::Slider, ui.is_enabled(), "Launch order")
        });

        // With more launches than stripes, a stripe shows its first, and a click picks that one.
        let stripes = self.launches.min((rect.width() / 1.5) as usize).max(1);
        let launch_of = |stripe: usize| stripe * self.launches / stripes;
        let x_of = |part: usize, parts: usize| rect.left() + rect.width() * (part as f64 / parts as f64) as f32;
        let gap = if rect.width() / stripes as f32 >= size::TIGHT { 1.0 } else { 0.0 };
        let mut mesh = Mesh::default();
        for stripe in 0..stripes {
            let color = (self.series_of)(launch_of(stripe)).map_or(colors.neutral, |series| colors.series(series));
            let span = x_of(stripe, stripes)..=x_of(stripe + 1, stripes) - gap;
            mesh.add_colored_rect(Rect::from_x_y_ranges(span, rect.y_range()), color);
        }
        ui.painter().add(mesh);
        if let Some(chosen) = self.chosen.as_ref().filter(|_| current.is_some()) {
            let span = x_of(chosen.start, self.launches)..=x_of(chosen.end.min(self.launches), self.launches) - gap;
            let frame = Rect::from_x_y_ranges(span, rect.y_range()).expand(1.0);
            ui.painter().rect_stroke(frame, 2.0, Stroke::new(2.0, colors.text), StrokeKind::Outside);
        }
        focus_ring(ui, &response, outer.expand(3.0));

        if response.has_focus() {
            keep_arrow_keys(&response, true, false);
            let moves = [(Key::ArrowLeft, -1), (Key::ArrowRight, 1), (Key::Home, isize::MIN), (Key::End, isize::MAX)];
            if let Some((_, step)) = moves.into_iter().find(|(key, _)| ui.input(|input| input.key_pressed(*key))) {
                return Some(current.unwrap_or(0).saturating_add_signed(step).min(last));
            }
        }
        let share = (response.hover_pos()?.x - rect.left()) / rect.width();
        let launch = launch_of(((share * stripes as f32) as usize).min(stripes - 1));
        let response = response.on_hover_ui_at_pointer(|ui| {
            ui.set_max_width(size::PROSE);
            Text::mono(&(self.describe)(launch)).show(ui);
        });
        response.clicked().then_some(launch)
    }
}
