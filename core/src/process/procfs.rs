//! What Linux's `/proc` shows of running processes. Elsewhere it shows none.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The device that a process opens as it starts the GPU's runtime.
const GPU_DEVICE: &str = "/dev/kfd";

/// A process that lives.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LiveProcess {
    pub pid: u32,
    pub parent: u32,
    /// Whether it has started the GPU's runtime itself. Unknown on a machine without AMD's driver.
    pub has_gpu: Option<bool>,
    /// The names of the files that it holds open in the folder that was asked about.
    pub open_files: Vec<String>,
}

/// The descendants of `ancestor`, with the files that they hold open in `folder`.
pub(crate) fn live_processes(ancestor: u32, folder: &Path) -> Vec<LiveProcess> {
    let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let has_driver = Path::new(GPU_DEVICE).exists();
    let has_device = |files: &[PathBuf]| files.iter().any(|file| file == Path::new(GPU_DEVICE));
    let describe = |pid| {
        let parent = parent_of(pid)?;
        let files = open_files(pid);
        // A fork inherits the device, but cannot use it.
        let is_inherited = || is_bare_fork(pid) && open_files(parent).is_some_and(|files| has_device(&files));
        let has_gpu = files.as_ref().filter(|_| has_driver).map(|files| has_device(files) && !is_inherited());
        let in_folder = files.iter().flatten().filter(|file| file.starts_with(&folder));
        let open_files = in_folder.filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned())).collect();
        Some(LiveProcess { pid, parent, has_gpu, open_files })
    };
    descendants_of(ancestor).into_iter().filter_map(describe).collect()
}

fn open_files(pid: u32) -> Option<Vec<PathBuf>> {
    let links = fs::read_dir(format!("/proc/{pid}/fd")).ok()?;
    Some(links.flatten().filter_map(|link| fs::read_link(link.path()).ok()).collect())
}

/// The fields of `/proc/PID/stat` that follow the program's name; none once the process has gone.
fn status_of(pid: u32) -> Vec<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    stat.rsplit_once(") ").map(|(_, fields)| fields.split(' ').map(str::to_owned).collect()).unwrap_or_default()
}

fn number_at(status: &[String], field: usize) -> u64 {
    status.get(field).and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Whether the process was forked and has started no program since.
fn is_bare_fork(pid: u32) -> bool {
    const FLAGS: usize = 6;
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    number_at(&status_of(pid), FLAGS) & FORKED_WITHOUT_EXEC != 0
}

#[cfg(unix)]
pub(crate) fn ignores_interrupt(pid: u32) -> bool {
    const IGNORED_SIGNALS: usize = 30;
    const SIGINT_BIT: u64 = 1 << 1;
    number_at(&status_of(pid), IGNORED_SIGNALS) & SIGINT_BIT != 0
}

/// What the process and its finished children have used so far.
#[cfg(unix)]
pub(crate) fn processor_time(pid: u32) -> std::time::Duration {
    // Linux counts in hundredths of a second here, whatever its own clock.
    const TICK_MS: u64 = 10;
    let status = status_of(pid);
    std::time::Duration::from_millis((11..15).map(|field| number_at(&status, field)).sum::<u64>() * TICK_MS)
}

/// `None` for a process that has ended, whether or not it has been reaped.
pub(crate) fn parent_of(pid: u32) -> Option<u32> {
    const THREADS: usize = 17;
    let status = status_of(pid);
    // A process whose first thread has left shows as a zombie while its other threads run.
    let has_ended = matches!(status.first()?.as_str(), "Z" | "X") && number_at(&status, THREADS) == 1;
    status.get(1)?.parse().ok().filter(|_| !has_ended)
}

pub(crate) fn descendants_of(ancestor: u32) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let Some(parent) = parent_of(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = Vec::new();
    let mut unvisited = vec![ancestor];
    while let Some(parent) = unvisited.pop() {
        let own = children.remove(&parent).unwrap_or_default();
        found.extend(&own);
        unvisited.extend(own);
    }
    found
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_childs_open_file_its_fork_and_its_ignored_signal_are_seen() {
        let folder = tempfile::tempdir().unwrap();
        let script = "exec 3>held.csv; trap '' INT; (echo ready; read line; true); true";
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut shell = command.spawn().unwrap();
        BufReader::new(shell.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();

        let [fork] = &live_processes(shell.id(), folder.path())[..] else { panic!("one subshell") };
        assert_eq!((fork.parent, &fork.open_files[..]), (shell.id(), &["held.csv".to_owned()][..]));
        assert!(is_bare_fork(fork.pid) && !is_bare_fork(shell.id()) && ignores_interrupt(fork.pid));
        shell.wait().unwrap();
        assert!(!ignores_interrupt(fork.pid) && parent_of(fork.pid).is_none());
    }
}
