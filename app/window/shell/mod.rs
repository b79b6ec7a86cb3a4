//! The frame around the tabs, and the one place where actions are carried out.

mod background;
mod closing;
mod diagnostics;
mod dialogs;
mod drops;
mod exchange;
mod first_screen;
mod header;
mod notices;
mod perform;
mod picking;
mod plan_watch;
mod plans;
mod routing;
mod status_bar;
mod suite;

use std::mem::take;

use egui::{CentralPanel, Context, Frame, Margin, Panel, ThemePreference, Ui, ViewportCommand};
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::{Settings, Theme};

use self::background::Sequel;
use self::dialogs::Dialogs;
use self::exchange::Exchange;
use self::plans::PlanStore;
use self::status_bar::StatusBar;
use super::action::{Action, Tab, shortcuts};
use super::capture::CaptureTab;
use super::counters::CountersTab;
use super::dialogs::OpenDialog;
use super::history::HistoryTab;
use super::results::ResultsTab;
use super::state::{Draft, DraftKeeper, Footing, Purpose, State};
use super::task::{Task, take_panics};
use super::theme::{self, Tone, colors, size};
use super::widgets;
use crate::start::Start;

#[derive(Default)]
struct Tabs {
    open: Tab,
    capture: CaptureTab,
    results: ResultsTab,
    history: HistoryTab,
    counters: CountersTab,
}

impl Tabs {
    fn is_busy(&self) -> bool {
        let is_loading = match self.open {
            Tab::Capture => self.capture.is_loading(),
            Tab::Results => self.results.is_loading(),
            Tab::History => self.history.is_loading(),
            Tab::Counters => self.counters.is_loading(),
        };
        is_loading || self.history.is_writing()
    }
}

pub struct Window {
    ctx: Context,
    pub state: State,
    tabs: Tabs,
    dialogs: Dialogs,
    status_bar: StatusBar,
    plan_store: PlanStore,
    exchange: Exchange,
    actions: Vec<Action>,
    chores: Vec<Task<Sequel>>,
    /// Until the plan and the tool are known, it is not known which screen to show.
    is_starting: bool,
    has_left_first_screen: bool,
    is_closing: bool,
    had_focus: bool,
    title: String,
}

impl Window {
    /// Reads the settings, so call it before the first frame.
    pub fn new(ctx: &Context, workbench: Workbench, start: Start) -> Self {
        theme::install(ctx);
        let mut errors = Vec::new();
        let settings = Settings::load(&workbench.home).map_err(|error| errors.push(error)).unwrap_or_default();
        let claimed = DraftKeeper::claim(&workbench.home).and_then(|mut keeper| Ok((keeper.restore()?, keeper)));
        let (restored, keeper) = claimed.map_err(|error| errors.push(error)).ok().unzip();
        let restored = restored.flatten();
        let is_restored = restored.is_some();
        let mut state = State::new(workbench, settings, restored.unwrap_or_else(Draft::blank));
        for error in &errors {
            state.notify(Tone::Bad, error.to_string());
        }
        let mut window = Self {
            ctx: ctx.clone(),
            state,
            tabs: Tabs::default(),
            dialogs: Dialogs::default(),
            status_bar: StatusBar::default(),
            plan_store: PlanStore { keeper, ..PlanStore::default() },
            exchange: Exchange::default(),
            actions: Vec::new(),
            chores: Vec::new(),
            is_starting: true,
            has_left_first_screen: false,
            is_closing: false,
            had_focus: true,
            title: String::new(),
        };
        window.apply_theme();
        match start {
            Start::Demo(tool) => window.queue(Action::TryDemo(tool)),
            Start::Plan(path) => window.queue(Action::OpenPaths(vec![path])),
            Start::Nothing => window.pick_up_last_work(is_restored),
        }
        window
    }

    /// Does it as if the user had asked.
    pub fn queue(&mut self, action: Action) {
        self.actions.push(action);
    }

    /// Whether anything is running, or being read or worked out.
    pub fn is_busy(&self) -> bool {
        self.is_starting
            || self.plan_store.is_writing()
            || self.state.is_busy()
            || !self.chores.is_empty()
            || !self.actions.is_empty()
            || self.tabs.is_busy()
            || self.exchange.is_busy()
            || self.dialogs.open.last().is_some_and(OpenDialog::is_loading)
    }

    fn apply_theme(&self) {
        self.ctx.set_theme(match self.state.settings.theme {
            Theme::System => ThemePreference::System,
            Theme::Dark => ThemePreference::Dark,
            Theme::Light => ThemePreference::Light,
        });
    }

    /// Everything but drawing. It also runs while the window is hidden.
    pub fn update(&mut self) {
        let ctx = self.ctx.clone();
        let sequels: Vec<Sequel> = self.chores.iter_mut().filter_map(Task::take).collect();
        self.chores.retain(Task::is_running);
        for sequel in sequels {
            sequel(self);
        }
        for text in take_panics(&ctx) {
            self.state.notify(Tone::Bad, text);
        }

        let (has_focus, wants_to_close) = ctx.input(|input| (input.focused, input.viewport().close_requested()));
        if !std::mem::replace(&mut self.had_focus, has_focus) && has_focus {
            self.state.look_again(&ctx);
            // The user may have been away to put it right.
            if self.state.job.is_none() && self.state.survey.as_ref().is_some_and(|survey| !survey.problems.is_empty())
            {
                self.state.survey_again();
            }
        }
        let was_on_trial = self.state.is_on_trial();
        self.settle();
        if was_on_trial && !self.state.is_on_trial() {
            // The runner keeps what it has verified in the settings.
            let home = self.state.own_workbench.home.clone();
            self.try_later(move || Settings::load(&home), Self::take_settings);
        }
        self.is_starting &= !self.chores.is_empty() || self.state.survey.is_none() && self.state.is_busy();
        self.close_when_safe(wants_to_close);
    }

    /// Carries out what is queued, and brings up to date whatever that or an edit has touched.
    fn settle(&mut self) {
        self.state.update(&self.ctx);
        if take(&mut self.state.run.has_new_verdict) {
            self.actions.push(Action::Show(crate::window::action::Dialog::Verdict));
        }
        while !self.actions.is_empty() {
            for action in take(&mut self.actions) {
                self.perform(action);
            }
            self.state.update(&self.ctx);
        }
        self.follow_exchange();
        self.follow_plan_file();
        self.remember_work();
        self.tabs.history.update(&self.ctx, &mut self.state, self.tabs.open == Tab::History);
        let own = self.state.own_draft();
        if let Some(error) = self.plan_store.keeper.as_mut().and_then(|keeper| keeper.keep(&self.ctx, own)) {
            self.state.notify(Tone::Bad, format!("Unsaved edits will not outlast this window: {error}"));
        }
    }

    pub fn draw(&mut self, ui: &mut Ui) {
        let colors = colors(ui);
        // Rows and fields come and go under the pointer; that is no fault for egui to outline.
        ui.allow_widget_id_changes_in(ui.content_rect());
        self.take_keys(ui);
        self.take_drops(ui);
        let bar = Frame::new().fill(colors.surface).inner_margin(Margin::symmetric(size::MARGIN as i8, 0));
        Panel::top("header").exact_size(size::HEADER).frame(bar).show(ui, |ui| {
            header::header_ui(ui, &self.state, self.tabs.open, &mut self.actions);
        });
        let listed = (self.tabs.open == Tab::History).then(|| self.tabs.history.session());
        Panel::bottom("status bar").exact_size(size::STATUS_BAR).frame(bar).show(ui, |ui| {
            self.status_bar.ui(ui, &self.state, listed, &mut self.actions);
        });
        if self.tabs.open != Tab::Capture && self.state.job.as_ref().is_some_and(|job| job.purpose != Purpose::Survey) {
            self.tabs.capture.dock_ui(ui, &mut self.state, &mut self.actions);
        }
        let is_first_screen = self.tabs.open == Tab::Capture && self.is_first_screen();
        if self.tabs.open == Tab::Capture && !is_first_screen && !self.is_starting {
            self.tabs.capture.sidebar_ui(ui, &mut self.state, &mut self.actions);
        }
        if self.tabs.open == Tab::History {
            self.tabs.history.sidebar_ui(ui, &self.state, &mut self.actions);
        }
        let canvas =
            Frame::new().fill(colors.canvas).inner_margin(Margin::symmetric(size::MARGIN as i8, size::PAD as i8));
        CentralPanel::default().frame(canvas).show(ui, |ui| {
            notices::notices_ui(ui, &mut self.state, &mut self.actions);
            let ui = &mut widgets::steady(ui, &format!("{:?}", self.tabs.open));
            match self.tabs.open {
                Tab::Capture if self.is_starting => {}
                Tab::Capture if is_first_screen => {
                    self.has_left_first_screen |= first_screen::first_screen_ui(ui, &self.state, &mut self.actions)
                }
                Tab::Capture => self.tabs.capture.ui(ui, &mut self.state, &mut self.actions),
                Tab::History => self.tabs.history.ui(ui, &self.state, &mut self.actions),
                Tab::Counters => self.tabs.counters.ui(ui, &mut self.state, &mut self.actions),
                Tab::Results => self.tabs.results.ui(ui, &self.state, &mut self.actions),
            }
        });
        self.dialogs_ui(ui);
        self.dialogs.focus.follow(ui, !self.dialogs.open.is_empty() || self.dialogs.typed_path.is_some());
        if !self.actions.is_empty() || self.state.open.draft.has_unseen_edits() {
            self.settle();
            ui.request_repaint();
        }
        self.update_title();
    }

    fn is_first_screen(&mut self) -> bool {
        let state = &self.state;
        self.has_left_first_screen |=
            state.open.draft.footing == Footing::Own && (state.open.draft.has_program() || state.is_remote());
        !self.is_starting
            && !self.has_left_first_screen
            && state.lacks_tool()
            && state.open.draft.footing == Footing::Own
    }

    fn take_keys(&mut self, ui: &Ui) {
        // Where the plan is not on show, Ctrl+Z belongs to the field that is being typed in.
        let shows_plan = matches!(self.tabs.open, Tab::Capture | Tab::Counters);
        if ui.memory(|memory| memory.top_modal_layer().is_none()) {
            let is_wanted = |action: &Action| shows_plan || !matches!(action, Action::Undo | Action::Redo);
            self.actions.extend(shortcuts::take_pressed(ui, is_wanted));
        }
    }

    fn update_title(&mut self) {
        let edited = if self.state.open.draft.has_unsaved_edits() { "*" } else { "" };
        let simulated = if self.state.is_simulated() { " (simulated)" } else { "" };
        let title = format!("{edited}{} – rgp-capture{simulated}", self.state.open.draft.file.title())
            .replace(char::is_control, " ");
        if title != self.title {
            self.ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for Window {
    fn logic(&mut self, _: &Context, _: &mut eframe::Frame) {
        self.update();
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.draw(ui);
    }

    fn clear_color(&self, _: &egui::Visuals) -> [f32; 4] {
        colors(&self.ctx).canvas.to_normalized_gamma_f32()
    }
}
