//! Results go to stdout and everything else to stderr. Neither panics when its pipe is closed.

use std::io::{self, Write};

use anyhow::Context;
use serde::Serialize;

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// The command's one result, as JSON or as text.
    pub fn result(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        let text = if self.json {
            serde_json::to_string_pretty(value)? + "\n"
        } else {
            inert(&text())
        };
        write_stdout(text.as_bytes())
    }
}

pub fn write_stdout(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// One line to stderr.
pub fn say(line: impl AsRef<str>) {
    let _ = io::stderr().write_all(format!("{}\n", inert(line.as_ref())).as_bytes());
}

/// Names from someone else's file must not be able to drive the terminal.
fn inert(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && !matches!(c, '\n' | '\t'),
        "\u{fffd}",
    )
}

/// Aligned columns; a column with nothing under its heading is left out.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<[String; N]> = [headings.map(String::from)]
        .into_iter()
        .chain(rows)
        .collect();
    let used = (0..N).filter(|&column| rows[1..].iter().any(|row| !row[column].is_empty()));
    let used: Vec<usize> = used.collect();
    let kept = |row: &[String; N]| used.iter().map(|&column| row[column].clone()).collect();
    columns(&rows.iter().map(kept).collect::<Vec<_>>())
}

/// Aligned columns, where their number is not fixed. A row may be short.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| Some(row.get(column)?.chars().count()))
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| {
            cell.replace('\n', " ") + &" ".repeat(width - cell.chars().count())
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// `label  value` lines, without those that have no value.
pub fn facts<'a>(
    indent: &str,
    facts: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> String {
    let known = facts
        .into_iter()
        .filter_map(|(label, value)| Some((label, value.filter(|value| !value.is_empty())?)));
    known
        .map(|(label, value)| format!("{indent}{label:<14} {value}\n"))
        .collect()
}

/// A table cell for a value that may be unknown.
pub fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn or_unknown(value: Option<impl ToString>) -> Option<String> {
    Some(value.map_or_else(|| "unknown".to_owned(), |value| value.to_string()))
}
