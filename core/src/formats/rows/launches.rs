//! rocprofv3's `*_kernel_trace.csv`, with a row for each launch, and its `*_counter_collection.csv`,
//! with a row for each launch and counter. From ROCm 6.2 on, and as `rocpd2csv` writes them.

use foldhash::HashMap;

use super::columns::{COUNTER_NAME, ShapeColumns};
use crate::formats::builder::{Builder, Process, RawLaunch, RawShape};
use crate::formats::delimited::{Block, Column, Header, Row, Spans, Table};
use crate::formats::error::Fault;
use crate::formats::number::NumberFault;
use crate::formats::parallel::in_order;

struct Layout {
    shape: ShapeColumns,
    shape_spans: Spans,
    id: Column,
    times: Option<(Column, Column)>,
    /// The counter's name and value.
    counter: Option<(Column, Column)>,
}

impl Layout {
    fn of(header: &Header) -> Result<Self, Fault> {
        let shape = ShapeColumns::of(header)?;
        let counter = match header.column(COUNTER_NAME)? {
            Some(name) => Some((name, header.require("Counter_Value")?)),
            None => None,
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
        Ok(Self { shape_spans: shape.spans_with([]), shape, id, times, counter })
    }
}

/// What one block holds. Shapes and counters are numbered within it.
#[derive(Default)]
struct Batch {
    shapes: Vec<RawShape>,
    /// Each with the offset of its first row.
    launches: Vec<(RawLaunch, u32)>,
    counters: Vec<String>,
    values: Vec<Value>,
    rounding: RoundingWatch,
}

struct Value {
    launch: u32,
    counter: u32,
    offset: u32,
    value: f64,
}

/// Adds the launches of one file, whose name tells `process`.
pub(in crate::formats) fn read(table: Table, process: &Process, builder: &mut Builder) -> Result<(), Fault> {
    let Table { header, blocks } = table;
    let layout = Layout::of(&header)?;
    builder.lacks_ids |= !header.has("Dispatch_Id");
    let first = builder.len();
    let mut last_counted = None;
    let mut rounding = RoundingWatch::default();
    let parse_block = |block| Ok((parse(&block, &header, &layout, process)?, block));
    in_order(blocks, parse_block, |(mut batch, block): (Batch, Block)| {
        rounding.merge(std::mem::take(&mut batch.rounding));
        last_counted = merge(batch, &block, builder)?.or(last_counted);
        Ok(())
    })?;
    rounding.verdict()?;
    last_counted.map_or(Ok(()), |last| builder.check_last_launch(first, last))
}

fn parse(block: &Block, header: &Header, layout: &Layout, process: &Process) -> Result<Batch, Fault> {
    let mut batch = Batch::default();
    let mut shapes = HashMap::<Vec<u8>, u32>::default();
    let mut counters = HashMap::<Vec<u8>, u32>::default();
    let mut key = Vec::new();
    let mut last_key = Vec::new();
    block.for_each_row(header, |row| {
        row.copy_raw(&layout.shape_spans, &mut key);
        let id = row.integer(layout.id)?;
        let alike = batch.launches.last().map(|(launch, _)| *launch).filter(|_| key == last_key);
        if layout.counter.is_none() || alike.is_none_or(|launch| launch.id != id) {
            let shape = match alike.map(|launch| launch.shape).or_else(|| shapes.get(&key).copied()) {
                Some(shape) => shape,
                None => {
                    shapes.insert(key.clone(), batch.shapes.len() as u32);
                    batch.shapes.push(layout.shape.read(row, process)?);
                    batch.shapes.len() as u32 - 1
                }
            };
            let mut time = |column| row.integer(column).inspect(|ns| batch.rounding.see(row, column, *ns));
            let times = layout.times.map(|(start, end)| Ok::<_, Fault>((time(start)?, time(end)?))).transpose()?;
            batch.launches.push((RawLaunch { shape, id, times }, row.offset));
            std::mem::swap(&mut key, &mut last_key);
        }
        if let Some((name, value)) = layout.counter {
            let counter = match counters.get(row.bytes(name)) {
                Some(&counter) => counter,
                None => {
                    counters.insert(row.bytes(name).to_vec(), batch.counters.len() as u32);
                    batch.counters.push(row.name(name)?.into_owned());
                    batch.counters.len() as u32 - 1
                }
            };
            let launch = batch.launches.len() as u32 - 1;
            batch.values.push(Value { launch, counter, offset: row.offset, value: row.number(value)? });
        }
        Ok(())
    })?;
    block.check_end(header)?;
    Ok(batch)
}

/// Gives the position of the last launch, if it has counters.
fn merge(batch: Batch, block: &Block, builder: &mut Builder) -> Result<Option<usize>, Fault> {
    let shapes = batch.shapes.into_iter().map(|shape| builder.shape(shape)).collect::<Result<Vec<_>, _>>()?;
    let counters = batch.counters.iter().map(|name| builder.counter(name)).collect::<Result<Vec<_>, _>>()?;
    let repeated = |offset, dispatch, what: &str| Fault::RepeatedRow {
        line: block.line_at(offset),
        dispatch,
        what: what.to_owned(),
    };
    let mut positions = Vec::new();
    for &(launch, offset) in &batch.launches {
        let launch = RawLaunch { shape: shapes[launch.shape as usize], ..launch };
        if counters.is_empty() {
            builder.push(launch)?;
        } else {
            let position = builder.find_or_push(launch)?;
            positions.push(position.ok_or_else(|| repeated(offset, launch.id, "another kernel or grid"))?);
        }
    }
    for Value { launch, counter, offset, value } in batch.values {
        if builder.add(counters[counter as usize], positions[launch as usize], value)? {
            return Err(repeated(offset, batch.launches[launch as usize].0.id, &batch.counters[counter as usize]));
        }
    }
    Ok(positions.pop())
}

/// A spreadsheet keeps 15 digits and writes zeros for the rest. One timestamp cannot show that,
/// but a file in which every one stops at exactly that digit does.
#[derive(Default)]
pub(in crate::formats) struct RoundingWatch {
    suspects: u32,
    is_cleared: bool,
    example: Option<Fault>,
}

impl RoundingWatch {
    /// Sound timestamps all end in zero this often once in a hundred million files.
    const PROOF: u32 = 8;

    #[inline]
    pub(in crate::formats) fn see(&mut self, row: &Row, column: Column, ns: u64) {
        if self.is_cleared {
            return;
        }
        let lost_digits = ns.checked_ilog10().unwrap_or(0).saturating_sub(14);
        let step = 10_u64.pow(lost_digits);
        self.is_cleared = lost_digits == 0 || !ns.is_multiple_of(step);
        self.suspects = self.suspects.saturating_add(1);
        if !self.is_cleared && self.example.is_none() && !ns.is_multiple_of(step * 10) {
            self.example = Some(row.bad_number(column, NumberFault::Rounded));
        }
    }

    fn merge(&mut self, later: Self) {
        self.suspects = self.suspects.saturating_add(later.suspects);
        self.is_cleared |= later.is_cleared;
        self.example = self.example.take().or(later.example);
    }

    pub(in crate::formats) fn verdict(self) -> Result<(), Fault> {
        let is_proven = !self.is_cleared && self.suspects >= Self::PROOF;
        self.example.filter(|_| is_proven).map_or(Ok(()), Err)
    }
}
