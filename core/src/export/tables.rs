//! A manifest as CSV, and as Markdown to paste into a pull request. Names stay text in both.

use std::io::{self, Write};

use indexmap::IndexSet;

use crate::model::attempt::Attempt;
use crate::model::capture::Capture;
use crate::model::command::typed;
use crate::model::kernel_name::short_name;
use crate::model::manifest::Manifest;
use crate::model::plan::file_name;
use crate::model::trace::Extent;
use crate::model::words::{bytes, cell, extent};
use crate::report::compare::RESOURCES;

/// One row for each capture.
pub fn csv(manifest: &Manifest, to: impl Write) -> io::Result<()> {
    let (mut writer, never_ran) = (csv::Writer::from_writer(to), Attempt::default());
    let blank = Capture::new("", crate::model::plan::Mode::Timing);
    writer.write_record(columns(manifest, &blank, &never_ran).map(|(heading, _)| heading))?;
    for capture in &manifest.captures {
        let row = columns(manifest, capture, capture.result().explaining().unwrap_or(&never_ran));
        writer.write_record(row.map(|(_, value)| not_a_formula(value)))?;
    }
    writer.flush()
}

fn columns(manifest: &Manifest, capture: &Capture, attempt: &Attempt) -> [(&'static str, String); 31] {
    let kernel = attempt.traced.kernel.clone().unwrap_or_default();
    let size = |size: Option<Extent>| cell(size.map(|(x, y, z)| format!("{x}x{y}x{z}")));
    let good = attempt.artifact().filter(|artifact| artifact.is_intact());
    [
        ("session", manifest.name.clone()),
        ("variant", capture.variant.clone()),
        ("mode", capture.mode.id().to_owned()),
        ("status", capture.result().status.id().to_owned()),
        ("cause", cell(attempt.cause().map(|cause| cause.id()))),
        ("simulated", manifest.simulated.to_string()),
        ("attempts", capture.attempts.len().to_string()),
        ("started", cell(attempt.started)),
        ("kernel", cell(attempt.kernel_name())),
        ("dispatch", cell(attempt.conditions.window.number())),
        ("count", cell(attempt.conditions.window.count)),
        ("grid", size(attempt.traced.grid)),
        ("block", size(attempt.traced.block)),
        ("vgprs", cell(kernel.vgprs)),
        ("sgprs", cell(kernel.sgprs)),
        ("lds_bytes", cell(kernel.lds_bytes)),
        ("scratch_bytes", cell(kernel.scratch_bytes)),
        ("spills", cell(kernel.spills())),
        ("wave_size", cell(kernel.wave_size)),
        ("gpu", cell(attempt.conditions.system.gpu.as_ref())),
        ("driver", cell(attempt.conditions.system.driver.as_ref())),
        ("suite", cell(attempt.conditions.system.suite.version.as_ref())),
        ("clocks", cell(attempt.conditions.clocks.during_trace())),
        ("command", typed(&attempt.conditions.work.env, &attempt.conditions.work.command)),
        ("git_commit", cell(attempt.conditions.work.commit.as_ref())),
        ("program_sha256", cell(attempt.conditions.work.program_sha256.as_ref())),
        ("code_object_sha256", cell(kernel.code_object_sha256)),
        ("output", cell(good.map(|artifact| &artifact.path))),
        ("size", cell(capture.result().size())),
        ("sha256", cell(good.and_then(|artifact| artifact.sha256.as_ref()))),
        ("note", manifest.note.clone()),
    ]
}

/// A spreadsheet computes a cell that starts like a formula, quoted or not, unless `'` comes first.
fn not_a_formula(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        format!("'{text}")
    } else {
        text
    }
}

/// Anything but plain words goes in a code span: a backslash stops neither a mention nor a link.
fn literal(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || " -.,()×'".contains(c)) && !text.contains("www.");
    if is_plain {
        return text;
    }
    let fence = fence(&text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// More backticks than `text` has in a row.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn table_row(cells: impl IntoIterator<Item = String>) -> String {
    let cells: Vec<String> = cells.into_iter().map(|cell| literal(&cell).replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

pub fn markdown(manifest: &Manifest) -> String {
    let mut text = format!("## {}\n\n", literal(&manifest.name));
    if manifest.simulated {
        text += "**SIMULATED: no GPU was involved, and these traces measure nothing.**\n\n";
    }
    let known = |fact: fn(&Attempt) -> Option<&String>| {
        let attempts = manifest.captures.iter().filter_map(|capture| capture.result().explaining());
        let values: IndexSet<String> = attempts.filter_map(fact).map(|value| literal(value)).collect();
        Some(Vec::from_iter(values).join(", ")).filter(|values| !values.is_empty())
    };
    let facts = [
        ("Result", Some(manifest.tally())),
        ("Created", Some(manifest.created.strftime("%Y-%m-%d %H:%M UTC").to_string())),
        ("GPU", known(|attempt| attempt.conditions.system.gpu.as_ref())),
        ("Driver", known(|attempt| attempt.conditions.system.driver.as_ref())),
        ("Suite", known(|attempt| attempt.conditions.system.suite.version.as_ref())),
        ("Commit", known(|attempt| attempt.conditions.work.commit.as_ref())),
        ("Note", Some(literal(&manifest.note)).filter(|note| !note.is_empty())),
    ];
    text.extend(facts.into_iter().filter_map(|(label, value)| Some(format!("- {label}: {}\n", value?))));
    text.extend(
        manifest.comparability().iter().map(|difference| format!("- **Not comparable:** {}\n", literal(difference))),
    );
    text + "\n" + &captures_table(manifest) + &commands(manifest)
}

fn captures_table(manifest: &Manifest) -> String {
    let resources = RESOURCES.map(|(label, _)| label);
    let headings = [&["Variant", "Mode", "Status", "Kernel", "Dispatch", "Grid"][..], &resources, &["Trace"]].concat();
    let mut text =
        format!("| {} |\n|{}{}\n", headings.join(" | "), "---|".repeat(4), "--:|".repeat(headings.len() - 4));
    let never_ran = Attempt::default();
    for capture in &manifest.captures {
        let attempt = capture.result().explaining().unwrap_or(&never_ran);
        let cause = attempt.cause().map(|cause| format!(" ({})", cause.id()));
        let first = [
            capture.variant.clone(),
            capture.mode.id().to_owned(),
            capture.result().status.id().to_owned() + &cell(cause),
            cell(attempt.kernel_name().map(|name| short_name(name, 60))),
            cell(attempt.conditions.window.number()),
            cell(attempt.traced.grid.map(extent)),
        ];
        let resources = RESOURCES.map(|(_, amount)| cell(attempt.traced.kernel.as_ref().and_then(amount)));
        let size = cell(capture.result().size().map(bytes));
        text += &table_row(first.into_iter().chain(resources).chain([size]));
    }
    text
}

/// Programs go by their file names, since a pull request is no place for a user's folders.
fn commands(manifest: &Manifest) -> String {
    let commands: IndexSet<String> = (manifest.captures.iter())
        .filter_map(|capture| {
            let attempt = capture.result().explaining()?;
            let (program, args) = attempt.conditions.work.command.split_first()?;
            let words = [&[file_name(program).to_owned()], args].concat();
            Some(
                format!("{}: {}", capture.variant, typed(&attempt.conditions.work.env, &words))
                    .replace(char::is_control, " ")
                    + "\n",
            )
        })
        .collect();
    let commands: String = commands.into_iter().collect();
    let fence = fence(&commands, 3);
    if commands.is_empty() { commands } else { format!("\nCommands:\n\n{fence}text\n{commands}{fence}\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_formulas_stay_text() {
        let row = table_row(["tile-64", "a|b\n<img src=x>", "``@me`", "www.x.org"].map(String::from));
        assert_eq!(row, "| tile-64 | `a\\|b <img src=x>` | ``` ``@me` ``` | `www.x.org` |\n");
        for formula in ["=1+1", " +1", "-O3", "@SUM(A1)", "\tx"] {
            assert_eq!(not_a_formula(formula.to_owned()), format!("'{formula}"));
        }
    }
}
