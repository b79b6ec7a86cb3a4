//! Turns what a terminal would show into lines of text.
//!
//! Stripping escape codes is not enough: a Windows pseudo-console sends spaces as cursor moves
//! and repaints lines that it has already sent.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

pub(crate) const ROWS: u16 = 50;
/// Of a Windows pseudo-console: wide enough that none of the panel's lines wraps.
pub(crate) const CONSOLE_COLUMNS: u16 = 500;
/// A longer line goes on in the next one, so that memory stays flat.
pub(crate) const MAX_LINE_CHARS: usize = 16_000;
/// Cursor moves stop here, so that a few bytes cannot ask for a whole line of spaces.
const MAX_MOVE: usize = 1_000;

pub(crate) trait Lines {
    /// A finished line.
    fn line(&mut self, text: &str);
    /// An unfinished line, such as a progress bar, as the cursor goes back over it.
    fn overdrawn(&mut self, text: &str);
}

pub(crate) struct Decoder {
    utf8: encoding_rs::Decoder,
    text: String,
    parser: Parser,
    screen: Screen,
    /// Nothing has come since the last line feed.
    at_line_start: bool,
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            utf8: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            text: String::new(),
            parser: Parser::default(),
            screen: Screen::default(),
            at_line_start: true,
        }
    }
}

impl Decoder {
    pub(crate) fn feed(&mut self, bytes: &[u8], lines: &mut impl Lines) {
        const CANCEL_AND_LINE_FEED: &[u8] = b"\x18\n";
        self.text.clear();
        self.text.reserve(self.utf8.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.utf8.decode_to_string(bytes, &mut self.text, false);

        let mut painter = Painter { screen: &mut self.screen, lines };
        for piece in self.text.split_inclusive('\n') {
            let Some(line) = piece.strip_suffix('\n') else {
                self.parser.advance(&mut painter, piece.as_bytes());
                self.at_line_start = false;
                continue;
            };
            let plain = line.strip_suffix('\r').unwrap_or(line);
            let is_plain =
                plain.len() <= MAX_LINE_CHARS && plain.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
            if is_plain && self.at_line_start && painter.screen.on_fresh_row() {
                painter.whole_line(plain);
            } else {
                // Binary output can open an escape sequence that would swallow every later line.
                self.parser.advance(&mut painter, line.as_bytes());
                self.parser.advance(&mut painter, CANCEL_AND_LINE_FEED);
            }
            self.at_line_start = true;
        }
    }

    /// The line that the cursor is on, unless it was already given out.
    pub(crate) fn unfinished(&self) -> String {
        let text = self.screen.cursor_text();
        if self.screen.rows[self.screen.row].as_ref() == Some(&text) { String::new() } else { text }
    }

    pub(crate) fn finish(&mut self, lines: &mut impl Lines) {
        Painter { screen: &mut self.screen, lines }.give_out_row(false);
    }
}

struct Screen {
    /// What was given out for each row so far; `None` for a row not yet finished.
    rows: VecDeque<Option<String>>,
    row: usize,
    column: usize,
    /// The row that the cursor is on.
    cells: Vec<char>,
}

impl Default for Screen {
    fn default() -> Self {
        Self { rows: VecDeque::from([None]), row: 0, column: 0, cells: Vec::new() }
    }
}

impl Screen {
    fn on_fresh_row(&self) -> bool {
        self.rows[self.row].is_none() && self.cells.is_empty()
    }

    fn cursor_text(&self) -> String {
        // A wrapped line is known by its width, so it keeps the spaces at its end.
        if self.cells.len() >= MAX_LINE_CHARS {
            return self.cells.iter().collect();
        }
        let end = self.cells.iter().rposition(|cell| *cell != ' ').map_or(0, |last| last + 1);
        self.cells[..end].iter().collect()
    }

    fn enter(&mut self, row: usize) {
        self.row = row;
        if row >= self.rows.len() {
            self.rows.resize(row + 1, None);
        }
        if self.rows.len() > usize::from(ROWS) {
            self.rows.pop_front();
            self.row -= 1;
        }
        self.cells.clear();
        self.cells.extend(self.rows[self.row].iter().flat_map(|text| text.chars()));
    }
}

struct Painter<'a, L> {
    screen: &'a mut Screen,
    lines: &'a mut L,
}

impl<L: Lines> Painter<'_, L> {
    fn whole_line(&mut self, text: &str) {
        let text = text.trim_end_matches(' ');
        self.lines.line(text);
        self.screen.rows[self.screen.row] = Some(text.to_owned());
        self.screen.enter(self.screen.row + 1);
    }

    /// A repainted row is given out again only when its text has changed.
    fn give_out_row(&mut self, even_if_blank: bool) {
        let text = self.screen.cursor_text();
        let earlier = &mut self.screen.rows[self.screen.row];
        let is_news = match earlier {
            None => even_if_blank || !text.is_empty(),
            Some(earlier) => !text.is_empty() && *earlier != text,
        };
        if is_news {
            // A pseudo-console breaks a line at its margin, then goes back to write on.
            let wrapped = earlier.as_deref().filter(|earlier| earlier.chars().count() >= usize::from(CONSOLE_COLUMNS));
            self.lines.line(wrapped.and_then(|start| text.strip_prefix(start)).unwrap_or(&text));
            *earlier = Some(text);
        }
    }

    fn line_feed(&mut self) {
        self.give_out_row(true);
        self.screen.enter(self.screen.row + 1);
        self.screen.column = 0;
    }

    fn move_to(&mut self, row: usize, column: usize) {
        let row = row.min(usize::from(ROWS) - 1);
        if row != self.screen.row {
            self.give_out_row(false);
            self.screen.enter(row);
        } else if column == 0 && self.screen.column > 0 && !self.screen.cells.is_empty() {
            self.lines.overdrawn(&self.screen.cursor_text());
        }
        self.screen.column = column.min(MAX_MOVE.max(self.screen.cells.len()));
    }

    fn blank(&mut self, from: usize, to: usize) {
        for cell in self.screen.cells.iter_mut().take(to).skip(from) {
            *cell = ' ';
        }
    }
}

impl<L: Lines> Perform for Painter<'_, L> {
    fn print(&mut self, c: char) {
        if c.is_control() && c != '\t' {
            return;
        }
        if self.screen.column >= MAX_LINE_CHARS {
            self.line_feed();
        }
        let Screen { cells, column, .. } = self.screen;
        if let Some(cell) = cells.get_mut(*column) {
            *cell = c;
        } else {
            cells.resize(*column, ' ');
            cells.push(c);
        }
        *column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.line_feed(),
            b'\r' => self.move_to(self.screen.row, 0),
            b'\t' => self.print('\t'),
            b'\x08' => self.screen.column = self.screen.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: char) {
        if ignore || !intermediates.is_empty() {
            return;
        }
        let parameter =
            |at: usize| usize::from(params.iter().nth(at).and_then(|values| values.first()).copied().unwrap_or(0));
        let (first, steps) = (parameter(0), parameter(0).max(1));
        let Screen { row, column, .. } = *self.screen;
        match (action, first) {
            ('A', _) => self.move_to(row.saturating_sub(steps), column),
            ('B', _) => self.move_to(row + steps, column),
            ('C', _) => self.move_to(row, column + steps),
            ('D', _) => self.move_to(row, column.saturating_sub(steps)),
            ('E', _) => self.move_to(row + steps, 0),
            ('F', _) => self.move_to(row.saturating_sub(steps), 0),
            ('G', _) => self.move_to(row, steps - 1),
            ('d', _) => self.move_to(steps - 1, column),
            ('H' | 'f', _) => self.move_to(steps - 1, parameter(1).saturating_sub(1)),
            ('K' | 'J', 0) => self.screen.cells.truncate(column),
            ('K', 1) => self.blank(0, column + 1),
            ('K', _) => self.screen.cells.clear(),
            ('X', _) => self.blank(column, column + steps),
            ('J', 2) => {
                self.give_out_row(false);
                self.screen.cells.clear();
                for row in &mut self.screen.rows {
                    *row = None;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Default)]
    struct Seen {
        lines: Vec<String>,
        overdrawn: Vec<String>,
    }

    impl Lines for Seen {
        fn line(&mut self, text: &str) {
            self.lines.push(text.to_owned());
        }

        fn overdrawn(&mut self, text: &str) {
            self.overdrawn.push(text.to_owned());
        }
    }

    fn decode(bytes: &[u8], read_size: usize) -> Seen {
        let (mut decoder, mut seen) = (Decoder::default(), Seen::default());
        for chunk in bytes.chunks(read_size) {
            decoder.feed(chunk, &mut seen);
        }
        decoder.finish(&mut seen);
        seen
    }

    #[test]
    fn lines_read_as_a_terminal_shows_them() {
        let cases: [(&[u8], &[&str]); 7] = [
            (b"a\r\n\r\nb\tc\nlast", &["a", "", "b\tc", "last"]),
            (b"Waiting\x1b[K\x1b[1Cfor \x1b[32mGPU\x1b[0m\r\r\n", &["Waiting for GPU"]),
            (b"\r 10%\r 90%\r      \rdone\n", &["done"]),
            (b"one\r\ntwo\r\n\x1b[Hone\x1b[K\r\n\x1b[Ktwo\r\nthree\r\n", &["one", "two", "three"]),
            (b"one\x1b[3;1Hthree\x1b[2J\x1b[Hone\n", &["one", "three", "one"]),
            (b"\xff\x1b]never ended\nstill here\n", &["\u{fffd}", "still here"]),
            ("ядро 核\n".as_bytes(), &["ядро 核"]),
        ];
        for (bytes, expected) in cases {
            assert_eq!(decode(bytes, 1024).lines, expected);
        }
        assert_eq!(decode(b"\r 10%\r 90%\rdone\n", 1024).overdrawn, [" 10%", " 90%"]);
    }

    #[test]
    fn a_line_without_end_is_cut_into_pieces_and_none_is_lost() {
        let lengths: Vec<_> = decode(&vec![b'x'; 2 * MAX_LINE_CHARS + 5], 4096).lines.iter().map(String::len).collect();
        assert_eq!(lengths, [MAX_LINE_CHARS, MAX_LINE_CHARS, 5]);
    }

    #[test]
    fn a_line_that_a_pseudo_console_wraps_is_not_doubled() {
        let start = "x".repeat(500);
        assert_eq!(decode(format!("{start}\r\n\x1b[1;500Hxrest\r\n").as_bytes(), 64).lines, [&start, "rest"]);
    }

    #[test]
    #[ignore = "needs the real sample files"]
    fn a_recorded_pseudo_console_decodes_at_every_read_size() {
        let bytes = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/terminal/conpty-500-columns.bin"))
            .unwrap();
        for read_size in 1..=bytes.len() {
            let seen = decode(&bytes, read_size);
            assert_eq!(seen.lines[1], "Waiting for GPU application to connect...");
            assert_eq!(seen.lines[2], r"Connecting to process: C:\My Kernels\gemm.exe (PID: 4321)");
            assert!(seen.lines[5].ends_with(
                "2.9 / 2.9 MB   [INFO] [RGP Trace Source] (PID:4321) Successfully collected and dumped trace [77 HIP]"
            ));
            assert_eq!(
                seen.lines[6..],
                ["[Status] Done", r"Trace saved to: C:\My Captures\out.rgp", "Size: 3040870 bytes", "Done!"]
            );
            assert!(seen.overdrawn.iter().any(|bar| bar.ends_with("15%  0.4 / 2.9 MB")));
        }
    }

    fn fragment() -> impl Strategy<Value = Vec<u8>> {
        let known = [
            "text",
            " ",
            "\n",
            "\r\n",
            "\r",
            "核",
            "\x1b[K",
            "\x1b[3C",
            "\x1b[2A",
            "\x1b[60;2H",
            "\x1b[2J",
            "\x1b]0;t",
            "\x1bP",
            "\x08",
        ];
        prop_oneof![4 => prop::sample::select(known.to_vec()).prop_map(|text| text.as_bytes().to_vec()), 1 => prop::collection::vec(any::<u8>(), 1..4)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn lines_are_the_same_however_the_bytes_are_split(fragments in prop::collection::vec(fragment(), 1..120), read_size in 1..9usize) {
            let bytes = fragments.concat();
            prop_assert_eq!(decode(&bytes, read_size).lines, decode(&bytes, bytes.len()).lines);
        }
    }
}
