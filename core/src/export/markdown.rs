//! A report as Markdown to paste into a pull request. Names stay text in it.

use indexmap::IndexSet;

use crate::report::{Report, TextColumn, Why};
use rgp_capture_model::{Attempt, Manifest, Variables, file_name, typed};

pub(super) const SIMULATED: &str = "SIMULATED: no GPU was involved, and these traces measure nothing.";

/// An export shows the operations of this many variants, each with this many kernels.
pub(super) const MOST_OPERATIONS: usize = 3;
pub(super) const MOST_KERNELS: usize = 8;

/// Anything but plain words goes in a code span: a backslash stops neither a mention nor a link.
pub(crate) fn literal(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let is_plain = |c: char| c.is_alphanumeric() || " -.,;()×'%/+".contains(c);
    if text.trim_end_matches(':').chars().all(is_plain) && !text.contains("www.") {
        return text;
    }
    let fence = fence(&text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A sentence in which any word may be a user's.
pub(crate) fn prose(text: &str) -> String {
    text.split_whitespace().map(literal).collect::<Vec<_>>().join(" ")
}

/// More backticks than `text` has in a row.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Of cells that are Markdown already.
pub(crate) fn table_row(cells: impl IntoIterator<Item = String>) -> String {
    let cells: Vec<String> = cells.into_iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

pub(crate) fn text(manifest: &Manifest) -> String {
    let report = Report::of(manifest);
    let answer = format!("**{}.** {}", prose(&report.answer.headline), prose(&report.answer.detail));
    let parts = [
        format!("## {}\n", literal(&manifest.name)),
        if manifest.simulated { format!("**{SIMULATED}**\n") } else { String::new() },
        format!("{}\n", answer.trim_end()),
        ranking(&report),
        report.differences.iter().map(|text| format!("- **Not comparable:** {}\n", prose(text))).collect(),
        report.problems.iter().map(|text| format!("- **Left out:** {}\n", prose(text))).collect(),
        report.why.as_ref().map(why).unwrap_or_default(),
        report
            .operation_tables(MOST_OPERATIONS, MOST_KERNELS)
            .into_iter()
            .map(operation)
            .collect::<Vec<_>>()
            .join("\n"),
        limits(&report),
        format!(
            "<details><summary>How this was measured</summary>\n\n{}{}\n</details>\n",
            facts(manifest, &report),
            commands(manifest)
        ),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn ranking(report: &Report) -> String {
    let mut columns = report.table();
    for column in &mut columns {
        for cell in &mut column.cells {
            *cell = literal(cell);
        }
    }
    if let Some(column) =
        columns.iter_mut().find(|text_column| Some(&text_column.heading) == report.verdict_heading().as_ref())
    {
        for (cell, variant) in column.cells.iter_mut().zip(report.ranked()) {
            let interval = variant.verdict.and_then(|verdict| verdict.low.zip(verdict.high));
            cell.extend(interval.map(|(low, high)| format!(" ({low:.3}× to {high:.3}×)")));
        }
    }
    let remarks: Vec<String> = report.ranked().map(|variant| prose(&variant.remarks().join("; "))).collect();
    if remarks.iter().any(|remark| !remark.is_empty()) {
        columns.push(TextColumn { heading: "Notes".to_owned(), cells: remarks, is_numeric: false, is_leading: false });
    }
    table(&columns)
}

/// Of cells that are Markdown already.
fn table(columns: &[TextColumn]) -> String {
    let rule: String = columns.iter().map(|column| if column.is_numeric { "--:|" } else { "---|" }).collect();
    let rows = (0..columns[0].cells.len()).map(|row| table_row(columns.iter().map(|column| column.cells[row].clone())));
    format!("{}|{rule}\n{}", table_row(columns.iter().map(|column| prose(&column.heading))), String::from_iter(rows))
}

fn operation((title, mut columns): (String, Vec<TextColumn>)) -> String {
    for cell in columns.iter_mut().flat_map(|column| &mut column.cells) {
        *cell = literal(cell);
    }
    format!("**{}**\n\n{}", prose(&title), table(&columns))
}

fn why(why: &Why) -> String {
    let moved = why.rows().map(|change| {
        format!("- {}: {} → {} ({})\n", prose(&change.label), change.show_from(), change.show_to(), change.text)
    });
    let unchanged = why.unchanged_text().map(|text| format!("- {}\n", prose(&text)));
    format!("**{}**\n\n{}", prose(&why.title), moved.chain(unchanged).collect::<String>())
}

fn limits(report: &Report) -> String {
    let Some(focus) = report.focus().filter(|focus| !focus.findings.is_empty()) else { return String::new() };
    let findings: String = focus.findings.iter().map(|finding| format!("- {}\n", prose(&finding.text))).collect();
    format!("**{}**\n\n{findings}", prose(&report.limits_title(focus)))
}

/// What a reader needs to repeat the session, by label.
pub(super) fn conditions(manifest: &Manifest, report: &Report) -> Vec<(&'static str, String)> {
    let known = |fact: fn(&Attempt) -> Option<String>| {
        let attempts = manifest.captures.iter().filter_map(|capture| capture.result().shown());
        Vec::from_iter(attempts.filter_map(fact).collect::<IndexSet<_>>()).join(", ")
    };
    let kernel = report.focus().filter(|_| !report.has_unlike_kernels()).and(report.subject().into_iter().next());
    let facts = [
        ("Result", manifest.tally().replace(" ·", ",")),
        ("Created", manifest.created.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        ("Kernel", kernel.unwrap_or_default()),
        ("GPU", known(|attempt| attempt.conditions.system.gpu.clone())),
        ("Driver", known(|attempt| attempt.conditions.system.driver.clone())),
        ("Suite", known(|attempt| attempt.conditions.system.suite.version.clone())),
        ("Commit", known(|attempt| attempt.conditions.work.commit_title())),
        ("Note", manifest.note.clone()),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

fn facts(manifest: &Manifest, report: &Report) -> String {
    let fact = |(label, value): (&str, String)| {
        format!("- {label}: {}\n", if label == "Created" { value } else { literal(&value) })
    };
    let notes = report.notes.iter().skip(report.differences.len()).map(|note| format!("- {}\n", prose(note)));
    conditions(manifest, report).into_iter().map(fact).chain(notes).collect()
}

/// Each variant's build and command. Programs go by their file names, since a pull request is no place for a user's folders.
pub(super) fn command_lines(manifest: &Manifest) -> String {
    let lines = manifest.captures.iter().filter_map(|capture| {
        let work = &capture.result().shown()?.conditions.work;
        let line = |label: &str, env: &Variables, command: &[String]| {
            let (program, args) = command.split_first()?;
            let words = [&[file_name(program).to_owned()], args].concat();
            Some(format!("{}{label}: {}", capture.variant, typed(env, &words)).replace(char::is_control, " ") + "\n")
        };
        Some(line(", build", &Variables::new(), &work.build).unwrap_or_default() + &line("", &work.env, &work.command)?)
    });
    lines.collect::<IndexSet<String>>().into_iter().collect()
}

fn commands(manifest: &Manifest) -> String {
    let commands = command_lines(manifest);
    let fence = fence(&commands, 3);
    if commands.is_empty() { commands } else { format!("\nCommands:\n\n{fence}text\n{commands}{fence}\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        let row =
            table_row(["tile-64", "a|b\n<img src=x>", "``@me`", "www.x.org", "http://x.org", ":smile:"].map(literal));
        assert_eq!(
            row,
            "| tile-64 | `a\\|b <img src=x>` | ``` ``@me` ``` | `www.x.org` | `http://x.org` | `:smile:` |\n"
        );
        assert_eq!(prose("gemm<64> is fastest: 21% less than @me"), "`gemm<64>` is fastest: 21% less than `@me`");
    }
}
