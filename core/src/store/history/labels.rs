//! What the user has said of a session: its name and its pin. A rerun rewrites the record, so these have a file of
//! their own beside it, which can also be changed while the session is running.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::HistoryError;
use crate::store::StoreError;
use crate::store::files::{read_text, write_atomically};
use crate::store::record::read_record;
use crate::store::session::{folder_of, redactor_of, wait_to_edit};
use rgp_capture_model::Variables;

pub(super) const LABELS: &str = "labels.json";
const MAX_LABELS_BYTES: u64 = 64 << 10;
pub const MAX_NAME_CHARS: usize = 200;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Labels {
    /// Stands in for the plan's name.
    pub name: Option<String>,
    pub pinned: bool,
    pub traces_dropped: bool,
}

impl Labels {
    /// A file that cannot be read counts as a pin, so that no clean-up takes a session that may have had one.
    pub fn read(folder: &Path) -> Self {
        match read_text(&folder.join(LABELS), MAX_LABELS_BYTES) {
            Err(error) if error.is_not_found() => Self::default(),
            text => {
                let labels = text.ok().and_then(|text| serde_json::from_str(&text).ok());
                labels.unwrap_or(Self { pinned: true, ..Self::default() })
            }
        }
    }
}

/// Gives the session a name of its own, with secrets masked. An empty name brings back the plan's.
pub fn rename(session: &Path, name: &str, inherited: Variables) -> Result<(), HistoryError> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(HistoryError::NameTooLong);
    }
    let masked = redactor_of(&folder_of(session), inherited)?.mask(&name).to_string();
    Ok(set_label(session, "name", Some(masked).filter(|name| !name.is_empty()).into())?)
}

/// A pinned session is not deleted, and keeps its traces.
pub fn pin(session: &Path, pinned: bool) -> Result<(), HistoryError> {
    Ok(set_label(session, "pinned", pinned.into())?)
}

/// Replaces one field, so that whatever a later release wrote stays as it is.
pub(super) fn set_label(session: &Path, field: &str, value: Value) -> Result<(), StoreError> {
    let folder = folder_of(session);
    match read_record(&folder) {
        Err(error) if error.is_not_found() => return Err(StoreError::NotASession { path: folder }),
        // A session whose record has been damaged must still be able to lose its pin.
        Err(error) if !matches!(error, StoreError::Malformed { .. }) || !folder.join(LABELS).exists() => {
            return Err(error);
        }
        _ => {}
    }
    let _turn = wait_to_edit(&folder)?;
    let path = folder.join(LABELS);
    let text = read_text(&path, MAX_LABELS_BYTES).ok().filter(|text| serde_json::from_str::<Labels>(text).is_ok());
    let mut fields: Map<String, Value> = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    if Labels::read(&folder).pinned {
        fields.insert("pinned".to_owned(), true.into());
    }
    fields.insert(field.to_owned(), value);
    write_atomically(&path, format!("{:#}\n", Value::Object(fields)).as_bytes())
}
