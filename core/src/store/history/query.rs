//! Search, filters and sorting, the same for the window and the terminal.

use std::cmp::Ordering;

use jiff::ZonedDateTime;

use super::{Entry, State};
use rgp_capture_model::words::local_time;
use rgp_capture_model::{Origin, Tool};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Newest,
    Oldest,
    Name,
    Largest,
}

impl Order {
    pub const ALL: [Self; 4] = [Self::Newest, Self::Oldest, Self::Name, Self::Largest];

    pub fn id(self) -> &'static str {
        match self {
            Self::Newest => "newest",
            Self::Oldest => "oldest",
            Self::Name => "name",
            Self::Largest => "largest",
        }
    }

    pub(super) fn compare(self, a: &Entry, b: &Entry) -> Ordering {
        let newest = || b.created.cmp(&a.created).then_with(|| b.session.cmp(&a.session));
        match self {
            Self::Newest => newest(),
            Self::Oldest => newest().reverse(),
            Self::Name => folded(&a.name).cmp(folded(&b.name)).then_with(newest),
            Self::Largest => b.size().cmp(&a.size()).then_with(newest),
        }
    }
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

/// A filter that is `None` lets everything through.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    /// Each word must be part of the name, a kernel, a variant, an argument, a commit, the machine, the GPU or the note,
    /// in any case; or be its date, as `2026-03`, `2026-03-14`, `today` or `yesterday`.
    pub text: String,
    pub state: Option<State>,
    pub origin: Option<Origin>,
    pub tool: Option<Tool>,
    pub simulated: Option<bool>,
    pub pinned: Option<bool>,
    pub order: Order,
}

impl Query {
    pub fn select<T: std::borrow::Borrow<Entry>>(&self, entries: impl IntoIterator<Item = T>) -> Vec<T> {
        let text = self.text.to_lowercase();
        let words: Vec<_> = text.split_whitespace().map(|word| (word, as_date(word))).collect();
        let mut chosen: Vec<T> = entries
            .into_iter()
            .filter(|entry| self.admits(entry.borrow()) && mentions(entry.borrow(), &words))
            .collect();
        chosen.sort_by(|a, b| self.order.compare(a.borrow(), b.borrow()));
        chosen
    }

    fn admits(&self, entry: &Entry) -> bool {
        self.state.is_none_or(|state| state == entry.state)
            && self.origin.is_none_or(|origin| Some(origin) == entry.origin)
            && self.tool.is_none_or(|tool| Some(tool) == entry.tool)
            && self.simulated.is_none_or(|simulated| simulated == entry.simulated)
            && self.pinned.is_none_or(|pinned| pinned == entry.pinned)
    }
}

/// The start of the dates that a word stands for. A plain number is none, or `32` would find every 14:32.
fn as_date(word: &str) -> Option<String> {
    let today = || ZonedDateTime::now().date();
    match word {
        "today" => Some(today().to_string()),
        "yesterday" => Some(today().yesterday().ok()?.to_string()),
        _ => (word.find('-') == Some(4)).then(|| word.to_owned()),
    }
}

fn mentions(entry: &Entry, words: &[(&str, Option<String>)]) -> bool {
    words.iter().all(|(word, date)| {
        let own = [&entry.name, &entry.plan_name, &entry.note].into_iter().chain(&entry.gpu).chain(&entry.machines);
        let mut texts = own.chain(&entry.kernels).chain(&entry.variants).chain(&entry.words);
        date.as_ref().is_some_and(|date| local_time(entry.created).starts_with(date))
            || texts.any(|text| text.to_lowercase().contains(word))
    })
}
