//! Numbers as spreadsheets write them back: read exactly, or refused.

/// Each message completes "the value, which …".
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NumberFault {
    #[error("is not a number of the kind that belongs there; correct or remove that line")]
    Malformed,
    #[error("is too large; correct or remove that line")]
    TooLarge,
    #[error("a spreadsheet has rounded; use the file as rocprofv3 wrote it")]
    Rounded,
    #[error("may be a fraction or a count of thousands; save it without thousands separators")]
    Ambiguous,
}

#[inline]
pub(super) fn integer(field: &[u8]) -> Result<u64, NumberFault> {
    plain_integer(field).map_or_else(|| saved_integer(field), Ok)
}

/// Up to 19 digits and nothing else, as nearly every field is.
#[inline]
fn plain_integer(field: &[u8]) -> Option<u64> {
    if !(1..20).contains(&field.len()) {
        return None;
    }
    let (words, rest) = field.as_chunks();
    let value = words.iter().try_fold(0, |value, word| Some(value * 100_000_000 + eight_digits(*word)?))?;
    rest.iter().try_fold(value, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + u64::from(digit))
    })
}

/// Joins neighbouring digits, then pairs, then fours, all within one word.
#[inline]
fn eight_digits(text: [u8; 8]) -> Option<u64> {
    let digits = u64::from_le_bytes(text) ^ 0x3030_3030_3030_3030;
    if (digits | digits.wrapping_add(0x0606_0606_0606_0606)) & 0xF0F0_F0F0_F0F0_F0F0 != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some(fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xFFFF_FFFF)
}

/// A counter's value. The profilers write `nan` or `inf` for a derived one whose divisor was zero.
#[inline]
pub(super) fn measurement(field: &[u8], point_may_group: bool) -> Result<f64, NumberFault> {
    if let Some(whole) = plain_integer(field.strip_suffix(b".000000").unwrap_or(field)) {
        return Ok(whole as f64);
    }
    let text = str::from_utf8(field).map_err(|_| NumberFault::Malformed)?;
    match text.parse::<f64>() {
        Ok(_) if text.ends_with(char::is_alphabetic) => Ok(f64::NAN),
        Ok(value) if value.is_finite() && !point_may_group && !text.contains('E') => Ok(value),
        _ => decimal(text, point_may_group),
    }
}

#[cold]
fn saved_integer(field: &[u8]) -> Result<u64, NumberFault> {
    let text = String::from_utf8_lossy(field);
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
        return exact_scientific(mantissa, exponent);
    }
    let plain = without_grouping(&text, true)?;
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    if fraction.bytes().any(|digit| digit != b'0') {
        return Err(NumberFault::Malformed);
    }
    whole.parse().map_err(|_| NumberFault::TooLarge)
}

/// A whole number with an exponent, provided that every digit is still written.
fn exact_scientific(mantissa: &str, exponent: &str) -> Result<u64, NumberFault> {
    let places: usize = exponent.parse().map_err(|_| NumberFault::Malformed)?;
    let (whole, decimals) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    if whole.is_empty() || !whole.bytes().chain(decimals.bytes()).all(|b| b.is_ascii_digit()) {
        return Err(NumberFault::Malformed);
    }
    let (moved, fraction) = decimals.split_at_checked(places).ok_or(NumberFault::Rounded)?;
    if fraction.bytes().any(|digit| digit != b'0') {
        return Err(NumberFault::Malformed);
    }
    format!("{whole}{moved}").parse().map_err(|_| NumberFault::TooLarge)
}

pub(super) fn decimal(text: &str, point_may_group: bool) -> Result<f64, NumberFault> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent: i32 = exponent.parse().map_err(|_| NumberFault::Malformed)?;
    let mantissa = without_grouping(mantissa, point_may_group && exponent == 0)?;
    // rocprofv3 writes a small `e`. A spreadsheet writes a capital, and drops digits.
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    if text.contains('E') && usize::try_from(exponent).is_ok_and(|places| places > decimals) {
        return Err(NumberFault::Rounded);
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    let value: f64 = format!("{sign}{mantissa}e{exponent}").parse().map_err(|_| NumberFault::Malformed)?;
    if value.is_finite() { Ok(value) } else { Err(NumberFault::TooLarge) }
}

/// Digits with at most a decimal point, from a number in any locale's separators.
fn without_grouping(text: &str, point_may_group: bool) -> Result<String, NumberFault> {
    let text = text.trim();
    let text = text.strip_prefix('+').unwrap_or(text);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let leads_groups = |part: &str| is_digits(part) && part.len() <= 3 && !part.starts_with('0');

    // The last point or comma is the decimal mark, unless there are several like it.
    let mark = text.chars().rfind(|c| matches!(c, '.' | ','));
    let mark = mark.filter(|&mark| text.matches(mark).count() == 1);
    let (whole, fraction) = mark.and_then(|mark| text.split_once(mark)).unwrap_or((text, "0"));
    if !is_digits(fraction) {
        return Err(NumberFault::Malformed);
    }
    if fraction.len() == 3 && leads_groups(whole) && (point_may_group || mark == Some(',')) {
        return Err(NumberFault::Ambiguous);
    }
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let sound = match groups.as_slice() {
        [digits] => is_digits(digits),
        [first, rest @ ..] => leads_groups(first) && rest.iter().all(|group| is_digits(group) && group.len() == 3),
        [] => false,
    };
    match (sound, mark) {
        (false, _) => Err(NumberFault::Malformed),
        (true, None) => Ok(groups.concat()),
        (true, Some(_)) => Ok(format!("{}.{fraction}", groups.concat())),
    }
}

#[cfg(test)]
mod tests {
    use super::NumberFault::*;
    use super::*;

    #[test]
    fn integers_are_exact_or_refused() {
        for (text, expected) in [
            ("8819330200067564", Ok(8_819_330_200_067_564)),
            ("18446744073709551615", Ok(u64::MAX)),
            ("18446744073709551616", Err(TooLarge)),
            ("1024.0", Ok(1024)),
            ("1024,00", Ok(1024)),
            ("1,048,576", Ok(1_048_576)),
            ("1.048.576", Ok(1_048_576)),
            ("1\u{a0}024", Ok(1024)),
            ("1,024.00", Ok(1024)),
            ("1.000", Err(Ambiguous)),
            ("1,024", Err(Ambiguous)),
            ("1.550151853029637E+15", Ok(1_550_151_853_029_637)),
            ("1.23E+15", Err(Rounded)),
            ("8,81933E+15", Err(Rounded)),
            ("1.5", Err(Malformed)),
            ("1,2,3", Err(Malformed)),
            ("-1", Err(Malformed)),
            ("", Err(Malformed)),
        ] {
            assert_eq!(integer(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn decimals_are_exact_or_refused() {
        for (text, point_may_group, expected) in [
            ("16384.000000", false, Ok(16384.0)),
            ("0.00000000e+00", true, Ok(0.0)),
            ("3.25956147e+11", false, Ok(3.259_561_47e11)),
            ("0.00E+00", false, Ok(0.0)),
            ("1.5E-05", false, Ok(1.5e-5)),
            ("-12,5", true, Ok(-12.5)),
            ("0,125", true, Ok(0.125)),
            ("1.234,5", true, Ok(1234.5)),
            ("12.688", false, Ok(12.688)),
            ("12.688", true, Err(Ambiguous)),
            ("16,384", false, Err(Ambiguous)),
            ("3.26E+11", false, Err(Rounded)),
            ("1e999", false, Err(TooLarge)),
            ("NaN", false, Err(Malformed)),
        ] {
            assert_eq!(decimal(text, point_may_group), expected, "{text}");
        }
    }
}
