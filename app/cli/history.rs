//! `history`, `show`, `note` and `delete`.

use std::path::{Path, PathBuf};

use super::session_text;
use anyhow::ensure;
use clap::Args;
use rgp_capture_core::model::kernel_name::bare_name;
use rgp_capture_core::model::manifest::Origin;
use rgp_capture_core::model::plan::Tool;
use rgp_capture_core::model::words::listed;
use rgp_capture_core::model::words::{bytes, local_time};
use rgp_capture_core::process::environment::inherited_environment;
use rgp_capture_core::report::measure::load_session;
use rgp_capture_core::runner::Workbench;
use rgp_capture_core::store::history::{self, Entry, Order, Query, State};
use rgp_capture_core::store::session::{is_in_use, read_session};
use rgp_capture_core::store::stored::StoredManifest;

use super::exit::Verdict;
use super::print::{Output, cell, confirm, say, table};
use super::setup::settings;
use super::values::one_of;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  rgp-capture history gemm 9070\n  rgp-capture history --state incomplete --sort oldest"
)]
pub struct History {
    /// Words to find in the name, a kernel, a variant, the GPU or the note
    text: Vec<String>,
    /// Only sessions in this state
    #[arg(long, ignore_case = true, value_parser = one_of(&State::ALL, State::id))]
    state: Option<State>,
    /// Only sessions that came about in this way
    #[arg(long, ignore_case = true, value_parser = one_of(&Origin::ALL, Origin::id))]
    origin: Option<Origin>,
    /// Only this tool's sessions
    #[arg(long, ignore_case = true, value_parser = one_of(&[Tool::Panel, Tool::Rocprof], |tool| if tool == Tool::Panel { "panel" } else { "rocprof" }))]
    tool: Option<Tool>,
    /// Only simulated sessions, or only real ones
    #[arg(long, value_name = "BOOL")]
    simulated: Option<bool>,
    /// What comes first
    #[arg(long, ignore_case = true, default_value = "newest", value_parser = one_of(&Order::ALL, Order::id))]
    sort: Order,
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub fn list(workbench: &Workbench, options: History, output: Output) -> anyhow::Result<Verdict> {
    let History { text, state, origin, tool, simulated, sort, limit } = options;
    let all = history::list(&workbench.home, &settings(workbench));
    let mut chosen = Query { text: text.join(" "), state, origin, tool, simulated, order: sort }.select(&all);
    chosen.truncate(limit.unwrap_or(usize::MAX));
    output.result(&chosen, || match (all.len(), chosen.len()) {
        (0, _) => "No sessions yet. `rgp-capture demo --headless` makes one with no AMD GPU.\n".to_owned(),
        (total, 0) => format!("No session matches, of {total}.\n"),
        _ => listing(&chosen),
    })?;
    Ok(Verdict::Good)
}

fn listing(entries: &[&Entry]) -> String {
    let row = |entry: &&Entry| {
        let origin = entry.origin.filter(|origin| *origin != Origin::Captured).map(Origin::id);
        let marks: Vec<&str> = origin.into_iter().chain(entry.simulated.then_some("simulated")).collect();
        [
            local_time(entry.created),
            clipped(&entry.name),
            entry.standing(),
            marks.join(", "),
            cell(entry.kernels.first().map(|name| clipped(&bare_name(name)))),
            cell((entry.bytes > 0).then(|| bytes(entry.bytes))),
            clipped(&entry.note),
            entry.session.display().to_string(),
        ]
    };
    let problems: String =
        entries.iter().filter_map(|entry| Some(format!("\n{}\n", entry.problem.as_ref()?))).collect();
    table(["Created", "Name", "State", "Kind", "Kernel", "Size", "Note", "Session"], entries.iter().map(row))
        + &problems
}

fn clipped(text: &str) -> String {
    const WIDEST: usize = 40;
    match text.char_indices().nth(WIDEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn show(workbench: &Workbench, session: &Path, output: Output) -> anyhow::Result<Verdict> {
    let manifest = load_session(session)?;
    // A session that was moved is found by the history again; a read-only home does not stop the showing.
    let _ = workbench.home.remember(manifest.session.as_ref());
    if is_in_use(manifest.session.as_ref()) {
        say("warning: this session is being captured now; its running attempt reads as interrupted until it ends.");
    }
    if !manifest.unread_fields.is_empty() {
        say(format!(
            "warning: a later rgp-capture wrote {}, which this one cannot show.",
            listed(&manifest.unread_fields)
        ));
    }
    output.result(&StoredManifest::from(&manifest), || session_text::full(&manifest))?;
    Ok(Verdict::Good)
}

#[derive(Args)]
pub struct Note {
    session: PathBuf,
    text: Option<String>,
}

pub fn note(Note { session, text }: &Note, output: Output) -> anyhow::Result<Verdict> {
    let manifest = match text {
        Some(text) => history::set_note(session, text, inherited_environment())?,
        None => read_session(session)?,
    };
    let result = serde_json::json!({ "session": manifest.session, "note": manifest.note });
    output.result(&result, || manifest.note.lines().flat_map(|line| [line, "\n"]).collect())?;
    Ok(Verdict::Good)
}

#[derive(Args)]
pub struct Delete {
    session: PathBuf,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub fn delete(workbench: &Workbench, Delete { session, yes }: &Delete, output: Output) -> anyhow::Result<Verdict> {
    let entry = history::deletable(&workbench.home, session)?;
    let folder = entry.session.display().to_string();
    let question = format!("Move {folder} ({}, {}) to the trash?", entry.standing(), bytes(entry.bytes));
    ensure!(*yes || confirm(&question), "nothing was deleted. Answer y, or pass --yes");
    history::delete(&workbench.home, &entry.session)?;
    output.result(&serde_json::json!({ "deleted": folder }), || format!("Moved {folder} to the trash.\n"))?;
    Ok(Verdict::Good)
}
