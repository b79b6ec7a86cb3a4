//! One log file on screen, with times, find, copy and follow. A frame costs the same however long
//! the log is, and the file is read in the background.

mod feed;
mod line;
mod view;

use std::path::Path;

use egui::{Frame, Id, Key, Margin, Ui, UiBuilder, vec2};

use self::view::View;
use super::theme::{Tone, colors, font, size};
use super::widgets::{self, Button, Field, Text};

/// What a pane shows on this frame.
#[derive(Default)]
pub struct Log<'a> {
    pub title: &'a str,
    pub state: Option<(Tone, &'a str)>,
    pub file: Option<&'a Path>,
    /// The command that wrote it, shown above the lines.
    pub command: Option<&'a str>,
    /// Present while the file is being written.
    pub live: Option<Live<'a>>,
    /// Shown while there is no file.
    pub placeholder: &'a str,
}

#[derive(Clone, Copy)]
pub struct Live<'a> {
    pub lines: usize,
    /// The last line so far, such as a progress bar. It is not in the file yet.
    pub unfinished: &'a str,
}

#[derive(Default)]
pub struct LogPane {
    view: Option<View>,
    /// Present while the find bar is open.
    query: Option<String>,
}

impl LogPane {
    /// Whether lines that the last frame wanted are still being read.
    pub fn is_loading(&self) -> bool {
        self.view.as_ref().is_some_and(|view| view.feed.is_loading() || view.feed.is_searching())
    }

    /// Fills the space that is left.
    pub fn show(&mut self, ui: &mut Ui, log: &Log) {
        if self.view.as_ref().map(|view| view.file.as_path()) != log.file {
            self.view = log.file.map(View::new);
        }
        if let Some(view) = &mut self.view {
            view.receive(ui);
        }
        let id = Id::unique(("log", log.title));
        let builder = UiBuilder::new().scope_id(id);
        let card = widgets::card(ui).fill(colors(ui).well);
        ui.scope_builder(builder, |ui| {
            card.show(ui, |ui| {
                ui.take_available_space();
                ui.spacing_mut().item_spacing.y = 0.0;
                let opened_find = bar(ui, |ui| self.header_ui(ui, log));
                if self.query.is_some() {
                    bar(ui, |ui| self.find_ui(ui, log.title, opened_find));
                }
                ui.add_space(size::TIGHT);
                if let Some(command) = log.command {
                    command_ui(ui, log.title, command);
                }
                match &mut self.view {
                    Some(view) => view.ui(ui, id.with("lines"), log, self.query.as_deref().unwrap_or("")),
                    None => message_ui(ui, Tone::Muted, log.placeholder),
                }
            })
        });
    }

    /// Returns whether the find bar was just opened.
    fn header_ui(&mut self, ui: &mut Ui, log: &Log) -> bool {
        let report = self.view.as_ref().and_then(|view| view.copy_report.clone());
        let title_ui = |ui: &mut Ui| {
            Text::strong(log.title).show(ui);
            if let Some((tone, state)) = report.as_deref().map(|report| (Tone::Good, report)).or(log.state) {
                widgets::status(ui, tone, state);
            }
        };
        let tools_ui = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.x = size::TIGHT + 2.0;
            let tool = |button: Button, verb: &str| {
                button.name(format!("{verb} {} log", log.title)).disabled_if(log.file.is_none(), "There is no log yet")
            };
            let follows = self.view.as_ref().is_some_and(|view| view.follows);
            let follow =
                tool(Button::toggle("Follow", follows), "Follow").hint("Keep the newest line in view").clicked(ui);
            let copy = tool(Button::quiet("Copy"), "Copy")
                .hint("Copy the whole log. For some lines, select them and press Ctrl+C")
                .show(ui);
            let find = tool(Button::toggle("Find", self.query.is_some()), "Find in").clicked(ui);
            if let Some(view) = &mut self.view {
                view.follows ^= follow;
                if copy.clicked() {
                    view.copy(ui, 0..view.feed.line_count());
                }
            }
            if find {
                self.query = self.query.is_none().then(String::new);
            }
            find
        };
        widgets::split_row(ui, size::CONTROL + 2.0, title_ui, tools_ui).1
    }

    fn find_ui(&mut self, ui: &mut Ui, title: &str, just_opened: bool) {
        let (Some(query), Some(view)) = (&mut self.query, &mut self.view) else {
            return;
        };
        let count = view.hit_count(query);
        let field_ui = |ui: &mut Ui| Field::mono(&format!("Text to find in {title} log"), query).hint("Find").show(ui);
        let none = view.feed.hits.lines.is_empty();
        let steps_ui = |ui: &mut Ui| {
            let mut step = |label, name: &str| {
                Button::quiet(label).name(name).hint(name).disabled_if(none, "Nothing was found").clicked(ui)
            };
            let steps = (step("↓", "Next match (Enter)"), step("↑", "Previous match (Shift+Enter)"));
            Text::new(&count).font(font::small()).muted().show(ui);
            steps
        };
        let (field, (next, previous)) = widgets::split_row(ui, size::CONTROL + size::GAP, field_ui, steps_ui);
        let left_by = |key| field.lost_focus() && ui.input(|input| input.key_pressed(key));
        let (entered, escaped) = (left_by(Key::Enter), left_by(Key::Escape));
        if just_opened || entered {
            field.request_focus();
        }
        if next || previous || entered {
            view.go_to_hit(previous || entered && ui.input(|input| input.modifiers.shift));
        }
        if escaped {
            self.query = None;
        }
    }
}

/// A strip across the top of the pane, with a rule beneath.
fn bar<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let shown = Frame::new().inner_margin(Margin::symmetric(size::PAD as i8, 0)).show(ui, contents);
    let rect = shown.response.rect;
    ui.painter().hline(rect.x_range(), rect.bottom(), colors(ui).outline());
    shown.inner
}

fn command_ui(ui: &mut Ui, title: &str, command: &str) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), size::CHIP));
    let builder = UiBuilder::new().max_rect(rect.shrink2(vec2(size::PAD, 0.0)));
    let text_ui = |ui: &mut Ui| Text::mono(&format!("> {command}")).muted().show(ui);
    let copy_ui =
        |ui: &mut Ui| Button::quiet("Copy").name(format!("Copy {title} command")).hint("Copy this command").clicked(ui);
    if widgets::split_row(&mut ui.new_child(builder), size::CHIP, text_ui, copy_ui).1 {
        ui.copy_text(command.to_owned());
    }
}

fn message_ui(ui: &mut Ui, tone: Tone, message: &str) {
    Frame::new().inner_margin(size::PAD).show(ui, |ui| widgets::note(ui, tone, message));
}
