//! Paragraphs and tables in 80 columns.

use rgp_capture_core::report::TextColumn;
use unicode_width::UnicodeWidthStr;

pub const WIDTH: usize = 80;
const GAP: usize = 2;
const WIDEST_CELL: usize = 38;

/// Nothing for an empty text. A word that is too long has a line to itself.
pub fn paragraph(indent: &str, text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Without its middle, since names in a sweep differ at either end.
pub fn clipped(text: &str, most: usize) -> String {
    let mut chars: Vec<char> = text.chars().take(1000).map(|c| if c == '\n' { ' ' } else { c }).collect();
    if String::from_iter(&chars).width() <= most {
        return String::from_iter(chars);
    }
    let mut end = chars.split_off(chars.len() / 2);
    chars.truncate(most / 2);
    end.drain(..end.len().saturating_sub(most / 2));
    while String::from_iter(chars.iter().chain(&end)).width() >= most {
        if chars.len() >= end.len() {
            chars.pop()
        } else {
            Some(end.remove(0))
        };
    }
    String::from_iter(chars.into_iter().chain(['…']).chain(end))
}

pub fn text_column(heading: &str, cells: impl IntoIterator<Item = String>) -> TextColumn {
    TextColumn { heading: heading.to_owned(), cells: cells.into_iter().collect(), is_numeric: false, is_leading: false }
}

pub fn number_column(heading: &str, cells: impl IntoIterator<Item = String>) -> TextColumn {
    TextColumn { is_numeric: true, ..text_column(heading, cells) }
}

/// The heading and the cells, padded to one width.
fn padded(column: &TextColumn, most: usize) -> Vec<String> {
    let widest_cell = column.cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    let heading = clipped(&column.heading, widest_cell.max(28).min(most));
    let cells: Vec<String> = [heading].into_iter().chain(column.cells.iter().map(|cell| clipped(cell, most))).collect();
    let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    let pad = |cell: String| match " ".repeat(width - cell.width()) {
        padding if column.is_numeric => padding + &cell,
        padding => cell + &padding,
    };
    cells.into_iter().map(pad).collect()
}

/// Columns that do not fit go on in further tables, each of which repeats the first. Of those, one whose cells are
/// all alike becomes part of a sentence instead.
pub fn split_table(columns: &[TextColumn]) -> String {
    let Some((first, rest)) = columns.split_first().filter(|(_, rest)| !rest.is_empty()) else { return String::new() };
    let leading: usize =
        rest.iter().filter(|rest| rest.is_leading).map(|rest| padded(rest, WIDEST_CELL)[0].width() + GAP).sum();
    let names = padded(first, WIDTH.saturating_sub(leading).clamp(16, WIDEST_CELL));
    let mut tables = vec![names.clone()];
    let mut alike = Vec::new();
    let is_ranking = columns.iter().any(|column| column.is_leading);
    // A variant that failed has no figures, which is no difference between the others.
    let has_figures =
        |row: usize| rest.iter().any(|text_column| !text_column.is_leading && !text_column.cells[row].is_empty());
    for column in rest.iter().filter(|column| column.cells.iter().any(|cell| !cell.is_empty())) {
        let cells = padded(column, WIDEST_CELL);
        let fits = |lines: &Vec<String>| lines[0].width() + GAP + cells[0].width() <= WIDTH;
        let is_overflow = tables.len() > 1 || !fits(&tables[0]);
        let mut measured = column.cells.iter().enumerate().filter(|(row, _)| has_figures(*row)).map(|(_, cell)| cell);
        if is_overflow
            && is_ranking
            && let Some(one) = measured.next()
            && measured.all(|other| other == one)
        {
            alike.push(format!("{} {one}", column.heading));
            continue;
        }
        if !tables.last().is_some_and(fits) {
            tables.push(names.clone());
        }
        for (line, cell) in tables.last_mut().into_iter().flatten().zip(&cells) {
            *line += &format!("{:GAP$}{cell}", "");
        }
    }
    let table = |lines: &Vec<String>| lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect::<String>();
    let start = if first.cells.len() > 1 { "In all" } else { "Also" };
    let alike =
        if alike.is_empty() { String::new() } else { paragraph("", &format!("{start}: {}.", alike.join(", "))) };
    tables.iter().map(table).collect::<Vec<_>>().join("\n") + &alike
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_without_figures_makes_no_second_table() {
        let cells = |cells: [&str; 3]| cells.map(String::from);
        let wide = "9".repeat(36);
        let text = split_table(&[
            TextColumn { is_leading: true, ..text_column("Variant", cells([&wide, "b", "failed"])) },
            number_column("VGPRs", cells([&wide, "48", ""])),
            number_column("Scratch", cells(["0 B", "0 B", ""])),
        ]);
        assert!(text.ends_with("\nfailed\nIn all: Scratch 0 B.\n"), "{text}");
    }

    #[test]
    fn a_wide_table_is_split_and_loses_no_cell() {
        let mut columns = vec![text_column("Variant", ["a".repeat(200), "幅".repeat(50)])];
        columns.extend((0..20).map(|at| number_column(&format!("c{at}"), [format!("<{at}>"), String::new()])));
        let text = split_table(&columns);
        assert!(text.lines().all(|line| line.width() <= WIDTH), "{text}");
        assert!((0..20).all(|at| text.contains(&format!("<{at}>"))));
        assert_eq!([clipped("tile-128-n-4096", 9), clipped("short", 9)], ["tile…4096", "short"]);
        assert_eq!(clipped("abcdefghijklmnop", 8), "abc…mnop");
    }
}
