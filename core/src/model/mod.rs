//! Plans, records and causes: values only, with no I/O.

pub mod dispatch_list;
pub mod kernel_name;
pub mod trace;
