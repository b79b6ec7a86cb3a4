//! Gives the keyboard back to where it was once a menu or dialog has closed.

use egui::{Context, Id, Popup};

/// Whether a menu or dialog has the keyboard.
pub fn is_covered(ctx: &Context) -> bool {
    ctx.memory(|memory| memory.top_modal_layer().is_some()) || Popup::is_any_open(ctx)
}

#[derive(Default)]
pub struct FocusReturn {
    place: Option<Id>,
    was_covered: bool,
}

impl FocusReturn {
    /// Call at the end of each frame. egui learns of a dialog a frame late, hence `has_dialog`.
    pub fn follow(&mut self, ctx: &Context, has_dialog: bool) {
        let is_covered = has_dialog || is_covered(ctx);
        let was_covered = std::mem::replace(&mut self.was_covered, is_covered);
        if ctx.input(|input| input.pointer.any_pressed()) {
            self.place = None;
        } else if !is_covered && !was_covered {
            self.place = ctx.memory(|memory| memory.focused());
        } else if !is_covered && let Some(place) = self.place.and_then(|id| ctx.read_response(id)) {
            place.request_focus();
            ctx.request_repaint();
        }
    }
}
