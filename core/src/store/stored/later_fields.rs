//! Reads a record in which a later release has put fields or names that this one does not know.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::refusal::{Refusal, Trial};

/// More than any release would add. It bounds the work on a damaged record.
const MOST_UNKNOWN: usize = 64;

/// Gives what is known, and adds the names of the fields that were passed over to `unread`.
pub(crate) fn read_leniently<T: DeserializeOwned>(text: &str, unread: &mut BTreeSet<String>) -> serde_json::Result<T> {
    super::check_size(text, || serde_json::from_str(text).map_err(|error| error.to_string()))
        .map_err(serde::de::Error::custom)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let strict_error = match serde_ignored::deserialize(&mut reader, |path| note(unread, &path.to_string())) {
        Ok(value) => return reader.end().map(|()| value),
        Err(error) if error.is_data() => error,
        Err(error) => return Err(error),
    };
    // A plan refuses unknown fields, and an enum unknown names, so those are taken out one by one.
    let Ok(mut record) = serde_json::from_str::<Value>(text) else { return Err(strict_error) };
    for removed in 0..MOST_UNKNOWN {
        let refused = serde_path_to_error::deserialize::<_, T>(Trial(&record)).err();
        match refused.filter(|error| remove(&mut record, &Vec::from_iter(error.path()), error.inner())) {
            Some(error) => note(unread, &error.path().to_string()),
            None if removed == 0 => break,
            None => return serde_ignored::deserialize(&record, |path| note(unread, &path.to_string())),
        }
    }
    Err(strict_error)
}

/// Records a path without its places in lists, so that each field is named once.
fn note(unread: &mut BTreeSet<String>, path: &str) {
    let is_name = |part: &&str| !part.is_empty() && *part != "?" && part.parse::<usize>().is_err();
    if unread.len() < MOST_UNKNOWN {
        unread.insert(path.split(['.', '[', ']']).filter(is_name).collect::<Vec<_>>().join("."));
    }
}

/// Removes the value at `path`, and its like from the other items of each list on the way.
fn remove(value: &mut Value, path: &[&Segment], refusal: &Refusal) -> bool {
    let is_refused = |item: &Value| match (refusal, item) {
        (Refusal::Other, _) => false,
        (Refusal::UnknownVariant(unknown), Value::String(name)) => name == unknown,
        _ => true,
    };
    match (value, path) {
        (Value::Object(fields), [Segment::Map { key }]) => {
            fields.get(key).is_some_and(is_refused) && fields.shift_remove(key).is_some()
        }
        (Value::Object(fields), [Segment::Map { key } | Segment::Enum { variant: key }, rest @ ..]) => {
            fields.get_mut(key).is_some_and(|inner| remove(inner, rest, refusal))
        }
        (Value::Array(items), [Segment::Seq { .. }]) => {
            let before = items.len();
            items.retain(|item| !is_refused(item));
            items.len() < before
        }
        (Value::Array(items), [Segment::Seq { .. }, rest @ ..]) => {
            items.iter_mut().map(|item| remove(item, rest, refusal)).filter(|is_removed| *is_removed).count() > 0
        }
        _ => false,
    }
}
