//! The frame around the tabs, and the one place where actions are carried out.

mod background;
mod diagnostics;
mod exchange;
mod first_screen;
mod header;
mod notices;
mod perform;
mod picking;
mod plans;
mod routing;
mod status_bar;
mod suite;

use std::mem::take;

use egui::{CentralPanel, Context, Frame, KeyboardShortcut, Margin, Panel, ThemePreference, Ui, ViewportCommand};
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::runner::{Control, Workbench};
use rgp_capture_core::store::settings::{Settings, Theme};

use self::background::Sequel;
use self::exchange::Exchange;
use self::picking::TypedPath;
use self::plans::Opening;
use super::Start;
use super::action::{Action, SHORTCUTS, Tab};
use super::capture::CaptureTab;
use super::counters::CountersTab;
use super::dialogs::Dialog;
use super::history::HistoryTab;
use super::results::ResultsTab;
use super::state::{Draft, DraftKeeper, Footing, State};
use super::task::Task;
use super::theme::{self, Tone, colors, size};
use super::widgets;

pub struct Window {
    ctx: Context,
    pub state: State,
    tab: Tab,
    capture: CaptureTab,
    history: HistoryTab,
    exchange: Exchange,
    counters: CountersTab,
    results: ResultsTab,
    dialog: Option<Dialog>,
    actions: Vec<Action>,
    chores: Vec<Task<Sequel>>,
    keeper: Option<DraftKeeper>,
    /// Waits for the answer about unsaved edits.
    opening: Option<Opening>,
    is_picking: bool,
    typed_path: Option<TypedPath>,
    focus: widgets::FocusReturn,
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
        let first = match start {
            Start::Demo(tool) => Some(Action::TryDemo(tool)),
            Start::Plan(path) => Some(Action::OpenPath(path)),
            Start::Nothing => settings.last_plan.clone().filter(|_| restored.is_none()).map(Action::OpenPath),
        };
        let mut state = State::new(workbench, settings, restored.unwrap_or_else(Draft::blank));
        errors.iter().for_each(|error| state.notify(Tone::Bad, error.to_string()));
        let window = Self {
            ctx: ctx.clone(),
            state,
            tab: Tab::Capture,
            capture: CaptureTab::default(),
            history: HistoryTab::default(),
            exchange: Exchange::default(),
            counters: CountersTab::default(),
            results: ResultsTab::default(),
            dialog: None,
            actions: first.into_iter().collect(),
            chores: Vec::new(),
            keeper,
            opening: None,
            is_picking: false,
            typed_path: None,
            focus: Default::default(),
            is_starting: true,
            has_left_first_screen: false,
            is_closing: false,
            had_focus: true,
            title: String::new(),
        };
        window.apply_theme();
        window
    }

    /// Does it as if the user had asked.
    pub(super) fn request(&mut self, action: Action) {
        self.actions.push(action);
    }

    /// Whether anything is running, or being read or worked out.
    pub fn is_busy(&self) -> bool {
        let is_writing = self.keeper.as_ref().is_some_and(DraftKeeper::is_writing);
        self.is_starting
            || is_writing
            || self.state.is_busy()
            || !self.chores.is_empty()
            || !self.actions.is_empty()
            || self.capture.is_loading()
            || self.history.is_writing()
            || self.exchange.is_busy()
            || self.tab == Tab::History && self.history.is_loading()
            || self.tab == Tab::Counters && self.counters.is_loading()
            || self.tab == Tab::Results && self.results.is_loading()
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
        sequels.into_iter().for_each(|sequel| sequel(self));
        let (has_focus, wants_to_close) = ctx.input(|input| (input.focused, input.viewport().close_requested()));
        if !std::mem::replace(&mut self.had_focus, has_focus) && has_focus {
            self.state.look_again(&ctx);
        }
        let was_on_trial = self.state.is_on_trial();
        self.settle();
        if was_on_trial && !self.state.is_on_trial() {
            // The runner keeps what it has verified in the settings.
            let home = self.state.own_workbench.home.clone();
            self.try_later(move || Settings::load(&home), Self::take_settings);
        }
        self.is_starting &= !self.chores.is_empty() || self.state.survey.is_none();
        self.close_when_safe(wants_to_close);
    }

    /// Carries out what is queued, and brings up to date whatever that or an edit has touched.
    fn settle(&mut self) {
        self.state.update(&self.ctx);
        while !self.actions.is_empty() {
            take(&mut self.actions).into_iter().for_each(|action| self.perform(action));
            self.state.update(&self.ctx);
        }
        self.follow_exchange();
        self.history.update(&self.ctx, &mut self.state, self.tab == Tab::History);
        let own = self.state.set_aside.as_ref().unwrap_or(&self.state.draft);
        if let Some(error) = self.keeper.as_mut().and_then(|keeper| keeper.keep(&self.ctx, own)) {
            self.state.notify(Tone::Bad, format!("Unsaved edits will not outlast this window: {error}"));
        }
    }

    /// The window stays, and says why, until the job's processes have ended and every file is written.
    fn close_when_safe(&mut self, wants_to_close: bool) {
        let must_stay = self.state.job.is_some()
            || self.history.is_writing()
            || !self.state.transfers.is_empty()
            || self.keeper.as_ref().is_some_and(DraftKeeper::is_writing);
        if wants_to_close && must_stay {
            self.ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            if !std::mem::replace(&mut self.is_closing, true)
                && self.state.job.as_ref().is_some_and(|job| !job.is_stopping)
            {
                self.state.control(Control::Stop);
            }
        } else if self.is_closing && !must_stay {
            self.ctx.send_viewport_cmd(ViewportCommand::Close);
        }
    }

    pub fn draw(&mut self, ui: &mut Ui) {
        let colors = colors(ui);
        // Rows and fields come and go under the pointer; that is no fault for egui to outline.
        ui.allow_widget_id_changes_in(ui.content_rect());
        self.take_keys_and_drops(ui);
        let bar = Frame::new().fill(colors.surface).inner_margin(Margin::symmetric(size::MARGIN as i8, 0));
        Panel::top("header").exact_size(size::HEADER).frame(bar).show(ui, |ui| {
            header::header_ui(ui, &self.state, self.tab, self.capture.sidebar_width(), &mut self.actions);
        });
        Panel::bottom("status bar")
            .exact_size(size::STATUS_BAR)
            .frame(bar)
            .show(ui, |ui| status_bar::status_bar_ui(ui, &self.state, &mut self.actions));
        let is_first_screen = self.tab == Tab::Capture && self.is_first_screen();
        if self.tab == Tab::Capture && !is_first_screen && !self.is_starting {
            self.capture.sidebar_ui(ui, &mut self.state, &mut self.actions);
        }
        if self.tab == Tab::History {
            self.history.sidebar_ui(ui, &self.state, &mut self.actions);
        }
        let canvas =
            Frame::new().fill(colors.canvas).inner_margin(Margin::symmetric(size::MARGIN as i8, size::PAD as i8));
        CentralPanel::default().frame(canvas).show(ui, |ui| {
            notices::notices_ui(ui, &mut self.state, &mut self.actions);
            let ui = &mut widgets::steady(ui, &format!("{:?}", self.tab));
            match self.tab {
                Tab::Capture if self.is_starting => {}
                Tab::Capture if is_first_screen => {
                    self.has_left_first_screen |= first_screen::first_screen_ui(ui, &mut self.state, &mut self.actions)
                }
                Tab::Capture => self.capture.ui(ui, &mut self.state, &mut self.actions),
                Tab::History => self.history.ui(ui, &self.state, &mut self.actions),
                Tab::Counters => self.counters.ui(ui, &mut self.state, &mut self.actions),
                Tab::Results => self.results.ui(ui, &self.state, &mut self.actions),
            }
        });
        self.dialogs_ui(ui);
        self.focus.follow(ui, self.dialog.is_some() || self.exchange.sheet.is_some() || self.typed_path.is_some());
        if !self.actions.is_empty() || self.state.draft.has_unseen_edits() {
            self.settle();
            ui.request_repaint();
        }
        self.update_title();
    }

    fn is_first_screen(&mut self) -> bool {
        let state = &self.state;
        self.has_left_first_screen |= state.draft.footing == Footing::Own && state.draft.has_program();
        !self.is_starting
            && !self.has_left_first_screen
            && state.lacks_tool()
            && state.draft.footing == Footing::Own
            && state.draft.file.plan.tool() == Tool::Panel
    }

    fn take_keys_and_drops(&mut self, ui: &Ui) {
        if ui.memory(|memory| memory.top_modal_layer().is_some()) {
            return;
        }
        ui.input_mut(|input| {
            let pressed = SHORTCUTS
                .into_iter()
                .filter(|(_, modifiers, key)| input.consume_shortcut(&KeyboardShortcut::new(*modifiers, *key)));
            self.actions.extend(pressed.map(|(action, ..)| action));
            self.actions.extend(input.raw.dropped_files.iter().map(|file| Action::OpenPath(file.path().to_owned())));
        });
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            let _ = widgets::dialog(ui, "Drop to open", size::DIALOG, |ui| {
                widgets::note(
                    ui,
                    Tone::Muted,
                    "A plan, a program, a session or its export, traces, a HIP runtime log, rocprofv3 output, a \
                     counter catalogue or the suite's archive.",
                );
            });
        }
    }

    fn dialogs_ui(&mut self, ui: &Ui) {
        if self.is_closing && self.state.job.is_some() {
            let _ = widgets::dialog(ui, "Stopping before closing", size::DIALOG, |ui| {
                widgets::note(
                    ui,
                    Tone::Plain,
                    "The tool and the target are being asked to end, so that the GPU is left as it was. Finished \
                     captures are kept.",
                );
                widgets::dialog_buttons(ui, |ui| {
                    Action::Stop.button(ui, widgets::Button::danger("Kill them now"), &self.state, &mut self.actions)
                });
            });
        } else if let Some(transfer) = self.state.transfers.last().filter(|_| self.is_closing) {
            self.is_closing = !widgets::dialog(ui, "Finishing before closing", size::DIALOG, |ui| {
                widgets::status(ui, Tone::Active, &transfer.describe());
                widgets::note(ui, Tone::Muted, "The window closes when that is done. Escape keeps it open.");
            });
        } else if let Some(typed) = self.typed_path.take() {
            self.typed_path_ui(ui, typed);
        } else if let Some(sheet) = self.exchange.sheet.as_mut().filter(|_| self.dialog.is_none()) {
            if !sheet.show(ui, &self.state, &mut self.actions) {
                self.exchange.sheet = None;
                ui.request_repaint();
            }
        } else if self.dialog.as_mut().is_some_and(|dialog| !dialog.show(ui, &mut self.state, &mut self.actions)) {
            if self.dialog.take() == Some(Dialog::Unsaved) && self.actions.is_empty() {
                self.opening = None;
            }
            ui.request_repaint();
        }
    }

    fn update_title(&mut self) {
        let edited = if self.state.draft.has_unsaved_edits() { "*" } else { "" };
        let simulated = if self.state.is_simulated() { " (simulated)" } else { "" };
        let title = format!("{edited}{} – rgp-capture{simulated}", self.state.draft.file.plan.title())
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
