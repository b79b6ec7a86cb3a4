//! What a secret looks like: by its name, and where its value ends.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// Whole words only: `--max-tokens`, `TOKENIZERS_PARALLELISM`, `--key-length` and `--sort-key` are no secrets.
pub fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 6] = ["secret", "password", "passwd", "passphrase", "credential", "authorization"];
    const LAST: [&str; 7] = ["key", "auth", "pass", "pat", "bearer", "cookie", "jwt"];
    const RUN_TOGETHER: [&str; 5] = ["token", "apikey", "accesskey", "privatekey", "licensekey"];
    const ABOUT_ONE: [&str; 12] =
        ["count", "limit", "length", "len", "size", "budget", "id", "ids", "file", "path", "dir", "type"];
    const WITH_KEYS: [&str; 6] = ["api", "access", "auth", "license", "private", "ssh"];
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let Some(last) = words.last() else {
        return false;
    };
    if ANYWHERE.iter().any(|word| name.contains(word)) || name.contains("access_key") {
        return true;
    }
    match words[..] {
        ["n" | "num" | "max" | "min" | "per", "key" | "token" | "pass"]
        | ["sort" | "partition", "key"]
        | ["bos" | "eos" | "pad" | "stop", "token"]
        | ["fwd" | "bwd" | "forward" | "backward" | "single" | "multi", "pass"] => return false,
        [.., "keys"] => return words.iter().any(|word| WITH_KEYS.contains(word)),
        _ => {}
    }
    let has_key = |word: &&str| RUN_TOGETHER.iter().any(|ending| word.ends_with(ending));
    LAST.contains(last)
        || (*last == "pwd" && words.len() > 1 && !name.contains("old"))
        || ((words.iter().any(has_key) || words.windows(2).any(|pair| pair == ["api", "key"]))
            && !ABOUT_ONE.contains(last))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Where the secrets are, in order, each with its name; a URL's password has none.
pub fn secrets_in(text: &str) -> Vec<(Option<&str>, Range<usize>)> {
    static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
        let (password, token) = (r"://[^/@:\s]*:([^/\s]+)@", r"https?://([^/@:\s]+)@");
        pattern(&format!(r#"{password}|{token}|([\w.-]+)(["']?\s*(?:=|:)\s*|\s+)"#))
    });
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(candidate) = CANDIDATE.captures_at(text, at) {
        at = candidate.get(0).map_or(text.len(), |whole| whole.end());
        if let Some(password) = candidate.get(1).or(candidate.get(2)) {
            found.push((None, password.range()));
        }
        let Some((name, separator)) = candidate.get(3).zip(candidate.get(4)) else {
            continue;
        };
        if text[separator.start()..].starts_with("://") {
            at = separator.start();
            continue;
        }
        let before = &text[..name.start()];
        let is_in_path = before.len() > 1 && before.ends_with(['/', '\\']);
        let is_bare_word =
            separator.as_str().trim().is_empty() && (!name.as_str().starts_with('-') || text[at..].starts_with("--"));
        if is_secret_name(name.as_str()) && !is_in_path && !is_bare_word {
            let is_option =
                before == "/" || (before.is_empty() && name.as_str().starts_with('-') && separator.as_str() == "=");
            let is_header = separator.as_str().starts_with(':') && separator.as_str().ends_with(' ');
            let value = value_in(&text[at..], is_option, is_header);
            found.extend((!value.is_empty()).then(|| (Some(name.as_str()), at + value.start..at + value.end)));
            at += value.end;
        }
    }
    found
}

/// An option of its own has the whole rest as its value. Any other ends where the text goes on.
fn value_in(rest: &str, is_option: bool, is_header: bool) -> Range<usize> {
    static NEXT_SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[\s"']|[;,&](?:\s|$|"|[\w ]+=)|\}$"#));
    let end = match rest.chars().next() {
        _ if is_option => None,
        Some(quote @ ('"' | '\'')) => {
            return 1..rest[1..].find(quote).map_or(rest.len(), |length| length + 1);
        }
        _ if is_header => rest.find(['"', '\'', '\n']),
        _ => NEXT_SETTING.find(rest).map(|next| next.start()),
    };
    0..end.unwrap_or(rest.len())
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
            "OPENAI_API_KEYS",
            "AZURE_SEARCH_KEY",
            "--key",
            "--pass",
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
            "--keys",
            "--num-keys",
            "--sort-key",
            "--eos_token",
            "--fwd-pass",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_secret_inside_a_text_ends_where_the_text_goes_on() {
        let cases: [(&str, &[&str]); 14] = [
            (r#"{"api_key":"K 1","tile":64}"#, &["K 1"]),
            ("Server=x;Password=K;1;Size=4096", &["K;1"]),
            ("a=1,token=K,n=7", &["K"]),
            ("HF_TOKEN=K ./app n=2 --secret L --n 3", &["K", "L"]),
            ("--password=K; n=2", &["K; n=2"]),
            ("curl -H 'Authorization: Bearer K' x", &["Bearer K"]),
            ("https://host/?access_token=K&x=1", &["K"]),
            ("--from=https://me:K@host/?key=L", &["K", "L"]),
            ("https://0123456789abcdef@host/r.git", &["0123456789abcdef"]),
            ("ssh://git@host/r.git", &[]),
            ("/data/secret:ro", &[]),
            ("the secret of speed", &[]),
            ("run --no-auth --n 3", &[]),
            ("ключ token=", &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(
                secrets_in(text).into_iter().map(|(_, range)| &text[range]).collect::<Vec<_>>(),
                expected,
                "{text}"
            );
        }
    }
}
