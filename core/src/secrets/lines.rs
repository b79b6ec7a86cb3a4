//! Masks a log as it comes, also where a long line was wrapped in the middle of a secret.

use super::redactor::Redactor;

/// Bounds the cost of a log that prints a new secret on every line. Each is still masked where it is named.
const MOST_LEARNED: usize = 64;

pub(crate) struct LineMasker {
    redactor: Redactor,
    learned: usize,
    /// A line of just so many characters goes on in the next one.
    wrap_widths: &'static [usize],
    /// The end of a wrapped line, with its width.
    held: Option<(String, usize)>,
    /// Whole lines, not yet masked.
    lines: String,
    masked: String,
}

impl LineMasker {
    pub fn new(redactor: &Redactor, wrap_widths: &'static [usize]) -> Self {
        Self {
            redactor: redactor.clone(),
            learned: 0,
            wrap_widths,
            held: None,
            lines: String::new(),
            masked: String::new(),
        }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// `line` is without its line break.
    pub fn push(&mut self, line: &str) {
        let wraps_at = self.wrap_widths.iter().copied().find(|&it| line.len() >= it && line.chars().count() == it);
        let Some((start, width)) = self.held.take() else {
            match wraps_at {
                Some(width) => self.held = Some((line.to_owned(), width)),
                None => self.lines.extend([line, "\n"]),
            }
            return;
        };
        self.mask_lines();
        let joined = start + line;
        // Until the line ends, its last value may be only the start of one.
        if wraps_at.is_none() {
            self.learn(&joined);
        }
        let masked = self.redactor.mask(&joined).into_owned();
        let starts: Vec<usize> = masked.char_indices().map(|(at, _)| at).step_by(width).collect();
        // Two pieces are held, since the last may be too short to hold the start of a secret.
        let given_out = if wraps_at.is_some() { starts.len().saturating_sub(2) } else { starts.len() };
        let start_of = |piece: usize| starts.get(piece).copied().unwrap_or(masked.len());
        for piece in 0..given_out {
            self.masked.extend([&masked[start_of(piece)..start_of(piece + 1)], "\n"]);
        }
        self.held = wraps_at.map(|_| (masked[start_of(given_out)..].to_owned(), width));
    }

    /// No more will come, so a line that is held back is over.
    pub fn finish(&mut self) {
        if self.held.is_some() {
            self.push("");
        }
    }

    /// The whole lines since the last call, masked.
    pub fn take(&mut self) -> String {
        self.mask_lines();
        std::mem::take(&mut self.masked)
    }

    fn mask_lines(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        if self.redactor.mask(&lines) == lines {
            self.masked += &lines;
        } else {
            self.learn(&lines);
            self.masked += &self.redactor.mask(&lines);
        }
    }

    /// A value that was printed by name may later be printed without it.
    fn learn(&mut self, text: &str) {
        if self.learned < MOST_LEARNED {
            let mut news = self.redactor.news_in(text);
            news.dedup();
            news.truncate(MOST_LEARNED - self.learned);
            self.learned += news.len();
            if !news.is_empty() {
                self.redactor = self.redactor.knowing(news);
            }
        }
    }
}
