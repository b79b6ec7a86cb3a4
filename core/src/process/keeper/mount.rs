//! Shows a child a copy of a checkout at the checkout's own path, in a mount namespace that ends with its tree.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::fcntl::{OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::Mode;
use nix::unistd::{chdir, getegid, geteuid, write};

use rgp_capture_model::Mount;

/// All that the child needs, made beforehand, since it may not allocate between fork and exec.
pub(super) struct PreparedMount {
    id_maps: [(&'static CStr, String); 3],
    /// From and to, in order.
    binds: Vec<(CString, CString)>,
    cwd: CString,
}

impl PreparedMount {
    pub(super) fn new(wanted: &Mount, cwd: &Path) -> io::Result<Self> {
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let mut binds = Vec::new();
        for shared in &wanted.shared {
            binds.push((text(&wanted.checkout.join(shared))?, text(&wanted.copy.join(shared))?));
        }
        binds.push((text(&wanted.copy)?, text(&wanted.checkout)?));
        let id_maps = [
            (c"/proc/self/uid_map", format!("{0} {0} 1", geteuid())),
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/gid_map", format!("{0} {0} 1", getegid())),
        ];
        Ok(Self { id_maps, binds, cwd: text(cwd)? })
    }

    /// The user keeps their id, and the groups that open the GPU.
    pub(super) fn enter(&self) -> io::Result<()> {
        if unshare(CloneFlags::CLONE_NEWNS).is_err() {
            unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
            for (file, text) in &self.id_maps {
                write(open(*file, OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?, text.as_bytes())?;
            }
        }
        let none = None::<&CStr>;
        // Otherwise a privileged user's mounts would appear in the whole system.
        mount(none, c"/", none, MsFlags::MS_REC | MsFlags::MS_SLAVE, none)?;
        for (from, to) in &self.binds {
            mount(Some(from.as_c_str()), to.as_c_str(), none, MsFlags::MS_BIND | MsFlags::MS_REC, none)?;
        }
        Ok(chdir(self.cwd.as_c_str())?)
    }
}
