//! Masks secrets in a text: those that it gives by name, and known values wherever they turn up.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::MASK;
use super::finder::TextKind;
use super::rules::{Rules, is_made_of_words, is_plain};
use super::spellings::spellings;
use crate::plan::{Plan, Variables};

/// A shorter value is masked where it is set, but not searched for.
const SHORTEST_SEARCHED: usize = 4;
/// The shortest value to search for that the plan does not hold, such as that of an inherited `USE_AUTH`.
const SHORTEST_UNPLANNED: usize = 8;
/// A longer value is searched for as it is written, but not as programs quote it.
const LONGEST_QUOTED: usize = 4096;

/// A clone is cheap.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    rules: Arc<Rules>,
    known: Arc<KnownValues>,
    /// The values of what the plan lists as `public`.
    public: Arc<Vec<String>>,
}

#[derive(Debug, Default)]
struct KnownValues {
    values: BTreeSet<String>,
    /// Such as a host's name, which counts only as a whole word.
    words: BTreeSet<String>,
    searcher: Option<AhoCorasick>,
    /// For each of the searcher's patterns: it is a number or a short word, or one of `words`.
    is_plain: Vec<bool>,
}

impl KnownValues {
    fn new(values: BTreeSet<String>, words: BTreeSet<String>) -> Self {
        let spelled = |value: &String| match value.len() {
            ..=LONGEST_QUOTED => spellings(value).into(),
            _ => vec![value.clone()],
        };
        let patterns: BTreeSet<String> = values.iter().flat_map(spelled).chain(words.iter().cloned()).collect();
        let searcher = (!patterns.is_empty()).then(|| AhoCorasick::new(&patterns).expect("a plan's size bounds these"));
        let is_plain = patterns.iter().map(|pattern| is_plain(pattern) || words.contains(pattern)).collect();
        Self { values, words, searcher, is_plain }
    }
}

/// Logs are masked line by line, so a key of several lines is as many secrets. `Bearer KEY` is `KEY` too.
fn searchable_parts(secret: &str) -> impl Iterator<Item = String> {
    let lines = secret.lines().map(str::trim);
    let parts = lines.flat_map(|line| {
        let after_scheme = ["Bearer ", "Basic ", "Token ", "token "].iter().find_map(|text| line.strip_prefix(text));
        [Some(line), after_scheme].into_iter().flatten()
    });
    parts
        .filter(|part| part.len() >= SHORTEST_SEARCHED && !MASK.contains(part) && !part.contains(MASK))
        .map(String::from)
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        Self::default().knowing(secrets)
    }

    /// The redactor for a plan run with the `inherited` environment, whose secrets a target may print too.
    pub fn for_plan(plan: &Plan, inherited: Variables) -> Self {
        let rules = Rules::of(plan);
        let public = plan.settings().into_iter().filter(|(name, _)| rules.is_listed_public(name));
        let public: Vec<String> = public.map(|(_, value)| value.to_owned()).collect();
        let mut secrets = Self::inherited_secrets(&rules, inherited);
        secrets.retain(|(_, value)| !public.contains(value));
        secrets.extend(plan.secrets(&rules));
        let redactor = Self { rules: Arc::new(rules), public: Arc::new(public), known: Arc::default() };
        redactor.knowing(secrets.into_iter().map(|(_, value)| value))
    }

    /// Each one's name and value.
    pub(super) fn inherited_secrets(rules: &Rules, mut inherited: Variables) -> Vec<(String, String)> {
        let mut secrets = Vec::new();
        rules.visit_variables(&mut inherited, &mut |name, value| {
            if (value.len() >= SHORTEST_UNPLANNED && !is_plain(value)) || rules.is_listed_secret(name) {
                secrets.push((name.to_owned(), value.clone()));
            }
        });
        secrets
    }

    pub(super) fn rules(&self) -> &Rules {
        &self.rules
    }

    /// A copy that masks these values too.
    pub fn knowing(&self, secrets: impl IntoIterator<Item = String>) -> Self {
        let mut values = self.known.values.clone();
        for secret in secrets {
            values.extend(searchable_parts(&secret));
        }
        self.with_values(values)
    }

    /// A copy that masks these words too. Inside a longer word they are left alone.
    pub fn knowing_words(&self, words: &[String]) -> Self {
        let words = self.known.words.iter().chain(words).cloned().collect();
        Self { known: Arc::new(KnownValues::new(self.known.values.clone(), words)), ..self.clone() }
    }

    fn with_values(&self, values: BTreeSet<String>) -> Self {
        Self { known: Arc::new(KnownValues::new(values, self.known.words.clone())), ..self.clone() }
    }

    /// A copy that also masks the values that these rules find in another plan.
    pub fn knowing_plan(&self, plan: &Plan) -> Self {
        self.knowing(plan.secrets(&self.rules).into_iter().map(|(_, value)| value))
    }

    /// A copy that no longer searches for these values. Where they are set they are still masked.
    pub fn forgetting(&self, is_forgotten: impl Fn(&str) -> bool) -> Self {
        self.with_values(self.known.values.iter().filter(|value| !is_forgotten(value)).cloned().collect())
    }

    /// A copy that searches only for values that look generated, and so are in no file by chance.
    pub fn only_keys(&self) -> Self {
        self.forgetting(|value| value.len() < SHORTEST_UNPLANNED || is_plain(value) || is_made_of_words(value))
    }

    pub fn has_copy_in(&self, bytes: &[u8]) -> bool {
        self.known.searcher.as_ref().is_some_and(|searcher| searcher.is_match(bytes))
    }

    pub fn known_values(&self) -> impl Iterator<Item = &String> {
        self.known.values.iter()
    }

    /// Masks secrets for a log, a note or a message. It keeps every line break.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replace_ranges(text, self.secrets_in(text), MASK)
    }

    /// What [`Self::mask`] replaces.
    pub(super) fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = self.copies(text, true);
        ranges.extend(self.named(text));
        ranges
    }

    /// Masks secrets for a path, an id or another single word, in which a number or a short word is no copy of a secret.
    pub fn mask_word<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut ranges = self.copies(text, false);
        ranges.extend(self.named(text));
        replace_ranges(text, ranges, MASK)
    }

    /// Masks secrets by name, and their copies under other names by value.
    pub fn mask_command(&self, args: &mut [String], env: &mut Variables) {
        self.rules.visit_arguments(None, args, &mut |_, value| MASK.clone_into(value));
        self.rules.visit_variables(env, &mut |_, value| MASK.clone_into(value));
        self.mask_copies(args.iter_mut().chain(env.values_mut()));
    }

    pub(super) fn mask_copies<'a>(&self, words: impl Iterator<Item = &'a mut String>) {
        for word in words {
            if let Cow::Owned(masked) = replace_ranges(word, self.copies(word, false), MASK) {
                *word = masked;
            }
        }
    }

    /// Where known values are. A number or a short word counts only if asked for, and never inside a longer one.
    pub fn copies(&self, text: &str, with_plain_values: bool) -> Vec<Range<usize>> {
        let found = self.known.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(text));
        let is_copy = |found: &aho_corasick::Match| {
            !self.known.is_plain[found.pattern().as_usize()]
                || (with_plain_values && is_whole_word(text, found.range()))
        };
        found.filter(is_copy).map(|found| found.range()).collect()
    }

    /// Where the secrets are that `text` gives by name.
    pub fn named(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let found = self.rules.find(text, TextKind::Printed).into_iter().map(|found| found.value);
        found.filter(move |value| {
            let value = &text[value.clone()];
            value != MASK && !self.public.iter().any(|public| public.contains(value))
        })
    }

    /// The secrets that `text` gives by name and that are not known yet.
    pub(super) fn news_in(&self, text: &str) -> Vec<String> {
        let values = self.named(text).flat_map(|value| searchable_parts(&text[value]));
        let is_news = |value: &String| {
            (SHORTEST_UNPLANNED..LONGEST_QUOTED).contains(&value.len())
                && !is_plain(value)
                && !self.known.values.contains(value)
        };
        values.filter(is_news).collect()
    }
}

/// `_` parts words, as in `log_HOST`. The point of `1.5` does not.
pub fn is_whole_word(text: &str, word: Range<usize>) -> bool {
    fn goes_on(edge: Option<char>, mut outside: impl Iterator<Item = char>) -> bool {
        let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
        match outside.next() {
            Some('.') => is_digit(edge) && is_digit(outside.next()),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    let inside = &text[word.clone()];
    !goes_on(inside.chars().next(), text[..word.start].chars().rev())
        && !goes_on(inside.chars().next_back(), text[word.end..].chars())
}

/// Ranges that overlap are replaced as one.
pub fn replace_ranges<'a>(text: &'a str, mut ranges: Vec<Range<usize>>, with: &str) -> Cow<'a, str> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for range in ranges {
        if range.start >= done {
            replaced.extend([&text[done..range.start], with]);
        }
        done = done.max(range.end);
    }
    Cow::Owned(replaced + &text[done..])
}
