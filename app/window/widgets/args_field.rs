//! A list of arguments, edited as one line.
//!
//! Spaces part the words and quotes keep them together. A backslash is only a backslash, unlike in
//! a shell, so that Windows paths can be pasted.

use egui::Ui;

use super::{Field, form_row, full_text_ui, note};
use crate::window::theme::{Tone, font};

/// A form's row. `name` is for screen readers. Returns whether a quote is open, in which case nothing may run.
#[must_use]
pub fn args_row(ui: &mut Ui, label: &str, name: &str, args: &mut Vec<String>, hint: &str) -> bool {
    let id = egui::Id::unique(("arguments", name));
    // What was typed is kept for as long as it means the same, or a space could never be entered.
    let typed: Option<String> = ui.data(|data| data.get_temp(id));
    let mut text = typed.filter(|text| split(text) == *args).unwrap_or_else(|| join(args));
    let response = form_row(ui, label, |ui| Field::mono(name, &mut text).hint(hint).show(ui));
    if response.changed() {
        *args = split(&text);
        ui.data_mut(|data| data.insert_temp(id, text.clone()));
    }
    response.on_hover_ui(|ui| {
        if !text.is_empty() {
            full_text_ui(ui, &text, font::mono());
        }
        note(ui, Tone::Muted, "Put an argument with spaces in quotes. Backslashes need no escaping.");
    });
    // One more word would be a word of its own, unless a quote is open.
    let has_open_quote = split(&(text + " x")).len() == args.len();
    if has_open_quote {
        note(ui, Tone::Bad, "✕ A quote is not closed.");
    }
    has_open_quote
}

fn split(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let mut open_quote = None;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match open_quote {
            // Inside quotes, a doubled quote stands for itself.
            Some(quote) if c == quote && chars.next_if_eq(&quote).is_none() => open_quote = None,
            None if c.is_whitespace() => words.extend(word.take()),
            // An apostrophe within a word, as in O'Neil, is no quote.
            None if c == '"' || c == '\'' && word.as_ref().is_none_or(|word| word.ends_with('=')) => {
                open_quote = Some(c);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

fn join(args: &[String]) -> String {
    let quote = |word: &String| match word.is_empty() || word.contains(|c: char| c.is_whitespace() || "\"'".contains(c))
    {
        true => format!("\"{}\"", word.replace('"', "\"\"")),
        false => word.clone(),
    };
    args.iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn arguments_are_read_as_people_type_them() {
        let cases: [(&str, &[&str]); 7] = [
            ("  --size   4096 ", &["--size", "4096"]),
            (r#"-m "C:\my models\" \\server\x"#, &["-m", r"C:\my models\", r"\\server\x"]),
            (r#"--name="a b" --p='c d' """#, &["--name=a b", "--p=c d", ""]),
            (r"C:\Users\O'Neil\in.bin next", &[r"C:\Users\O'Neil\in.bin", "next"]),
            (r#"'{"tile": 64}'"#, &[r#"{"tile": 64}"#]),
            (r#""say ""hi""""#, &[r#"say "hi""#]),
            (r#""still typing"#, &["still typing"]),
        ];
        for (text, words) in cases {
            assert_eq!(split(text), words, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_arguments_survive_being_shown(args in prop::collection::vec(r#"[a= \t"'\\行]{0,6}"#, 0..5)) {
            prop_assert_eq!(split(&join(&args)), args);
        }
    }
}
