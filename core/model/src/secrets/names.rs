//! What the name of an option, a variable or a field suggests about its value.

/// Every name that `suggestion` suspects holds one of these, so a text need only be searched for them.
pub(super) const CUES: [&str; 12] =
    ["webhook", "key", "token", "secret", "pass", "pwd", "auth", "credential", "bearer", "cookie", "jwt", "pat"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Suggestion {
    Nothing,
    /// `--model-key`, `--token-batch`: as likely a setting of the workload.
    Doubtful,
    Credential,
    Password,
}

pub fn is_secret_name(name: &str) -> bool {
    matches!(suggestion(name), Suggestion::Credential | Suggestion::Password)
}

/// `--authKey` and `AUTH_KEY` both give `auth`, `key`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for c in name.chars() {
        if follows_lower_case && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        follows_lower_case = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Goes by whole words: `--max-tokens`, `TOKENIZERS_PARALLELISM` and `--key-length` suggest nothing.
pub(super) fn suggestion(name: &str) -> Suggestion {
    const PASSWORDS: [&str; 3] = ["password", "passwd", "passphrase"];
    const ANYWHERE: [&str; 5] = ["webhook", "secret", "credential", "authorization", "access_key"];
    const LAST: [&str; 7] = ["key", "auth", "pass", "pat", "bearer", "cookie", "jwt"];
    const KINDS_OF_KEY: [&str; 7] = ["api", "access", "account", "auth", "license", "private", "ssh"];
    const HASHES: [&str; 5] = ["cache", "kernel", "tune", "tuning", "autotune"];
    const WORKLOAD_KEYS: [&str; 8] = ["config", "group", "hash", "join", "lookup", "model", "primary", "shard"];
    const ABOUT_A_SECRET: [&str; 12] =
        ["count", "limit", "length", "len", "size", "budget", "id", "ids", "file", "path", "dir", "type"];
    const USES_OF_A_TOKEN: [&str; 9] = ["api", "access", "auth", "hf", "gh", "github", "read", "write", "value"];

    let words = words(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let Some(last) = words.last() else { return Suggestion::Nothing };
    let lower = name.to_ascii_lowercase();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    if PASSWORDS.iter().any(|password| last.ends_with(password)) {
        return Suggestion::Password;
    }
    if PASSWORDS.iter().chain(&ANYWHERE).any(|word| lower.contains(word)) {
        return Suggestion::Credential;
    }
    let is_kind_of_key =
        |word: &str| word.strip_suffix("key").is_some_and(|kind| KINDS_OF_KEY.iter().any(|text| kind.ends_with(text)));
    let has_key = words.iter().any(|word| is_kind_of_key(word)) || words.windows(2).any(|pair| pair == ["api", "key"]);
    match words[..] {
        ["n" | "num" | "max" | "min" | "per", "key" | "token" | "pass"]
        | ["sort" | "partition", "key"]
        | [.., "bos" | "eos" | "pad" | "stop" | "unk" | "cls" | "sep" | "mask" | "special" | "image", "token"]
        | ["fwd" | "bwd" | "forward" | "backward" | "single" | "multi", "pass"] => Suggestion::Nothing,
        [.., "keys"] if has(&KINDS_OF_KEY) => Suggestion::Credential,
        [.., kind, "key"] if HASHES.contains(&kind) && !has(&KINDS_OF_KEY) => Suggestion::Nothing,
        [.., "first" | "next" | "last" | "inter" | "per", "token"] if !has(&USES_OF_A_TOKEN) => Suggestion::Doubtful,
        [.., kind, "key"] if WORKLOAD_KEYS.contains(&kind) && !has(&KINDS_OF_KEY) => Suggestion::Doubtful,
        [_, .., "pwd"] if !lower.contains("old") => Suggestion::Credential,
        _ if ABOUT_A_SECRET.contains(last) => Suggestion::Nothing,
        _ if LAST.contains(last) || has_key || last.ends_with("token") => Suggestion::Credential,
        _ if !words.iter().any(|word| word.ends_with("token")) => Suggestion::Nothing,
        _ if has(&USES_OF_A_TOKEN) => Suggestion::Credential,
        _ => Suggestion::Doubtful,
    }
}
