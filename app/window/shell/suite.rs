//! The suite and the settings.

use std::path::PathBuf;

use rgp_capture_core::store::settings::Settings;
use rgp_capture_core::tools::panel::install::install;
use rgp_capture_core::tools::panel::suite::SuiteFolder;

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
        self.state.preview.mark_stale();
        self.apply_theme();
    }

    pub(super) fn save_settings(&mut self, edited: Settings) {
        let Settings { suite, output, theme, commands, .. } = edited;
        if let Some(suite) = suite.clone().filter(|_| suite != self.state.settings.suite) {
            self.use_suite(suite);
        }
        self.change_settings(move |settings| {
            (settings.output, settings.theme, settings.commands) = (output, theme, commands);
            settings.suite = settings.suite.take().filter(|_| suite.is_some());
        });
    }

    pub(super) fn locate_suite(&mut self) {
        self.pick(Question::new("The Radeon Developer Tool Suite's folder", Pick::Folder), Self::use_suite);
    }

    pub(super) fn use_suite(&mut self, chosen: PathBuf) {
        let find = move || match SuiteFolder::at(&chosen) {
            Ok(suite) if suite.is_simulated() => {
                anyhow::bail!("That is the simulator, which serves only the demo. Choose AMD's suite.")
            }
            Ok(suite) => Ok(suite),
            Err(problem) => {
                anyhow::bail!("{}. Choose the folder of the full Radeon Developer Tool Suite.", problem.text)
            }
        };
        self.try_later(find, Self::adopt_suite);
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
            return self.state.notify(Tone::Warning, "A suite is being installed already.");
        }
        let home = self.state.own_workbench.home.clone();
        self.transfer(Transfer::INSTALLING, move |progress| install(&archive, &home, progress), Self::adopt_suite);
    }
}
