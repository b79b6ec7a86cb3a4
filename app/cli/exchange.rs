//! `export` and `import`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::Args;
use rgp_capture_core::export::{self, BUNDLE_WARNING, Format};
use rgp_capture_core::import;
use rgp_capture_core::model::manifest::Status;
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::session::read_session;

use super::arguments::one_of;
use super::print::{Output, progress, say, write_stdout};
use super::setup::settings;
use super::{Verdict, session_text};

#[derive(Args)]
#[command(after_help = "Examples:\n  rgp-capture export SESSION --format markdown\n  rgp-capture export SESSION --to \
                        tiles.zip --only tile-64 --only tile-32:counters")]
pub struct Export {
    session: PathBuf,
    /// Without it, --to's extension decides, or else json
    #[arg(long, ignore_case = true, value_parser = one_of(&Format::ALL, Format::id))]
    format: Option<Format>,
    /// Write this file, not stdout
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// Only this variant or capture; repeat it for more
    #[arg(long, value_name = "VARIANT[:MODE]")]
    only: Vec<String>,
}

pub fn export(options: &Export, output: Output) -> anyhow::Result<Verdict> {
    let session = read_session(&options.session)?;
    let session = session.narrowed(&session.choose(&options.only)?);
    let format = options.format.or_else(|| Format::of_file(options.to.as_ref()?)).unwrap_or(Format::Json);
    if format == Format::Zip && session.plan.tool().writes_rgp() {
        say(format!("warning: {BUNDLE_WARNING}"));
    }
    match (&options.to, format) {
        (Some(file), _) => {
            export::save(&session, format, file, &mut progress("Packing"))?;
            say(format!("Wrote {}.", file.display()));
            output
                .result(&serde_json::json!({ "file": file.to_string_lossy(), "format": format.id() }), String::new)?;
        }
        (None, Format::Zip) if output.json => {
            bail!("a zip is no JSON value. Name a file for it with --to")
        }
        (None, Format::Zip) => {
            ensure!(!io::stdout().is_terminal(), "a zip cannot be shown in a terminal. Name a file for it with --to");
            export::write(&session, format, &mut io::stdout(), &mut progress("Packing"))?;
        }
        (None, _) => {
            let text = export::text(&session, format)?;
            // A file gets the text as it is; a terminal gets it without control characters.
            match output.json || io::stdout().is_terminal() {
                true if format != Format::Json => output.result(&text, || text.clone())?,
                _ => write_stdout(text.as_bytes())?,
            }
        }
    }
    Ok(Verdict::Good)
}

pub fn import(workbench: &Workbench, path: &Path, out: Option<PathBuf>, output: Output) -> anyhow::Result<Verdict> {
    let out = out.unwrap_or_else(|| settings(workbench).output_folder(&workbench.home));
    let manifest = import::import(path, &out, &workbench.home, &mut progress("Importing"))?;
    output.result(&manifest, || session_text::summary(&manifest))?;
    // A capture that had failed before it was exported is no fault of the import.
    let is_from_traces = manifest.plan_folder.is_none();
    let has_failed = manifest.captures.iter().any(|capture| capture.status == Status::Failed);
    Ok(if is_from_traces && has_failed { Verdict::Failed } else { Verdict::Good })
}
