//! A database's ranges, HIP calls and copies. Each has an event, whose `stack_id` is its correlation id.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rusqlite::Row;
use serde::Deserialize;

use super::database::quoted;
use super::{ProcessTables, unsigned};
use crate::formats::builder::{MAX_LAUNCHES, MAX_NAME_BYTES, Process, within};
use crate::formats::error::Fault;
use crate::formats::host::roctx::is_range_domain;
use crate::formats::host::{HostRecords, MAX_RECORDS, RawCopy, Span, copy_kind};

const REGIONS: &str = "rocpd_region";
const COPIES: &str = "rocpd_memory_copy";
const EVENTS: &str = "rocpd_event";

struct Event {
    id: i64,
    category: i64,
    correlation: Option<u64>,
    /// A range's text.
    message: Option<Box<str>>,
}

#[derive(Deserialize)]
struct Details {
    message: Option<Box<str>>,
}

/// A process's events, in the order of their ids. Empty for a process that has no ranges.
#[derive(Default)]
pub(super) struct Events(Vec<Event>);

impl Events {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn get(&self, id: Option<i64>) -> Option<&Event> {
        self.0.binary_search_by_key(&id?, |event| event.id).ok().map(|at| &self.0[at])
    }

    pub(super) fn correlation(&self, id: Option<i64>) -> Option<u64> {
        self.get(id)?.correlation
    }
}

fn time(row: &Row, column: usize) -> Result<u64, Fault> {
    Ok(row.get::<_, i64>(column)?.max(0).cast_unsigned())
}

impl ProcessTables<'_> {
    pub(super) fn host_records(
        &self,
        tables: &BTreeSet<String>,
        process: &Process,
        host: &mut HostRecords,
    ) -> Result<Events, Fault> {
        let has = |table| Ok::<_, Fault>(tables.contains(&self.name(table)) && self.has_rows(table)?);
        let has_regions = has(REGIONS)?;
        let has_copies = has(COPIES)?;
        if !has_regions && !has_copies {
            return Ok(Events::default());
        }
        let strings = self.strings()?;
        let string = |id: Option<i64>| id.and_then(|id| strings.get(&id)).map_or("", String::as_str);
        let events = if has_regions { self.events(&strings)? } else { Events::default() };
        let number = |row: &Row, host: &mut HostRecords| {
            host.process(Process { pid: Some(unsigned(row, 0)?), ..process.clone() })
        };
        let columns = ["pid", "tid", "start", "end", "name_id", "event_id"];
        if !events.is_empty() {
            self.select(REGIONS, &columns, |row| {
                let Some(event @ Event { correlation: Some(correlation), .. }) = events.get(row.get(5)?) else {
                    return Ok(());
                };
                let span = Span {
                    process: number(row, host)?,
                    thread: unsigned(row, 1)?,
                    correlation: *correlation,
                    start_ns: time(row, 2)?,
                    end_ns: time(row, 3)?,
                };
                let function = string(row.get(4)?);
                let text = event.message.as_deref().unwrap_or(function);
                host.add_traced(span, string(Some(event.category)), function, text)
            })?;
        }
        if has_copies {
            self.select(COPIES, &columns, |row| {
                let copy = RawCopy {
                    process: number(row, host)?,
                    kind: copy_kind(string(row.get(4)?)),
                    correlation: events.correlation(row.get(5)?),
                    start_ns: time(row, 2)?,
                    end_ns: time(row, 3)?,
                };
                host.add_copy(copy)
            })?;
        }
        Ok(events)
    }

    fn strings(&self) -> Result<HashMap<i64, String>, Fault> {
        let mut strings = HashMap::default();
        let mut bytes = 0;
        self.select("rocpd_string", &["id", "string"], |row| {
            let string = text(row, 1)?;
            bytes += string.len() + size_of::<String>();
            strings.insert(row.get(0)?, string.into_owned());
            within(bytes, MAX_NAME_BYTES, "bytes of names")
        })?;
        Ok(strings)
    }

    fn events(&self, strings: &HashMap<i64, String>) -> Result<Events, Fault> {
        let of_ranges: BTreeSet<_> =
            strings.iter().filter(|(_, text)| is_range_domain(text)).map(|(id, _)| *id).collect();
        let table = self.name(EVENTS);
        let columns = self.database.select_list(&table, &["id", "category_id", "stack_id", "extdata"])?;
        let categories = Vec::from_iter(of_ranges.iter().map(i64::to_string)).join(", ");
        let mut has_ranges = false;
        let first_range = format!("SELECT 1 FROM {} WHERE {} IN ({categories}) LIMIT 1", quoted(&table), columns[1]);
        self.database.for_each_row(&first_range, |_| {
            has_ranges = true;
            Ok(())
        })?;
        if !has_ranges {
            return Ok(Events::default());
        }
        let add_row = |events: &mut Vec<Event>, row: &Row| {
            let category = row.get::<_, Option<i64>>(1)?.unwrap_or(-1);
            let details = if of_ranges.contains(&category) { serde_json::from_str(&text(row, 3)?).ok() } else { None };
            let correlation = row.get::<_, Option<i64>>(2)?.map(i64::cast_unsigned);
            let message = details.and_then(|Details { message }| message);
            events.push(Event { id: row.get(0)?, category, correlation, message });
            Ok(())
        };
        let mut events = Vec::new();
        self.database.scan(&table, &columns, add_row, |piece| {
            events.extend(piece);
            within(events.len(), MAX_LAUNCHES + MAX_RECORDS, "events")
        })?;
        events.sort_by_key(|event| event.id);
        Ok(Events(events))
    }
}

/// A program may mark a range with bytes that are no UTF-8.
fn text<'a>(row: &'a Row, column: usize) -> Result<std::borrow::Cow<'a, str>, Fault> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()))
}
