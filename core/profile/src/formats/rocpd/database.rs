//! Opens a stranger's SQLite file: it is never written to, and none of its own SQL is run.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender, unbounded};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags, Row};
use tempfile::TempDir;

use crate::formats::error::Fault;
use crate::formats::input;
use crate::formats::parallel::in_order;

const MAX_UNPACKED_BYTES: u64 = 16 << 30;
const MAX_FIELD_BYTES: i32 = 8 << 20;
const SMALLEST_PAGE_BYTES: u64 = 512;
const ROWS_PER_PIECE: i128 = 16_384;
const MAX_PIECES: i128 = 1 << 16;

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Damaged(error.to_string().chars().take(200).collect())
    }
}

pub(super) struct Database {
    uri: String,
    /// No sound table has more rows than this, but a damaged one can repeat its pages.
    max_rows: u64,
    idle: (Sender<Connection>, Receiver<Connection>),
    _copy: Option<TempDir>,
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self, Fault> {
        let is_there = |suffix| with_suffix(path, suffix).metadata().is_ok_and(|file| file.len() > 0);
        if is_there("-journal") {
            return Err(Fault::Damaged("a -journal file lies beside it, so its save has not ended".to_owned()));
        }
        // SQLite cannot read a packed file, and writes beside one whose last rows are still in a log.
        let copy = match is_there("-wal") || input::is_gzipped(&mut input::open_file(path)?)? {
            true => Some(tempfile::tempdir()?),
            false => None,
        };
        let mut file = std::path::absolute(path)?;
        if let Some(folder) = &copy {
            file = folder.path().join("copy.db");
            for suffix in ["", "-wal"].into_iter().filter(|suffix| is_there(suffix)) {
                let mut bytes = input::open_bytes(&with_suffix(path, suffix))?.take(MAX_UNPACKED_BYTES);
                if io::copy(&mut bytes, &mut File::create(with_suffix(&file, suffix))?)? == MAX_UNPACKED_BYTES {
                    return Err(Fault::TooLarge("it unpacks to over 16 GB".to_owned()));
                }
            }
        }
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'\\').remove(b':');
        let name = percent_encode(file.as_os_str().as_encoded_bytes(), ESCAPED).to_string();
        let authority = if name.starts_with('/') { "//" } else { "" };
        let option = if copy.is_some() { "mode=ro" } else { "immutable=1" };
        let bytes: u64 = ["", "-wal"].iter().flat_map(|end| with_suffix(&file, end).metadata()).map(|f| f.len()).sum();
        // SQLite itself reads a last page that is cut short as if it ended in zeros.
        if !file.metadata()?.len().is_multiple_of(SMALLEST_PAGE_BYTES) {
            return Err(Fault::Damaged("it ends inside a page".to_owned()));
        }
        Ok(Self {
            uri: format!("file:{authority}{name}?{option}"),
            max_rows: bytes / 4,
            idle: unbounded(),
            _copy: copy,
        })
    }

    /// Each thread takes a connection of its own.
    fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let connection = self.idle.1.try_recv().or_else(|_| self.connect())?;
        let result = work(&connection);
        let _ = self.idle.0.send(connection);
        result
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.uri, flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_FIELD_BYTES)?;
        connection.pragma_update(None, "cell_size_check", true)?;
        Ok(connection)
    }

    pub(super) fn for_each_row(
        &self,
        sql: &str,
        mut visit: impl FnMut(&Row) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.with(|connection| {
            let mut statement = connection.prepare(sql)?;
            let mut rows = statement.raw_query();
            for _ in 0..self.max_rows {
                let Some(row) = rows.next()? else { return Ok(()) };
                visit(row)?;
            }
            Err(Fault::Damaged("a table has more rows than fit in the file".to_owned()))
        })
    }

    /// The stored tables: no views, and no virtual tables.
    pub(super) fn tables(&self) -> Result<BTreeSet<String>, Fault> {
        let mut names = BTreeSet::new();
        self.for_each_row("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0", |row| {
            names.insert(row.get(0)?);
            Ok(())
        })?;
        Ok(names)
    }

    /// The columns for a `SELECT`, with NULL for any that the table lacks or works out with SQL.
    pub(super) fn select_list(&self, table: &str, wanted: &[&str]) -> Result<Vec<String>, Fault> {
        let mut stored = BTreeSet::<String>::new();
        self.for_each_row(&format!("PRAGMA table_info({})", quoted(table)), |row| {
            stored.insert(row.get(1)?);
            Ok(())
        })?;
        Ok(wanted.iter().map(|name| if stored.contains(*name) { quoted(name) } else { "NULL".to_owned() }).collect())
    }

    /// Reads a large table in pieces, side by side. Each piece starts as its type's default.
    pub(super) fn scan<Piece: Default + Send>(
        &self,
        table: &str,
        columns: &[String],
        add_row: impl Fn(&mut Piece, &Row) -> Result<(), Fault> + Sync,
        merge: impl FnMut(Piece) -> Result<(), Fault> + Send,
    ) -> Result<(), Fault> {
        let table = quoted(table);
        let bounds = format!("SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})");
        let bounds: (Option<i64>, Option<i64>) =
            self.with(|connection| Ok(connection.query_row(&bounds, [], |row| row.try_into())?))?;
        let (Some(first), Some(last)) = (bounds.0.map(i128::from), bounds.1.map(i128::from)) else { return Ok(()) };
        let step = ROWS_PER_PIECE.max((last - first) / MAX_PIECES + 1);
        let starts = (0..).map(|piece| first + piece * step).take_while(|start| *start <= last);
        let read = |start: i128| {
            let end = last.min(start + step - 1);
            let mut piece = Piece::default();
            let sql = format!("SELECT {} FROM {table} WHERE rowid BETWEEN {start} AND {end}", columns.join(", "));
            self.for_each_row(&sql, |row| add_row(&mut piece, row))?;
            Ok(piece)
        };
        in_order(starts.map(Ok), read, merge)
    }
}
