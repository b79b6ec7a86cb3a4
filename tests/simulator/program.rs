//! The simulator alone, for tests to install. Each session hashes its target and starts it often, and a debug build
//! of the whole workbench is many times as large.

fn main() -> std::process::ExitCode {
    rgp_capture::demo::impersonate().expect("start this under the name of a simulated program")
}
