//! The sampled counters that the panel derives, such as `L2 cache hit`. Raw counters are not read, since
//! their formulas differ by chip.

use std::collections::HashMap;

use super::limits;
use super::source::{Fields, Source, Span};

/// Far more than the panel writes.
const MAX_SERIES: usize = 1024;

/// Where a container keeps its derived counters.
pub(super) enum SampleChunks {
    Legacy(Span),
    /// The samples' times, and each `DerivedSpmCtr`'s header and data.
    Rdf {
        times: Span,
        series: Vec<(Span, Span)>,
    },
}

/// A counter or one of its components.
pub(super) struct Series {
    name: String,
    /// Begins with a value for each sample.
    values: Span,
    /// Keys of [`Samples::series`].
    components: Vec<u32>,
}

pub(super) struct Samples {
    /// When each sample was taken, on the GPU's clock.
    pub times: Vec<u64>,
    series: HashMap<u32, Series>,
}

impl Samples {
    /// Reads the times and the names. The values stay in the file.
    pub(super) fn read(source: &mut Source, chunks: &SampleChunks) -> Option<Self> {
        match chunks {
            SampleChunks::Legacy(chunk) => Self::read_legacy(source, *chunk),
            SampleChunks::Rdf { times, series } => Self::read_rdf(source, *times, series),
        }
    }

    fn read_legacy(source: &mut Source, chunk: Span) -> Option<Self> {
        let header = source.bytes_at(chunk.offset, 44).ok()?;
        let word = |offset| header.u32_at(offset).map(u64::from);
        let (groups, counters, components) = (word(28)?, word(32)?, word(36)?);
        if groups + counters + components > MAX_SERIES as u64 {
            return None;
        }
        let times = Span::plain(chunk.offset + word(16)?, 8 * word(24)?);
        let first_values = (chunk.offset + chunk.stored).checked_sub((counters + components) * times.stored)?;
        let records_start = times.offset + times.stored;
        let records = Span::plain(records_start, first_values.checked_sub(records_start)?);
        let records = source.load(records, limits::METADATA_BYTES)?;

        let mut rest = records.as_slice();
        let mut series = HashMap::new();
        for number in 0..groups + counters + components {
            let (record, after) = rest.split_at_checked(rest.u32_at(0)? as usize)?;
            rest = after;
            let Some(key) = number.checked_sub(groups) else {
                continue;
            };
            let size = |offset| record.u32_at(offset).map(|size| size as usize);
            let count = if key < counters { size(16)? } else { 0 };
            let indices = words(record.get(size(4)? + size(8)? + size(12)?..)?, count)?;
            // The components' values follow those of all the counters.
            let components = indices.into_iter().map(|index| index.saturating_add(counters as u32)).collect();
            let values = Span::plain(first_values + key * times.stored, times.stored);
            let name = record.text_at(size(4)?, size(8)?).unwrap_or_default();
            series.insert(key as u32, Series { name, values, components });
        }
        Some(Self { times: read_times(source, times)?, series })
    }

    fn read_rdf(source: &mut Source, times: Span, chunks: &[(Span, Span)]) -> Option<Self> {
        if chunks.len() > MAX_SERIES {
            return None;
        }
        let times = read_times(source, times)?;
        let mut series = HashMap::new();
        for &(header, values) in chunks {
            let header = source.bytes_at(header.offset, header.stored.min(24)).ok()?;
            let data = source.load(values, limits::METADATA_BYTES)?;
            let after_values = data.get(8 * times.len()..)?;
            let components = words(after_values, header.u32_at(8)? as usize)?;
            let name = after_values.text_at(4 * components.len(), header.u32_at(16)? as usize).unwrap_or_default();
            series.insert(header.u32_at(4)?, Series { name, values, components });
        }
        Some(Self { times, series })
    }

    /// The first series with one of these names.
    pub(super) fn named(&self, names: &[&str]) -> Option<&Series> {
        let is_named = |series: &Series| names.iter().any(|name| name.eq_ignore_ascii_case(&series.name));
        self.series.iter().filter(|(_, series)| is_named(series)).min_by_key(|(key, _)| **key).map(|(_, series)| series)
    }

    pub(super) fn component(&self, counter: &Series, position: usize) -> Option<&Series> {
        self.series.get(counter.components.get(position)?)
    }

    /// A value for each sample.
    pub(super) fn values(&self, source: &mut Source, series: &Series) -> Option<Vec<f64>> {
        let bytes = source.load(series.values, limits::METADATA_BYTES)?;
        Some(bytes.as_chunks().0.get(..self.times.len())?.iter().copied().map(f64::from_le_bytes).collect())
    }
}

fn read_times(source: &mut Source, times: Span) -> Option<Vec<u64>> {
    let bytes = source.load(times, limits::METADATA_BYTES)?;
    Some(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
}

/// The first `count` words. No counter has many components.
fn words(bytes: &[u8], count: usize) -> Option<Vec<u32>> {
    let words = bytes.as_chunks().0.get(..count).filter(|_| count <= MAX_SERIES)?;
    Some(words.iter().copied().map(u32::from_le_bytes).collect())
}
