//! The names in the user's ssh configuration, to offer as machines.

use std::path::Path;

use indexmap::IndexSet;

use crate::process::resolve;
use crate::store::read_text;

const MAX_BYTES: u64 = 4 << 20;
const MOST_FILES: usize = 256;

pub fn known_hosts() -> Vec<String> {
    std::env::home_dir().map(|home| hosts_in(&home.join(".ssh"))).unwrap_or_default()
}

fn hosts_in(folder: &Path) -> Vec<String> {
    let (mut files, mut hosts) = (IndexSet::from([folder.join("config")]), IndexSet::new());
    for at in 0..MOST_FILES {
        let Some(file) = files.get_index(at) else { break };
        for line in read_text(file, MAX_BYTES).unwrap_or_default().lines() {
            let words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
            let mut words = words.take_while(|word| !word.starts_with('#')).map(|word| word.trim_matches('"'));
            match words.next().map(str::to_ascii_lowercase).as_deref() {
                Some("host") => hosts.extend(words.filter(|name| !name.contains(['*', '?', '!'])).map(str::to_owned)),
                Some("include") => {
                    let patterns = words.flat_map(|pattern| glob::glob(&resolve(folder, pattern).to_string_lossy()));
                    files.extend(patterns.flatten().flatten());
                }
                _ => {}
            }
        }
    }
    hosts.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_included_files_too_and_patterns_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let config = "\u{feff}Include *.conf config\r\nHost gpu1 \"gpu2\" # mine\r\n  HostName a\r\nHost * !b\r\n";
        std::fs::write(folder.path().join("config"), config).unwrap();
        std::fs::write(folder.path().join("work.conf"), "host=login gpu1").unwrap();
        assert_eq!(hosts_in(folder.path()), ["gpu1", "gpu2", "login"]);
    }
}
