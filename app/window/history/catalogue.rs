//! The sessions that the window knows of, which of them are on show, and which are selected.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::{Receiver, unbounded};
use egui::{Context, Modifiers};
use rgp_capture_core::store::Home;
use rgp_capture_core::store::history::{Change, Entry, Query, Watch};

use crate::window::task::{Derived, wake};

/// Some sessions, with the size of their folders together.
#[derive(Default, Clone)]
pub struct Sessions {
    pub entries: Vec<Arc<Entry>>,
    pub bytes: u64,
}

impl FromIterator<Arc<Entry>> for Sessions {
    fn from_iter<I: IntoIterator<Item = Arc<Entry>>>(entries: I) -> Self {
        let entries = Vec::from_iter(entries);
        Self { bytes: entries.iter().map(|entry| entry.size()).sum(), entries }
    }
}

#[derive(Default)]
pub struct Catalogue {
    watch: Option<(Watch, Receiver<Change>)>,
    /// What the watch was last told: whether the tab is open, and the session under the cursor.
    attended: (bool, Option<PathBuf>),
    is_loaded: bool,
    entries: HashMap<PathBuf, Arc<Entry>>,
    query: Query,
    shown: Derived<Sessions>,
    marked: HashSet<PathBuf>,
    /// Those of `marked` that are on show. Nothing acts on a session that a search hides.
    selection: Sessions,
    /// The session that was picked last, and its place among those on show.
    cursor: Option<PathBuf>,
    place: Option<usize>,
    /// Where a range that is picked with Shift starts.
    anchor: Option<PathBuf>,
    /// Until the user picks or deletes a session, and after a new search, the first on show is selected.
    is_picked: bool,
}

impl Catalogue {
    pub fn is_loading(&self) -> bool {
        self.watch.is_some() && !(self.is_loaded && self.shown.is_settled())
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    pub fn is_empty(&self) -> bool {
        self.is_loaded && self.entries.is_empty()
    }

    pub fn total(&self) -> usize {
        self.entries.len()
    }

    pub fn shown(&self) -> &Sessions {
        &self.shown.value
    }

    pub fn place(&self) -> Option<usize> {
        self.place
    }

    pub fn selection(&self) -> &Sessions {
        &self.selection
    }

    pub fn is_marked(&self, entry: &Entry) -> bool {
        self.marked.contains(&entry.session)
    }

    /// The selected session, if there is just one.
    pub fn selected(&self) -> Option<&Arc<Entry>> {
        match &self.selection.entries[..] {
            [only] => self.entries.get(&only.session),
            _ => None,
        }
    }

    /// Selects this session alone. It may be one that the watch has yet to report.
    pub fn select(&mut self, session: PathBuf) {
        self.is_picked = true;
        self.mark_only(Some(session));
    }

    /// Picks the row at `place`: alone, with Ctrl beside the others, or with Shift as the end of a range.
    pub fn pick(&mut self, place: usize, modifiers: Modifiers) {
        let shown = &self.shown.value.entries;
        let session = shown[place].session.clone();
        if modifiers.shift {
            let start = self.place_of(self.anchor.as_ref()).unwrap_or(place);
            self.marked =
                shown[start.min(place)..=start.max(place)].iter().map(|entry| entry.session.clone()).collect();
        } else if modifiers.command {
            if !self.marked.remove(&session) {
                self.marked.insert(session.clone());
            }
            self.anchor = Some(session.clone());
        } else {
            return self.select(session);
        }
        self.cursor = Some(session);
        self.is_picked = true;
        self.find_selection();
    }

    pub fn select_all(&mut self) {
        self.marked = self.shown().entries.iter().map(|entry| entry.session.clone()).collect();
        self.is_picked = true;
        self.find_selection();
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn set_query(&mut self, query: Query) {
        self.query = query;
        self.is_picked = false;
        self.shown.mark_stale();
    }

    pub fn check(&self, session: PathBuf) {
        if let Some((watch, _)) = &self.watch {
            watch.check(session);
        }
    }

    /// No other session takes the place of one that was selected, or the same clicks would delete that one too.
    pub fn forget(&mut self, sessions: &[PathBuf]) {
        for session in sessions {
            self.entries.remove(session);
            self.is_picked |= self.marked.remove(session);
        }
        self.shown.mark_stale();
        self.find_selection();
    }

    pub fn update(&mut self, ctx: &Context, home: &Home, is_open: bool) {
        if is_open && self.watch.is_none() {
            let (sender, changes) = unbounded();
            let ctx = ctx.clone();
            let report = move |change| sender.send(change).map_or((), |()| wake(&ctx));
            self.watch = Some((Watch::start(home.clone(), report), changes));
        }
        let Some((watch, changes)) = &self.watch else {
            return;
        };
        if (self.attended.0, &self.attended.1) != (is_open, &self.cursor) {
            self.attended = (is_open, self.cursor.clone());
            if is_open { watch.attend(self.cursor.clone()) } else { watch.rest() }
        }
        for change in changes.try_iter().collect::<Vec<_>>() {
            match change {
                Change::Found(found) => {
                    self.entries.extend(found.into_iter().map(|entry| (entry.session.clone(), entry)));
                    // A session that appears must not take the place of the one being read.
                    self.is_picked |= self.is_loaded && self.shown.is_settled() && self.place.is_some() && is_open;
                    self.shown.mark_stale();
                }
                Change::Gone(sessions) => self.forget(&sessions),
                Change::Loaded => self.is_loaded = true,
            }
        }
        let has_come = self.shown.update(ctx, || {
            let query = self.query.clone();
            let entries: Vec<_> = self.entries.values().cloned().collect();
            move || {
                let mut shown = query.select(entries);
                shown.sort_by_key(|entry| !entry.pinned);
                Sessions::from_iter(shown)
            }
        });
        if has_come && self.is_picked {
            self.find_selection();
        } else if has_come {
            self.mark_only(self.shown().entries.first().map(|entry| entry.session.clone()));
        }
    }

    fn mark_only(&mut self, session: Option<PathBuf>) {
        self.marked = session.iter().cloned().collect();
        self.anchor.clone_from(&session);
        self.cursor = session;
        self.find_selection();
    }

    fn place_of(&self, session: Option<&PathBuf>) -> Option<usize> {
        let session = session?.as_os_str();
        self.shown().entries.iter().position(|entry| entry.session.as_os_str() == session)
    }

    fn find_selection(&mut self) {
        self.place = self.place_of(self.cursor.as_ref().filter(|session| self.marked.contains(*session)));
        self.selection = self.shown().entries.iter().filter(|entry| self.is_marked(entry)).cloned().collect();
    }
}
