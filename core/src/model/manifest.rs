//! A session's record: its captures, and the work that they still owe.

use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::attempt::{Attempt, Preparation};
use super::cause::Cause;
use super::comparability::comparability;
use super::plan::{Mode, Plan};
use super::system::Suite;

pub const MANIFEST_FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    pub format: u32,
    /// The session's folder, as an absolute path.
    pub session: String,
    pub name: String,
    #[schemars(with = "String")]
    pub created: Timestamp,
    pub origin: Origin,
    #[serde(default)]
    pub note: String,
    pub simulated: bool,
    /// As last run, with secrets masked.
    pub plan: Plan,
    /// Where the plan's relative paths start.
    pub plan_folder: Option<String>,
    /// These three repeat the latest attempt's.
    pub suite: Suite,
    pub driver: Option<String>,
    pub gpu: Option<String>,
    /// How the good captures differ in ways that could mislead; empty when they do not.
    pub comparability: Vec<String>,
    pub captures: Vec<Capture>,
    #[serde(default)]
    pub preparations: Vec<Preparation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Captured,
    Replayed,
    Imported,
}

impl Origin {
    pub const ALL: [Self; 3] = [Self::Captured, Self::Replayed, Self::Imported];

    pub fn id(self) -> &'static str {
        match self {
            Self::Captured => "captured",
            Self::Replayed => "replayed",
            Self::Imported => "imported",
        }
    }
}

/// One variant in one mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capture {
    pub variant: String,
    #[serde(serialize_with = "mode_id", deserialize_with = "mode_from_id")]
    #[schemars(with = "String")]
    pub mode: Mode,
    /// Derived from the attempts.
    pub status: Status,
    /// The plan no longer lists it. It keeps its traces and owes nothing.
    #[serde(default)]
    pub retired: bool,
    /// The counters of each run that it needs; empty when it is a single run.
    #[serde(default)]
    pub passes: Vec<Vec<String>>,
    pub attempts: Vec<Attempt>,
}

fn mode_id<S: Serializer>(mode: &Mode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(mode.id())
}

fn mode_from_id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Mode, D::Error> {
    let id = String::deserialize(deserializer)?;
    let mode = Mode::ALL.into_iter().find(|mode| mode.id() == id);
    mode.ok_or_else(|| serde::de::Error::custom(format!("unknown mode {id:?}")))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Captured,
    Failed,
    Cancelled,
    /// Never run, or its trace has gone.
    Pending,
}

impl Status {
    pub fn id(self) -> &'static str {
        match self {
            Self::Captured => "captured",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Pending => "pending",
        }
    }
}

impl Capture {
    pub fn new(variant: impl Into<String>, mode: Mode) -> Self {
        Self {
            variant: variant.into(),
            mode,
            status: Status::Pending,
            retired: false,
            passes: Vec::new(),
            attempts: Vec::new(),
        }
    }

    /// Each run that the capture needs, with its latest attempt.
    pub fn runs(&self) -> impl Iterator<Item = (&[String], Option<&Attempt>)> {
        let single = self.passes.is_empty().then_some(&[][..]);
        let passes = single.into_iter().chain(self.passes.iter().map(Vec::as_slice));
        passes.map(|pass| (pass, self.attempts.iter().rev().find(|attempt| attempt.pass == pass)))
    }

    /// The runs without a good output.
    pub fn owed(&self) -> impl Iterator<Item = &[String]> {
        let lacking = self.runs().filter(|(_, latest)| !latest.is_some_and(Attempt::is_good));
        lacking.map(|(pass, _)| pass).filter(|_| !self.retired)
    }

    /// The attempts that count now.
    pub fn good_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.runs().filter_map(|(_, latest)| latest.filter(|attempt| attempt.is_good()))
    }

    /// `attempt 2`, or `pass 3, attempt 1`, for a place in `attempts`.
    pub fn attempt_name(&self, at: usize) -> String {
        let pass = self.attempts.get(at).map(|attempt| &attempt.pass);
        match self.passes.iter().position(|planned| Some(planned) == pass) {
            Some(place) if self.passes.len() > 1 => {
                let earlier = self.attempts.iter().take(at).filter(|other| Some(&other.pass) == pass);
                format!("pass {}, attempt {}", place + 1, earlier.count() + 1)
            }
            _ => format!("attempt {}", at + 1),
        }
    }

    /// Of its good outputs together.
    pub fn size(&self) -> Option<u64> {
        self.good_attempts().filter_map(|attempt| attempt.size).reduce(u64::saturating_add)
    }

    /// The attempt that explains the status: one that went wrong, or else the latest.
    pub fn telling_attempt(&self) -> Option<&Attempt> {
        let mut latest = self.runs().filter_map(|(_, latest)| latest);
        latest.find(|attempt| !attempt.is_good()).or(self.attempts.last())
    }

    pub(crate) fn derive_status(&self) -> Status {
        let of_run = |latest: Option<&Attempt>| match latest.map(|attempt| (attempt.is_good(), attempt.cause)) {
            Some((true, _)) => Status::Captured,
            Some((_, Some(Cause::Interrupted))) => Status::Cancelled,
            Some((_, Some(_))) => Status::Failed,
            Some((_, None)) | None => Status::Pending,
        };
        let worst_first = [Status::Failed, Status::Cancelled, Status::Pending];
        let worst = worst_first.into_iter().find(|status| self.runs().any(|(_, latest)| of_run(latest) == *status));
        worst.unwrap_or(Status::Captured)
    }

    /// Whether the next attempt should go down to one dispatch: an attempt with the plan's `count`
    /// lost its client, and that count has not worked since.
    pub fn needs_one_dispatch(&self, count: u32) -> bool {
        let at_this_count = self.attempts.iter().rev().filter(|attempt| attempt.dispatch.count == Some(count));
        let mut telling = at_this_count.filter(|attempt| attempt.cause.is_none_or(Cause::lost_its_client));
        count > 1 && telling.next().is_some_and(|attempt| attempt.cause.is_some())
    }
}

impl Manifest {
    /// An empty record. The store sets `session`.
    pub fn new(plan: &Plan, origin: Origin, created: Timestamp) -> Self {
        Self {
            format: MANIFEST_FORMAT,
            session: String::new(),
            name: plan.title().to_owned(),
            created,
            origin,
            note: String::new(),
            simulated: false,
            plan: plan.masked(),
            plan_folder: None,
            suite: Suite::default(),
            driver: None,
            gpu: None,
            comparability: Vec::new(),
            captures: Vec::new(),
            preparations: Vec::new(),
        }
    }

    /// Takes the plan as edited: new rows appear, and dropped ones stay only if they ever ran.
    pub fn adopt(&mut self, plan: &Plan) {
        let mut earlier: Vec<Option<Capture>> = self.captures.drain(..).map(Some).collect();
        let places: HashMap<(String, Mode), usize> = (earlier.iter().flatten().enumerate())
            .map(|(at, capture)| ((capture.variant.clone(), capture.mode), at))
            .collect();
        for variant in plan.expand() {
            for &mode in &plan.modes {
                let kept = places.get(&(variant.name.clone(), mode)).and_then(|&at| earlier[at].take());
                let capture = kept.unwrap_or_else(|| Capture::new(&variant.name, mode));
                self.captures.push(Capture { retired: false, ..capture });
            }
        }
        let dropped = earlier.into_iter().flatten().filter(|capture| !capture.attempts.is_empty());
        self.captures.extend(dropped.map(|capture| Capture { retired: true, ..capture }));
        self.plan = plan.masked();
        plan.title().clone_into(&mut self.name);
    }

    /// Brings everything that is derived from the attempts up to date.
    pub fn refresh(&mut self) {
        for capture in &mut self.captures {
            capture.status = capture.derive_status();
        }
        self.comparability = comparability(&self.captures);
        let attempts = || self.captures.iter().flat_map(|capture| &capture.attempts);
        self.simulated |= attempts().any(|attempt| attempt.system.simulated);
        if let Some(system) = attempts().max_by_key(|attempt| attempt.started).map(|attempt| &attempt.system) {
            (self.suite, self.driver, self.gpu) = (system.suite.clone(), system.driver.clone(), system.gpu.clone());
        }
    }

    /// How many captures a rerun would take.
    pub fn owed(&self) -> usize {
        self.captures.iter().filter(|capture| capture.owed().next().is_some()).count()
    }

    /// `3 captured · 1 failed`.
    pub fn tally(&self) -> String {
        let statuses = [Status::Captured, Status::Failed, Status::Cancelled, Status::Pending];
        let parts = statuses.into_iter().filter_map(|status| {
            let count = self.captures.iter().filter(|capture| capture.status == status).count();
            (count > 0).then(|| format!("{count} {}", status.id()))
        });
        parts.collect::<Vec<_>>().join(" · ")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::dispatch_window::DispatchWindow;

    fn attempt(cause: Option<Cause>, count: u32) -> Attempt {
        let output = cause.is_none().then(|| "trace.rgp".to_owned());
        Attempt {
            cause,
            output,
            dispatch: DispatchWindow { count: Some(count), ..DispatchWindow::default() },
            ..Attempt::default()
        }
    }

    #[test]
    fn a_lost_client_keeps_the_count_down_until_that_count_works() {
        let lost = Some(Cause::CollectFailed);
        for (history, expected) in [
            (vec![], false),
            (vec![(lost, 4)], true),
            (vec![(lost, 4), (Some(Cause::TargetCrashed), 1)], true),
            (vec![(lost, 4), (None, 4)], false),
            (vec![(lost, 8)], false),
            (vec![(Some(Cause::TargetCrashed), 4)], false),
        ] {
            let attempts = history.iter().map(|&(cause, count)| attempt(cause, count)).collect();
            let capture = Capture { attempts, ..Capture::new("a", Mode::Timing) };
            assert_eq!(capture.needs_one_dispatch(4), expected, "{history:?}");
        }
    }

    #[test]
    fn an_edited_plan_adds_rows_and_keeps_those_that_ran() {
        let plan = |names: &str| {
            let variants: Vec<_> = names.chars().map(|name| format!(r#"(name: "{name}")"#)).collect();
            ron::from_str::<Plan>(&format!("(variants: [{}])", variants.join(","))).unwrap()
        };
        let mut manifest = Manifest::new(&plan("abc"), Origin::Captured, Timestamp::UNIX_EPOCH);
        manifest.adopt(&plan("abc"));
        manifest.captures[0].attempts.push(attempt(Some(Cause::Stalled), 1));
        manifest.adopt(&plan("dc"));
        let rows: Vec<_> =
            manifest.captures.iter().map(|capture| (capture.variant.as_str(), capture.retired)).collect();
        assert_eq!(rows, [("d", false), ("c", false), ("a", true)]);
        assert_eq!(manifest.owed(), 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_rerun_owes_exactly_the_passes_without_a_good_output(
            history in prop::collection::vec((0..3usize, prop::option::of(0..Cause::ALL.len()), any::<bool>()), 0..12)
        ) {
            let passes: Vec<Vec<String>> = (0..3).map(|pass| vec![pass.to_string()]).collect();
            let mut capture = Capture { passes: passes.clone(), ..Capture::new("a", Mode::Counters) };
            let mut good = [false; 3];
            for (pass, cause, gone) in history {
                good[pass] = cause.is_none() && !gone;
                let ran = attempt(cause.map(|at| Cause::ALL[at]), 1);
                capture.attempts.push(Attempt { pass: passes[pass].clone(), output_missing: gone, ..ran });
            }
            let expected: Vec<&[String]> = (0..3).filter(|&pass| !good[pass]).map(|pass| &passes[pass][..]).collect();
            prop_assert_eq!(capture.derive_status() == Status::Captured, expected.is_empty());
            prop_assert_eq!(capture.owed().collect::<Vec<_>>(), expected);
        }
    }
}
