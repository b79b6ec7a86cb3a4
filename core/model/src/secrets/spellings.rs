//! How a secret looks once a program has quoted it: in JSON, Python's `repr`, a shell's trace or a URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

/// The value itself comes first. For a value of letters and digits, all are the same.
pub(crate) fn spellings(value: &str) -> [String; 10] {
    let backslashed = value.replace('\\', r"\\").replace('\t', r"\t");
    let json = backslashed.replace('"', r#"\""#);
    let ascii_json = json.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!(r"\u{unit:04x}"),
    });
    [
        value.to_owned(),
        ascii_json.collect(),
        json.replace('/', r"\/"),
        json,
        backslashed.replace('\'', r"\'"),
        backslashed,
        value.replace('\'', r"'\''"),
        value.replace('\'', r#"'"'"'"#),
        utf8_percent_encode(value, IN_QUERY).to_string(),
        utf8_percent_encode(value, IN_PATH).to_string(),
    ]
}
