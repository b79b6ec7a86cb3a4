//! The things real programs do that make them hard to supervise.

use std::env;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{self, Command, Stdio};

use serde_json::json;

use super::options::Options;
use super::say;
use crate::demo::folder::write_whole;

/// What a launcher does too.
pub fn prepare(options: &Options) -> anyhow::Result<()> {
    if options.ignore_signals {
        ctrlc::set_handler(|| ())?;
    }
    if let Some(file) = &options.pid_file {
        write_whole(file, &process::id().to_string())?;
    }
    if let Some(file) = &options.grandchild {
        leave_a_child(file)?;
    }
    Ok(())
}

pub fn misbehave(options: &Options) -> io::Result<()> {
    if options.echo {
        say(&surroundings(options)?.to_string());
    }
    if options.read_stdin {
        let length = io::copy(&mut io::stdin(), &mut io::sink())?;
        say(&format!("read {length} bytes of input"));
    }
    if options.binary {
        let bytes: Vec<u8> = (0..=u8::MAX).chain(*b"\xF0\x9F\xC3\x28\n").collect();
        // A Windows console takes only text, and refuses these.
        let _ = io::stdout().write_all(&bytes);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if let Some(megabytes) = options.long_line {
        // In small pieces, since Wine can fail a pipe write of 64 KB or more.
        (0..u64::from(megabytes) * 1000).try_for_each(|_| out.write_all(&[b'x'; 1000]))?;
        writeln!(out)?;
    }
    (1..=options.lines).try_for_each(|number| writeln!(out, "line {number}"))?;
    out.flush()
}

fn surroundings(options: &Options) -> io::Result<serde_json::Value> {
    let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
    let args: Vec<_> = env::args_os().skip(1).map(text).collect();
    let variables: serde_json::Map<_, _> =
        options.echo_env.iter().map(|name| (name.clone(), json!(env::var_os(name).map(text)))).collect();
    Ok(json!({"args": args, "cwd": text(env::current_dir()?.into()), "env": variables}))
}

/// Returns once the child is deaf to signals, which it shows by writing its PID.
fn leave_a_child(pid_file: &Path) -> io::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command
        .args(["--ignore-signals", "--hang", "--exit-at", "start", "--pid-file"])
        .arg(pid_file)
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        const DETACHED_IN_NEW_GROUP: u32 = 0x8 | 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, DETACHED_IN_NEW_GROUP);
    }
    if let Some(greeting) = command.spawn()?.stdout {
        io::BufRead::read_line(&mut io::BufReader::new(greeting), &mut String::new())?;
    }
    Ok(())
}
