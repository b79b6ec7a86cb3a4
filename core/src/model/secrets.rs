//! Finds the values of variables and options named like secrets, and masks them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::plan::{Plan, Variables};

pub const MASK: &str = "***masked***";

/// Shorter values are masked where they are set but not searched for in logs, which they would shred.
const SHORTEST_SEARCHED: usize = 4;

/// Whole words only: `--max-tokens`, `TOKENIZERS_PARALLELISM` and `--key-length` are no secrets.
pub fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 6] = [
        "secret",
        "password",
        "passwd",
        "passphrase",
        "credential",
        "authorization",
    ];
    const LAST: [&str; 8] = [
        "key", "keys", "auth", "pass", "pat", "bearer", "cookie", "jwt",
    ];
    const RUN_TOGETHER: [&str; 5] = ["token", "apikey", "accesskey", "privatekey", "licensekey"];
    const ABOUT_ONE: [&str; 12] = [
        "count", "limit", "length", "len", "size", "budget", "id", "ids", "file", "path", "dir",
        "type",
    ];
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let Some(last) = words.last() else {
        return false;
    };
    let has_key = |word: &&str| RUN_TOGETHER.iter().any(|ending| word.ends_with(ending));
    ANYWHERE.iter().any(|word| name.contains(word))
        || name.contains("access_key")
        || LAST.contains(last)
        || (*last == "pwd" && words.len() > 1 && !name.contains("old"))
        || ((words.iter().any(has_key) || words.windows(2).any(|pair| pair == ["api", "key"]))
            && !ABOUT_ONE.contains(last))
}

/// Called with a secret's name and its value, which it may replace.
pub type Visit<'a> = &'a mut dyn FnMut(&str, &mut String);

/// Visits the password in `scheme://user:password@host`.
fn visit_url(name: &str, text: &mut String, visit: Visit) {
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/@:\s]*:([^/\s]+)@").expect("the pattern is valid"));
    let found = text
        .contains("://")
        .then(|| PASSWORD.captures(text)?.get(1))
        .flatten();
    if let Some(range) = found.map(|found| found.range()) {
        let mut password = text[range.clone()].to_owned();
        visit(&format!("{name}_PASSWORD"), &mut password);
        text.replace_range(range, &password);
    }
}

pub fn visit_variables(env: &mut Variables, visit: Visit) {
    for (name, value) in env {
        if is_secret_name(name) && !value.is_empty() {
            visit(name, value);
        } else {
            visit_url(name, value, visit);
        }
    }
}

/// Visits `--token VALUE`, `--token=VALUE`, `/token:VALUE`, `TOKEN=VALUE` and `Authorization: VALUE`.
/// `before` is the argument that precedes these.
pub fn visit_arguments(before: Option<&String>, args: &mut [String], visit: Visit) {
    let secret_option = |arg: &String| {
        (arg.starts_with('-') && !arg.contains(['=', ':', ' ']) && is_secret_name(arg))
            .then(|| arg.clone())
    };
    let mut option = before.and_then(secret_option);
    for arg in args {
        match option.take() {
            Some(name) if !arg.starts_with("--") => visit(&name, arg),
            _ => {
                option = secret_option(arg);
                visit_assignment(arg, visit);
            }
        }
    }
}

fn visit_assignment(arg: &mut String, visit: Visit) {
    let mut name_start = 0;
    // Each separator is tried, for `--env=TOKEN=value`.
    for (at, _) in arg.match_indices(['=', ':']) {
        let name = arg[name_start..at].trim_start_matches('/');
        name_start = at + 1;
        if name.contains(['/', '\\']) || arg[at..].starts_with("://") {
            break;
        }
        let mut value = arg[name_start..].trim_start().to_owned();
        if is_secret_name(name) && !value.is_empty() {
            let value_start = arg.len() - value.len();
            visit(name, &mut value);
            arg.replace_range(value_start.., &value);
            return;
        }
    }
    visit_url("URL", arg, visit);
}

impl Plan {
    /// Visits every secret, with the name of the variant that sets it.
    pub fn visit_secrets(&mut self, visit: &mut dyn FnMut(Option<&str>, &str, &mut String)) {
        visit_variables(&mut self.target.env, &mut |name, value| {
            visit(None, name, value)
        });
        visit_arguments(None, &mut self.target.args, &mut |name, value| {
            visit(None, name, value)
        });
        for variant in &mut self.variants {
            let visit: Visit = &mut |name, value| visit(Some(&variant.name), name, value);
            visit_variables(&mut variant.env, visit);
            visit_arguments(self.target.args.last(), &mut variant.args, visit);
        }
    }

    /// Each secret's name and value.
    pub fn secrets(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        self.clone()
            .visit_secrets(&mut |_, name, value| found.push((name.to_owned(), value.clone())));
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
        let lines = |secret: String| {
            secret
                .lines()
                .map(|line| line.trim().to_owned())
                .collect::<Vec<_>>()
        };
        let searchable =
            |value: &String| value.len() >= SHORTEST_SEARCHED && !MASK.contains(value.as_str());
        let mut values: Vec<String> = secrets
            .into_iter()
            .flat_map(lines)
            .filter(searchable)
            .collect();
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
            if text.contains(value) {
                Cow::Owned(text.replace(value, MASK))
            } else {
                text
            }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_judged_by_whole_words() {
        for name in [
            "HF_TOKEN",
            "--api-key",
            "apiKey",
            "DB_PASSWORD",
            "AWS_SECRET_ACCESS_KEY",
            "--authToken",
            "API_KEY_2",
            "HF_TOKEN_READ",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "--max-tokens",
            "TOKENIZERS_PARALLELISM",
            "--key-length",
            "PWD",
            "--passes",
            "SSH_AUTH_SOCK",
            "--token-count",
            "--monkey",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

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
        assert!(
            ["4096", "64", "--api-key=", "@host"]
                .iter()
                .all(|kept| masked.contains(kept)),
            "{masked}"
        );
        let redactor = Redactor::for_plan(
            &plan,
            [("GH_TOKEN".to_owned(), "inherited".to_owned())].into(),
        );
        assert_eq!(
            redactor.mask("hunter-8 inherited 4096"),
            format!("{MASK} {MASK} 4096")
        );
    }
}
