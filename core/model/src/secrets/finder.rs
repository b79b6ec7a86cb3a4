//! Finds the secrets that a text gives by name: in a URL, a connection string, JSON, a header or a shell command.

use std::ops::Range;

use aho_corasick::Input;

use super::MASK;
use super::layouts::{element_text, next_cell};
use super::names::{Suggestion, is_secret_name, suggestion, words};
use super::rules::{Rules, TOKEN_PREFIXES, is_made_of_words, is_plain};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TextKind {
    /// One argument, or one variable's value.
    Argument,
    /// What a program printed, where `key` and `pass` are also ordinary words. No secret spans two lines.
    Printed,
}

pub(super) struct Found<'a> {
    /// `None` for the password of a URL or of `--user`.
    pub name: Option<&'a str>,
    pub value: Range<usize>,
}

/// Bounds the search for a value that may not be there, so that the time stays linear.
const LONGEST_URL: usize = 2048;
const LONGEST_NAME: usize = 100;
const QUOTES: [char; 2] = ['"', '\''];

impl Rules {
    /// The secrets in the text, in order, and without overlaps.
    pub(crate) fn find<'a>(&self, text: &'a str, kind: TextKind) -> Vec<Found<'a>> {
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte) || !byte.is_ascii();
        let mut all = Vec::new();
        let mut at = 0;
        while let Some(cue) = self.cues().find(Input::new(text).range(at..)) {
            let found = if &text[cue.range()] == "://" {
                at = cue.end();
                url_password(text, at).map(|value| Found { name: None, value })
            } else {
                let start = cue.start() - text.as_bytes()[at..cue.start()].iter().rev().take_while(is_in_name).count();
                // A row of dots leads from a name to its value.
                let goes_on = |at: &usize| {
                    let rest = &text.as_bytes()[*at..];
                    is_in_name(&&rest[0]) && !rest.starts_with(b"..")
                };
                at = cue.end() + (cue.end()..text.len()).take_while(goes_on).count();
                let token = is_token(&text[start..at]).then_some(Found { name: Some("TOKEN"), value: start..at });
                token
                    .or_else(|| self.laid_out_value(text, start..at, kind))
                    .or_else(|| self.named_value(text, start..at, kind))
            };
            if let Some(found) = found.filter(|found| !found.value.is_empty()) {
                at = found.value.end;
                all.push(found);
            }
        }
        all
    }

    fn laid_out_value<'a>(&self, text: &'a str, place: Range<usize>, kind: TextKind) -> Option<Found<'a>> {
        let (before, after) = (&text[..place.start], &text[place.end..]);
        let name = name_after(before, &text[place.clone()]).filter(|_| !before.ends_with('$'))?;
        let element = element_text(before, after);
        let within =
            element.clone().or_else(|| next_cell(before, name, after).filter(|_| kind == TextKind::Printed))?;
        let value = &after[within.clone()];
        // The cell after a heading is another heading, and a list of names has no values.
        let is_a_heading = || {
            let is_words = is_made_of_words(value) && !value.contains(|c: char| c.is_ascii_digit());
            let is_led_to = after[..within.start].contains("..");
            is_plain(value) || (is_words && !is_led_to && suggestion(name) != Suggestion::Password)
        };
        let is_harmless = || {
            reads_as_prose(name, if element.is_some() { "=" } else { " " }, value)
                || (element.is_none() && is_a_heading())
        };
        let is_secret = self.is_secret(name, value) && (self.is_listed_secret(name) || !is_harmless());
        is_secret.then_some(Found { name: Some(name), value: place.end + within.start..place.end + within.end })
    }

    fn named_value<'a>(&self, text: &'a str, name: Range<usize>, kind: TextKind) -> Option<Found<'a>> {
        let (before, after) = (&text[..name.start], &text[name.end..]);
        let name = name_after(before, &text[name])?;
        let separator = separator(name, after).or_else(|| before_a_generated_word(name, after))?;
        let is_in_query = before.ends_with(['?', '&']);
        let is_signature = is_in_query && words(name).last().is_some_and(|word| word == "sig" || word == "signature");
        if !(self.suspects(name) || is_signature || takes_login(name)) || self.is_listed_public(name) {
            return None;
        }

        let rest = &after[separator.len()..];
        let within = value_in(before, name, separator, rest, kind)?;
        let start = text.len() - rest.len();
        let range = start + within.start..start + within.end;
        let value = &text[range.clone()];
        if takes_login(name) && !self.is_listed_secret(name) {
            return login_password(value).map(|at| Found { name: None, value: range.start + at..range.end });
        }
        let is_prose = (kind == TextKind::Printed || separator.trim().is_empty())
            && !is_in_query
            && !self.is_listed_secret(name)
            && reads_as_prose(name, separator, value);
        let is_secret = if is_signature { !is_plain(value) } else { self.is_secret(name, value) };
        (is_secret && !is_prose).then_some(Found { name: Some(name), value: range })
    }
}

/// The name that `word` stands for after `before`. A part of a path is none.
fn name_after<'a>(before: &str, word: &'a str) -> Option<&'a str> {
    let is_in_path = before.len() > 1 && before.ends_with(['/', '\\']) && !before.ends_with(" /");
    // `API key` is one name.
    let is_kind_of_key = word.eq_ignore_ascii_case("key")
        && ["api ", "access ", "secret ", "private "].iter().any(|kind| {
            before
                .get(before.len().saturating_sub(kind.len())..)
                .is_some_and(|before| before.eq_ignore_ascii_case(kind))
        });
    (word.len() <= LONGEST_NAME && !is_in_path).then_some(if is_kind_of_key { "API_KEY" } else { word })
}

/// A well-known prefix, then something generated. `hf_model_config_2` is none.
fn is_token(word: &str) -> bool {
    const SHORTEST: usize = 20;
    let rest = TOKEN_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix));
    rest.is_some_and(|rest| rest.len() >= SHORTEST && !is_made_of_words(rest) && rest.contains(char::is_uppercase))
}

/// What stands between a name and its value: `=`, `": "`, or after an option a space or `', '`.
fn separator<'a>(name: &str, after: &'a str) -> Option<&'a str> {
    let unquoted = after.trim_start_matches(['\\', '"', '\'', ']']);
    let sign = unquoted.trim_start_matches([' ', '\t']);
    let is_spaced = sign.len() < unquoted.len();
    let rest = match sign.as_bytes() {
        [b':', b':', ..] | [b':', b'/', b'/', ..] | [b'=', b'=', ..] => return None,
        [b'=', ..] if !is_spaced => &sign[1..],
        [b'=' | b':', ..] => sign[1..].trim_start_matches([' ', '\t']),
        [b'-', b'-', ..] => return None,
        [b',', ..] if name.starts_with('-') && after.starts_with(['\\', '"', '\'']) => {
            sign[1..].trim_start_matches(' ')
        }
        _ if is_spaced && (name.starts_with('-') || name == "Bearer") => sign,
        _ => return None,
    };
    Some(&after[..after.len() - rest.len()])
}

/// In `setenv HF_TOKEN …` or `the password is …` only a space follows the name, so the value must tell.
fn before_a_generated_word<'a>(name: &str, after: &'a str) -> Option<&'a str> {
    const SHORTEST: usize = 12;
    let separator = [" is ", " "].into_iter().find(|separator| after.starts_with(separator))?;
    let word = after[separator.len()..].split(char::is_whitespace).next()?;
    let is_generated = word.len() >= SHORTEST
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.+".contains(&byte))
        && word.contains(|c: char| c.is_ascii_digit())
        && !is_made_of_words(word);
    // A cache's key or a compiler's pass is often followed by a hash.
    let is_ordinary = matches!(&*name.to_ascii_lowercase(), "key" | "pass" | "pat") || !is_secret_name(name);
    (is_generated && !is_ordinary).then_some(&after[..separator.len()])
}

/// Where in `rest` the value is. `None` when a structure follows, whose own names are searched in turn.
fn value_in(before: &str, name: &str, separator: &str, rest: &str, kind: TextKind) -> Option<Range<usize>> {
    let is_whole_option = before == "/" || (before.is_empty() && name.starts_with('-') && separator == "=");
    if kind == TextKind::Argument && is_whole_option {
        return Some(0..rest.len());
    }
    if let Some(quote) = ["\\\"", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote)) {
        return Some(quote.len()..quote.len() + closing_quote(&rest[quote.len()..], quote, kind));
    }
    if rest.starts_with(['{', '[']) && rest[1..].starts_with(['"', '\'', '\\', ' ', '\n', '{', '}', ']']) {
        return None;
    }
    let is_header = separator == ": "
        && (kind == TextKind::Argument
            || words(name).last().is_some_and(|word| word == "authorization" || word == "cookie"));
    // A shell's trace quotes a whole assignment whose value has a space.
    let is_quoted_whole = kind == TextKind::Printed && before.ends_with("export '") && separator == "=";
    let end = match is_header || is_quoted_whole {
        true => rest.find(['"', '\'', '\n', '\r']).unwrap_or(rest.len()),
        false => end_of_setting(rest),
    };
    // A backslash before a quote belongs to the quote.
    Some(0..if rest[end..].starts_with(QUOTES) { rest[..end].trim_end_matches('\\').len() } else { end })
}

fn closing_quote(quoted: &str, quote: &str, kind: TextKind) -> usize {
    let mut is_escaped = false;
    for (at, c) in quoted.char_indices() {
        if (!is_escaped && quoted[at..].starts_with(quote)) || (c == '\n' && kind == TextKind::Printed) {
            return at;
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    quoted.len()
}

/// An unquoted value ends at a space, a quote, or the next setting of a list: `;Size=`, `&x=`, `, `.
fn end_of_setting(rest: &str) -> usize {
    let is_break = |c: char| c.is_whitespace() || QUOTES.contains(&c);
    let ends_here = |(at, c): &(usize, char)| {
        let after = &rest[at + c.len_utf8()..];
        match c {
            ';' | ',' | '&' => {
                let next = after.trim_start_matches(|c: char| c.is_alphanumeric() || "_- ".contains(c));
                after.chars().next().is_none_or(is_break) || (next.starts_with('=') && next.len() < after.len())
            }
            '}' => !rest[..*at].contains('{') && after.chars().next().is_none_or(is_break),
            _ => is_break(*c),
        }
    };
    rest.char_indices().find(ends_here).map_or(rest.len(), |(at, _)| at)
}

/// `PASS: test_gemm`, `key=layers.0.weight` and `token = next()` give nothing away.
fn reads_as_prose(name: &str, separator: &str, value: &str) -> bool {
    let words = words(name);
    let is_spaced = separator.contains(' ') && !separator.contains(QUOTES);
    let is_ordinary_word = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if name.starts_with('-') => false,
        ["bearer"] => value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_alphabetic()),
        ["key" | "pass" | "pat"] => true,
        ["token" | "auth"] | [.., "pass"] => is_spaced,
        _ => is_spaced && is_plain(value),
    };
    is_ordinary_word && (is_made_of_words(value) || value.ends_with("Pass"))
}

/// Options whose value is `user:password`.
pub(super) fn takes_login(option: &str) -> bool {
    ["--user", "--proxy-user", "-u"].contains(&option)
}

/// Where the password starts. A container's `1000:1000` and a path on a drive have none.
pub(super) fn login_password(login: &str) -> Option<usize> {
    let (user, password) = login.split_once(':')?;
    let is_an_id = user.starts_with('$') || (!user.is_empty() && user.bytes().all(|byte| byte.is_ascii_digit()));
    let is_a_path = user.len() == 1 && password.starts_with(['\\', '/']);
    (!is_an_id && !is_a_path && !password.is_empty()).then_some(user.len() + 1)
}

/// `start` is just after `://`. A password may hold `/` and `@`, since people seldom encode them.
fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let url = &text[start..text.floor_char_boundary(start + LONGEST_URL)];
    let url = url.split(|c: char| c.is_whitespace() || c == '"').next()?;
    let first_at = url.find('@')?;
    let authority = url.split('/').next()?;
    let Some((user, after_user)) = authority.split_once(':').filter(|(user, rest)| {
        // In `git@host:22` the colon comes after the last `@`.
        !user.starts_with('[') && (!user.contains('@') || rest.contains('@'))
    }) else {
        let token = authority.get(..first_at).filter(|_| authority.contains('@'))?;
        let is_web = ["http://", "https://"].iter().any(|scheme| text[..start].ends_with(scheme));
        return (is_web && (token == MASK || !is_plain(token))).then_some(start..start + first_at);
    };
    let is_port = after_user.bytes().all(|byte| byte.is_ascii_digit()) && (user.contains('.') || user == "localhost");
    let rest = &url[user.len() + 1..];
    let at = rest.find('@')?;
    let host_end = rest[at..].find(['/', '?', '\'', ',']).map_or(rest.len(), |length| at + length);
    let length = rest[..host_end].rfind('@')?;
    let is_image_tag = rest[length..].starts_with("@sha256:");
    let first = start + user.len() + 1;
    (!is_port && !is_image_tag).then_some(first..first + length)
}
