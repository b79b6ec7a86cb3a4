//! The variant table's rows: the plan as it is now, joined with what the session holds.

use std::collections::HashMap;

use rgp_capture_core::model::manifest::Manifest;
use rgp_capture_core::model::plan::Mode;
use rgp_capture_core::model::variants::identical_variants;

use super::{Draft, Footing};

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub variant: String,
    pub mode: Mode,
    /// With secrets masked.
    pub differs_by: String,
    /// Its place in the plan's variants, unless the plan lists none.
    pub source: Option<usize>,
    /// Its place in the session's captures.
    pub capture: Option<usize>,
    /// The session has it, and the plan no longer does.
    pub is_retired: bool,
    /// Another variant that would run the very same thing.
    pub twin: Option<String>,
}

#[derive(Default)]
pub struct Rows {
    pub all: Vec<Row>,
    /// How many a rerun would take.
    pub owed: usize,
    pub captured: usize,
    /// There are several traces, and how each was taken is on record. Of a bare trace it is not.
    pub can_be_compared: bool,
    /// The session's statuses, counted.
    pub tally: String,
    pub comparability: Vec<String>,
    /// In characters.
    pub longest_name: usize,
    by_variant: HashMap<String, Vec<usize>>,
}

impl Rows {
    pub fn of(draft: &Draft, session: Option<&Manifest>) -> Self {
        let (plan, is_foreign) = (&draft.file.plan, draft.footing == Footing::Foreign);
        let captures = session.map_or(&[][..], |session| &session.captures);
        let mut places: HashMap<_, _> =
            captures.iter().enumerate().map(|(at, capture)| ((capture.variant.clone(), capture.mode), at)).collect();
        let variants = plan.expand();
        let groups = identical_variants(&variants, |variant| variant.program.clone());
        let twins: HashMap<&String, &String> =
            groups.iter().flat_map(|names| names.iter().zip(names.iter().cycle().skip(1))).collect();

        let mut all = Vec::new();
        let masked = plan.masked().expand();
        let recorded = session.map_or_else(|| vec![None; masked.len()], |session| session.recorded_names(&masked));
        for ((variant, masked), recorded) in variants.iter().zip(masked).zip(recorded) {
            let recorded = recorded.unwrap_or_default();
            let is_extra = |mode: &Mode| {
                !plan.modes.contains(mode)
                    && places.get(&(recorded.clone(), *mode)).is_some_and(|at| captures[*at].extra)
            };
            let modes: Vec<Mode> = plan.modes.iter().copied().chain(Mode::ALL.into_iter().filter(is_extra)).collect();
            for mode in modes {
                all.push(Row {
                    variant: variant.name.clone(),
                    mode,
                    differs_by: masked.differs_by.clone(),
                    source: variant.source,
                    capture: places.remove(&(recorded.clone(), mode)),
                    is_retired: false,
                    twin: twins.get(&variant.name).filter(|_| !is_foreign).map(|twin| (*twin).clone()),
                });
            }
        }
        if is_foreign {
            all.retain(|row| row.capture.is_some());
        }
        // A row that the session has retired is owed again once the form has it back.
        let owes = |row: &&Row| {
            row.capture
                .and_then(|at| captures.get(at))
                .is_none_or(|capture| capture.retired || !capture.result().outstanding.is_empty())
        };
        let owed = all.iter().filter(owes).count();
        for (at, capture) in captures.iter().enumerate() {
            if !capture.attempts.is_empty() && places.contains_key(&(capture.variant.clone(), capture.mode)) {
                let (variant, mode) = (capture.variant.clone(), capture.mode);
                all.push(Row {
                    variant,
                    mode,
                    differs_by: String::new(),
                    source: None,
                    capture: Some(at),
                    is_retired: !is_foreign,
                    twin: None,
                });
            }
        }

        let mut by_variant: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, row) in all.iter().enumerate() {
            by_variant.entry(row.variant.clone()).or_default().push(at);
        }
        let captured = captures.iter().filter(|capture| capture.result().readable().next().is_some()).count();
        let mut good = captures.iter().flat_map(|capture| capture.result().readable());
        let can_be_compared = captured > 1 && good.all(|attempt| attempt.conditions.work.program.is_some());
        let longest_name = by_variant.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        Self {
            can_be_compared,
            longest_name,
            all,
            owed,
            captured,
            tally: session.map(Manifest::tally).unwrap_or_default(),
            comparability: session.map(Manifest::comparability).unwrap_or_default(),
            by_variant,
        }
    }

    pub fn position(&self, variant: &str, mode: Mode) -> Option<usize> {
        self.by_variant.get(variant)?.iter().copied().find(|at| self.all[*at].mode == mode)
    }

    /// Two variants may share a name until the plan is put right, and each must still show it.
    pub fn starts_variant(&self, at: usize) -> bool {
        let (row, above) = (&self.all[at], at.checked_sub(1).map(|above| &self.all[above]));
        row.is_retired || above.is_none_or(|above| (&above.variant, above.source) != (&row.variant, row.source))
    }

    pub fn first_of(&self, variant: &str) -> Option<usize> {
        self.by_variant.get(variant)?.first().copied()
    }
}
