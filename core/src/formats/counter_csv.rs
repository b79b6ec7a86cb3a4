//! The `*_counter_collection.csv` of rocprofv3, from ROCm 6.2 on: a row for each dispatch and counter.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::IndexSet;

use super::kernel_trace::{CopyColumns, NAME_COLUMN, RoundingWatch};
use super::table::{Column, Row, Table, TableError};
use crate::model::dispatch_window::KernelCopy;
use crate::model::kernel_name::demangle;
use crate::model::trace::Kernel;

pub const COUNTER_COLUMN: &str = "Counter_Name";

#[derive(Debug, thiserror::Error)]
pub enum CounterCsvError {
    #[error(transparent)]
    Table(#[from] TableError),

    #[error(
        "line {line}: dispatch {dispatch} appears again with {what}, so the file repeats a row or joins several runs; \
         use each run's own file"
    )]
    Repeated { line: u64, dispatch: u64, what: String },
}

/// The counters of one run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CounterRun {
    pub counters: Vec<String>,
    /// Demangled, with the resources of the first row that names each.
    pub kernels: Vec<Kernel>,
    /// By process, then in dispatch order.
    pub dispatches: Vec<Dispatch>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Dispatch {
    /// A position in [`CounterRun::kernels`].
    pub kernel: usize,
    pub process: Option<u64>,
    pub copy: KernelCopy,
    /// In work-items, all dimensions multiplied together.
    pub grid: Option<u64>,
    pub workgroup: Option<u64>,
    pub start_ns: Option<u64>,
    /// No timing: counting adds waits and cache flushes around the dispatch.
    pub fenced_ns: Option<u64>,
    /// Each a position in [`CounterRun::counters`], and its sum over all block instances.
    pub values: BTreeMap<usize, f64>,
}

impl CounterRun {
    /// Each counter's sum over all dispatches.
    pub fn totals(&self) -> BTreeMap<&str, f64> {
        let mut totals = vec![0.0; self.counters.len()];
        for (&counter, value) in self.dispatches.iter().flat_map(|dispatch| &dispatch.values) {
            totals[counter] += value;
        }
        self.counters.iter().map(String::as_str).zip(totals).collect()
    }
}

/// Reads the files of one run, of which there is one for each process that used the GPU.
pub fn read(paths: &[impl AsRef<Path>]) -> Result<CounterRun, CounterCsvError> {
    let mut reader = Reader::default();
    for path in paths {
        reader.add(File::open(path).map_err(TableError::from)?)?;
    }
    Ok(reader.finish())
}

pub fn read_from(source: impl Read) -> Result<CounterRun, CounterCsvError> {
    let mut reader = Reader::default();
    reader.add(source)?;
    Ok(reader.finish())
}

#[derive(Default)]
struct Reader {
    counters: IndexSet<String>,
    names: IndexSet<String>,
    kernels: Vec<Kernel>,
    /// By process and dispatch id.
    dispatches: BTreeMap<(Option<u64>, u64), Dispatch>,
}

impl Reader {
    fn add(&mut self, source: impl Read) -> Result<(), CounterCsvError> {
        let mut table = Table::from_reader(source, COUNTER_COLUMN)?;
        let [id, name, counter, value] =
            ["Dispatch_Id", NAME_COLUMN, COUNTER_COLUMN, "Counter_Value"].map(|n| table.require(n));
        let (id, name, counter, value) = (id?, name?, counter?, value?);
        let (process, copy) = (table.column("Process_Id")?, CopyColumns::of(&table)?);
        let (grid, workgroup) = (table.column("Grid_Size")?, table.column("Workgroup_Size")?);
        let times = table.column("Start_Timestamp")?.zip(table.column("End_Timestamp")?);
        let (vgprs, sgprs) = (table.column("VGPR_Count")?, table.column("SGPR_Count")?);
        let (lds, scratch) = (table.column("LDS_Block_Size")?, table.column("Scratch_Size")?);

        let mut rounding = RoundingWatch::default();
        while let Some(row) = table.next_row()? {
            let (kernel, is_new) = position(&mut self.names, &row.name(name)?);
            if is_new {
                self.kernels.push(Kernel {
                    name: demangle(&row.text(name)),
                    vgprs: optional(&row, vgprs)?,
                    sgprs: optional(&row, sgprs)?,
                    lds_bytes: optional(&row, lds)?,
                    scratch_bytes: optional(&row, scratch)?,
                    ..Kernel::default()
                });
            }
            let (process, id) = (optional(&row, process)?, row.integer(id)?);
            let dispatch = match self.dispatches.entry((process, id)) {
                Entry::Occupied(seen) => seen.into_mut(),
                Entry::Vacant(unseen) => {
                    let (mut started, mut fenced_ns) = (None, None);
                    if let Some((start, end)) = times {
                        let (start_ns, end_ns): (u64, u64) = (row.integer(start)?, row.integer(end)?);
                        rounding.see(&row, start, start_ns);
                        rounding.see(&row, end, end_ns);
                        started = Some(start_ns);
                        fenced_ns = end_ns.checked_sub(start_ns).filter(|ns| *ns > 0);
                    }
                    unseen.insert(Dispatch {
                        kernel,
                        process,
                        copy: copy.read(&row),
                        grid: optional(&row, grid)?,
                        workgroup: optional(&row, workgroup)?,
                        start_ns: started,
                        fenced_ns,
                        values: BTreeMap::new(),
                    })
                }
            };
            let repeated = |what| CounterCsvError::Repeated { line: row.line(), dispatch: id, what };
            if dispatch.kernel != kernel {
                return Err(repeated("another kernel".to_owned()));
            }
            let counter = row.name(counter)?;
            let column = position(&mut self.counters, &counter).0;
            if dispatch.values.insert(column, row.number(value)?).is_some() {
                return Err(repeated(counter.into_owned()));
            }
        }
        Ok(rounding.verdict()?)
    }

    fn finish(self) -> CounterRun {
        CounterRun {
            counters: Vec::from_iter(self.counters),
            kernels: self.kernels,
            dispatches: self.dispatches.into_values().collect(),
        }
    }
}

/// Where `name` is in the set, and whether it was added just now.
fn position(set: &mut IndexSet<String>, name: &str) -> (usize, bool) {
    match set.get_index_of(name) {
        Some(position) => (position, false),
        None => set.insert_full(name.to_owned()),
    }
}

fn optional<T: TryFrom<u64>>(row: &Row, column: Option<Column>) -> Result<Option<T>, TableError> {
    column.map(|column| row.integer(column)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n";

    fn parse(rows: &str) -> Result<CounterRun, CounterCsvError> {
        read_from(format!("{HEADER}{rows}").as_bytes())
    }

    #[test]
    fn rows_gather_into_dispatches_in_order() {
        let run = parse("9,Agent 2,b,X,1.5\n2,2,a,X,0.00000000e+00\n9,Agent 2,b,Y,16384\n").unwrap();
        let seen = run.dispatches.iter().map(|d| (&*run.kernels[d.kernel].name, d.copy.agent, d.values.len()));
        assert_eq!(Vec::from_iter(seen), [("a", Some(2), 1), ("b", Some(2), 2)]);
        assert_eq!(run.totals(), BTreeMap::from([("X", 1.5), ("Y", 16384.0)]));
    }

    #[test]
    fn a_european_spreadsheet_gives_the_same_values() {
        let saved = "\u{feff}run 1;;;;\r\ndispatch id;agent id;kernel name;counter name;counter \
                     value\r\n;;;;\r\n1;Agent 2;a;X;1234,5\r\n";
        assert_eq!(read_from(saved.as_bytes()).unwrap(), parse("1,Agent 2,a,X,1234.5\n").unwrap());
    }

    #[test]
    fn joined_runs_and_bad_values_are_refused_with_their_line() {
        for rows in ["1,2,a,X,1\n1,2,a,X,1\n", "1,2,a,X,1\n1,2,b,Y,1\n", "1,2,a,X,1\n2,2,a,X,\n"] {
            let error = parse(rows).unwrap_err().to_string();
            assert!(error.starts_with("line 3"), "{error}");
        }
    }
}
