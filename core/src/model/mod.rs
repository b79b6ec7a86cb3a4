//! Plans, records and causes: values only, with no I/O.

pub mod trace;
