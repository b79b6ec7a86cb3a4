//! Tells what a dropped or chosen path is, and passes it to whatever opens that kind.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rgp_capture_core::export::manifest_file::read_manifest;
use rgp_capture_core::formats::file_kind::{FileKind, identify};
use rgp_capture_core::import;
use rgp_capture_core::process::paths::{absolute, has_extension};
use rgp_capture_core::process::programs::find_program;
use rgp_capture_core::store::record::RECORD;

use super::Window;
use crate::window::action::Tab;
use crate::window::file_picker::{Pick, Question};
use crate::window::state::{Footing, Listing};
use crate::window::theme::Tone;

enum Kind {
    Plan,
    Session,
    SuiteArchive,
    SuiteFolder,
    Program,
    Dispatches,
    Importable,
    Manifest,
    Catalogue,
}

fn kind_of(path: &Path) -> Kind {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_program = || find_program(Path::new("."), &path.to_string_lossy(), &Default::default()).is_ok();
    match () {
        () if path.ends_with(RECORD) || path.join(RECORD).is_file() => Kind::Session,
        // A lone kernel trace goes to the picker instead.
        () if identify(path).is_ok_and(|kind| kind == FileKind::KernelTrace) => Kind::Dispatches,
        () if import::recognises(path) => Kind::Importable,
        () if has_extension(path, &["json"]) || (has_extension(path, &["ron"]) && read_manifest(path).is_ok()) => {
            Kind::Manifest
        }
        () if has_extension(path, &["yaml", "yml"]) => Kind::Catalogue,
        () if path.is_dir() => Kind::SuiteFolder,
        () if has_extension(path, &["ron"]) || !path.exists() => Kind::Plan,
        () if has_extension(path, &["tgz", "gz"]) || name.starts_with("radeondevelopertoolsuite") => Kind::SuiteArchive,
        // Importing says best what is wrong with a broken or foreign one.
        () if has_extension(path, &["zip"]) => Kind::Importable,
        () if !has_extension(path, &["log", "txt", "csv"]) && is_program() => Kind::Program,
        () => Kind::Dispatches,
    }
}

impl Window {
    pub(super) fn open_path(&mut self, path: PathBuf) {
        self.later(move || {
            let path = absolute(&path);
            let kind = kind_of(&path);
            move |window: &mut Self| match kind {
                Kind::Plan => window.open_plan(path),
                Kind::Session => window.open_session(path, None),
                Kind::SuiteArchive => window.install_suite(path),
                Kind::SuiteFolder => window.use_suite(path),
                Kind::Program => window.use_program(&path),
                Kind::Dispatches => window.open_dispatches(path),
                Kind::Importable => window.import(path),
                Kind::Manifest => window.ask_replay(path),
                Kind::Catalogue => {
                    window.counters.open(&window.ctx, path);
                    window.tab = Tab::Counters;
                }
            }
        });
    }

    pub(super) fn pick_and_open(&mut self, title: &'static str, kind: &'static str, extensions: &'static [&str]) {
        let folder = self.state.set_aside.as_ref().unwrap_or(&self.state.draft).file.folder.clone();
        self.pick(Question::new(title, Pick::File).starting_at(folder).of_kind(kind, extensions), Self::open_path);
    }

    fn use_program(&mut self, program: &Path) {
        if self.state.draft.footing != Footing::Own {
            return self.state.notify(Tone::Warning, "Go back to your own plan before choosing a program.");
        }
        self.state.draft.file.plan.target.program = program.display().to_string();
        self.tab = Tab::Capture;
    }

    fn open_dispatches(&mut self, path: PathBuf) {
        let source = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.state.remark = format!("Reading {source}…");
        self.later(move || {
            let list = import::dispatch_list(&path, None);
            move |window: &mut Self| {
                window.state.remark.clear();
                match list {
                    Ok(list) => {
                        window
                            .state
                            .listings
                            .add(Listing { source, run: None, list: Arc::new(list), complete: true }, true);
                        window.state.findings.mark_stale();
                        (window.tab, window.has_left_first_screen) = (Tab::Capture, true);
                    }
                    Err(error) => window.state.notify(Tone::Bad, error.to_string()),
                }
            }
        });
    }
}
