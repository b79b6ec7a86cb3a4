//! Where the tools are, and the other settings.

use std::path::PathBuf;

use rgp_capture_core::store::Settings;
use rgp_capture_core::tools::panel::{SuiteFolder, install, profiler_at};
use rgp_capture_core::tools::{SIMULATED_MARKER, rocprof};
use rgp_capture_model::{Host, Tool};

use super::Window;
use crate::window::file_picker::{Pick, Question};
use crate::window::state::Transfer;
use crate::window::theme::Tone;

impl Window {
    pub(super) fn change_settings(&mut self, change: impl FnOnce(&mut Settings) + Send + 'static) {
        let home = self.state.own_workbench.home.clone();
        self.try_later(move || Settings::update(&home, change), Self::take_settings);
    }

    pub(super) fn take_settings(&mut self, settings: Settings) {
        self.state.settings = settings;
        self.state.open.preview.mark_stale();
        self.apply_theme();
    }

    pub(super) fn save_settings(&mut self, edited: Settings) {
        let Settings { suite, rocm, output, theme, commands, .. } = edited;
        if let Some(suite) = suite.clone().filter(|_| suite != self.state.settings.suite) {
            self.use_suite(suite);
        }
        if let Some(rocm) = rocm.clone().filter(|_| rocm != self.state.settings.rocm) {
            self.use_rocm(rocm);
        }
        self.change_settings(move |settings| {
            settings.rocm.take_if(|_| rocm.is_none());
            settings.output = output;
            settings.theme = theme;
            settings.commands = commands;
            settings.suite = settings.suite.take().filter(|_| suite.is_some());
        });
    }

    /// A machine that was just added becomes the chosen one.
    pub(super) fn save_hosts(&mut self, hosts: Vec<Host>) {
        let earlier = std::mem::replace(&mut self.state.settings.hosts, hosts.clone());
        let added = hosts.iter().rfind(|host| earlier.iter().all(|other| other.name != host.name));
        let chosen = added.or(self.state.host()).map(|host| host.name.clone());
        if self.state.job.is_none() && chosen != self.state.machines.chosen {
            self.state.choose_machine(chosen);
        }
        self.has_left_first_screen |= self.state.is_remote();
        self.change_settings(move |settings| {
            // What another workbench has added meanwhile stays.
            settings.hosts.retain(|host| earlier.iter().all(|other| other.name != host.name));
            for host in hosts {
                settings.keep_host(host);
            }
        });
    }

    pub(super) fn locate_suite(&mut self) {
        self.pick(Question::new("The Radeon Developer Tool Suite's folder", Pick::Folder), Self::use_suite);
    }

    pub(super) fn use_suite(&mut self, chosen: PathBuf) {
        self.later(move || {
            let found = SuiteFolder::at(&chosen).map(|suite| (suite.is_simulated(), suite));
            let has_profiler = profiler_at(&chosen).is_some();
            move |window: &mut Self| match found {
                Ok((true, simulator)) => window.use_simulator(simulator.path),
                Ok((false, suite)) => window.adopt_suite(suite),
                Err(problem) if has_profiler => {
                    let text =
                        format!("{}. Traces will open in that RGP; capturing needs the full suite.", problem.text);
                    window.state.notify(Tone::Warning, text);
                    window.change_settings(|settings| settings.rgp = Some(chosen));
                }
                Err(problem) => {
                    let text = format!("{}. Choose the folder of the full Radeon Developer Tool Suite.", problem.text);
                    window.state.notify(Tone::Bad, text);
                }
            }
        });
    }

    /// As `--suite` does. It is never saved, so that no later window simulates by surprise.
    fn use_simulator(&mut self, folder: PathBuf) {
        self.state.own_workbench.suite = Some(folder);
        self.state.open.preview.mark_stale();
        self.state.notices.clear();
        self.state.notify(
            Tone::Warning,
            "That is the simulator, which measures nothing. It serves until this window closes.",
        );
    }

    pub(super) fn locate_rocm(&mut self) {
        self.pick(Question::new("ROCm's folder, or the one that holds rocprofv3", Pick::Folder), Self::use_rocm);
    }

    pub(super) fn use_rocm(&mut self, chosen: PathBuf) {
        let find = move || {
            let folder = chosen.parent().filter(|_| chosen.is_file()).unwrap_or(&chosen).to_owned();
            let shown = folder.display();
            anyhow::ensure!(rocprof::install::under(&folder).is_some(), "Neither {shown} nor its bin holds rocprofv3.");
            Ok((folder.join(SIMULATED_MARKER).exists(), folder))
        };
        self.try_later(find, |window, (is_simulated, folder)| {
            if is_simulated {
                window.state.open.draft.file.plan.tool.get_or_insert(Tool::Rocprof);
                return window.use_simulator(folder);
            }
            window.state.own_workbench.suite = None;
            window.state.notices.clear();
            window.state.notify(Tone::Good, format!("Using the rocprofv3 of {}.", folder.display()));
            window.change_settings(|settings| settings.rocm = Some(folder));
        });
    }

    fn adopt_suite(&mut self, suite: SuiteFolder) {
        // A choice made here goes before the one on the command line.
        self.state.own_workbench.suite = None;
        self.state.notices.clear();
        self.state.notify(Tone::Good, format!("Using the suite in {}.", suite.path.display()));
        self.change_settings(|settings| settings.suite = Some(suite.path));
    }

    pub(super) fn pick_and_install(&mut self) {
        let question = Question::new("The suite's archive, as downloaded from AMD", Pick::File);
        self.pick(question.of_kind("Archive", &["zip", "tgz", "gz"]), Self::install_suite);
    }

    pub(super) fn install_suite(&mut self, archive: PathBuf) {
        if self.state.installing().is_some() {
            return self.state.refuse("A suite is being installed already");
        }
        let home = self.state.own_workbench.home.clone();
        self.stoppable_transfer(
            Transfer::INSTALLING,
            move |stop, progress| install(&archive, &home, stop, progress),
            Self::adopt_suite,
        );
    }
}
