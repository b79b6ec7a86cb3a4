//! The figures that a target prints, read from its log. A number that can be read in two ways is not read at all.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex_lite::{Regex, escape};

use crate::process::LEFT_OUT;
use rgp_capture_model::{Figures, Source};

/// What groups digits in threes, and never marks a fraction.
const GROUPERS: &str = "_'’\u{a0}\u{2009}\u{202f}";

/// Each figure is the number in the last line that has its text.
pub(crate) fn read_printed(log: &Path, printed: &IndexMap<String, String>, figures: &mut Figures) {
    for (id, text) in printed {
        let lines =
            File::open(log).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
        match last_number(text, lines.map(|line| String::from_utf8_lossy(&line).into_owned())) {
            Some(Ok(value)) => figures.set(id, value, Source::Stated),
            Some(Err(written)) => figures.set_unknown(
                id,
                format!(
                    "the target printed {written:?}, which is not plainly one number. Print it another way, or give \
                     the text on both sides of it"
                ),
            ),
            None => figures.set_unknown(id, format!("the target printed no line with {text:?}")),
        }
    }
}

/// `text` has `{}` in the number's place. The error is what was printed there instead.
fn last_number(text: &str, lines: impl Iterator<Item = String>) -> Option<Result<f64, String>> {
    let (before, after) = text.split_once("{}")?;
    let (before, after) = (before.trim(), after.trim());
    let pattern = pattern(before, after)?;
    // `{} s` also fits `10 steps`, which counts only if no line has the text as whole words.
    let (mut as_words, mut inside_words) = (None, None);
    for line in lines {
        if line.starts_with(LEFT_OUT) {
            // The true last one may be among the lines that a full log left out.
            (as_words, inside_words) = (None, None);
        } else if line.contains(before) && line.contains(after) {
            let is_in_a_word = |at: usize| {
                line[..at].ends_with(|c: char| c.is_ascii_alphabetic())
                    && line[at..].starts_with(|c: char| c.is_ascii_alphabetic())
            };
            let found = pattern.captures_iter(&line).filter_map(|found| {
                let (whole, number) = found.get(0).zip(found.get(1))?;
                let is_cut = (!before.is_empty() && is_in_a_word(whole.start()))
                    || (!after.is_empty() && is_in_a_word(whole.end()));
                Some((is_cut, number.range()))
            });
            if let Some((is_cut, number)) = found.min_by_key(|(is_cut, _)| *is_cut) {
                *(if is_cut { &mut inside_words } else { &mut as_words }) = Some((line, number));
            }
        }
    }
    let (line, number) = as_words.or(inside_words)?;
    // Where the plan gives no text, only the line can tell where the number ends.
    let left = if before.is_empty() { &line[..number.start] } else { "" };
    let right = if after.is_empty() { &line[number.end..] } else { "" };
    Some(read_between(left, &line[number], right))
}

/// It takes all that looks like a number, so that a doubtful one in the last line never gives way to an earlier line's.
fn pattern(before: &str, after: &str) -> Option<Regex> {
    let is_enclosed = !before.is_empty() && !after.is_empty();
    let (lead, joiners) = if is_enclosed { ("[<>~,]?", r" :/±^×+\-xhm") } else { ("", "") };
    let digits = format!(r"\.?\d(?:[\d.,{GROUPERS}{joiners}]*\d)?\.?(?:[eE][-+]?\d+)?");
    let number = format!(r"({lead}[-+−]?(?:{digits}|\b(?i:nan|inf|infinity)\b))");
    // `size 1 {}` must not fit `size 16`.
    let gap = |edge: Option<char>| match edge {
        None => "",
        Some('0'..='9') => r"\s+",
        Some(_) => r"\s*",
    };
    let (first_gap, second_gap) = (gap(before.chars().next_back()), gap(after.chars().next()));
    Regex::new(&[&escape(before), first_gap, &number, second_gap, &escape(after)].concat()).ok()
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

fn read_between(left: &str, written: &str, right: &str) -> Result<f64, String> {
    // `run1-250`, `0x10`, `...5`, `<5`, ` ,5`, `1:30`, `10^3`, and the error in `12 ± 3`.
    static JOINED_ON_LEFT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?:[\w.<≤–—^]|(?:^|\s),|\b\d+[:/×*]|(?:±|\+/?-)\s*)$"));
    // `0x1F`, `1m30s`, `1:30`, `10-20`, `1.5D+03`, `1.5 × 10^3`, and a multiplier, as in `1.5k`.
    static JOINED_ON_RIGHT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?:x[\da-fA-F]|[A-Za-z:/^*–-][-+]?\d| ?[×x*] ?10\^|[kKMGT]\b)"));

    // Dots that lead up to a number with a point of its own are no part of it.
    let (left, number) = match written.strip_prefix('.').filter(|rest| left.ends_with('.') && rest.contains('.')) {
        Some(number) => ("", number),
        None => (left, written),
    };
    let follows_a_dash = left.ends_with('-') && number.starts_with('-');
    // `1 234.5` may be one number or two.
    let ends_in_a_group = compile(r"(?:^|[^\w.])\d{1,3} $");
    let starts_with_a_group = compile(r"^\d{3}(?:\D|$)");
    let is_spaced = |first: &str, second: &str| ends_in_a_group.is_match(first) && starts_with_a_group.is_match(second);
    let is_joined = follows_a_dash
        || JOINED_ON_LEFT.is_match(left)
        || JOINED_ON_RIGHT.is_match(right)
        || is_spaced(left, number)
        || right.strip_prefix(' ').is_some_and(|next| is_spaced(&format!("{number} "), next));

    // A single comma with no fraction after it could be a decimal one.
    let grouped =
        compile(&format!(r"^[-+−]?\d{{1,3}}(?:(?:,\d{{3}})+(?:\.\d+|,\d{{3}})|(?:[ {GROUPERS}]\d{{3}})+(?:\.\d+)?)$"));
    let is_grouped = grouped.is_match(number);
    let digits = number.replace('−', "-").replace(|c| is_grouped && (c == ',' || c == ' ' || GROUPERS.contains(c)), "");
    digits.parse().ok().filter(|value: &f64| value.is_finite() && !is_joined).ok_or_else(|| {
        const MOST_SHOWN: usize = 12;
        let (left, right) = if is_joined { (left, right) } else { ("", "") };
        let left = &left[left.ceil_char_boundary(left.len().saturating_sub(MOST_SHOWN))..];
        format!("{left}{number:.40}{right:.MOST_SHOWN$}").trim().to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, log: &str) -> Option<Result<f64, String>> {
        last_number(text, log.lines().map(str::to_owned))
    }

    #[test]
    fn a_plain_number_is_read_from_the_last_line_that_has_the_text() {
        for (text, log, value) in [
            ("{} ms", "warm-up 3 ms\nn=4, 1.5e3 ms\nmany ms", 1500.0),
            ("{} ms", ".5 ms", 0.5),
            ("{} ms", "t=-.5ms", -0.5),
            ("{} ms", "5. ms", 5.0),
            ("{} ms", "−2 ms", -2.0),
            ("{} ms", "12,345.5 ms", 12_345.5),
            ("{} ms", "1_000 ms", 1000.0),
            ("{} ms", "1'234'567 ms", 1_234_567.0),
            ("{} ms", "1\u{202f}234.5 ms", 1234.5),
            ("{} ms", "4096 234.5 ms", 234.5),
            ("{} ms", "run1 250 ms", 250.0),
            ("{} ms", "1   250 ms", 250.0),
            ("{} ms", "gpu0:12.5 ms", 12.5),
            ("{} ms", "gemm,12.5 ms", 12.5),
            ("{} ms", "gemm.....12.5 ms", 12.5),
            ("{} ms", "7 msec", 7.0),
            ("{} s", "10 steps in 2.5 s\n20 steps", 2.5),
            ("time: {}", "time: 3\nruntime: 9", 3.0),
            ("time: {}", "time: 1.5ms, 2 runs", 1.5),
            ("time: {}", "time: 15.", 15.0),
            ("time: {} ms", "time: 1 234.5 ms", 1234.5),
            ("run1-{} us", "run1-250 us", 250.0),
            ("size 1 {}", "size 1 4\nsize 16 9", 4.0),
        ] {
            assert_eq!(read(text, log), Some(Ok(value)), "{text} in {log}");
        }
        assert_eq!(read("{} GFLOP/s", "many GFLOP/s"), None);
    }

    #[test]
    fn a_doubtful_number_gives_neither_a_part_of_itself_nor_an_earlier_one() {
        let anywhere = "1 234,5|12,345|1,5|1.234,5|1.2.3|1_0|10-20|1:30.5|1/2|0x10|1m30|2×10^3|nan|-inf|1e999";
        for (text, others) in [
            ("{} us", "1 234.5|run1-250|--5|gemm...5|fp16|<0.1|12 ± 3|12 +/- 3|,5"),
            ("t: {}", "1 234.5|1.5k|0xFF|1.5D+03"),
            ("t: {} us", "<0.1|12 ± 3|,5|1 23"),
        ] {
            for written in anywhere.split('|').chain(others.split('|')) {
                let found = read(text, &format!("t: 7 us\nt: {written} us"));
                assert!(matches!(&found, Some(Err(shown)) if shown.contains(written)), "{text} {written}: {found:?}");
            }
        }
    }
}
