//! The selected session: what can be done with it, its note, and its captures.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Context, Ui};
use rgp_capture_core::handoff::Trace;
use rgp_capture_core::measuring::{figures_of, load_session};
use rgp_capture_core::report::{Column as FigureColumn, Report, columns_of};
use rgp_capture_core::store::history::{Entry, State as Standing};
use rgp_capture_model::words::{bytes, local_time};
use rgp_capture_model::{Capture, Figures, Manifest, Origin, Status, short_name};

use super::attempt::AttemptView;
use super::compare::Comparing;
use super::manage::Manager;
use super::notes::Notes;
use crate::window::action::{Action, Request};
use crate::window::capture::verdict;
use crate::window::exchange;
use crate::window::remedies::rerun_button;
use crate::window::state::State;
use crate::window::task::Task;
use crate::window::theme::{Tone, font, size};
use crate::window::widgets::{Button, Column, Table, Text, card, menu, menu_item, split_row, status};

const FIGURE_WIDTH: f32 = 64.0;
const TABLE_SHARE: f32 = 0.42;

/// The parts of the tab that a session's controls work with.
pub struct Tools<'a> {
    pub notes: &'a mut Notes,
    pub comparing: &'a mut Comparing,
    pub manager: &'a mut Manager,
}

/// A session, with what its table shows.
struct Loaded {
    session: Arc<Manifest>,
    /// One for each capture.
    figures: Vec<Figures>,
    columns: Vec<FigureColumn>,
    differences: Vec<String>,
    headline: Option<String>,
}

impl Loaded {
    fn read(folder: &Path) -> Result<Arc<Self>, String> {
        let session = load_session(folder).map_err(|error| error.to_string())?;
        let figures: Vec<Figures> = session.captures.iter().map(figures_of).collect();
        let columns = columns_of(&figures);
        let report = Report::of(&session);
        let headline = report.focus().map(|_| report.answer.headline.clone());
        Ok(Arc::new(Self {
            headline,
            differences: session.comparability(),
            session: Arc::new(session),
            figures,
            columns,
        }))
    }
}

#[derive(Default)]
pub struct Detail {
    /// The entry that `session` is, or is being, read for.
    entry: Option<Arc<Entry>>,
    session: Option<Result<Arc<Loaded>, String>>,
    reading: Task<Result<Arc<Loaded>, String>>,
    capture: usize,
    attempt: AttemptView,
}

impl Detail {
    pub fn is_loading(&self) -> bool {
        self.reading.is_running() || self.attempt.is_loading()
    }

    pub fn session(&self) -> Option<Arc<Manifest>> {
        Some(self.session.as_ref()?.as_ref().ok()?.session.clone())
    }

    pub fn problem(&self) -> Option<&str> {
        self.session.as_ref()?.as_ref().err().map(String::as_str)
    }

    pub fn update(&mut self, ctx: &Context, entry: Option<&Arc<Entry>>) {
        if let Some(session) = self.reading.take() {
            if let (None, Ok(loaded)) = (&self.session, &session) {
                let mut captures = loaded.session.captures.iter();
                self.capture = captures.position(|capture| capture.result().status == Status::Failed).unwrap_or(0);
            }
            self.session = Some(session);
        }
        if self.entry.as_ref().map(Arc::as_ptr) == entry.map(Arc::as_ptr) {
            return;
        }
        if self.entry.as_ref().map(|entry| &entry.session) != entry.map(|entry| &entry.session) {
            self.session = None;
            self.reading = Task::default();
            self.attempt.reset();
        }
        self.entry = entry.cloned();
        if let Some(folder) = entry.map(|entry| entry.session.clone()) {
            self.reading.start_urgent(ctx, move || Loaded::read(&folder));
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, entry: &Arc<Entry>, mut tools: Tools, state: &State, actions: &mut Vec<Action>) {
        let Some(Ok(loaded)) =
            self.session.clone().filter(|_| self.entry.as_ref().is_some_and(|read| read.session == entry.session))
        else {
            return;
        };
        ui.spacing_mut().item_spacing.y = size::GAP;
        let session = &loaded.session;
        heading_ui(ui, entry, session);
        if let Some(headline) = &loaded.headline {
            Text::strong(headline).show(ui);
        }
        toolbar_ui(ui, entry, session, &mut tools, state, actions);
        tools.notes.ui(ui, entry);
        if let Some((first, others)) = loaded.differences.split_first() {
            let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            status(ui, Tone::Warning, &format!("Not comparable: {first}{more}"))
                .on_hover_text(loaded.differences.join("\n"));
        }
        self.table_ui(ui, &loaded, tools.comparing, state, actions);
        if let Some(capture) = session.captures.get(self.capture) {
            self.attempt.ui(ui, session, capture, entry.state == Standing::Running, state, actions);
        }
    }

    fn table_ui(
        &mut self,
        ui: &mut Ui,
        loaded: &Loaded,
        comparing: &mut Comparing,
        state: &State,
        actions: &mut Vec<Action>,
    ) {
        let session = &loaded.session;
        let (facts, columns): (Vec<Fact>, Vec<Column>) = columns(loaded, ui.available_width()).into_iter().unzip();
        let captures = &session.captures;
        let Some(entry) = self.entry.clone() else { return };
        let table = Table::new("Captures", &columns, captures.len())
            .row_height(size::COMPACT_ROW)
            .most_height(ui.available_height() * TABLE_SHARE)
            .selected(Some(self.capture));
        let mut menu_ui = |ui: &mut Ui, at: usize| {
            comparing.menu_ui(ui, session, Some(at));
            Request::AskExport(session.clone(), None, Some(at)).menu_item(ui, "Export this capture…", state, actions);
            if let Ok(trace) = Trace::of_capture(session, &captures[at]) {
                ui.separator();
                exchange::handoff_menu_ui(ui, &trace, state, actions);
            }
        };
        let name = |at: usize| format!("{}: {}", captures[at].title(), standing(&captures[at], &entry).1);
        let shown = card(ui).show(ui, |ui| {
            table.show(ui, name, |ui, at, column| match facts[column] {
                Fact::Menu => {
                    let button = Button::quiet("···")
                        .name(format!("More for {}", captures[at].title()))
                        .width(ui.available_width());
                    menu(&button.show(ui), |ui| menu_ui(ui, at));
                }
                fact => cell_ui(ui, loaded, at, fact, &entry),
            })
        });
        for (at, row) in &shown.inner.rows {
            row.context_menu(|ui| menu_ui(ui, *at));
        }
        if let Some(at) = shown.inner.picked {
            self.capture = at;
            self.attempt.reset();
        }
    }
}

#[derive(Clone, Copy)]
enum Fact {
    Variant,
    Mode,
    Status,
    Kernel,
    /// A place among the figures' columns.
    Figure(usize),
    Size,
    Menu,
}

/// The figures, then the kernel, as far as they fit. The record below the table has the rest.
fn columns(loaded: &Loaded, width: f32) -> Vec<(Fact, Column<'_>)> {
    let mut columns = vec![
        (Fact::Variant, Column::flexible("Variant", 90.0, 1.0)),
        (Fact::Mode, Column::flexible("Mode", 78.0, 0.5)),
        (Fact::Status, Column::flexible("Status", 190.0, 3.0)),
    ];
    let last = [(Fact::Size, Column::fixed("Trace", 62.0).right()), (Fact::Menu, Column::fixed("", 18.0).right())];
    let figures = loaded.columns.iter().enumerate();
    let figures = figures.map(|(at, column)| (Fact::Figure(at), Column::fixed(&column.heading, FIGURE_WIDTH).right()));
    for next in figures.chain([(Fact::Kernel, Column::flexible("Kernel", 110.0, 1.5))]) {
        if Column::least_row_width(columns.iter().chain(&last).chain([&next]).map(|(_, column)| column)) > width {
            break;
        }
        columns.push(next);
    }
    columns.extend(last);
    columns
}

/// Until it has a verdict, an attempt is on disk as interrupted.
fn standing(capture: &Capture, entry: &Entry) -> (Tone, String) {
    let is_running = entry.state == Standing::Running;
    match capture.attempts.last() {
        Some(latest) if is_running && latest.finished.is_none() => (Tone::Active, "Running".to_owned()),
        _ => verdict(capture),
    }
}

fn cell_ui(ui: &mut Ui, loaded: &Loaded, at: usize, fact: Fact, entry: &Entry) {
    let capture = &loaded.session.captures[at];
    let text = match fact {
        Fact::Variant => Some(capture.variant.clone()),
        Fact::Mode => Some(capture.mode.title().to_owned()),
        Fact::Status => {
            let (tone, text) = standing(capture, entry);
            status(ui, tone, &text);
            return;
        }
        Fact::Kernel => {
            let name = capture.result().shown().and_then(|attempt| attempt.kernel_name());
            Text::mono(&name.map(|name| short_name(name, 200)).unwrap_or_default()).show(ui);
            return;
        }
        Fact::Figure(column) => Some(loaded.columns[column].cell(&loaded.figures[at])),
        Fact::Size => capture.result().size().map(bytes),
        Fact::Menu => None,
    };
    Text::new(&text.unwrap_or_default()).show(ui);
}

fn heading_ui(ui: &mut Ui, entry: &Entry, session: &Manifest) {
    let when = format!("{} {}", session.origin.id(), local_time(session.created));
    let driver = session.driver.as_ref().map(|driver| format!("driver {driver}"));
    let facts: Vec<String> = [when].into_iter().chain(entry.place()).chain(session.gpu.clone()).chain(driver).collect();
    let left = |ui: &mut Ui| {
        Text::new(&entry.name).font(font::heading()).most_width(ui.available_width() * 0.6).show(ui);
        Text::new(&facts.join(" · ")).muted().show(ui);
    };
    split_row(ui, size::CONTROL, left, |ui| session.simulated.then(|| status(ui, Tone::Warning, "Simulated")));
}

fn toolbar_ui(
    ui: &mut Ui,
    entry: &Arc<Entry>,
    session: &Arc<Manifest>,
    tools: &mut Tools,
    state: &State,
    actions: &mut Vec<Action>,
) {
    let folder = || PathBuf::from(&session.session);

    ui.horizontal_wrapped(|ui| {
        Action::ShowResults(folder()).button(ui, Button::primary("Show results"), state, actions);
        let load = Button::new("Load plan").hint("Opens the session on the Capture tab, with the plan as it ran");
        Action::OpenSession(folder()).button(ui, load, state, actions);
        let left = entry.captures - entry.captured;
        let rerun = rerun_button(left)
            .disabled_if(entry.state == Standing::Running, "This session is still running")
            .disabled_if(session.origin == Origin::Imported, "An imported session is never run. Replay it")
            .disabled_if(left == 0, "Every capture has a good trace");
        Action::RerunSession(folder()).button(ui, rerun, state, actions);
        let replay = Button::new("Replay…")
            .hint("Captures all of it anew, after showing the commands")
            .disabled_if(session.plan_folder.is_none(), "Imported traces have no commands");
        Request::AskReplay(folder()).button(ui, replay, state, actions);
        menu(&Button::new("Compare ▾").name("Compare").show(ui), |ui| tools.comparing.menu_ui(ui, session, None));
        exchange::export_button_ui(ui, Some(session), state, actions);
        menu(&Button::new("More ▾").name("More for this session").show(ui), |ui| {
            Action::Reveal(folder()).menu_item(ui, "Open its folder", state, actions);
            if menu_item(ui, "Copy its path", None, None) {
                ui.copy_text(session.session.clone());
            }
            ui.separator();
            tools.manager.menu_ui(ui, std::slice::from_ref(entry));
        });
    });
}
