//! rocprofv3's `*_kernel_trace.csv`, with a row for each launch, and its `*_counter_collection.csv`,
//! with a row for each launch and counter. From ROCm 6.2 on, and as `rocpd2csv` writes them.

use super::batch::{Batch, Layout, Parser, Value};
use super::rounding::RoundingWatch;
use crate::formats::builder::{Builder, Process, RawLaunch};
use crate::formats::delimited::{Block, Table};
use crate::formats::error::Fault;
use crate::formats::host::Link;
use crate::formats::parallel::{MAX_WORKERS, in_order_with};

/// The builder's numbers for one parser's shapes and counters.
#[derive(Default)]
struct Numbers {
    shapes: Vec<u32>,
    /// The thread of each shape.
    threads: Vec<Option<u64>>,
    counters: Vec<(usize, String)>,
}

/// Adds the launches of one file, whose name tells `process`.
pub(in crate::formats) fn read(table: Table, process: &Process, builder: &mut Builder) -> Result<(), Fault> {
    let Table { header, blocks } = table;
    let layout = Layout::of(&header, builder.host.has_ranges())?;
    builder.lacks_ids |= !header.has("Dispatch_Id");
    let first = builder.len();
    let mut last_counted = None;
    let mut rounding = RoundingWatch::default();
    let mut numbers: [Numbers; MAX_WORKERS] = Default::default();
    let parser = |worker| {
        let mut parser = Parser::new(&header, &layout, process);
        move |block| Ok((worker, parser.parse(&block)?, block))
    };
    in_order_with(blocks, parser, |(worker, mut batch, block): (usize, Batch, Block)| {
        rounding.merge(std::mem::take(&mut batch.rounding));
        last_counted = merge(batch, &block, &mut numbers[worker], builder)?.or(last_counted);
        Ok(())
    })?;
    rounding.check()?;
    last_counted.map_or(Ok(()), |last| builder.check_last_launch(first, last))
}

/// Gives the position of the last launch, if it has counters.
fn merge(batch: Batch, block: &Block, numbers: &mut Numbers, builder: &mut Builder) -> Result<Option<usize>, Fault> {
    for (shape, thread) in batch.new_shapes {
        numbers.threads.push(thread);
        numbers.shapes.push(builder.shape(shape)?);
    }
    for name in batch.new_counters {
        numbers.counters.push((builder.counter(&name)?, name));
    }
    let repeated = |offset, dispatch, what: &str| Fault::RepeatedRow {
        line: block.line_at(offset),
        dispatch,
        what: what.to_owned(),
    };
    let mut positions = Vec::new();
    for (at, &(launch, offset)) in batch.launches.iter().enumerate() {
        let own_shape = launch.shape as usize;
        let launch = RawLaunch { shape: numbers.shapes[own_shape], ..launch };
        let position = if batch.values.is_empty() {
            builder.push(launch)?
        } else {
            let position = builder.find_or_push(launch)?;
            let position = position.ok_or_else(|| repeated(offset, launch.id, "another kernel or grid"))?;
            positions.push(position);
            position
        };
        if let Some(&correlation) = batch.correlations.get(at) {
            builder.link(position, Link { correlation: Some(correlation), thread: numbers.threads[own_shape] });
        }
    }
    for Value { launch, counter, offset, value } in batch.values {
        let (counter, name) = &numbers.counters[counter as usize];
        if builder.add(*counter, positions[launch as usize], value)? {
            return Err(repeated(offset, batch.launches[launch as usize].0.id, name));
        }
    }
    Ok(positions.pop())
}
