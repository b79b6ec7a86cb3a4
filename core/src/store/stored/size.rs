//! Refuses a record that would take far more memory than its text: `{},` is a whole attempt.

use serde::Deserialize;
use serde::de::IgnoredAny;

const MAX_ATTEMPTS: usize = 100_000;
const MAX_VALUES: usize = 10_000_000;
/// A real attempt takes ten times as much.
const LEAST_BYTES_EACH: usize = 100;
/// So few cannot take much memory, whatever they are, so a usual record is read only once.
const FEW_VALUES: usize = 20_000;

/// The lists of a record, or of a line of its journal, with nothing in their items.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    captures: Vec<CaptureOutline>,
    capture: (IgnoredAny, CaptureOutline),
    plan: PlanOutline,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CaptureOutline {
    attempts: Vec<IgnoredAny>,
    passes: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlanOutline {
    variants: Vec<IgnoredAny>,
}

/// `outline` reads the same text. The error is a clause.
pub(crate) fn check_size(text: &str, outline: impl FnOnce() -> Result<Outline, String>) -> Result<(), String> {
    match memchr::memchr_iter(b',', text.as_bytes()).count() {
        ..FEW_VALUES => return Ok(()),
        MAX_VALUES.. => return Err(format!("it is over the limit of {MAX_VALUES} values")),
        _ => {}
    }
    let Outline { captures, capture, plan } = outline()?;
    let all = || captures.iter().chain([&capture.1]);
    let counts = [
        (all().map(|capture| capture.attempts.len()).sum(), "attempts"),
        (all().map(|capture| capture.passes.len()).sum(), "passes"),
        (captures.len(), "captures"),
        (plan.variants.len(), "variants"),
    ];
    let limit = MAX_ATTEMPTS.min(text.len() / LEAST_BYTES_EACH);
    for (count, things) in counts {
        if count > limit {
            return Err(format!("it lists {count} {things}, over the limit of {limit} for a record of its size"));
        }
    }
    Ok(())
}
