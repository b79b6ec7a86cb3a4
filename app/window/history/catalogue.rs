//! The sessions that the window knows of, which of them are on show, and which is selected.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::{Receiver, unbounded};
use egui::Context;
use rgp_capture_core::store::history::{Change, Entry, Query, Watch};
use rgp_capture_core::store::home::Home;

use crate::window::task::{Derived, wake};

#[derive(Default)]
pub struct Catalogue {
    watch: Option<(Watch, Receiver<Change>)>,
    /// What the watch was last told: whether the tab is open, and its selection.
    attended: (bool, Option<PathBuf>),
    is_loaded: bool,
    entries: HashMap<PathBuf, Arc<Entry>>,
    query: Query,
    shown: Derived<Vec<Arc<Entry>>>,
    selected: Option<PathBuf>,
    /// The selection's place among those on show.
    place: Option<usize>,
    /// Until the user picks a session, or after a new search, the selection is the first on show.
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

    pub fn shown(&self) -> &[Arc<Entry>] {
        &self.shown.value
    }

    pub fn place(&self) -> Option<usize> {
        self.place
    }

    pub fn selected(&self) -> Option<&Arc<Entry>> {
        self.entries.get(self.selected.as_ref()?)
    }

    /// It may be one that the watch has yet to report.
    pub fn select(&mut self, session: PathBuf) {
        (self.selected, self.is_picked) = (Some(session), true);
        self.find_place();
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn change_query(&mut self, change: impl FnOnce(&mut Query)) {
        change(&mut self.query);
        self.is_picked = false;
        self.shown.mark_stale();
    }

    pub fn check(&self, session: PathBuf) {
        if let Some((watch, _)) = &self.watch {
            watch.check(session);
        }
    }

    pub fn forget(&mut self, sessions: &[PathBuf]) {
        for session in sessions {
            self.entries.remove(session);
            self.is_picked &= self.selected.as_ref() != Some(session);
        }
        self.shown.mark_stale();
    }

    pub fn update(&mut self, ctx: &Context, home: &Home, is_open: bool) {
        if is_open && self.watch.is_none() {
            let ((sender, changes), ctx) = (unbounded(), ctx.clone());
            let report = move |change| sender.send(change).map_or((), |()| wake(&ctx));
            self.watch = Some((Watch::start(home.clone(), report), changes));
        }
        let Some((watch, changes)) = &self.watch else {
            return;
        };
        if (self.attended.0, &self.attended.1) != (is_open, &self.selected) {
            self.attended = (is_open, self.selected.clone());
            if is_open { watch.attend(self.selected.clone()) } else { watch.rest() }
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
            let (query, entries): (_, Vec<_>) = (self.query.clone(), self.entries.values().cloned().collect());
            move || query.select(entries)
        });
        if has_come {
            if !self.is_picked {
                self.selected = self.shown().first().map(|entry| entry.session.clone());
            }
            self.find_place();
        }
    }

    fn find_place(&mut self) {
        let selected = self.selected.as_ref().map(|session| session.as_os_str());
        self.place = self.shown().iter().position(|entry| Some(entry.session.as_os_str()) == selected);
    }
}
