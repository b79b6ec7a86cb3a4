//! What a gate's session says: for each variant, the working tree's time against the revision's.

use serde::Serialize;

use super::{SIDE_KEY, SIDES};
use crate::analysis::verdicts::{GateOutcome, Method, Stopping, Verdict, in_rounds};
use crate::model::capture::{Capture, Status};
use crate::model::conditions::Sharing;
use crate::model::figures::id::TIME_NS;
use crate::model::kernel_name::{bare_name, short_name};
use crate::model::manifest::Manifest;
use crate::model::repeats::Repeats;
use crate::model::variants::IMPLIED_VARIANT;
use crate::runner::rounds::times;

/// From best to worst, so that the greatest stands for a whole gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateResult {
    Pass,
    Undecided,
    NotMeasured,
    Regression,
}

impl GateResult {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Pass => "no regression",
            Self::Undecided => "undecided",
            Self::NotMeasured => "could not measure",
            Self::Regression => "regression",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct GatePair {
    pub variant: String,
    pub result: GateResult,
    pub kernel: Option<String>,
    pub base_ns: Option<f64>,
    pub head_ns: Option<f64>,
    pub verdict: Option<Verdict>,
    /// Why it could not be measured.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct GateReport {
    pub result: GateResult,
    pub threshold_percent: f64,
    pub simulated: bool,
    pub session: String,
    pub gpu: Option<String>,
    /// The two commits. The working tree's says whether it had uncommitted changes.
    pub base: Option<String>,
    pub head: Option<String>,
    pub variants: Vec<GatePair>,
}

impl GateReport {
    pub fn of(manifest: &Manifest, threshold_percent: f64) -> Self {
        let (pairs, _) = manifest.captures.as_chunks::<2>();
        let method =
            Method::from(if manifest.plan.repeats == Repeats::Auto { Stopping::Auto } else { Stopping::Fixed });
        let variants: Vec<GatePair> =
            pairs.iter().map(|pair| judge(pair, method, pairs.len(), threshold_percent)).collect();
        let commit = |side: usize| manifest.captures.get(side)?.attempts.last()?.conditions.work.commit_title();
        Self {
            result: variants.iter().map(|pair| pair.result).max().unwrap_or(GateResult::NotMeasured),
            threshold_percent,
            simulated: manifest.simulated,
            session: manifest.session.clone(),
            gpu: manifest.gpu.clone(),
            base: commit(0),
            head: commit(1),
            variants,
        }
    }
}

fn judge(pair: &[Capture; 2], method: Method, comparisons: usize, threshold_percent: f64) -> GatePair {
    let reason = obstacle(pair);
    let samples = in_rounds(&pair.each_ref().map(|side| times(&side.result().verified)));
    let verdict = method.compare(&samples[0], &samples[1], comparisons).filter(|_| reason.is_none());
    let [base_ns, head_ns] = pair.each_ref().map(|side| side.figures.get(TIME_NS).copied());
    let name = pair[0].variant.strip_suffix(&format!("{SIDE_KEY}-{}", SIDES[0])).unwrap_or(&pair[0].variant);
    GatePair {
        variant: name.strip_suffix('-').unwrap_or(IMPLIED_VARIANT).to_owned(),
        result: match verdict.map(|verdict| verdict.gate(threshold_percent)) {
            Some(GateOutcome::Pass) => GateResult::Pass,
            Some(GateOutcome::Regression) => GateResult::Regression,
            Some(GateOutcome::Undecided) => GateResult::Undecided,
            None => GateResult::NotMeasured,
        },
        kernel: kernel_of(&pair[0]).map(str::to_owned),
        base_ns,
        head_ns,
        verdict,
        reason,
    }
}

fn kernel_of(side: &Capture) -> Option<&str> {
    Some(&side.result().verified.last()?.measurement()?.kernel.name)
}

/// Why the two sides' times say nothing of each other. None of these is ever a pass.
fn obstacle(pair: &[Capture; 2]) -> Option<String> {
    for (side, capture) in SIDES.iter().zip(pair) {
        let result = capture.result();
        if result.status != Status::Captured {
            return Some(format!(
                "{side}: {}",
                result.failure().map_or_else(|| result.describe(), |it| it.detail.clone())
            ));
        }
        if times(&result.verified).len() < result.verified.len() {
            return Some(format!("{side}: a run gave no time for the kernel"));
        }
    }
    let [base, head] = pair.each_ref().map(|side| kernel_of(side).unwrap_or_default());
    if bare_name(base) != bare_name(head) {
        let [base, head] = [base, head].map(|name| short_name(name, 60));
        return Some(format!("base timed {base} and head timed {head}; name the kernel in the plan"));
    }
    let runs: Vec<_> = pair.iter().flat_map(|side| side.result().verified).collect();
    let mut differences = runs.iter().flat_map(|run| runs[0].conditions.diff(&run.conditions));
    let difference = differences.find(|difference| matches!(difference.aspect.sharing, Sharing::All(_)))?;
    Some(format!("the runs differ in {}: {} and {}", difference.aspect.label, difference.left, difference.right))
}
