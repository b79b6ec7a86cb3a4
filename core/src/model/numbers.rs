//! Numbers as the terminal and the window show them.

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

pub fn with_unit(value: f64, unit: &str) -> String {
    format!("{}{}{unit}", figure(value), if unit == "%" { "" } else { " " })
}

pub fn duration(ns: f64) -> String {
    match ns {
        ..1e3 => with_unit(ns, "ns"),
        ..1e6 => with_unit(ns / 1e3, "µs"),
        ..1e9 => with_unit(ns / 1e6, "ms"),
        _ => with_unit(ns / 1e9, "s"),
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

/// A kilobyte is 1,024 bytes, as for LDS.
pub fn size(bytes: f64) -> String {
    match bytes {
        ..1024.0 => with_unit(bytes.round(), "B"),
        ..1_048_576.0 => with_unit(bytes / 1024.0, "KB"),
        ..1_073_741_824.0 => with_unit(bytes / 1_048_576.0, "MB"),
        _ => with_unit(bytes / 1_073_741_824.0, "GB"),
    }
}

/// A figure in its unit. Times and sizes are scaled.
pub fn quantity(value: f64, unit: &str) -> String {
    match unit {
        "" => figure(value),
        "ns" => duration(value),
        "B" => size(value),
        _ => with_unit(value, unit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_and_never_round_to_nothing() {
        let shown = [0.0, 0.004, 1.234, 12.34, 99.99, -1234.5, 325_956_147_421.0].map(figure);
        assert_eq!(shown, ["0", "<0.01", "1.23", "12.3", "100", "-1,234", "325,956,147,421"]);
        assert_eq!([duration(999.0), duration(839_765.0)], ["999 ns", "840 µs"]);
    }
}
