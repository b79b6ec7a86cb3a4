//! The masked values of an exported plan, and the variables that can supply them.

use std::collections::HashMap;

use rgp_capture_model::secrets::MASK;
use rgp_capture_model::{Plan, Selector};

/// One masked value.
#[derive(Debug, Clone, PartialEq)]
pub struct Blank {
    /// `--api-key in variant tile-64`.
    pub title: String,
    /// The environment variable that is meant for it.
    pub variable: String,
    /// One that goes first, for where a variant needs a value of its own.
    pub own_variable: Option<String>,
}

impl Blank {
    /// The variable that is set here, and its value.
    pub fn value_in_environment(&self) -> Option<(&str, String)> {
        let mut names = self.own_variable.iter().chain([&self.variable]);
        names.find_map(|name| Some((name.as_str(), std::env::var(name).ok().filter(|value| !value.is_empty())?)))
    }
}

/// `API_KEY`, of `--api-key`. A variable's name stays as it is.
fn variable_for(name: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.chars().all(is_word) {
        return name.to_owned();
    }
    name.trim_start_matches(['-', '/']).replace(|c| !is_word(c), "_").to_ascii_uppercase()
}

pub(super) fn find(plan: &Plan) -> Vec<Blank> {
    let mut blanks = Vec::new();
    visit(&mut plan.clone(), &mut |blank| {
        blanks.push(blank);
        String::new()
    });
    // Two options of one name may have held different values.
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for blank in &mut blanks {
        let number = repeats.entry(blank.title.clone()).and_modify(|number| *number += 1).or_insert(1);
        if *number > 1 {
            blank.title += &format!(" ({number})");
            blank.variable =
                format!("{}_{number}", blank.own_variable.take().unwrap_or_else(|| blank.variable.clone()));
        }
    }
    blanks
}

/// `values` are in the order of `find`.
pub(super) fn fill(plan: &mut Plan, values: &[String]) {
    let mut values = values.iter();
    visit(plan, &mut |_| values.next().cloned().unwrap_or_default());
}

/// Replaces each mask with what `answer` gives for it.
fn visit(plan: &mut Plan, answer: &mut dyn FnMut(Blank) -> String) {
    /// Keeps an answer that is itself a mask from being asked for again. No sound plan holds a NUL.
    const STILL_MASKED: &str = "\0masked\0";
    let blank = |variant: Option<&str>, name: &str| {
        let variable = variable_for(name);
        Blank {
            title: variant.map_or_else(|| name.to_owned(), |variant| format!("{name} in variant {variant}")),
            own_variable: variant.map(|variant| format!("{variable}__{}", variable_for(&format!("-{variant}")))),
            variable,
        }
    };
    let mut named = Vec::new();
    plan.visit_secrets(&mut |variant, name, value| {
        if value.contains(MASK) {
            let blank = blank(variant, name);
            named.push(blank.variable.clone());
            *value = value.replace(MASK, &answer(blank).replace(MASK, STILL_MASKED));
        }
    });

    // What is left are copies of secrets under other names. With one secret, it is plain of which.
    let only = named.first().filter(|_| named.len() == 1);
    let mut copy = |variant: Option<&str>, place: String, text: &mut String| {
        if text.contains(MASK) {
            let mut blank = blank(variant, &format!("masked part of {place}"));
            if let Some(only) = only {
                blank.own_variable = Some(std::mem::replace(&mut blank.variable, only.clone()));
            }
            *text = text.replace(MASK, &answer(blank));
        }
        *text = text.replace(STILL_MASKED, MASK);
    };
    let target = &mut plan.target;
    let shared = [&mut target.args, &mut plan.build, &mut plan.check];
    let shared = (None, shared, &mut target.env, [Some(&mut target.program), Some(&mut target.cwd)]);
    let variants = plan.variants.iter_mut().map(|variant| {
        let commands = [&mut variant.args, &mut variant.build, &mut variant.check];
        (Some(variant.name.as_str()), commands, &mut variant.env, [variant.program.as_mut(), None])
    });
    for (variant, commands, env, paths) in [shared].into_iter().chain(variants) {
        for (kind, words) in ["argument", "build word", "check word"].into_iter().zip(commands) {
            for (number, word) in (1..).zip(words) {
                copy(variant, format!("{kind} {number}"), word);
            }
        }
        for (name, value) in env.iter_mut() {
            copy(variant, name.clone(), value);
        }
        for (place, path) in ["the program", "the working folder"].into_iter().zip(paths) {
            if let Some(path) = path {
                copy(variant, place.to_owned(), path);
            }
        }
    }
    if let Some(process) = &mut target.process {
        copy(None, "the process".to_owned(), process);
    }
    if let Selector::Kernel { name: text, .. } | Selector::AfterLine { text, .. } = &mut plan.dispatch {
        copy(None, "the selector".to_owned(), text);
    }
    for (key, values) in &mut plan.sweep {
        for (number, value) in (1..).zip(values) {
            copy(None, format!("{key} {number}"), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_masked_value_is_asked_for_and_put_back() {
        let plan: rgp_capture_model::ExpandedPlan = ron::from_str(
            r#"(target: (program: "p", env: {"HF_TOKEN": "first-1", "PROXY": "http://me:two-2@host/", "COPY": "x first-1"},
                         args: ["--api-key=third-3", "--api-key", "four-4", "url?t=first-1"]),
                build: ["make", "NPM_TOKEN=sixth-6"], check: ["check", "first-1"],
                variants: [(name: "a b", env: {"HF_TOKEN": "five-5"})])"#,
        )
        .unwrap();
        let mut masked = plan.masked();
        let blanks = find(&masked);
        let variables: Vec<_> =
            blanks.iter().map(|blank| blank.own_variable.as_ref().unwrap_or(&blank.variable).as_str()).collect();
        let expected = [
            "HF_TOKEN",
            "PROXY_PASSWORD",
            "API_KEY",
            "API_KEY_2",
            "NPM_TOKEN",
            "HF_TOKEN__A_B",
            "MASKED_PART_OF_ARGUMENT_4",
            "MASKED_PART_OF_CHECK_WORD_2",
            "MASKED_PART_OF_COPY",
        ];
        assert_eq!(variables, expected);
        fill(&mut masked, &expected.map(|_| MASK.to_owned()));
        assert_eq!(masked, plan.masked());
        fill(
            &mut masked,
            &["first-1", "two-2", "third-3", "four-4", "sixth-6", "five-5", "first-1", "first-1", "first-1"]
                .map(String::from),
        );
        assert_eq!(masked, plan);
    }
}
