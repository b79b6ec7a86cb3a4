//! The Results tab.
