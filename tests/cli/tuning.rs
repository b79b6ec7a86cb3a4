//! The tuning loop: builds, checks, rounds and the gate.
