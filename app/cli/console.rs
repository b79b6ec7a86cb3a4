//! A double-click on the console program opens a console that nobody asked for.

use windows_sys::Win32::System::Console::{FreeConsole, GetConsoleProcessList};

/// A console that no shell shares with us was made by that double-click.
pub fn close_if_ours_alone() {
    let mut pids = [0; 2];
    // SAFETY: the list is as long as stated, and leaving a console invalidates nothing that we hold.
    unsafe {
        if GetConsoleProcessList(pids.as_mut_ptr(), pids.len() as u32) == 1 {
            FreeConsole();
        }
    }
}
