//! Finds the values of variables and options named like secrets, and masks them.

mod patterns;
mod spellings;

use std::borrow::Cow;

pub use self::patterns::is_secret_name;
use self::patterns::secrets_in;
use self::spellings::spellings;
use crate::model::plan::{Plan, Variables};

pub const MASK: &str = "***masked***";

/// Shorter values are masked where they are set but not searched for in logs, which they would shred.
const SHORTEST_SEARCHED: usize = 4;

/// Called with a secret's name and its value, which it may replace.
pub type Visit<'a> = &'a mut dyn FnMut(&str, &mut String);

pub fn visit_variables(env: &mut Variables, visit: Visit) {
    for (name, value) in env {
        if is_secret_name(name) && !value.is_empty() {
            visit(name, value);
        } else {
            visit_text(name, value, visit);
        }
    }
}

/// Visits `--token VALUE`, `--token=VALUE`, `/token:VALUE`, `TOKEN=VALUE` and `Authorization: VALUE`.
/// `before` is the argument that precedes these.
pub fn visit_arguments(before: Option<&String>, args: &mut [String], visit: Visit) {
    let secret_option = |arg: &String| {
        (arg.starts_with('-') && !arg.contains(['=', ':', ' ']) && is_secret_name(arg)).then(|| arg.clone())
    };
    let mut option = before.and_then(secret_option);
    for arg in args {
        match option.take() {
            Some(name) if !arg.starts_with("--") => visit(&name, arg),
            _ => {
                option = secret_option(arg);
                visit_text("URL", arg, visit);
            }
        }
    }
}

/// Visits the secrets inside a longer text: a URL, a connection string, JSON or a shell command.
/// `owner` names a URL's password.
fn visit_text(owner: &str, text: &mut String, visit: Visit) {
    let (mut visited, mut done) = (String::new(), 0);
    for (name, range) in secrets_in(text) {
        let mut value = text[range.clone()].to_owned();
        visit(&name.map_or_else(|| format!("{owner}_PASSWORD"), String::from), &mut value);
        visited.extend([&text[done..range.start], &value]);
        done = range.end;
    }
    *text = visited + &text[done..];
}

impl Plan {
    /// Visits every secret, with the name of the variant that sets it.
    pub fn visit_secrets(&mut self, visit: &mut dyn FnMut(Option<&str>, &str, &mut String)) {
        visit_variables(&mut self.target.env, &mut |name, value| visit(None, name, value));
        visit_arguments(None, &mut self.target.args, &mut |name, value| visit(None, name, value));
        for variant in &mut self.variants {
            let visit: Visit = &mut |name, value| visit(Some(&variant.name), name, value);
            visit_variables(&mut variant.env, visit);
            visit_arguments(self.target.args.last(), &mut variant.args, visit);
        }
    }

    /// Each secret's name and value.
    pub fn secrets(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        self.clone().visit_secrets(&mut |_, name, value| found.push((name.to_owned(), value.clone())));
        found
    }

    /// The plan as manifests hold it.
    pub fn masked(&self) -> Self {
        let copies = Redactor::new(self.secrets().into_iter().map(|(_, value)| value));
        let mut plan = self.clone();
        plan.visit_secrets(&mut |_, _, value| MASK.clone_into(value));
        copies.mask_command(&mut plan.target.args, &mut plan.target.env);
        for variant in &mut plan.variants {
            copies.mask_command(&mut variant.args, &mut variant.env);
        }
        plan
    }
}

/// Masks known secret values wherever they turn up.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    values: Vec<String>,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        // Logs are masked line by line, so a key of several lines is as many secrets.
        let lines = |secret: String| secret.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
        let searchable = |value: &String| value.len() >= SHORTEST_SEARCHED && !MASK.contains(value.as_str());
        let plain = secrets.into_iter().flat_map(lines).filter(searchable);
        let mut values: Vec<String> = plain.flat_map(|value| spellings(&value)).collect();
        values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        values.dedup();
        Self { values }
    }

    /// For a plan run with the `inherited` environment, whose secrets a target may print too.
    pub fn for_plan(plan: &Plan, mut inherited: Variables) -> Self {
        // Inherited switches such as `USE_AUTH=true` are too common to mask on the name alone.
        const SHORTEST_INHERITED: usize = 8;
        let mut secrets: Vec<String> = plan.secrets().into_iter().map(|(_, value)| value).collect();
        visit_variables(&mut inherited, &mut |_, value| {
            if value.len() >= SHORTEST_INHERITED {
                secrets.push(value.clone());
            }
        });
        Self::new(secrets)
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.values.iter().fold(Cow::Borrowed(text), |text, value| {
            if text.contains(value) { Cow::Owned(without(&text, value)) } else { text }
        })
    }

    /// Masks secrets by name, and their copies under other names by value.
    pub fn mask_command(&self, args: &mut [String], env: &mut Variables) {
        visit_arguments(None, args, &mut |_, value| MASK.clone_into(value));
        visit_variables(env, &mut |_, value| MASK.clone_into(value));
        for word in args.iter_mut().chain(env.values_mut()) {
            *word = self.mask(word).into_owned();
        }
    }
}

/// A secret of digits alone is not looked for inside a longer number, which is a measurement.
fn without(text: &str, secret: &str) -> String {
    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit());
    let is_digit = |c: char| c.is_ascii_digit();
    let (mut masked, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(secret) {
        let end = at + secret.len();
        if !(is_number && (text[..at].ends_with(is_digit) || text[end..].starts_with(is_digit))) {
            masked.extend([&text[done..at], MASK]);
            done = end;
        }
    }
    masked + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_pass_a_secret_is_masked() {
        let plan: Plan = ron::from_str(
            r#"(target: (program: "p", env: {"HF_TOKEN": "hunter-1", "PROXY": "http://me:hunter-2@host/", "COPY": "x hunter-1"},
                         args: ["--api-key=hunter-3", "--password", "hunter-4", "-H", "Authorization: Bearer hunter-5",
                                "/token:hunter-6", "--env=SECRET=hunter-7", "--size", "4096", "--token"]),
                variants: [(name: "a", args: ["hunter-8", "--tile", "64"])])"#,
        )
        .unwrap();
        let masked = ron::to_string(&plan.masked()).unwrap();
        assert!(!masked.contains("hunter"), "{masked}");
        assert!(["4096", "64", "--api-key=", "@host"].iter().all(|kept| masked.contains(kept)), "{masked}");
        let redactor = Redactor::for_plan(&plan, [("GH_TOKEN".to_owned(), "inherited".to_owned())].into());
        assert_eq!(redactor.mask("hunter-8 inherited 4096"), format!("{MASK} {MASK} 4096"));
    }

    #[test]
    fn a_secret_is_masked_however_the_target_quotes_it() {
        let redactor = Redactor::new([r#"it's "pä/ss"\𝄞+1"#.to_owned()]);
        for printed in [
            r#"it's \"pä/ss\"\\𝄞+1"#,
            r#"it's \"p\u00e4/ss\"\\\ud834\udd1e+1"#,
            r#"it\'s "pä/ss"\\𝄞+1"#,
            r#"it'\''s "pä/ss"\𝄞+1"#,
            r#"it'"'"'s "pä/ss"\𝄞+1"#,
            "it%27s%20%22p%C3%A4%2Fss%22%5C%F0%9D%84%9E%2B1",
        ] {
            assert_eq!(redactor.mask(printed), MASK);
        }
    }

    #[test]
    fn a_number_that_holds_a_secrets_digits_is_kept() {
        assert_eq!(Redactor::new(["4096".to_owned()]).mask("pin=4096 t=1.40962"), format!("pin={MASK} t=1.40962"));
    }
}
