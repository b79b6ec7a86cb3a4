//! The manual, which is built into the program so that it needs no network.

use egui::text::{LayoutJob, TextFormat};
use egui::{Align, Color32, FontId, Frame, Label, Link, OpenUrl, Response, ScrollArea, Ui, vec2};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::window::theme::{colors, font, size};
use crate::window::widgets::{Column, Table, Text, card, close_button, page_keys};

pub const WIDTH: f32 = 1080.0;
const CONTENTS_WIDTH: f32 = 230.0;

/// The Markdown files of `docs` with their names, as `app/build.rs` lists them.
const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/manual.rs"));

#[derive(Default)]
pub struct Manual {
    page: usize,
    /// The heading to scroll to, as a link names it. Empty for the top.
    anchor: Option<String>,
}

#[derive(Clone)]
enum Destination {
    Page(usize, String),
    Web(String),
}

impl Destination {
    /// `None` for a file that is not built in.
    fn of(url: &str, from: usize) -> Option<Self> {
        if url.starts_with("https://") {
            return Some(Self::Web(url.to_owned()));
        }
        let (file, anchor) = url.split_once('#').unwrap_or((url, ""));
        let page = if file.is_empty() { from } else { PAGES.iter().position(|(name, _)| *name == file)? };
        Some(Self::Page(page, anchor.to_owned()))
    }
}

fn title(page: usize) -> &'static str {
    PAGES[page].1.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
}

/// As GitHub names a heading in links.
fn anchor_of(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}

/// A paragraph, heading, item or cell, in pieces that are each a link or hold none.
#[derive(Default)]
struct Block(Vec<(LayoutJob, Option<Destination>)>);

impl Block {
    fn start_piece(&mut self, link: Option<Destination>) {
        self.0.push((LayoutJob::default(), link));
    }

    fn add(&mut self, text: &str, face: FontId, color: Color32) {
        if self.0.is_empty() {
            self.start_piece(None);
        }
        if let Some((job, link)) = self.0.last_mut() {
            job.append(text, 0.0, TextFormat::simple(face, if link.is_some() { Color32::PLACEHOLDER } else { color }));
        }
    }

    /// Leaves it empty.
    fn show(&mut self, ui: &mut Ui, clicked: &mut Option<Destination>) -> Response {
        let pieces = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing = vec2(0.0, 0.0);
            ui.visuals_mut().hyperlink_color = colors(ui).accent;
            for (job, link) in self.0.drain(..).filter(|(job, _)| !job.text.is_empty()) {
                if link.is_none() {
                    ui.add(Label::new(job).wrap().selectable(true));
                } else if ui.add(Link::new(job)).clicked() {
                    *clicked = link;
                }
            }
        };
        let line = |ui: &mut Ui| {
            ui.spacing_mut().interact_size.y = 0.0;
            ui.horizontal_wrapped(pieces);
        };
        ui.vertical(line).response
    }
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
            area.auto_shrink(false).animated(false).show(ui, |ui| {
                match ui.vertical(|ui| page_ui(ui, self.page, self.anchor.take())).inner {
                    Some(Destination::Page(page, anchor)) => {
                        *self = Self { page, anchor: Some(anchor) };
                        ui.request_repaint();
                    }
                    Some(Destination::Web(url)) => ui.open_url(OpenUrl::new_tab(url)),
                    None => {}
                }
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
            |at| format!("Page {}", title(at)),
            |ui, at, _| {
                Text::new(title(at)).show(ui);
            },
        );
        self.page = response.picked.unwrap_or(self.page);
    }
}

/// Returns the link that was clicked.
fn page_ui(ui: &mut Ui, page: usize, mut anchor: Option<String>) -> Option<Destination> {
    let colors = colors(ui);
    let mut block = Block::default();
    let mut cells: Vec<Block> = Vec::new();
    let mut face = font::body();
    // The number of the next item, in each list that is open.
    let mut lists: Vec<Option<u64>> = Vec::new();
    let mut clicked = None;
    for event in Parser::new_ext(PAGES[page].1, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => block.add(&text, face.clone(), colors.text),
            Event::Code(text) => block.add(&text, font::mono(), colors.text),
            Event::SoftBreak => block.add(" ", face.clone(), colors.text),
            Event::Start(Tag::Link { dest_url, .. }) => block.start_piece(Destination::of(&dest_url, page)),
            Event::End(TagEnd::Link) => block.start_piece(None),
            Event::Start(Tag::Heading { .. }) => face = font::heading(),
            Event::Start(Tag::Strong | Tag::TableHead) => face = font::strong(),
            Event::Start(Tag::CodeBlock(_)) => face = font::mono(),
            Event::Start(Tag::List(first)) => {
                if !block.0.is_empty() {
                    block.show(ui, &mut clicked);
                }
                lists.push(first);
            }
            Event::End(TagEnd::List(_)) => {
                lists.pop();
            }
            Event::Start(Tag::Item) => {
                let indent = "      ".repeat(lists.len().saturating_sub(1));
                let mark = match lists.last_mut() {
                    Some(Some(next)) => format!("{}.", std::mem::replace(next, *next + 1)),
                    _ => "•".to_owned(),
                };
                block.add(&format!("{indent}{mark}  "), font::body(), colors.muted);
            }
            Event::End(TagEnd::Strong) => face = font::body(),
            Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut block)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                face = font::body();
                ui.columns(cells.len().max(1), |columns| {
                    for (ui, mut cell) in columns.iter_mut().zip(cells.drain(..)) {
                        cell.show(ui, &mut clicked);
                    }
                });
                ui.separator();
            }
            Event::End(TagEnd::CodeBlock) => {
                face = font::body();
                let well = Frame::new().fill(colors.well).corner_radius(size::RADIUS).inner_margin(size::GAP);
                well.show(ui, |ui| {
                    ui.take_available_width();
                    block.show(ui, &mut clicked);
                });
            }
            Event::End(TagEnd::Heading(_)) => {
                face = font::body();
                ui.add_space(size::GAP);
                let own = anchor_of(&block.0.iter().map(|(job, _)| job.text.as_str()).collect::<String>());
                let heading = block.show(ui, &mut clicked);
                if anchor.take_if(|wanted| wanted.is_empty() || *wanted == own).is_some() {
                    heading.scroll_to_me(Some(Align::TOP));
                }
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item) if !block.0.is_empty() => {
                block.show(ui, &mut clicked);
            }
            _ => {}
        }
    }
    clicked
}
