//! The lines of one log file: scrolling, following, selecting and going to what was found.
//!
//! Lines wrap, so their heights differ. The view scrolls by whole lines and measures only those
//! that it draws.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Event, Galley, Id, Rect, Role, Sense, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use super::feed::Feed;
use super::line::{lay_out, lay_out_time};
use super::{Log, message_ui};
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{self, RowScroll};

pub struct View {
    pub file: PathBuf,
    pub feed: Feed,
    pub follows: bool,
    pub copy_report: Option<String>,
    scroll: RowScroll,
    /// Where the selection began, and where it ends.
    selection: Option<(usize, usize)>,
    /// A line to bring into view, once it and those above it can be measured.
    sought: Option<usize>,
    /// The query whose first hit has been shown.
    jumped_for: String,
    lines_to_copy: usize,
}

/// What lines are laid out with on this frame.
struct Sheet<'a> {
    area: Rect,
    /// Where the text starts, right of the times.
    left: f32,
    unfinished: Option<&'a str>,
    query: &'a str,
}

struct Placed {
    number: usize,
    rect: Rect,
    galley: Arc<Galley>,
}

impl View {
    pub fn new(file: &Path) -> Self {
        Self {
            file: file.to_owned(),
            feed: Feed::new(file),
            follows: true,
            copy_report: None,
            scroll: RowScroll::default(),
            selection: None,
            sought: None,
            jumped_for: String::new(),
            lines_to_copy: 0,
        }
    }

    pub fn receive(&mut self, ui: &Ui) {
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

    pub fn copy(&mut self, ui: &Ui, lines: Range<usize>) {
        self.lines_to_copy = lines.end.min(self.feed.line_count()).saturating_sub(lines.start);
        self.feed.copy(ui, lines);
    }

    fn selected(&self) -> Range<usize> {
        self.selection.map_or(0..0, |(from, to)| from.min(to)..from.max(to) + 1)
    }

    fn select(&mut self, line: usize, extends: bool) {
        let from = self.selection.filter(|_| extends).map_or(line, |(from, _)| from);
        self.selection = Some((from, line));
        self.sought = Some(line);
        self.follows = false;
    }

    pub fn hit_count(&self, query: &str) -> String {
        let hits = &self.feed.hits.lines;
        match self.selection.and_then(|(_, line)| hits.binary_search(&line).ok()) {
            _ if query.is_empty() => String::new(),
            _ if hits.is_empty() && (self.feed.is_searching() || self.feed.hits.query != query) => {
                "Searching…".to_owned()
            }
            _ if hits.is_empty() => "No match".to_owned(),
            Some(index) => format!("{} of {}", index + 1, hits.len()),
            None => format!("{} found", hits.len()),
        }
    }

    pub fn go_to_hit(&mut self, backwards: bool) {
        let hits = &self.feed.hits.lines;
        let at = self.selection.map(|(_, line)| line);
        let hit = if backwards {
            hits[..hits.partition_point(|hit| Some(*hit) < at)].last().or(hits.last())
        } else {
            hits.get(hits.partition_point(|hit| Some(*hit) <= at)).or(hits.first())
        };
        if let Some(&line) = hit {
            self.select(line, false);
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, id: Id, log: &Log, query: &str) {
        let area = ui.available_rect_before_wrap();
        let area = area.with_max_y((area.bottom() - size::TIGHT).max(area.top() + size::LOG_ROW));
        let time_width =
            self.feed.latest_time().map_or(0.0, |millis| lay_out_time(ui, millis.max(10_000)).size().x + size::GAP);
        let unfinished = log.live.map(|live| live.unfinished).filter(|text| !text.is_empty());
        let sheet = Sheet { area, left: area.left() + size::PAD + time_width, unfinished, query };
        let total = self.feed.line_count() + usize::from(unfinished.is_some());

        self.feed.search(ui, query);
        if self.jumped_for != self.feed.hits.query && !self.feed.is_searching() {
            self.jumped_for.clone_from(&self.feed.hits.query);
            self.selection = None;
            self.go_to_hit(false);
            ui.request_repaint();
        }
        // Scrolling ends where the last lines just fit.
        self.scroll.lay_out(area, area.height() / self.lines_fitting_above(ui, &sheet, total) as f32, total);
        if self.follows {
            self.scroll.go_to_end();
        }
        if self.scroll.interact(ui, id) {
            self.follows = self.scroll.is_at_end();
            self.sought = None;
        }
        if let Some(line) = self.sought {
            let lowest_top = (line + 1).saturating_sub(self.lines_fitting_above(ui, &sheet, line + 1));
            self.scroll.go_to(self.top().clamp(lowest_top, line) as f64);
            self.sought = self.sought.filter(|_| line < self.feed.line_count() && self.feed.line(line).is_none());
        }
        let most_lines = (area.height() / size::LOG_ROW) as usize + 1;
        self.feed.want(ui, self.top()..self.top() + most_lines, self.follows, log.live.map(|live| live.lines));

        let placed = self.place(ui, &sheet, total);
        self.input_ui(ui, id, log.title, &placed);
        match &self.feed.error {
            Some(error) => message_ui(ui, Tone::Bad, &format!("Cannot read {}: {error}", self.file.display())),
            None if total == 0 && log.live.is_none() && !self.feed.is_loading() => {
                message_ui(ui, Tone::Muted, "It printed nothing.")
            }
            None => self.lines_ui(ui, id, &sheet, placed),
        }
    }

    fn top(&self) -> usize {
        self.scroll.nearest_top()
    }

    /// A line that is not loaded yet is blank.
    fn text<'a>(&'a self, sheet: &Sheet<'a>, number: usize) -> &'a str {
        let unfinished = sheet.unfinished.filter(|_| number == self.feed.line_count());
        self.feed.line(number).map(|line| line.text.as_str()).or(unfinished).unwrap_or_default()
    }

    fn measure(&self, ui: &Ui, sheet: &Sheet, number: usize) -> (Arc<Galley>, f32) {
        let width = (sheet.area.right() - size::PAD - sheet.left).max(size::CONTROL);
        let galley = lay_out(ui, self.text(sheet, number), width, sheet.query);
        let height = galley.size().y.max(size::LOG_ROW);
        (galley, height)
    }

    /// How many lines fill the view when the last is the one before `end`; at least one.
    fn lines_fitting_above(&self, ui: &Ui, sheet: &Sheet, end: usize) -> usize {
        let mut room = sheet.area.height();
        let fitting = (0..end).rev().take_while(|number| {
            room -= self.measure(ui, sheet, *number).1;
            room >= 0.0
        });
        fitting.count().max(1)
    }

    fn place(&self, ui: &Ui, sheet: &Sheet, total: usize) -> Vec<Placed> {
        let mut top = sheet.area.top();
        let placed = (self.top()..total).map_while(|number| {
            let (galley, height) = (top < sheet.area.bottom()).then(|| self.measure(ui, sheet, number))?;
            let rect = Rect::from_x_y_ranges(self.scroll.rows_rect().x_range(), top..=top + height);
            top += height;
            Some(Placed { number, rect, galley })
        });
        placed.collect()
    }

    fn input_ui(&mut self, ui: &Ui, id: Id, title: &str, placed: &[Placed]) {
        let area = self.scroll.rows_rect();
        let response = ui.interact(area, id, Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Log, true, format!("{title} log")));
        let (shift, pressed) = ui.input(|input| (input.modifiers.shift, input.pointer.primary_pressed()));
        let before = self.selection;
        if let Some(pointer) = response.interact_pointer_pos() {
            match placed.iter().find(|line| line.rect.y_range().contains(pointer.y)) {
                Some(line) => self.select(line.number, shift || !pressed),
                None if pressed => self.selection = None,
                None => {}
            }
            self.sought = None;
            response.request_focus();
        }
        if response.has_focus() {
            widgets::keep_arrow_keys(&response, false, true);
            if let Some(line) = self.scroll.row_by_key(ui, self.selection.map(|(_, line)| line)) {
                self.select(line, shift);
            }
            if self.selection.is_some() && ui.input(|input| input.events.contains(&Event::Copy)) {
                self.copy(ui, self.selected());
            }
            if response.focused_via().is_some_and(|way| way != egui::FocusDirection::None) {
                widgets::focus_ring(ui, &response, area);
            }
        }
        if self.selection != before {
            ui.request_repaint();
        }
    }

    fn lines_ui(&self, ui: &mut Ui, id: Id, sheet: &Sheet, placed: Vec<Placed>) {
        let colors = colors(ui);
        let mut ui = ui.new_child(UiBuilder::new().max_rect(sheet.area));
        ui.shrink_clip_rect(sheet.area);
        for Placed { number, rect, galley } in placed {
            if self.selected().contains(&number) {
                ui.painter().rect_filled(rect.translate(vec2(0.0, -1.0)), 0.0, colors.row_selected);
            }
            if let Some(millis) = self.feed.line(number).and_then(|line| line.millis) {
                let time = lay_out_time(&ui, millis);
                ui.painter().galley(pos2(sheet.left - size::GAP - time.size().x, rect.top()), time, colors.muted);
            }
            let text = self.text(sheet, number);
            let response = ui.interact(rect, id.with(number), Sense::hover());
            response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
            if galley.elided || galley.text().len() < text.trim_end().len() {
                response.on_hover_ui(|ui| widgets::full_text_ui(ui, text, font::mono()));
            }
            ui.painter().galley(pos2(sheet.left, rect.top()), galley, colors.text);
        }
    }
}
