//! One measured record: every command agrees on what a session holds.
