//! The snippets that users paste into their programs, run by a real compiler and interpreter.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::sandbox::Sandbox;

const CPP: &str = r#"#include "handshake.h"
int main() {
    std::puts("warm");
    if (!rgp_capture::wait_until_armed()) return 1;
    std::puts("armed");
    return !rgp_capture::wait_until_done([] { std::puts("launched"); });
}"#;

const PYTHON: &str = r#"from handshake import wait_until_armed, wait_until_done
print("warm")
assert wait_until_armed()
print("armed")
assert wait_until_done(lambda: print("launched"))"#;

fn write_snippet(sandbox: &Sandbox, language: &str, name: &str) {
    fs::write(sandbox.path(name), sandbox.cli(&["handshake", language]).stdout).unwrap();
}

fn assert_keeps_step(sandbox: &Sandbox, program: &mut Command) {
    let alone = program.current_dir(sandbox.path("")).stdout(Stdio::piped()).output().unwrap();
    assert_eq!((alone.status.code(), &alone.stdout[..]), (Some(0), &b"warm\narmed\n"[..]));

    let (armed, done) = (sandbox.path("armed"), sandbox.path("done"));
    let mut child = program.env("RGP_CAPTURE_ARMED_FILE", &armed).env("RGP_CAPTURE_DONE_FILE", &done).spawn().unwrap();
    let (sender, lines) = crossbeam_channel::unbounded();
    let output = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    std::thread::spawn(move || output.for_each(|line| drop(sender.send(line))));
    for (printed, awaited) in [(&["warm"][..], armed), (&["armed", "launched"], done)] {
        assert_eq!(lines.iter().take(printed.len()).collect::<Vec<_>>(), printed);
        assert!(lines.recv_timeout(Duration::from_millis(100)).is_err_and(|quiet| quiet.is_timeout()));
        fs::write(awaited, "").unwrap();
    }
    assert!(child.wait().unwrap().success());
}

#[test]
#[ignore = "needs g++"]
fn the_cpp_snippet_waits_for_each_file_and_only_in_a_capture() {
    let sandbox = Sandbox::new();
    write_snippet(&sandbox, "cpp", "handshake.h");
    fs::write(sandbox.path("main.cpp"), CPP).unwrap();
    let options = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "main.cpp", "-o", "main"];
    assert!(Command::new("g++").args(options).current_dir(sandbox.path("")).status().unwrap().success());
    assert_keeps_step(&sandbox, &mut Command::new(sandbox.path("main")));
}

#[test]
#[ignore = "needs python3"]
fn the_python_snippet_waits_for_each_file_and_only_in_a_capture() {
    let sandbox = Sandbox::new();
    write_snippet(&sandbox, "python", "handshake.py");
    assert_keeps_step(&sandbox, Command::new("python3").args(["-c", PYTHON]));
}
