//! What limits a kernel, by the rules in `findings.ron`.

use std::sync::LazyLock;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::definitions::definition;
use super::join::Analysis;
use crate::counters::{Expression, Formula};
use rgp_capture_model::numbers::figure;
use rgp_capture_model::{Architecture, id};

const MOST_SHOWN: usize = 4;
/// A smaller gain is not worth a reader's time.
const LEAST_GAIN_PERCENT: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    /// The title, evidence and advice together.
    pub text: String,
    pub title: &'static str,
    pub evidence: String,
    pub advice: String,
    /// The most of the time that it could save.
    pub gain_percent: Option<f64>,
}

impl Finding {
    /// `up to 22%`.
    pub fn gain_text(&self) -> Option<String> {
        self.gain_percent.map(|gain| format!("up to {:.0}%", gain.min(99.0)))
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Findings {
    /// The weightiest first.
    pub found: Vec<Finding>,
    /// Topics on which no rule had its figures, such as `LDS conflicts`.
    pub unmeasured: Vec<&'static str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    code: String,
    topic: String,
    when: Vec<Condition>,
    #[serde(default)]
    except: Vec<Condition>,
    /// Codes of earlier findings that make this one pointless.
    #[serde(default)]
    unless: Vec<String>,
    /// Its silence does not settle the topic.
    #[serde(default)]
    is_partial: bool,
    #[serde(default)]
    gain: Option<Formula>,
    #[serde(default)]
    weight: f64,
    title: String,
    evidence: String,
    advice: String,
}

#[derive(Deserialize)]
enum Condition {
    Above(Formula, f64),
    Below(Formula, f64),
}

static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| ron::from_str(include_str!("findings.ron")).expect("the bundled rules are checked by a test"));

pub fn findings(analysis: &Analysis) -> Findings {
    let mut found: Vec<(f64, Finding)> = Vec::new();
    let mut unmeasured: IndexSet<&str> = RULES.iter().map(|rule| rule.topic.as_str()).collect();
    for rule in RULES.iter() {
        let holds = rule.when.iter().try_fold(true, |so_far, condition| Some(so_far && condition.holds(analysis)?));
        if holds.is_some_and(|holds| holds || !rule.is_partial) {
            unmeasured.shift_remove(rule.topic.as_str());
        }
        let is_moot = found
            .iter()
            .any(|(_, finding)| finding.code == rule.code || rule.unless.iter().any(|code| code == finding.code));
        let is_excepted = rule.except.iter().any(|condition| condition.holds(analysis) == Some(true));
        if holds == Some(true) && !is_moot && !is_excepted {
            found.extend(rule.finding(analysis).map(|finding| (finding.gain_percent.unwrap_or(rule.weight), finding)));
        }
    }
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let found = found.into_iter().take(MOST_SHOWN).map(|(_, finding)| finding);
    Findings { found: found.collect(), unmeasured: unmeasured.into_iter().collect() }
}

impl Condition {
    fn holds(&self, analysis: &Analysis) -> Option<bool> {
        Some(match self {
            Self::Above(formula, limit) => evaluate(&formula.expression, analysis)? > *limit,
            Self::Below(formula, limit) => evaluate(&formula.expression, analysis)? < *limit,
        })
    }
}

impl Rule {
    fn finding(&'static self, analysis: &Analysis) -> Option<Finding> {
        let gain_percent = self.gain.as_ref().and_then(|gain| evaluate(&gain.expression, analysis));
        if gain_percent.is_some_and(|gain| gain < LEAST_GAIN_PERCENT) {
            return None;
        }
        let (evidence, advice) = (filled(&self.evidence, analysis)?, filled(&self.advice, analysis)?);
        let text = format!("{}. {evidence} {advice}", self.title);
        Some(Finding { code: &self.code, text, title: &self.title, evidence, advice, gain_percent })
    }
}

fn evaluate(expression: &Expression, analysis: &Analysis) -> Option<f64> {
    expression.evaluate(&|name| value_of(name, analysis)).filter(|value| value.is_finite())
}

fn value_of(name: &str, analysis: &Analysis) -> Option<f64> {
    let occupancy = analysis.occupancy.as_ref();
    let of = |name| value_of(name, analysis);
    match name {
        "gpu_units" => {
            let gpu = analysis.gpu.as_ref().filter(|gpu| !gpu.architecture.is_empty())?;
            let usual_cus = if Architecture::of(&gpu.architecture).is_cdna() { 1 } else { 2 };
            Some(gpu.properties.get("cu_count")? / f64::from(occupancy.map_or(usual_cus, |known| known.unit_cus)))
        }
        "gpu_workgroups" => Some(of("gpu_units")? * f64::from(occupancy?.workgroups)),
        "full_rounds" => Some((of(id::WORKGROUPS)? / of("gpu_workgroups")?).ceil()),
        "next_waves" => Some(occupancy?.next.as_ref()?.waves),
        "fp32_peak" => Some(analysis.peaks.fp32_vector?.value),
        _ => name.strip_suffix("_peak").map_or_else(|| analysis.figures.value(name), |id| analysis.figures.peak(id)),
    }
}

/// A lone figure is written with its unit.
fn filled(template: &str, analysis: &Analysis) -> Option<String> {
    let mut parts = template.split('{');
    let mut text = parts.next()?.to_owned();
    for part in parts {
        let (inside, rest) = part.split_once('}')?;
        text += &match inside.parse().ok()? {
            Expression::Name(name) if name == "occupancy" => analysis.occupancy.as_ref()?.to_string(),
            Expression::Name(name) => definition(&name).show(value_of(&name, analysis)?),
            expression => figure(evaluate(&expression, analysis)?),
        };
        text += rest;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::join;
    use crate::analysis::join::tests::launch;
    use rgp_capture_model::{Measurement, Source};

    fn found(change: impl Fn(&mut Measurement), figures: &[(&str, f64)]) -> Findings {
        let mut run = launch("gfx1151");
        change(&mut run);
        for (id, value) in figures.iter() {
            run.figures.set(id, *value, Source::Traced);
        }
        findings(&join(&[&run], &[]))
    }

    #[test]
    fn a_rule_without_its_figures_is_silent_and_names_its_topic() {
        let plain = found(|_| {}, &[(id::LDS_CONFLICT_PERCENT, 0.0)]);
        assert_eq!(plain.found, []);
        assert!(plain.unmeasured.contains(&"memory traffic") && !plain.unmeasured.contains(&"LDS conflicts"));
    }

    #[test]
    fn every_rule_can_fire_and_fills_in_its_texts() {
        type Case = (fn(&mut Measurement), &'static [(&'static str, f64)], &'static str);
        let cases: [Case; 16] = [
            (
                |_| {},
                &[("memory_read_gbps", 100.0), ("memory_write_gbps", 100.0)],
                "It moves 200 GB/s, 78.1% of the peak.",
            ),
            (|_| {}, &[("memory_read_gbps", 200.0)], "It reads 200 GB/s"),
            (|_| {}, &[("memory_unit_busy_percent", 96.0)], "busy 96% of the time"),
            (|_| {}, &[("mfma_busy_percent", 80.0)], "matrix units"),
            (|_| {}, &[("valu_busy_percent", 80.0)], "busy 80%"),
            (|_| {}, &[("gflops", 20_000.0)], "78.1% of the FP32 vector peak"),
            (|run| run.kernel.vgpr_spills = Some(32), &[], "spilled 32 registers"),
            (|run| run.kernel.scratch_bytes = Some(64), &[], "has 64 B there"),
            (|run| run.grid = Some((5, 1, 1)), &[], "only 5 of 20 units"),
            (|run| run.grid = Some((200, 1, 1)), &[], "fill the GPU 1.25 times. Try a grid that is a multiple of 160."),
            (|run| run.kernel.vgprs = Some(184), &[], "8 of 16 waves, limited by 184 VGPRs; 144 would give 10."),
            (|_| {}, &[("lds_conflict_percent", 27.0)], "stall the kernel 27% of its time"),
            (|_| {}, &[("lds_cycles_lost_percent", 50.0)], "take 50% of the LDS's cycles"),
            (|_| {}, &[("l2_hit_percent", 20.0), ("memory_read_gbps", 100.0)], "20% hit"),
            (|run| run.block = Some((8, 1, 1)), &[], "8 of 32 lanes"),
            (|_| {}, &[("dependency_wait_percent", 90.0)], "wait 90%"),
        ];
        for (change, figures, expected) in cases {
            let texts: Vec<_> = found(change, figures).found.into_iter().map(|finding| finding.text).collect();
            assert!(texts.first().is_some_and(|text| text.contains(expected)), "{expected}: {texts:?}");
        }
    }

    #[test]
    fn a_rule_is_silent_where_another_figure_speaks_against_it() {
        type Case = (fn(&mut Measurement), &'static [(&'static str, f64)]);
        let cases: [Case; 4] = [
            (|run| run.grid = Some((200, 1, 1)), &[("achieved_occupancy_percent", 20.0)]),
            (|_| {}, &[("lds_cycles_lost_percent", 50.0), ("lds_conflict_percent", 1.0)]),
            (|_| {}, &[("lds_cycles_lost_percent", 50.0), ("lds_conflict_cycles", 1.0)]),
            (|_| {}, &[("time_ns", 1e6), ("stated_bytes", 1e9)]),
        ];
        for (change, figures) in cases {
            assert_eq!(found(change, figures).found, [], "{figures:?}");
        }
    }

    #[test]
    fn findings_are_ranked_by_gain_and_a_bound_kernel_is_not_told_to_add_waves() {
        let codes =
            |figures| Vec::from_iter(found(|run| run.kernel.vgprs = Some(184), figures).found.iter().map(|it| it.code));
        assert_eq!(
            codes(&[("lds_conflict_percent", 12.0), ("active_lanes_percent", 50.0)]),
            ["inactive-lanes", "low-occupancy", "lds-conflicts"]
        );
        assert_eq!(codes(&[("valu_busy_percent", 90.0)]), ["compute-bound"]);
    }
}
