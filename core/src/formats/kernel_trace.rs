//! The `*_kernel_trace.csv` of rocprofv3, from ROCm 6.2 on.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::IndexMap;

use super::number::NumberFault;
use super::table::{Column, Row, Table, TableError};
use crate::model::dispatch_list::{DispatchList, Launch};
use crate::model::dispatch_window::KernelCopy;
use crate::model::kernel_name::demangle;
use crate::model::trace::{Extent, Kernel, workgroups};

pub(super) const NAME_COLUMN: &str = "Kernel_Name";

#[derive(Debug, thiserror::Error)]
pub enum KernelTraceError {
    #[error(transparent)]
    Table(#[from] TableError),

    #[error(
        "this is a counter collection, not a kernel trace; choose the *_kernel_trace.csv that `rocprofv3 \
         --kernel-trace --output-format csv` writes"
    )]
    CounterCollection,

    #[error(
        "dispatch {index} appears twice, so the file repeats a row or joins several runs; use one run's kernel trace"
    )]
    RepeatedDispatch { index: u64 },
}

pub fn read(path: &Path) -> Result<DispatchList, KernelTraceError> {
    read_from(File::open(path).map_err(TableError::from)?)
}

/// The launches in dispatch order, with their grids in workgroups.
pub fn read_from(source: impl Read) -> Result<DispatchList, KernelTraceError> {
    let mut table = Table::from_reader(source, NAME_COLUMN)?;
    if table.column("Counter_Name")?.is_some() {
        return Err(KernelTraceError::CounterCollection);
    }
    let name = table.require(NAME_COLUMN)?;
    let (start, end) = (table.require("Start_Timestamp")?, table.require("End_Timestamp")?);
    let work_items = extent_columns(&table, "Grid_Size")?;
    let block = extent_columns(&table, "Workgroup_Size")?;
    let dispatch_id = table.column("Dispatch_Id")?;
    let order = order_column(&table)?;

    let mut list = DispatchList::default();
    let mut rounding = RoundingWatch::default();
    while let Some(row) = table.next_row()? {
        let (start_ns, end_ns): (u64, u64) = (row.integer(start)?, row.integer(end)?);
        rounding.see(&row, start, start_ns);
        rounding.see(&row, end, end_ns);
        let block = extent(&row, block)?;
        let launch = Launch {
            index: row.integer(order)?,
            kernel: list.kernel_named(&row.name(name)?),
            grid: extent(&row, work_items)?.zip(block).and_then(|(n, size)| workgroups(n, size)),
            block,
            start_ns: Some(start_ns),
            duration_ns: end_ns.checked_sub(start_ns),
        };
        list.push_launch(launch);
    }
    rounding.verdict()?;

    let list = list.sorted(dispatch_id.is_none());
    let repeated = list.launches().zip(list.launches().skip(1)).find(|(a, b)| a.index == b.index);
    match repeated {
        Some((launch, _)) => Err(KernelTraceError::RepeatedDispatch { index: launch.index }),
        None => Ok(list),
    }
}

/// ROCm 6.2 does not number dispatches, but its correlation ids rise with each launch call.
fn order_column(table: &Table) -> Result<Column, TableError> {
    table
        .column("Dispatch_Id")?
        .or(table.column("Correlation_Id")?)
        .map_or_else(|| table.require("Start_Timestamp"), Ok)
}

/// By demangled name, the copy that each launch of a kernel ran, in dispatch order.
pub type Copies = HashMap<String, Vec<KernelCopy>>;

pub fn copies(path: &Path) -> Result<Copies, TableError> {
    let mut table = Table::open(path, NAME_COLUMN)?;
    let (name, order, copy) = (table.require(NAME_COLUMN)?, order_column(&table)?, CopyColumns::of(&table)?);
    let (mut names, mut launches) = (DispatchList::default(), Vec::new());
    while let Some(row) = table.next_row()? {
        launches.push((row.integer::<u64>(order)?, names.kernel_named(&row.name(name)?), copy.read(&row)));
    }
    launches.sort_by_key(|(order, ..)| *order);
    let mut copies = vec![Vec::new(); names.kernels().len()];
    launches.into_iter().for_each(|(_, kernel, copy)| copies[kernel].push(copy));
    Ok(names.kernels().iter().map(|kernel| kernel.name.clone()).zip(copies).collect())
}

pub(crate) struct CopyColumns {
    agent: Option<Column>,
    id: Option<Column>,
}

impl CopyColumns {
    pub(crate) fn of(table: &Table) -> Result<Self, TableError> {
        Ok(Self { agent: table.column("Agent_Id")?, id: table.column("Kernel_Id")? })
    }

    pub(crate) fn read(&self, row: &Row) -> KernelCopy {
        KernelCopy {
            agent: self.agent.and_then(|column| agent_number(&row.text(column))),
            id: self.id.and_then(|column| row.integer(column).ok()),
        }
    }
}

/// `1` before ROCm 7.0, then `Agent 1`. `GPU 0`, from `--agent-index`, is on another scale.
fn agent_number(text: &str) -> Option<u32> {
    let text = text.to_ascii_lowercase();
    text.trim_start_matches("agent").trim().parse().ok()
}

/// All three of a size's columns, or none.
fn extent_columns(table: &Table, stem: &str) -> Result<Option<[Column; 3]>, TableError> {
    let [x, y, z] = ["X", "Y", "Z"].map(|axis| format!("{stem}_{axis}"));
    if table.column(&x)?.or(table.column(&y)?).or(table.column(&z)?).is_none() {
        return Ok(None);
    }
    Ok(Some([table.require(&x)?, table.require(&y)?, table.require(&z)?]))
}

fn extent(row: &Row, columns: Option<[Column; 3]>) -> Result<Option<Extent>, TableError> {
    columns.map(|[x, y, z]| Ok((row.integer(x)?, row.integer(y)?, row.integer(z)?))).transpose()
}

/// A spreadsheet keeps 15 digits and writes zeros for the rest. One timestamp cannot show that,
/// but a file in which every one stops at exactly that digit does.
#[derive(Default)]
pub(super) struct RoundingWatch {
    suspects: u32,
    cleared: bool,
    example: Option<TableError>,
}

impl RoundingWatch {
    /// Sound timestamps all end in zero this often once in a hundred million files.
    const PROOF: u32 = 8;

    pub(super) fn see(&mut self, row: &Row, column: Column, ns: u64) {
        if self.cleared {
            return;
        }
        let lost_digits = ns.checked_ilog10().unwrap_or(0).saturating_sub(14);
        let step = 10_u64.pow(lost_digits);
        self.cleared = lost_digits == 0 || !ns.is_multiple_of(step);
        self.suspects = self.suspects.saturating_add(1);
        if self.example.is_none() && !ns.is_multiple_of(step * 10) {
            self.example = Some(row.bad_number(column, NumberFault::Rounded));
        }
    }

    pub(super) fn verdict(self) -> Result<(), TableError> {
        let proven = !self.cleared && self.suspects >= Self::PROOF;
        self.example.filter(|_| proven).map_or(Ok(()), Err)
    }
}

/// Each kernel's registers, LDS and scratch, in the order of the file. A figure is unknown when
/// the file lacks its column, or when it differs between launches, as dynamic LDS can.
pub fn resources(path: &Path) -> Result<Vec<Kernel>, KernelTraceError> {
    let mut table = Table::open(path, NAME_COLUMN)?;
    let name = table.require(NAME_COLUMN)?;
    let columns = [
        table.column("VGPR_Count")?,
        table.column("SGPR_Count")?,
        table.column("LDS_Block_Size")?.or(table.column("Group_Segment_Size")?),
        table.column("Scratch_Size")?.or(table.column("Private_Segment_Size")?),
    ];
    let mut kernels = IndexMap::<String, [Option<u32>; 4]>::new();
    while let Some(row) = table.next_row()? {
        let mut figures = [None; 4];
        for (figure, column) in figures.iter_mut().zip(columns) {
            *figure = column.map(|column| row.integer(column)).transpose()?;
        }
        let name = row.name(name)?;
        if let Some(earlier) = kernels.get_mut(&*name) {
            for (earlier, figure) in earlier.iter_mut().zip(figures) {
                *earlier = figure.filter(|_| *earlier == figure);
            }
        } else {
            kernels.insert(name.into_owned(), figures);
        }
    }
    let kernels = kernels.into_iter().map(|(name, [vgprs, sgprs, lds_bytes, scratch_bytes])| Kernel {
        name: demangle(&name),
        vgprs,
        sgprs,
        lds_bytes,
        scratch_bytes,
        ..Kernel::default()
    });
    Ok(kernels.collect())
}

#[cfg(test)]
mod tests;
