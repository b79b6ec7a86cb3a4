//! Whether a named value is a secret: by the plan's `public` and `secret` lists, or else by its name and its look.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::MASK;
use super::names::{CUES, Suggestion, suggestion, words};
use crate::plan::Plan;

/// What the finder looks for beside names: a URL, a signed query and `--user me:password`.
const OTHER_CUES: [&str; 4] = ["://", "sig", "-user", "-u"];

/// How the tokens of well-known services start. They are secrets under any name, or none.
pub(super) const TOKEN_PREFIXES: [&str; 9] =
    ["hf_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "xoxb-", "xoxp-"];

#[derive(Debug, Clone, Default)]
pub(super) struct Rules {
    public: Vec<String>,
    secret: Vec<String>,
    /// Only for a plan that lists secrets of its own.
    cues: Option<AhoCorasick>,
}

fn cue_searcher(listed: &[String]) -> AhoCorasick {
    // The start of a name is enough, and keeps the searcher small.
    let listed = listed.iter().flat_map(|name| [name.clone(), name.replace('-', "_")]);
    let listed = listed.map(|name| name.chars().take(32).collect::<String>());
    let cues = CUES.into_iter().chain(OTHER_CUES).chain(TOKEN_PREFIXES).map(String::from).chain(listed);
    AhoCorasick::builder().ascii_case_insensitive(true).build(cues).expect("a plan's size bounds the cues")
}

/// `--cache-key` and `CACHE_KEY` are one name. `-p` stays apart from `p`.
fn comparable(name: &str) -> String {
    let name = name.trim();
    let bare = name.trim_start_matches(['-', '/']);
    if bare.len() > 1 { bare.to_ascii_lowercase().replace('_', "-") } else { name.to_owned() }
}

impl Rules {
    pub(crate) fn of(plan: &Plan) -> Self {
        let names = |list: &[String]| -> Vec<String> {
            list.iter().map(|name| comparable(name)).filter(|name| !name.is_empty()).collect()
        };
        let secret = names(&plan.secret);
        Self { public: names(&plan.public), cues: (!secret.is_empty()).then(|| cue_searcher(&secret)), secret }
    }

    pub(crate) fn cues(&self) -> &AhoCorasick {
        static USUAL: LazyLock<AhoCorasick> = LazyLock::new(|| cue_searcher(&[]));
        self.cues.as_ref().unwrap_or_else(|| &USUAL)
    }

    pub(crate) fn is_listed_secret(&self, name: &str) -> bool {
        !self.secret.is_empty() && self.secret.contains(&comparable(name))
    }

    /// A name in both lists is a secret.
    pub(crate) fn is_listed_public(&self, name: &str) -> bool {
        !self.public.is_empty() && self.public.contains(&comparable(name)) && !self.is_listed_secret(name)
    }

    /// Whether some value would be a secret under this name.
    pub(crate) fn suspects(&self, name: &str) -> bool {
        self.is_listed_secret(name) || (suggestion(name) != Suggestion::Nothing && !self.is_listed_public(name))
    }

    pub(crate) fn is_secret(&self, name: &str, value: &str) -> bool {
        if value.is_empty() || !self.suspects(name) {
            return false;
        }
        if self.is_listed_secret(name) || value.contains(MASK) {
            return true;
        }
        match suggestion(name) {
            Suggestion::Password if !name.starts_with('-') => !is_variable_reference(value),
            Suggestion::Doubtful => !is_plain(value) && !is_made_of_words(value),
            _ => !is_plain(value) && !names_a_piece_of_work(name, value),
        }
    }
}

/// `--pass attention_bwd`. By its shape alone that could be a passphrase, so one of its words must be the trade's.
fn names_a_piece_of_work(name: &str, value: &str) -> bool {
    const TERMS: &str = "fwd bwd forward backward dgrad wgrad training inference prefill decode encoder decoder attention \
                         attn gemm gemv matmul conv convolution softmax layernorm rmsnorm reduce reduction transpose \
                         embedding optimizer fused fusion unroll inline vectorize kernel layers weight fp8 fp16 bf16 fp32";
    let words = words(name);
    (words == ["key"] || words.last().is_some_and(|last| last == "pass"))
        && is_made_of_words(value)
        && !value.contains(char::is_uppercase)
        && value.split(['_', '-', '.', ',']).any(|part| TERMS.split(' ').any(|term| term == part))
}

/// A number or a short word, which is found in too many other places to give anything away.
pub(super) fn is_plain(value: &str) -> bool {
    const LONGEST_WORD: usize = 8;
    /// `fp16`, `v2`.
    const LONGEST_TAG: usize = 5;
    let is_word = value.chars().all(char::is_alphabetic) && !value.chars().skip(1).any(char::is_uppercase);
    let is_shouted_word = value.bytes().all(|byte| byte.is_ascii_uppercase());
    value.len() <= LONGEST_TAG
        || (value.chars().count() <= LONGEST_WORD && (is_word || is_shouted_word))
        || is_number(value)
        || is_bracketed_word(value)
        || is_variable_reference(value)
}

/// A tokenizer's `<|endoftext|>` or `[CLS]`, or a manual's `<your-token>`.
fn is_bracketed_word(value: &str) -> bool {
    value.starts_with(['<', '[']) && value.ends_with(['>', ']']) && is_made_of_words(value)
}

/// `1024`, `-0.5`, `1e-3`, `64x64`, `1,2,4` or `12.5ms`.
fn is_number(value: &str) -> bool {
    let figures = value.trim_start_matches(['-', '+', '.']).trim_end_matches([',', ';', ':', '.', ')']);
    let without_unit = figures.trim_end_matches(|c: char| c.is_alphabetic() || "%/".contains(c));
    let is_short_number = |part: &str| part.len() <= 20 && part.bytes().all(|byte| byte.is_ascii_digit());
    without_unit.starts_with(|c: char| c.is_ascii_digit())
        && figures.len() - without_unit.len() <= 5
        && without_unit.split(['.', ',', ':', '_', '/', '+', '-', 'x', 'e', 'E']).all(is_short_number)
        && (without_unit.len() <= 24 || without_unit.contains(','))
}

/// `$HF_TOKEN` or `${HF_TOKEN}`, which a shell fills in.
fn is_variable_reference(value: &str) -> bool {
    value.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])).is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    })
}

/// `gemm_fp16` or `layers.0.weight`. A generated key changes between digits and cases far more often.
pub(super) fn is_made_of_words(value: &str) -> bool {
    let is_word = |part: &str| {
        let changes = part.as_bytes().windows(2).filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        });
        part.len() <= 16 && changes.count() <= 3
    };
    value.split(|c: char| !c.is_ascii_alphanumeric()).all(is_word)
}
