//! A gap between two panes that can be dragged, and whose place is remembered.

use egui::{CursorIcon, Id, Key, Rect, Role, Sense, Stroke, Ui, WidgetInfo};

use super::keep_arrow_keys;
use crate::window::theme::{colors, size};

pub struct Splitter {
    pub name: &'static str,
    /// The first pane's share until the user moves it.
    pub usual_share: f32,
    pub side_by_side: bool,
}

impl Splitter {
    pub fn share(&self, ui: &Ui) -> f32 {
        ui.data_mut(|data| data.get_persisted(Id::unique(self.name))).unwrap_or(self.usual_share)
    }

    /// `gap` is where it is now, and `whole` is the space that the two panes share.
    pub fn show(&self, ui: &Ui, gap: Rect, whole: Rect) {
        let id = Id::unique(self.name);
        let (axis, cursor, keys) = match self.side_by_side {
            true => (0, CursorIcon::ResizeHorizontal, [Key::ArrowLeft, Key::ArrowRight]),
            false => (1, CursorIcon::ResizeVertical, [Key::ArrowUp, Key::ArrowDown]),
        };
        let response = ui.interact(gap, id, Sense::drag()).on_hover_and_drag_cursor(cursor);
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, self.name));
        let mut share = response.interact_pointer_pos().map(|at| (at[axis] - whole.min[axis]) / whole.size()[axis]);
        if response.has_focus() {
            keep_arrow_keys(&response, self.side_by_side, !self.side_by_side);
            let [less, more] = keys.map(|key| ui.input(|input| input.num_presses(key)) as f32);
            share = share.or((less != more).then(|| self.share(ui) + 0.03 * (more - less)));
        }
        if let Some(share) = share {
            ui.data_mut(|data| data.insert_persisted(id, share.clamp(0.2, 0.75)));
        }
        if response.hovered() || response.dragged() || response.has_focus() {
            let (mut from, mut to) = (gap.center(), gap.center());
            (from[1 - axis], to[1 - axis]) = (gap.min[1 - axis] + size::GAP, gap.max[1 - axis] - size::GAP);
            ui.painter().line_segment([from, to], Stroke::new(2.0, colors(ui).accent));
        }
    }
}
