//! A window with a home, a simulator and a lock of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, OutputCommand, ViewportCommand, ViewportEvent, ViewportId};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, HarnessBuilder};
use rgp_capture::demo;
use rgp_capture::window::action::Action;
use rgp_capture::window::state::State;
use rgp_capture::window::{Start, Window};
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::{Home, read_session};
use rgp_capture_model::{Manifest, Plan, Status};

const BINARY: &str = env!("CARGO_BIN_EXE_rgp-capture");
/// Only so that a test which hangs says where.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Wine's pseudo-console carries no output.
pub fn transport() -> &'static str {
    if cfg!(windows) && std::env::var_os("WINEPREFIX").is_some() { "transport: Pipes(settle: 2)," } else { "" }
}

pub struct Place {
    pub workbench: Workbench,
    pub workload: PathBuf,
    folder: tempfile::TempDir,
}

impl Place {
    /// The simulator is named as the suite, as with `--suite`.
    pub fn new() -> Self {
        // Beside the binary, so that the simulator's programs can be links to it.
        let folder =
            tempfile::Builder::new().prefix("window é ").tempdir_in(Path::new(BINARY).parent().unwrap()).unwrap();
        let simulator = demo::install(folder.path(), Path::new(env!("CARGO_BIN_EXE_test-simulator"))).unwrap();
        // A broken link to a repository keeps this project's own checkout out of the fingerprints.
        std::fs::write(folder.path().join(".git"), "").unwrap();
        let home = Home { folder: folder.path().join("home"), locks: folder.path().to_owned() };
        Self {
            workbench: Workbench { home, keeper: BINARY.into(), suite: Some(simulator.suite) },
            workload: simulator.workload,
            folder,
        }
    }

    /// Whatever this machine has installed is not looked for.
    pub fn without_suite() -> Self {
        let mut place = Self::new();
        place.workbench.suite = Some(place.path("no suite"));
        place
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes `plan.ron`: the simulated workload with `args`, and these further fields.
    pub fn plan(&self, args: &[&str], fields: &str) -> PathBuf {
        let args = ron::to_string(args).unwrap();
        let text = format!(r#"({} target: (program: "simulated-gemm", args: {args}), {fields})"#, transport());
        fs::write(self.path("plan.ron"), text).unwrap();
        self.path("plan.ron")
    }

    pub fn open(&self, start: Start) -> Desk {
        self.open_with(Harness::builder(), start)
    }

    pub fn open_plan(&self, args: &[&str], fields: &str) -> Desk {
        self.open(Start::Plan(self.plan(args, fields)))
    }

    pub fn open_with(&self, builder: HarnessBuilder<Window>, start: Start) -> Desk {
        let builder = builder.with_size([1440.0, 900.0]).allow_missing_glyphs().with_step_dt(1.0 / 60.0);
        let harness = builder.build_eframe(|creation| Window::new(&creation.egui_ctx, self.workbench.clone(), start));
        let mut desk = Desk { harness, clipboard: String::new() };
        desk.settle();
        desk
    }
}

pub struct Desk {
    pub harness: Harness<'static, Window>,
    pub clipboard: String,
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        fs::read(&self.0).map_err(|error| error.to_string())
    }
}

impl Desk {
    pub fn state(&self) -> &State {
        &self.harness.state().state
    }

    /// As it is on disk.
    pub fn session(&self) -> Manifest {
        read_session(Path::new(&self.state().session().expect("a session").session)).unwrap()
    }

    pub fn statuses(&self) -> Vec<Status> {
        self.session().captures.iter().map(|capture| capture.result().status).collect()
    }

    pub fn step(&mut self) {
        self.harness.step();
        for command in &self.harness.output().platform_output.commands {
            if let OutputCommand::CopyText(text) = command {
                self.clipboard.clone_from(text);
            }
        }
    }

    pub fn wait_until(&mut self, what: &str, is_so: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        self.step();
        while !is_so(self) {
            assert!(began.elapsed() < PATIENCE, "never came to be: {what}\nOn screen: {:#?}", self.texts());
            std::thread::sleep(Duration::from_millis(30));
            self.step();
        }
    }

    /// Until nothing is running or being read.
    pub fn settle(&mut self) {
        for _ in 0..3 {
            self.wait_until("rest", |desk| !desk.harness.state().is_busy());
        }
    }

    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |desk| desk.shows(text));
    }

    /// What a screen reader would find.
    pub fn texts(&self) -> Vec<String> {
        let nodes = self.harness.root().children_recursive();
        nodes.filter_map(|node| node.accesskit_node().label().or(node.value())).collect()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.texts().iter().any(|shown| shown.contains(text))
    }

    #[track_caller]
    pub fn assert_shows(&self, text: &str) {
        assert!(self.shows(text), "{text:?} is not among {:#?}", self.texts());
    }

    /// The control of that name, rather than the label beside it.
    #[track_caller]
    pub fn control<'a>(&'a self, name: &'a str) -> egui_kittest::Node<'a> {
        let is_control = |node: &egui_kittest::Node| {
            !matches!(node.accesskit_node().role(), egui::Role::Label | egui::Role::TextRun)
        };
        self.harness
            .query_all_by_label(name)
            .rfind(is_control)
            .unwrap_or_else(|| panic!("no {name:?} among {:#?}", self.texts()))
    }

    /// One of the header's.
    pub fn tab<'a>(&'a self, name: &'a str) -> egui_kittest::Node<'a> {
        self.harness.query_all_by_role_and_label(egui::Role::Tab, name).next().unwrap()
    }

    pub fn is_open(&self, tab: &str) -> bool {
        let node = self.tab(tab).accesskit_node();
        node.is_selected() == Some(true) || node.toggled() == Some(egui::accesskit::Toggled::True)
    }

    /// Clicks, and does not wait for what that starts.
    #[track_caller]
    pub fn press(&mut self, name: &str) {
        assert_eq!(self.why_disabled(name), None, "{name} is disabled");
        if self.control(name).rect().bottom() > self.harness.ctx.content_rect().bottom() - 80.0 {
            self.control(name).scroll_to_me();
            self.harness.run_steps(3);
        }
        self.control(name).click();
        self.step();
        self.step();
    }

    #[track_caller]
    pub fn click(&mut self, name: &str) {
        self.press(name);
        self.settle();
    }

    #[track_caller]
    pub fn why_disabled(&self, name: &str) -> Option<String> {
        let node = self.control(name).accesskit_node();
        node.is_disabled().then(|| node.description().unwrap_or_default())
    }

    /// Replaces a field's text.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        self.control(name).focus();
        self.step();
        self.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.control(name).type_text(text);
        self.settle();
    }

    pub fn keys(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    /// Into whatever has the keyboard.
    pub fn type_text(&mut self, text: &str) {
        self.harness.event(egui::Event::Text(text.to_owned()));
        self.settle();
    }

    /// Both in one frame, as from a quick hand.
    pub fn type_and_enter(&mut self, text: &str) {
        let enter = |pressed| egui::Event::Key {
            key: Key::Enter,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers: Modifiers::NONE,
        };
        self.harness.input_mut().events.extend([egui::Event::Text(text.to_owned()), enter(true), enter(false)]);
        self.settle();
    }

    pub fn has_focus(&self, name: &str) -> bool {
        self.control(name).is_focused()
    }

    pub fn asks(&self, command: &ViewportCommand) -> bool {
        self.harness.output().viewport_output[&ViewportId::ROOT].commands.contains(command)
    }

    pub fn ask_to_close(&mut self) {
        self.harness.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
        self.step();
    }

    pub fn drop_file(&mut self, path: &Path) {
        self.drop_files(&[path]);
    }

    /// As a hand does it: they hover over the window first.
    pub fn drop_files(&mut self, paths: &[&Path]) {
        self.harness.input_mut().hovered_files = vec![egui::HoveredFile::default(); paths.len()];
        self.harness.run_steps(3);
        let input = self.harness.input_mut();
        input.hovered_files.clear();
        paths.iter().for_each(|path| input.dropped_files.push(Arc::new(Dropped(path.to_path_buf()))));
        self.settle();
    }

    /// As File does once the system's picker has answered.
    pub fn list_dispatches_of(&mut self, path: &Path) {
        self.harness.state_mut().queue(Action::ListDispatchesOf(path.to_owned()));
        self.settle();
    }

    /// The variant table's rows, from the top.
    pub fn rows(&self) -> Vec<String> {
        let rows = self.harness.query_all_by_role(egui::Role::Row).filter_map(|row| row.accesskit_node().label());
        rows.filter_map(|name| Some(name.strip_prefix("Variant ")?.to_owned())).collect()
    }

    pub fn plan(&self) -> &Plan {
        &self.state().open.draft.file.plan
    }
}
