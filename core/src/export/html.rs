//! A report as one page that needs no other file, no script and no network.

mod plots;

use super::markdown::{MOST_KERNELS, MOST_OPERATIONS, SIMULATED, command_lines, conditions};
use crate::report::{Report, TextColumn, VariantReport, Why};
use rgp_capture_model::Manifest;
use rgp_capture_profile::analysis::{definition, importance};

/// Figures stand side by side for this many variants, the fastest first.
const MOST_ACROSS: usize = 8;

pub(super) const GENERATOR: &str = r#"<meta name="generator" content="rgp-capture">"#;

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// An element around plain text.
fn element(tag: &str, class: &str, text: &str) -> String {
    let class = if class.is_empty() { String::new() } else { format!(r#" class="{class}""#) };
    format!("<{tag}{class}>{}</{tag}>", escaped(text))
}

fn paragraphs<T: AsRef<str>>(class: &str, texts: impl IntoIterator<Item = T>) -> String {
    texts.into_iter().map(|text| element("p", class, text.as_ref()) + "\n").collect()
}

fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<section>{}\n{body}</section>\n", element("h2", "", title)) }
}

fn table(rows: impl IntoIterator<Item = String>) -> String {
    format!("<table>\n{}</table>\n", rows.into_iter().map(|row| format!("<tr>{row}</tr>\n")).collect::<String>())
}

pub(crate) fn page(manifest: &Manifest) -> String {
    let report = Report::of(manifest);
    let warnings = report.simulated.then(|| SIMULATED.to_owned()).into_iter();
    let warnings = warnings
        .chain(report.differences.iter().map(|text| format!("Not comparable: {text}")))
        .chain(report.problems.clone());
    let roofline = report.roofline.as_ref().map(|other| plots::roofline(other) + &paragraphs("weak", [&other.caption]));
    let facts = conditions(manifest, &report).into_iter().map(|(label, value)| format!("{label}: {value}"));
    let notes = report
        .notes
        .iter()
        .skip(report.differences.len())
        .chain(report.speed_of_light.iter().flat_map(|speed_of_light| &speed_of_light.notes));
    let body = [
        paragraphs("weak", [&report.name]),
        element("h1", "", &report.answer.headline),
        paragraphs("weak", [&report.answer.detail, &report.subject().join(" · ")]),
        paragraphs("warn", warnings),
        section("Ranking", &ranking(&report)),
        r#"<div class="pair"><div>"#.to_owned(),
        report.why.as_ref().map(why).unwrap_or_default(),
        report.focus().map(|focus| limits(&report, focus)).unwrap_or_default(),
        "</div>".to_owned(),
        section("Roofline", &roofline.unwrap_or_default()),
        "</div>\n".to_owned(),
        report.operation_tables(MOST_OPERATIONS, MOST_KERNELS).into_iter().map(operation).collect(),
        section("All figures", &figures(&report)),
        section(
            "How this was measured",
            &(paragraphs("", facts) + &element("pre", "", &command_lines(manifest)) + &paragraphs("weak", notes)),
        ),
    ];
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n<meta name=\"viewport\" \
         content=\"width=device-width\">\n{GENERATOR}\n{}\n<style>\n{}</style></head>\n<body>\n{}</body></html>\n",
        element("title", "", &report.name),
        include_str!("html/page.css"),
        body.concat()
    )
}

fn ranking(report: &Report) -> String {
    let columns = report.table();
    let verdicts = report.verdict_heading();
    let ratios = report
        .variants
        .iter()
        .filter_map(|variant| variant.verdict)
        .flat_map(|verdict| [verdict.low, Some(verdict.ratio), verdict.high])
        .flatten();
    let widest = ratios.map(|ratio| ratio.max(1.0 / ratio)).fold(1.05, f64::max);
    let row = |variant: Option<(usize, &VariantReport)>| {
        let mut cells = String::new();
        for column in &columns {
            let is_verdict = Some(&column.heading) == verdicts.as_ref();
            let Some((row, variant)) = variant else {
                cells += &element("th", if column.is_numeric { "number" } else { "" }, &column.heading);
                cells += if is_verdict { "<th></th>" } else { "" };
                continue;
            };
            if is_verdict {
                let class = variant.verdict.map_or("weak", |verdict| verdict.outcome.id());
                let plot = (variant.is_baseline || variant.verdict.is_some())
                    .then(|| plots::interval(variant.verdict, widest));
                cells += &element("td", class, &column.cells[row]);
                cells += &format!(r#"<td class="{class}">{}</td>"#, plot.unwrap_or_default());
            } else {
                cells += &element("td", if column.is_numeric { "number" } else { "" }, &column.cells[row]);
            }
        }
        cells
            + &variant
                .map_or("<th></th>".to_owned(), |(_, variant)| element("td", "warn", &variant.remarks().join("; ")))
    };
    table([None].into_iter().chain(report.ranked().enumerate().map(Some)).map(row))
}

fn operation((title, columns): (String, Vec<TextColumn>)) -> String {
    let class = |column: &TextColumn| if column.is_numeric { "number" } else { "" };
    let headings = columns.iter().map(|column| element("th", class(column), &column.heading)).collect();
    let row = |row: usize| columns.iter().map(|column| element("td", class(column), &column.cells[row])).collect();
    section(&title, &table([headings].into_iter().chain((0..columns[0].cells.len()).map(row))))
}

fn why(why: &Why) -> String {
    let rows = why.rows().map(|change| {
        let class = change.is_better.map_or("weak", |is_better| if is_better { "faster" } else { "slower" });
        format!(
            "{}<td>{}</td>{}",
            element("td", "", &change.label),
            plots::bars(change),
            element("td", class, &change.text)
        )
    });
    section(&why.title, &(table(rows) + &paragraphs("weak", why.unchanged_text())))
}

fn limits(report: &Report, variant: &VariantReport) -> String {
    let findings = variant.findings.iter().map(|finding| {
        let gain = element("span", "warn", &finding.gain_text().unwrap_or_default());
        format!(
            "<p>{} {gain}<br>{}</p>\n",
            element("b", "", finding.title),
            element("span", "weak", &format!("{} {}", finding.evidence, finding.advice))
        )
    });
    let occupancy = variant.occupancy_text();
    let rest = paragraphs(
        "weak",
        variant
            .without_findings_text()
            .map(str::to_owned)
            .into_iter()
            .chain(occupancy)
            .chain(variant.unmeasured_text()),
    );
    section(&report.limits_title(variant), &(String::from_iter(findings) + &rest))
}

fn figures(report: &Report) -> String {
    let variants: Vec<&VariantReport> =
        report.ranked().filter(|variant| variant.kernel.is_some()).take(MOST_ACROSS).collect();
    let mut ids: Vec<&String> = variants.iter().flat_map(|variant| variant.figures.0.keys()).collect();
    ids.sort_by_key(|id| (importance(id), *id));
    ids.dedup();
    let headings = "<th></th>".to_owned()
        + &variants.iter().map(|variant| element("th", "number", &variant.name)).collect::<String>();
    let row = |id: &&String| {
        let definition = definition(id);
        let cell = |variant: &&VariantReport| match (variant.figures.value(id), variant.unknown.get(*id)) {
            (Some(value), _) => element("td", "number", &definition.show(value)),
            (None, Some(reason)) => format!(r#"<td class="number weak" title="{}">unknown</td>"#, escaped(reason)),
            (None, None) => "<td></td>".to_owned(),
        };
        element("td", "", &definition.label) + &variants.iter().map(cell).collect::<String>()
    };
    if ids.is_empty() { String::new() } else { table([headings].into_iter().chain(ids.iter().map(row))) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::{TILES, session};

    #[test]
    fn the_page_has_its_plots_and_names_stay_text() {
        let page = page(&session(&[TILES[0], ("<script>alert(\"x\")</script>", 1e6, 96)], 5));
        assert!(
            page.contains("&lt;script&gt;alert(&quot;x&quot;)&lt;/script&gt; is fastest: 50% less time than tile-32")
        );
        assert!(page.contains("aria-label=\"Roofline\"") && page.contains("640 GB/s"));
        assert!(["<script", "http", "src=", "href=", "NaN"].iter().all(|part| !page.contains(part)));
    }
}
