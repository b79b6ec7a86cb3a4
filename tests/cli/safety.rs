//! What must hold under default settings: no leak, no lost file, no run disturbed, and no input without a bound.

mod bounds;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod unattended;
