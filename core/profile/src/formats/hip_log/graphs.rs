//! Tells building a graph from launching it. ROCr logs a kernel's name whenever it writes the kernel's packet,
//! and for a graph it does so in advance.

use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Build,
    Launch { has_names: bool },
}

#[derive(Default)]
pub(super) struct Graphs {
    /// By thread, the graph call that has not returned.
    open: HashMap<String, Call>,
    /// The graph launches within which no kernel was named.
    pub silent_launches: usize,
}

impl Graphs {
    pub(super) fn call(&mut self, thread: &str, function: &str) {
        if function.starts_with("hipGraphLaunch") {
            self.open.insert(thread.to_owned(), Call::Launch { has_names: false });
            self.silent_launches += 1;
        } else if function.contains("Graph") {
            self.open.insert(thread.to_owned(), Call::Build);
        } else if !thread.is_empty() {
            // Some calls log no return.
            self.open.remove(thread);
        }
    }

    pub(super) fn returned(&mut self, thread: &str, function: &str) {
        if function.contains("Graph") {
            self.open.remove(thread);
        }
    }

    pub(super) fn dispatched(&mut self, thread: &str) {
        if let Some(Call::Launch { has_names: has_names @ false }) = self.open.get_mut(thread) {
            *has_names = true;
            self.silent_launches -= 1;
        }
    }

    pub(super) fn is_building(&self, thread: &str) -> bool {
        self.open.get(thread) == Some(&Call::Build)
    }

    pub(super) fn is_launching(&self, thread: &str) -> bool {
        matches!(self.open.get(thread), Some(Call::Launch { .. }))
    }
}
