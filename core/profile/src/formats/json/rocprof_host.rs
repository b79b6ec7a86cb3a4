//! The ranges, HIP calls and copies in rocprofv3's JSON. Their kinds and texts are listed apart, under `strings`.

use foldhash::HashMap;
use serde::Deserialize;

use super::stream::{Elements, Stream, parse};
use crate::formats::builder::{MAX_NAME_BYTES, Process, within};
use crate::formats::error::Fault;
use crate::formats::host::{HostRecords, MAX_RECORDS, RawCopy, Span, copy_kind};
use crate::formats::parallel::in_order;

const MAX_KINDS: usize = 1000;

#[derive(Deserialize)]
pub(super) struct Correlation {
    pub internal: u64,
}

#[derive(Deserialize)]
struct Record {
    kind: usize,
    operation: usize,
    thread_id: u64,
    correlation_id: Correlation,
    start_timestamp: u64,
    end_timestamp: u64,
}

#[derive(Deserialize)]
struct Kind {
    kind: String,
    operations: Vec<String>,
}

#[derive(Deserialize)]
struct Text {
    key: u64,
    value: String,
}

/// One process's records as they are read.
#[derive(Default)]
pub(super) struct HostLists {
    kinds: Vec<Kind>,
    /// The texts, by correlation id. `None` until their list has been read.
    texts: Option<HashMap<u64, String>>,
    markers: Vec<Record>,
    calls: Vec<Record>,
    copies: Vec<Record>,
}

impl HostLists {
    pub(super) fn has_markers(&self) -> bool {
        !self.markers.is_empty()
    }

    /// rocprofv3 writes the texts before any record.
    pub(super) fn may_have_ranges(&self) -> bool {
        self.texts.as_ref().is_none_or(|texts| !texts.is_empty())
    }

    pub(super) fn read_strings(&mut self, stream: &mut Stream) -> Result<(), Fault> {
        stream.object(|key, stream| match key {
            "buffer_records" => stream.list(MAX_KINDS).map(|kinds| self.kinds = kinds),
            "marker_api" => {
                let texts = self.texts.insert(HashMap::default());
                let mut bytes = 0;
                stream.array(MAX_RECORDS, |stream| {
                    let Text { key, value } = stream.value()?;
                    bytes += value.len();
                    texts.insert(key, value);
                    within(bytes, MAX_NAME_BYTES, "bytes of range names")
                })
            }
            _ => stream.skip(),
        })
    }

    /// Reads or skips the list under this key of `buffer_records`.
    pub(super) fn read_records(&mut self, key: &str, stream: &mut Stream) -> Result<(), Fault> {
        let list = match key {
            "marker_api" => &mut self.markers,
            "hip_api" if self.may_have_ranges() => &mut self.calls,
            "memory_copy" => &mut self.copies,
            _ => return stream.skip(),
        };
        let records_in = |piece: Elements| piece.iter().map(parse).collect::<Result<Vec<Record>, _>>();
        in_order(stream.pieces()?, records_in, |records| {
            list.extend(records);
            within(list.len(), MAX_RECORDS, "ranges, calls or copies")
        })
    }

    pub(super) fn give_to(self, process: &Process, host: &mut HostRecords) -> Result<(), Fault> {
        let process = host.process(process.clone())?;
        let names = |record: &Record| {
            let kind = self.kinds.get(record.kind);
            let names = kind.and_then(|kind| Some((&*kind.kind, &**kind.operations.get(record.operation)?)));
            names.ok_or_else(|| Fault::Damaged(format!("it does not name a record of kind {}", record.kind)))
        };
        for record in self.markers.iter().chain(self.calls.iter().filter(|_| self.has_markers())) {
            let (domain, function) = names(record)?;
            let correlation = record.correlation_id.internal;
            let text = self.texts.as_ref().and_then(|texts| texts.get(&correlation));
            let span = Span {
                process,
                thread: record.thread_id,
                correlation,
                start_ns: record.start_timestamp,
                end_ns: record.end_timestamp,
            };
            host.add_traced(span, domain, function, text.map_or(function, String::as_str))?;
        }
        for record in &self.copies {
            host.add_copy(RawCopy {
                process,
                kind: copy_kind(names(record).map_or("", |(_, direction)| direction)),
                correlation: Some(record.correlation_id.internal),
                start_ns: record.start_timestamp,
                end_ns: record.end_timestamp,
            })?;
        }
        Ok(())
    }
}
