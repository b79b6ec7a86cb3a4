//! The manual, which is built into the program so that it needs no network.

use egui::text::{LayoutJob, TextFormat};
use egui::{Frame, Label, ScrollArea, Ui, vec2};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::window::theme::{colors, font, size};
use crate::window::widgets::{Column, Table, Text, card, close_button, page_keys};

pub const WIDTH: f32 = 1080.0;
const CONTENTS_WIDTH: f32 = 230.0;

/// The Markdown files of `docs`, as `app/build.rs` lists them.
const PAGES: &[&str] = include!(concat!(env!("OUT_DIR"), "/manual.rs"));

#[derive(Default)]
pub struct Manual {
    page: usize,
}

fn title(page: &str) -> &str {
    page.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
}

impl Manual {
    /// Returns whether it is done with.
    pub fn ui(&mut self, ui: &mut Ui) -> bool {
        let height = ui.content_rect().height() * 0.85 - 3.0 * size::HEADER;
        ui.horizontal_top(|ui| {
            ui.allocate_ui(vec2(CONTENTS_WIDTH, height), |ui| card(ui).show(ui, |ui| self.contents_ui(ui, height)));
            ui.add_space(size::GAP);
            ui.spacing_mut().scroll.floating_allocated_width = size::PAD;
            let area = ScrollArea::vertical().id_salt(self.page).max_height(height).min_scrolled_height(height);
            area.auto_shrink(false).show(ui, |ui| {
                ui.vertical(|ui| page_ui(ui, PAGES[self.page]));
                page_keys(ui);
            });
        });
        close_button(ui)
    }

    fn contents_ui(&mut self, ui: &mut Ui, height: f32) {
        let columns = [Column::flexible("Contents", 100.0, 1.0)];
        let table = Table::new("Pages of the manual", &columns, PAGES.len()).most_height(height);
        let response = table.selected(Some(self.page)).show(
            ui,
            |at| format!("Page {}", title(PAGES[at])),
            |ui, at, _| drop(Text::new(title(PAGES[at])).show(ui)),
        );
        self.page = response.picked.unwrap_or(self.page);
    }
}

fn page_ui(ui: &mut Ui, markdown: &str) {
    let colors = colors(ui);
    let mut block = LayoutJob::default();
    let mut cells: Vec<LayoutJob> = Vec::new();
    let mut face = font::body();
    // The number of the next item, in each list that is open.
    let mut lists: Vec<Option<u64>> = Vec::new();
    let label = |job: &mut LayoutJob| Label::new(std::mem::take(job)).wrap().selectable(true);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        let mut add = |text: &str, face, color| block.append(text, 0.0, TextFormat::simple(face, color));
        match event {
            Event::Text(text) | Event::InlineHtml(text) => add(&text, face.clone(), colors.text),
            Event::Code(text) => add(&text, font::mono(), colors.accent),
            Event::SoftBreak => add(" ", face.clone(), colors.text),
            Event::Start(Tag::Heading { .. }) => face = font::heading(),
            Event::Start(Tag::Strong | Tag::TableHead) => face = font::strong(),
            Event::Start(Tag::CodeBlock(_)) => face = font::mono(),
            Event::Start(Tag::List(first)) => lists.push(first),
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            Event::Start(Tag::Item) => match lists.last_mut() {
                Some(Some(next)) => {
                    add(&format!("{}.  ", std::mem::replace(next, *next + 1)), font::body(), colors.muted)
                }
                _ => add("•  ", font::body(), colors.muted),
            },
            Event::End(TagEnd::Strong) => face = font::body(),
            Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut block)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                face = font::body();
                ui.columns(cells.len().max(1), |columns| {
                    for (ui, mut cell) in columns.iter_mut().zip(cells.drain(..)) {
                        ui.vertical(|ui| ui.add(label(&mut cell)));
                    }
                });
                ui.separator();
            }
            Event::End(TagEnd::CodeBlock) => {
                face = font::body();
                let well = Frame::new().fill(colors.well).corner_radius(size::RADIUS).inner_margin(size::GAP);
                well.show(ui, |ui| {
                    ui.take_available_width();
                    ui.add(label(&mut block));
                });
            }
            Event::End(TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::Item) if !block.is_empty() => {
                ui.add_space(if face == font::heading() { size::GAP } else { 0.0 });
                face = font::body();
                ui.add(label(&mut block));
            }
            _ => {}
        }
    }
}
