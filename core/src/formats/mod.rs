//! Pure readers: traces, code objects, dispatch logs and CSV files.
