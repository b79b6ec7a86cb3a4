//! Copies a checkout at a commit, or as it stands, without writing anything to it or to its repository.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::Path;

use crate::process::git::{PATHS_AT_ONCE, git};

/// The copy borrows the repository's objects. Submodules come from the checkout's own, never over the network.
pub(crate) fn of_commit(root: &Path, commit: &str, to: &Path) -> io::Result<()> {
    clone(root, commit, to)?;
    for (name, commit) in submodules(root, commit)? {
        of_commit(&root.join(&name), &commit, &to.join(name))?;
    }
    Ok(())
}

/// With its uncommitted changes and its new files, but without what git ignores.
pub(crate) fn of_working_tree(root: &Path, to: &Path) -> io::Result<()> {
    let commit = git(root, ["rev-parse", "--verify", "HEAD"])?;
    clone(root, commit.trim(), to)?;
    for (name, _) in submodules(root, commit.trim())? {
        of_working_tree(&root.join(&name), &to.join(name))?;
    }
    let status = git(root, ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"])?;
    for name in status.split('\0').filter_map(|entry| entry.get(3..)) {
        let (original, copy) = (root.join(name), to.join(name));
        if copy.symlink_metadata().is_ok_and(|file| !file.is_dir()) {
            fs::remove_file(&copy)?;
        }
        if original.is_file() || original.is_symlink() {
            fs::create_dir_all(copy.parent().unwrap_or(to))?;
            copy_file(&original, &copy)?;
        }
    }
    // Tracked in the copy, new files count as its uncommitted changes. No object is written for them.
    let new = status.split('\0').filter_map(|entry| entry.strip_prefix("?? ")).filter(|name| to.join(name).is_file());
    for names in Vec::from_iter(new).chunks(PATHS_AT_ONCE) {
        git(to, ["update-index", "--add", "--replace", "--info-only", "--"].iter().chain(names))?;
    }
    Ok(())
}

fn copy_file(original: &Path, copy: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Ok(target) = fs::read_link(original) {
        return std::os::unix::fs::symlink(target, copy);
    }
    fs::copy(original, copy).map(|_| ())
}

fn clone(root: &Path, commit: &str, to: &Path) -> io::Result<()> {
    let options = ["clone", "--quiet", "--shared", "--no-checkout", "--"].map(OsStr::new);
    git(root, options.into_iter().chain([root.as_os_str(), to.as_os_str()]))?;
    git(to, ["checkout", "--quiet", "--detach", commit]).map(|_| ())
}

/// Those of `commit` that are checked out here, each with the commit that it names.
fn submodules(root: &Path, commit: &str) -> io::Result<Vec<(String, String)>> {
    let tree = git(root, ["ls-tree", "-r", "-z", commit])?;
    let entries = tree.split('\0').filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
    let present = entries.filter(|(_, name)| root.join(name).join(".git").exists());
    Ok(present.map(|(commit, name)| (name.to_owned(), commit.to_owned())).collect())
}
