//! `import`: a session from files that were made elsewhere.

use std::path::{Path, PathBuf};

use anyhow::Context;
use rgp_capture_core::rocprof::import::import;
use rgp_capture_core::runner::Workbench;

use super::print::{Output, say};
use super::setup::settings;
use super::{Verdict, session_text};

pub fn run(
    workbench: &Workbench,
    path: &Path,
    out: Option<PathBuf>,
    output: Output,
) -> anyhow::Result<Verdict> {
    path.metadata()
        .with_context(|| format!("cannot read {}", path.display()))?;
    let out = out.unwrap_or_else(|| settings(workbench).output_folder(&workbench.home));
    let session = import(path, &out)?;
    if let Err(error) = workbench.home.remember(&session.folder) {
        say(format!(
            "warning: the history will not list this session: {error}"
        ));
    }
    output.result(&session.manifest, || {
        session_text::summary(&session.manifest)
    })?;
    Ok(if session.manifest.owed() == 0 {
        Verdict::Good
    } else {
        Verdict::Failed
    })
}
