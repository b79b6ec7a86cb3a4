//! A document as one page that needs no other file, no script and no network.

mod svg;

use super::{Block, Cell, Document, Graphic, Section, Style, Table, Tone};

pub(crate) const GENERATOR: &str = r#"<meta name="generator" content="rgp-capture">"#;

impl Document {
    pub fn html(&self) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n<meta name=\"viewport\" \
             content=\"width=device-width\">\n{GENERATOR}\n<title>{subject}</title>\n<style>\n{}</style></head>\n\
             <body>\n<p class=\"muted\">{subject}</p>\n<h1>{}</h1>\n{}</body></html>\n",
            include_str!("html/page.css"),
            escaped(&self.headline),
            String::from_iter(self.sections.iter().map(section)),
            subject = escaped(&self.subject),
        )
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The style sheet's name for a tone or a style.
fn class(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn section(section: &Section) -> String {
    let block = |block: &Block| match block {
        Block::Paragraph { lead, text, tone } => {
            let lead = if lead.is_empty() { String::new() } else { format!("<b>{}</b><br>", escaped(lead)) };
            format!("<p class=\"{}\">{lead}{}</p>\n", class(tone), escaped(text))
        }
        Block::Table(shown) => table(shown),
        Block::Plot(plot) => svg::plot(plot),
        Block::Flow(flow) => svg::flow(flow),
        Block::Listing { title, text } => format!("<p>{}</p><pre>{}</pre>\n", escaped(title), escaped(text)),
    };
    let blocks = String::from_iter(section.blocks.iter().map(block));
    match section.heading.as_str() {
        "" if section.blocks.iter().all(|block| matches!(block, Block::Paragraph { .. })) => blocks,
        "" => format!("<section>\n{blocks}</section>\n"),
        heading => format!("<section><h2>{}</h2>\n{blocks}</section>\n", escaped(heading)),
    }
}

fn table(table: &Table) -> String {
    let span = table.columns.len();
    let headings = table
        .columns
        .iter()
        .map(|column| format!("<th class=\"{}\">{}</th>", class(column.style), escaped(&column.heading)));
    let mut rows = vec![String::from_iter(headings)];
    for row in 0..table.rows() {
        rows.extend(
            table.groups.get(&row).map(|group| format!("<td colspan=\"{span}\"><b>{}</b></td>", escaped(group))),
        );
        let mut cells = table.columns.iter().map(|column| cell(&column.cells[row], column.style));
        let note = table.notes.get(&row).map(|note| {
            format!(
                "<td class=\"note {}\" colspan=\"{}\">{}</td>",
                class(Tone::Warning),
                span.max(2) - 1,
                escaped(note)
            )
        });
        match note {
            Some(note) if table.is_bare(row) => rows.extend(cells.next().map(|name| name + &note)),
            _ => rows.extend([cells.collect()].into_iter().chain(note.map(|note| format!("<td></td>{note}")))),
        }
    }
    format!("<table>\n{}</table>\n", String::from_iter(rows.iter().map(|row| format!("<tr>{row}</tr>\n"))))
}

fn cell(cell: &Cell, style: Style) -> String {
    let hint = if cell.hint.is_empty() { String::new() } else { format!(" title=\"{}\"", escaped(&cell.hint)) };
    let text = escaped(&cell.text);
    let picture = cell.graphic.map(svg::graphic).unwrap_or_default();
    let content = if style == Style::Number { text + &picture } else { picture + &text };
    let heat = match cell.graphic {
        Some(Graphic::Heat(heat)) => format!(" style=\"--heat:{:.0}%\"", 55.0 * heat),
        _ => String::new(),
    };
    format!("<td class=\"{} {}\"{hint}{heat}>{content}</td>", class(style), class(cell.tone))
}
