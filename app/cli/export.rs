//! `export`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::Args;
use rgp_capture_core::export::{self, BUNDLE_WARNING, Format};
use rgp_capture_core::report::measure::load_session;

use super::exit::Verdict;
use super::print::{Output, progress, say, write_stdout};
use super::values::one_of;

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
    let session = load_session(&options.session)?;
    let session = session.narrowed(&session.choose(&options.only)?);
    let format = options.format.or_else(|| Format::of_file(options.to.as_ref()?)).unwrap_or(Format::Json);
    if format == Format::Zip && session.holds_rgp() {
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
