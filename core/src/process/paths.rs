//! Paths as people write them, and as programs are given them.

use std::path::{Path, PathBuf};

use rgp_capture_model::unquote;

/// A path as people write it: perhaps quoted, under `~`, with either separator, or relative to `base`.
pub fn resolve(base: &Path, written: &str) -> PathBuf {
    let written = unquote(written);
    let place = |text: &str| {
        let under_home = text.strip_prefix("~/").or(text.strip_prefix("~\\")).zip(std::env::home_dir());
        absolute(&under_home.map_or_else(|| base.join(text), |(rest, home)| home.join(rest)))
    };
    let as_written = place(written);
    if written.contains('\\') && !as_written.exists() { place(&written.replace('\\', "/")) } else { as_written }
}

/// Links are kept, since a Python environment or a multi-call program goes by the name it is given.
pub fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    dunce::simplified(&path).to_owned()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

/// Resolves each `..` by name, for a file that may not exist.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part != std::path::Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
        plain
    })
}
