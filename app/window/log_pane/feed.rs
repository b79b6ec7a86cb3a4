//! Keeps the lines around the view, and the lines that a search found, loaded from a log file.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use egui::Context;
use rgp_capture_core::process::{LogLine, LogReader};

use crate::window::task::Task;

/// Loaded above and below the view, so that scrolling seldom has to wait.
const LINES_AHEAD: usize = 200;
const MOST_COPIED_BYTES: usize = 32 << 20;

/// How far the log has grown, as the runner tells it; `None` once it is finished.
pub type Growth = Option<usize>;

struct Page {
    reader: Arc<LogReader>,
    first: usize,
    lines: Vec<LogLine>,
}

#[derive(Default)]
pub struct Hits {
    pub query: String,
    pub lines: Vec<usize>,
    searched: usize,
}

pub struct Feed {
    page: Page,
    /// What the page on show, or on its way, was read for.
    read_for: Option<Growth>,
    loading: Task<io::Result<Page>>,
    searching: Task<io::Result<Hits>>,
    copying: Task<io::Result<(String, usize)>>,
    pub hits: Hits,
    pub error: Option<io::Error>,
}

impl Feed {
    pub fn new(log: &Path) -> Self {
        let page = Page { reader: Arc::new(LogReader::new(log)), first: 0, lines: Vec::new() };
        Self {
            page,
            read_for: None,
            loading: Task::default(),
            searching: Task::default(),
            copying: Task::default(),
            hits: Hits::default(),
            error: None,
        }
    }

    pub fn line_count(&self) -> usize {
        self.page.reader.line_count()
    }

    pub fn line(&self, number: usize) -> Option<&LogLine> {
        self.page.lines.get(number.checked_sub(self.page.first)?)
    }

    pub fn latest_time(&self) -> Option<u64> {
        self.page.lines.last()?.millis
    }

    pub fn is_loading(&self) -> bool {
        self.read_for.is_none() || self.loading.is_running()
    }

    pub fn is_searching(&self) -> bool {
        self.searching.is_running()
    }

    /// Takes in what the background has finished.
    pub fn receive(&mut self) {
        match self.loading.take() {
            Some(Ok(page)) => (self.page, self.error) = (page, None),
            Some(Err(error)) => self.error = Some(error),
            None => {}
        }
        match self.searching.take() {
            Some(Ok(hits)) if hits.query == self.hits.query => {
                self.hits.lines.extend(hits.lines);
                self.hits.searched = hits.searched;
            }
            Some(Err(error)) => self.error = Some(error),
            _ => {}
        }
    }

    /// Sees to it that `view` gets loaded; or, when following, as many lines at the end.
    pub fn want(&mut self, ctx: &Context, view: Range<usize>, follows: bool, growth: Growth) {
        let mut needed = view.start..view.end.min(self.line_count());
        let is_missing = self.error.is_none() && needed.any(|number| self.line(number).is_none());
        if self.loading.is_running() || !is_missing && self.read_for == Some(growth) {
            return;
        }
        self.read_for = Some(growth);
        let reader = Arc::clone(&self.page.reader);
        let load = move || {
            let mut reader = Arc::unwrap_or_clone(reader);
            reader.refresh(growth.is_none())?;
            let top = if follows { reader.line_count().saturating_sub(view.len()) } else { view.start };
            let first = top.saturating_sub(LINES_AHEAD);
            let lines = reader.page(first..top + view.len() + LINES_AHEAD)?;
            Ok(Page { reader: Arc::new(reader), first, lines })
        };
        if is_missing && !follows { self.loading.start_urgent(ctx, load) } else { self.loading.start(ctx, load) }
    }

    /// Searches for `query` in the lines that have not been searched for it yet.
    pub fn search(&mut self, ctx: &Context, query: &str) {
        if self.searching.is_running() {
            return;
        }
        if self.hits.query != query {
            self.hits = Hits { query: query.to_owned(), ..Hits::default() };
        }
        if !query.is_empty() && self.hits.searched < self.line_count() && self.error.is_none() {
            let (reader, query, first) = (Arc::clone(&self.page.reader), query.to_owned(), self.hits.searched);
            self.searching.start(ctx, move || {
                let lines = reader.search(&query, first)?;
                Ok(Hits { query, lines, searched: reader.line_count() })
            });
        }
    }

    pub fn copy(&mut self, ctx: &Context, lines: Range<usize>) {
        let reader = Arc::clone(&self.page.reader);
        self.copying.start(ctx, move || reader.text(lines, MOST_COPIED_BYTES));
    }

    /// The text asked for by [`Self::copy`], and how many lines it has.
    pub fn take_copied(&mut self) -> Option<(String, usize)> {
        self.copying.take()?.map_err(|error| self.error = Some(error)).ok()
    }
}
