//! Finds a kernel's own name inside its demangled signature.

use std::ops::Range;

use super::{ANONYMOUS, is_word};

/// Where the parts of a demangled name lie. Every offset is on a character boundary.
pub(super) struct Outline {
    /// The name, from after the return type to before the parameter list.
    pub name: Range<usize>,
    pub last_component: usize,
    pub bare: String,
}

impl Outline {
    pub(crate) fn of(text: &str) -> Self {
        let mut outline = Self { name: 0..text.len(), last_component: 0, bare: String::new() };
        // Names that are not C++, such as assembly kernels' labels, may hold spaces.
        let has_return_type = text.contains(['(', '<']);
        let mut at = 0;
        while let Some(next) = text[at..].chars().next() {
            let rest = &text[at..];
            let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            let (length, kept) = match next {
                _ if rest.starts_with(ANONYMOUS) => (ANONYMOUS.len(), true),
                _ if &rest[..word] == "operator" => (operator_length(rest), true),
                _ if word > 0 => (word, true),
                '{' => (group_length(rest), true),
                '<' | '[' => (group_length(rest), false),
                '(' if text[..at].trim_end().ends_with("decltype") => (group_length(rest), false),
                '(' => {
                    // A function's parameters may also be the scope of a lambda inside it.
                    let after = &rest[group_length(rest)..];
                    let after = after.strip_prefix(" const").unwrap_or(after);
                    if !after.starts_with("::") {
                        outline.name.end = at;
                        break;
                    }
                    (rest.len() - after.len(), false)
                }
                ' ' if has_return_type => {
                    let after = rest.trim_start_matches(' ');
                    let length = rest.len() - after.len();
                    if after.starts_with(is_word) || after.starts_with(ANONYMOUS) {
                        outline.name.start = at + length;
                        outline.last_component = at + length;
                        outline.bare.clear();
                    }
                    (length, false)
                }
                ':' if rest.starts_with("::") => {
                    outline.last_component = at + 2;
                    (2, true)
                }
                _ => (next.len_utf8(), true),
            };
            if kept {
                outline.bare.push_str(&rest[..length]);
            }
            at += length;
        }
        outline
    }
}

/// The length of `operator` and its symbol, at the start of `text`.
fn operator_length(text: &str) -> usize {
    let after = text.strip_prefix("operator").unwrap_or(text);
    let rest = ["()", "[]"]
        .iter()
        .find_map(|brackets| after.strip_prefix(brackets))
        .or_else(|| Some(after.strip_prefix(' ')?.trim_start_matches(is_word)))
        .unwrap_or_else(|| after.trim_start_matches(|c| "+-*/%^&|~!=<>,".contains(c)));
    text.len() - rest.len()
}

/// The length of the bracketed group that opens `text`; all of it when the group never closes.
pub(super) fn group_length(text: &str) -> usize {
    let (mut angles, mut others) = (0_usize, 0_usize);
    let mut previous = ' ';
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        if !is_word(previous) && text[at..].starts_with("operator") {
            at += operator_length(&text[at..]);
            previous = 'r';
            continue;
        }
        match next {
            '(' | '[' | '{' => others += 1,
            ')' | ']' | '}' => others = others.saturating_sub(1),
            // Only after a name does `<` open a list; elsewhere it compares or shifts.
            '<' if others == 0 && (at == 0 || is_word(previous) || previous == ']') => angles += 1,
            '>' if others == 0 && previous != '-' => angles = angles.saturating_sub(1),
            _ => {}
        }
        at += next.len_utf8();
        if angles == 0 && others == 0 {
            break;
        }
        previous = next;
    }
    at
}
