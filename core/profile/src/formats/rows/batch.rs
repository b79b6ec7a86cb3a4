//! Parses one block of a kernel trace or counter file. A row like an earlier one is cut up by a [`Pattern`], and any
//! other goes through the CSV parser, which also words every error.

use std::ops::ControlFlow;

use foldhash::HashMap;

use super::columns::{COUNTER_NAME, COUNTER_VALUE, KERNEL_NAME, ShapeColumns};
use super::rounding::RoundingWatch;
use crate::formats::builder::{Process, RawLaunch, RawShape};
use crate::formats::delimited::{Block, Column, Header, KnownRuns, Pattern, Row, Runs};
use crate::formats::error::Fault;
use crate::formats::number;

/// No part of [`ShapeColumns`], but as steady as those, which they lie among.
const STEADY_COLUMNS: [&str; 4] = ["Kind", "Queue_Id", "Stream_Id", "Thread_Id"];

/// Where the fields are that differ from row to row.
#[derive(Clone, Copy)]
struct Places<T> {
    id: T,
    times: Option<(T, T)>,
    /// The counter's name and value.
    counter: Option<(T, T)>,
    /// Read only where there are ranges to tie the launches to.
    correlation: Option<T>,
}

pub(super) struct Layout {
    shape: ShapeColumns,
    stream: Option<Column>,
    thread: Option<Column>,
    columns: Places<Column>,
    pattern: Pattern,
    slots: Places<usize>,
}

impl Layout {
    pub(super) fn of(header: &Header, has_ranges: bool) -> Result<Self, Fault> {
        let shape = ShapeColumns::of(header)?;
        let counter = match header.has(COUNTER_NAME) || header.has(COUNTER_VALUE) {
            true => Some((header.require(COUNTER_NAME)?, header.require(COUNTER_VALUE)?)),
            false => None,
        };
        // The counter files of ROCm 6.2 have no times.
        let has_times = counter.is_none() || header.has("Start_Timestamp") || header.has("End_Timestamp");
        let times = match has_times {
            true => Some((header.require("Start_Timestamp")?, header.require("End_Timestamp")?)),
            false => None,
        };
        // Its kernel traces do not number dispatches, but correlation ids rise with each launch call.
        let order = header.any_of(&["Dispatch_Id", "Correlation_Id", "Start_Timestamp"])?;
        let id = order.filter(|_| counter.is_none()).map_or_else(|| header.require("Dispatch_Id"), Ok)?;
        let correlation = if has_ranges { header.column("Correlation_Id")? } else { None };
        let thread = if has_ranges { header.column("Thread_Id")? } else { None };
        // A counter file has only the queue, and its run's trace may bring the stream.
        let stream = header.any_of(&["Stream_Id", "Queue_Id"]).ok().flatten().filter(|_| counter.is_none());

        let mut repeating = shape.columns();
        repeating.extend(STEADY_COLUMNS.iter().filter_map(|name| header.column(name).ok()?));
        let pattern = Pattern::new(header, &repeating, header.require(KERNEL_NAME)?);
        let both = |(first, second)| (pattern.slot_of(first), pattern.slot_of(second));
        let slots = Places {
            id: pattern.slot_of(id),
            times: times.map(both),
            counter: counter.map(both),
            correlation: correlation.map(|column| pattern.slot_of(column)),
        };
        Ok(Self { shape, stream, thread, columns: Places { id, times, counter, correlation }, pattern, slots })
    }
}

/// What one block holds. Shapes and counters have its parser's numbers.
#[derive(Default)]
pub(super) struct Batch {
    /// Those that the parser met here first, in the order of their numbers. Each thread has shapes of its own.
    pub new_shapes: Vec<(RawShape, Option<u64>)>,
    pub new_counters: Vec<String>,
    /// Each with the offset of its first row.
    pub launches: Vec<(RawLaunch, u32)>,
    /// Empty, or one for each launch.
    pub correlations: Vec<u64>,
    pub values: Vec<Value>,
    pub rounding: RoundingWatch,
}

pub(super) struct Value {
    /// A position in the batch's launches.
    pub launch: u32,
    pub counter: u32,
    pub offset: u32,
    pub value: f64,
}

/// A row's launch, its counter's number and value, and its correlation id.
type Entry = (RawLaunch, Option<(u32, f64)>, Option<u64>);

impl Batch {
    #[inline]
    fn push(&mut self, (launch, counter, correlation): Entry, offset: u32) {
        let is_last = |(last, _): &(RawLaunch, u32)| (last.id, last.shape) == (launch.id, launch.shape);
        if counter.is_none() || !self.launches.last().is_some_and(is_last) {
            self.launches.push((launch, offset));
            if let Some(correlation) = correlation {
                self.correlations.push(correlation);
            }
        }
        if let Some((counter, value)) = counter {
            self.values.push(Value { launch: self.launches.len() as u32 - 1, counter, offset, value });
        }
    }
}

pub(super) struct Parser<'a> {
    header: &'a Header,
    layout: &'a Layout,
    process: &'a Process,
    shapes: KnownRuns,
    shape_count: u32,
    /// The counters, by the name as it is written.
    counters: HashMap<Box<[u8]>, u32>,
    /// Room for a block's launches and values, going by the last block.
    sizes: (usize, usize),
}

impl<'a> Parser<'a> {
    pub(super) fn new(header: &'a Header, layout: &'a Layout, process: &'a Process) -> Self {
        Self {
            header,
            layout,
            process,
            shapes: KnownRuns::default(),
            shape_count: 0,
            counters: HashMap::default(),
            sizes: (0, 0),
        }
    }

    pub(super) fn parse(&mut self, block: &Block) -> Result<Batch, Fault> {
        let mut batch = Batch::default();
        batch.launches.reserve(self.sizes.0);
        batch.values.reserve(self.sizes.1);
        let mut slots = self.layout.pattern.slots();
        let mut offset = 0;
        while let Some(next) = block.rows_from(offset, self.header, |row| self.parse_row(row, &mut batch))? {
            offset = next;
            while let Some((line, next)) = block.line_from(offset)
                && let Some(entry) = self.cut_line(line, &mut slots)
            {
                batch.push(entry, offset as u32);
                offset = self.take_further_counters(block, (line, &slots), next, &mut batch);
            }
        }
        self.sizes = (batch.launches.len() * 9 / 8, batch.values.len() * 9 / 8);
        block.check_end(self.header)?;
        Ok(batch)
    }

    /// `None` unless the line is like one that was parsed, and its numbers are sound.
    #[inline]
    fn cut_line<'b>(&mut self, line: &'b [u8], slots: &mut [&'b [u8]]) -> Option<Entry> {
        let Layout { pattern, slots: places, .. } = self.layout;
        let shape = self.shapes.get(pattern.split(line, slots)?)?;
        let integer = |slot: usize| number::integer(slots[slot]).ok();
        let times = match places.times {
            Some((start, end)) => Some((integer(start)?, integer(end)?)),
            None => None,
        };
        let measurement = |slot: usize| number::measurement(slots[slot], self.header.point_may_group()).ok();
        let counter = match places.counter {
            Some((name, value)) => Some((*self.counters.get(slots[name])?, measurement(value)?)),
            None => None,
        };
        let correlation = match places.correlation {
            Some(slot) => Some(integer(slot)?),
            None => None,
        };
        Some((RawLaunch { shape, id: integer(places.id)?, times }, counter, correlation))
    }

    /// Takes the lines from `offset` on that differ from the one just cut up only in the counter's name and value.
    /// Gives the offset of the first that is not taken.
    #[inline]
    fn take_further_counters(
        &self,
        block: &Block,
        (first, slots): (&[u8], &[&[u8]]),
        mut offset: usize,
        batch: &mut Batch,
    ) -> usize {
        let Some((name, value)) = self.layout.slots.counter else { return offset };
        let start_of = |slot: usize| slots[slot].as_ptr().addr() - first.as_ptr().addr();
        if start_of(name) + slots[name].len() + 1 != start_of(value) {
            return offset;
        }
        let before = &first[..start_of(name)];
        let after = &first[start_of(value) + slots[value].len()..];
        let counter_in = |line: &[u8]| {
            let end = before.len() + line.strip_prefix(before)?.strip_suffix(after)?.len();
            let separator = self.layout.pattern.last_separator(&line[..end])?;
            let counter = *self.counters.get(line.get(before.len()..separator)?)?;
            Some((counter, number::measurement(&line[separator + 1..end], self.header.point_may_group()).ok()?))
        };
        let launch = batch.launches.len() as u32 - 1;
        while let Some((line, next)) = block.line_from(offset)
            && let Some((counter, value)) = counter_in(line)
        {
            batch.values.push(Value { launch, counter, offset: offset as u32, value });
            offset = next;
        }
        offset
    }

    /// Breaks off when the row could have been cut up instead, as the next then most likely can.
    fn parse_row(&mut self, row: &Row, batch: &mut Batch) -> Result<ControlFlow<()>, Fault> {
        let Layout { columns, pattern, .. } = self.layout;
        let id = row.integer(columns.id)?;
        let shape = self.shape_in(row, batch)?;
        let mut time = |column| row.integer(column).inspect(|ns| batch.rounding.see(row, column, *ns));
        let times = columns.times.map(|(start, end)| Ok::<_, Fault>((time(start)?, time(end)?))).transpose()?;
        let counter = match columns.counter {
            Some((name, value)) => Some((self.counter_in(row, name, batch)?, row.number(value)?)),
            None => None,
        };
        batch.push((RawLaunch { shape, id, times }, counter, row.optional(columns.correlation)?), row.offset);

        let needs_watching = times.is_some() && !batch.rounding.is_cleared();
        Ok(match needs_watching || self.cut_line(row.raw_line(), &mut pattern.slots()).is_none() {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        })
    }

    fn shape_in(&mut self, row: &Row, batch: &mut Batch) -> Result<u32, Fault> {
        let runs = self.layout.pattern.runs_of(row);
        if let Some(shape) = self.shapes.get(Runs(&runs)) {
            return Ok(shape);
        }
        let mut raw = self.layout.shape.read(row, self.process)?;
        raw.shape.stream = self.layout.stream.and_then(|column| row.integer(column).ok());
        batch.new_shapes.push((raw, row.optional(self.layout.thread)?));
        self.shapes.insert(Runs(&runs), self.shape_count);
        self.shape_count += 1;
        Ok(self.shape_count - 1)
    }

    fn counter_in(&mut self, row: &Row, column: Column, batch: &mut Batch) -> Result<u32, Fault> {
        if let Some(&counter) = self.counters.get(row.raw_field(column)) {
            return Ok(counter);
        }
        batch.new_counters.push(row.name(column)?.into_owned());
        let counter = self.counters.len() as u32;
        self.counters.insert(row.raw_field(column).into(), counter);
        Ok(counter)
    }
}
