//! The table of variants, the fastest first.

use std::cmp::Ordering;

use egui::{Sense, Stroke, Ui, pos2};
use rgp_capture_core::report::{Report, VariantReport};
use rgp_capture_core::runner::Scope;
use rgp_capture_model::words::counted;
use rgp_capture_model::{Mode, id, short_name};
use rgp_capture_profile::analysis::Outcome;

use super::View;
use super::loading::Loaded;
use crate::window::action::Action;
use crate::window::change::change_ui;
use crate::window::exchange::handoff_menu_ui;
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{Button, Column, Field, Sort, Table, Text, card, menu_item, split_row, text_width};

/// With more variants than this there is a filter.
const MOST_WITHOUT_FILTER: usize = 10;
const FILTER_WIDTH: f32 = 260.0;
const GAP_WIDTH: f32 = 10.0;
/// Of one character of a variant's name.
const LETTER_WIDTH: f32 = 7.4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fact {
    Variant,
    Before,
    Change,
    Verdict,
    Interval,
    Runs,
    /// A place among the report's columns.
    Figure(usize),
    /// A place among the sweep's keys.
    Key(usize),
    Kernel,
    Remarks,
    /// Keeps a column of numbers apart from the words on its right.
    Gap,
}

#[derive(Default)]
pub struct Ranking {
    filter: String,
    /// With whether it descends. `None` is the report's own order.
    sort: Option<(Fact, bool)>,
    /// The number of the report that `shape` and `rows` were made from.
    made_from: u64,
    shape: Shape,
    /// Places among the report's variants.
    rows: Vec<usize>,
}

/// What depends on all the variants.
#[derive(Default)]
struct Shape {
    verdict_heading: Option<String>,
    before_heading: Option<String>,
    has_earlier_results: bool,
    keys: Vec<String>,
    longest_name: usize,
    has_repeats: bool,
    has_agprs: bool,
    has_remarks: bool,
    /// The logarithms of the ratios at the two ends of the intervals' scale.
    scale: (f64, f64),
}

impl Shape {
    fn of(report: &Report) -> Self {
        let variants = || report.variants.iter();
        let ends = variants()
            .filter_map(|variant| variant.verdict)
            .flat_map(|verdict| [verdict.low, Some(verdict.ratio), verdict.high])
            .flatten();
        // A scale that is too fine would make noise look like a difference.
        let scale = ends.fold((-0.05, 0.05), |(low, high): (f64, f64), end| (low.min(end.ln()), high.max(end.ln())));
        Self {
            verdict_heading: report.verdict_heading(),
            before_heading: report.before_heading(),
            has_earlier_results: report.has_earlier_results(),
            keys: report.sweep_keys().into_iter().map(str::to_owned).collect(),
            longest_name: variants().map(|variant| variant.name.chars().count()).max().unwrap_or(0),
            has_agprs: variants().any(|variant| variant.figures.value(id::AGPRS) > Some(0.0)),
            has_repeats: variants().any(|variant| variant.runs > 1),
            has_remarks: variants().any(|variant| !is_one_sentence(variant) && !variant.remarks().is_empty()),
            scale,
        }
    }
}

/// Its row says why it has no figures worth reading.
fn is_one_sentence(variant: &VariantReport) -> bool {
    variant.has_failed_check || variant.kernel.is_none()
}

impl Ranking {
    pub(super) fn ui(&mut self, ui: &mut Ui, view: &mut View, mut most_height: f32) {
        let (loaded, report) = (view.loaded, view.report);
        if self.made_from != loaded.number {
            self.made_from = loaded.number;
            self.shape = Shape::of(report);
            self.arrange(report);
        }
        if report.variants.len() > MOST_WITHOUT_FILTER {
            self.filter_ui(ui, report);
            most_height -= size::CONTROL;
        }
        let (facts, columns): (Vec<Fact>, Vec<Column>) = self.columns(ui, loaded).into_iter().unzip();
        let variant = |row: usize| &report.variants[self.rows[row]];
        let span = |row: usize| is_one_sentence(variant(row)).then_some(1..facts.len());
        let selected = view.selected.and_then(|variant| loaded.place_of(&variant.name));
        let row_height = if report.variants.len() > 6 { size::COMPACT_ROW } else { size::ROW };
        let mut table = Table::new("Ranking", &columns, self.rows.len())
            .row_height(row_height)
            .most_height((most_height / row_height).floor().max(3.0) * row_height)
            .selected(self.rows.iter().position(|place| Some(*place) == selected))
            .spanning(&span);
        if let Some((column, descending)) =
            self.sort.and_then(|(fact, descending)| Some((facts.iter().position(|other| *other == fact)?, descending)))
        {
            table = table.sorted(Sort { column, descending });
        }
        let cell_ui = |ui: &mut Ui, row: usize, column: usize| match is_one_sentence(variant(row)) && column > 0 {
            true => sentence_ui(ui, view, variant(row)),
            false => self.cell_ui(ui, view, variant(row), facts[column]),
        };
        let shown = card(ui).show(ui, |ui| table.show(ui, |row| row_name(report, variant(row)), cell_ui)).inner;
        for (row, response) in &shown.rows {
            response.context_menu(|ui| menu_ui(ui, view, variant(*row)));
        }
        if let Some(row) = shown.picked {
            view.select(ui, &variant(row).name);
        }
        if let Some(Sort { column, descending }) = shown.sort {
            let fact = facts[column];
            // The first click on the time asks for the fastest, not the longest.
            let is_new_time = self.sort.is_none_or(|(old, _)| old != fact)
                && matches!(fact, Fact::Figure(at) if report.columns[at].is_time());
            self.sort = Some((fact, descending && !is_new_time));
            self.arrange(report);
            ui.request_repaint();
        }
    }

    fn filter_ui(&mut self, ui: &mut Ui, report: &Report) {
        let count = match (self.rows.len(), counted(report.variants.len(), "variant")) {
            (shown, all) if shown == report.variants.len() => all,
            (shown, all) => format!("{shown} of {all}"),
        };
        let left = |ui: &mut Ui| {
            let hint = if self.shape.keys.is_empty() { "Filter by name" } else { "Filter by name, or KEY=VALUE" };
            let field = Field::new("Filter the ranking", &mut self.filter).hint(hint).width(FILTER_WIDTH).show(ui);
            Text::new(&count).muted().show(ui);
            field.changed()
        };
        if split_row(ui, size::CONTROL, left, |_| ()).0 {
            self.arrange(report);
            ui.request_repaint();
        }
    }

    fn arrange(&mut self, report: &Report) {
        self.rows.clone_from(&report.ranking);
        self.rows.retain(|at| report.variants[*at].matches(&self.filter));
        let Some((fact, descending)) = self.sort else { return };
        let key = |at: usize| {
            let variant = &report.variants[at];
            match fact {
                Fact::Verdict => {
                    (variant.verdict.map(|verdict| verdict.ratio).or(variant.is_baseline.then_some(1.0)), None)
                }
                Fact::Before => (variant.before().and_then(|take| take.value), None),
                Fact::Change => (variant.before().and_then(|take| take.ratio), None),
                Fact::Runs => (Some(variant.runs as f64), None),
                Fact::Figure(column) => {
                    (report.columns.get(column).and_then(|column| variant.figures.value(column.id())), None)
                }
                Fact::Key(key) => {
                    let value = self.shape.keys.get(key).and_then(|key| variant.swept_value(key));
                    (value.and_then(|value| value.parse().ok()), value)
                }
                Fact::Kernel => (None, variant.kernel.as_deref()),
                // The plan's order has tile-64 before tile-128, which the alphabet has not.
                Fact::Variant | Fact::Interval | Fact::Remarks | Fact::Gap => (Some(at as f64), None),
            }
        };
        self.rows.sort_by(|a, b| {
            let (a, b) = (key(*a), key(*b));
            let numbers = a.0.unwrap_or(f64::MAX).total_cmp(&b.0.unwrap_or(f64::MAX));
            let order = numbers.then(a.1.cmp(&b.1));
            let unknown_last: Ordering = (a == (None, None)).cmp(&(b == (None, None)));
            unknown_last.then(if descending { order.reverse() } else { order })
        });
    }

    /// The name, the time and the verdict, then as many others as fit.
    fn columns<'a>(&'a self, ui: &Ui, loaded: &'a Loaded) -> Vec<(Fact, Column<'a>)> {
        let (report, shape) = (&loaded.report, &self.shape);
        let fitting = |title: &'a str, least: f32| {
            Column::flexible(title, (text_width(ui, title, font::small()) + size::MARGIN).max(least), 0.3).sortable()
        };
        let figures =
            report.columns.iter().enumerate().filter(|(_, column)| shape.has_agprs || column.id() != id::AGPRS);
        let figures = figures.map(|(at, column)| match column.id() {
            id::OCCUPANCY_WAVES => (Fact::Figure(at), fitting(&column.heading, 118.0)),
            id::OPERATION_NS => (Fact::Figure(at), Column::fixed(&column.heading, 72.0).sortable().right()),
            _ => (Fact::Figure(at), fitting(&column.heading, 54.0).right()),
        });
        let mut figures = figures.peekable();
        let name_width = (shape.longest_name as f32 * LETTER_WIDTH).clamp(70.0, ui.available_width().max(300.0) / 4.0);
        let mut columns = vec![(Fact::Variant, Column::flexible("Variant", name_width, 0.5).sortable())];
        columns.extend(figures.next_if(|_| report.columns[0].is_time()));
        columns.extend(shape.before_heading.as_ref().map(|heading| (Fact::Before, fitting(heading, 72.0).right())));
        columns.extend(shape.has_earlier_results.then(|| (Fact::Change, fitting("Change", 64.0).right())));
        if let Some(heading) = &shape.verdict_heading {
            let width = (text_width(ui, heading, font::small()) + size::MARGIN).clamp(112.0, 190.0);
            columns.push((Fact::Verdict, Column::fixed(heading, width).sortable()));
            columns.push((Fact::Interval, Column::flexible("", 110.0, 2.0)));
        }
        let last = (shape.has_remarks || figures.peek().is_none() && columns.len() == 1)
            .then(|| (Fact::Remarks, Column::flexible("Remarks", ui.available_width() * 0.2, 3.0)));
        let runs = shape.has_repeats.then(|| (Fact::Runs, fitting("Runs", 36.0).right()));
        let keys = shape.keys.iter().enumerate().filter(|_| shape.keys.len() > 1);
        let keys = keys.map(|(at, key)| (Fact::Key(at), fitting(key, 44.0)));
        let kernel =
            loaded.has_unlike_kernels.then(|| (Fact::Kernel, Column::flexible("Kernel", 150.0, 2.0).sortable()));
        for next in runs.into_iter().chain(keys).chain(kernel).chain(figures) {
            let all = columns.iter().chain(&last).chain([&next]).map(|(_, column)| column);
            if Column::least_row_width(all) + 4.0 * (GAP_WIDTH + size::GAP) > ui.available_width() {
                break;
            }
            columns.push(next);
        }
        columns.extend(last);
        let is_number = |fact: Fact| match fact {
            Fact::Figure(at) => report.columns[at].id() != id::OCCUPANCY_WAVES,
            _ => matches!(fact, Fact::Runs | Fact::Before | Fact::Change),
        };
        for at in (1..columns.len()).rev() {
            if is_number(columns[at - 1].0) && !is_number(columns[at].0) {
                columns.insert(at, (Fact::Gap, Column::fixed("", GAP_WIDTH)));
            }
        }
        columns
    }

    fn cell_ui(&self, ui: &mut Ui, view: &mut View, variant: &VariantReport, fact: Fact) {
        let (text, tone) = match fact {
            Fact::Interval => return interval_ui(ui, variant, self.shape.scale),
            Fact::Figure(column) => return figure_ui(ui, variant, &view.report.columns[column]),
            Fact::Change => return change_ui(ui, variant, view.state, view.actions),
            Fact::Before => (variant.before_text(), Tone::Muted),
            Fact::Gap => return,
            Fact::Variant => (variant.name.clone(), Tone::Plain),
            Fact::Verdict => (variant.verdict_text(), verdict_tone(variant)),
            Fact::Runs => (variant.runs.to_string(), Tone::Muted),
            Fact::Key(key) => (variant.swept_value(&self.shape.keys[key]).unwrap_or_default().to_owned(), Tone::Plain),
            Fact::Kernel => (short_name(variant.kernel.as_deref().unwrap_or_default(), 200), Tone::Plain),
            Fact::Remarks => (variant.remarks().join("; "), Tone::Warning),
        };
        Text::new(&text).tone(tone).show(ui);
    }
}

fn row_name(report: &Report, variant: &VariantReport) -> String {
    let figures = report.columns.iter().map(|column| (&column.heading, column.cell(&variant.figures)));
    let figures = figures.filter(|(_, cell)| !cell.is_empty()).map(|(heading, cell)| format!("{heading} {cell}"));
    let parts = figures.chain([variant.verdict_text()]).chain(variant.remarks()).filter(|part| !part.is_empty());
    format!("{}: {}", variant.name, parts.collect::<Vec<_>>().join(", "))
}

fn verdict_tone(variant: &VariantReport) -> Tone {
    match variant.verdict.filter(|_| !variant.outdated).map(|verdict| verdict.outcome) {
        Some(Outcome::Faster) => Tone::Good,
        Some(Outcome::Slower) => Tone::Bad,
        Some(Outcome::Same | Outcome::Undecided) | None => Tone::Muted,
    }
}

fn figure_ui(ui: &mut Ui, variant: &VariantReport, column: &rgp_capture_core::report::Column) {
    let text = column.cell(&variant.figures);
    if text.is_empty() {
        let reason = variant.unknown.get(column.id()).map_or("it was not measured", String::as_str);
        Text::new("–").muted().show(ui).on_hover_text(format!("Unknown, since {reason}"));
        return;
    }
    match column.id() {
        id::OPERATION_NS => {
            Text::strong(&text).show(ui).on_hover_ui(|ui| {
                ui.label(variant.time_in_detail());
            });
        }
        id::OCCUPANCY_WAVES => {
            let cell = Text::new(&text).show(ui);
            if let Some(occupancy) = &variant.occupancy {
                cell.on_hover_text(occupancy.to_string());
            }
            if let Some(limiter) = variant.occupancy_limiter {
                Text::new(limiter.title()).font(font::small()).muted().show(ui);
            }
        }
        id::SPILLS | id::SCRATCH_BYTES if variant.figures.value(column.id()) > Some(0.0) => {
            Text::new(&text).tone(Tone::Warning).show(ui);
        }
        _ => {
            Text::new(&text).show(ui);
        }
    }
}

/// The ratio to the baseline as a dot, with its interval as a line. Faster is to the left.
fn interval_ui(ui: &mut Ui, variant: &VariantReport, (least, most): (f64, f64)) {
    let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
    let span = rect.x_range().shrink(size::GAP);
    let x = |ratio: f64| egui::lerp(span, ((ratio.ln() - least) / (most - least)) as f32);
    ui.painter().vline(x(1.0), rect.y_range(), Stroke::new(1.0, colors(ui).neutral));
    let Some(ratio) = variant.verdict.map(|verdict| verdict.ratio).or(variant.is_baseline.then_some(1.0)) else {
        return;
    };
    let color = colors(ui).tone(verdict_tone(variant));
    ui.painter().circle_filled(pos2(x(ratio), rect.center().y), size::TIGHT, color);
    let Some(verdict) = variant.verdict else { return };
    let words = match verdict.low.zip(verdict.high) {
        Some((low, high)) => {
            ui.painter().hline(x(low)..=x(high), rect.center().y, Stroke::new(2.0, color));
            let rounds = counted(verdict.rounds, "shuffled round");
            match verdict.is_range {
                true => format!("from {low:.3} to {high:.3} in {rounds}"),
                false => format!("between {low:.3} and {high:.3}, from {rounds}"),
            }
        }
        None => "with too few rounds for an interval".to_owned(),
    };
    response.on_hover_text_at_pointer(format!("{ratio:.3} times the baseline's time, {words}"));
}

fn sentence_ui(ui: &mut Ui, view: &mut View, variant: &VariantReport) {
    let remarks = variant.remarks();
    let text = if remarks.is_empty() { "no figures of this kernel".to_owned() } else { remarks.join("; ") };
    let tone = if remarks.is_empty() { Tone::Muted } else { Tone::Warning };
    ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
        Text::new(&text).tone(tone).most_width(ui.available_width() - 110.0).show(ui);
        let mut captures = variant.captures.iter().map(|at| &view.loaded.session.captures[*at]);
        if let Some(failed) = captures.find(|capture| capture.result().failure().is_some()) {
            let button = Button::link("Open the log").name(format!("Open the log of {}", variant.name));
            view.button(ui, button, Action::ShowLogs { variant: variant.name.clone(), mode: failed.mode });
        }
    });
}

fn menu_ui(ui: &mut Ui, view: &mut View, variant: &VariantReport) {
    ui.spacing_mut().item_spacing.y = 1.0;
    let why_not =
        (variant.is_baseline.then_some("It is the baseline")).or((variant.runs == 0).then_some("It has no time"));
    if menu_item(ui, "Use as the baseline", None, why_not) {
        view.choices.options.baseline = Some(variant.name.clone());
        view.choices.against = None;
    }
    Action::ShowEarlier(variant.name.clone()).menu_item(ui, "Earlier results…", view.state, view.actions);
    ui.separator();
    for mode in [Mode::Timing, Mode::Counters, Mode::Instruction] {
        let again = Action::Rerun(Scope::Again(vec![(variant.name.clone(), Some(mode))]));
        again.menu_item(ui, &format!("Capture {}", mode.title()), view.state, view.actions);
    }
    if let Some(trace) = view.loaded.trace_of(variant) {
        ui.separator();
        handoff_menu_ui(ui, trace, view.state, view.actions);
    }
}
