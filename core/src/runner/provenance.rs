//! Whose code each run has used. `loads` learns that from runs, `products` from builds, and `gate` keeps its sides apart.

use super::context::Context;
use super::gate::Turns;
use super::loads::Loads;
use super::products::Builds;
use crate::store::{Fingerprints, PlanFile};

pub(crate) struct Provenance<'a> {
    pub context: &'a Context,
    pub file: &'a PlanFile,
    pub fingerprints: Fingerprints<'a>,
    pub builds: Builds,
    pub loads: Loads,
    pub turns: Turns,
}

impl<'a> Provenance<'a> {
    pub(super) fn new(context: &'a Context, file: &'a PlanFile, fingerprints: Fingerprints<'a>) -> Self {
        let builds = Builds::of(&file.plan);
        Self { context, file, fingerprints, builds, loads: Loads::new(), turns: Turns::default() }
    }
}
