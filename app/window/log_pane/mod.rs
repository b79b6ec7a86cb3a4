//! One log file on screen, with times, find, copy and follow. A frame costs the same however long
//! the log is, and the file is read in the background.

mod feed;
mod line;

use std::ops::Range;
use std::path::{Path, PathBuf};

use egui::{Event, Frame, Id, Key, Margin, Role, Sense, Ui, UiBuilder, WidgetInfo, vec2};

use self::feed::Feed;
use self::line::{LineStyle, line_ui, seconds};
use super::theme::{Tone, colors, font, size};
use super::widgets::{self, Button, Field, RowScroll, Text};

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

/// The state that belongs to one file.
struct View {
    file: PathBuf,
    feed: Feed,
    scroll: RowScroll,
    follows: bool,
    skipped_columns: f32,
    /// Where the selection began, and where it ends.
    selection: Option<(usize, usize)>,
    /// The query whose first hit has been shown.
    jumped_for: String,
    lines_to_copy: usize,
    copy_report: Option<String>,
}

impl LogPane {
    /// Whether lines that the last frame wanted are still being read.
    pub fn is_loading(&self) -> bool {
        self.view
            .as_ref()
            .is_some_and(|view| view.feed.is_loading() || view.feed.is_searching())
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
                ui.add_space(size::TIGHT + 2.0);
                if let Some(command) = log.command {
                    command_ui(ui, log.title, command);
                }
                match &mut self.view {
                    Some(view) => view.body_ui(
                        ui,
                        id.with("lines"),
                        log,
                        self.query.as_deref().unwrap_or(""),
                    ),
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
            if let Some((tone, state)) = report
                .as_deref()
                .map(|report| (Tone::Good, report))
                .or(log.state)
            {
                widgets::status(ui, tone, state);
            }
        };
        let tools_ui = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.x = size::TIGHT + 2.0;
            let tool = |button: Button, verb: &str| {
                button
                    .name(format!("{verb} {} log", log.title))
                    .disabled_if(log.file.is_none(), "There is no log yet")
            };
            let follows = self.view.as_ref().is_some_and(|view| view.follows);
            let follow = tool(Button::toggle("Follow", follows), "Follow")
                .hint("Keep the newest line in view")
                .clicked(ui);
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
        let field_ui = |ui: &mut Ui| {
            Field::mono(&format!("Text to find in {title} log"), query)
                .hint("Find")
                .show(ui)
        };
        let none = view.feed.hits.lines.is_empty();
        let steps_ui = |ui: &mut Ui| {
            let mut step = |label, name: &str| {
                Button::quiet(label)
                    .name(name)
                    .hint(name)
                    .disabled_if(none, "Nothing was found")
                    .clicked(ui)
            };
            let steps = (
                step("↓", "Next match (Enter)"),
                step("↑", "Previous match (Shift+Enter)"),
            );
            Text::new(&count).font(font::small()).muted().show(ui);
            steps
        };
        let (field, (next, previous)) =
            widgets::split_row(ui, size::CONTROL + size::GAP, field_ui, steps_ui);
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

impl View {
    fn new(file: &Path) -> Self {
        Self {
            file: file.to_owned(),
            feed: Feed::new(file),
            scroll: RowScroll::default(),
            follows: true,
            skipped_columns: 0.0,
            selection: None,
            jumped_for: String::new(),
            lines_to_copy: 0,
            copy_report: None,
        }
    }

    fn receive(&mut self, ui: &Ui) {
        self.feed.receive();
        if ui.input(|input| input.pointer.any_pressed()) {
            self.copy_report = None;
        }
        if let Some((text, lines)) = self.feed.take_copied() {
            ui.copy_text(text);
            self.copy_report = Some(match lines {
                _ if lines < self.lines_to_copy => {
                    format!("copied the first {lines} of {} lines", self.lines_to_copy)
                }
                1 => "copied 1 line".to_owned(),
                _ => format!("copied {lines} lines"),
            });
        }
    }

    fn copy(&mut self, ui: &Ui, lines: Range<usize>) {
        self.lines_to_copy = lines
            .end
            .min(self.feed.line_count())
            .saturating_sub(lines.start);
        self.feed.copy(ui, lines);
    }

    fn selected(&self) -> Range<usize> {
        self.selection
            .map_or(0..0, |(from, to)| from.min(to)..from.max(to) + 1)
    }

    fn select(&mut self, line: usize, extends: bool) {
        let from = self
            .selection
            .filter(|_| extends)
            .map_or(line, |(from, _)| from);
        self.selection = Some((from, line));
        self.follows = false;
        self.scroll.reveal(line);
    }

    fn hit_count(&self, query: &str) -> String {
        let hits = &self.feed.hits.lines;
        match self
            .selection
            .and_then(|(_, line)| hits.binary_search(&line).ok())
        {
            _ if query.is_empty() => String::new(),
            _ if hits.is_empty() && (self.feed.is_searching() || self.feed.hits.query != query) => {
                "Searching…".to_owned()
            }
            _ if hits.is_empty() => "No match".to_owned(),
            Some(index) => format!("{} of {}", index + 1, hits.len()),
            None => format!("{} found", hits.len()),
        }
    }

    fn go_to_hit(&mut self, backwards: bool) {
        let hits = &self.feed.hits.lines;
        let at = self.selection.map(|(_, line)| line);
        let hit = if backwards {
            hits[..hits.partition_point(|hit| Some(*hit) < at)]
                .last()
                .or(hits.last())
        } else {
            hits.get(hits.partition_point(|hit| Some(*hit) <= at))
                .or(hits.first())
        };
        if let Some(&line) = hit {
            self.select(line, false);
        }
    }

    fn body_ui(&mut self, ui: &mut Ui, id: Id, log: &Log, query: &str) {
        let area = ui.available_rect_before_wrap();
        let area = area.with_max_y((area.bottom() - size::TIGHT).max(area.top()));
        let unfinished = log
            .live
            .map(|live| live.unfinished)
            .filter(|text| !text.is_empty());
        let written = self.feed.line_count();
        self.scroll.lay_out(
            area,
            size::LOG_ROW,
            written + usize::from(unfinished.is_some()),
        );
        if self.follows {
            self.scroll.go_to_end();
        }
        self.feed.search(ui, query);
        if self.jumped_for != self.feed.hits.query && !self.feed.is_searching() {
            self.jumped_for.clone_from(&self.feed.hits.query);
            self.selection = None;
            self.go_to_hit(false);
        }
        if self.scroll.interact(ui, id) {
            self.follows = self.scroll.is_at_end();
        }
        self.input_ui(ui, id, log.title);
        self.feed.want(
            ui,
            self.scroll.visible(),
            self.follows,
            log.live.map(|live| live.lines),
        );

        match &self.feed.error {
            // A run's log is created a moment after the run is announced.
            Some(error) if log.live.is_none() => message_ui(
                ui,
                Tone::Bad,
                &format!("Cannot read {}: {error}", self.file.display()),
            ),
            None if written == 0 && log.live.is_none() && !self.feed.is_loading() => {
                message_ui(ui, Tone::Muted, "It printed nothing.")
            }
            _ => self.lines_ui(ui, unfinished, query),
        }
    }

    fn input_ui(&mut self, ui: &Ui, id: Id, title: &str) {
        let area = self.scroll.rows_rect();
        let response = ui.interact(area, id, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Log, true, format!("{title} log")));
        let (shift, pressed) =
            ui.input(|input| (input.modifiers.shift, input.pointer.primary_pressed()));
        if let Some(pointer) = response.interact_pointer_pos() {
            let under = self
                .scroll
                .visible()
                .find(|row| self.scroll.rect_of(*row).y_range().contains(pointer.y));
            match under {
                Some(line) => self.select(line, shift || !pressed),
                None if pressed => self.selection = None,
                None => {}
            }
            response.request_focus();
        }
        let mut sideways = 0.0;
        if response.contains_pointer() {
            sideways -= ui.input(|input| input.smooth_scroll_delta.x) / size::GAP;
        }
        if response.has_focus() {
            widgets::keep_arrow_keys(&response, true, true);
            if let Some(line) = self
                .scroll
                .row_by_key(ui, self.selection.map(|(_, line)| line))
            {
                self.select(line, shift);
            }
            sideways += 8.0
                * ui.input(|input| {
                    input.num_presses(Key::ArrowRight) as f32
                        - input.num_presses(Key::ArrowLeft) as f32
                });
            if self.selection.is_some() && ui.input(|input| input.events.contains(&Event::Copy)) {
                self.copy(ui, self.selected());
            }
            if response
                .focused_via()
                .is_some_and(|way| way != egui::FocusDirection::None)
            {
                widgets::focus_ring(ui, &response, area);
            }
        }
        if sideways != 0.0 {
            let lengths = self
                .scroll
                .visible()
                .filter_map(|row| self.feed.line(row))
                .map(|line| line.text.chars().count());
            let room = (area.width() / size::GAP) as usize / 2;
            self.skipped_columns = (self.skipped_columns + sideways)
                .clamp(0.0, lengths.max().unwrap_or(0).saturating_sub(room) as f32);
        }
    }

    fn lines_ui(&self, ui: &mut Ui, unfinished: Option<&str>, query: &str) {
        let area = self.scroll.rows_rect();
        ui.allow_widget_id_changes_in(area);
        let mut ui = ui.new_child(UiBuilder::new().max_rect(area));
        ui.shrink_clip_rect(area);
        let latest = self
            .scroll
            .visible()
            .rev()
            .find_map(|row| self.feed.line(row)?.millis);
        let time_width = latest.map_or(0.0, |millis| {
            widgets::text_width(&ui, &seconds(millis.max(10_000)), font::mono())
        });
        let style = LineStyle {
            time_width,
            skipped: self.skipped_columns as usize,
            query,
        };
        for row in self.scroll.visible() {
            let rect = self.scroll.rect_of(row);
            if self.selected().contains(&row) {
                ui.painter()
                    .rect_filled(rect, 0.0, colors(&ui).row_selected);
            }
            match (self.feed.line(row), unfinished) {
                (Some(line), _) => line_ui(&mut ui, rect, &line.text, line.millis, &style),
                (None, Some(text)) if row == self.feed.line_count() => {
                    line_ui(&mut ui, rect, text, None, &style)
                }
                (None, _) => {}
            }
        }
    }
}

/// A strip across the top of the pane, with a rule beneath.
fn bar<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let shown = Frame::new()
        .inner_margin(Margin::symmetric(size::PAD as i8, 0))
        .show(ui, contents);
    let rect = shown.response.rect;
    ui.painter()
        .hline(rect.x_range(), rect.bottom(), colors(ui).outline());
    shown.inner
}

fn command_ui(ui: &mut Ui, title: &str, command: &str) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), size::LOG_ROW));
    let builder = UiBuilder::new().max_rect(rect.shrink2(vec2(size::PAD, 0.0)));
    let text_ui = |ui: &mut Ui| Text::mono(&format!("> {command}")).muted().show(ui);
    let copy_ui = |ui: &mut Ui| {
        Button::quiet("Copy")
            .name(format!("Copy {title} command"))
            .hint("Copy this command")
            .clicked(ui)
    };
    if widgets::split_row(&mut ui.new_child(builder), size::LOG_ROW, text_ui, copy_ui).1 {
        ui.copy_text(command.to_owned());
    }
}

fn message_ui(ui: &mut Ui, tone: Tone, message: &str) {
    Frame::new()
        .inner_margin(size::PAD)
        .show(ui, |ui| widgets::note(ui, tone, message));
}
