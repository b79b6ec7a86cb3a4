//! The figures that a target prints, read from its log.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex_lite::{Regex, escape};

use crate::model::figures::{Figures, Source};
use crate::process::log::LEFT_OUT;

/// Each figure is the number in the last line that has its text.
pub(super) fn read_printed(log: &Path, printed: &IndexMap<String, String>, figures: &mut Figures) {
    for (id, text) in printed {
        let lines = File::open(log).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
        match last_number(text, lines) {
            Some(Ok(value)) => figures.set(id, value, Source::Stated),
            Some(Err(written)) => figures.set_unknown(id, format!("the target printed {written}, which is ambiguous")),
            None => figures.set_unknown(id, format!("the target printed no line with {text:?}")),
        }
    }
}

/// `text` has `{}` in the number's place. The error is a number whose comma could be a decimal one.
fn last_number(text: &str, lines: impl Iterator<Item = String>) -> Option<Result<f64, String>> {
    static GROUPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[-+]?\d{1,3}(,\d{3})+(\.\d+|,\d{3})$").expect("the pattern is valid"));
    let (before, after) = text.split_once("{}")?;
    let (before, after) = (before.trim(), after.trim());
    let number = r"\s*([-+]?\d(?:[\d,]*\d)?(?:\.\d+)?(?:[eE][-+]?\d+)?)\s*";
    let pattern = Regex::new(&format!("{}{number}{}", escape(before), escape(after))).ok()?;
    let written = lines.fold(None, |last, line| match line.contains(before) && line.contains(after) {
        // The true last one may be among the lines that a full log left out.
        _ if line.starts_with(LEFT_OUT) => None,
        true => pattern.captures(&line).map(|found| found[1].to_owned()).or(last),
        false => last,
    })?;
    let digits = if GROUPED.is_match(&written) { written.replace(',', "") } else { written.clone() };
    Some(digits.parse().map_err(|_| written))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_figure_is_its_last_number_and_a_doubtful_comma_gives_none() {
        let read = |log: &str| last_number("{} GFLOP/s", log.lines().map(str::to_owned));
        assert_eq!(read("warm-up 3 GFLOP/s\nn=4, 1.5e3 GFLOP/s\ndone"), Some(Ok(1500.0)));
        assert_eq!(read("12,345.5 GFLOP/s"), Some(Ok(12_345.5)));
        assert_eq!(read("12,345 GFLOP/s"), Some(Err("12,345".to_owned())));
        assert_eq!(read("many GFLOP/s"), None);
    }
}
