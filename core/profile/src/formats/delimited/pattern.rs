//! Cuts a line into its parts without parsing it as CSV, which makes `summary` of a million launches 1.3 times as fast.
//!
//! Most of a launch's row repeats an earlier one's, and only the kernel's name is likely to hold a separator. So the
//! columns before the name are found by counting separators from the left, and those after it from the right. That is
//! only a guess. It is proved when each run of repeating columns has the very text of a row that was parsed in full.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use wide::u8x32;

use super::{Column, Header, Row};

/// How many bytes are searched at a time.
const WINDOW: usize = 32;
/// Bounds the memory of [`KnownRuns`] in a file whose rows do not repeat.
const MAX_KNOWN_BYTES: usize = 8 << 20;

/// Neighbouring columns that repeat, or else one column.
#[derive(Clone, Copy)]
struct Part {
    first: usize,
    count: usize,
    /// Its place among a line's parts. The runs come first.
    slot: usize,
}

pub(crate) struct Pattern {
    parts: Vec<Part>,
    /// The place in `parts` of the run with the name.
    middle: usize,
    runs: usize,
    delimiter: u8,
}

impl Pattern {
    /// `name` is among the `repeating` columns.
    pub(crate) fn new(header: &Header, repeating: &[Column], name: Column) -> Self {
        let repeats = Vec::from_iter((0..header.names.len()).map(|at| repeating.contains(&Column(at))));
        let groups = || repeats.chunk_by(|a, b| *a && *b);
        let runs = groups().filter(|group| group[0]).count();
        let mut next_slots = [runs, 0];
        let mut parts = Vec::<Part>::new();
        for group in groups() {
            let slot = &mut next_slots[usize::from(group[0])];
            let first = parts.last().map_or(0, |last| last.first + last.count);
            parts.push(Part { first, count: group.len(), slot: *slot });
            *slot += 1;
        }
        let middle = parts.partition_point(|part| part.first <= name.0) - 1;
        Self { parts, middle, runs, delimiter: header.delimiter }
    }

    /// Room for a line's parts.
    pub(crate) fn slots<'a>(&self) -> Vec<&'a [u8]> {
        vec![&[]; self.parts.len()]
    }

    /// Where [`Self::split`] puts a column that does not repeat.
    pub(crate) fn slot_of(&self, column: Column) -> usize {
        self.parts[self.parts.partition_point(|part| part.first <= column.0) - 1].slot
    }

    /// Guesses the line's parts.
    #[inline]
    pub(crate) fn split<'a, 's>(&self, line: &'a [u8], slots: &'s mut [&'a [u8]]) -> Option<Runs<'s>> {
        let mut start = 0;
        let mut separators = Separators::new(line, self.delimiter);
        for part in &self.parts[..self.middle] {
            let end = separators.nth_from_start(part.count)?;
            slots[part.slot] = &line[start..end];
            start = end + 1;
        }
        let mut end = line.len();
        let mut separators = Separators::new(line, self.delimiter);
        for part in self.parts[self.middle + 1..].iter().rev() {
            let separator = separators.nth_from_end(part.count)?;
            slots[part.slot] = &line[separator + 1..end];
            end = separator;
        }
        slots[self.parts[self.middle].slot] = line.get(start..end)?;
        // Such a field goes on past a separator or a line end.
        let is_unclosed = |field: &&[u8]| matches!(field, [b'"', rest @ ..] if rest.last() != Some(&b'"'));
        (!slots[self.runs..].iter().any(is_unclosed)).then(|| Runs(&slots[..self.runs]))
    }

    /// The true runs of a row that was parsed.
    pub(crate) fn runs_of<'a>(&self, row: &'a Row) -> Vec<&'a [u8]> {
        let runs = self.parts.iter().filter(|part| part.slot < self.runs);
        runs.map(|part| row.raw(part.first, part.first + part.count - 1)).collect()
    }

    #[inline]
    pub(crate) fn last_separator(&self, text: &[u8]) -> Option<usize> {
        Separators::new(text, self.delimiter).nth_from_end(1)
    }
}

/// Goes through a line's separators from one end. It gives up where less than a window is left.
struct Separators<'a> {
    line: &'a [u8],
    delimiter: u8,
    searched: usize,
    /// Those of the latest window that have not been passed, the nearest in the lowest bit.
    marks: u32,
}

impl<'a> Separators<'a> {
    #[inline]
    fn new(line: &'a [u8], delimiter: u8) -> Self {
        Self { line, delimiter, searched: 0, marks: 0 }
    }

    /// Passes `count` separators, and gives the position of the last.
    #[inline]
    fn nth_from_start(&mut self, count: usize) -> Option<usize> {
        self.pass(count, |separators| {
            Some(positions_of(separators.delimiter, separators.line[separators.searched..].first_chunk()?))
        })
    }

    #[inline]
    fn nth_from_end(&mut self, count: usize) -> Option<usize> {
        let window = |search: &Self| search.line[..search.line.len() - search.searched].last_chunk();
        let distance = self
            .pass(count, |separators| Some(positions_of(separators.delimiter, window(separators)?).reverse_bits()))?;
        Some(self.line.len() - 1 - distance)
    }

    /// Gives the last one's distance from the end at which the search began.
    #[inline]
    fn pass(&mut self, count: usize, next_marks: impl Fn(&Self) -> Option<u32>) -> Option<usize> {
        let mut last = 0;
        for _ in 0..count {
            while self.marks == 0 {
                self.marks = next_marks(self)?;
                self.searched += WINDOW;
            }
            last = self.marks;
            self.marks &= self.marks - 1;
        }
        Some(self.searched - WINDOW + last.trailing_zeros() as usize)
    }
}

/// A bit for each place at which the window has this byte.
#[inline]
fn positions_of(byte: u8, window: &[u8; WINDOW]) -> u32 {
    u8x32::from_array(*window).simd_eq(u8x32::splat(byte)).to_bitmask()
}

/// The text of each run of a row's repeating columns.
#[derive(Clone, Copy)]
pub(crate) struct Runs<'a>(pub &'a [&'a [u8]]);

struct Known {
    /// The runs, each followed by a line end.
    text: Box<[u8]>,
    number: u32,
    /// The place of the one that came next last time. Programs loop, so this mostly saves a look-up.
    follower: usize,
}

impl Known {
    #[inline]
    fn is(&self, runs: Runs) -> bool {
        runs.0.iter().try_fold(&*self.text, |text, run| text.strip_prefix(*run)?.strip_prefix(b"\n")).is_some()
    }
}

/// The runs of rows that were parsed in full, each with a number. It may forget some.
#[derive(Default)]
pub(crate) struct KnownRuns {
    all: Vec<Known>,
    by_hash: HashMap<u64, usize>,
    bytes: usize,
    latest: usize,
}

impl KnownRuns {
    #[inline]
    pub(crate) fn get(&mut self, runs: Runs) -> Option<u32> {
        let mut place = self.all.get(self.latest)?.follower;
        if !self.all[place].is(runs) {
            place = self.by_hash.get(&self.hash(runs)).copied().filter(|place| self.all[*place].is(runs))?;
            self.all[self.latest].follower = place;
        }
        self.latest = place;
        Some(self.all[place].number)
    }

    pub(crate) fn insert(&mut self, runs: Runs, number: u32) {
        if self.bytes > MAX_KNOWN_BYTES {
            *self = Self::default();
        }
        let mut text = runs.0.join(&b'\n');
        text.push(b'\n');
        self.bytes += text.len() + size_of::<Known>();
        self.latest = self.all.len();
        self.by_hash.insert(self.hash(runs), self.latest);
        self.all.push(Known { text: text.into(), number, follower: self.latest });
    }

    fn hash(&self, runs: Runs) -> u64 {
        let mut hasher = self.by_hash.hasher().build_hasher();
        for run in runs.0 {
            hasher.write(run);
        }
        hasher.finish()
    }
}
