//! Finds the value beside a name that no `=` or `:` follows: in a table's row, a pair or an XML element.

use std::ops::Range;

/// These bound each search, so that the time stays linear.
const LONGEST_GAP: usize = 400;
const LONGEST_CELL: usize = 4096;
const BARS: [char; 5] = ['|', '│', '┃', '║', '¦'];
const QUOTES: [char; 2] = ['"', '\''];

fn find_in_line(text: &str, within: usize, is_wanted: impl Fn(char) -> bool) -> Option<usize> {
    let mut line = text.char_indices().take_while(|(at, c)| *at < within && !matches!(c, '\n' | '\r'));
    line.find(|(_, c)| is_wanted(*c)).map(|(at, _)| at)
}

/// Where in `after` the text of the element is, if the name opens one: `<token type="a">VALUE</token>`.
pub(super) fn element_text(before: &str, after: &str) -> Option<Range<usize>> {
    let without_namespace =
        before.strip_suffix(':').map(|strip_suffix| strip_suffix.trim_end_matches(|c: char| c.is_ascii_alphanumeric()));
    if !without_namespace.unwrap_or(before).ends_with('<') || !after.starts_with(['>', ' ']) {
        return None;
    }
    let content = &after[find_in_line(after, LONGEST_GAP, |c| c == '>')? + 1..];
    let (content, close) = content.strip_prefix("<![CDATA[").map_or((content, "</"), |data| (data, "]]>"));
    let content = content.trim_start_matches(' ');
    let length = find_in_line(content, LONGEST_CELL, |c| close.starts_with(c))?;
    let start = after.len() - content.len();
    // A template's argument, as in `sort<Key>(…)`, is never closed like this.
    content[length..].starts_with(close).then(|| start..start + content[..length].trim_end().len())
}

/// Where in `after` the next cell of the name's row is, or the second half of its pair.
pub(super) fn next_cell(before: &str, name: &str, after: &str) -> Option<Range<usize>> {
    let line = &after[..after.floor_char_boundary(LONGEST_GAP)];
    let starts_a_line = before.is_empty() || before.ends_with('\n');
    let mut rest = line;
    let (mut is_laid_out, mut is_boxed) = (false, false);
    loop {
        let passed = &line[..line.len() - rest.len()];
        let is_after_quote = passed.trim_end().ends_with(QUOTES);
        let leader = rest.len() - rest.trim_start_matches(['.', '·', '…']).len();
        let length = if let Some(bar) = rest.chars().next().filter(|c| BARS.contains(c) && !is_boxed) {
            is_boxed = true;
            bar.len_utf8()
        } else if rest.starts_with("</") || (rest.starts_with('<') && passed.contains("</")) {
            is_boxed = true;
            find_in_line(rest, LONGEST_GAP, |c| c == '>')? + 1
        } else if rest.starts_with('>') && is_after_quote {
            is_boxed = true;
            1
        } else if let Some(label) = ["value=", "value\":", "value':"].iter().find(|text| rest.starts_with(**text)) {
            is_laid_out |= is_after_quote;
            label.len()
        } else if leader > 1 || (leader == 1 && rest.starts_with(". .")) || (leader == 1 && passed.ends_with(". ")) {
            is_laid_out = true;
            leader
        } else if rest.starts_with("=> ") || rest.starts_with("-> ") {
            is_laid_out = true;
            2
        } else if rest.starts_with(',') && (is_after_quote || (passed.is_empty() && starts_a_line)) {
            is_laid_out = true;
            1
        } else if rest.starts_with([' ', '\t', '\\', '"', '\'']) || rest.starts_with(": ") || rest.starts_with("b'") {
            1
        } else {
            break;
        };
        rest = &rest[length..];
    }
    let gap = &line[..line.len() - rest.len()];
    // After an option, any space is the usual separator.
    let is_column = gap.trim().is_empty() && (gap.len() > 1 || gap == "\t") && !name.starts_with('-');
    if !(is_laid_out || is_boxed || is_column) {
        return None;
    }
    let cell = &after[gap.len()..];
    let quote = gap.chars().next_back().filter(|c| QUOTES.contains(c));
    let is_wall = |c: char| BARS.contains(&c) || c == '<';
    let closed = match quote {
        Some(quote) => find_in_line(cell, LONGEST_CELL, |c| c == quote),
        None if is_boxed => find_in_line(cell, LONGEST_CELL, is_wall),
        None => None,
    };
    let length = closed.or_else(|| cell.find(|c: char| c.is_whitespace() || is_wall(c))).unwrap_or(cell.len());
    // In `{"a": "api_key", "b": 1}` the next thing is a name of its own.
    let is_a_name = quote.is_some() && cell[length..].get(1..).is_some_and(|rest| rest.starts_with(':'));
    let value = cell[..length].trim_end_matches([' ', '\t', '\\']);
    (!is_a_name).then_some(gap.len()..gap.len() + value.len())
}
