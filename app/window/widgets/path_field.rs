//! A path that can be typed, or chosen in the system's picker.

use std::path::Path;
use std::sync::Arc;

use egui::Ui;
use egui::mutex::Mutex;
use rgp_capture_core::process::resolve;

use super::{Button, Field};
use crate::window::file_picker::{Answer, NO_PICKER, Pick, Question};
use crate::window::task::Task;
use crate::window::theme::size;

#[derive(Default)]
struct Browsing {
    task: Task<Answer>,
    has_no_picker: bool,
}

/// Fills the rest of a row. The picker opens at the path so far, which starts at `base`.
pub fn path_field(ui: &mut Ui, name: &str, path: &mut String, hint: &str, pick: Pick, base: &Path) -> bool {
    let id = egui::Id::unique(("path", name));
    let picker: Arc<Mutex<Browsing>> = ui.data_mut(|data| Arc::clone(data.get_temp_mut_or_default(id)));
    let mut picker = picker.lock();
    let answer = picker.task.take();
    if let Some(Answer::Path(picked)) = &answer {
        *path = picked.display().to_string();
    }

    let width = ui.available_width() - size::CONTROL - size::TIGHT - ui.spacing().item_spacing.x;
    let mut field = Field::mono(name, path).hint(hint).showing_end().width(width).show(ui);
    if !path.is_empty() && !field.has_focus() {
        field = field.on_hover_text(path.as_str());
    }
    if matches!(answer, Some(Answer::NoPicker)) {
        picker.has_no_picker = true;
        field.request_focus();
    }
    picker.has_no_picker &= field.has_focus() && !field.changed();
    if picker.has_no_picker {
        field.show_tooltip_text(NO_PICKER);
    }
    let browse = Button::new("…").name(format!("Browse for {name}")).hint("Browse").width(size::CONTROL + size::TIGHT);
    if browse.disabled_if(picker.task.is_running(), "The picker is open").clicked(ui) {
        let (question, base, so_far) = (Question::new(name, pick), base.to_owned(), path.clone());
        picker.task.start(ui, move || question.starting_at(resolve(&base, &so_far)).ask());
    }
    field.changed() || matches!(answer, Some(Answer::Path(_)))
}
