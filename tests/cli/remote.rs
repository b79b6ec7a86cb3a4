//! Captures on another machine.
