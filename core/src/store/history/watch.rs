//! Keeps a listing true while the window is open.
//!
//! `notify` watches the few folders in which sessions appear. It is not given the sessions
//! themselves: Linux allows too few watches, and on Windows a watched folder's parent cannot be
//! moved or deleted. A patrol compares file sizes and times instead, for a bounded number of
//! sessions a second, and only while someone is looking.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select, unbounded};
use indexmap::IndexMap;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::{Entry, State, filter_map_in_parallel, folders, roots};
use crate::store::home::Home;
use crate::store::settings::Settings;

const BATCH: usize = 500;
const PATROL_EVERY: Duration = Duration::from_secs(1);
const PATROL_LENGTH: usize = 250;
/// A session's folder appears a moment before its record, and a copied one fills slowly.
const SETTLE: Duration = Duration::from_millis(100);
const NEW_FOR: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub enum Change {
    /// New or changed sessions.
    Found(Vec<Arc<Entry>>),
    Gone(Vec<PathBuf>),
    /// The first listing is complete.
    Loaded,
}

enum Request {
    Attend(Option<PathBuf>),
    Rest,
    Check(PathBuf),
}

/// Lists the sessions in batches, then reports changes until it is dropped.
pub struct Watch {
    requests: Sender<Request>,
}

impl Watch {
    /// `report` is called on the watch's own thread.
    pub fn start(home: Home, report: impl FnMut(Change) + Send + 'static) -> Self {
        let (requests, inbox) = unbounded();
        thread::spawn(move || {
            let (event_sender, events) = bounded(1);
            let signal = event_sender.clone();
            // Without a watcher, as when the system has none left, the patrol lists the folders too.
            let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    let _ = signal.try_send(());
                }
            });
            let mut lister =
                Lister { home, report, watcher: watcher.ok(), is_watching: false, known: IndexMap::new(), next: 0 };
            lister.serve(&inbox, &events);
            // Kept until here, so that the channel stays open when there is no watcher.
            drop(event_sender);
        });
        Self { requests }
    }

    /// Patrols, and looks at `chosen` on every round.
    pub fn attend(&self, chosen: Option<PathBuf>) {
        let _ = self.requests.send(Request::Attend(chosen));
    }

    /// Stops the patrol, while nobody is looking.
    pub fn rest(&self) {
        let _ = self.requests.send(Request::Rest);
    }

    /// Looks at a session that is known to have changed.
    pub fn check(&self, session: PathBuf) {
        let _ = self.requests.send(Request::Check(session));
    }
}

struct Known {
    entry: Option<Arc<Entry>>,
    /// When it appeared, unless it was there from the start.
    appeared: Option<Instant>,
}

struct Lister<F> {
    home: Home,
    report: F,
    watcher: Option<RecommendedWatcher>,
    is_watching: bool,
    known: IndexMap<PathBuf, Known>,
    /// Where the patrol goes on.
    next: usize,
}

impl<F: FnMut(Change)> Lister<F> {
    fn serve(&mut self, requests: &Receiver<Request>, events: &Receiver<()>) {
        self.list(None);
        (self.report)(Change::Loaded);
        let mut patrol_at = None;
        let mut chosen = None;
        loop {
            select! {
                recv(requests) -> request => match request {
                    Ok(Request::Attend(session)) => {
                        patrol_at = Some(Instant::now());
                        chosen = session;
                    }
                    Ok(Request::Rest) => patrol_at = None,
                    Ok(Request::Check(session)) => self.check(&session),
                    Err(_) => return,
                },
                recv(events) -> _ => {
                    thread::sleep(SETTLE);
                    let _ = events.try_recv();
                    self.list(Some(Instant::now()));
                }
                recv(patrol_at.map_or_else(never, at)) -> _ => {
                    self.patrol(chosen.as_deref());
                    patrol_at = Some(Instant::now() + PATROL_EVERY);
                }
            }
        }
    }

    fn list(&mut self, appeared: Option<Instant>) {
        // Whoever loads the settings to use them reports their faults.
        let settings = Settings::peek(&self.home).unwrap_or_default();
        self.watch(&settings);
        let mut listed = folders(&self.home, &settings);
        let present: HashSet<&PathBuf> = listed.iter().collect();
        let gone: Vec<PathBuf> = self.known.keys().filter(|folder| !present.contains(folder)).cloned().collect();
        if !gone.is_empty() {
            self.known.retain(|folder, _| present.contains(folder));
            (self.report)(Change::Gone(gone));
        }
        listed.retain(|folder| !self.known.contains_key(folder));
        for batch in listed.chunks(BATCH) {
            let found = filter_map_in_parallel(batch, |folder| Entry::read(folder).map(Entry::with_folder_size));
            let found: Vec<Arc<Entry>> = found.into_iter().map(Arc::new).collect();
            let blank = batch.iter().map(|folder| (folder.clone(), None));
            let read = found.iter().map(|entry| (entry.session.clone(), Some(entry.clone())));
            self.known.extend(blank.chain(read).map(|(folder, entry)| (folder, Known { entry, appeared })));
            if !found.is_empty() {
                (self.report)(Change::Found(found));
            }
        }
    }

    /// The home folder tells when the others are made, and when the settings name another.
    fn watch(&mut self, settings: &Settings) {
        let Some(watcher) = &mut self.watcher else {
            return;
        };
        let _ = fs::create_dir_all(&self.home.folder);
        let places = [self.home.folder.clone(), self.home.pointers()].into_iter().chain(roots(&self.home, settings));
        self.is_watching = true;
        for place in places {
            let is_watched = watcher.watch(&place, RecursiveMode::NonRecursive).is_ok();
            self.is_watching &= is_watched || (!place.exists() && place.parent() == Some(&self.home.folder));
        }
    }

    fn patrol(&mut self, chosen: Option<&Path>) {
        if !self.is_watching {
            self.list(Some(Instant::now()));
        }
        let (total, start) = (self.known.len(), self.next.min(self.known.len()));
        let is_due = |at: usize, folder: &Path, known: &Known| {
            (at + total - start) % total < PATROL_LENGTH
                || Some(folder) == chosen
                || known.appeared.is_some_and(|time| known.entry.is_none() || time.elapsed() < NEW_FOR)
                || known.entry.as_ref().is_some_and(|entry| entry.state == State::Running)
        };
        let all = self.known.iter().enumerate();
        let due: Vec<PathBuf> = all
            .filter(|(at, (folder, known))| is_due(*at, folder, known))
            .map(|(_, (folder, _))| folder.clone())
            .collect();
        self.next = (start + PATROL_LENGTH) % total.max(1);
        for folder in &due {
            self.check(folder);
        }
    }

    fn check(&mut self, folder: &Path) {
        let is_stale = |known: &&mut Known| known.entry.as_ref().is_none_or(|entry| entry.is_stale());
        let Some(known) = self.known.get_mut(folder).filter(is_stale) else {
            return;
        };
        let now = Entry::read(folder).map(Entry::with_folder_size).map(Arc::new);
        if now != known.entry {
            known.entry.clone_from(&now);
            (self.report)(match now {
                Some(entry) => Change::Found(vec![entry]),
                None => Change::Gone(vec![folder.to_owned()]),
            });
        }
    }
}
