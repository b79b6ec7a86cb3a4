//! The report, in the terminal and in each export.
