//! rocpd, the SQLite database that rocprofv3 writes by default from ROCm 7.0 on. Each process has its own
//! set of tables, with a suffix. Those with the host, the command and the environment are never read.

mod database;
mod host;
mod older_rocprof;

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rusqlite::Row;

use self::database::{Database, quoted};
use self::host::Events;
use super::builder::{Builder, RawLaunch};
use super::error::Fault;
use super::host::Link;
use super::registers::Resources;
use super::rows::agents;
use super::symbols::{DispatchInfo, Symbols};

pub(super) const MAGIC: &[u8] = b"SQLite format 3\0";
const DISPATCHES: &str = "rocpd_kernel_dispatch";

pub(super) fn read(path: &Path, builder: &mut Builder) -> Result<(), Fault> {
    let database = Database::open(path)?;
    let tables = database.tables()?;
    if tables.contains(older_rocprof::LAUNCHES) {
        return older_rocprof::read(&database, &tables, builder);
    }
    if let Some(reason) = other_kind(&tables) {
        return Err(Fault::Unsupported(reason.to_owned()));
    }
    for suffix in tables.iter().filter_map(|table| table.strip_prefix(DISPATCHES)) {
        let process = ProcessTables { database: &database, suffix };
        let symbols = process.symbols(builder)?;
        let has_counters = tables.contains(&process.name("rocpd_pmc_event")) && process.has_rows("rocpd_pmc_event")?;
        let host_events = process.host_records(&tables, &symbols.process, &mut builder.host)?;
        let events = process.launches(&symbols, &host_events, has_counters, builder)?;
        if has_counters {
            process.counters(events, builder)?;
        }
    }
    Ok(())
}

fn other_kind(tables: &BTreeSet<String>) -> Option<&'static str> {
    let has = |start: &str| tables.iter().any(|table| table.starts_with(start));
    let reason = if has("rocpd_timestamp") {
        "this is a rocpd database of schema 4, which is not read. Convert it with `rocpd convert -i FILE \
         --output-format csv`, and use the CSV files"
    } else if has(DISPATCHES) {
        return None;
    } else if has("rocpd_op") {
        "this is an .rpd trace of rocmProfileData, which is not read and has no converter to a format that is. Profile \
         with `rocprofv3 --kernel-trace`"
    } else if has("compute_") {
        "this is an analysis database of ROCm Compute Profiler. Use the workload's folder, which has sysinfo.csv"
    } else if has("CUPTI_") {
        "this is an Nsight Systems export of an NVIDIA GPU, and only AMD GPUs are read"
    } else {
        "this SQLite database has none of rocpd's tables. If the older rocprof wrote it, use the results.csv beside it"
    };
    Some(reason)
}

struct ProcessTables<'a> {
    database: &'a Database,
    suffix: &'a str,
}

#[derive(Default)]
struct LaunchPiece {
    shapes: IndexSet<DispatchInfo, RandomState>,
    /// Each with its event's id, which its counters refer to.
    launches: Vec<(RawLaunch, Option<i64>)>,
    /// Empty, or one for each launch.
    links: Vec<Link>,
}

/// Ids and times are unsigned, and SQLite stores them signed.
#[inline]
fn unsigned(row: &Row, column: usize) -> Result<u64, Fault> {
    Ok(row.get::<_, i64>(column)?.cast_unsigned())
}

impl ProcessTables<'_> {
    fn name(&self, table: &str) -> String {
        format!("{table}{}", self.suffix)
    }

    fn has_rows(&self, table: &str) -> Result<bool, Fault> {
        let mut has_rows = false;
        self.database.for_each_row(&format!("SELECT 1 FROM {} LIMIT 1", quoted(&self.name(table))), |_| {
            has_rows = true;
            Ok(())
        })?;
        Ok(has_rows)
    }

    fn select(&self, table: &str, columns: &[&str], visit: impl FnMut(&Row) -> Result<(), Fault>) -> Result<(), Fault> {
        let table = self.name(table);
        let columns = self.database.select_list(&table, columns)?.join(", ");
        self.database.for_each_row(&format!("SELECT {columns} FROM {}", quoted(&table)), visit)
    }

    fn symbols(&self, builder: &mut Builder) -> Result<Symbols, Fault> {
        let mut symbols = Symbols::new(builder);
        self.select("rocpd_info_agent", &["id", "type", "logical_index", "name", "product_name", "extdata"], |row| {
            let text = |column| Ok::<_, Fault>(row.get::<_, Option<String>>(column)?.unwrap_or_default());
            if text(1)? != "GPU" {
                return Ok(());
            }
            let details = serde_json::from_str(&text(5)?).unwrap_or_default();
            let gpu = agents::gpu(row.get(2)?, &text(3)?, &text(4)?, agents::properties_in(&details));
            symbols.add_gpu(unsigned(row, 0)?, details["id"]["handle"].as_u64(), gpu, builder)
        })?;
        let columns = [
            "id",
            "display_name",
            "kernel_name",
            "arch_vgpr_count",
            "accum_vgpr_count",
            "sgpr_count",
            "group_segment_size",
        ];
        self.select("rocpd_info_kernel_symbol", &columns, |row| {
            let resources = Resources {
                vgprs: row.get(3)?,
                agprs: row.get(4)?,
                sgprs: row.get(5)?,
                static_lds_bytes: row.get(6)?,
                ..Resources::default()
            };
            symbols.add(unsigned(row, 0)?, [row.get(1)?, row.get(2)?], resources, builder)
        })?;
        Ok(symbols)
    }

    /// Gives each event's id with its launch's position, if `wants_events`.
    fn launches(
        &self,
        symbols: &Symbols,
        host_events: &Events,
        wants_events: bool,
        builder: &mut Builder,
    ) -> Result<Vec<(i64, u32)>, Fault> {
        let table = self.name(DISPATCHES);
        let mut wanted = vec!["pid", "agent_id", "kernel_id", "dispatch_id", "start", "end"];
        wanted.extend(["private_segment_size", "group_segment_size"]);
        wanted.extend(["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"]);
        wanted.extend(["grid_size_x", "grid_size_y", "grid_size_z"]);
        wanted.push("stream_id");
        wanted.extend(if wants_events || !host_events.is_empty() { &["event_id", "tid"][..] } else { &[] });
        let add_row = |piece: &mut LaunchPiece, row: &Row| {
            let shape = DispatchInfo {
                pid: Some(unsigned(row, 0)?),
                agent: unsigned(row, 1)?,
                symbol: unsigned(row, 2)?,
                scratch_bytes: row.get(6)?,
                lds_bytes: row.get(7)?,
                block: (row.get(8)?, row.get(9)?, row.get(10)?),
                work_items: (row.get(11)?, row.get(12)?, row.get(13)?),
                stream: row.get::<_, Option<i64>>(14)?.map(i64::cast_unsigned),
            };
            let time = |column| row.get::<_, i64>(column).map(|ns| ns.max(0).cast_unsigned());
            let shape = piece.shapes.insert_full(shape).0 as u32;
            let launch = RawLaunch { shape, id: unsigned(row, 3)?, times: Some((time(4)?, time(5)?)) };
            piece.launches.push((launch, if wants_events { row.get(15)? } else { None }));
            if !host_events.is_empty() {
                let thread = row.get::<_, Option<i64>>(16)?.map(i64::cast_unsigned);
                piece.links.push(Link { correlation: host_events.correlation(row.get(15)?), thread });
            }
            Ok(())
        };
        let mut events = Vec::new();
        self.database.scan(&table, &self.database.select_list(&table, &wanted)?, add_row, |piece| {
            let shapes = piece.shapes.iter().map(|shape| builder.shape(symbols.shape(shape)?));
            let shapes = shapes.collect::<Result<Vec<_>, _>>()?;
            let first = builder.len();
            for (launch, event) in piece.launches {
                let position = builder.push(RawLaunch { shape: shapes[launch.shape as usize], ..launch })?;
                events.extend(event.map(|event| (event, position as u32)));
            }
            for (position, link) in (first..).zip(piece.links) {
                builder.link(position, link);
            }
            Ok(())
        })?;
        Ok(events)
    }

    /// A raw counter has a row for each instance of its block, and their sum is its value.
    fn counters(&self, mut events: Vec<(i64, u32)>, builder: &mut Builder) -> Result<(), Fault> {
        events.sort_unstable();
        let mut counters = HashMap::default();
        self.select("rocpd_info_pmc", &["id", "name"], |row| {
            counters.insert(row.get::<_, i64>(0)?, builder.counter(&row.get::<_, String>(1)?)?);
            Ok(())
        })?;
        let add_row = |sums: &mut Vec<(i64, i64, f64)>, row: &Row| {
            // Counters that were sampled over time share the table, and have a sample's id.
            let (Some(event), None::<i64>) = (row.get(0)?, row.get(3)?) else { return Ok(()) };
            let counter = row.get(1)?;
            let value = row.get::<_, Option<f64>>(2)?.unwrap_or(f64::NAN);
            match sums.last_mut() {
                Some(last) if (last.0, last.1) == (event, counter) => last.2 += value,
                _ => sums.push((event, counter, value)),
            }
            Ok(())
        };
        let table = self.name("rocpd_pmc_event");
        let columns = self.database.select_list(&table, &["event_id", "pmc_id", "value", "sample_id"])?;
        self.database.scan(&table, &columns, add_row, |sums| {
            for values in sums.chunk_by(|a, b| a.0 == b.0) {
                // Other tools store readings of the whole machine here, which belong to no launch.
                let Ok(found) = events.binary_search_by_key(&values[0].0, |(event, _)| *event) else { continue };
                for (_, counter, sum) in values {
                    let unnamed = || Fault::Damaged(format!("it does not name counter {counter}"));
                    builder.add(*counters.get(counter).ok_or_else(unnamed)?, events[found].1 as usize, *sum)?;
                }
            }
            Ok(())
        })
    }
}

#[cfg(test)]
pub(super) mod sample;
#[cfg(test)]
mod tests;
