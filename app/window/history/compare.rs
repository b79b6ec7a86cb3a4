//! Choosing two sessions or captures, and showing them side by side.

use std::sync::Arc;

use egui::{Context, Ui, vec2};
use rgp_capture_core::measuring::load_session;
use rgp_capture_core::report::{Comparison, FigureRow, Likeness, Pair, Row};
use rgp_capture_core::store::history;
use rgp_capture_core::store::history::Entry;
use rgp_capture_model::Manifest;
use rgp_capture_model::numbers::quantity;
use rgp_capture_model::words::{listed, local_time};

use crate::window::state::State;

use crate::window::task::Task;
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{
    Button, Column, Table, Text, banner, card, empty_state, full_text_ui, is_covered, link, menu_item, slim_banner,
    split_row, status, text_width, value_bar,
};

const LABEL_WIDTH: f32 = 200.0;
const AMOUNT_WIDTH: f32 = 96.0;
const CHANGE_WIDTH: f32 = 120.0;
const PAIRS_SHARE: f32 = 0.3;
const MOST_SHARED: usize = 4;

/// A session, or the capture at that place in it.
#[derive(Clone)]
struct Side(Arc<Manifest>, Option<usize>);

impl Side {
    fn title(&self) -> String {
        match self.1.and_then(|at| self.0.captures.get(at)) {
            Some(capture) => format!("{} of {}", capture.title(), self.0.name),
            None => format!("{}, {}", self.0.name, local_time(self.0.created)),
        }
    }

    fn compare(&self, other: &Self) -> Comparison {
        let [left, right] = [self, other].map(|Side(session, at)| Some((&**session, session.captures.get((*at)?)?)));
        left.zip(right).map_or_else(
            || Comparison::of_sessions(&self.0, &other.0),
            |(left, right)| Comparison::of_captures(left, right),
        )
    }
}

#[derive(Default)]
pub struct Comparing {
    first: Option<Side>,
    working: Task<anyhow::Result<Comparison>>,
    shown: Option<anyhow::Result<Comparison>>,
    pair: usize,
}

impl Comparing {
    pub fn is_loading(&self) -> bool {
        self.working.is_running()
    }

    pub fn close(&mut self) {
        self.shown = None;
    }

    pub fn update(&mut self) {
        if let Some(result) = self.working.take() {
            self.shown = Some(result);
            self.pair = 0;
        }
    }

    /// Compares the last earlier session of the same plan with this one.
    pub fn start_with_last_run(&mut self, ctx: &Context, session: &Arc<Manifest>, state: &State) {
        let (home, settings, session) = (state.own_workbench.home.clone(), state.settings.clone(), Arc::clone(session));
        self.working.start_urgent(ctx, move || {
            let earlier = load_session(&history::last_run(&home, &settings, &session)?.session)?;
            Ok(Comparison::of_sessions(&earlier, &session))
        });
    }

    /// Compares two whole sessions, from the older to the newer.
    pub fn start_with(&mut self, ctx: &Context, one: &Entry, other: &Entry) {
        let mut both = [one, other];
        both.sort_by_key(|entry| entry.created);
        let [old, new] = both.map(|entry| entry.session.clone());
        self.working.start_urgent(ctx, move || Ok(Comparison::of_sessions(&load_session(&old)?, &load_session(&new)?)));
    }

    /// The two steps of a comparison, as lines of a menu.
    pub fn menu_ui(&mut self, ui: &mut Ui, session: &Arc<Manifest>, capture: Option<usize>) {
        let this = Side(session.clone(), capture);
        if menu_item(ui, "Select for comparison", None, None) {
            self.first = Some(this.clone());
        }
        let why_not = match &self.first {
            None => Some("Select something for comparison first"),
            Some(Side(_, first)) if first.is_some() != capture.is_some() => {
                Some("A session is compared with a session, and a capture with a capture")
            }
            Some(Side(other, first)) => {
                (other.session == session.session && *first == capture).then_some("This is the one that is selected")
            }
        };
        if menu_item(ui, "Compare with the selected", None, why_not)
            && let Some(first) = self.first.take()
        {
            self.working.start_urgent(ui.ctx(), move || Ok(first.compare(&this)));
        }
    }

    /// Returns whether it has filled the view.
    pub fn ui(&mut self, ui: &mut Ui) -> bool {
        let comparison = match &self.shown {
            Some(Ok(comparison)) => comparison,
            Some(Err(error)) => {
                if slim_banner(ui, Tone::Warning, &format!("Nothing to compare: {error}."), |ui| link(ui, "Dismiss")) {
                    self.close();
                }
                return false;
            }
            None => {
                self.first_ui(ui);
                return false;
            }
        };
        ui.spacing_mut().item_spacing.y = size::GAP;
        let title = |ui: &mut Ui| {
            Text::new("Comparison").font(font::heading()).show(ui);
            if comparison.left != comparison.right {
                Text::new("Sessions do not take turns, so a small step may be noise.").muted().show(ui);
            }
        };
        let is_closed = split_row(ui, size::CONTROL, title, |ui| {
            Button::new("Close").name("Close the comparison").hint("Esc").clicked(ui)
        })
        .1;
        let is_closed = is_closed || !is_covered(ui) && ui.input(|input| input.key_pressed(egui::Key::Escape));
        for (at, (letter, title, only)) in
            [("A", &comparison.left, &comparison.only_left), ("B", &comparison.right, &comparison.only_right)]
                .into_iter()
                .enumerate()
        {
            ui.allocate_ui_with_layout(
                vec2(ui.available_width(), size::MARGIN),
                egui::Layout::left_to_right(egui::Align::Center),
                |ui| {
                    ui.label(egui::RichText::new(letter).font(font::strong()).color(colors(ui).series(at)));
                    Text::new(title).show(ui);
                    if !only.is_empty() {
                        status(ui, Tone::Warning, &format!("Only here: {}", listed(only)));
                    }
                },
            );
        }
        let shared = comparison.shared_texts();
        for text in shared.iter().take(MOST_SHARED) {
            Text::new(&format!("≠  {text}")).tone(Tone::Warning).show(ui);
        }
        if let Some(rest) = shared.get(MOST_SHARED..).filter(|rest| !rest.is_empty()) {
            Text::new(&format!("and {} more", rest.len())).muted().show(ui).on_hover_text(rest.join("\n"));
        }
        pairs_ui(ui, &comparison.pairs, &mut self.pair);
        match comparison.pairs.get(self.pair) {
            Some(pair) => pair_ui(ui, pair),
            None => empty_state(
                ui,
                "No variant and mode is in both",
                "Compare two of their captures instead, from each row's menu.",
                |_| (),
            ),
        }
        if is_closed {
            self.close();
        }
        true
    }

    fn first_ui(&mut self, ui: &mut Ui) {
        let Some(first) = &self.first else { return };
        let next =
            if first.1.is_some() { "from another capture's menu" } else { "from another session's Compare menu" };
        let message = format!("{:.120} is selected. Now choose “Compare with the selected” {next}.", first.title());
        // At the foot, so that nothing moves under the pointer.
        let panel = egui::Panel::bottom("selected for comparison")
            .frame(egui::Frame::new().inner_margin(egui::Margin { top: size::GAP as i8, ..egui::Margin::ZERO }));
        if panel
            .show_separator_line(false)
            .resizable(false)
            .show(ui, |ui| banner(ui, Tone::Active, &message, |ui| link(ui, "Cancel the comparison")))
            .inner
        {
            self.first = None;
        }
    }
}

fn pairs_ui(ui: &mut Ui, pairs: &[Pair], selected: &mut usize) {
    if pairs.is_empty() {
        return;
    }
    let columns = [
        Column::flexible("Captures", 160.0, 1.0),
        Column::flexible("Time", 220.0, 1.0),
        Column::flexible("Result", 160.0, 1.0),
    ];
    let table = Table::new("Compared captures", &columns, pairs.len())
        .row_height(size::COMPACT_ROW)
        .most_height(ui.available_height() * PAIRS_SHARE)
        .selected(Some(*selected));
    let cell_ui = |ui: &mut Ui, at: usize, column| {
        match (column, pairs[at].differences()) {
            (0, _) => Text::new(&pairs[at].title()).show(ui),
            (1, _) => Text::new(&pairs[at].time_text().unwrap_or_default()).show(ui),
            (_, 0) => status(ui, Tone::Good, &pairs[at].verdict()),
            _ => status(ui, Tone::Warning, &pairs[at].verdict()),
        };
    };
    let name = |at: usize| format!("{}: {}", pairs[at].title(), pairs[at].verdict());
    *selected = card(ui).show(ui, |ui| table.show(ui, name, cell_ui)).inner.picked.unwrap_or(*selected);
}

enum Line<'a> {
    Figure(&'a FigureRow),
    Texts(&'a Row<String>),
}

impl Line<'_> {
    fn heading(&self) -> (&str, Likeness) {
        match self {
            Self::Figure(row) => (&row.label, row.likeness),
            Self::Texts(row) => (row.label, row.likeness),
        }
    }

    fn values(&self) -> [Option<String>; 2] {
        match self {
            Self::Figure(row) => [row.left, row.right].map(|value| Some(quantity(value?, row.unit))),
            Self::Texts(row) => [row.left.clone(), row.right.clone()],
        }
    }
}

fn pair_ui(ui: &mut Ui, pair: &Pair) {
    let mut lines: Vec<Line> =
        pair.figures.iter().map(Line::Figure).chain(pair.facts.iter().map(Line::Texts)).collect();
    lines.sort_by_key(|line| line.heading().1);
    let (left, right) = (format!("A: {}", pair.left), format!("B: {}", pair.right));
    let columns = [
        Column::fixed("", LABEL_WIDTH),
        Column::flexible(&left, 100.0, 1.0),
        Column::flexible(&right, 100.0, 1.0),
        Column::fixed("From A to B", CHANGE_WIDTH).right(),
    ];
    let table = Table::new("Facts compared", &columns, lines.len())
        .row_height(size::COMPACT_ROW)
        .most_height(ui.available_height() - 2.0);
    let name = |at: usize| {
        format!(
            "{}: {}",
            lines[at].heading().0,
            lines[at].values().map(|value| value.unwrap_or("unknown".to_owned())).join(" and ")
        )
    };
    card(ui).show(ui, |ui| {
        table.show(ui, name, |ui, at, column| match column.checked_sub(1) {
            Some(2) => {
                if let Line::Figure(FigureRow { change: Some(change), .. }) = &lines[at] {
                    Text::new(change).show(ui);
                }
            }
            Some(side) => value_ui(ui, &lines[at], side),
            None => {
                let (label, likeness) = lines[at].heading();
                let (mark, tone, meaning) = match likeness {
                    Likeness::Different => ("≠", Tone::Warning, "Differs"),
                    Likeness::Unknown => ("?", Tone::Plain, "Known on one side only"),
                    Likeness::Incidental => ("~", Tone::Muted, "Differs, as between any two runs"),
                    Likeness::Same => ("=", Tone::Muted, "The same"),
                };
                Text::new(&format!("{mark}  {label}")).tone(tone).show(ui).on_hover_text(meaning);
            }
        })
    });
}

/// How much of their start can go so that their first difference is in view, with a little before it.
fn shared_words(left: &str, right: &str) -> usize {
    const CONTEXT: usize = 12;
    let shared = left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
    let start = &left[..left.floor_char_boundary(shared.saturating_sub(CONTEXT))];
    start.rfind([' ', '<', ':', '/', '\\']).unwrap_or(0)
}

fn value_ui(ui: &mut Ui, line: &Line, side: usize) {
    let Some(value) = line.values()[side].clone() else {
        Text::new("unknown").muted().show(ui);
        return;
    };
    if let Line::Texts(Row { left: Some(left), right: Some(right), likeness: Likeness::Different, .. }) = line
        && [left, right].iter().any(|text| text_width(ui, text, font::body()) > ui.available_width())
        && let Some(rest) = value.get(shared_words(left, right)..).filter(|rest| rest.len() < value.len())
    {
        let cut = Text::new(&format!("…{rest}")).without_tooltip().show(ui);
        cut.on_hover_ui(|ui| full_text_ui(ui, &value, font::body()));
        return;
    }
    let shown = Text::new(&value).show(ui);
    if let Line::Figure(FigureRow { label, left: Some(left), right: Some(right), .. }) = line {
        ui.add_space((AMOUNT_WIDTH - shown.rect.width()).max(0.0));
        let share = [left, right][side] / left.max(*right);
        value_bar(ui, label, share as f32, ui.available_width() - size::MARGIN, colors(ui).series(side));
    }
}
