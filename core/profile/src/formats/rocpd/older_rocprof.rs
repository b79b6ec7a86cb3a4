//! The `results.db` of the older rocprof. Under `--hip-trace` alone it writes no `results.csv`, and the launches are
//! only in the table `OPS`, with their times but no sizes or registers.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::ProcessTables;
use super::database::Database;
use crate::formats::builder::{Builder, Process, RawLaunch, RawShape};
use crate::formats::error::Fault;
use rgp_capture_model::{KernelCopy, LaunchShape};

pub(super) const LAUNCHES: &str = "OPS";
/// What stands among the kernels for a stream's wait.
const BARRIER: &str = "<barrier packet>";

pub(super) fn read(database: &Database, names: &BTreeSet<String>, builder: &mut Builder) -> Result<(), Fault> {
    let tables = ProcessTables { database, suffix: "" };
    let has_rows = |table: &str| Ok::<_, Fault>(names.contains(table) && tables.has_rows(table)?);
    if has_rows("KERN")? {
        let reason = "the older rocprof wrote this database's launches to a CSV file of the same name too; use that";
        return Err(Fault::Unsupported(reason.to_owned()));
    }
    if has_rows("COPY")? {
        builder.notes.push("The copies in the older rocprof's database are left out.".to_owned());
    }
    builder.lacks_ids = true;
    let mut shapes = HashMap::default();
    // Where there is a column `proc-id`, `pid` is a lane of the trace viewer.
    tables.select(LAUNCHES, &["Name", "BeginNs", "EndNs", "dev-id", "queue-id", "proc-id", "pid"], |row| {
        let number = |column: usize| row.get::<_, Option<i64>>(column).map(|value| u64::try_from(value?).ok());
        let name = row.get::<_, String>(0)?.trim_matches('"').to_owned();
        if name == BARRIER {
            return Ok(());
        }
        let agent = number(3)?.and_then(|device| device.try_into().ok());
        let shape = LaunchShape { copy: KernelCopy { agent, id: None }, stream: number(4)?, ..LaunchShape::default() };
        let key = (name, number(5)?.or(number(6)?), shape);
        let shape = match shapes.get(&key) {
            Some(&known) => known,
            None => {
                let process = Process { pid: key.1, ..Process::default() };
                let new = builder.shape(RawShape { process, name: key.0.clone(), shape, ..RawShape::default() })?;
                *shapes.entry(key).or_insert(new)
            }
        };
        let start = number(1)?.unwrap_or(0);
        builder.push(RawLaunch { shape, id: start, times: Some((start, number(2)?.unwrap_or(0))) })?;
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hip_trace_gives_its_kernels_unless_a_csv_file_has_them() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let database = rusqlite::Connection::open(file.path()).unwrap();
        let read = |sql: &str| {
            database.execute_batch(sql).unwrap();
            let mut builder = Builder::default();
            super::super::read(file.path(), &mut builder).and_then(|()| builder.finish())
        };
        let profile = read(
            r#"CREATE TABLE OPS (BeginNs, EndNs, "dev-id", Name, pid); CREATE TABLE KERN (KernelName);
            INSERT INTO OPS VALUES (50, 80, 2, 'b', 8), (40, 45, 2, '"<barrier packet>"', 8), (10, 30, 2, 'a', 8)"#,
        )
        .unwrap();
        let launches = profile.dispatches.iter().map(|it| (it.id, &*profile.kernel_of(it.shape).name, it.duration_ns));
        assert_eq!(Vec::from_iter(launches), [(1, "a", Some(20)), (2, "b", Some(30))]);
        assert!(matches!(read("INSERT INTO KERN VALUES ('a')"), Err(Fault::Unsupported(_))));
    }
}
