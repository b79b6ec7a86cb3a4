//! The lines that users paste into a short program, to keep it alive until its trace is saved.

pub const CPP: &str = include_str!("../assets/handshake/rgp_capture_handshake.h");
pub const PYTHON: &str = include_str!("../assets/handshake/rgp_capture_handshake.py");
