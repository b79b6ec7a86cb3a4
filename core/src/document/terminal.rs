//! A document in 80 columns.

use unicode_width::UnicodeWidthStr;

use super::{Block, Document, Section, Style, Table, TableColumn};

const WIDTH: usize = 80;
const GAP: usize = 2;
const WIDEST_CELL: usize = 38;

impl Document {
    pub fn terminal(&self) -> String {
        let sections = Vec::from_iter(self.sections.iter().map(section).filter(|text| !text.is_empty()));
        wrapped("", &format!("{}.", self.headline)) + &sections.join("\n")
    }
}

/// Nothing for an empty text. A word that is too long has a line to itself.
pub fn wrapped(indent: &str, text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn section(section: &Section) -> String {
    let indent = if section.heading.is_empty() { "" } else { "  " };
    let block = |block: &Block| match block {
        Block::Paragraph { lead, text, .. } if lead.is_empty() => wrapped(indent, text),
        Block::Paragraph { lead, text, .. } => wrapped(indent, lead) + &wrapped(&format!("{indent}  "), text),
        Block::Table(table) => table.terminal(indent),
        Block::Plot(_) | Block::Flow(_) => String::new(),
        Block::Listing { title, text } => {
            wrapped(indent, title) + &String::from_iter(text.lines().map(|line| format!("{indent}  {line}\n")))
        }
    };
    let blocks = String::from_iter(section.blocks.iter().map(block));
    if blocks.is_empty() { blocks } else { wrapped("", &section.heading) + &blocks }
}

/// Without its middle, since names in a sweep differ at either end.
fn clipped(text: &str, most: usize) -> String {
    let text = text.replace('\n', " ");
    if text.width() <= most {
        return text;
    }
    let fitting = |letters: &mut dyn Iterator<Item = char>, room: usize| -> Vec<char> {
        let mut used = 0;
        let fits = |letter: &char| {
            used += letter.to_string().width();
            used <= room
        };
        letters.take_while(fits).collect()
    };
    let (start, end) = (fitting(&mut text.chars(), (most - 1) / 2), fitting(&mut text.chars().rev(), most / 2));
    String::from_iter(start.into_iter().chain(['…']).chain(end.into_iter().rev()))
}

/// The heading and the cells, padded to one width.
fn padded(column: &TableColumn, most: usize) -> Vec<String> {
    let cells = Vec::from_iter(column.cells.iter().map(|cell| clipped(&cell.text, most)));
    let widest = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    let heading = clipped(&column.heading, widest.max(28).min(most));
    let width = widest.max(heading.width());
    let pad = |cell: String| match " ".repeat(width - cell.width()) {
        padding if column.style == Style::Number => padding + &cell,
        padding => cell + &padding,
    };
    [heading].into_iter().chain(cells).map(pad).collect()
}

impl Table {
    /// Columns that do not fit go on in further tables, each of which repeats the first. Those of a single row become
    /// a sentence instead.
    pub fn terminal(&self, indent: &str) -> String {
        let Some((first, rest)) = self.columns.split_first() else { return String::new() };
        let (room, widest) = if self.is_whole { (usize::MAX, usize::MAX) } else { (WIDTH - indent.len(), WIDEST_CELL) };
        let rest = Vec::from_iter(rest.iter().map(|column| (column, padded(column, widest))));
        let leading = rest.iter().filter(|(column, _)| column.is_leading).map(|(_, cells)| cells[0].width() + GAP);
        let names = padded(first, room.saturating_sub(leading.sum()).clamp(16, widest));
        let (mut tables, mut overflow) = (vec![names.clone()], Vec::new());
        for (column, cells) in &rest {
            let fits = tables.last().is_some_and(|lines| lines[0].width() + GAP + cells[0].width() <= room);
            if self.rows() == 1 && !(fits && overflow.is_empty()) {
                overflow.push(format!("{} {}", column.heading, column.cells[0].text));
                continue;
            }
            if !fits {
                tables.push(names.clone());
            }
            for (line, cell) in tables.last_mut().into_iter().flatten().zip(cells) {
                *line += &format!("{:GAP$}{cell}", "");
            }
        }
        let line = |(at, line): (usize, &String)| {
            let group = at.checked_sub(1).and_then(|row| self.groups.get(&row));
            let group = group.map(|group| format!("{indent}-- {group}\n")).unwrap_or_default();
            format!("{group}{indent}{}\n", line.trim_end())
        };
        let tables = Vec::from_iter(tables.iter().map(|lines| String::from_iter(lines.iter().enumerate().map(line))));
        let overflow = (!overflow.is_empty()).then(|| format!("Also: {}.", overflow.join(", ")));
        let notes = self.note_sentences();
        tables.join("\n") + &String::from_iter(overflow.into_iter().chain(notes).map(|text| wrapped(indent, &text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_table_is_split_and_loses_no_cell() {
        for rows in [1, 2] {
            let names = Style::Words.column("Variant", ["a".repeat(200), "幅".repeat(50)].into_iter().take(rows));
            let numbers = (0..20).map(|at| Style::Number.column(format!("c{at}"), vec![format!("<{at}>"); rows]));
            let text = Table::of([names].into_iter().chain(numbers)).terminal("  ");
            assert!(text.lines().all(|line| line.width() <= WIDTH), "{text}");
            assert!((0..20).all(|at| text.matches(&format!("<{at}>")).count() == rows), "{text}");
        }
        assert_eq!([clipped("tile-128-n-4096", 9), clipped("short", 9)], ["tile…4096", "short"]);
        assert_eq!(clipped("abcdefghijklmnop", 8), "abc…mnop");
    }
}
