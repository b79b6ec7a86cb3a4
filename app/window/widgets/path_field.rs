//! A path that can be typed, or chosen in the system's picker.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::Ui;
use egui::mutex::Mutex;
use rgp_capture_core::process::programs::resolve;

use super::{Button, Field};
use crate::window::task::Task;
use crate::window::theme::size;

#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    File,
    Folder,
    /// One to be written.
    NewFile,
}

/// Fills the rest of a row. The picker opens at the path so far, which starts at `base`.
pub fn path_field(ui: &mut Ui, name: &str, path: &mut String, hint: &str, pick: Pick, base: &Path) -> bool {
    let id = egui::Id::unique(("path", name));
    let picker: Arc<Mutex<Task<Option<PathBuf>>>> = ui.data_mut(|data| Arc::clone(data.get_temp_mut_or_default(id)));
    let mut picker = picker.lock();
    let picked = picker.take().flatten().map(|picked| *path = picked.display().to_string());

    let width = ui.available_width() - size::CONTROL - size::TIGHT - ui.spacing().item_spacing.x;
    let mut field = Field::mono(name, path).hint(hint).showing_end().width(width).show(ui);
    if !path.is_empty() && !field.has_focus() {
        field = field.on_hover_text(path.as_str());
    }
    let browse = Button::new("…").name(format!("Browse for {name}")).hint("Browse").width(size::CONTROL + size::TIGHT);
    if browse.disabled_if(picker.is_running(), "The picker is open").clicked(ui) {
        let (title, base, so_far) = (name.to_owned(), base.to_owned(), path.clone());
        picker.start(ui, move || {
            let so_far = resolve(&base, &so_far);
            let folder = so_far.ancestors().find(|folder| folder.is_dir()).unwrap_or(&base);
            let dialog = rfd::FileDialog::new().set_title(title).set_directory(folder);
            match pick {
                Pick::File => dialog.pick_file(),
                Pick::Folder => dialog.pick_folder(),
                Pick::NewFile => {
                    dialog.set_file_name(so_far.file_name().unwrap_or_default().to_string_lossy()).save_file()
                }
            }
        });
    }
    field.changed() || picked.is_some()
}
