//! A figure over the sessions of this plan, with their commits and changes of GPU or driver.

use egui::{Align2, Role, Stroke, Ui, WidgetInfo, pos2};
use egui_plot::{Line, LineStyle, Points, VLine};
use rgp_capture_core::report::{Column, Trend, TrendSession};
use rgp_capture_core::store::history;
use rgp_capture_model::words::{counted, local_time};

use super::controls::choose;
use super::controls::padded_card;
use super::plot::{on_screen, plot, pointed_at};
use super::view::View;
use crate::window::action::Action;
use crate::window::task::Task;
use crate::window::theme::{Tone, colors, font, size};
use crate::window::widgets::{Text, empty_state, split_row, status};
use rgp_capture_core::document::Axis;

const MOST_SESSIONS: usize = 60;
const MOST_LINES: usize = 6;

#[derive(Default)]
pub struct TrendPage {
    /// The number of the report for which the history was last read.
    asked: u64,
    reading: Task<(Trend, Vec<Column>)>,
    read: Option<(Trend, Vec<Column>)>,
    figure: usize,
}

impl TrendPage {
    pub fn is_loading(&self) -> bool {
        self.reading.is_running()
    }

    fn update(&mut self, ui: &Ui, view: &View) {
        self.read = self.reading.take().or(self.read.take());
        let is_due = self.asked != view.loaded.number && (view.state.job.is_none() || self.read.is_none());
        if is_due && !self.reading.is_running() {
            self.asked = view.loaded.number;
            let (home, settings) = (view.state.own_workbench.home.clone(), view.state.settings.clone());
            let session = view.loaded.session.clone();
            self.reading.start(ui, move || {
                let trend = Trend::load(history::runs_like(&home, &settings, &session).iter().take(MOST_SESSIONS));
                let columns = trend.columns();
                (trend, columns)
            });
        }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, view: &mut View) {
        self.update(ui, view);
        let Some((trend, columns)) = &self.read else { return empty_state(ui, "Reading the history…", "", |_| ()) };
        self.figure = self.figure.min(columns.len().saturating_sub(1));
        let Some(column) = columns.get(self.figure).filter(|_| trend.sessions.len() > 1) else {
            let advice = format!(
                "Each session of {}, and each edit, adds a point here, with its commit.",
                view.loaded.session.name
            );
            return empty_state(ui, "There is no other run of this plan yet", &advice, |_| ());
        };
        let figures: Vec<&str> = columns.iter().map(|column| &*column.definition.label).collect();
        let left = |ui: &mut Ui| {
            choose(ui, "Figure", &figures, &mut self.figure);
            let count = counted(trend.sessions.len(), "point");
            Text::new(&format!("{count}. {}", Trend::NOISE)).muted().show(ui);
        };
        split_row(ui, size::CONTROL, left, |ui| {
            if !trend.problems.is_empty() {
                let count = format!("{} left out", counted(trend.problems.len(), "session"));
                status(ui, Tone::Warning, &count).on_hover_text(trend.problems.join("\n"));
            }
        });
        padded_card(ui, ui.available_height(), |ui| plot_ui(ui, view, trend, column));
    }
}

fn label(session: &TrendSession) -> String {
    session.short_commit().unwrap_or_else(|| local_time(session.created).get(5..16).unwrap_or_default().to_owned())
}

fn plot_ui(ui: &mut Ui, view: &mut View, trend: &Trend, column: &Column) {
    let (colors, definition) = (colors(ui), &column.definition);
    let series = trend.series(column.id());
    let mut names: Vec<&str> = Vec::new();
    let ranked = view.selected.into_iter().chain(view.report.ranked()).map(|variant| variant.name.as_str());
    for name in ranked.chain(series.keys().copied()).filter(|name| series.contains_key(name)).take(2 * MOST_LINES + 1) {
        if !names.contains(&name) && names.len() < MOST_LINES {
            names.push(name);
        }
    }
    ui.horizontal_wrapped(|ui| {
        for (at, name) in names.iter().enumerate() {
            ui.label(egui::RichText::new(format!("● {name:.40}")).color(colors.series(at)));
        }
        if series.len() > names.len() {
            Text::new("Select another variant in Ranking to see it here.").muted().show(ui);
        }
    });

    let point = |(place, value): &(usize, f64)| [*place as f64, *value];
    let points_of = |name: &str| series[name].iter().flatten().map(point);
    let most = names.iter().flat_map(|name| points_of(name)).map(|[_, value]| value).fold(0.0, f64::max);
    let labels: Vec<String> = trend.sessions.iter().map(label).collect();
    let axes = [
        Axis::of_names("Sessions, oldest first", &labels, ui.available_width()),
        Axis::from_zero(&definition.label, most, |value| definition.show(value)),
    ];
    let changed = || trend.sessions.iter().enumerate().filter(|(_, session)| !session.changes.is_empty());
    let shown = plot(ui, "trend", &axes, size::GAP).show(ui, |plot| {
        for (place, _) in changed() {
            plot.vline(VLine::new("", place as f64 - 0.5).color(colors.warning).style(LineStyle::dashed_loose()));
        }
        for (at, name) in names.iter().enumerate() {
            for line in &series[name] {
                plot.line(
                    Line::new("", Vec::from_iter(line.iter().map(point))).stroke(Stroke::new(1.5, colors.series(at))),
                );
            }
            plot.points(Points::new("", Vec::from_iter(points_of(name))).color(colors.series(at)).radius(4.0));
        }
    });
    let frame = *shown.transform.frame();
    for (row, (place, session)) in changed().enumerate() {
        let x = on_screen(&shown.transform, [place as f64 - 0.5, 0.0]).x;
        let (anchor, gap) = if x < frame.center().x {
            (Align2::LEFT_BOTTOM, size::TIGHT)
        } else {
            (Align2::RIGHT_BOTTOM, -size::TIGHT)
        };
        let place = pos2(x + gap, frame.bottom() - size::MARGIN - (row % 4) as f32 * size::LOG_ROW);
        ui.painter().text(place, anchor, session.changes.join("; "), font::small(), colors.warning);
    }
    shown.response.widget_info(|| {
        let values = |name: &&str| Vec::from_iter(points_of(name).map(|[_, it]| definition.show(it))).join(", ");
        let lines: Vec<String> = names.iter().map(|name| format!("{name}: {}", values(name))).collect();
        WidgetInfo::labeled(Role::Image, true, format!("{} over sessions. {}", definition.label, lines.join("; ")))
    });
    let points = names.iter().flat_map(|name| points_of(name).map(move |point| (point, (*name, point))));
    let Some((name, [place, value])) = pointed_at(&shown.response, &shown.transform, points) else { return };
    let session = &trend.sessions[place as usize];
    let remarks =
        session.variants.iter().filter(|variant| variant.name == name).flat_map(|variant| variant.remarks.clone());
    let lines = [format!("{name}: {}", definition.show(value)), local_time(session.created)];
    let lines = lines.into_iter().chain(session.short_commit()).chain(remarks).chain(["Click to open it".to_owned()]);
    if shown.response.on_hover_text_at_pointer(lines.collect::<Vec<_>>().join("\n")).clicked() {
        view.actions.push(Action::ShowResults(session.session.clone().into()));
    }
}
