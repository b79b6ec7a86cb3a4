//! Opens the window with no console beside it, for a double-click or a shortcut on Windows.

#![windows_subsystem = "windows"]

use std::process::ExitCode;

use anyhow::ensure;
use rgp_capture::window::{self, Start};
use rgp_capture_core::process::executable_name;

fn open() -> anyhow::Result<()> {
    // A keeper needs a console of its own to pass on Ctrl+C, so the console program is the keeper.
    let keeper = std::env::current_exe()?.with_file_name(executable_name("rgp-capture"));
    ensure!(keeper.is_file(), "{} is missing. Keep both programs in one folder", keeper.display());
    let start = std::env::args_os().nth(1).map_or(Start::Nothing, |plan| Start::Plan(plan.into()));
    window::run(rgp_capture::cli::workbench(keeper, None)?, start)
}

fn main() -> ExitCode {
    let Err(error) = open() else {
        return ExitCode::SUCCESS;
    };
    let dialog = rfd::MessageDialog::new().set_title("rgp-capture").set_level(rfd::MessageLevel::Error);
    dialog.set_description(format!("{error:#}")).show();
    ExitCode::FAILURE
}
