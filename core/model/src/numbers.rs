//! Numbers as the terminal and the window show them.

use crate::unit::Unit;

/// Three significant digits, or all of a whole number's, with thousands marked.
pub fn figure(value: f64) -> String {
    let size = value.abs();
    if value > 0.0 && value < 0.01 {
        // Rounding these to 0.00 would read as nothing at all.
        return "<0.01".to_owned();
    }
    if value.fract() != 0.0 && size < 99.95 {
        return format!("{value:.*}", if size < 9.995 { 2 } else { 1 });
    }
    let digits = format!("{size:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}

/// A power of ten in full, for an axis: `0.01` or `1,000`.
pub fn power_of_ten(value: f64) -> String {
    if value < 1.0 { format!("{value:.*}", -value.log10().round() as usize) } else { figure(value) }
}

fn with_symbol(value: f64, symbol: &str) -> String {
    format!("{} {symbol}", figure(value))
}

pub fn duration(ns: f64) -> String {
    // What would round to 1,000 takes the next unit.
    match ns {
        ..999.5 => with_symbol(ns, "ns"),
        ..999.5e3 => with_symbol(ns / 1e3, "µs"),
        ..999.5e6 => with_symbol(ns / 1e6, "ms"),
        _ => with_symbol(ns / 1e9, "s"),
    }
}

/// `0.048` as `4.8%`, and `0.21` as `21%`.
pub fn percent(fraction: f64) -> String {
    let percent = 100.0 * fraction;
    let decimals = match percent.abs() {
        ..0.095 => 2,
        ..9.95 => 1,
        _ => 0,
    };
    format!("{percent:.decimals$}%")
}

/// A size in the largest unit that fits. A kilobyte is 1,024 bytes, as for LDS.
pub fn size(bytes: f64) -> String {
    match bytes {
        ..1024.0 => with_symbol(bytes.round(), "B"),
        ..1_048_576.0 => with_symbol(bytes / 1024.0, "KB"),
        ..1_073_741_824.0 => with_symbol(bytes / 1_048_576.0, "MB"),
        _ => with_symbol(bytes / 1_073_741_824.0, "GB"),
    }
}

/// A figure in its unit. Times and sizes are scaled.
pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        // A figure that the target prints, such as an error, can be of any size.
        Unit::Count if value != 0.0 && value.abs() < 0.01 => format!("{value:.2e}"),
        Unit::Count => figure(value),
        Unit::Nanoseconds => duration(value),
        Unit::Bytes => size(value),
        Unit::Percent => figure(value) + unit.symbol(),
        Unit::Cycles if value == 1.0 => "1 cycle".to_owned(),
        Unit::Waves if value == 1.0 => "1 wave".to_owned(),
        _ => with_symbol(value, unit.symbol()),
    }
}

/// `-21.3%` for a ratio of 0.787.
pub fn signed_change(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_and_never_round_to_nothing() {
        let shown = [0.0, 0.004, 1.234, 12.34, 99.99, -1234.5, 325_956_147_421.0].map(figure);
        assert_eq!(shown, ["0", "<0.01", "1.23", "12.3", "100", "-1,234", "325,956,147,421"]);
        assert_eq!([duration(999.0), duration(839_765.0)], ["999 ns", "840 µs"]);
        assert_eq!([duration(999_800.0), quantity(1.0, Unit::Cycles)], ["1.00 ms", "1 cycle"]);
    }
}
