//! What holds for all plans: the suite, the output folder, the theme, and the user's own commands.

use std::path::{Path, PathBuf};

use egui::Ui;
use rgp_capture_core::process::resolve;
use rgp_capture_core::store::{Settings, Theme, UserCommand};
use rgp_capture_model::unquote;

use crate::window::action::Action;
use crate::window::state::State;
use crate::window::theme::{Tone, size};
use crate::window::widgets::{
    Button, Field, Pick, args_row, card, choice, dialog_body, dialog_buttons, form_row, link, note, path_field,
    section_heading,
};

#[derive(Debug, Clone, PartialEq)]
pub struct SettingsForm {
    suite: String,
    rocm: String,
    output: String,
    theme: Theme,
    commands: Vec<UserCommand>,
    has_open_quote: bool,
}

impl SettingsForm {
    pub fn of(settings: &Settings) -> Self {
        let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        Self {
            suite: text(&settings.suite),
            rocm: text(&settings.rocm),
            output: text(&settings.output),
            theme: settings.theme,
            commands: settings.commands.clone(),
            has_open_quote: false,
        }
    }

    /// Returns whether it is done with.
    pub fn ui(&mut self, ui: &mut Ui, state: &State, actions: &mut Vec<Action>) -> bool {
        let home = &state.own_workbench.home;
        dialog_body(ui, |ui| {
            form_row(ui, "Suite", |ui| {
                path_field(
                    ui,
                    "Suite folder",
                    &mut self.suite,
                    "Found on PATH or in the usual folders",
                    Pick::Folder,
                    &home.folder,
                )
            });
            if let Some(given) = &state.own_workbench.suite {
                note(
                    ui,
                    Tone::Muted,
                    &format!(
                        "This window was started with {}, which is used until you choose another.",
                        given.display()
                    ),
                );
            }
            if cfg!(target_os = "linux") {
                let hint = "Found on PATH, under ROCM_PATH or in /opt/rocm";
                form_row(ui, "ROCm", |ui| {
                    path_field(ui, "ROCm folder", &mut self.rocm, hint, Pick::Folder, &home.folder)
                });
            }
            form_row(ui, "Sessions", |ui| {
                path_field(
                    ui,
                    "Output folder",
                    &mut self.output,
                    &home.sessions().display().to_string(),
                    Pick::Folder,
                    &home.folder,
                )
            });
            form_row(ui, "Theme", |ui| {
                choice(
                    ui,
                    &mut self.theme,
                    &[(Theme::System, "As the system"), (Theme::Dark, "Dark"), (Theme::Light, "Light")],
                );
            });
            section_heading(ui, "Your commands");
            note(
                ui,
                Tone::Muted,
                "Each appears in a captured row's menu, and runs with its log visible. {trace} in an argument stands \
                 for the trace's path.",
            );
            self.commands_ui(ui, &home.folder);
        });
        let is_unfinished =
            self.commands.iter().any(|command| command.name.trim().is_empty() || command.program.trim().is_empty());
        dialog_buttons(ui, |ui| {
            let is_kept = Button::primary("Save")
                .on_enter()
                .disabled_if(self.has_open_quote, "Close the quote first")
                .disabled_if(is_unfinished, "Each command needs a name and a program")
                .clicked(ui);
            if is_kept {
                let path = |text: &str| (!unquote(text).is_empty()).then(|| resolve(Path::new("."), text));
                let (suite, output) = (path(&self.suite), path(&self.output));
                actions.push(Action::SaveSettings(Box::new(Settings {
                    suite,
                    rocm: path(&self.rocm),
                    output,
                    theme: self.theme,
                    commands: self.commands.clone(),
                    ..state.settings.clone()
                })));
            }
            Button::new("Cancel").clicked(ui) || is_kept
        })
    }

    fn commands_ui(&mut self, ui: &mut Ui, base: &Path) {
        let mut number = 0;
        self.has_open_quote = false;
        self.commands.retain_mut(|command| {
            number += 1;
            card(ui)
                .inner_margin(size::GAP)
                .show(ui, |ui| {
                    let is_removed = form_row(ui, "Name", |ui| {
                        Field::new(&format!("Command {number} name"), &mut command.name).width(size::MENU).show(ui);
                        Button::quiet("Remove").name(format!("Remove command {number}")).clicked(ui)
                    });
                    form_row(ui, "Program", |ui| {
                        path_field(
                            ui,
                            &format!("Command {number} program"),
                            &mut command.program,
                            "rgp-inspect",
                            Pick::File,
                            base,
                        )
                    });
                    self.has_open_quote |=
                        args_row(ui, "Arguments", &format!("Command {number} arguments"), &mut command.args, "{trace}");
                    !is_removed
                })
                .inner
        });
        if link(ui, "+ Command") {
            self.commands.push(UserCommand { args: vec!["{trace}".to_owned()], ..UserCommand::default() });
            crate::window::widgets::focus_field(ui, &format!("Command {} name", self.commands.len()));
        }
    }
}
