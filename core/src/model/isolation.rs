//! How each side of a gate is kept to its own copy of the checkout.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A copy of a checkout that a process tree sees at the checkout's own path. Only Linux has this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub copy: PathBuf,
    pub checkout: PathBuf,
    /// Relative paths that stay the checkout's own. Each has a placeholder in the copy.
    pub shared: Vec<PathBuf>,
    /// Relative paths that the other copy has with other contents. A cache that goes by path and age would take one
    /// copy's file for the other's, so they are made new whenever the file `last_used` names the other copy.
    pub unlike: Vec<PathBuf>,
    pub last_used: PathBuf,
}

impl Mount {
    /// Where a file that the tree knows by this path really is.
    pub(crate) fn true_path(&self, seen: &Path) -> PathBuf {
        match seen.strip_prefix(&self.copy).or(seen.strip_prefix(&self.checkout)) {
            Ok(inside) if self.shared.iter().any(|shared| inside.starts_with(shared)) => self.checkout.join(inside),
            Ok(inside) => self.copy.join(inside),
            Err(_) => seen.to_owned(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Isolation {
    /// Each copy's folder has the name of its side.
    pub sides: [Mount; 2],
    /// Otherwise the system allows no mounts, and only the plan's own paths lead to the copies.
    pub is_mounted: bool,
    /// Folders in the checkout that hold no part of the project: Python's environments, the tool and the sessions.
    pub foreign: Vec<PathBuf>,
}

impl Isolation {
    /// The sweep key whose value is a variant's side.
    pub(crate) const SIDE_KEY: &str = "tree";

    /// The variant's own side, and the other.
    pub(crate) fn sides_of(&self, swept: &[(String, String)]) -> Option<[&Mount; 2]> {
        let (_, side) = swept.iter().find(|(key, _)| key == Self::SIDE_KEY)?;
        let own = self.sides.iter().position(|mount| mount.copy.ends_with(side))?;
        Some([&self.sides[own], &self.sides[1 - own]])
    }
}
