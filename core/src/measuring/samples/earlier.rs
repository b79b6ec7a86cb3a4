//! A variant's results from before an edit, by the measure of the session as it stands.

use super::{Sampled, Samples, view, why_missing};
use crate::measuring::captures::Captures;
use crate::measuring::runs::Runs;
use crate::measuring::stored;
use rgp_capture_model::{ChosenMeasure, Manifest, Measure, bare_name};
use rgp_capture_profile::analysis::Conflict;

/// The natural logarithm by which two readings of one change may differ.
const MOST_APART: f64 = 0.1;

/// Why the ratio of two results would mislead.
pub(crate) enum Doubt {
    Unlike(&'static str),
    /// The earlier one's kernel.
    OtherKernel(String),
    Conflict(Conflict),
    /// As rivals the two would be ranked by this measure, which gives these times and another ratio.
    OtherMeasure(ChosenMeasure, [f64; 2]),
}

impl<'a> Samples<'a> {
    /// It takes no part in the choice of the operation, nor in any verdict.
    pub(crate) fn measure_earlier(&self, then: &Captures<'a>) -> Sampled<'a> {
        let mut runs = Runs::of(then, stored);
        if let Some(choice) = self.choice.as_ref().filter(|_| !self.is_kernel_named) {
            view::follow_lead(&mut runs, choice);
        }
        let missing = why_missing(&self.measure, &runs);
        for run in &mut runs.timed {
            view::set_figures(run, self.choice.as_ref(), &missing);
        }
        Sampled { name: then.name, left_out: None, samples: Vec::new(), jobs: Vec::new(), runs }
    }

    /// Each side is the earlier, then the present. `ratio` is the present's value over the earlier's.
    pub(crate) fn doubt(
        &self,
        manifest: &Manifest,
        captures: [&Captures<'a>; 2],
        [then, now]: [&Sampled<'a>; 2],
        ratio: f64,
    ) -> Option<Doubt> {
        if let Some(reason) = then.runs.unlike(&now.runs) {
            return Some(Doubt::Unlike(reason));
        }
        if then.runs.conditions.zip(now.runs.conditions).is_some_and(|(then, now)| !then.inherits_the_same(now)) {
            return Some(Doubt::Unlike("with other inherited variables"));
        }
        let is_of_a_launch = self.choice.is_none() && self.measure.figure().is_none();
        if is_of_a_launch && then.kernel().map(bare_name) != now.kernel().map(bare_name) {
            return Some(Doubt::OtherKernel(then.kernel()?.to_owned()));
        }
        if self.measure != Measure::Auto {
            return None;
        }
        // An edit can cut the job into other steps, which only the two side by side show.
        let pair = Self::of_runs(
            manifest,
            captures.into_iter().map(|captures| (captures, Runs::of(captures, stored))),
            None,
            false,
        );
        let times = [pair.variants[0].value()?, pair.variants[1].value()?];
        let is_apart = (times[1] / times[0] / ratio).ln().abs() > MOST_APART;
        pair.conflict(0, 1).map(Doubt::Conflict).or(is_apart.then(|| Doubt::OtherMeasure(pair.chosen(), times)))
    }
}
