//! `import`.

use std::path::PathBuf;

use clap::Args;
use rgp_capture_core::import;
use rgp_capture_core::model::capture::Status;
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::stored::StoredManifest;

use super::exit::Verdict;
use super::print::{Output, progress};
use super::session_text;
use super::setup::settings;

#[derive(Args)]
pub struct Import {
    path: PathBuf,
    /// Make the session's folder under this one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn import(workbench: &Workbench, Import { path, out }: Import, output: Output) -> anyhow::Result<Verdict> {
    let out = out.unwrap_or_else(|| settings(workbench).output_folder(&workbench.home));
    let manifest = import::import(&path, &out, &workbench.home, &mut progress("Importing"))?;
    output.result(&StoredManifest::from(&manifest), || session_text::summary(&manifest))?;
    // A capture that had failed before it was exported is no fault of the import.
    let is_from_traces = manifest.plan_folder.is_none();
    let has_failed = manifest.captures.iter().any(|capture| capture.result().status == Status::Failed);
    Ok(if is_from_traces && has_failed { Verdict::Failed } else { Verdict::Good })
}
