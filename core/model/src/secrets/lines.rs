//! Masks a log as it comes, also where a long line was wrapped in the middle of a secret. It keeps every line break.

use std::ops::Range;

use super::MASK;
use super::redactor::{Redactor, replace_ranges};

/// Bounds the cost of a log that prints a new secret on every line. Each is still masked where it is named.
const MOST_LEARNED: usize = 64;
/// A wrapped line is held back until it ends or is this long.
const MOST_HELD: usize = 1 << 20;
/// Then this much stays held, since it may be the start of a secret.
const STILL_HELD: usize = 64 << 10;

pub struct LineMasker {
    redactor: Redactor,
    learned: Vec<String>,
    /// A line of just so many characters goes on in the next one.
    wrap_widths: &'static [usize],
    wrapped: Wrapped,
    /// The lines since `-----BEGIN … PRIVATE KEY-----` have all been of that key.
    is_in_private_key: bool,
    /// Whole lines, not yet masked.
    lines: String,
    masked: String,
}

/// The pieces of a long line that have not been given out.
#[derive(Default)]
struct Wrapped {
    joined: String,
    /// Where each piece ends.
    ends: Vec<usize>,
    /// Secrets that were found with the help of pieces since given out.
    found: Vec<Range<usize>>,
}

impl LineMasker {
    pub fn new(redactor: &Redactor, wrap_widths: &'static [usize]) -> Self {
        Self {
            redactor: redactor.clone(),
            learned: Vec::new(),
            wrap_widths,
            wrapped: Wrapped::default(),
            is_in_private_key: false,
            lines: String::new(),
            masked: String::new(),
        }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The secrets that the log itself gave by name.
    pub fn learned(&self) -> &[String] {
        &self.learned
    }

    /// `line` is without its line break.
    pub fn push(&mut self, line: &str) {
        let is_base64 = || line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let is_of_key = self.is_in_private_key && is_base64();
        self.is_in_private_key = is_of_key || (line.trim_end().ends_with("PRIVATE KEY-----") && line.contains("BEGIN"));
        let line = if is_of_key { MASK } else { line };
        let goes_on = self.wrap_widths.iter().any(|&width| line.len() >= width && line.chars().count() == width);
        if !goes_on && self.wrapped.ends.is_empty() {
            return self.lines.extend([line, "\n"]);
        }
        self.wrapped.joined += line;
        self.wrapped.ends.push(self.wrapped.joined.len());
        if !goes_on {
            self.finish();
        } else if self.wrapped.joined.len() > MOST_HELD {
            self.give_out_pieces(self.wrapped.joined.len() - STILL_HELD);
        }
    }

    /// The line that is held back, if any, is over.
    pub fn finish(&mut self) {
        self.give_out_pieces(usize::MAX);
    }

    /// The whole lines since the last call, masked.
    pub fn take(&mut self) -> String {
        self.mask_lines();
        std::mem::take(&mut self.masked)
    }

    /// Gives out the pieces that end by `limit`.
    fn give_out_pieces(&mut self, limit: usize) {
        self.mask_lines();
        let Wrapped { joined, ends, mut found } = std::mem::take(&mut self.wrapped);
        found.extend(self.redactor.secrets_in(&joined));
        if !found.is_empty() {
            self.learn(&joined);
            found.extend(self.redactor.secrets_in(&joined));
        }
        let mut start = 0;
        for &end in ends.iter().take_while(|&&end| end <= limit) {
            let inside = within(&found, start..end);
            self.masked.extend([&replace_ranges(&joined[start..end], inside, MASK), "\n"]);
            start = end;
        }
        self.wrapped = Wrapped {
            found: within(&found, start..joined.len()),
            ends: ends.iter().filter(|&&end| end > limit).map(|end| end - start).collect(),
            joined: joined[start..].to_owned(),
        };
    }

    fn mask_lines(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        if self.redactor.secrets_in(&lines).is_empty() {
            self.masked += &lines;
        } else {
            self.learn(&lines);
            self.masked += &self.redactor.mask(&lines);
        }
    }

    /// A value that was printed by name may also be printed without it.
    fn learn(&mut self, text: &str) {
        if self.learned.len() < MOST_LEARNED {
            let mut news = self.redactor.news_in(text);
            news.dedup();
            news.truncate(MOST_LEARNED - self.learned.len());
            if !news.is_empty() {
                self.redactor = self.redactor.knowing(news.iter().cloned());
                self.learned.extend(news);
            }
        }
    }
}

/// The parts of the ranges that lie in `piece`, counted from its start.
fn within(ranges: &[Range<usize>], piece: Range<usize>) -> Vec<Range<usize>> {
    let parts = ranges.iter().map(|range| range.start.max(piece.start)..range.end.min(piece.end));
    parts.filter(|part| !part.is_empty()).map(|part| part.start - piece.start..part.end - piece.start).collect()
}
